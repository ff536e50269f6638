"""Plots of a data set: labels, thread lengths, graph statistics and node stresses."""

from collections.abc import Mapping, Sequence
from itertools import combinations, cycle

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative
from plotly.subplots import make_subplots
from scipy.stats import gaussian_kde

from webcore.arrays import Floats, Ints
from webcore.learning.data.dataset import Sample
from webcore.reports.graph_statistics import GraphStatistics
from webcore.reports.page import escape_plot_text
from webcore.web import Web

COLORS = qualitative.D3
HIGHLIGHT_COLOR = "crimson"


def create_subplots(rows: int, columns: int, titles: Sequence[str] = ()) -> go.Figure:
    figure = make_subplots(
        rows, columns, subplot_titles=titles, horizontal_spacing=0.08, vertical_spacing=0.28 / rows
    )
    figure.update_annotations(font_size=13)
    figure.update_xaxes(title_standoff=4).update_yaxes(title_standoff=4)
    legend = {"orientation": "h", "yref": "container", "y": 0.995, "yanchor": "top"}
    return figure.update_layout(
        template="simple_white", margin={"t": 60, "b": 45, "l": 55, "r": 10}, legend=legend
    )


def set_axis_titles(figure: go.Figure, row: int, column: int, x: str, y: str) -> None:
    figure.update_xaxes(title_text=x, row=row, col=column)
    figure.update_yaxes(title_text=y, row=row, col=column)


def format_axis_label(name: str, unit: str) -> str:
    return escape_plot_text(f"{name} ({unit})" if unit else name)


def plot_distributions(sample_sets: Mapping[str, Sequence[Sample]]) -> go.Figure:
    """Plot strength, toughness, toughness against strength, and thread length."""
    figure = create_subplots(1, 4)
    for (name, samples), color in zip(sample_sets.items(), cycle(COLORS)):
        style = {"name": escape_plot_text(name), "legendgroup": name, "marker_color": color}
        strength, toughness = (
            [sample.labels[key] for sample in samples] for key in ("strength", "toughness")
        )
        for column, values in enumerate((strength, toughness), start=1):
            histogram = go.Histogram(x=values, opacity=0.6, bingroup=str(column), showlegend=False, **style)
            figure.add_trace(histogram, 1, column)
        figure.add_trace(go.Scatter(x=strength, y=toughness, mode="markers", marker_size=5, **style), 1, 3)
        density, edges = np.histogram(
            np.concatenate([1e3 * sample.web.chord for sample in samples]), 40, density=True
        )
        figure.add_trace(
            go.Scatter(x=(edges[1:] + edges[:-1]) / 2, y=density, showlegend=False, **style), 1, 4
        )
        labels = [format_axis_label(key, samples[0].record.units[key]) for key in ("strength", "toughness")]
    axes = [(labels[0], "webs"), (labels[1], "webs"), labels, ("thread length (mm)", "density (1/mm)")]
    for column, (x, y) in enumerate(axes, start=1):
        set_axis_titles(figure, 1, column, x, y)
    return figure.update_layout(barmode="overlay")


def plot_graph_statistics(
    webs: Sequence[Web], highlighted_webs: Sequence[Web] = (), highlight_name: str = "Designs"
) -> go.Figure:
    """Plot kernel density estimates and pairwise scatter plots of the graph statistics of `webs`."""
    names = list(GraphStatistics.model_fields)
    values, highlighted_values = (
        np.array([[value for _, value in GraphStatistics.from_web(web)] for web in group]).reshape(
            -1, len(names)
        )
        for group in (webs, highlighted_webs)
    )
    figure = create_subplots(2, 3)
    default_style = {"name": "Webs", "legendgroup": "webs", "marker_color": COLORS[0]}
    highlight_style = {
        "name": escape_plot_text(highlight_name),
        "legendgroup": "marked",
        "marker_color": HIGHLIGHT_COLOR,
        "mode": "markers",
    }
    for index, name in enumerate(names):
        column, all_values = values[:, index], np.append(values[:, index], highlighted_values[:, index])
        heights = np.zeros(len(highlighted_values))
        if np.ptp(column) > 1e-12:
            density_estimate = gaussian_kde(column)
            grid = np.linspace(all_values.min() - column.std(), all_values.max() + column.std(), 150)
            figure.add_trace(
                go.Scatter(x=grid, y=density_estimate(grid), showlegend=False, **default_style), 1, index + 1
            )
            heights = density_estimate(highlighted_values[:, index])
        figure.add_trace(
            go.Scatter(x=highlighted_values[:, index], y=heights, showlegend=False, **highlight_style),
            1,
            index + 1,
        )
        set_axis_titles(figure, 1, index + 1, name, "estimated frequency")
    for column_number, (x, y) in enumerate(combinations(range(len(names)), 2), start=1):
        show_legend = column_number == 1 and len(highlighted_values) > 0
        points = go.Scatter(
            x=values[:, x],
            y=values[:, y],
            mode="markers",
            marker_size=5,
            showlegend=show_legend,
            **default_style,
        )
        figure.add_trace(points, 2, column_number)
        figure.add_trace(
            go.Scatter(
                x=highlighted_values[:, x],
                y=highlighted_values[:, y],
                showlegend=show_legend,
                **highlight_style,
            ),
            2,
            column_number,
        )
        set_axis_titles(figure, 2, column_number, names[x], names[y])
    return figure


def plot_stress_by_degree(degree: Ints, stress: Mapping[str, Floats], unit: str) -> go.Figure:
    """`stress` maps each tested axis to the nodes' stresses."""
    figure = create_subplots(1, 2)
    for (axis, values), color in zip(stress.items(), cycle(COLORS)):
        style = {"name": f"Pulled along {axis}", "legendgroup": axis, "marker_color": color}
        figure.add_trace(
            go.Histogram(x=values, opacity=0.5, bingroup="stress", showlegend=False, **style), 1, 1
        )
        figure.add_trace(go.Box(x=degree, y=values, marker_size=3, **style), 1, 2)
    set_axis_titles(figure, 1, 1, format_axis_label("von Mises stress", unit), "nodes")
    set_axis_titles(figure, 1, 2, "degree", format_axis_label("von Mises stress", unit))
    figure.update_xaxes(exponentformat="SI").update_yaxes(exponentformat="SI")
    return figure.update_layout(barmode="overlay", boxmode="group")
