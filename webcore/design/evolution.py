"""NSGA-II, one generation at a time. The state consists of arrays, so a search resumes deterministically."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination

from webcore.arrays import Floats
from webcore.design.evaluation import CancellationCheck, Individual, Metrics, compute_costs
from webcore.parameters.optimization import Objective
from webcore.web import Web

Arrays = dict[str, Any]
Offspring = tuple[Metrics, float, Arrays]
"""(metrics, constraint violation, variables), as in `Individual`."""
NO_VARIABLES = np.array([[0.0], [1.0]])


@dataclass(frozen=True, eq=False)
class OffspringBatch:
    """The output of one generation."""

    offspring: list[Offspring]
    evaluations: int
    strategy_state: Arrays = field(default_factory=dict)
    """Passed back to the strategy in the next generation."""
    records: Sequence[Arrays] = ()
    """Rows for the run's history."""


class SearchStrategy(Protocol):
    population_size: int
    bounds: Floats
    """(2, variable_count): bounds of the array under the key "variables", which NSGA-II varies."""

    def generate_offspring(
        self, generation: GenerationContext, check_cancelled: CancellationCheck
    ) -> OffspringBatch: ...

    def build_web(self, variables: Arrays) -> Web: ...

    def describe_changes(self, variables: Arrays) -> dict[str, Any]:
        """Return the fields of a reported design that describe its changes."""


@dataclass(frozen=True, eq=False)
class SearchState:
    """The state between two generations."""

    population: tuple[Individual, ...] = ()
    generations: int = 0
    evaluations: int = 0
    strategy_state: Arrays = field(default_factory=dict)

    @property
    def feasible_individuals(self) -> list[Individual]:
        return [individual for individual in self.population if individual.constraint_violation == 0]

    def to_arrays(self) -> Arrays:
        arrays = {
            "counts": [self.generations, self.evaluations],
            "numbers": [individual.index for individual in self.population],
            "misses": [individual.constraint_violation for individual in self.population],
        }
        metrics, variables = (
            [individual.metrics for individual in self.population],
            [individual.variables for individual in self.population],
        )
        return (
            arrays
            | stack_records("figures", metrics)
            | stack_records("genes", variables)
            | stack_records("memory", [self.strategy_state])
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> SearchState:
        individuals = tuple(
            Individual(
                int(index),
                {name: float(value) for name, value in metrics.items()},
                float(violation),
                variables,
            )
            for index, metrics, violation, variables in zip(
                arrays["numbers"],
                unstack_records("figures", arrays),
                arrays["misses"],
                unstack_records("genes", arrays),
                strict=True,
            )
        )
        generations, evaluations = arrays["counts"].tolist()
        return cls(individuals, generations, evaluations, next(iter(unstack_records("memory", arrays)), {}))


class GenerationContext:
    """The NSGA-II operations that a strategy can call during one generation."""

    def __init__(
        self, state: SearchState, strategy: SearchStrategy, objectives: Sequence[Objective], seed: int
    ) -> None:
        self.state, self._strategy, self._objectives = state, strategy, objectives
        self.rng = np.random.default_rng([seed, state.generations])
        low, high = strategy.bounds
        self._problem = Problem(n_var=len(low), n_obj=len(objectives), n_ieq_constr=1, xl=low, xu=high)
        self._nsga = NSGA2(pop_size=strategy.population_size)
        self._nsga.setup(self._problem, termination=NoTermination(), seed=int(self.rng.integers(2**32)))
        if state.population:
            self._nsga.tell(infills=self._build_population(state.population))

    def sample_variables(self) -> Floats:
        """Sample randomly in the first generation, and by crossover and mutation afterwards."""
        return np.asarray(self._nsga.ask().get("X"))

    def select_parents(self, count: int) -> list[Individual]:
        """Select by binary tournament."""
        nsga = self._nsga
        winners = nsga.mating.selection.do(
            self._problem, nsga.pop, count, 1, to_pop=False, algorithm=nsga, random_state=nsga.random_state
        )
        return [nsga.pop[index].get("individual") for index in winners.ravel()]

    def compute_next_state(self, batch: OffspringBatch) -> SearchState:
        state = self.state
        individuals = [
            Individual(state.evaluations + index, *offspring)
            for index, offspring in enumerate(batch.offspring)
        ]
        survivors = state.population
        if individuals:
            nsga = self._nsga
            combined = self._build_population([*state.population, *individuals])
            selection = nsga.survival.do(
                self._problem, combined, n_survive=nsga.pop_size, random_state=nsga.random_state
            )
            survivors = tuple(member.get("individual") for member in selection)
        return SearchState(
            survivors, state.generations + 1, state.evaluations + batch.evaluations, batch.strategy_state
        )

    def _build_population(self, individuals: Sequence[Individual]) -> Population:
        population = Population.new(
            X=np.array(
                [
                    individual.variables.get("variables", self._strategy.bounds[0])
                    for individual in individuals
                ]
            ),
            F=np.array([compute_costs(individual.metrics, self._objectives) for individual in individuals]),
            G=np.array([[individual.constraint_violation] for individual in individuals]),
        )
        for member, individual in zip(population, individuals, strict=True):
            member.set("individual", individual)
        return population


def stack_records(group: str, records: Sequence[Mapping[str, Any]]) -> Arrays:
    """Convert records with equal keys to one array per key, prefixed with `group`."""
    return {
        f"{group}.{name}": np.array([record[name] for record in records]) for name in (records or [{}])[0]
    }


def unstack_records(group: str, arrays: Arrays) -> list[Arrays]:
    columns = {name.split(".", 1)[1]: rows for name, rows in arrays.items() if name.startswith(f"{group}.")}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
