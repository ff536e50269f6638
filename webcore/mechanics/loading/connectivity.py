"""Which threads the anchors hold, and which only dangle."""

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline, jit_kernel
from webcore.mechanics.solvers.cholesky import build_adjacency
from webcore.web import Web


@jit_inline(fastmath=STRICT_MATH)
def _find_root(parents: Ints, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@jit_kernel(fastmath=STRICT_MATH)
def _remove_unattached(threads: Ints, is_anchor: Mask, parents: Ints, attached: Mask) -> None:
    """Union-find, in which an anchor always remains a root."""
    for thread in range(len(threads)):
        if attached[thread]:
            start, end = _find_root(parents, threads[thread, 0]), _find_root(parents, threads[thread, 1])
            if not is_anchor[end]:
                parents[end] = start
            elif not is_anchor[start]:
                parents[start] = end
    for thread in range(len(threads)):
        attached[thread] &= is_anchor[_find_root(parents, threads[thread, 0])]


def find_attached_threads(web: Web, intact: Mask) -> Mask:
    """The `intact` threads that a path of such threads joins to an anchor."""
    attached = intact.copy()
    _remove_unattached(web.threads.copy(), web.anchors.copy(), np.arange(len(web.nodes)), attached)
    return attached


def label_spans(web: Web, included: Mask, is_boundary: Mask) -> Ints:
    """Label each run of `included` threads that ends at junctions, anchors or nodes of `is_boundary`."""
    threads = np.flatnonzero(included)
    connectivity = web.threads.take(threads, axis=0)
    is_inner = (np.bincount(connectivity.ravel(), minlength=len(web.nodes)) == 2) & ~(
        web.anchors | is_boundary
    )
    if not is_inner.any():
        return np.arange(len(included))
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    adjacency = build_adjacency(connectivity, len(web.nodes))
    links = adjacency.offsets[:-1][is_inner]
    pairs = threads[adjacency.edges[links]], threads[adjacency.edges[links + 1]]
    graph = coo_array((np.ones(len(links)), pairs), shape=(len(included),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def find_span_midpoints(web: Web, included: Mask) -> tuple[Ints, Floats]:
    """The thread and parameter halfway along each run of `included` threads between junctions or anchors."""
    spans = label_spans(web, included, np.zeros(len(web.nodes), dtype=bool))
    threads = np.flatnonzero(included)[np.argsort(spans[included], kind="stable")]
    starts = np.unique(spans[threads], return_index=True)[1]
    middle_threads, parameters = threads[starts], np.full(len(starts), 0.5)
    is_inner = (np.bincount(web.threads[included].ravel(), minlength=len(web.nodes)) == 2) & ~web.anchors
    ends = np.append(starts[1:], len(threads))
    for span in np.flatnonzero(ends - starts > 1):
        members = threads[starts[span] : ends[span]]
        nodes = web.threads[members].ravel()
        order = np.argsort(nodes, kind="stable")
        order = order[is_inner[nodes[order]]]
        partners = dict(zip(order, order[np.arange(len(order)) ^ 1], strict=True))
        link, remaining = np.argmin(is_inner[nodes]), web.rest_length[members].sum() / 2
        while remaining > (length := web.rest_length[members[link // 2]]):
            link, remaining = partners[link ^ 1], remaining - length
        middle_threads[span], parameters[span] = (
            members[link // 2],
            round(abs(link % 2 - remaining / length), 9),
        )
    return middle_threads, parameters
