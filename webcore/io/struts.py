"""The `element` and `wall_thickness` properties of curves."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from webcore.arrays import Mask
from webcore.clean.drawing import Drawing, Graph
from webcore.errors import InputError
from webcore.io.parsed_file import Property, PropertyColumn
from webcore.web import Web

_ELEMENT_WORDS = {
    **dict.fromkeys(("strut", "struts", "mast", "pole", "post", "bar"), True),
    **dict.fromkeys(("cable", "cables", "rope", "thread", "wire", "tie"), False),
}
_FLAG_WORDS = {
    **dict.fromkeys(("1", "1.0", "true", "yes", "y", "x"), True),
    **dict.fromkeys(("0", "0.0", "false", "no", "n", "-"), False),
}
_MAX_CURVATURE_EXCESS = 1e-5
"""Of a smooth curve's length over its chord."""


def parse_strut_mask(properties: Mapping[Property, PropertyColumn], curve_count: int, name: str) -> Mask:
    """An `element` column that names no element type holds identifiers, and is ignored."""
    is_strut = np.zeros(curve_count, dtype=bool)
    columns: dict[Property, dict[str, bool]] = {
        "element": _ELEMENT_WORDS,
        "strut": _ELEMENT_WORDS | _FLAG_WORDS,
    }
    for property_name, words in columns.items():
        if property_name not in properties:
            continue
        texts = [
            "" if value is None else str(value).strip().casefold()
            for value in properties[property_name].values
        ]
        if property_name == "element" and words.keys().isdisjoint(texts):
            continue
        for curve, text in enumerate(texts):
            if text and text not in words:
                expected = "cable or strut" if property_name == "element" else "1 or 0"
                raise InputError(
                    f"{name}, {property_name} of curve {curve}: expected {expected}, not '{text[:40]}'.",
                    property_name,
                )
            is_strut[curve] = words.get(text, is_strut[curve])
    return is_strut


def require_straight_struts(geometry: Drawing | Graph, is_strut: Mask, name: str) -> None:
    """The arc length of a curved strut would be read as precompression."""
    if isinstance(geometry, Graph) or not (is_strut.any() and geometry.is_sampled.any()):
        return
    last_points = np.cumsum(geometry.point_counts) - 1
    first_points = last_points - geometry.point_counts + 1
    chords = np.linalg.norm(geometry.points[last_points] - geometry.points[first_points], axis=1)
    is_smooth = np.logical_or.reduceat(geometry.is_sampled, first_points)
    for curve in np.flatnonzero(
        is_strut & is_smooth & (geometry.lengths > (1 + _MAX_CURVATURE_EXCESS) * chords)
    )[:1]:
        raise InputError(
            f"{name}: curve {curve} is a strut, but is curved. Draw it as a line or a polyline.", "element"
        )


def build_strut_columns(web: Web, meters_per_unit: float) -> dict[Property, list[Any]]:
    """The values to write for each thread: none for a web without struts, and 0 for a solid section."""
    columns: dict[Property, list[Any]] = {}
    if web.has_struts:
        columns["element"] = np.where(web.is_strut, "strut", "cable").tolist()
    if web.wall_thickness.any():
        columns["wall_thickness"] = (web.wall_thickness / meters_per_unit).tolist()
    return columns
