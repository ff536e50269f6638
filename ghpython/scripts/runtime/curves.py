"""Serializes Rhino geometry for requests."""

from typing import Any, Iterable

from Grasshopper.Kernel.Types import GH_Curve
from Rhino.Geometry import Curve, Mesh, Point3d

from runtime.context import ComponentContext, unwrap_interface
from runtime.document import DocumentUnits, get_active_document
from runtime.encoding import RawJson, omit_unset_fields
from runtime.errors import ComponentError

TESSELLATION_ANGLE_RADIANS = 0.1


def encode_points(points):
    # type: (Iterable[Point3d]) -> str
    text = ",".join(["[%.15g,%.15g,%.15g]" % (point.X, point.Y, point.Z) for point in points])
    if "n" in text:
        raise ComponentError("A point has a coordinate that is not a number.")
    return "[%s]" % text


def serialize_drawing(curves, anchors):
    # type: (list[Curve | None], list[Point3d]) -> dict[str, Any]
    tolerance = get_active_document().ModelAbsoluteTolerance
    texts, lengths = [], {}
    for index, curve in enumerate(curves):
        if curve is None:
            raise ComponentError("Item %d of input 'curves' is null. Clean the list first." % index)
        # One overload has a third result, and Python may pick either.
        is_polyline, polyline = curve.TryGetPolyline()[:2]
        if not is_polyline:
            # Finer than `tolerance`, so that an endpoint on the curve is also on the polyline.
            polyline = curve.ToPolyline(tolerance / 4, TESSELLATION_ANGLE_RADIANS, 0.0, 0.0).ToPolyline()
            lengths[index] = curve.GetLength()
        texts.append(encode_points(polyline))
    if any(anchor is None for anchor in anchors):
        raise ComponentError("An item of input 'anchors' is null. Clean the list first.")
    indices = range(len(curves) if lengths else 0)
    return omit_unset_fields(
        curves=RawJson("[%s]" % ",".join(texts)),
        units=DocumentUnits().name,
        tolerance=tolerance,
        smooth=[index in lengths for index in indices],
        lengths=[lengths.get(index) for index in indices],
        anchors=RawJson(encode_points(anchors)),
    )


def serialize_mesh(mesh):
    # type: (Mesh) -> dict[str, Any]
    faces = [[face.A, face.B, face.C] + ([face.D] if face.IsQuad else []) for face in mesh.Faces]
    return {"vertices": RawJson(encode_points(mesh.Vertices.ToPoint3dArray())), "faces": faces}


def read_user_text(context):
    # type: (ComponentContext) -> list[dict[str, str]]
    """Return the user text of the Rhino object that each curve of the first input references."""
    objects = get_active_document().Objects
    user_texts = []
    for goo in next(iter(context.component.Params.Input)).VolatileData.AllData(False):
        curve = unwrap_interface(goo)
        source = (
            objects.FindId(curve.ReferenceID)
            if isinstance(curve, GH_Curve) and curve.IsReferencedGeometry
            else None
        )
        if source is None:
            user_texts.append({})
        else:
            strings = source.Attributes.GetUserStrings()
            user_texts.append({key: strings.Get(key) for key in strings.AllKeys})
    return user_texts
