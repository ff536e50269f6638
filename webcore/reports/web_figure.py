"""A web as Plotly traces. Positions are given in metres and shown in the web's unit."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from webcore.arrays import Floats, Mask
from webcore.io.colors import COLOR_RAMP
from webcore.mechanics.loading.results import ThreadShapes
from webcore.reports.page import escape_plot_text
from webcore.units import get_si_factor
from webcore.web import Web

THREAD_COLOR = "#3b4a5c"
ANCHOR_COLOR = "#d1342f"
STRUT_WIDTH = 12
COLOR_SCALE = [f"rgb{color}" for color in COLOR_RAMP]


def build_web_traces(
    web: Web,
    *,
    positions: Floats | None = None,
    shapes: ThreadShapes | None = None,
    values: Floats | None = None,
    label: str = "",
    name: str = "Threads",
    color: str | None = None,
    visible_threads: Mask | None = None,
    unit: str | None = None,
    limits: tuple[float, float] | None = None,
) -> list[go.Scatter3d]:
    """Return the traces of the threads, colored by `values` if provided, and of the anchors.

    `shapes` replaces the straight lines between `positions`.
    """
    unit = unit or web.unit
    nodes = web.nodes if positions is None else positions
    is_visible = np.ones(len(web.threads), dtype=bool) if visible_threads is None else visible_threads
    if shapes is None:
        threads = build_line_trace(nodes[web.threads[is_visible]], name, color or THREAD_COLOR, unit)
    else:
        threads = build_polyline_trace(shapes, is_visible, name, color or THREAD_COLOR, unit)
    if values is not None:
        min_value, max_value = limits or (float(np.min(values)), float(np.max(values)))
        vertex_counts = 2 if shapes is None else np.diff(shapes.offsets)[is_visible]
        threads.update(
            line={
                "color": np.repeat(values[is_visible], vertex_counts + 1).astype(np.float32),
                "colorscale": COLOR_SCALE,
                "cmin": min_value,
                "cmax": max_value,
                "colorbar": {
                    "title": {"text": escape_plot_text(label), "side": "right"},
                    "len": 0.6,
                    "thickness": 14,
                },
                "showscale": True,
            },
            hovertemplate=f"{escape_plot_text(label)} %{{line.color:.4g}}<extra></extra>",
        )
    return [threads, build_point_trace(nodes[web.anchors], "Anchors", ANCHOR_COLOR, unit)]


def build_line_trace(segments: Floats, name: str, color: str, unit: str, width: float = 2.5) -> go.Scatter3d:
    """Return a trace of disjoint lines. `segments` has shape (line_count, 2, 3)."""
    gaps = np.full((len(segments), 1, 3), np.nan)
    return _create_line_trace(
        np.concatenate([segments, gaps], axis=1).reshape(-1, 3), name, color, unit, width
    )


def build_polyline_trace(
    shapes: ThreadShapes, is_visible: Mask, name: str, color: str, unit: str, width: float = 2.5
) -> go.Scatter3d:
    """Return a trace of the polylines of the threads in `is_visible`."""
    vertex_counts = np.diff(shapes.offsets)
    vertices = shapes.vertices[np.repeat(is_visible, vertex_counts)]
    points = np.insert(vertices, np.cumsum(vertex_counts[is_visible]), np.nan, axis=0)
    return _create_line_trace(points, name, color, unit, width)


def _create_line_trace(points: Floats, name: str, color: str, unit: str, width: float) -> go.Scatter3d:
    """A row of NaN in `points` ends a line."""
    return go.Scatter3d(
        **_build_coordinates(points, unit),
        mode="lines",
        name=escape_plot_text(name),
        line={"color": color, "width": width},
    )


def build_point_trace(
    points: Floats, name: str, color: str, unit: str, symbol: str = "circle", size: float = 3
) -> go.Scatter3d:
    marker = {"color": color, "size": size, "symbol": symbol}
    return go.Scatter3d(
        **_build_coordinates(points, unit), mode="markers", name=escape_plot_text(name), marker=marker
    )


def build_scene(web: Web, unit: str | None = None) -> dict[str, Any]:
    """Return a scene with equal axis scales. A flat web is viewed along its normal."""
    unit = unit or web.unit
    used_positions = web.nodes[web.degree > 0] / get_si_factor(unit)
    extent = np.ptp(used_positions, axis=0)
    layout: dict[str, Any] = {
        f"{axis}axis": {
            "title": {"text": f"{axis} ({unit})"},
            "showbackground": False,
            "zeroline": False,
            "tickangle": 0,
            "gridcolor": "#e3e7ec",
        }
        for axis in "xyz"
    }
    layout |= {"aspectmode": "data", "camera": {"eye": {"x": 1.35, "y": -1.6, "z": 0.9}}}
    if web.box.is_flat:
        normal = int(extent.argmin())
        # Plotly scales a scene by the geometric mean of its sides, which is degenerate for a flat web.
        sides = np.maximum(extent / extent.max(), 0.02)
        eye = np.array([(2.15, 0, 0.3), (0, -2.15, 0.3), (0, -0.3, 2.15)][normal])
        layout |= {
            "aspectmode": "manual",
            "aspectratio": dict(zip("xyz", (1.3 * sides).tolist(), strict=True)),
            "camera": {"eye": dict(zip("xyz", eye.tolist(), strict=True))},
        }
        layout[f"{'xyz'[normal]}axis"]["visible"] = bool(sides[normal] > 0.02)
    return layout


def plot_web(web: Web, **style: Any) -> go.Figure:
    """`style` holds the keyword arguments of `build_web_traces`."""
    layout = {
        "scene": build_scene(web, style.get("unit")),
        "template": "none",
        "margin": {"l": 0, "r": 0, "t": 10, "b": 0},
        "legend": {"orientation": "h", "x": 0, "y": 1, "itemsizing": "constant"},
    }
    traces = build_web_traces(web, **style)
    if web.has_struts:
        style.update(visible_threads=web.is_strut, name="Struts")
        struts = build_web_traces(web, **style)[0]
        traces.append(struts.update(line={"width": STRUT_WIDTH, "showscale": False}))
    return go.Figure(traces, layout)


def _build_coordinates(points: Floats, unit: str) -> dict[str, Any]:
    values: Any = np.reshape(points, (-1, 3)) / get_si_factor(unit)
    finite_values = values[~np.isnan(values[:, 0])]
    # float32 halves the page size, but is too imprecise far from the origin.
    if len(finite_values) and np.abs(finite_values).max() < 100 * np.ptp(finite_values, axis=0).max():
        values = values.astype(np.float32)
    return {axis: np.ascontiguousarray(values[:, index]) for index, axis in enumerate("xyz")}
