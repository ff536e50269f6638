"""Rhino's .3dm files."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import rhino3dm

from webcore.arrays import Floats
from webcore.errors import InputError
from webcore.io.geometry_collector import GeometryCollector, check_block_limits
from webcore.io.layers import is_explicit_layer
from webcore.io.parsed_file import ParsedFile
from webcore.io.rhino.baked import PICTURE_KEY
from webcore.io.rhino.geometry import (
    UNIT_SYSTEMS,
    convert_curve,
    convert_mesh,
    extract_coordinates,
    extract_meshes,
)
from webcore.io.tessellation import transform_points
from webcore.parameters.reading import ReadOptions
from webcore.progress import check_cancelled

_SIGNATURE = b"3D Geometry File Format"
_SURFACE_TYPES = (rhino3dm.Mesh, rhino3dm.Brep, rhino3dm.Surface, rhino3dm.SubD)
_METERS_PER_OTHER_UNIT = {
    "Angstroms": 1e-10,
    "Dekameters": 10,
    "Hectometers": 100,
    "Microinches": 2.54e-8,
    "Mils": 2.54e-5,
    "Miles": 1609.344,
    "NauticalMiles": 1852,
    "PrinterPoints": 0.0254 / 72,
    "PrinterPicas": 0.0254 / 6,
}
_OBJECT_TYPE_LABELS = {
    "Brep": "surface",
    "InstanceReference": "block",
    "TextDot": "text dot",
    "Annotation": "text or dimension",
}


@dataclass(frozen=True)
class _Layer:
    path: str
    is_visible: bool
    text: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class _BlockContext:
    """The transformation, layer paths and user text that are inherited from enclosing blocks."""

    matrix: Floats | None
    layers: str
    text: Mapping[str, str]


def read_3dm(data: bytes, name: str, options: ReadOptions) -> ParsedFile:
    reader = RhinoReader(data, name, options)
    return reader.collector.to_parsed_file(
        reader.unit, reader.tolerance, [layer.path for layer in reader.layers.values()], reader.factor
    )


class RhinoReader:
    def __init__(self, data: bytes, name: str, options: ReadOptions) -> None:
        if not data.startswith(_SIGNATURE):
            raise InputError(f"{name} is not a Rhino .3dm file.")
        self.model = rhino3dm.File3dm.FromByteArray(data)
        if self.model is None:
            raise InputError(f"{name} is truncated or damaged, or comes from a newer Rhino than can be read.")
        self.collector = GeometryCollector(name, options)
        self.unit, self.factor = _get_unit(self.model.Settings.ModelUnitSystem)
        model_tolerance = self.model.Settings.ModelAbsoluteTolerance
        self.tolerance = model_tolerance if 0 < model_tolerance < np.inf else None
        self.layers = _read_layers(self.model, options)
        self._block_members: dict[Any, list[Any]] = {}
        check_block_limits(None, self._count_block_contents, name)
        self._add_block(None, _BlockContext(None, "", {}))

    def _get_objects(self, block: Any) -> Iterable[Any]:
        if block is None:
            return (item for item in self.model.Objects if not item.Attributes.IsInstanceDefinitionObject)
        if block not in self._block_members:
            definition = self.model.InstanceDefinitions.FindId(block)
            members = map(self.model.Objects.FindId, definition.GetObjectIds() if definition else ())
            self._block_members[block] = [item for item in members if item is not None]
            if definition and definition.IsLinkedType and not self._block_members[block]:
                self.collector.notes.append(
                    f"The block '{definition.Name}' is linked to another file, and was skipped."
                )
        return self._block_members[block]

    def _count_block_contents(self, block: Any) -> tuple[int, Mapping[Any, int]]:
        if not len(self.model.InstanceDefinitions):
            return len(self.model.Objects), {}
        geometries = [item.Geometry for item in self._get_objects(block) if self._is_visible(item.Attributes)]
        instance_counts = Counter(
            geometry.ParentIdefId
            for geometry in geometries
            if isinstance(geometry, rhino3dm.InstanceReferenceGeometry)
        )
        return len(geometries) - instance_counts.total(), instance_counts

    def _is_visible(self, attributes: Any) -> bool:
        layer = self.layers.get(attributes.LayerIndex)
        return (
            attributes.Visible
            and attributes.Mode != rhino3dm.ObjectMode.Hidden
            and (layer is None or layer.is_visible)
        )

    def _add_block(self, block: Any, context: _BlockContext) -> None:
        collector, default_layer = self.collector, _Layer("", True, {})
        for item in self._get_objects(block):
            check_cancelled()
            attributes, geometry = item.Attributes, item.Geometry
            if geometry is None or attributes.Space == rhino3dm.ActiveSpace.PageSpace:
                continue
            layer = self.layers.get(attributes.LayerIndex, default_layer)
            path = context.layers + layer.path
            if not self._is_visible(attributes):
                is_thread = isinstance(geometry, rhino3dm.Curve | rhino3dm.InstanceReferenceGeometry)
                collector.hidden_curve_count += is_thread and collector.includes_layer(path)
                continue
            text = layer.text
            if context.text or attributes.UserStringCount or geometry.UserStringCount:
                text = _merge_user_texts(
                    text, context.text, _get_user_text(geometry), _get_user_text(attributes)
                )
            if isinstance(geometry, rhino3dm.Curve):
                if PICTURE_KEY in text:
                    collector.ignored_objects["line of a deformed shape"] += 1
                elif collector.includes_layer(path):
                    self._add_curve(geometry, context.matrix, path, attributes.Name or "", text)
            elif isinstance(geometry, rhino3dm.InstanceReferenceGeometry):
                matrix = np.reshape(geometry.Xform.ToDoubleArray(True), (4, 4))
                matrix = matrix if context.matrix is None else context.matrix @ matrix
                self._add_block(geometry.ParentIdefId, _BlockContext(matrix, f"{path}\n", text))
            else:
                self._add_non_curve(geometry, context.matrix, path, text)

    def _add_curve(
        self, curve: Any, matrix: Floats | None, path: str, name: str, text: Mapping[str, str]
    ) -> None:
        if matrix is None and isinstance(curve, rhino3dm.LineCurve):
            start, end = curve.PointAtStart, curve.PointAtEnd
            self.collector.add_polyline((start.X, start.Y, start.Z, end.X, end.Y, end.Z), path, name, text)
        else:
            self.collector.add_curve(convert_curve(curve, self.tolerance, matrix), path, name, text)

    def _add_non_curve(
        self, geometry: Any, matrix: Floats | None, path: str, text: Mapping[str, str]
    ) -> None:
        collector = self.collector
        is_mesh = isinstance(geometry, rhino3dm.Mesh | rhino3dm.SubD)
        if isinstance(geometry, rhino3dm.Point):
            collector.add_point(
                transform_points(extract_coordinates([geometry.Location]), matrix)[0].tolist(), path
            )
        elif isinstance(geometry, rhino3dm.PointCloud) and collector.is_anchor_layer(path):
            for point in transform_points(extract_coordinates(geometry.GetPoints()), matrix).tolist():
                collector.add_point(point, path)
        elif isinstance(geometry, _SURFACE_TYPES) and (
            collector.includes_mesh(path) if is_mesh else collector.is_anchor_layer(path)
        ):
            meshes = extract_meshes(geometry)
            if not meshes:
                raise InputError(
                    f"{collector.name}: a surface on layer '{path.splitlines()[-1]}' was saved without its "
                    "mesh. Shade the view and save again, or run Mesh on it.",
                    "anchor_layers",
                )
            for mesh in meshes:
                collector.add_mesh(*convert_mesh(mesh, matrix), path, text)
        elif collector.includes_layer(path):
            kind = geometry.ObjectType.name
            collector.ignored_objects["mesh" if is_mesh else _OBJECT_TYPE_LABELS.get(kind, kind.lower())] += 1


def _get_user_text(owner: Any) -> dict[str, str]:
    """Rhino's keys are case-insensitive."""
    return {key.lower(): value for key, value in owner.GetUserStrings()} if owner.UserStringCount else {}


