"""The Rhino document's units, which are converted here and nowhere else."""

from typing import Any, Sequence

from Rhino import RhinoDoc, RhinoMath, UnitSystem
from Rhino.Geometry import Line, Point3d, Polyline, PolylineCurve

from runtime.encoding import TEXT_TYPES
from runtime.errors import ComponentError

SI_UNITS = {
    "force": "N",
    "pressure": "Pa",
    "mass": "kg",
    "mass per length": "kg/m",
    "time": "s",
    "speed": "m/s",
    "acceleration": "m/s2",
}


def get_active_document():
    # type: () -> RhinoDoc
    document = RhinoDoc.ActiveDoc
    if document is None:
        raise ComponentError("No Rhino document is open.")
    return document


class DocumentUnits(object):
    """The active document's length unit."""

    def __init__(self):
        # type: () -> None
        system = get_active_document().ModelUnitSystem
        self.name = str(system)
        if self.name in ("None", "CustomUnits", "Unset"):
            raise ComponentError(
                "The Rhino document has no standard unit. Choose one under Document Properties, Units."
            )
        self.meters_per_unit = RhinoMath.UnitScale(system, UnitSystem.Meters)

    def to_meters(self, point):
        # type: (Point3d) -> list[float]
        return [
            point.X * self.meters_per_unit,
            point.Y * self.meters_per_unit,
            point.Z * self.meters_per_unit,
        ]

    def to_points(self, positions):
        # type: (Sequence[Sequence[float]]) -> list[Point3d]
        factor = 1.0 / self.meters_per_unit
        return [Point3d(x * factor, y * factor, z * factor) for x, y, z in positions]

    def to_lines(self, positions, threads):
        # type: (Sequence[Sequence[float]], Sequence[Sequence[int]]) -> list[Line]
        points = self.to_points(positions)
        return [Line(points[start], points[end]) for start, end in threads]

    def create_polyline(self, positions):
        # type: (Sequence[Sequence[float]]) -> PolylineCurve
        polyline = Polyline()
        for point in self.to_points(positions):
            polyline.Add(point)
        return polyline.ToPolylineCurve()


def normalize_quantity(value, unit):
    # type: (Any, str) -> Any
    """Return a float, or text with a unit. `unit` is appended to text that has none."""
    if isinstance(value, TEXT_TYPES):
        text = value.strip()
        return text if any(character not in "0123456789+-.,eE " for character in text) else text + " " + unit
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        raise ComponentError("An input takes a number, or text such as 2 %s, but got something else." % unit)
    return float(value)


def to_si(value, dimension):
    # type: (Any, str) -> Any
    """Convert a port's `value` to SI numbers, or to text with a unit."""
    if dimension == "point":
        return DocumentUnits().to_meters(value)
    if dimension != "length":
        return normalize_quantity(value, SI_UNITS[dimension])
    units = DocumentUnits()
    length = normalize_quantity(value, units.name)
    return length * units.meters_per_unit if isinstance(length, float) else length
