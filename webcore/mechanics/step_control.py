"""Step size, tolerance and event location along a failure path, as scalar functions for every back end.

Steps are in the control parameter. The critical thread is the intact one with the largest normalized strain.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from webcore.arrays import Float32Array, Mask
from webcore.mechanics.backends.jit import jit_scalar
from webcore.mechanics.constitutive import BIN_COUNT, ROWS_PER_MATERIAL, SLOPE, build_constitutive_table
from webcore.mechanics.elements import ONE, ZERO, compute_force_ratio, compute_tangent
from webcore.parameters.simulation import Accuracy
from webcore.web import Web

CONVERGED, STEPPING, BREAKING = range(3)
"""The phases of the failure loop."""
POST_PEAK_FRACTION = 0.92
"""Below this fraction of the peak force, the path affects only the toughness, and is traced coarsely."""
MIN_TOLERANCE_SCALE = 0.02
"""Tolerances scale with the critical thread's force ratio, down to this value."""
MIN_EVENT_STRAIN = 0.5
"""Threads below this normalized strain do not limit the step."""
STOP_TOLERANCE = 1e-12
MAX_EVALUATIONS = 1_000_000
"""The limit of residual evaluations for one equilibrium solve."""

PATH_STATE = np.dtype(
    [
        ("phase", np.int64),
        ("last_broken_thread", np.int64),  # -1 before the first break
        ("control_parameter", np.float64),
        ("step", np.float64),
        ("min_step", np.float64),
        ("previous_min_step", np.float64),
        ("max_step", np.float64),
        ("tolerance", np.float64),
        ("force", np.float64),
        ("force_growth", np.float64),  # the fraction of `force` that the last step added
        ("overshoot_fraction", np.float64),  # the fraction of the last step that followed the last break
        ("peak_force", np.float64),
        ("released_energy", np.float64),
        ("force_ratio", np.float64),  # of the critical thread, at the start of the step
        ("reached_stop", np.bool_),
    ],
    align=True,
)


class StepControl(NamedTuple):
    """Tolerances are fractions of a breaking force, and overshoots are in normalized strain."""

    tolerance: float
    early_tolerance: float
    """While no thread is near failure."""
    post_peak_tolerance: float
    initial_max_step: float
    """Before the first break."""
    max_step: float
    min_step: float
    post_peak_min_step: float
    target_overshoot: float
    max_overshoot: float
    """A step with a larger overshoot is rejected."""
    target_force_increment: float
    """The increase of the critical thread's force ratio per step."""


def build_step_control(web: Web, constrained: Mask, accuracy: Accuracy) -> StepControl:
    breaking_strain = min(material.breaking_strain for material in web.materials)
    if accuracy == "converged":
        min_step = 1.5e-4 * breaking_strain
        return StepControl(1e-4, 1e-4, 1e-4, 0.01, 0.01, min_step, min_step, 0.001, 0.01, 0.05)
    # Residuals average out over many threads, but accumulate along the load paths to few anchors.
    relative_size = len(web.threads) / 1500
    small_factor, large_factor = min(max(relative_size**0.5, 0.3), 1), min(max(relative_size**0.3, 1), 2)
    free_count = int(np.count_nonzero(web.degree[~constrained]))
    constrained_ratio = int(np.count_nonzero(web.degree[constrained])) / max(free_count, 1)
    scale = small_factor * min(max(constrained_ratio / 0.18, 0.12), 1)
    # Where a curve ends on a plateau, a small error in force is a large error in strain.
    final_slope = float(build_constitutive_table(web.materials)[BIN_COUNT::ROWS_PER_MATERIAL, SLOPE].min())
    return StepControl(
        tolerance=6e-3 * scale * large_factor * min(max(final_slope, 0.25), 1),
        # In a stiff web, a small residual locks mechanisms that should still move.
        early_tolerance=6e-3 * scale * large_factor * min(breaking_strain / 0.2, 1),
        post_peak_tolerance=1e-2 * scale * large_factor**0.5,
        initial_max_step=min(0.016, 0.15 * breaking_strain),
        max_step=0.04,
        min_step=0.008 * breaking_strain * small_factor,
        post_peak_min_step=0.045 * breaking_strain * small_factor,
        target_overshoot=0.006,
        max_overshoot=0.1,
        target_force_increment=0.25,
    )


def create_states(controls: Sequence[StepControl]) -> Any:
    """Return the initial `PATH_STATE` record for each of `controls`."""
    states = np.zeros(len(controls), PATH_STATE)
    states["last_broken_thread"], states["max_step"] = -1, [control.max_step for control in controls]
    states["tolerance"] = [control.tolerance * MIN_TOLERANCE_SCALE for control in controls]
    return states


