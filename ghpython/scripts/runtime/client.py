"""HTTP client. It bypasses proxies, which would intercept loopback requests."""

import json
import re
import socket
import sys
from typing import Any

from runtime.encoding import encode_json
from runtime.errors import ComponentError

if sys.version_info >= (3,):
    import http.client as httplib
else:
    import httplib

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 8473
ADDRESS_PATTERN = re.compile(r"(?:(https?)://)?([A-Za-z0-9._-]+)(?::([0-9]{1,5}))?/?$")
# Windows takes two seconds to refuse a connection.
LOCAL_CONNECT_TIMEOUT_SECONDS = 0.4
REMOTE_CONNECT_TIMEOUT_SECONDS = 3.0
RESPONSE_TIMEOUT_SECONDS = 120.0
# Mono reports a read timeout as WSAEWOULDBLOCK, for which IronPython raises a plain socket.error.
MONO_TIMEOUT_ERRNO = 10035


class Client(object):
    def __init__(self, address, token, version):
        # type: (str, str, str) -> None
        address = address.strip()
        match = ADDRESS_PATTERN.match(LOOPBACK + ":" + address if address.isdigit() else address)
        if match is None or int(match.group(3) or 0) > 65535:
            raise ComponentError("'%s' is not an address. Write it as host:port." % address)
        if not re.match(r"[!-~]*$", token.strip()):
            raise ComponentError("The token must be printable ASCII, with no spaces.")
        scheme, host, port = match.groups()
        self.secure = scheme == "https"
        # On Windows, localhost tries IPv6 first and costs a second or two a request.
        self.host = LOOPBACK if host.lower() == "localhost" else str(host)
        self.port = int(port or (443 if self.secure else DEFAULT_PORT))
        self.address = "%s://%s:%d" % (scheme or "http", self.host, self.port)
        # IronPython's close() leaves the socket open until garbage collection, so the server must close it.
        self.headers = {"Content-Type": "application/json", "Connection": "close", "Webcore-Client": version}
        if token.strip():
            self.headers["Authorization"] = "Bearer " + str(token.strip())

    def connect(self):
        # type: () -> Any
        timeout = LOCAL_CONNECT_TIMEOUT_SECONDS if self.host == LOOPBACK else REMOTE_CONNECT_TIMEOUT_SECONDS
        connection_class = httplib.HTTPSConnection if self.secure else httplib.HTTPConnection
        connection = connection_class(self.host, self.port, timeout=timeout)
        try:
            connection.connect()
        except EnvironmentError:
            raise self.build_unreachable_error()
        return connection

    def build_unreachable_error(self):
        # type: () -> ComponentError
        return ComponentError("The Webcore server is not running at %s." % self.address, "unreachable")

    def send_request(self, connection, path, text, timeout):
        # type: (Any, str, str | None, float | None) -> bytes
        """POST `text`, or GET if it is None. `timeout` is in seconds."""
        try:
            connection.sock.settimeout(timeout)
            method, body = ("GET", None) if text is None else ("POST", text.encode("utf-8"))
            connection.request(method, str(path), body, self.headers)
            response = connection.getresponse()
            content = response.read()
        except (EnvironmentError, httplib.HTTPException) as error:
            if isinstance(error, socket.timeout) or error.args[:1] == (MONO_TIMEOUT_ERRNO,):
                raise ComponentError("The server at %s timed out after %d s." % (self.address, timeout or 0))
            raise ComponentError(
                "The server at %s closed the connection without a response." % self.address, "dropped"
            )
        finally:
            connection.close()
        if response.status >= 300:
            error = self.parse_response(content).get("error")
            if not isinstance(error, dict) or "message" not in error:
                raise self.build_port_conflict_error()
            raise ComponentError(error["message"], error.get("code", ""))
        return content

    def parse_response(self, content):
        # type: (bytes) -> dict[str, Any]
        try:
            body = json.loads(content.decode("utf-8"))
        except ValueError:
            raise self.build_port_conflict_error()
        if not isinstance(body, dict):
            raise self.build_port_conflict_error()
        return body

    def build_port_conflict_error(self):
        # type: () -> ComponentError
        return ComponentError(
            "Another program answers at %s. Give the Server component another port." % self.address
        )

    def download(self, path):
        # type: (str) -> bytes
        return self.send_request(self.connect(), path, None, RESPONSE_TIMEOUT_SECONDS)

    def get(self, path):
        # type: (str) -> dict[str, Any]
        return self.parse_response(self.download(path))

    def post(self, path, body):
        # type: (str, Any) -> dict[str, Any]
        text = encode_json(body)
        return self.parse_response(self.send_request(self.connect(), path, text, RESPONSE_TIMEOUT_SECONDS))
