import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from webcore.errors import Cancelled, InputError, SolveError
from webcore.generators.tangles import tangle
from webcore.learning.data.dataset import read_dataset
from webcore.mechanics import strain_test
from webcore.mechanics.strain_test import run_strain_test
from webcore.operations.dataset import create_dataset
from webcore.parameters.dataset import Dataset
from webcore.parameters.simulation import Simulation

SMALL_OPTIONS = Dataset(count=6, threads=(60, 100))
STORED_DATASET = Path(__file__).parents[1] / "stored" / "dataset-1"


def read_labels(directory):
    return [(sample.name, sample.labels) for sample in read_dataset(directory).samples]


def get_sample_mtimes(directory):
    return {file: file.stat().st_mtime_ns for file in directory.glob("*/*.jsonl")}


def test_dataset_labels_match_simulator_for_test_and_material(tmp_path):
    options = Dataset(count=2, threads=(60, 100), test="grip", material="nylon", diameter="1mm", size="1m")
    summary = create_dataset(options, tmp_path)
    assert (summary.samples, summary.test, summary.sources) == (2, "grip", ["simulated"])
    for sample in read_dataset(tmp_path).samples:
        assert (sample.web.materials[0].name, sample.web.diameter[0]) == ("nylon", 1e-3)
        assert sample.labels["strength"] == run_strain_test(sample.web, Simulation(test="grip")).strength


def test_dataset_interpolates_slice_labels_between_end_cubes(tmp_path):
    for mode in ("interpolated", "simulated"):
        create_dataset(Dataset(count=1, threads=(80, 80), slices=5, slice_labels=mode), tmp_path / mode)
    interpolated, true = (
        [labels["strength"] for _, labels in read_labels(tmp_path / mode)]
        for mode in ("interpolated", "simulated")
    )
    assert interpolated == pytest.approx(np.linspace(true[0], true[-1], 5))
    assert true != pytest.approx(interpolated)


def test_dataset_extends_with_larger_count_and_rejects_other_changes(tmp_path):
    create_dataset(SMALL_OPTIONS, tmp_path)
    before = read_labels(tmp_path)
    assert create_dataset(SMALL_OPTIONS.model_copy(update={"count": 8}), tmp_path).resumed == 6
    with pytest.raises(InputError, match="holds another data set"):
        create_dataset(SMALL_OPTIONS.model_copy(update={"seed": 1}), tmp_path)
    assert read_labels(tmp_path)[:6] == before


def test_dataset_skips_and_reports_unsolvable_web(tmp_path, monkeypatch):
    def fail_on_large_web(web, *arguments):
        if len(web.threads) > 150:
            raise SolveError("No equilibrium.")
        return run_strain_test(web, *arguments)

    monkeypatch.setattr(strain_test, "run_strain_test", fail_on_large_web)
    summary = create_dataset(Dataset(), tmp_path, webs={"easy": tangle(60), "hard": tangle(300)})
    assert summary.skipped == {"hard": "No equilibrium."}
    assert [name for name, _ in read_labels(tmp_path)] == ["easy"]


def test_read_dataset_reports_incomplete_dataset_after_cancellation(tmp_path):
    def cancel(stage, done, total):
        raise Cancelled("Stopped.")

    with pytest.raises(Cancelled):
        create_dataset(SMALL_OPTIONS, tmp_path, cancel)
    with pytest.raises(InputError, match="again to finish it"):
        read_dataset(tmp_path)


def test_dataset_resumes_without_relabeling_after_kill(tmp_path):
    options = Dataset(count=40, threads=(200, 300))
    arguments = [
        "dataset",
        "--out",
        tmp_path / "killed",
        "--count",
        "40",
        "--threads",
        "200",
        "300",
        "--workers",
        "1",
    ]
    with subprocess.Popen([sys.executable, "-m", "webcore", *arguments]) as process:
        while len(get_sample_mtimes(tmp_path / "killed")) < 3 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    before = get_sample_mtimes(tmp_path / "killed")
    assert 3 <= len(before) < 40
    assert create_dataset(options, tmp_path / "killed").resumed == len(before)
    assert before.items() <= get_sample_mtimes(tmp_path / "killed").items()
    create_dataset(options, tmp_path / "whole")
    assert read_labels(tmp_path / "killed") == read_labels(tmp_path / "whole")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"families": ("tangle", "orb")}, "flat"),
        ({"families": ("lattice",), "slices": 4}, "can be sliced"),
        ({"crops": 4}, "requires input webs"),
        ({"count": 100_000, "slices": 100}, "limit is 100,000"),
        ({"material": "cheese"}, "cheese"),
    ],
)
def test_dataset_rejects_invalid_options_before_writing(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        create_dataset(Dataset(**options), tmp_path)
    assert not any(tmp_path.iterdir())


def test_read_dataset_opens_version_1_and_rejects_corrupt_or_newer(tmp_path):
    (sample,) = read_dataset(STORED_DATASET).samples
    assert sample.labels["strength"] == pytest.approx(run_strain_test(sample.web).strength, rel=0.05)

    copy = shutil.copytree(STORED_DATASET, tmp_path / "copy")
    (file,) = get_sample_mtimes(copy)
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(InputError, match=f"{file.name} is damaged"):
        read_dataset(copy)
    manifest = copy / "dataset.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | {"version": 2}), encoding="utf-8")
    with pytest.raises(InputError, match="newer Webcore"):
        read_dataset(copy)
