"""Installs and uninstalls the components in Grasshopper's user object directory."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import Field

from ghpython.packages import RhinoVersion, build_user_objects
from webcore.errors import InputError, NewerVersionError
from webcore.parameters.base import Model
from webcore.storage import require_supported_version, write_atomically

INSTALL_DIRECTORY_NAME = "Webcore"
INSTALLATION_FILE = "webcore.json"
RECORD_VERSION = 1
MACOS_PLUGIN_DIRECTORY = "Grasshopper (b45a29b1-4343-4035-989e-044e8580d9cf)"


class Installation(Model):
    """Components read it to start the server, and `uninstall` to find the installed files."""

    format: Literal["webcore.installation"] = "webcore.installation"
    version: Literal[1] = 1
    python: str
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    files: tuple[Annotated[str, Field(pattern=r"^Webcore [\w ]+\.ghuser$")], ...]


def get_user_object_directories(platform: str = sys.platform) -> dict[RhinoVersion, Path]:
    """Return each Rhino version's directory, whether or not that version is installed."""
    if platform == "win32":
        return dict.fromkeys(
            get_args(RhinoVersion), _get_settings_directory(platform) / "Grasshopper" / "UserObjects"
        )
    return {
        rhino_version: _get_rhino_settings_directory(platform, rhino_version)
        / "Plug-ins"
        / MACOS_PLUGIN_DIRECTORY
        / "UserObjects"
        for rhino_version in get_args(RhinoVersion)
    }


def find_install_targets(
    rhino_version: RhinoVersion | None = None, platform: str = sys.platform
) -> dict[Path, RhinoVersion]:
    """Map directories to component sets. A shared directory gets the oldest version's set."""
    directories = get_user_object_directories(platform)
    versions = (
        [rhino_version]
        if rhino_version
        else [version for version in directories if _get_rhino_settings_directory(platform, version).is_dir()]
    )
    if not versions:
        raise InputError(
            "Rhino 7, 8 or 9 has never run for this user. Start Rhino once, or give --rhino.", "rhino"
        )
    return {directories[version]: version for version in sorted(versions, reverse=True)}


def install_components(
    directory: Path, rhino_version: RhinoVersion, port: int | None = None, components: bool = True
) -> Path:
    install_directory = directory / INSTALL_DIRECTORY_NAME
    files = build_user_objects(rhino_version) if components else {}
    record = Installation(python=sys.executable, port=port, files=tuple(files))
    installed_files = read_installed_files(install_directory)
    for name in files:
        if name not in installed_files and (install_directory / name).exists():
            raise InputError(
                f"{install_directory / name} was not installed by Webcore. Move it away, then install again."
            )
    for name in installed_files - set(files):
        (install_directory / name).unlink(missing_ok=True)
    # The record goes first, so that an interrupted install can be repeated or removed.
    write_atomically(
        install_directory / INSTALLATION_FILE,
        record.model_dump_json(indent=2, exclude_none=True, ensure_ascii=True),
    )
    for name, content in files.items():
        write_atomically(install_directory / name, content)
    return install_directory


def uninstall_components(directory: Path) -> bool:
    """Return whether an installation was removed."""
    install_directory = directory / INSTALL_DIRECTORY_NAME
    if not (install_directory / INSTALLATION_FILE).exists():
        return False
    for name in (*read_installed_files(install_directory), INSTALLATION_FILE):
        (install_directory / name).unlink(missing_ok=True)
    # rmdir fails if the user has other files in the directory.
    with suppress(OSError):
        install_directory.rmdir()
    return True


def read_installed_files(install_directory: Path) -> set[str]:
    path = install_directory / INSTALLATION_FILE
    if not path.exists():
        return set()
    try:
        record = json.loads(path.read_bytes())
        require_supported_version(record, RECORD_VERSION, path)
        if "version" not in record:
            raise KeyError("version")
        return set(Installation.model_validate(record).files)
    except NewerVersionError:
        raise
    except ValueError, KeyError, TypeError:
        raise InputError(f"{path} is damaged. Delete it and the Webcore components beside it.") from None


def _get_settings_directory(platform: str) -> Path:
    if platform == "win32":
        return Path(os.environ.get("APPDATA") or Path.home() / "AppData" / "Roaming")
    if platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    raise InputError("Rhino runs on Windows and macOS. On this system, give --folder.", "folder")


def _get_rhino_settings_directory(platform: str, rhino_version: RhinoVersion) -> Path:
    return _get_settings_directory(platform) / "McNeel" / "Rhinoceros" / f"{rhino_version}.0"
