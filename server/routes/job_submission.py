"""Job submission routes."""

from server.endpoints import RequestContext, Routes
from server.fields import check_thread_count
from server.jobs.kinds import PRETRAINED_NETWORKS
from server.jobs.scheduler import Job
from server.jobs.submissions import (
    DatasetJob,
    EvaluateJob,
    ImpactJob,
    OptimizeJob,
    ReproduceJob,
    SimulateJob,
    Submission,
    TrainJob,
)
from webcore.operations import optimization

routes = Routes()


def _submit_job(context: RequestContext, kind: str, body: Submission, **dependency_kinds: str) -> Job:
    """`dependency_kinds` maps each field that can hold a job id to the kind required of that job."""
    if not body.start:
        return context.jobs.get_job(context.jobs.compute_job_id(kind, body.to_canonical_json()))
    dependencies = []
    for field, required_kind in dependency_kinds.items():
        if (name := getattr(body, field)) not in (None, *PRETRAINED_NETWORKS):
            context.jobs.get_output_directory(name, required_kind, field)
            dependencies.append(name)
    return context.jobs.submit_job(kind, body.to_canonical_json(), body.name, tuple(dependencies))


@routes.post("/v1/jobs/simulate")
def submit_simulate_job(context: RequestContext, body: SimulateJob) -> Job:
    """Simulate webs in the background."""
    body.check_result_size(body.webs)
    return _submit_job(context, "simulate", body)


@routes.post("/v1/jobs/impact")
def submit_impact_job(context: RequestContext, body: ImpactJob) -> Job:
    """Simulate an impact in the background."""
    body.check_result_size()
    return _submit_job(context, "impact", body)


@routes.post("/v1/jobs/optimize")
def submit_optimize_job(context: RequestContext, body: OptimizeJob) -> Job:
    """Search for better designs. An identical submission returns or resumes the same job."""
    if body.start:
        optimization.check_optimization(body.web, body.options)
    return _submit_job(context, "optimize", body, trained="train")


@routes.post("/v1/jobs/dataset")
def submit_dataset_job(context: RequestContext, body: DatasetJob) -> Job:
    """Label webs for training."""
    check_thread_count(sum(len(web.threads) for web in body.webs.values()))
    return _submit_job(context, "dataset", body)


@routes.post("/v1/jobs/train")
def submit_train_job(context: RequestContext, body: TrainJob) -> Job:
    """Train or fine-tune a model. Predictions then name it by this job's id."""
    return _submit_job(context, "train", body, dataset="dataset", start_from="train")


@routes.post("/v1/jobs/evaluate")
def submit_evaluate_job(context: RequestContext, body: EvaluateJob) -> Job:
    """Score a model on a data set."""
    return _submit_job(context, "evaluate", body, dataset="dataset", model="train")


@routes.post("/v1/jobs/reproduce")
def submit_reproduce_job(context: RequestContext, body: ReproduceJob) -> Job:
    """Reproduce the paper's experiments."""
    return _submit_job(context, "reproduce", body)
