"""Chooses a batch's method: conjugate gradients are faster on a taut web, and slow where threads go slack."""

import math

from webcore.mechanics.backends.cpu.simd import load_vec16, store_vec16, sum_vec16
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline
from webcore.mechanics.loading.batch.minimization import minimize_energy
from webcore.mechanics.loading.batch.model import ACTIVE, IS_PRESOLVED, Bars, Lanes
from webcore.mechanics.loading.batch.primal_dual import solve_primal_dual
from webcore.mechanics.loading.model import System
from webcore.mechanics.loading.sweep import Samples
from webcore.mechanics.solvers.blocks import Vector

MIN_ITERATION_LIMIT = 25
"""Of conjugate gradients. Above this, they may cost as much as `PRIMAL_DUAL_STEP_COUNT` steps."""
PRIMAL_DUAL_STEP_COUNT = 12
BACKOFF_FACTOR = 4
"""After n successive failures, conjugate gradients are skipped for this number to the n of batches."""


@jit_inline(fastmath=STRICT_MATH)
def solve_batch(
    system: System, bars: Bars, lanes: Lanes, samples: Samples, force: Vector, first_factorization: int
) -> float:
    """Return the cost in iterations of conjugate gradients. A lane that does not converge stays ACTIVE."""
    scalars, backoff, step_cost, cost = lanes.scalars, lanes.backoff[0], lanes.duals.step_cost, 0.0
    store_vec16(scalars, ACTIVE, 1.0)
    if backoff.remaining and not scalars[IS_PRESOLVED, 0]:
        backoff.remaining -= 1
    else:
        max_cost = max(PRIMAL_DUAL_STEP_COUNT * step_cost, MIN_ITERATION_LIMIT)
        cost += minimize_energy(system, bars, lanes, samples, force, first_factorization, max_cost)
        if not sum_vec16(load_vec16(scalars, ACTIVE)) or math.isinf(step_cost):
            backoff.length = backoff.remaining = 0
            return cost
        backoff.length = backoff.remaining = BACKOFF_FACTOR * max(backoff.length, 1)
    return cost + step_cost * solve_primal_dual(system, bars, lanes, samples, force)
