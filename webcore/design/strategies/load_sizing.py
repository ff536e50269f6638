"""The default search under the load test: fully stressed design, then a local search over rope sizes."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from webcore.arrays import Floats
from webcore.design.constraints import find_nearest_thread
from webcore.design.drop_requirement import (
    check_drop_feasibility,
    compute_drop_ratios,
    evaluate_drop,
    get_min_drop_safety_factor,
)
from webcore.design.evaluation import (
    CancellationCheck,
    Individual,
    Metrics,
    compute_costs,
    compute_metrics,
)
from webcore.design.evolution import NO_VARIABLES, Arrays, GenerationContext, Offspring, OffspringBatch
from webcore.design.operators.load_mutation import (
    compute_required_diameters,
    mutate_geometry,
    mutate_sizes,
    reallocate_stock,
    resize_fully_stressed,
)
from webcore.design.operators.size_update import project_diameters
from webcore.design.space import DesignSpace, DesignSpaceStrategy, DesignVariables
from webcore.design.strategies.active_set import GoverningPositions, select_critical_threads
from webcore.design.verification import VerifiedDesign, perturb_nodes
from webcore.design.violations import compute_response_violations
from webcore.errors import InputError, SolveError
from webcore.mechanics.load_test import run_load_test
from webcore.mechanics.loading.loads import SNAP_DISTANCE
from webcore.parallel import TaskProgress, map_parallel
from webcore.parameters.optimization import Optimization
from webcore.web import Web

POPULATION_SIZE, OFFSPRING_COUNT = 16, 6
CONSTRAINT_MARGIN = 0.004
"""Limits are cleared by the load test's discretization error, so that they hold on a finer subdivision."""
SAFETY_FACTOR_MARGIN = 0.006
"""An additional fraction for the safety factor, whose worst load position is also approximate."""
INFEASIBILITY_THRESHOLD = 0.25
"""If the largest diameters violate a limit by this fraction, the search is not started."""
MAX_PROPOSAL_COUNT = 20
"""Mutations that are drawn to find one child worth a simulation."""
MAX_REPAIR_COUNT = 2
MAX_HISTORY_LENGTH = 4096
ACTIVE_ROPE_COUNT = 12
"""A child is screened at the load positions that govern this many of its ropes."""
NEAR_CRITICAL_FRACTION = 0.85
"""Perturbed copies are solved for threads above this fraction of peak utilisation."""


@dataclass(frozen=True, eq=False)
class _Evaluation:
    design: DesignVariables
    metrics: Metrics
    violation: float
    utilization: Floats
    """Per ground-structure thread."""
    positions: GoverningPositions | None
    """None if only an active set was solved. Such a design never joins the population."""
    drop_positions: Floats | None = None


