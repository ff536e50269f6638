"""The paper's two kinds of sample: an even tangle, and a tangle that holds a dense tent."""

import numpy as np

from webcore.arrays import Floats
from webcore.generators.crop import crop_web
from webcore.generators.linking import (
    apply_laplacian_smoothing,
    extract_largest_component,
    link_points,
    sample_random_field,
)
from webcore.parameters.generation import DEFAULT_CUBE_SIZE, DEFAULT_THREAD_COUNT
from webcore.web import Box, Web

CubeCounts = tuple[int, int, int]


def tangle(
    threads: int = DEFAULT_THREAD_COUNT,
    seed: int = 0,
    size: float = DEFAULT_CUBE_SIZE,
    cubes: CubeCounts = (1, 1, 1),
) -> Web:
    """Generate an irregular web of smoothly varying density, with about `threads` threads per cube."""
    return _generate_sample(threads, np.random.default_rng([seed, 1]), size, cubes, has_tent=False)


def generate_tent(
    thread_count: int = DEFAULT_THREAD_COUNT,
    seed: int = 0,
    size: float = DEFAULT_CUBE_SIZE,
    cubes: CubeCounts = (1, 1, 1),
) -> Web:
    """Generate a tangle with a dense, shallow dome. The density is higher above the dome than below it."""
    return _generate_sample(thread_count, np.random.default_rng([seed, 2]), size, cubes, has_tent=True)


def _generate_sample(
    thread_count: int, rng: np.random.Generator, size: float, cubes: CubeCounts, has_tent: bool
) -> Web:
    # Compensate for the degree-1 cut ends, whose fraction is larger in a small sample.
    junction_degree = min(3.0 + 10 * thread_count ** (-1 / 3), 4.5) + rng.uniform(-0.2, 0.2)
    points_per_cube = thread_count / (junction_degree / 2 * (1 + 2.5 * thread_count ** (-1 / 3)))
    block = np.array(cubes, dtype=np.float64)
    padded_size = 1.08 * block + 3 * points_per_cube ** (-1 / 3)
    points = _sample_points(round(points_per_cube * padded_size.prod()), padded_size, rng)
    if has_tent:
        points = _move_points_to_tent(points, padded_size, rng)
    # Linking in an anisotropically scaled space gives the threads a preferred direction.
    threads = link_points(points * rng.lognormal(0, 0.12, 3), junction_degree, rng.uniform(0.3, 0.8), rng)
    points = apply_laplacian_smoothing(points, threads, rng.uniform(0.2, 0.5))

    # Scale the points so that the box intersects the requested number of threads.
    thread_radius = np.abs(2 * points / block).max(axis=1)[threads].min(axis=1)
    scale = size / np.quantile(thread_radius, min(thread_count * block.prod() / len(threads), 0.9))
    padded_web = Web.build(
        points * scale + block * size / 2, threads, box=Box(origin=(0, 0, 0), size=(block * size).tolist())
    )
    return extract_largest_component(crop_web(padded_web, 0.0, block * size))


def _sample_points(count: int, extent: Floats, rng: np.random.Generator) -> Floats:
    candidates = rng.uniform(-0.5, 0.5, (3 * count, 3)) * extent
    log_density = rng.uniform(0.15, 0.55) * sample_random_field(candidates, 1.0, rng)
    return candidates[np.argsort(-log_density - rng.gumbel(size=len(candidates)))[:count]]


def _move_points_to_tent(points: Floats, extent: Floats, rng: np.random.Generator) -> Floats:
    """Move a random subset of `points` onto the dome, with a higher probability for those below it."""
    apex = rng.uniform(-0.5, 0.5, 2)
    level, steepness = rng.uniform(-0.05, 0.25), rng.uniform(0.1, 0.35)

    def compute_height(xy: Floats) -> Floats:
        return np.asarray(level - steepness * ((xy - apex) ** 2).sum(axis=1))

    fraction = rng.uniform(0.3, 0.5) / extent[2]
    is_below = points[:, 2] < compute_height(points[:, :2])
    is_moved = rng.random(len(points)) < np.where(is_below, 1.5 * fraction, 0.5 * fraction)
    positions = points.copy()
    positions[is_moved, 2] = compute_height(points[is_moved, :2]) + rng.normal(0, 0.015, is_moved.sum())
    return positions
