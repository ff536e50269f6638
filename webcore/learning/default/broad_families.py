"""Two synthetic families that broaden the default predictor's training distribution."""

import numpy as np
from scipy.spatial import Delaunay, KDTree, Voronoi

from webcore.arrays import Floats, Ints
from webcore.generators.crop import crop_web
from webcore.generators.linking import (
    apply_laplacian_smoothing,
    extract_largest_component,
    link_points,
    sample_random_field,
)
from webcore.parameters.generation import DEFAULT_CUBE_SIZE
from webcore.web import Box, Web


def generate_irregular_tangle(thread_count: int, seed: int) -> Web:
    """Generate a tangle with a wide range of degree, clustering, smoothing, anisotropy and box shape."""
    rng = np.random.default_rng([seed, 102])
    degree = rng.triangular(2.9, 3.3, 4.8) + (0.4 if thread_count < 200 else 0)
    sides = rng.lognormal(0, rng.choice([0, 0.3]), 3).clip(0.5, 2)
    sides /= sides.prod() ** (1 / 3)
    junction_count = thread_count / (degree / 2 * (1 + 2 * thread_count ** (-1 / 3)))
    padded_sides = sides + 3 * junction_count ** (-1 / 3)
    point_count = round(junction_count * padded_sides.prod())
    candidates = rng.uniform(-0.5, 0.5, (6 * point_count, 3)) * padded_sides
    log_density = rng.uniform(0, 1.1) * sample_random_field(candidates, rng.uniform(0.4, 1.2), rng)
    points = candidates[np.argsort(-log_density - rng.gumbel(size=len(candidates)))[:point_count]]
    in_layer = rng.random(point_count) < rng.uniform(-0.4, 0.4)
    heights = rng.uniform(0, 0.08) * sample_random_field(points[:, :2], 2, rng) + rng.normal(
        0, 0.02, point_count
    )
    points[in_layer, 2] = heights[in_layer]
    edges = link_points(points * rng.lognormal(0, 0.15, 3), degree, rng.uniform(0, 0.8), rng)
    for _ in range(rng.integers(4)):
        points = apply_laplacian_smoothing(points, edges, rng.uniform(0.1, 0.6))
    box = Box(origin=(0, 0, 0), size=(sides * DEFAULT_CUBE_SIZE).tolist())
    return extract_largest_component(
        crop_web(
            Web.build((points + sides / 2) * DEFAULT_CUBE_SIZE, edges, box=box),
            0.0,
            sides * DEFAULT_CUBE_SIZE,
        )
    )


def generate_drawn_pattern(thread_count: int, seed: int) -> Web:
    """Generate a designer's pattern: often exactly regular, flat or curved, with varied anchoring."""
    rng = np.random.default_rng([seed, 104])
    plan, edges = (_generate_tiling, _generate_tiling, _generate_radial_pattern, _generate_cell_pattern)[
        rng.integers(4)
    ](thread_count, rng)
    if rng.random() < 0.3:
        plan = plan + rng.normal(0, rng.uniform(0, 0.3) / np.sqrt(len(plan)), plan.shape)
    radius, (x, y) = np.linalg.norm(plan, axis=1), plan.T
    surfaces = (x * y, x**2 - y**2, radius**2, np.exp(-3 * radius), sample_random_field(plan, 4, rng) / 2)
    surface = rng.integers(2 * len(surfaces))
    height = rng.uniform(0.2, 1) * surfaces[surface] if surface < len(surfaces) else 0 * x
    nodes = np.column_stack([x, y * rng.choice([1, rng.uniform(0.4, 1)]), height]) * DEFAULT_CUBE_SIZE / 2

    spacing = np.median(np.linalg.norm(np.diff(plan[edges], axis=1), axis=2))
    corner_count, start_angle = int(rng.choice([4, 4, 6, 8, 12])), float(rng.choice([0, np.pi / 4]))
    corner_projections = plan @ _compute_circle_points(corner_count, start_angle).T
    outline_projections = plan @ _compute_circle_points(48, 0).T
    is_anchor = [
        (outline_projections > outline_projections.max(axis=0) - 0.6 * spacing).any(axis=1),
        np.abs(x) > np.abs(x).max() - 0.6 * spacing,
        np.isin(np.arange(len(plan)), corner_projections.argmax(axis=0)),
    ][rng.choice(3, p=[0.55, 0.1, 0.35])]
    if rng.random() < 0.35:
        boundary_nodes = np.flatnonzero(is_anchor)
        edges = np.vstack(
            [edges, np.column_stack([boundary_nodes, len(nodes) + np.arange(len(boundary_nodes))])]
        )
        is_anchor = np.arange(len(nodes) + len(boundary_nodes)) >= len(nodes)
        nodes = np.vstack([nodes, nodes[boundary_nodes] * (1 + rng.uniform(0.05, 0.5))])
    return Web.build(nodes, edges, anchors=is_anchor)


def _compute_circle_points(point_count: int, start_angle: float) -> Floats:
    angles = start_angle + np.arange(point_count) * 2 * np.pi / point_count
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _generate_tiling(thread_count: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Squares, braced squares, triangles or hexagons."""
    tiling_index = rng.integers(4)
    spacing = 2 / np.sqrt(thread_count / (2, 4, 3.5, 1.15)[tiling_index])
    grid = np.indices((2 * round(2 / spacing),) * 2).reshape(2, -1).T - round(2 / spacing)
    if tiling_index == 3:
        grid = grid[(grid[:, 0] - grid[:, 1]) % 3 > 0]
    points = spacing * (grid if tiling_index < 2 else grid @ np.array([[1, 0], [0.5, np.sqrt(0.75)]]))
    points = points @ _compute_circle_points(4, float(rng.choice([0, 0, np.pi / 4, rng.uniform(0, 1.5)])))[:2]
    edges = KDTree(points).query_pairs(spacing * (1.5 if tiling_index == 1 else 1.1), output_type="ndarray")
    return _trim_pattern(points, edges, rng)


def _generate_radial_pattern(thread_count: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
    spoke_count = max(5, round(np.sqrt(thread_count / 2 * rng.uniform(0.7, 4))))
    radii = np.linspace(0, 1, max(2, round(thread_count / 2 / spoke_count)) + 1)[1:] ** rng.uniform(0.7, 1.3)
    points = np.vstack([*(radius * _compute_circle_points(spoke_count, 0) for radius in radii), [0, 0]])
    node = np.arange(len(points) - 1)
    inner_neighbors = np.where(node < spoke_count, len(node), node - spoke_count)
    ring_neighbors = node - node % spoke_count + (node + 1) % spoke_count
    return points, np.column_stack([np.tile(node, 2), np.concatenate([inner_neighbors, ring_neighbors])])


def _generate_cell_pattern(thread_count: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Voronoi cells or Delaunay triangles."""
    sites = rng.uniform(-1.5, 1.5, (round(0.9 * thread_count), 2))
    if rng.random() < 0.5:
        cells = Voronoi(sites)
        edges = np.array(cells.ridge_vertices)
        return _trim_pattern(cells.vertices, edges[edges.min(axis=1) >= 0], rng)
    sides = Delaunay(sites).simplices[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)
    return _trim_pattern(sites, np.unique(np.sort(sides), axis=0), rng)


def _trim_pattern(points: Floats, edges: Ints, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Trim to the unit square or the unit disc."""
    is_inside = np.linalg.norm(points, 2 if rng.random() < 0.3 else np.inf, axis=1) <= 1
    used_nodes, new_indices = np.unique(edges[is_inside[edges].all(axis=1)], return_inverse=True)
    return points[used_nodes], new_indices.reshape(-1, 2)
