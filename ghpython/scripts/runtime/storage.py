"""The rules and manifests of `webcore.storage`, for Rhino's Pythons, which cannot import it."""

import hashlib
import json
import os
import shutil
from typing import Any

from runtime.encoding import encode_json
from runtime.errors import ComponentError

MANIFEST_VERSION = 1


def compute_digest(path):
    # type: (str) -> str
    with open(path, "rb") as stream:
        return hashlib.sha256(stream.read()).hexdigest()


def get_file_identity(path):
    # type: (str) -> tuple[Any, ...]
    """Equal for all links to a file. Python 2 reports inode 0 on Windows, so size and times count too."""
    status = os.stat(path)
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime, status.st_ctime


def read_manifest(path):
    # type: (str) -> list[tuple[str, str]]
    """Relative paths and digests. A missing or corrupt manifest has none."""
    try:
        with open(path) as stream:
            manifest = json.load(stream)
        if manifest["version"] > MANIFEST_VERSION:
            raise ComponentError("%s was written by a newer Webcore. Upgrade to open it." % path)
        entries = list(manifest["files"].items()) + list(manifest["replaced"].items())
    except (EnvironmentError, ValueError, KeyError, TypeError, AttributeError):
        return []
    parts = {part for name, _ in entries for part in name.replace("\\", "/").split("/")}
    return [] if parts & {"", ".."} or any(":" in part for part in parts) else entries


def write_bytes(path, content):
    # type: (str, bytes) -> None
    with open(path, "wb") as stream:
        stream.write(content)


def move_file(source, destination):
    # type: (str, str) -> None
    if not os.path.isdir(os.path.dirname(destination)):
        os.makedirs(os.path.dirname(destination))
    os.rename(source, destination)


class Output(object):
    """`contents`, by relative path, replace the previous files with the same `key` in `directory`."""

    def __init__(self, directory, key, contents):
        # type: (str, str, dict[str, bytes]) -> None
        self.directory, self.contents = os.path.realpath(directory), contents
        # nodes.csv goes out first and comes in last, so Import never finds it in a partial set.
        self.names = sorted(contents, key=lambda name: (name != "nodes.csv", name))
        self.paths = [os.path.join(directory, *name.split("/")) for name in self.names]
        self.committed_path, self.pending_path, self.staging_directory = (
            os.path.join(self.directory, ".webcore", key + suffix)
            for suffix in (".json", ".pending", ".rhino-staging")
        )
        self.old_names = []  # type: list[str]
        self.unedited_digests = {}  # type: dict[str, str]

    def get_path(self, name):
        # type: (str) -> str
        return os.path.join(self.directory, *name.split("/"))

    def check_conflicts(self, input_paths, overwrite):
        # type: (list[str], bool) -> None
        entries = read_manifest(self.committed_path) + read_manifest(self.pending_path)
        known_digests = {(name.lower(), digest) for name, digest in entries}
        input_identities = {get_file_identity(path) for path in input_paths}
        self.old_names = self.names + sorted({name for name, _ in entries} - set(self.names))
        for name in self.old_names:
            path = self.get_path(name)
            if os.path.isdir(path):
                raise ComponentError("%s is a directory, but a file is needed. Give another name." % path)
            if not os.path.exists(path):
                continue
            if get_file_identity(path) in input_identities:
                raise ComponentError("%s is an input, so it will not be replaced. Give another name." % path)
            digest = compute_digest(path)
            if (name.lower(), digest) in known_digests and not os.path.islink(path):
                self.unedited_digests[name] = digest
            elif not overwrite:
                raise ComponentError(
                    "%s exists and is not Webcore's unedited output. "
                    "Give another name, or turn 'overwrite' on." % path
                )

    def write(self):
        # type: () -> None
        """Call `check_conflicts` first. It rolls back on an exception."""
        shutil.rmtree(self.staging_directory, True)
        completed_moves = []  # type: list[tuple[str, str]]
        try:
            for source, destination in self.stage_files():
                if os.path.lexists(source):
                    move_file(source, destination)
                    completed_moves.append((source, destination))
        except Exception:
            for source, destination in reversed(completed_moves):
                move_file(destination, source)
            raise
        finally:
            shutil.rmtree(self.staging_directory, True)

    def stage_files(self):
        # type: () -> list[tuple[str, str]]
        """The moves that commit. No destination exists: Python 2 cannot rename over a file on Windows."""

        def get_staged_path(name):
            # type: (str) -> str
            return os.path.join(self.staging_directory, name)

        if not os.path.isdir(self.staging_directory):
            os.makedirs(self.staging_directory)
        digests, additions = {}, []
        for index, name in enumerate(reversed(self.names)):
            staged_path = get_staged_path("new-%d" % index)
            write_bytes(staged_path, self.contents[name])
            digests[name] = compute_digest(staged_path)
            additions.append((staged_path, self.get_path(name)))
        manifest = {
            "format": "webcore.output",
            "version": MANIFEST_VERSION,
            "files": digests,
            "replaced": self.unedited_digests,
        }
        write_bytes(get_staged_path("manifest"), encode_json(manifest).encode("ascii"))
        return (
            [
                (self.pending_path, get_staged_path("old-pending")),
                (get_staged_path("manifest"), self.pending_path),
            ]
            + [
                (self.get_path(name), get_staged_path("old-%d" % index))
                for index, name in enumerate(self.old_names)
            ]
            + additions
            + [
                (self.committed_path, get_staged_path("old-manifest")),
                (self.pending_path, self.committed_path),
            ]
        )
