"""The load-bearing part of a web, reduced, quantized and canonically ordered.

Progressive failure amplifies rounding errors. So renumbering, translation, mirroring, axis permutation and
a change of units must all give identical arrays.
"""

from dataclasses import dataclass
from itertools import permutations, product

import numpy as np

from webcore.arrays import Float32Array, Floats, IndexArray, Ints
from webcore.materials import Material
from webcore.mechanics.backends.jit import EXACT_MATH, jit_inline, jit_kernel
from webcore.mechanics.model import DiscreteModel, ModelMapping
from webcore.mechanics.reduction import reduce_model
from webcore.web import Web

GRID_RESOLUTION = 2**16
"""Quantization steps along the box's longest side."""
_FORCE_LEVEL_COUNT = 64
_KEY_RADICES = np.array([2**40, 2**20, 1])


@dataclass(frozen=True, eq=False)
class CanonicalModel:
    """Identical threads in series are merged. The longest box side and the maximum breaking force are 1."""

    axis_order: Ints
    """The box axis of each tested axis."""
    free_count: int
    points: Floats
    """Relative to the box center. Free nodes come first."""
    connectivity: IndexArray
    rest_length: Floats
    breaking_force: Float32Array
    material: Ints
    """Sorted in ascending order."""
    materials: tuple[Material, ...]
    strain_limit: float
    thread_index_map: Ints
    """The canonical index of each thread of the web, or -1."""
    stress_scale: float
    """Converts nondimensional energy to the web's unit of strength or toughness."""

    @property
    def axis_count(self) -> int:
        return len(self.axis_order)

    @property
    def breaking_strain(self) -> Floats:
        return np.array([material.breaking_strain for material in self.materials])[self.material]


def build_canonical_model(web: Web) -> CanonicalModel:
    box, mapping = web.box, ModelMapping.from_web(web, web.anchors)
    centered_positions = box.to_local(web.nodes) - np.array(box.size) / 2
    model, source_thread, thread_map = reduce_model(
        mapping.build_model(positions=centered_positions + box.origin)
    )
    grid_positions, grid_rest_length = np.empty((len(model.positions), 3)), np.empty(len(source_thread))
    moments = np.zeros((2, 3))
    _quantize_model(model, grid_positions, grid_rest_length, moments)
    axis_order, signs = _find_canonical_axes(model, grid_positions, moments, len(box.axes))
    grid_positions = (grid_positions * signs).take(axis_order, axis=1)
    # Sorting along an axis also keeps neighbours close in memory.
    node_order = _compute_node_keys(grid_positions, model.free_count).argsort()
    material, connectivity = web.material[source_thread], model.connectivity
    order = _renumber_nodes(connectivity, node_order, material, grid_rest_length).argsort()
    return CanonicalModel(
        axis_order=axis_order[: len(box.axes)],
        free_count=model.free_count,
        points=grid_positions.take(node_order, axis=0) / GRID_RESOLUTION,
        connectivity=connectivity.take(order, axis=0),
        rest_length=grid_rest_length[order] / GRID_RESOLUTION,
        breaking_force=model.breaking_force[order],
        material=material[order],
        materials=web.materials,
        strain_limit=web.strain_limit,
        thread_index_map=_map_thread_indices(thread_map, order),
        stress_scale=mapping.force_scale * mapping.length_scale / box.measure,
    )


@jit_kernel(fastmath=EXACT_MATH)
def _quantize_model(
    model: DiscreteModel, grid_positions: Floats, grid_rest_length: Floats, moments: Floats
) -> None:
    """Round positions and slack to the grid, and add up the threads' absolute and first `moments`.

    Every term is an integer, so the sums do not depend on the order of summation.
    """
    for node in range(len(grid_positions)):
        for axis in range(3):
            grid_positions[node, axis] = np.rint(model.positions[node, axis] * GRID_RESOLUTION)
    for thread in range(len(grid_rest_length)):
        start_node, end_node = model.connectivity[thread, 0], model.connectivity[thread, 1]
        weight, exact_square, grid_square = (
            np.rint(_FORCE_LEVEL_COUNT * model.breaking_force[thread]),
            0.0,
            0.0,
        )
        for axis in range(3):
            start, end = grid_positions[start_node, axis], grid_positions[end_node, axis]
            exact_square += (model.positions[end_node, axis] - model.positions[start_node, axis]) ** 2
            grid_square += (end - start) ** 2
            moments[0, axis] += weight * abs(start + end)
            moments[1, axis] += weight * (start + end)
        slack = np.rint((model.rest_length[thread] - np.sqrt(exact_square)) * GRID_RESOLUTION)
        grid_rest_length[thread] = max(np.sqrt(grid_square) + slack, 1.0)


