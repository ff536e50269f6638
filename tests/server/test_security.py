"""Security checks through Flask's test client; no test listens on a socket."""

import base64
import socket

import pytest

from server import security
from server.app import create_app
from server.endpoints import Service
from server.engine import Engine
from server.jobs.scheduler import Scheduler
from server.routes import ENDPOINTS
from server.settings import Settings
from webcore import __version__
from webcore.errors import InputError

TOKEN = "correct-horse-battery"
AUTH_HEADERS = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
def shutdown_calls():
    return []


@pytest.fixture
def create_client(tmp_path, shutdown_calls):
    def create(**settings):
        jobs = Scheduler(tmp_path, {}, 1)
        service = Service(Settings(tmp_path, **settings), Engine(), jobs, lambda: shutdown_calls.append(True))
        return create_app(service, ENDPOINTS).test_client()

    return create


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.com"},
        {"Origin": "null"},
        {"Origin": "http://localhost:9000"},
        {"Origin": "http://localhost.example.com"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"},
        {"Host": "example.com:8473", "Origin": "http://example.com:8473"},
        {"Host": "127.0.0.1.example.com"},
        {"Host": "localhost@example.com"},
        {"Host": "192.0.2.1"},
    ],
)
def test_foreign_origin_or_host_is_rejected(create_client, shutdown_calls, headers):
    response = create_client().post("/v1/shutdown", headers=headers)
    assert (response.status_code, response.json["error"]["code"], shutdown_calls) == (403, "forbidden", [])
    assert "Access-Control-Allow-Origin" not in response.headers


@pytest.mark.parametrize("host", ["127.0.0.1:8473", "LocalHost:8473", "[::1]:8473"])
def test_same_origin_request_is_accepted(create_client, shutdown_calls, host):
    response = create_client().post("/v1/shutdown", headers={"Host": host, "Origin": f"http://{host}"})
    assert (response.status_code, shutdown_calls) == (200, [True])


@pytest.mark.parametrize(
    "settings",
    [
        {"host": "0.0.0.0"},
        {"host": "::"},
        {"host": ""},
        {"host": "192.0.2.1"},
        {"host": "workstation"},
        {"host_names": ("proxy.example.com",)},
        {"host": "0.0.0.0", "token": "short"},
    ],
)
def test_settings_require_valid_token_for_remote_access(tmp_path, settings):
    with pytest.raises(InputError, match="token"):
        Settings(tmp_path, **settings)


def test_all_routes_except_hops_descriptions_require_token(create_client):
    client = create_client(host="0.0.0.0", token=TOKEN)
    statuses = {}
    for rule in client.application.url_map.iter_rules():
        values = {"job_id": "optimize-" + "0" * 16, "name": "predict"}
        path = rule.build({name: values[name] for name in rule.arguments})[1]
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            statuses[method, path] = client.open(path, method=method).status_code
    assert statuses.pop(("GET", "/hops/predict")) == 200
    assert set(statuses.values()) == {401}


def test_token_is_accepted_as_bearer_password_or_hops_key(create_client):
    client = create_client(token=TOKEN)
    password = base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
    for headers in (AUTH_HEADERS, {"Authorization": f"Basic {password}"}, {"RhinoComputeKey": TOKEN}):
        assert client.get("/v1/health", headers=headers).status_code == 200
    for wrong_token in (TOKEN[:-1], TOKEN + "x", "caf\xe9", ""):
        assert client.get("/v1/health", headers={"Authorization": f"Bearer {wrong_token}"}).status_code == 401


def test_token_accepts_punctuation(create_client):
    token = 'a=b,c="d";e\\f+ghijklm=='
    assert (
        create_client(token=token).get("/v1/health", headers={"Authorization": f"Bearer {token}"}).status_code
        == 200
    )


def test_remote_server_accepts_only_its_host_names(create_client):
    client = create_client(host="0.0.0.0", token=TOKEN, host_names=("GPU.example.com",))

    def get_status(host):
        return client.get("/v1/health", headers=AUTH_HEADERS | {"Host": f"{host}:8473"}).status_code

    assert [get_status(host) for host in ("192.0.2.1", socket.gethostname(), "gpu.example.com")] == [200] * 3
    assert get_status("example.com") == 403


def test_version_error_names_side_to_update(create_client, monkeypatch):
    monkeypatch.setattr(security, "MIN_CLIENT_VERSION", (0, 1))
    client = create_client()

    def get_with_version(version, path="/v1/jobs"):
        return client.get(path, headers={"Webcore-Client": version})

    assert get_with_version(__version__).status_code == 200
    assert "Replace it" in get_with_version("0.0.9").json["error"]["message"]
    assert "Update Webcore" in get_with_version("99.0.0").json["error"]["message"]
    assert get_with_version("latest").status_code == 409
    assert get_with_version("99.0.0", "/v1/health").json["version"] == __version__
