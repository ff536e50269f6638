import json
from pathlib import Path

import pandas as pd
import pytest

MAST_PATH = Path(__file__).parents[1] / "cases" / "loads" / "mast.3dm"
LOAD_OPTIONS = ("--test", "load", "--load", "100kg", "--at", "2m", "0", "1.77m")


def test_simulate_checks_slender_mast_against_euler_load(cli, tmp_path):
    section = ("--strut-layers", "Mast", "--layer-diameter", "Mast", "60mm", "--wall-thickness", "4mm")
    status, output, _ = cli("simulate", MAST_PATH, *LOAD_OPTIONS, *section, "--json", "--out", tmp_path)
    summary, (strut,) = json.loads(output), pd.read_csv(tmp_path / "struts.csv").itertuples()
    assert (status, summary["verdict"]) == (0, "within_capacity")
    assert strut.buckling_load_N == pytest.approx(15_135, rel=1e-3)
    assert summary["greatest_compression"] == pytest.approx(-strut.min_force_N)
    # The mast leans a little, so its weight bends it.
    assert 0.999 < summary["safety_factor"] * -strut.min_force_N / strut.buckling_load_N < 1
    arguments = "simulate", MAST_PATH, *LOAD_OPTIONS, *section, "--json", "--no-self-weight"
    weightless = json.loads(cli(*arguments)[1])
    assert weightless["safety_factor"] == pytest.approx(
        strut.buckling_load_N / weightless["greatest_compression"]
    )
    assert pd.read_csv(tmp_path / "threads.csv").tension_N[strut.thread] == strut.min_force_N
    assert "Euler load (N)" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_simulate_reports_unguyed_pole_as_unstable(cli, tmp_path):
    (tmp_path / "pole.csv").write_text("x1,y1,z1,x2,y2,z2,element\n0,0,0,0,0,3,strut\n")
    options = "--units m --material structural-steel --diameter 50mm --anchor-points 0 0 0 --test load"
    status, output, _ = cli("simulate", tmp_path / "pole.csv", *options.split(), "--out", tmp_path / "out")
    summary = json.loads((tmp_path / "out" / "summary.json").read_bytes())
    assert (status, summary["verdict"], summary["safety_factor"]) == (0, "unstable", 0)
    assert "none (unstable)" in output
