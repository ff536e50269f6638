"""One gradient ascent of the guided search: its state between generations, and its steps."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import TYPE_CHECKING

import numpy as np

from webcore.arrays import Floats
from webcore.design.evaluation import (
    GRIP_SIMULATION,
    CancellationCheck,
    Metrics,
    compute_gains,
    compute_metrics,
)
from webcore.design.evolution import (
    Arrays,
    Offspring,
    stack_records,
)
from webcore.design.operators.point_load_repair import (
    apply_min_diameters,
    repair_point_load,
)
from webcore.design.operators.shape_update import move_nodes
from webcore.design.operators.size_update import project_diameters
from webcore.design.point_load import compute_demand_violation
from webcore.design.space import DesignVariables
from webcore.design.strategies import gradient_step
from webcore.design.strategies.gradient_step import AdamMoments
from webcore.mechanics.results import StrainResult
from webcore.mechanics.sensitivity import compute_sensitivity
from webcore.mechanics.strain_test import run_strain_test
from webcore.parameters.simulation import Simulation
from webcore.web import Web

if TYPE_CHECKING:
    from webcore.design.strategies.gradient import GradientSearch

TOPOLOGY_UPDATE_INTERVAL = 4
STEP_DECAY_STEPS = 60
"""Steps scale with (1 + step / STEP_DECAY_STEPS) ** -0.5 for any budget, so a run can be extended."""
POST_PEAK_FACTOR = 1.15
GRIP_MARGIN, GRIP_PENALTY_THRESHOLD, GRIP_PENALTY_WEIGHT = 0.03, 1.25, 0.5
SCREENING_STEP_SCALES = (1.0, 0.5, 2.0)


@dataclass(frozen=True, eq=False)
class AscentState:
    design: DesignVariables
    moments: AdamMoments
    grip_strength_ratio: float = 0.0
    """The last measured grip strength over its minimum; 0 before the first measurement."""
    step_scale: float = 1.0


def encode_ascents(ascents: Sequence[AscentState], step_count: int) -> Arrays:
    """Return the strategy state from which the next generation continues."""
    grip_records = [
        {"grip_strength_ratio": ascent.grip_strength_ratio, "step_scale": ascent.step_scale}
        for ascent in ascents
    ]
    return (
        stack_records("design", [vars(ascent.design) for ascent in ascents])
        | stack_records("moments", [vars(ascent.moments) for ascent in ascents])
        | stack_records("grip", grip_records)
        | {"step_count": step_count}
    )


class AscentRun:
    """The steps of one ascent in one generation."""

    def __init__(
        self,
        search: GradientSearch,
        ascent: AscentState,
        objective_weights: Floats,
        rng: np.random.Generator,
        check_cancelled: CancellationCheck,
        worker_count: int,
    ) -> None:
        self.search, self.space, self.limits = search, search.space, search.space.limits
        self.design, self.moments, self.step_scale = ascent.design, ascent.moments, ascent.step_scale
        self.objective_weights: dict[str, float] = dict(
            zip(search.objectives, objective_weights.tolist(), strict=True)
        )
        self.rng, self.check_cancelled, self.worker_count = rng, check_cancelled, worker_count
        self.mass = self.limits.max_mass
        self.grip_strength_ratio = ascent.grip_strength_ratio
        self.strain_limits: dict[str, float] = {}
        """Per test, `POST_PEAK_FACTOR` times the strain at the last peak."""
        self.best_iterate = -inf, self.design
        """The greatest score among the iterates that were tested completely, and its design."""

    def run_steps(self, completed_steps: int, step_count: int) -> tuple[AscentState, list[Offspring]]:
        recent_designs, initial_design = [], self.design
        for step in range(completed_steps, completed_steps + step_count):
            updates_topology = step % TOPOLOGY_UPDATE_INTERVAL == 0 and step > 0
            self._apply_step(self.step_scale / np.sqrt(1 + step / STEP_DECAY_STEPS), updates_topology)
            recent_designs.append(self.design)
        recent_designs = recent_designs[-max(min(step_count, (completed_steps + step_count) // 4), 1) :]
        mean_design = self.design
        if "move" in self.limits.edits:
            mean_offset = np.mean([design.nodes - mean_design.nodes for design in recent_designs], axis=0)
            mean_design = move_nodes(self.space, mean_design, mean_design.nodes + mean_offset)
        mean_log_diameter = np.mean(
            [
                np.where(design.present, design.target_log_diameter, mean_design.target_log_diameter)
                for design in recent_designs
            ],
            axis=0,
        )
        mean_design = project_diameters(self.space, mean_design, mean_log_diameter, self.mass)
        guard_violation = 0.0
        if guard := self.search.guard:
            mean_design, demand = repair_point_load(
                self.space, mean_design, guard, self.mass, self.check_cancelled
            )
            guard_violation = compute_demand_violation(demand)
            self.design = apply_min_diameters(self.space, self.design, mean_design.min_diameter)
            if demand.changes_verdict:
                self.design = initial_design
        offspring = [self._evaluate_design(mean_design, guard_violation)]
        mean_metrics, (best_score, best_design) = offspring[0][0], self.best_iterate
        # An iterate has continuous diameters, and no sweep of the point load.
        if not guard and not len(self.limits.stock) and best_score > self._compute_score(mean_metrics):
            offspring.append(self._evaluate_design(best_design, 0.0))
        grip_ratio = self.search.compute_grip_ratio(mean_metrics)
        return AscentState(self.design, self.moments, grip_ratio, self.step_scale), offspring

    def _compute_score(self, metrics: Metrics) -> float:
        """Return the weighted sum of the log gains."""
        gains = compute_gains(metrics, self.search.baseline, self.search.objectives)
        return float(np.log(gains.clip(min=1e-300)) @ list(self.objective_weights.values()))

    def _apply_step(self, step_scale: float, updates_topology: bool) -> None:
        space, edits = self.space, self.limits.edits
        previous_design, web = self.design, space.build_web(self.design)
        is_adding = updates_topology and "add" in edits
        web_with_candidates, absent = (
            gradient_step.add_candidate_threads(space, self.design, web)
            if is_adding
            else (web, np.zeros(0, np.int64))
        )
        derivatives = self._compute_derivatives(web, web_with_candidates)
        area_gradient, position_gradient, mass_multiplier = gradient_step.compute_reduced_gradients(
            space, self.design, web, derivatives
        )
        self.moments = self.moments.with_gradients(area_gradient, position_gradient)
        over_budget = web.length > self.limits.max_length or web.mass > self.limits.max_mass
        if "remove" in edits and (updates_topology or over_budget):
            self.design = gradient_step.prune_threads(space, self.design, self.moments, over_budget)
        if is_adding:
            insertion_gain = (derivatives[:, 0] / web_with_candidates.thread_mass / mass_multiplier - 1)[
                len(web.threads) :
            ]
            self.design, self.moments = gradient_step.insert_threads(
                space, self.design, self.moments, absent, insertion_gain
            )
        self.mass = self._compute_target_mass(web)
        step_scales = SCREENING_STEP_SCALES if self.search.surrogate else (1.0,)
        self.design = self._select_by_surrogate(
            [
                gradient_step.apply_gradient_step(
                    space, self.design, self.moments, step_scale * factor, self.mass
                )
                for factor in step_scales
            ]
        )
        guard = self.search.guard
        if guard and guard.changes_verdict(space.build_web(self.design), self.check_cancelled):
            self.design = project_diameters(
                space, previous_design, self.design.target_log_diameter, self.mass
            )

    def _compute_derivatives(self, web: Web, web_with_candidates: Web) -> Floats:
        search, weights = self.search, self._compute_sensitivity_weights()
        tested_web, result = self._run_truncated_test(
            web, search.simulation, is_complete=bool(weights.get("toughness"))
        )
        if weights.get("toughness"):
            score = self._compute_score(compute_metrics(web, result))
            if score > self.best_iterate[0]:
                self.best_iterate = score, self.design
        derivatives = compute_sensitivity(
            tested_web,
            web_with_candidates,
            result,
            weights,
            self.rng,
            self.check_cancelled,
            self.worker_count,
        )
        # Grip strength bounds the mass reduction, so the mass objective maximizes grip strength.
        mass_weight = self.objective_weights.get("mass", 0.0)
        if search.min_grip_strength and (
            mass_weight or self.grip_strength_ratio < GRIP_PENALTY_THRESHOLD * 1.1
        ):
            if result.test != "grip":
                tested_web, result = self._run_truncated_test(web, GRIP_SIMULATION, is_complete=False)
            self.grip_strength_ratio = result.strength / search.min_grip_strength
            penalty_factor = np.log(GRIP_PENALTY_THRESHOLD / max(self.grip_strength_ratio, 1e-3)) / np.log(
                GRIP_PENALTY_THRESHOLD
            )
            if weight := mass_weight or GRIP_PENALTY_WEIGHT * float(np.clip(penalty_factor, 0, 2)) ** 2:
                derivatives += compute_sensitivity(
                    tested_web,
                    web_with_candidates,
                    result,
                    {"strength": weight},
                    self.rng,
                    self.check_cancelled,
                    self.worker_count,
                )
        return derivatives

    def _run_truncated_test(
        self, web: Web, simulation: Simulation, is_complete: bool
    ) -> tuple[Web, StrainResult]:
        """Stop shortly after the peak unless `is_complete`: only toughness depends on the later breaks."""
        limit = web.strain_limit
        if not is_complete:
            web = replace(web, strain_limit=self.strain_limits.get(simulation.test, limit))
        result = self._run_test(web, simulation)
        self.strain_limits[simulation.test] = min(POST_PEAK_FACTOR * result.last_peak_strain, limit)
        return web, result

    def _run_test(self, web: Web, simulation: Simulation) -> StrainResult:
        return run_strain_test(web, simulation, lambda *_: self.check_cancelled(), self.worker_count)

    def _compute_sensitivity_weights(self) -> dict[str, float]:
        weights = Counter(
            {objective: weight for objective, weight in self.objective_weights.items() if objective != "mass"}
        )
        ductility = weights.pop("ductility", 0)
        weights.update({"toughness": ductility, "strength": -ductility})
        return dict(weights)

    def _compute_target_mass(self, web: Web) -> float:
        """Interpolate from the budget to the minimum that the grip limit allows, by the mass weight."""
        mass_weight, budget = self.objective_weights.get("mass", 0.0), self.limits.max_mass
        if not mass_weight:
            return budget
        min_mass = (
            web.mass * (1 + 4 * GRIP_MARGIN) / self.grip_strength_ratio
            if self.grip_strength_ratio
            else 1e-9 * budget
        )
        if self.search.min_grip_strength and not self.grip_strength_ratio:
            return budget
        return min(min_mass + (1 - mass_weight) * (budget - min_mass), budget)

    def _select_by_surrogate(self, designs: list[DesignVariables]) -> DesignVariables:
        """Return the best predicted design, or the first if any of `designs` has no prediction."""
        surrogate, scores = self.search.surrogate, []
        for design in designs:
            if surrogate is None or (prediction := surrogate(self.space.build_web(design))) is None:
                return designs[0]
            prediction = {objective: max(value, 1e-300) for objective, value in prediction.items()}
            scores.append(
                sum(
                    weight * np.log(prediction.get(objective, 1.0))
                    for objective, weight in self.objective_weights.items()
                )
            )
        return designs[int(np.argmax(scores))]

    def _evaluate_design(self, design: DesignVariables, guard_violation: float) -> Offspring:
        search, web = self.search, self.space.build_web(design)
        metrics = compute_metrics(web, self._run_test(web, search.simulation))
        if search.min_grip_strength and "grip_strength" not in metrics:
            metrics["grip_strength"] = self._run_test(web, GRIP_SIMULATION).strength
        return search.build_offspring(design, metrics, guard_violation)
