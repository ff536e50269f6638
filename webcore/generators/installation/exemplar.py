"""The scale-free statistics of a web's junctions, and the fit of force densities to those of a scan."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from webcore.arrays import Floats, Ints, Mask
from webcore.errors import InputError
from webcore.generators.installation.growth import Limits
from webcore.generators.installation.network import Network
from webcore.geometry.vectors import compute_row_dots, compute_row_norms
from webcore.progress import check_cancelled
from webcore.web import Web

NEIGHBOR_RANK = 8
"""Local density is measured by the distance to the junction of this rank."""
MIN_JUNCTION_COUNT = 20
MAX_DEGREE = 12
"""Junctions of a higher degree have no angles measured."""
MIN_STD = 0.1
"""The least scale of a statistic, for regular exemplars."""
QUANTILES = (np.arange(200) + 0.5) / 200
POSITION_WEIGHT = 0.02
"""Of a node's squared displacement in median thread lengths, which keeps the volume filled."""
MIN_TENSION_RATIO = 0.001

type Statistics = dict[str, Floats]
"""The `QUANTILES` of degree, length, angle and density."""


@dataclass(frozen=True, eq=False)
class Junctions:
    """The free nodes of a simplified network, and the threads between them."""

    anchor_count: int
    is_inner: Mask
    """(thread_count,): whether both ends are junctions."""
    corners: Ints
    """(corner_count, 3): a junction, and two of its neighbors."""

    @classmethod
    def from_network(cls, network: Network) -> Self:
        links = np.vstack([network.threads, network.threads[:, ::-1]])
        links = links[(links[:, 0] >= network.anchor_count) & (network.degree[links[:, 0]] <= MAX_DEGREE)]
        links = links[np.argsort(links[:, 0], kind="stable")]
        corners = [
            np.column_stack([links[:-shift], links[shift:, 1]])[links[:-shift, 0] == links[shift:, 0]]
            for shift in range(1, MAX_DEGREE)
        ]
        is_inner = network.threads.min(axis=1) >= network.anchor_count
        return cls(network.anchor_count, is_inner, np.vstack(corners))


@dataclass(frozen=True, eq=False)
class Measurement:
    """Lengths and neighbor distances are the logarithms of their ratios to their medians."""

    network: Network
    junctions: Junctions

    @cached_property
    def median_length(self) -> float:
        return float(np.median(self.network.lengths[self.junctions.is_inner]))

    @cached_property
    def pairs(self) -> dict[str, Ints]:
        first, nodes = self.junctions.anchor_count, self.network.nodes
        neighbors = first + KDTree(nodes[first:]).query(nodes[first:], [NEIGHBOR_RANK + 1])[1]
        return {
            "length": self.network.threads[self.junctions.is_inner],
            "density": np.column_stack([np.arange(first, len(nodes)), neighbors]),
        }

    @cached_property
    def samples(self) -> dict[str, Floats]:
        corners = self.junctions.corners
        first, second = (self._compute_vectors(corners[:, [0, side]]) for side in (1, 2))
        distances = {
            name: compute_row_norms(self._compute_vectors(pairs)) for name, pairs in self.pairs.items()
        }
        return {
            "degree": self.network.degree[self.junctions.anchor_count :].astype(np.float64),
            "angle": np.arctan2(compute_row_norms(np.cross(first, second)), compute_row_dots(first, second)),
            **{
                name: np.log((values / np.median(values)).clip(min=1e-6))
                for name, values in distances.items()
            },
        }

    def compute_gradient(self, target: Statistics) -> Floats:
        """Of the squared Wasserstein distances to `target` by the node positions."""
        gradient, corners = np.zeros_like(self.network.nodes), self.junctions.corners

        def compute_residuals(name: str) -> Floats:
            values = self.samples[name]
            ranks = (values.argsort().argsort() + 0.5) / len(values)
            scale = max(float(target[name].std()), MIN_STD) ** 2 * len(values) / len(gradient)
            return np.asarray((values - np.interp(ranks, QUANTILES, target[name]))[:, None] / scale)

        def accumulate(pairs: Ints, values: Floats) -> None:
            for axis in range(3):
                gradient[:, axis] += np.bincount(pairs[:, 1], values[:, axis], len(gradient))
                gradient[:, axis] -= np.bincount(pairs[:, 0], values[:, axis], len(gradient))

        for name, pairs in self.pairs.items():
            vectors, residuals = self._compute_vectors(pairs), compute_residuals(name)
            # Uniform scaling changes no statistic, so the mean residual is left out.
            residuals = residuals - residuals.mean()
            accumulate(pairs, residuals * _invert_vectors(vectors))
        first, second = (self._compute_vectors(corners[:, [0, side]]) for side in (1, 2))
        normals = np.cross(first, second)
        normals *= compute_residuals("angle") / compute_row_norms(normals).clip(min=1e-300)[:, None]
        accumulate(corners[:, [0, 1]], np.cross(_invert_vectors(first), normals))
        accumulate(corners[:, [0, 2]], np.cross(normals, _invert_vectors(second)))
        return gradient

    def _compute_vectors(self, pairs: Ints) -> Floats:
        return np.asarray(self.network.nodes[pairs[:, 1]] - self.network.nodes[pairs[:, 0]])


