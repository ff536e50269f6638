"""Interprets the kernel with a coroutine per CUDA thread. A missing barrier makes the schedule matter."""

from types import SimpleNamespace

import numpy as np
import pytest
from greenlet import getcurrent, greenlet

pytest.importorskip("numba_cuda_mlir", reason="the cuda extra is not installed")

from tests.mechanics.emulator import allocate_batch
from tests.mechanics.test_backends import build_tangles
from tests.mechanics.test_moving_load import CASES
from webcore.mechanics.backends.gpu import failure, packing
from webcore.mechanics.backends.gpu.compiler import KERNELS, bind_callees
from webcore.mechanics.backends.gpu.layout import WARP_SIZE
from webcore.mechanics.load_test import run_load_test
from webcore.mechanics.strain_test import STRETCH, StrainTest
from webcore.parameters.simulation import Simulation

BLOCK_SIZE = 2 * WARP_SIZE
EVALUATION_COUNT = 350


class BlockInterpreter:
    """Stands in for the `cuda` module. A warp runs alone until its next barrier."""

    def __init__(self, shared_bytes, is_reversed):
        self.shared_length, self.order, self.arrays = shared_bytes // 4, -1 if is_reversed else 1, {}
        self.blockIdx = SimpleNamespace(x=0)
        self.local = SimpleNamespace(array=lambda length, dtype: np.full(length, np.nan, dtype))
        self.shared = SimpleNamespace(array=self.get_shared_array)

    def get_shared_array(self, length, dtype):
        return self.arrays.setdefault(length, np.full(length or self.shared_length, 77, dtype))

    @property
    def threadIdx(self):
        return SimpleNamespace(x=getcurrent().rank)

    def syncthreads_or(self, predicate=0):
        return getcurrent().parent.switch(("barrier", predicate))

    syncthreads = syncthreads_or

    def shfl_xor_sync(self, mask, value, lane_mask):
        return getcurrent().parent.switch(("shuffle", value, lane_mask))

    def run_warp(self, lanes, barrier_result):
        replies = [barrier_result] * WARP_SIZE
        while True:
            order = range(WARP_SIZE)[:: self.order]
            requests = [lanes[lane].switch(replies[lane]) for lane in order][:: self.order]
            (operation,) = {request and request[0] for request in requests}
            if operation != "shuffle":
                return requests
            replies = [requests[lane ^ request[2]][1] for lane, request in enumerate(requests)]

    def run_block(self, name, *arguments):
        function, overrides = KERNELS[name]
        kernel = bind_callees(function, lambda callee: callee, overrides | {"cuda": self})
        threads = [greenlet(lambda _: kernel(*arguments)) for _ in range(BLOCK_SIZE)]
        for rank, thread in enumerate(threads):
            thread.rank = rank
        starts, barrier_result = range(0, BLOCK_SIZE, WARP_SIZE)[:: self.order], 0
        while not threads[0].dead:
            warps = [self.run_warp(threads[start : start + WARP_SIZE], barrier_result) for start in starts]
            assert len({thread.dead for thread in threads}) == 1
            barrier_result = any(request and request[1] for warp in warps for request in warp)


def interpret_launch(problem, is_reversed):
    """Return the events of one launch."""
    reduced, batch = packing.build_reduced_model(problem.mapping), allocate_batch(512)
    assert reduced.free_count > BLOCK_SIZE
    packing.pack_problems(batch, 0, 0, 0, [problem], reduced)
    packing.pack_controls(batch, [problem.control])
    batch.problems["block_size"] = BLOCK_SIZE
    records = {name: getattr(batch, name).view(np.recarray) for name in ("problems", "controls", "states")}
    budget = EVALUATION_COUNT * (len(reduced.source_thread) + failure.EVALUATION_OVERHEAD)
    interpreter = BlockInterpreter(reduced.shared_bytes, is_reversed)
    interpreter.run_block("strain", batch._replace(**records), problem.mapping.constitutive_table, budget)
    return batch.events[: batch.problems["event_count"][0]]


def test_events_do_not_depend_on_the_warp_schedule():
    (web,) = build_tangles(1, 280, "nylon")
    # The pretension brings the first breaks within the evaluation budget.
    web = web.with_rest_length(web.rest_length * 0.85)
    problem = StrainTest(web, STRETCH).problems[0]
    events = interpret_launch(problem, is_reversed=False)
    assert (events[:, 2] >= 0).any()
    assert events[-1, 0] > 0
    assert events.tolist() == interpret_launch(problem, is_reversed=True).tolist()


def test_moving_load_does_not_depend_on_the_warp_schedule(emulator):
    web, case = CASES["saddle"]
    outputs = []

    def interpret_first_block(block_count, arrays, knots, *_):
        assert len(arrays.adjacency_end) > WARP_SIZE
        node_count = len(arrays.adjacency_end) + 1
        for is_reversed in (False, True):
            shared_bytes = packing.compute_shared_bytes(len(arrays.connectivity) + 1, node_count)
            BlockInterpreter(shared_bytes, is_reversed).run_block(
                "moving_load", arrays, knots, BLOCK_SIZE, 30
            )
            outputs.append(arrays.displacements[: 3 * node_count].tolist())
        arrays.is_solved[:] = 0

    emulator.kernels["moving_load"].run_blocks = interpret_first_block
    points = web.nodes[web.threads[30:34]].mean(axis=1)
    run_load_test(web, Simulation(test="load", cases=(case,)), moving_positions=points, device="cuda")
    assert 0 < np.abs(outputs[0]).max() < 1
    assert outputs[0] == outputs[1]
