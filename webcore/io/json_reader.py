"""The reader for JSON files: Webcore's web document, or COMPAS data.

COMPAS's loader is not used: it imports any class that a file names, and cannot open older layouts.
"""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from webcore.clean.drawing import Graph
from webcore.errors import InputError
from webcore.io.compas_graph import is_datastructure, parse_graph
from webcore.io.geometry_collector import GeometryCollector
from webcore.io.layers import format_name_list, require_layers
from webcore.io.metadata import WebMetadata, build_material_labels
from webcore.io.parsed_file import ParsedFile, PropertyColumn
from webcore.io.struts import build_strut_columns
from webcore.io.text import decode_text
from webcore.io.web_builder import check_size_limits
from webcore.parameters.base import to_input_error
from webcore.parameters.reading import ReadOptions
from webcore.storage import require_supported_version
from webcore.web import Web, WebDocument
from webcore.web.document import MAX_FORMAT_VERSION


def read_json(data: bytes, name: str, options: ReadOptions) -> ParsedFile:
    text = decode_text(data, name)
    check_size_limits(text.count('geometry/Line"'), 0, name)
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{name} is not valid JSON, or is truncated: {error}.") from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply to be a web.") from None
    format_name = content.get("format") if isinstance(content, dict) else None
    if format_name == "webcore.web":
        return _parse_web_document(content, name)
    if format_name == "webcore.saved":
        raise InputError(f"{name} is metadata for nodes.csv and edges.csv. Give their directory.")
    try:
        return _parse_compas(content, name, options)
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(
            f"{name} is damaged COMPAS data: {'it lacks ' * isinstance(error, KeyError)}{error}."
        ) from None


def _convert_web(web: Web) -> ParsedFile:
    """Convert to a `ParsedFile` in meters, so that `ReadOptions` apply to it."""
    labels = build_material_labels(web.materials)
    return ParsedFile(
        Graph(web.nodes, web.threads),
        "m",
        properties={
            "diameter": PropertyColumn(web.diameter),
            "rest_length": PropertyColumn(web.rest_length),
            "material": PropertyColumn([labels[index] for index in web.material.tolist()]),
            **{name: PropertyColumn(values) for name, values in build_strut_columns(web, 1.0).items()},
        },
        anchor_mask=web.anchors,
        metadata=WebMetadata.from_web(web),
        rope=web.curve,
        rope_names=web.curve_names,
        is_exact=True,
    )


def _parse_web_document(content: dict[str, Any], name: str) -> ParsedFile:
    require_supported_version(content, MAX_FORMAT_VERSION, name)
    try:
        return _convert_web(WebDocument.model_validate(content).to_web())
    except ValidationError as error:
        raise InputError(f"{name}: {to_input_error(error)}") from None


def _parse_compas(content: Any, name: str, options: ReadOptions) -> ParsedFile:
    """An object's key path is its layer."""
    collector, structures = GeometryCollector(name, options), []
    layers: dict[str, None] = {}
    for layer, kind, data in _iter_objects(content, "", ""):
        layers[layer] = None
        if kind == "datastructure":
            structures += [(layer, data)] * collector.includes_layer(layer)
        elif kind == "Point":
            collector.add_point(_parse_point(data), layer)
        elif not collector.includes_layer(layer):
            continue
        elif kind == "Line":
            start, end = (data["start"], data["end"]) if isinstance(data, dict) else data
            collector.add_polyline(_parse_point(start) + _parse_point(end), layer)
        elif kind in ("Polyline", "Polygon"):
            points = data["points"] if isinstance(data, dict) else data
            points = points + points[: kind == "Polygon"]
            collector.add_polyline([value for point in points for value in _parse_point(point)], layer)
        else:
            collector.ignored_objects[kind] += 1
    if not structures:
        if not layers:
            raise InputError(f"{name} holds no COMPAS graph, mesh or lines, and is not a Webcore web.")
        if collector.ignored_objects:
            kinds = format_name_list(list(collector.ignored_objects))
            collector.notes.append(f"Only lines and polylines are read, not: {kinds}.")
        return collector.to_parsed_file(layers=list(layers))
    require_layers(options.layers, list(layers), name)
    if len(structures) > 1 or collector.has_curves:
        choices = format_name_list([layer for layer in layers if layer])
        raise InputError(
            f"{name} holds several graphs, meshes or sets of lines. Choose one with --layers: {choices}.",
            "layers",
        )
    return parse_graph(structures[0][1], name)


def _iter_objects(value: Any, layer: str, list_index: str) -> Iterator[tuple[str, str, Any]]:
    """Yield (layer, kind, data) for each object, at any nesting depth."""
    if isinstance(value, dict):
        kind = str(value.get("dtype") or "")
        data = value.get("data", value.get("value", value))
        if kind.startswith("compas.geometry"):
            yield layer, kind.rpartition("/")[2], data
        elif is_datastructure(value):
            yield "::".join(filter(None, (layer, list_index))), "datastructure", value
        elif "start" in value and "end" in value and _is_point(value["start"]):
            yield layer, "Line", value
        else:
            for key, child in value.items():
                is_wrapper = key in ("data", "value")
                yield from _iter_objects(
                    child,
                    layer if is_wrapper else "::".join(filter(None, (layer, key))),
                    list_index * is_wrapper,
                )
    elif isinstance(value, list) and value and not _is_point(value):
        for index, child in enumerate(value):
            if isinstance(child, list) and len(child) > 1 and all(map(_is_point, child)):
                yield layer, "Polyline", child
            else:
                yield from _iter_objects(child, layer, str(index))


def _is_point(value: Any) -> bool:
    return (
        isinstance(value, list) and 2 <= len(value) <= 3 and all(type(item) in (int, float) for item in value)
    )


def _parse_point(value: Any) -> list[float]:
    if isinstance(value, dict):
        return _parse_point(value["data"] if "data" in value else value["value"])
    try:
        x, y, z = value if len(value) == 3 else (*value, 0)
        return [float(x), float(y), float(z)]
    except TypeError, ValueError:
        raise ValueError(f"{json.dumps(value)[:60]} is not a point") from None
