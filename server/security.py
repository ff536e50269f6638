"""Request checks: host, origin, token and client version."""

import hmac
import ipaddress
import re
import socket

from flask import Request

from server.errors import ApiError
from server.settings import Settings, is_loopback
from webcore import __version__

CLIENT_HEADER = "Webcore-Client"
MIN_CLIENT_VERSION = (0, 1)

_HOST_PATTERN = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::\d+)?")
_VERSION_PATTERN = re.compile(r"(\d{1,6})\.(\d{1,6})(?:\.\S*)?")


def check_host(request: Request, settings: Settings) -> None:
    """Prevent DNS rebinding: the browser sends the page's host name even if it resolves to 127.0.0.1."""
    match = _HOST_PATTERN.fullmatch(request.headers.get("Host", "").lower())
    if match is None or not _is_allowed_host(match[1] or match[2], settings):
        raise ApiError(
            "forbidden",
            "This server does not answer to that host name. "
            "Use its numeric address, or start it with --host-name.",
        )


def _is_allowed_host(name: str, settings: Settings) -> bool:
    if is_loopback(name) or name in (host_name.lower() for host_name in settings.host_names):
        return True
    if not settings.is_remote_accessible:
        return False
    try:
        ipaddress.ip_address(name)
    except ValueError:
        machine_name = socket.gethostname().lower()
        return name in (settings.host.lower(), machine_name, f"{machine_name}.local")
    return True


def check_origin(request: Request) -> None:
    origin = request.headers.get("Origin")
    host = request.headers.get("Host")
    is_cross_origin = origin is not None and origin not in (f"http://{host}", f"https://{host}")
    # Images, scripts and frames are fetched with no Origin. A plain link to the page stays allowed.
    is_embedded = (
        request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        and request.headers.get("Sec-Fetch-Dest") != "document"
    )
    if is_cross_origin or is_embedded:
        raise ApiError("forbidden", "Web pages from other sites may not use this server.")


def check_token(request: Request, settings: Settings) -> None:
    if settings.token is None:
        return
    token = _get_request_token(request)
    if not hmac.compare_digest(token.encode(), settings.token.encode()):
        cause = "That token is wrong." if token else "This server needs its token."
        raise ApiError("unauthorized", f"{cause} Ask whoever started the server for it.")


def _get_request_token(request: Request) -> str:
    """Programs send a bearer token, browsers a password, and Hops its API key."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    credentials = request.authorization
    return (credentials and credentials.password) or request.headers.get("RhinoComputeKey", "")


def check_client_version(request: Request) -> None:
    """Saved definitions embed their scripts, so a client can be older than the server."""
    client_version = request.headers.get(CLIENT_HEADER)
    if client_version is None:
        return
    client_release = _parse_release(client_version)
    if client_release < MIN_CLIENT_VERSION:
        raise ApiError(
            "version",
            f"This component ({client_version}) is too old for the server ({__version__}). "
            "Replace it with a fresh one from the Webcore tab.",
        )
    if client_release > _parse_release(__version__):
        raise ApiError(
            "version",
            f"This component ({client_version}) is newer than the server ({__version__}). "
            "Update Webcore, then restart the server.",
        )


def _parse_release(version: str) -> tuple[int, int]:
    match = _VERSION_PATTERN.fullmatch(version)
    if match is None:
        raise ApiError("version", f"{CLIENT_HEADER} must be a version such as {__version__}.")
    return int(match[1]), int(match[2])
