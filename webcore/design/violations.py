"""Constraint violations of a web, and the node displacements that correct the geometric ones."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.design.constraints import ROUNDING_TOLERANCE, ResolvedConstraints
from webcore.design.drop_requirement import compute_drop_ratios
from webcore.design.stock import count_diameters
from webcore.web import Web

CORRECTION_MARGIN = 0.01
VOLUME_STEP_FRACTION = 0.05
"""One correction step for a volume constraint, relative to the median thread length."""


class GeometricViolation(NamedTuple):
    constraint: str
    threads: Ints
    correction: Floats
    """(thread_count, 2, 3): displacement of each end node, in m."""


def find_geometric_violations(
    web: Web, limits: ResolvedConstraints, min_length: Floats | float, diameter: Floats
) -> list[GeometricViolation]:
    """Return the length, volume and clearance violations. `min_length` and `diameter` are per thread."""
    violations = [
        *_find_length_violations(web, min_length, limits.max_thread_length),
        *_find_volume_violations(web, limits),
        *_find_clearance_violations(web, limits, diameter),
    ]
    return [violation for violation in violations if len(violation.threads)]


def compute_geometric_violations(
    web: Web, limits: ResolvedConstraints, added_count: int = 0
) -> dict[str, float]:
    """Return the relative violation of each violated constraint that needs no simulation.

    The last `added_count` threads count towards `max_added_share`.
    """
    constraints, key_weights = limits.constraints, np.array([2**31, 1])
    locked_pairs = limits.original.threads[limits.locked_threads]
    unlocked_diameters = web.diameter[~np.isin(web.threads @ key_weights, locked_pairs @ key_weights)]
    excess_ratios = {
        "max_mass": web.mass / limits.max_mass - 1,
        "max_length": web.length / limits.max_length - 1,
        "max_added_share": web.thread_mass[len(web.threads) - added_count :].sum() / web.mass
        - limits.max_added_share,
        "max_degree": web.degree.max() / limits.max_degree - 1,
        "min_diameter": limits.min_diameter / unlocked_diameters.min(initial=np.inf) - 1,
        "max_diameter": unlocked_diameters.max(initial=0) / limits.max_diameter - 1,
    }
    excess_ratios["max_diameter_count"] = count_diameters(web.diameter) / limits.max_diameter_count - 1
    if limits.min_volume_ratio:
        excess_ratios["min_volume_ratio"] = 1 - limits.extent.compute_ratio(web) / limits.min_volume_ratio
    if constraints.stock:
        excess_ratios["stock"] = (
            np.abs(unlocked_diameters[:, None] / limits.stock - 1).min(axis=1).max(initial=0)
        )
    for violation in find_geometric_violations(
        web, limits, constraints.min_thread_length or 0.0, web.diameter
    ):
        excess_ratios[violation.constraint] = excess_ratios.get(violation.constraint, 0) + len(
            violation.threads
        ) / len(web.threads)
    return {name: float(excess) for name, excess in excess_ratios.items() if excess > ROUNDING_TOLERANCE}


def compute_response_violations(
    metrics: Mapping[str, float],
    baseline: Mapping[str, float],
    limits: ResolvedConstraints,
    margin: float = 0.0,
) -> dict[str, float]:
    """Return the relative violations of the limits on simulated `metrics`, tightened by `margin`."""
    constraints, limit_ratios = limits.constraints, {}
    if "safety_factor" in metrics:
        limit_ratios["min_safety_factor"] = limits.min_safety_factor / max(
            metrics["safety_factor"], ROUNDING_TOLERANCE
        )
        limit_ratios["max_sag"] = metrics["sag"] / (constraints.max_sag or np.inf)
        limit_ratios["max_reaction"] = metrics["greatest_reaction"] / (constraints.max_reaction or np.inf)
        limit_ratios |= compute_drop_ratios(metrics, constraints)
    elif limits.min_grip_ratio and baseline["grip_strength"] > 0:
        ratio = metrics["grip_strength"] / baseline["grip_strength"]
        limit_ratios["min_grip_ratio"] = limits.min_grip_ratio / max(ratio, ROUNDING_TOLERANCE)
    excess_ratios = {
        name: float(limit_ratio * (1 + margin) - 1) for name, limit_ratio in limit_ratios.items()
    }
    return {name: excess for name, excess in excess_ratios.items() if excess > ROUNDING_TOLERANCE}


def _find_length_violations(
    web: Web, min_length: Floats | float, max_length: float
) -> Iterator[GeometricViolation]:
    for constraint, change, sign in (
        ("min_thread_length", min_length / web.rest_length - 1, 1),
        ("max_thread_length", max_length / web.rest_length - 1, -1),
    ):
        threads = np.flatnonzero(sign * change > ROUNDING_TOLERANCE / 2)
        starts, ends = web.nodes[web.threads[threads].T]
        extension = (ends - starts) * (change[threads, None] + sign * CORRECTION_MARGIN)
        yield GeometricViolation(constraint, threads, np.stack([-extension, extension], axis=1))


def _find_volume_violations(web: Web, limits: ResolvedConstraints) -> Iterator[GeometricViolation]:
    if not (limits.stay_in or limits.keep_clear):
        return
    step_length = VOLUME_STEP_FRACTION * float(np.median(web.chord))
    if limits.stay_in:
        is_outside = limits.stay_in.is_outside(web.nodes)
        correction = -step_length * limits.stay_in.compute_outward_normals(web.nodes) * is_outside[:, None]
        threads = np.flatnonzero(is_outside[web.threads].any(axis=1))
        yield GeometricViolation("stay_in", threads, correction[web.threads[threads]])
    for region in limits.keep_clear:
        is_crossing, interior_points = region.find_crossings(*web.nodes[web.threads.T])
        correction = step_length * region.compute_outward_normals(interior_points[is_crossing])
        yield GeometricViolation(
            "keep_clear", np.flatnonzero(is_crossing), np.stack([correction, correction], axis=1)
        )


def _find_clearance_violations(
    web: Web, limits: ResolvedConstraints, diameter: Floats
) -> Iterator[GeometricViolation]:
    if not (clearance := limits.clearance):
        return
    close_pairs = limits.find_close_pairs(web, float(diameter.max()))
    min_distance = clearance + diameter[close_pairs.pairs].mean(axis=1)
    is_too_close = close_pairs.distance < min_distance * (1 - ROUNDING_TOLERANCE)
    separation = (
        close_pairs.direction * (min_distance * (1 + CORRECTION_MARGIN) - close_pairs.distance)[:, None]
    )[is_too_close]
    for side, sign in enumerate((-1, 1)):
        yield GeometricViolation(
            "clearance",
            close_pairs.pairs[is_too_close, side],
            sign * np.stack([separation, separation], axis=1),
        )
