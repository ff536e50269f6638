"""An orb web, drawn as a designer would: whole spokes, and rings that cross them."""

import math
from typing import Any

from Rhino.Geometry import Line, Point3d, Polyline

from runtime.context import ComponentContext
from runtime.document import DocumentUnits


def solve(context, spokes, rings, radius):
    # type: (ComponentContext, int, int, float) -> dict[str, Any]
    outer_radius = radius / 1000.0 / DocumentUnits().meters_per_unit

    def compute_spoke_point(spoke, radius_fraction):
        # type: (int, float) -> Point3d
        angle = 2 * math.pi * (spoke % spokes) / spokes
        return Point3d(
            radius_fraction * outer_radius * math.cos(angle),
            radius_fraction * outer_radius * math.sin(angle),
            0.0,
        )

    curves = [Line(compute_spoke_point(0, 0.0), compute_spoke_point(spoke, 1.0)) for spoke in range(spokes)]  # type: list[Any]
    for ring in range(rings):
        polygon = Polyline()
        for spoke in range(spokes + 1):
            polygon.Add(compute_spoke_point(spoke, 0.85 * (ring + 1) / rings))
        curves.append(polygon.ToPolylineCurve())
    return {"curves": curves, "anchors": [compute_spoke_point(spoke, 1.0) for spoke in range(spokes)]}
