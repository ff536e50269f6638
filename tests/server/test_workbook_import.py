import base64

import pytest

from tests.io.tables.test_workbook import EDGES, NODES, create_workbook


def test_import_route_reads_workbook(live_server):
    content = base64.b64encode(create_workbook({"Nodes": NODES, "Edges": EDGES})).decode()
    upload = {"files": {"net.xlsx": content}, "options": {"material": "nylon"}}
    web = live_server.post("/v1/webs/import", upload).successful_json["web"]
    info = live_server.post("/v1/webs/info", {"web": web}).successful_json
    assert (info["threads"], info["anchors"]) == (2, 2)
    assert info["length"] == pytest.approx(1.375 + (0.625**2 + 5) ** 0.5)
