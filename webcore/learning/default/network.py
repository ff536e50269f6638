"""The graph network, written once for NumPy arrays and torch tensors.

A single web is predicted in NumPy, which avoids torch's import time. Training and GPU batches use torch.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from webcore.learning.default.feature_kernel import GLOBAL_FEATURE_COUNT, POOL_COUNT, THREAD_FEATURE_COUNT
from webcore.learning.default.features import AXIS_COUNT, Features
from webcore.learning.default.sparse import SparseMatrix

Array = Any
Weights = Mapping[str, Array]

THREAD_WIDTH, NODE_WIDTH, HEAD_WIDTH, HEAD_COUNT = 24, 16, 64, 5
_AXIS_WEIGHTS = np.array([[1, 0, 0], [1 / 2, 1 / 2, 0], [1 / 3, 1 / 3, 1 / 3]], np.float32)[:, :, None]


@dataclass(frozen=True, eq=False)
class Batch:
    threads: Array
    """(threads * AXIS_COUNT, THREAD_FEATURE_COUNT)."""
    incidence: Array
    """Sparse, (threads, free nodes). Anchors pass no messages, as they transmit no force."""
    pooling: Sequence[Array]
    """For each web, (AXIS_COUNT, POOL_COUNT, its threads)."""
    global_features: Array
    """(webs, AXIS_COUNT, features)."""
    axis_weights: Array
    """(webs, AXIS_COUNT, 1): one over the number of axes, or zero for padding."""
    relu: Callable[[Array], Array]
    pool_threads: Callable[[Sequence[Array], Array], Array]
    """Maps `pooling` and a (threads, AXIS_COUNT, width) array to (webs, AXIS_COUNT, POOL_COUNT, width)."""

    @classmethod
    def from_features(cls, webs: Sequence[Features]) -> Self:
        thread_indices, node_indices, thread_count, node_count = [], [], 0, 0
        for web in webs:
            end_nodes = web.connectivity.ravel()
            (free_ends,) = (end_nodes < web.free_count).nonzero()
            thread_indices.append(free_ends // 2 + thread_count)
            node_indices.append(end_nodes[free_ends] + np.int64(node_count))
            thread_count, node_count = thread_count + len(web.connectivity), node_count + web.free_count
        rows, columns = _concatenate_arrays(thread_indices), _concatenate_arrays(node_indices)
        return cls(
            threads=_concatenate_arrays([web.threads for web in webs]).reshape(-1, THREAD_FEATURE_COUNT),
            incidence=SparseMatrix(
                rows, columns, np.full(len(rows), 0.5, np.float32), (thread_count, node_count)
            ),
            pooling=[web.weights.transpose(1, 2, 0) for web in webs],
            global_features=np.array([web.global_features for web in webs]),
            axis_weights=_AXIS_WEIGHTS[[web.axis_count - 1 for web in webs]],
            relu=lambda values: np.maximum(values, 0, out=values),
            pool_threads=_pool_threads,
        )


def _concatenate_arrays(arrays: Sequence[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _pool_threads(pooling: Sequence[Array], values: Array) -> Array:
    pooled, start = [], 0
    for weights in pooling:
        pooled.append(weights @ values[start : start + weights.shape[2]].transpose(1, 0, 2))
        start += weights.shape[2]
    return np.array(pooled)


class NetworkOutput(NamedTuple):
    correction: Array
    """(HEAD_COUNT, webs, AXIS_COUNT, 2): the log of strength and toughness over the coarse estimate."""
    log_scale: Array
    """(HEAD_COUNT, webs, 3): the expected size of the log error in mean strength, toughness and ductility."""


def compute_layer_shapes() -> dict[str, tuple[int, ...]]:
    """Return the shape of each layer's matrix. The names are tensor names in stored models."""
    return {
        "embed": (THREAD_FEATURE_COUNT, THREAD_WIDTH),
        "node": (THREAD_WIDTH, NODE_WIDTH),
        "message": (NODE_WIDTH, THREAD_WIDTH),
        "thread": (THREAD_WIDTH, THREAD_WIDTH),
        "order": (1, NODE_WIDTH),
        "fragility": (THREAD_WIDTH, NODE_WIDTH),
        "break": (NODE_WIDTH, 1),
        "overall": (HEAD_COUNT, GLOBAL_FEATURE_COUNT, HEAD_WIDTH),
        "pooled": (HEAD_COUNT, POOL_COUNT * THREAD_WIDTH, HEAD_WIDTH),
        "axis": (HEAD_COUNT, HEAD_WIDTH, HEAD_WIDTH),
        "correction": (HEAD_COUNT, HEAD_WIDTH, 2),
        "direct": (HEAD_COUNT, GLOBAL_FEATURE_COUNT, 2),
        "web": (HEAD_COUNT, HEAD_WIDTH, HEAD_WIDTH),
        "spread": (HEAD_COUNT, HEAD_WIDTH, 3),
    }


def embed_threads(weights: Weights, batch: Batch) -> Array:
    """(threads * AXIS_COUNT, THREAD_WIDTH), after one round of messages through the free nodes."""
    thread_count, node_count = batch.incidence.shape
    embedding = batch.relu(_apply_linear(weights, "embed", batch.threads))
    node_values = (batch.incidence.t() @ embedding.reshape(thread_count, -1)).reshape(
        node_count * AXIS_COUNT, THREAD_WIDTH
    )
    messages = batch.relu(_apply_linear(weights, "node", node_values)) @ weights["message"]
    output = _apply_linear(weights, "thread", embedding)
    output += (batch.incidence @ messages.reshape(node_count, AXIS_COUNT * THREAD_WIDTH)).reshape(
        thread_count * AXIS_COUNT, -1
    )
    return batch.relu(output)


def run_heads(weights: Weights, batch: Batch, embedding: Array) -> NetworkOutput:
    """All axes use the same weights, so the output is equivariant to their order."""
    web_count = len(batch.global_features)
    pooled = batch.pool_threads(batch.pooling, embedding.reshape(-1, AXIS_COUNT, THREAD_WIDTH))
    global_features = ((batch.global_features - weights["overall.mean"]) / weights["overall.scale"]).reshape(
        web_count * AXIS_COUNT, -1
    )
    hidden = _apply_linear(weights, "overall", global_features)
    hidden = batch.relu(hidden + pooled.reshape(web_count * AXIS_COUNT, -1) @ weights["pooled"])
    hidden = hidden + batch.relu(_apply_linear(weights, "axis", hidden))
    correction = 0.1 * (_apply_linear(weights, "correction", hidden) + global_features @ weights["direct"])
    web_hidden = (hidden.reshape(HEAD_COUNT, web_count, AXIS_COUNT, -1) * batch.axis_weights).sum(2)
    log_scale = _apply_linear(weights, "spread", batch.relu(_apply_linear(weights, "web", web_hidden))) - 3
    return NetworkOutput(correction.reshape(HEAD_COUNT, web_count, AXIS_COUNT, 2), log_scale)


def compute_break_logits(weights: Weights, batch: Batch, embedding: Array, failure_order: Array) -> Array:
    """(threads, AXIS_COUNT): the log odds of being among the first to break along each axis."""
    hidden = _apply_linear(weights, "fragility", embedding) + failure_order.reshape(-1, 1) @ weights["order"]
    return (
        _apply_linear(weights, "break", batch.relu(hidden)).reshape(-1, AXIS_COUNT)
        - 2 * failure_order[:, :, 0]
    )


def _apply_linear(weights: Weights, name: str, values: Array) -> Array:
    result = values @ weights[name]
    result += weights[f"{name}.bias"]
    return result
