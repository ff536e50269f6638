"""Cleaning of imported geometry. Only duplicates, zero-length threads and short overshoots are deleted."""

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.clean.drawing import AnchorMarkers, Changes, CleaningResult, Drawing, Graph
from webcore.clean.overshoots import find_overshoots
from webcore.clean.segment_graph import SegmentGraph, find_duplicate_edges
from webcore.clean.struts import find_attachment_nodes, merge_strut_segments
from webcore.clean.weld import find_representatives, weld_points
from webcore.errors import InputError
from webcore.geometry.proximity import Segments, find_points_near_triangles
from webcore.geometry.spatial_index import build_kd_tree
from webcore.geometry.topology import sort_unique
from webcore.geometry.vectors import compute_row_norms
from webcore.web.web import MAX_THREADS

SIZE_TOLERANCE_FRACTION = 1e-5
LENGTH_TOLERANCE_FRACTION = 1e-3
NEAR_MISS_FRACTION = 0.02
"""Near-miss distance as a fraction of the median thread length."""
_MAX_CHORD_DEVIATION = 1e-4
_NO_MARKERS = AnchorMarkers()


def compute_default_tolerance(drawing: Drawing | Graph) -> float:
    """Bounded by the median curve length, so that one distant curve cannot inflate it."""
    size = max(float(np.ptp(axis)) for axis in drawing.points.T)
    return min(
        SIZE_TOLERANCE_FRACTION * size, LENGTH_TOLERANCE_FRACTION * _compute_median_length(drawing.lengths)
    )


def compute_near_miss_distance(lengths: Floats, tolerance: float) -> float:
    return max(NEAR_MISS_FRACTION * _compute_median_length(lengths), tolerance)


def clean_drawing(
    drawing: Drawing,
    tolerance: float | None = None,
    markers: AnchorMarkers = _NO_MARKERS,
    *,
    split_crossings: bool = True,
    thickness: Floats | None = None,
    no_split_mask: Mask | None = None,
    strut_groups: Ints | None = None,
) -> CleaningResult:
    """Weld points and split at junctions. Of overlapping curves, retain the thickest, then the longest.

    Crossings between two curves of `no_split_mask` are not joints, and neither are those of a strut.
    `strut_groups` is -1 for a cable, and equal for struts with equal properties. A strut outranks a cable.
    """
    tolerance = _resolve_tolerance(drawing, tolerance)
    curve_count = len(drawing.point_counts)
    rank = np.empty(curve_count, dtype=np.int64)
    keys = [-drawing.lengths] if thickness is None else [-drawing.lengths, -thickness]
    if strut_groups is not None:
        keys.append((strut_groups < 0).astype(np.float64))
    rank[np.lexsort(keys)] = np.arange(curve_count)
    changes: Changes = {"merged": np.empty((0, 3))}

    graph = _merge_duplicates(_weld_drawing(drawing, tolerance, changes), rank, changes)
    is_strut = np.zeros(len(graph.curve), dtype=bool)
    if strut_groups is not None:
        graph = merge_strut_segments(graph, strut_groups)
        is_strut = strut_groups[graph.curve] >= 0
    chord_deviation = np.minimum(
        graph.compute_chord_deviation(),
        np.maximum(2 * tolerance, _MAX_CHORD_DEVIATION * drawing.lengths[graph.curve]),
    )
    segments = Segments(graph.nodes, graph.connectivity, tolerance / 2 + chord_deviation)
    segment_indices, nodes = _find_t_junctions(graph, segments, is_strut, tolerance, changes)
    if split_crossings:
        is_sealed = (
            np.zeros(len(graph.connectivity), dtype=bool)
            if no_split_mask is None
            else no_split_mask[graph.curve]
        )
        pairs, positions = segments.find_crossings(is_sealed, tolerance / 2, MAX_THREADS)
        is_joint = ~is_strut[pairs].any(axis=1)
        pairs = pairs[is_joint]
        graph, joints = _find_or_add_nodes(graph, positions[is_joint], tolerance)
        crossing_nodes = np.append(joints, nodes[graph.is_sampled[nodes]])
        segment_indices, nodes = (
            np.append(segment_indices, pairs.ravel()),
            np.append(nodes, np.repeat(joints, 2)),
        )
    del segments
    if len(segment_indices):
        graph = _merge_duplicates(graph.split_segments(segment_indices, nodes), rank, changes)
    if split_crossings:
        # Samples of overlapping curves are incident too, but have degree 2 and are not junctions.
        changes["split_at_crossing"] = graph.nodes[
            sort_unique(crossing_nodes[graph.degree[crossing_nodes] > 2])
        ]

    anchors, unmatched_markers = np.zeros(len(graph.nodes), dtype=bool), markers.points
    if len(markers.points) or len(markers.triangles):
        search_radius = markers.distance or compute_near_miss_distance(
            graph.merge_into_threads(anchors, split_crossings)[2], tolerance
        )
        graph, anchors, unmatched_markers = _place_anchors(graph, markers, search_radius, tolerance)
    is_overshoot, tips = find_overshoots(graph, drawing.lengths, anchors, tolerance)
    changes["trimmed"] = graph.nodes[tips]
    threads, source, length = graph.select_segments(~is_overshoot).merge_into_threads(
        anchors, split_crossings
    )
    is_used = np.bincount(threads.ravel(), minlength=len(graph.nodes)) > 0
    return CleaningResult(
        graph.nodes[is_used],
        (np.cumsum(is_used) - 1)[threads],
        source,
        length,
        anchors[is_used],
        unmatched_markers,
        changes,
    )


