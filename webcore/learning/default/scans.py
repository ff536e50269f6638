"""Synthetic scans for the default predictor's training: uneven webs with reconstruction artefacts."""

from typing import Literal

import numpy as np
from scipy.spatial import KDTree

from webcore.arrays import Floats, Ints, expand_counts
from webcore.generators.crop import crop_web, sample_crop
from webcore.generators.families import FAMILIES
from webcore.generators.linking import apply_laplacian_smoothing, link_points, sample_random_field
from webcore.learning.default.sampling import sample_log_uniform
from webcore.parameters.generation import DEFAULT_CUBE_SIZE, Family
from webcore.web import Box, Web
from webcore.web.anchors import apply_anchor_rule

SCANNED_FAMILIES: tuple[Family, ...] = ("orb", "orb", "orb", "cable-net", "sheet", "funnel", "tent")
STRAND_GROWTH_RATE = 0.4
"""New strands per growth round, relative to the existing ones."""
MAX_ARTEFACT_RATES = (0.35, 0.8, 0.2)
"""Gaps, spurs and false junctions per thread."""
CROP_FRACTION = 0.7
"""The side of a crop, relative to its parent's."""


def generate_scan(thread_count: int, seed: int) -> Web:
    """Generate a crop or a whole scan. `thread_count` is approximate, and excludes the artefacts."""
    rng = np.random.default_rng([seed, 105])
    is_cropped, structure_draw = rng.random() < 0.8, rng.random()
    if structure_draw < 0.2:
        return _scan_family_web(thread_count, seed, rng)

    generate_graph = _grow_strands if structure_draw < 0.6 else _link_uneven_points
    points, threads = generate_graph(round(thread_count * (1.6 if is_cropped else 1)), rng)
    for _ in range(rng.integers(4)):
        points = apply_laplacian_smoothing(points, threads, rng.uniform(0.03, 0.4))
    nodes, threads = _add_artefacts(points * DEFAULT_CUBE_SIZE, threads, rng, is_flat=False)
    rule: Literal["sample", "faces"] = "sample" if rng.random() < 0.65 else "faces"
    if not is_cropped:
        return apply_anchor_rule(Web.build(nodes, threads).without_unused_nodes(), rule)
    box = Box(origin=(0, 0, 0), size=(DEFAULT_CUBE_SIZE,) * 3)
    size = DEFAULT_CUBE_SIZE * CROP_FRACTION * rng.lognormal(0, rng.choice([0, 0, 0.25]), 3)
    corner = nodes[rng.choice(threads[:, 0])] - size * rng.uniform(0.1, 0.9, 3)
    # Unless it is clipped, a crop may extend past the web and be partly empty.
    corner = corner.clip(0, (DEFAULT_CUBE_SIZE - size).clip(min=0)) if rng.random() < 0.7 else corner
    if rng.random() < 0.3:
        # Threads that run along a wall of the scanned frame become anchored at every node.
        axis, depth = rng.integers(3), rng.uniform(0.05, 0.4)
        height = (nodes[:, axis] - corner[axis]) / size[axis]
        height = np.where(height < depth, 0.01 + 0.02 * height, 0.01 + (height - depth) / (1 - depth))
        nodes[:, axis] = corner[axis] + height * size[axis]
    return crop_web(Web.build(nodes, threads, box=box, anchor_rule=rule), corner, size)


def _scan_family_web(thread_count: int, seed: int, rng: np.random.Generator) -> Web:
    is_cropped, family = rng.random() < 0.5, SCANNED_FAMILIES[rng.integers(len(SCANNED_FAMILIES))]
    web = FAMILIES[family](thread_count * (1 + is_cropped), seed)
    nodes, threads = _add_artefacts(web.nodes, web.threads, rng, is_flat=web.box.is_flat)
    web = Web.build(nodes, threads, anchors=np.flatnonzero(web.anchors)).without_unused_nodes()
    web = web if rng.random() < 0.5 else apply_anchor_rule(web, "sample")
    shortest_side = min(web.box.size[: len(web.box.axes)])
    return sample_crop(web, rng.uniform(0.4, 0.9) * shortest_side, seed) if is_cropped else web


def _sample_uneven_points(point_count: int, rng: np.random.Generator) -> Floats:
    """Sample the unit cube with a log-normal density, and move some points onto up to two curved sheets."""
    candidates = rng.random((8 * point_count, 3))
    log_density = rng.uniform(0, 2.2) * sample_random_field(candidates, rng.uniform(0.4, 2), rng)
    points = candidates[np.argsort(-log_density - rng.gumbel(size=len(candidates)))[:point_count]]
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        normal = np.eye(3)[rng.integers(3)] + rng.normal(0, rng.choice([0.05, 0.6]), 3)
        normal /= np.linalg.norm(normal)
        height = (points - rng.uniform(0.25, 0.75, 3)) @ normal
        height += rng.uniform(0, 0.08) * sample_random_field(points - np.outer(height, normal), 1.5, rng)
        height += rng.normal(0, sample_log_uniform(0.003, 0.06, rng), point_count)
        points -= np.outer(height * (rng.random(point_count) < rng.uniform(0.2, 1)), normal)
    return points


