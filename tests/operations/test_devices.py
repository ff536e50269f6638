"""Batches give the same results on threads, in worker processes and on the emulated GPU."""

import json
import os

import pytest

import webcore
from tests.mechanics.conftest import emulator  # noqa: F401
from webcore import devices, process_pool
from webcore.errors import InputError
from webcore.generators.tangles import tangle
from webcore.learning.data.dataset import read_dataset
from webcore.mechanics import batch
from webcore.operations.dataset import create_dataset
from webcore.parameters.dataset import Dataset

WEBS = [tangle(60, seed) for seed in range(4)]
DATASET = Dataset(count=4, threads=(60, 80))


@pytest.fixture(scope="module")
def expected_results():
    return webcore.simulate_many(WEBS, device="cpu", worker_count=1)


def read_labels(directory):
    return [sample.labels["strength"] for sample in read_dataset(directory).samples]


def test_worker_processes_reproduce_simulations_and_labels(expected_results, monkeypatch, tmp_path):
    create_dataset(DATASET, tmp_path / "threads", worker_count=1)
    monkeypatch.setattr(process_pool, "MIN_BATCH_SECONDS", 1e-9)
    try:
        results = webcore.simulate_many(WEBS, worker_count=4)
        assert process_pool._pool is not None
        create_dataset(DATASET, tmp_path / "processes", worker_count=4)
    finally:
        process_pool.shut_down_process_pool()
    assert [result.web for result in results] == WEBS
    assert [result.summary.axes for result in results] == [result.summary.axes for result in expected_results]
    assert read_labels(tmp_path / "processes") == read_labels(tmp_path / "threads")


@pytest.mark.usefixtures("emulator")
def test_simulate_many_on_cuda_reports_device_and_keeps_order(expected_results):
    results = webcore.simulate_many(WEBS, device="cuda")
    assert {result.summary.device for result in results} == {"cuda"}
    assert [result.summary.strength for result in results] == pytest.approx(
        [result.summary.strength for result in expected_results], rel=0.02
    )
    assert webcore.simulate(WEBS[0]).summary.device == "cpu"


@pytest.mark.usefixtures("emulator")
def test_dataset_on_cuda_matches_cpu_and_skips_untestable_webs(tmp_path):
    assert create_dataset(DATASET, tmp_path / "cpu", device="cpu").device == "cpu"
    assert create_dataset(DATASET, tmp_path / "cuda", device="cuda").device == "cuda"
    assert read_labels(tmp_path / "cuda") == pytest.approx(read_labels(tmp_path / "cpu"), rel=0.02)
    rope = webcore.Web.build([[0, 0, 0], [1, 0, 0]], [[0, 1]], anchors=[0, 1])
    with pytest.raises(InputError, match=r"No web could be labelled.*cannot be sheared"):
        create_dataset(Dataset(test="shear"), tmp_path / "rope", webs={"rope": rope}, device="cuda")


def test_simulate_command_without_gpu_warns_and_uses_cpu(cli, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(batch, "is_cuda_available", lambda: False)
    devices.warn_cuda_unavailable.cache_clear()
    webcore.save_web(WEBS[0], tmp_path / "web")
    status, stdout, _ = cli("simulate", tmp_path / "web", "--device", "cuda", "--json")
    assert (status, json.loads(stdout)["device"]) == (0, "cpu")
    assert "Using the CPU" in caplog.text
    assert cli("simulate", tmp_path / "web", "--device", "gpu")[0] == 2


def test_server_option_sets_device_of_every_operation(monkeypatch, tmp_path):
    from server import command, lifecycle

    monkeypatch.setattr(os, "environ", dict(os.environ))
    selected = []
    monkeypatch.setattr(lifecycle, "run_server", lambda *_: selected.append(devices.resolve_device("auto")))
    assert command.run_command(["--device", "cuda", "--data", str(tmp_path)]) == 0
    assert selected == ["cuda"]


def test_simulate_many_rejects_zero_workers_and_accepts_no_webs():
    assert webcore.simulate_many([]) == []
    with pytest.raises(InputError, match="worker_count"):
        webcore.simulate_many(WEBS, worker_count=0)
