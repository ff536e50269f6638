"""Chains of collinear segments."""

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.geometry.vectors import compute_row_dots, compute_row_norms

MAX_KINK_ANGLE = 0.01
"""Radians between consecutive segments. It allows for coordinates that were rounded."""
MAX_EXCESS_LENGTH = 2e-5
"""Of a run over its chord. A longer chain is a polygon on an arc, and its segments stay separate."""


def are_collinear(first: Floats, second: Floats) -> Mask:
    """Whether each pair of vectors has one direction."""
    lengths = compute_row_norms(first) * compute_row_norms(second)
    return np.asarray(compute_row_dots(first, second) > np.cos(MAX_KINK_ANGLE) * lengths)


def pair_segment_ends(ends: Ints, is_inner: Mask) -> Ints:
    """(node_count, 2): the two indices into `ends`, a flattened connectivity, at each node of `is_inner`."""
    indices = np.flatnonzero(is_inner[ends])
    return indices[np.argsort(ends[indices], kind="stable")].reshape(-1, 2)


def label_straight_runs(nodes: Floats, connectivity: Ints, may_continue: Mask) -> tuple[Ints, Ints]:
    """Return each segment's run, and each run's two end nodes.

    A run continues through a node of `may_continue` at which exactly two collinear segments meet.
    """
    ends = connectivity.ravel()
    links = pair_segment_ends(ends, may_continue & (np.bincount(ends, minlength=len(nodes)) == 2))
    if len(links):
        first, second = (nodes[ends[side ^ 1]] - nodes[ends[side]] for side in links.T)
        links = links[are_collinear(-first, second)]
    if not len(links):
        return np.arange(len(connectivity)), connectivity.copy()
    run, run_ends = _label_chains(ends, links)
    length = np.bincount(run, compute_row_norms(np.subtract(*nodes[connectivity.T])))
    is_straight = length <= (1 + MAX_EXCESS_LENGTH) * compute_row_norms(np.subtract(*nodes[run_ends.T]))
    return (
        (run, run_ends)
        if is_straight.all()
        else _label_chains(ends, links[is_straight[run[links[:, 0] // 2]]])
    )


def _label_chains(ends: Ints, links: Ints) -> tuple[Ints, Ints]:
    """A closed chain gets node 0 for both ends."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(links)), tuple(links.T // 2)), shape=(len(ends) // 2,) * 2)
    run_count, run = connected_components(graph, directed=False)
    outer = np.delete(np.arange(len(ends)), links.ravel())
    outer = outer[np.argsort(run[outer // 2], kind="stable")].reshape(-1, 2)
    run_ends = np.zeros((run_count, 2), np.int64)
    run_ends[run[outer[:, 0] // 2]] = ends[outer]
    return run.astype(np.int64), run_ends
