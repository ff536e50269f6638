"""Grows a web from a frame between the anchors. Each new thread crosses a void between two existing ones.

A new thread's tension is a fraction of its hosts', so it kinks them and the web keeps its extent.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from webcore.arrays import Floats, Mask
from webcore.errors import InputError
from webcore.generators.installation.network import Network
from webcore.generators.installation.room import Room, sample_threads
from webcore.geometry.proximity import Segments, project_onto_segments
from webcore.geometry.vectors import compute_row_dots, compute_row_norms
from webcore.materials import Material
from webcore.parameters.installation import MAX_INSTALLATION_THREADS
from webcore.progress import check_cancelled

MAX_SAG_RATIO = 0.01
"""A thread is taut if its sag is at most this fraction of its chord."""
MAX_FRAME_ANCHOR_COUNT = 24
HOST_TENSION_RATIO = 0.5
FRAME_TENSION_RATIO = 0.2
"""A new thread as long as the room has at most this fraction of the frame's tension."""
LENGTH_EXPONENT = 1.2
MIN_TENSION_RATIO = 0.006
"""Of the frame's tension. A lower one could not be set by hand."""
MAX_HOST_COSINE = 0.9
JUNCTION_PROBABILITY = 0.1
GROWTH_RATE = 0.08
"""New threads in one round, relative to the existing ones."""
SIZE_TOLERANCE = 0.005
MAX_ROUND_COUNT = 120
STALL_ROUND_COUNT = 15
MAX_REPAIR_COUNT = 100
TARGET_UTILISATION, MAX_UTILISATION = 0.93, 0.98


@dataclass(frozen=True)
class Limits:
    """SI."""

    weight_per_length: float
    max_tension: float
    max_reaction: float
    min_distance: float
    """Between the center lines of threads that share no node."""
    min_length: float
    material: Material
    area: float

    def compute_weights(self, network: Network) -> Floats:
        """Return each thread's weight, from its rest length."""
        strain = self.material.compute_strain(network.tension / self.area)
        return self.weight_per_length * network.lengths / (1 + strain)

    @property
    def min_force_density(self) -> float:
        """Sag / chord is at most weight_per_length / (8 * force_density). The rest is a 10 % margin."""
        return 1.1 * self.weight_per_length / (8 * MAX_SAG_RATIO)


