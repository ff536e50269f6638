"""The settings and results of an impact. Everything is SI and keeps the web's numbering."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from webcore.arrays import Float32Array, Floats, Ints, Mask
from webcore.mechanics.loading.results import StructuralChange

MAX_ENERGY_ERROR = 0.01

Outcome = Literal["caught", "broke_through", "slipped_through", "fell_off"]


@dataclass(frozen=True)
class DropSettings:
    records_frames: bool = False
    can_break: bool = True
    checks_rest: bool = True
    """Whether a dropped sphere must also come to rest on the web."""
    time_step_factor: float = 1.0
    refinement: float = 1.0
    """Divides the length of the segments."""


@dataclass(frozen=True, eq=False)
class History:
    """Evenly spaced samples from first contact. Energies are in J."""

    time: Floats
    deflection: Floats
    """m: the impactor's travel along its line of approach."""
    force: Floats
    """N on the impactor: the peak since the previous sample."""
    kinetic_energy: Floats
    """Of the impactor and the web."""
    strain_energy: Floats
    """Its increase over the static state."""
    dissipated_energy: Floats
    """By breaks, air drag, damping, inelastic contact and artificial viscosity."""
    input_energy: Floats
    """The impactor's kinetic energy at first contact, plus the work of gravity since."""


@dataclass(frozen=True, eq=False)
class Frames:
    """The web at some of the history's samples, with each thread as a polyline."""

    samples: Ints
    """(frame_count,): indices into the history."""
    offsets: Ints
    """(thread_count + 1,): each thread's range of vertices."""
    origin: Floats
    vertices: Float32Array
    """(frame_count, vertex_count, 3), m from `origin`."""
    tension: Float32Array
    """(frame_count, thread_count), N. NaN for a thread that is broken or left out."""
    impactor_positions: Floats
    """(frame_count, 3), m: its center."""
    peak_index: int
    """The frame that is nearest to the peak deflection."""


@dataclass(frozen=True, eq=False)
class DropResult:
    """One run of one impact."""

    position: Floats
    """(3,), m: the point that was aimed at."""
    outcome: Outcome
    is_stopped: bool
    """Whether the first impact stopped the impactor, whatever happened afterwards."""
    peak_deflection: float
    """m: the impactor's travel from first contact, for as long as it touches the web."""
    clearance: float
    """m: how far its leading point gets beyond the point of first contact as drawn."""
    coasting_position: Floats
    """(3,), m: where the impactor's last velocity would take it, with the damping of the rest check."""
    peak_force: float
    tension: Floats
    """(thread_count,), N: each thread's peak."""
    reactions: Floats
    """(node_count, 3), N: the largest force of the support on each anchor."""
    break_time: Floats
    """(thread_count,), s: infinite for a thread that holds."""
    losses: dict[str, float]
    """J dissipated by `breaks`, `air_drag`, `damping` and `numerical` effects."""
    energy_error: float
    step_count: int
    time_step: float
    segment_count: int
    settings: DropSettings
    history: History
    frames: Frames | None

    @property
    def broken_threads(self) -> Ints:
        """In the order of breaking."""
        return np.argsort(self.break_time, kind="stable")[: np.isfinite(self.break_time).sum()]


def get_positions(drops: list[DropResult]) -> Floats:
    return np.array([drop.position for drop in drops])


@dataclass(frozen=True, eq=False)
class ImpactResponse:
    """One impact, or the same impact at each of a spread of points."""

    drops: tuple[DropResult, ...]
    """The worst position has several, which differ in their subdivision."""
    worst: DropResult
    """The drop that is not caught, or else that with the highest utilization. It has the frames."""
    capacity: Floats
    """(thread_count,), N: joint efficiency * breaking force."""
    safety_factor: float
    """The least capacity / tension, as if no thread broke. 0 unless `caught`."""
    changes: tuple[StructuralChange, ...]
    """Nonempty if the static equilibrium is not the structure that was drawn."""
    unattached: Mask

    @property
    def caught(self) -> bool:
        return self.worst.outcome == "caught" and not self.changes

    @property
    def frames(self) -> Frames:
        assert self.worst.frames is not None
        return self.worst.frames

    @property
    def clearance(self) -> float:
        return max(drop.clearance for drop in self.drops)

    @property
    def peak_force(self) -> float:
        return max(drop.peak_force for drop in self.drops)

    @property
    def tension(self) -> Floats:
        """(thread_count,), N: each thread's peak over all drops."""
        return np.asarray(np.max([drop.tension for drop in self.drops], axis=0))

    @property
    def utilization(self) -> Floats:
        return self.tension / self.capacity

    @property
    def reactions(self) -> Floats:
        """(node_count, 3), N: each anchor's largest reaction over all drops."""
        reactions = np.array([drop.reactions for drop in self.drops])
        worst_drops = np.linalg.norm(reactions, axis=2).argmax(axis=0)
        return np.asarray(reactions[worst_drops, np.arange(len(worst_drops))])

    def group_by_position(self) -> list[list[DropResult]]:
        groups: dict[tuple[float, ...], list[DropResult]] = {}
        for drop in self.drops:
            groups.setdefault(tuple(drop.position), []).append(drop)
        return list(groups.values())
