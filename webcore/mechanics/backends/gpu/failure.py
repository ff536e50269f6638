"""The kernel: each thread block advances one failure path, within a budget of residual evaluations."""

from typing import Any

from numba_cuda_mlir import cuda
from numpy import int32, uint32

from webcore.arrays import Float32Array
from webcore.mechanics.backends.gpu.layout import (
    BREAKING_FORCE,
    DISPLACEMENT_START,
    DIVERGED,
    ELEMENT_COUNT,
    ELEMENT_STRIDE,
    FIRST_ROW,
    FORCE,
    FREE_COUNT,
    NODE_COUNT,
    NORMALIZED_STRAIN,
    PENDING,
    RANK,
    RUNNING,
    SAVED_FIELD_COUNT,
    SIZE,
    Batch,
    Block,
)
from webcore.mechanics.backends.gpu.lbfgs import minimize_energy
from webcore.mechanics.backends.gpu.nodes import compute_current_vector, compute_difference, load_vector
from webcore.mechanics.backends.gpu.primitives import (
    LOWEST,
    PARTIAL_COUNT,
    get_block_index,
    get_thread_rank,
    reduce_max,
    reduce_sum,
    synchronize_block,
)
from webcore.mechanics.backends.gpu.transitions import (
    ACCEPT_STEP,
    APPLY_PREDICTOR,
    BEGIN_STEP,
    MAX_EVENTS_PER_SOLVE,
    RECORD_PEAK,
    REMOVE_ELEMENT,
    Observation,
    advance_state,
)
from webcore.mechanics.elements import ONE, ZERO, compute_energy_ratio, float32
from webcore.mechanics.step_control import (
    MAX_EVALUATIONS,
    MIN_EVENT_STRAIN,
    STEPPING,
    compute_rate_gain,
    predict_failure_step,
)

EVALUATION_OVERHEAD = 1000
"""The latency of a residual evaluation, in element updates."""


