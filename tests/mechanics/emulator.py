"""Runs the CUDA back end on the CPU: the kernel's own source, with one CUDA thread per block.

It covers the arithmetic, the state machine, packing and the driver. Barriers and warp reductions need a GPU.
"""

from collections import defaultdict
from functools import cache
from types import ModuleType, SimpleNamespace

import numpy as np
from numba import njit

from webcore.mechanics import batch
from webcore.mechanics.backends.gpu import driver, launch, lbfgs, packing, positions
from webcore.mechanics.backends.gpu.compiler import KERNELS, bind_callees

MAX_FREE_COUNT = 192
SHARED_BYTES = 99 * 1024


def allocate_batch(row_count):
    layout = packing.BufferLayout(row_count)
    return layout.create_views(np.empty(layout.byte_count, np.uint8))


def allocate_array(length, dtype):
    return np.full(length or SHARED_BYTES // 4, -7, dtype)


@cache
def build_block_function(name):
    jit = njit(error_model="numpy", boundscheck=True)
    cuda = ModuleType("cuda")
    cuda.local = cuda.shared = ModuleType("memory_space")
    cuda.local.array = jit(allocate_array)
    overrides = {
        "cuda": cuda,
        "NODES_PER_THREAD": MAX_FREE_COUNT,
        "COMPONENT_COUNT": 3 * MAX_FREE_COUNT,
        "INVERSE_LENGTH": 6 * MAX_FREE_COUNT,
        "HISTORY_LENGTH": 3 * MAX_FREE_COUNT * lbfgs.HISTORY_SIZE,
        "get_block_index": jit(lambda: 0),
        "get_thread_rank": jit(lambda: np.uint32(0)),
        "synchronize_block": jit(lambda: None),
        "reduce_any": jit(lambda predicate: predicate),
        "reduce_sum": jit(lambda block, partials, value, bank: value),
        "reduce_max": jit(lambda block, partials, value, bank: value),
    }
    function, kernel_overrides = KERNELS[name]
    return jit(bind_callees(function, jit, overrides | kernel_overrides))


class FakeDeviceArray(np.ndarray):
    def copy_to_device(self, source, stream):
        self[:] = source

    def copy_to_host(self, target=None, stream=None):
        target = np.empty(self.shape, self.dtype) if target is None else target
        target[:] = self
        return target


def run_strain_blocks(block_count, arrays, table, update_budget):
    assert arrays.problems["free_count"][:block_count].max() <= MAX_FREE_COUNT
    arrays.problems["block_size"] = 1
    for index in range(block_count):
        records = {name: getattr(arrays, name)[index:] for name in ("problems", "controls", "states")}
        build_block_function("strain")(arrays._replace(**records), table, update_budget)


def run_moving_load_blocks(block_count, arrays, knots, block_size, max_evaluations):
    assert len(arrays.adjacency_end) <= MAX_FREE_COUNT
    for index in range(block_count):
        rows = {name: getattr(arrays, name)[index:] for name in ("threads", "parameters", "is_solved")}
        rows["displacements"] = arrays.displacements[3 * (len(arrays.adjacency_end) + 1) * index :]
        build_block_function("moving_load")(arrays._replace(**rows), knots, 1, max_evaluations)


class FakeKernel:
    def __init__(self, run_blocks):
        self.run_blocks, self.launch_count = run_blocks, 0

    def __getitem__(self, configuration):
        block_count, _, _, shared_bytes = configuration
        assert shared_bytes <= SHARED_BYTES

        def launch_kernel(arrays, *arguments):
            self.launch_count += 1
            self.run_blocks(block_count, arrays._make(map(np.asarray, arrays)), *arguments)

        return launch_kernel


def install_emulator(monkeypatch):
    """Return the fake `cuda` module and the fake kernels."""
    kernels = {"strain": FakeKernel(run_strain_blocks), "moving_load": FakeKernel(run_moving_load_blocks)}
    device = SimpleNamespace(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN=SHARED_BYTES, MULTIPROCESSOR_COUNT=2)
    cuda = SimpleNamespace(
        get_current_device=lambda: device,
        stream=lambda: SimpleNamespace(synchronize=lambda: None),
        device_array=lambda shape, dtype: np.full(shape, 77, dtype).view(FakeDeviceArray),
        to_device=lambda array, stream=None: array.copy(),
    )
    monkeypatch.setattr(driver, "cuda", cuda)
    monkeypatch.setattr(driver, "_idle_runners", defaultdict(list))
    monkeypatch.setattr(positions, "cuda", cuda)
    monkeypatch.setattr(launch, "build_kernel", kernels.get)
    monkeypatch.setattr(batch, "is_cuda_available", lambda: True)
    verify_cuda = batch._verify_cuda
    monkeypatch.setattr(batch, "_verify_cuda", lambda: None)
    return SimpleNamespace(cuda=cuda, kernels=kernels, verify_cuda=verify_cuda)
