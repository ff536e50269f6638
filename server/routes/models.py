"""The models that predictions may name."""

from server.endpoints import RequestContext, Routes
from server.jobs.scheduler import Job
from webcore.learning.card import ModelCard
from webcore.learning.default.card import DefaultCard
from webcore.learning.registry import read_pretrained_cards
from webcore.parameters.base import Model

routes = Routes()


class ModelList(Model):
    default: DefaultCard
    paper: dict[str, dict[str, ModelCard]]
    """The paper's three, by name and then by property."""
    trained: list[Job]
    """Finished train jobs. A prediction names one by its id, as `trained`."""


@routes.get("/v1/models", is_compute_bound=True)
def list_models(context: RequestContext) -> ModelList:
    """List the models, with their training data."""
    from webcore.learning.default.predictor import load_pretrained_predictor

    train_jobs = [job for job in context.jobs.list_jobs() if (job.kind, job.state) == ("train", "done")]
    return ModelList(
        default=load_pretrained_predictor().card, paper=read_pretrained_cards(), trained=train_jobs
    )
