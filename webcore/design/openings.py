"""The guard on the size of a net's openings."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.design.constraints import ROUNDING_TOLERANCE
from webcore.design.meshes import Meshes, find_meshes
from webcore.design.opening_kernel import find_empty_spheres
from webcore.design.violations import GeometricViolation
from webcore.web import Web

CONSTRAINT_NAME = "max_opening_ratio"
CORRECTION_FRACTION = 0.98
"""A correction aims at this fraction of the greatest allowed radius."""
BOUNDING_FACTOR = 1.15
"""Threads within this multiple of an opening's radius from its center bound it."""


@dataclass(frozen=True, eq=False)
class OpeningGuard:
    """Compares each mesh with itself in the original, so that one large hole does not excuse others.

    Every web passed to it must have the original's node indices.
    """

    meshes: Meshes
    reference_radius: Floats
    """(mesh_count,), m: of the original's opening, or of its median opening if that is larger."""
    max_radius: Floats

    @classmethod
    def from_web(cls, original: Web, max_ratio: float) -> Self:
        meshes = find_meshes(original)
        radius = _measure_openings(original, meshes)[:, 3]
        if len(radius):
            radius = radius.clip(min=max(np.median(radius), 1e-6 * max(original.box.size)))
        return cls(meshes, radius, max_ratio * radius)

    def with_allowance_for(self, web: Web) -> Self:
        """Raise the limits that `web` exceeds."""
        return replace(
            self, max_radius=np.maximum(self.max_radius, _measure_openings(web, self.meshes)[:, 3])
        )

    def compute_ratio(self, web: Web) -> float:
        """Return the greatest ratio of an opening of `web` to its reference, or 1 if there is no mesh."""
        ratios = _measure_openings(web, self.meshes)[:, 3] / self.reference_radius
        return float(ratios.max()) if len(ratios) else 1.0

    def compute_excess(self, web: Web) -> float:
        """Return the greatest relative violation, or 0."""
        excess = (_measure_openings(web, self.meshes)[:, 3] / self.max_radius).max(initial=1) - 1
        return float(excess) if excess > ROUNDING_TOLERANCE else 0.0

    def allows_removal(self, nodes: Floats, threads: Ints, anchors: Mask, end_nodes: Ints) -> bool:
        """Whether `threads` meet the limit in each mesh that the threads between `end_nodes` could bound."""
        is_near = self.meshes.compute_box_distances(nodes, nodes[end_nodes]) <= self.max_radius
        radius = _find_spheres(nodes, threads, anchors, self.meshes.select_meshes(is_near))[:, 3]
        return bool((radius <= self.max_radius[is_near]).all())

    def find_violations(self, web: Web) -> list[GeometricViolation]:
        """Return the threads that bound oversized openings, with corrections towards their centers."""
        spheres = _measure_openings(web, self.meshes)
        is_oversized = spheres[:, 3] > self.max_radius * (1 + ROUNDING_TOLERANCE)
        if not is_oversized.any():
            return []
        centers, radius = spheres[is_oversized, :3], spheres[is_oversized, 3]
        starts, ends = web.nodes[web.threads.T]
        vectors, offsets = ends - starts, centers[:, None] - starts
        t = (np.einsum("ijk,jk->ij", offsets, vectors) / web.chord.clip(min=1e-150) ** 2).clip(0, 1)
        offsets -= t[:, :, None] * vectors
        distance = np.linalg.norm(offsets, axis=2)
        # An opening that only its frame bounds is assigned to the nearest threads.
        openings, threads = np.nonzero(distance <= BOUNDING_FACTOR * distance.min(axis=1, keepdims=True))
        excess = 1 - CORRECTION_FRACTION * self.max_radius[is_oversized] / radius
        correction = 2 * excess[openings, None] * offsets[openings, threads]
        return [GeometricViolation(CONSTRAINT_NAME, threads, np.stack([correction, correction], axis=1))]


def _measure_openings(web: Web, meshes: Meshes) -> Floats:
    return _find_spheres(web.nodes, web.threads, web.anchors, meshes)


def _find_spheres(nodes: Floats, threads: Ints, anchors: Mask, meshes: Meshes) -> Floats:
    # Writable copies: read-only arrays would need a second compiled signature.
    arrays = (np.array(array, order="C") for array in (nodes, threads, anchors))
    return np.asarray(find_empty_spheres(*arrays, *meshes))
