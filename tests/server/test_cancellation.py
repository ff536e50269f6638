"""Each long operation stops when its client disconnects."""

import base64
import json
import time

import psutil
import pytest

from server.app import create_app
from server.endpoints import Service
from server.engine import Engine
from server.jobs.scheduler import Scheduler
from server.routes import ENDPOINTS
from server.settings import Settings
from tests.server.live_server import wait_until
from webcore.errors import Cancelled
from webcore.operations import generation, reading
from webcore.parameters.generation import CropOptions, Generation
from webcore.parameters.reading import Curves, ReadOptions
from webcore.parameters.synthesis import CubeComposition, NodeAddition
from webcore.progress import check_cancelled, enable_cancellation

CROSS = [[(-1, 0, 0), (1, 0, 0)], [(0, -1, 0), (0, 1, 0)]]
CROSS_CSV = b"x1,y1,z1,x2,y2,z2\n-1,0,0,1,0,0\n0,-1,0,0,1,0\n"
OPERATIONS = {
    "generate": lambda web: generation.generate(Generation(threads=100)),
    "crop": lambda web: generation.crop_cube(web, CropOptions()),
    "add_nodes": lambda web: generation.add_nodes(web, NodeAddition()),
    "compose_cubes": lambda web: generation.compose_cubes(web, web, CubeComposition()),
    "from_curves": lambda web: reading.web_from_curves(Curves(curves=CROSS, units="m")),
    "import": lambda web: reading.import_web({"cross.csv": CROSS_CSV}, ReadOptions(units="m")),
}


def raise_cancelled(*_):
    raise Cancelled("The client disconnected.")


@pytest.mark.parametrize("name", OPERATIONS)
def test_operation_stops_only_inside_cancellable_block(tangle, name):
    with pytest.raises(Cancelled), enable_cancellation(raise_cancelled):
        OPERATIONS[name](tangle)
    check_cancelled()


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/webs/generate", {}),
        ("/v1/webs/check-curves", {"curves": CROSS, "units": "m"}),
        ("/v1/webs/check-files", {"files": {"cross.csv": base64.b64encode(CROSS_CSV).decode()}}),
        ("/v1/lines", None),
        ("/v1/export", None),
        ("/v1/webs/info", None),
    ],
)
def test_route_returns_no_result_after_disconnect(tmp_path, document, path, body):
    engine = Engine()
    engine.ready.set()
    app = create_app(Service(Settings(tmp_path), engine, Scheduler(tmp_path, {}, 1), list), ENDPOINTS)
    response = app.test_client().post(
        path,
        json={"web": document} if body is None else body,
        environ_overrides={"waitress.client_disconnected": lambda: True},
    )
    assert response.json["error"]["message"] == "The client disconnected."


def test_compose_cubes_skips_most_work_after_disconnect(live_server):
    process = psutil.Process(live_server.process.pid)

    def get_cpu_seconds():
        return sum(process.cpu_times()[:2])

    def is_idle():
        before = get_cpu_seconds()
        time.sleep(0.5)
        return get_cpu_seconds() - before < 0.02

    cube = live_server.post("/v1/webs/generate", {"options": {"threads": 450}}).successful_json["web"]
    body = {"webs": [cube, cube], "options": {"stack": [8, 8, 8]}}
    start_seconds = get_cpu_seconds()
    assert live_server.post("/v1/webs/compose-cubes", body).status == 200
    complete_seconds = get_cpu_seconds() - start_seconds

    start_seconds = get_cpu_seconds()
    connection = live_server.connect()
    connection.request("POST", "/v1/webs/compose-cubes", json.dumps(body), {"Connection": "close"})
    wait_until(lambda: get_cpu_seconds() > start_seconds + 0.1)
    connection.close()
    wait_until(is_idle)
    assert get_cpu_seconds() - start_seconds < complete_seconds / 2
