"""The figures of a drop that the spread maximizes."""

import numpy as np

from webcore.arrays import Floats
from webcore.mechanics.dynamics.results import DropResult

PEAK_COUNT = 5
UTILIZATION, FORCE, CLEARANCE, TENSION, REACTION = range(PEAK_COUNT)


def measure_peaks(drops: list[DropResult], capacity: Floats) -> Floats:
    """Return (drop_count, PEAK_COUNT)."""
    rows = [
        (
            (drop.tension / capacity).max(),
            drop.peak_force,
            drop.clearance,
            drop.tension.max(),
            np.linalg.norm(drop.reactions, axis=1).max(),
        )
        for drop in drops
    ]
    return np.reshape(rows, (-1, PEAK_COUNT))


def normalize_peaks(peaks: Floats, reference: Floats) -> Floats:
    """Divide each column of `peaks` by the largest magnitude in that column of `reference`."""
    return np.asarray(peaks / np.abs(reference).max(axis=0).clip(min=1e-300))
