"""The default search under the stretch, grip and shear tests.

Each ascent follows the gradient of one weighted sum of the objectives and accepts every step: progressive
failure is chaotic, so accepting only improvements would select for noise. Each generation passes the mean
of every ascent's last iterates to NSGA-II, and its best iterate if that is better. One more ascent restarts
from a parent that NSGA-II selects, with random weights, to fill gaps in the front; under a time budget alone,
spare cores run more restarts. For some generations, an ascent from `build_path_design` replaces one restart.
"""

from functools import partial
from math import inf
from operator import itemgetter

import numpy as np

from webcore.arrays import Floats
from webcore.design.budget import is_long_search
from webcore.design.evaluation import (
    CancellationCheck,
    Metrics,
    Surrogate,
)
from webcore.design.evolution import (
    NO_VARIABLES,
    GenerationContext,
    Offspring,
    OffspringBatch,
    unstack_records,
)
from webcore.design.operators.point_load_repair import (
    apply_min_diameters,
    compute_min_diameters,
)
from webcore.design.point_load import PointLoadGuard
from webcore.design.space import DesignSpace, DesignSpaceStrategy, DesignVariables
from webcore.design.strategies.ascent import GRIP_MARGIN, AscentRun, AscentState, encode_ascents
from webcore.design.strategies.gradient_step import AdamMoments
from webcore.design.strategies.load_paths import allows_path_design, build_path_design
from webcore.design.violations import compute_response_violations
from webcore.errors import SolveError
from webcore.parallel import TaskProgress, map_parallel
from webcore.parameters.optimization import Optimization

POPULATION_SIZE = 24
MAX_STEPS, THREAD_STEP_BUDGET = 12, 12_000
"""Steps per generation: at most `THREAD_STEP_BUDGET` / thread count, so that a time budget can be met."""
INITIAL_STEPS = 3
"""The first generations are shorter, so that a front is available early."""
COSTLY_SWEEP_THREAD_COUNT, COSTLY_SWEEP_STEPS = 250, 24
"""On larger webs the guard's sweep costs more than this many steps, so every generation takes as many."""
SECONDARY_WEIGHT = 0.1
PATH_ASCENT_STEPS, PATH_STEP_SCALE = range(24, 96), 0.35
"""A short search skips that ascent's set-up. Its start is near an optimum, so its steps are short."""
CORES_PER_ASCENT, THREADS_PER_ASCENT = 2, 3
"""With a thread per axis, an ascent keeps about two cores busy."""


