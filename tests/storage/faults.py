"""Fault injection into the file operations that change a directory."""

import errno
import os
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

OPERATIONS = ("replace", "rename", "fsync", "mkdir", "rmdir", "unlink")


class SimulatedKill(BaseException):
    """Raised by every later operation too, so no cleanup has any effect."""


@dataclass
class FaultState:
    operation_count: int = 0
    triggered: bool = False


@contextmanager
def inject_fault(operation_index, fault):
    """`fault` is "error", "kill", or "interrupt", which arrives just after the operation has succeeded."""
    state = FaultState()

    def wrap_operation(operation):
        def run_operation(*arguments, **keywords):
            is_due = state.operation_count == operation_index
            state.operation_count += 1
            state.triggered |= is_due
            if fault == "kill" and state.triggered:
                raise SimulatedKill
            if fault == "error" and is_due:
                raise OSError(errno.ENOSPC, "No space left on device")
            result = operation(*arguments, **keywords)
            if is_due:
                raise KeyboardInterrupt
            return result

        return run_operation

    with pytest.MonkeyPatch.context() as patch:
        for name in OPERATIONS:
            patch.setattr(os, name, wrap_operation(getattr(os, name)))
        yield state


def read_visible_files(directory):
    paths = {path.relative_to(directory).as_posix(): path for path in directory.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in paths.items() if "/." not in f"/{name}"}
