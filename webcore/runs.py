"""The locked directory in which a resumable operation stores its checkpoints."""

import hashlib
import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from webcore.errors import InputError
from webcore.storage import require_supported_version, write_atomically

RUN_FORMAT_VERSION = 1


def compute_run_name(kind: str, inputs: Mapping[str, Any]) -> str:
    """Hash the JSON-serializable `inputs`, so that equal inputs resume in the same directory."""
    digest = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()
    return f"{kind}-{digest[:16]}"


@dataclass(frozen=True)
class Run:
    directory: Path

    def write(self, name: str, content: bytes | str) -> None:
        write_atomically(self.directory / name, content)

    def write_json(self, name: str, value: Any) -> None:
        self.write(name, json.dumps(value))

    def read_json(self, name: str) -> Any:
        """Return the stored value, or None if the file does not exist yet."""
        path = self.directory / name
        return json.loads(path.read_bytes()) if path.exists() else None

    def write_arrays(self, name: str, arrays: Mapping[str, Any]) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        self.write(name, buffer.getvalue())

    def read_arrays(self, name: str) -> dict[str, Any] | None:
        path = self.directory / name
        if not path.exists():
            return None
        with np.load(path, allow_pickle=False) as archive:
            return dict(archive)


@contextmanager
def open_run(parent_directory: Path, kind: str, inputs: Mapping[str, Any]) -> Iterator[Run]:
    """Start or resume the run for these inputs under `parent_directory`, holding its lock."""
    run = Run(parent_directory / compute_run_name(kind, inputs))
    run.directory.mkdir(parents=True, exist_ok=True)
    lock = FileLock(run.directory / "run.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"The same {kind} run is already in progress in {parent_directory}.") from None
    try:
        manifest = run.read_json("run.json")
        if manifest is None:
            run.write_json(
                "run.json",
                {"format": "webcore.run", "version": RUN_FORMAT_VERSION, "kind": kind, "inputs": inputs},
            )
        require_supported_version(manifest, RUN_FORMAT_VERSION, run.directory)
        yield run
    finally:
        lock.release()
