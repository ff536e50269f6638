"""Selection of designs, and re-tests with perturbed nodes that remove the selection bias."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

from webcore.arrays import Floats
from webcore.design.constraints import find_point_load_nodes
from webcore.design.drop_requirement import DROP_METRICS, verify_drop
from webcore.design.evaluation import (
    GRIP_SIMULATION,
    Individual,
    Metrics,
    compute_costs,
    compute_gains,
    compute_metrics,
)
from webcore.devices import Device
from webcore.generators.edits import move_random_nodes
from webcore.mechanics.batch import run_strain_tests
from webcore.mechanics.load_test import run_load_test
from webcore.mechanics.loading.results import LoadResult
from webcore.mechanics.results import StrainResult, compute_ductility
from webcore.parallel import TaskProgress, map_parallel
from webcore.parameters.optimization import PAPER_METHODS, Objective, Optimization
from webcore.parameters.simulation import Simulation
from webcore.progress import Progress
from webcore.web import Web

PERTURBATION_FRACTION = 0.01
"""Node displacement in a re-test, relative to the median thread length."""
CONSERVATIVE_BOUNDS = {
    **dict.fromkeys(("safety_factor", "breaking_load", "first_break_load", "first_break_energy"), min),
    **dict.fromkeys(("sag", "greatest_reaction"), max),
}
"""A mean over perturbed copies must not make a load metric look safer than the design as drawn."""
ROLES: dict[Objective, str] = {
    "strength": "strongest",
    "toughness": "toughest",
    "ductility": "most ductile",
    "stiffness": "stiffest",
    "mass": "lightest",
    "sag": "least sag",
    "breaking_load": "greatest breaking load",
}


@dataclass(frozen=True, eq=False)
class VerifiedDesign:
    web: Web
    result: StrainResult | LoadResult | None
    """Of the unperturbed web. None if only the metrics from the search are available."""
    runs: list[Metrics]
    """Of the unperturbed web, then of each perturbed copy."""

    @property
    def metrics(self) -> Metrics:
        means = {name: float(np.mean([run[name] for run in self.runs])) for name in self.runs[0]}
        if means.get("strength"):
            means["ductility"] = compute_ductility(means["strength"], means["toughness"])
        for name in means.keys() & CONSERVATIVE_BOUNDS:
            means[name] = CONSERVATIVE_BOUNDS[name](means[name], self.runs[0][name])
        return means | {"mass": self.web.mass, "length": self.web.length}

    @property
    def metric_std(self) -> Metrics:
        names = [
            name
            for name in self.runs[0]
            if name not in ("mass", "length", *DROP_METRICS) and len(self.runs) > 1
        ]
        return {name: float(np.std([run[name] for run in self.runs], ddof=1)) for name in names}


def perturb_nodes(web: Web, options: Optimization, copy_index: int) -> Web:
    """Copy 0 is unperturbed. Nodes that carry a point load do not move."""
    if not copy_index:
        return web
    nodes = move_random_nodes(
        web, np.random.default_rng([options.seed, copy_index, 1]), PERTURBATION_FRACTION
    ).nodes
    is_fixed = find_point_load_nodes(web, options.simulation)
    return web.with_nodes_at(np.where(is_fixed[:, None], web.nodes, nodes))


def verify_designs(
    webs: Sequence[Web],
    options: Optimization,
    retests: int,
    worker_count: int,
    stage: str,
    progress: Progress,
    device: Device = "auto",
) -> list[VerifiedDesign]:
    """With `retests` = 0, each web is simulated once at the search's accuracy."""
    simulation = options.simulation.model_copy(update={"accuracy": "converged"} if retests else {})
    simulations = [simulation]
    if options.method not in PAPER_METHODS and simulation.test in ("stretch", "shear"):
        simulations.append(GRIP_SIMULATION)
    copy_count = retests + 1
    copies = [perturb_nodes(web, options, copy_index) for web in webs for copy_index in range(copy_count)]

    def run_tests(index: int, simulation: Simulation) -> Sequence[StrainResult | LoadResult]:
        def report_progress(_: str, done: float, __: float) -> None:
            progress(stage, (index * len(copies) + done) / len(simulations), len(copies))

        def run_copy(copy_index: int, report: TaskProgress) -> LoadResult:
            is_perturbed = copy_index % copy_count > 0
            return run_load_test(
                copies[copy_index],
                simulation,
                lambda *_: report(0),
                detail="extremes" if is_perturbed else "screened",
                stops_at_first_break=is_perturbed,
            )

        if simulation.test == "load":
            return map_parallel(run_copy, range(len(copies)), worker_count, stage, report_progress)
        return run_strain_tests(
            copies, simulation, device=device, worker_count=worker_count, progress=report_progress
        )

    results, *grip_results = (run_tests(*pair) for pair in enumerate(simulations))
    runs = [compute_metrics(*pair) for pair in zip(copies, results, strict=True)]
    for batch in grip_results:
        for metrics, web, result in zip(runs, copies, batch, strict=True):
            metrics["grip_strength"] = compute_metrics(web, result)["grip_strength"]
    if impact := options.build_impact():
        # A drop is simulated only as drawn, and its metrics stand for every copy.
        drop_metrics = map_parallel(
            lambda web, report: verify_drop(web, impact, lambda: report(0)),
            webs,
            worker_count,
            stage,
            progress,
        )
        runs = [metrics | drop_metrics[index // copy_count] for index, metrics in enumerate(runs)]
    return [
        VerifiedDesign(web, results[start], runs[start : start + copy_count])
        for web, start in zip(webs, range(0, len(copies), copy_count), strict=True)
    ]


def find_nondominated(metrics: Sequence[Metrics], objectives: Sequence[Objective]) -> list[int]:
    """Return the indices of the Pareto front, sorted by the first objective, without duplicates."""
    if not metrics:
        return []
    costs = np.array([compute_costs(record, objectives) for record in metrics])
    front = NonDominatedSorting().do(costs, only_non_dominated_front=True).tolist()
    unique_indices = {tuple(costs[index]): index for index in reversed(front)}
    return [unique_indices[row] for row in sorted(unique_indices)]


def select_designs(
    individuals: Sequence[Individual], baseline: Metrics, objectives: Sequence[Objective], count: int
) -> list[Individual]:
    """Select the front's extremes and balanced design, then by farthest-point sampling, then later fronts."""
    remaining = [individual for individual in individuals if individual.constraint_violation == 0]
    selection: list[Individual] = []
    while remaining and len(selection) < count:
        front = [
            remaining[index]
            for index in find_nondominated([individual.metrics for individual in remaining], objectives)
        ]
        gains = np.array([compute_gains(individual.metrics, baseline, objectives) for individual in front])
        selection += [front[index] for index in _select_diverse(gains, count - len(selection))]
        remaining = [individual for individual in remaining if individual not in front]
    return selection


def assign_roles(metrics: Sequence[Metrics], baseline: Metrics, objectives: Sequence[Objective]) -> list[str]:
    """Return each design's role labels. The balanced design maximizes the minimum gain."""
    roles: list[list[str]] = [[] for _ in metrics]
    if metrics:
        for column, objective in enumerate(objectives):
            roles[int(np.argmin([compute_costs(record, objectives)[column] for record in metrics]))].append(
                ROLES[objective]
            )
        if len(objectives) > 1:
            roles[
                int(np.argmax([compute_gains(record, baseline, objectives).min() for record in metrics]))
            ].append("balanced")
    return [", ".join(names) for names in roles]


def _select_diverse(gains: Floats, count: int) -> list[int]:
    extremes = gains.argmax(axis=0).tolist()
    indices = list(dict.fromkeys([extremes[0], int(gains.min(axis=1).argmax()), *extremes[1:]]))
    normalized_gains = gains / np.ptp(gains, axis=0).clip(min=1e-12)
    while len(indices) < min(count, len(gains)):
        distances = np.linalg.norm(normalized_gains[:, None] - normalized_gains[indices], axis=2).min(axis=1)
        distances[indices] = -1
        indices.append(int(distances.argmax()))
    return indices[:count]
