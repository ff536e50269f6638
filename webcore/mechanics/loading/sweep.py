"""Solves a sequence of positions of a moving load in compiled code, each from the equilibrium of the last."""

from typing import Any, NamedTuple

from webcore.arrays import Float32Array, Floats, Ints, Mask
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline, jit_kernel
from webcore.mechanics.loading.model import System
from webcore.mechanics.loading.newton import OPERATIONS_PER_CALL, estimate_iteration_cost, run_newton
from webcore.mechanics.loading.quadrature import (
    NO_FORCE,
    NO_PARAMETER,
    attach_points,
    compute_cumulative_load,
)
from webcore.mechanics.loading.response import compute_sag, compute_tensions
from webcore.mechanics.solvers.blocks import (
    Vector,
    accumulate_vector,
    add_scaled,
    compute_norm,
    load_vector,
    scale_vector,
    store_vector,
    subtract_vectors,
)
from webcore.mechanics.solvers.references import pass_by_reference


@pass_by_reference
class Samples(NamedTuple):
    """Positions of a moving load, and the response to each. Samples on one node share a row."""

    threads: Ints
    parameters: Floats
    rows: Ints
    """Ascending from 0."""
    responses: Float32Array
    """(row_count, response_count): each thread's tension, the size of each anchor's reaction, and the sag."""
    reactions: Floats
    """(row_count, anchor_count, 3), N."""
    side_tensions: Floats
    """(sample_count, 2), N: the peak tension of the loaded thread before and after the load."""
    sag_bounds: Floats
    sag_bound_samples: Ints
    """(2 thread_count,): bounds, m, on sags that `responses` omits, and their samples.

    They are the largest along each thread: first with the load elsewhere, and then with the load on it.
    """


@pass_by_reference
class Probes(NamedTuple):
    """Where a response is read."""

    anchors: Ints
    sag_direction: Vector
    sag_threads: Mask


@jit_inline(fastmath=STRICT_MATH)
def _apply_load(system: System, thread: int, parameter: float, force: Vector, sign: float) -> None:
    """Add the load if `sign` is 1, or remove it if -1. At a thread's end it acts on the node."""
    threads, iterate = system.threads, system.iterate
    if parameter == 0 or parameter == 1:
        accumulate_vector(iterate.node_loads, threads.connectivity[thread, int(parameter)], sign, force)
        return
    accumulate_vector(iterate.force, thread, sign * (1 - parameter), force)
    attach_points(system, thread, parameter if sign > 0 else NO_PARAMETER, force if sign > 0 else NO_FORCE)


@jit_inline(fastmath=STRICT_MATH)
def write_side_tensions(
    system: System, samples: Samples, sample: int, start_force: Vector, force: Vector
) -> None:
    """`start_force` is the thread's force on its first node, without the load if that is on a node."""
    thread, parameter = samples.threads[sample], samples.parameters[sample]
    start = add_scaled(start_force, 1.0 if parameter == 0 else 0.0, force)
    before = subtract_vectors(start, compute_cumulative_load(system.loads, thread, parameter))
    after = subtract_vectors(before, force)
    end = subtract_vectors(subtract_vectors(start, force), compute_cumulative_load(system.loads, thread, 1.0))
    samples.side_tensions[sample, 0] = max(compute_norm(start), compute_norm(before))
    samples.side_tensions[sample, 1] = max(compute_norm(after), compute_norm(end))


@jit_kernel(fastmath=STRICT_MATH)
def write_response(
    system: System,
    probes: Probes,
    thread: int,
    parameter: float,
    force: Vector,
    response: Float32Array,
    reactions: Floats,
) -> None:
    """Read the equilibrium, which has `force` on `thread` unless that is -1."""
    thread_count = len(system.tension)
    compute_tensions(system)
    for index in range(thread_count):
        response[index] = system.tension[index]
    for index, anchor in enumerate(probes.anchors):
        reaction = scale_vector(-1.0, load_vector(system.iterate.imbalance, anchor))
        store_vector(reactions, index, reaction)
        response[thread_count + index] = compute_norm(reaction)
    response[-1] = compute_sag(system, probes.sag_direction, probes.sag_threads, thread, parameter, force)


@jit_kernel(fastmath=STRICT_MATH)
def solve_samples(
    system: System, probes: Probes, force: Vector, samples: Samples, row_offsets: Ints, rows: Ints, first: int
) -> int:
    """Solve `rows` from index `first` for a bounded time. Return the index of the first unsolved row."""
    state: Any = system.states[0]
    index, iteration_budget = first, OPERATIONS_PER_CALL // estimate_iteration_cost(system)
    while index < len(rows) and iteration_budget >= 0:
        row = rows[index]
        thread, parameter = samples.threads[row_offsets[row]], samples.parameters[row_offsets[row]]
        if not state.is_load_applied:
            _apply_load(system, thread, parameter, force, 1.0)
            state.is_load_applied, state.iteration_count, state.error = True, 0, 1e300
        if not run_newton(system):
            break
        iteration_budget -= 1 + state.iteration_count
        thread_force = force if 0 < parameter < 1 else NO_FORCE
        write_response(
            system, probes, thread, parameter, thread_force, samples.responses[row], samples.reactions[row]
        )
        for sample in range(row_offsets[row], row_offsets[row + 1]):
            start_force = load_vector(system.iterate.force, samples.threads[sample])
            write_side_tensions(system, samples, sample, start_force, force)
        _apply_load(system, thread, parameter, force, -1.0)
        state.is_load_applied = False
        index += 1
    return index
