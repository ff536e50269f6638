"""Adjoint derivatives of the generalized force and the released energy, from the tangent stiffness.

Units and node order are those of `DiscreteModel`. Each `add_*` function accumulates into `derivatives`,
whose columns are the derivatives by a thread's breaking force and by the log of its rest length. A thread
whose `breaking_force` is zero gets the derivative for inserting it.
"""

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.mechanics.backends.jit import jit_inline, jit_kernel
from webcore.mechanics.elements import compute_energy_ratio, compute_force_ratio, compute_smoothed_tangent
from webcore.mechanics.model import DiscreteModel

LENGTH, NORMALIZED_STRAIN, FORCE_RATIO, STRAIN_ENERGY, STIFFNESS = range(3, 8)
"""Columns of an element state, after the unit direction. The last three are per unit breaking force."""
BY_FORCE, BY_LENGTH = range(2)

MIN_TAUT_FORCE_RATIO = 1e-4
"""Threads at or below this force ratio have no stiffness."""
REGULARIZATION = 2e-4
"""The fraction of a thread's material stiffness that is added to its geometric stiffness."""
CG_TOLERANCE = 0.03
MAX_CG_ITERATIONS = 120


@jit_kernel(allocates=True)
def compute_element_state(model: DiscreteModel, positions: Floats, intact: Mask) -> Floats:
    """Return shape (thread_count, 8). The rows of broken threads are zero."""
    state, table = np.zeros((len(model.connectivity), 8)), model.constitutive_table
    for thread in range(len(model.connectivity)):
        if not intact[thread]:
            continue
        start_node, end_node = model.connectivity[thread, 0], model.connectivity[thread, 1]
        squared_length = 1e-300
        for axis in range(3):
            state[thread, axis] = positions[end_node, axis] - positions[start_node, axis]
            squared_length += state[thread, axis] ** 2
        length = np.sqrt(squared_length)
        for axis in range(3):
            state[thread, axis] /= length
        breaking_elongation = model.rest_length[thread] * model.breaking_strain[thread]
        strain = (length - model.rest_length[thread]) / breaking_elongation
        state[thread, LENGTH], state[thread, NORMALIZED_STRAIN] = length, strain
        if strain <= 0:
            continue
        strain, offset = min(strain, 1.0), np.int64(model.table_offset[thread])
        state[thread, FORCE_RATIO] = compute_force_ratio(table, offset, strain)
        state[thread, STRAIN_ENERGY] = breaking_elongation * compute_energy_ratio(table, offset, strain)
        state[thread, STIFFNESS] = compute_smoothed_tangent(table, offset, strain) / breaking_elongation
    return state


@jit_kernel(allocates=True)
def add_force_derivatives(
    model: DiscreteModel,
    breaking_force: Floats,
    state: Floats,
    aggregation_exponent: float,
    derivatives: Floats,
) -> None:
    """Differentiate the generalized force: at a fixed control parameter if `aggregation_exponent` is zero,
    and otherwise at a fixed soft maximum of the normalized strains.
    """
    thread_count = len(breaking_force)
    rate = _solve_tangent_system(
        model, breaking_force, state, np.zeros(thread_count), model.displacement_rate
    )
    stiffness, tension = 0.0, np.zeros(thread_count)
    for thread in range(thread_count):
        elongation_rate = _compute_elongation(model, state, thread, rate)
        derivatives[thread, BY_FORCE] += state[thread, FORCE_RATIO] * elongation_rate
        derivatives[thread, BY_LENGTH] -= (
            breaking_force[thread] * state[thread, STIFFNESS] * state[thread, LENGTH] * elongation_rate
        )
        stiffness += breaking_force[thread] * _compute_bilinear_form(model, state, thread, rate, rate)
        tension[thread] = breaking_force[thread] * state[thread, FORCE_RATIO]
    if aggregation_exponent > 0:
        _add_event_derivatives(
            model, breaking_force, state, tension, aggregation_exponent, stiffness, derivatives
        )


@jit_kernel()
def add_energy_derivatives(breaking_force: Floats, state: Floats, weight: float, derivatives: Floats) -> None:
    """Differentiate `weight` times the strain energy."""
    for thread in range(len(breaking_force)):
        energy, work = state[thread, STRAIN_ENERGY], state[thread, FORCE_RATIO] * state[thread, LENGTH]
        derivatives[thread, BY_FORCE] += weight * energy
        derivatives[thread, BY_LENGTH] += weight * breaking_force[thread] * (energy - work)


