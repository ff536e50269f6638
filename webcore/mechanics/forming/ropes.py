"""Finds the ropes of a drawing, whether each was drawn as one curve or as separate lines."""

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.mechanics.backends.jit import STRICT_MATH, jit_kernel
from webcore.mechanics.solvers.blocks import compute_dot, compute_norm, load_vector, subtract_vectors
from webcore.mechanics.solvers.cholesky import Adjacency

MIN_COSINE = 0.8
"""At a junction, separate lines continue each other if they turn by less than 37 degrees."""
MAX_DEGREE = 64


@jit_kernel(fastmath=STRICT_MATH)
def _find_partners(
    adjacency: Adjacency, positions: Floats, kind: Ints, curve: Ints, nodes: Ints, partners: Ints
) -> None:
    """For each link of `nodes`, the link at that node which best continues it."""
    for node in nodes:
        first, last, center = (
            adjacency.offsets[node],
            adjacency.offsets[node + 1],
            load_vector(positions, node),
        )
        for link in range(first, last if last - first <= MAX_DEGREE else first):
            edge, best_score = adjacency.edges[link], -2.0 if last - first == 2 else MIN_COSINE
            inward = subtract_vectors(center, load_vector(positions, adjacency.neighbors[link]))
            for other_link in range(first, last):
                other = adjacency.edges[other_link]
                if other != edge and kind[other] == kind[edge] >= 0:
                    outward = subtract_vectors(
                        load_vector(positions, adjacency.neighbors[other_link]), center
                    )
                    cosine = compute_dot(inward, outward) / (compute_norm(inward) * compute_norm(outward))
                    score = cosine + 3 * (curve[edge] == curve[other])
                    if score > best_score:
                        best_score, partners[link] = score, other_link


def label_ropes(adjacency: Adjacency, positions: Floats, kind: Ints, curve: Ints, is_passable: Mask) -> Ints:
    """Label the chains of edges that continue each other through the nodes of `is_passable`.

    The edges of a chain have one `kind`, which is not negative. Edges of one `curve` are paired first.
    """
    if not is_passable.any():
        return np.arange(len(kind))
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    partners = np.arange(len(adjacency.edges))
    _find_partners(adjacency, positions, kind, curve, np.flatnonzero(is_passable), partners)
    links = np.flatnonzero(partners[partners] == np.arange(len(partners)))
    pairs = adjacency.edges[links], adjacency.edges[partners[links]]
    graph = coo_array((np.ones(len(links)), pairs), shape=(len(kind),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)
