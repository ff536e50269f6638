"""Solves batches of samples, each from an interpolation of solved samples, and reads their responses."""

import math
from typing import NamedTuple

from webcore.arrays import Float32Array, Floats, Ints, Mask
from webcore.mechanics.backends.cpu.simd import (
    LANE_COUNT,
    broadcast_vec16,
    load_vec16,
    store_vec16,
)
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline, jit_kernel
from webcore.mechanics.loading.batch.assembly import (
    accumulate_lane,
    get_chord,
    get_lane_difference,
    load_lane,
)
from webcore.mechanics.loading.batch.method_selection import solve_batch
from webcore.mechanics.loading.batch.model import (
    ACTIVE,
    IS_PRESOLVED,
    LOAD_DROP,
    NEW_SLOPE,
    SAG,
    SPLIT_THREAD,
    Bars,
    Lanes,
)
from webcore.mechanics.loading.batch.sag_bounds import compute_drop, compute_lane_drop, record_sag_bounds
from webcore.mechanics.loading.batch.translation import MAX_MISMATCH, find_translated_node, is_invariant
from webcore.mechanics.loading.least_tension import SLACK_MOVING_LOAD_FRACTION
from webcore.mechanics.loading.model import System
from webcore.mechanics.loading.newton import OPERATIONS_PER_CALL, estimate_iteration_cost
from webcore.mechanics.loading.sweep import Probes, Samples, write_side_tensions
from webcore.mechanics.solvers.blocks import (
    Vector,
    accumulate_vector,
    add_scaled,
    compute_dot,
    compute_norm,
    load_vector,
    scale_vector,
    store_vector,
    subtract_vectors,
)
from webcore.mechanics.solvers.cholesky import ZERO_VECTOR
from webcore.mechanics.solvers.intrinsics import load_element, store_element
from webcore.mechanics.solvers.references import pass_by_reference

FACTORIZATION_DELAY = 3


@pass_by_reference
class Schedule(NamedTuple):
    """The order in which rows of samples are solved, and where each starts."""

    batches: Ints
    """(batch_count, LANE_COUNT): rows, repeated where a batch is not full."""
    sources: Ints
    weights: Floats
    """(row_count, 3): a row starts from this weighted sum of sources, which is zero without any."""
    templates: Ints
    """(row_count,): a similar row of an earlier batch, or -1. Its change from its own sum is added."""
    translations: Floats
    """(row_count, 3), m: from each row's load to that of its template."""
    row_offsets: Ints
    """(row_count + 1,): each row's range among the samples."""
    source_displacements: Float32Array
    displacements: Float32Array
    """(row_count, node_count + 1, 3). A load's offset is stored divided by t (1 - t)."""
    is_solved: Mask
    """A row that is initially set starts from its own `displacements`."""


@jit_inline(fastmath=STRICT_MATH)
def _add_displacements(start: Float32Array, scale: float, source: Float32Array, images: Ints) -> None:
    if scale != 0:
        for node in range(len(images)):
            accumulate_vector(start, node, scale, load_vector(source, load_element(images, node)))


@jit_inline(fastmath=STRICT_MATH)
def _add_sources(start: Float32Array, sign: float, schedule: Schedule, row: int, images: Ints) -> None:
    for index in range(3):
        source = schedule.source_displacements[schedule.sources[row, index]]
        _add_displacements(start, sign * schedule.weights[row, index], source, images)


