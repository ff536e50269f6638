"""A batch as tensors, for training and for a GPU."""

from collections.abc import Sequence

import numpy as np
import torch

from webcore.devices import run_with_cpu_fallback
from webcore.learning.default.network import Batch, NetworkOutput, Weights, embed_threads, run_heads
from webcore.learning.default.sparse import SparseMatrix


def move_to_device(batch: Batch, device: torch.device) -> Batch:
    return Batch(
        threads=torch.from_numpy(batch.threads).to(device).float(),
        incidence=_to_sparse_tensor(batch.incidence, device),
        pooling=[torch.from_numpy(weights).to(device) for weights in batch.pooling],
        global_features=torch.from_numpy(batch.global_features).to(device),
        axis_weights=torch.from_numpy(batch.axis_weights).to(device),
        relu=torch.relu_,
        pool_threads=_pool_threads,
    )


def run_on_best_device(weights: Weights, batch: Batch) -> NetworkOutput:
    """Run the network on the selected device. Inputs and outputs are NumPy arrays."""

    def run_network(device: torch.device) -> NetworkOutput:
        tensors = {
            name: torch.tensor(array, dtype=torch.float32, device=device) for name, array in weights.items()
        }
        device_batch = move_to_device(batch, device)
        with torch.no_grad():
            return NetworkOutput(
                *(
                    tensor.cpu().numpy()
                    for tensor in run_heads(tensors, device_batch, embed_threads(tensors, device_batch))
                )
            )

    return run_with_cpu_fallback(run_network)


def _pool_threads(pooling: Sequence[torch.Tensor], values: torch.Tensor) -> torch.Tensor:
    blocks = values.split([weights.shape[2] for weights in pooling])
    return torch.stack(
        [weights @ block.transpose(0, 1) for weights, block in zip(pooling, blocks, strict=True)]
    )


def _to_sparse_tensor(matrix: SparseMatrix, device: torch.device) -> torch.Tensor:
    indices = torch.from_numpy(np.array([matrix.rows, matrix.columns]))
    values = torch.from_numpy(matrix.values)
    return torch.sparse_coo_tensor(indices, values, matrix.shape, device=device, check_invariants=False)
