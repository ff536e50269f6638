"""Clients that never close their connections."""

from contextlib import ExitStack, closing

import pytest

from server.listener import MAX_CONNECTIONS


def send_health_request(connection):
    connection.request("GET", "/v1/health")
    response = connection.getresponse()
    response.read()
    return response.status


@pytest.mark.parametrize("sends_request", [True, False])
def test_server_answers_when_idle_connections_exceed_limit(live_server, sends_request):
    with ExitStack() as stack:

        def open_connection():
            connection = stack.enter_context(closing(live_server.connect()))
            # Below the 120 s after which waitress closes an idle connection itself.
            connection.timeout = 60
            connection.connect()
            return connection

        active_connection = open_connection()
        for _ in range(MAX_CONNECTIONS + 20):
            connection = open_connection()
            if sends_request:
                assert send_health_request(connection) == 200
            assert send_health_request(active_connection) == 200
        assert send_health_request(open_connection()) == 200
