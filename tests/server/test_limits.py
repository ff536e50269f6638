"""Bad and oversized requests, against the real server."""

import json

import pytest
from pydantic import ValidationError

from server import fields
from server.limits import MAX_BATCH, MAX_BODY_BYTES, MAX_KEYS, MAX_VALUES
from server.parsing import parse_body
from server.routes.prediction import PredictBatchRequest
from server.routes.simulation import SimulateRequest
from webcore.parameters.simulation import Simulation


def get_error(response):
    error = response.json["error"]
    return response.status, error["field"], error["message"]


def test_oversized_body_is_rejected_from_content_length(live_server):
    response = live_server.post("/v1/predict", headers={"Content-Length": str(MAX_BODY_BYTES + 1)})
    assert response.status == 413
    assert "limit of 128 MB" in response.json["error"]["message"]


@pytest.mark.parametrize(
    ("prefix", "repeated_bytes", "count", "expected_message"),
    [
        (b'{"web":', b"[", 300, "200 levels"),
        (b'{"web":[', b"0,", MAX_VALUES + 1, "too many numbers"),
        (b"{", b'"a":0,', MAX_KEYS + 1, "named values"),
    ],
)
def test_small_body_is_rejected_when_parsed_size_exceeds_limits(
    live_server, prefix, repeated_bytes, count, expected_message
):
    status, _, message = get_error(live_server.post("/v1/predict", prefix + repeated_bytes * count))
    assert status == 413
    assert expected_message in message


def test_parse_body_stops_at_first_invalid_list_item():
    Simulation.model_validate({})
    with pytest.raises(ValidationError) as error_info:
        parse_body(SimulateRequest, b'{"options": {"cases": [{"points": [%s0]}]}}' % (b"0," * 1000))
    assert [error["loc"] for error in error_info.value.errors()] == [
        ("options", "cases", 0, "points", 0),
        ("web",),
    ]


def test_batch_is_rejected_over_web_or_thread_limit(live_server, document, monkeypatch):
    minimal_web = document | {
        "threads": [[0, 1]],
        "rest_length": [1],
        "curve": [0],
        "nodes": document["nodes"][:2],
    }
    minimal_web["anchors"] = [0, 1]
    status, field, message = get_error(
        live_server.post("/v1/predict/batch", {"webs": [minimal_web] * (MAX_BATCH + 1)})
    )
    assert (status, field) == (422, "webs")
    assert str(MAX_BATCH) in message

    monkeypatch.setattr(fields, "MAX_THREADS", len(document["threads"]) + 1)
    with pytest.raises(ValueError, match="threads at once"):
        PredictBatchRequest.model_validate({"webs": [document, document]})


def test_generators_refuse_results_over_thread_limit(live_server, document):
    cube = live_server.post("/v1/webs/generate", {"options": {"threads": 1500}}).successful_json["web"]
    stack = {"stack": [10, 10, 10]}
    unused_nodes = document | {"nodes": document["nodes"] * 20}
    for web in (cube, unused_nodes):
        response = live_server.post("/v1/webs/compose-cubes", {"webs": [web, web], "options": stack})
        status, field, message = get_error(response)
        assert (status, field) == (422, "options.stack")
        assert "the limit is 500,000" in message
    options = {"new_nodes": 100_000, "nearest": 100, "connectivity": 12}
    assert (
        "500,000"
        in get_error(live_server.post("/v1/webs/add-nodes", {"web": document, "options": options}))[2]
    )


@pytest.mark.parametrize(
    ("box_changes", "material_changes", "expected_field"),
    [
        ({"size": [1e-300] * 3}, {}, "web.box.size"),
        ({"size": [1e300] * 3}, {}, "web.box.size"),
        ({"origin": [1e300, 0, 0]}, {}, "web.box.origin"),
        ({}, {"strain": [0, 1e300], "stress": [0, 1e8]}, "web.materials.0"),
        ({}, {"strain": [0, 1e-300], "stress": [0, 1e8]}, "web.materials.0"),
        ({}, {"strain": [0, 0.2], "stress": [0, 1e-300]}, "web.materials.0"),
        ({}, {"density": 1e300}, "web.materials.0"),
    ],
)
def test_predict_refuses_extreme_numbers_and_names_field(
    live_server, document, box_changes, material_changes, expected_field
):
    changes = {
        "box": document["box"] | box_changes,
        "materials": [document["materials"][0] | material_changes],
    }
    status, field, message = get_error(live_server.post("/v1/predict", {"web": document | changes}))
    assert (status, field) == (422, expected_field)
    assert "300" in message


def test_validation_error_names_field(live_server, document):
    def get_predict_error(**changes):
        return get_error(live_server.post("/v1/predict/batch", {"webs": [document, document | changes]}))

    status, field, message = get_predict_error(threads=[[0, 9999], *document["threads"][1:]])
    assert (status, field) == (422, "webs.1.threads")
    assert "ends at node 9999" in message
    assert get_predict_error(nodes=[[0, float("nan"), 0], *document["nodes"][1:]])[:2] == (
        422,
        "webs.1.nodes.0.1",
    )
    assert "empty" in get_predict_error(threads=[])[2]
    assert get_predict_error(colour="red")[:2] == (422, "webs.1.colour")
    assert "not a web" in get_error(live_server.post("/v1/predict", {"web": "Curve"}))[2]
    assert "not valid JSON" in get_error(live_server.post("/v1/predict", b'{"web": '))[2]


def test_parse_body_ignores_byte_order_mark(live_server, document):
    bom_response = live_server.post("/v1/webs/info", json.dumps({"web": document}).encode("utf-8-sig"))
    assert (
        bom_response.successful_json == live_server.post("/v1/webs/info", {"web": document}).successful_json
    )


def test_unknown_path_and_method_return_json_errors(live_server):
    assert live_server.get("/v1/nothing").json["error"]["code"] == "not_found"
    response = live_server.get("/v1/predict")
    assert (response.status, response.json["error"]["code"]) == (405, "wrong_method")
    assert "POST" in response.headers["Allow"]


def test_live_server_rejects_foreign_origin_and_host(live_server):
    for headers in ({"Origin": "https://example.com"}, {"Host": "example.com"}):
        assert live_server.get("/v1/jobs", headers=headers).status == 403


def test_names_are_never_resolved_as_paths(live_server, document):
    # The server runs in the repository's root, where these directories exist.
    for route in ("/v1/predict", "/v1/jobs/optimize"):
        status, field, message = get_error(
            live_server.post(route, {"web": document, "options": {"model": "tests"}})
        )
        assert (status, field) == (422, "options.model")
        assert "No model is named" in message
    assert get_error(live_server.post("/v1/jobs/train", {"dataset": "../tests"}))[:2] == (422, "dataset")
    for path in ("/page/..%2Fapp.py", "/page/..%5Capp.py", "/v1/jobs/../files/server.log"):
        assert live_server.get(path).status == 404
