"""One gradient ascent step: resize, move, remove and add threads."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.design.operators.shape_update import move_nodes
from webcore.design.operators.size_update import project_diameters
from webcore.design.operators.topology_update import add_threads, remove_threads
from webcore.design.space import DesignSpace, DesignVariables
from webcore.web import Web

SIZE_STEP = 0.05
"""The maximum change of a log diameter per step."""
MOVE_STEP = 0.06
"""Node step length, relative to the median thread length."""
BETA_1, BETA_2 = 0.6, 0.9
INSERTION_FRACTION, REMOVAL_FRACTION = 0.02, 0.04
"""Relative to the original thread count, per topology update."""
REMOVAL_THRESHOLD, INSERTION_THRESHOLD = -0.3, 0.0
"""On the reduced area gradient: a thread's gain per unit mass over the mass multiplier, minus 1."""


@dataclass(frozen=True, eq=False)
class AdamMoments:
    """Exponential moving averages of the gradients and their squares."""

    area_gradient: Floats
    area_gradient_squared: Floats
    position_gradient: Floats
    position_gradient_squared: Floats
    step_count: int

    @classmethod
    def zeros(cls, space: DesignSpace) -> Self:
        thread_count, node_count = len(space.ground_structure.threads), len(space.ground_structure.nodes)
        return cls(
            np.zeros(thread_count), np.zeros(thread_count), np.zeros((node_count, 3)), np.zeros(node_count), 0
        )

    def with_gradients(self, area_gradient: Floats, position_gradient: Floats) -> Self:
        second_rate, first_rate = (max(1 - beta, 1 / (self.step_count + 1)) for beta in (BETA_2, BETA_1))
        return type(self)(
            self.area_gradient + first_rate * (area_gradient - self.area_gradient),
            self.area_gradient_squared + second_rate * (area_gradient**2 - self.area_gradient_squared),
            self.position_gradient + first_rate * (position_gradient - self.position_gradient),
            self.position_gradient_squared
            + second_rate * ((position_gradient**2).sum(axis=1) - self.position_gradient_squared),
            self.step_count + 1,
        )


def add_candidate_threads(space: DesignSpace, design: DesignVariables, web: Web) -> tuple[Web, Ints]:
    """Return `web` with the candidates that `max_degree` allows appended, and their ground indices."""
    ground_structure, is_available = (
        space.ground_structure,
        (web.degree > 0) & (web.degree < space.limits.max_degree),
    )
    vectors = np.diff(design.nodes[ground_structure.threads], axis=1)[:, 0]
    absent = np.flatnonzero(
        ~design.present & is_available[ground_structure.threads].all(axis=1) & vectors.any(axis=1)
    )
    return web.with_added_threads(
        ground_structure.threads[absent], design.min_diameter[absent], ground_structure.material[absent]
    ), absent


def compute_reduced_gradients(
    space: DesignSpace, design: DesignVariables, web: Web, derivatives: Floats
) -> tuple[Floats, Floats, float]:
    """Return the objective's gradients net of the mass multiplier, and their scale.

    The gradient by log area is normalized by mass and has shape (ground_thread_count,). The gradient by
    position has shape (node_count, 3). The normalizing scale is in 1/kg.
    """
    present, limits = design.present, space.limits
    area_derivative, length_derivative = derivatives[: len(web.threads)].T
    mass, log_diameter = web.thread_mass, design.target_log_diameter[present]
    is_interior = (log_diameter > np.log(design.min_diameter[present]) + 0.01) & (
        log_diameter < np.log(limits.max_diameter) - 0.01
    )
    # Added threads have a separate mass constraint, and therefore a separate multiplier.
    mass_multiplier = np.empty(len(mass))
    for subset in (~space.is_added[present], space.is_added[present]):
        is_free = subset & is_interior
        mass_multiplier[subset] = (
            area_derivative[is_free].sum() / mass[is_free].sum()
            if is_free.any()
            else area_derivative.sum() / web.mass
        )
    base_multiplier = float(mass_multiplier[0])
    if mass[space.is_added[present]].sum() < 0.98 * limits.max_added_share * web.mass:
        mass_multiplier[:] = base_multiplier
    mass_multiplier = np.maximum(mass_multiplier, base_multiplier)
    scale = max(abs(base_multiplier), np.abs(area_derivative).sum() / web.mass / 4, 1e-300)

    area_gradient = np.zeros(len(present))
    area_gradient[present] = space.sum_by_rope(
        area_derivative - mass_multiplier * mass, present
    ) / space.sum_by_rope(scale * mass, present)
    reduced_derivative = length_derivative - mass_multiplier * mass
    if web.length > 0.99 * limits.max_length:
        reduced_derivative -= scale * web.mass * web.rest_length / web.length
    starts, ends = web.nodes[web.threads.T]
    end_gradient = (ends - starts) * (reduced_derivative / web.chord.clip(min=1e-150) ** 2)[:, None]
    position_gradient = np.zeros_like(web.nodes)
    np.add.at(position_gradient, web.threads, np.stack([-end_gradient, end_gradient], axis=1))
    return area_gradient, position_gradient, scale


def apply_gradient_step(
    space: DesignSpace, design: DesignVariables, moments: AdamMoments, step_scale: float, mass: float
) -> DesignVariables:
    if "move" in space.limits.edits:
        step_length = step_scale * MOVE_STEP * float(np.median(space.limits.original.chord))
        rms = np.sqrt(moments.position_gradient_squared).clip(min=1e-300)[:, None]
        design = move_nodes(space, design, design.nodes + step_length * moments.position_gradient / rms)
    log_diameter_step = (
        step_scale * SIZE_STEP * moments.area_gradient / (np.sqrt(moments.area_gradient_squared) + 0.1)
    )
    return project_diameters(
        space, design, design.target_log_diameter + log_diameter_step, mass, is_rounded=False
    )


def prune_threads(
    space: DesignSpace, design: DesignVariables, moments: AdamMoments, over_budget: bool
) -> DesignVariables:
    """Remove threads at the minimum diameter whose reduced gradient is below `REMOVAL_THRESHOLD`."""
    is_at_minimum = design.target_log_diameter <= np.log(design.min_diameter) + SIZE_STEP / 2
    candidates = np.flatnonzero(
        design.present & (over_budget | (is_at_minimum & (moments.area_gradient < REMOVAL_THRESHOLD)))
    )
    loss = (moments.area_gradient * space.ground_structure.rest_length)[candidates]
    return remove_threads(
        space,
        design,
        candidates[np.argsort(loss, kind="stable")],
        _compute_edit_count(space, REMOVAL_FRACTION) * 4,
    )


def insert_threads(
    space: DesignSpace, design: DesignVariables, moments: AdamMoments, absent: Ints, insertion_gain: Floats
) -> tuple[DesignVariables, AdamMoments]:
    """Add the `absent` threads with the highest `insertion_gain`."""
    order = np.argsort(-insertion_gain, kind="stable")[: int((insertion_gain > INSERTION_THRESHOLD).sum())]
    extended_design = add_threads(
        space, design, absent[order], _compute_edit_count(space, INSERTION_FRACTION)
    )
    is_new = extended_design.present & ~design.present
    return extended_design, replace(
        moments,
        area_gradient=np.where(is_new, 1.0, moments.area_gradient),
        area_gradient_squared=np.where(is_new, 1.0, moments.area_gradient_squared),
    )


def _compute_edit_count(space: DesignSpace, fraction: float) -> int:
    return int(np.ceil(fraction * len(space.limits.original.threads)))
