"""Local equilibrium solves, for residuals that are confined to a few nodes, as after a break."""

import numpy as np

from webcore.mechanics.backends.cpu.assembly import assemble_residual, update_reference_state
from webcore.mechanics.backends.cpu.lbfgs import run_lbfgs
from webcore.mechanics.backends.cpu.simd import load_vec4, store_vec4, sum_xyz
from webcore.mechanics.backends.cpu.workspace import Subdomain, Workspace
from webcore.mechanics.backends.jit import jit_inline
from webcore.mechanics.elements import ONE, ZERO, compute_force_ratio, compute_residual_weight, float32
from webcore.mechanics.model import DiscreteModel

MAX_SUBDOMAIN_ITERATIONS = 400
MAX_SUBDOMAIN_FRACTION = 0.7
"""Above this fraction of the free nodes, a global solve is faster."""
BOUNDARY_TOLERANCE_FACTOR = float32(1.7)


@jit_inline()
def build_adjacency(model: DiscreteModel, workspace: Workspace, subdomain: Subdomain) -> None:
    """Fill the adjacency lists and `residual_weight`."""
    offset, adjacency, connectivity = subdomain.adjacency_offset, subdomain.adjacency, model.connectivity
    node_count = len(model.positions)
    for node in range(node_count + 2):
        offset[node] = 0
    for thread in range(len(connectivity)):
        offset[connectivity[thread, 0] + 2] += 1
        offset[connectivity[thread, 1] + 2] += 1
    for node in range(node_count):
        offset[node + 2] += offset[node + 1]
    for thread in range(len(connectivity)):
        for side in range(2):
            cursor = connectivity[thread, side] + 1
            entry = offset[cursor]
            adjacency[entry, 0], adjacency[entry, 1] = thread, connectivity[thread, 1 - side]
            offset[cursor] += 1
    for node in range(model.free_count):
        min_force, max_force = ONE, ZERO
        for entry in range(offset[node], offset[node + 1]):
            force = model.breaking_force[adjacency[entry, 0]]
            min_force, max_force = min(min_force, force), max(max_force, force)
        workspace.residual_weight[node] = compute_residual_weight(min_force, max_force)


@jit_inline()
def solve_subdomain(
    model: DiscreteModel, workspace: Workspace, subdomain: Subdomain, seed_count: int, tolerance: float
) -> bool:
    """Solve equilibrium on a subdomain around the first `seed_count` of `subdomain.nodes` whose residual
    exceeds `tolerance`, growing it until its boundary converges.

    Return False if the solve fails or the subdomain exceeds `MAX_SUBDOMAIN_FRACTION` of the free nodes.
    """
    nodes, local_workspace = subdomain.nodes, subdomain.workspace
    free_count, node_count, threshold, converged = np.int64(0), seed_count, ONE, True
    while converged:
        previous_count = free_count
        for index in range(previous_count, node_count):
            node = nodes[index]
            if node < model.free_count:
                residual = load_vec4(workspace.gradient, node)
                squared_residual = sum_xyz(residual * residual) * workspace.residual_weight[node]
                scaled_residual = np.sqrt(squared_residual) / float32(tolerance)
                if not scaled_residual <= threshold:
                    nodes[free_count] = node
                    subdomain.influence[node] = scaled_residual * (1.3 if previous_count else 0.6)
                    free_count += 1
        if free_count == previous_count:
            break
        free_count = _grow_subdomain(model, workspace, subdomain, previous_count, free_count)
        if free_count > MAX_SUBDOMAIN_FRACTION * model.free_count:
            converged = False
            break
        local_model = _extract_subdomain(model, workspace, subdomain, free_count)
        node_count, threshold = len(local_model.positions), BOUNDARY_TOLERANCE_FACTOR
        update_reference_state(local_model, local_workspace)
        assemble_residual(local_model, local_workspace)
        _scatter_gradient(workspace, subdomain, node_count, -ONE)
        converged = run_lbfgs(
            local_model, local_workspace, tolerance, np.int64(MAX_SUBDOMAIN_ITERATIONS), np.int64(0)
        )
        _scatter_gradient(workspace, subdomain, node_count, ONE)
        for index in range(free_count):
            for axis in range(3):
                model.positions[nodes[index], axis] = local_model.positions[index, axis]
        for index in range(len(local_model.connectivity)):
            workspace.normalized_strain[subdomain.threads[index]] = local_workspace.normalized_strain[index]
    for index in range(free_count):
        subdomain.influence[nodes[index]] = 0
    return converged


