"""A moving web as a Plotly figure with frames. `render_figure` adds the player."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from webcore.arrays import Floats, Ints
from webcore.mechanics.loading.results import ThreadShapes
from webcore.reports.web_figure import build_scene, build_web_traces
from webcore.units import get_si_factor
from webcore.web import Web

MAX_FRAMES, MIN_FRAMES = 64, 4
MAX_POINTS = 500_000
"""Vertex count times frame count. It limits the figure to about 15 MB."""


def select_frames(frame_count: int, vertex_count: int) -> Ints:
    """Return evenly spaced indices of as many frames as a page can hold."""
    limit = int(np.clip(MAX_POINTS // vertex_count, MIN_FRAMES, MAX_FRAMES))
    return np.arange(0, frame_count, -(-frame_count // limit))


def plot_web_animation(
    web: Web,
    offsets: Ints,
    vertices: Floats,
    values: Floats,
    frame_labels: Sequence[str],
    *,
    value_label: str,
    limits: tuple[float, float],
    frame_traces: Sequence[Sequence[Any]] = (),
    extra_points: Floats | None = None,
) -> go.Figure:
    """Animate each thread as the polyline `vertices[frame, offsets[thread] : offsets[thread + 1]]`, in m.

    `values[frame, thread]` colors it, and NaN hides it. `frame_traces[frame]` are further traces that change
    with the frame, and the scene also contains `extra_points`. Frame labels must be unique.
    """
    frames, visible_points = [], [np.empty((0, 3)) if extra_points is None else extra_points]
    for index, label in enumerate(frame_labels):
        is_visible = ~np.isnan(values[index]) & (np.diff(offsets) > 0)
        threads, anchors = build_web_traces(
            web,
            shapes=ThreadShapes(offsets, vertices[index], np.empty(0)),
            values=values[index],
            label=value_label,
            visible_threads=is_visible,
            limits=limits,
        )
        traces = [threads.update(line_width=3), *(frame_traces[index] if frame_traces else ())]
        frames.append({"name": label, "data": traces, "traces": list(range(len(traces)))})
        visible_points.append(vertices[index][np.repeat(is_visible, np.diff(offsets))])
    layout = {
        "template": "simple_white",
        "showlegend": False,
        "margin": {"l": 0, "r": 10, "t": 0, "b": 0},
        "scene": _build_fixed_scene(web, np.vstack([*visible_points, web.nodes[web.anchors]])),
    }
    return go.Figure([*frames[0]["data"], anchors.update(marker_size=2)], layout, frames)


def _build_fixed_scene(web: Web, points: Floats) -> dict[str, Any]:
    """Return a scene with equal scales that contains `points`, seen obliquely."""
    low, high = (bound / get_si_factor(web.unit) for bound in (points.min(axis=0), points.max(axis=0)))
    sides = np.maximum(high - low, 0.02 * (high - low).max())
    eye = (1.9, -0.9, 0.5) if sides.argmin() == 0 else (0.9, -1.9, 0.7)
    scene: dict[str, Any] = build_scene(web) | {
        "aspectmode": "manual",
        "aspectratio": dict(zip("xyz", (1.5 * sides / sides.max()).tolist(), strict=True)),
        "camera": {"eye": dict(zip("xyz", eye, strict=True)), "center": {"x": 0, "y": 0, "z": -0.15}},
        "uirevision": "animation",
    }
    for name, center, side in zip("xyz", (low + high) / 2, sides, strict=True):
        scene[f"{name}axis"] |= {
            "range": [center - 0.51 * side, center + 0.51 * side],
            "nticks": 2 + int(4 * side / sides.max()),
            "visible": bool(side > 0.05 * sides.max()),
        }
    return scene
