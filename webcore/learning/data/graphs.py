"""Network inputs: node positions and adjacency lists in CSR layout."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from webcore.arrays import Floats, Ints
from webcore.web import Web

SORT_DECIMALS = 7
"""Positions are rounded for sorting, so that rounding errors do not break ties."""


@dataclass(frozen=True, eq=False)
class Graph:
    positions: Floats
    """(nodes, 3), relative to the box center, in the box frame."""
    degree: Ints
    neighbors: Ints
    """The concatenated adjacency lists."""
    distances: Floats
    """The distance to each entry of `neighbors`."""

    @classmethod
    def from_web(cls, web: Web, length_scale: float) -> Self:
        """Divide lengths by `length_scale`. Nodes are sorted by radius, so the input order has no effect."""
        used_nodes = np.flatnonzero(web.degree)
        positions = (web.box.to_local(web.nodes[used_nodes]) - np.array(web.box.size) / 2) / length_scale
        order = np.lexsort(
            np.round([*positions.T, np.einsum("ij,ij->i", positions, positions)], SORT_DECIMALS)
        )
        index_map = np.empty(len(web.nodes), dtype=np.int64)
        index_map[used_nodes[order]] = np.arange(len(used_nodes))
        connectivity = index_map[web.threads]
        source_nodes, target_nodes = connectivity.ravel(), connectivity[:, ::-1].ravel()
        edge_order = np.argsort(source_nodes * len(used_nodes) + target_nodes)
        return cls(
            positions[order],
            web.degree[used_nodes[order]],
            target_nodes[edge_order],
            web.chord[edge_order // 2] / length_scale,
        )


@dataclass(frozen=True, eq=False)
class Batch:
    """Several graphs as one, on a device."""

    x: Tensor
    """(nodes, 3)."""
    degree: Tensor
    """(nodes,), never 0."""
    row_offsets: Tensor
    """(nodes,): the start of each node's entries in `neighbors`."""
    neighbors: Tensor
    distances: Tensor
    node_counts: Tensor
    """(graphs,)."""

    @classmethod
    def from_graphs(
        cls, graphs: Sequence[Graph], device: torch.device, augmentation_matrices: Floats | None = None
    ) -> Self:
        """`augmentation_matrices` holds one 3 x 3 matrix per graph."""
        node_counts = np.array([len(graph.degree) for graph in graphs])
        node_offsets = np.cumsum(node_counts) - node_counts
        positions = [graph.positions for graph in graphs]
        if augmentation_matrices is not None:
            positions = [
                points @ matrix for points, matrix in zip(positions, augmentation_matrices, strict=True)
            ]
        degree = np.concatenate([graph.degree for graph in graphs])
        arrays = (
            np.concatenate(positions, dtype=np.float32),
            degree,
            np.cumsum(degree) - degree,
            np.concatenate(
                [graph.neighbors + offset for graph, offset in zip(graphs, node_offsets, strict=True)]
            ),
            np.concatenate([graph.distances for graph in graphs], dtype=np.float32),
            node_counts,
        )
        return cls(*(torch.from_numpy(array).to(device) for array in arrays))

    @classmethod
    def from_webs(cls, webs: Sequence[Web], length_scales: Sequence[float], device: torch.device) -> Self:
        """Equal to `from_graphs` of each `Graph.from_web`, but with one sort per key, on `device`."""
        # MPS has no float64.
        sort_device = torch.device("cpu") if device.type == "mps" else device

        def concatenate(arrays: list[Any]) -> Tensor:
            return torch.from_numpy(np.concatenate(arrays)).to(sort_device)

        def convert(values: Any) -> Tensor:
            return torch.from_numpy(np.array(values)).to(sort_device)

        node_counts = convert([len(web.nodes) for web in webs])
        node_web = torch.repeat_interleave(node_counts)
        thread_web = torch.repeat_interleave(convert([len(web.threads) for web in webs]))
        scales = convert(length_scales)
        positions = concatenate([web.box.to_local(web.nodes) for web in webs])
        positions = (positions - convert([web.box.size for web in webs])[node_web] / 2) / scales[
            node_web, None
        ]
        threads = concatenate([web.threads for web in webs])
        threads += (node_counts.cumsum(0) - node_counts)[thread_web, None]
        degree = torch.bincount(threads.flatten(), minlength=len(positions))

        order = degree.nonzero()[:, 0]
        for key in (*positions.T, (positions * positions).sum(1)):
            order = order[(key[order] * 10**SORT_DECIMALS).round().long().argsort(stable=True)]
        order = order[node_web[order].argsort(stable=True)]
        index_map = torch.empty_like(degree)
        index_map[order] = torch.arange(len(order), device=sort_device)
        source_nodes, target_nodes = index_map[threads].flatten(), index_map[threads].flip(1).flatten()
        edge_order = (source_nodes * len(order) + target_nodes).argsort(stable=True)
        distances = concatenate([web.chord for web in webs]) / scales[thread_web]
        tensors = (
            positions[order].float(),
            degree[order],
            degree[order].cumsum(0) - degree[order],
            target_nodes[edge_order],
            distances[edge_order // 2].float(),
            torch.bincount(node_web[order], minlength=len(webs)),
        )
        return cls(*(tensor.to(device) for tensor in tensors))

    def __len__(self) -> int:
        return len(self.node_counts)

    @cached_property
    def graph_index(self) -> Tensor:
        return torch.repeat_interleave(self.node_counts, output_size=len(self.x))

    @cached_property
    def source_nodes(self) -> Tensor:
        """The source node of each entry of `neighbors`."""
        return torch.repeat_interleave(self.degree, output_size=len(self.neighbors))

    def sum_neighbors(self, values: Tensor, weights: Tensor | None = None) -> Tensor:
        """Sum the rows of `values` over each node's neighbors. `weights` must be symmetric."""
        return _NeighborSum.apply(values, self, weights)


class _NeighborSum(torch.autograd.Function):
    """The adjacency matrix is symmetric, so the backward pass is the same sum and needs no per-edge rows."""

    @staticmethod
    def forward(context: Any, values: Tensor, batch: Batch, weights: Tensor | None) -> Tensor:
        context.graph = batch, weights
        return torch.nn.functional.embedding_bag(
            batch.neighbors,
            values.detach().contiguous(),
            batch.row_offsets,
            mode="sum",
            per_sample_weights=weights,
        )

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return _NeighborSum.apply(gradients[0], *context.graph), None, None
