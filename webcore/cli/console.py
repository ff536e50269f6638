"""Shared flags and output: results on standard output, notes and progress on standard error."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from webcore.devices import Device
from webcore.progress import Progress

if TYPE_CHECKING:
    from rich.progress import Progress as ProgressBar

FLATTENED = Parameter(name="*")
"""Annotates a parameter model, so that its fields become top-level options."""

JsonFlag = Annotated[bool, Parameter(name="--json", negative=(), help="Print one JSON object per line.")]

OverwriteFlag = Annotated[
    bool,
    Parameter(
        name="--overwrite",
        negative=(),
        help="Also replace files that you wrote or edited, but never an input.",
    ),
]

WorkerCount = Annotated[int, Parameter(help="CPU threads.", validator=validators.Number(gte=1, lte=1024))]
DeviceOption = Annotated[
    Device, Parameter(help="Where to compute. Work that a GPU cannot run goes to the CPU.")
]
CPU_COUNT = os.cpu_count() or 1

PROGRESS_DELAY_SECONDS = 1.0
LOG_INTERVAL_SECONDS = 5.0


def print_note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@cache
def _log_compile_notice() -> None:
    """Prints once per process, however many functions Numba compiles."""
    print_note("Compiling Webcore's numerical code, which happens once.")


def _create_progress_bar() -> ProgressBar:
    from rich.console import Console
    from rich.progress import Progress as ProgressBar

    bar = ProgressBar(console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task("")
    return bar


@contextmanager
def show_progress() -> Iterator[Progress]:
    """Show a bar on a terminal, or periodic lines in a log, once PROGRESS_DELAY_SECONDS have elapsed."""
    bar: ProgressBar | None = None
    lock = threading.Lock()
    next_update_time = time.monotonic() + PROGRESS_DELAY_SECONDS

    def update_progress(stage: str, done: float, total: float) -> None:
        nonlocal bar, next_update_time
        with lock:
            if time.monotonic() < next_update_time:
                return
            if sys.stderr.isatty():
                bar = bar or _create_progress_bar()
                bar.update(
                    bar.task_ids[0], description=stage.replace("[", r"\["), completed=done, total=total
                )
                bar.start()
            elif stage.startswith("Compiling"):
                _log_compile_notice()
            else:
                print_note(f"{stage}: {done / total:.0%}" if total else stage)
                next_update_time = time.monotonic() + LOG_INTERVAL_SECONDS

    try:
        yield update_progress
    finally:
        if bar is not None and bar.live.is_started:
            bar.stop()
