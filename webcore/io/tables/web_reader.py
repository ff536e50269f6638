"""The reader for webs in tables: nodes plus edges, or one segment per row."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.clean.drawing import Drawing, Graph
from webcore.errors import InputError
from webcore.io.layers import format_name_list
from webcore.io.metadata import WebMetadata
from webcore.io.parsed_file import ANCHOR_NAMES, PROPERTY_NAMES, ParsedFile, Property, PropertyColumn
from webcore.io.tables import web_columns as columns
from webcore.io.tables.table import Table, read_table
from webcore.parameters.reading import ReadOptions
from webcore.units import get_si_factor

_MAX_LENGTH_RATIO = 0.5
_MAX_UNTRANSPOSED_WIDTH = 8
_THREAD_NAMES = (*PROPERTY_NAMES, "layer", "radius")
_END_WORDS = (("1", "start", "a", "from"), ("2", "end", "b", "to"))


def read_segments(data: bytes, name: str, options: ReadOptions) -> ParsedFile:
    return convert_segment_table(read_table(data, name, options.decimal, columns.is_column_name), options)


def read_nodes_and_edges(
    nodes_file: tuple[str, bytes],
    edges_file: tuple[str, bytes],
    metadata: WebMetadata | None,
    options: ReadOptions,
) -> ParsedFile:
    nodes, edges = (
        read_table(data, name, options.decimal, columns.is_column_name)
        for name, data in (nodes_file, edges_file)
    )
    return convert_graph_tables(nodes, edges, metadata, options)


def convert_segment_table(table: Table, options: ReadOptions) -> ParsedFile:
    table = columns.rename_columns(table, options.node_columns)
    start, end = columns.find_segment_columns(table)
    endpoints, unit = _parse_points(table, [start, end])
    properties = _parse_properties(table)
    if (names := table.find_column("name", "label")) is not None:
        properties["name"] = PropertyColumn(table.get_texts(names))
    anchor_mask = np.array([_parse_flags(table, _get_anchor_names(words)) for words in _END_WORDS])
    anchor_names = _get_anchor_names(_END_WORDS[0] + _END_WORDS[1])
    return ParsedFile(
        Drawing.from_segments(endpoints),
        unit,
        properties=properties,
        anchor_points=endpoints.swapaxes(0, 1)[anchor_mask],
        notes=(*table.notes, *_report_unused(table, start + end, (*_THREAD_NAMES, *anchor_names))),
    )


def convert_graph_tables(
    nodes: Table, edges: Table, metadata: WebMetadata | None, options: ReadOptions
) -> ParsedFile:
    nodes = columns.rename_columns(_transpose_if_wide(nodes), options.node_columns)
    axes, id_columns = columns.find_node_columns(nodes)
    points, unit = _parse_points(nodes, [axes])
    edges = columns.rename_columns(_transpose_if_wide(edges), options.edge_columns)
    first_node = 0 if metadata and not id_columns and options.first_node is None else options.first_node
    resolver = _NodeResolver(nodes, points[:, 0], id_columns, first_node)
    pair = _infer_end_columns(edges, resolver)
    threads = resolver.resolve_threads(edges, pair)
    is_anchor, anchor_columns = _parse_anchors(nodes)
    notes = [f"{nodes.name} has no z column, so the web is flat."] * (len(axes) == 2)
    notes += _report_unused(nodes, axes + id_columns + anchor_columns)
    notes += _report_unused(edges, pair, _THREAD_NAMES)
    parsed_file = ParsedFile(
        Graph(points[:, 0], threads),
        unit,
        properties=_parse_properties(edges),
        anchor_mask=is_anchor,
        default_rule="sample",
        notes=(*nodes.notes, *edges.notes, *notes),
    )
    return parsed_file.with_metadata(metadata)


def _get_anchor_names(words: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(pair for name in ANCHOR_NAMES for word in words for pair in (name + word, word + name))


def _report_unused(table: Table, used: list[int], read_names: tuple[str, ...] = ()) -> list[str]:
    """Report unrecognized columns, which could hold anchors or diameters."""
    known_names = ("", "unused", "edge", "edgeid", *columns.ID_NAMES, *read_names)
    unused = [
        table.get_label(column).removeprefix("column ")
        for column, key in enumerate(table.keys)
        if column not in used and key not in known_names
    ]
    return [f"Columns of {table.name} that are not used: {format_name_list(unused)}."] if unused else []


def _transpose_if_wide(table: Table) -> Table:
    """MATLAB and PyTorch Geometric store a node or an edge in each column."""
    if table.headers or len(table) not in (2, 3) or table.width <= _MAX_UNTRANSPOSED_WIDTH:
        return table
    rows = [list(row) for row in zip(*table.columns, strict=True)]
    name = f"{table.name} (transposed)"
    return replace(table, name=name, columns=rows, line_numbers=range(1, table.width + 1))


def _parse_anchors(nodes: Table) -> tuple[Mask, list[int]]:
    """The anchor mask, and its source column if there is one."""
    if (column := nodes.find_column(*columns.FREE_NAMES)) is not None:
        return ~columns.parse_flags(nodes, column, columns.FREE_NAMES, ANCHOR_NAMES), [column]
    if (column := nodes.find_column(*ANCHOR_NAMES)) is not None:
        return columns.parse_flags(nodes, column, ANCHOR_NAMES, columns.FREE_NAMES), [column]
    if (column := nodes.find_column("type", "node type", "kind", "role", "status")) is not None:
        is_anchor = np.isin([text.casefold() for text in nodes.get_texts(column)], ANCHOR_NAMES)
        return is_anchor, [column] if is_anchor.any() else []
    return np.zeros(len(nodes), dtype=bool), []


def _parse_flags(table: Table, names: tuple[str, ...]) -> Mask:
    column = table.find_column(*names)
    return np.zeros(len(table), dtype=bool) if column is None else columns.parse_flags(table, column)


def _parse_points(table: Table, groups: list[list[int]]) -> tuple[Floats, str | None]:
    """Shape (row_count, group_count, 3), in the first unit that any of the columns states."""
    units = {column: table.get_unit(column) for group in groups for column in group}
    unit = next(filter(None, units.values()), None)
    points = np.zeros((len(table), len(groups), 3))
    for index, group in enumerate(groups):
        for axis, column in enumerate(group):
            column_unit = units[column]
            factor = get_si_factor(column_unit) / get_si_factor(unit) if column_unit and unit else 1
            points[:, index, axis] = table.parse_numbers(column) * factor
    return points, unit


def _parse_properties(table: Table) -> dict[Property, PropertyColumn]:
    properties: dict[Property, PropertyColumn] = {}
    for column, key in enumerate(table.keys):
        name = "layer" if key == "layer" else PROPERTY_NAMES.get(key)
        if name in ("material", "layer"):
            properties.setdefault(name, PropertyColumn([text or None for text in table.get_texts(column)]))
        elif name in ("element", "strut"):
            properties[name] = PropertyColumn(table.get_texts(column))
        elif name in ("pretension", "force_density"):
            values = table.parse_numbers(column, optional=True)
            properties[name] = PropertyColumn(values, table.get_unit_text(column) or None)
        elif name is not None:
            values = table.parse_numbers(column, optional=True)
            properties.setdefault(name, PropertyColumn(values, table.get_unit(column)))
    if "diameter" not in properties and (radius := table.find_column("radius")) is not None:
        diameter = 2 * table.parse_numbers(radius, optional=True)
        properties["diameter"] = PropertyColumn(diameter, table.get_unit(radius))
    return properties


class _NodeResolver:
    """Resolves the node references of an edges table to row indices of the nodes table."""

    def __init__(self, nodes: Table, points: Floats, id_columns: list[int], first_node: int | None) -> None:
        self.nodes, self.points, self.first_node = nodes, points, first_node
        self.id_columns = id_columns if first_node is None else []

    def can_resolve(self, edges: Table, pair: list[int]) -> bool:
        try:
            self.resolve_threads(edges, pair)
        except InputError as error:
            return error.field == "first_node"
        return True

    def resolve_threads(self, edges: Table, pair: list[int]) -> Ints:
        errors = []
        for column in self.id_columns:
            try:
                return self._resolve_by_id(edges, pair, column)
            except InputError as error:
                errors.append(error)
        if errors:
            raise errors[0]
        return self._resolve_by_index(edges, pair)

    def _resolve_by_id(self, edges: Table, pair: list[int], id_column: int) -> Ints:
        row_by_id: dict[str | float, int] = {}
        for row, label in enumerate(_parse_ids(self.nodes, id_column)):
            if row_by_id.setdefault(label, row) != row:
                first_line = self.nodes.line_numbers[row_by_id[label]]
                raise self.nodes.create_error(row, id_column, f"is also the id on line {first_line}")
        threads = np.array([[row_by_id.get(key, -1) for key in _parse_ids(edges, c)] for c in pair]).T
        for row, end in np.argwhere(threads < 0)[:1]:
            problem = f"is not a node: {self.nodes.name} has no such id in {self.nodes.get_label(id_column)}"
            problem += ". To count its rows instead, give --first-node"
            raise edges.create_error(row, pair[end], problem)
        return threads

    def _resolve_by_index(self, edges: Table, pair: list[int]) -> Ints:
        indices = np.column_stack([edges.parse_numbers(column) for column in pair])
        node_count, min_index = len(self.points), indices.min()
        base = self.first_node
        if base is None:
            base = int(min_index >= 1 and (indices == node_count).any())
        is_invalid = (indices % 1 != 0) | (indices < base) | (indices >= node_count + base)
        for row, end in np.argwhere(is_invalid)[:1]:
            problem = f"is not a node: {self.nodes.name} has nodes {base} to {node_count + base - 1}"
            raise edges.create_error(row, pair[end], problem)
        threads = indices.astype(np.int64)
        if self.first_node is not None or base == 1 or min_index == 0:
            return threads - base
        # Neither the first nor the last node is used. The wrong index base gives longer threads.
        from_0, from_1 = (Graph(self.points, threads - start).lengths.mean() for start in (0, 1))
        if len(threads) < 30 or min(from_0, from_1) >= _MAX_LENGTH_RATIO * max(from_0, from_1):
            raise InputError(
                f"{edges.name} could count nodes from 0 or from 1. Give --first-node 0 or 1.", "first_node"
            )
        return threads - int(from_1 < from_0)


def _parse_ids(table: Table, column: int) -> list[str | float]:
    """Ids such as 7, 7.0 and 007 are the same, and so are those that differ only in letter case."""
    values = columns.try_parse_numbers(table, column)
    if values is not None:
        return list(values.tolist())
    texts = table.get_texts(column)
    return [float(text) if text.isdecimal() else text.casefold() for text in texts]


def _infer_end_columns(edges: Table, resolver: _NodeResolver) -> list[int]:
    if named_pair := columns.find_end_columns(edges):
        return named_pair
    hint = "Name the columns in a header, or with --edge-columns, such as _,source,target."
    keys = edges.keys or ("",) * edges.width
    candidates = [
        c for c, key in enumerate(keys) if key not in (*PROPERTY_NAMES, "unused", "id", "edge", "edgeid")
    ]
    pairs = [list(pair) for pair in pairwise(candidates[:3])]
    if not pairs or (columns.find_point_columns(edges) and edges.width > 2):
        raise InputError(f"{edges.name} has no two columns of node numbers. {hint}")
    if len(pairs) == 1 or not columns.is_row_counter(edges, pairs[0][0]):
        return pairs[0]
    is_varying = len(set(edges.columns[pairs[1][1]])) > 1
    is_valid = [resolver.can_resolve(edges, pairs[0]), is_varying and resolver.can_resolve(edges, pairs[1])]
    if all(is_valid):
        raise InputError(f"The first column of {edges.name} could number the edges, or be a node. {hint}")
    return pairs[1] if is_valid[1] or (not is_valid[0] and len(edges) > len(resolver.points)) else pairs[0]
