"""Errors for searches that cannot produce a feasible design."""

from collections.abc import Sequence

from webcore.design.constraints import ResolvedConstraints
from webcore.design.evaluation import Metrics
from webcore.design.evolution import SearchState, SearchStrategy
from webcore.design.initial_design import build_initial_design
from webcore.design.space import DesignSpace, DesignSpaceStrategy
from webcore.design.strategies.paper import PaperSearch
from webcore.design.verification import VerifiedDesign
from webcore.design.violations import compute_geometric_violations, compute_response_violations
from webcore.errors import InputError
from webcore.mechanics.loading.results import LoadResult
from webcore.parameters.optimization import PAPER_METHODS, Optimization
from webcore.web import Web, require_no_struts
from webcore.web.anchors import require_anchors


def check_feasibility(web: Web, options: Optimization) -> None:
    """Raise InputError for an infeasibility that can be detected without a simulation."""
    require_no_struts(web, "The design search")
    if options.simulation.test != "grip":
        require_anchors(web)
    limits = ResolvedConstraints.from_options(web, options)
    if options.method not in PAPER_METHODS:
        build_initial_design(DesignSpace.from_constraints(limits))
    else:
        PaperSearch(limits, options).check_constraints()


def check_baseline(original: VerifiedDesign, options: Optimization) -> None:
    """Raise InputError if the simulation of `original` is not a usable baseline."""
    if isinstance(original.result, LoadResult) and original.result.changes:
        raise InputError(
            "The web cannot be sized, because its equilibrium is not the structure that was drawn. "
            + " ".join(change.description for change in original.result.changes)
        )
    if original.metrics.get("strength") == 0:
        raise InputError(
            f"The web carries no load in the {options.simulation.test} test, so there is nothing to "
            "improve. Check its anchors and connections with `webcore info`."
        )


def build_infeasibility_error(
    state: SearchState,
    strategy: SearchStrategy,
    limits: ResolvedConstraints,
    baseline: Metrics,
    baseline_violations: Sequence[str],
) -> InputError:
    """Name the constraints that the least infeasible individual violates."""
    violations: dict[str, float] = {}
    if state.population:
        closest = min(state.population, key=lambda individual: individual.constraint_violation)
        if isinstance(strategy, DesignSpaceStrategy):
            violations = strategy.space.compute_violations(strategy.decode_variables(closest.variables))
            if strategy.space.opening_guard and violations.keys() & {"max_mass", "max_length"}:
                # The guard prevents removals that could meet either budget.
                violations.setdefault("max_opening_ratio", 0.0)
        else:
            violations = compute_geometric_violations(strategy.build_web(closest.variables), limits)
        violations |= compute_response_violations(closest.metrics, baseline, limits)
        guard_violation = float(closest.variables.get("guard_violation", 0))
        # The guard's lower bounds on diameters can surface as a violation of either of these.
        if guard_violation or (limits.min_point_load_ratio and violations.keys() & {"max_mass", "clearance"}):
            violations["min_point_load_ratio"] = guard_violation
    names = list(violations or baseline_violations)
    detail = f" The closest design violates it by {max(violations.values()):.0%}." if violations else ""
    return InputError(
        f"No design met {' and '.join(names)} in {state.evaluations} evaluations.{detail} "
        "Relax the constraint, or increase the budget.",
        names[0],
    )
