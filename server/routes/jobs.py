"""Routes for job status, cancellation and results."""

from flask import Response

from server.downloads import build_archive_response, build_file_response
from server.endpoints import RequestContext, Routes
from server.errors import ApiError
from server.fields import ResponseWeb
from server.jobs.kinds import convert_to_archive_paths
from server.jobs.scheduler import Job
from server.simulation import SimulationBatchResponse
from webcore.operations.dataset import DatasetSummary
from webcore.operations.design_results import read_design, read_front
from webcore.operations.design_tables import build_user_text
from webcore.operations.reproduction import ReproductionResult
from webcore.operations.schemas.designs import Design, OptimizationResult
from webcore.operations.training import EvaluationResult, TrainingResult
from webcore.parameters.base import Model

routes = Routes()

JobResult = (
    SimulationBatchResponse
    | OptimizationResult
    | DatasetSummary
    | TrainingResult
    | EvaluationResult
    | ReproductionResult
)


class JobList(Model):
    jobs: list[Job]


class JobStatus(Job):
    front: OptimizationResult | None
    """A search's best designs so far."""


class DesignResponse(Model):
    web: ResponseWeb
    design: Design
    user_text: dict[str, str]
    """Its metrics with their units, for baking."""


@routes.get("/v1/jobs")
def list_jobs(context: RequestContext) -> JobList:
    """List every job, newest first."""
    return JobList(jobs=context.jobs.list_jobs())


@routes.get("/v1/jobs/<job:job_id>")
def get_job_status(context: RequestContext, job_id: str) -> JobStatus:
    """Return a job's state and progress, and a search's front so far."""
    return JobStatus(**dict(context.jobs.get_job(job_id)), front=_read_job_front(context, job_id))


@routes.post("/v1/jobs/<job:job_id>/cancel", is_compute_bound=False)
def cancel_job(context: RequestContext, job_id: str) -> Job:
    """Stop a job. It stays `running` while a search saves its best designs."""
    return context.jobs.cancel_job(job_id)


@routes.post("/v1/jobs/<job:job_id>/resume", is_compute_bound=False)
def resume_job(context: RequestContext, job_id: str) -> Job:
    """Continue a cancelled or failed job from its last checkpoint."""
    return context.jobs.resume_job(job_id)


@routes.add_route("DELETE", "/v1/jobs/<job:job_id>")
def delete_job(context: RequestContext, job_id: str) -> None:
    """Stop a job and delete its files."""
    context.jobs.delete_job(job_id)


@routes.get("/v1/jobs/<job:job_id>/result", response_type=JobResult)
def get_job_result(context: RequestContext, job_id: str) -> Response:
    """Return a finished job's result, or a cancelled search's best designs."""
    job, directory = context.jobs.get_job(job_id), context.jobs.get_job_directory(job_id)
    result_path = {"done": directory.result_path, "cancelled": directory.cancelled_result_path}.get(job.state)
    if result_path is not None and result_path.exists():
        return build_file_response(result_path)
    reason = f"failed: {job.error.message}" if job.error else f"is {job.state}, and has no result."
    raise ApiError("conflict", f"The job {reason}")


@routes.get("/v1/jobs/<job:job_id>/designs/<name>")
def get_job_design(context: RequestContext, job_id: str, name: str) -> DesignResponse:
    """Return one design of a search, by its name or by its zero-based index in the front."""
    front = _read_job_front(context, job_id)
    if front is None:
        raise ApiError("conflict", "This job has no designs yet.")
    designs_by_index = {str(index): design for index, design in enumerate(front.designs)}
    design = (designs_by_index | {design.name: design for design in (front.base, *front.designs)}).get(name)
    if design is None:
        raise ApiError(
            "not_found", f"There is no design {name}: the front holds {len(designs_by_index)}.", "name"
        )
    web = read_design(context.jobs.get_job_directory(job_id).output_directory, design.name)
    return DesignResponse(web=web, design=design, user_text=build_user_text(design, front))


@routes.get("/v1/jobs/<job:job_id>/files/<name>", response_type=bytes)
def get_job_file(context: RequestContext, job_id: str, name: str) -> Response:
    """Send one of the job's `files`."""
    path = context.jobs.get_job_directory(job_id).list_files().get(name)
    if path is None:
        raise ApiError("not_found", f"The job has no file named {name}.", "name")
    return build_file_response(path)


@routes.get("/v1/jobs/<job:job_id>/archive", is_compute_bound=True, response_type=bytes)
def get_job_archive(context: RequestContext, job_id: str) -> Response:
    """Send the job's output directory as a .zip, in the layout that the command line writes."""
    if (state := context.jobs.get_job(job_id).state) in ("queued", "running"):
        raise ApiError("conflict", f"The job is {state}. Wait for it, or cancel it.")
    return build_archive_response(context.jobs.get_job_directory(job_id).output_directory, context.progress)


def _read_job_front(context: RequestContext, job_id: str) -> OptimizationResult | None:
    directory = context.jobs.get_job_directory(job_id)
    front = read_front(directory.output_directory) if directory.kind == "optimize" else None
    return front and convert_to_archive_paths(front)
