import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from ghpython import installation
from ghpython.archive import from_binary
from ghpython.containers import SCRIPT_TYPE
from ghpython.registry import COMPONENTS
from webcore import __version__
from webcore.errors import InputError

ROOT = Path(__file__).parents[2]


@pytest.fixture
def home(tmp_path, monkeypatch):
    directory = tmp_path / "Иван Петров"
    monkeypatch.setenv("APPDATA", str(directory / "AppData" / "Roaming"))
    monkeypatch.setattr(Path, "home", lambda: directory)
    return directory


def snapshot_directory(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def test_build_writes_user_objects_examples_and_package_per_rhino_version(cli, tmp_path):
    assert cli("grasshopper", "build", "--out", tmp_path)[0] == 0
    for rhino_version, script_format in ((7, 7), (8, 8), (9, 8)):
        objects = list((tmp_path / f"rhino{rhino_version}").glob("*.ghuser"))
        assert [from_binary(path.read_bytes())["BaseID"] for path in objects] == [
            SCRIPT_TYPE[script_format]
        ] * len(COMPONENTS)
        with zipfile.ZipFile(tmp_path / f"webcore-{__version__}-rh{rhino_version}-any.yak") as package:
            lines = package.read("manifest.yml").decode().splitlines()
            manifest = {key: json.loads(value) for key, value in (line.split(": ", 1) for line in lines)}
            assert manifest.keys() >= {"name", "version", "authors", "description"}
            assert package.read(manifest["icon"]).startswith(b"\x89PNG")
            assert all(package.read(path.name) == path.read_bytes() for path in objects)
            assert sum(name.endswith(".ghx") for name in package.namelist()) == 5


@pytest.mark.parametrize(
    ("installed_versions", "expected_version"), [((7,), 7), ((8,), 8), ((7, 8), 7), ((9,), 9), ((8, 9), 8)]
)
def test_find_install_targets_selects_oldest_version_on_windows(home, installed_versions, expected_version):
    for rhino_version in installed_versions:
        (home / f"AppData/Roaming/McNeel/Rhinoceros/{rhino_version}.0").mkdir(parents=True)
    assert installation.find_install_targets(platform="win32") == {
        home / "AppData/Roaming/Grasshopper/UserObjects": expected_version
    }


def test_find_install_targets_returns_directory_per_version_on_macos(home):
    with pytest.raises(InputError, match="Start Rhino once"):
        installation.find_install_targets(platform="darwin")
    settings = {
        rhino_version: home / f"Library/Application Support/McNeel/Rhinoceros/{rhino_version}.0"
        for rhino_version in (7, 8, 9)
    }
    for directory in settings.values():
        directory.mkdir(parents=True)
    relative_path = "Plug-ins/Grasshopper (b45a29b1-4343-4035-989e-044e8580d9cf)/UserObjects"
    assert installation.find_install_targets(platform="darwin") == {
        directory / relative_path: rhino_version for rhino_version, directory in settings.items()
    }
    assert installation.find_install_targets(8, "darwin") == {settings[8] / relative_path: 8}


def test_install_and_uninstall_preserve_user_files(cli, home):
    (home / "Webcore").mkdir(parents=True)
    for name in ("Other.ghuser", "Webcore/Webcore Mine.ghuser"):
        (home / name).write_text("user content")
    before = snapshot_directory(home)
    for rhino_version in (7, 8, 9):
        assert cli("grasshopper", "install", "--folder", home, "--rhino", rhino_version)[0] == 0
    assert len(snapshot_directory(home)) == len(before) + len(COMPONENTS) + 1
    assert json.loads((home / "Webcore/webcore.json").read_text("ascii"))["python"] == sys.executable
    assert cli("grasshopper", "install", "--folder", home, "--no-components")[0] == 0
    assert len(snapshot_directory(home)) == len(before) + 1
    assert cli("grasshopper", "uninstall", "--folder", home)[0] == 0
    assert snapshot_directory(home) == before
    assert "not installed" in cli("grasshopper", "uninstall", "--folder", home)[1]


def test_install_refuses_to_overwrite_user_file(cli, home):
    (home / "Webcore").mkdir(parents=True)
    (home / "Webcore/Webcore Bake.ghuser").write_text("user content")
    before = snapshot_directory(home)
    status, _, message = cli("grasshopper", "install", "--folder", home)
    assert (status, snapshot_directory(home)) == (2, before)
    assert "was not installed by Webcore" in message


def test_read_installed_files_opens_stored_record(tmp_path):
    shutil.copy(ROOT / "tests/stored/installation.json", tmp_path / installation.INSTALLATION_FILE)
    assert installation.read_installed_files(tmp_path) == {"Webcore Web.ghuser", "Webcore Add Nodes.ghuser"}


@pytest.mark.parametrize(
    ("record", "expected_message"),
    [
        ({"version": 2}, "newer Webcore"),
        ([], "damaged"),
        ({"version": 1, "python": "", "files": ["../Other.ghuser"]}, "damaged"),
    ],
)
def test_uninstall_removes_nothing_with_invalid_record(cli, home, record, expected_message):
    (home / "Webcore").mkdir(parents=True)
    (home / "Other.ghuser").write_text("user content")
    (home / "Webcore/webcore.json").write_text(json.dumps(record))
    before = snapshot_directory(home)
    status, _, message = cli("grasshopper", "uninstall", "--folder", home)
    assert (status, snapshot_directory(home)) == (2, before)
    assert expected_message in message


@pytest.mark.skipif(os.name == "nt", reason="it is a shell script")
def test_macos_installer_runs_from_any_directory(home, tmp_path):
    """A fake uv logs its calls, and the environment's Python is this interpreter."""
    source, tools = home / "Загрузки" / "web core", tmp_path / "tools"
    python = home / "Library/Application Support/Webcore Python/bin/python"
    scripts = {
        tools / "uv": 'echo "$PWD: $*" >> "$HOME/calls"',
        python: f'PYTHONPATH="{ROOT}" exec "{sys.executable}" "$@"',
    }
    for path, line in scripts.items():
        path.parent.mkdir(parents=True)
        path.write_text(f"#!/bin/sh\n{line}\n", "utf-8")
        path.chmod(0o755)
    source.mkdir(parents=True)
    installer = shutil.copy(ROOT / "install-macos.command", source)
    (source / ".python-version").write_text("3.99\n")
    environment = os.environ | {"HOME": str(home), "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([installer, "--folder", home / "UserObjects"], cwd=tmp_path, env=environment, check=True)
    venv_call, install_call = (home / "calls").read_text("utf-8").splitlines()
    assert venv_call.startswith(f"{source}: venv --python 3.99 --clear ")
    assert install_call.startswith(f"{source}: pip install --python {python} --reinstall-package")
    assert len(list((home / "UserObjects/Webcore").glob("*.ghuser"))) == len(COMPONENTS)


def test_windows_and_macos_installers_run_same_commands():
    def parse_commands(name):
        # Only Windows adds an extra, for an NVIDIA GPU.
        lines = (ROOT / name).read_text("ascii").replace("%extras%", "dxf,print").splitlines()
        lines = [line for line in lines if "--torch-backend" not in line]  # macOS has one build of torch.
        command_lines = [
            line.partition(" || ")[0] for line in lines if line.startswith("uv ") or "-m webcore" in line
        ]
        return [[word for word in line.split() if not {"$", "%"} & set(word)] for line in command_lines]

    assert parse_commands("install-windows.bat") == parse_commands("install-macos.command")
    assert len(parse_commands("install-windows.bat")) == 3
    assert 'set "extras=dxf,print"' in (ROOT / "install-windows.bat").read_text("ascii")
    assert "(.python-version)" in (ROOT / "install-windows.bat").read_text("ascii")
