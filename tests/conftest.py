from pathlib import Path

import pytest

from tests.browser import browser  # noqa: F401
from tests.server.live_server import live_server  # noqa: F401
from webcore.cli.main import run_command

SHARED_DIRECTORY = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The directory of public data files, which cannot be redistributed with the project."""
    if not SHARED_DIRECTORY.is_dir():
        pytest.skip("the shared directory does not exist")
    return SHARED_DIRECTORY


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and returns its exit status, stdout and stderr."""

    def invoke_cli(*arguments):
        status = run_command([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return invoke_cli
