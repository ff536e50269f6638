import json
import subprocess
import sys

import pytest


@pytest.fixture
def web_path(tmp_path):
    directory = tmp_path / "my web ä"
    directory.mkdir()
    (directory / "nodes.csv").write_bytes(b"x_mm,y_mm,z_mm\n0,0,0\n30,0,0\n30,40,0\n9,9,9\n")
    (directory / "edges.csv").write_bytes(b"source,target\n0,1\n1,2\n2,1\n")
    return directory


def test_info_prints_one_json_object_per_web(cli, web_path):
    status, stdout, stderr = cli("info", web_path, web_path / "nodes.csv", "--json")
    records = [json.loads(line) for line in stdout.splitlines()]
    assert status == 0
    assert [
        [record[key] for key in ("nodes", "threads", "anchors", "length", "units")] for record in records
    ] == [[4, 2, 3, 70, "mm"]] * 2
    assert "Merged 1 repeated" in stderr
    assert "Kept 1 unconnected point" in stderr


def test_info_lists_positions_and_takes_options(cli, web_path):
    stdout = cli(
        "info",
        web_path / "nodes.csv",
        "--edges",
        web_path / "edges.csv",
        "--diameter",
        "2,5 mm",
        "--material",
        "Nylon",
        "--anchor-points",
        "0mm",
        "0mm",
        "0mm",
        "--anchor-points",
        "3cm",
        "4cm",
        "0",
    )[1]
    assert "anchors 2 (marked)" in stdout
    assert "material nylon\n  diameter 2.5 mm" in stdout
    assert "Merged 1 repeated or overlapping thread.\n      at (30, 20, 0)" in stdout


def test_info_loads_no_heavy_library(web_path):
    heavy_modules = {"torch", "numba", "compas", "pandas", "plotly", "rhino3dm", "ezdxf"}
    code = "import sys; from webcore.cli.main import run_command; run_command(sys.argv[1:]); "
    code += f"sys.exit(len({heavy_modules} & set(sys.modules)))"
    process = subprocess.run(
        [sys.executable, "-c", code, "info", web_path, "--json"], capture_output=True, check=True
    )
    assert json.loads(process.stdout)["threads"] == 2


def test_material_option_accepts_stress_strain_table(cli, web_path, tmp_path):
    (tmp_path / "cord.csv").write_bytes(b"strain,stress_MPa\n0,0\n0.1,50\n0.2,90\n")
    assert json.loads(cli("info", web_path, "--material", tmp_path / "cord.csv", "--json")[1])[
        "materials"
    ] == ["cord"]


@pytest.mark.parametrize(
    ("name", "options", "expected_files"),
    [
        ("out", (), ["out/edges.csv", "out/nodes.csv", "out/web.json"]),
        ("out.3DM", (), ["out.3DM"]),
        (
            "cuts.csv",
            ("--format", "cutlist", "--stock-diameters", "2mm", "3mm"),
            ["cuts.csv", "cuts_marks.csv", "cuts_totals.csv"],
        ),
        ("out.stl", ("--print-size", "10cm", "--support", "frame"), ["out.stl"]),
        ("out.dump", (), ["out.dump"]),
    ],
)
def test_convert_selects_format_from_suffix_or_option(cli, web_path, tmp_path, name, options, expected_files):
    directory = tmp_path / "new"
    assert cli("convert", web_path, directory / name, *options)[0] == 0
    names = [path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file()]
    assert sorted(name for name in names if ".webcore/" not in name) == expected_files


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (("info", "{web}/absent.3dm"), "does not exist"),
        (("info", "{web}/.."), "has no nodes.csv"),
        (("info", "{web}", "--diameter", "2"), "needs a unit"),
        (("convert", "{web}", "{web}"), "is an input"),
        (("convert", "{web}", "{web}/edges.csv", "--format", "cutlist"), "is an input"),
        (("convert", "{web}", "{web}/out.step"), "cannot be written"),
        (("convert", "{web}", "{web}/out.obj", "--format", "stl"), "ending in .stl"),
        (("view", "{web}", "{web}/nodes.csv"), "must end in .html"),
    ],
)
def test_bad_input_exits_with_2_and_changes_nothing(cli, web_path, arguments, expected_message):
    before = {path: path.read_bytes() for path in web_path.rglob("*") if path.is_file()}
    status, stdout, stderr = cli(*(argument.format(web=web_path) for argument in arguments))
    assert (status, stdout) == (2, "")
    assert expected_message in stderr.splitlines()[-1]
    assert {path: path.read_bytes() for path in web_path.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("edges.csv", None, "has no edges.csv"),
        ("edges.csv", b"source,target\n0,1\n1,7\n", "line 3, column 'target': '7' is not a node"),
        ("nodes.csv", b"x_mm,y_mm,z_mm\n0,0,0\n1,NaN,0\n2,0,0\n", "line 3, column 'y_mm': 'NaN' is not a"),
        ("edges.csv", b"source,target\n", "edges.csv is empty"),
        ("nodes.csv", b"", "nodes.csv is empty"),
    ],
)
def test_info_prints_one_error_line_for_damaged_web(cli, web_path, name, content, expected_message):
    (web_path / name).unlink()
    if content is not None:
        (web_path / name).write_bytes(content)
    status, stdout, stderr = cli("info", web_path)
    assert (status, stdout, stderr.count("\n")) == (2, "", 1)
    assert expected_message in stderr


def test_view_writes_one_page(cli, web_path, tmp_path):
    assert cli("view", web_path, "--out", tmp_path)[0] == 0
    assert "Repeats, merged (1)" in (tmp_path / "my web ä.html").read_text(encoding="utf-8")


def test_layer_and_anchor_options_parse_pairs_and_points(cli, tmp_path):
    (tmp_path / "web.obj").write_bytes(b"v -3 0 0\nv 0 1 0\nv 3 0 0\ng a\nl 1 2\ng b\nl 2 3\n")
    options = "--layer-diameter a 2mm --layer-diameter b 4mm --layer-material * nylon --anchor-points -3m 0 0"
    record = json.loads(cli("info", tmp_path / "web.obj", "--units", "m", "--json", *options.split())[1])
    assert (record["diameter"], record["materials"], record["anchors"]) == ([0.002, 0.004], ["nylon"], 1)
