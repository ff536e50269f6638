"""The request model of each job kind, stored as request.json and read by the worker."""

from typing import Annotated, Literal, Self

from pydantic import Field

from server.fields import CustomMaterialsMixin, JobId, Name, RequestFile, RequestWeb, RequestWebs
from server.impact import ImpactRequest
from server.jobs.store import JobDirectory
from server.limits import MAX_BATCH
from server.simulation import SimulateOptions
from webcore.parameters.base import Model
from webcore.parameters.dataset import Dataset
from webcore.parameters.optimization import Optimization
from webcore.parameters.reproduction import Reproduction
from webcore.parameters.training import Evaluation, NetworkName, Training


class Submission(Model):
    name: Name = ""
    """A label for the list of jobs. It is not part of the job's id."""
    start: bool = True
    """If false, only look up the job that matches this submission."""

    def to_canonical_json(self) -> bytes:
        """Equivalent requests give identical bytes."""
        return self.model_dump_json(exclude={"name", "start"}).encode()

    @classmethod
    def from_directory(cls, directory: JobDirectory) -> Self:
        return cls.model_validate_json(directory.request_path.read_bytes())


class SimulateJob(Submission, SimulateOptions):
    webs: RequestWebs


class ImpactJob(Submission, ImpactRequest):
    pass


class OptimizeJob(Submission):
    web: RequestWeb
    options: Optimization = Optimization()
    trained: JobId | None = None
    """A finished train job, whose model ranks the candidates instead of the one that `options` names."""


class DatasetJob(Submission, CustomMaterialsMixin):
    options: Dataset = Dataset()
    webs: Annotated[dict[Name, RequestWeb], Field(max_length=MAX_BATCH, default_factory=dict)]
    """Your own webs by name, instead of generated ones."""
    labels: RequestFile | None = None
    """A table of your own labels for those webs, instead of simulated ones."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark of that table, if its numbers are ambiguous."""


class TrainJob(Submission):
    dataset: JobId
    """A finished dataset job."""
    options: Training = Training()
    start_from: NetworkName | JobId | None = None
    """A pretrained model or a finished train job, to fine-tune."""


class EvaluateJob(Submission):
    dataset: JobId
    """A finished dataset job."""
    model: NetworkName | JobId
    """A pretrained model or a finished train job."""
    options: Evaluation = Evaluation()


class ReproduceJob(Submission):
    options: Reproduction = Reproduction()
