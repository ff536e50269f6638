import os

import numpy as np
import pytest

from webcore.errors import InputError
from webcore.runs import open_run
from webcore.storage import write_atomically


def test_open_run_resumes_only_with_equal_inputs(tmp_path):
    with open_run(tmp_path, "search", {"seed": 1, "size": 2}) as run:
        run.write_arrays("state.npz", {"best": np.arange(3)})
    with open_run(tmp_path, "search", {"size": 2, "seed": 1}) as run:
        assert run.read_arrays("state.npz")["best"].tolist() == [0, 1, 2]
    with open_run(tmp_path, "search", {"seed": 2, "size": 2}) as run:
        assert run.read_arrays("state.npz") is None


def test_open_run_rejects_concurrent_run(tmp_path):
    with open_run(tmp_path, "search", {}), pytest.raises(InputError, match="already in progress"):
        open_run(tmp_path, "search", {}).__enter__()


def test_open_run_rejects_newer_version(tmp_path):
    with open_run(tmp_path, "search", {}) as run:
        run.write_json("run.json", run.read_json("run.json") | {"version": 2})
    with pytest.raises(InputError, match="newer Webcore"):
        open_run(tmp_path, "search", {}).__enter__()


def test_write_atomically_keeps_old_file_after_failure(tmp_path, monkeypatch):
    path = tmp_path / "web.json"
    write_atomically(path, "old")

    def raise_disk_full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        write_atomically(path, "new")
    assert [file_path.read_text() for file_path in tmp_path.iterdir()] == ["old"]
