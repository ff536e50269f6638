"""How taut each thread is under self-weight."""

import numpy as np

from webcore.arrays import Floats
from webcore.geometry.vectors import compute_row_norms
from webcore.mechanics.results import State
from webcore.units import GRAVITY
from webcore.web import Web


def compute_sag_ratios(web: Web, state: State) -> Floats:
    """Return each thread's sag over its chord in an equilibrium under self-weight.

    This is the parabola's weight / (8 * tension), an upper bound for an inclined thread; a thread that is
    longer than its chord has at least the sag that takes up the excess.
    """
    starts, ends = state.positions[web.threads.T]
    excess = (web.rest_length / compute_row_norms(ends - starts).clip(min=1e-300) - 1).clip(min=0)
    weight_ratio = GRAVITY * web.thread_mass / (8 * state.tension.clip(min=1e-300))
    return np.asarray(np.maximum(weight_ratio, np.sqrt(3 / 8 * excess)))
