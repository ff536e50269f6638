"""The paper's figures of a design search (its Figs 8 to 10, S8 and S9), from every evaluated design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from webcore.design.strategies.paper import (
    PROPERTIES,
    EvaluationHistory,
    compute_length_bins,
    compute_length_histogram,
)
from webcore.reports.data_figures import (
    HIGHLIGHT_COLOR,
    create_subplots,
    plot_graph_statistics,
    set_axis_titles,
)
from webcore.reports.design_explorer import ADDED_COLOR, create_chart, format_metric_label, select_front_axes
from webcore.reports.graph_statistics import GraphStatistics
from webcore.reports.web_figure import THREAD_COLOR, build_line_trace, build_scene
from webcore.units import get_si_factor
from webcore.web import Web

EVALUATED_COLOR = "#8fb4d4"
MAX_PLOTTED_WEBS = 3


@dataclass(frozen=True, eq=False)
class SelectedDesign:
    name: str
    web: Web
    added_threads: int
    metrics: Mapping[str, float]


def plot_design_figures(
    history: EvaluationHistory,
    selection: Sequence[SelectedDesign],
    originals: Sequence[Web],
    objectives: Sequence[str],
    units: Mapping[str, str],
) -> dict[str, go.Figure]:
    """`selection` is the original, then the front."""
    source = _describe_source(history)
    x, y, *_ = select_front_axes(objectives, units)
    front = create_chart(format_metric_label(x, units), format_metric_label(y, units))
    front.add_traces(_build_scatter_traces(history, source, selection, x, y, show_legend=True))
    relations = create_subplots(1, 3)
    for column, pair in enumerate(combinations(PROPERTIES, 2), 1):
        relations.add_traces(
            _build_scatter_traces(history, source, selection, *pair, show_legend=column == 1), 1, column
        )
        set_axis_titles(relations, 1, column, *(format_metric_label(name, units) for name in pair))
    return {
        "Every evaluated design, and the front": front,
        f"The design space ({source})": _plot_design_space(history, units),
        f"Variables and properties in parallel ({source})": _plot_parallel_coordinates(history, units),
        "Designs on the front, with the added threads highlighted": _plot_added_threads(selection[1:]),
        "Thread lengths": _plot_thread_lengths(history, selection),
        "Relations between the properties": relations,
        "Graph statistics of the designs and the originals": _plot_statistics(
            originals, [design.web for design in selection[1:]]
        ),
    }


def _describe_source(history: EvaluationHistory) -> str:
    predicted_count, count = int(history.is_predicted.sum()), len(history.is_predicted)
    if 0 < predicted_count < count:
        return f"{predicted_count:,} predicted, {count - predicted_count:,} simulated"
    return "predicted" if predicted_count else "simulated"


def _plot_statistics(originals: Sequence[Web], designs: Sequence[Web]) -> go.Figure:
    if len(originals) > 1:
        return plot_graph_statistics(originals, designs)
    # One original has no distribution to draw.
    figure = create_subplots(1, 3)
    for name, webs, color in (("Original", originals, "black"), ("The front", designs, HIGHLIGHT_COLOR)):
        rows = [dict(GraphStatistics.from_web(web)) for web in webs]
        for column, pair in enumerate(combinations(GraphStatistics.model_fields, 2), 1):
            x, y = ([row[key] for row in rows] for key in pair)
            style = {"mode": "markers", "marker_color": color, "showlegend": column == 1}
            figure.add_scatter(x=x, y=y, name=name, legendgroup=name, row=1, col=column, **style)
            set_axis_titles(figure, 1, column, *pair)
    return figure


def _build_scatter_traces(
    history: EvaluationHistory,
    source: str,
    selection: Sequence[SelectedDesign],
    x: str,
    y: str,
    show_legend: bool,
) -> list[go.Scatter]:
    def build_trace(name: str, xs: object, ys: object, **marker: object) -> go.Scatter:
        return go.Scatter(
            x=xs, y=ys, name=name, legendgroup=name, showlegend=show_legend, mode="markers", marker=marker
        )

    xs, ys = ([design.metrics[name] for design in selection] for name in (x, y))
    label = f"All {len(history.seeds):,} ({source})"
    return [
        build_trace(label, history.metrics[x], history.metrics[y], color=EVALUATED_COLOR, size=4),
        build_trace("The front, simulated", xs[1:], ys[1:], color=HIGHLIGHT_COLOR, size=9),
        build_trace("Original, simulated", xs[:1], ys[:1], color="black", size=11, symbol="diamond"),
    ]


def _format_variable_labels(history: EvaluationHistory) -> list[str]:
    return [
        f"V{letter}: {name.replace('_', ' ')}" for letter, name in zip("abc", history.variables, strict=True)
    ]


def _create_scenes(titles: Sequence[str]) -> go.Figure:
    figure = make_subplots(
        1,
        len(titles),
        specs=[[{"type": "scene"}] * len(titles)],
        subplot_titles=titles,
        horizontal_spacing=0.01,
    )
    return figure.update_layout(template="none", margin={"l": 0, "r": 0, "t": 40, "b": 0}, showlegend=False)


def _plot_design_space(history: EvaluationHistory, units: Mapping[str, str]) -> go.Figure:
    figure = _create_scenes([format_metric_label(name, units) for name in PROPERTIES])
    coordinates = dict(zip("xyz", history.variables.values(), strict=True))
    for column, name in enumerate(PROPERTIES):
        color_bar = {"orientation": "h", "x": (column + 0.5) / 3, "y": 0, "len": 0.27, "thickness": 10}
        marker = {"size": 2.5, "color": history.metrics[name], "colorscale": "Viridis", "colorbar": color_bar}
        figure.add_trace(go.Scatter3d(**coordinates, mode="markers", marker=marker, name=name), 1, column + 1)
    titles = {
        f"{axis}axis_title_text": label
        for axis, label in zip("xyz", _format_variable_labels(history), strict=True)
    }
    return figure.update_scenes(**titles, aspectmode="cube", camera_eye={"x": 2.3, "y": -2.6, "z": 1.4})


def _plot_parallel_coordinates(history: EvaluationHistory, units: Mapping[str, str]) -> go.Figure:
    columns = dict(zip(_format_variable_labels(history), history.variables.values(), strict=True))
    columns |= {format_metric_label(name, units): history.metrics[name] for name in PROPERTIES}
    lines = go.Parcoords(
        dimensions=[{"label": label, "values": values} for label, values in columns.items()],
        line={"color": history.metrics["strength"], "colorscale": "Viridis"},
    )
    return go.Figure(lines, {"template": "none", "margin": {"t": 60, "b": 30}})


def _plot_added_threads(front: Sequence[SelectedDesign]) -> go.Figure:
    plotted_designs = [
        front[index]
        for index in np.unique(np.linspace(0, len(front) - 1, MAX_PLOTTED_WEBS).round().astype(int))
    ]
    figure = _create_scenes([f"{design.name}: {design.added_threads} added" for design in plotted_designs])
    for column, design in enumerate(plotted_designs, 1):
        web, layout = design.web, build_scene(design.web)
        original_segments, added_segments = np.split(
            web.nodes[web.threads], [len(web.threads) - design.added_threads]
        )
        figure.add_trace(build_line_trace(original_segments, "Kept", THREAD_COLOR, web.unit, 1.5), 1, column)
        figure.add_trace(build_line_trace(added_segments, "Added", ADDED_COLOR, web.unit, 3), 1, column)
        layout["camera"]["eye"] = {axis: 1.4 * value for axis, value in layout["camera"]["eye"].items()}
        figure.update_scenes(layout, row=1, col=column)
    return figure


def _plot_thread_lengths(history: EvaluationHistory, selection: Sequence[SelectedDesign]) -> go.Figure:
    original = selection[0].web
    bins = compute_length_bins(original) / get_si_factor(original.unit)
    figure = create_chart(f"Thread length ({original.unit})", "Fraction of the threads")
    for name, counts, color in (
        ("Original", compute_length_histogram(original, original), "black"),
        ("Every evaluated design", history.length_counts, EVALUATED_COLOR),
        (
            "The front",
            np.sum([compute_length_histogram(design.web, original) for design in selection[1:]], axis=0),
            HIGHLIGHT_COLOR,
        ),
    ):
        line = {"color": color, "shape": "hvh"}
        figure.add_scatter(
            x=np.sqrt(bins[1:] * bins[:-1]), y=counts / counts.sum(), name=name, mode="lines", line=line
        )
    return figure.update_xaxes(type="log", dtick="D2")
