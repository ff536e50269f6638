"""User-provided labels: a table with one row per web and one column per property."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PureWindowsPath
from unicodedata import normalize

from webcore.errors import InputError
from webcore.io.tables.cells import DecimalMark, is_number
from webcore.io.tables.table import Table, read_table
from webcore.units import get_si_factor

NAME_HEADERS = ("web", "web name", "name", "file", "file name", "path", "sample", "specimen", "id")
PARENT_HEADERS = ("parent", "parent web")
STRESS_PROPERTIES = ("strength", "toughness", "stiffness")
"""These are converted to SI. Other properties keep their unit."""
_PREFIXED_UNIT = re.compile(r"([umkMG]?)(Pa|N|J)(/m[23]?)?")
_PREFIX_FACTORS = {"u": 1e-6, "m": 1e-3, "": 1.0, "k": 1e3, "M": 1e6, "G": 1e9}


@dataclass(frozen=True)
class ProvidedLabels:
    values: dict[str, dict[str, float]]
    """By web, then by property."""
    units: dict[str, str]
    parents: dict[str, str]
    notes: tuple[str, ...]


def read_labels(
    data: bytes, name: str, web_names: Sequence[str], decimal: DecimalMark | None = None
) -> ProvidedLabels:
    table = read_table(data, name, decimal)
    if not table.headers:
        raise InputError(
            f"{name} needs a first row that names its columns, such as: web, strength (kPa).", "labels"
        )
    named_columns = [column for column, key in enumerate(table.keys) if key]
    matched_column = table.find_column(*NAME_HEADERS)
    name_column = min(named_columns, default=0) if matched_column is None else matched_column
    parent_column = table.find_column(*PARENT_HEADERS)
    row_web_names = _match_web_names(table, name_column, web_names)

    columns, units = {}, {}
    for column in named_columns:
        is_notes = (
            not any(map(is_number, table.columns[column])) and table.keys[column] not in STRESS_PROPERTIES
        )
        if column in (name_column, parent_column) or is_notes:
            continue
        unit = table.get_unit_text(column)
        property_name = _parse_property_name(normalize("NFKC", table.headers[column]), unit)
        if property_name in columns:
            raise InputError(f"{name} has two columns for '{property_name}'.", "labels")
        factor, units[property_name] = (
            _parse_si_unit(unit) if property_name in STRESS_PROPERTIES else (1.0, unit)
        )
        columns[property_name] = table.parse_numbers(column) * factor
    if not columns:
        raise InputError(f"{name} has no column of numbers beside the webs' names.", "labels")
    parents = [""] * len(table) if parent_column is None else table.get_texts(parent_column)
    return ProvidedLabels(
        values={
            web_name: {property_name: float(columns[property_name][row]) for property_name in columns}
            for row, web_name in enumerate(row_web_names)
        },
        units=units,
        parents={
            web_name: parent.casefold()
            for web_name, parent in zip(row_web_names, parents, strict=True)
            if parent
        },
        notes=table.notes,
    )


def _match_web_names(table: Table, column: int, web_names: Sequence[str]) -> list[str]:
    """Return the web name of each row. Every web must have exactly one row."""
    names_by_key: dict[str, list[str]] = {}
    for web_name in web_names:
        names_by_key.setdefault(_normalize_name(web_name), []).append(web_name)
    exact_names = set(web_names)
    rows: dict[str, int] = {}
    for row, text in enumerate(table.get_texts(column)):
        matches = [text] if text in exact_names else names_by_key.get(_normalize_name(text), [])
        if len(matches) != 1:
            raise table.create_error(
                row, column, f"could be {' or '.join(matches)}" if matches else "names no web"
            )
        if matches[0] in rows:
            raise table.create_error(
                row, column, f"was already labelled on line {table.line_numbers[rows[matches[0]]]}"
            )
        rows[matches[0]] = row
    missing = [web_name for web_name in web_names if web_name not in rows]
    if missing:
        suffix = f" or {len(missing) - 1} more" if len(missing) > 1 else ""
        raise InputError(f"{table.name} has no row for {missing[0]}{suffix}.", "labels")
    return list(rows)


def _normalize_name(name: str) -> str:
    """Remove the directory, case, extension, Unicode decomposition (macOS) and leading zeros
    (spreadsheets).
    """
    path = PureWindowsPath(normalize("NFKC", name).casefold())
    base_name = path.parent.name if path.stem == "nodes" else path.name
    return re.sub(r"([_ -]nodes)?\.(3dm|[a-z]{3,4})$", "", base_name).lstrip("0")


def _parse_property_name(header: str, unit: str) -> str:
    without_unit = re.sub(r"[(\[].*?[)\]]", "", header) if unit else header
    if unit and without_unit == header:
        without_unit = re.sub(rf"(\W+in)?[\W_]+{re.escape(unit)}\s*$", "", header)
    return re.sub(r"[\W_]+", "_", without_unit).strip("_").casefold()


def _parse_si_unit(unit: str) -> tuple[float, str]:
    if match := _PREFIXED_UNIT.fullmatch(unit.replace("^", "").replace("μ", "u")):
        return _PREFIX_FACTORS[match[1]], match[2] + (match[3] or "")
    with suppress(InputError):
        return get_si_factor(unit, "pressure"), "Pa"
    with suppress(InputError):
        return get_si_factor(unit, "force"), "N"
    return 1.0, unit
