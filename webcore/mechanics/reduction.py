"""Model reduction: prunes threads that cannot carry load, and merges threads in series.

Both are exact only for tension-only threads and free nodes without load or mass.
"""

import numpy as np

from webcore.arrays import Floats, IndexArray, Ints
from webcore.mechanics.backends.jit import jit_inline, jit_kernel
from webcore.mechanics.model import DiscreteModel


def reduce_model(model: DiscreteModel) -> tuple[DiscreteModel, Ints, Ints]:
    """Return the reduced model, each new thread's source thread, and each old thread's new index or -1."""
    free_count, nodes, threads, connectivity, rest_length, index_map = compute_reduction(model)
    positions, displacement_rate = np.empty((2, len(nodes), 4))
    breaking_force, breaking_strain = np.empty((2, len(threads)), np.float32)
    reduced_model = DiscreteModel(
        free_count,
        positions,
        displacement_rate,
        model.loads[:free_count],
        connectivity,
        rest_length,
        breaking_force,
        breaking_strain,
        np.empty(len(threads), np.uint32),
        model.constitutive_table,
    )
    _gather_fields(model, nodes, threads, reduced_model)
    return reduced_model, threads, index_map


@jit_kernel()
def _gather_fields(model: DiscreteModel, nodes: Ints, threads: Ints, target: DiscreteModel) -> None:
    for index in range(len(nodes)):
        for axis in range(4):
            target.positions[index, axis] = model.positions[nodes[index], axis]
            target.displacement_rate[index, axis] = model.displacement_rate[nodes[index], axis]
    for index in range(len(threads)):
        target.breaking_force[index] = model.breaking_force[threads[index]]
        target.breaking_strain[index] = model.breaking_strain[threads[index]]
        target.table_offset[index] = model.table_offset[threads[index]]


@jit_kernel(allocates=True)
def compute_reduction(model: DiscreteModel) -> tuple[int, Ints, Ints, IndexArray, Floats, Ints]:
    """Remove broken and dangling threads, and merge identical threads at free nodes of degree 2.

    Return the free node count, the retained nodes and threads, their connectivity and rest lengths, and
    each old thread's new index or -1.
    """
    node_count, thread_count = len(model.positions), len(model.connectivity)
    connectivity, rest_length = model.connectivity.copy(), model.rest_length.copy()
    force, table_offset = model.breaking_force, model.table_offset
    # The sum and the sum of squares of a node's thread indices identify its threads at degree 1 or 2.
    degree = np.zeros(node_count, np.int64)
    sums, squares = np.zeros(node_count, np.int64), np.zeros(node_count, np.int64)
    merged_into = np.empty(thread_count, np.int64)
    for thread in range(thread_count):
        is_active = force[thread] > 0 and connectivity[thread, 0] != connectivity[thread, 1]
        merged_into[thread] = thread if is_active else -1
        if is_active:
            _update_incidence(degree, sums, squares, connectivity[thread, 0], thread, 1)
            _update_incidence(degree, sums, squares, connectivity[thread, 1], thread, 1)

    for first_node in range(model.free_count):
        node = first_node
        while node < model.free_count and 0 < degree[node] <= 2:
            difference = np.int64(np.sqrt(2 * squares[node] - sums[node] ** 2) + 0.5)
            retained, removed = (sums[node] - difference) // 2, (sums[node] + difference) // 2
            neighbor = int(np.int64(connectivity[removed, 0]) + np.int64(connectivity[removed, 1])) - node
            is_dangling = degree[node] == 1
            is_loop = not is_dangling and (
                connectivity[retained, 0] == neighbor or connectivity[retained, 1] == neighbor
            )
            is_identical = (
                force[retained] == force[removed] and table_offset[retained] == table_offset[removed]
            )
            if not (is_dangling or is_loop or is_identical):
                break
            _update_incidence(degree, sums, squares, node, removed, -1)
            _update_incidence(degree, sums, squares, neighbor, removed, -1)
            merged_into[removed] = -1
            if is_dangling:
                node = neighbor
            elif not is_loop:
                _update_incidence(degree, sums, squares, node, retained, -1)
                _update_incidence(degree, sums, squares, neighbor, retained, 1)
                connectivity[retained, 0 if connectivity[retained, 0] == node else 1] = neighbor
                rest_length[retained] += rest_length[removed]
                merged_into[removed] = retained

    nodes, node_map = np.empty(node_count, np.int64), np.empty(node_count, np.int64)
    retained_count = free_count = 0
    for node in range(node_count):
        if degree[node] > 0:
            nodes[retained_count], node_map[node] = node, retained_count
            retained_count += 1
            free_count += node < model.free_count
    threads, thread_map = np.empty(thread_count, np.int64), np.empty(thread_count, np.int64)
    count = 0
    for thread in range(thread_count):
        if merged_into[thread] == thread:
            threads[count], thread_map[thread], rest_length[count] = thread, count, rest_length[thread]
            for side in range(2):
                connectivity[count, side] = node_map[connectivity[thread, side]]
            count += 1
        else:
            thread_map[thread] = -1 if merged_into[thread] < 0 else thread_map[merged_into[thread]]
    nodes, threads = nodes[:retained_count], threads[:count]
    return free_count, nodes, threads, connectivity[:count], rest_length[:count], thread_map


@jit_inline()
def _update_incidence(degree: Ints, sums: Ints, squares: Ints, node: int, thread: int, sign: int) -> None:
    degree[node] += sign
    sums[node] += sign * thread
    squares[node] += sign * thread * thread
