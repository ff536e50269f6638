import pytest

from tests.ghpython.drawings import build_grid
from tests.storage.faults import read_visible_files
from webcore.generators.tangles import tangle
from webcore.operations.export import save_web
from webcore.operations.reading import read_web


def test_export_replaces_own_output_until_it_is_edited(rhino, tmp_path):
    export = rhino.add_component(
        "Export", web=rhino.add_component("Web", curves=build_grid()).get_output("web"), folder=str(tmp_path)
    )
    rhino.solve()
    save_web(tangle(50), tmp_path / "Web")
    for _ in range(2):
        export.press_button("write").solve()
        assert len(export["files"]) == 3
    assert len(read_web(tmp_path / "Web").web.threads) == 24
    save_web(tangle(50), tmp_path / "Web")
    (tmp_path / "Web" / "edges.csv").write_text("edited")
    files = read_visible_files(tmp_path)
    export.press_button("write").solve()
    assert "edges.csv exists" in export.error
    assert read_visible_files(tmp_path) == files


@pytest.mark.parametrize("is_direct", [True, False])
def test_export_with_overwrite_refuses_file_of_upstream_import(rhino, tmp_path, is_direct):
    save_web(tangle(50), tmp_path / "Web")
    source = rhino.add_component("Import", files=str(tmp_path / "Web"))
    web = (
        source if is_direct else rhino.add_component("Add Nodes", original=source.get_output("web"))
    ).get_output("web")
    export = rhino.add_component("Export", web=web, folder=str(tmp_path / "Web" / ".."), overwrite=True)
    rhino.solve()
    files = read_visible_files(tmp_path)
    export.press_button("write").solve()
    assert "is an input" in export.error
    assert read_visible_files(tmp_path) == files


def test_export_replaces_file_that_an_unconnected_import_reads(rhino, tmp_path):
    save_web(tangle(50), tmp_path / "Web")
    rhino.add_component("Import", files=str(tmp_path / "Web"))
    export = rhino.add_component(
        "Export", web=rhino.add_component("Web", curves=build_grid()).get_output("web"), folder=str(tmp_path)
    )
    rhino.solve()
    export.press_button("write").solve()
    assert len(read_web(tmp_path / "Web").web.threads) == 24


def test_export_writes_lammps_tables_where_bonds_file_names_them(rhino, tmp_path):
    web = rhino.add_component("Web", curves=build_grid()).get_output("web")
    export = rhino.add_component("Export", web=web, folder=str(tmp_path), file_format="lammps")
    rhino.solve()
    export.press_button("write").solve()
    names = [line.split()[2] for line in (tmp_path / "Web" / "bonds.in").read_text().splitlines()]
    assert [(tmp_path / "Web" / name).is_file() for name in names] == [True] * 24
