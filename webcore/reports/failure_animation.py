"""An animation of progressive failure along one axis."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from webcore.arrays import Floats
from webcore.mechanics.boundary import build_boundary_conditions
from webcore.mechanics.results import AxisResult, FailurePath, State, StrainResult
from webcore.mechanics.strain_test import states_along
from webcore.progress import Progress, ignore_progress
from webcore.reports.page import Html, render_figure, render_heading, render_paragraph
from webcore.reports.simulation_figures import format_direction
from webcore.reports.web_figure import build_scene, build_web_traces
from webcore.units import format_number, get_si_factor
from webcore.web import Web

MAX_FRAMES = 40
MAX_LINES = 250_000
"""Thread count times frame count. It limits the page to about 20 MB."""
FAILED_FORCE_FRACTION = 0.03
"""A web has failed once its force stays below this fraction of the peak."""


def select_frame_strains(path: FailurePath, count: int = MAX_FRAMES) -> Floats:
    """Return evenly spaced strains from 0 to just past the last significant break, and the peak's."""
    end_strain = path.travel[-1]
    if len(path.break_travel):
        last_loaded_strain = path.travel[path.force >= FAILED_FORCE_FRACTION * path.force.max()][-1]
        end_strain = min(end_strain, 1.03 * path.break_travel[-1], 1.03 * last_loaded_strain)
    return np.unique(np.append(np.linspace(0, end_strain, count - 1), path.travel_at_peak))


def render_failure_section(web: Web, result: StrainResult, progress: Progress) -> list[Html]:
    """Return the animation of the first tested axis, with its heading and metrics."""

    def format_metrics(source: AxisResult | StrainResult) -> str:
        return (
            f"strength {format_number(source.strength)} {web.box.strength_unit}, "
            f"toughness {format_number(source.toughness)} {web.box.toughness_unit}"
        )

    axis = result.axes[0]
    return [
        render_heading(f"Tearing {format_direction(axis)}"),
        render_paragraph(
            f"Simulated {result.test} test {format_direction(axis)}: {format_metrics(axis)}. "
            f"Mean of the tested axes: {format_metrics(result)}."
        ),
        render_figure(plot_failure_animation(web, result, progress=progress), height=560),
    ]


def plot_failure_animation(
    web: Web, result: StrainResult, axis: int = 0, progress: Progress = ignore_progress
) -> go.Figure:
    """Animate the web, colored by tension over breaking force, above its stress-strain curve."""
    axis_result = result.axes[axis]
    # A grip test constrains the end faces instead of the anchors.
    constrained_web = web.with_anchors(build_boundary_conditions(web, result.test)[axis].constrained)
    strains = select_frame_strains(
        axis_result.tear, int(np.clip(MAX_LINES // len(web.threads), 4, MAX_FRAMES))
    )
    states = states_along(web, result, axis, strains, progress)
    stresses = np.interp(strains, axis_result.tear.travel, axis_result.stress)
    stresses[strains == axis_result.tear.travel_at_peak] = axis_result.strength
    frames = [
        {
            "name": f"Strain {strain:.3g}",
            "data": [*_build_state_traces(constrained_web, state), go.Scatter(x=[strain], y=[stress])],
            "traces": [0, 1, 2],
        }
        for state, strain, stress in zip(states, strains, stresses, strict=True)
    ]
    current_point = go.Scatter(
        x=[0], y=stresses[:1], mode="markers", marker={"size": 11, "color": "#d1342f"}, zorder=1
    )
    curve = go.Scatter(
        x=axis_result.tear.travel, y=axis_result.stress, line={"color": "#3b4a5c", "width": 1.5}
    )
    layout = {
        "template": "simple_white",
        "showlegend": False,
        "margin": {"l": 75, "r": 10, "t": 0, "b": 45},
        "scene": _build_fixed_scene(web, states),
        "xaxis": {
            "domain": [0, 0.99],
            "range": [-0.02 * strains[-1], 1.02 * strains[-1]],
            "title": {"text": f"Strain {format_direction(axis_result)}", "standoff": 4},
        },
        "yaxis": {
            "domain": [0, 0.2],
            "title": {"text": f"Simulated<br>stress ({web.box.strength_unit})"},
            "exponentformat": "power",
            "automargin": True,
        },
    }
    return go.Figure([*_build_state_traces(constrained_web, states[0]), current_point, curve], layout, frames)


def _build_state_traces(web: Web, state: State) -> list[go.Scatter3d]:
    traces = build_web_traces(
        web,
        positions=state.positions,
        values=state.tension / web.breaking_force,
        label="Tension / breaking force",
        visible_threads=~state.broken,
        limits=(0, 1),
    )
    traces[0].update(line_colorbar={"x": 0.95, "y": 0.62, "len": 0.55})
    traces[1].update(marker_size=2)
    return traces


def _build_fixed_scene(web: Web, states: list[State]) -> dict[str, Any]:
    """Return a scene whose axis ranges contain every frame, so that the deformation is visible."""
    points = np.vstack([state.positions[web.degree > 0] for state in states]) / get_si_factor(web.unit)
    sides = np.maximum(np.ptp(points, axis=0), 0.02 * np.ptp(points, axis=0).max())
    center = (points.min(axis=0) + points.max(axis=0)) / 2
    longest_axis = int(sides.argmax())
    # The window is wider than it is tall.
    is_portrait = longest_axis == 2 or (web.box.is_flat and longest_axis != 0)
    zoom = 1.1 if is_portrait else min(2.8, 0.93 * sides.max() / np.median(sides))
    layout: dict[str, Any] = build_scene(web) | {
        "aspectmode": "manual",
        "aspectratio": dict(zip("xyz", (zoom * sides / sides.max()).tolist(), strict=True)),
        "domain": {"x": [0, 0.94], "y": [0.22, 1]},
        "uirevision": "tear",
    }
    if not web.box.is_flat:
        eye = (2.3, 0.2, 0.6) if longest_axis == 1 else (0.2, -2.3, 0.6)
        layout["camera"] = {"eye": dict(zip("xyz", eye, strict=True))}
    for name, midpoint, side in zip("xyz", center, sides, strict=True):
        layout[f"{name}axis"] |= {"range": [midpoint - 0.51 * side, midpoint + 0.51 * side], "nticks": 4}
    return layout
