"""An interactive Pareto front: clicking a point shows that design beside the original."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, pairwise
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from webcore.arrays import Floats
from webcore.design.verification import VerifiedDesign
from webcore.mechanics.results import StrainResult
from webcore.reports.page import (
    Html,
    render_figure,
    render_heading,
    render_paragraph,
    render_template,
    serialize_plot_data,
)
from webcore.reports.simulation_figures import AXIS_COLORS
from webcore.reports.web_figure import ANCHOR_COLOR, build_line_trace, build_point_trace, build_scene
from webcore.units import format_number, get_si_factor

MAX_DIAMETER_BINS = 7
DIAMETER_COLORS = ["rgb(185, 198, 212)", "rgb(60, 110, 165)", "rgb(12, 22, 48)"]
ADDED_COLOR, DESIGN_COLOR, ORIGINAL_COLOR = "#f07800", "#0072b2", "#7d8791"


@dataclass(frozen=True, eq=False)
class ExplorerEntry:
    name: str
    role: str
    verified: VerifiedDesign
    added_threads: int
    """The added threads are the web's last."""


def render_explorer(
    entries: Sequence[ExplorerEntry], objectives: Sequence[str], units: Mapping[str, str]
) -> list[Html]:
    """The first entry is the original."""
    original, bin_edges = entries[0], _compute_diameter_bins(entries)
    titles = [f"{entry.name}: {entry.role}".removesuffix(": ") for entry in entries]
    designs = [
        {
            "title": title,
            "web": _build_web_view(entry, bin_edges),
            "curves": _build_curve_traces(entry, entry is original),
        }
        for title, entry in zip(titles, entries, strict=True)
    ]
    initial_index = next((index for index, entry in enumerate(entries) if "balanced" in entry.role), 1)
    explorer = render_template(
        "design_explorer.html",
        titles=titles,
        front=render_figure(_plot_front(entries, objectives, units), 420),
        curves=render_figure(_create_curve_chart(original), 420),
        data=serialize_plot_data({"designs": designs, "initialIndex": initial_index}),
    )
    return [
        render_heading("The front"),
        render_paragraph(
            "Click a point to see that design. The bars are one standard deviation over its re-tests."
        ),
        explorer,
    ]


def format_metric_label(name: str, units: Mapping[str, str]) -> str:
    return f"{name.replace('_', ' ')} ({units[name]})".removesuffix(" (1)")


def select_front_axes(objectives: Sequence[str], units: Mapping[str, str]) -> list[str]:
    """Return the metrics to plot. A single objective is paired with its most likely trade-off."""
    candidates = [
        name for name in ("sag", "strength", "toughness") if name in units and name not in objectives
    ]
    return (
        list(objectives) if len(objectives) > 1 else [objectives[0], candidates[0] if candidates else "mass"]
    )


def create_chart(x_title: str, y_title: str) -> go.Figure:
    layout = {
        "template": "simple_white",
        "margin": {"t": 45, "r": 10, "b": 50, "l": 65},
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
        "xaxis": {"title": {"text": x_title}, "exponentformat": "power"},
        "yaxis": {"title": {"text": y_title}, "exponentformat": "power"},
    }
    return go.Figure(layout=layout)


def _plot_front(
    entries: Sequence[ExplorerEntry], objectives: Sequence[str], units: Mapping[str, str]
) -> go.Figure:
    names = select_front_axes(objectives, units)
    plot = create_chart(*(f"Simulated {format_metric_label(name, units)}" for name in names[:2]))
    base_metrics = entries[0].verified.metrics
    for indices, name, marker in (
        (range(1, len(entries)), "Designs", {"color": DESIGN_COLOR, "size": 12}),
        (range(1), "Original", {"color": ORIGINAL_COLOR, "size": 12, "symbol": "diamond"}),
    ):
        group = [entries[index] for index in indices]
        x, y, *color_values = ([entry.verified.metrics[key] for entry in group] for key in names)
        if color_values and name == "Designs":
            colorbar = {
                "title": {"text": format_metric_label(names[2], units), "side": "right"},
                "thickness": 12,
            }
            marker = {"color": color_values[0], "size": 12, "colorscale": "Viridis", "colorbar": colorbar}
        error_bars = {
            f"error_{axis}": {
                "array": [entry.verified.metric_std.get(key, 0) for entry in group],
                "color": ORIGINAL_COLOR,
                "thickness": 1,
            }
            for axis, key in zip("xy", names, strict=False)
        }
        plot.add_scatter(
            x=x,
            y=y,
            name=name,
            mode="markers",
            marker=marker,
            customdata=list(indices),
            hovertext=[_format_hover_text(entry, names, base_metrics, units) for entry in group],
            hoverinfo="text",
            **error_bars,
        )
    selection_marker = {"size": 22, "symbol": "circle-open", "color": ADDED_COLOR, "line": {"width": 2}}
    plot.add_scatter(x=[], y=[], name="Shown", mode="markers", marker=selection_marker, hoverinfo="skip")
    return plot.update_xaxes(rangemode="tozero").update_yaxes(rangemode="tozero")


