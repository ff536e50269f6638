"""COMPAS graphs and meshes as plain data. Reads versions 0.x, 1 and 2, and writes version 2."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from webcore.arrays import Floats, Mask
from webcore.clean.drawing import Graph
from webcore.errors import InputError
from webcore.io.geometry_collector import extract_mesh_edges
from webcore.io.metadata import WebMetadata, build_material_labels
from webcore.io.parsed_file import ANCHOR_NAMES, PROPERTY_NAMES, ParsedFile, parse_properties
from webcore.io.struts import build_strut_columns
from webcore.io.tables.cells import find_unit, parse_header
from webcore.progress import check_cancelled
from webcore.units import get_si_factor
from webcore.web import Web

Attributes = dict[str, Any]

_NODE_DEFAULT_KEYS = ("default_node_attributes", "default_vertex_attributes", "node_attributes", "dna", "dva")
_EDGE_DEFAULT_KEYS = ("default_edge_attributes", "edge_attributes", "dea")


def is_datastructure(data: Attributes) -> bool:
    has_nodes = any(isinstance(data.get(key), dict | list) for key in ("node", "vertex", "nodes", "vertices"))
    return has_nodes and any(key in data for key in ("edge", "face", "cell", "edges", "links", "faces"))


def build_graph_data(web: Web, unit: str) -> dict[str, Any]:
    """The argument of `compas.datastructures.Graph.__from_data__`."""
    meters_per_unit, labels = get_si_factor(unit), build_material_labels(web.materials)
    nodes = {
        str(node): {"x": x, "y": y, "z": z, "is_support": is_anchor}
        for node, ((x, y, z), is_anchor) in enumerate(
            zip((web.nodes / meters_per_unit).tolist(), web.anchors.tolist(), strict=True)
        )
    }
    edges: dict[str, dict[str, Any]] = {node: {} for node in nodes}
    columns = (web.threads, web.diameter / meters_per_unit, web.material, web.rest_length / meters_per_unit)
    strut_columns = build_strut_columns(web, meters_per_unit)
    for thread, (node_pair, diameter, material, rest_length) in enumerate(
        zip(*(c.tolist() for c in columns), strict=True)
    ):
        attributes: dict[str, Any] = {
            "thread": thread,
            "diameter": diameter,
            "material": labels[material],
            "rest_length": rest_length,
            **{str(name): values[thread] for name, values in strut_columns.items()},
        }
        first_edge = edges[str(node_pair[0])].setdefault(str(node_pair[1]), attributes)
        # A COMPAS graph stores only one edge per ordered node pair.
        if first_edge is not attributes:
            first_edge.setdefault("parallel", []).append(attributes)
    return {
        "attributes": {
            "name": "Web",
            "units": unit,
            "webcore": WebMetadata.with_ropes(web).model_dump(mode="json"),
        },
        "default_node_attributes": {"x": 0.0, "y": 0.0, "z": 0.0, "is_support": False},
        "default_edge_attributes": {},
        "node": nodes,
        "edge": edges,
        "max_node": len(nodes) - 1,
    }


def parse_graph(data: Attributes, name: str) -> ParsedFile:
    nodes = _parse_nodes(data)
    row_by_key = {key: row for row, key in enumerate(nodes)}
    edges = _parse_edges(data)
    active_edges = [edge for edge in edges if edge[2].get("_is_edge", edge[2].get("is_edge", True))]
    settings = data.get("attributes") or {}
    metadata = WebMetadata.from_json(settings["webcore"], name) if "webcore" in settings else None
    if metadata:
        active_edges.sort(key=lambda edge: edge[2].get("thread", len(edges)))
    for start, end, _ in active_edges:
        check_cancelled()
        if start not in row_by_key or end not in row_by_key:
            missing_key = end if start in row_by_key else start
            raise InputError(
                f"{name}: the edge from {start} to {end} ends at node {missing_key}, which does not exist."
            )
    threads = np.array(
        [(row_by_key[start], row_by_key[end]) for start, end, _ in active_edges], dtype=np.int64
    ).reshape(-1, 2)
    unit = settings.get("units") or settings.get("unit")
    parsed_file = ParsedFile(
        Graph(_parse_positions(nodes, name), threads),
        find_unit(str(unit)),
        properties=parse_properties(_drop_unset_lengths([attributes for _, _, attributes in active_edges])),
        anchor_mask=_parse_anchor_mask(list(nodes.values())),
        notes=(f"Skipped edges that have is_edge set to false: {len(edges) - len(active_edges):,}.",)
        * (len(active_edges) < len(edges)),
    )
    return parsed_file.with_metadata(metadata)


def _drop_unset_lengths(edges: list[Attributes]) -> list[Attributes]:
    """COMPAS cable meshes store 0 for an unset length, as in `l0: 0.0`."""
    length_keys = {
        key
        for key in {key for edge in edges for key in edge}
        if PROPERTY_NAMES.get(parse_header(key)[0]) in ("rest_length", "diameter")
    }
    if not any(edge.get(key) == 0 for key in length_keys for edge in edges):
        return edges
    return [
        {key: value for key, value in edge.items() if value != 0 or key not in length_keys} for edge in edges
    ]


def _normalize_key(key: Any) -> str:
    """Some COMPAS versions store a key as its `repr`."""
    return str(key).strip("'\"")


def _get_defaults(data: Attributes, names: tuple[str, ...]) -> dict[str, Any]:
    return next((dict(data[name]) for name in names if data.get(name)), {})


def _parse_nodes(data: Attributes) -> dict[str, Attributes]:
    records: Any = next((data[key] for key in ("node", "vertex", "nodes", "vertices") if data.get(key)), {})
    defaults = _get_defaults(data, _NODE_DEFAULT_KEYS)
    if isinstance(records, list):
        items = [
            (node.get("id", row) if isinstance(node, dict) else row, node) for row, node in enumerate(records)
        ]
    else:
        items = list(records.items())
    nodes = {
        _normalize_key(key): defaults
        | (dict(zip("xyz", node, strict=False)) if isinstance(node, list) else node or {})
        for key, node in items
    }
    # Old files store nodes unordered; sort them so that a node's index equals its key.
    return (
        dict(sorted(nodes.items(), key=lambda item: int(item[0])))
        if all(map(str.isdecimal, nodes))
        else nodes
    )


def _parse_edges(data: Attributes) -> list[tuple[str, str, Attributes]]:
    defaults = _get_defaults(data, _EDGE_DEFAULT_KEYS)
    records = data.get("edge") or data.get("edges") or data.get("links") or {}
    edges: list[tuple[str, str, Attributes]]
    if isinstance(records, list):
        edges = [
            (_normalize_key(edge["source"]), _normalize_key(edge["target"]), defaults | edge)
            if isinstance(edge, dict)
            else (_normalize_key(edge[0]), _normalize_key(edge[1]), defaults)
            for edge in records
        ]
    else:
        edges = [
            (_normalize_key(start), _normalize_key(end), defaults | edge_attributes)
            for start, neighbors in records.items()
            for end, attributes in neighbors.items()
            for edge_attributes in _expand_parallel_edges(attributes)
        ]
    faces = data.get("face") or data.get("faces") or []
    loops = list(faces.values() if isinstance(faces, dict) else faces)
    for cell in (data.get("cell") or {}).values():
        loops += [face for face in cell if isinstance(face, list)]
    explicit_edges = {frozenset(edge[:2]) for edge in edges} if loops else set()
    edge_data = {
        frozenset(re.findall(r"\w+", key)): value for key, value in (data.get("edgedata") or {}).items()
    }
    for start, end in extract_mesh_edges([_normalize_key(vertex) for vertex in loop] for loop in loops):
        if frozenset((start, end)) not in explicit_edges:
            edges.append((start, end, defaults | (edge_data.get(frozenset((start, end))) or {})))
    return edges


def _expand_parallel_edges(attributes: Any) -> list[dict[str, Any]]:
    if not isinstance(attributes, dict):
        return [{}]
    parallel_edges = attributes.get("parallel")
    return (
        [attributes, *parallel_edges]
        if isinstance(parallel_edges, list) and "thread" in attributes
        else [attributes]
    )


def _parse_positions(nodes: Mapping[str, Attributes], name: str) -> Floats:
    rows = []
    for key, node in nodes.items():
        try:
            rows.append((float(node["x"]), float(node["y"]), float(node.get("z", 0))))
        except KeyError, TypeError, ValueError:
            raise InputError(f"{name}: node {key} does not have a number for each of x, y and z.") from None
    return np.array(rows).reshape(-1, 3)


def _parse_anchor_mask(nodes: list[Attributes]) -> Mask:
    """The anchor mask, from the first attribute that is set on any node.

    `is_fixed` ranks below `is_support`, since in a file with both it only constrains form finding.
    """
    keys = {parse_header(key)[0]: key for key in {key for node in nodes for key in node}}
    for key in (keys[word] for word in ANCHOR_NAMES if word in keys):
        is_anchor = np.array(
            [node.get(key) not in (None, False, "", "0", "false", "False", [], {}) for node in nodes]
        )
        if is_anchor.any():
            return is_anchor
    return np.array([node.get("type") == "support" for node in nodes], dtype=bool)
