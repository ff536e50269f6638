import importlib
import itertools
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from tests.storage.faults import SimulatedKill, inject_fault, read_visible_files
from webcore.errors import InputError, WebcoreError
from webcore.generators.tangles import tangle
from webcore.operations.export import save_web
from webcore.operations.reading import read_web
from webcore.storage import Output, is_complete

FAULTS = ("error", "interrupt", "kill")
USER_FILES = {"notes.txt": b"notes", "0/notes.txt": b"more notes"}
CASES = {
    "first write": ({}, {"a": b"new a", "0/b": b"new b", "1/c": b"new c"}),
    "replacement": (
        {"a": b"old a", "0/b": b"old b", "2/stale": b"old stale"},
        {"a": b"new a", "0/b": b"new b", "1/c": b"new c"},
    ),
    "single file": ({"a": b"old a"}, {"a": b"new a"}),
}


@pytest.fixture(autouse=True)
def disable_fsync(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)


def write_with_library(directory, files):
    Output(directory, "key").write(files)


@pytest.fixture(params=["library", "component"])
def write_output(request, monkeypatch):
    if request.param == "library":
        return write_with_library
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "ghpython" / "scripts")
    storage = importlib.import_module("runtime.storage")

    def write_with_component(directory, files):
        output = storage.Output(str(directory), "key", files)
        output.check_conflicts([], False)
        output.write()

    return write_with_component


def run_with_each_fault(template, fault, action):
    """Yields a copy of `template` after `action` met a fault, for each of its file operations."""
    for operation_index in itertools.count():
        directory = shutil.copytree(template, template.with_name(f"{template.name}-{operation_index}"))
        with (
            inject_fault(operation_index, fault) as state,
            suppress(WebcoreError, OSError, KeyboardInterrupt, SimulatedKill),
        ):
            action(directory)
        if not state.triggered:
            assert operation_index > 5
            return
        yield directory


def create_template(tmp_path, old_files):
    template = tmp_path / "output"
    (template / "0").mkdir(parents=True)
    for name, content in USER_FILES.items():
        (template / name).write_bytes(content)
    if old_files:
        write_with_library(template, old_files)
    return template


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("case", CASES)
def test_output_is_old_new_or_refused_after_fault_at_any_operation(tmp_path, write_output, case, fault):
    old_files, new_files = CASES[case]
    template = create_template(tmp_path, old_files)
    for directory in run_with_each_fault(template, fault, lambda path: write_output(path, new_files)):
        files = read_visible_files(directory)
        if files not in (USER_FILES | old_files, USER_FILES | new_files):
            assert fault == "kill" or write_output is not write_with_library
            assert fault != "error"
            output_names = files.keys() - USER_FILES.keys()
            assert not any(is_complete(directory / name) for name in output_names)
            assert len({files[name][:3] for name in output_names}) <= 1
            assert files.items() >= USER_FILES.items()
        write_output(directory, new_files)
        assert read_visible_files(directory) == USER_FILES | new_files
        assert is_complete(directory)


@pytest.mark.parametrize("fault", ["error", "kill"])
def test_output_recovers_without_overwrite_after_kill_and_second_fault(tmp_path, fault):
    first, second, third = ({"a": b"%d" % index, f"only-{index}": b"%d" % index} for index in range(3))
    template = create_template(tmp_path, first)
    for killed in run_with_each_fault(template, "kill", lambda path: write_with_library(path, second)):
        if is_complete(killed):
            continue
        for directory in run_with_each_fault(killed, fault, lambda path: write_with_library(path, third)):
            whole_states = [USER_FILES | files for files in (first, second, third)]
            assert read_visible_files(directory) in whole_states or not is_complete(directory)
            write_with_library(directory, first)
            assert read_visible_files(directory) == USER_FILES | first


@pytest.mark.parametrize("fault", FAULTS)
def test_read_web_gives_old_or_new_web_or_refuses_after_fault(tmp_path, fault):
    old_web, new_web = tangle(60, 1), tangle(50, 2)
    save_web(old_web, tmp_path / "web")
    outcomes = set()
    for directory in run_with_each_fault(tmp_path / "web", fault, lambda path: save_web(new_web, path)):
        try:
            mass = read_web(directory).web.mass
        except InputError as error:
            assert "is incomplete" in str(error)
            outcomes.add("refused")
        else:
            [outcome] = [
                name
                for name, web in {"old": old_web, "new": new_web}.items()
                if mass == pytest.approx(web.mass, rel=1e-6, abs=0)
            ]
            outcomes.add(outcome)
    assert outcomes == {"old", "new"} | ({"refused"} if fault == "kill" else set())


def test_output_rolls_back_and_names_file_that_another_program_holds_open(tmp_path, monkeypatch):
    old_files, new_files = CASES["replacement"]
    write_with_library(tmp_path, old_files)
    replace = Path.replace

    def replace_like_windows(source, destination):
        if source.name == "b":
            raise PermissionError(13, "Access is denied", str(source), None, str(destination))
        return replace(source, destination)

    monkeypatch.setattr(Path, "replace", replace_like_windows)
    monkeypatch.setattr("webcore.storage.atomic.RENAME_RETRY_SECONDS", 0)
    with pytest.raises(WebcoreError, match=r"0.b: Access is denied\. Close any program"):
        write_with_library(tmp_path, new_files)
    assert read_visible_files(tmp_path) == old_files
    assert is_complete(tmp_path)
