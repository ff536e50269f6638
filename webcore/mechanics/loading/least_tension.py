"""The criterion for a slack cable."""

import numpy as np

from webcore.arrays import Floats, Mask
from webcore.mechanics.loading.connectivity import label_spans
from webcore.mechanics.loading.solver import LoadSolver

SLACK_TENSION_FRACTION, SLACK_MOVING_LOAD_FRACTION = 1e-3, 1e-2
"""Of the case's maximum tension, and of its moving load: the solver does not resolve smaller tensions."""


def find_slack_threads(
    solver: LoadSolver, min_tension: Floats, max_tension: Floats, moving_magnitude: float
) -> Mask:
    """Cables with at most the tension that self-weight gives a span whose chord equals its rest length."""
    web, active = solver.web, solver.threads.active
    spans = label_spans(web, active, np.zeros(len(web.nodes), dtype=bool))
    weight = np.bincount(spans, solver.loads.weight)[spans]
    resolution = max(
        SLACK_TENSION_FRACTION * max_tension[active].max(initial=0),
        SLACK_MOVING_LOAD_FRACTION * moving_magnitude,
    )
    is_sagging = 24 * min_tension * min_tension**2 <= weight**2 * solver.axial_stiffness
    return np.asarray(active & (is_sagging | (min_tension <= resolution)))
