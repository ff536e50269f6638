"""Each kind of job, and the operation that its worker calls.

A job's directory contains no user files, so operations overwrite what an earlier release left there.
"""

from pathlib import Path
from typing import get_args

from server.impact import ImpactResponse, run_impact_request
from server.jobs.scheduler import JobKind
from server.jobs.store import JobDirectory
from server.jobs.submissions import (
    DatasetJob,
    EvaluateJob,
    ImpactJob,
    OptimizeJob,
    ReproduceJob,
    SimulateJob,
    TrainJob,
)
from server.simulation import SimulationBatchResponse, run_resumable_batch
from webcore.operations import optimization, reproduction, training
from webcore.operations.dataset import DatasetSummary, LabelTable, create_dataset
from webcore.operations.schemas import designs
from webcore.parameters.training import NetworkName
from webcore.progress import Progress
from webcore.runs import open_run

PRETRAINED_NETWORKS = get_args(NetworkName)

JOB_KINDS = {
    name: JobKind(f"{__name__}:run_{name}_job", queue)
    for name, queue in {
        "simulate": "simulation",
        "impact": "simulation",
        "optimize": "search",
        "dataset": "learning",
        "train": "learning",
        "evaluate": "learning",
        "reproduce": "learning",
    }.items()
}


def run_simulate_job(
    directory: JobDirectory, progress: Progress, worker_count: int
) -> SimulationBatchResponse:
    job = SimulateJob.from_directory(directory)
    with open_run(directory.output_directory, "simulate", {}) as run:
        return run_resumable_batch(job.webs, job, run, progress, worker_count)


def run_impact_job(directory: JobDirectory, progress: Progress, worker_count: int) -> ImpactResponse:
    return run_impact_request(ImpactJob.from_directory(directory), progress, worker_count)


def run_optimize_job(
    directory: JobDirectory, progress: Progress, worker_count: int
) -> designs.OptimizationResult:
    job = OptimizeJob.from_directory(directory)
    model_path = directory.get_sibling(job.trained).output_directory if job.trained else None
    name = directory.load_record().name or "the web"
    return convert_to_archive_paths(
        optimization.optimize(
            job.web,
            job.options,
            directory.output_directory,
            progress,
            worker_count,
            name=name,
            model_path=model_path,
            overwrite=True,
        )
    )


def run_dataset_job(directory: JobDirectory, progress: Progress, worker_count: int) -> DatasetSummary:
    job = DatasetJob.from_directory(directory)
    labels = None if job.labels is None else LabelTable(job.labels, decimal=job.decimal)
    material = job.find_custom_material(job.options.material)
    return create_dataset(
        job.options,
        directory.output_directory,
        progress,
        job.webs or None,
        labels,
        worker_count=worker_count,
        material=material,
    )


def run_train_job(directory: JobDirectory, progress: Progress, worker_count: int) -> training.TrainingResult:
    job = TrainJob.from_directory(directory)
    start_from = _resolve_model(directory, job.start_from) if job.start_from else None
    return training.train(
        directory.get_sibling(job.dataset).output_directory,
        job.options,
        directory.output_directory,
        progress,
        start_from,
        overwrite=True,
    )


def run_evaluate_job(
    directory: JobDirectory, progress: Progress, worker_count: int
) -> training.EvaluationResult:
    job = EvaluateJob.from_directory(directory)
    dataset_directory, report_path = (
        directory.get_sibling(job.dataset).output_directory,
        directory.output_directory / training.REPORT_FILE,
    )
    return training.evaluate(
        _resolve_model(directory, job.model),
        dataset_directory,
        job.options,
        report_path,
        progress,
        overwrite=True,
    )


def run_reproduce_job(
    directory: JobDirectory, progress: Progress, worker_count: int
) -> reproduction.ReproductionResult:
    return reproduction.reproduce(
        ReproduceJob.from_directory(directory).options, directory.output_directory, progress, overwrite=True
    )


def convert_to_archive_paths(front: designs.OptimizationResult) -> designs.OptimizationResult:
    """Make each design's path relative to the job's archive: clients cannot read the server's disk."""
    base, *other_designs = (
        design.model_copy(update={"path": design.path and Path(design.path).name})
        for design in (front.base, *front.designs)
    )
    return front.model_copy(update={"base": base, "designs": tuple(other_designs)})


def _resolve_model(directory: JobDirectory, name: str) -> str | Path:
    return name if name in PRETRAINED_NETWORKS else directory.get_sibling(name).output_directory
