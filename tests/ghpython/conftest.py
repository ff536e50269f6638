import json
import socket

import pytest

from tests.ghpython.driver import FakeRhino, find_python


@pytest.fixture(scope="session", params=[7, 8], ids=["rhino7", "rhino8"])
def rhino_process(request, tmp_path_factory):
    if find_python(request.param) is None:
        pytest.skip("set WEBCORE_PYTHON27 to run the components as Rhino 7 would")
    environment = {"WEBCORE_DATA": str(tmp_path_factory.mktemp("started server"))}
    with FakeRhino(request.param, environment) as process:
        yield process


@pytest.fixture
def user_object_directory(tmp_path):
    return tmp_path / "Пользователь Иван" / "UserObjects"


@pytest.fixture
def start_rhino(rhino_process, user_object_directory):
    """Starts a session whose components use the given port, and cannot start a server."""

    def start(port, *other_ports, **document):
        (user_object_directory / "Webcore").mkdir(parents=True, exist_ok=True)
        record = {"version": 1, "python": "", "port": port, "files": []}
        (user_object_directory / "Webcore" / "webcore.json").write_text(json.dumps(record), "ascii")
        return rhino_process.start(user_object_directory, [port, *other_ports], **document)

    return start


@pytest.fixture
def rhino(start_rhino, live_server):
    return start_rhino(live_server.port)


@pytest.fixture
def closed_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]
