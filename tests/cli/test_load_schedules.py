import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rhino3dm

CASES = Path(__file__).parents[1] / "cases" / "loads"
COMBINATIONS = [
    {"name": "snow", "areas": [{"pressure": "0.5kN/m2"}]},
    {"name": "=<b>wind", "areas": [{"pressure": "0.3kN/m2", "normal": True, "direction": [0, 0, 1]}]},
    {"name": "ultimate", "combination": {"snow": 1.5}, "self_weight_factor": 1.35},
]


def test_combinations_write_report_and_schedules(cli, tmp_path):
    (tmp_path / "cases.json").write_text(json.dumps(COMBINATIONS))
    options = ("--test", "load", "--cases", tmp_path / "cases.json", "--out", tmp_path / "out", "--json")
    status, output, notes = cli("simulate", CASES / "hypar_fdm.3dm", *options)
    assert status == 0, notes
    summary = json.loads(output)
    snow, _, ultimate = summary["cases"]
    assert summary["governing_case"] == 2
    assert ultimate["applied_load"] == pytest.approx(1.5 * snow["applied_load"])
    assert ultimate["self_weight"] == pytest.approx(1.35 * summary["self_weight"])
    forces, anchors, reactions = (
        pd.read_csv(tmp_path / "out" / f"{name}.csv") for name in ("forces", "anchors", "reactions")
    )
    by_case = forces.groupby("case", sort=False)
    assert list(by_case.groups) == ["snow", "'=<b>wind", "ultimate"]
    assert by_case["slack"].sum().tolist() == [case["slack_thread_count"] for case in summary["cases"]]
    assert by_case["max_force_N"].max()["ultimate"] == pytest.approx(ultimate["greatest_tension"])
    assert (forces["min_force_N"] <= forces["max_force_N"]).all()
    assert np.allclose(anchors["force_N"], reactions.groupby("node")["force_N"].max())
    report = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    for text in ("Governing case: ultimate.", "1.35 x self-weight + 1.5 x snow", "=&lt;b&gt;wind"):
        assert text in report


def test_layer_joint_efficiency_applies_to_its_layer_only(cli, tmp_path):
    model = rhino3dm.File3dm()
    model.Settings.ModelUnitSystem = rhino3dm.UnitSystem.Meters
    for y, name in enumerate(("Net", "Edge")):
        layer, attributes = rhino3dm.Layer(), rhino3dm.ObjectAttributes()
        layer.Name = name
        model.Layers.Add(layer)
        attributes.LayerIndex = y
        model.Objects.AddLine(rhino3dm.Point3d(0, y, 0), rhino3dm.Point3d(4, y, 0), attributes)
    model.Write(str(tmp_path / "ropes.3dm"), 7)
    options = "--test load --material polyester --diameter 10mm --normal-pressure -0.2kN/m2"
    arguments = ("simulate", tmp_path / "ropes.3dm", *options.split(), "--layer-joint-efficiency")
    status, output, notes = cli(*arguments, "Edge", "0.25", "--out", tmp_path / "out")
    assert status == 0, notes
    assert "0.25 to 0.5, included" in output
    net, edge = pd.read_csv(tmp_path / "out" / "threads.csv")["utilisation"]
    assert edge == pytest.approx(2 * net, rel=1e-3)
    status, _, notes = cli(*arguments, "Rim", "0.25")
    assert status == 2 and "no layer 'Rim'" in notes


def test_footprint_applies_to_moving_load_and_needs_a_load(cli, tmp_path):
    arguments = ("simulate", CASES / "tutorial_net.3dm", "--test", "load", "--json")
    moving = ("--load", "1kN", "--region", "0", "0", "0", "1m", "1m", "0")
    point, footprint = (
        json.loads(cli(*arguments, *moving, *options)[1])["safety_factor"]
        for options in ((), ("--footprint", "1.5m", "--out", tmp_path))
    )
    assert footprint > 1.1 * point
    assert "footprint 1.5" in (tmp_path / "report.html").read_text(encoding="utf-8")
    status, _, notes = cli(*arguments, "--footprint", "0.3m")
    assert status == 2 and "needs a --load" in notes


def test_search_meets_safety_factor_under_combination_with_normal_pressure(cli, tmp_path):
    (tmp_path / "cases.json").write_text(json.dumps(COMBINATIONS))
    options = ("--test", "load", "--cases", tmp_path / "cases.json", "--layer-joint-efficiency", "*", "0.9")
    arguments = ("--out", tmp_path / "out", "--evaluations", 8, "--threads", 1, "--json")
    status, output, notes = cli("optimize", CASES / "tutorial_net.3dm", *options, *arguments)
    assert status == 0, notes
    design = json.loads(output)["designs"][0]
    _, output, _ = cli("simulate", design["path"], *options, "--json")
    assert design["safety_factor"] <= 1.001 * json.loads(output)["safety_factor"]
    assert json.loads(output)["safety_factor"] == pytest.approx(design["safety_factor"], rel=0.05)
    assert design["safety_factor"] >= 2
