"""start.py in a temporary checkout, with a fake uv that logs its calls."""

import json
import os
import runpy
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
RUNNING_VERSION = f"3.{sys.version_info.minor}"
PREVIOUS_VERSION = f"3.{sys.version_info.minor - 1}"

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the fake executables are POSIX scripts")

# A call fails if it has an argument listed in FAKE_UV_FAILURES. The environment's interpreter reports its
# version, or else prints its arguments and exits with FAKE_EXIT_STATUS.
FAKE_UV = """
import json, os, pathlib, shutil, sys

arguments = sys.argv[1:]
with open(os.environ["FAKE_UV_LOG"], "a") as log:
    print(json.dumps(arguments), file=log)
if set(arguments) & set(os.environ.get("FAKE_UV_FAILURES", "").split()):
    sys.exit(2)
if arguments[0] == "venv":
    environment, request = pathlib.Path(arguments[-3]), arguments[-1]
    version = f"3.{sys.version_info.minor}" if os.sep in request else request
    shutil.rmtree(environment, ignore_errors=True)
    python = environment / "bin/python"
    python.parent.mkdir(parents=True)
    (environment / "pyvenv.cfg").touch()
    python.write_text(
        f'#!/bin/sh\\n[ "$1" = -I ] && echo {version} && exit\\n'
        'printf "%s\\\\n" "$@"\\nexit ${FAKE_EXIT_STATUS:-0}\\n'
    )
    python.chmod(0o755)
"""


class Checkout:
    def __init__(self, root, log_path):
        self.root, self.log_path = root, log_path

    @property
    def environment(self):
        return self.root / ".venv"

    def require_python(self, version):
        (self.root / ".python-version").write_text(f"{version}\n")

    def run_start(self, *arguments):
        self.log_path.write_text("")
        return runpy.run_path(str(self.root / "start.py"))["main"](list(arguments))

    def get_calls(self, *expected_arguments):
        """The last run's uv calls that have all of `expected_arguments`, except dry runs."""
        calls = map(json.loads, self.log_path.read_text().splitlines())
        return [call for call in calls if set(expected_arguments) <= set(call) and "--dry-run" not in call]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    root, bin_directory = tmp_path / "web core", tmp_path / "bin"
    root.mkdir()
    bin_directory.mkdir()
    for name in ("start.py", "pyproject.toml"):
        shutil.copy(ROOT / name, root)
    (bin_directory / "uv.py").write_text(FAKE_UV)
    (bin_directory / "uv").write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS "$0.py" "$@"\n')
    (bin_directory / "uv").chmod(0o755)
    monkeypatch.setenv("PATH", str(bin_directory), prepend=os.pathsep)
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name: which(name, path=bin_directory))
    monkeypatch.setenv("FAKE_UV_LOG", str(tmp_path / "calls.jsonl"))
    checkout = Checkout(root, tmp_path / "calls.jsonl")
    checkout.require_python(PREVIOUS_VERSION)
    return checkout


def test_start_installs_once_with_the_required_python(checkout, capfd):
    assert checkout.run_start("demo", "--time", "5 s") == 0
    assert capfd.readouterr().out.splitlines() == ["-m", "webcore", "demo", "--time", "5 s"]
    assert [call[-1] for call in checkout.get_calls("venv")] == [PREVIOUS_VERSION]
    assert [call[-2:] for call in checkout.get_calls("install")] == [[".[dxf,print]", "--torch-backend=auto"]]
    checkout.run_start("server")
    assert checkout.get_calls() == []


def test_start_adds_cuda_extra_once_nvidia_driver_is_installed(checkout, tmp_path):
    checkout.run_start("demo")
    (tmp_path / "bin/nvidia-smi").touch(0o755)
    checkout.run_start("demo")
    assert len(checkout.get_calls("install", ".[cuda,dxf,print]")) == 1


def test_start_uses_the_running_interpreter_when_its_version_matches(checkout):
    checkout.require_python(RUNNING_VERSION)
    checkout.run_start("demo")
    assert [call[-1] for call in checkout.get_calls("venv")] == [sys.executable]


def test_start_forwards_pytest_arguments_and_exit_status(checkout, capfd, monkeypatch):
    monkeypatch.setenv("FAKE_EXIT_STATUS", "5")
    assert checkout.run_start("test", "-k", "a and b") == 5
    arguments = capfd.readouterr().out.splitlines()
    assert arguments[:2] + arguments[-2:] == ["-m", "pytest", "-k", "a and b"]


def test_start_adds_test_dependencies_without_rebuilding(checkout):
    checkout.run_start("demo")
    checkout.run_start("test")
    assert checkout.get_calls("venv") == []
    assert len(checkout.get_calls(".[dev,dxf,print]")) == len(checkout.get_calls("rhino-stubs")) == 1
    checkout.run_start("demo")
    assert checkout.get_calls() == []


def test_start_uses_pypi_when_the_torch_index_is_unreachable(checkout, monkeypatch):
    monkeypatch.setenv("FAKE_UV_FAILURES", "--torch-backend=auto")
    assert checkout.run_start("demo") == 0
    assert [call[-1] for call in checkout.get_calls("install")] == [".[dxf,print]"]


def test_start_uses_a_newer_python_until_the_required_one_exists(checkout, monkeypatch, capfd):
    monkeypatch.setenv("FAKE_UV_FAILURES", PREVIOUS_VERSION)
    assert checkout.run_start("demo") == 0
    assert checkout.get_calls("venv")[-1][-1] == sys.executable
    assert "gcn and pna models do not run" in capfd.readouterr().err
    checkout.run_start("demo")
    assert checkout.get_calls("venv") == checkout.get_calls("install") == []
    monkeypatch.delenv("FAKE_UV_FAILURES")
    checkout.run_start("demo")
    assert [call[-1] for call in checkout.get_calls("venv")] == [PREVIOUS_VERSION]


@pytest.mark.parametrize("change", ["python version", "missing interpreter", "moved checkout"])
def test_start_rebuilds_a_stale_environment(checkout, change):
    checkout.run_start("demo")
    if change == "python version":
        checkout.require_python(RUNNING_VERSION)
    elif change == "missing interpreter":
        (checkout.environment / "bin/python").unlink()
    else:
        checkout.root = checkout.root.rename(checkout.root.with_name("moved"))
    assert checkout.run_start("demo") == 0
    assert len(checkout.get_calls("venv")) == len(checkout.get_calls("install")) == 1


@pytest.mark.parametrize("path", ["pyproject.toml", ".venv/webcore-state.json"])
def test_start_reinstalls_without_rebuilding_after_a_file_changes(checkout, path):
    checkout.run_start("demo")
    (checkout.root / path).write_text("# changed")
    checkout.run_start("demo")
    assert (len(checkout.get_calls("venv")), len(checkout.get_calls("install"))) == (0, 1)


def test_start_retries_a_failed_installation(checkout, monkeypatch):
    monkeypatch.setenv("FAKE_UV_FAILURES", "--editable")
    with pytest.raises(SystemExit, match="was not installed"):
        checkout.run_start("demo")
    monkeypatch.delenv("FAKE_UV_FAILURES")
    assert checkout.run_start("demo") == 0
    assert len(checkout.get_calls("install")) == 1


def test_start_preserves_a_directory_that_is_not_a_virtual_environment(checkout):
    checkout.environment.mkdir()
    (checkout.environment / "notes.txt").write_text("user data")
    with pytest.raises(SystemExit, match="not a virtual environment"):
        checkout.run_start("demo")
    assert (checkout.environment / "notes.txt").read_text() == "user data"
