"""Kill the server at random times: no finished result is lost, no worker survives, every job completes.

    python benchmarks/server_crash_recovery.py [--kills 20] [--seed 0]

Every second kill includes the workers, as in a power failure. Each final result is compared with the
same job's on an uninterrupted server.
"""

import argparse
import random
import re
import tempfile
import time
from collections import Counter
from contextlib import suppress
from typing import Any

import psutil

from tests.server.live_server import LiveServer, has_exited, wait_until
from webcore.generators.tangles import tangle
from webcore.web import WebDocument

MAX_DELAY_SECONDS = 1.0
STARTUP_KILL_FRACTION = 0.3
KILLS_PER_JOB = 3
_NONDETERMINISTIC_FIELDS = re.compile(rb'"(seconds\w*|resumed)":[^,}]+')


def submit_job(server: LiveServer, index: int, dataset_id: str) -> dict[str, Any]:
    web = WebDocument.from_web(tangle(150, index)).model_dump(mode="json")
    training = {"model": "gcn", "properties": ["strength"], "epochs": 60, "seed": index}
    kind, body = [
        ("optimize", {"web": web, "options": {"evaluations": 150, "designs": 2, "retests": 1}}),
        ("train", {"dataset": dataset_id, "options": training}),
        ("simulate", {"webs": [web] * 150}),
        ("dataset", {"options": {"count": 100, "threads": [100, 200], "seed": index}}),
    ][index % 4]
    return dict(server.post(f"/v1/jobs/{kind}", body).successful_json)


def create_dataset(server: LiveServer) -> str:
    job = server.post("/v1/jobs/dataset", {"options": {"count": 30, "threads": [50, 80]}}).successful_json
    return str(server.wait_for_job(job)["id"])


def have_jobs_started(server: LiveServer) -> bool:
    """Whether every running job has reported progress, so that a kill interrupts its computation."""
    running_jobs = [
        job for job in server.get("/v1/jobs").successful_json["jobs"] if job["state"] == "running"
    ]
    return all(job["progress"]["total"] for job in running_jobs)


def fetch_results(server: LiveServer) -> dict[str, bytes]:
    job_ids = [job["id"] for job in server.get("/v1/jobs").successful_json["jobs"] if job["state"] == "done"]
    return {job_id: server.get(f"/v1/jobs/{job_id}/result").content for job_id in job_ids}


def kill_server(server: LiveServer, with_workers: bool) -> float:
    """Return the seconds until the last worker exits."""
    workers = psutil.Process(server.process.pid).children(recursive=True)
    server.kill()
    kill_time = time.perf_counter()
    for worker in workers * with_workers:
        with suppress(psutil.NoSuchProcess):
            worker.kill()
    wait_until(lambda: all(map(has_exited, workers)), timeout=30)
    return time.perf_counter() - kill_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    jobs, exit_delays, lost_count, interrupted_kinds = [], [], 0, []
    finished_results: dict[str, bytes] = {}
    with tempfile.TemporaryDirectory() as directory, LiveServer(directory) as server:
        dataset_id = create_dataset(server)
        for index in range(arguments.kills):
            if index % KILLS_PER_JOB == 0:
                jobs.append(submit_job(server, len(jobs), dataset_id))
            if rng.random() > STARTUP_KILL_FRACTION:
                wait_until(lambda: have_jobs_started(server))
            time.sleep(rng.uniform(0, MAX_DELAY_SECONDS))
            finished_results |= fetch_results(server)
            interrupted_kinds += [
                job["kind"]
                for job in server.get("/v1/jobs").successful_json["jobs"]
                if job["state"] == "running"
            ]
            exit_delays.append(kill_server(server, with_workers=index % 2 == 1))
            recovered_results = fetch_results(server.start())
            lost_count += sum(
                recovered_results.get(job_id) != content for job_id, content in finished_results.items()
            )
        completed_count = sum(server.wait_for_job(job)["state"] == "done" for job in jobs)
        actual = fetch_results(server)
    with tempfile.TemporaryDirectory() as directory, LiveServer(directory) as server:
        dataset_id = create_dataset(server)
        for job in [submit_job(server, index, dataset_id) for index in range(len(jobs))]:
            server.wait_for_job(job)
        expected = fetch_results(server)
    mismatches = [
        name
        for name in actual
        if _NONDETERMINISTIC_FIELDS.sub(b"", actual[name])
        != _NONDETERMINISTIC_FIELDS.sub(b"", expected[name])
    ]
    print(f"{arguments.kills} kills interrupted these running jobs: {dict(Counter(interrupted_kinds))}")
    print(f"workers exited within {max(exit_delays):.2f} s")
    print(f"{len(finished_results)} results were finished before a kill, and {lost_count} lost")
    print(f"{completed_count} of {len(jobs)} jobs completed")
    print(f"different from the result without kills: {len(mismatches)} {mismatches or ''}")
    raise SystemExit(bool(lost_count or mismatches or completed_count < len(jobs)))


if __name__ == "__main__":
    main()
