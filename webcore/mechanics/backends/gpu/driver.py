"""Runs groups of problems on the GPU, in bounded launches that resume where the last one stopped."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from operator import attrgetter

import numpy as np
from numba_cuda_mlir import cuda

from webcore.arrays import Float32Array, Floats
from webcore.mechanics.backends.gpu import packing
from webcore.mechanics.backends.gpu.launch import convert_errors, run_kernel
from webcore.mechanics.backends.gpu.layout import COMPLETE, DIVERGED, RUNNING
from webcore.mechanics.backends.gpu.packing import ReducedModel
from webcore.mechanics.problem import FailureProblem, PathRecord

ELEMENT_UPDATES_PER_LAUNCH = 30_000_000
"""Per thread block. It bounds the time to cancel, and keeps a launch far below a display's 2 s timeout."""
ROWS_PER_MULTIPROCESSOR = 1500
"""The size of a group of problems."""
STREAM_COUNT = 6
"""Groups in progress at once, so that the host packs and unpacks some while others run."""

host_lock = threading.Lock()
"""Held for a group's work on the host. Its many short NumPy calls would otherwise contend for the GIL."""
_idle_runners: defaultdict[int, list[_StreamRunner]] = defaultdict(list)
"""By their row count, a power of 2. Creating one takes longer than packing a small batch."""


def compute_group_capacity() -> int:
    """Return the rows that a group of problems should have on this GPU."""
    with convert_errors():
        return 1 << round(math.log2(ROWS_PER_MULTIPROCESSOR * cuda.get_current_device().MULTIPROCESSOR_COUNT))


def trace_paths(
    problems: Sequence[FailureProblem], row_count: int, check_cancelled: Callable[[], None]
) -> list[PathRecord | None]:
    """Return None for a problem that fits in no thread block or diverges. Each must have two stops.

    `row_count` is at least the sum of the problems' rows. Call it with `host_lock` held, which it
    releases while it waits for the GPU.
    """
    row_count = 1 << (row_count - 1).bit_length()
    try:
        runner = _idle_runners[row_count].pop()
    except IndexError:
        runner = _StreamRunner(row_count)
    records = runner.trace_paths(problems, check_cancelled)
    if len(_idle_runners[row_count]) < STREAM_COUNT:
        _idle_runners[row_count].append(runner)
    return records


@contextmanager
def _release_host_lock() -> Iterator[None]:
    host_lock.release()
    try:
        yield
    finally:
        host_lock.acquire()


class _StreamRunner:
    """A CUDA stream with a `Batch` in one buffer on each side, so that a transfer is one copy."""

    def __init__(self, row_count: int) -> None:
        layout = packing.BufferLayout(row_count)
        host_buffer = np.empty(layout.byte_count, np.uint8)
        self.host = layout.create_views(host_buffer)
        self.host_input, self.host_output = host_buffer[layout.input_bytes], host_buffer[layout.output_bytes]
        with convert_errors():
            self.max_shared_bytes = cuda.get_current_device().MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
            self.stream, buffer = cuda.stream(), cuda.device_array(layout.byte_count, np.uint8)
            self.device = layout.create_views(buffer)
            self.device_input, self.device_output = buffer[layout.input_bytes], buffer[layout.output_bytes]
        self.tables: dict[int, Float32Array] = {}
        self.device_table = None

    def trace_paths(
        self, problems: Sequence[FailureProblem], check_cancelled: Callable[[], None]
    ) -> list[PathRecord | None]:
        records: list[PathRecord | None] = [None] * len(problems)
        accepted = self._pack_problems(problems)
        if not accepted:
            return records
        host = self.host
        block_size = int(host.problems["block_size"][: len(accepted)].max())
        shared_bytes = max(reduced.shared_bytes for _, reduced in accepted)
        running: dict[int, list[Floats]] = {block: [] for block in range(len(accepted))}
        is_first_launch = True
        while running:
            check_cancelled()
            self._run_kernel(len(accepted), block_size, shared_bytes, is_first_launch)
            is_first_launch = False
            outcomes = host.problems[["status", "first_row", "event_count"]][: len(accepted)].tolist()
            released_energies = host.states["released_energy"][: len(accepted)].tolist()
            for block in list(running):
                (index, reduced), (status, first_row, event_count) = accepted[block], outcomes[block]
                events, max_strain, peak_strain = packing.unpack_problem(
                    host.events[first_row : first_row + event_count],
                    host.max_strain[first_row:],
                    host.peak_strain[first_row:],
                    reduced.source_thread,
                    reduced.index_map,
                )
                if status == RUNNING:
                    running[block].append(events)
                    continue
                if earlier_events := running.pop(block):
                    events = np.concatenate([*earlier_events, events])
                if status != DIVERGED:
                    records[index] = PathRecord(
                        events, max_strain, peak_strain, released_energies[block], status == COMPLETE
                    )
        return records

    def _pack_problems(self, problems: Sequence[FailureProblem]) -> list[tuple[int, ReducedModel]]:
        """Return the index and the model of each problem that fits in a thread block."""
        table_starts = self._upload_tables(problems)
        accepted: list[tuple[int, ReducedModel]] = []
        index = first_row = 0
        for mapping, group in groupby(problems, attrgetter("mapping")):
            axes, reduced = list(group), packing.build_reduced_model(mapping)
            if packing.fits_in_block(reduced.block_size, reduced.shared_bytes, self.max_shared_bytes):
                table_start = table_starts[id(mapping.constitutive_table)]
                first_row = packing.pack_problems(
                    self.host, len(accepted), first_row, table_start, axes, reduced
                )
                accepted += [(index + axis, reduced) for axis in range(len(axes))]
            index += len(axes)
        packing.pack_controls(self.host, [problems[index].control for index, _ in accepted])
        return accepted

    def _upload_tables(self, problems: Sequence[FailureProblem]) -> dict[int, int]:
        """Return the first row of each constitutive table on the device, by its `id`."""
        tables = {id(table): table for table in (problem.mapping.constitutive_table for problem in problems)}
        if not tables.keys() <= self.tables.keys():
            self.tables = tables
            with convert_errors():
                self.device_table = cuda.to_device(np.concatenate(list(tables.values())), stream=self.stream)
        return dict(zip(self.tables, np.cumsum([0, *map(len, self.tables.values())]).tolist(), strict=False))

    def _run_kernel(self, block_count: int, block_size: int, shared_bytes: int, uploads: bool) -> None:
        """Launch once, and download the output."""
        with _release_host_lock(), convert_errors():
            if uploads:
                self.device_input.copy_to_device(self.host_input, stream=self.stream)
            arguments = self.device, self.device_table, ELEMENT_UPDATES_PER_LAUNCH
            run_kernel("strain", block_count, block_size, self.stream, shared_bytes, *arguments)
            self.device_output.copy_to_host(self.host_output, stream=self.stream)
            self.stream.synchronize()
