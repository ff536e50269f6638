"""Detects where a moving load changes threads between slack and taut, which puts kinks in the responses."""

from typing import NamedTuple

import numpy as np

from webcore.arrays import Mask
from webcore.mechanics.loading.sampling import SolvedRanges


class SlackCriterion(NamedTuple):
    """A thread changes state if its lower tension is under `slack_ratio` of its higher one, and that is over
    `taut_ratio` of the loaded thread's."""

    slack_ratio: float
    taut_ratio: float
    side_ratio: float
    """Of the loaded thread's tension: one side of it with less is going slack."""


CLEAR_CHANGE = SlackCriterion(slack_ratio=0.05, taut_ratio=0.2, side_ratio=0.2)
POSSIBLE_CHANGE = SlackCriterion(slack_ratio=0.2, taut_ratio=0.05, side_ratio=0.35)


def find_slack_changes(solved: SolvedRanges, thread_count: int, criterion: SlackCriterion) -> Mask:
    """(range_count, 2): whether a thread changes state between each range's middle and its start or end."""
    solution, triples = solved.solution, solved.triples
    side_tensions = solution.get_values(triples.T[..., None], np.array([-2, -1]))
    tensions = solution.samples.responses[solution.get_rows(triples.T), :thread_count]
    loaded_tension = side_tensions.max(axis=(0, 2))[:, None]
    low, high = np.minimum(tensions[:2], tensions[2]), np.maximum(tensions[:2], tensions[2])
    slack_ratio, taut_ratio, side_ratio = criterion
    has_change = ((low < slack_ratio * high) & (high > taut_ratio * loaded_tension)).any(axis=2)
    low_sides = np.minimum(side_tensions[:2], side_tensions[2])
    has_change |= (low_sides < side_ratio * loaded_tension).any(axis=2)
    return np.asarray(has_change.T)
