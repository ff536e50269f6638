"""The metrics of one training run, and its predictions for every sample."""

from webcore.learning.scores import Scores
from webcore.parameters.base import Model


class EpochMetrics(Model):
    """By split name. The training metrics accumulate while the weights change."""

    loss: dict[str, float]
    scores: dict[str, Scores]
    learning_rate: float
    seconds: float
    seconds_in_passes: float
    """Time in the forward and backward passes."""


class SplitPredictions(Model):
    """Labels and predictions for one split, in the property's unit."""

    names: list[str]
    true: list[float]
    predicted: list[float]
    baseline: list[float]
    """Predicted from the total thread length alone."""


class TrainingHistory(Model):
    epochs: list[EpochMetrics]
    kept_epoch: int
    """The selected epoch, counted from 1."""
    answers: dict[str, SplitPredictions]
    """Predictions of the selected epoch's network, by split name."""
    device: str = "cpu"
    """The torch device that ran the last epoch."""