@jit_kernel(allocates=True)
def add_release_derivatives(
    model: DiscreteModel,
    breaking_force: Floats,
    before: Floats,
    after: Floats,
    aggregation_exponent: float,
    weight: float,
    derivatives: Floats,
) -> None:
    """Differentiate `weight` times the energy that a break releases between two element states.

    The break is located by a soft maximum over the threads that it unloads.
    """
    add_energy_derivatives(breaking_force, before, weight, derivatives)
    add_energy_derivatives(breaking_force, after, -weight, derivatives)
    force_drop, tension_drop, rate = 0.0, np.zeros(len(breaking_force)), model.displacement_rate
    for thread in range(len(breaking_force)):
        force = breaking_force[thread]
        force_drop += force * before[thread, FORCE_RATIO] * _compute_elongation(model, before, thread, rate)
        force_drop -= force * after[thread, FORCE_RATIO] * _compute_elongation(model, after, thread, rate)
        tension_drop[thread] = force * max(before[thread, FORCE_RATIO] - after[thread, FORCE_RATIO], 0.0)
    _add_event_derivatives(
        model, breaking_force, before, tension_drop, aggregation_exponent, weight * force_drop, derivatives
    )


@jit_inline(allocates=True)
def _add_event_derivatives(
    model: DiscreteModel,
    breaking_force: Floats,
    state: Floats,
    thread_weight: Floats,
    aggregation_exponent: float,
    scale: float,
    derivatives: Floats,
) -> None:
    """Differentiate `scale` times the control parameter, at a fixed soft maximum of the strains."""
    adjoint_load, aggregate_derivatives = np.zeros(len(breaking_force)), np.zeros(derivatives.shape)
    for thread in range(len(breaking_force)):
        if thread_weight[thread] > 0:
            softmax_weight = np.exp(aggregation_exponent * (state[thread, FORCE_RATIO] - 1))
            adjoint_load[thread] = thread_weight[thread] * softmax_weight / model.breaking_strain[thread]
    aggregate_rate = _add_elongation_derivatives(
        model, breaking_force, state, adjoint_load, aggregate_derivatives
    )
    if not aggregate_rate > 0:
        return
    for thread in range(len(breaking_force)):
        for column in range(2):
            derivatives[thread, column] += scale / aggregate_rate * aggregate_derivatives[thread, column]


@jit_kernel(allocates=True)
def add_penalty_derivatives(
    model: DiscreteModel, breaking_force: Floats, state: Floats, penalty: Floats, derivatives: Floats
) -> None:
    """Differentiate minus the sum of `penalty` times rest length times strain, holding the first two."""
    _add_elongation_derivatives(model, breaking_force, state, penalty, derivatives)


@jit_inline(allocates=True)
def _add_elongation_derivatives(
    model: DiscreteModel, breaking_force: Floats, state: Floats, adjoint_load: Floats, derivatives: Floats
) -> float:
    """Differentiate minus the elongations weighted by `adjoint_load`, at a fixed control parameter.

    Return the derivative of the weighted elongations by the control parameter.
    """
    aggregate_rate, rate = 0.0, model.displacement_rate
    adjoint = _solve_tangent_system(model, breaking_force, state, adjoint_load, np.zeros(rate.shape))
    for thread in range(len(breaking_force)):
        aggregate_rate += adjoint_load[thread] * _compute_elongation(model, state, thread, rate)
        aggregate_rate -= breaking_force[thread] * _compute_bilinear_form(model, state, thread, adjoint, rate)
        elongation = _compute_elongation(model, state, thread, adjoint)
        derivatives[thread, BY_FORCE] += state[thread, FORCE_RATIO] * elongation
        net_load = adjoint_load[thread] - breaking_force[thread] * state[thread, STIFFNESS] * elongation
        derivatives[thread, BY_LENGTH] += state[thread, LENGTH] * net_load
    return aggregate_rate


@jit_inline()
def _compute_elongation(model: DiscreteModel, state: Floats, thread: int, displacement: Floats) -> float:
    start_node, end_node, elongation = model.connectivity[thread, 0], model.connectivity[thread, 1], 0.0
    for axis in range(3):
        elongation += state[thread, axis] * (displacement[end_node, axis] - displacement[start_node, axis])
    return elongation


@jit_inline()
def _compute_bilinear_form(
    model: DiscreteModel, state: Floats, thread: int, left: Floats, right: Floats
) -> float:
    """Return one thread's term of left . K . right, per unit breaking force."""
    if state[thread, FORCE_RATIO] <= MIN_TAUT_FORCE_RATIO:
        return 0.0
    start_node, end_node, product = model.connectivity[thread, 0], model.connectivity[thread, 1], 0.0
    for axis in range(3):
        left_change = left[end_node, axis] - left[start_node, axis]
        product += left_change * (right[end_node, axis] - right[start_node, axis])
    geometric_stiffness = state[thread, FORCE_RATIO] / state[thread, LENGTH]
    left_elongation = _compute_elongation(model, state, thread, left)
    axial_product = left_elongation * _compute_elongation(model, state, thread, right)
    return (state[thread, STIFFNESS] - geometric_stiffness) * axial_product + geometric_stiffness * product


