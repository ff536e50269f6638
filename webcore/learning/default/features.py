"""The network's input features: dimensionless, and invariant to renumbering, translation and mirroring."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from webcore.arrays import Float32Array, Floats, IndexArray
from webcore.learning.default.canonical_model import CanonicalModel
from webcore.learning.default.card import CoarseSettings
from webcore.learning.default.coarse_simulation import WINDOW_COUNT, run_coarse_simulation
from webcore.learning.default.feature_kernel import (
    GLOBAL_FEATURE_COUNT,
    POOL_COUNT,
    THREAD_FEATURE_COUNT,
    FeatureInputs,
    FeatureOutputs,
    fill_features,
)
from webcore.materials import Material

AXIS_COUNT = 3
"""A flat web's third axis is padding."""
CURVE_SAMPLE_STRAINS = (0.05, 0.25, 0.5, 0.8)


@dataclass(frozen=True, eq=False)
class Features:
    axis_count: int
    free_count: int
    connectivity: IndexArray
    threads: Float32Array
    """(threads, AXIS_COUNT, THREAD_FEATURE_COUNT)."""
    weights: Float32Array
    """(threads, AXIS_COUNT, POOL_COUNT): each thread's fraction of the energy capacity, of the breaking
    force, and of the coarse simulation's load during the whole test and near its peak.
    """
    global_features: Float32Array
    """(AXIS_COUNT, features)."""
    coarse_estimate: Floats
    """(AXIS_COUNT, 2): the coarse simulation's strength and toughness, in the web's units."""
    broken_thread_counts: Floats
    """(axes,): the total damage at the end of the coarse simulation, in threads."""

    @property
    def mean_global_features(self) -> Float32Array:
        return self.global_features.sum(axis=0) / np.float32(self.axis_count)


def compute_features(model: CanonicalModel, settings: CoarseSettings) -> Features:
    thread_count = len(model.connectivity)
    inputs = FeatureInputs(
        model.axis_count,
        model.free_count,
        model.points,
        model.connectivity,
        model.rest_length,
        model.breaking_force,
        model.material,
        np.array([compute_material_features(material) for material in model.materials]),
        run_coarse_simulation(model, settings),
    )
    outputs = FeatureOutputs(
        threads=np.zeros((thread_count, AXIS_COUNT, THREAD_FEATURE_COUNT), np.float32),
        weights=np.zeros((thread_count, AXIS_COUNT, POOL_COUNT), np.float32),
        global_features=np.zeros((AXIS_COUNT, GLOBAL_FEATURE_COUNT), np.float32),
        coarse_estimate=np.zeros((AXIS_COUNT, 2)),
        broken_thread_counts=np.zeros(model.axis_count),
    )
    fill_features(inputs, outputs)
    outputs.coarse_estimate[:] *= model.stress_scale
    return Features(model.axis_count, model.free_count, model.connectivity, *outputs)


def compute_failure_order(features: Features) -> Float32Array:
    """Return the log of each thread's failure rank in the coarse simulation, shape (threads, AXIS_COUNT,
    1).
    """
    lifetime = features.threads[:, :, WINDOW_COUNT : 2 * WINDOW_COUNT].sum(axis=2, dtype=np.float32).T
    ranks = [np.searchsorted(np.sort(axis_lifetime), axis_lifetime - 1e-3) for axis_lifetime in lifetime]
    return np.log1p(np.transpose(ranks), dtype=np.float32)[:, :, None] - np.float32(2)


@lru_cache(maxsize=64)
def compute_material_features(material: Material) -> tuple[float, ...]:
    toughness_ratio = material.toughness / (material.strength * material.breaking_strain)
    shape = (
        material.compute_stress(np.multiply(CURVE_SAMPLE_STRAINS, material.breaking_strain))
        / material.strength
    )
    return (np.log(material.breaking_strain), np.log(toughness_ratio), *shape)
