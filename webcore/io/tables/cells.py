"""Parsing of single table cells: numbers in any common notation, and column names with units."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import islice
from typing import Literal

from webcore.errors import InputError
from webcore.units import SI_PER_UNIT, Dimension, normalize_unit

DecimalMark = Literal["point", "comma"]

PIXEL_UNITS = ("px", "pixel", "pixels", "voxel", "voxels")
COORDINATE_SEPARATOR = "\ue000"
"""A private-use character that keeps the numbers of one `{x, y, z}` in one cell."""
SAMPLE_SIZE = 120
AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = re.compile(
    r"(?P<digits>[-+]?(?:\d{1,3}(?:[ ,.']\d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d+|\.)?|[.,]\d+)(?:[eE][-+]?\d+)?)"
    r"\s*(?P<unit>[^\W\d_][\w/^]*|%)?"
)
_ASCII_SIGNS = str.maketrans({"\u2212": "-", "\u2013": "-", "\u2019": "'"})


def is_unit(text: str) -> bool:
    return text.lower() in ("%", "mm/mm", *PIXEL_UNITS) or any(find_unit(text, d) for d in SI_PER_UNIT)


def find_unit(text: str, dimension: Dimension = "length") -> str | None:
    try:
        return normalize_unit(text, dimension)
    except InputError:
        return None


def split_number(cell: str) -> tuple[str, str] | None:
    """The digits and the unit suffix, or None if `cell` is not a number."""
    text = cell.strip()
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_ASCII_SIGNS).strip("\u200b\ufeff")
    match = _NUMBER.fullmatch(text)
    if match is None or (match["unit"] and not is_unit(match["unit"])):
        return None
    return match["digits"], match["unit"] or ""


def is_number(cell: str) -> bool:
    """NaN and infinity count, so that their row is rejected as data and not skipped as a title."""
    parts = cell.split(COORDINATE_SEPARATOR)
    return all(split_number(part) or part.strip(" +-").lower() in ("nan", "inf") for part in parts)


def parse_number(digits: str, decimal: DecimalMark | None) -> float | None:
    """None if `digits` is ambiguous, as 1,234 is, and `decimal` is None."""
    decimal = _get_decimal_mark(digits) or decimal
    if decimal is None and AMBIGUOUS_NUMBER.fullmatch(digits):
        return None
    return float(re.sub("[ '.]" if decimal == "comma" else "[ ',]", "", digits).replace(",", "."))


def infer_decimal_mark(columns: Sequence[list[str]], delimiter: str) -> DecimalMark | None:
    """None if the numbers imply both marks, or imply neither and could contain thousands separators."""
    columns = [cells for cells in columns if "." in (text := "".join(cells)) or "," in text]
    for row_count in (SAMPLE_SIZE, None):
        parts = [[p[0] for p in map(split_number, set(islice(cells, row_count))) if p] for cells in columns]
        if marks := {_get_decimal_mark(digits) for column in parts for digits in column} - {None}:
            return marks.pop() if len(marks) == 1 else None
    # 1.750 is a fixed-point decimal, unless semicolons or integers such as 125 suggest a European locale.
    separators = [{re.sub(r"[-+\d]", "", digits) for digits in column} for column in parts]
    is_ambiguous = any("," in marks or (delimiter != "," and marks >= {"", "."}) for marks in separators)
    return None if is_ambiguous or delimiter == ";" else "point"


def _get_decimal_mark(digits: str) -> DecimalMark | None:
    marks = re.findall("[.,]", digits)
    if not marks or AMBIGUOUS_NUMBER.fullmatch(digits):
        return None
    is_thousands_separator = marks.count(marks[-1]) > 1
    return "point" if (marks[-1] == ".") != is_thousands_separator else "comma"


def parse_header(header: str) -> tuple[str, str]:
    """`Rest Length (mm)` gives `restlength` and `mm`."""
    text = unicodedata.normalize("NFKC", header[:200]).strip()
    bracket = re.search(r"[(\[]\s*(?:in )?([^)\]]*?)\s*[)\]]", text)
    suffix = re.fullmatch(r"(.*?\w)(?:\W+in\b)?[\s_,./-]+([^\s_,.-]+)|(.*?\w)\s*(%)", text)
    unit = ""
    if bracket and text[: bracket.start()].strip() and not bracket[1].isdigit():
        name, unit = parse_header(text[: bracket.start()] + text[bracket.end() :])
        return name, bracket[1] if unit.lower() in ("", bracket[1].lower()) else f"{unit} or {bracket[1]}"
    if suffix and is_unit(suffix[2] or suffix[4]):
        text, unit = suffix[1] or suffix[3], suffix[2] or suffix[4]
    elif camel := re.fullmatch(r"(.*[a-z]|[XYZ]\d?)(Mm|Cm|Um|MM)|([xyzXYZ]\d?)(mm|cm|um)", text):
        text, unit = camel[1] or camel[3], camel[2] or camel[4]
    return re.sub(r"[\W_]+", "", text).casefold(), unit
