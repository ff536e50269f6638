"""The server's handle on one worker process."""

import multiprocessing
import threading
from collections.abc import Iterator
from contextlib import suppress

from server.jobs.store import JobDirectory
from server.jobs.worker import WorkerMessage, run_worker

CANCEL_GRACE_SECONDS = 60


class Worker:
    def __init__(self, task_name: str, directory: JobDirectory, worker_count: int) -> None:
        spawn_context = multiprocessing.get_context("spawn")
        cancel_receiver, self._cancel_sender = spawn_context.Pipe(duplex=False)
        self._message_receiver, message_sender = spawn_context.Pipe(duplex=False)
        self._process = spawn_context.Process(
            target=run_worker, args=(task_name, directory, worker_count, cancel_receiver, message_sender)
        )
        self._kill_timer = threading.Timer(CANCEL_GRACE_SECONDS, self.kill)
        self._kill_timer.daemon = True
        self._is_cancelled = False
        with cancel_receiver, message_sender:
            self._process.start()

    def iter_messages(self) -> Iterator[WorkerMessage]:
        """Yield each message from the worker until its process exits."""
        with suppress(EOFError, OSError):
            while True:
                yield WorkerMessage.model_validate_json(self._message_receiver.recv_bytes())
        self._process.join()

    def cancel(self) -> None:
        """Request cancellation, so that a search can save its best designs; kill after the grace period."""
        if not self._is_cancelled:
            self._is_cancelled = True
            self._kill_timer.start()
            with suppress(OSError):
                self._cancel_sender.send_bytes(b"cancel")

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self._kill_timer.cancel()
        self._cancel_sender.close()
        self._message_receiver.close()
