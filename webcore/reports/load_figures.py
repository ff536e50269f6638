"""Plots of a load test, by title."""

from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go

from webcore.arrays import Floats
from webcore.io.colors import HIGHLIGHT_COLOR
from webcore.io.load_markers import list_load_markers
from webcore.mechanics.loading.results import CaseResult, FirstBreak, LoadResult
from webcore.mechanics.results import FailurePath
from webcore.reports.page import escape_plot_text
from webcore.reports.simulation_figures import AXIS_COLORS, MUTED_COLOR, create_chart
from webcore.reports.web_figure import (
    STRUT_WIDTH,
    build_line_trace,
    build_point_trace,
    build_polyline_trace,
    plot_web,
)
from webcore.units import get_si_factor
from webcore.web import Web

MARKER_COLOR = "#111111"
HIGHLIGHT_CSS_COLOR = f"rgb{HIGHLIGHT_COLOR}"
MAX_LABELED_BARS = 24


@dataclass(frozen=True)
class WorstReaction:
    """An anchor's largest reaction over all cases and load positions."""

    node: int
    force: float
    """N."""
    case: str
    load_position: str
    """Formatted in the web's unit; empty without a moving load."""


def plot_load_test(web: Web, result: LoadResult) -> dict[str, go.Figure]:
    case = min(result.cases, key=lambda case: case.safety_factor)
    figures = {}
    if result.push and result.first_break:
        figures["Load against deflection"] = _plot_push(web, result.push, result.first_break)
    title = f"Deformed shape under the least safe loading: {case.name}".removesuffix(": ")
    utilization_label = "Force / capacity" if web.has_struts else "Tension / strength at the joints"
    return figures | {
        title: _plot_deformed_shape(web, case),
        "Worst tension in each thread": _plot_envelope(
            web, case, result.worst_tension, "Tension (N)", result.worst_tension.max()
        ),
        "Utilisation": _plot_envelope(web, case, result.utilisation, utilization_label, 1),
        "Worst reaction at each anchor": _plot_reactions(list_worst_reactions(web, result)),
    }


def list_worst_reactions(web: Web, result: LoadResult) -> list[WorstReaction]:
    anchors = np.flatnonzero(web.anchors & (web.degree > 0))
    forces = np.array([np.linalg.norm(case.envelope.reactions[anchors], axis=1) for case in result.cases])
    reactions = []
    for node, case_index, force in zip(anchors, forces.argmax(axis=0), forces.max(axis=0), strict=True):
        case = result.cases[case_index]
        position = _format_position(case.envelope.reaction_load_positions[node], web)
        name = case.name or f"case {case_index + 1}"
        reactions.append(WorstReaction(int(node), float(force), name, position))
    return reactions


def _format_position(position: Floats, web: Web) -> str:
    if np.isnan(position).any():
        return ""
    scale = get_si_factor(web.unit)
    decimals = 3 - int(np.floor(np.log10(max(web.box.size) / scale)))
    coordinates = ", ".join(f"{value:.12g}" for value in (position / scale).round(decimals) + 0.0)
    return f"({coordinates}) {web.unit}"


def _plot_envelope(web: Web, case: CaseResult, values: Floats, label: str, maximum: float) -> go.Figure:
    figure = plot_web(web, values=values, label=label, limits=(min(values.min(), 0), max(maximum, 0) or 1))
    _add_highlights(figure, web, case, deformed=False)
    return figure


def _plot_deformed_shape(web: Web, case: CaseResult) -> go.Figure:
    tension = case.state.tension
    figure = plot_web(
        web,
        positions=case.state.positions,
        shapes=case.shapes,
        values=tension,
        label="Tension in this state (N)",
        limits=(min(tension.min(), 0), max(tension.max(), 0) or 1),
    )
    figure.data[0].update(line_width=4)
    figure.add_trace(build_line_trace(web.nodes[web.threads], "As drawn", MUTED_COLOR, web.unit, 1.5))
    _add_highlights(figure, web, case, deformed=True)
    # The scene must suit the sagged shape, which is not flat even if the drawing is.
    sides = np.ptp(np.vstack([web.nodes[web.degree > 0], case.shapes.vertices]), axis=0)
    proportions = np.maximum(sides / sides.max(), 0.02)
    figure.update_scenes(
        aspectmode="manual",
        aspectratio=dict(zip("xyz", (1.3 * proportions).tolist(), strict=True)),
        camera_eye={"x": 1.3, "y": -1.7, "z": 0.9},
    )
    return figure.update_scenes(
        {
            f"{axis}axis": {"visible": bool(side > 0.05), "nticks": 2 + int(6 * side)}
            for axis, side in zip("xyz", proportions, strict=True)
        }
    )


def _add_highlights(figure: go.Figure, web: Web, case: CaseResult, deformed: bool) -> None:
    """Marks the loads, and the threads that show a structural change."""
    if case.changes:
        is_changed = np.zeros(len(web.threads), dtype=bool)
        is_changed[np.concatenate([change.threads for change in case.changes])] = True
        is_unstable = case.changes[0].kind == "unstable"
        label, width = ("Unstable", STRUT_WIDTH + 2) if is_unstable else ("Not as drawn", 6)
        style = (label, HIGHLIGHT_CSS_COLOR, web.unit, width)
        figure.add_trace(
            build_polyline_trace(case.shapes, is_changed, *style)
            if deformed
            else build_line_trace(web.nodes[web.threads[is_changed]], *style)
        )
    markers = list_load_markers(case)
    for label in dict.fromkeys(marker.label for marker in markers):
        positions = [
            marker.deformed_position if deformed else marker.drawn_position
            for marker in markers
            if marker.label == label
        ]
        symbol = "diamond" if label == markers[0].label else "square"
        figure.add_trace(build_point_trace(np.array(positions), label, MARKER_COLOR, web.unit, symbol, 5))


def _plot_push(web: Web, push: FailurePath, first_break: FirstBreak) -> go.Figure:
    scale = get_si_factor(web.unit)
    chart = create_chart(f"Deflection ({web.unit})", "Simulated load (N)").update_yaxes(exponentformat="none")
    break_index = int(np.searchsorted(push.travel, first_break.deflection))
    for name, part, style in (
        ("Before the first break", slice(break_index + 1), {"line_color": AXIS_COLORS[0], "fill": "tozeroy"}),
        ("After it", slice(break_index, None), {"line_color": "#8a939e"}),
    ):
        chart.add_scatter(x=push.travel[part] / scale, y=push.force[part], mode="lines", name=name, **style)
    return chart.add_scatter(
        x=[first_break.deflection / scale],
        y=[first_break.load],
        mode="markers",
        marker={"color": MARKER_COLOR, "size": 11, "symbol": "diamond"},
        name=f"First break: {first_break.load:.5g} N, {first_break.energy:.5g} J",
    ).update_layout(legend={"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"})


def _plot_reactions(reactions: list[WorstReaction]) -> go.Figure:
    chart = create_chart("Anchor's node number", "Simulated reaction (N)").update_yaxes(exponentformat="none")
    chart.add_bar(
        x=[str(reaction.node) for reaction in reactions],
        y=[reaction.force for reaction in reactions],
        hovertext=[
            escape_plot_text(", load at ".join(filter(None, (reaction.case, reaction.load_position))))
            for reaction in reactions
        ],
        hovertemplate="Node %{x}: %{y:.4~r} N<br>%{hovertext}<extra></extra>",
        texttemplate="%{y:.4~r}" if len(reactions) <= MAX_LABELED_BARS else None,
        marker_color=AXIS_COLORS[0],
    )
    return chart.update_xaxes(type="category")
