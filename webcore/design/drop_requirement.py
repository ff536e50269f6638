"""A drop that every design must catch."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from webcore.arrays import Floats
from webcore.design.evaluation import MAX_SAFETY_FACTOR, CancellationCheck, Metrics
from webcore.design.strategies.active_set import select_critical_threads
from webcore.errors import InputError
from webcore.mechanics.dynamics.results import DropResult, DropSettings
from webcore.mechanics.impact import UNBREAKABLE, ImpactTest, run_impact
from webcore.parameters.constraints import Constraints
from webcore.parameters.impact import Impact
from webcore.parameters.optimization import DEFAULT_SAFETY_FACTOR
from webcore.web import Web

DROP_METRICS = ("drop_safety_factor", "drop_clearance", "deceleration")
MIN_SAFETY_FACTOR = 0.1
"""Stands for the factor of 0 of a drop that is not caught."""
MAX_INITIAL_RATIO = 1.25
"""If the largest diameters exceed a limit by this ratio, the search is not started."""
ACTIVE_ROPE_COUNT = 4
"""A child is screened at the drops that govern this many of its parent's ropes."""


@dataclass(frozen=True, eq=False)
class DropEvaluation:
    metrics: Metrics
    """`drop_safety_factor`, which is 0 unless every drop is caught, `drop_clearance` and `deceleration`."""
    utilization: Floats
    """(thread_count,): as if no thread broke."""
    governing_positions: Floats
    """(count, 3), m: the drops that govern the metrics and the most utilized ropes."""
    worst: DropResult


def evaluate_drop(
    web: Web,
    impact: Impact,
    check_cancelled: CancellationCheck,
    worker_count: int = 1,
    positions: Floats | None = None,
) -> DropEvaluation:
    """Threads do not break, so that an overloaded design shows how far it is from holding.

    With `positions`, only those are tried, which gives lower bounds on the peaks.
    """
    test = ImpactTest(web, impact, lambda *_: check_cancelled(), worker_count)
    if positions is not None:
        drops = test.run_drops(np.unique(positions, axis=0), UNBREAKABLE)
    else:
        drops = test.run_all_drops(DropSettings(can_break=False))
    worst = max(drops, key=test.rank_drop)
    utilizations = np.array([drop.tension for drop in drops]) / test.capacity
    utilization = utilizations.max(axis=0)
    deepest, hardest = (
        max(drops, key=lambda drop: drop.clearance),
        max(drops, key=lambda drop: drop.peak_force),
    )
    is_caught = worst.outcome == "caught" and not test.static.changes
    safety_factor = is_caught / max(float(utilization.max()), 1 / MAX_SAFETY_FACTOR)
    metrics = _build_metrics(safety_factor, deepest.clearance, hardest.peak_force / impact.mass)
    threads = select_critical_threads(utilization, web.curve, ACTIVE_ROPE_COUNT)
    governing = [
        worst,
        deepest,
        hardest,
        *(drops[index] for index in utilizations[:, threads].argmax(axis=0)),
    ]
    governing_positions = np.resize([drop.position for drop in governing], (3 + ACTIVE_ROPE_COUNT, 3))
    return DropEvaluation(metrics, utilization, governing_positions, worst)


def verify_drop(web: Web, impact: Impact, check_cancelled: CancellationCheck) -> Metrics:
    """Run the impact as `webcore impact` does, with breaking."""
    response = run_impact(web, impact, lambda *_: check_cancelled())
    return _build_metrics(response.safety_factor, response.clearance, response.peak_force / impact.mass)


def compute_drop_ratios(metrics: Mapping[str, float], constraints: Constraints) -> dict[str, float]:
    """Return each drop limit's ratio of demand to capacity, by its name. Over 1, it is violated."""
    if "drop_safety_factor" not in metrics:
        return {}
    safety_factor = max(metrics["drop_safety_factor"], MIN_SAFETY_FACTOR)
    return {
        "min_drop_safety_factor": get_min_drop_safety_factor(constraints) / safety_factor,
        "max_drop_clearance": metrics["drop_clearance"] / (constraints.max_drop_clearance or np.inf),
        "max_deceleration": metrics["deceleration"] / (constraints.max_deceleration or np.inf),
    }


def get_min_drop_safety_factor(constraints: Constraints) -> float:
    return constraints.min_drop_safety_factor or DEFAULT_SAFETY_FACTOR


def check_drop_feasibility(
    web: Web, impact: Impact, constraints: Constraints, check_cancelled: CancellationCheck, worker_count: int
) -> None:
    """Raise an `InputError` if `web`, which has the largest diameters, is far from catching the drop."""
    evaluation = evaluate_drop(web, impact, check_cancelled, worker_count)
    prefix, outcome = f"With every rope at {web.diameter.max() * 1e3:.3g} mm,", evaluation.worst.outcome
    if outcome != "caught":
        position = "({:.3g}, {:.3g}, {:.3g}) m".format(*evaluation.worst.position)
        raise InputError(
            f"{prefix} the drop at {position} is not caught: it {outcome.replace('_', ' ')}. "
            "Change the mesh or impactor_diameter.",
            "impactor_diameter",
        )
    ratios = compute_drop_ratios(evaluation.metrics, constraints)
    for constraint, metric in (
        ("min_drop_safety_factor", "drop_safety_factor"),
        ("max_drop_clearance", "drop_clearance"),
    ):
        if ratios[constraint] > MAX_INITIAL_RATIO:
            value = f"{evaluation.metrics[metric]:.3g}{' m' * (metric == 'drop_clearance')}"
            raise InputError(f"{prefix} {metric} is {value}, so {constraint} cannot be met.", constraint)


def _build_metrics(*values: float) -> Metrics:
    return dict(zip(DROP_METRICS, values, strict=True))
