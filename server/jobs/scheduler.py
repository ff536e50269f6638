"""Job queues and state transitions."""

import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from server.errors import ApiError, ErrorDetail, build_error_detail
from server.jobs.process import Worker
from server.jobs.store import JobDirectory, JobRecord, JobState, load_job_directories
from server.jobs.worker import JobProgress
from server.limits import MAX_QUEUED_JOBS
from webcore import __version__
from webcore.parameters.base import Model
from webcore.runs import compute_run_name

MAX_CRASHES = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class JobKind:
    task: str
    """`module:function`, imported only by the worker."""
    queue: str
    """Each queue runs one job at a time, so that training does not block simulations."""


class Job(Model):
    id: str
    kind: str
    name: str
    state: JobState
    progress: JobProgress
    error: ErrorDetail | None
    submitted: datetime
    files: tuple[str, ...]
    """The job's output files, such as report.html."""


@dataclass
class _JobEntry:
    directory: JobDirectory
    record: JobRecord
    worker: Worker | None = None
    progress: JobProgress | None = None
    crash_count: int = 0
    is_interrupted: bool = False
    """The worker was asked to stop, so an exit without a result is not a crash."""

    def to_job(self) -> Job:
        state: JobState = "running" if self.worker else self.record.state
        return Job(
            id=self.directory.id,
            kind=self.directory.kind,
            name=self.record.name,
            state=state,
            progress=self._get_progress(state),
            error=self.record.error,
            submitted=self.record.submitted,
            files=tuple(self.directory.list_files()) if state in ("done", "cancelled") else (),
        )

    def _get_progress(self, state: JobState) -> JobProgress:
        if state != "running":
            return JobProgress(stage=state.capitalize(), done=int(state == "done"), total=1)
        if self.is_interrupted:
            return JobProgress(stage="Stopping")
        return self.progress or JobProgress(stage="Starting")

    def set_state(self, state: JobState, error: ErrorDetail | None = None) -> None:
        self.record = self.record.model_copy(update={"state": state, "error": error})
        # On a full disk the old record remains, and the job is retried after a restart.
        with suppress(OSError):
            self.directory.save_record(self.record)


