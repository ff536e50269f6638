"""Projection of target diameters onto the constraints."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from webcore.arrays import Floats, Mask
from webcore.design.constraints import ROUNDING_TOLERANCE
from webcore.design.space import DesignSpace, DesignVariables
from webcore.design.stock import count_diameters, select_diameters
from webcore.web import Web

BISECTION_ITERATIONS = 26
TIE_BREAK_FACTOR = 1e-3


def project_diameters(
    space: DesignSpace,
    design: DesignVariables,
    target_log_diameter: Floats,
    mass: float | None = None,
    *,
    is_rounded: bool = True,
) -> DesignVariables:
    """Scale `target_log_diameter` uniformly to `mass`, or down to the budget, within the diameter bounds.

    If that gives too many sizes, a thread takes the nearest of a few; without `mass`, the next larger.
    Without `is_rounded`, diameters are continuous.
    """
    limits, present, web = space.limits, design.present, space.build_web(design)
    low, high = _compute_diameter_bounds(space, design, web, target_log_diameter[present])
    if not is_rounded:
        return _scale_diameters(space, design, web, target_log_diameter, mass, (low, high), np.empty(0))
    projected = _scale_diameters(space, design, web, target_log_diameter, mass, (low, high), limits.stock)
    diameter, is_fixed = projected.diameter[present], space.keeps_diameter[present]
    if count_diameters(diameter) <= limits.max_diameter_count or is_fixed.all():
        return projected
    if mass is None:
        low = diameter
    thread_mass = web.thread_mass * (diameter / web.diameter) ** 2
    sizes = select_diameters(
        diameter, (low, high), thread_mass, np.unique(diameter[is_fixed]), int(limits.max_diameter_count)
    )
    sizes = limits.stock[np.isclose(limits.stock[:, None], sizes, rtol=1e-6, atol=0).any(axis=1)]
    if not len(sizes):
        return projected
    low = np.where(is_fixed, low, sizes[np.searchsorted(sizes, low).clip(max=len(sizes) - 1)])
    high = np.where(is_fixed, high, np.maximum(_round_down(high, sizes), low))
    if mass is None:
        return _scale_diameters(space, design, web, projected.target_log_diameter, None, (low, high), sizes)
    # The targets keep their own range, so that the next projection can select other sizes.
    rounded = _scale_diameters(space, design, web, target_log_diameter, mass, (low, high), sizes)
    return replace(projected, diameter=rounded.diameter)


def _scale_diameters(
    space: DesignSpace,
    design: DesignVariables,
    web: Web,
    target_log_diameter: Floats,
    mass: float | None,
    bounds: tuple[Floats, Floats],
    stock: Floats,
) -> DesignVariables:
    limits, present, (min_diameter, max_diameter) = space.limits, design.present, bounds
    low, high, is_fixed = np.log(min_diameter), np.log(max_diameter), space.keeps_diameter[present]
    mass_coefficient = web.thread_mass / web.diameter**2
    is_prestressed = limits.original.has_prestress_force.any()
    is_added, log_diameter = space.is_added[present], target_log_diameter[present].clip(low, high)
    if len(stock):
        # Threads at a bound would otherwise all change size at once, and leave part of the mass unused.
        log_diameter = log_diameter + TIE_BREAK_FACTOR * (target_log_diameter[present] - log_diameter)
    stock_thresholds = np.log(stock[1:] * stock[:-1]) / 2
    log_range = float(high.max() - low.min())

    def round_diameters(log_diameter: Floats) -> Floats:
        if len(stock):
            return np.where(
                is_fixed,
                min_diameter,
                stock[np.searchsorted(stock_thresholds, log_diameter)].clip(min_diameter, max_diameter),
            )
        return np.minimum(np.maximum(np.exp(log_diameter), min_diameter), max_diameter)

    def compute_mass(subset: Mask, log_diameter: Floats) -> float:
        diameter = round_diameters(log_diameter)
        length_ratio = web.compute_rest_length(diameter) / web.rest_length if is_prestressed else 1.0
        return float((mass_coefficient * length_ratio * diameter**2) @ subset)

    def scale_to_budget(subset: Mask, budget: float, max_shift: float) -> Floats:
        # The original's stock sizes equal the default budget, so a margin would cost every thread a size.
        is_exact = mass is None and len(stock) > 0
        max_mass = budget * (1 + ROUNDING_TOLERANCE / 2 if is_exact else 1 - ROUNDING_TOLERANCE)
        shift = _bisect_upper_bound(
            lambda shift: compute_mass(subset, log_diameter + shift) <= max_mass, -log_range, max_shift
        )
        return np.asarray((log_diameter + shift * subset).clip(low, high))

    all_threads, max_shift = np.ones(len(log_diameter), dtype=bool), 0.0 if mass is None else log_range
    budget = min(mass or np.inf, limits.max_mass)
    log_diameter = scale_to_budget(all_threads, budget, max_shift)
    max_added_fraction, total_mass = limits.max_added_share, compute_mass(all_threads, log_diameter)
    if compute_mass(is_added, log_diameter) > max_added_fraction * total_mass:
        log_diameter = scale_to_budget(~is_added, total_mass * (1 - max_added_fraction), max_shift)
        log_diameter = scale_to_budget(
            is_added,
            compute_mass(~is_added, log_diameter) * max_added_fraction / (1 - max_added_fraction),
            0.0,
        )

    all_log_diameters, diameter = design.target_log_diameter.copy(), design.diameter.copy()
    all_log_diameters[present], diameter[present] = log_diameter, round_diameters(log_diameter)
    return replace(design, target_log_diameter=all_log_diameters, diameter=diameter)


def _compute_diameter_bounds(
    space: DesignSpace, design: DesignVariables, web: Web, target_log_diameter: Floats
) -> tuple[Floats, Floats]:
    """Return bounds per present thread. A close pair divides its gap in proportion to requested growth."""
    limits, present = space.limits, design.present
    min_diameter = design.min_diameter[present]
    max_diameter = np.where(space.keeps_diameter[present], min_diameter, limits.max_diameter)
    if not limits.clearance:
        return min_diameter, max_diameter
    max_diameter = np.minimum(max_diameter, 2 * np.exp(target_log_diameter).clip(min=min_diameter))
    if limits.constraints.preset == "print":
        # A strut that is thicker than it is long does not print as a strut.
        max_diameter = np.minimum(
            max_diameter, space.sum_by_rope(web.rest_length, present).clip(min=min_diameter)
        )
    close_pairs = limits.find_close_pairs(web, float(max_diameter.max()))
    available_gap = (
        2 * (close_pairs.distance - limits.clearance) - min_diameter[close_pairs.pairs].sum(axis=1)
    ).clip(min=0)
    requested_growth = (np.exp(target_log_diameter).clip(min_diameter, max_diameter) - 0.99 * min_diameter)[
        close_pairs.pairs
    ]
    pair_limits = min_diameter[close_pairs.pairs] + available_gap[
        :, None
    ] * requested_growth / requested_growth.sum(axis=1, keepdims=True)
    np.minimum.at(max_diameter, close_pairs.pairs, pair_limits)
    max_diameter = -space.max_by_rope(-max_diameter, present)
    if len(limits.stock):
        max_diameter = _round_down(max_diameter, limits.stock)
    return min_diameter, np.where(space.keeps_diameter[present], min_diameter, max_diameter)


def _round_down(diameter: Floats, stock: Floats) -> Floats:
    return stock[(np.searchsorted(stock, diameter, side="right") - 1).clip(min=0)]


def _bisect_upper_bound(is_feasible: Callable[[float], bool], low: float, high: float) -> float:
    if is_feasible(high):
        return high
    for _ in range(BISECTION_ITERATIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if is_feasible(middle) else (low, middle)
    return low
