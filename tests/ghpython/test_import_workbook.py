from tests.io.tables.test_workbook import SEGMENTS, create_workbook


def test_import_component_reads_excel_workbook(rhino, tmp_path):
    path = tmp_path / "net.xlsx"
    path.write_bytes(create_workbook({"Net": SEGMENTS}))
    component = rhino.add_component("Import", files=str(path))
    parts = rhino.add_component("Deconstruct", web=component.get_output("web"))
    rhino.solve()
    assert len(parts["lines"]) == 2
