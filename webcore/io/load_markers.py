"""The load positions of a case, for plots and exports."""

from dataclasses import dataclass

import numpy as np

from webcore.mechanics.loading.results import CaseResult, ThreadPoint
from webcore.parameters.base import Vector

POINT_LOAD_LABEL = "Point load"
GOVERNING_POSITION_LABEL = "Moving load, governing position"


@dataclass(frozen=True)
class LoadMarker:
    label: str
    drawn_position: Vector
    """m."""
    deformed_position: Vector
    """m, in the case's state."""


def list_load_markers(case: CaseResult) -> list[LoadMarker]:
    """The point loads, then the moving load at its governing position."""
    points = [(POINT_LOAD_LABEL, point) for point in case.load_points]
    if case.governing_position:
        points.append((GOVERNING_POSITION_LABEL, case.governing_position))
    return [LoadMarker(label, point.position, _interpolate_position(case, point)) for label, point in points]


def _interpolate_position(case: CaseResult, point: ThreadPoint) -> Vector:
    shapes = case.shapes
    parameters = shapes.parameters[shapes.offsets[point.thread] : shapes.offsets[point.thread + 1]]
    x, y, z = (
        float(np.interp(point.parameter, parameters, values))
        for values in shapes.get_polyline(point.thread).T
    )
    return x, y, z
