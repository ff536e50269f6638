import io

import pytest
from openpyxl import Workbook

from tests.io.webs import assert_webs_equal, import_for_description
from webcore.errors import InputError
from webcore.io.tables import workbook
from webcore.learning.data.label_table import read_labels
from webcore.operations.materials import material_from_table
from webcore.operations.reading import read_web

HEADER = ["name", "x1 (m)", "y1 (m)", "x2 (m)", "y2 (m)", "diameter (mm)", "material"]
SEGMENTS = [HEADER, ["#1", 0, 0, 1.375, 0, 6.5, "nylon"], ["Süd", 1.375, 0, 1.375, 2, 8, "nylon"]]
NODES = [
    ["id", "x_m", "y_m", "z_m", "anchor"],
    [1, 0, 0, 0, True],
    [2, 1.375, 0, 0, False],
    [3, 2, 2, 1, True],
]
EDGES = [["from", "to", "diameter_mm"], [1, 2, 6.5], [2, 3, 8]]
NOTES = [["Revision", "Author"], [3, "AB"]]


def create_workbook(sheets, edit=lambda book: None):
    book, stream = Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    edit(book)
    book.save(stream)
    return stream.getvalue()


def format_csv(rows):
    return "\n".join(",".join(map(str, row)) for row in rows)


def test_segment_sheet_with_title_offset_and_total_matches_csv():
    rows = [
        [],
        ["Net 3"],
        [],
        *([None, *row] for row in SEGMENTS),
        [None, "Total", None, None, None, None, 14.5],
    ]
    imported = import_for_description(
        {"net.xlsx": create_workbook({"Notes": NOTES, "Empty": [], "Net": rows})}
    )
    assert_webs_equal(imported.web, import_for_description({"net.csv": format_csv(SEGMENTS)}).web)
    assert "Sheets of net.xlsx that are not used: 'Notes'." in imported.notes
    assert any("line 2 ('Net 3'), line 7 ('Total')" in note for note in imported.notes)


@pytest.mark.parametrize(
    "sheets",
    [{"Sheet1": EDGES, "Sheet2": NODES}, {"Nodes": NODES, "Edges": [["p", "q", "dia_mm"], *EDGES[1:]]}],
)
def test_node_and_edge_sheets_match_csv(sheets):
    expected = import_for_description({"nodes.csv": format_csv(NODES), "edges.csv": format_csv(EDGES)}).web
    assert_webs_equal(import_for_description({"net.xlsx": create_workbook(sheets)}).web, expected)


def test_read_web_pairs_node_and_edge_workbooks_in_directory(tmp_path):
    for name, rows in (("nodes", NODES), ("edges", EDGES)):
        (tmp_path / f"{name}.xlsx").write_bytes(create_workbook({"Sheet1": rows}))
    for path in (tmp_path, tmp_path / "nodes.xlsx"):
        assert read_web(path).web.diameter.tolist() == pytest.approx([0.0065, 0.008])


def test_two_segment_sheets_are_rejected_unless_one_is_hidden():
    sheets = {"New": SEGMENTS, "Old": SEGMENTS[:2]}
    with pytest.raises(InputError, match="sheets with tables are: New, Old"):
        import_for_description({"net.xlsx": create_workbook(sheets)})
    data = create_workbook(sheets, lambda book: setattr(book["Old"], "sheet_state", "hidden"))
    assert import_for_description({"net.xlsx": data}).info.threads == 2


@pytest.mark.parametrize(("value", "number_format"), [(0.015, "0.0%"), (1.5, '0.0"%"'), (1.5, "0.0\\%")])
def test_percent_formatted_cell_is_read_as_displayed(value, number_format):
    sheets = {"Net": [[*HEADER, "pretension"], [*SEGMENTS[1], value]]}
    data = create_workbook(sheets, lambda book: setattr(book["Net"]["H2"], "number_format", number_format))
    web = import_for_description({"net.xlsx": data}).web
    assert web.chord / web.rest_length == pytest.approx([1.015])


def test_ambiguous_text_cell_requires_decimal_option():
    files = {"net.xlsx": create_workbook({"Net": [HEADER, ["a", 0, 0, 1.375, "1,750", 6.5, "nylon"]]})}
    with pytest.raises(InputError, match=r"sheet 'Net', line 2, column 'y2 \(m\)': '1,750' is ambiguous"):
        import_for_description(files)
    assert import_for_description(files, decimal="comma").web.nodes[1].tolist() == [1.375, 1.75, 0]


def test_truncated_workbook_is_rejected():
    with pytest.raises(InputError, match=r"net\.xlsx is not a readable"):
        import_for_description({"net.xlsx": create_workbook({"Net": SEGMENTS})[:-99]})


def test_workbook_over_size_limits_is_rejected(monkeypatch):
    data = create_workbook({"Net": SEGMENTS}, lambda book: book["Net"].cell(9000, 16000, "stray"))
    with pytest.raises(InputError, match="over the limit"):
        import_for_description({"net.xlsx": data})
    monkeypatch.setattr(workbook, "MAX_UNCOMPRESSED_BYTES", 1000)
    with pytest.raises(InputError, match="over the limit"):
        import_for_description({"net.xlsx": create_workbook({"Net": SEGMENTS})})


def test_material_and_label_tables_are_read_from_workbooks():
    curve = [["strain", "stress_MPa"], [0, 0], [0.125, 50]]
    assert material_from_table(create_workbook({"Notes": NOTES, "Test": curve})).stress[-1] == 50e6
    data = create_workbook({"Labels": [["web", "strength (kPa)"], ["a", 1.125], ["b", 2]]})
    assert read_labels(data, "labels.xlsx", ["a", "b"]).values == {
        "a": {"strength": 1125},
        "b": {"strength": 2000},
    }
