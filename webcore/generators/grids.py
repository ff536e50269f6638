"""Regular webs: cable nets and lattices."""

import numpy as np
from scipy.spatial import KDTree

from webcore.parameters.generation import (
    DEFAULT_CUBE_SIZE,
    DEFAULT_THREAD_COUNT,
    CableNetPattern,
    LatticePattern,
)
from webcore.web import Box, Web

CABLE_DIRECTIONS: dict[CableNetPattern, list[tuple[int, int]]] = {
    "square": [(1, 0), (0, 1)],
    "diagonal": [(1, 1), (1, -1)],
    "triangular": [(1, 0), (0, 1), (1, 1)],
}

_FACE_CENTERED = [(0, 0, 0), (0, 2, 2), (2, 0, 2), (2, 2, 0)]
# The basis points in quarters of the cell's side, and the thread count per cell.
CELLS: dict[LatticePattern, tuple[list[tuple[int, int, int]], int]] = {
    "cubic": ([(0, 0, 0)], 3),
    "body-centred": ([(0, 0, 0), (2, 2, 2)], 8),
    "octet": (_FACE_CENTERED, 24),
    "diamond": (_FACE_CENTERED + [(x + 1, y + 1, z + 1) for x, y, z in _FACE_CENTERED], 16),
}


def generate_cable_net(
    thread_count: int = DEFAULT_THREAD_COUNT,
    seed: int = 0,
    size: float = DEFAULT_CUBE_SIZE,
    pattern: CableNetPattern | None = None,
) -> Web:
    """Generate a saddle of continuous cables with an anchored boundary. `seed` sets aspect ratio and rise."""
    rng = np.random.default_rng([seed, 6])
    random_pattern = list(CABLE_DIRECTIONS)[rng.integers(len(CABLE_DIRECTIONS))]
    directions = CABLE_DIRECTIONS[pattern or random_pattern]
    is_checkered = (pattern or random_pattern) == "diagonal"
    width, rise = rng.uniform(0.6, 1.0), rng.uniform(0.15, 0.4)
    cell_count = thread_count / len(directions) * (2 if is_checkered else 1)
    cells = np.rint(np.sqrt(cell_count * np.array([1 / width, width])) + 0.4).clip(min=3).astype(int)
    grid = np.indices(cells + 1).reshape(2, -1).T
    is_boundary = ((grid == 0) | (grid == cells)).any(axis=1)

    threads, cables = [], []
    for direction_index, (step_x, step_y) in enumerate(directions):
        neighbors = grid + np.array([step_x, step_y])
        is_inside = ((neighbors >= 0) & (neighbors <= cells)).all(axis=1)
        start = np.flatnonzero(is_inside & (grid.sum(axis=1) % 2 == 0) if is_checkered else is_inside)
        pairs = np.column_stack([start, start + step_x * (cells[1] + 1) + step_y])
        pairs = pairs[~is_boundary[pairs].all(axis=1)]
        threads.append(pairs)
        cables.append(grid[pairs[:, 0]] @ (step_y, -step_x) * len(directions) + direction_index)

    normalized_xy = 2 * grid / cells - 1
    height = rise / 2 * (1 + normalized_xy[:, 0] ** 2 - normalized_xy[:, 1] ** 2)
    nodes = size * np.column_stack([grid / cells * (1, width), height])
    curve = np.unique(np.concatenate(cables), return_inverse=True)[1]
    return Web.build(nodes, np.vstack(threads), curve=curve, anchors=is_boundary).without_unused_nodes()


def generate_lattice(
    thread_count: int = DEFAULT_THREAD_COUNT,
    seed: int = 0,
    size: float = DEFAULT_CUBE_SIZE,
    pattern: LatticePattern | None = None,
) -> Web:
    """Generate a block of cubic cells with anchored faces. `seed` perturbs the interior nodes."""
    rng = np.random.default_rng([seed, 7])
    random_pattern = list(CELLS)[rng.integers(len(CELLS))]
    basis, threads_per_cell = CELLS[pattern or random_pattern]
    # The offset compensates for the threads in the faces, which are omitted.
    side = (thread_count / threads_per_cell) ** (1 / 3) + {"cubic": 0.67, "octet": 0.17}.get(
        pattern or random_pattern, 0.0
    )
    cells = np.floor(side + np.array([5, 3, 1]) / 6).clip(min=2).astype(int)
    grid_points = (4 * np.indices(cells + 1).reshape(3, -1).T[:, None] + basis).reshape(-1, 3)
    grid_points = grid_points[(grid_points <= 4 * cells).all(axis=1)]
    tree = KDTree(grid_points)
    spacing = tree.query(grid_points[0], 2)[0][1]
    threads = tree.query_pairs(1.01 * spacing, output_type="ndarray")
    faces = np.hstack([grid_points == 0, grid_points == 4 * cells])
    threads = threads[~(faces[threads[:, 0]] & faces[threads[:, 1]]).any(axis=1)]

    is_anchor = faces.sum(axis=1) > 0
    perturbation = (
        rng.uniform(0.02, 0.2) * spacing * rng.uniform(-1, 1, grid_points.shape) * ~is_anchor[:, None]
    )
    grid_spacing = size / (4 * cells.max())
    box = Box(origin=(0, 0, 0), size=(4 * cells * grid_spacing).tolist())
    return Web.build(
        (grid_points + perturbation) * grid_spacing, threads, anchors=is_anchor, box=box
    ).without_unused_nodes()
