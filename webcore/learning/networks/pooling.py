"""Graph pooling: from one row per node to one row per web."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import global_max_pool

from webcore.learning.data.graphs import Batch
from webcore.parameters.training import Pooling


def pool_nodes(x: Tensor, batch: Batch, pooling: Pooling, typical_nodes: float) -> Tensor:
    if pooling == "max":
        return global_max_pool(x, batch.graph_index, len(batch))
    total = _NodeSum.apply(x, batch)
    # A constant divisor leaves the model as published, and lets one learning rate suit webs of any size.
    return total / (batch.node_counts[:, None] if pooling == "mean" else typical_nodes / 10)


class _NodeSum(torch.autograd.Function):
    """Sums each web's rows in index order. On CUDA, `global_add_pool` uses atomics and is not repeatable."""

    @staticmethod
    def forward(context: Any, x: Tensor, batch: Batch) -> Tensor:
        context.batch = batch
        rows, offsets = torch.arange(len(x), device=x.device), batch.node_counts.cumsum(0) - batch.node_counts
        return torch.nn.functional.embedding_bag(rows, x.detach().contiguous(), offsets, mode="sum")

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return gradients[0].index_select(0, context.batch.graph_index), None
