"""When a bounce ends, in the full and the coarse model."""

import math

from webcore.mechanics.backends.jit import jit_scalar
from webcore.units import GRAVITY

GROWTH_TOLERANCE = 0.01
MAX_REBOUND_RATIO = 4
"""A bounce with no clear rebound ends at this multiple of the time to its deepest point."""


def compute_pendulum_period(length: float) -> float:
    return 2 * math.pi * math.sqrt(length / GRAVITY)


@jit_scalar
def compute_duration(
    deepest_time: float, growth_time: float, has_rebounded: bool, pendulum_period: float
) -> float:
    """The times are from first contact to the deepest point, and to the last growth of the peak strain."""
    duration = max((2 if has_rebounded else MAX_REBOUND_RATIO) * deepest_time, 1.5 * growth_time)
    # An impactor that swings or rolls on a slack or damaged web keeps exceeding its peaks slightly.
    return min(duration, max(deepest_time, growth_time) + pendulum_period)