@jit_inline(allocates=True)
def _solve_tangent_system(
    model: DiscreteModel, breaking_force: Floats, state: Floats, axial_load: Floats, initial: Floats
) -> Floats:
    """Return the displacement when `axial_load` pulls each thread's ends apart, by preconditioned conjugate
    gradients. Constrained nodes keep their `initial` values.
    """
    thread_count, count = len(breaking_force), 0
    # Per taut thread: the unit direction, material less geometric stiffness, and geometric stiffness.
    connectivity, tangents = np.empty((thread_count, 2), np.int64), np.empty((thread_count, 5))
    solution, residual, blocks = initial.copy(), np.zeros(initial.shape), np.zeros((len(initial), 3, 3))
    for thread in range(thread_count):
        if breaking_force[thread] == 0 or state[thread, FORCE_RATIO] <= MIN_TAUT_FORCE_RATIO:
            continue
        material_stiffness = breaking_force[thread] * state[thread, STIFFNESS]
        force_density = breaking_force[thread] * state[thread, FORCE_RATIO] / state[thread, LENGTH]
        geometric_stiffness = force_density + REGULARIZATION * material_stiffness
        tangents[count, 3], tangents[count, 4] = material_stiffness - geometric_stiffness, geometric_stiffness
        for side in range(2):
            node = connectivity[count, side] = model.connectivity[thread, side]
            for axis in range(3):
                tangents[count, axis] = state[thread, axis]
                residual[node, axis] += (2 * side - 1) * axial_load[thread] * state[thread, axis]
                blocks[node, axis, axis] += geometric_stiffness
                for column in range(3):
                    blocks[node, axis, column] += (
                        tangents[count, 3] * state[thread, axis] * state[thread, column]
                    )
        count += 1
    active_nodes, inverses = _invert_blocks(blocks, model.free_count)
    direction, preconditioned = np.zeros(initial.shape), np.zeros(initial.shape)
    product = np.zeros(initial.shape)
    _multiply_tangent(connectivity, tangents, count, solution, product)
    step, initial_norm, previous_norm = 1.0, 0.0, 1.0
    for iteration in range(MAX_CG_ITERATIONS):
        squared_norm = 0.0
        for index, node in enumerate(active_nodes):
            for axis in range(3):
                solution[node, axis] += step * direction[node, axis]
                residual[node, axis] -= step * product[node, axis]
                product[node, axis] = 0
            for axis in range(3):
                value = 0.0
                for column in range(3):
                    value += inverses[index, axis, column] * residual[node, column]
                preconditioned[node, axis] = value
                squared_norm += value * residual[node, axis]
        if iteration == 0:
            initial_norm = squared_norm
        if not squared_norm > CG_TOLERANCE**2 * initial_norm:
            break
        for node in active_nodes:
            for axis in range(3):
                direction[node, axis] = (
                    preconditioned[node, axis] + squared_norm / previous_norm * direction[node, axis]
                )
        curvature = _multiply_tangent(connectivity, tangents, count, direction, product)
        if not curvature > 0:
            break
        step, previous_norm = squared_norm / curvature, squared_norm
    return solution


@jit_inline()
def _multiply_tangent(
    connectivity: Ints, tangents: Floats, thread_count: int, vector: Floats, product: Floats
) -> float:
    """Add K . `vector` to `product`, and return `vector` . K . `vector`."""
    curvature = 0.0
    for thread in range(thread_count):
        start_node, end_node = connectivity[thread, 0], connectivity[thread, 1]
        x, y = vector[end_node, 0] - vector[start_node, 0], vector[end_node, 1] - vector[start_node, 1]
        z = vector[end_node, 2] - vector[start_node, 2]
        elongation = tangents[thread, 0] * x + tangents[thread, 1] * y + tangents[thread, 2] * z
        axial_force = tangents[thread, 3] * elongation
        for axis, change in enumerate((x, y, z)):
            force = axial_force * tangents[thread, axis] + tangents[thread, 4] * change
            product[end_node, axis] += force
            product[start_node, axis] -= force
            curvature += force * change
    return curvature


@jit_inline(allocates=True)
def _invert_blocks(blocks: Floats, free_count: int) -> tuple[Ints, Floats]:
    """Return the free nodes that have a taut thread, and the inverses of their 3 x 3 stiffness blocks."""
    active_nodes, inverses, count = np.empty(free_count, np.int64), np.empty((free_count, 3, 3)), 0
    for node in range(free_count):
        if blocks[node, 0, 0] <= 0:
            continue
        determinant = 0.0
        for row in range(3):
            for column in range(3):
                a, b, c, d = (row + 1) % 3, (row + 2) % 3, (column + 1) % 3, (column + 2) % 3
                cofactor = blocks[node, a, c] * blocks[node, b, d] - blocks[node, a, d] * blocks[node, b, c]
                inverses[count, row, column] = cofactor
                determinant += cofactor * blocks[node, row, column] / 3
        for row in range(3):
            for column in range(3):
                inverses[count, row, column] /= determinant
        active_nodes[count] = node
        count += 1
    return active_nodes[:count], inverses
