"""Identification of the columns of a nodes, edges or segments table."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from webcore.arrays import Floats, Mask
from webcore.errors import InputError
from webcore.io.parsed_file import ANCHOR_NAMES, PROPERTY_NAMES
from webcore.io.tables.cells import parse_header, parse_number, split_number
from webcore.io.tables.table import Table

FREE_NAMES = ("free", "isfree")
ID_NAMES = (
    *("id", "nodeid", "pointid", "vertexid", "node", "point", "vertex", "joint", "key", "nodenumber"),
    *("nodeno", "number", "no", "nr", "knoten", "nodeindex", "index", "idx", "name", "nodename", "label"),
)
_END_PAIRS = (
    *(("source", "target"), ("from", "to"), ("start", "end"), ("begin", "end"), ("src", "dst")),
    *(("src", "tgt"), ("tail", "head"), ("first", "second"), ("von", "nach"), ("i", "j"), ("a", "b")),
    *(("u", "v"), ("0", "1"), ("1", "2"), ("s", "e"), ("s", "t")),
)
_TRUE_WORDS = (
    *("true", "yes", "y", "t", "x", "on", "wahr", "ja", "vrai", "oui"),
    *("verdadero", "si", "sí", "vero"),
)
_FALSE_WORDS = ("false", "no", "n", "f", "", "-", "off", "falsch", "nein", "faux", "non", "falso")
_AXIS_STOP_WORDS = (
    r"coord(?:inate)?s?|pos(?:ition)?|location|loc|node|point|vertex|pt|world|global|axis|centroid"
)
_SURVEY_AXES = {"easting": "x", "east": "x", "northing": "y", "north": "y", "elevation": "z", "height": "z"}
_END_STOP_WORDS = re.compile(
    r"node|vertex|point|joint|knoten|index|idx|id$|^id|number|^(?:n|v|p|pt|end)(?=[0-2ijab]$)"
)


def is_column_name(header: str) -> bool:
    key = parse_header(header)[0]
    known_names = (*ANCHOR_NAMES, *FREE_NAMES, *ID_NAMES, *PROPERTY_NAMES)
    is_end = not key.isdigit() and any(_END_STOP_WORDS.sub("", key) in pair for pair in _END_PAIRS)
    return (
        key in known_names
        or is_end
        or any(re.fullmatch(r"\d?|start|end", end) for _, end in _parse_axis_name(key))
    )


def rename_columns(table: Table, names: tuple[str, ...]) -> Table:
    """Replace the headers with `names`, keeping the units of the original headers."""
    new_names = [name.strip() for text in names for name in text.split(",")]
    if not new_names:
        return table
    if len(new_names) > table.width:
        raise InputError(f"{len(new_names)} columns are named, but {table.name} has only {table.width}.")
    units = [parse_header(header)[1] for header in table.headers] or [""] * table.width
    headers = [
        f"{name} [{unit}]" if unit and not parse_header(name)[1] else name
        for name, unit in zip(new_names, units, strict=False)
    ]
    unused = ["_"] * (table.width - len(new_names))
    return replace(table, headers=tuple("unused" if name[:1] == "_" else name for name in headers + unused))


def find_point_columns(table: Table) -> list[list[int]]:
    """The x, y and perhaps z columns of each point that the header names, in the table's order."""
    axes_by_point: dict[tuple[str, int], dict[str, int]] = {}
    for column, key in enumerate(table.keys):
        for axis, end in _parse_axis_name(key):
            occurrence = 0
            while axis in axes_by_point.setdefault((end, occurrence), {}):
                occurrence += 1
            axes_by_point[end, occurrence][axis] = column
    groups = {
        end: [axes[a] for a in "xyz" if a in axes]
        for end, axes in axes_by_point.items()
        if {"x", "y"} <= set(axes)
    }
    for first, second in _END_PAIRS:
        if (first, 0) in groups and (second, 0) in groups:
            return [groups[first, 0], groups[second, 0]]
    unlabeled = [columns for (end, _), columns in groups.items() if end == ""]
    end_points = [columns for (end, _), columns in groups.items() if end in ("1", "2", "end", "to")]
    return (unlabeled + end_points)[:2] or list(groups.values())[:1]


