"""Options and exit statuses of `python -m server`."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import App, CycloptsError, Parameter
from platformdirs import user_data_path

from server.instance import AlreadyRunningError
from server.settings import DEFAULT_HOST, DEFAULT_PORT, Settings
from webcore import __version__
from webcore.devices import DEVICE_VARIABLE, Device, resolve_device
from webcore.errors import InputError

EXIT_BAD_INPUT = 2
EXIT_ALREADY_RUNNING = 3

app = App(
    name="python -m server",
    version=__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_none",
)


@app.default
def start_server(
    *,
    port: int = DEFAULT_PORT,
    data: Annotated[Path | None, Parameter(env_var="WEBCORE_DATA")] = None,
    host: str = DEFAULT_HOST,
    token: Annotated[str | None, Parameter(env_var="WEBCORE_TOKEN")] = None,
    host_name: tuple[str, ...] = (),
    threads: int | None = None,
    device: Device = "auto",
) -> None:
    """Serve Webcore to Grasshopper, Hops and your own programs.

    Parameters
    ----------
    port
        The port to listen on. 0 selects a free port.
    data
        The directory for jobs and logs. Default: your account's application data.
    host
        The address to listen on. A non-loopback address requires a token.
    token
        A secret that every client must send. Prefer the variable: other users can read a command line.
    host_name
        An additional host name that clients use for this machine. May be repeated.
    threads
        CPU threads for one request or job. Default: all.
    device
        Where requests and jobs compute. Work that a GPU cannot run goes to the CPU.
    """
    settings = Settings(
        data_directory=(data or user_data_path("Webcore", appauthor=False)).expanduser().resolve(),
        host=host,
        port=port,
        token=token or None,
        host_names=host_name,
        worker_count=(os.cpu_count() or 1) if threads is None else threads,
    )
    os.environ[DEVICE_VARIABLE] = resolve_device(device)
    if threads is not None:
        # PyTorch reads this variable on import, in this process and in the workers.
        os.environ["OMP_NUM_THREADS"] = str(threads)
    from server.lifecycle import run_server

    run_server(settings, _print_message)


def run_command(arguments: Sequence[str]) -> int:
    try:
        app(list(arguments), exit_on_error=False, print_error=False)
    except (CycloptsError, InputError) as error:
        return _report_error(error, EXIT_BAD_INPUT)
    except AlreadyRunningError as error:
        return _report_error(error, EXIT_ALREADY_RUNNING)
    except OSError as error:
        return _report_error(error, 1)
    return 0


def _report_error(error: Exception, exit_status: int) -> int:
    _print_message(f"webcore: {error}")
    return exit_status


def _print_message(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
