"""A search's time and evaluation limits, and its stall criterion."""

from dataclasses import dataclass
from math import inf
from typing import Self

from webcore.design.evolution import SearchState
from webcore.design.verification import find_nondominated
from webcore.mechanics.batch import estimate_cpu_seconds
from webcore.parameters.optimization import Optimization
from webcore.web import Web

DEFAULT_SECONDS, DEFAULT_EVALUATIONS = 120.0, 2000
STALL_EVALUATIONS = 150
RETEST_TIME_FACTOR = 2.0
"""Re-test time of a design relative to the original, whose diameters are more uniform."""
RETEST_BUDGET_FRACTION, MIN_FINALIST_COUNT = 0.25, 3
"""Re-tests that would exceed this fraction of a time budget cover fewer designs, down to this count."""
MIN_PROCESS_SECONDS = 40.0
"""Each worker process takes seconds to import the search and load its kernels, and the first generation
waits for it. Only a search of this duration on one core recovers that time."""


@dataclass(frozen=True)
class Budget:
    options: Optimization
    max_seconds: float
    max_evaluations: float

    @classmethod
    def from_options(cls, options: Optimization) -> Self:
        if options.time is None and options.evaluations is None:
            return cls(options, DEFAULT_SECONDS, DEFAULT_EVALUATIONS)
        return cls(options, options.time or inf, options.evaluations or inf)

    @property
    def finalist_count(self) -> int:
        """A single objective has one optimum; further finalists are fallbacks if its re-tests are worse."""
        if len(self.options.resolved_objectives) == 1:
            return min(self.options.designs, MIN_FINALIST_COUNT)
        return self.options.designs

    def compute_deadline(self, baseline_seconds: float) -> float:
        """Return when generations must stop, given the time that verifying the original took."""
        retest_seconds = RETEST_TIME_FACTOR * baseline_seconds
        if has_exact_ranking(self.options):
            return self.max_seconds - min(retest_seconds, self.max_seconds / 2)
        return self.max_seconds - max(
            min(self.finalist_count * retest_seconds, RETEST_BUDGET_FRACTION * self.max_seconds),
            min(MIN_FINALIST_COUNT * retest_seconds, self.max_seconds / 2),
        )

    def allows_generation(self, state: SearchState) -> bool:
        return state.evaluations < self.max_evaluations and not self._has_stalled(state)

    def _has_stalled(self, state: SearchState) -> bool:
        """Without an explicit budget, the quick search stops once feasible, and load sizing converges."""
        options, feasible = self.options, state.feasible_individuals
        if options.time or options.evaluations:
            return False
        if options.simulation.test != "load":
            return options.method == "quick" and bool(feasible)
        front = find_nondominated([member.metrics for member in feasible], options.resolved_objectives)
        if not front:
            return False
        return state.evaluations > 2 * max(feasible[index].index for index in front) + STALL_EVALUATIONS


def has_exact_ranking(options: Optimization) -> bool:
    """Whether the first feasible finalist is the best: under a load, re-tests do not change a mass."""
    return options.simulation.test == "load" and options.resolved_objectives == ("mass",)


def is_long_search(web: Web, options: Optimization) -> bool:
    """Whether both limits of the budget are long enough for worker processes to be faster than threads."""
    budget = Budget.from_options(options)
    # An evaluation is a simulation and its gradient.
    evaluation_seconds = 2 * estimate_cpu_seconds([web], options.simulation)
    return min(budget.max_evaluations * evaluation_seconds, budget.max_seconds) >= MIN_PROCESS_SECONDS
