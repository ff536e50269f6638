"""Form finding beside compas_fd and compas_dr, and over HTTP.

    python benchmarks/form_finding.py

The net is a 10 m saddle, fixed on all sides, without self-weight. Times are the best CPU time on one core.
Webcore's include the rest lengths and the summary. compas_dr stops once every node is within 1 mm of
Webcore's form, or after 15 s; a larger difference in the table means that it had not converged by then.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from compas_dr.numdata import InputData
from compas_dr.solvers import dr_numpy
from compas_fd.solvers import fd_numpy

import webcore as wc
from tests.mechanics.form_webs import build_hypar, build_saddle
from tests.server.live_server import LiveServer
from webcore.arrays import Floats
from webcore.web import WebDocument

CELL_COUNTS = (23, 71, 224)
PRESTRESS = 5e3
DR_TOLERANCE, DR_TIMEOUT_SECONDS = 1e-3, 15


class PeerStopped(Exception):
    """Carries compas_dr's CPU seconds, and its distance from Webcore's form."""


def measure_best_seconds(*functions: Callable[[], object], budget_seconds: float = 3.0) -> list[float]:
    """Interleave `functions`, so that background load affects all equally."""
    best_seconds, deadline = [np.inf] * len(functions), time.process_time() + budget_seconds
    while time.process_time() < deadline:
        for index, function in enumerate(functions):
            start_time = time.process_time()
            function()
            best_seconds[index] = min(best_seconds[index], time.process_time() - start_time)
    return best_seconds


def compare_force_density(web: wc.Web) -> tuple[float, float, float]:
    """Return Webcore's seconds, the peer's, and the largest distance between their nodes."""
    options = wc.FormFinding(force_density=PRESTRESS, self_weight=False)
    arguments: dict[str, Any] = {
        "vertices": web.nodes.tolist(),
        "fixed": np.flatnonzero(web.anchors).tolist(),
        "edges": web.threads.tolist(),
        "forcedensities": [PRESTRESS] * len(web.threads),
    }
    distance = np.linalg.norm(fd_numpy(**arguments).vertices - wc.find_form(web, options).web.nodes, axis=1)
    seconds, peer_seconds = measure_best_seconds(
        lambda: wc.find_form(web, options), lambda: fd_numpy(**arguments)
    )
    return seconds, peer_seconds, distance.max()


def compare_target_force(web: wc.Web) -> tuple[float, float, float]:
    options = wc.FormFinding(prestress=PRESTRESS, self_weight=False)
    expected, thread_count = wc.find_form(web, options).web.nodes, len(web.threads)
    [seconds] = measure_best_seconds(lambda: wc.find_form(web, options), budget_seconds=1)
    arguments = (web.nodes.tolist(), web.threads.tolist(), np.flatnonzero(web.anchors).tolist())
    loads, check_seconds = [[0.0] * 3] * len(web.nodes), 0.0

    def check_distance(_: int, positions: Floats, *__: object) -> None:
        nonlocal check_seconds
        check_start = time.process_time()
        distance = np.linalg.norm(positions - expected, axis=1).max()
        peer_seconds = check_start - start_time - check_seconds
        if distance < DR_TOLERANCE or peer_seconds > DR_TIMEOUT_SECONDS:
            raise PeerStopped(peer_seconds, distance)
        check_seconds += time.process_time() - check_start

    start_time = time.process_time()
    data = InputData(*arguments, loads, [0.0] * thread_count, [PRESTRESS] * thread_count)
    try:
        dr_numpy(data, kmax=10**6, tol1=0, tol2=0, callback=check_distance)
    except PeerStopped as stop:
        return seconds, *stop.args
    raise RuntimeError("compas_dr reached its iteration limit.")


def print_http_times() -> None:
    """A slider on the edge cables' target, with self-weight, as the Find Form component sends it."""
    web = build_hypar(22)
    is_edge = (np.bincount(web.curve, web.diameter > 0.02) > 0).tolist()
    document = WebDocument.from_web(web).model_dump(mode="json")
    print(f"\n| Over HTTP, {len(web.threads):,} threads | Wall clock, median (ms) | Server CPU, mean (ms) |")
    print("|---|---|---|")
    with tempfile.TemporaryDirectory() as directory, LiveServer(Path(directory)) as server:
        server.wait_until_ready()
        process = psutil.Process(server.process.pid)
        for field, label in (
            ("curve_force_density", "Force densities"),
            ("curve_prestress", "Target forces"),
        ):
            durations, cpu_seconds = [], []
            for edge_target in np.linspace(40e3, 80e3, 41).tolist():
                options = {field: [edge_target if value else 2e3 for value in is_edge]}
                start_time = time.perf_counter()
                _ = server.post(
                    "/v1/form-find?webs=text", {"web": document, "options": options}
                ).successful_json
                durations.append(time.perf_counter() - start_time)
                cpu_seconds.append(sum(process.cpu_times()[:2]))
            wall_seconds, mean_cpu_seconds = statistics.median(durations), np.diff(cpu_seconds).mean()
            print(f"| {label} | {wall_seconds * 1e3:.0f} | {mean_cpu_seconds * 1e3:.0f} |")


def main() -> None:
    print("| Target and peer | Threads | Webcore (ms) | Peer (ms) | Ratio | Largest difference (m) |")
    print("|---" * 6 + "|")
    comparisons = {
        "Force density, compas_fd": compare_force_density,
        "Force, compas_dr": compare_target_force,
    }
    for label, compare in comparisons.items():
        for web in map(build_saddle, CELL_COUNTS):
            seconds, peer_seconds, distance = compare(web)
            times = " | ".join(f"{value * 1e3:,.{int(value < 0.1)}f}" for value in (seconds, peer_seconds))
            ratio = peer_seconds / seconds
            print(f"| {label} | {len(web.threads):,} | {times} | {ratio:.1f} | {distance:.0e} |", flush=True)
    print_http_times()


if __name__ == "__main__":
    main()
