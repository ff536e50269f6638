"""Element loops in single precision: residual, block-Jacobi preconditioner and strain energy."""

import numpy as np

from webcore.mechanics.backends.cpu.simd import load_vec4, rotate_xyz, store_vec4, sum_xyz
from webcore.mechanics.backends.cpu.workspace import EVALUATIONS, PADDING, THREAD_UPDATES, Workspace
from webcore.mechanics.backends.jit import jit_inline, jit_kernel
from webcore.mechanics.elements import (
    ONE,
    ZERO,
    compute_energy_ratio,
    compute_kinematics,
    compute_slack_factor,
    estimate_geometric_stiffness,
    estimate_material_stiffness,
    find_bin,
    float32,
    interpolate_force_ratio,
)
from webcore.mechanics.model import DiscreteModel

EVALUATION_OVERHEAD = 4 * PADDING
"""The fixed cost of a residual evaluation, in thread updates."""


@jit_inline()
def pad_count(count: int) -> int:
    """Round up to a multiple of `PADDING`. A scalar remainder loop would dominate a small subdomain."""
    return (count + PADDING - 1) // PADDING * PADDING


@jit_inline()
def update_reference_state(model: DiscreteModel, workspace: Workspace) -> None:
    """Recompute the thread vectors in double precision, so that single precision holds only increments."""
    positions, connectivity, vectors = model.positions, model.connectivity, workspace.reference_vector
    for thread in range(len(connectivity)):
        start_node, end_node = connectivity[thread, 0], connectivity[thread, 1]
        x = positions[end_node, 0] - positions[start_node, 0]
        y = positions[end_node, 1] - positions[start_node, 1]
        z = positions[end_node, 2] - positions[start_node, 2]
        vectors[thread, 0], vectors[thread, 1], vectors[thread, 2] = x, y, z
        rest_length = model.rest_length[thread]
        workspace.squared_length_difference[thread] = x * x + y * y + z * z - rest_length * rest_length
    for thread in range(len(connectivity)):
        inverse_rest_length = ONE / float32(model.rest_length[thread])
        workspace.inverse_rest_length[thread] = inverse_rest_length
        workspace.force_per_rest_length[thread] = model.breaking_force[thread] * inverse_rest_length
        workspace.breaking_strain[thread] = model.breaking_strain[thread]


@jit_inline()
def assemble_residual(model: DiscreteModel, workspace: Workspace) -> None:
    """Compute the strains and the energy's gradient, with `displacement_increment` applied."""
    connectivity, gradient = model.connectivity, workspace.gradient
    displacement, squares = workspace.displacement_increment, workspace.squared_length_increment
    strain, scale = workspace.normalized_strain, workspace.force_density_scale
    for thread in range(len(connectivity)):
        start_node, end_node = connectivity[thread, 0], connectivity[thread, 1]
        change = load_vec4(displacement, end_node) - load_vec4(displacement, start_node)
        reference = load_vec4(workspace.reference_vector, thread)
        store_vec4(workspace.current_vector, thread, reference + change)
        store_vec4(squares, thread, change * (reference + reference + change))
    # The next two loops have no indirect access, so LLVM vectorizes them.
    for thread in range(pad_count(len(connectivity))):
        inverse_rest_length = workspace.inverse_rest_length[thread]
        increment = (
            squares[4 * thread] + squares[4 * thread + 1] + squares[4 * thread + 2] + squares[4 * thread + 3]
        )
        strain[thread], stretch_ratio = compute_kinematics(
            workspace.squared_length_difference[thread] + increment,
            inverse_rest_length,
            workspace.breaking_strain[thread],
        )
        scale[thread] = workspace.force_per_rest_length[thread] / max(stretch_ratio, ONE)
    for thread in range(pad_count(len(connectivity))):
        workspace.table_bin[thread] = find_bin(strain[thread])
        scale[thread] = scale[thread] if strain[thread] > 0 else ZERO
    for node in range(model.free_count):
        store_vec4(gradient, node, ZERO - load_vec4(model.loads, node))
    for node in range(model.free_count, len(model.positions)):
        store_vec4(gradient, node, ZERO)
    for thread in range(len(connectivity)):
        row = np.uint32(model.table_offset[thread] + workspace.table_bin[thread])
        force_density = scale[thread] * interpolate_force_ratio(model.constitutive_table, row, strain[thread])
        force = load_vec4(workspace.current_vector, thread) * force_density
        start_node, end_node = connectivity[thread, 0], connectivity[thread, 1]
        store_vec4(gradient, start_node, load_vec4(gradient, start_node) - force)
        store_vec4(gradient, end_node, load_vec4(gradient, end_node) + force)
    workspace.counters[EVALUATIONS] += 1
    workspace.counters[THREAD_UPDATES] += len(connectivity) + EVALUATION_OVERHEAD


