"""Construction of irregular graphs from point clouds."""

import numpy as np
from scipy.spatial import KDTree

from webcore.arrays import Floats, Ints
from webcore.progress import check_cancelled
from webcore.web import Web

MAX_NEIGHBORS = 5
CANDIDATE_COUNT = 12


def link_points(points: Floats, mean_degree: float, length_noise: float, rng: np.random.Generator) -> Ints:
    """Link neighbors greedily, shortest first, until each point has its target degree or no candidate.

    `length_noise` is the standard deviation of the noise on log length. Low values produce tight clusters.
    """
    count = len(points)
    distances, neighbors = KDTree(points).query(points, min(CANDIDATE_COUNT, count - 1) + 1)
    source = np.repeat(np.arange(count), neighbors.shape[1] - 1)
    target = neighbors[:, 1:].ravel()
    keys, first = np.unique(
        np.minimum(source, target) * count + np.maximum(source, target), return_index=True
    )
    noisy_length = distances[:, 1:].ravel()[first] * rng.lognormal(0, length_noise, len(keys))
    candidates = np.column_stack(np.divmod(keys[np.argsort(noisy_length)], count))

    remaining_degree = np.rint(rng.normal(mean_degree, 0.6, count)).clip(2, MAX_NEIGHBORS).astype(np.int64)
    batches = []
    while len(candidates):
        check_cancelled()
        # An edge with the minimum rank at both nodes is one that a serial greedy pass would select.
        rank = np.arange(len(candidates))
        min_rank = np.full(count, len(candidates))
        np.minimum.at(min_rank, candidates.ravel(), np.repeat(rank, 2))
        is_selected = (min_rank[candidates[:, 0]] == rank) & (min_rank[candidates[:, 1]] == rank)
        batches.append(candidates[is_selected])
        remaining_degree[batches[-1].ravel()] -= 1
        candidates = candidates[
            ~is_selected & (remaining_degree[candidates[:, 0]] > 0) & (remaining_degree[candidates[:, 1]] > 0)
        ]
    return np.concatenate(batches)


def apply_laplacian_smoothing(points: Floats, threads: Ints, relaxation_factor: float) -> Floats:
    """Move each point towards the centroid of its neighbors by `relaxation_factor`."""
    source, target = threads.ravel(), threads[:, ::-1].ravel()
    degree = np.bincount(source, minlength=len(points))
    laplacian = np.column_stack(
        [np.bincount(source, coordinates, len(points)) for coordinates in (points[target] - points[source]).T]
    )
    return np.asarray(points + relaxation_factor * laplacian / degree.clip(min=1)[:, None])


def extract_largest_component(web: Web) -> Web:
    component = web.label_connected_components()[web.threads[:, 0]]
    return web.with_only_threads(component == np.bincount(component).argmax()).without_unused_nodes()


def sample_random_field(points: Floats, wavelength: float, rng: np.random.Generator) -> Floats:
    """Sample a smooth random field with unit variance at `points`."""
    count = 8
    wave_vectors = rng.normal(0, 2 * np.pi / wavelength / np.sqrt(3), (points.shape[1], count))
    phases = points @ wave_vectors + rng.uniform(0, 2 * np.pi, count)
    return np.asarray(np.cos(phases).sum(axis=1) * np.sqrt(2 / count))
