"""The points at which to drop the impactor when none is given."""

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull, KDTree, QhullError

from webcore.arrays import Floats, Ints, Mask
from webcore.errors import InputError
from webcore.mechanics.dynamics.contact import build_view_basis
from webcore.web.web import MIN_LENGTH, Web

PIXEL_COUNT = 256
"""Along the longer side of the web, seen along the line of approach."""
EDGE_MARGIN_DIAMETERS, EDGE_MARGIN_FRACTION = 0.75, 0.05
"""The spread keeps the larger of these, of the impactor and of the web's size, from anchors and outline."""
OPENING_COUNT, UNIFORM_COUNT, CRITICAL_COUNT, MARGIN_CRITICAL_COUNT = 2, 8, 16, 6
MIN_CRITICAL_FRACTION = 0.5
"""Of the highest static utilization: a rope with less gets no drop of its own."""


def move_from_thread_ends(web: Web, threads: Ints, positions: Floats, distances: Floats) -> Floats:
    """Keep each of `positions` that is on its own thread at least its distance from that thread's ends."""
    start, end = web.nodes[web.threads[threads].T]
    chords, lengths = end - start, web.chord[threads].clip(min=MIN_LENGTH)
    parameters = np.einsum("ij,ij->i", positions - start, chords).clip(0, lengths**2) / lengths**2
    is_on_thread = np.linalg.norm(start + parameters[:, None] * chords - positions, axis=1) < 1e-6 * lengths
    margin = np.minimum(distances / lengths, 0.5)
    return np.where(
        is_on_thread[:, None], start + parameters.clip(margin, 1 - margin)[:, None] * chords, positions
    )


