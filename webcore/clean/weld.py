"""Welding of points by Euclidean distance."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from webcore.arrays import Floats, Ints
from webcore.errors import InputError
from webcore.geometry.spatial_index import build_kd_tree, compute_spatial_order
from webcore.geometry.vectors import compute_row_norms

_HASH_MULTIPLIERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], dtype=np.uint64)
_COINCIDENCE_FRACTION = 1e-6
_MAX_PAIRS = 20_000_000


def weld_points(points: Floats, tolerance: float, weight: Floats | None = None) -> Ints:
    """Return each point's representative: the index of the point of maximum `weight` in its cluster.

    Points within `tolerance` are clustered. Chains are split so that no point moves over 2 * `tolerance`.
    """
    first_copy = _find_first_copies(points, tolerance * _COINCIDENCE_FRACTION)
    distinct = np.flatnonzero(first_copy == np.arange(len(points)))
    positions = points.take(distinct, 0)
    order = compute_spatial_order(positions)
    tree = build_kd_tree(positions.take(order, 0))
    neighbor_counts = tree.query_ball_point(
        positions[:: len(positions) // 64 + 1], tolerance, return_length=True
    )
    if (neighbor_counts.mean() - 1) * len(positions) / 2 > _MAX_PAIRS:
        raise InputError(
            "The tolerance is so coarse that it would weld whole regions. Give a finer one.", "tolerance"
        )
    pairs = order[tree.query_pairs(tolerance, output_type="ndarray")]
    if not len(pairs):
        return first_copy
    weights = np.bincount(first_copy, weight, len(points))[distinct].astype(np.float64)
    representative = find_representatives(pairs, weights)
    is_too_far = compute_row_norms(positions - positions[representative]) > 2 * tolerance
    if is_too_far.any():
        chain_members = np.flatnonzero(np.isin(representative, representative[is_too_far]))
        representative[chain_members] = chain_members[
            _cluster_greedily(positions[chain_members], weights[chain_members], tolerance)
        ]
    index_map = np.empty(len(points), dtype=np.int64)
    index_map[distinct] = distinct[representative]
    return index_map[first_copy]


def find_representatives(pairs: Ints, weights: Floats) -> Ints:
    """Return, per item, the first item of maximum weight in its connected component under `pairs`."""
    count = len(weights)
    adjacency = coo_array(
        (np.ones(len(pairs), dtype=np.int8), (pairs[:, 0], pairs[:, 1])), shape=(count, count)
    )
    group_count, group = connected_components(adjacency, directed=False)
    max_weight = np.full(group_count, -np.inf)
    np.maximum.at(max_weight, group, weights)
    candidates = np.flatnonzero(weights == max_weight[group])
    first = np.full(group_count, count)
    np.minimum.at(first, group[candidates], candidates)
    return np.asarray(first[group])


def _find_first_copies(points: Floats, cell_size: float) -> Ints:
    """Deduplicate coincident points, whose pair count is quadratic at a node of high degree.

    A pair that the spatial hash misses is still found by the distance query.
    """
    cells = (np.rint((points - points[0]) / cell_size) + 0.0).view(np.uint64)
    cells ^= cells >> np.uint64(32)
    keys = cells @ _HASH_MULTIPLIERS
    order = np.argsort(keys)
    sorted_keys = keys[order]
    is_new = np.concatenate([[True], sorted_keys[1:] != sorted_keys[:-1]])
    first = np.empty(len(points), dtype=np.int64)
    first[order] = np.minimum.reduceat(order, np.flatnonzero(is_new))[np.cumsum(is_new) - 1]
    return np.where(
        compute_row_norms(points - points.take(first, 0)) <= 2 * cell_size, first, np.arange(len(points))
    )


def _cluster_greedily(points: Floats, weights: Floats, tolerance: float) -> Ints:
    tree = build_kd_tree(points)
    representative = np.full(len(points), -1)
    for point in np.argsort(-weights, kind="stable").tolist():
        if representative[point] < 0:
            neighbors = np.array(tree.query_ball_point(points[point], tolerance))
            representative[neighbors[representative[neighbors] < 0]] = point
    return representative