@jit_scalar
def update_step_limits(control: StepControl, state: Any) -> float:
    """Set the minimum size and the tolerance of the next step in `state`, and return its maximum size."""
    has_broken = state.last_broken_thread >= 0
    min_step, tolerance = control.min_step, control.tolerance
    if state.force < POST_PEAK_FRACTION * state.peak_force:
        min_step, tolerance = control.post_peak_min_step, control.post_peak_tolerance
    elif not has_broken and state.force_ratio < 0.8:
        tolerance = control.early_tolerance
    state.previous_min_step, state.min_step = state.min_step, min_step
    state.tolerance = tolerance * max(state.force_ratio, MIN_TOLERANCE_SCALE)
    return min(state.max_step, control.max_step if has_broken else control.initial_max_step)


@jit_scalar
def predict_failure_step(
    control: StepControl, table: Float32Array, table_offset: int, normalized_strain: float, strain_rate: float
) -> float:
    """Return the step that takes a thread to the target overshoot, at a positive normalized `strain_rate`."""
    force_margin = 1 + control.target_overshoot - compute_force_ratio(table, table_offset, normalized_strain)
    strain_margin = force_margin / (compute_tangent(table, table_offset, normalized_strain) + 1e-9)
    return min(strain_margin, 1 + control.target_overshoot - normalized_strain) / strain_rate


@jit_scalar
def compute_rate_gain(step: float, min_step: float, previous_min_step: float) -> float:
    """Return the factor from a step's corrector displacement to the change of `displacement_rate`."""
    # Divide by at least `min_step`: the displacement includes the correction of the previous residual,
    # which would inflate `displacement_rate` after a short step.
    return 1 / max(max(step, min_step), previous_min_step)


@jit_scalar
def compute_force_increment(
    table: Float32Array, table_offset: int, critical_strain: float, start_force_ratio: float
) -> float:
    """Return the increase of the critical force ratio over a step, kept positive."""
    return max(compute_force_ratio(table, table_offset, critical_strain) - start_force_ratio, 1e-9)


@jit_scalar
def is_step_rejected(
    control: StepControl, step: float, min_step: float, critical_strain: float, force_increment: float
) -> bool:
    return step > min_step * 1.01 and (
        critical_strain > 1 + control.max_overshoot or force_increment > 2 * control.target_force_increment
    )


@jit_scalar
def shorten_step(
    control: StepControl, step: float, start_strain: float, critical_strain: float, force_increment: float
) -> float:
    """Return the size of a rejected step's retry, from the critical thread's strain at its start and end."""
    start_strain = min(max(start_strain, ZERO), ONE)
    crossing = (1 - start_strain) / (critical_strain - start_strain) if critical_strain > 1 else 1.0
    fraction = min(crossing + 0.1 * (1 - crossing), control.target_force_increment / force_increment)
    return step * min(fraction, 0.8)


@jit_scalar
def needs_refinement(
    control: StepControl, tolerance: float, force: float, peak_force: float, has_broken: bool
) -> bool:
    """Return whether `force` is a new peak that was solved at the post-peak tolerance."""
    return force > peak_force and has_broken and tolerance > 2 * control.tolerance


@jit_scalar
def compute_refined_tolerance(control: StepControl, force_ratio: float) -> float:
    return control.tolerance * max(min(force_ratio, 1.0), MIN_TOLERANCE_SCALE)


@jit_scalar
def accept_step(control: StepControl, state: Any, force: float, force_increment: float) -> None:
    """Advance `state` to the end of its step, where the generalized force is `force`."""
    target_step = state.step * control.target_force_increment / force_increment
    state.max_step = max(min(min(2 * state.max_step, target_step), control.max_step), control.min_step)
    state.force_growth = max(1 - state.force / force, -1.0) if force > 0 else 0.0
    state.control_parameter += state.step
    state.force, state.overshoot_fraction = force, 1.0


@jit_scalar
def compute_overshoot_fraction(
    table: Float32Array, table_offset: int, normalized_strain: float, start_strain: float, end_strain: float
) -> float:
    """Return the fraction of the last step during which a thread was past its breaking strain.

    It is the mean of the estimates by strain and by force, whose errors have opposite signs.
    """
    start_strain = max(start_strain, ZERO)
    end_force = compute_force_ratio(table, table_offset, end_strain)
    force_increment = end_force - compute_force_ratio(table, table_offset, start_strain)
    by_strain = (normalized_strain - 1) / max(end_strain - start_strain, 1e-9)
    by_force = (compute_force_ratio(table, table_offset, normalized_strain) - 1) / max(force_increment, 1e-9)
    return (min(by_strain, 1.0) + max(min(by_force, 1.0), 0.0)) / 2


@jit_scalar
def locate_event(
    control_parameter: float, force: float, step: float, force_growth: float, overshoot_fraction: float
) -> tuple[float, float]:
    """Return the control parameter and the force, interpolated back to where the last thread failed."""
    return control_parameter - overshoot_fraction * step, force * (1 - overshoot_fraction * force_growth)