class Spread:
    """The region in which the impactor may land, as a raster seen along `direction`.

    It is the closed cells of the web, or else its convex hull, less a margin at the outline and the anchors.
    """

    def __init__(self, samples: Floats, anchors: Floats, direction: Floats, diameter: float) -> None:
        """`samples` are points along the structural threads, less than a pixel apart."""
        self.samples, self.basis, self.diameter = samples, build_view_basis(direction), diameter
        self.projected = projected = samples @ self.basis.T
        self.tree, self.size = KDTree(projected), float(np.ptp(samples, axis=0).max())
        self.pixel_size = max(np.ptp(projected, axis=0).max(), 1e-3 * self.size) / PIXEL_COUNT
        bridged_radius = min(diameter / 2, self.pixel_size * PIXEL_COUNT / 4)
        padding = 2 + int(bridged_radius / self.pixel_size)
        self.corner = projected.min(axis=0) - padding * self.pixel_size
        pixels = self._find_pixels(projected)
        is_thread = np.zeros(pixels.max(axis=0) + padding + 1, dtype=bool)
        is_thread[tuple(pixels.T)] = True
        self.centers = self.corner + self.pixel_size * np.moveaxis(np.indices(is_thread.shape), 0, -1)
        self.margin = max(EDGE_MARGIN_DIAMETERS * diameter, EDGE_MARGIN_FRACTION * self.size)
        self.anchor_tree = KDTree(anchors @ self.basis.T)
        self.anchor_distance = self.anchor_tree.query(self.centers, distance_upper_bound=self.margin)[0]
        self.opening_radius = self._compute_depth(~is_thread)
        # A gap that is narrower than the sphere closes a cell.
        is_enclosed = ndimage.binary_fill_holes(self.opening_radius <= bridged_radius)
        edge_distance = self._compute_depth(is_enclosed) - bridged_radius
        if edge_distance.max() < self.margin:
            edge_distance = self._compute_depth(is_thread | self._fill_hull())
        self.is_inside = edge_distance > 0
        self.is_allowed = np.isinf(self.anchor_distance) & (
            edge_distance >= min(self.margin, 0.8 * edge_distance.max())
            if diameter
            else self.opening_radius < 1.5 * self.pixel_size
        )
        if not self.is_allowed.any():
            raise InputError(
                f"No point of the web is {self.margin:.3g} m from every anchor, seen along the approach. "
                f"Choose a point, or an impactor diameter under {diameter:g} m.",
                "impactor_diameter" if diameter else "at",
            )

    def select_critical_targets(self, positions: Floats, utilization: Floats, ropes: Ints) -> Floats:
        """From each thread's worst load position, choose those of the most utilized ropes.

        Symmetric copies, which have equal utilization, count once. Positions in the margin have their own
        quota, since they overstate what the nearest allowed point gives.
        """
        is_allowed = self._is_allowed(positions @ self.basis.T)
        targets = []
        for is_eligible, max_count in ((is_allowed, CRITICAL_COUNT), (~is_allowed, MARGIN_CRITICAL_COUNT)):
            order = np.flatnonzero(is_eligible)[np.argsort(-utilization[is_eligible], kind="stable")]
            order = order[utilization[order] >= MIN_CRITICAL_FRACTION * utilization[order].max(initial=0)]
            order = order[np.sort(np.unique(ropes[order], return_index=True)[1])]
            is_distinct = -np.diff(utilization[order], prepend=np.inf) > 1e-4 * utilization[order]
            targets.append(self.move_inside(positions[order[is_distinct][:max_count]]))
        return np.vstack(targets)

    def compute_anchor_distances(self, positions: Floats) -> Floats:
        return np.asarray(self.anchor_tree.query(positions @ self.basis.T)[0])

    def move_inside(self, positions: Floats) -> Floats:
        """Replace each of `positions` that is not allowed by the nearest one that is."""
        projected = positions @ self.basis.T
        return np.where(
            self._is_allowed(projected)[:, None], positions, self._find_nearest_allowed(projected)
        )

    def select_targets(self) -> Floats:
        """Return the center, the largest openings, and evenly spread points."""
        allowed = self.centers[self.is_allowed]
        center = allowed[np.linalg.norm(allowed - allowed.mean(axis=0), axis=1).argmin()]
        points = [center, *self._find_openings()]
        distance = np.linalg.norm(allowed - center, axis=1)
        for index in range(UNIFORM_COUNT):
            point = allowed[distance.argmax()]
            distance = np.minimum(distance, np.linalg.norm(allowed - point, axis=1))
            points.append(self._snap_to_thread(point) if index % 2 else point)
        return self._lift(np.unique(points, axis=0))

    def select_grid(self) -> Floats:
        """Return every third allowed pixel in each direction, and all those on the region's boundary."""
        is_selected = self.is_allowed & ~ndimage.binary_erosion(self.is_allowed)
        is_selected[::3, ::3] = self.is_allowed[::3, ::3]
        return self._lift(self.centers[is_selected])

    def is_near_region(self, positions: Floats, distance: float) -> Mask:
        return self._sample_raster(
            self._compute_depth(~self.is_allowed) <= distance, positions @ self.basis.T
        )

    def compute_edge_distances(self, positions: Floats) -> Floats:
        """Return how far each of `positions` is inside the outline, m; negative outside."""
        distances = self._compute_depth(self.is_inside) - self._compute_depth(~self.is_inside)
        return self._sample_raster(distances, positions @ self.basis.T)

    def _find_nearest_allowed(self, points: Floats) -> Floats:
        allowed = self.centers[self.is_allowed]
        return self._lift(allowed[[((allowed - point) ** 2).sum(axis=1).argmin() for point in points]])

    def _find_openings(self) -> list[Floats]:
        """A large opening counts even within the margin, if the sphere clears the anchors."""
        is_large = (self.opening_radius > self.diameter / 4) & (self.anchor_distance > 0.6 * self.diameter)
        radius = self.opening_radius * (self.is_allowed | (self.is_inside & is_large))
        points = []
        for _ in range(OPENING_COUNT if self.diameter else 0):
            if radius.any():
                points.append(self.centers[np.unravel_index(radius.argmax(), radius.shape)])
                radius[np.linalg.norm(self.centers - points[-1], axis=2) < self.size / 4] = 0
        return points

    def _snap_to_thread(self, point: Floats) -> Floats:
        snapped = self.projected[self.tree.query(point)[1]]
        return snapped if self._is_allowed(snapped[None])[0] else point

    def _lift(self, points: Floats) -> Floats:
        """Give each point the depth of the nearest thread. A point mass goes onto that thread."""
        nearest = self.tree.query(points)[1]
        offsets = (points - self.projected[nearest]) @ self.basis if self.diameter else 0
        return np.asarray(self.samples[nearest] + offsets)

    def _compute_depth(self, is_inside: Mask) -> Floats:
        """Return each pixel's distance from the nearest one outside, m."""
        return np.asarray(self.pixel_size * ndimage.distance_transform_edt(is_inside))

    def _is_allowed(self, points: Floats) -> Mask:
        return self._sample_raster(self.is_allowed, points)

    def _sample_raster(self, raster: np.ndarray, points: Floats) -> np.ndarray:
        pixels = self._find_pixels(points).clip(0, np.subtract(raster.shape, 1))
        return np.asarray(raster[tuple(pixels.T)])

    def _find_pixels(self, points: Floats) -> Ints:
        return np.asarray(np.rint((points - self.corner) / self.pixel_size), np.int64)

    def _fill_hull(self) -> Mask:
        is_inside = np.ones(self.centers.shape[:2], dtype=bool)
        try:
            equations = ConvexHull(self.projected).equations
        except QhullError:
            return ~is_inside
        for equation in equations:
            is_inside &= self.centers @ equation[:2] + equation[2] <= 0
        return is_inside
