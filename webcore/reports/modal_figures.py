"""Animations of mode shapes."""

from collections.abc import Iterator

import numpy as np
import plotly.graph_objects as go

from webcore.mechanics.modal import Modes
from webcore.reports.page import Html, render_figure, render_heading, render_paragraph
from webcore.reports.web_animation import plot_web_animation
from webcore.units import format_number
from webcore.web import Web

FRAME_COUNT = 12
MAX_ANIMATED_MODES = 6
"""A browser keeps only a few 3D views alive at once."""
MAX_LINES = 400_000
"""Segment count times frame count, over all modes."""
AMPLITUDE = 0.08
"""Of the box's longest side."""


def render_mode_animations(web: Web, modes: Modes) -> Iterator[Html]:
    count = min(len(modes.frequencies), MAX_ANIMATED_MODES, MAX_LINES // (FRAME_COUNT * len(modes.segments)))
    yield render_paragraph(
        f"The first {count} modes are animated, at an arbitrary amplitude. mode_shapes.csv has all of them."
    )
    for index in range(count):
        yield render_heading(f"Mode {index + 1}: {format_number(modes.frequencies[index])} Hz")
        yield render_figure(plot_mode(web, modes, index), 420)


def plot_mode(web: Web, modes: Modes, index: int) -> go.Figure:
    """One period of mode `index`, starting at its largest displacement."""
    shape = modes.shapes[index][modes.segments]
    phases = np.arange(FRAME_COUNT) * 360 // FRAME_COUNT
    factors = AMPLITUDE * max(web.box.size) * np.cos(np.radians(phases))
    return plot_web_animation(
        web,
        2 * np.arange(len(shape) + 1),
        modes.positions[modes.segments].reshape(-1, 3) + factors[:, None, None] * shape.reshape(-1, 3),
        np.tile(np.linalg.norm(shape, axis=2).mean(axis=1), (FRAME_COUNT, 1)),
        [f"{phase}°" for phase in phases],
        value_label="Relative amplitude",
        limits=(0, 1),
    )
