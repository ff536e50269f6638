"""Preconditioned L-BFGS in one thread block. Each CUDA thread keeps its nodes' vectors in registers."""

from typing import Any

from numba_cuda_mlir import cuda
from numpy import int32, uint32

from webcore.arrays import Float32Array
from webcore.mechanics.backends.gpu.assembly import (
    assemble_preconditioner,
    assemble_residual,
    commit_displacements,
)
from webcore.mechanics.backends.gpu.layout import (
    DISPLACEMENT_START,
    FIRST_ROW,
    FREE_COUNT,
    NODES_PER_THREAD,
    RANK,
    SIZE,
    Block,
)
from webcore.mechanics.backends.gpu.nodes import load_vector, store_vector
from webcore.mechanics.backends.gpu.primitives import reduce_any, reduce_sum
from webcore.mechanics.elements import ONE, ZERO, float32
from webcore.mechanics.line_search import MAX_LINE_SEARCH_STEPS, is_step_length_accepted, update_bracket

HISTORY_SIZE = 2
"""Correction pairs, newest first. `_compute_direction` is written for two."""
COMMIT_INTERVAL = 12
"""Iterations between commits of the displacements, each with a new preconditioner."""
COMPONENT_COUNT = 3 * NODES_PER_THREAD
INVERSE_LENGTH, HISTORY_LENGTH = 6 * NODES_PER_THREAD, HISTORY_SIZE * COMPONENT_COUNT


def minimize_energy(
    batch: Any,
    table: Float32Array,
    block: Block,
    shared: Float32Array,
    partials: Float32Array,
    tolerance: float,
    max_evaluations: Any,
) -> tuple[bool, Any]:
    """Return whether all residuals are within `tolerance`, and the number of residual evaluations.

    On convergence, the elements' forces and strains are current; otherwise no displacement is pending.
    """
    gradient, direction = (
        cuda.local.array(COMPONENT_COUNT, float32),
        cuda.local.array(COMPONENT_COUNT, float32),
    )
    steps, changes = cuda.local.array(HISTORY_LENGTH, float32), cuda.local.array(HISTORY_LENGTH, float32)
    inverse_curvature = cuda.local.array(HISTORY_SIZE, float32)
    inverses, limits = cuda.local.array(INVERSE_LENGTH, float32), cuda.local.array(NODES_PER_THREAD, float32)
    for owned in range(NODES_PER_THREAD):
        node, limits[owned] = uint32(block[RANK] + owned * block[SIZE]), ONE
        if node < block[FREE_COUNT]:
            limits[owned] = tolerance * tolerance / batch.residual_weight[block[FIRST_ROW] + node]
    for index in range(HISTORY_LENGTH):
        steps[index], changes[index] = ZERO, ZERO
    _clear_history(inverse_curvature)
    evaluation_count, converged = int32(0), False
    while not converged:
        commit_displacements(batch, table, block, shared)
        if evaluation_count >= max_evaluations:
            break
        assemble_preconditioner(batch, block, shared, inverses)
        assemble_residual(batch, table, block, shared, gradient)
        evaluation_count, iteration = int32(evaluation_count + 1), int32(0)
        while True:
            converged = not reduce_any(_has_unconverged_node(gradient, limits))
            if converged or iteration == COMMIT_INTERVAL:
                break
            iteration = int32(iteration + 1)
            slope = _compute_direction(
                block, partials, gradient, inverses, steps, changes, inverse_curvature, direction
            )
            if not slope < ZERO:
                _clear_history(inverse_curvature)
                continue
            _shift_history(steps, changes, inverse_curvature, gradient)
            step_length, new_slope, count = _run_line_search(
                batch, table, block, shared, partials, direction, slope, gradient
            )
            evaluation_count = int32(evaluation_count + count)
            for index in range(COMPONENT_COUNT):
                steps[index], changes[index] = (
                    step_length * direction[index],
                    changes[index] + gradient[index],
                )
            curvature = step_length * (new_slope - slope)
            if curvature > float32(1e-36):
                inverse_curvature[0] = ONE / curvature
            else:
                _clear_history(inverse_curvature)
    return converged, evaluation_count


def _has_unconverged_node(gradient: Float32Array, limits: Float32Array) -> bool:
    is_unconverged = False
    for owned in range(NODES_PER_THREAD):
        x, y, z = load_vector(gradient, 3 * owned)
        is_unconverged |= not x * x + y * y + z * z <= limits[owned]
    return is_unconverged


def _clear_history(inverse_curvature: Float32Array) -> None:
    for pair in range(HISTORY_SIZE):
        inverse_curvature[pair] = ZERO


