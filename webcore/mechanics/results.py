"""What the tests return. Everything is SI and keeps the web's numbering."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.parameters.simulation import StrainTestName


def compute_ductility(strength: float, toughness: float) -> float:
    """Return the failure strain of a linear material with this strength and toughness; 0 without strength."""
    return 2 * toughness / strength if strength > 0 else 0.0


@dataclass(frozen=True, eq=False)
class State:
    """A web in equilibrium."""

    positions: Floats
    """(nodes, 3), m."""
    tension: Floats
    """(threads,), N."""
    strain: Floats
    """(threads,): negative where slack, 0 where broken."""
    broken: Mask
    """(threads,)."""
    reactions: Floats
    """(nodes, 3), N: the force of the support on each held node."""
    energy: float
    """Stored in the threads, J."""


@dataclass(frozen=True, eq=False)
class FailurePath:
    """The path from rest to failure, as held nodes move along straight lines."""

    travel: Floats
    """(points,): strain, or deflection in m for a push. It repeats where a break drops the force."""
    force: Floats
    """(points,), N."""
    broken_threads: Ints
    """In the order of breaking."""
    break_travel: Floats
    """The travel at which each of them broke."""
    energy: float
    """The work done, J: the area under the curve."""
    released: float
    """J: the whole drop in stored energy across each break and its relaxation."""
    peak_tension: Floats
    """(threads,), N, at the peak force."""
    greatest_strain: Floats
    """(threads,): the most that each was stretched on the way."""

    @property
    def peak_force(self) -> float:
        return float(self.force.max())

    @property
    def travel_at_peak(self) -> float:
        return float(self.travel[self.force.argmax()])


@dataclass(frozen=True, eq=False)
class AxisResult:
    name: str
    """`x`; or, for shear, `xy`: moving along x in proportion to y."""
    tear: FailurePath
    stress: Floats
    """At each point of the tear, in the box's `strength_unit`."""
    toughness: float
    stiffness: float
    """The secant at the result's `stiffness_strain`: the shear modulus, under shear."""

    @cached_property
    def strength(self) -> float:
        return float(self.stress.max())


@dataclass(frozen=True, eq=False)
class StrainResult:
    """A stretch, grip or shear test. Figures are means over the axes."""

    test: StrainTestName
    axes: tuple[AxisResult, ...]
    stiffness_strain: float
    device: Literal["cpu", "cuda"] = "cpu"
    """The device that ran it."""

    @cached_property
    def strength(self) -> float:
        return float(np.mean([axis.strength for axis in self.axes]))

    @cached_property
    def toughness(self) -> float:
        return float(np.mean([axis.toughness for axis in self.axes]))

    @property
    def stiffness(self) -> float:
        return float(np.mean([axis.stiffness for axis in self.axes]))

    @property
    def last_peak_strain(self) -> float:
        """Only toughness depends on the test beyond this strain."""
        return max(self.stiffness_strain, *(axis.tear.travel_at_peak for axis in self.axes))

    @property
    def ductility(self) -> float:
        return compute_ductility(self.strength, self.toughness)
