import base64

import numpy as np
import pytest

from tests.mechanics.impact_webs import build_square_net
from webcore.web import WebDocument


@pytest.fixture
def body():
    web = WebDocument.from_web(build_square_net()).model_dump(mode="json")
    return {"web": web, "options": {"mass": "100kg", "drop_height": "1m", "at": [1.25, 1.25, 0]}}


def test_impact_job_matches_direct_request(live_server, body):
    body |= {"details": True}
    expected = live_server.post("/v1/impact", body).successful_json
    job = live_server.post("/v1/jobs/impact", body).successful_json
    assert live_server.wait_for_job(job)["state"] == "done"
    assert live_server.get(f"/v1/jobs/{job['id']}/result").successful_json["details"] == expected["details"]
    details = expected["details"]
    vertices = np.frombuffer(base64.b64decode(details["frames"][details["peak_frame"]]["vertices"]), "<f4")
    lowest = vertices.reshape(details["offsets"][-1], 3)[:, 2].min() + details["origin"][2]
    assert -lowest == pytest.approx(expected["summary"]["clearance"], rel=0.03)


def test_impact_report_contains_animation(live_server, body):
    response = live_server.post("/v1/impact/report", body).successful_json
    assert response["summary"]["caught"]
    assert b'"frames":[' in base64.b64decode(response["files"]["report.html"])
