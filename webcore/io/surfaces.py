"""The reader for anchor points and surfaces in a separate file."""

from pathlib import Path, PurePath
from typing import Any

import numpy as np

from webcore.arrays import Floats
from webcore.errors import InputError
from webcore.io.formats import check_file_size
from webcore.io.up_axis import get_rotation
from webcore.parameters.reading import ReadOptions, UpAxis
from webcore.units import get_si_factor


def read_surface(name: str, data: bytes) -> tuple[Floats, str | None, UpAxis]:
    """Triangles of shape (count, 3, 3), the file's unit if it states one, and its default up axis."""
    _, triangles, unit, up_axis = _read_anchor_geometry(name, data, ("*",))
    if not len(triangles):
        raise InputError(f"{name} has no meshes or surfaces to anchor on.", "anchor_surface")
    return triangles, unit, up_axis


def read_anchor_options(
    path: Path | str, layers: tuple[str, ...] = (), units: str | None = None
) -> dict[str, Any]:
    """Return `anchor_points`, `anchor_surface` and `units` of an `Installation`, from a file's `layers`.

    `units` applies if the file states none.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file.", "anchors")
    check_file_size(path.name, path.stat().st_size)
    points, triangles, unit, up_axis = _read_anchor_geometry(path.name, path.read_bytes(), layers or ("*",))
    if not (len(points) or len(triangles)):
        raise InputError(f"{path.name} has no points, meshes or surfaces on the anchor layers.", "anchors")
    if not (unit := unit or units):
        raise InputError(f"{path.name} states no length unit. Give it with --units.", "units")
    transform = get_si_factor(unit) * get_rotation(up_axis)
    vertices = triangles.reshape(-1, 3) @ transform
    surface = {"vertices": vertices.tolist(), "faces": np.arange(len(vertices)).reshape(-1, 3).tolist()}
    return {
        "anchor_points": tuple(map(tuple, (points @ transform).tolist())),
        "anchor_surface": surface if len(triangles) else None,
        "units": units or unit,
    }


def _read_anchor_geometry(
    name: str, data: bytes, layers: tuple[str, ...]
) -> tuple[Floats, Floats, str | None, UpAxis]:
    options, suffix = ReadOptions(anchor_layers=layers), PurePath(name).suffix.lower()
    up_axis: UpAxis = "z"
    if suffix == ".3dm":
        from webcore.io.rhino.reader import RhinoReader

        rhino = RhinoReader(data, name, options)
        collector, factor, unit = rhino.collector, rhino.factor, rhino.unit
    elif suffix == ".dxf":
        from webcore.io.dxf.reader import DxfReader

        dxf = DxfReader(data, name, options)
        collector, factor, unit = dxf.collector, dxf.factor, dxf.unit
    elif suffix == ".obj":
        from webcore.io.obj import ObjReader

        obj = ObjReader(data, name, options)
        collector, factor, unit, up_axis = obj.collector, 1.0, obj.unit, obj.up_axis
    else:
        raise InputError(f"{name}: an anchor surface must be a .3dm, .obj or .dxf file.", "anchor_surface")
    return collector.get_points() * factor, collector.get_triangles() * factor, unit, up_axis
