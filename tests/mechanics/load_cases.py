"""Webs and load cases that the load test's tests share."""

import numpy as np

from webcore.materials import BUILTIN_MATERIALS
from webcore.mechanics.load_test import run_load_test
from webcore.parameters.simulation import LoadCase, PointLoad, Simulation
from webcore.web import Web

DIAMETER = 6e-3
AREA = np.pi / 4 * DIAMETER**2
NYLON = BUILTIN_MATERIALS["nylon"]


def build_web(nodes, threads, anchors, material=NYLON, **fields):
    return Web.build(
        nodes, threads, anchors=anchors, materials=(material,), **{"diameter": DIAMETER} | fields
    )


def build_cable(material=NYLON, piece_count=2, span=4.0, length=4.0):
    nodes = np.outer(np.linspace(0, span, piece_count + 1), [1, 0, 0])
    threads = np.column_stack([np.arange(piece_count), np.arange(piece_count) + 1])
    return build_web(nodes, threads, [0, piece_count], material, rest_length=length / piece_count)


def build_grid(cell_count, size=4.0, material=NYLON, compute_height=lambda x, y: 0 * x):
    """A square net whose ropes end at anchors. `compute_height` takes coordinates from -1 to 1."""
    grid = np.indices((cell_count + 1,) * 2).reshape(2, -1).T
    on_border = grid % cell_count == 0
    threads = [
        [first, second]
        for first in range(len(grid))
        for second in range(first)
        if np.abs(grid[first] - grid[second]).sum() == 1 and not (on_border[first] & on_border[second]).any()
    ]
    nodes = np.column_stack([grid * size / cell_count, compute_height(*(2 * grid / cell_count - 1).T)])
    return build_web(nodes, threads, on_border.any(axis=1), material).without_unused_nodes()


def subdivide_threads(web, piece_count):
    """The same web with every thread drawn in equal pieces. Thread i becomes row i of a reshape."""
    start, end = web.nodes[web.threads.T]
    fractions = np.arange(1, piece_count)[:, None] / piece_count
    inner = (start[:, None] + fractions * (end - start)[:, None]).reshape(-1, 3)
    inner_indices = len(web.nodes) + np.arange(len(inner)).reshape(len(start), -1)
    chains = np.column_stack([web.threads[:, 0], inner_indices, web.threads[:, 1]])
    return Web.build(
        np.vstack([web.nodes, inner]),
        np.column_stack([chains[:, :-1].ravel(), chains[:, 1:].ravel()]),
        anchors=np.flatnonzero(web.anchors),
        materials=web.materials,
        material=np.repeat(web.material, piece_count),
        diameter=np.repeat(web.diameter, piece_count),
        rest_length=np.repeat(web.rest_length / piece_count, piece_count),
    )


def run_cases(web, *cases, **options):
    return run_load_test(web, Simulation(test="load", cases=cases, **options))


def build_point_case(at, force):
    return LoadCase(points=(PointLoad(at=tuple(at), force=force),))


def compute_axial_stiffness(material):
    return material.strength / material.breaking_strain * AREA
