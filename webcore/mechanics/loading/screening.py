"""Sweeps a moving load more cheaply where only the safety factor, sag and greatest reaction are needed."""

from typing import Literal

import numpy as np

from webcore.arrays import Floats
from webcore.mechanics.loading.envelope import EnvelopeBuilder
from webcore.mechanics.loading.moving_load import MovingLoad

type SweepDetail = Literal["full", "screened", "extremes"]
"""Those three extremes are refined to the simulation's tolerance. With `full`, so is every other peak. With
`screened`, the others have the default accuracy, and with `extremes` they may be low by over 10 %."""
MIN_CRITICAL_RATIO, MAX_CRITICAL_COUNT = 0.98, 6
"""At most this many tensions, and as many reactions, count as critical: those over this fraction of the
value that would govern."""


def restrict_to_critical_threads(load: MovingLoad, envelope: EnvelopeBuilder, capacity: Floats) -> MovingLoad:
    """Keep the threads on which `load` stands for the critical responses of `envelope`, and for its sag."""
    web, values = envelope.web, envelope.values
    ratios = values / np.maximum(envelope.compute_governing_values(capacity), 1e-300)
    responses = [len(values) - 1]
    for group in np.split(np.arange(len(values) - 1), [len(capacity)]):
        largest = group[np.argsort(-ratios[group], kind="stable")[:MAX_CRITICAL_COUNT]]
        responses += largest[ratios[largest] >= MIN_CRITICAL_RATIO].tolist()
    threads, parameters = envelope.load_threads[responses], envelope.load_parameters[responses]
    nodes = web.threads[threads, parameters.astype(np.int64)][parameters % 1 == 0]
    is_kept = np.isin(load.threads, threads) | np.isin(web.threads[load.threads], nodes).any(axis=1)
    return load._replace(threads=load.threads[is_kept], ranges=load.ranges[is_kept], capacity=capacity)
