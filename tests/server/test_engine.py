import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from unittest.mock import Mock

import pytest

from server import engine as engine_module
from server.app import create_app
from server.endpoints import Service
from server.engine import Engine, create_request_progress
from server.errors import ApiError
from server.jobs.scheduler import Scheduler
from server.limits import LARGE_BODY_BYTES, MAX_COMPUTING_REQUESTS
from server.routes import ENDPOINTS
from server.settings import Settings
from webcore.errors import Cancelled
from webcore.progress import ignore_progress


@pytest.fixture
def engine(monkeypatch):
    monkeypatch.setattr(engine_module, "gc", Mock())
    return Engine()


@pytest.fixture
def app(engine, tmp_path):
    return create_app(Service(Settings(tmp_path), engine, Scheduler(tmp_path, {}, 1), list), ENDPOINTS)


def test_health_responds_and_other_requests_wait_during_warm_up(engine, app):
    kernel_loaded = threading.Event()
    with ThreadPoolExecutor() as pool:
        pool.submit(engine.warm_up, [("kernel", kernel_loaded.wait)], lambda: "cuda")
        pending_request = pool.submit(app.test_client().post, "/v1/predict", json={})
        health = app.test_client().get("/v1/health").json
        answered_early = pending_request.done()
        kernel_loaded.set()
    assert (health["status"], health["device"], answered_early) == ("warming", None, False)
    assert pending_request.result().json["error"]["field"] == "web"
    health = app.test_client().get("/v1/health").json
    assert (health["status"], health["device"], health["problems"]) == ("ready", "cuda", [])


def test_warm_up_reports_failed_step_and_runs_remaining_steps(engine, app):
    completed_steps = []
    engine.warm_up(
        [("model", lambda: 1 / 0), ("kernel", lambda: completed_steps.append(True))], lambda: "cpu"
    )
    health = app.test_client().get("/v1/health").json
    assert health["problems"] == ["The model did not load: division by zero"]
    assert (health["status"], completed_steps) == ("ready", [True])


def test_server_rejects_work_but_serves_health_at_request_limit(engine, app):
    engine.ready.set()
    with ExitStack() as stack:
        for _ in range(MAX_COMPUTING_REQUESTS):
            stack.enter_context(engine.acquire_request_slot(0, ignore_progress))
        assert app.test_client().post("/v1/predict", json={}).status_code == 429
        assert app.test_client().get("/v1/health").status_code == 200
    assert app.test_client().post("/v1/predict", json={}).status_code == 422


def test_request_slot_serializes_only_large_requests(engine):
    engine.ready.set()
    second_slot = engine.acquire_request_slot(
        LARGE_BODY_BYTES, create_request_progress(is_client_disconnected=lambda: True)
    )
    with (
        engine.acquire_request_slot(LARGE_BODY_BYTES, ignore_progress),
        engine.acquire_request_slot(100, ignore_progress),
        pytest.raises(Cancelled),
    ):
        second_slot.__enter__()


def test_request_progress_suggests_job_after_timeout(monkeypatch):
    monkeypatch.setattr(engine_module, "MAX_REQUEST_SECONDS", -1)
    with pytest.raises(ApiError, match="Submit it as a job"):
        create_request_progress(lambda: False)("Simulating", 0, 1)
