"""Conversion of a population to the designs that a search reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from webcore.design.budget import MIN_FINALIST_COUNT, has_exact_ranking
from webcore.design.comparison import compare_designs
from webcore.design.constraints import ResolvedConstraints
from webcore.design.evaluation import Individual, Metrics, compute_costs
from webcore.design.evolution import SearchStrategy
from webcore.design.operators.point_load_repair import repair_point_load
from webcore.design.point_load import PointLoadGuard, compute_demand_violation
from webcore.design.space import DesignSpaceStrategy
from webcore.design.tautness import is_taut
from webcore.design.verification import VerifiedDesign, find_nondominated, verify_designs
from webcore.design.violations import compute_geometric_violations, compute_response_violations
from webcore.devices import Device
from webcore.errors import SolveError
from webcore.parallel import TaskProgress, map_parallel
from webcore.parameters.optimization import Optimization
from webcore.progress import Progress, ignore_progress


@dataclass(frozen=True, eq=False)
class Finalist:
    verified: VerifiedDesign
    changes: dict[str, Any]
    index: int
    """`Individual.index`."""
    comparison: Metrics = field(default_factory=dict)
    """From `compare_designs`. Empty unless the design was re-tested."""


@dataclass(frozen=True, eq=False)
class FinalistVerifier:
    options: Optimization
    strategy: SearchStrategy
    limits: ResolvedConstraints
    original: VerifiedDesign
    worker_count: int
    guard: PointLoadGuard | None
    device: Device = "auto"

    def build_finalist(self, individual: Individual, design: VerifiedDesign | None = None) -> Finalist:
        """Without `design`, the finalist has the metrics that the search recorded."""
        if design is None:
            design = VerifiedDesign(self.strategy.build_web(individual.variables), None, [individual.metrics])
        # Removing threads for a volume or clearance constraint can leave isolated nodes.
        design = replace(design, web=replace(design.web.without_unused_nodes(), searched=True))
        return Finalist(design, self.strategy.describe_changes(individual.variables), individual.index)

    def simulate_finalists(
        self, individuals: Sequence[Individual], retests: int = 0, progress: Progress = ignore_progress
    ) -> list[Finalist]:
        webs = [self.strategy.build_web(individual.variables) for individual in individuals]
        designs = verify_designs(
            webs, self.options, retests, self.worker_count, "Re-testing the finalists", progress, self.device
        )
        return [self.build_finalist(*pair) for pair in zip(individuals, designs, strict=True)]

    def retest_until_deadline(
        self,
        individuals: Sequence[Individual],
        get_seconds: Callable[[], float],
        deadline: float,
        progress: Progress,
    ) -> list[Finalist]:
        """Re-test individuals until one is feasible, then as many as fit before `deadline`. Return those."""
        finalists: list[Finalist] = []
        start_seconds, retests, tested_count = get_seconds(), self.options.retests, 0

        def report_progress(stage: str, run_count: float, _: float) -> None:
            progress(stage, tested_count + run_count / (retests + 1), len(individuals))

        def report_stage(stage: str, *_: float) -> None:
            progress(stage, tested_count, len(individuals))

        is_ranked = has_exact_ranking(self.options)
        while tested_count < len(individuals) and not (is_ranked and finalists):
            batch_size = 1 if is_ranked else MIN_FINALIST_COUNT
            if finalists:
                seconds_per_design = max(get_seconds() - start_seconds, 1e-9) / tested_count
                batch_size = int(min((deadline - get_seconds()) / seconds_per_design, len(individuals)))
            if batch_size < 1:
                break
            batch = individuals[tested_count:][:batch_size]
            tested = self.simulate_finalists(self._apply_guard(batch, report_stage), retests, report_progress)
            tested_count += len(batch)
            tested = list(filter(self.is_feasible, tested))
            comparisons = compare_designs(
                [finalist.verified for finalist in tested], self.options, self.worker_count, report_stage
            )
            finalists += [
                replace(finalist, comparison=comparison)
                for finalist, comparison in zip(tested, comparisons, strict=True)
                if not self.guard
                or comparison.get("point_load_capacity", 0) >= self.guard.min_ratio * self.guard.capacity
            ]
        return finalists

    def _apply_guard(self, individuals: Sequence[Individual], progress: Progress) -> list[Individual]:
        """Sweep the point load over every position. Repair an individual that fails, or else omit it."""
        guard, strategy = self.guard, self.strategy
        if guard is None:
            return list(individuals)
        worker_count = max(self.worker_count // len(individuals), 1)

        def check_individual(individual: Individual, report: TaskProgress) -> Individual | None:
            web = strategy.build_web(individual.variables)
            try:
                if isinstance(strategy, DesignSpaceStrategy):
                    design = strategy.decode_variables(individual.variables)
                    mass = web.mass if "mass" in self.options.resolved_objectives else self.limits.max_mass
                    design, demand = repair_point_load(
                        strategy.space,
                        design,
                        guard,
                        mass,
                        lambda: report(0),
                        is_exact=True,
                        worker_count=worker_count,
                    )
                    individual = replace(individual, variables=individual.variables | vars(design))
                    violations = strategy.space.compute_violations(design)
                else:
                    demand = guard.compute_demand(
                        web, lambda: report(0), is_exact=True, worker_count=worker_count
                    )
                    violations = compute_geometric_violations(web, self.limits)
            except SolveError:
                return None
            return None if violations or compute_demand_violation(demand) else individual

        stage = "Checking the point load"
        results = map_parallel(check_individual, individuals, self.worker_count, stage, progress)
        return [individual for individual in results if individual]

    def is_feasible(self, finalist: Finalist) -> bool:
        """Whether the response constraints hold both on average and unperturbed, and tautness."""
        design, original = finalist.verified, self.original
        return not (
            compute_response_violations(design.metrics, original.metrics, self.limits)
            or compute_response_violations(design.runs[0], original.runs[0], self.limits)
            or (self.limits.keeps_taut and not is_taut(design.web))
        )

    def is_improvement(self, finalist: Finalist) -> bool:
        """Whether `finalist` is better than the original in at least one objective."""
        objectives = self.options.resolved_objectives
        costs = compute_costs(finalist.verified.metrics, objectives)
        return bool((costs < compute_costs(self.original.metrics, objectives)).any())

    def select_front(self, finalists: Sequence[Finalist]) -> list[Finalist]:
        metrics = [finalist.verified.metrics for finalist in finalists]
        return [finalists[index] for index in find_nondominated(metrics, self.options.resolved_objectives)]
