"""Held-out webs for scoring the default predictor. None of these seeds or generators is in its training."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from lammps import read_reference_web
from scipy.spatial import Delaunay, KDTree, Voronoi

from webcore.arrays import Floats, Ints
from webcore.generators import edits
from webcore.generators.crop import crop_web, sample_crop
from webcore.generators.linking import apply_laplacian_smoothing, extract_largest_component
from webcore.generators.node_addition import add_nodes
from webcore.learning.default import training_distribution
from webcore.learning.default.cases import Case, CaseGenerator, Labeler
from webcore.materials import BUILTIN_MATERIALS
from webcore.parameters.generation import DEFAULT_CUBE_SIZE
from webcore.parameters.synthesis import NodeAddition
from webcore.web import Box, Web

FIRST_SEED = 5_000_000
VARIANT_COUNT = 20


def build_case_generator(
    name: str, generate_web: Callable[[int, int], Web], thread_range: tuple[int, int]
) -> CaseGenerator:
    """One web per seed, from `generate_web(thread_count, seed)`."""

    def generate_cases(seed: int, label_web: Labeler) -> Iterator[Case]:
        web = generate_web(_sample_thread_count(seed, *thread_range), seed)
        yield Case(seed, name, (), web, label_web(web))

    generate_cases.__name__ = name.replace(", ", "-").replace(" ", "-")
    return generate_cases


def build_family_generator(name: str) -> Callable[[int, int], Web]:
    return lambda thread_count, seed: training_distribution.generate_family_web(name, thread_count, seed)


def generate_tangle_or_tent(thread_count: int, seed: int) -> Web:
    return training_distribution.generate_family_web(("tangle", "tent")[seed % 2], thread_count, seed)


def build_material_generator(material: str) -> Callable[[int, int], Web]:
    return lambda thread_count, seed: generate_tangle_or_tent(thread_count, seed).with_material(
        BUILTIN_MATERIALS[material]
    )


def generate_with_marked_anchors(thread_count: int, seed: int) -> Web:
    web, rng = generate_tangle_or_tent(thread_count, seed), np.random.default_rng(seed)
    return web.with_anchors(web.anchors & (rng.random(len(web.nodes)) < rng.uniform(0.15, 0.6)))


def generate_with_stock_diameters(thread_count: int, seed: int) -> Web:
    web = generate_tangle_or_tent(thread_count, seed)
    return web.with_diameter(np.random.default_rng(seed).choice([3e-6, 4e-6, 6e-6], len(web.threads)))


def build_variant_generator(edit: str) -> CaseGenerator:
    """Variants of one web per seed, each with a random magnitude of `edit`."""

    def generate_cases(seed: int, label_web: Labeler) -> Iterator[Case]:
        web, rng = (
            generate_tangle_or_tent(_sample_thread_count(seed, 300, 900), seed),
            np.random.default_rng(seed),
        )
        demand = label_web(web).demand
        for _ in range(VARIANT_COUNT):
            if edit == "add 10 %":
                variant = edits.add_random_threads(web, rng, 0.1)
            else:
                variant = training_distribution.sample_variant(web, demand, edit, rng)
            yield Case(seed, edit, (edit,), variant, label_web(variant))

    generate_cases.__name__ = "variants-" + "".join(filter(str.isalnum, edit))
    return generate_cases


def generate_nearest_neighbor_tangle(thread_count: int, seed: int) -> Web:
    """Clustered points, each connected to its nearest neighbors until it has degree 3."""
    rng = np.random.default_rng([seed, 201])
    count = round(thread_count / 1.9 * 1.4**3)
    points = rng.uniform(-0.2, 1.2, (count, 3))
    centers = rng.random((rng.integers(2, 7), 3))
    clustered_count = round(count * rng.uniform(0, 0.2))
    points[:clustered_count] = rng.choice(centers, clustered_count) + rng.normal(0, 0.1, (clustered_count, 3))
    adjacency: list[set[int]] = [set() for _ in points]
    nearest = KDTree(points).query(points, 9)[1][:, 1:].tolist()
    for node in rng.permutation(count).tolist():
        for neighbor in nearest[node]:
            if len(adjacency[node]) < 3 and len(adjacency[neighbor]) < 5:
                adjacency[node].add(neighbor)
                adjacency[neighbor].add(node)
    return _crop_unit_cube(
        points,
        np.array([(a, b) for a, neighbors in enumerate(adjacency) for b in sorted(neighbors) if a < b]),
    )


def generate_foam(thread_count: int, seed: int) -> Web:
    """The edges of Voronoi cells, some of them missing."""
    rng = np.random.default_rng([seed, 202])
    cells = Voronoi(rng.uniform(-0.4, 1.4, (round(thread_count / 14 * 1.8**3), 3)))
    rings = [np.array(face) for face in cells.ridge_vertices if -1 not in face]
    pairs = np.unique(
        np.sort(np.vstack([np.column_stack([ring, np.roll(ring, 1)]) for ring in rings])), axis=0
    )
    is_near = (np.abs(cells.vertices[pairs] - 0.5) < 2).all(axis=(1, 2))
    return _crop_unit_cube(
        cells.vertices.clip(-2, 3), pairs[is_near & (rng.random(len(pairs)) > rng.uniform(0.05, 0.25))]
    )


def generate_smoothed_tangle(thread_count: int, seed: int) -> Web:
    """A nearest-neighbor tangle, with its middle compressed into a layer, after Laplacian smoothing."""
    web, rng = generate_nearest_neighbor_tangle(thread_count, seed), np.random.default_rng([seed, 203])
    nodes, level = web.nodes.copy(), rng.uniform(0.35, 0.65) * DEFAULT_CUBE_SIZE
    nodes[:, 2] = np.interp(
        nodes[:, 2],
        np.array([0, 0.3, 0.7, 1]) * DEFAULT_CUBE_SIZE,
        [0, level - 2e-3, level + 2e-3, DEFAULT_CUBE_SIZE],
    )
    for _ in range(3):
        nodes = np.where(web.anchors[:, None], nodes, apply_laplacian_smoothing(nodes, web.threads, 0.4))
    return web.with_nodes_at(nodes)


def generate_string_art(thread_count: int, seed: int) -> Web:
    """Straight strings across a ring, tied where they cross."""
    rng = np.random.default_rng([seed, 204])
    count = round(np.sqrt(3 * thread_count))
    pegs = np.exp(2j * np.pi * rng.random((count, 2)))
    start, direction = pegs[:, 0], pegs[:, 1] - pegs[:, 0]
    first, second = np.triu_indices(count, 1)
    gap, cross_product = start[second] - start[first], (direction[first].conj() * direction[second]).imag
    crossings = start[first] + direction[first] * (gap.conj() * direction[second]).imag / cross_product
    is_inside = np.abs(crossings) < 1
    points = np.concatenate([pegs.ravel(), crossings[is_inside]])
    edges: list[tuple[int, int]] = []
    for string in range(count):
        crossing_nodes = 2 * count + np.flatnonzero(
            (first[is_inside] == string) | (second[is_inside] == string)
        )
        string_nodes = np.append([2 * string, 2 * string + 1], crossing_nodes)
        edges += pairwise(string_nodes[np.abs(points[string_nodes] - start[string]).argsort()].tolist())
    nodes = np.column_stack([points.real, points.imag, np.zeros(len(points))]) * DEFAULT_CUBE_SIZE / 2
    return Web.build(nodes, edges, anchors=np.arange(2 * count))


def generate_dome(thread_count: int, seed: int) -> Web:
    """A triangulated hemisphere, anchored at its base."""
    count = round(thread_count / 3)
    height, angle = (np.arange(count) + 0.5) / count, np.arange(count) * np.pi * (3 - np.sqrt(5))
    plan = np.sqrt(1 - height**2)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    sides = Delaunay(plan / (1 + height[:, None])).simplices[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)
    nodes = np.column_stack([plan, height * np.random.default_rng([seed, 205]).uniform(0.4, 1.5)])
    return Web.build(
        nodes * DEFAULT_CUBE_SIZE / 2, np.unique(np.sort(sides), axis=0), anchors=height < 2 / np.sqrt(count)
    )


def sample_reference_cube(_: int, seed: int) -> Web:
    """Cut from the three tangles that LAMMPS solved, which come from an independent generator."""
    parent_web = read_reference_web(("small", "medium", "large")[seed % 3])
    return sample_crop(
        parent_web, np.random.default_rng(seed).uniform(0.75, 0.95) * min(parent_web.box.size), seed
    )


def build_cube_sampler(scan: Web) -> Callable[[int, int], Web]:
    """Cubes from the upper half of `scan` in x, with sides of 0.5 to 1 times that half's width."""
    size = np.array(scan.box.size) * (0.5, 1, 1)
    half = crop_web(scan, size * (1, 0, 0), size)
    return lambda _, seed: sample_crop(half, np.random.default_rng(seed).uniform(0.5, 1) * size.min(), seed)


def generate_with_added_nodes(thread_count: int, seed: int) -> Web:
    """The paper's node addition, whose candidates the default predictor ranks."""
    return add_nodes(
        generate_tangle_or_tent(thread_count, seed), NodeAddition(new_nodes=thread_count // 10, seed=seed)
    )


def _crop_unit_cube(points: Floats, edges: Ints) -> Web:
    parent_web = Web.build(
        points * DEFAULT_CUBE_SIZE, edges, box=Box(origin=(0, 0, 0), size=(DEFAULT_CUBE_SIZE,) * 3)
    )
    return extract_largest_component(crop_web(parent_web, 0.0, DEFAULT_CUBE_SIZE))


def _sample_thread_count(seed: int, minimum: int, maximum: int) -> int:
    return round(np.exp(np.random.default_rng([seed, 200]).uniform(np.log(minimum), np.log(maximum))))
