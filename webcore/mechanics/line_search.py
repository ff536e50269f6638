"""The line search of L-BFGS, as scalar functions for every back end.

On a convex energy, directional derivatives alone bracket an acceptable step length.
"""

from webcore.mechanics.backends.jit import jit_scalar
from webcore.mechanics.elements import ZERO, float32

MAX_LINE_SEARCH_STEPS = 20
CURVATURE_FACTOR, MIN_INTERPOLATION, EXPANSION_FACTOR = float32(0.99), float32(0.15), float32(4)

type Bracket = tuple[float, float, float, float]
"""(low, low_slope, high, high_slope). `high` is zero until a step overshoots."""


@jit_scalar
def is_step_length_accepted(initial_slope: float, slope: float) -> bool:
    return not (slope < CURVATURE_FACTOR * initial_slope or slope > -initial_slope)


@jit_scalar
def update_bracket(bracket: Bracket, step_length: float, slope: float) -> tuple[Bracket, float]:
    """Return the bracket and the next step length, after `step_length` was rejected."""
    low, low_slope, high, high_slope = bracket
    if slope < ZERO:
        low, low_slope = step_length, slope
    else:
        high, high_slope = step_length, slope
    if high > ZERO:
        step_length = low + (high - low) * max(low_slope / (low_slope - high_slope), MIN_INTERPOLATION)
    else:
        step_length *= EXPANSION_FACTOR
    return (low, low_slope, high, high_slope), step_length