@jit_inline()
def _grow_subdomain(
    model: DiscreteModel, workspace: Workspace, subdomain: Subdomain, queue_start: int, node_count: int
) -> int:
    """Append the nodes whose `influence` exceeds 1, breadth first, and return the new `node_count`.

    Influence decays along each thread, and least along those with a high force ratio.
    """
    nodes, influence, offset = subdomain.nodes, subdomain.influence, subdomain.adjacency_offset
    while queue_start < node_count:
        node = nodes[queue_start]
        queue_start += 1
        for entry in range(offset[node], offset[node + 1]):
            thread, neighbor = subdomain.adjacency[entry, 0], subdomain.adjacency[entry, 1]
            if neighbor >= model.free_count or model.breaking_force[thread] == 0:
                continue
            force_ratio = compute_force_ratio(
                model.constitutive_table, model.table_offset[thread], workspace.normalized_strain[thread]
            )
            decay = float32(min(0.17 + 1.5 * force_ratio, 0.52) if force_ratio > 0 else 0.1)
            transmitted = influence[node] * decay
            if transmitted > max(influence[neighbor], ONE):
                if influence[neighbor] == 0:
                    nodes[node_count] = neighbor
                    node_count += 1
                influence[neighbor] = transmitted
    return node_count


@jit_inline()
def _extract_subdomain(
    model: DiscreteModel, workspace: Workspace, subdomain: Subdomain, free_count: int
) -> DiscreteModel:
    """Return the model of the first `free_count` of `subdomain.nodes`, and append its boundary to them."""
    nodes, index_map, buffers = subdomain.nodes, subdomain.index_map, subdomain.model
    offset = subdomain.adjacency_offset
    for index in range(free_count):
        index_map[nodes[index]] = index
        subdomain.workspace.residual_weight[index] = workspace.residual_weight[nodes[index]]
    node_count, thread_count = free_count, 0
    for index in range(free_count):
        for entry in range(offset[nodes[index]], offset[nodes[index] + 1]):
            thread, neighbor = subdomain.adjacency[entry, 0], subdomain.adjacency[entry, 1]
            if model.breaking_force[thread] == 0:
                continue
            if index_map[neighbor] < 0:
                nodes[node_count], index_map[neighbor] = neighbor, node_count
                node_count += 1
            if index_map[neighbor] > index:
                subdomain.threads[thread_count] = thread
                buffers.connectivity[thread_count, 0] = index
                buffers.connectivity[thread_count, 1] = index_map[neighbor]
                thread_count += 1
    for index in range(thread_count):
        thread = subdomain.threads[index]
        buffers.rest_length[index] = model.rest_length[thread]
        buffers.table_offset[index] = model.table_offset[thread]
        buffers.breaking_force[index] = model.breaking_force[thread]
        buffers.breaking_strain[index] = model.breaking_strain[thread]
    for index in range(node_count):
        index_map[nodes[index]] = -1
        for axis in range(3):
            buffers.positions[index, axis] = model.positions[nodes[index], axis]
    return DiscreteModel(
        free_count,
        buffers.positions[:node_count],
        buffers.displacement_rate,
        buffers.loads,
        buffers.connectivity[:thread_count],
        buffers.rest_length,
        buffers.breaking_force,
        buffers.breaking_strain,
        buffers.table_offset,
        model.constitutive_table,
    )


@jit_inline()
def _scatter_gradient(workspace: Workspace, subdomain: Subdomain, node_count: int, sign: float) -> None:
    for index in range(node_count):
        node, local_gradient = subdomain.nodes[index], load_vec4(subdomain.workspace.gradient, index)
        store_vec4(workspace.gradient, node, load_vec4(workspace.gradient, node) + local_gradient * sign)
