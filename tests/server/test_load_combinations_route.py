import pytest

from tests.mechanics.load_cases import build_grid
from webcore.web import WebDocument


def test_simulate_route_solves_combination_with_normal_pressure(live_server):
    cases = [
        {"name": "wind", "areas": [{"pressure": "-0.1kN/m2", "normal": True}]},
        {"name": "ultimate", "combination": {"wind": 1.5}},
    ]
    web = WebDocument.from_web(build_grid(4)).model_dump(mode="json")
    body = {"web": web, "options": {"test": "load", "cases": cases}, "details": True}
    response = live_server.post("/v1/simulate", body).successful_json
    metrics, snapshot = response["summary"]["cases"][1], response["details"]["snapshots"][1]
    assert metrics["applied_load"] == pytest.approx(150 * 14, rel=2e-3)
    assert max(snapshot["max_force"]) == pytest.approx(metrics["greatest_tension"])
    assert min(snapshot["min_force"]) > 0 and snapshot["slack_threads"] == []
