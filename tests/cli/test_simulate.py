import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

SMALL_TANGLE = Path(__file__).parents[1] / "reference" / "tangle_small"
ROPE_OPTIONS = ("--test", "load", "--material", "nylon", "--diameter", "6mm")


def write_tables(directory, nodes, edges):
    directory.mkdir()
    (directory / "nodes.csv").write_text("x_m,y_m,z_m,anchor\n" + "\n".join(nodes))
    (directory / "edges.csv").write_text("source,target\n" + "\n".join(edges))
    return directory


@pytest.fixture
def cable(tmp_path):
    return write_tables(
        tmp_path / "cable", ["-4,0,0,1", "-3,0,0,0", "-2,0,0,0", "0,0,0,1"], ["0,1", "1,2", "2,3"]
    )


def get_summary(cli, *arguments):
    status, stdout, stderr = cli("simulate", *arguments, "--json")
    assert status == 0, stderr
    return json.loads(stdout)


def test_json_output_has_documented_keys_and_one_line_per_web(cli):
    status, stdout, _ = cli("simulate", SMALL_TANGLE, SMALL_TANGLE, "--json")
    first, second = map(json.loads, stdout.splitlines())
    assert status == 0
    assert first["strength"] == second["strength"] == pytest.approx(7.5428, rel=0.02)
    assert first["ductility"] == pytest.approx(2 * first["toughness"] / first["strength"])
    assert first["mass"] > 0 < first["seconds"]
    assert list(first["axes"]) == ["x", "y", "z"]
    assert (first["source"], first["material"], first["anchor_rule"]) == ("simulation", "dragline", "sample")
    assert first["units"]["strength"] == "Pa"


def test_out_option_writes_report_model_and_tables(cli, tmp_path):
    summary = get_summary(cli, SMALL_TANGLE, "--out", tmp_path)
    curves = pd.read_csv(tmp_path / "curves.csv")
    assert curves.groupby("axis")["force_N"].max().mean() == pytest.approx(summary["peak_force"])
    assert len(pd.read_csv(tmp_path / "breaks.csv")) == sum(
        axis["breaks"] for axis in summary["axes"].values()
    )
    weak_points, nodes = pd.read_csv(tmp_path / "weak_points.csv"), pd.read_csv(SMALL_TANGLE / "nodes.csv")
    assert weak_points["x_mm"].tolist() == pytest.approx(nodes["x_mm"][weak_points["node"]].tolist())
    assert (tmp_path / "report.html").stat().st_size > 0 < (tmp_path / "result.3dm").stat().st_size


def test_webs_that_share_a_name_are_named_by_path(cli, cable, tmp_path):
    (tmp_path / "other").mkdir()
    other_cable = write_tables(tmp_path / "other" / "cable", ["0,0,0,1", "1,0,0,1"], ["0,1"])
    _, stdout, _ = cli("simulate", cable, other_cable, SMALL_TANGLE, "--json")
    names = [json.loads(line)["name"] for line in stdout.splitlines()]
    assert names == [str(cable), str(other_cable), SMALL_TANGLE.name]


def test_load_options_match_equivalent_cases_file(cli, cable, tmp_path):
    option_summary = get_summary(
        cli, cable, *ROPE_OPTIONS, "--load", "50kg", "--at", "-3m", "0", "0", "--at", "-2m", "0", "0"
    )
    points = [{"at": [x, 0, 0], "force": "50kg"} for x in (-3, -2)]
    (tmp_path / "cases.json").write_text(
        json.dumps([{"name": "two", "points": points}]), encoding="utf-8-sig"
    )
    file_summary = get_summary(cli, cable, *ROPE_OPTIONS, "--cases", tmp_path / "cases.json")
    assert option_summary["sag"] == file_summary["sag"] > 0
    assert option_summary["cases"][0]["load"] == pytest.approx(9.80665 * (100 + option_summary["mass"]))


def test_region_bounds_moving_load_positions(cli, cable):
    lateral_options = (*ROPE_OPTIONS, "--load", "500N", "--direction", "0", "-1", "0")
    region_summary = get_summary(
        cli, cable, *lateral_options, "--region", "-3.5m", "-1m", "0", "-2.5m", "1m", "0"
    )
    assert region_summary["sag"] == pytest.approx(
        get_summary(cli, cable, *lateral_options, "--at", "-2.5m", "0", "0")["sag"], rel=1e-4
    )
    assert region_summary["sag"] < get_summary(cli, cable, *lateral_options)["sag"]


def test_simulate_reports_failure_of_overloaded_web(cli, cable):
    status, _, stderr = cli("simulate", cable, *ROPE_OPTIONS, "--load", "9kN")
    assert status == 0
    assert "The web fails" in stderr


def test_simulate_explains_zero_strength_of_disconnected_web(cli, tmp_path):
    disconnected_web = write_tables(
        tmp_path / "apart", ["0,0,0,1", "1,0,0,0", "0,1,0,0", "1,1,0,1"], ["0,1", "2,3"]
    )
    status, stdout, stderr = cli("simulate", disconnected_web, "--json")
    assert (status, json.loads(stdout)["strength"]) == (0, 0)
    assert "no path of threads joins two anchors" in stderr


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (("--test", "load"), "diameter and material"),
        (("--load", "150kg"), "loads need the test 'load'"),
        ((*ROPE_OPTIONS, "--load", "150"), "needs a unit"),
        ((*ROPE_OPTIONS, "--at", "0", "0", "0"), "needs a --load"),
        (("--material", "cheese"), "No material is named"),
    ],
)
def test_invalid_options_print_one_message(cli, cable, arguments, expected_message):
    status, stdout, stderr = cli("simulate", cable, *arguments)
    assert (status, stdout) == (2, "")
    assert expected_message in stderr.splitlines()[-1]


def test_simulate_reports_cleaning_of_real_scan(cli, shared):
    scan = shared / "data" / "webs" / "tangle06"
    status, stdout, stderr = cli("simulate", scan, "--units", "mm", "--json")
    assert status == 0
    assert json.loads(stdout)["strength"] > 0
    assert "472" in stderr
    assert "748" in stderr


def test_simulate_reports_cleaning_of_scan_with_duplicate_threads(cli, tmp_path):
    nodes, edges = (pd.read_csv(SMALL_TANGLE / name) for name in ("nodes.csv", "edges.csv"))
    nodes.to_csv(tmp_path / "nodes.csv", index=False)
    pd.concat([edges, edges.head(17)]).to_csv(tmp_path / "edges.csv", index=False)
    status, stdout, stderr = cli("simulate", tmp_path, "--json")
    assert status == 0
    assert json.loads(stdout)["strength"] == pytest.approx(get_summary(cli, SMALL_TANGLE)["strength"])
    assert "Merged 17 repeated" in stderr


def test_help_loads_no_heavy_library():
    program = (
        "import sys; from webcore.cli.main import COMMANDS, run_command; run_command(['--help']);"
        "[run_command([name, '--help']) for name in COMMANDS];"
        "print({'torch', 'numba', 'compas', 'pymoo', 'pandas'} & set(sys.modules))"
    )
    stdout = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout
    assert stdout.splitlines()[-1] == b"set()"
