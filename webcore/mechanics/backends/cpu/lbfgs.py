"""Energy minimization by preconditioned L-BFGS. The line search needs a convex energy: cables only."""

import numpy as np

from webcore.arrays import Float32Array
from webcore.mechanics.backends.cpu.assembly import (
    assemble_preconditioner,
    assemble_residual,
    pad_count,
    update_reference_state,
)
from webcore.mechanics.backends.cpu.simd import load_vec4, rotate_xyz, store_vec4
from webcore.mechanics.backends.cpu.workspace import HISTORY_SIZE, Workspace
from webcore.mechanics.backends.jit import jit_inline, jit_kernel
from webcore.mechanics.elements import ONE, ZERO, float32
from webcore.mechanics.line_search import MAX_LINE_SEARCH_STEPS, is_step_length_accepted, update_bracket
from webcore.mechanics.model import DiscreteModel

REFERENCE_INTERVAL, PRECONDITIONER_INTERVAL = 24, 12
"""Iterations between updates of the reference state, and of the preconditioner."""
THREAD_UPDATES_PER_CALL = 10_000_000
"""Bounds a kernel call to about 0.1 s, so that Python can cancel."""


@jit_kernel()
def minimize_energy(
    model: DiscreteModel, workspace: Workspace, tolerance: float, max_iterations: int
) -> bool:
    """Move the free nodes towards equilibrium, and return whether all residuals are within `tolerance`."""
    return solve_globally(model, workspace, tolerance, max_iterations, np.int64(0))


@jit_inline()
def solve_globally(
    model: DiscreteModel,
    workspace: Workspace,
    tolerance: float,
    max_iterations: int,
    max_unconverged_nodes: int,
) -> bool:
    update_reference_state(model, workspace)
    assemble_residual(model, workspace)
    return run_lbfgs(model, workspace, tolerance, max_iterations, max_unconverged_nodes)


@jit_inline()
def run_lbfgs(
    model: DiscreteModel,
    workspace: Workspace,
    tolerance: float,
    max_iterations: int,
    max_unconverged_nodes: int,
) -> bool:
    """Iterate from an assembled residual until at most `max_unconverged_nodes` exceed `tolerance`."""
    size, pair_count = 4 * pad_count(model.free_count), 0
    for iteration in range(max_iterations):
        if _count_unconverged_nodes(model, workspace, tolerance) <= max_unconverged_nodes:
            _commit_displacements(model, workspace)
            return True
        if iteration % REFERENCE_INTERVAL == REFERENCE_INTERVAL - 1:
            _commit_displacements(model, workspace)
            update_reference_state(model, workspace)
            assemble_residual(model, workspace)
        if iteration % PRECONDITIONER_INTERVAL == 0:
            assemble_preconditioner(model, workspace)
        slope = _compute_lbfgs_direction(model, workspace, pair_count)
        if not slope < 0:
            pair_count = 0
            continue
        step_length = _run_line_search(model, workspace, slope)
        slot, curvature = pair_count % HISTORY_SIZE, ZERO
        steps, changes = workspace.step_history[slot], workspace.gradient_history[slot]
        for index in range(size):
            step = step_length * workspace.direction[index]
            change = workspace.gradient[index] - workspace.previous_gradient[index]
            steps[index], changes[index] = step, change
            curvature += step * change
        workspace.curvature[slot] = curvature
        pair_count = pair_count + 1 if curvature > 0 else 0
    _commit_displacements(model, workspace)
    return False


