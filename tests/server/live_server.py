"""The real server in a subprocess, on a free loopback port."""

import http.client
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from server.instance import ServerAddress

ROOT = Path(__file__).parents[2]


def wait_until(condition, timeout=300):
    """Poll `condition` and return its first truthy value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timeout after {timeout} s"
        time.sleep(0.05)
    return value


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    content: bytes

    @property
    def json(self):
        return json.loads(self.content)

    @property
    def successful_json(self):
        """The JSON body, asserting status 200."""
        assert self.status == 200, self.content[:2000]
        return self.json


class LiveServer:
    def __init__(self, data_directory, token=None, options=(), launcher=("-m", "server")):
        self.data_directory = Path(data_directory)
        self.token = token
        self.port = 0
        self.process = None
        self._command = [sys.executable, *launcher, "--data", str(data_directory), *options]

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self):
        """Returns once it listens, before the warm-up ends. A restart keeps the port."""
        (self.data_directory / "server.json").unlink(missing_ok=True)
        self.process = subprocess.Popen(
            [*self._command, "--port", str(self.port)],
            cwd=ROOT,
            env=os.environ | {"WEBCORE_TOKEN": self.token or ""},
        )
        wait_until(
            lambda: self.process.poll() is not None or ServerAddress.from_directory(self.data_directory)
        )
        assert self.process.poll() is None, "the server did not start"
        self.url = ServerAddress.from_directory(self.data_directory).url
        self.port = int(self.url.rpartition(":")[2])
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def wait_until_ready(self):
        wait_until(lambda: self.get("/v1/health").successful_json["status"] == "ready")
        return self

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)

    def request(self, method, path, body=None, headers=None):
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        default_headers = {"Content-Type": "application/json"} if body else {}
        if self.token:
            default_headers["Authorization"] = f"Bearer {self.token}"
        connection = self.connect()
        try:
            connection.request(method, path, body, default_headers | (headers or {}))
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.request("POST", path, body, **options)

    def wait_for_job(self, job, timeout=300):
        """The job's status, once it is neither queued nor running."""

        def get_final_status():
            status = self.get(f"/v1/jobs/{job['id']}").successful_json
            return status if status["state"] not in ("queued", "running") else None

        return wait_until(get_final_status, timeout)


@pytest.fixture(scope="session")
def live_server(tmp_path_factory):
    with LiveServer(tmp_path_factory.mktemp("server data")) as server:
        yield server.wait_until_ready()
