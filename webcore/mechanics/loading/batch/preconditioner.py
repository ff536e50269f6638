"""The lanes share one factor of their mean stiffness.

A lane differs most from that mean near its load. There, a Gauss-Seidel sweep with the lane's own stiffness
precedes and follows the solve.
"""

from typing import Any

import numpy as np

from webcore.mechanics.backends.cpu.simd import (
    LANE_COUNT,
    load_vec16,
    sum_vec16,
)
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline
from webcore.mechanics.loading.batch.assembly import (
    build_stiffness,
    get_chord,
)
from webcore.mechanics.loading.batch.condensation import (
    add_series_stiffnesses,
    build_series_stiffness,
    condense_residual,
    solve_offsets,
)
from webcore.mechanics.loading.batch.model import SPLIT_THREAD, Bars, Lanes
from webcore.mechanics.loading.model import System
from webcore.mechanics.loading.sweep import Samples
from webcore.mechanics.solvers.blocks import (
    Vector,
    accumulate_vector,
    add_scaled,
    add_scaled_matrix,
    invert_symmetric,
    load_matrix,
    load_vector,
    multiply_vector,
    store_matrix,
    store_vector,
)
from webcore.mechanics.solvers.cholesky import factorize_rows, solve_factorized

MIN_TENSION, MIN_STIFFNESS = 0.01, 0.15
"""A bar's least tension, and its least fraction of its initial axial stiffness."""


@jit_inline(fastmath=STRICT_MATH)
def _build_bar_stiffness(system: System, bars: Bars, lanes: Lanes, thread: int) -> Any:
    rest_length, first_knot = (
        bars.rest_length[thread],
        system.threads.knot_offsets[system.threads.material[thread]],
    )
    min_axial_density = MIN_STIFFNESS * bars.knots[first_knot, 1] * bars.area[thread] / rest_length**3
    min_density = MIN_TENSION / rest_length * system.threads.active[thread]
    return build_stiffness(
        get_chord(system, bars, lanes, thread),
        max(load_vec16(lanes.force_density, thread), min_density),
        max(load_vec16(lanes.axial_density, thread), min_axial_density),
    )


@jit_inline(fastmath=STRICT_MATH)
def _average_lanes(row: Any) -> Vector:
    return sum_vec16(row[0]) / LANE_COUNT, sum_vec16(row[1]) / LANE_COUNT, sum_vec16(row[2]) / LANE_COUNT


@jit_inline(fastmath=STRICT_MATH)
def factorize_mean(system: System, bars: Bars, lanes: Lanes, samples: Samples) -> None:
    stiffness, factor = system.iterate.stiffness, system.factor
    for thread in range(len(bars.excess)):
        x, y, z = _build_bar_stiffness(system, bars, lanes, thread)
        store_matrix(stiffness, thread, (_average_lanes(x), _average_lanes(y), _average_lanes(z)))
    for lane in range(LANE_COUNT):
        if lanes.scalars[SPLIT_THREAD, lane] >= 0:
            thread, series = samples.threads[lanes.samples[lane]], build_series_stiffness(lanes, lane)
            store_matrix(
                stiffness, thread, add_scaled_matrix(load_matrix(stiffness, thread), 1 / LANE_COUNT, series)
            )
    factorize_rows(factor, system.adjacency, stiffness, np.int64(0), np.int64(1 << 62))
    for index in range(len(factor.blocks)):
        store_vector(lanes.factor.blocks, index, load_vector(factor.blocks, index))
    for index in range(len(factor.inverse_diagonal)):
        store_vector(lanes.factor.inverse_diagonal, index, load_vector(factor.inverse_diagonal, index))


@jit_inline(fastmath=STRICT_MATH)
def select_patch(system: System, lanes: Lanes, samples: Samples) -> int:
    """List the free nodes nearest to the loads, breadth first, and return how many there are."""
    nodes, is_listed, adjacency = lanes.patch.nodes, lanes.patch.is_listed, system.adjacency
    count = 0
    for index in range(-LANE_COUNT, len(nodes)):
        if index >= count:
            break
        if index < 0:
            neighbors = system.threads.connectivity[samples.threads[lanes.samples[index]]]
        else:
            neighbors = adjacency.neighbors[
                adjacency.offsets[nodes[index]] : adjacency.offsets[nodes[index] + 1]
            ]
        for neighbor in neighbors:
            if neighbor < len(is_listed) and not is_listed[neighbor] and count < len(nodes):
                nodes[count], is_listed[neighbor] = neighbor, True
                count += 1
    for node in nodes[:count]:
        is_listed[node] = False
    return count


@jit_inline(fastmath=STRICT_MATH)
def _smooth_forward(system: System, bars: Bars, lanes: Lanes, node_count: int) -> None:
    """Relax the patch's nodes in turn, and leave what remains of the residual in `lanes.preconditioned`."""
    patch, adjacency, residual = lanes.patch, system.adjacency, lanes.preconditioned
    for index in range(node_count):
        node = patch.nodes[index]
        store_vector(patch.residual, index, load_vector(residual, node))
        for link in range(adjacency.offsets[node], adjacency.offsets[node + 1]):
            thread = adjacency.edges[link]
            store_matrix(patch.stiffness, thread, _build_bar_stiffness(system, bars, lanes, thread))
    add_series_stiffnesses(lanes, patch.stiffness)
    for index in range(node_count):
        node = patch.nodes[index]
        first, end = adjacency.offsets[node], adjacency.offsets[node + 1]
        diagonal = load_matrix(patch.stiffness, adjacency.edges[first])
        for link in range(first + 1, end):
            diagonal = add_scaled_matrix(diagonal, 1.0, load_matrix(patch.stiffness, adjacency.edges[link]))
        inverse = invert_symmetric(diagonal)
        step = multiply_vector(inverse, load_vector(residual, node))
        store_matrix(patch.inverse_diagonal, index, inverse)
        store_vector(patch.step, index, step)
        store_vector(residual, node, (0.0, 0.0, 0.0))
        for link in range(first, end):
            if adjacency.neighbors[link] < len(patch.is_listed):
                force = multiply_vector(load_matrix(patch.stiffness, adjacency.edges[link]), step)
                accumulate_vector(residual, adjacency.neighbors[link], 1.0, force)


@jit_inline(fastmath=STRICT_MATH)
def _smooth_backward(system: System, lanes: Lanes, node_count: int) -> None:
    patch, adjacency, solution = lanes.patch, system.adjacency, lanes.preconditioned
    for index in range(node_count):
        accumulate_vector(solution, patch.nodes[index], 1.0, load_vector(patch.step, index))
    for index in range(node_count - 1, -1, -1):
        node, force = patch.nodes[index], load_vector(patch.residual, index)
        for link in range(adjacency.offsets[node], adjacency.offsets[node + 1]):
            stiffness = load_matrix(patch.stiffness, adjacency.edges[link])
            force = add_scaled(
                force, 1.0, multiply_vector(stiffness, load_vector(solution, adjacency.neighbors[link]))
            )
        store_vector(solution, node, multiply_vector(load_matrix(patch.inverse_diagonal, index), force))


@jit_inline(fastmath=STRICT_MATH)
def precondition_residual(
    system: System, bars: Bars, lanes: Lanes, samples: Samples, patch_size: int
) -> None:
    condense_residual(system, lanes, samples, lanes.preconditioned)
    _smooth_forward(system, bars, lanes, patch_size)
    solve_factorized(lanes.factor, lanes.preconditioned)
    _smooth_backward(system, lanes, patch_size)
    solve_offsets(system, lanes, samples, lanes.preconditioned)
