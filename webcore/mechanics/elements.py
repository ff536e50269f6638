"""The axial element: strain, force, tangent, energy and failure, as scalar functions for every back end.

`normalized_strain` is strain over breaking strain, and a force ratio is tension over breaking force.
`row` indexes the constitutive table: the material's `table_offset` plus `find_bin(normalized_strain)`.
Results have the precision of the arguments.
"""

import math
from typing import Any

import numpy as np

from webcore.arrays import Float32Array
from webcore.mechanics.backends.jit import jit_scalar
from webcore.mechanics.constitutive import BIN_COUNT, ENERGY, INTERCEPT, PRECONDITIONER_SLOPE, SLOPE

float32: Any = np.float32
ZERO, ONE = float32(0), float32(1)
MIN_GEOMETRIC_FRACTION, MIN_SLACK_FRACTION = float32(0.05), float32(0.2)
"""Lower bounds in the preconditioner, as fractions of the material stiffness: transverse, and when slack."""
SMOOTHING_BINS = BIN_COUNT // 12
"""Half the width of the smoothed tangent's window, which spans a yield point or a final plateau."""


@jit_scalar
def compute_kinematics(
    squared_length_difference: float, inverse_rest_length: float, breaking_strain: float
) -> tuple[float, float]:
    """Return the normalized strain and the stretch ratio L / L0 from L^2 - L0^2, without cancellation."""
    relative_difference = max(squared_length_difference * inverse_rest_length * inverse_rest_length, -ONE)
    stretch_ratio = math.sqrt(ONE + relative_difference)
    return relative_difference / ((ONE + stretch_ratio) * breaking_strain), stretch_ratio


@jit_scalar
def find_bin(normalized_strain: float) -> Any:
    clamped = min(normalized_strain, ONE) if normalized_strain > ZERO else ZERO
    return np.uint32(np.int32(clamped * float32(BIN_COUNT)))


@jit_scalar
def interpolate_force_ratio(table: Float32Array, row: int, normalized_strain: float) -> float:
    """Return the force ratio of a taut element whose `row` is known."""
    return table[row, INTERCEPT] + table[row, SLOPE] * normalized_strain


@jit_scalar
def compute_force_ratio(table: Float32Array, table_offset: int, normalized_strain: float) -> float:
    row = table_offset + find_bin(normalized_strain)
    return interpolate_force_ratio(table, row, max(normalized_strain, ZERO))


@jit_scalar
def compute_tangent(table: Float32Array, table_offset: int, normalized_strain: float) -> float:
    """Return d(force ratio) / d(normalized strain) of a taut element."""
    return table[table_offset + find_bin(normalized_strain), SLOPE]


@jit_scalar
def compute_smoothed_tangent(table: Float32Array, table_offset: int, normalized_strain: float) -> float:
    """Return the mean tangent over `2 * SMOOTHING_BINS` bins around `normalized_strain`, at least 1e-3."""
    high: Any = min(np.int64(find_bin(normalized_strain)) + SMOOTHING_BINS, BIN_COUNT)
    low = max(high - 2 * SMOOTHING_BINS, 0)
    high_row, low_row = table_offset + high, table_offset + low
    increase = (table[high_row, INTERCEPT] - table[low_row, INTERCEPT]) * BIN_COUNT
    increase += table[high_row, SLOPE] * high - table[low_row, SLOPE] * low
    return max(increase / (high - low), 1e-3)


@jit_scalar
def estimate_material_stiffness(
    table: Float32Array, row: int, force_per_rest_length: float, breaking_strain: float
) -> float:
    """Return a positive stiffness for a preconditioner, to be multiplied by `compute_slack_factor`."""
    return force_per_rest_length * table[row, PRECONDITIONER_SLOPE] / breaking_strain


@jit_scalar
def compute_slack_factor(normalized_strain: float) -> float:
    """Return 1 for a taut element, decreasing to `MIN_SLACK_FRACTION` with its slack."""
    return max(min(ONE + normalized_strain + normalized_strain, ONE), MIN_SLACK_FRACTION)


@jit_scalar
def estimate_geometric_stiffness(force_density: float, material_stiffness: float) -> float:
    """Return a positive transverse stiffness for a preconditioner."""
    return max(force_density, MIN_GEOMETRIC_FRACTION * material_stiffness)


@jit_scalar
def compute_energy_ratio(table: Float32Array, table_offset: int, normalized_strain: float) -> float:
    """Return the strain energy over (breaking force * breaking strain * rest length)."""
    taut_strain = max(normalized_strain, ZERO)
    row = table_offset + find_bin(taut_strain)
    return table[row, ENERGY] + taut_strain * (
        table[row, INTERCEPT] + taut_strain * table[row, SLOPE] * float32(0.5)
    )


@jit_scalar
def compute_residual_weight(min_force: float, max_force: float) -> float:
    """Return the factor on a node's squared residual, from its elements' extreme breaking forces."""
    return ONE / max(min_force * max_force, float32(1e-30))


@jit_scalar
def has_failed(normalized_strain: float) -> bool:
    return normalized_strain >= ONE
