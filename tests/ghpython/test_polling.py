"""Long requests do not block the canvas, can be cancelled and recovered, and never show stale results."""

import pytest

from tests.ghpython.driver import build_point, parse_web_wire
from tests.server.live_server import wait_until
from webcore.operations.simulation import simulate


@pytest.fixture
def slow_web(rhino):
    """It takes far longer to simulate than any test here waits."""
    generator = rhino.add_component("Generate", threads=30_000, seed=rhino.version)
    rhino.solve()
    return generator.get_item("web")


def list_job_states(live_server, kind):
    return [
        job["state"] for job in live_server.get("/v1/jobs").successful_json["jobs"] if job["kind"] == kind
    ]


def is_idle(live_server, kind):
    return {"queued", "running"}.isdisjoint(list_job_states(live_server, kind))


def test_simulate_clears_outputs_while_request_is_pending(rhino, slow_web):
    small_web = rhino.add_component("Generate", threads=60).get_output("web")
    result = rhino.add_component("Simulate", web=small_web)
    rhino.solve()
    first_strength = result.get_item("strength")
    result.set_inputs(web=slow_web)
    assert rhino.run_solution()
    assert (result["strength"], result["report"], result.warnings_and_errors) == ([], [], [])
    assert result.label.startswith("Working")
    result.set_inputs(web=small_web)
    rhino.solve()
    assert result.get_item("strength") == first_strength


def test_long_simulation_becomes_recoverable_cancellable_job(rhino, live_server, slow_web):
    rhino.add_component("Simulate", web=slow_web)
    rhino.run_solution()
    assert is_idle(live_server, "simulate")
    rhino.call("advance_clock", 10)
    rhino.run_solution()
    assert not is_idle(live_server, "simulate")
    reopened = rhino.restart().add_component("Simulate", web=slow_web)
    assert rhino.run_solution()
    assert reopened.label.endswith("%")
    reopened.set_inputs(run=False)
    rhino.solve()
    assert reopened.label == "Off"
    wait_until(lambda: is_idle(live_server, "simulate"), 60)
    assert list_job_states(live_server, "simulate")[0] == "cancelled"


def test_simulate_returns_result_of_job_from_previous_session(rhino, live_server):
    generator = rhino.add_component("Generate", threads=60, seed=77)
    rhino.solve()
    wire = generator.get_item("web")
    live_server.wait_for_job(
        live_server.post(
            "/v1/jobs/simulate", {"webs": [wire.partition("\n")[2]], "details": True}
        ).successful_json
    )
    result = rhino.add_component("Simulate", web=wire)
    rhino.call("pop_request_durations")
    assert not rhino.run_solution()
    assert len(rhino.call("pop_request_durations")) == 4, "health, the look-up, the status and the result"
    assert result.get_item("strength") == pytest.approx(simulate(parse_web_wire(wire)).summary.strength)


def test_escape_key_cancels_blocking_request(rhino, slow_web):
    result = rhino.add_component(
        "Predict", web=slow_web, test=rhino.add_component("Test", kind="grip").get_output("test"), wait=True
    )
    rhino.call("hold_escape")
    assert not rhino.run_solution()
    assert result.error == "Stopped with Escape."


def test_export_continues_after_press_unless_run_is_off(rhino, tmp_path):
    pytest.importorskip("manifold3d")
    webs = rhino.add_component("Generate", threads=50, seed=[1, 2]).get_output("web")
    export = rhino.add_component("Export", web=webs, folder=str(tmp_path / "out"), file_format="stl")
    rhino.solve()
    rhino.call("set_response_delay", 60)
    export.press_button("write")
    assert export.label.startswith("Working")
    export.set_inputs(run=False)
    rhino.solve()
    export.set_inputs(run=True)
    rhino.solve()
    assert (export.label, list(tmp_path.glob("out"))) == ("Press write", [])
    rhino.call("set_response_delay", 0.5)
    export.press_button("write").solve()
    assert sorted(export["files"]) == sorted(str(path) for path in tmp_path.glob("out/*.stl"))
    assert len(export["files"]) == 2
    assert "least diameter" in " ".join(export.warnings_and_errors)


def test_optimize_outputs_partial_front_and_keeps_it_when_stopped(rhino, live_server):
    def add_search_components():
        generator = rhino.add_component("Generate", threads=80, seed=rhino.version)
        constraints = rhino.add_component(
            "Constraints", locked_nodes=build_point(30, 30, 30), min_grip_ratio=0.0
        )
        return generator, rhino.add_component(
            "Optimize",
            web=generator.get_output("web"),
            constraints=constraints.get_output("constraints"),
            objectives="Strength, toughness",
            time_budget="1h",
            designs=2,
            retests=1,
        )

    generator, search = add_search_components()
    rhino.solve()
    assert (search.label, search["search"]) == ("Press start", [])
    search.press_button("start")
    rhino.solve(until=lambda: search["search"])

    rhino.restart()
    generator, search = add_search_components()
    selection = rhino.add_component("Pick Design", search=search.get_output("search"), index=0)
    assert rhino.run_solution()
    assert (
        parse_web_wire(selection.get_item("web")).mass
        <= parse_web_wire(generator.get_item("web")).mass * 1.001
    )
    assert len(search.get_tree("figures")[0,]) == 2

    generator.set_inputs(seed=99)
    rhino.solve()
    assert (search["figures"], selection["web"]) == ([], [])
    assert "earlier inputs" in search.messages[0][1]
    generator.set_inputs(seed=rhino.version)
    rhino.run_solution()
    search.press_button("stop")
    rhino.solve()
    assert search.label == "Cancelled"
    assert "strength" in selection.get_item("report")
    assert is_idle(live_server, "optimize")


def test_optimize_cancels_job_when_component_is_deleted_or_disabled(rhino, live_server):
    action = {7: "delete_component", 8: "disable_component"}[rhino.version]
    search = rhino.add_component(
        "Optimize",
        web=rhino.add_component("Generate", threads=80).get_output("web"),
        time_budget="1h",
        seed=rhino.version,
        designs=1,
        retests=1,
    )
    rhino.solve()
    search.press_button("start")
    assert not is_idle(live_server, "optimize")
    rhino.call(action, search.instance_id)
    rhino.solve()
    assert wait_until(lambda: is_idle(live_server, "optimize"), 60)


def test_optimize_keeps_error_for_conflicting_constraints_after_release(rhino):
    constraints = rhino.add_component("Constraints", min_diameter="2 mm", max_diameter="1 mm")
    search = rhino.add_component(
        "Optimize",
        web=rhino.add_component("Generate", threads=80).get_output("web"),
        constraints=constraints.get_output("constraints"),
    )
    rhino.solve()
    search.press_button("start")
    assert "diameter" in search.error
