import numpy as np
import pytest

from tests.ghpython.drawings import build_grid, build_hanging_v
from tests.ghpython.driver import Tree, build_curve, build_point, build_vector, parse_web_wire
from webcore.io.colors import COLOR_RAMP, HIGHLIGHT_COLOR
from webcore.operations.prediction import predict
from webcore.operations.simulation import inspect_state, simulate
from webcore.parameters.simulation import Inspection, Simulation


def test_predict_matches_library_for_drawn_curves(rhino):
    web = rhino.add_component("Web", curves=build_grid())
    prediction = rhino.add_component("Predict", web=web.get_output("web"))
    rhino.solve()
    [expected] = predict([parse_web_wire(web.get_item("web"))])
    assert prediction.get_item("strength") == pytest.approx(expected.strength)
    assert prediction.get_item("source") == {"model": "predicted", "simulation": "simulated"}[expected.source]
    assert prediction.label == prediction.get_item("source") + "\ndragline, 3.93 um"
    assert f"strength: {expected.strength:.4g} N/m" in prediction.get_item("report")


def test_results_are_independent_of_document_units(start_rhino, live_server):
    results = []
    for units, units_per_mm in (("Millimeters", 1), ("Meters", 1e-3), ("Inches", 1 / 25.4)):
        rhino = start_rhino(live_server.port, units=units, tolerance=0.001 * units_per_mm)
        web = rhino.add_component(
            "Web", curves=build_grid(scale=units_per_mm), diameter=2 * units_per_mm, material="nylon"
        )
        load = rhino.add_component(
            "Test",
            points=build_point(100 * units_per_mm, 200 * units_per_mm, 0),
            vectors=build_vector(0, 0, -50),
        )
        prediction = rhino.add_component("Predict", web=web.get_output("web"))
        simulation = rhino.add_component("Simulate", web=web.get_output("web"), test=load.get_output("test"))
        rhino.solve()
        lengths = [
            simulation.get_item("sag"),
            np.vstack(simulation["shape"]).min(),
            np.max(simulation["supports"]),
        ]
        results.append(
            [
                prediction.get_item("strength"),
                simulation.get_item("safety_factor"),
                *np.divide(lengths, units_per_mm),
            ]
        )
    assert results[1] == pytest.approx(results[0], rel=1e-3)
    assert results[2] == pytest.approx(results[0], rel=1e-3)


def test_predict_sends_tree_as_one_batch_and_preserves_paths(rhino):
    generator = rhino.add_component("Generate", threads=200, seed=[1, 2, 3])
    rhino.solve()
    first, second, third = generator["web"]
    rhino.call("pop_request_durations")
    prediction = rhino.add_component(
        "Predict",
        web=Tree({(4, 1): [first, None, second], (5,): [], (9,): [third]}),
        per_curve=True,
        wait=True,
    )
    assert not rhino.run_solution()
    assert len(rhino.call("pop_request_durations")) == 2, "one for health, one for the batch"
    first_strength, second_strength, third_strength = (
        pytest.approx(result.strength)
        for result in predict([parse_web_wire(wire) for wire in generator["web"]])
    )
    assert prediction.get_tree("strength") == {
        (4, 1): [first_strength, None, second_strength],
        (5,): [],
        (9,): [third_strength],
    }
    curves = [parse_web_wire(wire).curve.max() + 1 for wire in generator["web"]]
    lengths = {
        path: len(probabilities) for path, probabilities in prediction.get_tree("first_to_break").items()
    }
    assert lengths == {(4, 1, 0): curves[0], (4, 1, 1): 0, (4, 1, 2): curves[1], (9, 0): curves[2]}


def test_predict_falls_back_to_simulation_for_shear_test(rhino):
    generator = rhino.add_component("Generate", threads=100)
    prediction = rhino.add_component(
        "Predict",
        web=generator.get_output("web"),
        test=rhino.add_component("Test", kind="Shear").get_output("test"),
    )
    rhino.solve()
    assert prediction.get_item("source") == "simulated"
    assert prediction.get_item("strength") == pytest.approx(
        simulate(parse_web_wire(generator.get_item("web")), Simulation(test="shear")).summary.strength
    )


def test_simulate_matches_statics_per_curve_for_loaded_v(rhino):
    duplicate_curve = build_hanging_v()[1]
    web = rhino.add_component(
        "Web", curves=[*build_hanging_v(), duplicate_curve], diameter=[10.0, 20.0, 20.0], material="steel"
    )
    test = rhino.add_component(
        "Test", points=build_point(0, 0, -300), vectors=build_vector(0, 0, -600), self_weight=False
    )
    result = rhino.add_component("Simulate", web=web.get_output("web"), test=test.get_output("test"))
    rhino.solve()
    capacity = 0.5 * 750e6 * np.pi / 4 * 0.01**2
    assert result["tension"] == pytest.approx([500, 500, 0], rel=2e-3)
    assert result["utilisation"] == pytest.approx([500 / capacity, 125 / capacity, 0], rel=2e-3)
    assert result.get_item("safety_factor") == pytest.approx(capacity / 500, rel=2e-3)
    reactions = {
        round(position[0]): force
        for position, force in zip(result["supports"], result["reactions"], strict=True)
    }
    assert np.allclose([reactions[-400], reactions[400]], [[-400, 0, 300], [400, 0, 300]], atol=1)
    assert result.label == "simulated\nsteel, 10 to 20 mm"