class Scheduler:
    def __init__(self, jobs_directory: Path, kinds: Mapping[str, JobKind], worker_count: int) -> None:
        self._jobs_directory = jobs_directory
        self._kinds = kinds
        self._worker_count = worker_count
        self._condition = threading.Condition()
        self._is_running = False
        self._entries = {
            directory.id: _JobEntry(directory, directory.load_record())
            for directory in load_job_directories(jobs_directory)
        }

    def start(self) -> None:
        with self._condition:
            self._is_running = True
            self._dispatch_jobs()

    def stop(self) -> None:
        """Kill every worker. Their jobs stay queued on disk, and resume at the next start."""
        with self._condition:
            self._is_running = False
            for entry in list(self._entries.values()):
                self._kill_worker(entry)

    def compute_job_id(self, kind: str, request: bytes) -> str:
        # The id includes the version, because results can differ between versions.
        return compute_run_name(kind, {"request": request.decode(), "webcore": __version__})

    def submit_job(self, kind: str, request: bytes, name: str, dependencies: tuple[str, ...] = ()) -> Job:
        """Idempotent: an identical `request` returns a finished job and resumes a stopped one."""
        job_id = self.compute_job_id(kind, request)
        with self._condition:
            entry = self._entries.get(job_id)
            if entry is not None and entry.record.state in ("queued", "done"):
                return entry.to_job()
            self._check_queue_length()
            record = JobRecord(name=name, submitted=datetime.now(UTC), needs=dependencies)
            if entry is None:
                entry = _JobEntry(JobDirectory(self._jobs_directory / job_id), record)
                entry.directory.create(request, record)
                self._entries[job_id] = entry
                self._dispatch_jobs()
            else:
                self._requeue_job(entry, record)
            return entry.to_job()

    def resume_job(self, job_id: str) -> Job:
        """Queue a cancelled or failed job again. Any other job is returned unchanged."""
        with self._condition:
            entry = self._get_entry(job_id)
            if entry.record.state in ("cancelled", "failed"):
                if entry.record.error is not None and entry.record.error.code == "version":
                    raise ApiError("conflict", entry.record.error.message)
                for dependency_id in entry.record.needs:
                    self._get_entry(dependency_id)
                self._check_queue_length()
                self._requeue_job(entry, entry.record.model_copy(update={"state": "queued", "error": None}))
            return entry.to_job()

    def list_jobs(self) -> list[Job]:
        """Newest first."""
        with self._condition:
            return [entry.to_job() for entry in reversed(self._sort_entries())]

    def count_running_jobs(self) -> int:
        return sum(entry.worker is not None for entry in list(self._entries.values()))

    def get_job(self, job_id: str, field: str | None = None) -> Job:
        with self._condition:
            return self._get_entry(job_id, field).to_job()

    def get_job_directory(self, job_id: str) -> JobDirectory:
        return self._get_entry(job_id).directory

    def get_output_directory(self, job_id: str, kind: str, field: str) -> Path:
        """Return a finished job's output directory. Clients reference data sets and models by job id."""
        job = self.get_job(job_id, field)
        if job.kind != kind:
            raise ApiError("invalid", f"{field} needs the id of a {kind} job, not {job_id}.", field)
        if job.state != "done":
            raise ApiError("conflict", f"Job {job_id} is {job.state}, not done.", field)
        return self.get_job_directory(job_id).output_directory

    def cancel_job(self, job_id: str) -> Job:
        with self._condition:
            entry = self._get_entry(job_id)
            if entry.record.state == "queued":
                entry.set_state("cancelled")
                if entry.worker is not None:
                    entry.is_interrupted = True
                    entry.worker.cancel()
            return entry.to_job()

    def delete_job(self, job_id: str) -> None:
        with self._condition:
            entry = self._get_entry(job_id)
            for other_entry in self._entries.values():
                if job_id in other_entry.record.needs and other_entry.record.state == "queued":
                    dependent_name = other_entry.record.name or other_entry.directory.id
                    raise ApiError(
                        "conflict", f"The job {dependent_name} still needs this one. Cancel it, or wait."
                    )
            # Waiting for the worker releases the lock, so another thread can resubmit the job.
            while entry.worker is not None:
                entry.set_state("cancelled")
                self._kill_worker(entry)
            if self._entries.get(job_id) is entry:
                entry.directory.remove()
                del self._entries[job_id]

    def _get_entry(self, job_id: str, field: str | None = None) -> _JobEntry:
        entry = self._entries.get(job_id)
        if entry is None:
            raise ApiError("not_found", f"There is no job {job_id}. It may have been deleted.", field)
        return entry

    def _check_queue_length(self) -> None:
        if sum(entry.record.state == "queued" for entry in self._entries.values()) >= MAX_QUEUED_JOBS:
            raise ApiError(
                "busy", f"{MAX_QUEUED_JOBS} jobs are waiting, which is the limit. Cancel some, or wait."
            )

    def _requeue_job(self, entry: _JobEntry, record: JobRecord) -> None:
        entry.directory.save_record(record)
        entry.record, entry.crash_count = record, 0
        self._dispatch_jobs()

    def _sort_entries(self) -> list[_JobEntry]:
        return sorted(self._entries.values(), key=lambda entry: entry.record.submitted)

    def _kill_worker(self, entry: _JobEntry) -> None:
        worker = entry.worker
        if worker is not None:
            entry.is_interrupted = True
            worker.kill()
            self._condition.wait_for(lambda: entry.worker is not worker)

    def _dispatch_jobs(self) -> None:
        entries = [entry for entry in self._sort_entries() if entry.directory.kind in self._kinds]
        busy_queues = {
            self._kinds[entry.directory.kind].queue for entry in entries if entry.worker is not None
        }
        for entry in entries:
            kind = self._kinds[entry.directory.kind]
            if self._is_running and entry.record.state == "queued" and kind.queue not in busy_queues:
                try:
                    entry.directory.cancelled_result_path.unlink(missing_ok=True)
                    entry.worker = Worker(kind.task, entry.directory, self._worker_count)
                except OSError as error:
                    entry.set_state("failed", build_error_detail(error))
                    continue
                busy_queues.add(kind.queue)
                entry.progress, entry.is_interrupted = None, False
                threading.Thread(target=self._monitor_worker, args=(entry, entry.worker), daemon=True).start()

    def _monitor_worker(self, entry: _JobEntry, worker: Worker) -> None:
        error_detail = None
        for message in worker.iter_messages():
            entry.progress = message.progress or entry.progress
            error_detail = message.error or error_detail
        with self._condition:
            worker.close()
            entry.worker = None
            self._record_outcome(entry, error_detail)
            log.info("Job %s: %s", entry.directory.id, entry.record.state)
            self._condition.notify_all()
            self._dispatch_jobs()

    def _record_outcome(self, entry: _JobEntry, error_detail: ErrorDetail | None) -> None:
        if entry.directory.result_path.exists():
            entry.set_state("done")
        elif error_detail is not None:
            entry.set_state("failed", error_detail)
        elif not entry.is_interrupted:
            # A system shutdown can kill the worker just before the server, so retry.
            entry.crash_count += 1
            if entry.crash_count >= MAX_CRASHES:
                message = (
                    f"The job's process ended abruptly {MAX_CRASHES} times, most likely for lack of memory. "
                    "Close other programs or use a smaller web, then submit it again."
                )
                entry.set_state("failed", ErrorDetail(code="internal", message=message))