@dataclass(frozen=True, eq=False)
class Grower:
    room: Room
    limits: Limits
    targets: Floats
    """(count, 3): uniform points in the reachable part of the volume to fill."""
    rng: np.random.Generator
    size: float
    """The target: a total rest length in m if `is_length`, and otherwise a thread count."""
    is_length: bool
    mean_degree: float | None = None
    """The target for the free nodes."""

    def build_frame(self) -> Network:
        anchors = self.room.anchors
        thread_count = 10 * self.size / self.room.hull.size if self.is_length else self.size
        anchor_count = int(np.clip(thread_count // 20, 8, MAX_FRAME_ANCHOR_COUNT))
        threads = self.room.build_frame(anchor_count, self.limits.min_distance)
        lengths = compute_row_norms(anchors[threads[:, 1]] - anchors[threads[:, 0]])
        tension = self.limits.max_tension * self.rng.uniform(0.8, 1, len(threads))
        return self.repair(Network(anchors, threads, tension / lengths, len(anchors)))

    def compute_deficit(self, network: Network) -> float:
        """Return `size` over the size of `network`, less 1."""
        length = self.limits.compute_weights(network).sum() / self.limits.weight_per_length
        return float(self.size / (length if self.is_length else len(network.threads)) - 1)

    def grow(self, network: Network) -> Network:
        """Return a network that meets every limit, and `size` unless the growth stalls before it."""
        thread_counts: list[int] = []
        for _ in range(MAX_ROUND_COUNT):
            thread_count = len(network.threads)
            deficit = min(self.compute_deficit(network), MAX_INSTALLATION_THREADS / thread_count - 1)
            thread_counts.append(thread_count)
            if deficit <= SIZE_TOLERANCE or thread_count < max(thread_counts[:-STALL_ROUND_COUNT], default=0):
                break
            # A new thread also splits its two hosts.
            count = int(np.ceil(thread_count * min(GROWTH_RATE, deficit / 2.5)))
            network = self._relax(self._add_threads(network, count))
            if self.compute_deficit(network) > 4 * SIZE_TOLERANCE:
                network = self._relax(self._remove_violations(network) or network)
            else:
                network = self.repair(network)
        return self.repair(network)

    def repair(self, network: Network) -> Network:
        """Return an equilibrium that meets every limit, by removing threads and scaling the prestress."""
        for _ in range(MAX_REPAIR_COUNT):
            network = self._relax(network)
            if repaired := self._remove_violations(network):
                network = repaired
            elif max(self._compute_utilisation(network)) <= MAX_UTILISATION:
                return network
        tension, reaction = self._compute_utilisation(network)
        if max(tension, reaction) <= MAX_UTILISATION:
            raise InputError(
                "The threads cannot keep their clearance. Use fewer or thinner ones.", "clearance"
            )
        if reaction < tension:
            raise InputError("The material is too weak to stay taut over these spans.", "material")
        raise InputError(
            f"Keeping the threads taut takes over {reaction * self.limits.max_reaction:,.0f} N on an anchor, "
            f"and max_reaction is {self.limits.max_reaction:,.4g} N. Raise it, or use thinner threads.",
            "max_reaction",
        )

    def _compute_utilisation(self, network: Network) -> tuple[float, float]:
        """Return the largest tension and the largest anchor force, each over its limit."""
        forces = network.compute_node_forces(self.limits.compute_weights(network))[: network.anchor_count]
        return (
            network.tension.max() / self.limits.max_tension,
            compute_row_norms(forces).max() / self.limits.max_reaction,
        )

    def _relax(self, network: Network) -> Network:
        check_cancelled()
        if len(network.threads) < 2:
            raise InputError(
                "The volumes to keep clear block the lines between the anchors. Add anchors.", "keep_clear"
            )
        utilisation, density = max(self._compute_utilisation(network)), network.force_density
        if not 0.8 < utilisation <= MAX_UTILISATION:
            density = density * TARGET_UTILISATION / utilisation
        network = replace(network, force_density=density.clip(min=self.limits.min_force_density))
        return network.solve_equilibrium(self.limits.compute_weights)

    def _remove_violations(self, network: Network) -> Network | None:
        """Contract short threads, or else remove blocked ones and the weaker of each close pair."""
        limits = self.limits
        is_short = (network.lengths < limits.min_length) & (
            network.threads.max(axis=1) >= network.anchor_count
        )
        sag = limits.weight_per_length * network.lengths / (8 * network.force_density)
        segments = Segments(network.nodes, network.threads, 0.505 * limits.min_distance + sag)
        pairs = segments.find_close_pairs().pairs
        pairs = pairs[~np.isin(network.threads[pairs], network.threads[is_short]).any(axis=(1, 2))]
        is_removed = self._find_blocked_threads(network, sag)
        is_removed[pairs[np.arange(len(pairs)), network.tension[pairs].argmin(axis=1)]] = True
        if not (is_removed | is_short).any():
            return None
        return network.edit_threads(is_removed, is_short & ~is_removed)

    def _find_blocked_threads(self, network: Network, sag: Floats) -> Mask:
        """A sagging thread lies between its chord and that chord lowered by `sag`."""
        starts, ends = network.nodes[network.threads.T]
        offset, margin = sag[:, None] * [0, 0, 1], self.limits.min_distance / 2
        is_blocked = self.room.find_blocked_segments(starts, ends, margin)
        return is_blocked | self.room.find_blocked_segments(starts - offset, ends - offset, margin)

    def _compute_junction_probability(self, network: Network) -> float:
        """That a new thread ends on an existing junction, and so raises its degree."""
        degree = network.degree[network.anchor_count :]
        if self.mean_degree is None or not len(degree):
            return JUNCTION_PROBABILITY
        return float(np.clip(1 - 1 / (self.mean_degree - 2) + 3 * (self.mean_degree - degree.mean()), 0, 0.8))

    def _add_threads(self, network: Network, count: int) -> Network:
        rng, limits, candidate_count = self.rng, self.limits, 400 + 10 * count
        spacing = network.lengths.sum() / max(2000, 2 * len(network.threads))
        sample_hosts, sample_parameters, positions = sample_threads(network, spacing, rng)
        tree = KDTree(positions, balanced_tree=False, compact_nodes=False)
        centers = self.targets[rng.integers(len(self.targets), size=candidate_count)]
        void_radius = tree.query(centers)[0]
        offsets = rng.normal(size=(candidate_count, 3))
        offsets *= (void_radius / rng.uniform(0.05, 1, candidate_count) / compute_row_norms(offsets))[:, None]
        samples = tree.query(np.stack([centers - offsets, centers + offsets], axis=1), eps=0.2)[1]
        hosts, t = sample_hosts[samples], sample_parameters[samples]
        end_distance = np.minimum(t, 1 - t) * network.lengths[hosts]
        is_snapped = (end_distance < 2 * limits.min_length) | (
            rng.random(t.shape) < self._compute_junction_probability(network)
        )
        t = np.where(is_snapped, t.round(), t)
        starts, ends = np.moveaxis(
            network.nodes[network.threads[hosts, 0]] + t[..., None] * network.vectors[hosts], 1, 0
        )
        vectors = ends - starts
        lengths = compute_row_norms(vectors).clip(min=1e-300)
        is_valid = (lengths > 2 * limits.min_length) & (hosts[:, 0] != hosts[:, 1])
        for host in hosts.T:
            projection = compute_row_dots(vectors, network.vectors[host]) / network.lengths[host]
            is_valid &= np.abs(projection) < MAX_HOST_COSINE * lengths
        is_valid &= ~self.room.find_blocked_segments(starts, ends, 2 * limits.min_distance)
        # The reduction of the distance from the void's center to a thread, discounted for long threads.
        gain = void_radius - project_onto_segments(centers - starts, vectors)[1]
        score = gain / np.sqrt(2 + lengths / void_radius)
        candidates = np.flatnonzero(is_valid & (gain > 0))
        selected, is_host_used = [], np.zeros(len(network.threads), dtype=bool)
        is_covered = np.zeros(candidate_count, dtype=bool)
        center_tree = KDTree(centers)
        for index in candidates[np.argsort(-score[candidates])].tolist():
            if not (is_covered[index] or is_host_used[hosts[index]].any()):
                selected.append(index)
                is_host_used[hosts[index]] = True
                is_covered[center_tree.query_ball_point(centers[index], void_radius[index])] = True
                if len(selected) == count:
                    break
        if not selected:
            return network
        length_ratio = lengths[selected] / self.room.hull.size
        tension = np.minimum(
            HOST_TENSION_RATIO * network.tension[hosts[selected]].min(axis=1),
            FRAME_TENSION_RATIO * network.tension.max() * length_ratio**LENGTH_EXPONENT,
        )
        tension = tension.clip(min=MIN_TENSION_RATIO * network.tension.max())
        return network.add_threads(hosts[selected], t[selected], tension).simplify()