class GradientSearch(DesignSpaceStrategy):
    population_size, bounds = POPULATION_SIZE, NO_VARIABLES

    def __init__(
        self,
        space: DesignSpace,
        initial_design: DesignVariables,
        options: Optimization,
        baseline: Metrics,
        surrogate: Surrogate | None,
        worker_count: int,
        guard: PointLoadGuard | None = None,
    ) -> None:
        super().__init__(space)
        self.guard = guard
        self.initial_design, self.baseline = initial_design, baseline
        self.surrogate, self.worker_count = surrogate, worker_count
        self.objectives, self.simulation = options.resolved_objectives, options.simulation
        self.step_count = int(np.clip(THREAD_STEP_BUDGET // len(space.limits.original.threads), 2, MAX_STEPS))
        self.min_grip_strength = space.limits.min_grip_ratio * baseline.get("grip_strength", 0.0)
        self.weight_vectors = _build_weight_vectors(options)
        is_stretched = self.simulation.test == "stretch" and "strength" in self.objectives
        self.uses_paths = is_stretched and not guard and allows_path_design(space)
        # Toughness converges slowest. With a core per ascent, more steps would only leave cores idle.
        is_core_limited = worker_count < len(self.weight_vectors) and not options.evaluations
        self.extended_ascent = (
            self.objectives.index("toughness") if is_core_limited and "toughness" in self.objectives else None
        )
        self.restart_count = 1
        if options.time and not options.evaluations:
            self.restart_count = max(worker_count // CORES_PER_ASCENT - len(self.weight_vectors), 1)
        self.uses_processes = surrogate is None and is_long_search(space.limits.original, options)

    def generate_offspring(
        self, generation: GenerationContext, check_cancelled: CancellationCheck
    ) -> OffspringBatch:
        state, zero_moments = generation.state, AdamMoments.zeros(self.space)
        records = zip(
            *(unstack_records(group, state.strategy_state) for group in ("design", "moments", "grip")),
            strict=True,
        )
        ascents = [
            AscentState(DesignVariables(**design_record), AdamMoments(**moments_record), **grip_record)
            for design_record, moments_record, grip_record in records
        ]
        restart_state = AscentState(self.initial_design, zero_moments)
        if self.guard and not state.population:
            web = self.space.build_web(self.initial_design)
            demand = self.guard.compute_demand(web, check_cancelled, worker_count=self.worker_count)
            bounds = compute_min_diameters(self.space, self.initial_design, demand.ratio)
            restart_state = AscentState(
                apply_min_diameters(self.space, self.initial_design, bounds), zero_moments
            )
        ascents = ascents or [restart_state] * len(self.weight_vectors)
        completed_steps = int(state.strategy_state.get("step_count", 0))
        has_tried_paths = bool(state.strategy_state.get("has_tried_paths", False))
        if completed_steps not in PATH_ASCENT_STEPS:
            ascents = ascents[: len(self.weight_vectors)]
        elif self.uses_paths and not has_tried_paths:
            has_tried_paths = True
            start = build_path_design(
                self.space, self.initial_design, self.min_grip_strength, check_cancelled
            )
            ascents += [AscentState(start, zero_moments, step_scale=PATH_STEP_SCALE)] if start else []
        restart_states = [restart_state] * self.restart_count
        if state.population:
            restart_states = [
                AscentState(
                    self.decode_variables(parent.variables),
                    zero_moments,
                    self.compute_grip_ratio(parent.metrics),
                )
                for parent in generation.select_parents(self.restart_count)
            ]
        fallback_state = restart_states[0]
        random_weights = generation.rng.dirichlet(np.ones(len(self.objectives)), self.restart_count)
        weight_vectors = [*self.weight_vectors, *random_weights]
        if len(ascents) > len(self.weight_vectors):
            restart_states.pop()
            get_strength_weight = itemgetter(self.objectives.index("strength"))
            weight_vectors[len(self.weight_vectors)] = max(self.weight_vectors, key=get_strength_weight)
        step_factors = [1 + (index == self.extended_ascent) for index in range(len(weight_vectors))]
        rngs = generation.rng.spawn(len(weight_vectors))
        tasks = list(zip(step_factors, [*ascents, *restart_states], weight_vectors, rngs, strict=True))

        step_count = min(max(completed_steps, INITIAL_STEPS), self.step_count)
        if self.guard and len(self.space.limits.original.threads) > COSTLY_SWEEP_THREAD_COUNT:
            step_count = COSTLY_SWEEP_STEPS
        thread_count = (
            THREADS_PER_ASCENT if self.restart_count > 1 else max(self.worker_count // len(tasks), 1)
        )
        # The first ascent is usually the fastest, so it is scheduled last. A surrogate is not picklable.
        *other_results, first_result = map_parallel(
            partial(self._run_ascent, completed_steps, step_count, thread_count),
            [*tasks[1:], tasks[0]],
            self.worker_count,
            "",
            lambda *_: check_cancelled(),
            estimated_seconds=inf if self.uses_processes else 0,
        )
        results = [first_result, *other_results]
        next_states = [result[0] if result else fallback_state for result in results[: len(ascents)]]
        offspring = [individual for result in results if result for individual in result[1]]
        return OffspringBatch(
            offspring,
            sum(step_factors) * step_count + max(len(offspring), len(tasks)),
            encode_ascents(next_states, completed_steps + step_count) | {"has_tried_paths": has_tried_paths},
        )

    def _run_ascent(
        self,
        completed_steps: int,
        step_count: int,
        thread_count: int,
        task: tuple[int, AscentState, Floats, np.random.Generator],
        report: TaskProgress,
    ) -> tuple[AscentState, list[Offspring]] | None:
        try:
            run = AscentRun(self, *task[1:], lambda: report(0), thread_count)
            return run.run_steps(task[0] * completed_steps, task[0] * step_count)
        except SolveError:
            return None

    def build_offspring(self, design: DesignVariables, metrics: Metrics, guard_violation: float) -> Offspring:
        violations = self.space.compute_violations(design)
        violations |= compute_response_violations(metrics, self.baseline, self.space.limits, GRIP_MARGIN)
        variables = vars(design) | {"guard_violation": guard_violation}
        return metrics, sum(violations.values()) + guard_violation, variables

    def compute_grip_ratio(self, metrics: Metrics) -> float:
        return metrics["grip_strength"] / self.min_grip_strength if self.min_grip_strength else 0.0


def _build_weight_vectors(options: Optimization) -> list[Floats]:
    """Return one weight vector per objective and, for several objectives, the uniform one."""
    if (balance := options.balance) is not None:
        return [np.where(np.array(options.resolved_objectives) == "toughness", balance, 1 - balance)]
    count = len(options.resolved_objectives)
    corners = np.eye(count)
    for corner, objective in zip(corners, options.resolved_objectives, strict=True):
        # A secondary weight does not reduce toughness, and prevents ductility from minimizing strength.
        if objective in ("toughness", "ductility") and count > 1:
            corner[:] = np.where(corner, 1 - SECONDARY_WEIGHT, SECONDARY_WEIGHT / (count - 1))
    return [*corners, np.full(count, 1 / count)] if count > 1 else list(corners)