@jit_inline(fastmath=STRICT_MATH)
def _estimate_displacements(
    system: System, bars: Bars, images: Ints, samples: Samples, schedule: Schedule, row: int, force: Vector
) -> bool:
    """Set the start of `row`. Return whether it is the displacements under a load elsewhere."""
    start, offset_row, tolerance = (
        schedule.displacements[row],
        len(bars.node_loads),
        MAX_MISMATCH * bars.length_unit,
    )
    thread = samples.threads[schedule.row_offsets[row]]
    for node in range(len(images)):
        images[node] = node
        store_vector(start, node, ZERO_VECTOR)
    _add_sources(start, 1.0, schedule, row, images)
    offset = scale_vector(
        bars.rest_length[thread] / max(system.tension[thread] / bars.force_unit, 1.0), force
    )
    store_vector(start, offset_row, offset)
    if schedule.weights[row, 2] != 0:
        source = schedule.source_displacements[schedule.sources[row, 2]]
        store_vector(start, offset_row, load_vector(source, offset_row))
    template, translation = schedule.templates[row], load_vector(schedule.translations, row)
    has_template = template >= 0 and schedule.is_solved[template]
    if has_template and is_invariant(system, translation, tolerance):
        for node in range(len(images)):
            images[node] = find_translated_node(system, node, translation, tolerance)[0]
        _add_displacements(start, 1.0, schedule.displacements[template], images)
        _add_sources(start, -1.0, schedule, template, images)
        if 0 < samples.parameters[schedule.row_offsets[template]] < 1:
            store_vector(start, offset_row, load_vector(schedule.displacements[template], offset_row))
    elif has_template and compute_norm(load_vector(schedule.weights, row)) == 0:
        _add_displacements(start, 1.0, schedule.displacements[template], images)
        return True
    return False


@jit_inline(fastmath=STRICT_MATH)
def _start_batch(
    system: System, bars: Bars, lanes: Lanes, samples: Samples, schedule: Schedule, batch: int, force: Vector
) -> int:
    """Return how many lanes start from the displacements under a load elsewhere."""
    displacement, offset_row, misplaced_count = lanes.displacement, len(bars.node_loads), 0
    for node in range(offset_row + 1):
        store_vector(displacement, node, ZERO_VECTOR)
    for lane in range(LANE_COUNT):
        row = schedule.batches[batch, lane]
        sample = lanes.samples[lane] = schedule.row_offsets[row]
        parameter, start = samples.parameters[sample], schedule.displacements[row]
        lanes.scalars[SPLIT_THREAD, lane] = samples.threads[sample] if 0 < parameter < 1 else -1
        lanes.scalars[IS_PRESOLVED, lane] = schedule.is_solved[row]
        if not schedule.is_solved[row]:
            misplaced_count += _estimate_displacements(
                system, bars, lanes.images, samples, schedule, row, force
            )
        for index in range(3 * len(lanes.images)):
            store_element(displacement, LANE_COUNT * index + lane, load_element(start, index))
        offset = scale_vector(1.0, load_vector(start, offset_row))
        accumulate_lane(displacement, offset_row, lane, parameter * (1 - parameter), offset)
    return misplaced_count


@jit_inline(fastmath=STRICT_MATH)
def _write_peaks(system: System, bars: Bars, lanes: Lanes, probes: Probes) -> None:
    """Replace the lanes' tensions by the peaks along the threads, N, and set their SAG."""
    sag = broadcast_vec16(0.0)
    for thread in range(len(bars.excess)):
        force = scale_vector(load_vec16(lanes.force_density, thread), get_chord(system, bars, lanes, thread))
        start = add_scaled(force, 1.0, load_vector(bars.start_load, thread))
        end = subtract_vectors(force, load_vector(bars.end_load, thread))
        peak = math.sqrt(max(compute_dot(start, start), compute_dot(end, end)))
        store_vec16(lanes.tension, thread, peak * bars.force_unit)
        if probes.sag_threads[thread]:
            # 0 for a slack thread, whose nodes the imbalance does not locate, and 1 for a taut one.
            is_taut = min(max(1e6 * (peak - SLACK_MOVING_LOAD_FRACTION), 0.0), 1.0)
            for node in system.threads.connectivity[thread]:
                sag = max(sag, is_taut * compute_drop(bars, lanes, probes, node))
    store_vec16(lanes.scalars, SAG, sag)


