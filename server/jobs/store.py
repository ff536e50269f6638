"""Job storage. All writes are atomic, so killing the process loses no data."""

import json
import re
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from server.errors import ErrorDetail
from webcore.errors import NewerVersionError
from webcore.parameters.base import Model
from webcore.storage import require_supported_version, write_atomically

JOB_FORMAT_VERSION = 1
JOB_ID_PATTERN = r"[a-z]{1,20}-[0-9a-f]{16}"

JobState = Literal["queued", "running", "done", "failed", "cancelled"]


class JobRecord(Model):
    """job.json. `running` is never stored: an interrupted job loads as queued and resumes."""

    format: Literal["webcore.job"] = "webcore.job"
    version: int = JOB_FORMAT_VERSION
    name: str
    submitted: datetime
    needs: tuple[str, ...] = ()
    """The jobs whose data set or model it reads."""
    state: JobState = "queued"
    error: ErrorDetail | None = None


@dataclass(frozen=True)
class JobDirectory:
    path: Path

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def kind(self) -> str:
        return self.id.partition("-")[0]

    @property
    def request_path(self) -> Path:
        return self.path / "request.json"

    @property
    def result_path(self) -> Path:
        """Once this exists the job is done, whatever its record says."""
        return self.path / "result.json"

    @property
    def cancelled_result_path(self) -> Path:
        return self.path / "cancelled.json"

    @property
    def output_directory(self) -> Path:
        """The operation's resumable run and output files. Its name identifies a trained model."""
        return self.path / self.id

    @property
    def lock_path(self) -> Path:
        return self.path / "worker.lock"

    @property
    def log_path(self) -> Path:
        return self.path / "worker.log"

    @property
    def _record_path(self) -> Path:
        return self.path / "job.json"

    def get_sibling(self, job_id: str) -> JobDirectory:
        return JobDirectory(self.path.with_name(job_id))

    def create(self, request: bytes, record: JobRecord) -> None:
        try:
            write_atomically(self.request_path, request)
            self.save_record(record)
        except OSError:
            self.remove()
            raise

    def save_record(self, record: JobRecord) -> None:
        write_atomically(self._record_path, record.model_dump_json())

    def load_record(self) -> JobRecord:
        """An unreadable job.json gives a failed record with the cause, and is not modified."""
        try:
            content = self._record_path.read_bytes()
            require_supported_version(json.loads(content), JOB_FORMAT_VERSION, "This job")
            record = JobRecord.model_validate_json(content)
        except NewerVersionError as error:
            return self._build_failed_record(str(error))
        except OSError, ValueError, KeyError, TypeError:
            return self._build_failed_record(
                "This job's record is damaged. Delete the job and submit it again."
            )
        return (
            record.model_copy(update={"state": "done", "error": None})
            if self.result_path.exists()
            else record
        )

    def _build_failed_record(self, message: str) -> JobRecord:
        return JobRecord(
            name="",
            submitted=datetime.fromtimestamp(self.path.stat().st_mtime, UTC),
            state="failed",
            error=ErrorDetail(code="version", message=message),
        )

    def list_files(self) -> dict[str, Path]:
        """Downloadable files by name. A requested name is only a lookup key, never part of a path."""
        return {
            path.name: path
            for path in sorted(self.output_directory.glob("*"))
            if path.is_file() and not path.name.startswith(".")
        }

    def exists(self) -> bool:
        return self._record_path.exists()

    def remove(self) -> None:
        # Delete the record first: `load_job_directories` removes any directory without one.
        self._record_path.unlink(missing_ok=True)
        self.result_path.unlink(missing_ok=True)
        shutil.rmtree(self.path, ignore_errors=True)


def load_job_directories(jobs_directory: Path) -> list[JobDirectory]:
    """Return the jobs in `jobs_directory`, after removing partially created or deleted ones."""
    jobs_directory.mkdir(parents=True, exist_ok=True)
    directories = [
        JobDirectory(path) for path in jobs_directory.iterdir() if re.fullmatch(JOB_ID_PATTERN, path.name)
    ]
    for directory in directories:
        if not directory.exists():
            directory.remove()
    return [directory for directory in directories if directory.exists()]
