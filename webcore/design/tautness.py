"""Keeps the threads of a form-found web taut in its designs."""

from math import inf

import numpy as np

from webcore.errors import SolveError
from webcore.mechanics.load_test import run_load_test
from webcore.mechanics.tautness import compute_sag_ratios
from webcore.parameters.simulation import Simulation
from webcore.web import Web

MAX_SAG_RATIO = 0.02
"""Of a thread's chord, under self-weight."""
MAX_DISPLACEMENT_RATIO = 1e-4
"""Of the median chord: a web whose nodes move less under self-weight was form-found."""


def is_taut(web: Web, max_displacement: float = inf) -> bool:
    """Whether under self-weight no thread exceeds `MAX_SAG_RATIO`, and no node `max_displacement`, in m."""
    try:
        state = run_load_test(web, Simulation(test="load", accuracy="converged")).cases[0].state
    except SolveError:
        return False
    displacement = np.abs(state.positions - web.nodes).max()
    return bool(displacement <= max_displacement and compute_sag_ratios(web, state).max() <= MAX_SAG_RATIO)


def is_taut_form(web: Web) -> bool:
    """Whether the web is prestressed and drawn in its equilibrium, with every thread taut."""
    if not (web.has_prestress_force.any() and web.anchors[web.degree > 0].any()):
        return False
    return is_taut(web, MAX_DISPLACEMENT_RATIO * float(np.median(web.chord)))