def advance_failure_paths(batch: Batch, table: Float32Array, update_budget: int) -> None:
    """Advance each problem until it ends, its events fill up, or it spends `update_budget` updates."""
    shared, partials = cuda.shared.array(0, float32), cuda.shared.array(PARTIAL_COUNT, float32)
    broadcast = cuda.shared.array(1, int32)
    problem_index, rank = get_block_index(), get_thread_rank()
    problem, state = batch.problems[problem_index], batch.states[problem_index]
    # Surplus warps exit, so that rounding does not depend on the other problems of the launch.
    if rank >= problem.block_size or problem.status > RUNNING:
        return
    block = (
        rank,
        problem.block_size,
        problem.first_row,
        problem.element_count,
        problem.node_count,
        problem.free_count,
        uint32(ELEMENT_STRIDE * problem.element_count),
    )
    _restore_block(batch, block, shared, problem.status == PENDING)
    if rank == 0:
        problem.status, problem.event_count = RUNNING, 0
    synchronize_block()
    budget = int32(update_budget // (block[ELEMENT_COUNT] + EVALUATION_OVERHEAD) + 1)
    while True:
        if problem.status != RUNNING or problem.event_count + MAX_EVENTS_PER_SOLVE > problem.event_capacity:
            budget = int32(0)
        converged, evaluation_count = minimize_energy(
            batch, table, block, shared, partials, float32(state.tolerance), budget
        )
        budget = int32(budget - evaluation_count)
        if rank == 0:
            problem.evaluation_count += evaluation_count
            if problem.evaluation_count > MAX_EVALUATIONS:
                problem.status = DIVERGED
        if not converged:
            break
        if state.phase == STEPPING:
            _update_displacement_rate(batch, block, shared, state)
        observation = _observe_elements(batch, table, block, shared, partials, batch.controls[problem_index])
        if rank == 0:
            broadcast[0] = advance_state(batch, table, problem_index, observation)
        synchronize_block()
        flags = broadcast[0]
        _update_elements(batch, block, shared, flags, observation[0])
        if flags & APPLY_PREDICTOR:
            _apply_predictor(batch, block, shared, float32(state.step), (flags & BEGIN_STEP) != 0)
    _save_block(batch, block, shared)


def _restore_block(batch: Batch, block: Block, shared: Float32Array, is_first_launch: bool) -> None:
    element = block[RANK]
    while element < block[ELEMENT_COUNT]:
        index = block[FIRST_ROW] + element
        for field in range(SAVED_FIELD_COUNT):
            shared[ELEMENT_STRIDE * element + field] = batch.saved_fields[SAVED_FIELD_COUNT * index + field]
        if is_first_launch:
            batch.start_strain[index], batch.end_strain[index] = ZERO, ZERO
            batch.max_strain[index], batch.peak_strain[index] = ZERO, ZERO
        element = uint32(element + block[SIZE])
    component = block[RANK]
    while component < 3 * block[NODE_COUNT]:
        shared[block[DISPLACEMENT_START] + component] = ZERO
        if is_first_launch:
            batch.step_displacement[3 * block[FIRST_ROW] + component] = ZERO
        component = uint32(component + block[SIZE])
    synchronize_block()


def _save_block(batch: Batch, block: Block, shared: Float32Array) -> None:
    element = block[RANK]
    while element < block[ELEMENT_COUNT]:
        index = block[FIRST_ROW] + element
        for field in range(SAVED_FIELD_COUNT):
            batch.saved_fields[SAVED_FIELD_COUNT * index + field] = shared[ELEMENT_STRIDE * element + field]
        element = uint32(element + block[SIZE])


def _update_displacement_rate(batch: Batch, block: Block, shared: Float32Array, state: Any) -> None:
    step = float32(state.step)
    gain = float32(compute_rate_gain(state.step, state.min_step, state.previous_min_step))
    component = block[RANK]
    while component < 3 * block[FREE_COUNT]:
        index = 3 * block[FIRST_ROW] + component
        displacement = batch.step_displacement[index] + shared[block[DISPLACEMENT_START] + component]
        batch.displacement_rate[index] += (displacement - step * batch.displacement_rate[index]) * gain
        component = uint32(component + block[SIZE])
    synchronize_block()


def _observe_elements(
    batch: Batch,
    table: Float32Array,
    block: Block,
    shared: Float32Array,
    partials: Float32Array,
    control: Any,
) -> Observation:
    critical_element, critical_strain, force, energy, failure_step = int32(-1), LOWEST, ZERO, ZERO, -LOWEST
    element = block[RANK]
    while element < block[ELEMENT_COUNT]:
        fields, index = ELEMENT_STRIDE * element, block[FIRST_ROW] + element
        strain, breaking_force = shared[fields + NORMALIZED_STRAIN], shared[fields + BREAKING_FORCE]
        if breaking_force > ZERO and strain > critical_strain:
            critical_element, critical_strain = int32(element), strain
        if breaking_force > ZERO and strain > ZERO:
            rate_x, rate_y, rate_z = compute_difference(
                batch.displacement_rate, 3 * block[FIRST_ROW], batch.connectivity[index]
            )
            x, y, z = load_vector(shared, fields + FORCE)
            force += x * rate_x + y * rate_y + z * rate_z
            table_offset, breaking_strain = batch.table_offset[index], batch.breaking_strain[index]
            inverse_rest_length = batch.inverse_rest_length[index]
            energy_ratio = compute_energy_ratio(table, table_offset, strain)
            energy += energy_ratio * breaking_force * breaking_strain / inverse_rest_length
            if strain > float32(MIN_EVENT_STRAIN):
                x, y, z, _ = compute_current_vector(block, shared, element, batch.connectivity[index])
                strain_rate = (
                    (x * rate_x + y * rate_y + z * rate_z) * inverse_rest_length * inverse_rest_length
                )
                strain_rate /= (ONE + strain * breaking_strain) * breaking_strain
                if strain_rate > ZERO:
                    step = predict_failure_step(control, table, table_offset, strain, strain_rate)
                    failure_step = min(failure_step, float32(step))
        element = uint32(element + block[SIZE])
    max_strain = reduce_max(block, partials, critical_strain, 0)
    candidate = float32(critical_element) if critical_strain == max_strain else -ONE
    return (
        int32(reduce_max(block, partials, candidate, 1)),
        max_strain,
        max(reduce_sum(block, partials, force, 0), ZERO),
        reduce_sum(block, partials, energy, 1),
        -reduce_max(block, partials, -failure_step, 0),
    )


def _update_elements(
    batch: Batch, block: Block, shared: Float32Array, flags: int, critical_element: int
) -> None:
    element = block[RANK]
    while element < block[ELEMENT_COUNT]:
        fields, index = ELEMENT_STRIDE * element, block[FIRST_ROW] + element
        strain = shared[fields + NORMALIZED_STRAIN] if shared[fields + BREAKING_FORCE] > ZERO else ZERO
        if flags & ACCEPT_STEP:
            batch.end_strain[index], batch.max_strain[index] = strain, max(batch.max_strain[index], strain)
        if flags & RECORD_PEAK:
            batch.peak_strain[index] = strain
        if flags & BEGIN_STEP:
            batch.start_strain[index] = strain
        if flags & REMOVE_ELEMENT and int32(element) == critical_element:
            shared[fields + BREAKING_FORCE], batch.max_strain[index] = ZERO, ONE
        element = uint32(element + block[SIZE])


def _apply_predictor(
    batch: Batch, block: Block, shared: Float32Array, step: float, is_new_step: bool
) -> None:
    """Set the pending displacement so that the step's total is `step` times the displacement rate."""
    component = block[RANK]
    while component < 3 * block[NODE_COUNT]:
        index, pending = 3 * block[FIRST_ROW] + component, block[DISPLACEMENT_START] + component
        if is_new_step:
            batch.step_displacement[index] = -shared[pending]
        shared[pending] = step * batch.displacement_rate[index] - batch.step_displacement[index]
        component = uint32(component + block[SIZE])
