"""The files that one command writes for the user, and the rules for what they may replace."""

import hashlib
import os
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from pathlib import Path, PurePath
from typing import Self

from webcore.errors import InputError, WebcoreError
from webcore.storage.manifest import Manifest, read_manifest
from webcore.storage.transaction import Transaction


@dataclass(frozen=True)
class Output:
    """A set of files in `directory` that replaces, as a whole, the previous set with the same `key`.

    Call `check` before the work starts and `write` after it.
    """

    directory: Path
    key: str
    """The kind of output, such as `simulation`, or the name of its main file."""
    _: KW_ONLY
    inputs: Collection[Path] = ()
    """Files, or directories of them, that are never replaced or deleted."""
    overwrite: bool = False
    """Also replace files that the user wrote or edited."""
    superseded: Collection[str] = ()
    """Files that would be read as part of this output although no manifest lists them."""
    adopted: Collection[str] = ()
    """Files that the caller recognizes as unedited. Ignored once the output has a manifest."""

    @classmethod
    def for_file(cls, path: Path, *, inputs: Collection[Path] = (), overwrite: bool = False) -> Self:
        return cls(path.parent, path.name, inputs=inputs, overwrite=overwrite)

    def check(self, names: Iterable[str] | None = None) -> Self:
        """Raises `InputError` unless the relative paths `names` may be written. Default: the file `key`."""
        self._inspect([self.key] if names is None else list(names))
        return self

    def has_manifest(self) -> bool:
        return Transaction(self.directory.resolve(), self.key).has_manifest()

    def write_file(self, content: bytes) -> None:
        self.write({self.key: content})

    def write(self, files: Mapping[str, bytes] | Iterable[tuple[str, bytes]]) -> list[Path]:
        """Writes all of `files` or none, and deletes the rest of the previous output."""
        transaction = Transaction(self.directory.resolve(), self.key)
        self._require_directories(())
        digests: dict[str, str] = {}
        staged_paths: dict[str, Path] = {}
        try:
            with transaction.begin():
                for index, (name, content) in enumerate(
                    files.items() if isinstance(files, Mapping) else files
                ):
                    staged_paths[name] = transaction.stage(index, content)
                    digests[name] = hashlib.sha256(content).hexdigest()
                old_names, unedited = self._inspect(list(digests))
                transaction.commit(Manifest(digests, unedited), staged_paths, old_names)
        except OSError as error:
            paths = [Path(path) for path in (error.filename, error.filename2) if isinstance(path, str)]
            visible = [path for path in paths if transaction.pending_path.parent not in path.parents]
            hint = " Close any program that has it open." if isinstance(error, PermissionError) else ""
            raise WebcoreError(
                f"Cannot write {(visible or [self.directory])[0]}: {error.strerror or error}.{hint}", "out"
            ) from error
        return [self.directory / name for name in digests]

    def _inspect(self, names: list[str]) -> tuple[list[str], dict[str, str]]:
        """The paths that a commit of `names` clears, and the digests of those that are unedited output."""
        self._require_directories(names)
        directory = self.directory.resolve()
        transaction = Transaction(directory, self.key)
        committed, pending = map(read_manifest, (transaction.committed_path, transaction.pending_path))
        recorded = [*committed.files.items(), *pending.replaced.items(), *pending.files.items()]
        known_digests = {(name.casefold(), digest) for name, digest in recorded}
        known_names = {name for name, _ in known_digests}
        new_names = set(names)
        old_names = []
        for name in dict.fromkeys([*(name for name, _ in recorded), *self.superseded, *names]):
            if not (directory / name).is_dir():
                old_names.append(name)
            elif name in new_names:
                raise InputError(
                    f"{self.directory / name} is a directory, but a file is needed. Choose another name.",
                    "out",
                )
        existing_names = [name for name in old_names if os.path.lexists(directory / name)]
        self._require_no_inputs(existing_names)
        unedited = {}
        for name in existing_names:
            digest = _compute_digest(directory / name)
            if (name.casefold(), digest) in known_digests or (name in self.adopted and not committed.files):
                unedited[name] = digest
            elif not self.overwrite:
                reason = (
                    "was edited after Webcore wrote it"
                    if name.casefold() in known_names
                    else "exists and is not recorded as this command's output"
                )
                action = "replace" if name in new_names else "delete"
                raise InputError(
                    f"{self.directory / name} {reason}. Choose another output path, "
                    f"or pass --overwrite to {action} it.",
                    "out",
                )
        return old_names, unedited

    def _require_directories(self, names: Iterable[str]) -> None:
        directory = self.directory.resolve()
        subdirectories = {parent for name in names for parent in PurePath(name).parents[:-1]}
        for path in (directory, *directory.parents, *(directory / parent for parent in subdirectories)):
            if path.is_file():
                raise InputError(f"{path} is a file, but a directory is needed. Choose another name.", "out")

    def _require_no_inputs(self, names: list[str]) -> None:
        if not names:
            return
        input_paths = [file for path in self.inputs for file in (path, *path.rglob("*")) if file.is_file()]
        input_identities = set(map(_get_file_identity, input_paths))
        directory = self.directory.resolve()
        for name in names:
            if (directory / name).exists() and _get_file_identity(directory / name) in input_identities:
                raise InputError(
                    f"{self.directory / name} is an input, so it will not be replaced. "
                    "Choose another output path.",
                    "out",
                )


def _compute_digest(path: Path) -> str:
    """Empty for a link or a special file, which Webcore never writes."""
    if path.is_symlink() or not path.is_file():
        return ""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _get_file_identity(path: Path) -> Hashable:
    """Equal for all links to a file and all spellings of its path. Some network drives report inode 0."""
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else str(path.resolve()).casefold()
