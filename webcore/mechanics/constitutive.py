"""Stress-strain curves as lookup tables, normalized by the breaking strain and the breaking force."""

from functools import lru_cache

import numpy as np

from webcore.arrays import Float32Array, Floats
from webcore.materials import Material
from webcore.web import Web

BIN_COUNT = 1024
ROWS_PER_MATERIAL = BIN_COUNT + 1
INTERCEPT, SLOPE, ENERGY, PRECONDITIONER_SLOPE = range(4)


@lru_cache(maxsize=64)
def build_constitutive_table(materials: tuple[Material, ...]) -> Float32Array:
    """Return `ROWS_PER_MATERIAL` rows per material; the last extrapolates past the breaking strain.

    At normalized strain s, force = INTERCEPT + SLOPE * s and energy = ENERGY + INTERCEPT * s +
    SLOPE * s^2 / 2. PRECONDITIONER_SLOPE is the larger of the tangent and the secant.
    """
    return np.concatenate([_tabulate_material(material) for material in materials]).astype(np.float32)


def _tabulate_material(material: Material) -> Floats:
    knots = np.arange(ROWS_PER_MATERIAL + 1) / BIN_COUNT
    force = material.compute_stress(knots * material.breaking_strain) / material.strength
    slope = np.diff(force) * BIN_COUNT
    energy = np.append(0, np.cumsum(force[:-2] + force[1:-1]) / (2 * BIN_COUNT))
    start = knots[:-1]
    intercept = force[:-1] - slope * start
    # On a plateau the tangent underestimates the stiffness of unloading.
    secant = force[1:] / knots[1:]
    preconditioner_slope = np.maximum(np.maximum(slope, secant), 1e-3)
    energy_offset = energy - intercept * start - slope * start**2 / 2
    return np.column_stack([intercept, slope, energy_offset, preconditioner_slope])


def compute_tension(web: Web, strain: Floats) -> Floats:
    """Return each thread's tension in N. The last axis of `strain` runs over the threads."""
    stress = np.empty(strain.shape)
    for index, material in enumerate(web.materials):
        selection = web.material == index
        stress[..., selection] = material.compute_stress(strain[..., selection])
    return stress * web.area