@jit_inline()
def _compute_lbfgs_direction(model: DiscreteModel, workspace: Workspace, pair_count: int) -> float:
    """Set `direction` by the two-loop recursion, and return the energy's directional derivative."""
    size, direction, gradient = 4 * pad_count(model.free_count), workspace.direction, workspace.gradient
    steps, changes = workspace.step_history, workspace.gradient_history
    oldest_pair = max(pair_count - HISTORY_SIZE, 0)
    product = ZERO
    newest_step = steps[(pair_count - 1) % HISTORY_SIZE]
    for index in range(size):
        workspace.previous_gradient[index] = gradient[index]
        direction[index] = -gradient[index]
        product -= gradient[index] * newest_step[index]
    for pair in range(pair_count - 1, oldest_pair - 1, -1):
        slot = pair % HISTORY_SIZE
        workspace.alpha[slot] = product / workspace.curvature[slot]
        product = _add_and_dot(
            direction, -workspace.alpha[slot], changes[slot], steps[(pair - 1) % HISTORY_SIZE], size
        )
    for node in range(model.free_count):
        force, off_diagonal = load_vec4(direction, node), load_vec4(workspace.off_diagonal, node)
        store_vec4(
            direction,
            node,
            load_vec4(workspace.diagonal, node) * force
            + off_diagonal * rotate_xyz(force)
            + rotate_xyz(rotate_xyz(off_diagonal * force)),
        )
    for node in range(model.free_count, pad_count(model.free_count)):
        store_vec4(direction, node, ZERO)
    product = _compute_dot(direction, changes[oldest_pair % HISTORY_SIZE] if pair_count else gradient, size)
    for pair in range(oldest_pair, pair_count):
        slot = pair % HISTORY_SIZE
        next_vector = changes[(pair + 1) % HISTORY_SIZE] if pair + 1 < pair_count else gradient
        scale = workspace.alpha[slot] - product / workspace.curvature[slot]
        product = _add_and_dot(direction, scale, steps[slot], next_vector, size)
    return product


@jit_inline()
def _run_line_search(model: DiscreteModel, workspace: Workspace, slope: float) -> float:
    """Move along `direction` and return the step length."""
    size = 4 * pad_count(model.free_count)
    bracket, applied_length, step_length = (ZERO, slope, ZERO, ZERO), ZERO, ONE
    for _ in range(MAX_LINE_SEARCH_STEPS):
        change = step_length - applied_length
        for index in range(size):
            workspace.displacement_increment[index] += change * workspace.direction[index]
        applied_length = step_length
        assemble_residual(model, workspace)
        new_slope = _compute_dot(workspace.gradient, workspace.direction, size)
        if is_step_length_accepted(slope, new_slope):
            break
        bracket, step_length = update_bracket(bracket, step_length, new_slope)
    return applied_length


@jit_inline()
def _count_unconverged_nodes(model: DiscreteModel, workspace: Workspace, tolerance: float) -> int:
    """Count the free nodes whose weighted residual exceeds `tolerance` or is NaN."""
    count, gradient, limit = np.int32(0), workspace.gradient, float32(tolerance * tolerance)
    for node in range(model.free_count):
        x, y = gradient[4 * node], gradient[4 * node + 1]
        z, w = gradient[4 * node + 2], gradient[4 * node + 3]
        squared_residual = (x * x + y * y + z * z + w * w) * workspace.residual_weight[node]
        count = np.int32(count + np.int32(not squared_residual <= limit))
    return int(count)


@jit_inline()
def _commit_displacements(model: DiscreteModel, workspace: Workspace) -> None:
    for node in range(model.free_count):
        for axis in range(3):
            model.positions[node, axis] += workspace.displacement_increment[4 * node + axis]
        store_vec4(workspace.displacement_increment, node, ZERO)


@jit_inline()
def _compute_dot(left: Float32Array, right: Float32Array, size: int) -> float:
    product = ZERO
    for index in range(size):
        product += left[index] * right[index]
    return product


@jit_inline()
def _add_and_dot(
    target: Float32Array, scale: float, addend: Float32Array, other: Float32Array, size: int
) -> float:
    """Add `scale * addend` to `target`, and return the dot product of the result with `other`."""
    product = ZERO
    for index in range(size):
        value = target[index] + scale * addend[index]
        target[index] = value
        product += value * other[index]
    return product
