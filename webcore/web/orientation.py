"""Finds the edge directions of a rectangular specimen that is not aligned with the world axes."""

from itertools import permutations

import numpy as np

from webcore.arrays import Floats, Ints

_EXACT_MARGIN = 1e-6
_ROUNDED_MARGIN = 1e-3
_ROUGH_MARGIN = 0.02
"""Distances from a side within which a point is on it, as fractions of the rectangle's extent."""
_MAX_ROUNDED_MEASURE_RATIO = 0.99
_MAX_ROUGH_MEASURE_RATIO = 0.97
_MIN_MEAN_COVERAGE = 0.499
_MIN_SIDE_COVERAGE = 0.2
_MIN_GRID_SIDE_COVERAGE = 0.3
"""A circle covers 0.28 of each side within `_ROUGH_MARGIN`."""
_MIN_PARALLEL_FRACTION = 0.6
_MIN_ROTATION = 1e-4
_ANGLE_TOLERANCE = np.radians(1)
_EDGE_COUNT = 12
_FACET_COUNT = 24
_MAX_CHECK_COUNT = 24


def align_plane_frame(points: Floats, spans: Floats, frame: Floats) -> Floats:
    """Rotate `frame` about its third axis onto the specimen's edges. `spans` are the thread vectors."""
    vertices = _find_hull_vertices(points, frame)
    return _select_frame(points, vertices, spans, frame, _build_edge_frames(vertices, frame[2:]), 2)


def align_space_frame(points: Floats, spans: Floats, principal_axes: Floats) -> Floats:
    """The frame of a specimen that is rectangular in one projection (a block, a saddle), or the identity."""
    from scipy.spatial import ConvexHull

    hull = ConvexHull(points)
    vertices, corners = points[hull.vertices], points[hull.simplices]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    normals = _remove_parallel(hull.equations[np.argsort(-areas)[:_FACET_COUNT], :3])
    first, second = np.nonzero(np.triu(np.abs(normals @ normals.T) < _ANGLE_TOLERANCE))
    edges = np.cross(normals[first], normals[second])
    directions = _remove_parallel(np.vstack([np.eye(3), principal_axes, edges, normals[:6]]))
    candidates = _build_edge_frames(vertices, directions)
    return _select_frame(points, vertices, spans, np.eye(3), candidates, 3)


def _remove_parallel(vectors: Floats) -> Floats:
    directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    is_parallel = np.abs(directions @ directions.T) > 1 - 1e-12
    return np.asarray(directions[~np.tril(is_parallel, -1).any(axis=1)])


def _find_hull_vertices(points: Floats, frame: Floats) -> Floats:
    """In order around the convex hull of the projection onto the first two axes of `frame`."""
    from scipy.spatial import ConvexHull

    return np.asarray(points[ConvexHull(points @ frame[:2].T).vertices])


def _build_edge_frames(points: Floats, normals: Floats) -> Floats:
    """For each of `normals`, a frame along each of the longest hull edges of the projection along it."""
    directions = []
    for plane in np.linalg.svd(normals[:, None])[2][:, 1:]:
        outline = _find_hull_vertices(points, plane) @ plane.T
        edges = outline[np.arange(-1, len(outline) - 1)] - outline
        lengths = np.sqrt((edges * edges).sum(axis=1))
        longest = (-lengths).argsort()[:_EDGE_COUNT]
        directions.append((edges[longest] / lengths[longest, None]) @ plane)
    first, third = np.vstack(directions), np.repeat(normals, list(map(len, directions)), axis=0)
    return np.stack([first, np.cross(third, first), third], axis=1)


def _select_frame(
    points: Floats, vertices: Floats, spans: Floats, default: Floats, candidates: Floats, dimension: int
) -> Floats:
    """The candidate with the smallest box in which the specimen is rectangular, or else `default`.

    An inexact outline must also shrink the box, so that a random web in an aligned cube keeps `default`.
    """
    frames = np.vstack([default[None], candidates])
    local = frames @ vertices.T
    measures = np.ptp(local, axis=2)[:, :dimension].prod(axis=1)
    unit = _normalize_extent(local[:, :2])
    is_nearly_aligned = _is_rectangular(default[:2] @ points.T, default[:2] @ spans.T, _ROUGH_MARGIN)
    for margin, max_ratio in (
        (_EXACT_MARGIN, np.inf),
        (_ROUNDED_MARGIN, _MAX_ROUNDED_MEASURE_RATIO if is_nearly_aligned else np.inf),
        (_ROUGH_MARGIN, _MAX_ROUGH_MEASURE_RATIO),
    ):
        # The hull vertices rule out most candidates before all points are checked.
        is_covered = _measure_sides(unit, margin)[0].min(axis=(0, -1)) >= _MIN_SIDE_COVERAGE
        indices = np.flatnonzero(is_covered & (measures < max_ratio * measures[0]))
        for frame in frames[indices[np.argsort(measures[indices], kind="stable")[:_MAX_CHECK_COUNT]]]:
            if _is_rectangular(frame[:2] @ points.T, frame[:2] @ spans.T, margin):
                ordered = _match_axes(frame, default)
                return default if np.abs(ordered - default).max() < _MIN_ROTATION else ordered
    return default


def _normalize_extent(local: Floats) -> Floats:
    return np.asarray((local - local.min(axis=-1, keepdims=True)) / np.ptp(local, axis=-1, keepdims=True))


def _measure_sides(unit: Floats, margin: float) -> tuple[Floats, Ints]:
    """For (..., 2, points) in 0 to 1: the covered fraction and point count of each side, as (2, ..., 2)."""
    on_side, along = np.stack([unit <= margin, unit >= 1 - margin]), unit[..., ::-1, :]
    coverage = np.where(on_side, along, 0).max(axis=-1) - np.where(on_side, along, 1).min(axis=-1)
    return coverage, on_side.sum(axis=-1)


def _is_rectangular(local: Floats, spans: Floats, margin: float) -> bool:
    """Nodes line all four sides; or fewer do, and most of the thread length is parallel to the sides."""
    coverage, point_count = _measure_sides(_normalize_extent(local), margin)
    # Points fall within the rough margin by chance, so it needs more coverage.
    min_coverage = _MIN_MEAN_COVERAGE if margin == _ROUGH_MARGIN else _MIN_SIDE_COVERAGE
    if coverage.min() >= min_coverage and coverage.mean() >= _MIN_MEAN_COVERAGE and point_count.min() >= 3:
        return True
    if coverage.min() < _MIN_GRID_SIDE_COVERAGE:
        return False
    lengths = np.hypot(*spans)
    is_parallel = np.abs(spans).min(axis=0) < _ANGLE_TOLERANCE * lengths
    return bool(lengths[is_parallel].sum() > _MIN_PARALLEL_FRACTION * lengths.sum())


def _match_axes(frame: Floats, reference: Floats) -> Floats:
    """The axes of `frame`, in the order and with the signs that are nearest to `reference`."""
    orders = [frame[list(order)] for order in permutations(range(3))]
    nearest = max(orders, key=lambda axes: np.abs((axes * reference).sum(axis=1)).sum())
    return np.asarray(nearest * np.copysign(1, (nearest * reference).sum(axis=1, keepdims=True)))
