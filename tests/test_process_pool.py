import os
import subprocess
import sys
import time

import psutil
import pytest

from webcore import process_pool
from webcore.errors import Cancelled, InputError, WebcoreError
from webcore.parallel import map_parallel
from webcore.process_pool import MIN_BATCH_SECONDS, MIN_PROCESS_COUNT, acquire_process_pool
from webcore.progress import ignore_progress

UNGUARDED_SCRIPT = """
import os, time
from webcore.parallel import map_parallel
pids = map_parallel(lambda *_: os.getpid(), range(4), 4, "", lambda *_: None, estimated_seconds=1e9)
print(*pids, flush=True)
time.sleep(60)
"""


@pytest.fixture(autouse=True)
def shut_down_pool():
    yield
    process_pool.shut_down_process_pool()


def map_in_processes(function, progress=ignore_progress, task_count=8):
    return map_parallel(
        function, range(task_count), MIN_PROCESS_COUNT, "", progress, estimated_seconds=MIN_BATCH_SECONDS
    )


def test_long_batch_runs_in_other_processes_in_task_order():
    squares, pids = zip(*map_in_processes(lambda task, _: (task**2, os.getpid())), strict=True)
    assert squares == tuple(task**2 for task in range(8))
    assert os.getpid() not in pids


@pytest.mark.parametrize(("worker_count", "task_count", "seconds"), [(2, 99, 1e9), (8, 2, 1e9), (8, 99, 1)])
def test_small_batch_gets_no_pool(worker_count, task_count, seconds):
    with acquire_process_pool(worker_count, task_count, seconds) as executor:
        assert executor is None


def test_concurrent_caller_gets_no_pool():
    with acquire_process_pool(4, 4, 1e9) as first, acquire_process_pool(4, 4, 1e9) as second:
        assert first is not None and second is None


def test_task_error_keeps_its_type_and_field():
    def raise_error(task, _):
        raise InputError("invalid", "test")

    with pytest.raises(InputError, match="invalid") as error:
        map_in_processes(raise_error)
    assert error.value.field == "test"


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_cancellation_terminates_running_tasks_and_leaves_pool_usable(tmp_path):
    def record_pid_and_sleep(task, _):
        (tmp_path / str(os.getpid())).touch()
        time.sleep(600)

    def cancel_once_started(*_):
        if len(list(tmp_path.iterdir())) == MIN_PROCESS_COUNT:
            raise Cancelled("Stopped.")

    with pytest.raises(Cancelled):
        map_in_processes(record_pid_and_sleep, cancel_once_started, task_count=40)
    assert not any(psutil.pid_exists(int(path.name)) for path in tmp_path.iterdir())
    assert map_in_processes(lambda task, _: task) == list(range(8))


def test_crashed_worker_raises_user_facing_error():
    with pytest.raises(WebcoreError, match="exited unexpectedly"):
        map_in_processes(lambda *_: os._exit(1))


def test_workers_of_unguarded_script_exit_when_it_is_killed(tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], **options) as parent:
        pids = set(map(int, parent.stdout.readline().split()))
        parent.kill()
        # The workers inherit standard output, so it closes only when all have exited.
        assert parent.communicate(timeout=20)[0] == b""
    assert pids and parent.pid not in pids
