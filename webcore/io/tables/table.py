"""The table reader for webs, materials and labels, in delimited text or workbooks."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from webcore.arrays import Floats
from webcore.errors import InputError
from webcore.io.layers import format_name_list
from webcore.io.tables.cells import (
    COORDINATE_SEPARATOR,
    PIXEL_UNITS,
    DecimalMark,
    infer_decimal_mark,
    parse_header,
    parse_number,
    split_number,
)
from webcore.io.tables.header import NamePredicate, RowClassifier, get_first_cell, is_blank, is_comment
from webcore.io.tables.layout import WHITESPACE, Row, get_used_width, split_rows
from webcore.io.tables.workbook import is_workbook, read_sheets
from webcore.io.tables.writer import unescape_text
from webcore.io.text import decode_text
from webcore.progress import check_cancelled
from webcore.units import Dimension, get_si_factor, normalize_unit
from webcore.web.web import MAX_THREADS

_MAX_LINE_COUNT = MAX_THREADS + 1000


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    headers: tuple[str, ...]
    """Empty if the table has no header."""
    columns: list[list[str]]
    line_numbers: Sequence[int]
    decimal: DecimalMark | None
    """None if unknown: then a number such as 1.750 is an error."""
    notes: tuple[str, ...]
    """Lists the skipped rows, for the user."""

    def __len__(self) -> int:
        return len(self.line_numbers)

    @property
    def width(self) -> int:
        return len(self.columns)

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """Each header in lower case, without its unit, spaces or punctuation."""
        return tuple(parse_header(header)[0] for header in self.headers)

    def find_column(self, *names: str) -> int | None:
        """The column that matches the earliest of `names`."""
        keys = (parse_header(name)[0] for name in names)
        return next((self.keys.index(key) for key in keys if key in self.keys), None)

    def get_unit_text(self, column: int) -> str:
        """The unit in the header, or else the suffix of the first number."""
        parts = split_number(get_first_cell(self.columns[column])) or ("", "")
        return (parse_header(self.headers[column])[1] if self.headers else "") or parts[1]

    def get_unit(self, column: int, dimension: Dimension = "length") -> str | None:
        text = self.get_unit_text(column)
        try:
            return None if text.lower() in ("", "-", *PIXEL_UNITS) else normalize_unit(text, dimension)
        except InputError as error:
            raise InputError(f"{self.name}, {self.get_label(column)}: {error}") from None

    def get_label(self, column: int) -> str:
        header = " ".join(self.headers[column].split()) if self.headers else ""
        return f"column '{header[:40]}'" if header else f"column {column + 1}"

    def get_texts(self, column: int) -> list[str]:
        return [unescape_text(cell.strip()) for cell in self.columns[column]]

    def parse_numbers(self, column: int, optional: bool = False) -> Floats:
        """Finite values in the column's unit. If `optional`, an empty cell gives NaN."""
        cells, text = self.columns[column], "\0".join(self.columns[column])
        # Fast path. `float` would accept an id such as 1_23, and misread a thousands separator.
        if "_" not in text and (self.decimal == "point" or "." not in text):
            with suppress(ValueError):
                number_texts = text.replace(",", ".").split("\0") if self.decimal == "comma" else cells
                if np.isfinite(values := np.fromiter(map(float, number_texts), np.float64, len(cells))).all():
                    return values
        unit = self.get_unit_text(column)
        return np.array([self._parse_cell(row, column, unit, optional) for row in range(len(cells))])

    def create_error(self, row: int, column: int, problem: str) -> InputError:
        cell, location = self.columns[column][row].strip(), f"{self.name}, line {self.line_numbers[row]}"
        value = repr(cell[:40]) if cell else "an empty cell"
        return InputError(f"{location}, {self.get_label(column)}: {value} {problem}.")

    def _parse_cell(self, row: int, column: int, unit: str, optional: bool) -> float:
        check_cancelled()
        if optional and not self.columns[column][row].strip():
            return np.nan
        if (parts := split_number(self.columns[column][row])) is None:
            raise self.create_error(row, column, "is not a number")
        try:
            value = parse_number(parts[0], self.decimal)
            factor = get_si_factor(parts[1]) / get_si_factor(unit) if parts[1] not in ("", unit) else 1.0
        except ValueError:
            raise self.create_error(row, column, "is not a number in the column's unit") from None
        if value is None:
            comma, point = (parse_number(parts[0], mark) for mark in ("comma", "point"))
            problem = f"is ambiguous. Give --decimal comma for {comma:g}, or --decimal point for {point:g}"
            raise self.create_error(row, column, problem)
        if not np.isfinite(value):
            raise self.create_error(row, column, "is too large")
        return value * factor


