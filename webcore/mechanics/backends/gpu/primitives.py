"""The CUDA intrinsics that the kernel uses, and block-wide reductions in a fixed order."""

from typing import Any

import numpy as np
from numba_cuda_mlir import cuda

from webcore.mechanics.backends.gpu.layout import MAX_BLOCK_SIZE, RANK, SIZE, WARP_SIZE
from webcore.mechanics.elements import ZERO, float32

FULL_MASK = 0xFFFFFFFF
LOWEST = float32(-3e38)
MAX_WARP_COUNT = MAX_BLOCK_SIZE // WARP_SIZE
PARTIAL_COUNT = 2 * MAX_WARP_COUNT


def get_block_index() -> int:
    return cuda.blockIdx.x


def get_thread_rank() -> Any:
    return np.uint32(cuda.threadIdx.x)


def synchronize_block() -> None:
    cuda.syncthreads()


def reduce_any(predicate: bool) -> bool:
    return cuda.syncthreads_or(np.int32(predicate)) != 0


def reduce_sum(block: Any, partials: Any, value: float, bank: int) -> float:
    """Return the sum over the block. Consecutive reductions need another `bank`, 0 or 1, or a barrier."""
    for level in range(5):
        value += cuda.shfl_xor_sync(FULL_MASK, value, np.int32(16 >> level))
    value = _exchange_partials(block, partials, value, bank, ZERO)
    for level in range(4):
        value += cuda.shfl_xor_sync(FULL_MASK, value, np.int32(8 >> level))
    return value


def reduce_max(block: Any, partials: Any, value: float, bank: int) -> float:
    for level in range(5):
        value = max(value, cuda.shfl_xor_sync(FULL_MASK, value, np.int32(16 >> level)))
    value = _exchange_partials(block, partials, value, bank, LOWEST)
    for level in range(4):
        value = max(value, cuda.shfl_xor_sync(FULL_MASK, value, np.int32(8 >> level)))
    return value


def _exchange_partials(block: Any, partials: Any, value: float, bank: int, identity: float) -> float:
    """Publish this warp's `value`, and return that of warp `rank % MAX_WARP_COUNT`."""
    partials[bank * MAX_WARP_COUNT + (block[RANK] >> 5)] = value
    cuda.syncthreads()
    warp = block[RANK] & (MAX_WARP_COUNT - 1)
    return partials[bank * MAX_WARP_COUNT + warp] if warp * WARP_SIZE < block[SIZE] else identity
