import csv
import io

import pytest

from webcore.errors import InputError
from webcore.io.tables.table import read_table
from webcore.io.tables.writer import write_table

DIALECTS = {
    "clean": "x,y\n1.5,-2\n1000.25,4\n",
    "semicolons and decimal commas": "x;y\r\n1,5;-2\r\n1000,25;4",
    "quoted decimal commas": 'x,y\n"1,5",-2\n"1.000,25",4\n',
    "quoted thousands": 'x,y\n1.5,-2\n"1,000.25",4\n',
    "spaces in thousands": "x;y\n1,5;\u22122\n1\u202f000,25;4\n",
    "tabs": "x\ty\t\n1.5\t-2\t\n1000.25\t4\t\n",
    "aligned tabs": "x\t\ty\n1.5\t\t-2\n1000.25\t4\n\n",
    "spaces and decimal commas": "  x   y\n  1,5  -2\n  1000,25   4\n",
    "bars": "| x | y |\n|---|---|\n| 1.5 | -2 |\n| 1000.25 | 4 |\n",
    "old Mac line ends": "x,y\r1.5,-2\r1000.25,4\r",
    "byte-order mark and case": "\ufeffX, Y\n1.5, -2\n1.00025e3, 4\n",
    "title and empty rows": "Scan 3, second try\n\nDate,2026-03-01\n,\nx,y\n\n1.5,-2\n,\n1000.25,4\n\n",
    "Excel's separator line": "sep=;\nx;y\n1.5;-2\n1000.25;4\n",
    "comments": "# made by hand\n# x y\n1.5 -2\n# second\n1000.25 4 # last\n",
    "units row": "x,y\nmm,mm\n1.5,-2\n1000.25,4\n",
    "units in cells": "x,y\n1.5 mm,-2mm\n100.025 cm,4mm\n",
    "total row": "x,y,note\n1.5,-2,a\n1000.25,4,b\nTotal,2,\n",
    "Grasshopper panel": "{0;0}\n0. {1.5, -2, 0}\n1. {1000.25, 4, 0}\n",
    "Grasshopper with decimal commas": "{1,5, -2, 0}\n{1000,25, 4, 0}\n",
    "points in a column": 'point,kind\n"{1.5, -2, 0}",a\n"{1000.25, 4, 0}",b\n',
    "footer": "x,y\n1.5,-2\n1000.25,4\n\nExported on 2026-03-01\nby AB\n",
    "header with a line break": '"x\n(mm)","y\n(mm)"\n1.5,-2\n1000.25,4\n',
    "no header": "1.5,-2\n1000.25,4\n",
    "title and no header": "My web\n1.5;-2\n1000.25;4\n",
}


@pytest.mark.parametrize("text", DIALECTS.values(), ids=DIALECTS)
def test_read_table_gives_same_numbers_for_each_dialect(text):
    table = read_table(text.encode(), "t.csv", is_name=lambda name: name.strip() in ("x", "y"))
    assert table.keys[:2] in ((), ("x", "y"))
    assert [table.parse_numbers(0).tolist(), table.parse_numbers(1).tolist()] == [
        pytest.approx([1.5, 1000.25]),
        [-2, 4],
    ]


@pytest.mark.parametrize(
    "header",
    ["rest_length_mm", "Rest Length (mm)", "REST LENGTH [millimetres]", "restLengthMm", "rest length in mm"],
)
def test_read_table_parses_name_and_unit_from_header(header):
    table = read_table(f"a;{header}\n1;2\n".encode(), "t.csv")
    assert (table.find_column("rest_length"), table.get_unit(1)) == (1, "mm")


def test_read_table_requires_decimal_option_for_ambiguous_comma():
    data = b"x;y\n1,234;5,678\n"
    with pytest.raises(InputError, match=r"line 2, column 'x': '1,234'.*--decimal"):
        read_table(data, "t.csv").parse_numbers(0)
    assert read_table(data, "t.csv", "comma").parse_numbers(0).tolist() == [1.234]
    assert read_table(data, "t.csv", "point").parse_numbers(0).tolist() == [1234]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"x,y\n1,2\nNaN,3\n", "line 3, column 'x': 'NaN' is not a number"),
        (b"x,y\nn/a,n/a\n7,2\n8,3\n", "line 2"),
        (b"#N/A,1\n7,2\n8,3\n", "line 1"),
        (b",1\n7,2\n8,3\n", "line 1, column 1: an empty cell"),
        (b"x,y\n1,5,2,5\n", "line 2: the row has 4 cells.*decimal commas"),
        (b"1 2 3\n4 5 6\n7 8 9\n1 2\n", "line 4: the row has 2 cells"),
        (b'x,y,note\n1,2,"open\n3,4,b\n', "the quote on line 2 is not closed"),
        (b'x,y,note\n1,2,"two\nlines"\nn/a,4,b\n', "line 4, column 'x'"),
        (b"x,y\n1,2\n3,4\nn/a,n/a\n", "line 4"),
        (b"x,y\n1,2\nsee below\n3,4\n", "line 3"),
        (b"x,y\n\n", "no rows of data"),
    ],
)
def test_read_table_error_names_line_and_column(data, message):
    with pytest.raises(InputError, match=message):
        read_table(data, "t.csv").parse_numbers(0)


