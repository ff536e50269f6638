"""A 3D plot of a web, with the changes from cleaning and the remaining defects."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go

from webcore.arrays import Floats
from webcore.io.metadata import build_material_labels
from webcore.reports.web_figure import THREAD_COLOR, build_line_trace, build_point_trace, plot_web
from webcore.units import get_si_factor
from webcore.web import Web

_MARKER_STYLES = {
    "welded": ("Welded", "#2a9d5c", "circle-open"),
    "zero_length": ("Zero length, dropped", "#7a5c3e", "x"),
    "merged": ("Repeats, merged", "#8e5bc0", "diamond"),
    "split_at_end": ("Split at an end", "#1f8fd6", "square"),
    "split_at_crossing": ("Joined at a crossing", "#17b0ad", "cross"),
    "trimmed": ("Overshoots, trimmed", "#c9a400", "diamond-open"),
    "near_misses": ("Near misses", "#f07800", "circle-open"),
    "loose_ends": ("Loose ends", "#e0679f", "square-open"),
    "unconnected_points": ("Unconnected points", "#9aa3ad", "circle"),
    "stray_anchor_points": ("Points that mark nothing", "#d1342f", "x"),
}
_MATERIAL_COLORS = (THREAD_COLOR, "#2c6fb0", "#3f8f4f", "#8a5a2b", "#7b4fa3", "#1b8a8f")


def plot_diagnostics(web: Web, positions_by_kind: Mapping[str, Floats]) -> go.Figure:
    """`positions_by_kind` maps each kind of change or defect to its positions, in metres."""
    component = web.label_connected_components()[web.threads[:, 0]]
    is_anchored = np.isin(component, web.label_connected_components()[web.anchors]) | (not web.anchors.any())
    material_indices = np.unique(web.material)
    if len(material_indices) == 1 and np.ptp(web.diameter) > 1e-6 * web.diameter.max():
        figure = plot_web(
            web, visible_threads=is_anchored, values=web.diameter / get_si_factor("mm"), label="Diameter (mm)"
        )
    else:
        labels = build_material_labels(web.materials)
        figure = plot_web(
            web,
            visible_threads=is_anchored & (web.material == material_indices[0]),
            name=labels[material_indices[0]] if len(material_indices) > 1 else "Threads",
        )
        for index, material in enumerate(material_indices[1:], 1):
            segments = web.nodes[web.threads[is_anchored & (web.material == material)]]
            figure.add_trace(
                build_line_trace(
                    segments, labels[material], _MATERIAL_COLORS[index % len(_MATERIAL_COLORS)], web.unit
                )
            )
    if not is_anchored.all():
        figure.add_trace(
            build_line_trace(
                web.nodes[web.threads[~is_anchored]], "Pieces with no anchor", "#f07800", web.unit, 4
            )
        )
    for kind, (name, color, symbol) in _MARKER_STYLES.items():
        if len(points := positions_by_kind.get(kind, ())):
            size = _select_marker_size(kind, symbol, len(points))
            figure.add_trace(
                build_point_trace(
                    np.asarray(points), f"{name} ({len(points):,})", color, web.unit, symbol, size
                )
            )
    return figure


def _select_marker_size(kind: str, symbol: str, point_count: int) -> int:
    if kind == "near_misses":
        return 9
    if symbol == "x" or point_count > 200:
        return 2
    return 3 if point_count > 20 else 5
