"""Broad phase of proximity queries: candidate pairs in near-linear time and memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement, product

import numpy as np
from scipy.spatial import cKDTree

from webcore.arrays import Floats, Ints, expand_counts
from webcore.errors import InputError
from webcore.geometry.vectors import compute_row_norms
from webcore.progress import check_cancelled

MAX_PAIRS = 200_000_000
MAX_SPHERES = 6_000_000
_PAIR_BATCH_SIZE = 2_000_000
_CACHE_BLOCK_SIZE = 20_000
_SIZE_CLASS_RATIO = 3.0
_MAX_SIZE_CLASS = 10
_SAMPLE_COUNT = 64
_SPHERE_COST = 12
"""Cost of indexing one sphere, relative to testing one pair."""


def build_kd_tree(points: Floats) -> cKDTree:
    return cKDTree(points, leafsize=16, balanced_tree=False, compact_nodes=False)


def compute_spatial_order(points: Floats) -> Ints:
    """Return a permutation that sorts `points` by grid cell. The cache locality halves large queries."""
    if len(points) < _CACHE_BLOCK_SIZE:
        return np.arange(len(points))
    sample = points[:: len(points) // 1000]
    origin, extent = sample.min(axis=0), np.maximum(np.ptp(sample, axis=0), np.finfo(float).tiny ** 0.25)
    cells = np.clip((points - origin) * (40 / extent), 0, 39).astype(np.uint16)
    return np.argsort(cells[:, 0] * 1600 + cells[:, 1] * 40 + cells[:, 2], kind="stable")


@dataclass(frozen=True, eq=False)
class _SphereGroup:
    tree: cKDTree
    owners: Ints
    radius: float

    def find_pairs(self, other: _SphereGroup) -> tuple[Ints, Ints]:
        check_cancelled()
        search_radius = self.radius + other.radius
        if other is self:
            first, second = self.tree.query_pairs(search_radius, output_type="ndarray").T
        else:
            matches = self.tree.sparse_distance_matrix(other.tree, search_radius, output_type="ndarray")
            first, second = matches["i"], matches["j"]
        return self.owners[first], other.owners[second]

    def estimate_pair_count(self, other: _SphereGroup) -> float:
        sample = np.random.default_rng(0).integers(self.tree.n, size=min(_SAMPLE_COUNT, self.tree.n))
        counts = other.tree.query_ball_point(
            self.tree.data[sample], self.radius + other.radius, return_length=True
        )
        return float(counts.mean() * self.tree.n / (2 if other is self else 1))

    def split_into_chunks(self, chunk_count: int) -> list[_SphereGroup]:
        if chunk_count <= 1:
            return [self]
        return [
            _SphereGroup(build_kd_tree(self.tree.data[indices]), self.owners[indices], self.radius)
            for indices in np.array_split(self.tree.indices, min(chunk_count, self.tree.n))
        ]


class BoundingSpheres:
    """Spheres that cover the objects `owners`, with one k-d tree per size class to keep query radii small."""

    def __init__(self, centers: Floats, radii: Floats | float, owners: Ints | None = None) -> None:
        order = compute_spatial_order(centers)
        centers, owners = centers.take(order, 0), order if owners is None else owners[order]
        self.count = len(centers)
        self._groups: list[_SphereGroup] = []
        if self.count and np.ndim(radii) == 0:
            self._groups = [_SphereGroup(build_kd_tree(centers), owners, float(radii))]
        elif self.count:
            sizes = np.maximum(radii, np.finfo(float).tiny)[order]
            levels = (np.log(sizes.max()) - np.log(sizes)) / np.log(_SIZE_CLASS_RATIO)
            size_classes = np.minimum(levels, _MAX_SIZE_CLASS).astype(np.int8)
            for size_class in np.flatnonzero(np.bincount(size_classes)):
                members = np.flatnonzero(size_classes == size_class)
                tree = build_kd_tree(centers.take(members, 0))
                self._groups.append(_SphereGroup(tree, owners[members], float(sizes[members].max())))

    @cached_property
    def estimated_pair_count(self) -> float:
        return sum(a.estimate_pair_count(b) for a, b in combinations_with_replacement(self._groups, 2))

    def iter_overlapping_pairs(self, other: BoundingSpheres | None = None) -> Iterator[tuple[Ints, Ints]]:
        """Yield batches of owner pairs: a superset of the overlapping spheres, possibly with duplicates."""
        group_pairs = list(
            combinations_with_replacement(self._groups, 2)
            if other is None
            else product(self._groups, other._groups)
        )
        pair_counts = [
            a.estimate_pair_count(b) if a.tree.n * b.tree.n > _PAIR_BATCH_SIZE else 0 for a, b in group_pairs
        ]
        if sum(pair_counts) > MAX_PAIRS:
            raise InputError(
                f"The drawing is too crowded to clean: about {sum(pair_counts):.0e} pairs of threads lie "
                f"close together, and the limit is {MAX_PAIRS:.0e}. Check the tolerance, or read fewer "
                "layers.",
                "tolerance",
            )
        for (first, second), pair_count in zip(group_pairs, pair_counts, strict=True):
            chunks = first.split_into_chunks(int(np.ceil(pair_count / _PAIR_BATCH_SIZE)))
            if first is second:
                yield from (a.find_pairs(b) for a, b in combinations_with_replacement(chunks, 2))
            else:
                yield from (chunk.find_pairs(second) for chunk in chunks)


def build_segment_spheres(
    starts: Floats, vectors: Floats, margin: Floats | float, refine: bool = True
) -> BoundingSpheres:
    """Cover segments inflated by `margin`. With `refine`, subdivide while the estimated cost decreases."""
    lengths = compute_row_norms(vectors)
    max_length = max(1.6 * float(lengths.mean()), np.finfo(float).tiny)
    spheres = _cover_segments(starts, vectors, lengths, margin, max_length)
    while (
        refine
        and spheres.count**2 > _PAIR_BATCH_SIZE
        and spheres.estimated_pair_count > max(3 * _SPHERE_COST * spheres.count, _PAIR_BATCH_SIZE)
    ):
        max_length /= 3
        if lengths.sum() / max_length > MAX_SPHERES:
            break
        finer_spheres = _cover_segments(starts, vectors, lengths, margin, max_length)
        if _estimate_cost(finer_spheres) > _estimate_cost(spheres):
            break
        spheres = finer_spheres
    return spheres


def _estimate_cost(spheres: BoundingSpheres) -> float:
    return spheres.estimated_pair_count + _SPHERE_COST * spheres.count


def _cover_segments(
    starts: Floats, vectors: Floats, lengths: Floats, margin: Floats | float, max_length: float
) -> BoundingSpheres:
    counts = np.maximum(np.ceil(lengths / max_length), 1).astype(np.int64)
    owners, ordinals = expand_counts(counts)
    t = (ordinals + 0.5) / counts[owners]
    centers = starts.take(owners, 0) + t[:, None] * vectors.take(owners, 0)
    return BoundingSpheres(centers, (lengths / counts * 0.500001 + margin)[owners], owners)
