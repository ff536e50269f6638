"""Selection of the search strategy for a method and a test."""

from webcore.design.constraints import ResolvedConstraints
from webcore.design.evaluation import Surrogate
from webcore.design.evolution import SearchStrategy
from webcore.design.initial_design import add_opening_guard, build_initial_design
from webcore.design.point_load import PointLoadGuard
from webcore.design.space import DesignSpace
from webcore.design.strategies.gradient import GradientSearch
from webcore.design.strategies.load_sizing import LoadSizingSearch
from webcore.design.strategies.paper import PaperSearch
from webcore.design.strategies.quick import QuickSearch
from webcore.design.verification import VerifiedDesign
from webcore.devices import Device
from webcore.parameters.optimization import PAPER_METHODS, Optimization


def create_strategy(
    limits: ResolvedConstraints,
    options: Optimization,
    original: VerifiedDesign,
    surrogate: Surrogate | None,
    worker_count: int,
    guard: PointLoadGuard | None = None,
    device: Device = "auto",
) -> SearchStrategy:
    if options.method in PAPER_METHODS:
        return PaperSearch(limits, options, surrogate, worker_count, device)
    space, baseline = DesignSpace.from_constraints(limits), original.metrics
    initial_design = build_initial_design(space)
    space = add_opening_guard(space, initial_design)
    if options.simulation.test == "load":
        return LoadSizingSearch(space, initial_design, options, baseline, worker_count)
    # A finalist must match the original's grip strength both unperturbed and on average.
    baseline["grip_strength"] = max(baseline["grip_strength"], original.runs[0]["grip_strength"])
    search_type = QuickSearch if options.method == "quick" else GradientSearch
    return search_type(space, initial_design, options, baseline, surrogate, worker_count, guard)
