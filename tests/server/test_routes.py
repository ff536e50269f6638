"""Each operation over HTTP matches the library's result."""

import base64
import json
import math

import numpy as np
import pytest

from server.routes import simulation as simulation_routes
from webcore.materials import get_material
from webcore.operations import prediction, simulation
from webcore.parameters.simulation import Inspection, Simulation
from webcore.progress import ignore_progress
from webcore.web import WebDocument


def drop_timings(value):
    if isinstance(value, dict):
        return {key: drop_timings(item) for key, item in value.items() if key != "seconds"}
    return value


def dump_without_timings(model):
    return drop_timings(model.model_dump(mode="json"))


def encode_base64(content):
    return base64.b64encode(content).decode()


def test_health_reports_no_problems_after_warm_up(live_server):
    health = live_server.get("/v1/health").successful_json
    assert (health["problems"], health["pid"]) == ([], live_server.process.pid)
    assert health["device"] in ("cpu", "cuda", "mps")


def test_generate_matches_library_as_object_and_as_text(live_server, document):
    body = {"options": {"threads": 120, "seed": 3}}
    generated = live_server.post("/v1/webs/generate", body).successful_json
    text = live_server.post("/v1/webs/generate?webs=text", body).successful_json["web"]
    assert generated["web"] == json.loads(text) == document
    assert generated["info"] == live_server.post("/v1/webs/info", {"web": text}).successful_json


def test_simulate_predict_and_inspect_match_library(live_server, tangle, document):
    expected = simulation.simulate(tangle)
    response = live_server.post("/v1/simulate", {"web": document, "details": True}).successful_json
    assert drop_timings(response) == {
        "summary": dump_without_timings(expected.summary),
        "details": dump_without_timings(expected.compute_details()),
    }
    assert drop_timings(
        live_server.post("/v1/predict", {"web": document}).successful_json
    ) == dump_without_timings(prediction.predict([tangle])[0])
    for options in ({"strain": 0.3}, {"strain": 0.9, "axis": "y"}, {"strain": 0.9, "test": "shear"}):
        inspection = live_server.post("/v1/inspect", {"web": document, "options": options}).successful_json
        assert inspection == dump_without_timings(simulation.inspect_state(tangle, Inspection(**options)))


def test_batch_routes_preserve_order(live_server, document):
    thicker_web = document | {"diameter": [2 * document["diameter"][0]]}
    webs = {"webs": [document, thicker_web, document]}
    summaries = [
        result["summary"]
        for result in live_server.post("/v1/simulate/batch", webs).successful_json["results"]
    ]
    for results in (summaries, live_server.post("/v1/predict/batch", webs).successful_json["results"]):
        strengths = np.array([result["strength"] for result in results])
        assert strengths / strengths[0] == pytest.approx([1, 4, 1], rel=0.02)


def test_load_test_matches_statics_with_custom_rope(live_server, hanging_v):
    sheet = {"name": "Seil ü", "diameter": "10mm", "breaking_load": "60kN", "elongation": "2%"}
    rope = live_server.post(
        "/v1/materials/from-sheet", sheet | {"mass_per_length": "0.4kg/m"}
    ).successful_json
    generated = live_server.post(
        "/v1/webs/from-curves", hanging_v | {"material": ["Seil ü"], "materials": [rope]}
    )
    assert generated.content.isascii()
    load = {
        "test": "load",
        "self_weight": False,
        "cases": [{"points": [{"at": [0, 0, -3], "force": "1.2kN"}]}],
    }
    summary = live_server.post(
        "/v1/simulate", {"web": generated.successful_json["web"], "options": load}
    ).successful_json["summary"]
    assert summary["material"] == "Seil ü"
    assert summary["greatest_tension"] == pytest.approx(1200 / 2 * 5 / 3, rel=0.005)


