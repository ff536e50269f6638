"""The geometry of an installation: its anchors, the volume to fill, and the volumes to keep clear."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.spatial import ConvexHull, Delaunay, KDTree

from webcore.arrays import Floats, Ints, Mask, expand_counts
from webcore.errors import InputError
from webcore.generators.installation.network import Network
from webcore.geometry.vectors import compute_row_norms
from webcore.geometry.volumes import ConvexRegion

MIN_THICKNESS = 0.01
"""Of the anchors about their best-fit plane, relative to their longest extent."""
SURFACE_SAMPLE_COUNT = 4000
VOLUME_SAMPLE_COUNT = 20_000


@dataclass(frozen=True, eq=False)
class Room:
    anchors: Floats
    fill: ConvexRegion | None
    """None is the anchors' convex hull."""
    fill_bounds: Floats
    """(2, 3): opposite corners of a box that contains `fill`."""
    keep_clear: tuple[ConvexRegion, ...]

    @cached_property
    def hull(self) -> ConvexRegion:
        return ConvexRegion.from_points(self.anchors, 0, "anchor_points")

    def sample_volume(self, rng: np.random.Generator) -> tuple[Floats, float]:
        """Return uniform points in the volume to fill, less the volumes to keep clear, and its size in m3."""
        points = rng.uniform(self.fill_bounds[0], self.fill_bounds[1], (VOLUME_SAMPLE_COUNT, 3))
        for region in self.keep_clear:
            points = points[region.is_outside(points)]
        points = points[~(self.fill or self.hull).is_outside(points)]
        return points, float(np.ptp(self.fill_bounds, axis=0).prod()) * len(points) / VOLUME_SAMPLE_COUNT

    def find_blocked_segments(self, starts: Floats, ends: Floats, margin: float) -> Mask:
        """Return which segments come within `margin` of a volume to keep clear."""
        is_blocked = np.zeros(len(starts), dtype=bool)
        for region in self.keep_clear:
            offset_region = replace(region, size=region.size + margin, offsets=region.offsets + margin)
            is_blocked |= offset_region.find_crossings(starts, ends)[0]
        return is_blocked

    def build_frame(self, anchor_count: int, margin: float) -> Ints:
        """Return the hull edges of at most `anchor_count` anchors; if any is blocked, also inner edges."""
        indices = select_spread_points(self.anchors, anchor_count)
        for triangulate in (ConvexHull, Delaunay):
            simplices = indices[triangulate(self.anchors[indices], qhull_options="QJ").simplices]
            pairs = simplices[:, list(combinations(range(simplices.shape[1]), 2))].reshape(-1, 2)
            edges = np.unique(np.sort(pairs, axis=1), axis=0)
            is_blocked = self.find_blocked_segments(
                self.anchors[edges[:, 0]], self.anchors[edges[:, 1]], margin
            )
            if not is_blocked.any():
                break
        return edges[~is_blocked]


def check_anchors_span_volume(anchors: Floats) -> None:
    if len(anchors) >= 4:
        deviations = anchors - anchors.mean(axis=0)
        extents = np.ptp(deviations @ np.linalg.eigh(deviations.T @ deviations)[1], axis=0)
        if extents.min() > MIN_THICKNESS * extents.max():
            return
    raise InputError(
        "A taut web lies within the convex hull of its anchors, so it needs at least 4 anchors that are not "
        f"in one plane. The {len(anchors)} usable anchors enclose no volume.",
        "anchor_points",
    )


def sample_triangles(triangles: Floats, rng: np.random.Generator) -> Floats:
    """Return `SURFACE_SAMPLE_COUNT` points, uniform by area."""
    edges = triangles[:, 1:] - triangles[:, :1]
    areas = compute_row_norms(np.cross(edges[:, 0], edges[:, 1]))
    if not areas.sum() > 0:
        raise InputError("The anchor surface has no area.", "anchor_surface")
    selection = rng.choice(len(triangles), SURFACE_SAMPLE_COUNT, p=areas / areas.sum())
    return np.asarray(
        np.einsum("ij,ijk->ik", rng.dirichlet(np.ones(3), len(selection)), triangles[selection])
    )


def select_spread_points(points: Floats, count: int) -> Ints:
    """Return the indices of at most `count` points, by farthest-point sampling."""
    if len(points) <= count:
        return np.arange(len(points))
    indices = [int(compute_row_norms(points - points.mean(axis=0)).argmax())]
    distances = np.full(len(points), np.inf)
    while len(indices) < count:
        distances = np.minimum(distances, compute_row_norms(points - points[indices[-1]]))
        indices.append(int(distances.argmax()))
    return np.array(indices)


def sample_threads(network: Network, spacing: float, rng: np.random.Generator) -> tuple[Ints, Floats, Floats]:
    """Return the thread, parameter and position of points at most `spacing` apart along each thread."""
    counts = np.ceil(network.lengths / spacing).astype(np.int64)
    threads, ranks = expand_counts(counts)
    t = (ranks + rng.random(len(counts))[threads]) / counts[threads]
    return threads, t, network.nodes[network.threads[threads, 0]] + t[:, None] * network.vectors[threads]


def compute_filled_fraction(network: Network, points: Floats, distance: float) -> float:
    """Return the fraction of `points` within `distance` of a thread."""
    spacing = max(distance / 8, network.lengths.sum() / 200_000)
    positions = sample_threads(network, spacing, np.random.default_rng(0))[2]
    return float(np.isfinite(KDTree(positions).query(points, distance_upper_bound=distance)[0]).mean())
