"""Sketches for form finding."""

from itertools import pairwise

import numpy as np

from webcore.materials import get_material
from webcore.web import Web


def _build_grid(cell_count, compute_height, has_edge_cables):
    """A 10 m square, with each rope drawn as one curve."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, cell_count + 1)] * 2, indexing="ij")
    indices = np.arange(x.size).reshape(x.shape)
    ropes = np.vstack([rows if has_edge_cables else rows[1:-1] for rows in (indices, indices.T)])
    threads = np.stack([ropes[:, :-1], ropes[:, 1:]], axis=2).reshape(-1, 2)
    side_count = ((np.abs(x) == 1).astype(int) + (np.abs(y) == 1)).ravel()
    return Web.build(
        np.column_stack([5 * x.ravel(), 5 * y.ravel(), compute_height(x, y).ravel()]),
        threads,
        diameter=np.where((side_count[threads] > 0).all(axis=1), 0.024, 0.01),
        materials=(get_material("steel"),),
        curve=np.repeat(np.arange(len(ropes)), cell_count),
        anchors=side_count > has_edge_cables,
    ).without_unused_nodes()


def build_hypar(cell_count):
    """Straight ropes between four 24 mm edge cables, anchored at the corners."""
    return _build_grid(cell_count, lambda x, y: 1.5 * x * y, has_edge_cables=True)


def build_saddle(cell_count):
    """Anchored on all sides. Its surface is roughly sketched: it bulges by 0.3 m."""

    def compute_height(x, y):
        return x**2 - y**2 + 0.3 * (1 - x**2) * (1 - y**2)

    return _build_grid(cell_count, compute_height, has_edge_cables=False)


def build_mast(foot_offset=0.0, piece_count=1):
    """A 4 m strut under 12 radial ropes and 4 rings. The strut's threads come last."""
    radii, angles = np.arange(1.0, 6), np.arange(12) * np.pi / 6
    heights = np.tile(4 * (1 - radii / 5) ** 1.6, (12, 1))
    net = np.dstack([np.outer(np.cos(angles), radii), np.outer(np.sin(angles), radii), heights]).reshape(
        -1, 3
    )
    nodes = np.vstack([net, np.linspace([0, 0, 4], [foot_offset, 0, 0], piece_count + 1)])
    indices = np.arange(60).reshape(12, 5)
    ropes = [[60, *row] for row in indices] + [[*ring, ring[0]] for ring in indices.T[:4]]
    ropes.append(list(range(60, len(nodes))))
    curve = np.repeat(np.arange(17), [len(rope) - 1 for rope in ropes])
    return Web.build(
        nodes,
        [pair for rope in ropes for pair in pairwise(rope)],
        diameter=np.array([0.016] * 12 + [0.012] * 4 + [0.1])[curve],
        materials=(get_material("nylon"), get_material("steel-wire")),
        material=curve == 16,
        struts=curve == 16,
        curve=curve,
        anchors=[*indices[:, -1], len(nodes) - 1],
    )
