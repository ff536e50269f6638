"""Convex regions: containment and intersection tests for points and segments."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from webcore.arrays import Floats, Mask
from webcore.errors import InputError
from webcore.geometry.proximity import find_nearest_segment_points

FLATNESS_TOLERANCE = 1e-6
SURFACE_TOLERANCE = 1e-9
"""Relative to `size`. A segment on the surface is neither outside the region nor crosses it."""


@dataclass(frozen=True, eq=False)
class ConvexRegion:
    """The points with `normals @ point <= offsets`; without faces, the sphere of radius `size`."""

    center: Floats
    size: float
    normals: Floats
    offsets: Floats

    @classmethod
    def from_points(cls, points: ArrayLike, radius: float, field: str) -> Self:
        """Build a sphere (one point), a box (two) or a convex hull, offset by `radius`."""
        vertices = np.unique(np.array(points), axis=0)
        center = vertices.mean(axis=0)
        if len(vertices) == 1:
            if radius == 0:
                raise InputError("A volume of one point needs a radius.", field)
            return cls(center, radius, np.empty((0, 3)), np.empty(0))
        size = float(np.ptp(vertices, axis=0).max())
        deviations = vertices - center
        axes = np.eye(3) if len(vertices) == 2 else np.linalg.eigh(deviations.T @ deviations)[1].T
        axes = axes[np.ptp(deviations @ axes.T, axis=0) > FLATNESS_TOLERANCE * size]
        if len(axes) < 2:
            raise InputError("A volume's points lie on one line, so they enclose nothing.", field)
        if len(vertices) == 2:
            normals = np.vstack([axes, -axes])
        else:
            normals = ConvexHull(deviations @ axes.T).equations[:, :-1] @ axes
        return cls(center, size, normals, (vertices @ normals.T).max(axis=0) + radius)

    def is_outside(self, points: Floats) -> Mask:
        return np.asarray(self._compute_signed_distances(points)[0] > SURFACE_TOLERANCE * self.size)

    def compute_outward_normals(self, points: Floats) -> Floats:
        """Return the gradient of the signed distance at each point."""
        return self._compute_signed_distances(points)[1]

    def find_crossings(self, starts: Floats, ends: Floats) -> tuple[Mask, Floats]:
        """Return which segments intersect the interior, and an interior point on each that does."""
        tolerance = SURFACE_TOLERANCE * self.size
        if not len(self.normals):
            nearest_points = find_nearest_segment_points(starts, ends, self.center)
            return self._compute_signed_distances(nearest_points)[0] < -tolerance, nearest_points
        vectors = ends - starts
        margin = self.offsets - tolerance - starts @ self.normals.T
        slope = vectors @ self.normals.T
        t_face = np.divide(margin, slope, out=np.zeros_like(margin), where=slope != 0)
        t_entry = np.where(slope < 0, t_face, 0).max(axis=1, initial=0)
        t_exit = np.where(slope > 0, t_face, 1).min(axis=1, initial=1)
        is_parallel_outside = ((slope == 0) & (margin < 0)).any(axis=1)
        midpoints = starts + ((t_entry + t_exit) / 2).clip(0, 1)[:, None] * vectors
        return (t_entry < t_exit) & ~is_parallel_outside, midpoints

    def _compute_signed_distances(self, points: Floats) -> tuple[Floats, Floats]:
        if len(self.normals):
            face_distances = points @ self.normals.T - self.offsets
            return face_distances.max(axis=1), self.normals[face_distances.argmax(axis=1)]
        distance = np.linalg.norm(points - self.center, axis=1)
        return distance - self.size, (points - self.center) / distance.clip(min=1e-300)[:, None]
