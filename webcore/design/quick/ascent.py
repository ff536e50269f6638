"""An ascent of a few large steps, each from one simulation. The constants are tuned for `STEP_COUNT`."""

import numpy as np
from scipy.optimize import brentq

from webcore.arrays import Floats
from webcore.design.evaluation import CancellationCheck
from webcore.design.operators.shape_update import move_nodes
from webcore.design.operators.size_update import project_diameters
from webcore.design.operators.topology_update import remove_threads
from webcore.design.point_load import PointLoadGuard
from webcore.design.quick.simulated_design import Gradient, SimulatedDesign
from webcore.design.space import DesignSpace, DesignVariables
from webcore.mechanics.strain_test import STRETCH

STEP_COUNT = 7
"""With the original's grip test and both tests of the design, an ascent takes 10 simulations."""
SIZE_STEP, SIZE_DECAY, SIZE_SCALE = 0.353, 0.158, 0.754
"""The maximum step of a log diameter, its decay rate per step, and the gradient that gives half of it."""
MOVE_STEP, MOVE_DECAY, MOVE_SCALE = 0.123, 0.375, 0.875
"""The same for a node, relative to the median thread length."""
STRESS_STEP = 0.12
"""A further step of a log diameter, times the root of the thread's force ratio at the peak."""
MAX_TOUGHNESS_WEIGHT, TOUGHNESS_DAMPING = 0.85, 0.45
"""The gradient of toughness is noisy. So at a balance of 1, strength retains some weight, and `SIZE_STEP`
and `MOVE_DECAY` are lower by the second fraction."""
PEAK_WEIGHT, MEAN_WEIGHT, MOMENTUM = 0.51, 0.475, 0.6
REMOVAL_THRESHOLD, REMOVAL_DIAMETER_RATIO = -0.31, 1.05
"""A thread is removed if its area gradient is below the first and its diameter is near its minimum."""
POST_PEAK_FACTOR = 1.3
MAX_SHIFT = 3.0
"""Of all log diameters, to meet the mass budget."""


def run_ascent(
    initial: SimulatedDesign,
    balance: float,
    guard: PointLoadGuard | None,
    rng: np.random.Generator,
    check_cancelled: CancellationCheck,
    worker_count: int,
) -> DesignVariables:
    """Maximize a weighted sum of log strength and log toughness, set by `balance`, at the mass budget.

    The result has continuous diameters, and has not been simulated.
    """
    space, design, simulated, mean_gradient = initial.space, initial.design, initial, None
    for step_index in range(STEP_COUNT):
        if step_index:
            max_strain = np.inf if balance else POST_PEAK_FACTOR * simulated.result.last_peak_strain
            simulated = SimulatedDesign.from_design(
                space, design, STRETCH, check_cancelled, worker_count, max_strain
            )
        smooth = simulated.compute_smooth_gradient(check_cancelled)
        peak = simulated.compute_gradient("strength", rng, check_cancelled, worker_count)
        gradient = smooth.interpolate_toward(peak, PEAK_WEIGHT)
        if balance:
            toughness = simulated.compute_gradient("toughness", rng, check_cancelled, worker_count)
            weight = MAX_TOUGHNESS_WEIGHT * balance
            smooth, gradient = (value.interpolate_toward(toughness, weight) for value in (smooth, gradient))
        mean_gradient = (mean_gradient or smooth).interpolate_toward(
            smooth, max(1 - MOMENTUM, 1 / (step_index + 1))
        )
        design = _apply_step(
            simulated, gradient.interpolate_toward(mean_gradient, MEAN_WEIGHT), step_index, balance
        )
        if guard and guard.changes_verdict(space.build_web(design), check_cancelled):
            target, mass = design.target_log_diameter, space.limits.max_mass
            design = project_diameters(space, simulated.design, target, mass, is_rounded=False)
    return design


def _apply_step(
    simulated: SimulatedDesign, gradient: Gradient, step_index: int, balance: float
) -> DesignVariables:
    space, design, web = simulated.space, simulated.design, simulated.web
    present, limits = design.present, space.limits
    tension = np.max([axis.tear.peak_tension for axis in simulated.result.axes], axis=0)
    force_ratio = space.max_by_rope((tension / web.breaking_force).clip(0, 1), present)
    damping = 1 - TOUGHNESS_DAMPING * balance
    size_step = damping * SIZE_STEP * gradient.area / (np.abs(gradient.area) + SIZE_SCALE)
    size_step[present] += STRESS_STEP * np.sqrt(force_ratio)
    target = design.target_log_diameter + np.exp(-SIZE_DECAY * step_index) * size_step
    if "move" in limits.edits:
        step_length = (
            MOVE_STEP * np.exp(-damping * MOVE_DECAY * step_index) * np.median(limits.original.chord)
        )
        norm = np.linalg.norm(gradient.position, axis=1, keepdims=True)
        design = move_nodes(
            space, design, design.nodes + step_length * gradient.position / (norm + MOVE_SCALE)
        )
    target += _solve_mass_shift(space, design, target)
    if "remove" in limits.edits:
        is_thin = target <= np.log(REMOVAL_DIAMETER_RATIO * design.min_diameter)
        candidates = np.flatnonzero(present & is_thin & (gradient.area < REMOVAL_THRESHOLD))
        design = remove_threads(
            space, design, candidates[np.argsort(gradient.area[candidates], kind="stable")]
        )
        target += _solve_mass_shift(space, design, target)
    return project_diameters(space, design, target, limits.max_mass, is_rounded=False)


def _solve_mass_shift(space: DesignSpace, design: DesignVariables, target: Floats) -> float:
    """Return the shift of `target` that meets the mass budget after clipping, or else 0.

    `project_diameters` clips first, which would lift the thinnest threads off their bound.
    """
    web, limits = space.build_web(design), space.limits
    coefficient, low = web.thread_mass / web.diameter**2, design.min_diameter[design.present]

    def compute_excess(shift: float) -> float:
        diameter = np.exp(target[design.present] + shift).clip(low, limits.max_diameter)
        return float(coefficient @ diameter**2 / limits.max_mass - 1)

    if not compute_excess(-MAX_SHIFT) < 0 < compute_excess(MAX_SHIFT):
        return 0.0
    return float(brentq(compute_excess, -MAX_SHIFT, MAX_SHIFT, xtol=1e-4))
