"""Near misses: gaps that exceed the weld tolerance but are probably unintended."""

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.clean.cleaning import compute_near_miss_distance
from webcore.clean.segment_graph import compute_edge_keys
from webcore.geometry.proximity import Segments
from webcore.geometry.spatial_index import build_kd_tree, compute_spatial_order
from webcore.geometry.topology import is_member, sort_unique
from webcore.geometry.vectors import compute_row_norms
from webcore.web import Web


def find_near_misses(web: Web) -> Floats:
    """Return (miss_count, 2, 3) in m, closest first: a node and the point that it almost touches.

    Covers close but unconnected nodes, and loose ends close to a thread.
    """
    search_radius = compute_near_miss_distance(web.chord, 0)
    pairs = _find_unconnected_neighbors(web, search_radius)
    is_loose_end = web.degree == 1
    is_loose_end[pairs.ravel()] = False
    misses = np.concatenate(
        [web.nodes[pairs], _find_ends_near_threads(web, np.flatnonzero(is_loose_end), search_radius)]
    )
    return misses[np.argsort(compute_row_norms(misses[:, 1] - misses[:, 0]), kind="stable")]


def _find_unconnected_neighbors(web: Web, search_radius: float) -> Ints:
    used_nodes = np.flatnonzero(web.degree)
    used_nodes = used_nodes[compute_spatial_order(web.nodes.take(used_nodes, 0))]
    positions = web.nodes.take(used_nodes, 0)
    distances, nearest = build_kd_tree(positions).query(positions, k=2, distance_upper_bound=search_radius)
    node = np.flatnonzero(np.isfinite(distances[:, 1]))
    # For coincident nodes, the query may return either one first.
    other = np.where(nearest[node, 1] == node, nearest[node, 0], nearest[node, 1])
    keys = sort_unique(compute_edge_keys(used_nodes[np.column_stack([node, other])]))
    if len(keys):
        keys = keys[~is_member(keys, compute_edge_keys(web.threads))]
    pairs = np.column_stack([keys >> 32, keys & 0xFFFFFFFF])
    return pairs[~web.anchors[pairs].all(axis=1) | (web.anchor_rule != "marked")]


def _find_ends_near_threads(web: Web, loose_ends: Ints, search_radius: float) -> Floats:
    if not len(loose_ends):
        return np.empty((0, 2, 3))
    segments = Segments(web.nodes, web.threads, np.zeros(len(web.threads)))
    point, thread, t, distance = segments.find_near_points(web.nodes[loose_ends], search_radius, loose_ends)
    neighbor = np.empty(len(web.nodes), dtype=np.int64)
    neighbor[web.threads] = web.threads[:, ::-1]
    # Exclude the threads incident to the loose end's only neighbor.
    nonadjacent = np.flatnonzero((web.threads[thread] != neighbor[loose_ends[point], None]).all(axis=1))
    by_distance = nonadjacent[np.lexsort((distance[nonadjacent], point[nonadjacent]))]
    nearest = by_distance[np.diff(point[by_distance], prepend=-1) != 0]
    positions = segments.starts[thread[nearest]] + t[nearest, None] * segments.vectors[thread[nearest]]
    return np.stack([web.nodes[loose_ends[point[nearest]]], positions], axis=1)
