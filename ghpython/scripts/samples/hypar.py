"""A sketch of a hypar roof: straight ropes between four edge cables, anchored at the corners."""

from typing import Any

from Rhino.Geometry import Line, Point3d

from runtime.context import ComponentContext
from runtime.document import DocumentUnits


def solve(context, span, rise, ropes, mesh_force, edge_force):
    # type: (ComponentContext, float, float, int, float, float) -> dict[str, Any]
    scale = 1 / DocumentUnits().meters_per_unit

    def create_point(u, v):
        # type: (float, float) -> Point3d
        return Point3d(scale * span * u / 2, scale * span * v / 2, scale * rise * u * v / 2)

    offsets = [2.0 * index / (ropes + 1) - 1 for index in range(ropes + 2)]
    curves = [Line(create_point(-1, offset), create_point(1, offset)) for offset in offsets]
    curves += [Line(create_point(offset, -1), create_point(offset, 1)) for offset in offsets]
    return {
        "curves": curves,
        "anchors": [create_point(u, v) for u in (-1, 1) for v in (-1, 1)],
        "diameter": (["32 mm"] + ["12 mm"] * ropes + ["32 mm"]) * 2,
        "prestress": ([1e3 * edge_force] + [1e3 * mesh_force] * ropes + [1e3 * edge_force]) * 2,
    }
