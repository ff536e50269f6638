"""Bounds the sag between nodes and beside the moving load, where the lanes do not compute it."""

import math
from typing import Any

from webcore.arrays import Mask
from webcore.mechanics.backends.cpu.simd import load_vec16, store_vec16, sum_vec16
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline
from webcore.mechanics.loading.batch.assembly import (
    compute_whole_mask,
    count_parts,
    load_lane,
    measure_chord,
    measure_part,
)
from webcore.mechanics.loading.batch.model import LOAD_DROP, SAG, SAG_BOUND, Bars, Lanes
from webcore.mechanics.loading.model import System
from webcore.mechanics.loading.sweep import Probes, Samples
from webcore.mechanics.solvers.blocks import add_scaled, compute_dot, compute_norm, load_vector


@jit_inline(fastmath=STRICT_MATH)
def compute_drop(bars: Bars, lanes: Lanes, probes: Probes, node: int) -> Any:
    return compute_dot(load_vector(lanes.displacement, node), probes.sag_direction) + bars.drops[node]


@jit_inline(fastmath=STRICT_MATH)
def compute_lane_drop(bars: Bars, lanes: Lanes, probes: Probes, node: int, lane: int) -> float:
    return compute_dot(load_lane(lanes.displacement, node, lane), probes.sag_direction) + bars.drops[node]


@jit_inline(fastmath=STRICT_MATH)
def _bound_sag(
    bars: Bars, thread: int, fraction: float, start_drop: Any, end_drop: Any, excess: Any, tension: Any
) -> Any:
    """For `fraction` of `thread`: if slack, it lies within the ellipsoid whose foci are its ends."""
    square = (end_drop - start_drop) * (end_drop - start_drop)
    start_load, end_load = load_vector(bars.start_load, thread), load_vector(bars.end_load, thread)
    load = fraction * compute_norm(add_scaled(start_load, 1.0, end_load))
    if load > 0:
        taut_width = 0.5 * load * fraction * bars.rest_length[thread] / max(tension / bars.force_unit, load)
        square = square + max(0.0 - excess, taut_width * taut_width)
    return 0.5 * (start_drop + end_drop + math.sqrt(square))


@jit_inline(fastmath=STRICT_MATH)
def _record_bound(samples: Samples, is_solved: Mask, index: int, sample: int, bound: float) -> None:
    if is_solved[samples.rows[sample]] and bound > samples.sag_bounds[index]:
        samples.sag_bounds[index], samples.sag_bound_samples[index] = bound, sample


@jit_inline(fastmath=STRICT_MATH)
def record_sag_bounds(
    system: System, bars: Bars, lanes: Lanes, probes: Probes, samples: Samples, is_solved: Mask
) -> None:
    """Raise `samples.sag_bounds` to the bounds that exceed their lane's SAG. `is_solved` is by row."""
    thread_count, connectivity = len(bars.excess), system.threads.connectivity
    for thread in range(thread_count):
        if not probes.sag_threads[thread]:
            continue
        bounds = compute_whole_mask(lanes, thread) * _bound_sag(
            bars,
            thread,
            1.0,
            compute_drop(bars, lanes, probes, connectivity[thread, 0]),
            compute_drop(bars, lanes, probes, connectivity[thread, 1]),
            measure_chord(system, bars, lanes, thread)[1],
            load_vec16(lanes.tension, thread),
        )
        if sum_vec16(max(bounds - load_vec16(lanes.scalars, SAG), 0.0)) > 0:
            store_vec16(lanes.scalars, SAG_BOUND, bounds * bars.length_unit)
            for lane, sample in enumerate(lanes.samples):
                _record_bound(samples, is_solved, thread, sample, lanes.scalars[SAG_BOUND, lane])
    for lane, sample in enumerate(lanes.samples):
        for side in range(count_parts(lanes, lane)):
            thread = samples.threads[sample]
            _, excess, fraction = measure_part(system, bars, lanes, samples, lane, side)
            drop = compute_lane_drop(bars, lanes, probes, connectivity[thread, side], lane)
            tension = samples.side_tensions[sample, side]
            bound = _bound_sag(bars, thread, fraction, drop, lanes.scalars[LOAD_DROP, lane], excess, tension)
            if bound > lanes.scalars[SAG, lane]:
                _record_bound(samples, is_solved, thread_count + thread, sample, bound * bars.length_unit)
