"""The compiled loop of the coarse simulation. Each of four SIMD lanes holds the test along one axis.

The step count is fixed, so the cost is linear in the thread count. The loop is separate from the solver, so
that tuning the solver does not change the features. Stored models depend on its arithmetic: change that only
through a new setting.
"""

from typing import NamedTuple

import numpy as np

from webcore.arrays import Float32Array, Floats, IndexArray
from webcore.mechanics.backends.cpu.simd import (
    join_vec16,
    load_vec4,
    load_vec16,
    split_vec16,
    store_vec4,
    store_vec16,
)
from webcore.mechanics.backends.jit import jit_inline, jit_kernel

_FAST_MATH = {"contract", "reassoc", "nsz", "arcp", "afn", "nnan", "ninf"}
float32 = np.float32
ZERO, ONE = float32(0), float32(1)


class RelaxationSettings(NamedTuple):
    step: float
    """Relaxation factor of the Jacobi step."""
    inertia: float
    drift_rate: float
    """The rate at which a node's drift adapts to its displacement."""
    damage_rate: float
    damage_onset: float
    """The fraction of the breaking strain at which damage starts."""
    damage_growth_rate: float
    """Additional damage per step, per unit of existing damage."""
    max_damage_rate: float
    max_force_ratio: float
    """The limit on force over breaking force."""
    residual_stiffness: float
    healing_rate: float
    """Reduces the damage growth rate per unit of integrity, so that a brief overshoot breaks nothing."""


class ThreadArrays(NamedTuple):
    """Sorted by material. The last three arrays repeat each thread's value in four lanes."""

    connectivity: IndexArray
    table_offsets: IndexArray
    constitutive_table: Float32Array
    """Per material: four knots, the slope change at each, the first slope, the offset, the initial
    stiffness, and its increase per unit of force ratio.
    """
    rest_length: Float32Array
    inverse_breaking_extension: Float32Array
    """The reciprocal of the extension at failure."""
    breaking_force: Float32Array


class RelaxationHistory(NamedTuple):
    reaction_force: Float32Array
    """(stages, 4): dW/dstrain at the end of each stage."""
    residual_force: Float32Array
    """(stages, 4): the part of the anchor force that is unbalanced at the free nodes."""
    force_ratio: Float32Array
    """(windows, threads * 4): force over breaking force, as a mean over each window's stages."""
    integrity: Float32Array
    """(windows, threads * 4), averaged likewise."""
    peak_strain: Float32Array
    """(threads * 4,): the maximum of extension over breaking extension, also after failure."""


@jit_kernel(allocates=True, fastmath=_FAST_MATH)
def run_relaxation(
    free_count: int,
    axis_count: int,
    points: Floats,
    threads: ThreadArrays,
    strain_increments: Float32Array,
    step_count: int,
    settings: RelaxationSettings,
    history: RelaxationHistory,
) -> None:
    """Run dynamic relaxation with damage, and fill `history`.

    Each node is a 4 x 4 block: x, y, z and, in the force array, its stiffness. `affine` is its displacement
    per unit strain.
    """
    lane_count, zeros = len(threads.rest_length), np.zeros((len(points), 4, 4), float32)
    affine, positions = _copy_aligned(zeros), _copy_aligned(zeros)
    for node in range(len(points)):
        for axis in range(3):
            positions[node, axis] = points[node, axis]
            affine[node, axis, axis] = points[node, axis] * (axis < axis_count)
    drift, momentum, forces = _copy_aligned(affine), _copy_aligned(zeros), _copy_aligned(zeros)
    integrity = np.ones(lane_count, float32)
    squared_length, force_density, stiffness = (
        np.empty(lane_count, float32),
        np.empty(lane_count, float32),
        np.empty(lane_count, float32),
    )
    stage_weight = float32(len(history.force_ratio) / len(strain_increments))
    for stage, strain_increment in enumerate(strain_increments):
        for _ in range(step_count):
            _advance_nodes(free_count, positions, drift, momentum, forces, strain_increment, settings)
            _compute_squared_lengths(threads.connectivity, positions, squared_length)
            for material_index in range(len(threads.constitutive_table)):
                _update_threads(
                    threads, material_index, settings, squared_length, integrity, force_density, stiffness
                )
            _gather_forces(threads.connectivity, positions, force_density, stiffness, forces)
        _store_virial(affine, forces, len(affine), -ONE, history.reaction_force, stage)
        _store_virial(affine, forces, free_count, ONE, history.residual_force, stage)
        window = stage * len(history.force_ratio) // len(strain_increments)
        mean_force_ratio, mean_integrity = history.force_ratio[window], history.integrity[window]
        for lane in range(lane_count):
            length = np.sqrt(squared_length[lane])
            mean_force_ratio[lane] += (
                stage_weight * force_density[lane] * length / threads.breaking_force[lane]
            )
            mean_integrity[lane] += stage_weight * integrity[lane]
            strain = (length - threads.rest_length[lane]) * threads.inverse_breaking_extension[lane]
            history.peak_strain[lane] = max(history.peak_strain[lane], strain)


