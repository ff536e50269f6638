"""Small requests that would have huge responses."""

import base64

import pytest

from server import response_size
from webcore.parameters.export import Export
from webcore.parameters.simulation import Simulation
from webcore.web.web import MAX_NAME_LENGTH

LONGEST_NAME = "\N{SPIDER WEB}" * MAX_NAME_LENGTH


def get_error(response):
    return response.status, response.json["error"]["message"]


def repeat_first_thread(document, thread_count, name=""):
    threads = document["threads"][:1] * thread_count
    return document | {"threads": threads, "rest_length": [1], "curve": [0], "curve_names": [name]}


def test_long_name_is_refused_from_document_curves_and_file(live_server, document, hanging_v):
    name = "x" * (MAX_NAME_LENGTH + 1)
    table = f"x1_m,y1_m,z1_m,x2_m,y2_m,z2_m,name\n0,0,0,1,0,0,{name}\n1,0,0,1,1,0,b\n"
    for path, body in {
        "/v1/lines": {"web": repeat_first_thread(document, 2, name)},
        "/v1/webs/from-curves": hanging_v | {"names": [name]},
        "/v1/webs/import": {"files": {"net.csv": base64.b64encode(table.encode()).decode()}},
    }.items():
        status, message = get_error(live_server.post(path, body))
        assert status == 422
        assert "curve 0 has 1,001 characters; the limit is 1,000" in message


def test_lines_keep_name_of_maximum_length(live_server, document):
    response = live_server.post("/v1/lines", {"web": repeat_first_thread(document, 2, LONGEST_NAME)})
    assert [line["name"] for line in response.successful_json["lines"]] == [LONGEST_NAME] * 2


def test_oversized_responses_are_refused(live_server, document):
    named_web = repeat_first_thread(document, 30_000, LONGEST_NAME)
    large_web = repeat_first_thread(document, 100_000)
    many_cases = {"test": "load", "cases": [{"name": str(index)} for index in range(1000)]}
    curves = [[[index, 0, 0], [index + 1, index % 2, 0]] for index in range(30_000)]
    for path, body in [
        ("/v1/lines", {"web": named_web}),
        ("/v1/export", {"web": named_web, "options": {"format": "3dm"}}),
        ("/v1/export", {"web": large_web, "options": {"format": "ovito", "results": "tension"}}),
        ("/v1/webs/from-curves", {"curves": curves, "units": "m", "names": [LONGEST_NAME]}),
        ("/v1/simulate", {"web": large_web, "options": many_cases, "details": True}),
        ("/v1/simulate/report", {"web": large_web, "options": many_cases}),
        ("/v1/simulate/batch", {"webs": [document | {"curve": [20_000_000]}], "details": True}),
        ("/v1/jobs/simulate", {"webs": [large_web], "options": many_cases, "details": True}),
    ]:
        status, message = get_error(live_server.post(path, body))
        assert (path, status) == (path, 413)
        assert "the limit is 256 MB" in message


@pytest.mark.parametrize("file_format", ["csv", "3dm", "compas", "web", "obj", "dxf", "cutlist", "ovito"])
def test_export_estimate_is_within_factor_two_of_response(live_server, tangle, document, file_format):
    response = live_server.post("/v1/export", {"web": document, "options": {"format": file_format}})
    assert (
        0.5
        < response_size.estimate_export_bytes(tangle, Export(format=file_format)) / len(response.content)
        < 2
    )


def test_lines_and_details_estimates_are_within_factor_two_of_response(live_server, tangle, document):
    lines = live_server.post("/v1/lines", {"web": document})
    assert 0.5 < response_size.estimate_lines_bytes(tangle) / len(lines.content) < 2
    details = live_server.post("/v1/simulate", {"web": document, "details": True})
    assert 0.5 < response_size.estimate_details_bytes([tangle], Simulation()) / len(details.content) < 2