@jit_inline()
def assemble_preconditioner(model: DiscreteModel, workspace: Workspace) -> None:
    """Invert each free node's 3 x 3 stiffness block, into `diagonal` and `off_diagonal`."""
    diagonals, off_diagonals, table = workspace.diagonal, workspace.off_diagonal, model.constitutive_table
    for node in range(len(model.positions)):
        store_vec4(diagonals, node, ZERO)
        store_vec4(off_diagonals, node, ZERO)
    for thread in range(len(model.connectivity)):
        strain, breaking_strain = workspace.normalized_strain[thread], workspace.breaking_strain[thread]
        row = np.uint32(model.table_offset[thread] + workspace.table_bin[thread])
        force_per_rest_length = workspace.force_per_rest_length[thread]
        material_stiffness = estimate_material_stiffness(table, row, force_per_rest_length, breaking_strain)
        material_stiffness *= compute_slack_factor(strain)
        force_density = workspace.force_density_scale[thread] * interpolate_force_ratio(table, row, strain)
        geometric_stiffness = estimate_geometric_stiffness(force_density, material_stiffness)
        stretch_ratio = max(ONE + strain * breaking_strain, float32(0.5))
        inverse_length = workspace.inverse_rest_length[thread] / stretch_ratio
        vector = load_vec4(workspace.current_vector, thread)
        axial_stiffness = max(material_stiffness - geometric_stiffness, ZERO)
        scaled = vector * (axial_stiffness * inverse_length * inverse_length)
        diagonal, off_diagonal = scaled * vector + geometric_stiffness, scaled * rotate_xyz(vector)
        for side in range(2):
            node = model.connectivity[thread, side]
            store_vec4(diagonals, node, load_vec4(diagonals, node) + diagonal)
            store_vec4(off_diagonals, node, load_vec4(off_diagonals, node) + off_diagonal)
    for node in range(model.free_count):
        scale = ONE / (sum_xyz(load_vec4(diagonals, node)) + float32(1e-12))
        xx = load_vec4(diagonals, node) * scale + float32(3e-4)
        xy = load_vec4(off_diagonals, node) * scale
        # Each name gives the first component; the other two follow by cyclic permutation.
        yy, yz = rotate_xyz(xx), rotate_xyz(xy)
        zz, zx = rotate_xyz(yy), rotate_xyz(yz)
        diagonal_cofactor, off_diagonal_cofactor = yy * zz - yz * yz, yz * zx - xy * zz
        scale *= float32(3) / sum_xyz(xx * diagonal_cofactor + xy * off_diagonal_cofactor * float32(2))
        store_vec4(diagonals, node, diagonal_cofactor * scale)
        store_vec4(off_diagonals, node, off_diagonal_cofactor * scale)


@jit_kernel()
def compute_strain_energy(model: DiscreteModel, workspace: Workspace) -> float:
    energy = 0.0
    for thread in range(len(model.connectivity)):
        ratio = compute_energy_ratio(
            model.constitutive_table, model.table_offset[thread], workspace.normalized_strain[thread]
        )
        energy += (
            ratio * model.breaking_force[thread] * model.breaking_strain[thread] * model.rest_length[thread]
        )
    return energy
