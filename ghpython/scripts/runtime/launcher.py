"""Starts the installed server without a console window."""

import json
import os
import time
from typing import Any

import scriptcontext  # pyright: ignore[reportMissingImports]
from Grasshopper import Folders

from runtime.client import LOOPBACK, Client
from runtime.errors import ComponentError, ResultPending
from runtime.stubs import Process

STARTUP_TIMEOUT_SECONDS = 120
PORT_IN_USE_EXIT_CODE = 3
# IronPython ignores the connection timeout, so a connection failure is cached for other components.
CONNECTION_FAILURE_TTL_SECONDS = 0.3
INSTALL_HINT = "Run the Webcore installer, or `webcore grasshopper install`."


def read_installation():
    # type: () -> dict[str, Any]
    """Return the record of `webcore grasshopper install`, or {} if there is none."""
    for directory in Folders.UserObjectFolders:
        path = os.path.join(directory, "Webcore", "webcore.json")
        if os.path.isfile(path):
            with open(path) as stream:
                try:
                    record = json.loads(stream.read())
                except ValueError:
                    raise ComponentError("%s is damaged. %s" % (path, INSTALL_HINT))
            if record.get("version") != 1:
                raise ComponentError(
                    "This component is older than the installed Webcore. Place it again from the tab."
                )
            return record
    return {}


def get_launch_record(client):
    # type: (Client) -> dict[str, Any]
    return scriptcontext.sticky.setdefault("webcore.launch." + client.address, {})


def get_health(client):
    # type: (Client) -> dict[str, Any]
    failure_key = "webcore.refused." + client.address
    if 0 <= time.time() - scriptcontext.sticky.get(failure_key, 0.0) < CONNECTION_FAILURE_TTL_SECONDS:
        raise client.build_unreachable_error()
    try:
        health = client.get("/v1/health")
    except ComponentError as error:
        # During shutdown the server accepts a connection and then closes it.
        if error.code not in ("unreachable", "dropped"):
            raise
        scriptcontext.sticky[failure_key] = time.time()
        raise client.build_unreachable_error()
    if health.get("name") != "webcore":
        raise client.build_port_conflict_error()
    get_launch_record(client)["answered"] = True
    return health


def start_hidden_process(program, arguments):
    # type: (str, str) -> Process
    import clr  # pyright: ignore[reportMissingImports]

    # Rhino 8's .NET keeps these classes in an assembly of their own. Rhino 7's may have none of that name.
    try:
        clr.AddReference("System.Diagnostics.Process")
    except Exception:
        pass
    from System.Diagnostics import Process as SystemProcess
    from System.Diagnostics import ProcessStartInfo

    options = ProcessStartInfo(program, arguments)
    options.UseShellExecute = False
    options.CreateNoWindow = True
    return SystemProcess.Start(options)


def start_server(client):
    # type: (Client) -> Process
    python = read_installation().get("python", "")
    if not os.path.isfile(python):
        raise ComponentError(
            "The Webcore server is not running at %s, and is not installed. %s"
            % (client.address, INSTALL_HINT)
        )
    try:
        # -E and -P exclude Rhino's PYTHON* variables and working directory.
        return start_hidden_process(python, "-E -P -m server --port %d" % client.port)
    except Exception:
        raise ComponentError("%s could not be started. %s" % (python, INSTALL_HINT))


def ensure_server_running(client, explicit=False):
    # type: (Client, bool) -> ResultPending
    """Start the server. Unless `explicit`, only once per session, so a stopped server stays stopped."""
    message_prefix = "The Webcore server is not running at %s. " % client.address
    if client.host != LOOPBACK:
        raise ComponentError(message_prefix + "Start it on that machine, or check the address.")
    record = get_launch_record(client)
    previous_process = record.get("process")  # type: Process | None
    is_starting = previous_process is not None and "answered" not in record and not previous_process.HasExited
    if not record or (explicit and not is_starting):
        process = start_server(client)
        record.clear()
        record.update(process=process, started=time.time())
    if "answered" in record:
        raise ComponentError(message_prefix + "Press start on a Server component.")
    server_process = record["process"]  # type: Process
    if server_process.HasExited and server_process.ExitCode == PORT_IN_USE_EXIT_CODE:
        raise ComponentError(
            message_prefix + "Its port is taken, or a Webcore server runs on another port. Check the address."
        )
    if server_process.HasExited or time.time() - record["started"] > STARTUP_TIMEOUT_SECONDS:
        raise ComponentError(message_prefix + "It failed to start. " + INSTALL_HINT)
    return ResultPending("The Webcore server is starting.", "Starting")
