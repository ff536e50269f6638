"""A dense reference for the spread: a grid over its region, refined around the largest peaks."""

import numpy as np
from scipy.spatial import KDTree

from webcore.arrays import Floats
from webcore.geometry.topology import find_dangling_threads
from webcore.mechanics.dynamics.peaks import PEAK_COUNT, measure_peaks
from webcore.mechanics.dynamics.results import DropResult, DropSettings
from webcore.mechanics.impact import ImpactTest
from webcore.mechanics.loading.loads import interpolate_chords, project_on_threads

SETTINGS = DropSettings(can_break=False)
KNOT_DISTANCES = 0.002 * 1.6 ** np.arange(12)
"""Of the web's size: a point mass is dropped at these distances from both ends of each thread."""
SAMPLES_PER_THREAD = 2001
GRID_POINT_COUNT = 300
"""For a sphere, besides the boundary of the region."""
SCANNED_THREAD_COUNT, SCAN_POINT_COUNT = 5, 120
REFINED_PEAK_COUNT, REFINEMENT_COUNT, NEIGHBOR_COUNT = 3, 2, 6


def measure_drops(drops: list[DropResult], capacity: Floats) -> Floats:
    """Return a row for each drop: the position, whether it was caught, and its peaks."""
    rows = [(*drop.position, drop.outcome == "caught") for drop in drops]
    return np.hstack([np.reshape(rows, (-1, 4)), measure_peaks(drops, capacity)])


def compute_reference(test: ImpactTest) -> Floats:
    """Return the rows of `measure_drops`. It ends early if a drop is not caught."""
    points, grid = (_sample_area if test.impact.impactor_diameter else _sample_threads)(test)
    rows = np.empty((0, 4 + PEAK_COUNT))
    for targets in np.array_split(np.random.default_rng(0).permutation(points[grid]), 20):
        rows = np.vstack([rows, measure_drops(test.run_drops(targets, SETTINGS), test.capacity)])
        if not rows[:, 3].all():
            return rows
    rng, tree = np.random.default_rng(1), KDTree(points)
    for _ in range(REFINEMENT_COUNT):
        peaks = np.unique(np.argsort(-rows[:, 4:], axis=0)[:REFINED_PEAK_COUNT])
        radii = KDTree(rows[:, :3]).query(rows[peaks, :3], 3)[0][:, -1]
        neighbors = [
            rng.choice(near, NEIGHBOR_COUNT) for near in tree.query_ball_point(rows[peaks, :3], radii)
        ]
        drops = test.run_drops(points[np.unique(neighbors)], SETTINGS)
        rows = np.vstack([rows, measure_drops(drops, test.capacity)])
    return rows if test.impact.impactor_diameter else np.vstack([rows, scan_worst_threads(test, rows)])


def scan_worst_threads(test: ImpactTest, rows: Floats) -> Floats:
    """Return the rows of a fine scan of the threads with the largest utilizations and forces in `rows`."""
    web, spread = test.web, test.build_spread()
    order = np.argsort(-rows[:, 4:6], axis=0)[:200].ravel()
    threads = dict.fromkeys(project_on_threads(web, row[:3])[1].argmin() for row in rows[order])
    half = np.geomspace(0.01, 0.5, SCAN_POINT_COUNT // 2)
    parameters = np.append(half, 1 - half[:-1])
    points = np.vstack(
        [
            interpolate_chords(web, np.full(len(parameters), thread), parameters)
            for thread in list(threads)[:SCANNED_THREAD_COUNT]
        ]
    )
    points = points[spread.compute_anchor_distances(points) >= spread.margin]
    return measure_drops(test.run_drops(points, SETTINGS), test.capacity)


def _sample_threads(test: ImpactTest) -> tuple[Floats, list[int]]:
    """Return closely spaced points of the region, and the indices of those that form the grid."""
    web, spread = test.web, test.build_spread()
    anchor_tree = KDTree(web.nodes[web.anchors & (web.degree > 0)] @ spread.basis.T)
    points, grid = np.empty((0, 3)), []
    for thread in np.flatnonzero(test.attached & ~find_dangling_threads(web.threads, web.anchors)):
        samples = np.linspace(*web.nodes[web.threads[thread]], SAMPLES_PER_THREAD)
        allowed = np.flatnonzero(anchor_tree.query(samples @ spread.basis.T)[0] >= spread.margin)
        fractions = KNOT_DISTANCES * spread.size / web.chord[thread]
        fractions = np.append(fractions[fractions < 0.42], (0, 0.5))
        indices = np.rint(np.append(fractions, 1 - fractions) * (SAMPLES_PER_THREAD - 1))
        is_boundary = ~(np.isin(allowed - 1, allowed) & np.isin(allowed + 1, allowed))
        grid.extend(len(points) + np.flatnonzero(np.isin(allowed, indices) | is_boundary))
        points = np.vstack([points, samples[allowed]])
    return points, np.array(grid)[np.unique(points[grid].round(9), axis=0, return_index=True)[1]].tolist()


def _sample_area(test: ImpactTest) -> tuple[Floats, list[int]]:
    spread = test.build_spread()
    points = spread.move_inside(spread.centers[spread.is_allowed] @ spread.basis)
    spacing = spread.pixel_size * np.sqrt(len(points) / GRID_POINT_COUNT)
    # The grid is rotated against the mesh. Its points just outside the region move onto the boundary.
    steps = np.arange(-spread.size, spread.size, spacing)
    lattice = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) @ [[0.96, 0.28], [-0.28, 0.96]]
    distances, indices = KDTree(points).query(points.mean(axis=0) + lattice @ spread.basis)
    return points, np.unique(indices[distances < spacing]).tolist()
