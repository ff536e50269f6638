"""Component behaviour when the server is stopped, incompatible or starting."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ghpython import bundle, installation
from ghpython.registry import COMPONENTS
from server.settings import DEFAULT_PORT
from tests.ghpython import driver
from tests.ghpython.drawings import build_grid
from tests.server.live_server import LiveServer, wait_until
from webcore import __version__

TOKEN = "a-token-of-this-test"


def test_bundled_default_port_matches_server():
    assert f"\nDEFAULT_PORT = {DEFAULT_PORT}\n" in bundle.bundle_script(COMPONENTS[0])


def test_components_do_not_fail_without_inputs(rhino):
    components = {component: rhino.add_component(component.title) for component in COMPONENTS}
    rhino.solve()
    for component, instance in components.items():
        required = [port.name for port in component.inputs if port.required]
        if required:
            assert instance.messages == [("Warning", f"Input '{required[0]}' needs a wire.")]
        elif component.title == "Check":
            assert instance.warnings_and_errors == ["Input 'curves' or 'web' needs a wire."]
        elif component.title == "Installation":
            assert instance.warnings_and_errors == ["Input 'anchors' or 'surface' needs a wire."]
        else:
            assert instance.warnings_and_errors == []
            assert instance[component.outputs[0].name]


def test_components_report_one_error_when_server_is_stopped(rhino, start_rhino, closed_port):
    web = rhino.add_component("Web", curves=build_grid())
    rhino.solve()
    wire = web.get_item("web")
    start_rhino(closed_port)
    components = [rhino.add_component("Web", curves=build_grid()), rhino.add_component("Server")]
    components += [
        rhino.add_component(title, web=wire) for title in ("Predict", "Simulate", "Inspect", "Optimize")
    ]
    rhino.solve()
    for component in components:
        assert component.error.startswith(
            f"The Webcore server is not running at http://127.0.0.1:{closed_port}"
        )


def test_connection_failure_is_cached_across_components(start_rhino, closed_port):
    rhino = start_rhino(closed_port)
    components = [rhino.add_component("Material") for _ in range(8)]
    rhino.solve()
    connection_count = rhino.call("get_connection_count")
    assert connection_count < len(components)
    assert all("not running" in component.error for component in components)
    rhino.call("advance_clock", 1)
    rhino.call("recompute")
    rhino.solve()
    assert rhino.call("get_connection_count") > connection_count


def test_server_component_sets_address_of_siblings(start_rhino, live_server, closed_port):
    rhino = start_rhino(closed_port, live_server.port)
    web = rhino.add_component("Web", curves=build_grid())
    server = rhino.add_component("Server", address=f"localhost:{live_server.port}")
    rhino.solve()
    assert (server.get_item("ready"), web.warnings_and_errors, len(web["web"])) == (True, [], 1)
    server.set_inputs(address=float(closed_port))
    rhino.solve()
    assert "not running" in web.error
    server.set_inputs(address="not an address")
    rhino.solve()
    assert "Write it as host:port" in web.error


def test_version_mismatch_error_says_what_to_update(rhino, monkeypatch):
    extract_script = driver.extract_script
    monkeypatch.setattr(
        driver,
        "extract_script",
        lambda *arguments: extract_script(*arguments).replace(f"'{__version__}'", "'99.0.0'"),
    )
    components = [rhino.add_component("Server"), rhino.add_component("Web", curves=build_grid())]
    rhino.solve()
    for component in components:
        assert "99.0" in component.error
        assert "update" in component.error.lower()


@pytest.mark.parametrize("content", [b"<html>", b"[]", b'{"name": "other"}'])
def test_port_conflict_is_reported_for_foreign_response(start_rhino, content):
    class OtherHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + content)

    with HTTPServer(("127.0.0.1", 0), OtherHandler) as other_server:
        threading.Thread(target=other_server.handle_request, daemon=True).start()
        rhino = start_rhino(other_server.server_port)
        web = rhino.add_component("Web", curves=build_grid())
        rhino.solve()
    assert "Another program answers" in web.error


def test_server_component_reports_not_running_when_server_stops_after_health_check(start_rhino):
    class StoppingHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/v1/health":
                self.wfile.write(b'HTTP/1.0 200 OK\r\n\r\n{"name": "webcore", "status": "ready"}')

    with HTTPServer(("127.0.0.1", 0), StoppingHandler) as stopping_server:
        threading.Thread(target=stopping_server.serve_forever, daemon=True).start()
        try:
            rhino = start_rhino(stopping_server.server_port)
            server = rhino.add_component("Server")
            rhino.solve()
        finally:
            stopping_server.shutdown()
    assert "not running" in server.error
    assert "Press start" in server.error


@pytest.fixture(scope="module")
def token_server(tmp_path_factory):
    with LiveServer(tmp_path_factory.mktemp("guarded"), token=TOKEN) as server:
        yield server


def test_server_component_requires_and_sends_token(start_rhino, token_server):
    rhino = start_rhino(token_server.port)
    server = rhino.add_component("Server")
    rhino.solve()
    assert "token" in server.error
    server.set_inputs(token=TOKEN + "\n")
    rhino.run_solution()
    assert server.warnings_and_errors == []
    assert server.label in ("Ready", "Warming up")


def test_server_component_starts_stops_and_restarts_installed_server(
    rhino_process, user_object_directory, closed_port
):
    installation.install_components(
        user_object_directory, rhino_process.version, port=closed_port, components=False
    )
    rhino = rhino_process.start(user_object_directory, [closed_port])
    server, web = rhino.add_component("Server"), rhino.add_component("Web", curves=build_grid())
    try:
        assert rhino.run_solution()
        assert (server.label, web.label, web.warnings_and_errors) == ("Starting", "Starting", [])
        rhino.solve(until=lambda: server.label != "Starting")
        assert server.label in ("Ready", "Warming up")
        server.press_button("stop")
        rhino.solve()
        assert "Press start" in server.error
        wait_until(lambda: rhino.call("count_running_processes") == 0)
        server.press_button("start")
        assert server.label == "Starting"
    finally:
        assert rhino.call("kill_processes") == 2


def test_server_component_reports_corrupt_or_newer_installation(
    start_rhino, closed_port, user_object_directory
):
    rhino = start_rhino(closed_port)
    for content, expected_message in (
        ("{", "is damaged"),
        (json.dumps({"version": 2}), "older than the installed"),
    ):
        (user_object_directory / "Webcore" / "webcore.json").write_text(content, "ascii")
        server = rhino.add_component("Server")
        rhino.solve()
        assert expected_message in server.error
        rhino.call("delete_component", server.instance_id)
