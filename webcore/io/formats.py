"""Dispatch of files to readers by suffix. Readers are imported lazily."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import PurePath

from webcore.errors import InputError
from webcore.io.layers import format_name_list, require_layers
from webcore.io.metadata import WebMetadata
from webcore.io.parsed_file import ParsedFile
from webcore.io.tables.table import Table, read_workbook_tables
from webcore.io.tables.web_columns import find_end_columns, find_point_columns, is_column_name
from webcore.io.tables.web_reader import (
    convert_graph_tables,
    convert_segment_table,
    read_nodes_and_edges,
    read_segments,
)
from webcore.io.tables.web_writer import METADATA_FILE
from webcore.io.tables.workbook import WORKBOOK_SUFFIXES, is_workbook
from webcore.parameters.reading import ReadOptions

MAX_FILE_BYTES = 2**30
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".xyz", ".tab", ".asc", ".pts", ".nodes", ".edges", "")
TABLE_SUFFIXES = (*_TEXT_SUFFIXES, *WORKBOOK_SUFFIXES)
NODE_WORDS = re.compile(
    "nodes?|points?|vertices|vertex|verts|coordinates|coords|joints|knoten", re.IGNORECASE
)
EDGE_WORDS = re.compile(
    "edges?|threads|links|lines|bonds|connections|connectivity|elements|members", re.IGNORECASE
)

_SHEET_KINDS = ("segments", "nodes", "edges")
_READERS = {
    ".3dm": ("rhino.reader", "read_3dm"),
    ".3dmbak": ("rhino.reader", "read_3dm"),
    ".json": ("json_reader", "read_json"),
    ".obj": ("obj", "read_obj"),
    ".dxf": ("dxf.reader", "read_dxf"),
}
_CONVERSION_HINTS = {
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".numbers"), "Save it as .xlsx or CSV."),
    **dict.fromkeys((".gh", ".ghx"), "Bake the curves, and save the Rhino model."),
    ".dwg": "Save it as DXF.",
}


def parse_files(files: Mapping[str, bytes], options: ReadOptions) -> ParsedFile:
    """Parse one file, or a nodes table and an edges table with an optional `web.json`."""
    for name, data in files.items():
        check_file_size(name, len(data))
        if not data or data.isspace():
            raise InputError(f"{name} is empty.")
    if len(files) == 1:
        [(name, data)] = files.items()
        return _parse_file(name, data, options)
    nodes, edges = find_node_and_edge_tables(files, "The upload")
    metadata_name = next((name for name in files if PurePath(name).name.lower() == METADATA_FILE), None)
    return read_tables(
        (nodes, files[nodes]),
        (edges, files[edges]),
        (metadata_name, files[metadata_name]) if metadata_name else None,
        options,
    )


def read_tables(
    nodes: tuple[str, bytes],
    edges: tuple[str, bytes],
    metadata: tuple[str, bytes] | None,
    options: ReadOptions,
) -> ParsedFile:
    require_layers((*options.layers, *options.anchor_layers), [], nodes[0])
    return read_nodes_and_edges(
        nodes, edges, WebMetadata.from_json(metadata[1], metadata[0]) if metadata else None, options
    )


def find_node_and_edge_tables(names: Iterable[str], location: str) -> tuple[str, str]:
    """The names of the nodes table and the edges table. `location` is for the error message."""
    tables = {name: PurePath(name).name.lower() for name in sorted(names) if is_table(name)}
    table_names = []
    for default_name, pattern in (("nodes.csv", NODE_WORDS), ("edges.csv", EDGE_WORDS)):
        matches = [name for name, basename in tables.items() if basename == default_name]
        matches = matches or [
            name for name, basename in tables.items() if _match_table_kind(basename) is pattern
        ]
        # A CSV export is often stored beside its workbook.
        matches = [name for name in matches if not tables[name].endswith(WORKBOOK_SUFFIXES)] or matches
        if len(matches) != 1:
            detail = (
                f"Its tables are: {format_name_list(list(tables.values()))}."
                if tables
                else "It holds no tables."
            )
            raise InputError(
                f"{location} has no {default_name}. {detail} "
                "Give a nodes file with --edges, or one web's file."
            )
        table_names.append(matches[0])
    return table_names[0], table_names[1]


def is_table(name: str) -> bool:
    path = PurePath(name)
    return path.suffix.lower() in TABLE_SUFFIXES and not path.name.startswith((".", "~$"))


def check_file_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{name} takes {size / 2**30:.1f} GiB; the limit is {MAX_FILE_BYTES / 2**30:g} GiB.")


def require_known_format(name: str) -> None:
    suffix = PurePath(name).suffix.lower()
    if suffix not in (*_READERS, *TABLE_SUFFIXES):
        hint = _CONVERSION_HINTS.get(
            suffix, "Use .3dm, .dxf, .obj, COMPAS .json, or tables in .xlsx, .csv, .tsv or .txt."
        )
        raise InputError(f"{name}: {suffix} files cannot be read. {hint}")


def _match_table_kind(name: str) -> re.Pattern[str] | None:
    """The pattern that matches last in `name`: `point_cloud_edges.txt` is an edges table."""
    match_offsets = {
        pattern: [match.start() for match in pattern.finditer(name)] for pattern in (NODE_WORDS, EDGE_WORDS)
    }
    return max(
        (pattern for pattern in match_offsets if match_offsets[pattern]),
        key=lambda pattern: match_offsets[pattern][-1],
        default=None,
    )


def _parse_file(name: str, data: bytes, options: ReadOptions) -> ParsedFile:
    require_known_format(name)
    suffix = PurePath(name).suffix.lower()
    if suffix in TABLE_SUFFIXES:
        return (_read_workbook if is_workbook(data) else read_segments)(data, name, options)
    module, function = _READERS[suffix]
    parsed_file: ParsedFile = getattr(import_module(f"webcore.io.{module}"), function)(data, name, options)
    return parsed_file


def _read_workbook(data: bytes, name: str, options: ReadOptions) -> ParsedFile:
    """One sheet of segments, or a sheet of nodes and a sheet of edges."""
    tables = read_workbook_tables(data, name, options.decimal, is_column_name)
    titles = {kind: [t for t in tables if _classify_sheet(t, tables[t]) == kind] for kind in _SHEET_KINDS}
    if len(titles["nodes"]) == len(titles["edges"]) == 1 and not titles["segments"]:
        require_layers((*options.layers, *options.anchor_layers), [], name)
        used_titles = titles["nodes"] + titles["edges"]
        parsed_file = convert_graph_tables(tables[used_titles[0]], tables[used_titles[1]], None, options)
    elif len(used_titles := titles["segments"] or list(tables)) == 1:
        parsed_file = convert_segment_table(tables[used_titles[0]], options)
    else:
        raise InputError(
            f"{name} must have one sheet of segments, or a sheet 'nodes' and a sheet 'edges', but its sheets "
            f"with tables are: {format_name_list(list(tables)) or 'none'}. Rename them, or hide the others."
        )
    unused_titles = [repr(title) for title in tables if title not in used_titles]
    notes = (
        [f"Sheets of {name} that are not used: {format_name_list(unused_titles)}."] if unused_titles else []
    )
    return replace(parsed_file, notes=(*parsed_file.notes, *notes))


def _classify_sheet(title: str, table: Table) -> str | None:
    """Classify by header, or else by title."""
    if len(points := find_point_columns(table)) == 2:
        return "segments"
    if find_end_columns(table) or _match_table_kind(title) is EDGE_WORDS:
        return "edges"
    return "nodes" if points or _match_table_kind(title) is NODE_WORDS else None
