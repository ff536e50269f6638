"""A web as DXF: a curve for each rope, a layer for each material and for struts, and anchors as points."""

import io
import re

import numpy as np

from webcore.io.dxf.reader import UNIT_CODES
from webcore.io.extras import import_optional_module
from webcore.io.metadata import build_material_labels
from webcore.io.ropes import find_ropes
from webcore.progress import Progress, ignore_progress
from webcore.units import get_si_factor
from webcore.web import Web

_RED_COLOR_INDEX = 1


def write_dxf(web: Web, unit: str, progress: Progress = ignore_progress) -> bytes:
    document = import_optional_module("ezdxf", "dxf", "DXF").new("R2010", units=UNIT_CODES[unit])
    layers = [
        "threads " + re.sub(r"[^\w .()-]", "_", label) for label in build_material_labels(web.materials)
    ]
    layer_indices = np.where(web.is_strut, len(layers), web.material).tolist()
    layers += ["struts"] * web.has_struts
    for layer in {layer.casefold(): layer for layer in layers}.values():
        document.layers.add(layer)
    document.layers.add("anchors", color=_RED_COLOR_INDEX)
    modelspace, nodes = document.modelspace(), web.nodes / get_si_factor(unit)
    points, ropes = nodes.tolist(), find_ropes(web)
    for rope in ropes:
        if len(modelspace) % 2000 == 0:
            progress("Writing lines", len(modelspace), 2 * len(ropes))
        vertices = [points[node] for node in rope.nodes]
        attributes = {"layer": layers[layer_indices[rope.threads[0]]]}
        if len(vertices) == 2:
            modelspace.add_line(*vertices, dxfattribs=attributes)
        else:
            modelspace.add_polyline3d(vertices, dxfattribs=attributes)
    for anchor in nodes[web.anchors].tolist():
        modelspace.add_point(anchor, dxfattribs={"layer": "anchors"})
    low, high = nodes.min(axis=0), nodes.max(axis=0)
    document.set_modelspace_vport(1.2 * float((high - low).max()), ((low + high) / 2)[:2].tolist())
    stream = io.StringIO()
    document.write(stream)
    return stream.getvalue().encode()
