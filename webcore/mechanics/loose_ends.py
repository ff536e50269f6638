"""The closed-form equilibrium of loose ends under their own weight."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

from webcore.arrays import Mask
from webcore.geometry.topology import find_dangling_threads
from webcore.mechanics.results import State
from webcore.units import GRAVITY
from webcore.web import Web


def _find_loose_ends(web: Web) -> Mask:
    is_held = web.anchors.copy()
    is_held[web.threads[web.is_strut]] = True
    return find_dangling_threads(web.threads, is_held)


def hang_loose_ends(web: Web, state: State) -> State:
    """Return `state` with exact loose ends. The solver's tolerance can exceed the weight of a short one."""
    if not (is_loose := _find_loose_ends(web)).any():
        return state
    threads, root = np.flatnonzero(is_loose), len(web.nodes)
    held = np.intersect1d(
        web.threads[threads], np.append(web.threads[~is_loose], np.flatnonzero(web.anchors))
    )
    edges = np.vstack([web.threads[threads], np.column_stack([held, np.full(len(held), root)])])
    graph = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(root + 1,) * 2)
    order, parents = breadth_first_order(graph, root, directed=False)
    start, end = web.threads[threads].T
    upper_threads = np.empty(root, np.int64)
    upper_threads[np.where(parents[end] == start, end, start)] = threads
    nodes = order[1 + len(held) :]
    positions, tension, node_load = state.positions.copy(), state.tension.copy(), np.zeros(root)
    weight, length = GRAVITY * web.thread_mass, web.rest_length * (1 + state.strain.clip(min=0))
    for node in nodes:
        positions[node] = positions[parents[node]] - (0, 0, length[upper_threads[node]])
    for node in nodes[::-1]:
        tension[upper_threads[node]] = node_load[node] + weight[upper_threads[node]]
        node_load[parents[node]] += tension[upper_threads[node]]
    return replace(state, positions=positions, tension=tension)
