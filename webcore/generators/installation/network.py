"""A graph with force densities: its equilibrium, and edits that keep the threads' tensions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import SuperLU, splu

from webcore.arrays import Floats, Ints, Mask
from webcore.geometry.vectors import compute_row_norms


@dataclass(frozen=True, eq=False)
class Network:
    nodes: Floats
    """(node_count, 3), m. The first `anchor_count` are fixed, and may have no thread."""
    threads: Ints
    force_density: Floats
    """(thread_count,), N/m."""
    anchor_count: int

    @cached_property
    def vectors(self) -> Floats:
        return np.asarray(self.nodes[self.threads[:, 1]] - self.nodes[self.threads[:, 0]])

    @cached_property
    def lengths(self) -> Floats:
        return compute_row_norms(self.vectors).clip(min=1e-300)

    @property
    def tension(self) -> Floats:
        return self.force_density * self.lengths

    @cached_property
    def degree(self) -> Ints:
        return np.bincount(self.threads.ravel(), minlength=len(self.nodes))

    @cached_property
    def incidence(self) -> csr_array:
        """(thread_count, node_count): -1 at each thread's first node, and 1 at its second."""
        count = len(self.threads)
        entries = np.tile([-1.0, 1.0], count), self.threads.flatten(), np.arange(0, 2 * count + 1, 2)
        return csr_array(entries, shape=(count, len(self.nodes)))

    def compute_node_forces(self, weights: Floats) -> Floats:
        """Return the resultant on each node of the threads' tensions and their `weights`, in N."""
        forces = -(self.incidence.T @ (self.force_density[:, None] * self.vectors))
        forces[:, 2] -= np.bincount(self.threads.ravel(), np.repeat(weights / 2, 2), len(self.nodes))
        return np.asarray(forces)

    def factorize_laplacian(self) -> SuperLU:
        free = self.incidence[:, self.anchor_count :]
        matrix = (free.T @ diags_array(self.force_density) @ free).tocsc()
        return splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})

    def solve_equilibrium(
        self, compute_weights: Callable[[Network], Floats], factor: SuperLU | None = None
    ) -> Self:
        """The weight depends on the lengths, so the linear solve is repeated."""
        if len(self.nodes) == self.anchor_count:
            return self
        network, factor = self, factor or self.factorize_laplacian()
        for _ in range(3):
            nodes, forces = network.nodes.copy(), network.compute_node_forces(compute_weights(network))
            nodes[self.anchor_count :] += factor.solve(forces[self.anchor_count :])
            network = replace(self, nodes=nodes)
            network.__dict__["incidence"] = self.incidence
        return network

    def add_threads(self, hosts: Ints, parameters: Floats, tension: Floats) -> Self:
        """Join pairs of points on the distinct threads `hosts`, (count, 2). Parameters 0 and 1 are nodes."""
        is_split = (parameters > 0) & (parameters < 1)
        split, t = hosts[is_split], parameters[is_split]
        new_nodes = len(self.nodes) + np.arange(len(split))
        ends = self.threads[hosts, (parameters == 1).astype(np.int64)]
        ends[is_split] = new_nodes
        nodes = np.vstack([self.nodes, self.nodes[self.threads[split, 0]] + t[:, None] * self.vectors[split]])
        threads = np.vstack([self.threads, np.column_stack([new_nodes, self.threads[split, 1]]), ends])
        threads[split, 1] = new_nodes
        added_density = tension / compute_row_norms(nodes[ends[:, 1]] - nodes[ends[:, 0]])
        density = np.concatenate([self.force_density, self.force_density[split] / (1 - t), added_density])
        density[split] /= t
        return replace(self, nodes=nodes, threads=threads, force_density=density)

    def edit_threads(self, is_removed: Mask, is_contracted: Mask) -> Self:
        """Contracting a thread merges its two nodes into the one with the lower index."""
        labels = _label_components(self.threads[is_contracted], len(self.nodes))
        representatives = np.unique(labels, return_index=True)[1][labels]
        threads = representatives[self.threads[~is_removed]]
        return replace(self, threads=threads, force_density=self.force_density[~is_removed]).simplify()

    def simplify(self) -> Self:
        """Remove what carries no tension, and merge threads in parallel or in series."""
        threads, density, node_count = self.threads, self.force_density, len(self.nodes)
        is_free = np.arange(node_count) >= self.anchor_count
        while True:
            keys, inverse = np.unique(np.sort(threads, axis=1) @ [node_count, 1], return_inverse=True)
            threads, density = np.column_stack(np.divmod(keys, node_count)), np.bincount(inverse, density)
            labels = _label_components(threads, node_count)
            is_loose = is_free & (np.bincount(threads.ravel(), minlength=node_count) == 1)
            is_loose |= ~np.isin(labels, labels[: self.anchor_count])
            is_kept = (threads[:, 0] != threads[:, 1]) & ~is_loose[threads].any(axis=1)
            threads, density = threads[is_kept], density[is_kept]
            is_serial = is_free & (np.bincount(threads.ravel(), minlength=node_count) == 2)
            # Of two adjacent nodes, the second is merged in a later pass.
            is_serial[threads[is_serial[threads].all(axis=1), 1]] = False
            if is_kept.all() and not is_serial.any():
                break
            rows, sides = np.nonzero(is_serial[threads])
            order = np.argsort(threads[rows, sides], kind="stable").reshape(-1, 2)
            merged, merged_density = threads[rows, 1 - sides][order], 1 / (1 / density[rows][order]).sum(1)
            threads = np.vstack([np.delete(threads, rows, axis=0), merged])
            density = np.append(np.delete(density, rows), merged_density)
        is_used = ~is_free | (np.bincount(threads.ravel(), minlength=node_count) > 0)
        index_map = np.cumsum(is_used) - 1
        return replace(self, nodes=self.nodes[is_used], threads=index_map[threads], force_density=density)


def _label_components(threads: Ints, node_count: int) -> Ints:
    graph = coo_array((np.ones(len(threads)), tuple(threads.T)), shape=(node_count, node_count))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)