def test_generate_accepts_builtin_and_custom_materials(live_server):
    custom_material = live_server.get("/v1/materials/nylon").successful_json | {
        "name": "Heavy",
        "density": 1440,
    }

    def get_mass(material):
        body = {
            "options": {"threads": 50, "material": material, "diameter": "2mm"},
            "materials": [custom_material],
        }
        return WebDocument(**live_server.post("/v1/webs/generate", body).successful_json["web"]).to_web().mass

    assert get_mass("heavy") / get_mass("nylon") == pytest.approx(1440 / get_material("nylon").density)


def test_check_curves_describes_curves_without_anchors(live_server):
    ring = [[math.cos(angle), math.sin(angle), 0] for angle in np.linspace(0, 2 * math.pi, 9)]
    curves = {"curves": [ring], "units": "m", "tolerance": 0.001}
    assert live_server.post("/v1/webs/from-curves", curves).status == 422
    assert live_server.post("/v1/webs/check-curves", curves).successful_json["anchors"] == 0


@pytest.mark.parametrize("file_format", ["csv", "3dm"])
def test_export_round_trips_through_import(live_server, tangle, document, file_format):
    files = live_server.post(
        "/v1/export", {"web": document, "options": {"format": file_format}}
    ).successful_json["files"]
    imported_web = WebDocument(
        **live_server.post("/v1/webs/import", {"files": files}).successful_json["web"]
    ).to_web()
    assert (len(imported_web.threads), imported_web.anchors.sum()) == (
        len(tangle.threads),
        tangle.anchors.sum(),
    )
    assert imported_web.mass == pytest.approx(tangle.mass, rel=1e-9)


def test_file_without_units_passes_check_and_fails_import(live_server):
    upload = {"files": {"net.csv": encode_base64(b"x1,y1,z1,x2,y2,z2\n0,0,0,3,4,0\n")}}
    assert live_server.post("/v1/webs/check-files", upload).successful_json["length"] == pytest.approx(5)
    assert live_server.post("/v1/webs/import", upload).json["error"]["field"] == "options.units"
    assert (
        "base64" in live_server.post("/v1/webs/import", {"files": {"a.csv": "x,y"}}).json["error"]["message"]
    )


def test_lines_use_requested_unit(live_server, hanging_v):
    web = live_server.post("/v1/webs/from-curves", hanging_v).successful_json["web"]
    lines = live_server.post("/v1/lines", {"web": web, "options": {"unit": "Millimeters"}}).successful_json[
        "lines"
    ]
    assert [math.dist(line["start"], line["end"]) for line in lines] == pytest.approx([5000, 5000])


def test_synthesis_and_crop_routes_change_thread_count(live_server, document):
    def get_thread_count(route, **body):
        return live_server.post(f"/v1/webs/{route}", body).successful_json["info"]["threads"]

    thread_count = len(document["threads"])
    assert get_thread_count("add-nodes", web=document, options={"new_nodes": 10}) > thread_count
    assert get_thread_count("compose-cubes", webs=[document, document]) > 4 * thread_count
    assert 0 < get_thread_count("crop", web=document, options={"size": "50mm"}) < thread_count


def test_material_routes_return_builtin_and_measured_materials(live_server):
    builtin_materials = {
        material["name"]: material
        for material in live_server.get("/v1/materials").successful_json["materials"]
    }
    assert live_server.get("/v1/materials/Nylon%20rope").successful_json == builtin_materials["nylon"]
    table = encode_base64(b"strain (%);stress (MPa)\n0;0\n2,5;30\n10;45\n")
    measured_material = live_server.post(
        "/v1/materials/from-table", {"table": table, "name": "resin.csv"}
    ).successful_json
    assert (measured_material["name"], measured_material["strain"][-1], measured_material["stress"][-1]) == (
        "resin",
        0.1,
        45e6,
    )


def test_inspect_cache_evicts_least_recently_used_simulation(tangle):
    def simulate(millimeters):
        web = tangle.with_diameter(millimeters * 1e-3)
        return simulation_routes._simulate_cached(web, Simulation(), ignore_progress, 1)

    first, second, _, _ = map(simulate, (1, 2, 3, 4))
    assert simulate(1) is first
    simulate(5)
    assert simulate(1) is first
    assert simulate(2) is not second
