"""Finds loose ends, near misses and disconnected components."""

from typing import Any

from Rhino.Geometry import Curve, Line, Point3d

from runtime.context import ComponentContext
from runtime.curves import serialize_drawing
from runtime.document import DocumentUnits
from runtime.errors import ComponentError, ResultPending
from runtime.serialization import get_wire_payload
from runtime.webs import describe_web


def solve(context, meters_per_unit, curves, anchors, web):
    # type: (ComponentContext, list[tuple[str, float]], list[Curve | None], list[Point3d], str | None) -> dict[str, Any]
    if curves and web:
        raise ComponentError("Wire curves or a web, not both.")
    if curves:
        info = context.server.post("/v1/webs/check-curves", serialize_drawing(curves, anchors))
    elif web:
        info = context.server.post("/v1/webs/info", {"web": get_wire_payload("web", web)})
    else:
        raise ResultPending("Input 'curves' or 'web' needs a wire.")
    units, scale = DocumentUnits(), dict(meters_per_unit)[info["units"]]

    def to_points(positions):
        # type: (list[list[float]]) -> list[Point3d]
        return units.to_points([[value * scale for value in xyz] for xyz in positions])

    def to_lines(pairs):
        # type: (list[list[list[float]]]) -> list[Line]
        return [Line(start, end) for start, end in map(to_points, pairs)]

    # If no anchor is marked, every loose end becomes an anchor.
    ends = info["held_ends" if info["anchor_rule"] == "ends" else "loose_ends"]
    if info["anchor_rule"] == "ends":
        context.add_remark("No anchor is marked, so each of these loose ends is held.")
    counts = (ends["count"], info["near_miss_count"], info["piece_count"])
    context.set_label("%d loose, %d near, %d pieces" % counts)
    if counts[0] > len(ends["positions"]) or counts[1] > len(info["near_misses"]):
        context.add_remark("Only the first locations are shown. Fix them to see the rest.")
    return {
        "loose_ends": to_points(ends["positions"]),
        "near_misses": to_lines([[miss["position"], miss["other"]] for miss in info["near_misses"]]),
        "pieces": to_lines([segment for piece in info["pieces"] for segment in piece["segments"]]),
        "stray_anchors": to_points(info["stray_anchor_points"]["positions"]),
        "report": describe_web(info),
    }
