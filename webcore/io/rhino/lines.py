"""Lines for Rhino, with layer, colour and user text. The .3dm writer and Bake only copy them."""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import Field

from webcore.arrays import Floats, Mask
from webcore.io.colors import Color, map_colors
from webcore.io.metadata import WebMetadata, build_material_labels
from webcore.io.parsed_file import PROPERTY_NAMES
from webcore.io.rhino import baked
from webcore.io.tables.cells import parse_header
from webcore.parameters.base import Model, Vector
from webcore.units import get_si_factor, normalize_unit
from webcore.web import Web

LAYER_COLOR: Color = (59, 74, 92)


class RhinoLine(Model):
    start: Vector
    end: Vector
    colour: Color
    name: str
    text: dict[str, str]
    """User text, from which the web is restored on reading."""


class RhinoLines(Model):
    """One layer of lines. Coordinates are in `unit`."""

    layer: str
    """The layer path, with `::` between parent and child."""
    unit: str
    colour: Color
    visible: bool
    figures: dict[str, str]
    """User text for the layer and for each of its lines."""
    lines: list[RhinoLine]
    anchors: list[Vector]
    polylines: dict[int, list[Vector]] = Field(default_factory=dict, exclude=True)
    """In a deformed shape: the vertices of each bent line, by its index in `lines`."""
    text_dots: list[tuple[str, Vector]] = Field(default_factory=list, exclude=True)
    """In a deformed shape: labelled positions. Points would be read back as anchors."""
    line_layers: list[str] = Field(default_factory=list, exclude=True)
    """If not empty, each line's layer path: `layer` or one of its sublayers."""


def build_rhino_lines(
    web: Web,
    layer: str = "Web",
    *,
    unit: str | None = None,
    metrics: Mapping[str, str] | None = None,
    color: Color = LAYER_COLOR,
    color_by: Floats | None = None,
    values: Mapping[str, Floats] | None = None,
    positions: Floats | None = None,
    visible_threads: Mask | None = None,
    visible: bool = True,
    sublayers: Sequence[str] = (),
) -> RhinoLines:
    """`color_by` and each of `values` hold one number per thread, or NaN if unset.

    With `positions`, the lines show a deformed shape and are marked so that readers skip them.
    `sublayers` holds a path under `layer` for each thread, or none.
    """
    unit = normalize_unit(unit or web.unit)
    meters_per_unit = get_si_factor(unit)
    nodes = (web.nodes if positions is None else positions) / meters_per_unit
    texts = (
        _build_user_texts(web, unit) if positions is None else [{baked.PICTURE_KEY: "1"} for _ in web.threads]
    )
    for key, column in (values or {}).items():
        for text, value in zip(texts, np.asarray(column, dtype=np.float64).tolist(), strict=True):
            if value == value:
                text[key] = str(int(value)) if value.is_integer() and abs(value) < 1e9 else f"{value:.6g}"
    colors = [color] * len(texts) if color_by is None else map_colors(color_by).tolist()
    names = [web.curve_names[curve] for curve in web.curve.tolist()] if web.curve_names else [""] * len(texts)
    lines = [
        {"start": start, "end": end, "colour": line_color, "name": name, "text": text}
        for (start, end), line_color, name, text in zip(
            nodes[web.threads].tolist(), colors, names, texts, strict=True
        )
    ]
    sublayer_paths = {name: _sanitize_layer_path(f"{layer}::{name}") for name in set(sublayers)}
    return RhinoLines.model_validate(
        {
            "layer": _sanitize_layer_path(layer),
            "line_layers": [sublayer_paths[name] for name in sublayers],
            "unit": unit,
            "colour": color,
            "visible": visible,
            "figures": {_escape_metric_key(key): value for key, value in (metrics or {}).items()},
            "lines": lines
            if visible_threads is None
            else [lines[thread] for thread in np.flatnonzero(visible_threads)],
            "anchors": nodes[web.anchors & (web.degree > 0)].tolist() if positions is None else [],
        }
    )


def _build_user_texts(web: Web, unit: str) -> list[dict[str, str]]:
    meters_per_unit, labels = get_si_factor(unit), build_material_labels(web.materials)
    arrays = (web.nodes, web.threads, web.diameter, web.rest_length, web.material, web.anchors)
    web_digest = hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:12]
    rows = zip(
        (web.diameter / meters_per_unit).tolist(),
        web.material.tolist(),
        (web.rest_length / meters_per_unit).tolist(),
        web.threads.tolist(),
        web.anchors[web.threads].astype(int).tolist(),
        web.curve.tolist(),
        web.chord.tolist(),
        strict=True,
    )
    texts = [
        {
            "diameter": f"{diameter:.15g} {unit}",
            "material": labels[material],
            "rest_length": f"{rest_length:.15g} {unit}",
            baked.WEB_KEY: web_digest,
            baked.NODES_KEY: f"{node_pair[0]} {node_pair[1]}",
            baked.ANCHORS_KEY: f"{is_anchor[0]} {is_anchor[1]}",
            baked.CURVE_KEY: str(curve),
            baked.CHORD_KEY: f"{chord:.15g}",
        }
        for diameter, material, rest_length, node_pair, is_anchor, curve, chord in rows
    ]
    for strut in np.flatnonzero(web.is_strut).tolist():
        texts[strut]["element"] = "strut"
        if web.wall_thickness[strut]:
            texts[strut]["wall_thickness"] = f"{web.wall_thickness[strut] / meters_per_unit:.15g} {unit}"
    spare_nodes = {
        node: (web.nodes[node].tolist(), bool(web.anchors[node]))
        for node in np.flatnonzero(web.degree == 0).tolist()
    }
    # Metadata takes kilobytes, so only five lines store it: enough to survive some deletions.
    metadata = WebMetadata.from_web(web, spare_nodes=spare_nodes).model_dump_json(
        ensure_ascii=True, exclude={"threads_digest", "curve", "curve_names"}
    )
    for line in np.linspace(0, len(texts) - 1, 5).astype(int):
        texts[line][baked.METADATA_KEY] = metadata
    return texts


def _escape_metric_key(key: str) -> str:
    """Prefix a metric such as `diameter`, which would be read back as a thread property."""
    return f"web {key}" if parse_header(key)[0] in PROPERTY_NAMES else key


def _sanitize_layer_path(layer: str) -> str:
    """Rhino refuses a layer name that holds control characters or starts with a bracket."""
    printable = "".join(character if character.isprintable() else " " for character in layer)
    return (
        "::".join(filter(None, (part.lstrip(" ([{}]):").rstrip(" :") for part in printable.split("::"))))
        or "Web"
    )
