"""The law of a bar with a correction for its sag, for scalars or lanes on every back end."""

import math
from typing import Any

from webcore.arrays import Float32Array
from webcore.mechanics.backends.jit import jit_scalar
from webcore.mechanics.elements import ONE, ZERO, float32

SMALL_SAG_TENSION = float32(0.03)
"""One Newton step gives the tension within 2 % of the sag tension, which suffices up to this."""
SAG_EXPONENT = float32(2 / 3)
"""A part of a bar has the bar's sag tension times its fraction of the length to this power."""

type Curve = tuple[Float32Array, int, int]
"""`Bars.knots`, and the start and end of a material's range in it."""


@jit_scalar
def _improve_tension(tension: Any, straight: Any, sag_cube: float) -> tuple[Any, Any]:
    """A Newton step for a parabola, T^2 (T - straight) = sag_cube, and the derivative of T by `straight`."""
    cube = tension * tension * tension
    reciprocal = ONE / (cube + float32(2) * sag_cube)
    return (straight * cube + float32(3) * sag_cube * tension) * reciprocal, cube * reciprocal


@jit_scalar
def measure_strain(rest_length: float, square: Any, excess: Any) -> tuple[Any, Any]:
    """The length and strain of a chord. `excess` is `square` less the rest length squared."""
    length = math.sqrt(max(square, float32(1e-12)))
    return length, excess / (rest_length * (length + rest_length))


@jit_scalar
def evaluate_bar(
    curve: Curve, area: float, rest_length: float, sag_tension: float, square: Any, excess: Any
) -> tuple[Any, Any, Any]:
    """The tension, force density and axial density at a chord whose length squared is `square`."""
    knots, first_knot, end_knot = curve
    length, strain = measure_strain(rest_length, square, excess)
    stress, modulus = knots[first_knot, 1] * strain, knots[first_knot, 1] + ZERO * strain
    for knot in range(first_knot + 1, end_knot):
        beyond = max(strain - knots[knot, 0], ZERO)
        stress = stress + knots[knot, 1] * beyond
        modulus = modulus + knots[knot, 1] * min(float32(1e20) * beyond, ONE)
    straight, sag_cube = area * stress, sag_tension * sag_tension * sag_tension
    tension = max(straight, ZERO) + math.sqrt(sag_cube / (sag_tension + max(straight, ZERO - straight)))
    tension, derivative = _improve_tension(tension, straight, sag_cube)
    if sag_tension > SMALL_SAG_TENSION:
        tension, derivative = _improve_tension(tension, straight, sag_cube)
    stiffness, per_length = area / rest_length * modulus * derivative, ONE / length
    density = tension * per_length
    return tension, density, (stiffness - density) * per_length * per_length
