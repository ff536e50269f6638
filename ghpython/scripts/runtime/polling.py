"""Long requests: block for BLOCKING_TIMEOUT_SECONDS, then poll in later solutions."""

import socket
import threading
import time
from typing import Any

from Grasshopper.Kernel import GH_Document

from runtime.client import Client
from runtime.context import ComponentContext
from runtime.encoding import encode_json
from runtime.errors import ComponentError, ResultPending
from runtime.jobs import Job, find_job, submit_job

BLOCKING_TIMEOUT_SECONDS = 0.4
# A job starts a process and repeats the work, but reports progress and outlives the definition.
JOB_THRESHOLD_SECONDS = 8.0


class BackgroundRequest(object):
    """One request, in a thread or as a job. Closing the connection cancels it on the server.

    Each solution redefines this class, so everything that persists between solutions is in `state`.
    """

    def __init__(self, client, path, text):
        # type: (Client, str, str) -> None
        self.client = client
        self.key = (client.address, client.headers, path, text)
        self.state = {"started": time.time()}  # type: dict[str, Any]

    @property
    def job(self):
        # type: () -> Job | None
        return Job(self.client, self.state["job"]) if "job" in self.state else None

    def send(self):
        # type: () -> None
        connection = self.client.connect()
        self.state["socket"] = connection.sock
        thread = threading.Thread(target=self.receive, args=(connection,))
        thread.daemon = True
        thread.start()

    def receive(self, connection):
        # type: (Any) -> None
        # An unhandled exception in a thread would terminate Rhino.
        try:
            content = self.client.send_request(connection, self.key[2], self.key[3], None)
            self.state["response"] = self.client.parse_response(content)
        except Exception as error:
            self.state["error"] = getattr(error, "text", None) or "The request failed: %r." % error

    def close_connection(self):
        # type: () -> None
        if "socket" in self.state:
            try:
                self.state.pop("socket").shutdown(socket.SHUT_RDWR)
            except EnvironmentError:
                pass

    def cancel(self):
        # type: () -> None
        self.close_connection()
        if self.job is not None:
            self.job.cancel()

    def poll_response(self):
        # type: () -> dict[str, Any] | None
        job = self.job
        if "response" in self.state:
            return self.state["response"]
        if job is not None:
            job.refresh_status()
            self.state["job"] = job.status
            if job.status["state"] == "cancelled":
                raise ComponentError("The job was cancelled on the server. Recompute to start it again.")
            if not job.is_running:
                self.state["response"] = self.client.get(job.path + "/result")
        elif "error" in self.state:
            raise ComponentError(self.state["error"])
        return self.state.get("response")


def get_or_start_request(context, path, body, job_kind):
    # type: (ComponentContext, str, dict[str, Any], str | None) -> BackgroundRequest
    """Return the request for `path` and `body`, cancelling any request for other inputs."""
    request = BackgroundRequest(context.server, path, encode_json(body))
    previous_request = context.state.get("background_request")
    if previous_request is not None and previous_request.key == request.key:
        request.state = previous_request.state
        return request
    context.cancel_task("background_request")
    if job_kind and not context.state.get("job_lookup_done"):
        existing_job = find_job(request.client, job_kind, body)
        context.state["job_lookup_done"] = True
        if existing_job is not None and existing_job.status["state"] not in ("failed", "cancelled"):
            request.state["job"] = existing_job.status
    if request.job is None:
        request.send()
    context.state["background_request"] = request
    return request


def poll_request(context, path, body, run=True, wait=False, job_kind=None):
    # type: (ComponentContext, str, dict[str, Any], bool, bool, str | None) -> dict[str, Any]
    if not run:
        context.cancel_task("background_request")
        raise ResultPending("Input 'run' is off.", "Off")
    request = get_or_start_request(context, path, body, job_kind)
    try:
        while True:
            response = request.poll_response()
            if response is not None:
                return response
            elapsed = time.time() - request.state["started"]
            if job_kind and request.job is None and elapsed > JOB_THRESHOLD_SECONDS:
                request.close_connection()
                request.state["job"] = submit_job(request.client, job_kind, body).status
            if not wait and (elapsed > BLOCKING_TIMEOUT_SECONDS or request.job is not None):
                break
            if wait and GH_Document.IsEscapeKeyDown():
                raise ComponentError("Stopped with Escape.")
            time.sleep(0.001 if request.job is None else 0.2)
    except ComponentError:
        context.cancel_task("background_request")
        raise
    context.schedule_poll()
    job = request.job
    label = "Working, %d s" % elapsed if job is None else job.format_progress()
    raise ResultPending("The server is working. Turn 'run' off to cancel.", label)
