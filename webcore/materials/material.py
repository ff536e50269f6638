"""A material: a stress-strain curve and a density."""

from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from webcore.arrays import Floats
from webcore.parameters.base import Model

# Far beyond real materials. Outside these, forces overflow or the strain limit exceeds its own bound.
_BREAKING_STRAIN_RANGE = (1e-9, 333)
_STRENGTH_RANGE = (1e-9, 1e18)
_DENSITY_RANGE = (0, 1e18)


class Material(Model):
    """A piecewise linear curve of engineering stress against strain, which breaks at the last knot."""

    name: Annotated[str, Field(min_length=1, max_length=200)]
    strain: Annotated[tuple[float, ...], Field(min_length=2, max_length=1000)]
    """Knots, strictly increasing from 0 to the breaking strain."""
    stress: Annotated[tuple[float, ...], Field(min_length=2, max_length=1000)]
    """Pa at each knot, over the full circle of the diameter. Nondecreasing from 0."""
    density: Annotated[float, Field(gt=0)]
    """kg/m3, over the full circle of the diameter."""
    source: str = ""
    """The provenance of the values."""

    @model_validator(mode="after")
    def _check_curve(self) -> Self:
        if len(self.strain) != len(self.stress):
            raise ValueError(f"strain has {len(self.strain)} values, but stress has {len(self.stress)}")
        if self.strain[0] != 0 or any(current <= previous for previous, current in pairwise(self.strain)):
            raise ValueError("strain must start at 0 and increase strictly")
        is_decreasing = any(current < previous for previous, current in pairwise(self.stress))
        if self.stress[0] != 0 or self.stress[-1] <= 0 or is_decreasing:
            raise ValueError("stress must start at 0, end above 0, and never decrease")
        for quantity, value, (minimum, maximum) in (
            ("breaking strain", self.breaking_strain, _BREAKING_STRAIN_RANGE),
            ("strength in Pa", self.strength, _STRENGTH_RANGE),
            ("density in kg/m3", self.density, _DENSITY_RANGE),
        ):
            if not minimum <= value <= maximum:
                raise ValueError(f"a material's {quantity} must be {minimum:g} to {maximum:g}, not {value:g}")
        return self

    @property
    def breaking_strain(self) -> float:
        return self.strain[-1]

    @property
    def strength(self) -> float:
        """Pa."""
        return self.stress[-1]

    @property
    def toughness(self) -> float:
        """J/m3."""
        return float(np.trapezoid(self.stress, self.strain))

    def compute_stress(self, strain: ArrayLike) -> Floats:
        """Return the stress in Pa: 0 when slack, and extrapolated linearly past the breaking strain."""
        strain = np.asarray(strain, dtype=np.float64)
        excess_strain = np.maximum(strain - self.breaking_strain, 0)
        return np.asarray(np.interp(strain, self.strain, self.stress) + self._last_slope * excess_strain)

    def compute_strain(self, stress: Floats) -> Floats:
        """Invert `compute_stress`. A curve that ends on a plateau gives at most its breaking strain."""
        excess_strain = np.maximum(stress - self.strength, 0) / (self._last_slope or np.inf)
        return np.asarray(np.interp(stress, self.stress, self.strain) + excess_strain)

    @property
    def _last_slope(self) -> float:
        return (self.stress[-1] - self.stress[-2]) / (self.strain[-1] - self.strain[-2])
