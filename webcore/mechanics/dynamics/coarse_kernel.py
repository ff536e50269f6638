"""Integrates sixteen point-mass drops on a coarse model, one in each single-precision SIMD lane."""

import math
from typing import Any, NamedTuple

import numpy as np

from webcore.arrays import Float32Array, Floats, IndexArray
from webcore.mechanics.backends.cpu.simd import LANE_COUNT, broadcast_vec16, load_vec16, store_vec16
from webcore.mechanics.backends.jit import jit_inline, jit_kernel
from webcore.mechanics.dynamics.bounce import GROWTH_TOLERANCE, compute_duration
from webcore.mechanics.dynamics.peaks import CLEARANCE, FORCE, PEAK_COUNT, REACTION, TENSION, UTILIZATION
from webcore.mechanics.solvers.blocks import (
    accumulate_vector,
    add_scaled,
    compute_dot,
    compute_norm,
    compute_square,
    load_vector,
    scale_vector,
    store_vector,
    subtract_vectors,
)
from webcore.units import GRAVITY

VISCOSITY = 0.4
"""Of the loaded thread, as a relaxation time in steps. It keeps a knot from rattling against the mass."""
SMOOTHING = 0.25
"""The weight of each step in the moving average of forces, which removes the ringing of lumped masses."""
DURATION_RATIO = 1.04
"""A bounce runs this much longer than in the full model, so as to include every jerk that counts there."""
BLOCK_STEP_COUNT = 4
"""The end of a bounce is tested once per block."""
MIN_LENGTH = 1e-15

POSITION, VELOCITY, ORIGIN, END_POSITION, END_FORCE = range(5)
"""The rows of `Batch.vectors`."""
REST_LENGTH, STIFFNESS, VISCOUS_STIFFNESS, FORCE_SCALE, MIN_RECORDED, ELONGATION = range(6)
"""The rows of `Batch.parts`. `FORCE_SCALE` is under 1 at a knot with extra inertia. `MIN_RECORDED` is
infinite at an anchor, and otherwise 0."""

BOUNCE = np.dtype(
    [
        ("deepest", np.float64),
        ("deepest_time", np.float64),
        ("growth_time", np.float64),
        ("growth_utilization", np.float64),
        ("has_rebounded", np.bool_),
        ("has_ended", np.bool_),
    ],
    align=True,
)


class CoarseWeb(NamedTuple):
    """Each thread is one linear, tension-only spring."""

    threads: IndexArray
    rest_length: Float32Array
    stiffness: Float32Array
    inverse_capacity: Float32Array
    inverse_mass: Float32Array
    node_forces: Float32Array
    """(node_count, 3), N: they balance the springs in the static state."""
    anchors: IndexArray
    direction: tuple[float, float, float]
    impactor_mass: float
    damping_ratio: float
    time_step: float
    pendulum_period: float


class Batch(NamedTuple):
    """The last axis of each float32 array is the lane."""

    threads: Float32Array
    """The index of the thread that carries the mass."""
    inverse_capacity: Float32Array
    """Of that thread."""
    parts: Float32Array
    """(2, 6, lane): that thread from each of its ends to the mass."""
    vectors: Float32Array
    positions: Float32Array
    """(node_count, 3, lane), like `velocities` and `forces`."""
    velocities: Float32Array
    forces: Float32Array
    values: Float32Array
    """(PEAK_COUNT, lane): the smoothed current values. `CLEARANCE` is measured from `ORIGIN`."""
    running_peaks: Float32Array
    bounces: np.ndarray
    peaks: Floats
    """(lane, PEAK_COUNT): `running_peaks` until the lane's bounce ends."""


@jit_inline()
def _add_thread_forces(web: CoarseWeb, batch: Batch) -> tuple[Any, Any]:
    """Leave out each lane's loaded thread. Return the largest tension and utilization."""
    loaded_threads = load_vec16(batch.threads, 0)
    max_tension = max_utilization = broadcast_vec16(0.0)
    for thread in range(len(web.threads)):
        start, end = web.threads[thread, 0], web.threads[thread, 1]
        chord = subtract_vectors(load_vector(batch.positions, end), load_vector(batch.positions, start))
        length = compute_norm(chord) + MIN_LENGTH
        is_whole = min((loaded_threads - thread) * (loaded_threads - thread), 1.0)
        tension = is_whole * web.stiffness[thread] * max(length - web.rest_length[thread], 0.0)
        max_tension = max(max_tension, tension)
        max_utilization = max(max_utilization, tension * web.inverse_capacity[thread])
        force = scale_vector(tension / length, chord)
        accumulate_vector(batch.forces, start, 1.0, force)
        accumulate_vector(batch.forces, end, -1.0, force)
    return max_tension, max_utilization


