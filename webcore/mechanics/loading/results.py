"""What the load test returns. Everything is SI and keeps the web's numbering."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.devices import SimulatorDevice
from webcore.mechanics.results import FailurePath, State
from webcore.parameters.simulation import Simulation


@dataclass(frozen=True)
class ThreadPoint:
    """A point on a thread."""

    thread: int
    parameter: float
    """The fraction of the thread's length from its first node."""
    position: tuple[float, float, float]
    """As drawn, m."""


@dataclass(frozen=True, eq=False)
class ThreadShapes:
    """Each thread as a polyline from its first node to its second."""

    offsets: Ints
    """(thread_count + 1,): each thread's range in `vertices`. A straight thread has two."""
    vertices: Floats
    """(vertex_count, 3), m."""
    parameters: Floats
    """(vertex_count,): the fraction of the thread's rest length at each vertex."""

    def get_polyline(self, thread: int) -> Floats:
        return self.vertices[self.offsets[thread] : self.offsets[thread + 1]]


@dataclass(frozen=True, eq=False)
class Envelope:
    """The worst response of each thread and anchor over the positions of a moving load.

    A position is the point as drawn, m, and NaN for a case without a moving load.
    """

    tension: Floats
    """(thread_count,), N. A strut has its `StrutForces.governing_force`."""
    tension_load_positions: Floats
    """(thread_count, 3): where the load stands for that tension."""
    reactions: Floats
    """(node_count, 3), N: the largest force of the support on each anchor."""
    reaction_load_positions: Floats
    """(node_count, 3): where the load stands for that reaction."""
    sag: float
    """m: the farthest that a point of a thread moves along the load. Unloaded loose ends are left out."""
    sag_load_position: Floats
    """(3,): where the load stands for that sag."""
    position_count: int
    """The number of load positions that were solved."""


@dataclass(frozen=True, eq=False)
class StructuralChange:
    """The equilibrium is not the structure that was drawn, so it has no safety factor."""

    kind: Literal["inverted", "prestress_lost", "unstable"]
    threads: Ints
    """The threads that show it, most affected first."""
    description: str
    """A sentence for users that names those threads."""


@dataclass(frozen=True, eq=False)
class StrutForces:
    """Each anchored strut's extremes along its length, and over the positions of a moving load."""

    threads: Ints
    min_force: Floats
    max_force: Floats
    """N, negative in compression."""
    moment: Floats
    """N m, of bending."""
    tension_capacity: Floats
    """N, with joint efficiency."""
    compression_capacity: Floats
    """N: the lesser of the strength and `buckling_load`."""
    buckling_load: Floats
    stability_factor: float
    """The multiple of all loads at which the web loses stability; infinite if above the strength ratio."""

    @property
    def governing_force(self) -> Floats:
        """Whichever extreme is the greater fraction of its capacity."""
        is_compressed = -self.min_force / self.compression_capacity > self.max_force / self.tension_capacity
        return np.where(is_compressed, self.min_force, self.max_force)


@dataclass(frozen=True, eq=False)
class CaseResult:
    """One load case. For a moving load, `state` has it at the governing position."""

    name: str
    state: State
    """Its `tension` is the peak along each thread."""
    trace_shapes: Callable[[], ThreadShapes]
    """Use `shapes`, which keeps the result."""
    resultant: Floats
    """(3,), N: the sum of all loads, self-weight included."""
    load_points: tuple[ThreadPoint, ...]
    """Where each point load acts."""
    governing_position: ThreadPoint | None
    """Where the moving load gives the least strength ratio."""
    envelope: Envelope
    utilisation: Floats
    """(thread_count,): worst force / capacity. A cable's capacity is joint efficiency * breaking force."""
    min_force: Floats
    max_force: Floats
    """(thread_count,), N: along each thread and over the solved load positions. Compression is negative."""
    is_slack: Mask
    """(thread_count,): cables that lose their tension. Loose ends are left out."""
    self_weight: float
    """N, with the case's factor."""
    changes: tuple[StructuralChange, ...]
    struts: StrutForces | None = None

    @cached_property
    def shapes(self) -> ThreadShapes:
        """The sagged threads in `state`, traced on first use."""
        return self.trace_shapes()

    @property
    def strength_ratio(self) -> float:
        """The least of capacity / force, whatever shape the web takes."""
        utilisation = float(self.utilisation.max())
        return 1 / utilisation if utilisation > 0 else np.inf

    @property
    def stability_factor(self) -> float:
        return self.struts.stability_factor if self.struts else np.inf

    @property
    def safety_factor(self) -> float:
        """Under 1, the web fails. It is 0 if the equilibrium is unstable or another structure."""
        return 0.0 if self.changes else min(self.strength_ratio, self.stability_factor)

    @property
    def worst_tension(self) -> Floats:
        return self.envelope.tension

    @property
    def sag(self) -> float:
        return self.envelope.sag

    @property
    def greatest_reaction(self) -> float:
        """N, on one anchor."""
        return float(np.linalg.norm(self.envelope.reactions, axis=1).max())


@dataclass(frozen=True, eq=False)
class FirstBreak:
    """Where a push ends for anyone who relies on the web. Joint efficiency is included."""

    load: float
    """N, without self-weight. For a moving load, the least over all positions."""
    energy: float
    """J: the work of that load."""
    deflection: float
    """m: the movement of the load along its direction, averaged by force."""
    thread: int
    load_point: ThreadPoint | None
    """Where a moving load was pushed: the junction or span midpoint with the least `energy`."""
    least_load_point: ThreadPoint | None = None
    """Where a moving load breaks the web at `load`."""


@dataclass(frozen=True, eq=False)
class LoadResult:
    cases: tuple[CaseResult, ...]
    simulation: Simulation
    thread_joint_efficiency: Floats
    """(thread_count,)."""
    utilisation: Floats
    """(thread_count,): the greatest of the cases'."""
    push: FailurePath | None
    """The load-deflection curve to failure, if it was requested. Joint efficiency is included."""
    first_break: FirstBreak | None
    unattached: Mask
    """(thread_count,): threads in connected components without an anchor, which are left out."""
    notes: tuple[str, ...] = ()
    device: SimulatorDevice = "cpu"
    """It is cuda if the GPU solved positions of a moving load."""

    @property
    def joint_efficiency(self) -> float:
        """The minimum over the threads."""
        return float(self.thread_joint_efficiency.min())

    @property
    def worst_tension(self) -> Floats:
        """(thread_count,), N: in the `worst_case`."""
        tensions = np.array([case.worst_tension for case in self.cases])
        return np.asarray(tensions[self.worst_case, np.arange(tensions.shape[1])])

    @property
    def worst_case(self) -> Ints:
        """(thread_count,): the case that loads each thread most."""
        return np.asarray(np.argmax([case.utilisation for case in self.cases], axis=0))

    @property
    def sag(self) -> float:
        return max(case.sag for case in self.cases)

    @property
    def greatest_reaction(self) -> float:
        return max(case.greatest_reaction for case in self.cases)

    @property
    def safety_factor(self) -> float:
        return min(case.safety_factor for case in self.cases)

    @property
    def changes(self) -> tuple[StructuralChange, ...]:
        """Those of the first case that has any."""
        return next((case.changes for case in self.cases if case.changes), ())
