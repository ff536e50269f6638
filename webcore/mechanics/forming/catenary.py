"""The elastic catenary, inverted: the rest length and end forces that give a chord its target tension."""

import math
from typing import NamedTuple

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline, jit_kernel
from webcore.mechanics.solvers.blocks import (
    accumulate_vector,
    compute_norm,
    load_vector,
    store_vector,
    subtract_vectors,
)

MIN_LENGTH = 1e-30
TOLERANCE = 1e-9
MAX_ITERATION_COUNT = 500


class Catenaries(NamedTuple):
    """One row for each element."""

    rest_length: Floats
    middle_tension: Floats
    """N, at half the rest length."""
    is_too_heavy: Mask
    """No catenary has so low a tension, so the element is taken as straight."""


@jit_inline(fastmath=STRICT_MATH)
def _solve_catenary(
    span: float, rise: float, tension: float, weight_per_length: float, compliance: float
) -> tuple[float, float, float]:
    """Return the rest length and the middle force's two components, or zeros if there is no solution.

    `tension` is the peak along the thread, and `compliance` is strain / tension.
    """
    length = math.sqrt(span * span + rise * rise)
    middle = max(tension - weight_per_length * abs(rise) / (2 + 2 * compliance * tension), tension / 2)
    rest_length = length / (1 + compliance * middle)
    horizontal, vertical = middle * span / length, middle * abs(rise) / length
    for _ in range(MAX_ITERATION_COUNT):
        half_weight = weight_per_length * rest_length / 2
        peak = math.sqrt(horizontal**2 + (vertical + half_weight) ** 2)
        mean = (peak + math.sqrt(horizontal**2 + (vertical - half_weight) ** 2)) / 2
        ratio = min(half_weight / mean, 1 - 1e-12)
        curvature_factor = 1 + ratio * ratio / 3 if ratio < 1e-3 else math.atanh(ratio) / ratio
        # Each component of the chord is its flexibility times the rest length times the middle force.
        x, z = span / (curvature_factor / mean + compliance), abs(rise) / (1 / mean + compliance)
        size = math.sqrt(x * x + z * z)
        x, z = x / size, z / size
        change = abs(size / middle - rest_length) / length
        rest_length = size / middle
        middle = math.sqrt(tension**2 - (half_weight * x) ** 2) - half_weight * z
        if not middle > 0:
            break
        change += (abs(middle * x - horizontal) + abs(middle * z - vertical)) / tension
        horizontal, vertical = middle * x, middle * z
        # Each pass reduces the error by about `ratio`.
        if change * ratio < TOLERANCE:
            return rest_length, horizontal, math.copysign(vertical, rise)
    return 0.0, 0.0, 0.0


def compute_chords(connectivity: Ints, positions: Floats) -> tuple[Floats, Floats]:
    """Return each element's vector from its first node to its second, and that vector's length."""
    chords, lengths = np.empty((len(connectivity), 3)), np.empty(len(connectivity))
    _write_chords(connectivity, positions, chords, lengths)
    return chords, lengths


@jit_kernel(fastmath=STRICT_MATH)
def _write_chords(connectivity: Ints, positions: Floats, chords: Floats, lengths: Floats) -> None:
    for element in range(len(lengths)):
        start, end = connectivity[element, 0], connectivity[element, 1]
        chord = subtract_vectors(load_vector(positions, end), load_vector(positions, start))
        store_vector(chords, element, chord)
        lengths[element] = max(compute_norm(chord), MIN_LENGTH)


@jit_kernel(fastmath=STRICT_MATH)
def accumulate_end_forces(
    connectivity: Ints,
    chords: Floats,
    lengths: Floats,
    tension: Floats,
    weight_per_length: Floats,
    compliance: Floats,
    catenaries: Catenaries,
    residual: Floats,
    force_sums: Floats,
) -> None:
    """Fill `catenaries`. Add the end forces to each node's `residual`, and their sizes to `force_sums`."""
    for element in range(len(lengths)):
        x, y, z = load_vector(chords, element)
        middle = tension[element]
        rest_length = lengths[element] / (1 + compliance[element] * middle)
        density = middle / lengths[element]
        vertical, is_too_heavy = density * z, False
        if weight_per_length[element] > 0:
            span = math.sqrt(x * x + y * y)
            solution = _solve_catenary(span, z, middle, weight_per_length[element], compliance[element])
            is_too_heavy = solution[0] == 0
            if not is_too_heavy:
                rest_length, horizontal, vertical = solution
                middle = math.sqrt(horizontal**2 + vertical**2)
                density = horizontal / span if span > 0 else 0.0
        catenaries.rest_length[element], catenaries.is_too_heavy[element] = rest_length, is_too_heavy
        catenaries.middle_tension[element] = middle
        half_weight = weight_per_length[element] * rest_length / 2
        force_sums[connectivity[element, 0]] += abs(tension[element])
        force_sums[connectivity[element, 1]] += abs(tension[element])
        x, y = density * x, density * y
        accumulate_vector(residual, connectivity[element, 0], 1.0, (x, y, vertical - half_weight))
        accumulate_vector(residual, connectivity[element, 1], -1.0, (x, y, vertical + half_weight))
