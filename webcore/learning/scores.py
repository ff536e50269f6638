"""Regression metrics of predictions against labels."""

from typing import Self

import numpy as np

from webcore.arrays import Floats
from webcore.parameters.base import Model


class Scores(Model):
    """A score is None where it is undefined, as R2 is when all labels are equal."""

    webs: int
    mean_error: float
    """Mean absolute error, in the property's unit."""
    accuracy: float | None
    """The paper's metric: 1 minus the mean relative error, over nonzero labels."""
    r2: float | None
    correlation: float | None
    """Pearson's r. It needs at least three webs, since any two are collinear."""

    @classmethod
    def from_predictions(cls, predicted: Floats, true: Floats) -> Self:
        error = np.abs(predicted - true)
        is_nonzero = true != 0
        true_deviations, predicted_deviations = true - true.mean(), predicted - predicted.mean()
        total_sum_of_squares = true_deviations @ true_deviations if np.ptp(true) else 0.0
        has_variance = len(true) > 2 and np.ptp(predicted)
        squared_norm = (
            total_sum_of_squares * (predicted_deviations @ predicted_deviations) if has_variance else 0.0
        )
        covariance = true_deviations @ predicted_deviations
        return cls(
            webs=len(true),
            mean_error=error.mean(),
            accuracy=1 - np.mean(error[is_nonzero] / np.abs(true[is_nonzero])) if is_nonzero.any() else None,
            r2=1 - error @ error / total_sum_of_squares if total_sum_of_squares else None,
            correlation=float(covariance / np.sqrt(squared_norm)) if squared_norm else None,
        )

    def __str__(self) -> str:
        metrics = (("accuracy", self.accuracy, ".1%"), ("R2", self.r2, ".2f"), ("r", self.correlation, ".2f"))
        return ", ".join(
            f"{name} {value:{format_spec}}" for name, value, format_spec in metrics if value is not None
        )
