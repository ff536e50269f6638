"""Starting, stopping and killing the real server."""

import socket

import psutil
import pytest

from server.command import run_command
from tests.server.live_server import LiveServer, has_exited, wait_until


@pytest.fixture(autouse=True)
def clear_token(monkeypatch):
    monkeypatch.delenv("WEBCORE_TOKEN", raising=False)


def test_start_reports_running_server_with_same_data_directory(live_server, capsys):
    assert run_command(["--data", str(live_server.data_directory), "--port", "0"]) == 3
    assert f"already running at {live_server.url}" in capsys.readouterr().err
    assert (live_server.data_directory / "server.json").exists()


def test_start_reports_owner_of_port_in_use(live_server, tmp_path, capsys):
    assert run_command(["--data", str(tmp_path), "--port", str(live_server.port)]) == 3
    version = live_server.get("/v1/health").successful_json["version"]
    assert f"Webcore {version} is already running on port {live_server.port}" in capsys.readouterr().err
    with socket.create_server(("127.0.0.1", 0)) as other_listener:
        assert run_command(["--data", str(tmp_path), "--port", str(other_listener.getsockname()[1])]) == 3
    assert "Another program is using port" in capsys.readouterr().err


def test_start_rejects_non_loopback_host_without_token(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(
        "server.lifecycle.run_server", lambda *_: pytest.fail("run_server must not be called")
    )
    assert run_command(["--data", str(tmp_path), "--host", "0.0.0.0"]) == 2
    assert "needs a token" in capsys.readouterr().err


def test_server_listens_only_on_loopback_by_default(live_server):
    connections = psutil.Process(live_server.process.pid).net_connections()
    listen_addresses = [
        connection.laddr for connection in connections if connection.status == psutil.CONN_LISTEN
    ]
    assert listen_addresses == [("127.0.0.1", live_server.port)]


def test_worker_exits_on_server_kill_and_job_resumes_after_restart(tmp_path):
    submission = {"options": {"count": 150, "threads": [50, 80]}}
    with LiveServer(tmp_path / "Данные и задачи", options=("--threads", "1")) as server:
        job = server.post("/v1/jobs/dataset", submission).successful_json
        wait_until(lambda: server.get(f"/v1/jobs/{job['id']}").successful_json["progress"]["done"] > 0)
        workers = psutil.Process(server.process.pid).children(recursive=True)
        # Suspend the workers, so that the job cannot finish before the kill.
        for worker in workers:
            worker.suspend()
        server.kill()
        for worker in workers:
            worker.resume()
        wait_until(lambda: all(map(has_exited, workers)), timeout=20)
        assert workers

        server.start()
        assert server.wait_for_job(job)["state"] == "done"
        result = server.get(f"/v1/jobs/{job['id']}/result").successful_json
        assert result["samples"] + len(result["skipped"]) == 150
        assert 0 < result["resumed"] < 150

        assert server.post("/v1/shutdown").status == 200
        assert server.process.wait(30) == 0
        assert not (server.data_directory / "server.json").exists()
