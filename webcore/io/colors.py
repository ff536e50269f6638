"""The color map for results, shared by Rhino output and HTML reports."""

import numpy as np

from webcore.arrays import Floats, Ints

Color = tuple[int, int, int]

COLOR_RAMP: tuple[Color, ...] = ((44, 70, 160), (50, 160, 190), (225, 190, 50), (235, 120, 40), (190, 25, 35))
MISSING_VALUE_COLOR: Color = (170, 175, 182)
HIGHLIGHT_COLOR: Color = (220, 0, 200)
"""For threads listed in a verdict. It is not in `COLOR_RAMP`."""


def map_colors(values: Floats) -> Ints:
    """RGB, shape (len(values), 3): blue at min(0, minimum), red at the maximum, gray for NaN."""
    is_valid = ~np.isnan(values)
    minimum, maximum = values[is_valid].min(initial=0), values[is_valid].max(initial=0)
    fractions = (values[is_valid] - minimum) / ((maximum - minimum) or 1)
    colors = np.tile(MISSING_VALUE_COLOR, (len(values), 1))
    stops = np.linspace(0, 1, len(COLOR_RAMP))
    colors[is_valid] = np.column_stack(
        [np.interp(fractions, stops, channel) for channel in np.transpose(COLOR_RAMP)]
    ).round()
    return colors
