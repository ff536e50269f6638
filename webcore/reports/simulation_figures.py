"""Plots of a stretch, grip or shear test, by title."""

import numpy as np
import plotly.graph_objects as go

from webcore.arrays import Floats
from webcore.mechanics.boundary import build_boundary_conditions
from webcore.mechanics.node_stress import compute_node_stress
from webcore.mechanics.results import AxisResult, FailurePath, StrainResult
from webcore.mechanics.strain_test import state_at
from webcore.progress import Progress, ignore_progress
from webcore.reports.web_figure import build_line_trace, build_point_trace, plot_web
from webcore.units import format_number
from webcore.web import Web

AXIS_COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
LABEL_POSITIONS = ("top left", "top right", "bottom right", "bottom left", "middle left", "middle right")
"""One per axis, since a node may be a weak point of several axes."""
MUTED_COLOR = "#c3c9d1"
WEAK_POINT_COUNT = 10
MEGAPASCAL = 1e6


def format_direction(axis: AxisResult) -> str:
    """Such as 'along x'. A shear test's axes have two letters."""
    return f"along {axis.name}" if len(axis.name) == 1 else f"in {axis.name} shear"


def plot_strain_test(
    web: Web, result: StrainResult, progress: Progress = ignore_progress
) -> dict[str, go.Figure]:
    """Node stresses are those of the free nodes at each axis's peak force."""
    peak_states = [
        state_at(web, result, index, axis.tear.travel_at_peak, progress)
        for index, axis in enumerate(result.axes)
    ]
    is_free = [
        ~boundary.constrained & (web.degree > 0) for boundary in build_boundary_conditions(web, result.test)
    ]
    stresses = np.where(is_free, [compute_node_stress(web, state) for state in peak_states], np.nan)
    return {
        "Stress against strain": plot_stress_strain(web, result),
        "Threads broken": _plot_break_count(result),
        **{
            f"Order of breaking {format_direction(axis)}": _plot_break_order(web, axis.tear)
            for axis in result.axes
        },
        "Node stress at the peak": _plot_node_stress(result, stresses),
        "Weak points": _plot_weak_points(web, result, stresses),
    }


def plot_stress_strain(web: Web, result: StrainResult) -> go.Figure:
    unit = web.box.strength_unit
    chart = create_chart("Strain", f"Simulated stress ({unit})")
    for axis, color in zip(result.axes, AXIS_COLORS, strict=False):
        strength, toughness = format_number(axis.strength), format_number(axis.toughness)
        name = f"{axis.name}: {strength} {unit}, {toughness} {web.box.toughness_unit}"
        chart.add_scatter(
            x=axis.tear.travel, y=axis.stress, name=name, mode="lines", line={"color": color, "width": 1.5}
        )
    return chart.update_layout(showlegend=True, legend_title_text="Strength and toughness")


def create_chart(x_title: str, y_title: str) -> go.Figure:
    layout = {
        "template": "simple_white",
        "margin": {"t": 20},
        "xaxis": {"title": {"text": x_title}, "automargin": True},
        "yaxis": {"title": {"text": y_title}, "rangemode": "tozero", "automargin": True},
    }
    # Plotly would write a billion as 1B.
    return go.Figure(layout=layout).update_yaxes(exponentformat="power")


def _plot_break_count(result: StrainResult) -> go.Figure:
    chart = create_chart("Strain", "Threads broken")
    for axis, color in zip(result.axes, AXIS_COLORS, strict=False):
        chart.add_scatter(
            x=axis.tear.break_travel,
            y=np.arange(1, len(axis.tear.break_travel) + 1),
            customdata=axis.tear.broken_threads,
            name=axis.name,
            mode="lines",
            line={"color": color, "shape": "hv"},
            hovertemplate="Break %{y}: thread %{customdata} at strain %{x:.4g}",
        )
    return chart


def _plot_break_order(web: Web, path: FailurePath) -> go.Figure:
    order = np.zeros(len(web.threads))
    order[path.broken_threads] = np.arange(1, len(path.broken_threads) + 1)
    figure = plot_web(
        web,
        values=order,
        visible_threads=order > 0,
        name="Broken",
        label="Failure order",
        limits=(1, max(order.max(), 2)),
    )
    figure.data[0].update(line={"width": 6, "reversescale": True})
    figure.data[1].update(visible="legendonly")
    return figure.add_trace(
        build_line_trace(web.nodes[web.threads[order == 0]], "Intact", MUTED_COLOR, web.unit, 1.5)
    )


def _plot_node_stress(result: StrainResult, stresses: Floats) -> go.Figure:
    chart = create_chart("Von Mises stress at a free node (MPa)", "Nodes")
    edges = np.linspace(0, np.nan_to_num(stresses).max() or 1, 26)
    for axis, stress, color in zip(result.axes, stresses, AXIS_COLORS, strict=False):
        counts = np.histogram(stress[~np.isnan(stress)], edges)[0]
        bin_centers = (edges[1:] + edges[:-1]) / 2 / MEGAPASCAL
        nonzero_counts = np.where(counts, counts, np.nan)
        chart.add_scatter(
            x=bin_centers, y=nonzero_counts, name=axis.name, mode="lines+markers", line_color=color
        )
    chart.update_traces(line_width=1.5).update_xaxes(rangemode="tozero")
    return chart.update_yaxes(type="log", dtick="D2", minorloglabels="complete", exponentformat="none")


def _plot_weak_points(web: Web, result: StrainResult, stresses: Floats) -> go.Figure:
    figure = plot_web(web, color=MUTED_COLOR)
    figure.data[1].update(visible="legendonly")
    for axis, stress, color, label_position in zip(
        result.axes, stresses, AXIS_COLORS, LABEL_POSITIONS, strict=False
    ):
        nodes = np.argsort(-stress, kind="stable")[:WEAK_POINT_COUNT]
        nodes = nodes[stress[nodes] > 0]
        trace = build_point_trace(
            web.nodes[nodes], format_direction(axis).capitalize(), color, web.unit, size=6
        )
        trace.update(
            mode="markers+text",
            text=[str(rank) for rank in range(1, len(nodes) + 1)],
            textposition=label_position,
            textfont_color=color,
            hovertext=[f"Node {node}: {format_number(stress[node] / MEGAPASCAL)} MPa" for node in nodes],
            hoverinfo="text",
        )
        figure.add_trace(trace)
    return figure
