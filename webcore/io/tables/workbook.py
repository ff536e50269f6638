"""The cells of an Excel workbook, as text."""

import io
import warnings
import zipfile
from typing import Any, NamedTuple

from webcore.errors import Cancelled, InputError
from webcore.io.tables.cells import AMBIGUOUS_NUMBER
from webcore.progress import check_cancelled

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
MAX_CELL_COUNT = 5_000_000
MAX_UNCOMPRESSED_BYTES = 2**28


class Sheet(NamedTuple):
    title: str
    rows: list[list[str]]
    """Of equal length. Index `i` is row `i + 1`."""
    text_cells: list[str]
    """The cells that are stored as text. Only they depend on the user's decimal mark."""


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04")


def read_sheets(data: bytes, name: str) -> list[Sheet]:
    """The visible sheets. A formula gives the value that was saved with it."""
    # python-calamine is faster, but omits number formats, so a pretension of 1.5% would be read as 0.015 N.
    from openpyxl import load_workbook

    size_error = InputError(
        f"{name} is over the limit of {MAX_CELL_COUNT:,} cells or {MAX_UNCOMPRESSED_BYTES >> 20} MiB "
        "uncompressed. Save its tables as CSV."
    )
    sheets: list[Sheet] = []
    remaining_cell_count = MAX_CELL_COUNT
    try:
        if (
            sum(item.file_size for item in zipfile.ZipFile(io.BytesIO(data)).filelist)
            > MAX_UNCOMPRESSED_BYTES
        ):
            raise size_error
        # openpyxl warns about features that it could not write back, such as data validation.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            workbook = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            for worksheet in (sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"):
                worksheet.reset_dimensions()  # A wrong declared range would truncate the sheet.
                sheet, width = Sheet(worksheet.title, [], []), 1
                for cells in worksheet.iter_rows():
                    check_cancelled()
                    width = max(width, len(cells))
                    sheet.rows.append([_format_cell(cell) for cell in cells])
                    sheet.text_cells.extend(cell.value for cell in cells if isinstance(cell.value, str))
                    if width * len(sheet.rows) > remaining_cell_count:
                        raise size_error
                remaining_cell_count -= width * len(sheet.rows)
                sheets.append(sheet._replace(rows=[row + [""] * (width - len(row)) for row in sheet.rows]))
    except InputError, Cancelled:
        raise
    except Exception:  # openpyxl has no exception type of its own for corrupt content.
        raise InputError(f"{name} is not a readable .xlsx workbook, or is truncated.") from None
    return [sheet for sheet in sheets if sheet.rows]


def _format_cell(cell: Any) -> str:
    if not isinstance(cell.value, float | int) or isinstance(cell.value, bool):
        return "" if cell.value is None else str(cell.value)
    # A quoted or escaped % in a number format is a literal suffix, which does not scale the value.
    is_scaled = "%" in cell.number_format.replace('%"', "").replace("\\%", "")
    text = f"{100 * cell.value:.15g}" if is_scaled else repr(cell.value)
    # The extra zero distinguishes 1.375 from a number with a thousands separator.
    return text + "0" * bool(AMBIGUOUS_NUMBER.fullmatch(text)) + "%" * ("%" in cell.number_format)
