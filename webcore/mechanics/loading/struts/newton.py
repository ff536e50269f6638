"""Mixed Newton iteration with struts, whose compression can make the tangent indefinite.

A bar's axial force is iterated beside the positions, so a stiff bar can turn far in one step. Where the
tangent is indefinite, the step uses one with less of the bars' negative stiffness, and so leads downhill.
"""

import math

from webcore.arrays import Floats
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline, jit_kernel
from webcore.mechanics.loading.element import compute_strain, get_chord
from webcore.mechanics.loading.model import System
from webcore.mechanics.loading.newton import (
    CHEAP_FILL,
    MAX_INEXACT_ITERATIONS,
    OPERATIONS_PER_CALL,
    ROUNDING_STRAIN,
    SMALL_TENSION,
    apply_step,
    estimate_iteration_cost,
    linearize,
)
from webcore.mechanics.loading.struts.model import Links
from webcore.mechanics.loading.tangent import (
    MAX_STALE_ITERATIONS,
    STALE,
    continue_tangent_solve,
    start_tangent_solve,
)
from webcore.mechanics.solvers.blocks import (
    Vector,
    accumulate_vector,
    add_scaled,
    compute_dot,
    compute_norm,
    load_vector,
    scale_vector,
    store_matrix,
    store_vector,
    subtract_vectors,
)
from webcore.mechanics.solvers.cholesky import IDENTITY, MIN_RELATIVE_PIVOT, ZERO_VECTOR, factorize_rows

UNFINISHED, STABLE, UNSTABLE, ABANDONED = range(4)
COMPRESSION_WEIGHTS = (0.9995, 0.8, 0.4, 0.0)
"""Of the bars' negative stiffness, tried in turn. The first keeps a neutral mechanism from being unstable."""
MIN_TRANSVERSE_STIFFNESS = 1e-12
"""Of a bar's axial stiffness, so that an unloaded bar has a regular tangent."""
MAX_STEP_ROTATION, MAX_INDEFINITE_STEP_ROTATION = 0.2, 0.05
"""Radians, of any bar in one step; and in one with a modified tangent, whose length says little."""
MIN_DAMPING, DAMPING_GROWTH = 0.25, 1.5
"""A longer step is solved again with damped bars. Scaling it down would stall the cables that stop them."""
LONG_ROTATION_RATIO, LIMIT_SHRINKAGE, LIMIT_GROWTH, MIN_LIMIT_FACTOR = 0.3, 0.8, 1.1, 0.02
"""The limits shrink after a long rotation with a short line search, so no mast cycles between its guys."""


@jit_inline(fastmath=STRICT_MATH)
def _add_edge_force(system: System, edge: int, force: Vector) -> None:
    accumulate_vector(system.iterate.node_loads, system.threads.connectivity[edge, 0], 1.0, force)
    accumulate_vector(system.iterate.node_loads, system.threads.connectivity[edge, 1], -1.0, force)


@jit_inline(fastmath=STRICT_MATH)
def _subtract_ends(system: System, vectors: Floats, edge: int) -> Vector:
    connectivity = system.threads.connectivity
    return subtract_vectors(
        load_vector(vectors, connectivity[edge, 1]), load_vector(vectors, connectivity[edge, 0])
    )


