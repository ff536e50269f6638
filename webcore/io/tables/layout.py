"""Splitting of delimited text into rows of cells."""

import csv
import re
from collections.abc import Iterable
from itertools import islice

from webcore.errors import InputError
from webcore.io.tables.cells import COORDINATE_SEPARATOR, SAMPLE_SIZE, is_number
from webcore.progress import check_cancelled

Row = list[str]
WHITESPACE = " "
_DELIMITERS = ("\t", ";", "|", ",")
_POINT = re.compile(r"(?:^ *\d+\. +)?[{(\[] *((?:[-+.\d]|nan)[-+.,;\deEna \t]*)[})\]]", re.I | re.M)
_BRANCH_PATH = re.compile(r"^[ \t]*\{\d+(?:;\d+)*\}[ \t]*$", re.M)
_DECIMAL_COMMA = re.compile(r"[-+]?[\d.]*\d,\d+(?:[eE][-+]?\d+)?")


def split_rows(text: str, name: str) -> tuple[list[Row], str]:
    """The rows, where index `i` is line `i + 1`, and the detected delimiter."""
    lines = _join_coordinates(text.replace("\r\n", "\n").replace("\r", "\n")).split("\n")
    try:
        delimiter = _detect_delimiter(lines)
        rows = list(_read_rows([*lines, ""], delimiter))
    except csv.Error as error:
        raise InputError(f"{name} is not a readable table: {error}.") from None
    check_cancelled()
    if rows.pop():  # An open quote has consumed the final empty line.
        raise InputError(f"{name} is not a readable table: the quote on line {len(rows) + 1} is not closed.")
    if len(rows) < len(lines):  # Some quoted cells span lines.
        rows = [item for row in rows for item in (row, *[[]] * "".join(row).count("\n"))]
    return rows, delimiter


def get_used_width(row: Row) -> int:
    """The number of cells up to the last non-empty one."""
    return next((index + 1 for index in reversed(range(len(row))) if row[index].strip()), 0)


def _read_rows(lines: Iterable[str], delimiter: str) -> Iterable[Row]:
    if delimiter != WHITESPACE:
        return csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    return (_split_words(line) if '"' in line or "#" in line else line.split() for line in lines)


def _split_words(line: str) -> Row:
    words = re.findall(r'"([^"]*)"|(\S+)', re.sub(r"(?<=\d)\s+#\s.*", "", line))
    return [quoted or bare for quoted, bare in words]


def _join_coordinates(text: str) -> str:
    """Grasshopper panels write `0. {1.5, 2, 3}`, below a path such as `{0;0}` for each branch."""

    def join_match(match: re.Match[str]) -> str:
        inner = match[1].strip()
        parts = re.split(r"\s*;\s*|,\s+" if re.search(r";|,\s", inner) else r",|\s+", inner)
        return COORDINATE_SEPARATOR.join(parts).replace(",", ".") if 2 <= len(parts) <= 3 else match[0]

    sample = _POINT.sub(join_match, _BRANCH_PATH.sub("", text[:20_000]))
    has_points = 2 * sample.count(COORDINATE_SEPARATOR) > sum(bool(s.strip()) for s in sample.split("\n"))
    return _POINT.sub(join_match, _BRANCH_PATH.sub("", text)) if has_points else text


def _detect_delimiter(lines: list[str]) -> str:
    """The one that leaves most digits in numeric cells. `csv.Sniffer` fails on titles and decimal commas."""
    sample = list(islice((s for s in lines if not re.match(r"[\s;,|]*$|\s*[#%/]+\s", s)), SAMPLE_SIZE))
    sample = [line for line in sample if re.search(r"\d", line)] or sample
    sample = sample[-max((len(sample) + 1) // 2, 2) :]
    rows = {key: list(_read_rows(sample, key)) for key in (*_DELIMITERS, WHITESPACE)}
    widths = {key: [get_used_width(row) for row in rows[key]] for key in rows}
    cells = {key: [cell for row in rows[key] for cell in row] for key in rows}
    best = max(
        (key for key in _DELIMITERS if 2 * sum(width > 1 for width in widths[key]) >= len(sample)),
        key=lambda key: len(re.findall(r"\d", "".join(filter(is_number, cells[key])))),
        default=WHITESPACE,
    )
    if best == "\t" and len(set(widths[WHITESPACE])) == 1:
        # Hand-typed tables mix tabs with spaces, or align their columns with repeated tabs.
        phrases = [cell.split() for cell in cells[best] if " " in cell.strip() and not is_number(cell)]
        is_ragged = len(set(widths[best])) > 1 and not phrases
        if is_ragged or any(all(map(is_number, words)) for words in phrases):
            return WHITESPACE
    has_decimal_commas = all(_DECIMAL_COMMA.fullmatch(cell) for cell in cells[WHITESPACE] if "," in cell)
    return WHITESPACE if best == "," and has_decimal_commas and 1 not in widths[WHITESPACE] else best
