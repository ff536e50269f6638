"""Solves positions of a moving load on the GPU, in bounded launches."""

from itertools import batched
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
from numba_cuda_mlir import cuda

from webcore.arrays import Float32Array, Floats, Ints, Mask
from webcore.mechanics.backends.gpu import packing
from webcore.mechanics.backends.gpu.launch import convert_errors, run_kernel
from webcore.mechanics.backends.gpu.layout import BarBatch
from webcore.mechanics.backends.jit import jit_kernel
from webcore.mechanics.loading.batch.model import Bars
from webcore.mechanics.loading.solver import LoadSolver
from webcore.parallel import TaskProgress

POSITIONS_PER_MULTIPROCESSOR = 4
MAX_EVALUATIONS = 4000
"""Per position. With `POSITIONS_PER_MULTIPROCESSOR`, it bounds the duration of a launch."""
TOLERANCE = 5e-5
"""Of the imbalance on a node, in units of the moving load. The preconditioner is local, so the error is
smooth, and needs a far smaller imbalance than on the CPU."""
ROUNDING_TOLERANCE = 2e-6
"""Of the greatest tension under the fixed loads: the least imbalance that single precision resolves."""


class PositionSolver:
    """One web's bars on the GPU. Safe for concurrent use, with a stream per caller."""

    def __init__(self, solver: LoadSolver, bars: Bars, force: Floats) -> None:
        connectivity, free_count = solver.threads.connectivity, solver.free_count
        self.connectivity = np.where(connectivity < free_count, connectivity, free_count + 1)
        element_count, self.node_count = len(connectivity) + 1, free_count + 2
        self.block_size = packing.compute_block_size(element_count, free_count + 1)
        self.shared_bytes = packing.compute_shared_bytes(element_count, self.node_count)
        self._idle_slots: SimpleQueue[tuple[Any, Any]] = SimpleQueue()
        with convert_errors():
            device = cuda.get_current_device()
            self.capacity = POSITIONS_PER_MULTIPROCESSOR * device.MULTIPROCESSOR_COUNT
            self.fits_in_block = packing.fits_in_block(
                self.block_size, self.shared_bytes, device.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
            )
            if self.fits_in_block:
                arrays = _pack_bars(solver, bars, self.connectivity, force)
                self.knots, *self.arrays = map(cuda.to_device, (bars.knots, *arrays))

    def solve_rows(
        self, threads: Ints, parameters: Floats, rows: Ints, displacements: Float32Array, report: TaskProgress
    ) -> Mask:
        """Write the `displacements` of `rows`, as `Schedule` stores them. Return which rows converged."""
        is_solved = np.zeros(len(threads), dtype=bool)
        stream, batch = self._acquire_slot()
        for chunk in map(np.array, batched(rows, self.capacity, strict=False)):
            report(0)
            count, size = len(chunk), 3 * self.node_count * len(chunk)
            with convert_errors():
                for target, values in ((batch.threads, threads), (batch.parameters, parameters)):
                    target[:count].copy_to_device(values[chunk].astype(target.dtype), stream=stream)
                arguments = batch, self.knots, self.block_size, MAX_EVALUATIONS
                run_kernel("moving_load", count, self.block_size, stream, self.shared_bytes, *arguments)
                values = batch.displacements[:size].copy_to_host(stream=stream)
                flags = batch.is_solved[:count].copy_to_host(stream=stream)
                stream.synchronize()
            is_solved[chunk] = flags > 0
            values = values.reshape(count, self.node_count, 3)
            _unpack_rows(values, chunk, self.connectivity[threads[chunk]], parameters[chunk], displacements)
        self._idle_slots.put((stream, batch))
        return is_solved

    def _acquire_slot(self) -> tuple[Any, Any]:
        """Return an idle stream, and its `BarBatch` of device arrays."""
        try:
            return self._idle_slots.get_nowait()
        except Empty:
            sizes = self.capacity, self.capacity, 3 * self.node_count * self.capacity, self.capacity
            dtypes = np.uint32, np.float32, np.float32, np.int32
            with convert_errors():
                buffers = [cuda.device_array(*pair) for pair in zip(sizes, dtypes, strict=True)]
                return cuda.stream(), BarBatch._make([*self.arrays, *buffers])


def _pack_bars(solver: LoadSolver, bars: Bars, ends: Ints, force: Floats) -> list[Any]:
    """Return the fields of a `BarBatch` that precede `threads`."""
    free_count, threads = solver.free_count, solver.threads
    incident_nodes = np.append(ends, [free_count, free_count])
    tolerance = max(TOLERANCE, ROUNDING_TOLERANCE * solver.tension.max() / bars.force_unit)
    vectors = (
        np.full(free_count + 1, tolerance**-2),
        np.append(bars.node_loads[:free_count], np.zeros(3)),
        bars.chord,
        bars.excess,
        bars.rest_length,
        bars.area,
        bars.sag_tension,
        bars.start_load + bars.end_load,
    )
    return [
        (ends[:, 0] | ends[:, 1] << 16).astype(np.uint32),
        np.argsort(incident_nodes, kind="stable").astype(np.uint16),
        np.cumsum(np.bincount(incident_nodes)[: free_count + 1]).astype(np.uint32),
        *(vector.astype(np.float32).ravel() for vector in vectors),
        *(threads.knot_offsets[threads.material + side].astype(np.int32) for side in range(2)),
        (force / bars.force_unit).astype(np.float32),
    ]


@jit_kernel()
def _unpack_rows(
    values: Float32Array, rows: Ints, ends: Ints, parameters: Floats, displacements: Float32Array
) -> None:
    """Replace the displacement of the node under the load by its offset from the chord."""
    free_count = values.shape[1] - 2
    for index, row in enumerate(rows):
        parameter, start, end = parameters[index], ends[index, 0], ends[index, 1]
        for axis in range(3):
            for node in range(free_count):
                displacements[row, node, axis] = values[index, node, axis]
            if 0 < parameter < 1:
                chord = (1 - parameter) * values[index, start, axis] + parameter * values[index, end, axis]
                offset = values[index, free_count, axis] - chord
                displacements[row, -1, axis] = offset / (parameter * (1 - parameter))