class LoadSizingSearch(DesignSpaceStrategy):
    population_size, bounds = POPULATION_SIZE, NO_VARIABLES

    def __init__(
        self,
        space: DesignSpace,
        initial_design: DesignVariables,
        options: Optimization,
        baseline: Metrics,
        worker_count: int,
    ) -> None:
        super().__init__(space)
        self.initial_design, self.baseline, self.worker_count = initial_design, baseline, worker_count
        self.options, self.objectives, self.simulation = (
            options,
            options.resolved_objectives,
            options.simulation,
        )
        self.static_simulation = self.simulation.model_copy(update={"push_to_failure": False})
        self.has_moving_load = any(case.moving for case in self.simulation.cases)
        self.impact = options.build_impact()

    def generate_offspring(
        self, generation: GenerationContext, check_cancelled: CancellationCheck
    ) -> OffspringBatch:
        state = generation.state
        population, history = state.population, [int(key) for key in state.strategy_state.get("history", ())]
        candidates: list[tuple[DesignVariables, Individual | None]] = []
        if population:
            parents = generation.select_parents(OFFSPRING_COUNT)
            if len(self.objectives) == 1:
                best = min(
                    population,
                    key=lambda individual: (
                        individual.constraint_violation,
                        compute_costs(individual.metrics, self.objectives)[0],
                    ),
                )
                parents[::2] = [best] * len(parents[::2])
            for parent in parents:
                if child := self._propose_child(parent, generation, history):
                    candidates.append((child, parent))
                    history.append(_hash_design(child))
        else:
            initial = {
                _hash_design(design): design for design in self._build_initial_designs(check_cancelled)
            }
            candidates, history = [(design, None) for design in initial.values()], list(initial)

        def evaluate_candidate(
            candidate: tuple[DesignVariables, Individual | None], report: TaskProgress
        ) -> Offspring | None:
            try:
                worker_count = max(self.worker_count // len(candidates), 1)
                return self._evaluate_and_repair(
                    *candidate, population, history, lambda: report(0), worker_count
                )
            except SolveError:
                return None

        results = map_parallel(
            evaluate_candidate, candidates, self.worker_count, "", lambda *_: check_cancelled()
        )
        offspring = {_hash_design(self.decode_variables(result[2])): result for result in results if result}
        strategy_state = {"history": np.array([*history, *offspring][-MAX_HISTORY_LENGTH:], np.int64)}
        return OffspringBatch(list(offspring.values()), OFFSPRING_COUNT if population else 1, strategy_state)

    def _build_initial_designs(self, check_cancelled: CancellationCheck) -> list[DesignVariables]:
        """The start, and the largest explicit diameter throughout if the start violates a limit."""
        space, limits = self.space, self.space.limits
        if not (limits.constraints.stock or limits.constraints.max_diameter):
            return [self.initial_design]
        largest = np.where(space.keeps_diameter, self.initial_design.diameter, limits.max_diameter)
        if not limits.edits - {"resize", "remove"} and not space.locked.any():
            self._check_feasibility(
                space.build_web(replace(self.initial_design, diameter=largest)), check_cancelled
            )
        if not compute_response_violations(self.baseline, self.baseline, limits, CONSTRAINT_MARGIN):
            return [self.initial_design]
        return [self.initial_design, project_diameters(space, self.initial_design, np.log(largest))]

    def _check_feasibility(self, web: Web, check_cancelled: CancellationCheck) -> None:
        """Raise an `InputError` if `web`, at the largest diameters, is far from a limit without weight."""
        limits, weightless = (
            self.space.limits,
            self.static_simulation.model_copy(update={"self_weight": False}),
        )
        if self.impact:
            check_drop_feasibility(web, self.impact, limits.constraints, check_cancelled, self.worker_count)
        if not weightless.cases:
            return
        result = run_load_test(web, weightless, lambda *_: check_cancelled(), self.worker_count)
        if result.changes:
            return
        metrics = compute_metrics(web, result)
        violations = compute_response_violations(metrics, self.baseline, limits)
        for constraint, response in (
            (
                "min_safety_factor",
                f"safety factor is {result.safety_factor:.3g}, not {limits.min_safety_factor:g}",
            ),
            ("max_sag", f"sag is {result.sag:.3g} m"),
        ):
            if violations.get(constraint, 0) > INFEASIBILITY_THRESHOLD:
                diameter = f"{limits.max_diameter * 1e3:.3g} mm"
                raise InputError(
                    f"{constraint} cannot be met: with every rope at {diameter}, the {response}.", constraint
                )

    def _propose_child(
        self, parent: Individual, generation: GenerationContext, history: Sequence[int]
    ) -> DesignVariables | None:
        for attempt in range(MAX_PROPOSAL_COUNT):
            child = self._mutate_parent(parent, generation, attempt / MAX_PROPOSAL_COUNT)
            if self._is_candidate(child, generation.state.population, history):
                return child
        return None

    def _is_candidate(
        self, design: DesignVariables, population: Sequence[Individual], history: Sequence[int]
    ) -> bool:
        """Whether `design` is new, still carries each point load where it was, and may improve the front."""
        if _hash_design(design) in history:
            return False
        web, original = self.space.build_web(design), self.space.limits.original
        for point in (load.at for case in self.simulation.cases for load in case.points):
            shift = find_nearest_thread(web, point)[1] - find_nearest_thread(original, point)[1]
            if np.linalg.norm(shift) > SNAP_DISTANCE * max(original.box.size):
                return False
        return self.objectives != ("mass",) or not self._is_dominated({"mass": web.mass}, 0, population)

    def _is_dominated(self, metrics: Metrics, violation: float, population: Sequence[Individual]) -> bool:
        if violation:
            return any(individual.constraint_violation <= violation for individual in population)
        cost = compute_costs(metrics, self.objectives)
        return any(
            individual.constraint_violation == 0
            and (compute_costs(individual.metrics, self.objectives) <= cost).all()
            for individual in population
        )

    def _mutate_parent(
        self, parent: Individual, generation: GenerationContext, exploration: float
    ) -> DesignVariables:
        design, space, rng = self.decode_variables(parent.variables), self.space, generation.rng
        utilization = self._compute_rope_maxima(parent.variables["utilization"])
        other_edits = sorted(space.limits.edits - {"resize"})
        if other_edits and ("resize" not in space.limits.edits or rng.random() < 0.3):
            design = mutate_geometry(space, design, str(rng.choice(other_edits)), utilization, rng)
            return project_diameters(space, design, np.log(design.diameter))
        stress_ratio = self._compute_stress_ratio(utilization)
        sag_ratio = parent.metrics["sag"] / (space.limits.constraints.max_sag or np.inf)
        drop_ratios = compute_drop_ratios(parent.metrics, space.limits.constraints)
        sag_ratio = max(sag_ratio, drop_ratios.get("max_drop_clearance", 0))
        if rng.random() > max(0.25, 1 - generation.state.generations / 12) * (1 - exploration):
            has_stock_choice = len(space.limits.stock) and (design.present & ~space.keeps_diameter).any()
            if (
                has_stock_choice
                and not parent.constraint_violation
                and self.objectives == ("mass",)
                and rng.random() < 0.5
            ):
                max_mass = min(
                    individual.metrics["mass"]
                    for individual in generation.state.population
                    if not individual.constraint_violation
                )
                log_diameter = reallocate_stock(
                    space, design, stress_ratio, sag_ratio, max_mass, exploration, rng
                )
            else:
                log_diameter = mutate_sizes(
                    space, design, utilization, not parent.constraint_violation, exploration, rng
                )
            return project_diameters(space, design, log_diameter)
        # A flat net's sag goes with the cube root of the ropes' area, and a curved one's with the area.
        sag_factor = sag_ratio ** rng.uniform(1, 3)
        area_factor = max(stress_ratio.max(), sag_factor) * rng.lognormal(0, 0.05)
        if self.objectives != ("mass",):
            area_factor = max(area_factor, rng.lognormal(0, 0.5))
        return project_diameters(
            space, design, resize_fully_stressed(space, design, stress_ratio, area_factor, rng)
        )

    def _compute_rope_maxima(self, values: Floats) -> Floats:
        return self.space.max_by_rope(values, np.ones(len(values), dtype=bool))

    def _compute_stress_ratio(self, utilization: Floats) -> Floats:
        return (
            utilization
            * self.space.limits.min_safety_factor
            * (1 + 2 * CONSTRAINT_MARGIN + SAFETY_FACTOR_MARGIN)
        )

    def _evaluate_and_repair(
        self,
        design: DesignVariables,
        parent: Individual | None,
        population: Sequence[Individual],
        history: Sequence[int],
        check_cancelled: CancellationCheck,
        worker_count: int,
    ) -> Offspring | None:
        """Enlarge overstressed ropes and try again. Return the last attempt that had a full sweep, if any."""
        variables, offspring = parent.variables if parent else None, None
        for _ in range(MAX_REPAIR_COUNT + 1):
            evaluation = self._screen_design(design, variables, check_cancelled) if variables else None
            if not (evaluation and self._is_dominated(evaluation.metrics, evaluation.violation, population)):
                evaluation = self._evaluate_design(design, population, check_cancelled, worker_count)
                variables = (
                    vars(design) | vars(evaluation.positions) | {"utilization": evaluation.utilization}
                )
                if evaluation.drop_positions is not None:
                    variables["drop_positions"] = evaluation.drop_positions
                offspring = evaluation.metrics, evaluation.violation, variables
            if not evaluation.violation or not parent:
                break
            stress_ratio = self._compute_stress_ratio(self._compute_rope_maxima(evaluation.utilization))
            # Enlarged ropes attract load, so the stress ratio is overcorrected.
            required = compute_required_diameters(self.space, design, stress_ratio**1.3)
            repaired = project_diameters(self.space, design, np.log(np.maximum(design.diameter, required)))
            if np.allclose(repaired.diameter, design.diameter, rtol=1e-9, atol=0):
                break
            if not self._is_candidate(repaired, population, history):
                break
            design = repaired
        return offspring

    def _screen_design(
        self, design: DesignVariables, parent: Arrays, check_cancelled: CancellationCheck
    ) -> _Evaluation | None:
        """Solve the parent's governing positions only, for lower bounds on tension, sag and reaction."""
        has_same_geometry = all(
            np.array_equal(parent[name], vars(design)[name]) for name in ("nodes", "present")
        )
        if (
            not (self.has_moving_load or self.impact)
            or self.simulation.push_to_failure
            or not has_same_geometry
        ):
            return None
        predicted_utilization = parent["utilization"] * (parent["diameter"] / design.diameter) ** 2
        governing = GoverningPositions(*(parent[field.name] for field in fields(GoverningPositions)))
        positions = governing.select_positions(
            select_critical_threads(predicted_utilization, self.space.rope_index, ACTIVE_ROPE_COUNT)
        )
        web = self.space.build_web(design)
        result = run_load_test(web, self.simulation, lambda *_: check_cancelled(), moving_positions=positions)
        metrics, utilization = compute_metrics(web, result), np.zeros(len(design.present))
        utilization[design.present] = result.utilisation
        evaluation = _Evaluation(design, metrics, self._compute_violation(design, metrics), utilization, None)
        return self._add_drop(evaluation, web, check_cancelled, 1, parent.get("drop_positions"))

    def _evaluate_design(
        self,
        design: DesignVariables,
        population: Sequence[Individual],
        check_cancelled: CancellationCheck,
        worker_count: int,
    ) -> _Evaluation:
        """Run the full load test. A design that would join the front must also hold with perturbed nodes.

        A fully stressed net is slightly less safe however its nodes move, and would fail the final re-tests.
        """
        web = self.space.build_web(design)
        result = run_load_test(
            web, self.simulation, lambda *_: check_cancelled(), worker_count, stops_at_first_break=True
        )
        metrics, utilization = compute_metrics(web, result), np.zeros(len(design.present))
        utilization[design.present] = result.utilisation
        governing = GoverningPositions.from_result(result, design.present)
        violation = self._compute_violation(design, metrics)
        if not violation and not self._is_dominated(metrics, 0, population):
            threads = np.flatnonzero(utilization >= NEAR_CRITICAL_FRACTION * utilization.max())
            positions, results = governing.select_positions(threads), [replace(result, first_break=None)]
            for index in range(self.options.retests):
                perturbed_web = perturb_nodes(web, self.options, index + 1)
                results.append(
                    run_load_test(
                        perturbed_web,
                        self.static_simulation,
                        lambda *_: check_cancelled(),
                        worker_count,
                        moving_positions=positions,
                    )
                )
            mean_metrics = VerifiedDesign(web, None, [compute_metrics(web, run) for run in results]).metrics
            if violation := self._compute_violation(design, mean_metrics):
                utilization[design.present] = np.max([run.utilisation for run in results], axis=0)
        evaluation = _Evaluation(design, metrics, violation, utilization, governing)
        return self._add_drop(evaluation, web, check_cancelled, worker_count)

    def _add_drop(
        self,
        evaluation: _Evaluation,
        web: Web,
        check_cancelled: CancellationCheck,
        worker_count: int,
        positions: Floats | None = None,
    ) -> _Evaluation:
        """Include the required drop, with its utilization scaled to the static safety factor."""
        if self.impact is None:
            return evaluation
        design, limits = evaluation.design, self.space.limits
        drop = evaluate_drop(web, self.impact, check_cancelled, worker_count, positions)
        metrics, utilization = evaluation.metrics | drop.metrics, evaluation.utilization.copy()
        scale = get_min_drop_safety_factor(limits.constraints) / limits.min_safety_factor
        utilization[design.present] = np.maximum(utilization[design.present], scale * drop.utilization)
        violation = max(evaluation.violation, self._compute_violation(design, metrics))
        return _Evaluation(
            design, metrics, violation, utilization, evaluation.positions, drop.governing_positions
        )

    def _compute_violation(self, design: DesignVariables, metrics: Metrics) -> float:
        limits = self.space.limits
        metrics = metrics | {"safety_factor": metrics["safety_factor"] / (1 + SAFETY_FACTOR_MARGIN)}
        violations = self.space.compute_violations(design)
        return sum(
            (
                violations | compute_response_violations(metrics, self.baseline, limits, CONSTRAINT_MARGIN)
            ).values()
        )


def _hash_design(design: DesignVariables) -> int:
    digest = hashlib.blake2b(
        design.nodes.tobytes() + (design.diameter * design.present).tobytes(), digest_size=7
    )
    return int.from_bytes(digest.digest())
