import pytest

from tests.ghpython.drawings import build_grid
from tests.ghpython.driver import build_point, build_vector, parse_web_wire
from webcore.operations.simulation import simulate
from webcore.parameters.simulation import AreaLoad, LoadCase, MovingLoad, PointLoad, Simulation


def test_combination_of_wired_tests_matches_library(rhino):
    web = rhino.add_component("Web", curves=build_grid(), diameter=2.0, material="polyester")
    wind = rhino.add_component("Test", name="wind", normal_pressure="-0.2kN/m2", joint_efficiency=0.8)
    lamp = rhino.add_component(
        "Test",
        name="a lamp",
        points=build_point(150, 200, 0),
        vectors=build_vector(0, 0, 20),
        footprint=80.0,
        cases=wind.get_output("test"),
    )
    efficiencies = [0, 0.3, 0, 0, 0, 0]
    combination = rhino.add_component(
        "Test",
        cases=lamp.get_output("test"),
        combination="1.5 x wind\n1,2 a lamp",
        self_weight_factor=0.9,
        curve_joint_efficiency=efficiencies,
    )
    result = rhino.add_component("Simulate", web=web.get_output("web"), test=combination.get_output("test"))
    rhino.solve()
    case = LoadCase(
        areas=(AreaLoad(pressure=-300, normal=True),),
        points=(PointLoad(at=(0.15, 0.2, 0), force=24, direction=(0, 0, 1), footprint=0.08),),
        self_weight_factor=0.9,
    )
    simulation = Simulation(
        test="load", cases=(case,), joint_efficiency=0.8, curve_joint_efficiency=efficiencies
    )
    expected = simulate(parse_web_wire(web.get_item("web")), simulation).summary
    assert result.get_item("safety_factor") == pytest.approx(expected.safety_factor, rel=1e-3)


def test_footprint_of_moving_load_matches_library(rhino):
    web = rhino.add_component("Web", curves=build_grid(), diameter=2.0, material="polyester")
    test = rhino.add_component("Test", moving_load=20.0, footprint=150.0)
    result = rhino.add_component("Simulate", web=web.get_output("web"), test=test.get_output("test"))
    rhino.solve()
    simulation = Simulation(test="load", cases=(LoadCase(moving=MovingLoad(force=20, footprint=0.15)),))
    expected = simulate(parse_web_wire(web.get_item("web")), simulation).summary
    assert result.get_item("safety_factor") == pytest.approx(expected.safety_factor, rel=1e-3)


def test_combination_reports_invalid_inputs(rhino):
    snow = rhino.add_component("Test", name="snow", pressure=100.0, joint_efficiency=0.3).get_output("test")
    failed = rhino.add_component("Test", footprint=1.0).get_output("test")
    components = {
        "differ in 'joint_efficiency'": rhino.add_component("Test", cases=snow, joint_efficiency=0.9),
        "not a factor and a name": rhino.add_component("Test", cases=snow, combination="snow"),
        "Test": rhino.add_component("Test", cases=failed, pressure=100.0),
    }
    rhino.solve()
    for message, component in components.items():
        assert message in component.warnings_and_errors[0]
