"""Mixed Newton iteration on thread forces and node positions.

Each step solves the tangent system by conjugate gradients, preconditioned with the last Cholesky factor.
The matrix is factorized again only when that stops converging quickly.
"""

from typing import Any

import numpy as np

from webcore.arrays import Floats
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline, jit_kernel
from webcore.mechanics.loading.element import (
    compute_stretched_tangent,
    get_chord,
    integrate_thread,
    update_tangents,
)
from webcore.mechanics.loading.model import Iterate, Quadrature, System, Threads, Workspace
from webcore.mechanics.loading.tangent import PENDING, STALE, continue_tangent_solve, start_tangent_solve
from webcore.mechanics.solvers.blocks import (
    accumulate_vector,
    add_scaled,
    compute_dot,
    compute_norm,
    invert_symmetric,
    load_matrix,
    load_vector,
    multiply_vector,
    scale_vector,
    store_matrix,
    store_vector,
    subtract_vectors,
)
from webcore.mechanics.solvers.cholesky import (
    ZERO_MATRIX,
    ZERO_VECTOR,
    factorize_rows,
)

OPERATIONS_PER_CALL = 20_000_000
"""Bounds a call to about a tenth of a second, so that Python can cancel."""
MAX_INEXACT_ITERATIONS = 10
"""Inexact steps can cycle among slack threads, so later steps are exact."""
CHEAP_FILL = 4
"""Blocks of the factor for each thread, up to which factorizing is faster than conjugate gradients."""
PAUSE_ERROR = 0.5
"""A full step from this error gives tensions that predict the required panels."""
SLOPE_REDUCTION = 0.3
ROUNDING_STRAIN = 1e-13
"""A gap below this fraction of the coordinates is rounding error."""
SMALL_TENSION = 0.01
"""A thread's force is judged against at least this fraction of the largest force."""

NEWTON_STATE = np.dtype(
    [
        ("tolerance", np.float64),
        ("slack_force", np.float64),
        ("total_load", np.float64),
        ("error", np.float64),
        ("step_length", np.float64),
        ("iteration_count", np.int64),
        ("cg_iteration_count", np.int64),
        ("cg_product", np.float64),  # of the last residual and its preconditioned form
        ("cg_target", np.float64),
        ("is_cg_pending", np.bool_),
        ("next_row", np.int64),  # of an unfinished factorization; free_count once the factor is usable
        ("pauses", np.bool_),  # once, near the equilibrium, so that the caller can add panels
        ("is_paused", np.bool_),
        ("is_load_applied", np.bool_),  # in a sweep that is to be resumed
    ],
    align=True,
)


@jit_inline(fastmath=STRICT_MATH)
def linearize(
    threads: Threads, quadrature: Quadrature, iterate: Iterate, gaps: Floats, state: Any, free_count: int
) -> float:
    """Update the stiffnesses, corrections, imbalances and `gaps`. Return the largest relative error."""
    max_force = error = 0.0
    for node in range(len(iterate.positions)):
        store_vector(iterate.imbalance, node, load_vector(iterate.node_loads, node))
    for thread in range(len(threads.active)):
        if threads.active[thread]:
            force = load_vector(iterate.force, thread)
            end_force = subtract_vectors(load_vector(quadrature.thread_load, thread), force)
            accumulate_vector(iterate.imbalance, threads.connectivity[thread, 0], 1.0, force)
            accumulate_vector(iterate.imbalance, threads.connectivity[thread, 1], 1.0, end_force)
            max_force = max(max_force, compute_dot(force, force), compute_dot(end_force, end_force))
    max_force = max(np.sqrt(max_force), state.slack_force)
    # Separate short loops let the processor overlap the square roots and divisions of several threads.
    for thread in range(len(threads.active)):
        if threads.active[thread]:
            force = load_vector(iterate.force, thread)
            chord, flexibility = integrate_thread(threads, quadrature, thread, force, state.slack_force)
            store_vector(gaps, thread, chord)
            store_matrix(iterate.stiffness, thread, flexibility)
    for thread in range(len(threads.active)):
        flexibility = load_matrix(iterate.stiffness, thread)
        store_matrix(
            iterate.stiffness,
            thread,
            invert_symmetric(flexibility) if threads.active[thread] else ZERO_MATRIX,
        )
    for thread in range(len(threads.active)):
        correction = ZERO_VECTOR
        if threads.active[thread]:
            chord = load_vector(gaps, thread)
            gap = subtract_vectors(get_chord(threads, iterate, thread), chord)
            store_vector(gaps, thread, gap)
            correction = multiply_vector(load_matrix(iterate.stiffness, thread), gap)
            gap_size, length = compute_norm(gap), max(threads.rest_length[thread], compute_norm(chord))
            distance = compute_norm(load_vector(iterate.positions, threads.connectivity[thread, 0]))
            if not gap_size <= ROUNDING_STRAIN * (distance + length):
                size = compute_norm(load_vector(iterate.force, thread))
                reference = max(size, SMALL_TENSION * max_force, iterate.min_reference[thread])
                error = max(error, compute_norm(correction) / reference, gap_size / length)
        store_vector(iterate.correction, thread, correction)
    imbalance = 0.0
    for node in range(free_count):
        imbalance += compute_norm(load_vector(iterate.imbalance, node))
    relative_imbalance = imbalance / max(state.total_load, SMALL_TENSION * max_force)
    return error if relative_imbalance <= error else relative_imbalance


