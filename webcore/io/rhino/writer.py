"""Lines as a .3dm file that Rhino 7 opens."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import rhino3dm

from webcore.io.colors import COLOR_RAMP, Color
from webcore.io.rhino.geometry import UNIT_SYSTEMS
from webcore.io.rhino.lines import LAYER_COLOR, RhinoLines, build_rhino_lines
from webcore.progress import Progress, ignore_progress
from webcore.units import get_si_factor
from webcore.web import Web

RHINO_VERSION = 7
_ANCHOR_COLOR = (209, 52, 47, 255)


def write_3dm(layers: Sequence[RhinoLines], progress: Progress = ignore_progress) -> bytes:
    """The model takes the unit of the first layer."""
    unit = layers[0].unit
    model = rhino3dm.File3dm()
    model.ApplicationName = "Webcore"
    model.Settings.ModelUnitSystem = UNIT_SYSTEMS[unit]
    model.Settings.ModelAbsoluteTolerance = _compute_tolerance(layers[0])
    index_by_name: dict[str, int] = {}
    for layer in layers:
        indices = {
            path: _get_or_add_layer(model, index_by_name, path, layer.colour, layer.visible, layer.figures)
            for path in dict.fromkeys([layer.layer, *layer.line_layers])
        }
        _add_objects(model, layer, indices, get_si_factor(layer.unit) / get_si_factor(unit), progress)
    options = rhino3dm.File3dmWriteOptions()
    options.Version = RHINO_VERSION
    return bytes(model.ToByteArray(options))


def write_designs(designs: Mapping[str, tuple[Web, Mapping[str, str]]], unit: str | None = None) -> bytes:
    """One layer per design, at its drawn position. Only the first layer is visible."""
    colors = (LAYER_COLOR, *COLOR_RAMP)
    return write_3dm(
        [
            build_rhino_lines(
                web, name, unit=unit, metrics=metrics, color=colors[index % len(colors)], visible=not index
            )
            for index, (name, (web, metrics)) in enumerate(designs.items())
        ]
    )


def _compute_tolerance(layer: RhinoLines) -> float:
    """Rhino's usual 0.001, or finer where threads are so short that it would weld them."""
    endpoints = np.array([(line.start, line.end) for line in layer.lines])
    lengths = np.linalg.norm(endpoints[:, 1] - endpoints[:, 0], axis=1)
    return float(min(1e-3, 10 ** np.floor(np.log10(max(np.median(lengths), 1e-9) / 1000))))


def _get_or_add_layer(
    model: Any, index_by_name: dict[str, int], path: str, color: Color, visible: bool, text: Mapping[str, str]
) -> int:
    if path.casefold() not in index_by_name:
        layer = rhino3dm.Layer()
        parent, _, layer.Name = path.rpartition("::")
        if parent:
            layer.ParentLayerId = model.Layers.FindIndex(
                _get_or_add_layer(model, index_by_name, parent, color, True, {})
            ).Id
        layer.Color, layer.IsVisible = (*color, 255), visible
        for key, value in text.items():
            layer.SetUserString(key, value)
        model.Layers.Add(layer)
        index_by_name[path.casefold()] = len(model.Layers) - 1
    return index_by_name[path.casefold()]


def _add_objects(
    model: Any, layer: RhinoLines, layer_indices: Mapping[str, int], factor: float, progress: Progress
) -> None:
    def create_point(position: Sequence[float]) -> Any:
        return rhino3dm.Point3d(position[0] * factor, position[1] * factor, position[2] * factor)

    objects = model.Objects
    for line_index, line in enumerate(layer.lines):
        if line_index % 2000 == 0:
            progress("Writing lines", line_index, len(layer.lines))
        attributes = rhino3dm.ObjectAttributes()
        path = layer.line_layers[line_index] if layer.line_layers else layer.layer
        attributes.LayerIndex, attributes.Name = layer_indices[path], line.name
        if line.colour != layer.colour:
            attributes.ColorSource = rhino3dm.ObjectColorSource.ColorFromObject
            attributes.ObjectColor = (*line.colour, 255)
        for key, value in (layer.figures | line.text).items():
            attributes.SetUserString(key, value)
        if line_index in layer.polylines:
            objects.AddPolyline([create_point(vertex) for vertex in layer.polylines[line_index]], attributes)
        else:
            objects.AddLine(create_point(line.start), create_point(line.end), attributes)
    attributes = rhino3dm.ObjectAttributes()
    attributes.LayerIndex = layer_indices[layer.layer]
    for label, position in layer.text_dots:
        objects.AddTextDot(label, create_point(position), attributes)
    attributes.Name, attributes.ObjectColor = "anchor", _ANCHOR_COLOR
    attributes.ColorSource = rhino3dm.ObjectColorSource.ColorFromObject
    for anchor in layer.anchors:
        objects.AddPoint(create_point(anchor), attributes)
