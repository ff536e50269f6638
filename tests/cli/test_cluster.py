import threading

import psutil
import pytest

from webcore.learning.data.dataset import read_dataset
from webcore.operations.dataset import create_dataset
from webcore.parameters.dataset import Dataset

distributed = pytest.importorskip("distributed")


def test_cluster_labels_match_local_labels_when_worker_is_killed(cli, tmp_path):
    output_directory = tmp_path / "cluster"
    saved_counts_at_kill = []
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(scheduler_port=0, **settings) as cluster:
        finished = threading.Event()

        def kill_busy_worker():
            while not finished.wait(0.005):
                saved_count = len(list(output_directory.glob("*/*.jsonl")))
                busy_workers = {
                    worker.name for worker in list(cluster.scheduler.workers.values()) if worker.processing
                }
                if saved_count >= 3 and busy_workers:
                    psutil.Process(cluster.workers[busy_workers.pop()].pid).kill()
                    saved_counts_at_kill.append(saved_count)
                    return

        kill_thread = threading.Thread(target=kill_busy_worker)
        kill_thread.start()
        try:
            status, _, stderr = cli(
                "dataset",
                "--out",
                output_directory,
                "--count",
                40,
                "--threads",
                200,
                300,
                "--cluster",
                cluster.scheduler_address,
            )
        finally:
            finished.set()
            kill_thread.join()
    assert status == 0, stderr
    assert 3 <= saved_counts_at_kill[0] < 40

    create_dataset(Dataset(count=40, threads=(200, 300)), tmp_path / "local")
    expected, actual = (
        read_dataset(directory).samples for directory in (tmp_path / "local", output_directory)
    )
    assert [(sample.name, sample.labels) for sample in actual] == [
        (sample.name, sample.labels) for sample in expected
    ]
