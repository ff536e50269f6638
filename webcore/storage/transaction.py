"""Replacing a set of files so that old and new ones are never present together."""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath

from webcore.errors import InputError
from webcore.storage.atomic import rename_file, write_and_sync
from webcore.storage.manifest import COMMITTED_SUFFIX, METADATA_DIRECTORY, PENDING_SUFFIX, Manifest

LOCK_TIMEOUT_SECONDS = 10
_FILE_ATTRIBUTE_HIDDEN = 2


class Transaction:
    """Only files are renamed: Windows cannot swap directories, and the user's files share them."""

    def __init__(self, directory: Path, key: str) -> None:
        self._directory = directory
        self._metadata_directory = directory / METADATA_DIRECTORY
        self.committed_path, self.pending_path, self._lock_path, self._staging_directory = (
            self._metadata_directory / f"{key}{suffix}"
            for suffix in (COMMITTED_SUFFIX, PENDING_SUFFIX, ".lock", ".staging")
        )

    @contextmanager
    def begin(self) -> Iterator[None]:
        """Holds the output's lock and an empty staging directory."""
        from filelock import FileLock, Timeout

        ancestors = (self._metadata_directory, *self._metadata_directory.parents)
        new_directories = [path for path in ancestors if not path.exists()]
        try:
            self._metadata_directory.mkdir(parents=True, exist_ok=True)
            if sys.platform == "win32":
                ctypes.windll.kernel32.SetFileAttributesW(
                    str(self._metadata_directory), _FILE_ATTRIBUTE_HIDDEN
                )
            with FileLock(self._lock_path, timeout=LOCK_TIMEOUT_SECONDS):
                try:
                    shutil.rmtree(self._staging_directory, ignore_errors=True)
                    self._staging_directory.mkdir(exist_ok=True)
                    yield
                finally:
                    shutil.rmtree(self._staging_directory, ignore_errors=True)
        except Timeout:
            raise InputError(f"Another process is writing the same output in {self._directory}.") from None
        finally:
            if self._metadata_directory in new_directories and not self.has_manifest():
                with suppress(OSError):
                    self._lock_path.unlink()
            _remove_empty_directories(new_directories)

    def has_manifest(self) -> bool:
        return self.committed_path.exists() or self.pending_path.exists()

    def stage(self, index: int, content: bytes) -> Path:
        path = self._staging_directory / f"new-{index}"
        write_and_sync(path, content)
        return path

    def commit(self, manifest: Manifest, staged_paths: Mapping[str, Path], old_names: Sequence[str]) -> None:
        """Rolls back on an exception. After a kill, the pending manifest makes readers refuse the files."""
        was_pending = self.pending_path.exists()
        staged_manifest = self._staging_directory / "manifest"
        write_and_sync(staged_manifest, manifest.serialize())
        if len({*staged_paths, *old_names}) == 1 and staged_paths:
            [(name, staged_path)] = staged_paths.items()
            rename_file(staged_manifest, self.pending_path)
            _move_file(staged_path, self._directory / name)
            rename_file(self.pending_path, self.committed_path)
            return
        # The first file goes out first and comes in last, so `nodes.csv` exists only in a complete set.
        removals = [
            (self._directory / name, self._staging_directory / f"old-{index}")
            for index, name in enumerate(old_names)
        ]
        additions = [(path, self._directory / name) for name, path in reversed(list(staged_paths.items()))]
        started_moves = []
        try:
            rename_file(staged_manifest, self.pending_path)
            for source, destination in removals + additions:
                if os.path.lexists(source):
                    started_moves.append((source, destination))
                    _move_file(source, destination)
            self._prune_directories(name for name in old_names if name not in staged_paths)
            rename_file(self.pending_path, self.committed_path)
        except BaseException:
            if self.pending_path.exists():
                for source, destination in reversed(started_moves):
                    if not os.path.lexists(source):
                        _move_file(destination, source)
                self._prune_directories(staged_paths)
                if not was_pending:
                    self.pending_path.unlink()
            raise

    def _prune_directories(self, names: Iterable[str]) -> None:
        parents = {parent for name in names for parent in PurePath(name).parents[:-1]}
        _remove_empty_directories(self._directory / parent for parent in sorted(parents, reverse=True))


def _move_file(source: Path, destination: Path) -> None:
    if not destination.parent.is_dir():
        destination.parent.mkdir(parents=True)
    rename_file(source, destination)


def _remove_empty_directories(directories: Iterable[Path]) -> None:
    for directory in directories:
        with suppress(OSError):
            directory.rmdir()
