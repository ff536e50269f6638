"""Times the built scripts against the real server: a slider move from curves to result, then each component.

Run `python -m benchmarks.grasshopper [slider | components | proposal]`
with WEBCORE_PYTHON27 and WEBCORE_PYTHON39 set.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ghpython import installation
from tests.ghpython.drawings import build_grid
from tests.ghpython.driver import (
    PYTHON_VERSION_BY_RHINO,
    FakeRhino,
    PlacedComponent,
    build_curve,
    build_point,
)
from tests.server.live_server import LiveServer
from webcore.generators.tangles import tangle

PROPOSAL_THREAD_COUNTS = (600,)
THREAD_COUNTS = (1_000, 10_000)
SEED = 31
POLL_SECONDS = 0.2
"""Between solutions, while a request runs in the background."""

Row = tuple[str, tuple[float, float]]


def measure_moves(
    rhino: FakeRhino, apply_move: Callable[[int], object], components: list[PlacedComponent], move_count: int
) -> tuple[float, float]:
    """Median seconds in the scripts and in the server, leaving out the first move."""
    script_seconds, server_seconds = [], []
    for move in range(move_count + 1):
        apply_move(move)
        rhino.call("pop_request_durations")
        seconds, is_pending, is_blocking = 0.0, True, True
        while is_pending:
            if is_pending := rhino.run_solution():
                is_blocking = False
                time.sleep(POLL_SECONDS)
            seconds += sum(
                rhino.call("get_component_status", component.instance_id)["seconds"]
                for component in components
            )
        levels = [level for component in components for level, _ in component.messages]
        assert "Error" not in levels and components[-1].label, components[-1].messages
        server_seconds.append(sum(rhino.call("pop_request_durations")))
        script_seconds.append(seconds - server_seconds[-1] * is_blocking)
    return statistics.median(script_seconds[1:]), statistics.median(server_seconds[1:])


def build_drawing(thread_count: int, move: int) -> dict[str, list]:
    """Each move redraws every curve."""
    web = tangle(thread_count, SEED)
    nodes = web.nodes * 1e3 * (1 + move / 100)
    return {
        "curves": [build_curve(*ends) for ends in nodes[web.threads]],
        "anchors": [build_point(*node) for node in nodes[web.anchors]],
    }


def benchmark_slider(rhino: FakeRhino, thread_count: int, _: Path) -> Iterator[Row]:
    web = rhino.add_component("Web")
    prediction = rhino.add_component("Predict", web=web.get_output("web"), wait=True)
    times = measure_moves(
        rhino, lambda move: web.set_inputs(**build_drawing(thread_count, move)), [web, prediction], 7
    )
    yield f"Curves, Web, Predict ({prediction.get_item('source')})", times


def benchmark_components(rhino: FakeRhino, thread_count: int, directory: Path) -> Iterator[Row]:
    web = rhino.add_component("Web", **build_drawing(thread_count, 0)).get_output("web")

    def measure_component(
        title: str, apply_move: Callable[[PlacedComponent, int], object] | None = None, **inputs: object
    ) -> Row:
        component = rhino.add_component(title, **inputs)
        rhino.run_solution()
        times = measure_moves(
            rhino, lambda move: (apply_move or _build_resend_action(inputs))(component, move), [component], 2
        )
        rhino.call("delete_component", component.instance_id)
        return title, times

    def build_press_action(name: str) -> Callable[[PlacedComponent, int], object]:
        return lambda component, _: (
            component.set_inputs(**{name: False}),
            rhino.run_solution(),
            component.set_inputs(**{name: True}),
        )

    yield measure_component("Generate", threads=thread_count)
    yield measure_component("Check", **build_drawing(thread_count, 0))
    yield measure_component("Deconstruct", web=web)
    yield measure_component("Add Nodes", original=web)
    yield measure_component("Bake", build_press_action("bake"), web=web)
    yield measure_component(
        "Export", build_press_action("write"), web=web, folder=str(directory), overwrite=True
    )
    yield measure_component("Import", files=str(directory / "Web"))

    # These cache their response, so each move changes an input.
    rope_count = round((thread_count / 2) ** 0.5)
    net = rhino.add_component("Web", curves=build_grid(rope_count, 5000.0), material="nylon", diameter=12)
    net_wire = net.get_output("web")

    def build_change_action(name: str, first_value: float) -> Callable[[PlacedComponent, int], object]:
        return lambda component, move: component.set_inputs(**{name: first_value * (1 + move / 10)})

    test = rhino.add_component("Test", kind="load", pressure=100.0)
    yield measure_component(
        "Simulate",
        lambda _, move: test.set_inputs(pressure=200.0 + move),
        web=net_wire,
        test=test.get_output("test"),
        wait=True,
    )
    yield measure_component("Find Form", build_change_action("prestress", 500.0), web=net_wire)
    yield measure_component("Modes", build_change_action("phase", 0.1), web=net_wire)
    drop = {"mass": "50kg", "drop_height": 500, "at": build_point(2500, 2500, 0), "wait": True}
    yield measure_component("Impact", build_change_action("moment", 0.5), web=net_wire, **drop)
    corners = [build_point(x, y, z) for x in (0, 8000) for y in (0, 6000) for z in (0, 4000)]
    yield measure_component(
        "Installation", build_change_action("diameter", 2.0), anchors=corners, threads=thread_count
    )


def benchmark_proposal(rhino: FakeRhino, thread_count: int, _: Path) -> Iterator[Row]:
    web = rhino.add_component("Generate", family="tangle", threads=thread_count, seed=201)
    proposal = rhino.add_component("Propose", web=web.get_output("web"), wait=True)
    yield "Propose", measure_moves(rhino, lambda move: proposal.set_inputs(balance=move / 4), [proposal], 4)


def _build_resend_action(inputs: dict[str, object]) -> Callable[[PlacedComponent, int], object]:
    return lambda component, _: component.set_inputs(**inputs)


def main(*parts: str) -> None:
    print("| Operation | Threads | Python | Scripts | Server | Total |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name, LiveServer(Path(name) / "data") as server:
        directory = Path(name)
        installation.install_components(directory, 8, server.wait_until_ready().port, components=False)
        benchmarks = {
            "slider": benchmark_slider,
            "components": benchmark_components,
            "proposal": benchmark_proposal,
        }
        for benchmark in [benchmarks[part] for part in parts or benchmarks]:
            for thread_count in PROPOSAL_THREAD_COUNTS if benchmark is benchmark_proposal else THREAD_COUNTS:
                for version in (7, 8):
                    with FakeRhino(version) as rhino:
                        for operation, times in benchmark(
                            rhino.start(directory, [server.port]), thread_count, directory
                        ):
                            cells = " | ".join(f"{1e3 * seconds:.0f} ms" for seconds in (*times, sum(times)))
                            python = PYTHON_VERSION_BY_RHINO[version]
                            print(f"| {operation} | {thread_count:,} | {python} | {cells} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
