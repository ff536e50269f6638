"""The residual and the preconditioner of a strain test, in one thread block."""

import math
from typing import Any

from numpy import uint32

from webcore.arrays import Float32Array
from webcore.mechanics.backends.gpu.layout import (
    BREAKING_FORCE,
    ELEMENT_COUNT,
    ELEMENT_STRIDE,
    FIRST_ROW,
    FORCE,
    GEOMETRIC_STIFFNESS,
    NODES_PER_THREAD,
    NORMALIZED_STRAIN,
    RANK,
    SIZE,
    SQUARED_LENGTH_DIFFERENCE,
    VECTOR,
    Batch,
    Block,
)
from webcore.mechanics.backends.gpu.nodes import (
    compute_current_vector,
    flush_displacements,
    gather_forces,
    invert_stiffness,
    store_vector,
)
from webcore.mechanics.backends.gpu.primitives import synchronize_block
from webcore.mechanics.elements import (
    ZERO,
    compute_kinematics,
    compute_slack_factor,
    estimate_geometric_stiffness,
    estimate_material_stiffness,
    find_bin,
    float32,
    interpolate_force_ratio,
)


def _evaluate_element(
    batch: Batch, table: Float32Array, index: Any, squared_length_difference: float, breaking_force: float
) -> tuple[float, float, float]:
    """Return the normalized strain, the stretch ratio and the force density."""
    inverse_rest_length = batch.inverse_rest_length[index]
    strain, stretch_ratio = compute_kinematics(
        squared_length_difference, inverse_rest_length, batch.breaking_strain[index]
    )
    force_density = ZERO
    if strain > ZERO and breaking_force > ZERO:
        force_ratio = interpolate_force_ratio(table, batch.table_offset[index] + find_bin(strain), strain)
        force_density = breaking_force * inverse_rest_length * force_ratio / stretch_ratio
    return strain, stretch_ratio, force_density


def assemble_residual(
    batch: Batch, table: Float32Array, block: Block, shared: Float32Array, gradient: Float32Array
) -> None:
    """Compute each element's strain and force, and the energy's gradient at this thread's nodes."""
    synchronize_block()
    element = block[RANK]
    while element < block[ELEMENT_COUNT]:
        fields, index = ELEMENT_STRIDE * element, block[FIRST_ROW] + element
        x, y, z, difference = compute_current_vector(block, shared, element, batch.connectivity[index])
        strain, _, force_density = _evaluate_element(
            batch, table, index, difference, shared[fields + BREAKING_FORCE]
        )
        store_vector(shared, fields + FORCE, force_density * x, force_density * y, force_density * z)
        shared[fields + NORMALIZED_STRAIN] = strain
        element = uint32(element + block[SIZE])
    synchronize_block()
    for owned in range(NODES_PER_THREAD):
        x, y, z = gather_forces(batch, block, shared, owned)
        store_vector(gradient, 3 * owned, x, y, z)


def commit_displacements(batch: Batch, table: Float32Array, block: Block, shared: Float32Array) -> None:
    """Move the pending displacements into the elements, and prepare `assemble_preconditioner`."""
    synchronize_block()
    element = block[RANK]
    while element < block[ELEMENT_COUNT]:
        fields, index = ELEMENT_STRIDE * element, block[FIRST_ROW] + element
        x, y, z, difference = compute_current_vector(block, shared, element, batch.connectivity[index])
        store_vector(shared, fields + VECTOR, x, y, z)
        shared[fields + SQUARED_LENGTH_DIFFERENCE] = difference
        breaking_force, inverse_rest_length = (
            shared[fields + BREAKING_FORCE],
            batch.inverse_rest_length[index],
        )
        strain, stretch_ratio, force_density = _evaluate_element(
            batch, table, index, difference, breaking_force
        )
        material_stiffness = compute_slack_factor(strain) * estimate_material_stiffness(
            table,
            batch.table_offset[index] + find_bin(strain),
            breaking_force * inverse_rest_length,
            batch.breaking_strain[index],
        )
        geometric_stiffness = estimate_geometric_stiffness(force_density, material_stiffness)
        inverse_length = inverse_rest_length / max(stretch_ratio, float32(0.5))
        scale = math.sqrt(max(material_stiffness - geometric_stiffness, ZERO)) * inverse_length
        store_vector(shared, fields + FORCE, scale * x, scale * y, scale * z)
        shared[fields + GEOMETRIC_STIFFNESS] = geometric_stiffness
        element = uint32(element + block[SIZE])
    synchronize_block()
    flush_displacements(block, shared, batch.step_displacement, 3 * block[FIRST_ROW])


def assemble_preconditioner(batch: Batch, block: Block, shared: Float32Array, inverses: Float32Array) -> None:
    """Also remove an element that is the last at a free node, since it cannot carry load."""
    for owned in range(NODES_PER_THREAD):
        degree, intact_fields = invert_stiffness(batch, block, shared, owned, inverses)
        if degree == 1:
            shared[intact_fields + BREAKING_FORCE] = ZERO
