"""Softens segments that are much shorter than their neighbors.

Such a segment goes from slack to broken within one time step. Its strain is therefore its elongation over a
longer gauge length.
"""

import numpy as np

from webcore.arrays import Floats
from webcore.web import Web

MIN_LENGTH_RATIO, NEIGHBORHOOD_SIZE = 0.1, 3
"""A gauge length is at least this fraction of the longest segment within this many segments."""
MAX_ADDED_LENGTH = 0.01
"""Of the web's length."""


def compute_gauge_lengths(web: Web) -> tuple[Floats, Floats]:
    """Return each segment's gauge length, and the rest length with which it keeps its static tension, m."""
    rigidity = web.breaking_force / web.get_material_property("breaking_strain")
    # A thin link between thick ropes is compliant enough at a shorter length.
    reference = np.minimum(
        _find_neighborhood_maxima(web, web.rest_length),
        rigidity * _find_neighborhood_maxima(web, web.rest_length / rigidity),
    )
    added = (MIN_LENGTH_RATIO * reference - web.rest_length).clip(min=0)
    max_sum = MAX_ADDED_LENGTH * web.rest_length.sum()
    added *= max_sum / max(added.sum(), max_sum)
    strain = (web.chord / web.rest_length - 1).clip(min=0)
    # A negative rest length would be unstable.
    added = np.minimum(added, web.rest_length / strain.clip(min=1e-12))
    return web.rest_length + added, web.rest_length - strain * added


def _find_neighborhood_maxima(web: Web, values: Floats) -> Floats:
    start, end = web.threads.T
    for _ in range(NEIGHBORHOOD_SIZE):
        node_values = np.zeros(len(web.nodes))
        np.maximum.at(node_values, web.threads.ravel(), np.repeat(values, 2))
        values = np.maximum(node_values[start], node_values[end])
    return values
