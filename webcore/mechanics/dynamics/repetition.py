"""Repeats a drop on finer subdivisions. Where ropes whip, its peaks scatter and do not converge."""

from collections.abc import Callable

import numpy as np

from webcore.arrays import Floats
from webcore.mechanics.dynamics.peaks import measure_peaks, normalize_peaks
from webcore.mechanics.dynamics.results import DropResult

REFINEMENT_ROUNDS = ((1.25,), (1.06, 1.12, 1.19, 1.32, 1.4, 1.5))
MAX_SCATTER = 0.02
"""Of each peak: runs that agree this well end the repetition."""


def repeat_drop(
    drop: DropResult, capacity: Floats, run_refinements: Callable[[tuple[float, ...]], list[DropResult]]
) -> list[DropResult]:
    """Return the further runs. A run that is not caught, or breaks a thread, ends the repetition."""
    runs = [drop]
    for refinements in REFINEMENT_ROUNDS:
        if any(run.outcome != "caught" or len(run.broken_threads) for run in runs):
            break
        peaks = measure_peaks(runs, capacity)
        if len(runs) > 1 and np.ptp(normalize_peaks(peaks, peaks), axis=0).max() <= MAX_SCATTER:
            break
        runs += run_refinements(refinements)
    return runs[1:]
