"""Mixed requests from eight clients: no 5xx, the same responses as in sequence, and stable memory.

    python benchmarks/server_load.py [--requests 10000]

The clients start on a fresh server, so they also race through every first use. The expected responses
come from a second server that handles one request at a time.
"""

import argparse
import base64
import json
import random
import re
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.server.live_server import LiveServer
from webcore.generators.families import FAMILIES
from webcore.io.tables.web_writer import write_csv
from webcore.web import Web, WebDocument

CLIENT_COUNT = 8
ROUND_COUNT = 10
_TIMINGS = re.compile(rb'"seconds":[^,}]+')

Request = tuple[str, str, bytes | None]


def build_requests(web: Web, seed: int) -> list[Request]:
    document = WebDocument.from_web(web).model_dump(mode="json")
    segments = web.nodes[web.threads].tolist()
    files = {name: base64.b64encode(content).decode() for name, content in write_csv(web).items()}
    rope_document = document | {"diameter": [1e-4], "assumed": []}
    hops_inputs = [
        {"ParamName": "Threads", "InnerTree": {"{0}": [{"type": "System.Int32", "data": str(60 + seed)}]}}
    ]
    bodies = [
        *[("/v1/predict", {"web": document})] * 3,
        ("/v1/predict", {"web": document, "options": {"model": ("gcn", "pna", "perceiver")[seed % 3]}}),
        ("/v1/predict/batch", {"webs": [document] * 2}),
        ("/v1/simulate", {"web": document, "details": seed % 2 == 0}),
        ("/v1/simulate", {"web": rope_document, "options": {"test": "load"}}),
        ("/v1/inspect", {"web": document, "options": {"strain": 0.5}}),
        ("/v1/webs/generate", {"options": {"threads": 200, "seed": seed}}),
        ("/v1/webs/from-curves", {"curves": segments, "units": "m"}),
        ("/v1/webs/import", {"files": files}),
        ("/v1/webs/add-nodes", {"web": document}),
        ("/v1/export", {"web": document, "options": {"format": ("csv", "obj", "cutlist")[seed % 3]}}),
        ("/v1/lines", {"web": document}),
        ("/solve", {"pointer": "hops/generate", "modelunits": "Meters", "values": hops_inputs}),
        ("/v1/simulate", {"web": document | {"anchors": [10**6]}}),
    ]
    posts: list[Request] = [("POST", path, json.dumps(body).encode()) for path, body in bodies]
    return [*posts, ("GET", "/v1/materials", None), ("GET", "/v1/jobs", None), ("POST", "/v1/predict", b"{")]


def send_request(server: LiveServer, request: Request) -> tuple[int, bytes]:
    response = server.request(*request)
    return response.status, _TIMINGS.sub(b"", response.content)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=10_000)
    request_count = parser.parse_args().requests
    webs = [FAMILIES[family](150, seed) for seed, family in enumerate(["tangle", "tent", "sheet"] * 2)]
    requests = [request for seed, web in enumerate(webs) for request in build_requests(web, seed)]
    with tempfile.TemporaryDirectory() as directory, LiveServer(directory) as server:
        expected = {request: send_request(server, request) for request in requests}

    statuses: Counter[int] = Counter()
    mismatch_counts: Counter[str] = Counter()
    megabytes, rng = [], random.Random(0)
    with (
        tempfile.TemporaryDirectory() as directory,
        LiveServer(directory) as server,
        ThreadPoolExecutor(CLIENT_COUNT) as pool,
    ):
        start_time = time.perf_counter()
        for _ in range(ROUND_COUNT):
            batch = rng.choices(requests, k=request_count // ROUND_COUNT)
            for request, actual in zip(
                batch, pool.map(lambda request: send_request(server, request), batch), strict=True
            ):
                statuses[actual[0]] += 1
                mismatch_counts[request[1]] += actual != expected[request]
            megabytes.append(round(psutil.Process(server.process.pid).memory_info().rss / 2**20))
        seconds = time.perf_counter() - start_time
    print(f"{statuses.total():,} requests in {seconds:.0f} s; statuses {dict(statuses)}")
    print(f"different from the sequential response: {mismatch_counts.total()} {dict(+mismatch_counts) or ''}")
    print(f"resident MB after each tenth: {megabytes}")
    raise SystemExit(max(statuses) >= 500 or mismatch_counts.total() > 0)


if __name__ == "__main__":
    main()