@jit_inline(fastmath=STRICT_MATH)
def _linearize_links(system: System, links: Links) -> float:
    """Add the links' forces to the nodal loads, and return the largest relative error of a bar's force."""
    threads, iterate, state = system.threads, system.iterate, links.states[0]
    first_edge, error, min_reference = len(threads.active), 0.0, system.states[0].slack_force
    for node in range(len(iterate.positions)):
        store_vector(iterate.node_loads, node, load_vector(links.node_loads, node))
    for bar in range(len(links.force)):
        min_reference = max(min_reference, SMALL_TENSION * abs(links.force[bar]))
    for bar in range(len(links.force)):
        edge, force, length, flexibility = first_edge + bar, links.force[bar], 0.0, 0.0
        for piece in range(links.piece_offsets[bar], links.piece_offsets[bar + 1]):
            strain, compliance, _ = compute_strain(threads, links.piece_threads[piece], abs(force))
            length += links.piece_length[piece] * (1 + math.copysign(strain, force))
            flexibility += links.piece_length[piece] * compliance
        chord = get_chord(threads, iterate, edge)
        distance = compute_norm(chord)
        direction, gap = scale_vector(1 / distance, chord), distance - length
        store_vector(links.direction, bar, direction)
        links.length[bar], links.flexibility[bar], links.gap[bar] = distance, flexibility, gap
        store_vector(iterate.correction, edge, scale_vector(gap / flexibility, direction))
        _add_edge_force(system, edge, scale_vector(force, direction))
        if system.states[0].iteration_count == 0:
            store_vector(links.start_direction, bar, direction)
        rotation = compute_norm(subtract_vectors(direction, load_vector(links.start_direction, bar)))
        state.rotation = max(state.rotation, rotation)
        offset = compute_norm(load_vector(iterate.positions, threads.connectivity[edge, 0]))
        if not abs(gap) <= ROUNDING_STRAIN * (offset + distance):
            error = max(error, abs(gap) / flexibility / max(abs(force), min_reference))
    for spring in range(len(links.spring_stiffness)):
        edge = first_edge + len(links.force) + spring
        change = subtract_vectors(
            get_chord(threads, iterate, edge), _subtract_ends(system, system.drawn_positions, edge)
        )
        _add_edge_force(system, edge, scale_vector(links.spring_stiffness[spring], change))
    return error


@jit_inline(fastmath=STRICT_MATH)
def _store_link_stiffness(system: System, links: Links) -> None:
    first_edge, weight = len(system.threads.active), COMPRESSION_WEIGHTS[links.states[0].convexification]
    slack_force = system.states[0].slack_force
    for link in range(len(links.force) + len(links.spring_stiffness)):
        if link < len(links.force):
            axial, force = 1 / links.flexibility[link], links.force[link]
            transverse = (max(force, weight * force) + slack_force) / links.length[link]
            transverse += MIN_TRANSVERSE_STIFFNESS * axial
            transverse += links.states[0].damping * (abs(force) + slack_force) / links.length[link]
            direction = load_vector(links.direction, link)
        else:
            axial = transverse = links.spring_stiffness[link - len(links.force)]
            direction = ZERO_VECTOR
        x, y, z = scale_vector(axial - transverse, direction)
        block = (
            add_scaled(scale_vector(x, direction), transverse, IDENTITY[0]),
            add_scaled(scale_vector(y, direction), transverse, IDENTITY[1]),
            add_scaled(scale_vector(z, direction), transverse, IDENTITY[2]),
        )
        store_matrix(system.iterate.stiffness, first_edge + link, block)


@jit_inline(fastmath=STRICT_MATH)
def _has_compression(links: Links) -> bool:
    min_force = 0.0
    for force in links.force:
        min_force = min(min_force, force)
    return min_force < 0


@jit_inline(fastmath=STRICT_MATH)
def _is_positive_definite(system: System) -> bool:
    """Whether the factorization raised no pivot to its minimum."""
    adjacency, stiffness, inverse = system.adjacency, system.iterate.stiffness, system.factor.inverse_diagonal
    for row in range(len(system.factor.row_offsets) - 1):
        trace = 0.0
        for link in range(adjacency.offsets[row], adjacency.offsets[row + 1]):
            for axis in range(3):
                trace += stiffness[3 * adjacency.edges[link] + axis, axis]
        for axis in range(3):
            if not 0 < inverse[3 * row + axis, axis] ** 2 * MIN_RELATIVE_PIVOT * trace < 0.99:
                return False
    return True


@jit_inline(fastmath=STRICT_MATH)
def _compute_rotation_ratio(system: System, links: Links) -> float:
    """The greatest rotation of a bar in `work.step`, over its limit."""
    first_edge, rotation = len(system.threads.active), 0.0
    for bar in range(len(links.force)):
        change = _subtract_ends(system, system.work.step, first_edge + bar)
        direction = load_vector(links.direction, bar)
        transverse = add_scaled(change, -compute_dot(change, direction), direction)
        rotation = max(rotation, compute_norm(transverse) / links.length[bar])
    limit = MAX_INDEFINITE_STEP_ROTATION if links.states[0].convexification else MAX_STEP_ROTATION
    return float(rotation / (limit * links.states[0].limit_factor))


