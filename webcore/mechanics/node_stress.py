"""Stress at each node: the von Mises value of the virial stress."""

import numpy as np

from webcore.arrays import Floats
from webcore.mechanics.results import State
from webcore.web import Web


def compute_node_stress(web: Web, state: State) -> Floats:
    """Return Pa per node. A node takes half of each thread's virial, and an equal part of their volume."""
    vectors = state.positions[web.threads[:, 1]] - state.positions[web.threads[:, 0]]
    lengths = np.linalg.norm(vectors, axis=1)
    force_density = np.divide(state.tension, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    thread_virial = force_density[:, None, None] * vectors[:, :, None] * vectors[:, None, :]
    virial = np.zeros((len(web.nodes), 3, 3))
    np.add.at(virial, web.threads, thread_virial[:, None] / 2)
    deviator = virial - np.trace(virial, axis1=1, axis2=2)[:, None, None] * np.eye(3) / 3
    node_volume = (web.area * web.rest_length).sum() / np.count_nonzero(web.degree)
    return np.asarray(np.sqrt(1.5 * (deviator**2).sum(axis=(1, 2))) / node_volume)
