"""Server jobs. A job's id is derived from its inputs."""

from typing import Any

from runtime.client import Client
from runtime.errors import ComponentError

ACTIVE_JOB_STATES = ("queued", "running")


class Job(object):
    def __init__(self, client, status):
        # type: (Client, dict[str, Any]) -> None
        self.client = client
        self.path = "/v1/jobs/" + status["id"]
        self.status = status

    @property
    def is_running(self):
        # type: () -> bool
        return self.status["state"] in ACTIVE_JOB_STATES

    def refresh_status(self):
        # type: () -> None
        self.status = self.client.get(self.path)
        if self.status["state"] == "failed":
            raise ComponentError(self.status["error"]["message"])

    def get_completed_fraction(self):
        # type: () -> float
        progress = self.status["progress"] or {}
        return float(progress["done"]) / progress["total"] if progress.get("total") else 0.0

    def format_progress(self):
        # type: () -> str
        stage = (self.status["progress"] or {}).get("stage") or self.status["state"].capitalize()
        return "%s %d%%" % (stage, 100 * self.get_completed_fraction())

    def cancel(self):
        # type: () -> None
        if self.is_running:
            try:
                self.status = self.client.post(self.path + "/cancel", {})
            except ComponentError:
                # The job has finished, or the server has stopped.
                pass


def submit_job(client, kind, body):
    # type: (Client, str, dict[str, Any]) -> Job
    return Job(client, client.post("/v1/jobs/" + kind, body))


def find_job(client, kind, body):
    # type: (Client, str, dict[str, Any]) -> Job | None
    try:
        return submit_job(client, kind, dict(body, start=False))
    except ComponentError as error:
        if error.code == "not_found":
            return None
        raise
