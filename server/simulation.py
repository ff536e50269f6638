"""Simulation options and responses shared by routes and jobs."""

import time
from collections.abc import Sequence

from server.response_size import check_response_size, estimate_details_bytes
from webcore.operations.schemas.simulation import SimulationDetails, Summary
from webcore.operations.simulation import SimulationResult, simulate_many
from webcore.parameters.base import Model
from webcore.parameters.simulation import Simulation
from webcore.progress import Progress
from webcore.runs import Run
from webcore.web import Web

CHECKPOINT_WEBS_PER_WORKER = 4
MIN_CHECKPOINT_SECONDS = 5.0
"""The chunk size doubles until a chunk takes this long, since many cores or a GPU need large batches."""


class SimulateOptions(Model):
    options: Simulation = Simulation()
    details: bool = False
    """Also give curves, breaks, tensions, reactions and weak points."""

    def check_result_size(self, webs: Sequence[Web]) -> None:
        if self.details:
            check_response_size(estimate_details_bytes(webs, self.options))


class SimulationResponse(Model):
    summary: Summary
    details: SimulationDetails | None


class SimulationBatchResponse(Model):
    results: list[SimulationResponse]


def build_simulation_response(
    simulation_result: SimulationResult, request: SimulateOptions, progress: Progress
) -> SimulationResponse:
    details = simulation_result.compute_details(progress) if request.details else None
    return SimulationResponse(summary=simulation_result.summary, details=details)


def run_simulation_batch(
    webs: Sequence[Web], request: SimulateOptions, progress: Progress, worker_count: int
) -> SimulationBatchResponse:
    batch = simulate_many(webs, request.options, progress, worker_count)
    return SimulationBatchResponse(
        results=[
            build_simulation_response(simulation_result, request, progress) for simulation_result in batch
        ]
    )


def run_resumable_batch(
    webs: Sequence[Web], request: SimulateOptions, run: Run, progress: Progress, worker_count: int
) -> SimulationBatchResponse:
    """Store each web's result in `run`, and skip webs that already have one."""
    result_paths = [run.directory / f"{index}.json" for index in range(len(webs))]
    pending_indices = [index for index, path in enumerate(result_paths) if not path.exists()]

    def report_progress(stage: str, done: float, total: float) -> None:
        progress(stage, len(webs) - len(pending_indices) + done, len(webs))

    chunk_size = CHECKPOINT_WEBS_PER_WORKER * worker_count
    while chunk_indices := pending_indices[:chunk_size]:
        start_time = time.monotonic()
        batch = simulate_many(
            [webs[index] for index in chunk_indices], request.options, report_progress, worker_count
        )
        for simulation_result in batch:
            path = result_paths[pending_indices.pop(0)]
            response = build_simulation_response(
                simulation_result, request, lambda stage, *_: report_progress(stage, 0, 0)
            )
            run.write(path.name, response.model_dump_json())
        if time.monotonic() - start_time < MIN_CHECKPOINT_SECONDS:
            chunk_size *= 2
    return SimulationBatchResponse(
        results=[SimulationResponse.model_validate_json(path.read_bytes()) for path in result_paths]
    )
