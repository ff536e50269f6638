"""A web's capacity under a downward point load at its worst position, and the guard that preserves it."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import brentq

from webcore.arrays import Floats
from webcore.design.evaluation import CancellationCheck
from webcore.design.point_load_sweep import PointLoadResponse, run_point_load_test
from webcore.web import Web

WORKING_LOAD_FRACTION = 0.1
"""Of the original's capacity. Tension is nonlinear in the load, so equal capacities do not imply equal
safety factors under the loads that a web really carries."""
TARGET_FACTOR, MAX_DEMAND = 1.015, 1.01
"""Designs are sized for this multiple of `min_point_load_ratio`, and may exceed that utilisation this much:
tension grows with at least the load to the power 2/3."""
CRITICAL_THREAD_COUNT = 8
MAX_SWEEP_COUNT = 6
SWEEP_TOLERANCE = 0.03
"""A capacity within this fraction of the last sweep's load needs no further sweep."""
MIN_CAPACITY_FRACTION = 1e-4
"""Of the least breaking force. A web that carries less fails under its own weight or prestress."""


def select_weak_positions(web: Web, thread_count: int) -> Floats:
    """Return the ends and midpoints of the `thread_count` weakest threads. Ties are sampled at random."""
    order = np.random.default_rng(0).permutation(len(web.threads))
    threads = order[np.argsort(web.breaking_force[order], kind="stable")[:thread_count]]
    starts, ends = web.nodes[web.threads[threads].T]
    return np.vstack([starts, ends, (starts + ends) / 2])


def compute_capacity(
    web: Web, check_cancelled: CancellationCheck, positions: Floats | None = None, worker_count: int = 1
) -> float:
    """Return the least load in N that breaks a thread, whatever the verdict. `positions` as above."""
    load = _solve_breaking_load(
        web, float(web.breaking_force.min()) / 2, select_weak_positions(web, 2), check_cancelled
    )
    for _ in range(MAX_SWEEP_COUNT):
        if not load:
            break
        result, swept_load = run_point_load_test(web, load, check_cancelled, positions, worker_count), load
        threads = np.argsort(-result.utilisation)[:CRITICAL_THREAD_COUNT]
        load = min(load, _solve_breaking_load(web, load, result.positions[threads], check_cancelled))
        if load > (1 - SWEEP_TOLERANCE) * swept_load:
            break
    return load


def _solve_breaking_load(
    web: Web, load: float, positions: Floats, check_cancelled: CancellationCheck
) -> float:
    """Solve for a utilisation of 1 at `positions`, starting from `load`."""

    @cache
    def compute_excess(log_load: float) -> float:
        result = run_point_load_test(web, float(np.exp(log_load)), check_cancelled, positions)
        return float(np.log(result.utilisation.max()))

    previous = current = float(np.log(load))
    while abs(excess := compute_excess(current)) > 1e-3:
        if excess * compute_excess(previous) < 0:
            return float(np.exp(brentq(compute_excess, previous, current, xtol=2e-3)))
        if np.exp(current) < MIN_CAPACITY_FRACTION * web.breaking_force.min():
            return 0.0
        previous, current = (
            current,
            current - np.sign(excess) * max(1.5 * abs(excess), 2 * abs(current - previous)),
        )
    return float(np.exp(current))


class Demand(NamedTuple):
    ratio: Floats
    """(thread_count,): utilisation over its target, under the worse of the guard's two loads."""
    positions: Floats
    """(thread_count, 3), m: where the load stands for that ratio."""
    changes_verdict: bool
    """Whether the web is `not_as_drawn` although the original is not."""


@dataclass(frozen=True, eq=False)
class PointLoadGuard:
    """Compares designs with the original at its capacity, and under a working load."""

    min_ratio: float
    capacity: float
    """The original's, N."""
    working_utilization: float
    """The original's maximum under the working load."""
    is_as_drawn: bool
    probe_position: Floats
    """(1, 3), m: the original's governing position under the working load."""

    @classmethod
    def from_web(
        cls,
        web: Web,
        capacity: float,
        min_ratio: float,
        check_cancelled: CancellationCheck,
        worker_count: int,
    ) -> Self:
        result = run_point_load_test(
            web, WORKING_LOAD_FRACTION * capacity, check_cancelled, None, worker_count
        )
        position = result.positions[[result.utilisation.argmax()]]
        return cls(min_ratio, capacity, float(result.utilisation.max()), result.is_as_drawn, position)

    def compute_demand(
        self,
        web: Web,
        check_cancelled: CancellationCheck,
        positions: Floats | None = None,
        *,
        is_exact: bool = False,
        worker_count: int = 1,
    ) -> Demand:
        """Without `is_exact`, the working load stands only where the larger load governs some thread."""
        target_ratio = TARGET_FACTOR * self.min_ratio
        ultimate = run_point_load_test(
            web, target_ratio * self.capacity, check_cancelled, positions, worker_count
        )
        if positions is None and not is_exact:
            positions = ultimate.positions
        working = self._run_working_load(web, check_cancelled, positions, worker_count)
        working_ratio = working.utilisation * target_ratio / self.working_utilization
        return Demand(
            np.maximum(ultimate.utilisation, working_ratio),
            np.where((working_ratio > ultimate.utilisation)[:, None], working.positions, ultimate.positions),
            self.is_as_drawn and not working.is_as_drawn,
        )

    def changes_verdict(self, web: Web, check_cancelled: CancellationCheck) -> bool:
        """A quick check of `Demand.changes_verdict`, at one position."""
        return (
            self.is_as_drawn
            and not self._run_working_load(web, check_cancelled, self.probe_position, 1).is_as_drawn
        )

    def _run_working_load(
        self, web: Web, check_cancelled: CancellationCheck, positions: Floats | None, worker_count: int
    ) -> PointLoadResponse:
        load = WORKING_LOAD_FRACTION * self.capacity
        return run_point_load_test(web, load, check_cancelled, positions, worker_count)


def compute_demand_violation(demand: Demand) -> float:
    """Return the relative violation of the guard, or 0."""
    return max(float(demand.ratio.max()) / MAX_DEMAND - 1, 0) + demand.changes_verdict
