"""Test the documented limits under a memory cap. Linux only.

    python benchmarks/server_limits.py [--cap 3]

Once the server is warm, its address space may grow by `--cap` GB. Each request is as large as the limits
allow, or just over.
"""

import argparse
import base64
import json
import resource
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from server.limits import MAX_BODY_BYTES, MAX_KEYS, MAX_QUEUED_JOBS, MAX_THREADS, MAX_VALUES
from tests.server.live_server import LiveServer
from webcore.web import Web, WebDocument

CONCURRENT_REQUESTS = 4


def build_chain_body(thread_count: int) -> bytes:
    nodes = np.random.default_rng(0).random((thread_count + 1, 3))
    web = Web.build(nodes, np.arange(thread_count)[:, None] + [0, 1], anchors=[0, thread_count])
    return b'{"web":%s}' % WebDocument.from_web(web).model_dump_json().encode()


def generate_cases() -> Iterator[tuple[str, str, bytes]]:
    value_count, key_count = MAX_VALUES - 10, MAX_KEYS - 10
    yield "nested a million deep", "/v1/predict", b"[" * 10**6
    yield "maximum bytes, all numbers", "/v1/predict", b"0," * (MAX_BODY_BYTES // 2)
    yield (
        "maximum values, all wrong, in a web",
        "/v1/predict",
        b'{"web":{"nodes":[%s0]}}' % (b"0," * value_count),
    )
    yield "the same in curves", "/v1/webs/from-curves", b'{"curves":[[%s0]]}' % (b"0," * value_count)
    yield (
        "the same in options",
        "/v1/simulate",
        b'{"options":{"cases":[{"points":[%s0]}]}}' % (b"0," * value_count),
    )
    yield "the same for Hops", "/solve", b'{"values":[{"InnerTree":{"0":[%s0]}}]}' % (b"0," * value_count)
    yield (
        "maximum empty loads",
        "/v1/simulate",
        b'{"options":{"cases":[{"points":[%s{}]}]}}' % (b"{}," * key_count),
    )
    yield "maximum names, all unknown", "/v1/predict", json.dumps(dict.fromkeys(range(key_count), 0)).encode()
    content = base64.b64encode(bytes(MAX_BODY_BYTES * 3 // 4 - 100))
    yield "the largest file, all zeros", "/v1/webs/import", b'{"files":{"a.3dm":"%s"}}' % content
    yield "one thread too many", "/v1/export", build_chain_body(MAX_THREADS + 1)
    yield "maximum threads, to export", "/v1/export", build_chain_body(MAX_THREADS)


def probe_full_disk(server: LiveServer) -> str:
    """A cap on the size of files, which the workers inherit, simulates a full disk."""
    process = psutil.Process(server.process.pid)
    first_submission, second_submission = (
        {"options": {"count": 3, "threads": [200, 300], "seed": seed}} for seed in (0, 1)
    )
    first_job = server.wait_for_job(server.post("/v1/jobs/dataset", first_submission).successful_json)
    result_path = f"/v1/jobs/{first_job['id']}/result"
    expected_result, original_limits = (
        server.get(result_path).successful_json,
        process.rlimit(resource.RLIMIT_FSIZE),
    )
    process.rlimit(resource.RLIMIT_FSIZE, (2000, original_limits[1]))
    failed_job = server.wait_for_job(server.post("/v1/jobs/dataset", second_submission).successful_json)
    is_intact = server.get(result_path).successful_json == expected_result
    process.rlimit(resource.RLIMIT_FSIZE, original_limits)
    retried_job = server.wait_for_job(server.post("/v1/jobs/dataset", second_submission).successful_json)
    return (
        f"{failed_job['error']}; earlier result intact: {is_intact}; "
        f"after removing the cap: {retried_job['state']}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cap", type=float, default=3)
    gigabytes = parser.parse_args().cap
    with tempfile.TemporaryDirectory() as directory, LiveServer(directory) as server:
        process = psutil.Process(server.wait_until_ready().process.pid)
        cap = process.memory_info().vms + int(gigabytes * 2**30)
        process.rlimit(resource.RLIMIT_AS, (cap, cap))

        def print_outcome(name: str, start_time: float, outcome: object) -> None:
            status = Path(f"/proc/{process.pid}/status").read_text(encoding="ascii")
            peak_megabytes = int(status.partition("VmHWM:")[2].split()[0]) / 1024
            print(
                f"{name}: {time.perf_counter() - start_time:.2f} s, "
                f"peak so far {peak_megabytes:,.0f} MB: {outcome}",
                flush=True,
            )

        print_outcome("warm", time.perf_counter(), "")
        start_time = time.perf_counter()
        oversized_response = server.post("/v1/predict", headers={"Content-Length": str(MAX_BODY_BYTES + 1)})
        print_outcome("one byte too many", start_time, oversized_response.status)
        for name, route, body in generate_cases():
            start_time = time.perf_counter()
            response = server.post(route, body)
            print_outcome(
                name,
                start_time,
                f"{response.status} {response.content[:120].decode() if response.status != 200 else ''}",
            )
        start_time = time.perf_counter()
        with ThreadPoolExecutor(CONCURRENT_REQUESTS) as pool:
            statuses = list(pool.map(lambda _: server.post(route, body).status, range(CONCURRENT_REQUESTS)))
        print_outcome(f"{CONCURRENT_REQUESTS} of those at once", start_time, statuses)
        print_outcome("a full disk", time.perf_counter(), probe_full_disk(server))
        start_time = time.perf_counter()
        submissions = ({"options": {"count": 10_000, "seed": seed}} for seed in range(MAX_QUEUED_JOBS + 1))
        statuses = [server.post("/v1/jobs/dataset", submission).status for submission in submissions]
        print_outcome("one job too many", start_time, f"{statuses.count(200)} accepted, then {statuses[-1]}")
        print("still", server.get("/v1/health").successful_json["status"])


if __name__ == "__main__":
    main()
