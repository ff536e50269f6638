"""The model card: configuration, training data and scores of a trained network."""

from typing import Annotated, Literal

from pydantic import Field

from webcore.learning.applicability import ApplicabilityDomain
from webcore.learning.scaling import LengthBaseline, Scaling
from webcore.learning.scores import Scores
from webcore.parameters.base import Model
from webcore.parameters.simulation import StrainTestName
from webcore.parameters.training import Training

LabelSource = Literal["simulated", "interpolated", "given"]
PerceiverSize = Literal["small", "table-i-strength", "table-i-toughness"]
SplitMethod = Literal["parent", "blocks", "random"]


class ModelConfig(Model):
    """The parameters that `build_network` needs."""

    training: Training
    property: str
    perceiver_size: PerceiverSize = "small"
    degree_histogram: Annotated[tuple[Annotated[int, Field(ge=0)], ...], Field(min_length=2)]
    most_nodes: Annotated[int, Field(ge=1, le=4_000_000)]
    scaling: Scaling


class TrainingData(Model):
    groups: list[str]
    """The source families or files of the webs."""
    label_sources: list[LabelSource]
    test: StrainTestName | None
    """None for user-provided labels."""
    split: SplitMethod
    webs: dict[str, int]
    """The web count of each split."""
    envelope: ApplicabilityDomain


class ModelCard(Model):
    blueprint: ModelConfig
    unit: str
    """Empty if the labels have no unit."""
    weights: int
    data: TrainingData
    fine_tuned: bool
    kept_epoch: int
    validation: Scores
    test: Scores
    baseline: LengthBaseline
    baseline_test: Scores
    seen: str = Field(repr=False)
    """Space-separated fingerprints of all webs outside the test split."""
