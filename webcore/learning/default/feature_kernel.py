"""The compiled loops that fill `Features`. In NumPy they would take as long as a small web's relaxation.

Stored models depend on the order of the features: append new ones, and pad them in `migration`.
"""

import math
from typing import NamedTuple

import numpy as np

from webcore.arrays import Float32Array, Floats, IndexArray, Ints
from webcore.learning.default.coarse_simulation import WINDOW_COUNT, CoarseSimulationResult
from webcore.mechanics.backends.jit import jit_inline, jit_kernel

CURVE_BIN_COUNT, RESIDUAL_BIN_COUNT = 10, 5
AVERAGED_FEATURE_COUNT = 2 * WINDOW_COUNT + 6
"""The number of leading thread features whose mean is also a global feature."""
THREAD_FEATURE_COUNT = AVERAGED_FEATURE_COUNT + 4
MATERIAL_FEATURE_COUNT = 6
POOL_COUNT = 4
BY_CAPACITY, BY_FORCE, BY_WORK, BY_PEAK = range(POOL_COUNT)
_FIRST_MEAN = CURVE_BIN_COUNT + RESIDUAL_BIN_COUNT + 7 + WINDOW_COUNT // 2
HALFWAY_DAMAGE_FEATURE = _FIRST_MEAN - WINDOW_COUNT // 4 - 1
"""The global feature that is log1p of the broken thread count halfway through the stages."""
_FIRST_COMMON = _FIRST_MEAN + AVERAGED_FEATURE_COUNT
_FIRST_LOAD = _FIRST_COMMON + 7 + MATERIAL_FEATURE_COUNT
GLOBAL_FEATURE_COUNT = _FIRST_LOAD + 3


class FeatureInputs(NamedTuple):
    """The fields of `CanonicalModel` with these names, and its coarse simulation."""

    axis_count: int
    free_count: int
    points: Floats
    connectivity: IndexArray
    rest_length: Floats
    breaking_force: Float32Array
    material: Ints
    material_features: Floats
    """(materials, MATERIAL_FEATURE_COUNT): first the logs of breaking strain and of relative toughness."""
    coarse: CoarseSimulationResult


class FeatureOutputs(NamedTuple):
    """The fields of `Features` with these names, initially zero. The estimate is nondimensional."""

    threads: Float32Array
    weights: Float32Array
    global_features: Float32Array
    coarse_estimate: Floats
    broken_thread_counts: Floats


