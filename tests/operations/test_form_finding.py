import base64
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import webcore as wc
from tests.mechanics.form_webs import build_hypar
from webcore.web import WebDocument

SKETCH_DIRECTORY = Path(__file__).parents[1] / "reference" / "sketches"
HYPAR_PATH, MAST_PATH = SKETCH_DIRECTORY / "hypar_sketch.3dm", SKETCH_DIRECTORY / "mast.3dm"
LOAD_TEST = wc.Simulation(test="load")


def compute_rope_tensions(web):
    """Run the load test, check that nothing moves, and return each rope's mean tension and each thread's."""
    result = wc.simulate(web, LOAD_TEST)
    state = result.result.cases[0].state
    assert result.summary.verdict == "within_capacity"
    assert np.abs(state.positions - web.nodes).max() < 1e-4
    return np.bincount(web.curve, state.tension * web.chord) / np.bincount(
        web.curve, web.chord
    ), state.tension


@pytest.mark.parametrize("name", ["form.3dm", "form.json", "form"])
def test_form_find_command_gives_hypar_its_stated_pretensions(cli, tmp_path, name):
    status, output, errors = cli("form-find", HYPAR_PATH, "--out", tmp_path / name, "--json")
    summary, web = json.loads(output), wc.read_web(tmp_path / name).web
    rope_tensions, tension = compute_rope_tensions(web)
    assert sorted(rope_tensions) == pytest.approx([5e3] * 18 + [5e4] * 4, rel=1e-3)
    assert tension[web.diameter < 0.02] == pytest.approx(5e3, rel=1e-3)
    assert (summary["min_tension"], summary["max_tension"]) == pytest.approx((5e3, tension.max()), rel=1e-3)
    assert (status, summary["residual"] < 0.01, summary["units"]["residual"]) == (0, True, "N")
    assert "nodes would slide together" in errors


def test_form_find_command_stands_mast(cli, tmp_path):
    arguments = ("--strut-layers", "Mast", "--out", tmp_path / "form.3dm", "--report", tmp_path / "form.html")
    summary = json.loads(cli("form-find", MAST_PATH, *arguments, "--json")[1])
    rope_tensions, _ = compute_rope_tensions(wc.read_web(tmp_path / "form.3dm").web)
    assert rope_tensions[:16] == pytest.approx([1e3] * 12 + [300] * 4, rel=1e-3)
    assert -rope_tensions[16] == pytest.approx(summary["max_compression"], rel=1e-3)
    assert "radial11" in (tmp_path / "form.html").read_text(encoding="utf-8")


def test_layer_targets_override_whole_web_targets(cli, tmp_path):
    targets = ("--prestress", "2kN", "--layer-force-density", "edge", "40kN/m", "--no-self-weight")
    assert cli("form-find", HYPAR_PATH, *targets, "--out", tmp_path / "form")[0] == 0
    web = wc.read_web(tmp_path / "form").web
    tension = wc.simulate(web, wc.Simulation(test="load", self_weight=False)).result.worst_tension
    assert tension == pytest.approx(np.where(web.diameter > 0.02, 4e4 * web.chord, 2e3), rel=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--prestress", "5kN"), "'x5'"),
        (("--layer-prestress", "Ridge", "5kN"), "no layer 'Ridge'"),
        (("--prestress", "5"), "needs a unit"),
        (("--prestress=-5kN",), "greater than 0"),
        (("--prestress", "5kN", "--force-density", "5kN/m"), "not both"),
    ],
)
def test_form_find_command_rejects_bad_targets(cli, tmp_path, arguments, message):
    status, output, errors = cli("form-find", HYPAR_PATH, *arguments, "--out", tmp_path / "form.3dm")
    assert (status, output, list(tmp_path.glob("*.3dm"))) == (2, "", [])
    assert message in errors


def test_force_density_column_sets_targets(tmp_path):
    header = "x1_m,y1_m,z1_m,x2_m,y2_m,z2_m,material,diameter_mm,Force density (kN/m),pretension (kN)"
    rows = ["0,0,0,1,1,1,nylon,20,3,", "1,1,1,4,0,0,nylon,20,1,9"]
    (tmp_path / "sketch.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    result = wc.find_form(wc.read_web(tmp_path / "sketch.csv"), wc.FormFinding(self_weight=False))
    assert result.web.nodes[~result.web.anchors][0] == pytest.approx([1, 0, 0])
    assert result.tension == pytest.approx([3e3, 3e3])


def test_curved_sketch_keeps_stated_pretension():
    arc = [(x, 0, -0.05 * x * (4 - x)) for x in np.linspace(0, 4, 9)]
    fields = {"material": ["steel"], "diameter": ["10mm"], "user_text": [{"pretension": "5kN"}]}
    sketch = wc.web_from_curves(wc.Curves(curves=[arc], smooth=[True], units="m", **fields))
    assert wc.find_form(sketch).tension == pytest.approx([5e3])


def test_lost_prestress_message_names_form_find():
    summary = wc.simulate(wc.read_web(HYPAR_PATH).web, LOAD_TEST).summary
    assert any("webcore form-find" in note for note in summary.notes)


def test_cut_list_marks_rebuild_prestress(tmp_path):
    form = wc.find_form(wc.read_web(HYPAR_PATH))
    wc.save_web(form.web, tmp_path / "cuts.csv", wc.Export(format="cutlist"))
    ropes, marks = (pd.read_csv(tmp_path / name) for name in ("cuts.csv", "cuts_marks.csv"))
    assert (len(ropes), len(marks)) == (22, 22 * 11)
    last_marks = marks.groupby("rope").from_cut_start_m.max().to_numpy()
    assert last_marks + ropes.end_allowance_m.to_numpy() == pytest.approx(
        ropes.cut_length_m.to_numpy(), abs=2e-5
    )
    spans = marks.assign(previous=marks.node.shift(fill_value=0)).query("mark > 0")
    rebuilt = wc.Web.build(
        form.web.nodes,
        spans[["previous", "node"]],
        diameter=ropes.diameter_mm.to_numpy()[spans.rope - 1] / 1e3,
        rest_length=spans.unstressed_spacing_m,
        materials=form.web.materials,
        anchors=marks.node[marks.anchor == 1],
        curve=spans.rope - 1,
    )
    assert compute_rope_tensions(rebuilt)[1][rebuilt.diameter < 0.02] == pytest.approx(5e3, rel=0.01)


def test_form_routes_match_library(live_server):
    sketch, options = build_hypar(4), {"force_density": "2kN/m"}
    body = {"web": WebDocument.from_web(sketch).model_dump(mode="json"), "options": options}
    response = live_server.post("/v1/form-find", body | {"report": True, "name": "<b>"}).successful_json
    expected = wc.find_form(sketch, wc.FormFinding(**options))
    assert response["tension"] == pytest.approx(expected.tension)
    assert response["web"]["rest_length"] == pytest.approx(expected.web.rest_length)
    assert b"<title>&lt;b&gt;" in base64.b64decode(response["files"]["report.html"])
    by_layer = {"options": {"layer_prestress": [["Mesh", "3kN"]]}}
    assert (
        "a web has no layers" in live_server.post("/v1/form-find", body | by_layer).json["error"]["message"]
    )
    upload = {"sketch": {"files": {"roof.3dm": base64.b64encode(HYPAR_PATH.read_bytes()).decode()}}}
    summary = live_server.post("/v1/form-find/files", upload | by_layer).successful_json["summary"]
    assert summary["min_tension"] == pytest.approx(3e3)
