"""Solves a Newton step's linear system by conjugate gradients, preconditioned with the last factor."""

from webcore.arrays import Floats
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline
from webcore.mechanics.loading.model import System
from webcore.mechanics.solvers.blocks import (
    accumulate_vector,
    add_scaled,
    compute_dot,
    load_matrix,
    load_vector,
    multiply_vector,
    store_vector,
    subtract_vectors,
)
from webcore.mechanics.solvers.cholesky import (
    ZERO_VECTOR,
    solve_factorized,
)

MAX_STALE_ITERATIONS, STALE_TOLERANCE = 4, 0.03
"""With a complete factor of an earlier matrix."""
MAX_INCOMPLETE_ITERATIONS, INCOMPLETE_TOLERANCE = 2000, 0.01
SOLVED, STALE, PENDING = range(3)


@jit_inline(fastmath=STRICT_MATH)
def _compute_inner_product(left: Floats, right: Floats, count: int) -> float:
    total = 0.0
    for node in range(count):
        total += compute_dot(load_vector(left, node), load_vector(right, node))
    return total


@jit_inline(fastmath=STRICT_MATH)
def start_tangent_solve(system: System) -> None:
    iterate, work, connectivity = system.iterate, system.work, system.threads.connectivity
    for node in range(len(iterate.positions)):
        store_vector(work.residual, node, load_vector(iterate.imbalance, node))
        store_vector(work.step, node, ZERO_VECTOR)
        store_vector(work.search_direction, node, ZERO_VECTOR)
    for thread in range(len(connectivity)):
        correction = load_vector(iterate.correction, thread)
        accumulate_vector(work.residual, connectivity[thread, 0], 1.0, correction)
        accumulate_vector(work.residual, connectivity[thread, 1], -1.0, correction)
    system.states[0].cg_iteration_count, system.states[0].cg_product = 0, 1.0


@jit_inline(fastmath=STRICT_MATH)
def continue_tangent_solve(system: System, is_fresh: bool, max_iterations: int) -> int:
    """Improve `work.step`. Return STALE if the factor is too old, and PENDING after `max_iterations`."""
    iterate, work, factor, state = system.iterate, system.work, system.factor, system.states[0]
    free_count, connectivity = len(factor.row_offsets) - 1, system.threads.connectivity
    for _ in range(max_iterations):
        for node in range(free_count):
            store_vector(work.preconditioned, node, load_vector(work.residual, node))
        solve_factorized(factor, work.preconditioned)
        if is_fresh and factor.is_complete:
            for node in range(free_count):
                store_vector(work.step, node, load_vector(work.preconditioned, node))
            return SOLVED
        current = _compute_inner_product(work.residual, work.preconditioned, free_count)
        if state.cg_iteration_count == 0:
            state.cg_target = (STALE_TOLERANCE if factor.is_complete else INCOMPLETE_TOLERANCE) ** 2 * current
        if not current > state.cg_target or state.cg_iteration_count == MAX_INCOMPLETE_ITERATIONS:
            return SOLVED
        if factor.is_complete and state.cg_iteration_count == MAX_STALE_ITERATIONS:
            return STALE
        for node in range(free_count):
            direction = add_scaled(
                load_vector(work.preconditioned, node),
                current / state.cg_product,
                load_vector(work.search_direction, node),
            )
            store_vector(work.search_direction, node, direction)
            store_vector(work.product, node, ZERO_VECTOR)
        for thread in range(len(connectivity)):
            start, end = connectivity[thread, 0], connectivity[thread, 1]
            change = subtract_vectors(
                load_vector(work.search_direction, end), load_vector(work.search_direction, start)
            )
            force = multiply_vector(load_matrix(iterate.stiffness, thread), change)
            accumulate_vector(work.product, start, -1.0, force)
            accumulate_vector(work.product, end, 1.0, force)
        length = current / _compute_inner_product(work.search_direction, work.product, free_count)
        for node in range(free_count):
            accumulate_vector(work.step, node, length, load_vector(work.search_direction, node))
            accumulate_vector(work.residual, node, -length, load_vector(work.product, node))
        state.cg_product = current
        state.cg_iteration_count += 1
    return PENDING
