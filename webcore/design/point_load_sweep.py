"""Each thread's utilisation under a downward point load that may stand anywhere."""

from dataclasses import replace
from threading import Lock
from typing import NamedTuple

from cachetools import LRUCache, cached

from webcore.arrays import Floats
from webcore.design.evaluation import CancellationCheck
from webcore.mechanics.load_test import run_load_test
from webcore.parameters.simulation import LoadCase, MovingLoad, Simulation
from webcore.web import Web
from webcore.web.document import compute_web_digest

CACHED_SWEEP_COUNT = 32
"""A slider repeats the original's sweeps, and a finalist's check repeats those of its last repair."""


class PointLoadResponse(NamedTuple):
    """Its arrays may be cached, and must not be modified."""

    utilisation: Floats
    """(thread_count,). Values well below the greatest are from coarse samples."""
    positions: Floats
    """(thread_count, 3), m: where the load stands for those."""
    is_as_drawn: bool


def run_point_load_test(
    web: Web,
    load: float,
    check_cancelled: CancellationCheck,
    positions: Floats | None = None,
    worker_count: int = 1,
) -> PointLoadResponse:
    """Run the default load test with a moving `load` in N, at `positions` or else everywhere."""
    compute = _compute_cached_response if positions is None else _compute_response
    return compute(web, load, check_cancelled, positions, worker_count)


def _compute_response(
    web: Web, load: float, check_cancelled: CancellationCheck, positions: Floats | None, worker_count: int
) -> PointLoadResponse:
    web = replace(web, assumed=frozenset())
    simulation = Simulation(test="load", cases=(LoadCase(moving=MovingLoad(force=load)),))
    result = run_load_test(
        web, simulation, lambda *_: check_cancelled(), worker_count, positions, detail="extremes"
    )
    envelope = result.cases[0].envelope
    return PointLoadResponse(result.utilisation, envelope.tension_load_positions, not result.changes)


def _compute_cache_key(web: Web, load: float, *_: object) -> tuple[bytes, float]:
    return compute_web_digest(web), load


_compute_cached_response = cached(LRUCache(CACHED_SWEEP_COUNT), _compute_cache_key, Lock())(_compute_response)