@jit_inline(fastmath=STRICT_MATH)
def _apply_strut_step(system: System, links: Links, rotation_ratio: float) -> None:
    first_edge, state = len(system.threads.active), system.states[0]
    apply_step(system.threads, system.quadrature, system.iterate, system.work, state)
    if rotation_ratio > LONG_ROTATION_RATIO:
        factor = links.states[0].limit_factor * (LIMIT_SHRINKAGE if state.step_length < 1 else LIMIT_GROWTH)
        links.states[0].limit_factor = min(max(factor, MIN_LIMIT_FACTOR), 1.0)
    for bar in range(len(links.force)):
        change = _subtract_ends(system, system.work.step, first_edge + bar)
        elongation = links.gap[bar] + compute_dot(load_vector(links.direction, bar), change)
        links.force[bar] += state.step_length * elongation / links.flexibility[bar]
        links.min_force[bar] = min(links.min_force[bar], links.force[bar])


@jit_kernel(fastmath=STRICT_MATH)
def run_strut_newton(system: System, links: Links) -> int:
    """Iterate for a bounded time. `system.threads.connectivity` includes the links."""
    threads, iterate, factor = system.threads, system.iterate, system.factor
    state, strut_state, free_count = system.states[0], links.states[0], len(factor.row_offsets) - 1
    is_exact = strut_state.is_exact or len(factor.rows) <= CHEAP_FILL * len(threads.active)
    for _ in range(max(min(OPERATIONS_PER_CALL // estimate_iteration_cost(system), 50), 1)):
        if state.next_row in (0, free_count):
            previous_error, link_error = state.error, _linearize_links(system, links)
            state.error = linearize(
                threads, system.quadrature, iterate, system.work.force_step, state, free_count
            )
            state.error = link_error if state.error <= link_error else state.error
            if strut_state.rotation > strut_state.max_rotation or not math.isfinite(state.error):
                return ABANDONED
            is_contracting = state.step_length == 1 and state.error < min(0.5 * previous_error, 1.0)
            is_modified = strut_state.convexification > 0 or strut_state.damping > 0
            is_stale = is_modified or (state.iteration_count > 0 and not is_contracting)
            is_converged = state.error <= state.tolerance
            if is_exact or is_stale or is_converged or state.iteration_count > MAX_INEXACT_ITERATIONS:
                state.next_row = 0
            strut_state.convexification, strut_state.damping = 0, 0.0
            _store_link_stiffness(system, links)
        status, ratio = STALE, 0.0
        while status == STALE:
            is_fresh = state.next_row < free_count
            if is_fresh:
                state.next_row = factorize_rows(
                    factor, system.adjacency, iterate.stiffness, state.next_row, OPERATIONS_PER_CALL
                )
                if state.next_row < free_count:
                    return UNFINISHED
                can_convexify = strut_state.convexification + 1 < len(COMPRESSION_WEIGHTS)
                if can_convexify and _has_compression(links) and not _is_positive_definite(system):
                    strut_state.was_indefinite, state.next_row = True, 0
                    factor.scratch[:] = 0
                    if state.error <= state.tolerance:
                        return UNSTABLE
                    strut_state.convexification += 1
                    _store_link_stiffness(system, links)
                    continue
            if state.error <= state.tolerance:
                return STABLE
            start_tangent_solve(system)
            status = continue_tangent_solve(system, is_fresh, MAX_STALE_ITERATIONS + 1)
            ratio = _compute_rotation_ratio(system, links)
            if status != STALE and ratio > 1:
                strut_state.damping = max(DAMPING_GROWTH * ratio * strut_state.damping, MIN_DAMPING)
                _store_link_stiffness(system, links)
                status = STALE
            if status == STALE:
                state.next_row = 0
        state.iteration_count += 1
        _apply_strut_step(system, links, ratio)
    return UNFINISHED
