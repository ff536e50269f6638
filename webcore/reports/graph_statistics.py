"""The paper's three graph statistics."""

from typing import Self

import numpy as np
from scipy.sparse import csr_array

from webcore.parameters.base import Model
from webcore.web import Web


class GraphStatistics(Model):
    """Over the nodes that have a thread. Parallel threads count as one edge."""

    degree: float
    """The mean number of neighbours."""
    clustering: float
    """The mean local clustering coefficient; 0 for a node with one neighbor."""
    density: float
    """Edges over possible edges."""

    @classmethod
    def from_web(cls, web: Web) -> Self:
        connectivity = web.without_unused_nodes().threads
        node_count = int(connectivity.max()) + 1
        adjacency = csr_array(
            (np.ones(connectivity.size), (connectivity.ravel(), connectivity[:, ::-1].ravel())),
            shape=(node_count, node_count),
        )
        adjacency.data[:] = 1
        degree = adjacency.sum(axis=1)
        closed_pairs = (adjacency @ adjacency).multiply(adjacency).sum(axis=1)
        return cls(
            degree=degree.mean(),
            clustering=np.mean(closed_pairs / (degree * (degree - 1)).clip(min=1)),
            density=degree.sum() / (node_count * (node_count - 1)),
        )
