"""Writes that leave either the old file or the whole new one."""

import os
import time
import uuid
from contextlib import suppress
from pathlib import Path

RENAME_RETRY_COUNT = 20
RENAME_RETRY_SECONDS = 0.05


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replaces `path` unconditionally, so it is for internal state. Results for users go through `Output`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{uuid.uuid4().hex[:12]}.partial")
    try:
        write_and_sync(temporary_path, content.encode() if isinstance(content, str) else content)
        rename_file(temporary_path, path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_and_sync(path: Path, content: bytes) -> None:
    with path.open("wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())


def rename_file(source: Path, destination: Path) -> None:
    # Windows raises PermissionError for as long as a reader has either file open.
    for _ in range(RENAME_RETRY_COUNT):
        with suppress(PermissionError):
            source.replace(destination)
            return
        time.sleep(RENAME_RETRY_SECONDS)
    source.replace(destination)
