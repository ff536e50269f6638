"""One quick design and its baseline, without a search's checkpoints and re-tests."""

from typing import NamedTuple

import numpy as np

from webcore.design.constraints import ResolvedConstraints
from webcore.design.evaluation import GRIP_SIMULATION, CancellationCheck, Metrics, compute_metrics
from webcore.design.feasibility import check_baseline
from webcore.design.initial_design import add_opening_guard, build_initial_design
from webcore.design.point_load import PointLoadGuard, compute_capacity
from webcore.design.quick.designer import INITIAL_SIMULATION_COUNT, Designer
from webcore.design.space import DesignSpace
from webcore.design.strategies.ascent import GRIP_MARGIN
from webcore.design.tautness import is_taut
from webcore.design.verification import VerifiedDesign
from webcore.design.violations import compute_geometric_violations, compute_response_violations
from webcore.mechanics.strain_test import STRETCH, run_strain_test
from webcore.parameters.optimization import Optimization
from webcore.web import Web


class SingleDesign(NamedTuple):
    web: Web
    metrics: Metrics
    violations: list[str]
    baseline: Metrics
    """The original's metrics."""
    baseline_violations: list[str]
    simulation_count: int


def create_single_design(
    original: Web,
    options: Optimization,
    check_cancelled: CancellationCheck,
    worker_count: int,
) -> SingleDesign:
    limits = ResolvedConstraints.from_options(original, options)
    space = DesignSpace(limits, original)
    initial_design, guard = build_initial_design(space), None
    space = add_opening_guard(space, initial_design)
    if limits.min_point_load_ratio and (
        capacity := compute_capacity(original, check_cancelled, None, worker_count)
    ):
        guard = PointLoadGuard.from_web(
            original, capacity, limits.min_point_load_ratio, check_cancelled, worker_count
        )
    designer = Designer.from_design(space, initial_design, guard, check_cancelled, worker_count)
    stretch, grip, simulation_count = designer.stretch.result, designer.grip.result, INITIAL_SIMULATION_COUNT
    if not _is_same_structure(designer.stretch.web, original):
        stretch, grip = (
            run_strain_test(original, test, lambda *_: check_cancelled(), worker_count)
            for test in (STRETCH, GRIP_SIMULATION)
        )
        simulation_count += 2
    baseline = compute_metrics(original, stretch) | {"grip_strength": grip.strength}
    check_baseline(VerifiedDesign(original, stretch, [baseline]), options)
    result = designer.create_design(
        options.balance or 0.0,
        (1 + GRIP_MARGIN) * limits.min_grip_ratio * grip.strength,
        np.random.default_rng(options.seed),
        check_cancelled,
        worker_count,
    )
    web = space.build_web(result.design)
    violations = space.compute_violations(result.design) | compute_response_violations(
        result.metrics, baseline, limits
    )
    violations |= {
        "min_point_load_ratio": result.guard_violation,
        "tautness": limits.keeps_taut and not is_taut(web),
    }
    baseline_violations = compute_geometric_violations(original, limits)
    baseline_violations |= compute_response_violations(baseline, baseline, limits)
    return SingleDesign(
        web,
        result.metrics,
        [name for name, excess in violations.items() if excess],
        baseline,
        [*baseline_violations, *["min_point_load_ratio"] * bool(guard and guard.min_ratio > 1)],
        simulation_count + result.simulation_count,
    )


def _is_same_structure(web: Web, original: Web) -> bool:
    """The projection onto the mass budget changes diameters by rounding errors."""
    return (
        np.array_equal(web.threads, original.threads)
        and np.array_equal(web.nodes, original.nodes)
        and np.allclose(web.diameter, original.diameter, rtol=1e-6, atol=0)
    )