def test_simulate_warns_when_net_is_overloaded(rhino):
    web = rhino.add_component("Web", curves=build_grid(), diameter=1.0, material="nylon")
    result = rhino.add_component(
        "Simulate",
        web=web.get_output("web"),
        test=rhino.add_component("Test", moving_load="30 kg").get_output("test"),
    )
    rhino.solve()
    assert result.get_item("safety_factor") < 1
    assert "fails" in result.warnings_and_errors[0]
    assert list(COLOR_RAMP[-1]) in result["colours"]


def test_inspect_matches_library_state_at_strain(rhino):
    generator = rhino.add_component("Generate", threads=100, seed=3)
    state = rhino.add_component("Inspect", web=generator.get_output("web"), strain=1.5, axis="y")
    rhino.solve()
    web = parse_web_wire(generator.get_item("web"))
    expected = inspect_state(web, Inspection(strain=1.5, axis="y"))
    intact = np.setdiff1d(np.arange(len(web.threads)), expected.broken)
    assert 0 < len(expected.broken) == len(state["broken"])
    assert np.allclose(state["shape"], 1e3 * np.array(expected.positions)[web.threads[intact]], atol=0.05)
    assert state["curve"] == web.curve[intact].tolist()
    assert state["colours"][np.argmax(state["tension"])] == list(COLOR_RAMP[-1])
    assert state["swatches"] == [list(color) for color in COLOR_RAMP]
    assert state["legend"][-1] == f"{max(state['tension']):.3g} N"
    chart, marker = np.array(state["chart"][0]), state.get_item("marker")
    assert np.interp(marker[0], chart[:, 0], chart[:, 1]) == pytest.approx(marker[1], abs=1e-6)


def test_analysis_components_report_one_error_for_invalid_input(rhino):
    web = rhino.add_component("Web", curves=[build_curve((0, 0, 0), (9, 0, 0))]).get_output("web")
    load = rhino.add_component("Test", kind="load").get_output("test")
    expected = {
        "Got 2 points and 0 vectors": rhino.add_component("Test", points=[build_point(0, 0, 0)] * 2),
        "Only the load test takes loads": rhino.add_component("Test", kind="grip", pressure=5.0),
        "material": rhino.add_component("Simulate", web=web, test=load),
        "has no strain": rhino.add_component("Inspect", web=web, test=load),
        "Wire it from Test": rhino.add_component("Simulate", web=web, test=web),
        "stretch": rhino.add_component(
            "Predict", web=web, test=rhino.add_component("Test", kind="twist").get_output("test")
        ),
    }
    rhino.solve()
    for expected_message, component in expected.items():
        assert expected_message in component.error


def test_simulate_shows_sagged_thread_and_first_break(rhino):
    web = rhino.add_component(
        "Web", curves=[build_curve((0, 0, 0), (4000, 0, 0))], diameter=8.0, material="nylon"
    )
    test = rhino.add_component(
        "Test", points=build_point(1000, 0, 0), vectors=build_vector(0, 0, -500), push_to_failure=True
    )
    result = rhino.add_component("Simulate", web=web.get_output("web"), test=test.get_output("test"))
    rhino.solve()
    lowest_vertex = min(result.get_item("shape"), key=lambda vertex: vertex[2])
    assert lowest_vertex[2] == pytest.approx(-result.get_item("sag"), rel=1e-3)
    assert result.get_item("load_points") == pytest.approx(lowest_vertex, abs=1e-3)
    assert result.get_item("verdict") == "within_capacity"
    assert 500 < result.get_item("first_break_load") <= result.get_item("breaking_load")
    assert result.get_item("report").index("first break energy") < result.get_item("report").index(
        "safety factor"
    )


def test_simulate_highlights_threads_when_structure_is_not_as_drawn(rhino):
    tent = [
        build_curve((-400, 0, 0), (0, 0, 300)),
        build_curve((400, 0, 0), (0, 0, 300)),
        build_curve((0, 400, 0), (0, 0, 300)),
    ]
    web = rhino.add_component(
        "Web", curves=[*tent, build_curve((0, -400, 0), (0, 0, 300))], diameter=8.0, material="nylon"
    )
    result = rhino.add_component(
        "Simulate",
        web=web.get_output("web"),
        test=rhino.add_component("Test", kind="load").get_output("test"),
    )
    rhino.solve()
    assert (result.get_item("verdict"), result.get_item("safety_factor")) == ("not_as_drawn", 0)
    assert result.label.endswith("NOT AS DRAWN")
    assert "safety factor: none (not as drawn)" in result.get_item("report")
    assert "needs compression" in result.warnings_and_errors[0]
    assert result["colours"] == [list(HIGHLIGHT_COLOR)] * 4