def _shift_history(
    steps: Float32Array, changes: Float32Array, inverse_curvature: Float32Array, gradient: Float32Array
) -> None:
    """Free pair 0, and start its change of gradient. A ring buffer's indices would not be constants."""
    for offset in range(1, HISTORY_SIZE):
        pair = HISTORY_SIZE - offset
        inverse_curvature[pair] = inverse_curvature[pair - 1]
        for index in range(COMPONENT_COUNT):
            target = pair * COMPONENT_COUNT + index
            steps[target], changes[target] = (
                steps[target - COMPONENT_COUNT],
                changes[target - COMPONENT_COUNT],
            )
    for index in range(COMPONENT_COUNT):
        changes[index] = -gradient[index]


def _compute_dot(
    block: Block, partials: Float32Array, history: Float32Array, pair: int, vector: Float32Array, bank: int
) -> float:
    product = ZERO
    for index in range(COMPONENT_COUNT):
        product += history[pair * COMPONENT_COUNT + index] * vector[index]
    return reduce_sum(block, partials, product, bank)


def _apply_pair(
    block: Block,
    partials: Float32Array,
    left: Float32Array,
    right: Float32Array,
    inverse_curvature: Float32Array,
    pair: int,
    alpha: float,
    direction: Float32Array,
    bank: int,
) -> float:
    """Add (alpha - c) * right to `direction` and return c, which is left . direction / curvature."""
    coefficient = ZERO
    if inverse_curvature[pair] > ZERO:
        coefficient = inverse_curvature[pair] * _compute_dot(block, partials, left, pair, direction, bank)
        for index in range(COMPONENT_COUNT):
            direction[index] += (alpha - coefficient) * right[pair * COMPONENT_COUNT + index]
    return coefficient


def _compute_direction(
    block: Block,
    partials: Float32Array,
    gradient: Float32Array,
    inverses: Float32Array,
    steps: Float32Array,
    changes: Float32Array,
    inverse_curvature: Float32Array,
    direction: Float32Array,
) -> float:
    """Set `direction` by the two-loop recursion, and return the energy's directional derivative."""
    for index in range(COMPONENT_COUNT):
        direction[index] = -gradient[index]
    # Unrolled by hand: the compiler keeps a loop around barriers, which would move the history to memory.
    alpha0 = _apply_pair(block, partials, steps, changes, inverse_curvature, 0, ZERO, direction, 0)
    alpha1 = _apply_pair(block, partials, steps, changes, inverse_curvature, 1, ZERO, direction, 1)
    for owned in range(NODES_PER_THREAD):
        x, y, z = load_vector(direction, 3 * owned)
        xx, yy, zz = load_vector(inverses, 6 * owned)
        xy, yz, zx = load_vector(inverses, 6 * owned + 3)
        store_vector(
            direction, 3 * owned, xx * x + xy * y + zx * z, xy * x + yy * y + yz * z, zx * x + yz * y + zz * z
        )
    _apply_pair(block, partials, changes, steps, inverse_curvature, 1, alpha1, direction, 0)
    _apply_pair(block, partials, changes, steps, inverse_curvature, 0, alpha0, direction, 1)
    return _compute_dot(block, partials, gradient, 0, direction, 0)


def _run_line_search(
    batch: Any,
    table: Float32Array,
    block: Block,
    shared: Float32Array,
    partials: Float32Array,
    direction: Float32Array,
    slope: float,
    gradient: Float32Array,
) -> tuple[float, float, Any]:
    """Move along `direction`. Return the step length, the slope there, and the number of evaluations."""
    bracket, applied_length, step_length, evaluation_count = (ZERO, slope, ZERO, ZERO), ZERO, ONE, int32(0)
    while True:
        for owned in range(NODES_PER_THREAD):
            node = uint32(block[RANK] + owned * block[SIZE])
            if node < block[FREE_COUNT]:
                for axis in range(3):
                    change = (step_length - applied_length) * direction[3 * owned + axis]
                    shared[block[DISPLACEMENT_START] + 3 * node + axis] += change
        applied_length, evaluation_count = step_length, int32(evaluation_count + 1)
        assemble_residual(batch, table, block, shared, gradient)
        new_slope = _compute_dot(block, partials, gradient, 0, direction, 0)
        if is_step_length_accepted(slope, new_slope) or evaluation_count == MAX_LINE_SEARCH_STEPS:
            break
        bracket, step_length = update_bracket(bracket, step_length, new_slope)
    return applied_length, new_slope, evaluation_count
