"""A sphere as polylines, for drawing."""

import numpy as np

from webcore.arrays import Floats


def build_sphere_circles(center: Floats, diameter: float) -> Floats:
    """Return four meridians and three parallels as closed polylines, shape (7, 25, 3)."""
    angles = np.linspace(0, 2 * np.pi, 25)
    cosine, sine = np.cos(angles), np.sin(angles)
    meridians = [(cosine * np.cos(turn), cosine * np.sin(turn), sine) for turn in np.arange(4) * np.pi / 4]
    parallels = [
        (cosine * np.cos(latitude), sine * np.cos(latitude), np.full(25, np.sin(latitude)))
        for latitude in (-0.7, 0.0, 0.7)
    ]
    return np.asarray(center + diameter / 2 * np.transpose(meridians + parallels, (0, 2, 1)))
