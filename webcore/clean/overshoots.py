"""Distinguishes overshoots from the end segments that anchor a net."""

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.clean.segment_graph import SegmentGraph, find_runs
from webcore.geometry.spatial_index import build_kd_tree
from webcore.geometry.vectors import compute_row_norms
from webcore.progress import check_cancelled

MAX_CURVE_FRACTION = 0.02
MAX_MESH_FRACTION = 0.25
MAX_UNIFORM_MESH_FRACTION = 0.09
"""The limit for a regular row of loose ends, if no row has longer ones."""
_FIT_POINT_COUNT = 6
_NEIGHBOR_COUNT = 16
_FIT_TOLERANCE = 0.01
"""A fraction of the median length of the fitted end segments."""


def find_overshoots(
    graph: SegmentGraph, curve_lengths: Floats, anchors: Mask, tolerance: float
) -> tuple[Mask, Ints]:
    """Return a mask of the segments to trim, and the end node of each overshoot.

    An overshoot extends past a junction or an anchor, is short relative to both its curve and that
    curve's mesh size, and does not end on the outline of a regular net.
    """
    degree, joints = graph.degree, graph.connectivity[1:, 0]
    first, last, run = find_runs(graph.continues_curve & (degree[joints] == 2) & ~anchors[joints])
    connectivity = np.column_stack([graph.connectivity[first, 0], graph.connectivity[last, 1]])
    lengths, curve = (
        np.bincount(run, compute_row_norms(graph.vectors) * graph.arc_chord_ratio),
        graph.curve[first],
    )
    is_tip = (degree[connectivity] == 1) & ((degree >= 3) | anchors)[connectivity[:, ::-1]]
    end_runs, side = np.nonzero(is_tip)
    tips = connectivity[end_runs, side]

    is_overshoot = ~anchors[tips] & (lengths[end_runs] < MAX_CURVE_FRACTION * curve_lengths[curve[end_runs]])
    if is_overshoot.any():
        mesh_fraction = lengths[end_runs] / _measure_mesh_sizes(lengths, curve, end_runs, side, curve_lengths)
        is_long = ~is_overshoot | (mesh_fraction >= MAX_MESH_FRACTION)
        is_overshoot = ~is_long
        on_outline = _find_outline_tips(graph.nodes[tips], lengths[end_runs], is_overshoot, tolerance)
        if (on_outline & is_long).any():
            is_overshoot &= ~on_outline
        else:
            is_overshoot &= ~on_outline | (mesh_fraction < MAX_UNIFORM_MESH_FRACTION)
    is_trimmed = np.zeros(len(first), dtype=bool)
    is_trimmed[end_runs[is_overshoot]] = True
    return is_trimmed[run], tips[is_overshoot]


def _measure_mesh_sizes(
    lengths: Floats, curve: Ints, end_runs: Ints, side: Ints, curve_lengths: Floats
) -> Floats:
    """For each end run, the length of the adjacent thread on its curve, or the curve's mean if longer."""
    inner_lengths = lengths.copy()
    inner_lengths[end_runs] = 0
    mean = np.bincount(curve, inner_lengths) / np.maximum(np.bincount(curve, inner_lengths > 0), 1)
    adjacent = np.clip(end_runs + 1 - 2 * side, 0, len(lengths) - 1)
    sizes = np.maximum(inner_lengths[adjacent] * (curve[adjacent] == curve[end_runs]), mean[curve[end_runs]])
    return np.where(sizes > 0, sizes, curve_lengths[curve[end_runs]])


def _find_outline_tips(points: Floats, lengths: Floats, is_candidate: Mask, tolerance: float) -> Mask:
    """Mark the points on a line or parabola through `_FIT_POINT_COUNT` neighboring points.

    A net that is cut to an outline has its ends on such curves; accidental overshoots scatter.
    """
    on_outline = np.zeros(len(points), dtype=bool)
    if len(points) < _FIT_POINT_COUNT or not is_candidate.any():
        return on_outline
    tree, neighbor_count = build_kd_tree(points), min(_NEIGHBOR_COUNT, len(points))
    centers = np.unique(tree.query(points[is_candidate], neighbor_count)[1])
    for batch in np.array_split(centers, len(centers) // 20_000 + 1):
        check_cancelled()
        groups = tree.query(points[batch], neighbor_count)[1]
        limits = np.maximum(_FIT_TOLERANCE * np.median(lengths[groups[:, :_FIT_POINT_COUNT]], 1), tolerance)
        # The fit is extrapolated to the other neighbors, to reach the ends next to a corner.
        is_on_fit = _compute_fit_residuals(points[groups]) <= limits[:, None]
        is_smooth = is_on_fit[:, :_FIT_POINT_COUNT].all(axis=1)
        on_outline[groups[is_on_fit & is_smooth[:, None]]] = True
    return on_outline


def _compute_fit_residuals(groups: Floats) -> Floats:
    """(groups, points): distances from the parabola fitted to the first points of each group."""
    offsets = groups - groups[:, :_FIT_POINT_COUNT].mean(axis=1, keepdims=True)
    fit_points = offsets[:, :_FIT_POINT_COUNT]
    local = offsets @ np.linalg.eigh(fit_points.mT @ fit_points)[1]
    transverse, axial = local[..., :2], local[..., 2:]
    powers = (axial / np.abs(axial[:, :_FIT_POINT_COUNT]).max(axis=1, keepdims=True)) ** np.arange(3)
    design_matrix = powers[:, :_FIT_POINT_COUNT]
    coefficients = np.linalg.solve(
        design_matrix.mT @ design_matrix + 1e-12 * np.eye(3),
        design_matrix.mT @ transverse[:, :_FIT_POINT_COUNT],
    )
    return np.asarray(np.linalg.norm(transverse - powers @ coefficients, axis=2))