@jit_inline(allocates=True, fastmath=_FAST_MATH)
def _copy_aligned(blocks: Float32Array) -> Float32Array:
    """Return a copy in which every block is aligned to a cache line."""
    buffer = np.empty(blocks.size + 16, float32)
    start = (16 - np.int64(buffer.ctypes.data) // 4 % 16) % 16
    copy = buffer[start : start + blocks.size].reshape(blocks.shape)
    for node in range(len(blocks)):
        store_vec16(copy, node, load_vec16(blocks, node))
    return copy


@jit_inline(allocates=True, fastmath=_FAST_MATH)
def _advance_nodes(
    free_count: int,
    positions: Float32Array,
    drift: Float32Array,
    momentum: Float32Array,
    forces: Float32Array,
    strain_increment: float,
    settings: RelaxationSettings,
) -> None:
    step, inertia, drift_rate = (
        float32(settings.step),
        float32(settings.inertia),
        float32(settings.drift_rate / strain_increment),
    )
    for node in range(free_count):
        force = load_vec16(forces, node)
        mobility = step / (split_vec16(force)[3] + float32(1e-9))
        # The 1e-15 keeps a resting node's momentum from decaying into slow subnormal numbers.
        increment = force * join_vec16(mobility, mobility, mobility, ZERO) + float32(1e-15)
        new_momentum = load_vec16(momentum, node) * inertia + increment
        new_drift = load_vec16(drift, node) + new_momentum * drift_rate
        store_vec16(momentum, node, new_momentum)
        store_vec16(drift, node, new_drift)
        store_vec16(
            positions, node, load_vec16(positions, node) + new_momentum + new_drift * strain_increment
        )
        store_vec16(forces, node, ZERO)
    for node in range(free_count, len(positions)):
        store_vec16(positions, node, load_vec16(positions, node) + load_vec16(drift, node) * strain_increment)
        store_vec16(forces, node, ZERO)


@jit_inline(allocates=True, fastmath=_FAST_MATH)
def _compute_squared_lengths(
    connectivity: IndexArray, positions: Float32Array, squared_length: Float32Array
) -> None:
    for thread in range(len(connectivity)):
        vector = load_vec16(positions, connectivity[thread, 1]) - load_vec16(
            positions, connectivity[thread, 0]
        )
        x, y, z, _ = split_vec16(vector * vector)
        store_vec4(squared_length, thread, x + y + z + float32(1e-12))


@jit_inline(allocates=True, fastmath=_FAST_MATH)
def _update_threads(
    threads: ThreadArrays,
    material_index: int,
    settings: RelaxationSettings,
    squared_length: Float32Array,
    integrity: Float32Array,
    force_density: Float32Array,
    stiffness: Float32Array,
) -> None:
    """Update each thread's force density, stiffness and integrity, which degrades past the damage onset."""
    (
        knot_1,
        knot_2,
        knot_3,
        knot_4,
        slope_change_1,
        slope_change_2,
        slope_change_3,
        slope_change_4,
        slope,
        offset,
        initial_stiffness,
        stiffening,
    ) = threads.constitutive_table[material_index]
    rate, onset, growth_rate = (
        float32(settings.damage_rate),
        float32(settings.damage_onset),
        float32(settings.damage_growth_rate),
    )
    max_rate, max_force_ratio, residual_stiffness = (
        float32(settings.max_damage_rate),
        float32(settings.max_force_ratio),
        float32(settings.residual_stiffness),
    )
    healing_rate = float32(settings.healing_rate)
    rest_length, inverse_breaking_extension, breaking_force = (
        threads.rest_length,
        threads.inverse_breaking_extension,
        threads.breaking_force,
    )
    for lane in range(
        np.uint64(4 * threads.table_offsets[material_index]),
        np.uint64(4 * threads.table_offsets[material_index + 1]),
    ):
        inverse_length = ONE / np.sqrt(squared_length[lane])
        normalized_strain = max(
            (squared_length[lane] * inverse_length - rest_length[lane]) * inverse_breaking_extension[lane],
            ZERO,
        )
        force_ratio = (
            offset
            + slope * normalized_strain
            + slope_change_1 * max(normalized_strain, knot_1)
            + slope_change_2 * max(normalized_strain, knot_2)
        )
        force_ratio = min(
            force_ratio
            + slope_change_3 * max(normalized_strain, knot_3)
            + slope_change_4 * max(normalized_strain, knot_4),
            max_force_ratio,
        )
        net_growth_rate = growth_rate - healing_rate * integrity[lane]
        damage = max((normalized_strain - onset) * rate, ZERO) + (ONE - integrity[lane]) * net_growth_rate
        new_integrity = max(integrity[lane] - min(damage, max_rate), ZERO)
        density = force_ratio * new_integrity * breaking_force[lane] * inverse_length
        material_stiffness = (
            (initial_stiffness + stiffening * force_ratio)
            * (new_integrity + residual_stiffness)
            * breaking_force[lane]
            * inverse_breaking_extension[lane]
        )
        integrity[lane], force_density[lane], stiffness[lane] = (
            new_integrity,
            density,
            material_stiffness + density,
        )


@jit_inline(allocates=True, fastmath=_FAST_MATH)
def _gather_forces(
    connectivity: IndexArray,
    positions: Float32Array,
    force_density: Float32Array,
    stiffness: Float32Array,
    forces: Float32Array,
) -> None:
    for thread in range(len(connectivity)):
        start_node, end_node = connectivity[thread, 0], connectivity[thread, 1]
        density = load_vec4(force_density, thread)
        force = (load_vec16(positions, end_node) - load_vec16(positions, start_node)) * join_vec16(
            density, density, density, density
        )
        packed_stiffness = join_vec16(ZERO, ZERO, ZERO, load_vec4(stiffness, thread))
        store_vec16(forces, start_node, load_vec16(forces, start_node) + (packed_stiffness + force))
        store_vec16(forces, end_node, load_vec16(forces, end_node) + (packed_stiffness - force))


@jit_inline(allocates=True, fastmath=_FAST_MATH)
def _store_virial(
    affine: Float32Array, forces: Float32Array, node_count: int, sign: float, output: Float32Array, stage: int
) -> None:
    """Store the work of the first `node_count` nodal forces per unit strain, times `sign`."""
    work = join_vec16(ZERO, ZERO, ZERO, ZERO)
    for node in range(node_count):
        work = work + load_vec16(forces, node) * load_vec16(affine, node)
    x, y, z, _ = split_vec16(work)
    store_vec4(output, stage, (x + y + z) * sign)