def _invert_vectors(vectors: Floats) -> Floats:
    return np.asarray(vectors / compute_row_dots(vectors, vectors).clip(min=1e-300)[:, None])


def compute_statistics(web: Web) -> Statistics:
    """A run of threads between junctions counts as its chord. Anchors and loose ends are no junctions."""
    is_end = (web.degree == 1) | web.anchors & (web.anchor_rule == "marked")
    order = np.argsort(~is_end, kind="stable")
    nodes, threads, end_count = web.nodes[order], np.argsort(order)[web.threads], max(int(is_end.sum()), 1)
    network = Network(nodes, threads, np.ones(len(threads)), end_count).simplify()
    junctions = Junctions.from_network(network)
    if (
        min(len(network.nodes) - end_count, int(junctions.is_inner.sum()), len(junctions.corners))
        < MIN_JUNCTION_COUNT
    ):
        raise InputError(
            f"The statistics need a web with at least {MIN_JUNCTION_COUNT} linked junctions.", "like"
        )
    samples = Measurement(network, junctions).samples
    return {name: np.quantile(samples[name], QUANTILES) for name in ("degree", "length", "angle", "density")}


def compute_distances(statistics: Statistics, reference: Statistics) -> dict[str, float]:
    """Return each statistic's Wasserstein distance, in standard deviations of `reference`."""
    return {
        name: float(np.abs(statistics[name] - values).mean() / max(values.std(), MIN_STD))
        for name, values in reference.items()
    }


def fit_force_densities(
    network: Network, target: Statistics, limits: Limits, step_count: int, step_size: float
) -> Network:
    """Run Adam on the logarithms of the force densities, with the adjoint of the equilibrium."""
    junctions, first = Junctions.from_network(network), network.anchor_count
    if junctions.is_inner.sum() < MIN_JUNCTION_COUNT:
        return network
    start_nodes, max_tension = network.nodes, network.tension.max()
    mean, variance = np.zeros((2, len(network.threads)))
    factor = network.factorize_laplacian()
    for step in range(1, step_count + 1):
        check_cancelled()
        measurement = Measurement(network, junctions)
        gradient = measurement.compute_gradient(target)
        gradient += POSITION_WEIGHT * (network.nodes - start_nodes) / measurement.median_length**2
        adjoint = np.vstack([np.zeros((first, 3)), factor.solve(gradient[first:])])
        slope = -network.force_density * compute_row_dots(network.incidence @ adjoint, network.vectors)
        mean, variance = 0.8 * mean + 0.2 * slope, 0.95 * variance + 0.05 * slope**2
        update = mean / (1 - 0.8**step) / (np.sqrt(variance / (1 - 0.95**step)) + 1e-12)
        tension = network.tension * np.exp(-step_size * (1 - step / (step_count + 1)) * update)
        density = tension.clip(MIN_TENSION_RATIO * max_tension, max_tension) / network.lengths
        network = replace(network, force_density=density.clip(min=limits.min_force_density))
        factor = network.factorize_laplacian()
        network = network.solve_equilibrium(limits.compute_weights, factor)
    return network
