"""The paper's search: NSGA-II chooses Va, Vb and Vc of node addition or cube composition."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.design.constraints import ROUNDING_TOLERANCE, ResolvedConstraints
from webcore.design.evaluation import CancellationCheck, Metrics, Surrogate, compute_metrics
from webcore.design.evolution import Arrays, GenerationContext, Offspring, OffspringBatch
from webcore.design.violations import compute_geometric_violations
from webcore.devices import Device
from webcore.errors import InputError, SolveError
from webcore.generators import cube_composition, edits, node_addition
from webcore.mechanics.batch import try_strain_tests
from webcore.parallel import TaskProgress, map_parallel
from webcore.parameters.optimization import Optimization
from webcore.parameters.synthesis import CubeComposition, NodeAddition
from webcore.web import Web

POPULATION_SIZE = 20
CONNECTIVITY = 4
STACK = (2, 2, 2)
VARIABLES = {
    "node-addition": {"new_nodes": (10, 150), "extension": (0.1, 0.5), "nearest": (4, 12)},
    "cube-composition": {"reach": (0.02, 0.5), "share": (0.1, 1.0), "nearest": (4, 12)},
}
"""Va, Vb and Vc. The paper gives no ranges; those of node addition cover the designs that it shows."""
PROPERTIES = ("strength", "toughness", "ductility")
INTEGER_VARIABLES = ("new_nodes", "nearest")


@dataclass(frozen=True, eq=False)
class EvaluationHistory:
    """All evaluated designs, as columns."""

    variables: dict[str, Floats]
    seeds: Ints
    metrics: dict[str, Floats]
    is_predicted: Mask
    """True for predicted metrics, false for simulated ones."""
    length_counts: Ints
    """The total thread count per bin of `compute_length_bins`."""


def parse_history(method: str, history: Arrays) -> EvaluationHistory:
    variables = {
        name: column.round() if name in INTEGER_VARIABLES else column
        for name, column in zip(VARIABLES[method], history["variables"].T, strict=True)
    }
    non_metric_keys = ("variables", "seed", "lengths", "predicted")
    metrics = {name: column for name, column in history.items() if name not in non_metric_keys}
    return EvaluationHistory(
        variables, history["seed"], metrics, history["predicted"], history["lengths"].sum(axis=0)
    )


def compute_length_bins(original: Web) -> Floats:
    return np.geomspace(1 / 20, 20, 41) * float(np.median(original.chord))


def compute_length_histogram(web: Web, original: Web) -> Ints:
    bins = compute_length_bins(original)
    return np.histogram(web.chord.clip(bins[0], bins[-1]), bins)[0]


class PaperSearch:
    population_size = POPULATION_SIZE

    def __init__(
        self,
        limits: ResolvedConstraints,
        options: Optimization,
        surrogate: Surrogate | None = None,
        worker_count: int = 1,
        device: Device = "auto",
    ) -> None:
        self.device = device
        self.limits, self.options, self.surrogate, self.worker_count = (
            limits,
            options,
            surrogate,
            worker_count,
        )
        self.names = tuple(VARIABLES[options.method])
        self.is_integer = np.isin(self.names, INTEGER_VARIABLES)
        # Widen integer ranges so that every value is equally likely after rounding.
        self.bounds: Floats = np.array(list(VARIABLES[options.method].values())).T + np.outer(
            [-0.49, 0.49], self.is_integer
        )

    def check_constraints(self) -> None:
        """Raise an InputError that names a constraint which this method always violates."""
        limits, method = self.limits, self.options.method
        if method == "cube-composition":
            if (
                limits.locked_threads.any()
                or limits.constraints.locked_nodes
                or limits.constraints.locked_nodes_at
            ):
                raise InputError(
                    "cube-composition builds a new web, so nothing in it can be locked.", "method"
                )
            base_web = self._stack[0]
        else:
            base_web = limits.original
        for constraint in compute_geometric_violations(self._scale_to_budget(base_web), limits):
            raise InputError(
                f"{constraint} cannot be met: {method} only adds to threads that already violate it. "
                "Use the guided method.",
                constraint,
            )

    def generate_offspring(
        self, generation: GenerationContext, check_cancelled: CancellationCheck
    ) -> OffspringBatch:
        variables = generation.sample_variables()
        seeds = generation.rng.integers(2**31, size=len(variables))
        variables_record = [
            {"variables": row, "seed": seed} for row, seed in zip(variables, seeds, strict=True)
        ]

        def progress(*_: object) -> None:
            check_cancelled()

        def predict_record(record: Arrays, _: TaskProgress) -> tuple[Web, Metrics | None]:
            web = self.build_web(record)
            return web, self.surrogate(web) if self.surrogate else None

        candidates = map_parallel(predict_record, variables_record, self.worker_count, "", progress)
        results = iter(
            try_strain_tests(
                [web for web, prediction in candidates if not prediction],
                self.options.simulation,
                device=self.device,
                worker_count=self.worker_count,
                progress=progress,
            )
        )
        offspring = []
        for record, (web, prediction) in zip(variables_record, candidates, strict=True):
            if prediction:
                offspring.append(self._build_offspring(web, prediction, record, is_predicted=True))
            elif not isinstance(result := next(results), SolveError):
                metrics = compute_metrics(web, result)
                offspring.append(self._build_offspring(web, metrics, record, is_predicted=False))
        return OffspringBatch(
            offspring,
            self.population_size,
            records=[metrics | variables_record for metrics, _, variables_record in offspring],
        )

    def _build_offspring(
        self, web: Web, all_metrics: Metrics, record: Arrays, is_predicted: bool
    ) -> Offspring:
        # Predicted and simulated designs are stored in the same columns, so they need equal keys.
        metric_names = dict.fromkeys((*PROPERTIES, *self.options.resolved_objectives))
        metrics = {name: all_metrics.get(name, 0.0) for name in metric_names}
        return (
            metrics | {"mass": web.mass, "length": web.length},
            sum(compute_geometric_violations(web, self.limits).values()),
            record
            | {"lengths": compute_length_histogram(web, self.limits.original), "predicted": is_predicted},
        )

    def decode_variables(self, variables_record: Arrays) -> dict[str, Any]:
        values = zip(self.names, variables_record["variables"].tolist(), self.is_integer, strict=True)
        parameters = {name: round(value) if is_integer else value for name, value, is_integer in values}
        return parameters | {"connectivity": CONNECTIVITY, "seed": int(variables_record["seed"])}

    def build_web(self, variables_record: Arrays) -> Web:
        if self.options.method == "node-addition":
            web = node_addition.add_nodes(
                self.limits.original, NodeAddition(**self.decode_variables(variables_record))
            )
        else:
            web = cube_composition.connect_seams(
                *self._stack, CubeComposition(**self.decode_variables(variables_record), stack=STACK)
            )
        return self._scale_to_budget(web)

    def describe_changes(self, variables_record: Arrays) -> dict[str, Any]:
        base_web = self.limits.original if self.options.method == "node-addition" else self._stack[0]
        return {
            "added_threads": len(self.build_web(variables_record).threads) - len(base_web.threads),
            "variables": self.decode_variables(variables_record),
        }

    @cached_property
    def _stack(self) -> tuple[Web, Ints]:
        return cube_composition.stack_cubes(
            *cube_composition.sample_cube_pair(self.limits.original, self.options.seed), STACK
        )

    def _scale_to_budget(self, web: Web) -> Web:
        """Scale all cross-sections uniformly if `web` exceeds `max_mass`."""
        budget = self.limits.max_mass
        return edits.scale_to_mass(web, budget * (1 - ROUNDING_TOLERANCE)) if web.mass > budget else web