@jit_inline(fastmath=STRICT_MATH)
def _write_row(
    system: System,
    bars: Bars,
    lanes: Lanes,
    probes: Probes,
    samples: Samples,
    schedule: Schedule,
    lane: int,
    force: Vector,
) -> None:
    first_sample, thread_count, offset_row = lanes.samples[lane], len(bars.excess), len(bars.node_loads)
    row, parameter = samples.rows[first_sample], samples.parameters[first_sample]
    response, displacement = samples.responses[row], lanes.displacement
    for thread in range(thread_count):
        response[thread] = lanes.tension[thread, lane]
    for index, anchor in enumerate(probes.anchors):
        reaction = scale_vector(-bars.force_unit, load_lane(lanes.residual, anchor, lane))
        store_vector(samples.reactions[row], index, reaction)
        response[thread_count + index] = compute_norm(reaction)
    for node in range(offset_row):
        store_vector(schedule.displacements[row], node, load_lane(displacement, node, lane))
    offset = load_lane(displacement, offset_row, lane)
    drop = compute_dot(offset, probes.sag_direction)
    for side, node in enumerate(system.threads.connectivity[samples.threads[first_sample]]):
        drop += (parameter if side else 1 - parameter) * compute_lane_drop(bars, lanes, probes, node, lane)
    lanes.scalars[LOAD_DROP, lane], lanes.scalars[SAG, lane] = drop, max(drop, lanes.scalars[SAG, lane])
    response[-1] = bars.length_unit * lanes.scalars[SAG, lane]
    for sample in range(first_sample, schedule.row_offsets[row + 1]):
        thread = samples.threads[sample]
        start_load = scale_vector(1.0, load_vector(bars.start_load, thread))
        if 0 < parameter < 1:
            store_vector(
                schedule.displacements[row],
                offset_row,
                scale_vector(1 / (parameter * (1 - parameter)), offset),
            )
            start_force = add_scaled(load_vector(lanes.start_force, lane), parameter, start_load)
        else:
            chord = add_scaled(
                get_lane_difference(system, displacement, thread, lane), 1.0, load_vector(bars.chord, thread)
            )
            start_force = add_scaled(start_load, lanes.force_density[thread, lane], chord)
        write_side_tensions(system, samples, sample, scale_vector(bars.force_unit, start_force), force)
        if 0 < parameter < 1:
            response[thread] = max(samples.side_tensions[sample, 0], samples.side_tensions[sample, 1])
    # The slope is a sum, so unlike the maxima that end the iteration it shows a NaN.
    schedule.is_solved[row] = not lanes.scalars[ACTIVE, lane] and math.isfinite(
        lanes.scalars[NEW_SLOPE, lane]
    )


@jit_kernel(fastmath=STRICT_MATH)
def solve_batches(
    system: System,
    bars: Bars,
    lanes: Lanes,
    probes: Probes,
    force: Vector,
    samples: Samples,
    schedule: Schedule,
    first: int,
) -> int:
    """Solve from batch `first` for a bounded time. Return the first batch that is not solved."""
    batch, iteration_budget = first, 10 * OPERATIONS_PER_CALL / estimate_iteration_cost(system)
    unit_force = scale_vector(1 / bars.force_unit, force)
    while batch < len(schedule.batches) and iteration_budget >= 0:
        misplaced_count = _start_batch(system, bars, lanes, samples, schedule, batch, unit_force)
        # Such a batch keeps the last factor until its displacements follow its loads.
        delay = FACTORIZATION_DELAY if 2 * misplaced_count > LANE_COUNT else 0
        iteration_budget -= solve_batch(system, bars, lanes, samples, unit_force, delay)
        _write_peaks(system, bars, lanes, probes)
        for lane in range(LANE_COUNT):
            _write_row(system, bars, lanes, probes, samples, schedule, lane, force)
        record_sag_bounds(system, bars, lanes, probes, samples, schedule.is_solved)
        batch += 1
    return batch
