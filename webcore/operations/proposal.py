"""One design from a few large gradient steps, simulated as drawn: fast enough to follow a slider."""

import os
import time
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from webcore.errors import InputError
from webcore.operations.optimization import check_optimization
from webcore.operations.schemas.simulation import Conditions
from webcore.operations.simulation import build_conditions
from webcore.parameters.optimization import DesignProposal
from webcore.progress import Progress, ignore_progress
from webcore.web import Web

DEFAULT_PROPOSAL = DesignProposal()


class ProposalSummary(Conditions):
    source: Literal["simulation"] = "simulation"
    balance: float
    metrics: dict[str, float]
    """From one stretch test and one grip test of the design as drawn, at the accuracy `default`."""
    ratio: dict[str, float]
    """Each metric's ratio to the original's."""
    units: dict[str, str]
    simulations: int
    """The stretch and grip tests, including the original's. The point-load guard's are not counted."""
    notes: tuple[str, ...]
    seconds: float


@dataclass(frozen=True, eq=False)
class ProposalResult:
    web: Web
    summary: ProposalSummary


def propose_design(
    web: Web,
    options: DesignProposal = DEFAULT_PROPOSAL,
    *,
    progress: Progress = ignore_progress,
    worker_count: int | None = None,
) -> ProposalResult:
    """Return a design that meets the constraints, or `web` if it is no better. There are no re-tests."""
    from webcore.design.evaluation import compute_ratios
    from webcore.design.quick.single_design import create_single_design
    from webcore.design.warmup import compile_search

    search_options = options.to_optimization()
    check_optimization(web, search_options)
    compile_search(search_options, progress)
    start_time = time.perf_counter()
    result = create_single_design(
        web, search_options, lambda: progress("Designing", 0, 0), worker_count or os.cpu_count() or 1
    )
    if result.violations and result.baseline_violations:
        raise InputError(
            f"The proposed design does not meet {' and '.join(result.violations)}. Relax the constraint, "
            "or run the design search.",
            result.violations[0],
        )
    design, metrics, notes = replace(result.web.without_unused_nodes(), searched=True), result.metrics, []
    ratio = compute_ratios(metrics, result.baseline)
    gain = np.prod(np.power([ratio["strength"], ratio["toughness"]], [1 - options.balance, options.balance]))
    if result.violations or (gain <= 1 and not result.baseline_violations):
        reason = f"does not meet {' and '.join(result.violations)}" if result.violations else "is no better"
        notes.append(f"The proposed design {reason}, so this is the original. Try the design search.")
        design, metrics = web, result.baseline
    stress_units = dict.fromkeys(("strength", "stiffness", "grip_strength"), web.box.strength_unit)
    summary = ProposalSummary(
        **dict(build_conditions(design)),
        balance=options.balance,
        metrics=metrics,
        ratio=compute_ratios(metrics, result.baseline),
        units=stress_units
        | {"toughness": web.box.toughness_unit, "ductility": "1", "mass": "kg", "length": "m"},
        simulations=result.simulation_count,
        notes=tuple(notes),
        seconds=time.perf_counter() - start_time,
    )
    return ProposalResult(design, summary)
