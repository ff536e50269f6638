"""The positions of a moving load that govern a design, at which similar designs are screened."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.mechanics.loading.results import LoadResult


@dataclass(frozen=True, eq=False)
class GoverningPositions:
    """From a full sweep, in m. A position is NaN where the governing case has no moving load."""

    thread_positions: Floats
    """(ground_thread_count, 3): where the load stands for each thread's largest tension."""
    response_positions: Floats
    """(2, 3): where it stands for the largest sag and for the largest reaction."""

    @classmethod
    def from_result(cls, result: LoadResult, present: Mask) -> Self:
        thread_positions = np.full((len(present), 3), np.nan)
        case_positions = np.array([case.envelope.tension_load_positions for case in result.cases])
        thread_positions[present] = case_positions[result.worst_case, np.arange(present.sum())]
        sag_position = max(result.cases, key=lambda case: case.sag).envelope.sag_load_position
        envelope = max(result.cases, key=lambda case: case.greatest_reaction).envelope
        anchor = np.linalg.norm(envelope.reactions, axis=1).argmax()
        return cls(thread_positions, np.array([sag_position, envelope.reaction_load_positions[anchor]]))

    def select_positions(self, threads: Ints) -> Floats | None:
        """The positions that govern `threads`, the sag and the reaction. None if there are none."""
        positions = np.vstack([self.thread_positions[threads], self.response_positions])
        positions = positions[~np.isnan(positions[:, 0])]
        return positions if len(positions) else None


def select_critical_threads(utilization: Floats, rope: Ints, max_count: int) -> Ints:
    """The most utilised thread of each of the `max_count` most utilised ropes."""
    order = np.argsort(-utilization, kind="stable")
    return order[np.sort(np.unique(rope[order], return_index=True)[1])[:max_count]]