def clean_graph(
    graph: Graph, anchors: Mask, markers: AnchorMarkers = _NO_MARKERS, *, kind: Ints | None = None
) -> CleaningResult:
    """Retain the explicit connectivity and every node, but delete zero-length and duplicate threads.

    Threads between the same nodes are duplicates only if their `kind` is equal.
    """
    _compute_median_length(graph.lengths)
    nodes, threads, anchors = graph.points, graph.threads, anchors.copy()
    is_zero = graph.lengths <= 4 * np.spacing(np.abs(nodes).max())
    changes: Changes = {"zero_length": nodes[threads[is_zero, 0]]}
    if is_zero.any():
        # Merge the two nodes of each zero-length thread.
        representative = find_representatives(threads[is_zero], np.ones(len(nodes)))
        anchors[representative[anchors]] = True
        is_representative = representative == np.arange(len(nodes))
        nodes, anchors, threads = (
            nodes[is_representative],
            anchors[is_representative],
            (np.cumsum(is_representative) - 1)[representative[threads]],
        )
    is_duplicate = find_duplicate_edges(threads, np.arange(len(threads)), kind) & ~is_zero
    changes["merged"] = nodes[threads[is_duplicate]].mean(axis=1)
    source = np.flatnonzero(~(is_zero | is_duplicate))
    threads, length = threads[source], graph.lengths[source]

    used_nodes = np.flatnonzero(np.bincount(threads.ravel()))
    is_marked, unmatched_markers = _match_markers(
        nodes[used_nodes], markers, markers.distance or compute_near_miss_distance(length, 0)
    )
    anchors[used_nodes[is_marked]] = True
    return CleaningResult(nodes, threads, source, length, anchors, unmatched_markers, changes)


def _compute_median_length(lengths: Floats) -> float:
    if not (lengths > 0).any():
        raise InputError("The web is empty: it has no threads of any length.")
    return float(np.median(lengths[lengths > 0]))


def _resolve_tolerance(drawing: Drawing, tolerance: float | None) -> float:
    median_length = _compute_median_length(drawing.lengths)
    tolerance = tolerance or compute_default_tolerance(drawing)
    if 2 * tolerance > median_length:
        raise InputError(
            f"The tolerance is {tolerance / median_length:.0%} of the median curve length, so welding "
            "would erase the web. Give a finer one with --tolerance.",
            "tolerance",
        )
    return max(tolerance, 8 * float(np.spacing(np.abs(drawing.points).max())))


def _weld_drawing(drawing: Drawing, tolerance: float, changes: Changes) -> SegmentGraph:
    points, is_vertex = drawing.points, ~drawing.is_sampled
    representative = weld_points(points, tolerance, np.where(is_vertex, 1.0, 1e-6))
    is_representative = representative == np.arange(len(points))
    node = (np.cumsum(is_representative) - 1)[representative]
    nodes = points[is_representative]
    is_moved = is_vertex & (compute_row_norms(points - nodes.take(node, 0)) > 1e-4 * tolerance)
    changes["welded"] = nodes[sort_unique(node[is_moved])]
    connectivity = np.column_stack([node[drawing.segment_start], node[drawing.segment_start + 1]])
    graph = SegmentGraph(
        nodes,
        np.bincount(node[is_vertex], minlength=len(nodes)) == 0,
        connectivity,
        drawing.segment_curve,
        drawing.arc_chord_ratio,
    )
    is_zero = connectivity[:, 0] == connectivity[:, 1]
    is_collapsed = np.bincount(graph.curve[~is_zero], minlength=len(drawing.point_counts)) == 0
    is_reported = (
        is_zero
        & is_vertex[drawing.segment_start]
        & (is_vertex[drawing.segment_start + 1] | is_collapsed[graph.curve])
    )
    changes["zero_length"] = nodes[connectivity[is_reported, 0]]
    if is_zero.all():
        raise InputError("The web is empty: welding left no threads. Give a finer --tolerance.", "tolerance")
    return graph.select_segments(~is_zero)


def _merge_duplicates(graph: SegmentGraph, rank: Ints, changes: Changes) -> SegmentGraph:
    is_duplicate = find_duplicate_edges(graph.connectivity, rank[graph.curve])
    if not is_duplicate.any():
        return graph
    # Report consecutive segments of one smooth curve once.
    is_continuation = np.append(
        False, is_duplicate[:-1] & graph.continues_curve & graph.is_sampled[graph.connectivity[1:, 0]]
    )
    changes["merged"] = np.vstack(
        [changes["merged"], graph.compute_midpoints(is_duplicate & ~is_continuation)]
    )
    return graph.select_segments(~is_duplicate)


