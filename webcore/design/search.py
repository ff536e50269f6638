"""The main loop of a design search."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from webcore.design.budget import Budget
from webcore.design.checkpoint import Checkpoint
from webcore.design.comparison import compare_designs
from webcore.design.constraints import ResolvedConstraints
from webcore.design.evaluation import Surrogate, compute_gains
from webcore.design.evolution import GenerationContext, SearchState
from webcore.design.feasibility import build_infeasibility_error, check_baseline
from webcore.design.finalists import Finalist, FinalistVerifier
from webcore.design.point_load import PointLoadGuard
from webcore.design.strategies.factory import create_strategy
from webcore.design.verification import find_nondominated, select_designs, verify_designs
from webcore.design.violations import compute_geometric_violations, compute_response_violations
from webcore.devices import Device
from webcore.errors import InputError
from webcore.parameters.optimization import MINIMIZED_OBJECTIVES, PAPER_METHODS, Optimization
from webcore.progress import Progress, ignore_progress
from webcore.runs import Run
from webcore.web import Web, require_no_struts

CHECKPOINT_SECONDS = 2.0


class _GenerationTimeout(Exception):
    pass


class Search:
    """The constructor simulates the original and resumes from the checkpoint in `run`, if any."""

    def __init__(
        self,
        web: Web,
        options: Optimization,
        run: Run,
        surrogate: Surrogate | None = None,
        worker_count: int = 1,
        progress: Progress = ignore_progress,
        clock: Callable[[], float] = time.monotonic,
        device: Device = "auto",
    ) -> None:
        require_no_struts(web, "The design search")
        self.options, self.run, self.progress = options, run, progress
        self.objectives, self.budget = options.resolved_objectives, Budget.from_options(options)
        self._clock, self._start_time = clock, clock()
        self._has_predicted_metrics = surrogate is not None and options.method in PAPER_METHODS
        (self.original,) = verify_designs(
            [web], options, options.retests, worker_count, "Testing the original", progress, device
        )
        check_baseline(self.original, options)
        self.base_metrics = self.original.metrics
        self.limits = ResolvedConstraints.from_options(web, options)
        (self.base_comparison,) = compare_designs([self.original], options, worker_count, progress)
        self.guard = self._create_guard(worker_count)
        self._deadline = self.budget.compute_deadline(clock() - self._start_time)
        self.violations = tuple(
            compute_geometric_violations(web, self.limits)
            | compute_response_violations(self.base_metrics, self.base_metrics, self.limits)
        )
        if self.guard and self.guard.min_ratio > 1:
            self.violations += ("min_point_load_ratio",)
        if options.simulation.test == "load" and "mass" not in self.objectives and not self.violations:
            self.limits = replace(self.limits, max_mass=options.constraints.max_mass or web.mass)
        self.strategy = create_strategy(
            self.limits, options, self.original, surrogate, worker_count, self.guard, device
        )
        self._verifier = FinalistVerifier(
            options, self.strategy, self.limits, self.original, worker_count, self.guard, device
        )
        self.checkpoint = Checkpoint.from_run(run, self.budget.max_evaluations)
        self._resumed_seconds = self.checkpoint.seconds

    @property
    def state(self) -> SearchState:
        return self.checkpoint.state

    @property
    def seconds(self) -> float:
        """Elapsed time, including that before a resume."""
        return self._resumed_seconds + self._clock() - self._start_time

    @property
    def original_finalist(self) -> Finalist:
        return Finalist(self.original, {}, 0, self.base_comparison)

    @property
    def max_seconds(self) -> float:
        return self.budget.max_seconds

    def run_generations(self, on_checkpoint: Callable[[], None] = lambda: None) -> None:
        """Run at least one generation, and continue until the budget is exhausted."""
        next_save, duration = 0.0, 0.0
        try:
            with suppress(_GenerationTimeout):
                while not self.state.generations or (
                    self.budget.allows_generation(self.state) and self.seconds + duration / 2 < self._deadline
                ):
                    start = self.seconds
                    self._run_generation(min(max(self._deadline, start + 1.5 * duration), self.max_seconds))
                    duration = self.seconds - start
                    if (save_start := self.seconds) >= next_save:
                        self.checkpoint.save(self.run, self.seconds)
                        on_checkpoint()
                        next_save = self.seconds + max(CHECKPOINT_SECONDS, 20 * (self.seconds - save_start))
        finally:
            self.checkpoint.save(self.run, self.seconds)

    def get_current_front(self, with_curves: bool = False) -> list[Finalist]:
        """Return the front without re-tests. Predicted metrics are replaced by simulated ones."""
        selection = select_designs(
            self.state.population, self.base_metrics, self.objectives, self.options.designs
        )
        indices = find_nondominated([individual.metrics for individual in selection], self.objectives)
        front = [selection[index] for index in indices]
        if with_curves or self._has_predicted_metrics:
            return self._verifier.select_front(self._verifier.simulate_finalists(front))
        return [self._verifier.build_finalist(individual) for individual in front]

    def verify_front(self) -> list[Finalist]:
        """Return the re-tested front, whose designs meet every constraint unperturbed and on average."""
        verifier = self._verifier
        selection = select_designs(
            self.state.population, self.base_metrics, self.objectives, self.budget.finalist_count
        )
        finalists = verifier.retest_until_deadline(
            selection, lambda: self.seconds, self.max_seconds, self.progress
        )
        if not self.violations and (self.options.method not in PAPER_METHODS or not finalists):
            finalists = list(filter(verifier.is_improvement, finalists)) or [self.original_finalist]
        if not finalists:
            raise build_infeasibility_error(
                self.state, self.strategy, self.limits, self.base_metrics, self.violations
            )
        return verifier.select_front(finalists)

    def _create_guard(self, worker_count: int) -> PointLoadGuard | None:
        """A web without anchors, or one that fails under its own weight, has no capacity to preserve."""
        web, min_ratio = self.original.web, self.limits.min_point_load_ratio
        if not min_ratio or not web.anchors[web.degree > 0].any():
            return None
        capacity = self.base_comparison.get("point_load_capacity")
        if capacity is None:
            raise InputError(
                "The load test fails on the original, so its capacity under a point load is unknown. "
                "Run `webcore simulate --test load` for the cause, or set min_point_load_ratio to 0.",
                "min_point_load_ratio",
            )
        if not capacity:
            return None
        return PointLoadGuard.from_web(
            web, capacity, min_ratio, lambda: self.progress("Testing the original", 0, 0), worker_count
        )

    def _run_generation(self, abort_seconds: float) -> None:
        """Advance the checkpoint. Any generation but the first is discarded after `abort_seconds`."""
        stage, state = self._describe_stage(), self.state

        def check_cancelled() -> None:
            fraction = max(state.evaluations / self.budget.max_evaluations, self.seconds / self._deadline)
            self.progress(stage, min(fraction, 1.0), 1.0)
            if state.generations and self.seconds > abort_seconds:
                raise _GenerationTimeout

        check_cancelled()
        generation = GenerationContext(state, self.strategy, self.objectives, self.options.seed)
        batch = self.strategy.generate_offspring(generation, check_cancelled)
        self.checkpoint.advance(generation.compute_next_state(batch), batch.records)

    def _describe_stage(self) -> str:
        gains = [
            compute_gains(individual.metrics, self.base_metrics, self.objectives)
            for individual in self.state.feasible_individuals
        ]
        if not gains:
            return "Searching"
        labels = (
            f"{objective} x{1 / gain if objective in MINIMIZED_OBJECTIVES and gain else gain:.2f}"
            for objective, gain in zip(self.objectives, np.max(gains, axis=0), strict=True)
        )
        source = "predicted or simulated" if self._has_predicted_metrics else "simulated"
        return f"Searching, best {source} so far: {', '.join(labels)}".replace("_", " ")