def _format_hover_text(
    entry: ExplorerEntry, names: Sequence[str], base_metrics: Mapping[str, float], units: Mapping[str, str]
) -> str:
    metrics = entry.verified.metrics
    lines = [
        f"{format_metric_label(name, units)}: {format_number(metrics[name])}"
        + (f", x{metrics[name] / base_metrics[name]:.2f}" if base_metrics[name] else "")
        for name in dict.fromkeys([*names, "mass"])
    ]
    return "<br>".join([f"<b>{entry.name}</b> {entry.role}", *lines])


def _compute_diameter_bins(entries: Sequence[ExplorerEntry]) -> Floats:
    """Return the bin edges. With at most `MAX_DIAMETER_BINS` diameters, each has its own bin."""
    diameters = np.unique(np.concatenate([entry.verified.web.diameter for entry in entries]))
    if len(diameters) <= MAX_DIAMETER_BINS:
        return np.append(diameters, diameters[-1] * 1.001)
    return np.geomspace(diameters[0], diameters[-1] * 1.001, MAX_DIAMETER_BINS + 1)


def _build_web_view(entry: ExplorerEntry, bin_edges: Floats) -> dict[str, Any]:
    web = entry.verified.web
    is_added = np.arange(len(web.threads)) >= len(web.threads) - entry.added_threads
    unit = "um" if bin_edges[-1] < 1e-4 else "mm"
    shades = np.linspace(0, 1, len(bin_edges) - 1) if len(bin_edges) > 2 else np.array([0.6])
    traces: list[go.Scatter3d] = []
    for (low, high), shade in zip(pairwise(bin_edges), shades, strict=True):
        is_in_bin = (web.diameter >= low) & (web.diameter < high)
        for added, color in ((False, sample_colorscale(DIAMETER_COLORS, [shade])[0]), (True, ADDED_COLOR)):
            is_selected = is_in_bin & (is_added == added)
            if not is_selected.any():
                continue
            bound_labels = (
                f"{size / get_si_factor(unit):.3g}" for size in np.sort(web.diameter[is_selected])[[0, -1]]
            )
            name = "Added" if added else f"{'-'.join(dict.fromkeys(bound_labels))} {unit}"
            trace = build_line_trace(
                web.nodes[web.threads[is_selected]], name, color, web.unit, 1.5 + 6 * shade**1.5
            )
            is_duplicate = any(previous_trace.name == name for previous_trace in traces)
            traces.append(trace.update(legendgroup=name, showlegend=not is_duplicate, legendrank=1 + added))
    traces.append(build_point_trace(web.nodes[web.anchors], "Anchors", ANCHOR_COLOR, web.unit, size=2))
    layout: dict[str, Any] = {
        "scene": build_scene(web),
        "template": "none",
        "margin": {"l": 0, "r": 0, "t": 0, "b": 70, "autoexpand": False},
        "legend": {"orientation": "h", "y": 0, "yanchor": "top", "yref": "paper", "font": {"size": 11}},
    }
    layout["scene"]["camera"]["center"] = {"x": 0, "y": 0, "z": 0 if web.box.is_flat else -0.15}
    return dict(go.Figure(traces, layout).to_plotly_json())


def _create_curve_chart(original: ExplorerEntry) -> go.Figure:
    web, result = original.verified.web, original.verified.result
    if isinstance(result, StrainResult):
        return create_chart("Strain", f"Simulated stress ({web.box.strength_unit})")
    if result and result.push:
        return create_chart(f"Deflection ({web.unit})", "Simulated load (N)")
    return create_chart("Threads, by decreasing utilisation", "Simulated tension / strength at the joints")


def _build_curve_traces(entry: ExplorerEntry, is_baseline: bool) -> list[dict[str, Any]]:
    web, result = entry.verified.web, entry.verified.result
    assert result is not None
    if isinstance(result, StrainResult):
        lines = {f" {axis.name}": (axis.tear.travel, axis.stress) for axis in result.axes}
    elif result.push:
        lines = {"": (result.push.travel / get_si_factor(web.unit), result.push.force)}
    else:
        lines = {"": (np.arange(1.0, len(web.threads) + 1), np.sort(result.utilisation)[::-1])}
    traces = [
        go.Scatter(
            x=x.astype(np.float32),
            y=y.astype(np.float32),
            name=f"{entry.name}{axis}",
            mode="lines",
            opacity=0.55 if is_baseline else 1,
            line={
                "color": color,
                "width": 1.2 if is_baseline else 1.8,
                "dash": "dot" if is_baseline else "solid",
            },
        )
        for (axis, (x, y)), color in zip(lines.items(), cycle(AXIS_COLORS))
    ]
    return list(go.Figure(traces).to_plotly_json()["data"])
