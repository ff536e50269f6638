"""Classification of a table's rows: header, records, and titles, comments and footers."""

import re
from collections.abc import Callable
from itertools import islice
from math import isclose
from statistics import multimode

from webcore.io.tables.cells import SAMPLE_SIZE, DecimalMark, is_number, is_unit, parse_number, split_number
from webcore.io.tables.layout import Row, get_used_width

NamePredicate = Callable[[str], bool]
# An error value such as #N/A or #REF! is invalid data, not a comment.
_COMMENT = re.compile(r"(?!#(?:N/?[AVD]|[A-Z/0]+[!?])$)(?:#|//|%)")
_SUMMARY = re.compile(
    r"((grand |sub-?)?totals?|sum|count|average|summe|gesamt\w*|итого|всего)\b", re.IGNORECASE
)


def get_first_cell(row: Row) -> str:
    return next(filter(None, map(str.strip, row)), "")


def is_blank(row: Row) -> bool:
    """Empty, or a horizontal rule."""
    return not "".join(row).strip(" \t\xa0-=_*:+`\x1a")


def is_comment(row: Row) -> bool:
    return bool(_COMMENT.match(get_first_cell(row)))


class RowClassifier:
    """Infers the shape of a record from the second half of the first rows."""

    def __init__(self, rows: list[Row], is_whitespace_delimited: bool, is_name: NamePredicate | None) -> None:
        self.rows, self.is_whitespace_delimited, self.is_name = rows, is_whitespace_delimited, is_name
        self.indices = list(islice((i for i, row in enumerate(rows) if not is_blank(row)), 2 * SAMPLE_SIZE))
        sample = [rows[index] for index in self.indices]
        records = [r for r in sample if not (r[0] in ("#", "%", "//") or _SUMMARY.match(get_first_cell(r)))]
        sample = records if len(records) > 1 else sample
        numeric = [row for row in sample if any(map(is_number, row))]
        sample = numeric if numeric and (len(sample) <= 40 or 4 * len(numeric) >= len(sample)) else sample
        self.sample = sample[-max(len(sample) // 2, 3 if len(sample) > 2 else 1) :] or [[]]
        self.width = max(multimode(map(get_used_width, self.sample)))
        self.numeric_columns = self._find_columns(is_number)
        self.filled_columns = self._find_columns(lambda cell: bool(cell.strip()))

    def is_record(self, row: Row) -> bool:
        """Whether the leading cells are valid. Later cells may be optional, and are validated on parsing."""
        required = self.filled_columns[: max(1, 3 - len(self.numeric_columns))]
        is_filled = all(column < len(row) and row[column].strip() for column in required)
        return is_filled and self._count_numbers(row, 2) == len(self.numeric_columns[:2])

    def is_annotation(self, row: Row) -> bool:
        """A comment or a total. A valid record is neither, whatever its name."""
        return bool(is_comment(row) or _SUMMARY.match(get_first_cell(row))) and not self.is_record(row)

    def ends_with_footer(self, rows: list[Row]) -> bool:
        """A truncated or invalid last record is not a footer, so that parsing rejects it."""
        row, label = rows[-1], get_first_cell(rows[-1])
        if _SUMMARY.match(label):
            sum_count = sum(_is_column_sum(rows, column) for column in self.numeric_columns)
            return len(rows) > 3 and 2 * sum_count > len(self.numeric_columns)
        is_full = sum(bool(cell.strip()) for cell in row) == len(self.filled_columns)
        return not (is_full or self.is_record(row)) and (label[-1] == ":" or not self._count_numbers(row, 2))

    def find_header(self) -> tuple[Row, range]:
        """The column names, if any, and the range of their rows, which ends where the records start."""
        rows, indices = self.rows, [i for i in self.indices if not self.is_annotation(self.rows[i])] or [0]
        if not self.numeric_columns:
            first = next((i for i in indices if get_used_width(rows[i]) >= self.width), 0)
            has_header = self.is_name is None or any(map(self.is_name, rows[first]))
            return (rows[first] if has_header else []), range(first, first + has_header)
        first_record = next((index for index in indices if self.is_record(rows[index])), indices[-1])
        if (index := self._find_header_index(first_record)) is None:
            index = next(i for i in indices if i == first_record or not self._is_title(i))
            return [], range(index, index + self._is_pandas_header(rows[index]))
        names, previous_row = self._get_names(index), rows[index - 1] if index else []
        if len(previous_row) == len(names) and get_used_width(previous_row) > 1:
            # Below a row of group names, a column without a group leaves its own cell empty.
            names = [name if name.strip() else group for group, name in zip(previous_row, names, strict=True)]
        if get_first_cell(names).casefold() in ("name", "label"):  # Names may be numbers, but need not be.
            self.numeric_columns = [c for c in self.numeric_columns if c not in self.filled_columns[:1]]
        if index + 1 == len(rows) or not _is_units_row(self._get_names(index + 1)):
            return names, range(index, index + 1)
        units = [cell.strip(" ()[]-") for cell in self._get_names(index + 1)] + [""] * len(names)
        return [f"{n} [{u}]" if u else n for n, u in zip(names, units, strict=False)], range(index, index + 2)

    def _find_header_index(self, first_record: int) -> int | None:
        """The last row above the records with most known names, or else with most distinct words."""
        # With one numeric column, a title such as `Year,2024` above the header is also a valid record.
        limit = max(first_record, 20 * (len(self.numeric_columns) == 1))
        scores = {index: self._score_header(index) for index in self.indices if index < limit}
        # A text row directly below an equally good header is an invalid record.
        text_rows = {i for i in scores if i < first_record and scores[i][1] > scores.get(i - 1, (0, 0))[1]}
        candidates = [i for i in scores if i < first_record and scores[i][0]]
        candidates = candidates or [i for i in scores if scores[i][0] or i in text_rows]
        return max(reversed(candidates), key=scores.__getitem__, default=None)

    def _score_header(self, index: int) -> tuple[int, int]:
        """The counts of known names and of distinct words, each 0 if too low for a header."""
        names, has_marker = self._get_names(index), is_comment(self.rows[index])
        known_columns = {column for column, name in enumerate(names) if self.is_name and self.is_name(name)}
        words = {name.strip() for name in names if not name.endswith(":")} - {""}
        if self._count_numbers(names):  # A header may contain a number, such as a year.
            known_columns, words = known_columns & set(self.numeric_columns), set()
        if self.is_whitespace_delimited and len(names) != self.width:
            known_columns, words = (set() if has_marker else known_columns), set()
        if has_marker or _is_units_row(names) or len(words) < max(min(2, self.width), self.width / 2):
            words = set()
        return len(known_columns) * (len(known_columns) >= min(2, self.width)), min(len(words), self.width)

    def _get_names(self, index: int) -> Row:
        """A header may be written as a comment."""
        row = self.rows[index]
        first = [row[0].lstrip("#/% ")] if is_comment(row) else row[:1]
        return row[1:] if first == [""] and self.is_whitespace_delimited else first + row[1:]

    def _is_title(self, index: int) -> bool:
        """An invalid first record is not a title: skipping it would shift the index of every later node."""
        row, number_count = self.rows[index], self._count_numbers(self.rows[index])
        word_count = sum(bool(cell.strip()) and not is_number(cell) for cell in row)
        if get_used_width(row) == 1 < self.width and row[0].strip().isdecimal():  # A row count.
            return int(row[0][:20]) == sum(not is_blank(other) for other in self.rows[index + 1 :])
        if self.is_whitespace_delimited:
            return word_count > number_count or (word_count > 0 and len(row) != self.width)
        return number_count == 0 or (word_count > 0 and get_used_width(row) < self.width)

    def _is_pandas_header(self, row: Row) -> bool:
        """pandas names unnamed columns 0, 1, 2, after an empty cell for its index."""
        if row == ["", *map(str, range(len(row) - 1))]:
            return 0 in self.filled_columns
        has_only_floats = all("." in cell for record in self.sample for cell in record)
        return has_only_floats and len(row) > 2 and row == list(map(str, range(len(row))))

    def _count_numbers(self, row: Row, limit: int | None = None) -> int:
        return sum(is_number(row[column]) for column in self.numeric_columns[:limit] if column < len(row))

    def _find_columns(self, predicate: Callable[[str], bool]) -> list[int]:
        counts = (sum(c < len(row) and predicate(row[c]) for row in self.sample) for c in range(self.width))
        return [column for column, count in enumerate(counts) if 2 * count > len(self.sample)]


def _is_column_sum(rows: list[Row], column: int) -> bool:
    """Whether the last row holds the rounded sum of the rows above it."""
    parts = [split_number("".join(row[column : column + 1])) or ("0", "") for row in rows]
    decimal: DecimalMark = "comma" if any("," in digits for digits, _ in parts) else "point"
    *values, total = (parse_number(digits, decimal) or 0 for digits, _ in parts)
    return isclose(sum(values), total, rel_tol=0.01, abs_tol=1e-9)


def _is_units_row(row: Row) -> bool:
    cells = [cell.strip(" ()[]") for cell in row if cell.strip(" ()[]-")]
    return bool(cells) and 2 * sum(map(is_unit, cells)) >= len(cells) and not any(map(is_number, row))
