"""The coarse simulation of the stretch test: a few hundred steps of dynamic relaxation with damage.

It lags behind equilibrium, so it overestimates the force. The network learns the correction.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from webcore.arrays import Float32Array, Floats
from webcore.learning.default.canonical_model import CanonicalModel
from webcore.learning.default.card import CoarseSettings
from webcore.learning.default.coarse_kernel import (
    RelaxationHistory,
    RelaxationSettings,
    ThreadArrays,
    run_relaxation,
)
from webcore.materials import Material

STAGE_COUNT, WINDOW_COUNT = 40, 8
COARSE_SETTINGS = CoarseSettings(
    min_steps_per_stage=8,
    max_steps_per_stage=28,
    min_length_fraction=0.09,
    initial_increment_ratio=0.65,
    relaxation={
        "step": 1.84,
        "inertia": 0.865,
        "drift_rate": 0.027,
        "damage_rate": 4.0,
        "damage_onset": 1.005,
        "damage_growth_rate": 0.01,
        "max_damage_rate": 0.1,
        "max_force_ratio": 0.975,
        "residual_stiffness": 0.003,
        "healing_rate": 0.12,
    },
)
"""For new models. Tuned on generated webs, to minimize the residual of a regression on the features."""
BASE_STEP_COUNT, STEP_COUNT_EXPONENT = 9, 0.4
"""Steps per stage are BASE_STEP_COUNT * (free nodes / anchors) ** STEP_COUNT_EXPONENT, within the limits."""
MIN_BREAKING_STRAIN = 0.09
"""Lower breaking strains are raised to this value, since the relaxation would lag too far."""


class CoarseSimulationResult(NamedTuple):
    """The last dimension of each force and thread array has four lanes. Those past the axes are padding."""

    steps_per_stage: int
    strain: Floats
    """(stages,)."""
    reaction_force: Float32Array
    """(stages, 4): dW/dstrain."""
    residual_force: Float32Array
    """(stages, 4): the part of the anchor force that is unbalanced at the free nodes."""
    force_ratio: Float32Array
    """(windows, threads, 4): the mean of force over breaking force."""
    integrity: Float32Array
    """(windows, threads, 4): 1 minus the damage."""
    peak_strain: Float32Array
    """(threads, 4): the maximum of extension over breaking extension."""


def run_coarse_simulation(model: CanonicalModel, settings: CoarseSettings) -> CoarseSimulationResult:
    thread_count, rest_length = len(model.connectivity), model.rest_length
    min_length = settings.min_length_fraction * rest_length.sum() / thread_count
    breaking_extension = np.maximum(model.breaking_strain, MIN_BREAKING_STRAIN) * np.sqrt(
        rest_length**2 + min_length**2
    )
    threads = ThreadArrays(
        model.connectivity,
        model.material.searchsorted(np.arange(len(model.materials) + 1)).astype(np.uint32),
        np.array([fit_piecewise_linear_curve(material) for material in model.materials]),
        *np.array([rest_length, 1 / breaking_extension, model.breaking_force], np.float32).repeat(4, axis=1),
    )
    # The lag grows with the distance to the anchors, and so does the simulator's run time.
    free_ratio = model.free_count / (len(model.points) - model.free_count)
    steps_per_stage = round(BASE_STEP_COUNT * free_ratio**STEP_COUNT_EXPONENT)
    steps_per_stage = min(max(steps_per_stage, settings.min_steps_per_stage), settings.max_steps_per_stage)
    max_damage_rate = settings.relaxation["max_damage_rate"] * settings.min_steps_per_stage / steps_per_stage
    strain, strain_increments = _compute_strain_schedule(
        model.strain_limit, settings.initial_increment_ratio, steps_per_stage
    )
    forces = np.empty((2, STAGE_COUNT, 4), np.float32)
    means = np.zeros((2, WINDOW_COUNT, 4 * thread_count), np.float32)
    peak_strain = np.zeros(4 * thread_count, np.float32)
    run_relaxation(
        model.free_count,
        model.axis_count,
        model.points,
        threads,
        strain_increments,
        steps_per_stage,
        RelaxationSettings(**settings.relaxation | {"max_damage_rate": max_damage_rate}),
        RelaxationHistory(forces[0], forces[1], means[0], means[1], peak_strain),
    )
    force_ratio, integrity = means.reshape(2, WINDOW_COUNT, thread_count, 4)
    return CoarseSimulationResult(
        steps_per_stage, strain, forces[0], forces[1], force_ratio, integrity, peak_strain.reshape(-1, 4)
    )


@lru_cache(maxsize=64)
def _compute_strain_schedule(
    strain_limit: float, initial_increment_ratio: float, steps_per_stage: int
) -> tuple[Floats, Float32Array]:
    """Return each stage's final strain, and its strain increment per step."""
    time = np.arange(STAGE_COUNT + 1) / STAGE_COUNT
    strain = strain_limit * (initial_increment_ratio * time + (1 - initial_increment_ratio) * time**3)
    return strain[1:], (np.diff(strain) / steps_per_stage).astype(np.float32)


@lru_cache(maxsize=64)
def fit_piecewise_linear_curve(material: Material) -> Float32Array:
    """Fit five linear segments to the normalized stress-strain curve. See
    `ThreadArrays.constitutive_table`.
    """
    normalized_strain = np.linspace(0, 1, 201)
    force_ratio = material.compute_stress(normalized_strain * material.breaking_strain) / material.strength
    knots = [0, len(normalized_strain) - 1]
    for _ in range(4):
        # Rounded, so that a linear curve gets the same knots at any strength.
        error = np.abs(
            force_ratio - np.interp(normalized_strain, normalized_strain[knots], force_ratio[knots])
        ).round(6)
        error[knots] = -1
        knots = sorted([*knots, int(error.argmax())])
    slopes = np.diff(force_ratio[knots]) / np.diff(normalized_strain[knots])
    inner_knots, slope_changes = normalized_strain[knots[1:-1]], np.diff(slopes)
    initial_stiffness = max(slopes[0], 0.1)
    stiffening = max(((slopes - initial_stiffness) / np.maximum(force_ratio[knots[1:]], 1e-3)).max(), 0)
    return np.array(
        [
            *inner_knots,
            *slope_changes,
            slopes[0],
            -inner_knots @ slope_changes,
            initial_stiffness,
            stiffening,
        ],
        np.float32,
    )