def read_table(
    data: bytes, name: str, decimal: DecimalMark | None = None, is_name: NamePredicate | None = None
) -> Table:
    """`is_name` recognizes column names, which identify the header row and the sheet of a workbook."""
    if is_workbook(data):
        tables = list(read_workbook_tables(data, name, decimal, is_name).values())
        matches = [table for table in tables if is_name and any(map(is_name, table.headers))] or tables
        if len(matches) != 1:
            raise InputError(f"{name} has {len(matches)} sheets with a table. Hide or delete all but one.")
        return matches[0]
    if max(data.count(b"\n"), data.count(b"\r")) > _MAX_LINE_COUNT:
        raise InputError(f"{name} has more than {MAX_THREADS:,} rows, which is the limit.")
    rows, delimiter = split_rows(decode_text(data, name), name)
    table = _build_table(name, rows, delimiter, is_name)
    if delimiter == "," and b'"' not in data:
        decimal = "point"
    return replace(table, decimal=decimal or infer_decimal_mark(table.columns, delimiter))


def read_workbook_tables(
    data: bytes, name: str, decimal: DecimalMark | None, is_name: NamePredicate | None
) -> dict[str, Table]:
    """The table of each visible sheet that has records, by sheet name."""
    tables = {}
    for title, rows, text_cells in read_sheets(data, name):
        with suppress(InputError):
            table = _build_table(f"{name}, sheet '{title}'", rows, "", is_name)
            tables[title] = replace(table, decimal=decimal or infer_decimal_mark([text_cells], ";"))
    return tables


def _build_table(name: str, rows: list[Row], delimiter: str, is_name: NamePredicate | None) -> Table:
    classifier = RowClassifier(rows, delimiter == WHITESPACE, is_name)
    header, header_range = classifier.find_header()
    skipped = set(range(header_range.start)) | {
        index
        for index, row in enumerate(rows[header_range.stop :], header_range.stop)
        if not (row and row[0].lstrip("-")[:1].isdigit())
        and (is_blank(row) or row == header or classifier.is_annotation(row))
    }
    indices = np.delete(np.arange(len(rows)), [*skipped, *header_range]).tolist()
    records = [rows[index] for index in indices]
    while records and classifier.ends_with_footer(records):
        records.pop()
        skipped.add(indices.pop())
    if not records:
        raise InputError(f"{name} is empty: it has no rows of data.")
    check_cancelled()
    width = len(header) or int(np.median([len(row) for row in records[:999]]) + 0.5)
    for index in [index for index in indices if len(rows[index]) != width]:
        _resize_row(rows[index], width, delimiter, f"{name}, line {index + 1}")
    cells = list(chain.from_iterable(records))
    headers, columns = _expand_columns(header, [cells[column::width] for column in range(width)])
    labels = [f"line {i + 1} ({text[:30]!r})" for i in sorted(skipped) if (text := get_first_cell(rows[i]))]
    notes = (f"Rows of {name} that were skipped as not data: {format_name_list(labels)}.",) if labels else ()
    return Table(name, headers, columns, [index + 1 for index in indices], None, notes)


def _resize_row(row: Row, width: int, delimiter: str, location: str) -> None:
    count = get_used_width(row)
    if (count > width and not is_comment(row[width:])) or (count < width and delimiter == WHITESPACE):
        hint = " With decimal commas, use ; between cells." if count > width and delimiter == "," else ""
        raise InputError(f"{location}: the row has {count} cells, but the table has {width} columns.{hint}")
    row[:] = row[:width] + [""] * (width - len(row))


def _expand_columns(header: Row, columns: list[list[str]]) -> tuple[tuple[str, ...], list[list[str]]]:
    """Splits each `{x, y, z}` column into one column per axis, and drops unnamed empty columns."""
    names: list[str] = []
    expanded: list[list[str]] = []
    for name, cells in zip(header or [""] * len(columns), columns, strict=True):
        if (count := cells[0].count(COORDINATE_SEPARATOR) + 1) > 1:
            points = [cell.split(COORDINATE_SEPARATOR, count - 1) + [""] * count for cell in cells]
            expanded += [[point[axis] for point in points] for axis in range(count)]
            unit = parse_header(name)[1]
            names += [f"{axis} [{unit}]" if unit else axis for axis in "xyz"[:count]]
        elif name.strip() or get_first_cell(cells):
            expanded.append(cells)
            names.append(name)
    return tuple(names) if header else (), expanded
