"""Conversion of a web to and from a COMPAS `Graph`, a PyG `Data` and pandas frames.

Conversions round-trip. Objects from other sources are cleaned like files, with the same `ReadOptions`.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from webcore.clean.drawing import Graph
from webcore.clean.segment_graph import compute_edge_keys
from webcore.errors import InputError
from webcore.io.compas_graph import build_graph_data, parse_graph
from webcore.io.metadata import WebMetadata, build_material_labels
from webcore.io.parsed_file import ParsedFile, Property, PropertyColumn
from webcore.io.tables.web_reader import read_nodes_and_edges
from webcore.io.tables.web_writer import build_web_columns
from webcore.io.web_builder import build_web
from webcore.parameters.reading import ReadOptions
from webcore.units import normalize_unit
from webcore.web import Web

if TYPE_CHECKING:
    from pandas import DataFrame

_DEFAULT_OPTIONS = ReadOptions()


def to_compas(web: Web, unit: str | None = None) -> Any:
    from compas.datastructures import Graph as CompasGraph

    return CompasGraph.__from_data__(build_graph_data(web, normalize_unit(unit or web.unit)))


def from_compas(graph: Any, options: ReadOptions = _DEFAULT_OPTIONS) -> Web:
    """A graph or a mesh, or one of their subclasses."""
    return build_web(parse_graph(graph.__data__, "The graph"), "The graph", options, purpose="show").web


def to_frames(web: Web, unit: str = "mm") -> tuple[DataFrame, DataFrame]:
    """Nodes and edges, with the columns of the CSV files. Metadata is in `nodes.attrs`."""
    from pandas import DataFrame

    node_columns, edge_columns, metadata = build_web_columns(web, unit)
    nodes = DataFrame(node_columns)
    nodes.attrs["webcore"] = metadata
    return nodes, DataFrame(edge_columns)


def from_frames(nodes: DataFrame, edges: DataFrame, options: ReadOptions = _DEFAULT_OPTIONS) -> Web:
    """Edges refer to an id column, or else to the index of `nodes`."""
    has_ids = list(nodes.index) != list(range(len(nodes)))
    metadata = WebMetadata.from_json(nodes.attrs["webcore"], "nodes") if "webcore" in nodes.attrs else None
    tables = nodes.to_csv(index=has_ids, index_label="index").encode(), edges.to_csv(index=False).encode()
    parsed_file = read_nodes_and_edges(("nodes", tables[0]), ("edges", tables[1]), metadata, options)
    return build_web(parsed_file, "The frames", options, purpose="show").web


def to_pyg(web: Web) -> Any:
    """In meters and float64. Each thread is two edges: all forward edges, then all reverse edges."""
    import torch
    from torch_geometric.data import Data

    per_thread: dict[str, Any] = {
        "diameter": web.diameter,
        "rest_length": web.rest_length,
        "material": web.material,
    }
    if web.has_struts:
        per_thread |= {"strut": web.is_strut, "wall_thickness": web.wall_thickness}
    return Data(
        pos=torch.tensor(web.nodes),
        anchor=torch.tensor(web.anchors),
        edge_index=torch.tensor(np.vstack([web.threads, web.threads[:, ::-1]]).T.copy()),
        webcore=WebMetadata.with_ropes(web).model_dump_json(),
        **{f"edge_{name}": torch.tensor(np.tile(values, 2)) for name, values in per_thread.items()},
    )


def from_pyg(data: Any, options: ReadOptions = _DEFAULT_OPTIONS) -> Web:
    """Needs `pos` and `edge_index`, and reads the other fields that `to_pyg` writes."""

    def get_array(name: str) -> Any:
        return data[name].detach().cpu().numpy() if name in data else None

    if "pos" not in data or "edge_index" not in data:
        raise InputError("The Data needs `pos` and `edge_index`.")
    points, edges = get_array("pos").astype(np.float64), get_array("edge_index").T.astype(np.int64)
    if edges.size and not 0 <= edges.min() <= edges.max() < len(points):
        raise InputError(f"An edge of the Data ends at a node that is not among its {len(points)}.")
    half_count = len(edges) // 2
    is_mirrored = np.array_equal(edges[:half_count], edges[half_count:, ::-1])
    edge_indices = (
        np.arange(half_count)
        if is_mirrored
        else np.sort(np.unique(compute_edge_keys(edges), return_index=True)[1])
    )
    metadata = WebMetadata.from_json(data.webcore, "The Data") if "webcore" in data else None
    numeric_names: tuple[Property, ...] = ("diameter", "rest_length", "strut", "wall_thickness")
    properties = {
        name: PropertyColumn(get_array(f"edge_{name}")[edge_indices].astype(float))
        for name in numeric_names
        if f"edge_{name}" in data
    }
    if metadata and "edge_material" in data:
        labels = build_material_labels(metadata.materials)
        properties["material"] = PropertyColumn(
            [labels[index] for index in get_array("edge_material")[edge_indices].tolist()]
        )
    parsed_file = ParsedFile(
        Graph(np.pad(points, ((0, 0), (0, 3 - points.shape[1]))), edges[edge_indices]),
        "m" if metadata else None,
        properties=properties,
        anchor_mask=get_array("anchor").astype(bool).ravel() if "anchor" in data else None,
        default_rule="sample",
    )
    return build_web(parsed_file.with_metadata(metadata), "The Data", options, purpose="show").web
