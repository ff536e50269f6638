"""Exclusive use of a data directory and a port by one server process."""

import errno
import http.client
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from server.settings import Settings
from webcore import __version__
from webcore.errors import InputError, WebcoreError
from webcore.storage import write_atomically

ADDRESS_FILE = "server.json"


class AlreadyRunningError(WebcoreError):
    """The data directory or the port is in use."""


class ServerAddress(BaseModel):
    """server.json: the address of the server that holds the data directory's lock."""

    url: str
    pid: int
    webcore: str = __version__

    @classmethod
    def from_directory(cls, directory: Path) -> ServerAddress | None:
        try:
            return cls.model_validate_json((directory / ADDRESS_FILE).read_bytes())
        except OSError, ValueError:
            return None


@contextmanager
def acquire_instance_lock(settings: Settings) -> Iterator[tuple[socket.socket, ServerAddress]]:
    """The operating system releases the lock and the port when the process exits or is killed."""
    settings.data_directory.mkdir(parents=True, exist_ok=True, mode=0o700)
    lock = FileLock(settings.data_directory / "server.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        running_address = ServerAddress.from_directory(settings.data_directory)
        location = f" at {running_address.url} (process {running_address.pid})" if running_address else ""
        raise AlreadyRunningError(
            f"Webcore is already running{location} with the data directory {settings.data_directory}. "
            "Use that one, or give this one its own --data and --port."
        ) from None
    address_path = settings.data_directory / ADDRESS_FILE
    try:
        address_path.unlink(missing_ok=True)
        with _create_listener(settings) as listener:
            host = _get_local_address(settings.host)
            port = listener.getsockname()[1]
            address = ServerAddress(
                url=f"http://{f'[{host}]' if ':' in host else host}:{port}", pid=os.getpid()
            )
            # The server must start on a full disk, because old jobs are deleted through it.
            with suppress(OSError):
                write_atomically(address_path, address.model_dump_json())
            yield listener, address
    finally:
        address_path.unlink(missing_ok=True)
        lock.release()


def _create_listener(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            reason = error.strerror or error
            raise InputError(f"Cannot listen on {settings.host} port {settings.port}: {reason}.") from None
    version = _query_webcore_version(_get_local_address(settings.host), settings.port)
    if version is None:
        raise AlreadyRunningError(
            f"Another program is using port {settings.port}. Choose another with --port."
        )
    raise AlreadyRunningError(
        f"Webcore {version} is already running on port {settings.port}. "
        "Use that one, or choose another with --port."
    )


def _get_local_address(host: str) -> str:
    return {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)


def _query_webcore_version(host: str, port: int) -> str | None:
    connection = http.client.HTTPConnection(host, port, timeout=2)
    try:
        connection.request("GET", "/v1/health")
        return connection.getresponse().getheader("Webcore-Version")
    except OSError, http.client.HTTPException:
        return None
    finally:
        connection.close()
