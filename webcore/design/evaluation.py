"""Metrics of a design, and their comparison under the objectives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from webcore.arrays import Floats
from webcore.mechanics.loading.results import LoadResult
from webcore.mechanics.results import StrainResult
from webcore.parameters.optimization import MINIMIZED_OBJECTIVES, Objective
from webcore.parameters.simulation import Simulation
from webcore.web import Web

Metrics = dict[str, float]
CancellationCheck = Callable[[], None]
"""Polled during a simulation. Raises `Cancelled` to cancel it."""
Surrogate = Callable[[Web], Metrics | None]
"""Predicts strength, toughness and ductility; returns None outside the model's applicability domain."""

GRIP_SIMULATION = Simulation(test="grip")
MAX_SAFETY_FACTOR = 1e9
"""Replaces the infinite safety factor of an unloaded web."""


@dataclass(frozen=True, eq=False)
class Individual:
    index: int
    metrics: Metrics
    constraint_violation: float
    """The sum of the relative constraint violations: 0 if feasible."""
    variables: dict[str, Any]
    """The arrays from which the strategy rebuilds the web."""


def compute_metrics(web: Web, result: StrainResult | LoadResult) -> Metrics:
    metrics = {"mass": web.mass, "length": web.length}
    if isinstance(result, StrainResult):
        names = ("strength", "toughness", "ductility", "stiffness")
        metrics |= {name: getattr(result, name) for name in names}
        return metrics | ({"grip_strength": result.strength} if result.test == "grip" else {})
    metrics |= {
        "sag": result.sag,
        "safety_factor": min(result.safety_factor, MAX_SAFETY_FACTOR),
        "greatest_reaction": result.greatest_reaction,
    }
    if first_break := result.first_break:
        metrics |= dict.fromkeys(("breaking_load", "first_break_load"), first_break.load)
        metrics["first_break_energy"] = first_break.energy
    return metrics


def compute_costs(metrics: Mapping[str, float], objectives: Sequence[Objective]) -> Floats:
    """Return the objective values with their signs set for minimization."""
    return np.array(
        [
            metrics[objective] if objective in MINIMIZED_OBJECTIVES else -metrics[objective]
            for objective in objectives
        ]
    )


def compute_gains(
    metrics: Mapping[str, float], baseline: Mapping[str, float], objectives: Sequence[Objective]
) -> Floats:
    """Return the improvement factor over `baseline` per objective, or 1 if it is undefined."""
    pairs = [
        (baseline[objective], metrics[objective])
        if objective in MINIMIZED_OBJECTIVES
        else (metrics[objective], baseline[objective])
        for objective in objectives
    ]
    return np.array([numerator / denominator if denominator > 0 else 1.0 for numerator, denominator in pairs])


def compute_ratios(metrics: Mapping[str, float], baseline: Mapping[str, float]) -> dict[str, float]:
    return {name: value / baseline[name] for name, value in metrics.items() if baseline.get(name)}
