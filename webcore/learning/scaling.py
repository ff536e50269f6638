"""Transformations between webs in SI units and network inputs and outputs."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from webcore.arrays import Floats
from webcore.parameters.base import Model
from webcore.web import Web

Positive = Annotated[float, Field(gt=0)]
Similarity = Literal["strength", "toughness"]


def compute_box_length(web: Web) -> float:
    """Return the side length of the cube (or square) with the volume (or area) of the web's box."""
    return float(web.box.measure ** (1 / len(web.box.axes)))


class Standardization(Model):
    offset: float
    spread: Positive

    @classmethod
    def from_values(cls, values: Floats) -> Self:
        return cls(offset=values.mean(), spread=values.std() if np.ptp(values) else abs(values.mean()) or 1)

    @classmethod
    def from_magnitude(cls, values: Floats) -> Self:
        """Use a zero offset, so that a sum over nodes stays proportional to the label."""
        return cls(offset=0, spread=np.abs(values).mean() or 1)

    @classmethod
    def from_range(cls, values: Floats) -> Self:
        return cls(offset=values.min(), spread=np.ptp(values) or abs(values.min()) or 1)

    def transform(self, values: Floats) -> Floats:
        return (values - self.offset) / self.spread

    def inverse_transform(self, values: Floats) -> Floats:
        return values * self.spread + self.offset


class Nondimensionalization(Model):
    """The length and label scales that make webs comparable.

    A simulated stress is proportional to the thread area and inversely proportional to the box area, so
    these labels are learned in dimensionless form. The scaling of a user's label is unknown, so its network
    receives absolute sizes.
    """

    similarity: Similarity | None
    """The material property that the label is proportional to."""
    typical_length: Positive
    """The training webs' mean box length, m."""

    def compute_length_scale(self, web: Web) -> float:
        return compute_box_length(web) if self.similarity else self.typical_length

    def compute_label_scales(self, webs: Sequence[Web]) -> Floats:
        return np.array([self._compute_label_scale(web) for web in webs])

    def compute_relative_lengths(self, webs: Sequence[Web]) -> Floats:
        return np.array([web.length / self.compute_length_scale(web) for web in webs])

    def _compute_label_scale(self, web: Web) -> float:
        if self.similarity is None:
            return 1.0
        force = np.average(web.get_material_property(self.similarity) * web.area, weights=web.rest_length)
        return float(force * compute_box_length(web) / web.box.measure)


class Scaling(Model):
    measure: Nondimensionalization
    position: Standardization
    distance: Standardization
    label: Standardization
    typical_nodes: Positive
    never_negative: bool
    """Whether no training label was negative."""

    def decode_labels(self, outputs: Floats, label_scales: Floats) -> Floats:
        labels = self.label.inverse_transform(outputs) * label_scales
        return labels.clip(min=0) if self.never_negative else labels


class LengthBaseline(Model):
    """Linear regression of the label on total thread length: the baseline for every network."""

    slope: float
    intercept: float

    @classmethod
    def fit(cls, webs: Sequence[Web], labels: Floats, measure: Nondimensionalization) -> Self:
        lengths, targets = measure.compute_relative_lengths(webs), labels / measure.compute_label_scales(webs)
        deviations = lengths - lengths.mean()
        has_variance = np.ptp(lengths) > 1e-9 * lengths.max()
        slope = float(deviations @ targets / (deviations @ deviations)) if has_variance else 0.0
        return cls(slope=slope, intercept=targets.mean() - slope * lengths.mean())

    def predict(self, webs: Sequence[Web], measure: Nondimensionalization) -> Floats:
        return (
            self.slope * measure.compute_relative_lengths(webs) + self.intercept
        ) * measure.compute_label_scales(webs)
