"""The record of which files an output consists of, and whether its commit finished."""

import json
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from webcore.errors import InputError, NewerVersionError
from webcore.storage.versioning import require_supported_version

METADATA_DIRECTORY = ".webcore"
COMMITTED_SUFFIX = ".json"
PENDING_SUFFIX = ".pending"
MANIFEST_FORMAT = "webcore.output"
MANIFEST_VERSION = 1


@dataclass(frozen=True)
class Manifest:
    """SHA-256 digests by relative path."""

    files: dict[str, str] = field(default_factory=dict)
    replaced: dict[str, str] = field(default_factory=dict)
    """The previous output's unedited files. They matter only while the commit is pending."""

    def serialize(self) -> bytes:
        header = {"format": MANIFEST_FORMAT, "version": MANIFEST_VERSION}
        return json.dumps(header | {"files": self.files, "replaced": self.replaced}, indent=1).encode()


def read_manifest(path: Path) -> Manifest:
    """A missing or corrupt manifest is empty, so no file counts as Webcore's."""
    try:
        document = json.loads(path.read_bytes())
        require_supported_version(document, MANIFEST_VERSION, path)
        manifest = Manifest(dict(document["files"]), dict(document["replaced"]))
        is_valid = isinstance(document["version"], int) and all(
            map(_is_contained, manifest.files | manifest.replaced)
        )
    except NewerVersionError:
        raise
    except FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError:
        return Manifest()
    return manifest if is_valid else Manifest()


def is_complete(path: Path) -> bool:
    """False if `path` is, or contains, a file of a multi-file output whose commit has not finished."""
    path = path.resolve()
    # An output is at most two levels deep: `designs/design-01/nodes.csv`.
    for directory in (path, *path.parents[:2]):
        prefix = "".join(f"{part}/" for part in path.relative_to(directory).parts).casefold()
        for pending_path in (directory / METADATA_DIRECTORY).glob(f"*{PENDING_SUFFIX}"):
            manifest = read_manifest(pending_path)
            names = manifest.files | manifest.replaced
            if len(names) > 1 and any(f"{name}/".casefold().startswith(prefix) for name in names):
                return False
    return True


def require_complete(path: Path) -> None:
    if not is_complete(path):
        raise InputError(
            f"{path} is incomplete: the command that writes it was interrupted or is still running. "
            "Run that command again."
        )


def _is_contained(name: str) -> bool:
    # Windows syntax is the stricter one: it has drives and both separators.
    path = PureWindowsPath(name)
    return bool(path.parts) and not path.anchor and ".." not in path.parts
