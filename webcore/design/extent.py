"""The volume that a web fills, or its area if it is flat, relative to an original's."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from webcore.arrays import Floats
from webcore.web import Web
from webcore.web.box import MAX_FLAT_THICKNESS


@dataclass(frozen=True, eq=False)
class ExtentReference:
    """Measures the free nodes, and all nodes: a net that hangs from distant anchors is small in their hull.

    The free nodes' covariance is measured too, since a few outliers can preserve a convex hull.
    """

    frames: tuple[Floats, Floats]
    """(dimension_count, 3): the principal axes along which the free nodes, and all nodes, extend."""
    measures: Floats

    @classmethod
    def from_web(cls, web: Web) -> Self:
        free_nodes, all_nodes = _select_nodes(web)
        frames = _find_principal_axes(free_nodes), _find_principal_axes(all_nodes)
        return cls(frames, _compute_measures(web, frames))

    def compute_ratio(self, web: Web) -> float:
        """Return the least ratio of a measure of `web` to the original's."""
        is_defined = self.measures > 0
        ratios = _compute_measures(web, self.frames)[is_defined] / self.measures[is_defined]
        return float(ratios.min()) if len(ratios) else 1.0


def _select_nodes(web: Web) -> tuple[Floats, Floats]:
    return web.nodes[(web.degree > 0) & ~web.anchors], web.nodes[web.degree > 0]


def _find_principal_axes(points: Floats) -> Floats:
    if len(points) < 2:
        return np.empty((0, 3))
    axes = np.linalg.eigh(np.cov(points.T))[1].T
    extent = np.ptp(points @ axes.T, axis=0)
    return np.asarray(axes[extent > MAX_FLAT_THICKNESS * extent.max()])


def _compute_measures(web: Web, frames: tuple[Floats, Floats]) -> Floats:
    free_nodes, all_nodes = (nodes @ frame.T for nodes, frame in zip(_select_nodes(web), frames, strict=True))
    spread = 0.0
    if free_nodes.size:
        centered = free_nodes - free_nodes.mean(axis=0)
        spread = np.sqrt(abs(np.linalg.det(centered.T @ centered / len(centered))))
    return np.array([_compute_hull_measure(free_nodes), _compute_hull_measure(all_nodes), spread])


def _compute_hull_measure(points: Floats) -> float:
    if not points.size:
        return 0.0
    if points.shape[1] == 1:
        return float(np.ptp(points))
    try:
        return float(ConvexHull(points - points[0]).volume)
    except QhullError:
        return 0.0