def test_write_table_escapes_text_and_round_trips():
    names = ["=1+1", "@a", "-x", "+1", "1-2", "007", "Mar-1", "'quoted", "plain ä"]
    data = write_table({"name": names, "value": [-1.5] * len(names)})
    cells = list(csv.reader(io.StringIO(data.decode("utf-8-sig"))))[1:]
    assert cells == [[f"'{name}", "-1.5"] for name in names[:-1]] + [["plain ä", "-1.5"]]
    assert read_table(data, "t.csv").get_texts(0) == names


@pytest.mark.parametrize("delimiter", [";", "\t"])
def test_read_table_requires_decimal_option_for_possible_thousands_points(delimiter):
    data = "x;y\n125;1.750\n1.375;250\n".replace(";", delimiter).encode()
    with pytest.raises(InputError, match=r"line 2, column 'y': '1\.750'.*comma for 1750,.*point for 1\.75\."):
        read_table(data, "t.csv").parse_numbers(1)
    assert read_table(data, "t.csv", "comma").parse_numbers(1).tolist() == [1750, 250]
    assert read_table(data, "t.csv", "point").parse_numbers(1).tolist() == [1.75, 250]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x;y\n1.750;8,5\n", 1750),
        ("x;y\n1.750;1.250.000\n", 1750),
        ("x;y\n1.750;0.125\n", 1.75),
        ("x,y\n1.750,2\n125,3\n", 1.75),
        ("x\ty\n1.750\t2.000\n", 1.75),
        ("x;y\n1.750;1\n" + "5;5\n" * 500 + "2,5;1\n", 1750),
    ],
)
def test_read_table_infers_decimal_mark_from_other_cells(text, expected):
    assert read_table(text.encode(), "t.csv").parse_numbers(0)[0] == expected


RECORDS = "a,1,2,6\nb,3,5,6\nc,4,1,8\n"


@pytest.mark.parametrize("name", ["#1", "# 1", "%a", "//a", "Sum", "Total", "Summe 2"])
@pytest.mark.parametrize(
    "template",
    [
        "{0},7,7,7\n" + RECORDS,
        RECORDS + "{0},7,7,\n",
        "1,1,2,6\n2,3,5,6\n3,4,1,8\n{0},7,7,\n",
        "{0},7,7,7\n" * 4,
    ],
)
def test_read_table_keeps_valid_records_with_comment_or_total_names(name, template):
    table = read_table(("name,x,y,diameter\n" + template.format(name)).encode(), "t.csv")
    assert (len(table), table.notes) == (4, ())
    assert name in table.get_texts(0)


def test_read_table_keeps_text_records_with_comment_names():
    table = read_table(b"from,to\n#1,#2\n# a comment\n#2,Sum\nSum,#1\n", "t.csv")
    assert table.columns == [["#1", "#2", "Sum"], ["#2", "Sum", "#1"]]


@pytest.mark.parametrize(
    "footer",
    ["Total length,,,20", "Sum,8,8,20", ",,,20", "Count,3", "Rows:,3", "Checked by AB,2026-03-01", "# end"],
)
def test_read_table_skips_and_reports_footer(footer):
    table = read_table(f"name,x,y,diameter\n{RECORDS}\n{footer}\n".encode(), "t.csv")
    assert table.get_texts(0) == ["a", "b", "c"]
    assert f"line 6 ({footer.strip(',').split(',')[0]!r})" in table.notes[0]


def test_read_table_reports_every_non_empty_skipped_row():
    table = read_table(b"Scan 3\n\nx,y\n1,2\n#3,4\n,\nx,y\n5,6\n7,8\n9,9\n", "t.csv")
    assert table.parse_numbers(0).tolist() == [1, 5, 7, 9]
    assert table.notes == (
        "Rows of t.csv that were skipped as not data: line 1 ('Scan 3'), line 5 ('#3'), line 7 ('x').",
    )


def test_read_table_rejects_truncated_last_record():
    table = read_table(f"name,x,y,diameter\n{RECORDS}d,4".encode(), "t.csv")
    with pytest.raises(InputError, match="line 5, column 'y': an empty cell"):
        table.parse_numbers(2)
