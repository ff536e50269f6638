"""The paper's GraphPerceiver: Perceiver IO (Jaegle et al., 2021) over one feature row per node."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from webcore.learning.card import ModelConfig, PerceiverSize
from webcore.learning.data.graphs import Batch

NEIGHBOR_SLOTS = 5
EMBEDDING_WIDTH = 6
ROW_WIDTH = EMBEDDING_WIDTH + 3 + NEIGHBOR_SLOTS * (EMBEDDING_WIDTH + 1)


@dataclass(frozen=True)
class PerceiverDimensions:
    latents: int
    width: int
    depth: int
    cross_width: int
    heads: int
    head_width: int
    dropout: float


SIZES: dict[PerceiverSize, PerceiverDimensions] = {
    "small": PerceiverDimensions(
        latents=16, width=48, depth=2, cross_width=32, heads=4, head_width=12, dropout=0.0
    ),
    "table-i-strength": PerceiverDimensions(
        latents=768, width=768, depth=10, cross_width=128, heads=64, head_width=128, dropout=0.2
    ),
    "table-i-toughness": PerceiverDimensions(
        latents=512, width=512, depth=10, cross_width=128, heads=64, head_width=128, dropout=0.2
    ),
}


class GraphPerceiver(nn.Module):
    """A row holds a node's index and position, and the indices and distances of five neighbors.

    A node of higher degree takes additional rows, so no neighbor is dropped.
    """

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.scaling, self.max_node_count = config.scaling, config.most_nodes
        size = SIZES[config.perceiver_size]
        # The names of modules and parameters are tensor names in stored models.
        self.own_number = _build_index_embedding(self.max_node_count)
        self.neighbour_number = _build_index_embedding(self.max_node_count)
        self.latents = nn.Parameter(torch.randn(size.latents, size.width))
        self.query = nn.Parameter(torch.randn(1, size.width))
        self.encoder = AttentionBlock(size, 1, size.cross_width, ROW_WIDTH)
        self.layers = nn.ModuleList(
            AttentionBlock(size, size.heads, size.head_width) for _ in range(size.depth)
        )
        self.decoder = AttentionBlock(size, 1, size.cross_width, size.width)
        self.head = nn.Linear(size.width, 1)

    def forward(self, batch: Batch) -> Tensor:
        rows, row_mask = self.encode_batch(batch)
        latents = self.encoder(self.latents.expand(len(batch), -1, -1), rows, row_mask)
        for layer in self.layers:
            latents = layer(latents)
        return self.head(self.decoder(self.query.expand(len(batch), -1, -1), latents))[:, 0, 0]

    def encode_batch(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the padded rows, shape (webs, max_row_count, 44), and the mask of valid rows."""
        device = batch.x.device
        nodes = torch.arange(len(batch.x), device=device)
        first_node = batch.node_counts.cumsum(0) - batch.node_counts
        # Indices beyond the largest training web use its last embedding.
        local_index = (nodes - first_node[batch.graph_index]).clamp(max=self.max_node_count - 1)
        row_counts = (batch.degree + NEIGHBOR_SLOTS - 1) // NEIGHBOR_SLOTS
        first_row = row_counts.cumsum(0) - row_counts
        node = torch.repeat_interleave(row_counts)
        rows = torch.arange(len(node), device=device)

        slot = (rows - first_row[node])[:, None] * NEIGHBOR_SLOTS + torch.arange(
            NEIGHBOR_SLOTS, device=device
        )
        slot_mask = slot < batch.degree[node, None]
        edge_index = (batch.row_offsets[node, None] + slot) * slot_mask
        distance = (batch.distances[edge_index] - self.scaling.distance.offset) / self.scaling.distance.spread
        embeddings = _look_up_embeddings(self.neighbour_number, local_index[batch.neighbors[edge_index]])
        neighbor_features = torch.cat([embeddings, distance[..., None]], dim=2) * slot_mask[..., None]
        position = (batch.x[node] - self.scaling.position.offset) / self.scaling.position.spread
        features = torch.cat(
            [_look_up_embeddings(self.own_number, local_index[node]), position, neighbor_features.flatten(1)],
            dim=1,
        )

        counts = torch.bincount(batch.graph_index[node], minlength=len(batch))
        padded_rows = nn.utils.rnn.pad_sequence(list(features.split(counts.tolist())), batch_first=True)
        return padded_rows, torch.arange(padded_rows.shape[1], device=device) < counts[:, None]


class AttentionBlock(nn.Module):
    """Attention to a context, or among the inputs if there is none, then a gated feed-forward layer."""

    def __init__(
        self, size: PerceiverDimensions, heads: int, head_width: int, context_width: int | None = None
    ) -> None:
        super().__init__()
        inner_width = heads * head_width
        self.heads, self.dropout = heads, size.dropout
        self.norm = nn.LayerNorm(size.width)
        self.context_norm = nn.LayerNorm(context_width) if context_width else nn.Identity()
        self.to_query = nn.Linear(size.width, inner_width, bias=False)
        self.to_key_value = nn.Linear(context_width or size.width, 2 * inner_width, bias=False)
        self.to_output = nn.Linear(inner_width, size.width)
        self.widen = nn.Sequential(nn.LayerNorm(size.width), nn.Linear(size.width, 8 * size.width))
        self.narrow = nn.Sequential(nn.Dropout(size.dropout), nn.Linear(4 * size.width, size.width))

    def forward(self, x: Tensor, context: Tensor | None = None, row_mask: Tensor | None = None) -> Tensor:
        normalized = self.norm(x)
        key, value = self.to_key_value(normalized if context is None else self.context_norm(context)).chunk(
            2, 2
        )
        query, key, value = (
            projection.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for projection in (self.to_query(normalized), key, value)
        )
        attention = nn.functional.scaled_dot_product_attention(
            query,
            key,
            value,
            attn_mask=None if row_mask is None else row_mask[:, None, None],
            dropout_p=self.dropout if self.training else 0.0,
        )
        x = x + self.to_output(attention.transpose(1, 2).flatten(2))
        signal, gate = self.widen(x).chunk(2, 2)
        return x + self.narrow(signal * nn.functional.gelu(gate))


def _build_index_embedding(count: int) -> nn.Parameter:
    """Initialize with low-frequency cosines, so that nearby indices start with similar embeddings."""
    phase = torch.linspace(0, torch.pi, count)[:, None] * torch.arange(1, EMBEDDING_WIDTH + 1)
    return nn.Parameter(2**0.5 * phase.cos())


def _look_up_embeddings(table: Tensor, indices: Tensor) -> Tensor:
    return table.index_select(0, indices.flatten()).unflatten(0, indices.shape)
