"""A small job that can end with each possible outcome."""

import errno
import json
import os
import time

from webcore.errors import Cancelled, InputError
from webcore.parameters.base import Model


class Outcome(Model):
    pid: int
    attempt: int


def run_action(directory, progress, worker_count):
    """Perform the request's action, and record each attempt in the output directory."""
    action = json.loads(directory.request_path.read_bytes())["action"]
    directory.output_directory.mkdir(exist_ok=True)
    attempt = len(list(directory.output_directory.glob("attempt-*"))) + 1
    (directory.output_directory / f"attempt-{attempt}").write_text(str(os.getpid()), encoding="ascii")
    if action == "refuse":
        raise InputError("No such thread.", "threads")
    if action == "fill the disk" and attempt == 1:
        raise OSError(errno.ENOSPC, "No space left on device")
    if action == "crash" or (action == "crash once" and attempt == 1):
        os._exit(9)
    if action == "wait" and attempt == 1:
        try:
            while True:
                progress("Waiting", 1, 4)
                time.sleep(0.02)
        except Cancelled:
            pass
    return Outcome(pid=os.getpid(), attempt=attempt)
