"""CSV in which text stays text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

# A spreadsheet runs a cell that starts like a formula, and reads 1-2, 007 or Mar-1 as a date or number.
_NEEDS_ESCAPE = re.compile(
    r"\s*[-=+@']|[\t\r]|[\d\s.,:/%eE+-]*\d[\d\s.,:/%eE+-]*$|(true|false)$"
    r"|[\d\s/-]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[\s/-]*\d+$",
    re.IGNORECASE,
)


def write_table(columns: Mapping[str, Iterable[Any]]) -> bytes:
    """Floats keep 15 significant digits, and NaN or None leaves its cell empty."""
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(escape_text, columns))
    writer.writerows(zip(*map(_format_cells, columns.values()), strict=True))
    text = stream.getvalue()
    # Excel reads a file as UTF-8 only after a byte-order mark.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def escape_text(text: str) -> str:
    return f"'{text}" if _NEEDS_ESCAPE.match(text) else text


def unescape_text(cell: str) -> str:
    """The inverse of `escape_text`."""
    return cell[1:] if cell.startswith("'") and _NEEDS_ESCAPE.match(cell[1:]) else cell


def _format_cells(values: Iterable[Any]) -> list[Any]:
    if isinstance(values, np.ndarray) and values.dtype.kind in "iub":
        return list(values.astype(np.int64).tolist())
    return [_format_cell(value) for value in (values.tolist() if isinstance(values, np.ndarray) else values)]


def _format_cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.15g}" if value == value else ""
    return escape_text(value) if isinstance(value, str) else value
