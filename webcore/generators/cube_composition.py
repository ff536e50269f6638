"""The paper's cube composition: two cubes stacked alternately and linked across their seams."""

import math
from dataclasses import replace

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.errors import InputError
from webcore.generators import edits
from webcore.generators.crop import sample_crop
from webcore.generators.node_addition import link_nearest_nodes
from webcore.parameters.synthesis import CubeComposition
from webcore.progress import check_cancelled
from webcore.web import Box, Web, require_no_struts
from webcore.web.box import FACE_MARGIN
from webcore.web.web import MAX_THREADS

SIZE_TOLERANCE = 0.1
WELD_FRACTION = 1e-6


def sample_cube_pair(web: Web, seed: int) -> tuple[Web, Web]:
    """Sample two cubes whose side is half the web's shortest side."""
    size = min(web.box.size[: len(web.box.axes)]) / 2
    first, second = np.random.default_rng(seed).integers(2**32, size=2).tolist()
    return sample_crop(web, size, first), sample_crop(web, size, second)


def compose_cubes(first: Web, second: Web, options: CubeComposition, max_threads: int = MAX_THREADS) -> Web:
    """Stack the cubes in a checkerboard pattern and link them. The added threads come last."""
    _check_stack_size(first, second, options.stack, max_threads)
    return connect_seams(*stack_cubes(first, second, options.stack), options)


def stack_cubes(first: Web, second: Web, stack: tuple[int, int, int]) -> tuple[Web, Ints]:
    """Return the stack in the frame of `first`, and each node's cube index."""
    for cube in (first, second):
        require_no_struts(cube, "Cube composition")
    is_tested = np.arange(3) < len(first.box.axes)
    counts = np.where(is_tested, stack, 1)
    cell = _compute_cell_size(first, second)
    grid_indices = np.indices(counts.tolist()).reshape(3, -1).T
    cubes = [(first, second)[parity] for parity in grid_indices.sum(axis=1) % 2]
    local = np.vstack(
        [
            cube.box.to_local(cube.nodes) + (cell - cube.box.size) / 2 + grid_index * cell
            for cube, grid_index in zip(cubes, grid_indices, strict=True)
        ]
    )
    materials = tuple(dict.fromkeys(first.materials + second.materials))
    first_nodes = np.cumsum([0, *(len(cube.nodes) for cube in cubes)])
    first_curves = np.cumsum([0, *(cube.curve.max() + 1 for cube in cubes)])
    threads = np.vstack([cube.threads + start for cube, start in zip(cubes, first_nodes, strict=False)])
    web = Web.build(
        first.box.to_world(local),
        _weld_coincident_points(local, cell.max())[threads],
        diameter=np.concatenate([cube.diameter for cube in cubes]),
        rest_length=np.concatenate([cube.rest_length for cube in cubes]),
        materials=materials,
        material=np.concatenate(
            [
                np.array([materials.index(material) for material in cube.materials])[cube.material]
                for cube in cubes
            ]
        ),
        curve=np.concatenate([cube.curve + start for cube, start in zip(cubes, first_curves, strict=False)]),
        anchors=np.concatenate([cube.anchors for cube in cubes]),
        box=Box(**(dict(first.box) | {"size": (cell * counts).tolist()})),
        anchor_rule=first.anchor_rule,
        unit=first.unit,
        assumed=first.assumed | second.assumed,
    )
    # A thread in a seam plane may occur in both adjacent cubes.
    unique_indices = np.unique(np.sort(web.threads, axis=1), axis=0, return_index=True)[1]
    return web.with_only_threads(np.sort(unique_indices)), np.repeat(
        np.arange(len(cubes)), np.diff(first_nodes)
    )


