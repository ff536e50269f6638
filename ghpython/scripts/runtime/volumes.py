"""Serializes meshes as volumes and surfaces, in meters."""

from typing import Any

from Rhino.Geometry import Mesh

from runtime.document import DocumentUnits


def serialize_volume(mesh):
    # type: (Mesh) -> dict[str, Any]
    units = DocumentUnits()
    vertices = {tuple(units.to_meters(point)) for point in mesh.Vertices.ToPoint3dArray()}
    return {"points": sorted(vertices)}


def serialize_surface(mesh):
    # type: (Mesh) -> dict[str, Any]
    units = DocumentUnits()
    return {
        "vertices": [units.to_meters(point) for point in mesh.Vertices.ToPoint3dArray()],
        "faces": [[face.A, face.B, face.C] + ([face.D] if face.IsQuad else []) for face in mesh.Faces],
    }
