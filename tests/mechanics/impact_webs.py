"""Webs for the tests of impacts."""

import numpy as np

from webcore.materials import get_material
from webcore.web import Web


def build_square_net(cell_count=10, span=2.5, material="nylon", diameter=0.012, strain=0.0):
    """A flat net in the first quadrant, anchored at the ends of its ropes."""
    inner, size = range(1, cell_count), cell_count + 1
    pairs = [((i, j), (i + 1, j)) for i in range(cell_count) for j in inner]
    pairs += [(start[::-1], end[::-1]) for start, end in pairs]
    grid = np.indices((size, size)).reshape(2, -1).T
    return Web.build(
        np.column_stack([grid * span / cell_count, np.zeros(len(grid))]),
        np.array(pairs) @ (size, 1),
        diameter=diameter,
        rest_length=span / cell_count / (1 + strain),
        materials=(get_material(material),),
        anchors=(grid % cell_count == 0).any(axis=1),
    ).without_unused_nodes()


def build_rope(length=10.0, diameter=0.01, strain=0.0, piece_count=1):
    return Web.build(
        np.outer(np.linspace(0, length, piece_count + 1), (1, 0, 0)),
        [[node, node + 1] for node in range(piece_count)],
        diameter=diameter,
        rest_length=length / piece_count / (1 + strain),
        materials=(get_material("nylon"),),
        anchors=[0, piece_count],
    )


def split_threads(web, threads, fraction):
    """Split each of `threads` at `fraction` of its length. The first parts become the last threads."""
    start, end = web.nodes[web.threads[threads].T]
    added, connectivity, rest_length = (
        len(web.nodes) + np.arange(len(threads)),
        web.threads.copy(),
        web.rest_length.copy(),
    )
    connectivity[threads, 0], rest_length[threads] = added, (1 - fraction) * rest_length[threads]
    return Web.build(
        np.vstack([web.nodes, start + fraction * (end - start)]),
        np.vstack([connectivity, np.column_stack([web.threads[threads, 0], added])]),
        diameter=np.append(web.diameter, web.diameter[threads]),
        rest_length=np.append(rest_length, fraction * web.rest_length[threads]),
        materials=web.materials,
        anchors=np.flatnonzero(web.anchors),
    )
