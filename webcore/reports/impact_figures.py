"""Plots of an impact, by title."""

import numpy as np
import plotly.graph_objects as go

from webcore.arrays import Floats
from webcore.geometry.spheres import build_sphere_circles
from webcore.mechanics.dynamics.results import History, ImpactResponse
from webcore.reports.simulation_figures import AXIS_COLORS, create_chart
from webcore.reports.web_animation import plot_web_animation, select_frames
from webcore.reports.web_figure import ANCHOR_COLOR, build_line_trace, build_point_trace, plot_web
from webcore.units import get_si_factor
from webcore.web import Web

IMPACTOR_COLOR = "#111111"
UTILIZATION_LABEL = "Tension / strength at the joints"


def plot_impact(web: Web, response: ImpactResponse, impactor_diameter: float) -> dict[str, go.Figure]:
    history, figures = response.worst.history, {}
    if len(history.time) > 1:
        figures["The impact"] = _plot_animation(web, response, impactor_diameter)
        figures["Energy balance"] = _plot_energy(history)
    return figures | {"Peak utilisation of each thread": _plot_envelope(web, response)}


def _plot_animation(web: Web, response: ImpactResponse, impactor_diameter: float) -> go.Figure:
    """The web above its deflection and force histories, on which a marker follows the frame."""
    frames, history = response.frames, response.worst.history
    indices = np.union1d(select_frames(len(frames.samples), frames.offsets[-1]), frames.peak_index)
    samples, centers = frames.samples[indices], frames.impactor_positions[indices]
    charts = {
        "": (history.deflection / get_si_factor(web.unit), f"Deflection ({web.unit})", [0.07, 0.46]),
        "2": (history.force, "Force (N)", [0.58, 0.99]),
    }
    frame_traces = [
        [_build_impactor_trace(center, impactor_diameter, web.unit)]
        + [
            go.Scatter(
                x=history.time[[sample]],
                y=values[[sample]],
                mode="markers",
                marker={"size": 10, "color": ANCHOR_COLOR},
                xaxis=f"x{suffix}",
                yaxis=f"y{suffix}",
                zorder=1,
            )
            for suffix, (values, *_) in charts.items()
        ]
        for sample, center in zip(samples, centers, strict=True)
    ]
    figure = plot_web_animation(
        web,
        frames.offsets,
        frames.vertices[indices] + frames.origin,
        frames.tension[indices] / response.capacity,
        [f"{time:.4g} s" for time in history.time[samples]],
        value_label=UTILIZATION_LABEL,
        limits=(0, min(float((response.worst.tension / response.capacity).max()), 1) or 1),
        frame_traces=frame_traces,
        extra_points=np.vstack([centers - impactor_diameter / 2, centers + impactor_diameter / 2]),
    )
    for suffix, (values, title, domain) in charts.items():
        line = {"color": AXIS_COLORS[0], "width": 1.5}
        figure.add_scatter(
            x=history.time, y=values, line=line, name=title, xaxis=f"x{suffix}", yaxis=f"y{suffix}"
        )
        margin = 0.08 * (np.ptp(values) or 1)
        figure.layout[f"xaxis{suffix}"] = {
            "domain": domain,
            "anchor": f"y{suffix}",
            "range": [-0.02 * history.time[-1], 1.02 * history.time[-1]],
            "title": {"text": "Time from first contact (s)", "standoff": 4},
        }
        figure.layout[f"yaxis{suffix}"] = {
            "domain": [0, 0.2],
            "anchor": f"x{suffix}",
            "range": [values.min() - margin, values.max() + margin],
            "title": {"text": title},
            "exponentformat": "none",
        }
    # The scene is wider than it is tall, which leaves room to enlarge a shallow web.
    ratios = figure.layout.scene.aspectratio
    zoom = min(1.25, 1.2 / ratios.z) if ratios.z < 1.2 else 1.0
    ratios.update({axis: zoom * ratios[axis] for axis in "xyz"})
    return figure.update_layout(scene_domain={"x": [0, 1], "y": [0.22, 1]}, margin_b=45)


def _build_impactor_trace(center: Floats, diameter: float, unit: str) -> go.Scatter3d:
    if not diameter:
        return build_point_trace(center, "Impactor", IMPACTOR_COLOR, unit, size=6)
    circles = build_sphere_circles(center, diameter)
    segments = np.stack([circles[:, :-1], circles[:, 1:]], axis=2).reshape(-1, 2, 3)
    return build_line_trace(segments, "Impactor", IMPACTOR_COLOR, unit, 3)


def _plot_energy(history: History) -> go.Figure:
    chart = create_chart("Time from first contact (s)", "Simulated energy (J)")
    parts = {
        "Dissipated": history.dissipated_energy,
        "Strain": history.strain_energy,
        "Kinetic": history.kinetic_energy,
    }
    for (name, values), color in zip(parts.items(), AXIS_COLORS, strict=False):
        chart.add_scatter(
            x=history.time, y=values, name=name, stackgroup="energy", line={"color": color, "width": 1}
        )
    line = {"color": IMPACTOR_COLOR, "dash": "dash"}
    return chart.add_scatter(x=history.time, y=history.input_energy, name="Input", mode="lines", line=line)


def _plot_envelope(web: Web, response: ImpactResponse) -> go.Figure:
    figure = plot_web(web, values=response.utilization, label=UTILIZATION_LABEL, limits=(0, 1))
    for is_caught, name, symbol in ((True, "Drop, caught", "circle"), (False, "Drop, not caught", "x")):
        positions = [drop.position for drop in response.drops if (drop.outcome == "caught") == is_caught]
        if positions:
            figure.add_trace(
                build_point_trace(np.array(positions), name, IMPACTOR_COLOR, web.unit, symbol, 3)
            )
    worst = build_point_trace(
        response.worst.position, "Worst drop", IMPACTOR_COLOR, web.unit, "diamond-open", 9
    )
    return figure.add_trace(worst)
