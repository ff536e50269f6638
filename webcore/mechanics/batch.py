"""Strain tests of many webs, on the CPU or on a CUDA GPU."""

import math
from collections.abc import Sequence
from functools import cache, partial
from itertools import islice

import numpy as np

from webcore.devices import (
    Device,
    DeviceError,
    SimulatorDevice,
    is_cuda_available,
    resolve_device,
    warn_cuda_failed,
    warn_cuda_unavailable,
)
from webcore.errors import SolveError
from webcore.mechanics.results import StrainResult
from webcore.mechanics.strain_test import STRETCH, StrainTest, run_strain_test
from webcore.mechanics.warmup import compile_kernels
from webcore.parallel import TaskProgress, map_parallel
from webcore.parameters.simulation import Simulation
from webcore.progress import Progress, ignore_progress
from webcore.web import Web

STAGE = "Simulating"
MAX_CUDA_THREAD_COUNT = 20_000
"""Larger webs are not offered to the GPU. Whether a smaller one fits is known only after reduction."""
SECONDS_PER_THREAD, CONVERGED_TIME_FACTOR = 1e-4, 4
"""The approximate CPU time of a test, which decides between threads and processes."""
VERIFICATION_TOLERANCES = {"stiffness": 0.01, "strength": 0.02, "toughness": 0.06}


def run_strain_tests(
    webs: Sequence[Web],
    simulation: Simulation = STRETCH,
    *,
    device: Device = "auto",
    worker_count: int = 1,
    progress: Progress = ignore_progress,
) -> list[StrainResult]:
    """Return a result per web, each with the `device` that ran it.

    The CPU takes over whatever the GPU cannot run. `worker_count` is the number of CPU threads.
    """
    results = []
    for result in try_strain_tests(
        webs, simulation, device=device, worker_count=worker_count, progress=progress
    ):
        if isinstance(result, SolveError):
            raise result
        results.append(result)
    return results


def try_strain_tests(
    webs: Sequence[Web],
    simulation: Simulation = STRETCH,
    *,
    device: Device = "auto",
    worker_count: int = 1,
    progress: Progress = ignore_progress,
) -> list[StrainResult | SolveError]:
    """Like `run_strain_tests`, but a web that does not converge gives its error as its result."""
    results: dict[int, StrainResult | SolveError] = {}
    if webs and select_device(device) == "cuda":
        try:
            progress("Starting the GPU", 0, 0)
            _verify_cuda()
            _run_on_cuda(webs, simulation, results, progress)
        except DeviceError as error:
            warn_cuda_failed(error)
    remaining, completed_count = [index for index in range(len(webs)) if index not in results], len(results)

    def report_total(stage: str, done: float, _: float) -> None:
        progress(stage, completed_count + done, len(webs))

    if remaining:
        compile_kernels(progress)
        cpu_webs = [webs[index] for index in remaining]
        cpu_results = map_parallel(
            partial(_try_on_cpu, simulation, max(worker_count // len(remaining), 1)),
            cpu_webs,
            worker_count,
            STAGE,
            report_total,
            estimated_seconds=estimate_cpu_seconds(cpu_webs, simulation),
        )
        results.update(zip(remaining, cpu_results, strict=True))
    return [results[index] for index in range(len(webs))]


def select_device(device: Device) -> SimulatorDevice:
    """Under "auto", give the CPU until there are timings on a GPU to choose by."""
    if resolve_device(device) != "cuda":
        return "cpu"
    if is_cuda_available():
        return "cuda"
    warn_cuda_unavailable("the cuda extra (pip install 'webcore[cuda]')")
    return "cpu"


def estimate_cpu_seconds(webs: Sequence[Web], simulation: Simulation) -> float:
    factor = CONVERGED_TIME_FACTOR if simulation.accuracy == "converged" else 1
    return factor * SECONDS_PER_THREAD * sum(len(web.threads) for web in webs)


def _try_on_cpu(
    simulation: Simulation, worker_count: int, web: Web, report_progress: TaskProgress
) -> StrainResult | SolveError:
    try:
        return run_strain_test(
            web, simulation, lambda _, done, total: report_progress(done / total), worker_count
        )
    except SolveError as error:
        return error


@cache
def _verify_cuda() -> None:
    """Raise DeviceError unless the GPU reproduces the CPU's result on a small, well-conditioned web."""
    rng, size = np.random.default_rng(0), 12
    grid = np.arange(size * size).reshape(size, size)
    neighbors = [(grid[:-1], grid[1:]), (grid[:, :-1], grid[:, 1:]), (grid[:-1, :-1], grid[1:, 1:])]
    threads = np.concatenate([np.column_stack([start.ravel(), end.ravel()]) for start, end in neighbors])
    nodes = np.column_stack([*np.divmod(grid.ravel(), size), rng.uniform(0, 0.1, grid.size)])
    anchors = (nodes[:, :2] % (size - 1) == 0).any(axis=1)
    web = Web.build(nodes, threads, anchors=anchors, diameter=rng.uniform(1e-3, 2e-3, len(threads)))
    results: dict[int, StrainResult | SolveError] = {}
    _run_on_cuda([web], STRETCH, results, ignore_progress)
    actual, expected = results.get(0), run_strain_test(web)
    if not isinstance(actual, StrainResult) or not all(
        math.isclose(getattr(actual, metric), getattr(expected, metric), rel_tol=tolerance)
        for metric, tolerance in VERIFICATION_TOLERANCES.items()
    ):
        raise DeviceError("The GPU's result on a test web differs from the CPU's.")


def _run_on_cuda(
    webs: Sequence[Web],
    simulation: Simulation,
    results: dict[int, StrainResult | SolveError],
    progress: Progress,
) -> None:
    """Add to `results` the webs of which the GPU completes every axis."""
    from webcore.mechanics.backends.gpu import driver

    def run_group(group: tuple[list[int], int], report_progress: TaskProgress) -> None:
        indices, row_count = group
        with driver.host_lock:
            tests = [StrainTest(webs[index], simulation) for index in indices]
            problems = [problem for test in tests for problem in test.problems]
            records = iter(driver.trace_paths(problems, row_count, lambda: report_progress(0)))
            for index, test in zip(indices, tests, strict=True):
                completed = [record for record in islice(records, len(test.problems)) if record is not None]
                if len(completed) == len(test.problems):
                    results[index] = test.build_result(completed, "cuda")

    groups = _group_webs(webs, simulation, driver.compute_group_capacity())
    map_parallel(
        run_group, groups, driver.STREAM_COUNT, STAGE, lambda *_: progress(STAGE, len(results), len(webs))
    )


def _group_webs(webs: Sequence[Web], simulation: Simulation, capacity: int) -> list[tuple[list[int], int]]:
    """Return the indices and the row count of each group. Only a single web may exceed `capacity` rows.

    Webs are sorted by size, because every block of a launch reserves the shared memory of the largest.
    """
    from webcore.mechanics.backends.gpu.packing import compute_row_count

    groups: list[list[int]] = []
    row_counts: list[int] = []
    for index in sorted(range(len(webs)), key=lambda index: -len(webs[index].threads)):
        web = webs[index]
        if len(web.threads) > MAX_CUDA_THREAD_COUNT:
            continue
        axis_count = len(web.box.axes)
        problem_count = axis_count * (axis_count - 1) if simulation.test == "shear" else axis_count
        row_count = problem_count * compute_row_count(len(web.threads), len(web.nodes))
        if not groups or row_counts[-1] + row_count > capacity:
            groups.append([])
            row_counts.append(0)
        groups[-1].append(index)
        row_counts[-1] += row_count
    return list(zip(groups, row_counts, strict=True))
