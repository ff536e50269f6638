"""The paper's graph convolutional network (Kipf and Welling, 2017)."""

import torch
from torch import Tensor, nn
from torch_geometric.nn import GCNConv

from webcore.learning.card import ModelConfig
from webcore.learning.data.graphs import Batch
from webcore.learning.networks.pooling import pool_nodes


class GCN(nn.Module):
    """Three convolutions of 32 channels, mean pooling and a linear map: 2,273 weights."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.options, self.scaling = config.training, config.scaling
        width = self.options.width or 32
        self.layers = nn.ModuleList(GCNConv(input_width, width) for input_width in (3, width, width))
        self.head = nn.Linear(width, 1)

    def forward(self, batch: Batch) -> Tensor:
        x = (batch.x - self.scaling.position.offset) / self.scaling.position.spread
        # A convolution has no edge features, so lengths enter as the adjacency matrix's weights.
        weights = batch.distances / self.scaling.distance.offset if self.options.edge_lengths else None
        norm = (1 + batch.sum_neighbors(torch.ones_like(x[:, :1]), weights)).rsqrt()
        for layer in self.layers:
            x = apply_convolution(layer, x, batch, weights, norm).relu()
        return self.head(pool_nodes(x, batch, self.options.pooling or "mean", self.scaling.typical_nodes))[
            :, 0
        ]


def apply_convolution(
    layer: GCNConv, x: Tensor, batch: Batch, weights: Tensor | None, norm: Tensor
) -> Tensor:
    """Compute `layer(x, edge_index, weights)`, with the normalization `norm` shared between layers."""
    x = x * norm
    return nn.functional.linear((x + batch.sum_neighbors(x, weights)) * norm, layer.lin.weight, layer.bias)
