import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.storage.faults import read_visible_files
from webcore.errors import InputError
from webcore.storage import Output

STORED = Path(__file__).parents[1] / "stored"


def test_output_refuses_edited_file_until_overwrite(tmp_path):
    Output(tmp_path, "key").write({"a": b"1", "b": b"1"})
    (tmp_path / "b").write_bytes(b"2")
    with pytest.raises(InputError, match=r"b was edited.*--overwrite to delete"):
        Output(tmp_path, "key").check(["a"])
    Output(tmp_path, "key", overwrite=True).write({"a": b"3"})
    assert read_visible_files(tmp_path) == {"a": b"3"}


def test_output_refuses_file_created_after_check(tmp_path):
    output = Output.for_file(tmp_path / "a").check()
    (tmp_path / "a").write_bytes(b"user")
    with pytest.raises(InputError, match="a exists"):
        output.write_file(b"1")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a", b"user")]


def test_output_refuses_file_of_another_output(tmp_path):
    Output(tmp_path, "simulation").write({"report.html": b"1", "summary.json": b"1"})
    with pytest.raises(InputError, match=r"report\.html exists"):
        Output(tmp_path, "designs").check(["report.html"])


@pytest.mark.parametrize(
    "alias", ["dotdot", "symlink", "directory symlink", "hard link", "directory", "case"]
)
def test_overwrite_never_replaces_input_under_any_alias(tmp_path, alias):
    source = tmp_path / "models" / "net.3dm"
    Output.for_file(source).write_file(b"input")
    target, inputs = tmp_path / "link", [source]
    try:
        match alias:
            case "dotdot":
                target = source.parent / "absent" / ".." / source.name
            case "symlink":
                target.symlink_to(source)
            case "directory symlink":
                target.symlink_to(source.parent, target_is_directory=True)
                target /= source.name
            case "hard link":
                target.hardlink_to(source)
            case "directory":
                target, inputs = source, [tmp_path]
            case "case":
                target = source.with_name("NET.3dm")
                target.stat()
    except OSError:
        pytest.skip(f"this file system has no {alias} aliases")
    with pytest.raises(InputError, match="is an input"):
        Output.for_file(target, inputs=inputs, overwrite=True).write_file(b"output")
    assert source.read_bytes() == b"input"


def test_output_never_deletes_stale_file_that_is_an_input(tmp_path):
    Output(tmp_path, "key").write({"a": b"1", "b": b"1"})
    with pytest.raises(InputError, match="b is an input"):
        Output(tmp_path, "key", inputs=[tmp_path / "b"], overwrite=True).check(["a"])


def test_failed_first_write_leaves_no_directory(tmp_path):
    def generate_files():
        yield "a", b"1"
        raise InputError("Bad seed.")

    with pytest.raises(InputError, match="Bad seed"):
        Output(tmp_path / "new" / "output", "key").write(generate_files())
    assert not any(tmp_path.iterdir())


def test_concurrent_writers_leave_one_whole_output(tmp_path):
    outputs = [dict.fromkeys("abcd", b"%d" % index) for index in range(6)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(Output(tmp_path, "key").write, outputs))
    assert read_visible_files(tmp_path) in outputs


def test_manifest_cannot_name_file_outside_directory(tmp_path):
    (tmp_path / "outside").write_bytes(b"1")
    output = Output(tmp_path / "output", "key", overwrite=True)
    output.write({"a": b"1"})
    manifest_path = tmp_path / "output" / ".webcore" / "key.json"
    manifest_path.write_text(manifest_path.read_text().replace('"a"', '"../outside"'))
    output.write({"a": b"2"})
    assert read_visible_files(tmp_path) == {"outside": b"1", "output/a": b"2"}


@pytest.mark.parametrize(("content", "message"), [("{", "a exists"), (json.dumps({"version": 2}), "newer")])
def test_corrupt_or_newer_manifest_refuses_replacement(tmp_path, content, message):
    Output(tmp_path, "key").write({"a": b"1"})
    (tmp_path / ".webcore" / "key.json").write_text(content)
    with pytest.raises(InputError, match=message):
        Output(tmp_path, "key").check(["a"])


def test_stored_manifest_of_version_1_identifies_its_files(tmp_path):
    directory = shutil.copytree(STORED / "output-1", tmp_path / "output")
    Output(directory, "sample").write({"new.txt": b"new"})
    assert read_visible_files(directory) == {"new.txt": b"new"}
