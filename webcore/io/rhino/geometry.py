"""rhino3dm's curves and meshes as arrays."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import rhino3dm

from webcore.arrays import Floats
from webcore.clean.drawing import Polyline
from webcore.io.tessellation import tessellate_curve, transform_points

UNIT_SYSTEMS = {
    unit: getattr(rhino3dm.UnitSystem, name)
    for unit, name in {
        "nm": "Nanometers",
        "um": "Microns",
        "mm": "Millimeters",
        "cm": "Centimeters",
        "dm": "Decimeters",
        "m": "Meters",
        "km": "Kilometers",
        "in": "Inches",
        "ft": "Feet",
        "yd": "Yards",
    }.items()
}


def extract_coordinates(points: Iterable[Any]) -> Floats:
    return np.array([(point.X, point.Y, point.Z) for point in points], dtype=np.float64).reshape(-1, 3)


def convert_curve(curve: Any, tolerance: float | None = None, matrix: Floats | None = None) -> Polyline:
    """Any rhino3dm curve, transformed by the optional 4 x 4 `matrix`."""
    if isinstance(curve, rhino3dm.PolyCurve) and curve.SegmentCount:
        parts = (curve.SegmentCurve(index) for index in range(curve.SegmentCount))
        return Polyline.concatenate([convert_curve(part, tolerance, matrix) for part in parts])
    if isinstance(curve, rhino3dm.PolylineCurve):
        return Polyline(
            transform_points(extract_coordinates(map(curve.Point, range(curve.PointCount))), matrix)
        )

    def evaluate(parameters: Floats) -> Floats:
        return transform_points(extract_coordinates(map(curve.PointAt, parameters.tolist())), matrix)

    breakpoints = np.unique([curve.Domain.T0, *curve.SpanVector(), curve.Domain.T1])
    if curve.Degree <= 1 or len(breakpoints) < 2:
        return Polyline(evaluate(breakpoints))
    if isinstance(curve, rhino3dm.ArcCurve):
        breakpoints = np.linspace(breakpoints[0], breakpoints[-1], 3)
    return tessellate_curve(evaluate, breakpoints, tolerance)


def extract_meshes(geometry: Any) -> list[Any]:
    """A surface has meshes only if the file was saved with render meshes."""
    if isinstance(geometry, rhino3dm.Mesh):
        return [geometry]
    if isinstance(geometry, rhino3dm.SubD):
        return [rhino3dm.Mesh.CreateFromSubDControlNet(geometry)]
    faces = [geometry]
    if isinstance(geometry, rhino3dm.Brep):
        faces = [geometry.Faces[index] for index in range(len(geometry.Faces))]
    meshes = [face.GetMesh(rhino3dm.MeshType.Any) if hasattr(face, "GetMesh") else None for face in faces]
    return [] if any(mesh is None for mesh in meshes) else meshes


def convert_mesh(mesh: Any, matrix: Floats | None) -> tuple[Floats, list[list[int]]]:
    vertices = transform_points(extract_coordinates(mesh.Vertices.ToPoint3dArray()), matrix)
    faces = np.reshape(mesh.Faces.ToIntArray(False), (-1, 4))
    return vertices, faces[((faces >= 0) & (faces < len(vertices))).all(axis=1)].tolist()