def _merge_user_texts(*texts: Mapping[str, str]) -> Mapping[str, str]:
    """Later keys win and come last, since `dia` on an object must also override `diameter` on its layer."""
    nonempty_texts = [text for text in texts if text]
    if len(nonempty_texts) == 1:
        return nonempty_texts[0]
    merged: dict[str, str] = {}
    for text in nonempty_texts:
        merged = {key: value for key, value in merged.items() if key not in text} | dict(text)
    return merged


def _get_unit(system: Any) -> tuple[str | None, float]:
    """The unit, and the factor to it: a model in miles or mils is read in metres."""
    for unit, unit_system in UNIT_SYSTEMS.items():
        if system == unit_system:
            return unit, 1.0
    if system.name in _METERS_PER_OTHER_UNIT:
        return "m", _METERS_PER_OTHER_UNIT[system.name]
    return None, 1.0


def _read_layers(model: Any, options: ReadOptions) -> dict[int, _Layer]:
    """Sublayers of a hidden layer are hidden, unless `options` names the layer explicitly."""
    layers_by_id = {layer.Id: layer for layer in model.Layers}
    layers = {}
    for layer in layers_by_id.values():
        ancestors = [layer]
        while ancestors[0].ParentLayerId in layers_by_id and len(ancestors) <= len(layers_by_id):
            ancestors.insert(0, layers_by_id[ancestors[0].ParentLayerId])
        names: list[str] = []
        is_visible = True
        text: Mapping[str, str] = {}
        for ancestor in ancestors:
            names.append(ancestor.Name or "")
            is_visible = (is_visible and ancestor.IsVisible) or is_explicit_layer(
                "::".join(names), (*options.layers, *options.anchor_layers)
            )
            text = _merge_user_texts(text, _get_user_text(ancestor))
        layers[layer.Index] = _Layer("::".join(names), is_visible, text)
    return layers
