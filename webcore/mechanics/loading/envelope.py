"""Accumulates the worst response of each thread and anchor over the equilibria of a load case."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.mechanics.loading.loads import get_thread_point, interpolate_chords
from webcore.mechanics.loading.results import Envelope, ThreadPoint
from webcore.mechanics.loading.solver import LoadSolver
from webcore.mechanics.loading.sweep import Probes, Samples, write_response
from webcore.web import Web

SAG_TOLERANCE = 2e-3
"""A sampled sag that exceeds the largest exact one by less than this fraction is not solved again."""
MAX_SAG_COST, MIN_SAG_SOLVE_COUNT = 1_000_000, 16
"""Bounds on those solves: on their count x the thread count, but at least this many."""


class EnvelopeBuilder:
    """A response is one vector: each thread's tension, the size of each anchor's reaction, and the sag."""

    def __init__(self, web: Web, probes: Probes) -> None:
        self.web, self.probes = web, probes
        size = len(web.threads) + len(probes.anchors) + 1
        self.values = np.full(size, -1.0)
        self.load_threads, self.load_parameters = np.full(size, -1), np.zeros(size)
        """Where the moving load stands for each value."""
        self.reactions = np.zeros((len(probes.anchors), 3))
        self.min_tension = np.full(len(web.threads), np.inf)
        self.position_count = 0
        self.sampled_sags: list[Floats] = []
        """Rows of a sag, and the thread and parameter of the moving load."""
        self.sag_bounds = np.zeros((2 * len(web.threads), 3))
        """Such rows for `Samples.sag_bounds`."""

    def create_empty(self) -> Self:
        return type(self)(self.web, self.probes)

    def record_equilibrium(self, solver: LoadSolver) -> None:
        values, reactions = np.empty_like(self.values, np.float32), np.empty_like(self.reactions)
        thread, parameter = solver.moving_thread, solver.moving_parameter
        write_response(solver.system, self.probes, thread, parameter, solver.moving_force, values, reactions)
        self._include(np.append(solver.tension, values[len(solver.tension) :]), thread, parameter, reactions)
        np.minimum(self.min_tension, solver.min_tension, out=self.min_tension)

    def record_samples(self, samples: Samples) -> None:
        rows, thread_count = samples.responses.argmax(axis=0), len(self.web.threads)
        values, worst = (
            samples.responses[rows, np.arange(len(rows))].astype(float),
            np.searchsorted(samples.rows, rows),
        )
        side_tensions = samples.side_tensions.max(axis=1)
        np.maximum.at(values, samples.threads, side_tensions)
        is_worst = side_tensions == values[samples.threads]
        worst[samples.threads[is_worst]] = np.flatnonzero(is_worst)
        reactions = samples.reactions[rows[thread_count:-1], np.arange(len(self.reactions))]
        self._include(values, samples.threads[worst], samples.parameters[worst], reactions)
        np.minimum(self.min_tension, samples.responses[:, :thread_count].min(axis=0), out=self.min_tension)
        np.minimum.at(self.min_tension, samples.threads, samples.side_tensions.min(axis=1))
        self.position_count += len(samples.responses)
        first = np.searchsorted(samples.rows, np.arange(len(samples.responses)))
        self.sampled_sags.append(
            np.column_stack([samples.responses[:, -1], samples.threads[first], samples.parameters[first]])
        )
        worst = samples.sag_bound_samples
        self._include_sag_bounds(
            np.column_stack([samples.sag_bounds, samples.threads[worst], samples.parameters[worst]])
        )

    def merge(self, other: Self) -> None:
        self._include(other.values, other.load_threads, other.load_parameters, other.reactions)
        np.minimum(self.min_tension, other.min_tension, out=self.min_tension)
        self.position_count += other.position_count
        self.sampled_sags += other.sampled_sags
        self._include_sag_bounds(other.sag_bounds)

    def find_governing_position(self, capacity: Floats) -> tuple[float, ThreadPoint]:
        """The greatest tension over `capacity`, and where the moving load stands for it."""
        utilisation = self.values[: len(capacity)] / capacity
        thread = int(utilisation.argmax())
        return float(utilisation[thread]), get_thread_point(
            self.web, self.load_threads[thread], self.load_parameters[thread]
        )

    def compute_governing_values(self, capacity: Floats) -> Floats:
        """The value at which each response would give the greatest utilisation, reaction or sag."""
        tensions, reactions, sag = np.split(self.values, [len(capacity), -1])
        return np.concatenate(
            [(tensions / capacity).max() * capacity, np.full_like(reactions, reactions.max()), sag]
        )

    def generate_sag_positions(self) -> Iterator[ThreadPoint]:
        """Discard the sweep's sag, and yield positions to solve and record while one may exceed the envelope.

        The sweep can overstate the sag of a slack thread, so its largest value need not be the governing one.
        After `MAX_SAG_COST`, the largest remaining sample or bound stands.
        """
        self.values[-1] = -1
        rows = np.vstack([*self.sampled_sags, self.sag_bounds[self.sag_bounds[:, 0] > 0]])
        rows = rows[np.argsort(-rows[:, 0], kind="stable")]
        first = np.unique(rows[:, 1] + rows[:, 2] * 1j, return_index=True)[1]
        max_count = max(MAX_SAG_COST // len(self.web.threads), MIN_SAG_SOLVE_COUNT)
        for index, (sag, thread, parameter) in enumerate(rows[np.sort(first)]):
            if sag <= (1 + SAG_TOLERANCE) * self.values[-1]:
                return
            if index == max_count:
                self.values[-1], self.load_threads[-1], self.load_parameters[-1] = sag, thread, parameter
                return
            yield get_thread_point(self.web, int(thread), parameter)

    def build(self) -> Envelope:
        web, thread_count, anchors = self.web, len(self.web.threads), self.web.anchors
        positions = np.full((len(self.values), 3), np.nan)
        if self.position_count:
            positions = interpolate_chords(web, self.load_threads, self.load_parameters)
        reactions, reaction_positions = np.zeros_like(web.nodes), np.full_like(web.nodes, np.nan)
        reactions[anchors], reaction_positions[anchors] = self.reactions, positions[thread_count:-1]
        return Envelope(
            self.values[:thread_count],
            positions[:thread_count],
            reactions,
            reaction_positions,
            float(self.values[-1]),
            positions[-1],
            self.position_count,
        )

    def _include_sag_bounds(self, bounds: Floats) -> None:
        np.copyto(self.sag_bounds, bounds, where=bounds[:, :1] > self.sag_bounds[:, :1])

    def _include(
        self, values: Floats, threads: Ints | int, parameters: Floats | float, reactions: Floats
    ) -> None:
        is_worse = values > self.values
        np.copyto(self.values, values, where=is_worse)
        np.copyto(self.load_threads, threads, where=is_worse)
        np.copyto(self.load_parameters, parameters, where=is_worse)
        np.copyto(self.reactions, reactions, where=is_worse[len(self.web.threads) : -1, None])
