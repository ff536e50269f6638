import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from webcore.errors import Cancelled
from webcore.parallel import MAX_PENDING_TASKS, map_parallel, run_tasks
from webcore.progress import ignore_progress


def run_until_cancelled(report_progress):
    """Poll for at most 30 s, so that a missing cancellation fails instead of hanging."""
    for _ in range(30_000):
        report_progress()
        threading.Event().wait(0.001)
    pytest.fail("The task was not cancelled.")


@pytest.mark.parametrize("count", [0, 1, 2 * MAX_PENDING_TASKS + 1])
def test_map_parallel_preserves_task_order(count):
    results = map_parallel(lambda task, _: task**2, range(count), 3, "", ignore_progress)
    assert results == [task**2 for task in range(count)]


def test_map_parallel_raises_original_error_and_cancels_other_tasks():
    first_task_started, started_tasks, cancelled_tasks = threading.Event(), [], []

    def run_task(task, report_progress):
        started_tasks.append(task)
        if task == 1:
            first_task_started.wait(30)
            raise ValueError("original")
        first_task_started.set()
        try:
            run_until_cancelled(partial(report_progress, 0.5))
        except Cancelled:
            cancelled_tasks.append(task)
            raise

    with pytest.raises(ValueError, match="original"):
        map_parallel(run_task, range(50), 2, "", ignore_progress)
    assert cancelled_tasks[0] == 0
    assert len(started_tasks) < 50


def test_run_tasks_cancels_running_task_on_keyboard_interrupt():
    task_started, errors = threading.Event(), []

    def run_task(progress):
        task_started.set()
        try:
            run_until_cancelled(partial(progress, "", 0, 1))
        except Cancelled as error:
            errors.append(error)

    def interrupt_after_start():
        if task_started.is_set():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_tasks([run_task], {}.__setitem__, 1, on_poll=interrupt_after_start)
    assert len(errors) == 1


def test_run_tasks_leaves_external_executor_open():
    results = {}
    with ThreadPoolExecutor(2) as executor:
        run_tasks([lambda _: "a", lambda _: "b"], results.__setitem__, None, executor)
        assert executor.submit(int).result() == 0
    assert results == {0: "a", 1: "b"}