def _find_t_junctions(
    graph: SegmentGraph, segments: Segments, is_strut: Mask, tolerance: float, changes: Changes
) -> tuple[Ints, Ints]:
    """Return (segment, node) for each node that lies on the interior of a segment."""
    used_nodes = np.flatnonzero(graph.degree)
    point, segment_indices, t, _ = segments.find_near_points(
        graph.nodes.take(used_nodes, 0), tolerance / 2, used_nodes
    )
    is_interior = (t > 0) & (t < 1)
    if is_strut.any():
        is_attachment = find_attachment_nodes(graph, np.ones_like(is_strut))
        is_interior &= ~is_strut[segment_indices] | is_attachment[used_nodes[point]]
    segment_indices, nodes = segment_indices[is_interior], used_nodes[point[is_interior]]
    if graph.is_sampled.any():
        segment_indices, nodes = _keep_nearest_incidence(graph, segments, segment_indices, nodes)
    changes["split_at_end"] = graph.nodes[sort_unique(nodes[~graph.is_sampled[nodes]])]
    return segment_indices, nodes


def _keep_nearest_incidence(
    graph: SegmentGraph, segments: Segments, segment_indices: Ints, nodes: Ints
) -> tuple[Ints, Ints]:
    """Where a node lies on both segments adjacent to a sample point, retain only the nearer segment."""
    order = np.lexsort((segment_indices, nodes))
    segment_indices, nodes = segment_indices[order], nodes[order]
    distances = segments.project_points(graph.nodes[nodes], segment_indices)[1]
    is_smooth_joint = np.append(graph.continues_curve & graph.is_sampled[graph.connectivity[1:, 0]], False)
    duplicate_rows = np.flatnonzero(
        (np.diff(nodes) == 0) & (np.diff(segment_indices) == 1) & is_smooth_joint[segment_indices[:-1]]
    )
    farther_rows = duplicate_rows + (distances[duplicate_rows + 1] > distances[duplicate_rows])
    return np.delete(segment_indices, farther_rows), np.delete(nodes, farther_rows)


def _find_or_add_nodes(graph: SegmentGraph, positions: Floats, tolerance: float) -> tuple[SegmentGraph, Ints]:
    """Return the graph and each position's node, adding nodes where none is within `tolerance`."""
    if not len(positions):
        return graph, np.empty(0, dtype=np.int64)
    representative = weld_points(positions, tolerance)
    is_representative = representative == np.arange(len(positions))
    distance, node = build_kd_tree(graph.nodes).query(
        positions[is_representative], distance_upper_bound=tolerance
    )
    is_new = np.isinf(distance)
    node[is_new] = len(graph.nodes) + np.arange(is_new.sum())
    return graph.with_added_nodes(positions[is_representative][is_new]), node[
        (np.cumsum(is_representative) - 1)[representative]
    ]


def _match_markers(nodes: Floats, markers: AnchorMarkers, search_radius: float) -> tuple[Mask, Floats]:
    """Return the mask of marked nodes, and the marker points that match no node."""
    is_marked = find_points_near_triangles(nodes, markers.triangles, search_radius)
    if not len(markers.points) or not len(nodes):
        return is_marked, markers.points
    distance, node = build_kd_tree(nodes).query(markers.points, distance_upper_bound=search_radius)
    is_marked[node[np.isfinite(distance)]] = True
    return is_marked, markers.points[np.isinf(distance)]


def _place_anchors(
    graph: SegmentGraph, markers: AnchorMarkers, search_radius: float, tolerance: float
) -> tuple[SegmentGraph, Mask, Floats]:
    """Mark the anchors. A marker point that is near no node but on a segment splits that segment."""
    degree = graph.degree
    candidates = np.flatnonzero((degree > 2) | ((degree > 0) & ~graph.is_sampled))
    is_marked, unmatched_markers = _match_markers(graph.nodes.take(candidates, 0), markers, search_radius)
    anchors = candidates[is_marked]
    if len(unmatched_markers):
        segments = Segments(graph.nodes, graph.connectivity, np.zeros(len(graph.connectivity)))
        point, segment_indices, t, distance = segments.find_near_points(
            unmatched_markers, search_radius, np.full(len(unmatched_markers), -1)
        )
        by_distance = np.lexsort((distance, point))
        nearest = by_distance[np.diff(point[by_distance], prepend=-1) != 0]
        segment_indices = segment_indices[nearest]
        positions = segments.starts[segment_indices] + t[nearest, None] * segments.vectors[segment_indices]
        graph, nodes = _find_or_add_nodes(graph, positions, tolerance)
        graph = graph.split_segments(segment_indices, nodes)
        anchors, unmatched_markers = np.append(anchors, nodes), np.delete(unmatched_markers, point, axis=0)
    return graph, np.bincount(anchors, minlength=len(graph.nodes)) > 0, unmatched_markers