def find_node_columns(table: Table) -> tuple[list[int], list[int]]:
    """The coordinate columns, and the columns that may hold ids, most likely first."""
    hint = "Name the columns in a header, or with --node-columns, such as id,x,y,z,anchor."
    if points := find_point_columns(table):
        axes = points[0]
        next_column = axes[-1] + 1
        if len(axes) == 2 and next_column < table.width and table.keys[next_column] != "unused":
            values = try_parse_numbers(table, next_column)
            if not is_column_name(table.headers[next_column]) and values is not None and np.ptp(values) > 0:
                raise InputError(
                    f"{table.name} has no z column, unless it is {table.get_label(next_column)}. {hint}"
                )
        id_columns = [table.keys.index(name) for name in ID_NAMES if name in table.keys]
        leading = [
            c for c in range(min(axes)) if table.keys[c] != "unused" and not is_column_name(table.headers[c])
        ]
        return axes, id_columns + [column for column in leading[::-1] if _is_id_column(table, column)]
    if table.headers:
        headers = ", ".join(repr(header.strip()[:20]) for header in table.headers[:8])
        raise InputError(f"{table.name} has no x and y columns among {headers}. {hint}")
    if table.width < 2:
        raise InputError(f"{table.name} has one column, so it is not a table of nodes.")

    first, last = try_parse_numbers(table, 0), try_parse_numbers(table, table.width - 1)
    has_flags = last is not None and set(last.tolist()) == {0, 1}
    if first is None and _is_text(table, 0) and table.width > 2:
        has_ids = True
    elif table.width == 2 or not _is_id_column(table, 0) or len(table) < 2:
        has_ids = False
    elif table.width == 3:
        if is_row_counter(table, 0) and last is not None and np.ptp(last) > 0 and len(table) > 3:
            raise InputError(f"{table.name} could hold x,y,z or id,x,y. {hint}")
        has_ids = False
    elif (table.width == 4 and has_flags) or not (is_row_counter(table, 0) or _has_fractions(table, 1)):
        raise InputError(f"{table.name} could start with x or with an id. {hint}")
    else:
        has_ids = True
    axes = list(range(has_ids, min(has_ids + 3, table.width)))
    if has_flags and table.width == axes[-1] + 2:
        raise InputError(f"The last column of {table.name} could mark anchors, or free nodes. {hint}")
    return axes, [0] if has_ids else []


def find_end_columns(table: Table) -> list[int] | None:
    """The two columns that the header names as an edge's nodes."""
    keys = [key if key.isdigit() else _END_STOP_WORDS.sub("", key) for key in table.keys]
    for first, second in _END_PAIRS:
        if first in keys and second in keys:
            return [keys.index(first), keys.index(second)]
    return None


def find_segment_columns(table: Table) -> list[list[int]]:
    hint = (
        "For a segment a row, name the columns in a header or with --node-columns, such as x1,y1,z1,x2,y2,z2."
    )
    points = find_point_columns(table)
    if len(points) == 2:
        if len(points[0]) != len(points[1]):
            raise InputError(f"{table.name} has a z column for only one end of its segments.")
        return points
    if not table.headers and table.width >= 6:
        has_ids = table.width > 6 and (is_row_counter(table, 0) or _is_text(table, 0))
        if table.width > 6 and not has_ids and _is_id_column(table, 0):
            raise InputError(f"{table.name} could start with x or with an id. {hint}")
        return [list(range(has_ids, has_ids + 3)), list(range(has_ids + 3, has_ids + 6))]
    if find_end_columns(table):
        raise InputError(
            f"{table.name} holds edges alone. Give the nodes file, and this one with --edges.", "edges"
        )
    if points or (not table.headers and table.width == 3):
        raise InputError(f"{table.name} holds points but no threads. Give their edges with --edges.", "edges")
    raise InputError(
        f"{table.name} is not a table of segments. For nodes, give their edges with --edges. {hint}"
    )


def try_parse_numbers(table: Table, column: int) -> Floats | None:
    try:
        return table.parse_numbers(column)
    except InputError:
        return None


def parse_flags(
    table: Table, column: int, true_words: Collection[str] = (), false_words: Collection[str] = ()
) -> Mask:
    """Booleans from numbers, common words, a cross or an empty cell, or the words passed in."""
    cells, values = table.columns[column], {}
    for cell in dict.fromkeys(cells):
        word, parts = cell.strip().rstrip(".").casefold(), split_number(cell)
        if word not in {*_TRUE_WORDS, *_FALSE_WORDS, *true_words, *false_words} and parts is None:
            raise table.create_error(cells.index(cell), column, "is neither yes nor no. Use 1 or 0")
        values[cell] = parse_number(parts[0], "point") != 0 if parts else word in {*_TRUE_WORDS, *true_words}
    return np.array([values[cell] for cell in cells], dtype=bool)


def is_row_counter(table: Table, column: int) -> bool:
    """Whether it holds 0, 1, 2... or 1, 2, 3..., in any order."""
    values = try_parse_numbers(table, column)
    return values is not None and values.min() in (0, 1) and bool((np.diff(np.sort(values)) == 1).all())


def _parse_axis_name(key: str) -> list[tuple[str, str]]:
    """(axis, point label) for each interpretation of a `key` such as `startx`, `x1` or `posy`."""
    stem = re.sub(_AXIS_STOP_WORDS, "", _SURVEY_AXES.get(key, key))
    splits = {(stem[:1], stem[1:]), (stem[-1:], stem[:-1])}
    return [
        (axis, re.sub(r"^[pvn](?=\d$)", "", end)) for axis, end in sorted(splits) if axis in ("x", "y", "z")
    ]


def _is_text(table: Table, column: int) -> bool:
    cells = table.columns[column]
    text_count = sum(cell.strip()[:1].isalpha() and cell.strip().lower() != "nan" for cell in cells)
    return 2 * text_count > len(cells)


def _has_fractions(table: Table, column: int) -> bool:
    values = try_parse_numbers(table, column)
    return values is not None and bool((values % 1).any())


def _is_id_column(table: Table, column: int) -> bool:
    """Whether the values are unique, and are non-negative integers or text."""
    values = try_parse_numbers(table, column)
    is_integral = values is None or not ((values % 1).any() or values.min() < 0)
    return is_integral and len(set(table.columns[column])) == len(table)
