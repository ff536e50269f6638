"""The reader for curves sent by Grasshopper."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from webcore.arrays import Floats
from webcore.clean.drawing import Drawing
from webcore.errors import InputError
from webcore.io.geometry_collector import triangulate_faces
from webcore.io.parsed_file import ParsedFile, Property, PropertyColumn, parse_properties
from webcore.io.rhino.baked import restore_baked_connectivity
from webcore.io.web_builder import check_size_limits
from webcore.parameters.reading import Curves, ReadOptions, Surface
from webcore.units import get_si_factor

DRAWING_NAME = "The drawing"
_MAX_ARC_CHORD_RATIO = 1.6


def read_curves(curves: Curves) -> tuple[ParsedFile, ReadOptions]:
    """An explicit per-curve value takes precedence over the curve's user text."""
    curve_count = len(curves.curves)
    if curve_count == 0:
        raise InputError("The web is empty: there are no curves.", "curves")
    texts = _broadcast_values(curves.user_text, curve_count, "user_text", {})
    properties = parse_properties(texts)
    explicit_values: dict[Property, Sequence[Any]] = {
        "diameter": curves.diameter,
        "material": curves.material,
        "pretension": curves.pretension,
        "strut": curves.struts,
        "wall_thickness": curves.wall_thickness,
        "name": curves.names,
    }
    for name, values in explicit_values.items():
        if values:
            fallback = properties[name].values if name in properties else [None] * curve_count
            pairs = zip(_broadcast_values(values, curve_count, name, None), fallback, strict=True)
            properties[name] = PropertyColumn(
                [default_value if value in (None, "") else value for value, default_value in pairs]
            )
    parsed_file = ParsedFile(
        _build_drawing(curves),
        curves.units,
        curves.tolerance,
        properties,
        default_rule=curves.anchor_rule or "ends",
    )
    if curves.anchor_surface:
        parsed_file = replace(parsed_file, triangles=_triangulate_surface(curves.anchor_surface))
    meters_per_unit = get_si_factor(curves.units)
    options = ReadOptions(
        anchor_points=(np.reshape(curves.anchors, (-1, 3)) * meters_per_unit).tolist(),
        anchor_distance=curves.anchor_distance and curves.anchor_distance * meters_per_unit,
        split_crossings=curves.split_crossings,
    )
    # Results are indexed by input curve, so baked rope indices are discarded.
    return replace(restore_baked_connectivity(parsed_file, texts, DRAWING_NAME), rope=None), options


def _broadcast_values(values: Sequence[Any], curve_count: int, name: str, default: Any) -> Sequence[Any]:
    if len(values) not in (0, 1, curve_count):
        raise InputError(
            f"Give one {name} or one for each of the {curve_count:,} curves, not {len(values):,}.", name
        )
    return values if len(values) == curve_count else [values[0] if values else default] * curve_count


def _build_drawing(curves: Curves) -> Drawing:
    point_counts = np.fromiter(map(len, curves.curves), np.int64, len(curves.curves))
    check_size_limits(len(point_counts), int(point_counts.sum()), DRAWING_NAME)
    if point_counts.min() < 2:
        raise InputError(f"Curve {point_counts.argmin()} has fewer than two points.", "curves")
    coordinates = chain.from_iterable(chain.from_iterable(curves.curves))
    drawing = Drawing.from_polylines(
        np.fromiter(coordinates, np.float64, 3 * point_counts.sum()).reshape(-1, 3), point_counts
    )
    is_smooth = np.array(_broadcast_values(curves.smooth, len(point_counts), "smooth", False))
    if not is_smooth.any():
        return drawing
    is_sampled = np.repeat(is_smooth, point_counts)
    is_sampled[np.cumsum(point_counts) - 1] = is_sampled[np.cumsum(point_counts) - point_counts] = False
    lengths = np.array(
        _broadcast_values(curves.lengths, len(point_counts), "lengths", None), dtype=np.float64
    )
    has_length = is_smooth & (lengths > 0) & (drawing.lengths > 0)
    ratios = np.divide(lengths, drawing.lengths, out=np.ones(len(point_counts)), where=has_length)
    for curve in np.flatnonzero((ratios < 1 / _MAX_ARC_CHORD_RATIO) | (ratios > _MAX_ARC_CHORD_RATIO))[:1]:
        raise InputError(f"The length given for curve {curve} is inconsistent with its points.", "lengths")
    return replace(drawing, is_sampled=is_sampled, arc_chord_ratio=ratios[drawing.segment_curve])


def _triangulate_surface(surface: Surface) -> Floats:
    if max(map(max, surface.faces)) >= len(surface.vertices):
        raise InputError(
            "A face of the anchor surface refers to a vertex that it does not have.", "anchor_surface"
        )
    return triangulate_faces(np.array(surface.vertices), surface.faces)
