"""A cancellable pool for independent tasks, on threads, on processes or on the caller's executor."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from itertools import islice
from queue import Empty, SimpleQueue

from webcore.errors import Cancelled
from webcore.process_pool import acquire_process_pool
from webcore.progress import Progress, ignore_progress

TaskProgress = Callable[[float], None]
"""Receives the completed fraction of one task, and raises `Cancelled` if the work was stopped."""

POLL_SECONDS = 0.2
MAX_PENDING_TASKS = 512


def run_tasks[Result](
    tasks: Iterable[Callable[[Progress], Result]],
    store_result: Callable[[int, Result], None],
    worker_count: int | None,
    executor: Executor | None = None,
    on_poll: Callable[[], None] = lambda: None,
) -> None:
    """Run `tasks` on `executor`, or else on `worker_count` threads (None: one per core).

    `store_result(index, result)` and `on_poll()` run in the calling thread, the latter at least every
    `POLL_SECONDS`. The first exception, or Ctrl-C, cancels the pending tasks. Each task receives a `Progress`
    that then raises `Cancelled`; on `executor`, which may be remote, running tasks are not interrupted.
    """
    cancelled = threading.Event()
    completed: SimpleQueue[Future[Result]] = SimpleQueue()
    pending: dict[Future[Result], int] = {}
    unsubmitted = enumerate(tasks)

    def check_cancelled(stage: str, done: float, total: float) -> None:
        if cancelled.is_set():
            raise Cancelled("Stopped.")

    def enqueue_future(future: Future[Result]) -> None:
        # Enqueue first, so that the original error precedes the `Cancelled` errors that it causes.
        completed.put(future)
        if future.cancelled() or future.exception() is not None:
            cancelled.set()

    with nullcontext(executor) if executor else ThreadPoolExecutor(worker_count or os.cpu_count()) as pool:
        try:
            while True:
                on_poll()
                for index, task in islice(unsubmitted, MAX_PENDING_TASKS - len(pending)):
                    future = pool.submit(task, ignore_progress if executor else check_cancelled)
                    pending[future] = index
                    future.add_done_callback(enqueue_future)
                if not pending:
                    return
                try:
                    # On Windows, Ctrl-C cannot interrupt a wait that has no timeout.
                    future = completed.get(timeout=POLL_SECONDS)
                except Empty:
                    continue
                store_result(pending.pop(future), future.result())
        finally:
            cancelled.set()
            for future in pending:
                future.cancel()


def map_parallel[Task, Result](
    function: Callable[[Task, TaskProgress], Result],
    tasks: Sequence[Task],
    worker_count: int,
    stage: str,
    progress: Progress,
    *,
    estimated_seconds: float = 0.0,
) -> list[Result]:
    """Return the results in the order of `tasks`. The first exception, or Ctrl-C, cancels the rest.

    Pass the total CPU time as `estimated_seconds` only if `function`, `tasks` and the results are picklable.
    A long batch then runs in worker processes, where `progress` counts only completed tasks.
    """
    with acquire_process_pool(worker_count, len(tasks), estimated_seconds) as executor:
        if executor is None:
            return _map_on_threads(function, tasks, worker_count, stage, progress)
        results: dict[int, Result] = {}
        run_tasks(
            (partial(_run_without_progress, function, task) for task in tasks),
            results.__setitem__,
            worker_count,
            executor,
            on_poll=lambda: progress(stage, len(results), len(tasks)),
        )
        return [results[index] for index in range(len(tasks))]


def _run_without_progress[Task, Result](
    function: Callable[[Task, TaskProgress], Result], task: Task, _: Progress
) -> Result:
    return function(task, lambda _: None)


def _map_on_threads[Task, Result](
    function: Callable[[Task, TaskProgress], Result],
    tasks: Sequence[Task],
    worker_count: int,
    stage: str,
    progress: Progress,
) -> list[Result]:
    fractions, completed = [0.0] * len(tasks), 0.0
    lock = threading.Lock()

    def run_task(index: int, check_cancelled: Progress) -> Result:
        def report_progress(fraction: float) -> None:
            nonlocal completed
            check_cancelled(stage, fraction, 1)
            with lock:
                completed, fractions[index] = completed + fraction - fractions[index], fraction
            progress(stage, min(completed, len(tasks)), len(tasks))

        report_progress(0)
        result = function(tasks[index], report_progress)
        report_progress(1)
        return result

    indices = range(len(tasks))
    if worker_count == 1 or len(tasks) == 1:
        return [run_task(index, ignore_progress) for index in indices]
    results: dict[int, Result] = {}
    run_tasks((partial(run_task, index) for index in indices), results.__setitem__, worker_count)
    return [results[index] for index in indices]
