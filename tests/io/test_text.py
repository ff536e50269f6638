import pytest

from tests.io.webs import build_edge_case_web, import_for_description
from webcore.cli import simulation_arguments
from webcore.cli.search_arguments import ConstraintArguments
from webcore.errors import InputError
from webcore.io.text import decode_text
from webcore.operations.export import export_web
from webcore.operations.materials import material_from_table
from webcore.parameters.export import Export

TABLE = "name;x1 (m);y1 (m);x2 (m);y2 (m);{header};material\n" + "{name} 1;0,125;1,75;1,375;0;6,5;nylon\n" * 9


@pytest.mark.parametrize(
    ("name", "header", "code_page"),
    [
        ("Kette Süd", "diameter (mm)", "cp1252"),
        ("câble été", "Ø (mm)", "cp1252"),
        ("Rope", "diameter (µm)", "cp1252"),
        ("Канат", "diameter (mm)", "cp1251"),
    ],
)
def test_decode_text_restores_tables_in_unicode_and_windows_encodings(name, header, code_page):
    text = TABLE.format(name=name, header=header)
    for encoding in (code_page, "utf-8", "utf-8-sig", "utf-16", "utf-16-le"):
        assert decode_text(text.encode(encoding), "t.csv") == text, encoding


@pytest.mark.parametrize(
    "text",
    ["µ", "# coding: latin1\nx,ä\n", "1,5;\u22122\n1\u202f000;4\n", "1,2\n" * 5000 + "ü,☃→€", '"€€→§¶"'],
)
def test_decode_text_keeps_utf8_with_unusual_symbols(text):
    assert decode_text(text.encode(), "t.csv") == text


def test_decode_text_rejects_binary_data():
    with pytest.raises(InputError, match=r"t\.csv is not a text file"):
        decode_text(bytes(1000), "t.csv")


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("ロープ", "cp932"),
        ("主绳", "gbk"),
        ("Lina główna", "cp1250"),
        ("Σχοινί", "cp1253"),
        ("Süd", "mac_roman"),
    ],
)
def test_import_keeps_geometry_in_other_code_pages(name, encoding):
    web = import_for_description(
        {"t.csv": TABLE.format(name=name, header="diameter (mm)").encode(encoding)}
    ).web
    assert (web.nodes.tolist(), web.diameter.tolist()) == (
        [[0.125, 1.75, 0], [1.375, 0, 0]],
        pytest.approx([0.0065]),
    )


@pytest.mark.parametrize("file_format", ["csv", "compas", "obj", "web"])
def test_import_gives_same_web_from_utf16(file_format):
    files = export_web(build_edge_case_web(), Export(format=file_format)).files
    encoded = {name: data.decode("utf-8-sig").encode("utf-16") for name, data in files.items()}
    assert import_for_description(encoded).info == import_for_description(files).info


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_material_table_is_decoded_and_reports_skipped_rows(encoding):
    text = "Prüfung bei 20 °C\nstrain (%);stress (MPa)\n0;0\n10,5;50\n"
    material = material_from_table(text.encode(encoding))
    assert (material.strain[-1], material.stress[-1]) == pytest.approx((0.105, 50e6))
    assert "line 1 ('Prüfung bei 20 °C')" in material.source


def test_cases_and_constraints_files_are_decoded_from_utf16(tmp_path):
    cases, constraints = tmp_path / "cases.json", tmp_path / "constraints.json"
    cases.write_text('[{"name": "Böe", "moving": {"force": "1kN"}}]', encoding="utf-16")
    constraints.write_text('{"max_length": "2m"}', encoding="utf-16")
    assert (
        simulation_arguments.SimulationArguments(test="load", cases_file=cases).to_simulation().cases[0].name
        == "Böe"
    )
    assert ConstraintArguments(constraints_file=constraints).to_constraints().max_length == 2
