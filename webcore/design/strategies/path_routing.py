"""Straight paths between two anchors, through nodes that may move onto the line between them."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import diags_array, vstack

from webcore.arrays import Floats, Ints, Mask
from webcore.design.evaluation import CancellationCheck
from webcore.design.space import DesignSpace, DesignVariables
from webcore.mechanics.backends.jit import EXACT_MATH, jit_inline, jit_kernel
from webcore.web import Web

LIMIT_MARGIN = 0.03
"""Displacements and lengths stay this fraction inside their limits."""
MAX_ADDED_FRACTION = 0.35
THREAD_COST = 0.05
"""Of each thread of a path, relative to the least thread length: fewer nodes leave more for other paths."""


class LoadPath(NamedTuple):
    nodes: Ints
    threads: Ints
    """Ground-structure indices."""
    positions: Floats
    """(node_count, 3), m: on the straight line."""
    added_fraction: float
    """Of its length."""


class _Graph(NamedTuple):
    """The threads that a path may use. Lengths are in m."""

    positions: Floats
    is_movable: Mask
    threads: Ints
    is_added: Mask
    max_move: float
    min_length: float
    max_length: float


def find_paths(
    space: DesignSpace, design: DesignVariables, web: Web, pairs: Ints, check_cancelled: CancellationCheck
) -> dict[int, LoadPath]:
    """Return the path with the least added length for each pair of anchors that has one, by its index.

    `web` is that of `design`.
    """
    limits, usable = space.limits, np.flatnonzero((design.present | space.is_added) & ~space.locked)
    graph = _Graph(
        limits.original.nodes.copy(),
        ~limits.fixed_nodes & (web.degree > 0),
        space.ground_structure.threads[usable],
        space.is_added[usable],
        (1 - LIMIT_MARGIN) * limits.max_move,
        (1 + LIMIT_MARGIN) * limits.min_thread_length,
        (1 - LIMIT_MARGIN) * limits.max_thread_length,
    )
    chains = {}
    for index, (start, end) in enumerate(pairs.tolist()):
        check_cancelled()
        if len((chain := _find_chain(graph, start, end))[0]):
            chains[index] = chain
    if not chains:
        return {}
    paths = {}
    for (index, (nodes, threads, _)), stations in zip(
        chains.items(), _solve_stations(graph, list(chains.values())), strict=True
    ):
        origin, end = graph.positions[pairs[index]]
        span = np.linalg.norm(end - origin)
        positions = origin + np.outer(stations / span, end - origin)
        added_fraction = float(np.diff(stations) @ graph.is_added[threads] / span)
        paths[index] = LoadPath(nodes, usable[threads], positions, added_fraction)
    return paths


def compile_router(web: Web) -> None:
    is_added = np.zeros(len(web.threads), dtype=bool)
    _find_chain(_Graph(web.nodes.copy(), ~web.anchors, web.threads.copy(), is_added, 1.0, 1.0, 1.0), 0, 1)


def _solve_stations(graph: _Graph, chains: list[tuple[Ints, Ints, Floats]]) -> list[Floats]:
    """Return each node's distance along its line, such that the added threads are as short as possible.

    The chains are independent, but one linear program is much faster than one for each.
    """
    bounds = np.concatenate([ranges for _, _, ranges in chains])
    ends, scale = np.cumsum([len(nodes) for nodes, _, _ in chains]), np.abs(bounds).max()
    is_thread = np.ones(len(bounds) - 1, dtype=bool)
    is_thread[ends[:-1] - 1] = False
    shape = len(bounds) - 1, len(bounds)
    difference = diags_array([-1.0, 1.0], offsets=[0, 1], shape=shape, format="csr")[is_thread]
    solution = linprog(
        graph.is_added[np.concatenate([threads for _, threads, _ in chains])] @ difference,
        vstack([difference, -difference]),
        np.repeat([min(graph.max_length, 2 * scale), -graph.min_length], difference.shape[0]) / scale,
        bounds=bounds / scale,
    )
    return np.split(scale * solution.x, ends[:-1])


@jit_kernel(allocates=True, fastmath=EXACT_MATH)
def _find_chain(graph: _Graph, start: int, end: int) -> tuple[Ints, Ints, Floats]:
    """Return the cheapest path's nodes, threads, and the range of each node along the line; empty if none."""
    positions, node_count = graph.positions, len(graph.positions)
    span = np.sqrt(_compute_offset_dot(positions, start, end, end))
    # A node can reach the line within `travel` of its `station`.
    station, travel, cost = np.empty(node_count), np.empty(node_count), np.empty(node_count)
    for node in range(node_count):
        station[node] = _compute_offset_dot(positions, start, node, end) / span
        square = graph.max_move**2 - _compute_offset_dot(positions, start, node, node) + station[node] ** 2
        travel[node] = np.sqrt(square) if square > 0 and graph.is_movable[node] else -1.0
        if node in (start, end):
            travel[node] = max(travel[node], 0.0)
        cost[node] = 0.0 if node == start else np.inf
    candidates, candidate_count = np.empty(len(graph.threads), np.int64), 0
    for thread in range(len(graph.threads)):
        candidates[candidate_count] = thread
        candidate_count += min(travel[graph.threads[thread, 0]], travel[graph.threads[thread, 1]]) >= 0
    # Bellman-Ford: few threads are near the line.
    parent, parent_thread, has_changed = np.empty(node_count, np.int64), np.empty(node_count, np.int64), True
    while has_changed:
        has_changed = False
        for thread in candidates[:candidate_count]:
            tail, head = graph.threads[thread, 0], graph.threads[thread, 1]
            if station[tail] > station[head]:
                tail, head = head, tail
            shortest = max(station[head] - station[tail] - travel[head] - travel[tail], graph.min_length)
            total = cost[tail] + (shortest * graph.is_added[thread] + THREAD_COST * graph.min_length)
            if station[tail] < station[head] and total < cost[head] and total <= MAX_ADDED_FRACTION * span:
                cost[head], parent[head], parent_thread[head], has_changed = total, tail, thread, True
    nodes, threads = np.empty(node_count, np.int64), np.empty(node_count, np.int64)
    ranges, first = np.empty((node_count, 2)), node_count
    node, low, high = end, -np.inf, np.inf
    # From the end, `low` and `high` bound the stations at which the rest of the chain is feasible.
    while cost[end] < np.inf:
        first -= 1
        nodes[first] = node
        ranges[first, 0], ranges[first, 1] = station[node] - travel[node], station[node] + travel[node]
        low, high = max(low, ranges[first, 0]), min(high, ranges[first, 1])
        if low > high or graph.min_length > graph.max_length:
            break
        if node == start:
            return nodes[first:].copy(), threads[first + 1 :].copy(), ranges[first:].copy()
        threads[first], node = parent_thread[node], parent[node]
        low, high = low - graph.max_length, high - graph.min_length
    return nodes[:0], threads[:0], ranges[:0]


@jit_inline(fastmath=EXACT_MATH)
def _compute_offset_dot(positions: Floats, origin: int, first: int, second: int) -> float:
    """The dot product of two nodes' offsets from the node `origin`."""
    product = 0.0
    for axis in range(3):
        offset = positions[first, axis] - positions[origin, axis]
        product += offset * (positions[second, axis] - positions[origin, axis])
    return product
