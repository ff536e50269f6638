"""A web's threads in order along each rope."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from webcore.arrays import Ints
from webcore.web import Web


@dataclass(frozen=True)
class Rope:
    nodes: list[int]
    threads: list[int]


def find_ropes(web: Web) -> list[Rope]:
    """A rope is a connected run of one curve's threads with one material and section."""
    group_keys = zip(web.curve.tolist(), _label_sections(web).tolist(), strict=True)
    groups = defaultdict(list)
    for thread, group_key in enumerate(group_keys):
        groups[group_key].append(thread)
    connectivity = web.threads.tolist()
    ropes = []
    for group_key in sorted(groups, key=lambda group_key: group_key[0]):
        if len(groups[group_key]) == 1:
            ropes.append(Rope(connectivity[groups[group_key][0]], groups[group_key]))
            continue
        unvisited_by_node = defaultdict(list)
        for thread in groups[group_key]:
            for node in connectivity[thread]:
                unvisited_by_node[node].append(thread)
        # Open ropes start at nodes of odd degree; only closed loops remain after those.
        for parities in ((1,), (0, 1)):
            for start, unvisited in unvisited_by_node.items():
                if unvisited and len(unvisited) % 2 in parities:
                    ropes.append(_trace_rope(start, unvisited_by_node, connectivity))
    return ropes


def _trace_rope(node: int, unvisited_by_node: dict[int, list[int]], connectivity: list[list[int]]) -> Rope:
    rope = Rope([node], [])
    while unvisited_by_node[node]:
        thread = unvisited_by_node[node].pop(0)
        node = sum(connectivity[thread]) - node
        unvisited_by_node[node].remove(thread)
        rope.nodes.append(node)
        rope.threads.append(thread)
    return rope


def join_lines(web: Web) -> Web:
    """Give one curve index to the cables of one section that continue each other through free nodes."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    from webcore.mechanics.forming.ropes import label_ropes
    from webcore.mechanics.solvers.cholesky import build_adjacency

    adjacency = build_adjacency(web.threads, len(web.nodes))
    kind = np.where(web.is_strut, -1, _label_sections(web))
    chain = label_ropes(adjacency, web.nodes.copy(), kind, web.curve.copy(), ~web.anchors)
    curves, curve = np.unique(web.curve, return_inverse=True)
    size = len(curves) + len(chain)
    graph = coo_array((np.ones(len(chain)), (curve, len(curves) + chain)), shape=(size, size))
    component = connected_components(graph, directed=False)[1][: len(curves)]
    # Each joined rope takes the index, and so the name, of its first curve.
    first_curves = curves[np.unique(component, return_index=True)[1]]
    return replace(web, curve=first_curves[component[curve]])


def _label_sections(web: Web) -> Ints:
    labels = web.material * 2 + web.is_strut
    for sizes in (web.diameter, web.wall_thickness):
        labels = np.unique(
            labels * len(sizes) + np.unique(sizes, return_inverse=True)[1], return_inverse=True
        )[1]
    return np.asarray(labels, np.int64)
