"""The components' HTTP client, under this Python."""

import importlib
from pathlib import Path
from unittest.mock import Mock

import pytest

import ghpython
from webcore import __version__


@pytest.fixture
def client(monkeypatch, live_server):
    monkeypatch.syspath_prepend(Path(ghpython.__file__).parent / "scripts")
    return importlib.import_module("runtime.client").Client(live_server.url, "", __version__)


def test_server_closes_connection_after_each_request(client):
    connection = client.connect()
    # The duplicate stays open, as IronPython's socket does after close().
    with connection.sock.dup() as leaked_socket:
        client.send_request(connection, "/v1/health", None, 60)
        leaked_socket.settimeout(60)
        assert leaked_socket.recv(1) == b""


@pytest.mark.parametrize(
    ("error", "expected_message"),
    [
        (TimeoutError("timed out"), "timed out after 5 s"),
        (OSError(10035, "Operation on non-blocking socket would block"), "timed out after 5 s"),
        (OSError(10054, "Connection reset by peer"), "closed the connection without a response"),
    ],
)
def test_send_request_distinguishes_read_timeout_from_stopped_server(client, error, expected_message):
    connection = Mock(getresponse=Mock(side_effect=error))
    with pytest.raises(importlib.import_module("runtime.errors").ComponentError) as raised:
        client.send_request(connection, "/v1/health", None, 5)
    assert expected_message in raised.value.text
