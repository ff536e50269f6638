import json

import pandas as pd
import pytest
import rhino3dm

from tests.mechanics.impact_webs import build_square_net
from webcore.operations.export import save_web
from webcore.operations.reading import read_web

DROP = "--mass 100kg --drop-height 1m --at 1.25m 1.25m 0"


@pytest.fixture
def net_path(tmp_path):
    save_web(build_square_net(), tmp_path / "net.3dm")
    return tmp_path / "net.3dm"


def test_impact_writes_files_that_agree_with_json(cli, net_path, tmp_path):
    output_directory = tmp_path / "drop"
    status, output, notes = cli("impact", net_path, *DROP.split(), "--json", "--out", output_directory)
    assert status == 0, notes
    summary = json.loads(output)
    assert summary["caught"] and summary["broken_thread_count"] == 0 and summary["safety_factor"] > 1
    assert summary["energy_error"] < 0.01 and summary["step_count"] > 0 and summary["seconds"] > 0
    assert summary["clearance"] > summary["peak_deflection"] > 0
    threads, history = (pd.read_csv(output_directory / name) for name in ("threads.csv", "history.csv"))
    assert threads["tension_N"].max() == pytest.approx(summary["peak_tension"])
    assert history["force_N"].max() == pytest.approx(summary["peak_force"])
    model = rhino3dm.File3dm.Read(str(output_directory / "result.3dm"))
    lowest = min(item.Geometry.GetBoundingBox(True).Min.Z for item in model.Objects)
    assert -lowest / 1000 == pytest.approx(summary["clearance"], rel=0.03)
    assert len(read_web(output_directory / "result.3dm").web.threads) == len(threads)


def test_impact_reports_untouched_passage(cli, net_path, tmp_path):
    options = "--mass 1kg --speed 20km/h --at 1.125m 1.125m 0 --impactor-diameter 10cm"
    status, output, _ = cli("impact", net_path, *options.split(), "--out", tmp_path / "drop")
    assert status == 0 and "it slips through the mesh" in output
    assert "Not caught" in (tmp_path / "drop" / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--mass 100kg", "either drop_height"),
        ("--mass 100 --drop-height 1m", "needs a unit"),
        ("--mass 100kg --drop-height 1m --direction 1 0 0", "give a speed"),
        ("--mass 100kg --drop-height 1m --at -2m 1m 0", "misses the web"),
    ],
)
def test_impact_rejects_invalid_options(cli, net_path, options, message):
    status, _, notes = cli("impact", net_path, *options.split())
    assert status == 2 and message in notes
