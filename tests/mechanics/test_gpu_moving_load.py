"""The positions of a moving load on the CUDA back end, against Newton's method on the CPU."""

import numpy as np
import pytest

pytest.importorskip("numba_cuda_mlir", reason="the cuda extra is not installed")

from tests.mechanics.load_cases import build_grid
from tests.mechanics.test_moving_load import CASES, MOVING, build_random_case, get_responses
from webcore.errors import Cancelled
from webcore.mechanics.backends.gpu import positions
from webcore.mechanics.load_test import run_load_test
from webcore.mechanics.loading import sampling
from webcore.operations.simulation import simulate, simulate_many
from webcore.parameters.simulation import Simulation

MOVING_TEST = Simulation(test="load", cases=(MOVING,))
on_gpu = pytest.mark.parametrize("device", ["emulated", "cuda"], indirect=True)


def assert_matches_newton(web, simulation, count=24):
    """Return the device that solved `count` random positions, of which a quarter are on nodes."""
    rng = np.random.default_rng(0)
    start, end = web.nodes[web.threads[rng.integers(len(web.threads), size=count)].T]
    points = start + rng.uniform(-0.15, 1.15, (count, 1)).clip(0, 1) * (end - start)
    result = run_load_test(web, simulation, moving_positions=points, device="cuda")
    converged = simulation.model_copy(update={"accuracy": "converged"})
    expected = get_responses(web, run_load_test(web, converged, moving_positions=points))
    assert get_responses(web, result)[:-1] == pytest.approx(
        expected[:-1], rel=0.005, abs=2e-3 * expected.max()
    )
    assert result.sag == pytest.approx(expected[-1], rel=0.005)
    return result.device


@on_gpu
@pytest.mark.parametrize("name", ["flat", "irregular", "slack", "bilinear", "saddle", 700, 703, 707])
def test_responses_match_newton(device, name, monkeypatch):
    presolved, solve_batches = [], sampling.solve_batches

    def record_presolved(*arguments):
        schedule = arguments[-2]
        initial = schedule.displacements[schedule.batches].copy()
        batch = solve_batches(*arguments)
        is_unchanged = np.isclose(initial, schedule.displacements[schedule.batches], rtol=1e-4, atol=1e-6)
        presolved.extend(is_unchanged.all(axis=(2, 3)).ravel())
        return batch

    monkeypatch.setattr(sampling, "solve_batches", record_presolved)
    if name in CASES:
        web, simulation = CASES[name][0], Simulation(test="load", cases=(CASES[name][1],))
    else:
        web, simulation = build_random_case(name)
    assert assert_matches_newton(web, simulation) == "cuda"
    assert np.mean(presolved) > 0.9


@on_gpu
def test_envelope_is_repeatable_for_any_worker_count(device, monkeypatch):
    monkeypatch.setattr("webcore.mechanics.loading.moving_load.MAX_TASK_SIZE", 16)
    web = CASES["bilinear"][0]
    serial, parallel = (
        simulate(web, MOVING_TEST, device=device),
        *simulate_many([web], MOVING_TEST, worker_count=3, device=device),
    )
    assert serial.summary.device == parallel.summary.device == "cuda"
    assert get_responses(web, serial.result).tolist() == get_responses(web, parallel.result).tolist()
    expected = get_responses(web, run_load_test(web, MOVING_TEST))
    assert get_responses(web, serial.result) == pytest.approx(expected, rel=0.005)


@on_gpu
def test_unconverged_positions_are_solved_on_the_cpu(device, monkeypatch):
    monkeypatch.setattr(positions, "MAX_EVALUATIONS", 1)
    assert assert_matches_newton(build_grid(4), MOVING_TEST) == "cpu"


def test_displacements_out_of_equilibrium_are_corrected(emulator):
    kernel = emulator.kernels["moving_load"]
    run_blocks = kernel.run_blocks

    def corrupt_displacements(block_count, arrays, *arguments):
        run_blocks(block_count, arrays, *arguments)
        arrays.displacements[:] *= 0.97

    kernel.run_blocks = corrupt_displacements
    assert assert_matches_newton(build_grid(4), MOVING_TEST) == "cuda"


@pytest.mark.parametrize("allocator", ["to_device", "device_array"])
def test_out_of_memory_falls_back_to_the_cpu(emulator, caplog, allocator):
    def fail_allocation(*arguments):
        raise MemoryError("out of memory")

    setattr(emulator.cuda, allocator, fail_allocation)
    assert assert_matches_newton(build_grid(4), MOVING_TEST) == "cpu"
    assert "out of memory" in caplog.text


def test_web_that_exceeds_a_thread_block_runs_on_the_cpu(emulator):
    assert assert_matches_newton(build_grid(36), MOVING_TEST, count=6) == "cpu"


def test_cancellation_stops_between_launches(emulator):
    def cancel_after_launch(*_):
        if emulator.kernels["moving_load"].launch_count:
            raise Cancelled("Stopped.")

    with pytest.raises(Cancelled):
        run_load_test(build_grid(4), MOVING_TEST, cancel_after_launch, device="cuda")
    assert emulator.kernels["moving_load"].launch_count == 1


def test_presolved_rows_of_abandoned_batches_are_solved_exactly(emulator, monkeypatch):
    def fail_first_batch(*arguments):
        *_, samples, schedule, batch = arguments
        assert batch == 0 < len(schedule.batches) - 1
        samples.responses[:], schedule.is_solved[schedule.batches[0]] = np.nan, False
        return 1

    monkeypatch.setattr(sampling, "MIN_TRIAL_BATCH_COUNT", 1)
    monkeypatch.setattr(sampling, "solve_batches", fail_first_batch)
    assert_matches_newton(build_grid(4), MOVING_TEST)