def connect_seams(web: Web, node_cube: Ints, options: CubeComposition) -> Web:
    rng = np.random.default_rng(options.seed)
    seam_distance = _compute_seam_distances(web, options.stack)
    is_on_face = _find_outer_face_nodes(web, options.stack)
    loose_ends = np.flatnonzero((web.degree == 1) & (seam_distance <= options.reach) & ~is_on_face)
    selected_ends = rng.permutation(loose_ends)[: int(np.ceil(options.share * len(loose_ends)))]

    degree = np.array(web.degree)
    threads = [np.empty((0, 2), dtype=np.int64)]
    cells = np.indices(options.stack[: len(web.box.axes)]).reshape(len(web.box.axes), -1).T
    for cube in np.unique(node_cube[selected_ends]):
        check_cancelled()
        is_adjacent = np.abs(cells - cells[cube]).max(axis=1) == 1
        partners = np.flatnonzero(is_adjacent[node_cube] & (web.degree > 0))
        threads.append(
            link_nearest_nodes(
                web, selected_ends[node_cube[selected_ends] == cube], partners, degree, options, rng
            )
        )
    linked_web = edits.add_straight_threads(web, np.unique(np.sort(np.vstack(threads), axis=1), axis=0))

    is_released = (seam_distance <= FACE_MARGIN + 1e-9) | ((web.degree == 1) & (linked_web.degree > 1))
    anchors = (web.anchors & (is_on_face | ~is_released)) & (linked_web.degree > 0)
    # No anchor rule releases loose ends on a seam, so the rule becomes "marked".
    return replace(linked_web, anchors=anchors, anchor_rule="marked").without_unused_nodes()


def _check_stack_size(first: Web, second: Web, stack: tuple[int, int, int], max_threads: int) -> None:
    cube_count = math.prod(stack[: len(first.box.axes)])
    # Nodes without threads are copied too.
    cube_size = max(max(len(cube.threads), len(cube.nodes) // 2) for cube in (first, second))
    if cube_count * cube_size > max_threads:
        raise InputError(
            f"A stack of {cube_count:,} cubes would have about {cube_count * cube_size:,} threads; "
            f"the limit is {max_threads:,}.",
            "stack",
        )


def _compute_cell_size(first: Web, second: Web) -> Floats:
    dimension_count = len(first.box.axes)
    sizes = np.array([first.box.size, second.box.size])
    if len(second.box.axes) != dimension_count:
        raise InputError("A flat web cannot be stacked with one that is not flat.")
    if (np.ptp(sizes, axis=0) > SIZE_TOLERANCE * sizes.max(axis=0))[:dimension_count].any():
        size_texts = (" x ".join(f"{side:.3g}" for side in size[:dimension_count]) for size in sizes)
        raise InputError("The two cubes differ in size ({} m and {} m). Crop them alike.".format(*size_texts))
    return np.asarray(sizes.max(axis=0))


def _weld_coincident_points(points: Floats, size: float) -> Ints:
    """Map each point to the first coincident point. Regular cubes have coincident nodes on a seam."""
    cells = np.rint(points / (WELD_FRACTION * size)).astype(np.int64)
    _, first, group = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    return np.asarray(first[group.ravel()])


def _compute_grid_coordinates(web: Web, stack: tuple[int, int, int]) -> tuple[Floats, Ints]:
    """Return node positions in units of cube length, and the cube count, along each tested axis."""
    dimension_count = len(web.box.axes)
    counts = np.array(stack[:dimension_count])
    return web.box.to_local(web.nodes)[:, :dimension_count] / web.box.size[:dimension_count] * counts, counts


def _compute_seam_distances(web: Web, stack: tuple[int, int, int]) -> Floats:
    position, counts = _compute_grid_coordinates(web, stack)
    distances = np.abs(position - np.rint(position).clip(1, counts - 1))
    return np.asarray(distances[:, counts > 1].min(axis=1, initial=np.inf))


def _find_outer_face_nodes(web: Web, stack: tuple[int, int, int]) -> Mask:
    position, counts = _compute_grid_coordinates(web, stack)
    return np.asarray((np.minimum(position, counts - position) <= FACE_MARGIN + 1e-9).any(axis=1))