@jit_inline(fastmath=STRICT_MATH)
def _compute_slope(
    threads: Threads,
    quadrature: Quadrature,
    iterate: Iterate,
    work: Workspace,
    slack_force: float,
    length: float,
) -> float:
    """The derivative of the complementary energy along `work.force_step`, at the step length `length`."""
    slope = 0.0
    for thread in range(len(threads.active)):
        if threads.active[thread]:
            increment = load_vector(work.force_step, thread)
            force = add_scaled(load_vector(iterate.force, thread), length, increment)
            excess = scale_vector(-1.0, get_chord(threads, iterate, thread))
            for point in range(quadrature.point_range[thread, 0], quadrature.point_range[thread, 1]):
                tension = subtract_vectors(force, load_vector(quadrature.load, point))
                tangent = compute_stretched_tangent(threads, thread, tension, slack_force)
                excess = add_scaled(excess, quadrature.length[point], tangent)
            slope += compute_dot(increment, excess)
    return slope


@jit_inline(fastmath=STRICT_MATH)
def _search_line(
    threads: Threads,
    quadrature: Quadrature,
    iterate: Iterate,
    work: Workspace,
    slack_force: float,
    max_slope: float,
) -> float:
    """A step length of at most 1 near the minimum of the complementary energy, which is convex."""
    low, high, length = 0.0, 1.0, 1.0
    for _ in range(30):
        slope = _compute_slope(threads, quadrature, iterate, work, slack_force, length)
        if slope <= max_slope and (length == 1 or slope >= -max_slope):
            return length
        if slope <= 0:
            low = length
        else:
            high = length
        if high - low <= 0.1 * high:
            break
        length = (low + high) / 2
    return high


@jit_inline(fastmath=STRICT_MATH)
def apply_step(
    threads: Threads, quadrature: Quadrature, iterate: Iterate, work: Workspace, state: Any
) -> None:
    for node in range(len(iterate.positions)):
        accumulate_vector(iterate.positions, node, 1.0, load_vector(work.step, node))
    slope = 0.0
    for thread in range(len(threads.active)):
        change = subtract_vectors(
            load_vector(work.step, threads.connectivity[thread, 1]),
            load_vector(work.step, threads.connectivity[thread, 0]),
        )
        elastic = multiply_vector(load_matrix(iterate.stiffness, thread), change)
        increment = add_scaled(load_vector(iterate.correction, thread), 1.0, elastic)
        slope -= compute_dot(increment, add_scaled(load_vector(work.force_step, thread), 1.0, change))
        store_vector(work.force_step, thread, increment)
        update_tangents(quadrature, thread, load_vector(iterate.force, thread), increment, state.slack_force)
    length = _search_line(threads, quadrature, iterate, work, state.slack_force, -SLOPE_REDUCTION * slope)
    state.step_length = length
    for thread in range(len(threads.active)):
        accumulate_vector(iterate.force, thread, length, load_vector(work.force_step, thread))


@jit_inline(fastmath=STRICT_MATH)
def estimate_iteration_cost(system: System) -> int:
    return 50 * (len(system.tension) + 10) + 20 * len(system.factor.rows)


@jit_kernel(fastmath=STRICT_MATH)
def run_newton(system: System) -> bool:
    """Iterate for a bounded time, and return whether the error is within the tolerance."""
    threads, quadrature, iterate = system.threads, system.quadrature, system.iterate
    adjacency, factor, work = system.adjacency, system.factor, system.work
    state, free_count = system.states[0], len(factor.row_offsets) - 1
    is_factor_cheap = not factor.is_complete or len(factor.rows) <= CHEAP_FILL * len(threads.active)
    iteration_budget = OPERATIONS_PER_CALL // estimate_iteration_cost(system)
    for _ in range(max(min(iteration_budget, 50), 1)):
        if not state.is_cg_pending and state.next_row in (0, free_count):
            previous_error = state.error
            state.error = linearize(threads, quadrature, iterate, work.force_step, state, free_count)
            if not state.error > state.tolerance:
                state.pauses = False
                return bool(state.error <= state.tolerance)
            is_contracting = state.step_length == 1 and state.error < min(0.5 * previous_error, 1.0)
            is_stale = state.iteration_count > 0 and not is_contracting
            if is_stale or state.iteration_count > MAX_INEXACT_ITERATIONS or is_factor_cheap:
                state.next_row = 0
        status = STALE
        while status == STALE:
            is_fresh = state.next_row < free_count
            if is_fresh:
                state.next_row = factorize_rows(
                    factor, adjacency, iterate.stiffness, state.next_row, OPERATIONS_PER_CALL
                )
                if state.next_row < free_count:
                    return False
            if not state.is_cg_pending:
                start_tangent_solve(system)
            status = continue_tangent_solve(system, is_fresh, 10 * (iteration_budget + 1))
            state.is_cg_pending = status == PENDING
            if status == STALE:
                state.next_row = 0
        if state.is_cg_pending:
            return False
        state.iteration_count += 1
        apply_step(threads, quadrature, iterate, work, state)
        if state.pauses and state.error <= PAUSE_ERROR and state.step_length == 1:
            state.pauses, state.is_paused = False, True
            break
    return False