@jit_kernel(allocates=True)
def _compute_node_keys(grid_positions: Floats, free_count: int) -> Ints:
    """Return keys that sort free nodes first, and then by each coordinate."""
    keys = np.empty(len(grid_positions), np.int64)
    for node in range(len(keys)):
        keys[node] = node >= free_count
        for axis in range(3):
            keys[node] = keys[node] * 2**20 + min(max(int(grid_positions[node, axis]) + 2**19, 0), 2**20 - 1)
    return keys


@jit_kernel(allocates=True)
def _renumber_nodes(connectivity: IndexArray, node_order: Ints, material: Ints, rest_length: Floats) -> Ints:
    """Renumber `connectivity` in place, lower node first, and return the threads' sort keys."""
    node_map, keys = _invert_permutation(node_order), np.empty(len(connectivity), np.int64)
    for thread in range(len(keys)):
        first, second = node_map[connectivity[thread, 0]], node_map[connectivity[thread, 1]]
        first, second = min(first, second), max(first, second)
        connectivity[thread, 0], connectivity[thread, 1] = first, second
        key = (material[thread] * len(node_map) + first) * len(node_map) + second
        keys[thread] = key * 1024 + int(rest_length[thread]) % 1024
    return keys


@jit_kernel(allocates=True)
def _map_thread_indices(thread_map: Ints, order: Ints) -> Ints:
    """Convert `thread_map` in place to indices in the sorted `order`, and return it."""
    canonical_indices = _invert_permutation(order)
    for thread, index in enumerate(thread_map):
        thread_map[thread] = canonical_indices[index] if index >= 0 else -1
    return thread_map


def _find_canonical_axes(
    model: DiscreteModel, grid_positions: Floats, moments: Floats, axis_count: int
) -> tuple[Ints, Floats]:
    """Return the tested axes by ascending absolute moment, and the signs that make the first moments
    positive.
    """
    absolute_moments, first_moments = moments.tolist()
    sorted_moments = sorted(absolute_moments[:axis_count])
    orders = [
        np.array([*order, *range(axis_count, 3)])
        for order in permutations(range(axis_count))
        if [absolute_moments[axis] for axis in order] == sorted_moments
    ]
    sign_options = [
        (-1.0,) if moment < 0 else (1.0, -1.0) if size and not moment else (1.0,)
        for moment, size in zip(first_moments, absolute_moments, strict=True)
    ]
    candidates = list(product(orders, map(np.array, product(*sign_options))))
    if len(candidates) == 1:
        return candidates[0]
    (start_nodes, end_nodes), weights = (
        model.connectivity.T,
        np.rint(_FORCE_LEVEL_COUNT * model.breaking_force),
    )

    def hash_candidate(candidate: tuple[Ints, Floats]) -> int:
        order, signs = candidate
        keys = ((grid_positions * signs)[:, order].astype(np.int64) @ _KEY_RADICES + 1) * 0x2545F4914F6CDD1D
        keys ^= keys >> 29
        return int((keys[start_nodes] * keys[end_nodes] * weights.astype(np.int64)).sum())

    # A regular net ties on both moments even if it is not mirror-symmetric, so break the tie by hash.
    return min(candidates, key=hash_candidate)


@jit_inline(allocates=True)
def _invert_permutation(order: Ints) -> Ints:
    inverse = np.empty(len(order), np.int64)
    for rank, index in enumerate(order):
        inverse[index] = rank
    return inverse
