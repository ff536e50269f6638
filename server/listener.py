"""Waitress configuration."""

import socket
from collections.abc import Iterable
from typing import Any

from flask import Flask
from waitress.channel import HTTPChannel
from waitress.server import create_server
from waitress.task import ErrorTask

from server.errors import ErrorDetail, ErrorResponse, build_error_detail
from server.limits import MAX_BODY_BYTES, MAX_COMPUTING_REQUESTS, build_body_too_large_error

RESERVED_THREAD_COUNT = 8
MAX_BUFFER_BYTES = 4 * 2**20
MAX_CONNECTIONS = 160
"""Waitress accepts no connection beyond this. macOS allows a process 256 file descriptors."""
MAX_IDLE_CONNECTIONS = 64


class _JsonErrorTask(ErrorTask):
    """Sends JSON, not plain text, for requests that waitress rejects before they reach the application."""

    def execute(self) -> None:
        error = self.request.error
        if error.code == 413:
            error_detail = build_error_detail(build_body_too_large_error())
        else:
            error_detail = ErrorDetail(
                code="internal" if error.code == 500 else "invalid", message=f"{error.reason}."
            )
        body = ErrorResponse(error=error_detail).model_dump_json().encode()
        self.status = f"{error.code} {error.reason}"
        self.response_headers.append(("Content-Type", "application/json"))
        self.set_close_on_finish()
        self.content_length = len(body)
        self.write(body)


class _Channel(HTTPChannel):
    error_task_class = _JsonErrorTask

    def __init__(self, server: Any, *arguments: Any, **options: Any) -> None:
        _close_excess_idle_channels(server.active_channels.values())
        super().__init__(server, *arguments, **options)


def _close_excess_idle_channels(channels: Iterable[HTTPChannel]) -> None:
    """Closes the least recently active, so that a client that never closes cannot reach MAX_CONNECTIONS."""
    idle_channels = [channel for channel in channels if not (channel.requests or channel.writable())]
    idle_channels.sort(key=lambda channel: channel.last_activity, reverse=True)
    for channel in idle_channels[MAX_IDLE_CONNECTIONS:]:
        channel.will_close = True


def create_http_server(app: Flask, listener: socket.socket) -> Any:
    server = create_server(
        app,
        sockets=[listener],
        ident="Webcore",
        threads=MAX_COMPUTING_REQUESTS + RESERVED_THREAD_COUNT,
        connection_limit=MAX_CONNECTIONS,
        max_request_body_size=MAX_BODY_BYTES + 1,
        inbuf_overflow=MAX_BUFFER_BYTES,
        outbuf_overflow=MAX_BUFFER_BYTES,
        recv_bytes=2**18,
        # Lookahead lets waitress detect a client disconnect.
        channel_request_lookahead=1,
        log_socket_errors=False,
    )
    server.channel_class = _Channel
    return server
