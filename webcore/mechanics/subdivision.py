"""Splits threads into equal segments."""

from dataclasses import replace

import numpy as np

from webcore.arrays import Ints, expand_counts
from webcore.web import Web


def subdivide_threads(web: Web, segment_counts: Ints) -> tuple[Web, Ints]:
    """Return the web with each thread in its count of segments, and each segment's thread.

    Existing nodes keep their indices, and a thread's segments are consecutive from its first node.
    """
    source, ordinals = expand_counts(segment_counts)
    if len(source) == len(segment_counts):
        return web, source
    counts = segment_counts[source]
    inner = np.flatnonzero(ordinals)
    threads = web.threads[source]
    start, end = web.nodes[threads[inner].T]
    nodes = start + (ordinals[inner] / counts[inner])[:, None] * (end - start)
    threads[inner, 0] = threads[inner - 1, 1] = len(web.nodes) + np.arange(len(inner))
    repeated = web.with_added_nodes(nodes).with_only_threads(source)
    return replace(repeated, threads=threads, rest_length=repeated.rest_length / counts), source
