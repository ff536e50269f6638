"""The quick search: its first generation takes a few large steps, and any later ones are guided."""

import numpy as np

from webcore.arrays import Floats
from webcore.design.evaluation import CancellationCheck, compute_gains
from webcore.design.evolution import GenerationContext, OffspringBatch
from webcore.design.quick.ascent import STEP_COUNT
from webcore.design.quick.designer import (
    INITIAL_SIMULATION_COUNT,
    Designer,
    QuickDesign,
)
from webcore.design.strategies.ascent import GRIP_MARGIN, AscentState, encode_ascents
from webcore.design.strategies.gradient import GradientSearch
from webcore.design.strategies.gradient_step import AdamMoments
from webcore.errors import SolveError
from webcore.parallel import TaskProgress, map_parallel


class QuickSearch(GradientSearch):
    def generate_offspring(
        self, generation: GenerationContext, check_cancelled: CancellationCheck
    ) -> OffspringBatch:
        """The first generation counts each stretch test and each grip test as an evaluation."""
        if generation.state.generations:
            return super().generate_offspring(generation, check_cancelled)
        count = len(self.weight_vectors)
        designer = Designer.from_design(
            self.space, self.initial_design, self.guard, check_cancelled, self.worker_count
        )

        def create_design(
            task: tuple[Floats, np.random.Generator], report: TaskProgress
        ) -> QuickDesign | None:
            weights, rng = task
            try:
                return designer.create_design(
                    float(weights @ [objective == "toughness" for objective in self.objectives]),
                    (1 + GRIP_MARGIN) * self.min_grip_strength,
                    rng,
                    lambda: report(0),
                    max(self.worker_count // count, 1),
                )
            except SolveError:
                return None

        tasks = list(zip(self.weight_vectors, generation.rng.spawn(count), strict=True))
        results = map_parallel(create_design, tasks, self.worker_count, "", lambda *_: check_cancelled())
        moments, simulation_count = AdamMoments.zeros(self.space), INITIAL_SIMULATION_COUNT
        offspring, ascents = [], [AscentState(designer.stretch.design, moments)] * count
        for index, result in enumerate(results):
            simulation_count += result.simulation_count if result else STEP_COUNT
            if result is None:
                continue
            offspring.append(self.build_offspring(result.design, result.metrics, result.guard_violation))
            gains = compute_gains(result.metrics, self.baseline, self.objectives)
            # An ascent continues only from a feasible improvement, and otherwise from the initial design.
            if not offspring[-1][1] and np.prod(gains ** self.weight_vectors[index]) > 1:
                ascents[index] = AscentState(result.design, moments, self.compute_grip_ratio(result.metrics))
        return OffspringBatch(offspring, simulation_count, encode_ascents(ascents, STEP_COUNT))
