"""The CUDA back end without a GPU: compilation, packing, resumption and fallback."""

import numpy as np
import pytest

pytest.importorskip("numba_cuda_mlir", reason="the cuda extra is not installed")

from numba_cuda_mlir import cuda
from numba_cuda_mlir.numba_cuda.typing.typeof import typeof

from tests.mechanics.emulator import allocate_batch
from tests.mechanics.load_cases import build_grid
from tests.mechanics.test_backends import build_tangles
from tests.mechanics.test_moving_load import MOVING
from webcore.errors import ConvergenceError
from webcore.mechanics import batch
from webcore.mechanics.backends.gpu import compiler, driver, layout, packing
from webcore.mechanics.batch import run_strain_tests, try_strain_tests
from webcore.mechanics.load_test import run_load_test
from webcore.mechanics.strain_test import STRETCH, StrainTest
from webcore.parameters.simulation import Simulation
from webcore.web import Web


@pytest.mark.parametrize("name", compiler.KERNELS)
def test_kernel_compiles_to_ptx_without_atomics(name, emulator, monkeypatch):
    signatures = set()

    def record_signature(block_count, *arguments):
        signatures.add(tuple(map(typeof, arguments)))
        raise MemoryError

    monkeypatch.setattr(emulator.kernels[name], "run_blocks", record_signature)
    if name == "strain":
        run_strain_tests(build_tangles(1, 60), device="cuda")
    else:
        run_load_test(build_grid(3), Simulation(test="load", cases=(MOVING,)), device="cuda")
    (signature,) = signatures
    ptx, _ = cuda.compile_ptx(compiler.build_kernel_function(name), signature, cc=(7, 5), **compiler.OPTIONS)
    assert ".entry" in ptx
    assert "shfl.sync" in ptx
    assert "atom." not in ptx


def test_packed_adjacency_lists_each_element_at_both_nodes():
    problem = StrainTest(build_tangles(1)[0], STRETCH).problems[0]
    reduced, host, first_row = packing.build_reduced_model(problem.mapping), allocate_batch(1000), 300
    packing.pack_problems(host, 1, first_row, 0, [problem], reduced)
    element_count, node_count = len(reduced.source_thread), len(reduced.source_node)
    ends = host.adjacency_end[first_row : first_row + node_count].astype(int)
    incidence = host.adjacency[2 * first_row : ends[-1]]
    assert sorted(incidence) == list(range(2 * element_count))
    nodes = np.repeat(np.arange(node_count), np.diff(ends, prepend=2 * first_row))
    assert (reduced.connectivity.ravel()[incidence] == nodes).all()
    packed = host.connectivity[first_row : first_row + element_count]
    assert (np.column_stack([packed & 0xFFFF, packed >> 16]) == reduced.connectivity).all()
    fields = host.saved_fields.reshape(-1, layout.SAVED_FIELD_COUNT)[first_row : first_row + element_count]
    chords = np.diff(reduced.model.positions[reduced.source_node][reduced.connectivity], axis=1)[:, 0, :3]
    assert fields[:, :3] == pytest.approx(chords, rel=1e-6)


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [(driver, "ELEMENT_UPDATES_PER_LAUNCH", 50_000), (packing, "MIN_EVENT_CAPACITY", 4)],
)
def test_paused_launches_resume(emulator, monkeypatch, module, name, value):
    webs = build_tangles(1)
    (expected,) = run_strain_tests(webs, device="cuda")
    launch_count = emulator.kernels["strain"].launch_count
    monkeypatch.setattr(module, name, value)
    (actual,) = run_strain_tests(webs, device="cuda")
    assert emulator.kernels["strain"].launch_count > 2 * launch_count
    assert actual.strength == pytest.approx(expected.strength, rel=0.01)
    assert actual.toughness == pytest.approx(expected.toughness, rel=0.02)


def test_batch_larger_than_all_streams_keeps_its_order(emulator):
    diameters = np.random.default_rng(0).uniform(1e-3, 2e-3, 300)
    webs = [
        Web.build([[0, 0, 0], [1, 0, 0]], [[0, 1]], anchors=[0, 1], diameter=value) for value in diameters
    ]
    strengths = np.array([result.strength for result in run_strain_tests(webs, device="cuda")])
    assert emulator.kernels["strain"].launch_count > driver.STREAM_COUNT
    assert strengths / diameters**2 == pytest.approx(strengths[0] / diameters[0] ** 2)


def test_web_that_exceeds_shared_memory_runs_on_the_cpu(emulator):
    webs = [*build_tangles(1, 60), *build_tangles(1, 3000), *build_tangles(1, 80)]
    assert [result.device for result in run_strain_tests(webs, device="cuda")] == ["cuda", "cpu", "cuda"]


def test_out_of_memory_falls_back_to_the_cpu(emulator, caplog):
    def fail_allocation(shape, dtype):
        raise MemoryError("out of memory")

    emulator.cuda.device_array = fail_allocation
    assert run_strain_tests(build_tangles(1, 60), device="cuda")[0].device == "cpu"
    assert "out of memory" in caplog.text


def test_gpu_that_fails_verification_is_not_used(emulator, monkeypatch, caplog):
    monkeypatch.setattr(batch, "_verify_cuda", emulator.verify_cuda.__wrapped__)
    assert run_strain_tests(build_tangles(1, 60), device="cuda")[0].device == "cuda"
    driver._idle_runners.clear()
    emulator.cuda.to_device = lambda table, stream: table * np.float32(1.05)
    assert run_strain_tests(build_tangles(1, 60), device="cuda")[0].device == "cpu"
    assert "differs from the CPU's" in caplog.text


def test_missing_gpu_falls_back_to_the_cpu(monkeypatch):
    monkeypatch.setattr(batch, "is_cuda_available", lambda: False)
    assert run_strain_tests(build_tangles(1, 60), device="cuda")[0].device == "cpu"


def test_convergence_error_is_returned_by_try_and_raised_by_run(monkeypatch):
    def fail_solve(*arguments):
        raise ConvergenceError.from_iteration_count(1)

    monkeypatch.setattr(batch, "run_strain_test", fail_solve)
    assert isinstance(try_strain_tests(build_tangles(1, 60), device="cpu")[0], ConvergenceError)
    with pytest.raises(ConvergenceError):
        run_strain_tests(build_tangles(1, 60), device="cpu")
