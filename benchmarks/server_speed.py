"""HTTP overhead over the library, and prediction latency during a search.

    python benchmarks/server_speed.py

Each time over HTTP includes encoding the request, a new connection and decoding the response.
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import psutil

from tests.server.live_server import LiveServer, wait_until
from tests.server.test_hops import build_item, build_line_item, build_point
from webcore.generators.tangles import tangle
from webcore.operations.prediction import predict
from webcore.operations.simulation import simulate
from webcore.web import Web, WebDocument

NODE_COUNT = 1000
WORKER_COUNT = os.cpu_count() or 1


def generate_web(node_count: int, seed: int) -> Web:
    """The generator takes an approximate thread count, so increase it until `node_count` is reached."""
    thread_count = round(1.4 * node_count)
    while len((web := tangle(thread_count, seed)).nodes) < node_count:
        thread_count = round(1.02 * thread_count)
    return web


def measure_median_times(repeat_count: int, *functions: Callable[[], object]) -> list[float]:
    """Interleave `functions`, so that background load affects all equally."""
    times: list[list[float]] = [[] for _ in functions]
    for _ in range(repeat_count + 1):
        for function, durations in zip(functions, times, strict=True):
            start_time = time.perf_counter()
            function()
            durations.append(time.perf_counter() - start_time)
    return [statistics.median(durations[1:]) for durations in times]


def create_request(server: LiveServer, route: str, web: Web) -> Callable[[], Any]:
    body = {"web": WebDocument.from_web(web).model_dump(mode="json")}
    return lambda: server.post(route, body).successful_json


def compare_with_library(server: LiveServer, web: Web, repeat_count: int) -> None:
    print(f"{len(web.nodes):,} nodes, {len(web.threads):,} threads")
    library_calls = {
        "simulate": partial(simulate, web, worker_count=WORKER_COUNT),
        "predict": partial(predict, [web], worker_count=WORKER_COUNT),
    }
    for name, library_call in library_calls.items():
        request = create_request(server, f"/v1/{name}", web)
        source = request().get("source", "simulation")
        library_seconds, http_seconds = measure_median_times(
            repeat_count * (1 if source == "simulation" else 5), library_call, request
        )
        print(
            f"  {name} ({source}): library {library_seconds * 1e3:.1f} ms, HTTP {http_seconds * 1e3:.1f} ms, "
            f"{http_seconds / library_seconds:.2f} times, {1 / http_seconds:.1f} a second"
        )


def measure_other_routes(server: LiveServer, web: Web) -> None:
    document = WebDocument.from_web(web).model_dump(mode="json")
    segments, anchors = web.nodes[web.threads].tolist(), web.nodes[web.anchors].tolist()
    files = server.post("/v1/export", {"web": document}).successful_json["files"]
    hops_inputs = {
        "Curves": [build_line_item(*endpoints) for endpoints in segments],
        "Anchors": [build_item(build_point(*anchor), "Rhino.Geometry.Point3d") for anchor in anchors],
    }
    bodies = {
        "/v1/webs/generate": {"options": {"threads": len(web.threads)}},
        "/v1/webs/from-curves": {"curves": segments, "anchors": anchors, "units": "m", "tolerance": 1e-6},
        "/v1/webs/import": {"files": files},
        "/v1/export": {"web": document},
        "/v1/lines": {"web": document},
        "/solve": {
            "pointer": "hops/predict",
            "modelunits": "Meters",
            "absolutetolerance": 1e-6,
            "values": [
                {"ParamName": name, "InnerTree": {"{0}": items}} for name, items in hops_inputs.items()
            ],
        },
    }
    for route, body in bodies.items():
        (seconds,) = measure_median_times(
            3, lambda route=route, body=body: server.post(route, body).successful_json
        )
        print(f"  {route}: {seconds * 1e3:.0f} ms")
    print(f"  the server's resident memory: {psutil.Process(server.process.pid).memory_info().rss >> 20} MB")


def measure_during_search(server: LiveServer, web: Web) -> None:
    request = create_request(server, "/v1/predict", web)
    (idle_seconds,) = measure_median_times(200, request)
    search_web = WebDocument.from_web(tangle(600, 7)).model_dump(mode="json")
    job = server.post("/v1/jobs/optimize", {"web": search_web}).successful_json
    job_path = f"/v1/jobs/{job['id']}"
    wait_until(lambda: server.get(job_path).successful_json["front"])
    (busy_seconds,) = measure_median_times(200, request)
    assert server.get(job_path).successful_json["state"] == "running"
    server.request("DELETE", job_path)
    print(
        f"predict: idle {idle_seconds * 1e3:.1f} ms, during a search {busy_seconds * 1e3:.1f} ms, "
        f"{busy_seconds / idle_seconds:.2f} times"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        start_time = time.perf_counter()
        with LiveServer(directory) as server:
            server.get("/v1/health")
            health_seconds = time.perf_counter() - start_time
            server.wait_until_ready()
            print(
                f"health responds after {health_seconds:.1f} s, "
                f"ready after {time.perf_counter() - start_time:.1f} s"
            )
            for node_count, repeat_count in ((NODE_COUNT, 15), (10 * NODE_COUNT, 1)):
                web = generate_web(node_count, 11)
                compare_with_library(server, web, repeat_count)
                measure_other_routes(server, web)
            measure_during_search(server, generate_web(NODE_COUNT, 11))


if __name__ == "__main__":
    main()