@jit_inline()
def _add_part_force(web: CoarseWeb, batch: Batch, side: int) -> tuple[Any, Any, Any]:
    """Return a part's unit vector from the mass, its tension, and the tension to record."""
    vectors, part = batch.vectors, batch.parts[side]
    for lane in range(LANE_COUNT):
        node = web.threads[int(batch.threads[lane]), side]
        for axis in range(3):
            vectors[END_POSITION, axis, lane] = batch.positions[node, axis, lane]
            vectors[END_FORCE, axis, lane] = batch.forces[node, axis, lane]
    chord = subtract_vectors(load_vector(vectors, END_POSITION), load_vector(vectors, POSITION))
    length, end_force = compute_norm(chord) + MIN_LENGTH, load_vector(vectors, END_FORCE)
    unit, elongation = scale_vector(1.0 / length, chord), max(length - load_vec16(part, REST_LENGTH), 0.0)
    elastic = load_vec16(part, STIFFNESS) * elongation
    viscous = load_vec16(part, VISCOUS_STIFFNESS) * (elongation - load_vec16(part, ELONGATION))
    tension = max(elastic + viscous, 0.0)
    store_vec16(part, ELONGATION, elongation)
    total = add_scaled(end_force, 0.0 - tension, unit)
    store_vector(vectors, END_FORCE, scale_vector(load_vec16(part, FORCE_SCALE), total))
    for lane in range(LANE_COUNT):
        node = web.threads[int(batch.threads[lane]), side]
        for axis in range(3):
            batch.forces[node, axis, lane] = vectors[END_FORCE, axis, lane]
    # The collision with a knot's lumped mass is an artifact, so only what the knot passes on is recorded.
    return unit, tension, min(elastic, max(compute_norm(end_force), load_vec16(part, MIN_RECORDED)))


@jit_inline()
def _advance_nodes(web: CoarseWeb, batch: Batch) -> Any:
    """Return the largest reaction, and reset `forces` for the next step."""
    max_square = broadcast_vec16(0.0)
    for anchor in web.anchors:
        max_square = max(max_square, compute_square(load_vector(batch.forces, anchor)))
    for node in range(len(web.inverse_mass)):
        scale = web.time_step * web.inverse_mass[node]
        accumulate_vector(batch.velocities, node, scale, load_vector(batch.forces, node))
        accumulate_vector(batch.positions, node, web.time_step, load_vector(batch.velocities, node))
        store_vector(batch.forces, node, load_vector(web.node_forces, node))
    return math.sqrt(max_square)


@jit_inline()
def _record_value(batch: Batch, row: int, value: Any) -> None:
    previous = load_vec16(batch.values, row)
    smoothed = previous + SMOOTHING * (value - previous)
    store_vec16(batch.values, row, smoothed)
    store_vec16(batch.running_peaks, row, max(load_vec16(batch.running_peaks, row), smoothed))


@jit_inline()
def _advance_step(web: CoarseWeb, batch: Batch) -> None:
    vectors, mass = batch.vectors, web.impactor_mass
    max_tension, max_utilization = _add_thread_forces(web, batch)
    first, first_tension, first_recorded = _add_part_force(web, batch, 0)
    second, second_tension, second_recorded = _add_part_force(web, batch, 1)
    travel = subtract_vectors(load_vector(vectors, POSITION), load_vector(vectors, ORIGIN))
    force = add_scaled(scale_vector(first_tension, first), second_tension, second)
    secant = compute_norm(force) / (compute_norm(travel) + MIN_LENGTH)
    damping = min(2 * web.damping_ratio * math.sqrt(secant * mass), mass / web.time_step)
    damper_force = scale_vector(0.0 - damping, load_vector(vectors, VELOCITY))
    accumulate_vector(vectors, VELOCITY, web.time_step / mass, add_scaled(force, 1.0, damper_force))
    accumulate_vector(vectors, VELOCITY, web.time_step, (0.0, 0.0, -GRAVITY))
    accumulate_vector(vectors, POSITION, web.time_step, load_vector(vectors, VELOCITY))
    recorded_force = add_scaled(add_scaled(damper_force, first_recorded, first), second_recorded, second)
    tension = max(first_recorded, second_recorded)
    _record_value(batch, UTILIZATION, max(max_utilization, tension * load_vec16(batch.inverse_capacity, 0)))
    _record_value(batch, FORCE, compute_norm(recorded_force))
    _record_value(batch, CLEARANCE, compute_dot(travel, web.direction))
    _record_value(batch, TENSION, max(max_tension, tension))
    _record_value(batch, REACTION, _advance_nodes(web, batch))


@jit_inline()
def _update_bounce(web: CoarseWeb, batch: Batch, lane: int, time: float) -> None:
    bounce, peaks, deflection = batch.bounces[lane], batch.peaks[lane], batch.values[CLEARANCE, lane]
    for row in range(PEAK_COUNT):
        peaks[row] = batch.running_peaks[row, lane]
    if deflection > bounce.deepest:
        bounce.deepest, bounce.deepest_time, bounce.has_rebounded = deflection, time, False
    if peaks[UTILIZATION] > (1 + GROWTH_TOLERANCE) * bounce.growth_utilization:
        bounce.growth_utilization, bounce.growth_time = peaks[UTILIZATION], time
    speed = 0.0
    for axis in range(3):
        speed += batch.vectors[VELOCITY, axis, lane] * web.direction[axis]
    bounce.has_rebounded |= speed > 0 and deflection < bounce.deepest / 2
    duration = compute_duration(
        bounce.deepest_time, bounce.growth_time, bounce.has_rebounded, web.pendulum_period
    )
    bounce.has_ended = time > DURATION_RATIO * duration


@jit_kernel()
def advance_batch(web: CoarseWeb, batch: Batch, first_step: int, end_step: int) -> bool:
    """Return whether every lane's bounce has ended."""
    for step in range(first_step, end_step):
        _advance_step(web, batch)
        if (step + 1) % BLOCK_STEP_COUNT == 0:
            has_ended = True
            for lane in range(LANE_COUNT):
                if not batch.bounces[lane].has_ended:
                    _update_bounce(web, batch, lane, step * web.time_step)
                    has_ended = False
            if has_ended:
                return True
    return False
