"""Nets and impacts on which the spread is compared with a dense reference."""

from dataclasses import replace

import numpy as np
from scipy.spatial import Delaunay

from tests.mechanics.impact_webs import build_square_net
from webcore.generators.orbs import generate_orb
from webcore.generators.sheets import generate_sheet
from webcore.parameters.impact import Impact
from webcore.web import Web

KINDS = ("square", "mixed", "irregular", "radial", "triangles", "saddle", "orb", "sheet", "bordered")


def build_case(kind: str, seed: int, impactor_diameter: float) -> tuple[Web, Impact]:
    """Return a random net of `kind`, with a mesh that suits the impactor, and a random drop."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    cell_count = int(rng.integers(5, 9)) + 4 * bool(impactor_diameter)
    span = cell_count * rng.uniform(0.2, 0.26) if impactor_diameter else rng.uniform(2.5, 5)
    if kind == "radial":
        web = _build_radial_net(2 * cell_count, cell_count // 2 + 1, span / 2)
    elif kind == "triangles":
        web = _build_triangular_net(cell_count - 1, span, rng)
    elif kind in ("orb", "sheet"):
        generate = generate_orb if kind == "orb" else generate_sheet
        web = generate(2 * cell_count**2, seed, span)
    elif kind == "bordered":
        web = _build_bordered_net(cell_count - 1, span)
    else:
        web = _build_grid_net(kind, cell_count, span, rng)
    stock = (0.016,) if kind == "square" else (0.014, 0.018, 0.022)
    diameters = rng.choice(stock, web.curve.max() + 1)[web.curve]
    web = web.with_material("nylon").with_diameter(diameters)
    web = web.with_rest_length(web.chord / (1 + rng.choice((0, 0.005, 0.02))))
    mass, drop_height = round(rng.uniform(40, 100)), round(rng.uniform(0.2, 1.2), 1)
    return web, Impact(mass=mass, drop_height=drop_height, impactor_diameter=impactor_diameter)


def _build_grid_net(kind: str, cell_count: int, span: float, rng: np.random.Generator) -> Web:
    web = build_square_net(cell_count, span)
    nodes, (rope_directions, indices) = (
        web.nodes.copy(),
        np.divmod(range(len(web.threads)), len(web.threads) // 2),
    )
    if kind == "irregular":
        nodes[~web.anchors, :2] += rng.uniform(-0.3, 0.3, ((~web.anchors).sum(), 2)) * span / cell_count
    if kind == "saddle":
        nodes[:, 2] = 0.4 * (nodes[:, 0] - span / 2) * (nodes[:, 1] - span / 2) / span
    return replace(web, nodes=nodes, curve=indices % (cell_count - 1) + (cell_count - 1) * rope_directions)


def _build_bordered_net(cell_count: int, span: float) -> Web:
    """A square mesh that hangs from a guy line at each corner."""
    size = cell_count + 1
    grid, indices = np.indices((size, size)).reshape(2, -1).T, np.arange(size**2).reshape(size, size)
    corners = indices[::cell_count, ::cell_count].ravel()
    points = np.vstack([grid / cell_count, 1.3 * grid[corners] / cell_count - 0.15]) * span
    ropes = np.vstack([indices, indices.T])
    mesh = np.column_stack([ropes[:, :-1].ravel(), ropes[:, 1:].ravel()])
    return Web.build(
        np.column_stack([points, np.zeros(len(points))]),
        np.vstack([mesh, np.column_stack([corners, size**2 + np.arange(4)])]),
        curve=np.append(np.arange(len(mesh)) // cell_count, np.full(4, len(ropes))),
        anchors=size**2 + np.arange(4),
    )


def _build_radial_net(spoke_count: int, ring_count: int, radius: float) -> Web:
    rings, spokes = np.indices((ring_count + 1, spoke_count)).reshape(2, -1)
    angles, radii = 2 * np.pi * spokes / spoke_count, radius * (rings + 1) / (ring_count + 1)
    nodes = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), 0 * radii])
    indices, is_free = np.arange(len(nodes)), rings < ring_count
    inward = np.where(rings > 0, indices - spoke_count, len(nodes))
    following = rings * spoke_count + (spokes + 1) % spoke_count
    return Web.build(
        np.vstack([nodes, np.zeros(3)]),
        np.vstack([np.column_stack([inward, indices]), np.column_stack([indices, following])[is_free]]),
        curve=np.append(spokes % (spoke_count // 2), spoke_count // 2 + rings[is_free]),
        anchors=np.flatnonzero(~is_free),
    )


def _build_triangular_net(cell_count: int, span: float, rng: np.random.Generator) -> Web:
    """Each thread is a rope of its own."""
    grid = np.indices((cell_count + 1,) * 2).reshape(2, -1).T
    is_anchor = (grid % cell_count == 0).any(axis=1)
    points = (grid + rng.uniform(-0.3, 0.3, grid.shape) * ~is_anchor[:, None]) * span / cell_count
    sides = Delaunay(points).simplices[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)
    threads = np.unique(np.sort(sides), axis=0)
    threads = threads[~is_anchor[threads].all(axis=1)]
    nodes = np.column_stack([points, np.zeros(len(points))])
    return Web.build(nodes, threads, curve=np.arange(len(threads)), anchors=is_anchor).without_unused_nodes()
