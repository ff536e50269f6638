"""A square net of whole ropes, tied at both ends, with a person in the middle."""

from typing import Any

from Rhino.Geometry import Line, Point3d, Vector3d

from runtime.context import ComponentContext
from runtime.document import DocumentUnits

GRAVITY = 9.80665


def solve(context, span, ropes, person):
    # type: (ComponentContext, float, int, float) -> dict[str, Any]
    side = span / DocumentUnits().meters_per_unit
    offsets = [side * (rope + 1) / (ropes + 1) for rope in range(ropes)]
    curves = [Line(Point3d(0.0, offset, 0.0), Point3d(side, offset, 0.0)) for offset in offsets]
    curves += [Line(Point3d(offset, 0.0, 0.0), Point3d(offset, side, 0.0)) for offset in offsets]
    return {
        "curves": curves,
        "anchors": [end for rope in curves for end in (rope.From, rope.To)],
        "middle": Point3d(side / 2, side / 2, 0.0),
        "weight": Vector3d(0.0, 0.0, -GRAVITY * person),
        "force": GRAVITY * person,
    }
