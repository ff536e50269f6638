"""The spawned process that runs one job. It defers heavy imports until it monitors the server's pipe."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pkgutil import resolve_name

from filelock import FileLock

from server.errors import ErrorDetail, build_error_detail
from server.jobs.store import JobDirectory
from server.logs import configure_logging
from webcore.errors import Cancelled
from webcore.parameters.base import Model
from webcore.process_pool import shut_down_process_pool
from webcore.progress import Progress
from webcore.storage import write_atomically

Task = Callable[[JobDirectory, Progress, int], Model]
"""Runs or resumes a job. Arguments: its directory, a progress callback and the worker count."""

PROGRESS_INTERVAL_SECONDS = 0.1
_BELOW_NORMAL_PRIORITY_CLASS = 0x4000


class JobProgress(Model):
    stage: str
    done: float = 0
    total: float = 0


class WorkerMessage(Model):
    """Sent from worker to server through a pipe, which works when the disk is full."""

    progress: JobProgress | None = None
    error: ErrorDetail | None = None


class _ProgressReporter:
    def __init__(self, connection: Connection) -> None:
        self.cancel_event = threading.Event()
        self.is_interrupted = False
        self._connection = connection
        self._lock = threading.Lock()
        self._next_report_time = 0.0

    def __call__(self, stage: str, done: float, total: float) -> None:
        if self.cancel_event.is_set():
            self.is_interrupted = True
            raise Cancelled("The job was cancelled.")
        if time.monotonic() >= self._next_report_time:
            self._next_report_time = time.monotonic() + PROGRESS_INTERVAL_SECONDS
            self.send_message(WorkerMessage(progress=JobProgress(stage=stage, done=done, total=total)))

    def send_message(self, message: WorkerMessage) -> None:
        # If the server has exited, `_monitor_server` terminates this process.
        with self._lock, suppress(OSError):
            self._connection.send_bytes(message.model_dump_json().encode())


def run_worker(
    task_name: str,
    directory: JobDirectory,
    worker_count: int,
    cancel_receiver: Connection,
    message_sender: Connection,
) -> None:
    # Ctrl+C is sent to every process of the console; only the server handles it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _lower_process_priority()
    reporter = _ProgressReporter(message_sender)
    threading.Thread(
        target=_monitor_server, args=(cancel_receiver, reporter.cancel_event), daemon=True
    ).start()
    configure_logging(directory.log_path)
    try:
        # The worker of a killed server can still hold the lock.
        with FileLock(directory.lock_path):
            task: Task = resolve_name(task_name)
            result = task(directory, reporter, worker_count).model_dump_json(ensure_ascii=True)
            write_atomically(
                directory.cancelled_result_path if reporter.is_interrupted else directory.result_path, result
            )
    except Cancelled:
        pass
    except Exception as error:
        reporter.send_message(WorkerMessage(error=build_error_detail(error)))
    _exit_process(0)


def _monitor_server(cancel_receiver: Connection, cancel_event: threading.Event) -> None:
    """Set `cancel_event` on any message. Exit when the pipe closes, which it does if the server dies."""
    with suppress(EOFError, OSError):
        while True:
            cancel_receiver.recv_bytes()
            cancel_event.set()
    _exit_process(1)


def _exit_process(exit_status: int) -> None:
    shut_down_process_pool()
    for child in multiprocessing.active_children():
        child.terminate()
    os._exit(exit_status)


def _lower_process_priority() -> None:
    if sys.platform == "win32":
        import ctypes

        current_process = ctypes.c_void_p(-1)
        ctypes.windll.kernel32.SetPriorityClass(current_process, _BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(10)
