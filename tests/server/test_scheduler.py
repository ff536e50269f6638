import errno
import json

import psutil
import pytest

from server.errors import ApiError
from server.jobs import scheduler as scheduler_module
from server.jobs.scheduler import JobKind, Scheduler
from tests.server.live_server import wait_until

KINDS = {
    "first": JobKind("tests.server.tasks:run_action", "one"),
    "second": JobKind("tests.server.tasks:run_action", "two"),
}


@pytest.fixture
def create_scheduler(tmp_path):
    schedulers = []

    def create(run=True):
        schedulers.append(Scheduler(tmp_path, KINDS, 1))
        if run:
            schedulers[-1].start()
        return schedulers[-1]

    yield create
    for scheduler in schedulers:
        scheduler.stop()


def submit_action(scheduler, action, kind="first", name=""):
    return scheduler.submit_job(kind, json.dumps({"action": action}).encode(), name).id


def wait_for_end(scheduler, job_id):
    wait_until(lambda: scheduler.get_job(job_id).state not in ("queued", "running"))
    return scheduler.get_job(job_id)


def wait_for_progress(scheduler, job_id):
    """The worker's process id, once it has reported."""
    wait_until(lambda: scheduler.get_job(job_id).progress.stage == "Waiting")
    return int(
        (scheduler.get_job_directory(job_id).output_directory / "attempt-1").read_text(encoding="ascii")
    )


def count_attempts(scheduler, job_id):
    return len(list(scheduler.get_job_directory(job_id).output_directory.glob("attempt-*")))


def test_queue_runs_jobs_serially_and_resumes_cancelled_job(create_scheduler):
    scheduler = create_scheduler()
    waiting_id, same_queue_id, other_queue_id = (
        submit_action(scheduler, "wait"),
        submit_action(scheduler, "finish"),
        submit_action(scheduler, "finish", "second"),
    )
    wait_for_progress(scheduler, waiting_id)
    assert wait_for_end(scheduler, other_queue_id).state == "done"
    assert scheduler.get_job(same_queue_id).state == "queued"
    assert (scheduler.get_job(waiting_id).progress.done, scheduler.get_job(waiting_id).progress.total) == (
        1,
        4,
    )

    scheduler.cancel_job(waiting_id)
    assert wait_for_end(scheduler, waiting_id).state == "cancelled"
    assert scheduler.get_job_directory(waiting_id).cancelled_result_path.exists()
    assert not scheduler.get_job_directory(waiting_id).result_path.exists()
    assert wait_for_end(scheduler, same_queue_id).state == "done"

    assert submit_action(scheduler, "wait") == waiting_id
    assert wait_for_end(scheduler, waiting_id).state == "done"
    assert not scheduler.get_job_directory(waiting_id).cancelled_result_path.exists()
    assert submit_action(scheduler, "wait", name="another name") == waiting_id
    assert (scheduler.get_job(waiting_id).state, count_attempts(scheduler, waiting_id)) == ("done", 2)


def test_restart_resumes_running_job_but_not_cancelled_job(create_scheduler):
    scheduler = create_scheduler()
    running_id, cancelled_id = submit_action(scheduler, "wait"), submit_action(scheduler, "finish")
    scheduler.cancel_job(cancelled_id)
    worker_pid = wait_for_progress(scheduler, running_id)
    scheduler.stop()
    assert not psutil.pid_exists(worker_pid)

    restarted_scheduler = create_scheduler()
    assert wait_for_end(restarted_scheduler, running_id).state == "done"
    assert (
        restarted_scheduler.get_job(cancelled_id).state,
        count_attempts(restarted_scheduler, cancelled_id),
    ) == ("cancelled", 0)


def test_delete_job_kills_worker_and_removes_directory(create_scheduler, tmp_path):
    scheduler = create_scheduler()
    job_id = submit_action(scheduler, "wait")
    worker_pid = wait_for_progress(scheduler, job_id)
    scheduler.delete_job(job_id)
    assert not psutil.pid_exists(worker_pid)
    assert scheduler.list_jobs() == list(tmp_path.iterdir()) == []


def test_scheduler_records_errors_and_retries_crashes(create_scheduler, monkeypatch):
    monkeypatch.setattr(scheduler_module, "MAX_CRASHES", 2)
    scheduler = create_scheduler()
    invalid_id, disk_full_id, crash_once_id, crash_always_id = (
        submit_action(scheduler, action) for action in ("refuse", "fill the disk", "crash once", "crash")
    )
    error = wait_for_end(scheduler, invalid_id).error
    assert (error.code, error.message, error.field) == ("invalid", "No such thread.", "threads")
    assert wait_for_end(scheduler, disk_full_id).error.code == "disk_full"
    assert wait_for_end(scheduler, crash_once_id).state == "done"
    assert "ended abruptly 2 times" in wait_for_end(scheduler, crash_always_id).error.message
    assert create_scheduler(run=False).get_job(invalid_id).error == error

    submit_action(scheduler, "fill the disk")
    assert (wait_for_end(scheduler, disk_full_id).state, scheduler.get_job(disk_full_id).error) == (
        "done",
        None,
    )


def test_submit_job_leaves_no_files_when_disk_is_full(create_scheduler, tmp_path, monkeypatch):
    scheduler = create_scheduler(run=False)
    existing_id = submit_action(scheduler, "finish")

    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        submit_action(scheduler, "wait")
    assert scheduler.cancel_job(existing_id).state == "cancelled"
    assert sorted(path.name for path in tmp_path.rglob("*")) == [existing_id, "job.json", "request.json"]
    assert [job.id for job in create_scheduler(run=False).list_jobs()] == [existing_id]


def test_submit_job_rejects_new_job_at_queue_limit(create_scheduler, monkeypatch):
    monkeypatch.setattr(scheduler_module, "MAX_QUEUED_JOBS", 2)
    scheduler = create_scheduler(run=False)
    first_id, _ = submit_action(scheduler, "a"), submit_action(scheduler, "b")
    with pytest.raises(ApiError, match="2 jobs are waiting"):
        submit_action(scheduler, "c")
    assert submit_action(scheduler, "a") == first_id


def test_startup_keeps_results_and_unrelated_files_and_removes_incomplete_jobs(create_scheduler, tmp_path):
    scheduler = create_scheduler(run=False)
    finished, newer, damaged, incomplete = (
        scheduler.get_job_directory(submit_action(scheduler, action)) for action in "abcd"
    )
    finished.result_path.write_bytes(b"{}")
    newer_record = b'{"format": "webcore.job", "version": 2}'
    (newer.path / "job.json").write_bytes(newer_record)
    (damaged.path / "job.json").write_bytes(b'{"form')
    (incomplete.path / "job.json").unlink()
    (tmp_path / "my notes").mkdir()

    restarted_scheduler = create_scheduler()
    assert restarted_scheduler.get_job(finished.id).state == "done"
    assert "newer Webcore" in restarted_scheduler.get_job(newer.id).error.message
    assert "damaged" in restarted_scheduler.get_job(damaged.id).error.message
    assert (newer.path / "job.json").read_bytes() == newer_record
    assert not incomplete.path.exists()
    assert (tmp_path / "my notes").exists()
