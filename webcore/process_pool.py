"""Worker processes for batches whose Python code would contend for the GIL on many cores."""

import gc
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from webcore.errors import WebcoreError

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

MIN_PROCESS_COUNT, MAX_PROCESS_COUNT = 4, 60
"""Fewer threads rarely wait for the GIL, and Windows cannot wait on more processes."""
MIN_BATCH_SECONDS = 8.0
"""The CPU time above which a batch recovers the processes' start-up time."""
IDLE_TIMEOUT_SECONDS = 30
WORKER_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "PYTHONSAFEPATH"), "1"
)


class _ProcessPool(Executor):
    """Unlike `multiprocessing`, loky does not import `__main__`, so a user's script needs no guard."""

    def __init__(self, process_count: int) -> None:
        from multiprocessing import Pipe

        from loky import ProcessPoolExecutor

        self.process_count = process_count
        receiver, self.sender = Pipe(duplex=False)
        self.executor = ProcessPoolExecutor(
            process_count,
            timeout=IDLE_TIMEOUT_SECONDS,
            initializer=_initialize_worker,
            initargs=(receiver,),
            env=WORKER_ENVIRONMENT,
        )

    def submit[Result](self, function: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        future = self.executor.submit(function, *args, **kwargs)
        # loky's shutdown sets an exception on every pending future, which fails if one was cancelled.
        future.cancel = lambda: False
        return future


_lock = threading.Lock()
_pool: _ProcessPool | None = None


@contextmanager
def acquire_process_pool(
    worker_count: int, task_count: int, estimated_seconds: float
) -> Iterator[Executor | None]:
    """Yield the shared pool, or None if threads are faster or another caller holds it.

    `estimated_seconds` is the batch's total CPU time. An exception terminates the running tasks.
    """
    global _pool
    is_profitable = (
        min(worker_count, task_count) >= MIN_PROCESS_COUNT and estimated_seconds >= MIN_BATCH_SECONDS
    )
    if not is_profitable or not _lock.acquire(blocking=False):
        yield None
        return
    try:
        process_count = min(worker_count, MAX_PROCESS_COUNT)
        if _pool is None or _pool.process_count != process_count:
            shut_down_process_pool()
            _pool = _ProcessPool(process_count)
        yield _pool
    except BaseException as error:
        shut_down_process_pool()
        if isinstance(error, BrokenExecutor):
            raise WebcoreError(
                "A worker process exited unexpectedly. If memory ran out, use fewer threads."
            ) from error
        raise
    finally:
        _lock.release()


def shut_down_process_pool() -> None:
    """Terminate the worker processes, if any. The next batch starts new ones."""
    global _pool
    pool, _pool = _pool, None
    if pool is not None:
        pool.executor.shutdown(kill_workers=True)
        pool.sender.close()


def _initialize_worker(receiver: Connection) -> None:
    # Ctrl-C is sent to every process of the console; only the parent handles it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000)
    threading.Thread(target=_exit_with_parent, args=(receiver,), daemon=True).start()


def _exit_with_parent(receiver: Connection) -> None:
    with suppress(EOFError, OSError):
        receiver.recv_bytes()
    os._exit(1)