@jit_kernel(allocates=True)
def fill_features(inputs: FeatureInputs, outputs: FeatureOutputs) -> None:
    capacity, mean_length = _fill_weights(inputs, outputs.weights), inputs.rest_length.mean()
    _fill_thread_features(inputs, outputs, mean_length)
    _fill_common_features(inputs, outputs)
    sides = np.zeros(3)
    for axis in range(inputs.axis_count):
        sides[axis] = inputs.points[:, axis].max() - inputs.points[:, axis].min() + 1e-3
    for axis in range(inputs.axis_count):
        features, first = outputs.global_features[axis], CURVE_BIN_COUNT + RESIDUAL_BIN_COUNT + 5
        _fill_curve_features(inputs, outputs, axis, capacity)
        features[first] = math.log(sides[axis] / max(sides[0], sides[1], sides[2]))
        features[first + 1] = math.log(mean_length / sides[axis])
        for window in range(1, WINDOW_COUNT, 2):
            broken_count = 0.0
            for thread in range(len(inputs.rest_length)):
                broken_count += 1 - inputs.coarse.integrity[window, thread, axis]
            features[first + 2 + window // 2] = math.log1p(max(broken_count, 0.0))
            outputs.broken_thread_counts[axis] = broken_count
        for index, pool in enumerate((BY_WORK, BY_PEAK)):
            # The inverse of this sum is the effective number of threads that carry the load.
            square_sum = 1e-6
            for thread in range(len(inputs.rest_length)):
                square_sum += outputs.weights[thread, axis, pool] ** 2
            features[_FIRST_LOAD + index] = -math.log(square_sum)
        features[_FIRST_LOAD + 2] = math.log(inputs.coarse.steps_per_stage)


@jit_inline(allocates=True)
def _fill_weights(inputs: FeatureInputs, weights: Float32Array) -> float:
    """Fill and normalize the pooling weights. Return the web's energy capacity."""
    stages_per_window = len(inputs.coarse.strain) // WINDOW_COUNT
    totals = np.empty(POOL_COUNT)
    strain_increments, peak_weights = np.empty(WINDOW_COUNT), np.empty(WINDOW_COUNT)
    energy_density = np.exp(inputs.material_features[:, 0] + inputs.material_features[:, 1])
    for axis in range(inputs.axis_count):
        totals[:], strain_increments[:], peak_weights[:] = 1e-30, 0, 0
        for stage, strain in enumerate(inputs.coarse.strain):
            window = stage // stages_per_window
            strain_increments[window] += strain - (inputs.coarse.strain[stage - 1] if stage else 0.0)
            peak_weights[window] += np.float64(max(inputs.coarse.reaction_force[stage, axis], 1e-9)) ** 8
        peak_weights /= peak_weights.sum()
        for thread, rest_length in enumerate(inputs.rest_length):
            force, work_ratio, peak_ratio = inputs.breaking_force[thread], 0.0, 0.0
            for window in range(WINDOW_COUNT):
                work_ratio += strain_increments[window] * inputs.coarse.force_ratio[window, thread, axis]
                peak_ratio += peak_weights[window] * inputs.coarse.force_ratio[window, thread, axis]
            row = weights[thread, axis]
            row[BY_CAPACITY] = force * rest_length * energy_density[inputs.material[thread]]
            row[BY_FORCE] = force
            row[BY_WORK] = force * rest_length * max(work_ratio, 0.0)
            row[BY_PEAK] = force * rest_length * max(peak_ratio, 0.0)
            for pool in range(POOL_COUNT):
                totals[pool] += row[pool]
        for thread in range(len(weights)):
            for pool in range(POOL_COUNT):
                weights[thread, axis, pool] /= totals[pool]
    return float(totals[BY_CAPACITY])


@jit_inline(allocates=True)
def _fill_thread_features(inputs: FeatureInputs, outputs: FeatureOutputs, mean_length: float) -> None:
    weights, log_strains, first = outputs.weights, inputs.material_features[:, 0], 2 * WINDOW_COUNT
    mean_log_force = mean_log_strain = 0.0
    for thread, force in enumerate(inputs.breaking_force):
        mean_log_force += weights[thread, 0, BY_CAPACITY] * math.log(force)
        mean_log_strain += weights[thread, 0, BY_CAPACITY] * log_strains[inputs.material[thread]]
    for thread, rest_length in enumerate(inputs.rest_length):
        start_node, end_node = inputs.connectivity[thread, 0], inputs.connectivity[thread, 1]
        squared_chord, capacity_fraction = 1e-18, weights[thread, 0, BY_CAPACITY]
        for axis in range(3):
            squared_chord += (inputs.points[end_node, axis] - inputs.points[start_node, axis]) ** 2
        isotropic_features = (
            math.log(rest_length / mean_length + 0.1),
            math.tanh(5 * (1 - math.sqrt(squared_chord) / rest_length)),
            math.tanh((math.log(inputs.breaking_force[thread]) - mean_log_force) / 2),
            math.tanh(log_strains[inputs.material[thread]] - mean_log_strain),
            0.5 * (start_node >= inputs.free_count) + 0.5 * (end_node >= inputs.free_count),
        )
        for axis in range(inputs.axis_count):
            features = outputs.threads[thread, axis]
            for window in range(WINDOW_COUNT):
                features[window] = 2 * inputs.coarse.force_ratio[window, thread, axis]
                features[WINDOW_COUNT + window] = inputs.coarse.integrity[window, thread, axis] - 1
            span = inputs.points[end_node, axis] - inputs.points[start_node, axis]
            features[first] = span**2 / squared_chord
            for index, value in enumerate(isotropic_features):
                features[first + 1 + index] = value
            peak_strain = inputs.coarse.peak_strain[thread, axis]
            features[first + 6] = min(peak_strain, 1.0) ** 4
            features[first + 7] = 1 - 1 / max(peak_strain, 1.0)
            for index, pool in enumerate((BY_WORK, BY_PEAK)):
                features[first + 8 + index] = 3 * math.sqrt(weights[thread, axis, pool])
            for index in range(AVERAGED_FEATURE_COUNT):
                outputs.global_features[axis, _FIRST_MEAN + index] += capacity_fraction * features[index]


@jit_inline(allocates=True)
def _fill_common_features(inputs: FeatureInputs, outputs: FeatureOutputs) -> None:
    """Fill the global features that are the same for every axis."""
    thread_count, material_features = len(inputs.rest_length), inputs.material_features
    mean_material, force_concentration, strain_spread = np.zeros(MATERIAL_FEATURE_COUNT), 0.0, 0.0
    for thread, material in enumerate(inputs.material):
        force_concentration += outputs.weights[thread, 0, BY_FORCE] ** 2
        for index in range(MATERIAL_FEATURE_COUNT):
            mean_material[index] += (
                outputs.weights[thread, 0, BY_CAPACITY] * material_features[material, index]
            )
    for thread, material in enumerate(inputs.material):
        deviation = abs(material_features[material, 0] - mean_material[0])
        strain_spread += outputs.weights[thread, 0, BY_CAPACITY] * deviation
    values = (
        float(inputs.axis_count),
        math.log(thread_count),
        math.log(len(inputs.points) - inputs.free_count),
        inputs.free_count / thread_count,
        math.log(thread_count * force_concentration),
        math.log(inputs.coarse.strain[-1]) - mean_material[0],
        strain_spread,
    )
    for axis in range(inputs.axis_count):
        for index, value in enumerate(values):
            outputs.global_features[axis, _FIRST_COMMON + index] = value
        for index in range(MATERIAL_FEATURE_COUNT):
            outputs.global_features[axis, _FIRST_COMMON + len(values) + index] = mean_material[index]


@jit_inline(allocates=True)
def _fill_curve_features(inputs: FeatureInputs, outputs: FeatureOutputs, axis: int, capacity: float) -> None:
    """Fill the coarse estimate, and the global features that describe the force-strain curve."""
    strain, features = inputs.coarse.strain, outputs.global_features[axis]
    stage_count, force = len(strain), np.empty(len(strain))
    peak = toughness = power_sum = weight_sum = strain_moment = 0.0
    for stage in range(stage_count):
        force[stage] = max(inputs.coarse.reaction_force[stage, axis], 1e-9 * capacity)
        peak = max(peak, force[stage])
        toughness += force[stage] * (strain[stage] - (strain[stage - 1] if stage else 0.0))
    for stage in range(stage_count):
        weight = (force[stage] / peak) ** 4
        power_sum, weight_sum = power_sum + weight**2, weight_sum + weight
        strain_moment += weight * strain[stage]
    # A soft maximum is less noisy than the peak of a jagged curve.
    strength = peak * power_sum ** (1 / 8)
    outputs.coarse_estimate[axis, 0], outputs.coarse_estimate[axis, 1] = strength, toughness
    for stage in range(stage_count):
        scale = 1 / (stage_count * strength)
        features[stage * CURVE_BIN_COUNT // stage_count] += force[stage] * CURVE_BIN_COUNT * scale
        residual_bin = CURVE_BIN_COUNT + stage * RESIDUAL_BIN_COUNT // stage_count
        features[residual_bin] += inputs.coarse.residual_force[stage, axis] * RESIDUAL_BIN_COUNT * scale
    first = CURVE_BIN_COUNT + RESIDUAL_BIN_COUNT
    for index in range(CURVE_BIN_COUNT, first):
        features[index] = math.tanh(features[index])
    features[first] = math.log(peak / strength)
    features[first + 1] = math.log(toughness / strength / strain[-1])
    features[first + 2] = math.log(toughness / capacity)
    features[first + 3] = force[-1] / strength
    features[first + 4] = strain_moment / weight_sum / strain[-1]