def _link_uneven_points(thread_count: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Link neighbors at a low degree, and add long threads between random points."""
    degree = rng.uniform(2.4, 3.9)
    points = _sample_uneven_points(round(2 * thread_count / degree), rng)
    threads = link_points(points * rng.lognormal(0, 0.35, 3), degree, rng.uniform(0, 1), rng)
    long_thread_count = round(thread_count * max(rng.uniform(-0.04, 0.1), 0))
    return points, np.vstack([threads, rng.choice(len(points), (long_thread_count, 2), replace=False)])


def _grow_strands(thread_count: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Span straight strands between earlier strands, starting from a few that cross the unit cube."""
    strand_count = max(thread_count // 3, 8)
    sites = _sample_uneven_points(2 * strand_count, rng)
    stretch, initial_count = rng.lognormal(0, 0.4, 3), max(3, round(rng.uniform(0.4, 2) * strand_count**0.5))
    directions = rng.normal(0, 1, (initial_count, 3)) * stretch
    directions *= 0.55 / np.linalg.norm(directions, axis=1, keepdims=True)
    points = (sites[:initial_count, None] + np.stack([-directions, directions], axis=1)).reshape(-1, 3)
    # Strand i runs from point 2i to point 2i + 1. Each later point also lies on an earlier, host strand.
    hosts, parameters, reach = [], [], sample_log_uniform(0.4, 3, rng)
    while len(points) < 2 * strand_count:
        starts, spans = points[::2], points[1::2] - points[::2]
        count = int(np.ceil(STRAND_GROWTH_RATE * len(starts)))
        lengths = np.linalg.norm(spans, axis=1)
        host = rng.choice(len(starts), 12 * count, p=lengths / lengths.sum())
        parameter = rng.uniform(0.02, 0.98, len(host))
        candidates = starts[host] + parameter[:, None] * spans[host]
        offsets = rng.normal(0, 1, (count, 3)) * stretch * rng.lognormal(0, 0.6, (count, 1))
        offsets *= reach * 0.25 * len(starts) ** (-1 / 3)
        centers = sites[rng.integers(len(sites), size=count)]
        ends = KDTree(candidates).query(np.stack([centers - offsets, centers + offsets], axis=1))[1]
        ends = ends[host[ends[:, 0]] != host[ends[:, 1]]].ravel()
        points = np.vstack([points, candidates[ends]])
        hosts.append(host[ends])
        parameters.append(parameter[ends])
    indices = np.arange(len(points))
    strand, position = np.concatenate([indices // 2, *hosts]), np.concatenate([indices % 2, *parameters])
    order = np.lexsort((position, strand))
    points, node_map = np.unique(points, axis=0, return_inverse=True)
    chain = node_map[np.append(indices, indices[2 * initial_count :])[order]]
    threads = np.column_stack([chain[:-1], chain[1:]])
    return points, threads[(np.diff(strand[order]) == 0) & (np.diff(chain) != 0)]


def _add_artefacts(
    nodes: Floats, threads: Ints, rng: np.random.Generator, *, is_flat: bool
) -> tuple[Floats, Ints]:
    """Subdivide into noisy chains, then add gaps, spurs and false junctions. Node indices do not change."""
    spans = np.diff(nodes[threads], axis=1)[:, 0]
    lengths = np.linalg.norm(spans, axis=1)
    spacing = lengths.mean() / sample_log_uniform(0.3, 3, rng)
    inner_counts = rng.poisson(lengths / spacing)
    thread, rank = expand_counts(inner_counts)
    stops = inner_counts.cumsum()
    parameter = (rank + rng.uniform(0.6, 1.4, len(rank))) / (inner_counts[thread] + 1)
    inner_nodes = len(nodes) + np.arange(len(thread))
    nodes = np.vstack([nodes, nodes[threads[thread, 0]] + parameter[:, None] * spans[thread]])
    threads = np.column_stack(
        [
            np.insert(inner_nodes, stops - inner_counts, threads[:, 0]),
            np.insert(inner_nodes, stops, threads[:, 1]),
        ]
    )

    noise_scale = np.array([1, 1, not is_flat]) * min(spacing, lengths.mean())
    noise = rng.normal(0, sample_log_uniform(0.01, 0.3, rng), nodes.shape)
    nodes = nodes + noise_scale * noise * rng.lognormal(0, rng.uniform(0, 0.6), (len(nodes), 1))
    gap_count, spur_count, link_count = (
        len(lengths) * rng.uniform(-0.3, 1, 3).clip(min=0) ** 1.5 * MAX_ARTEFACT_RATES
    ).astype(int)
    threads = rng.permutation(threads)[gap_count:]
    linked_nodes, spur_roots = (rng.choice(threads.ravel(), count) for count in (link_count, spur_count))
    neighbors = KDTree(nodes).query(nodes[linked_nodes], 5)[1][
        np.arange(link_count), rng.integers(1, 5, link_count)
    ]
    spur_scale = noise_scale * sample_log_uniform(0.15, 0.8, rng) * rng.lognormal(0, 0.5, (spur_count, 1))
    threads = np.vstack(
        [
            threads,
            np.column_stack([linked_nodes, neighbors]),
            np.column_stack([spur_roots, len(nodes) + np.arange(spur_count)]),
        ]
    )
    nodes = np.vstack([nodes, nodes[spur_roots] + rng.normal(0, 1, (spur_count, 3)) * spur_scale])
    return nodes, np.unique(np.sort(threads), axis=0)
