"""Maps values to colors on the reports' ramp."""

from typing import Sequence

from System.Drawing import Color

PALETTE_STEP_COUNT = 64


def build_palette(ramp):
    # type: (Sequence[Sequence[int]]) -> list[Color]
    palette = []
    for step in range(PALETTE_STEP_COUNT + 1):
        position = float(step) * (len(ramp) - 1) / PALETTE_STEP_COUNT
        lower_index = min(int(position), len(ramp) - 2)
        red, green, blue = [
            int(round(low + (high - low) * (position - lower_index)))
            for low, high in zip(ramp[lower_index], ramp[lower_index + 1])
        ]
        palette.append(Color.FromArgb(red, green, blue))
    return palette


def map_colors(values, max_value, ramp):
    # type: (Sequence[float], float, Sequence[Sequence[int]]) -> list[Color]
    palette, scale = build_palette(ramp), PALETTE_STEP_COUNT / (max_value or 1.0)
    return [palette[min(int(value * scale + 0.5), PALETTE_STEP_COUNT)] for value in values]
