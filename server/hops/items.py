"""Conversion between Python values and Hops items."""

import json
from decimal import Decimal
from typing import Any, Literal

from pydantic_core import from_json

from server.hops.protocol import Item

ParamType = Literal["Number", "Integer", "Text", "Point", "Vector", "Line", "Curve"]

_ESCAPE_REPLACEMENTS = str.maketrans({'"': "'", "\\": "/"})


def decode_item(item: Item, param_type: ParamType) -> Any:
    """Raises ValueError, TypeError or KeyError if the item is not of that type."""
    value = from_json(item.data or "null", allow_inf_nan=False)
    if value is None:
        return None
    if param_type in ("Point", "Vector"):
        return _decode_point(value)
    if param_type == "Curve":
        return _decode_curve(value)
    if param_type == "Text":
        return str(value)
    return float(value) if param_type == "Number" else int(value)


def _decode_point(point: Any) -> tuple[float, float, float]:
    return float(point["X"]), float(point["Y"]), float(point["Z"])


def _decode_curve(value: Any) -> Any:
    import rhino3dm

    if "From" in value:
        return rhino3dm.LineCurve(*(rhino3dm.Point3d(*_decode_point(value[end])) for end in ("From", "To")))
    try:
        curve = rhino3dm.CommonObject.Decode(value)
    except RuntimeError:
        curve = None
    if not isinstance(curve, rhino3dm.Curve):
        raise TypeError("not a curve")
    return curve


def encode_item(value: Any, param_type: ParamType) -> Item:
    if param_type == "Number":
        return Item(type="System.Double", data=_format_without_decimal_point(value))
    if param_type == "Text":
        # Older Hops versions do not decode escape sequences, so remove the characters that need them.
        line = " ".join(value.translate(_ESCAPE_REPLACEMENTS).split())
        return Item(type="System.String", data=json.dumps(line, ensure_ascii=False))
    if param_type == "Line":
        endpoints = {"From": _encode_point(value[0]), "To": _encode_point(value[1])}
        return Item(type="Rhino.Geometry.Line", data=json.dumps(endpoints))
    dotnet_type = {"Point": "Rhino.Geometry.Point3d", "Vector": "Rhino.Geometry.Vector3d"}[param_type]
    return Item(type=dotnet_type, data=json.dumps(_encode_point(value)))


def _encode_point(coordinates: Any) -> dict[str, float]:
    return dict(zip("XYZ", map(float, coordinates), strict=True))


def _format_without_decimal_point(number: float) -> str:
    """Hops parses numbers in the user's locale: a German one reads 1.5 as 15, but 15e-1 correctly."""
    sign, digits, exponent = Decimal(repr(float(number))).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"
