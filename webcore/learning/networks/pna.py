"""The paper's principal neighbourhood aggregation network (Corso et al., 2020)."""

from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.nn import PNAConv

from webcore.learning.card import ModelConfig
from webcore.learning.data.graphs import Batch
from webcore.learning.networks.pooling import pool_nodes
from webcore.parameters.training import PNA_TOWERS

MIN_VARIANCE = 1e-5
"""Below this, PyTorch Geometric's std aggregator gives zero."""


class PNA(nn.Module):
    """Three layers of 45 channels with BatchNorm, add pooling and a 45-30-15-1 head: 78,826 weights."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.options, self.scaling = config.training, config.scaling
        width = self.options.width or 45
        is_full = self.options.aggregation == "full"
        self.layers = nn.ModuleList(
            PNAConv(
                input_width,
                width,
                aggregators=["mean", "std"] if is_full else ["mean"],
                scalers=["identity", "amplification", "attenuation"] if is_full else ["identity"],
                deg=torch.tensor(config.degree_histogram),
                edge_dim=1 if self.options.edge_lengths else None,
                towers=PNA_TOWERS if is_full else 1,
            )
            for input_width in (3, width, width)
        )
        self.norms = nn.ModuleList(
            nn.BatchNorm1d(width) if self.options.batch_norm else nn.Identity() for _ in self.layers
        )
        self.dropout = nn.Dropout(self.options.dropout)
        self.head = nn.Sequential(
            nn.Linear(width, 2 * width // 3),
            nn.ReLU(),
            nn.Linear(2 * width // 3, width // 3),
            nn.ReLU(),
            nn.Linear(width // 3, 1),
        )

    def forward(self, batch: Batch) -> Tensor:
        x = (batch.x - self.scaling.position.offset) / self.scaling.position.spread
        lengths = (batch.distances - self.scaling.distance.offset) / self.scaling.distance.spread
        for layer, norm in zip(self.layers, self.norms, strict=True):
            x = norm(aggregate_messages(layer, x, batch, lengths)).relu()
        pooled = pool_nodes(self.dropout(x), batch, self.options.pooling or "add", self.scaling.typical_nodes)
        return self.head(pooled)[:, 0]


def aggregate_messages(layer: PNAConv, x: Tensor, batch: Batch, lengths: Tensor) -> Tensor:
    """Compute `layer(x, edge_index, lengths)` per node instead of per edge.

    A message is linear in its two nodes and its length. So the mean message follows from the mean of the
    neighbors, and the standard deviation does not depend on the receiving node.
    """
    towers, input_width, scaler_count = layer.towers, layer.F_in, len(layer.aggr_module.scaler)
    pre_weight, bias = _stack_tower_parameters(layer.pre_nns)
    post_weight, post_bias = _stack_tower_parameters(layer.post_nns)
    degree = batch.degree[:, None].to(x.dtype)
    mean = batch.sum_neighbors(x) / degree
    ones = torch.ones_like(degree)
    node_terms, message_weights = [x, mean], [pre_weight[..., : 2 * input_width]]
    if layer.edge_dim:
        length_weight = pre_weight[..., 2 * input_width :]
        length_coefficient = length_weight @ layer.edge_encoder.weight
        bias = bias + length_weight @ layer.edge_encoder.bias
        node_terms.append(batch.sum_neighbors(ones, lengths) / degree)
        message_weights.append(length_coefficient)

    # (towers, scalers * outputs, aggregators, inputs)
    aggregator_weight = (
        post_weight[..., input_width:]
        .unflatten(2, (scaler_count, -1, input_width))
        .transpose(1, 2)
        .flatten(1, 2)
    )
    mean_weight = aggregator_weight[:, :, 0] @ torch.cat([*message_weights, bias[..., None]], dim=2)
    self_weight = torch.cat(
        [
            post_weight[..., :input_width],
            post_weight.new_zeros(*post_weight.shape[:2], mean_weight.shape[2] - input_width),
        ],
        2,
    )
    self_weight[..., -1] = post_bias
    mean_weight = mean_weight + nn.functional.pad(
        self_weight, (0, 0, 0, mean_weight.shape[1] - self_weight.shape[1])
    )
    # One row per channel and one column per node, so each tower's and scaler's rows are contiguous.
    output = (mean_weight.flatten(0, 1) @ torch.cat([*node_terms, ones], dim=1).T).unflatten(0, (towers, -1))
    if scaler_count == 1:
        return layer.lin(output.flatten(0, 1).T)

    neighbor_weight = pre_weight[..., input_width : 2 * input_width].flatten(0, 1).T
    length_variance = None
    if layer.edge_dim:
        slope, mean_length = length_coefficient.flatten(), node_terms[2]
        covariance = batch.sum_neighbors(x, lengths) / degree - mean * mean_length
        variance = batch.sum_neighbors(ones, lengths**2) / degree - mean_length**2
        length_variance = torch.cat([covariance, variance], 1) @ torch.vstack(
            [2 * neighbor_weight * slope, slope**2]
        )
    std = _NeighborStd.apply(x @ neighbor_weight, length_variance, batch)
    output = torch.baddbmm(output, aggregator_weight[:, :, 1], std.T.unflatten(0, (towers, input_width)))
    amplification = (degree[:, 0] + 1).log() / layer.aggr_module.avg_deg_log
    unscaled, amplified, attenuated = output.unflatten(1, (scaler_count, -1)).unbind(1)
    return layer.lin((unscaled + amplified * amplification + attenuated / amplification).flatten(0, 1).T)


def _stack_tower_parameters(towers: nn.ModuleList) -> tuple[Tensor, Tensor]:
    linear_layers = [module for module in towers.modules() if hasattr(module, "weight")]
    weights, biases = ([getattr(linear, name) for linear in linear_layers] for name in ("weight", "bias"))
    return torch.stack(weights), torch.stack(biases)


class _NeighborStd(torch.autograd.Function):
    """sqrt(variance over each node's neighbors + `extra_variance`), per column, computed in place."""

    @staticmethod
    def forward(context: Any, values: Tensor, extra_variance: Tensor | None, batch: Batch) -> Tensor:
        inverse_degree = 1 / batch.degree[:, None].to(values.dtype)
        mean = batch.sum_neighbors(values).mul_(inverse_degree)
        variance = batch.sum_neighbors(values * values).mul_(inverse_degree).addcmul_(mean, mean, value=-1)
        if extra_variance is not None:
            variance += extra_variance
        # A node of degree 1 must have zero variance despite rounding.
        variance *= batch.degree[:, None] > 1
        inverse_std = torch.threshold(variance, MIN_VARIANCE, torch.inf).rsqrt_()
        context.save_for_backward(values, mean, inverse_std, inverse_degree)
        context.batch = batch
        return variance.mul_(inverse_std)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor | None, None]:
        values, mean, inverse_std, inverse_degree = context.saved_tensors
        scaled_gradient = inverse_std * gradients[0]
        variance_gradient = scaled_gradient / 2 if context.needs_input_grad[1] else None
        scaled_gradient *= inverse_degree
        value_gradient = context.batch.sum_neighbors(scaled_gradient).mul_(values)
        return (
            value_gradient.sub_(context.batch.sum_neighbors(scaled_gradient.mul_(mean))),
            variance_gradient,
            None,
        )
