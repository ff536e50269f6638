from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.optimize import brentq

from tests.mechanics.load_cases import (
    NYLON,
    build_cable,
    build_grid,
    build_point_case,
    build_web,
    compute_axial_stiffness,
    run_cases,
    subdivide_threads,
)
from webcore.errors import InputError
from webcore.generators.sheets import generate_sheet
from webcore.materials import get_material
from webcore.parameters.simulation import AreaLoad, LoadCase, MovingLoad, PointLoad, Simulation

AXIAL_STIFFNESS = compute_axial_stiffness(NYLON)
SNOW = LoadCase(name="snow", areas=(AreaLoad(pressure=100),))
PERSON = LoadCase(name="person", moving=MovingLoad(force=500))
WIND = LoadCase(name="wind", areas=(AreaLoad(pressure=-300, normal=True),))


def build_pressure_case(pressure, **fields):
    return LoadCase(areas=(AreaLoad(pressure=pressure, normal=True, **fields),))


def build_tent(mast_foot):
    """A square pyramid of cables on a mast."""
    nodes = [[2, 2, 0], [-2, 2, 0], [-2, -2, 0], [2, -2, 0], [0, 0, 2], mast_foot]
    web = build_web(nodes, [[node, 4] for node in (0, 1, 2, 3, 5)], [0, 1, 2, 3, 5])
    web = web.with_diameter([0.01] * 4 + [0.2]).with_struts([4])
    return web.with_rest_length(web.chord * ([0.98] * 4 + [1]))


def test_combination_equals_factored_loads_solved_together():
    web, lamp = build_grid(4), build_point_case((1, 2, 0), 200).model_copy(update={"name": "lamp"})
    combination = LoadCase(combination={"snow": 1.5, "lamp": 0.7})
    snow_result, lamp_result, combined = run_cases(web, SNOW, lamp, combination).cases
    direct = LoadCase(areas=(AreaLoad(pressure=150),), points=(PointLoad(at=(1, 2, 0), force=140),))
    assert combined.max_force == pytest.approx(run_cases(web, direct).cases[0].max_force, rel=1e-6)
    superposed = 1.5 * snow_result.max_force + 0.7 * lamp_result.max_force
    assert combined.max_force.max() < 0.9 * superposed.max()


def test_self_weight_factor_matches_catenary_of_heavier_cable():
    web = build_cable(get_material("steel"), piece_count=1, length=5)
    case = run_cases(web, LoadCase(self_weight_factor=1.35)).cases[0]
    weight = 1.35 * 9.80665 * web.mass
    parameter = brentq(lambda value: 2 * value * np.sinh(2 / value) - 5, 0.5, 10)
    horizontal = weight / 5 * parameter
    assert case.self_weight == pytest.approx(weight)
    assert case.min_force[0] == pytest.approx(horizontal, rel=0.01)
    assert case.max_force[0] == pytest.approx(np.hypot(horizontal, weight / 2), rel=2e-3)


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ((SNOW, LoadCase(combination={"ice": 1})), "no cases have that name"),
        ((SNOW, SNOW, LoadCase(combination={"snow": 1})), "2 cases have that name"),
        ((LoadCase(name="a", combination={"a": 1}),), "itself a combination"),
        ((LoadCase(name="dead"), LoadCase(combination={"dead": 1.35})), "self_weight_factor"),
        ((PERSON, LoadCase(moving=PERSON.moving, combination={"person": 1})), "two moving loads"),
        ((PERSON, WIND, LoadCase(combination={"person": 1, "wind": 1})), "case 3 .* with a moving load"),
    ],
)
def test_simulation_rejects_invalid_combination(cases, message):
    with pytest.raises(ValidationError, match=message):
        Simulation(test="load", cases=cases)


def test_simulation_rejects_push_under_normal_pressure():
    with pytest.raises(ValidationError, match="push_to_failure"):
        Simulation(test="load", cases=(WIND,), push_to_failure=True)


@pytest.mark.parametrize("self_weight", [False, True])
@pytest.mark.parametrize(("force", "is_slack"), [(150, False), (250, True)])
def test_lower_cable_is_slack_beyond_twice_its_prestress(force, is_slack, self_weight):
    web = build_web([[0, 0, 2], [0, 0, 1], [0, 0, 0]], [[0, 1], [1, 2]], [0, 2])
    web = web.with_rest_length(1 / (1 + 100 / AXIAL_STIFFNESS))
    case = run_cases(web, build_point_case((0, 0, 1), force), self_weight=self_weight).cases[0]
    assert case.is_slack.tolist() == [False, is_slack]
    assert case.min_force == pytest.approx([max(100 + force / 2, force), max(100 - force / 2, 0)], abs=0.6)


def test_moving_load_minimum_matches_point_loads():
    web = build_grid(3, compute_height=lambda x, y: 0.5 * (x * x - y * y))
    web = web.with_rest_length(0.99 * web.chord)
    points = [start + t * (end - start) for start, end in web.nodes[web.threads] for t in (0, 0.25, 0.5, 1)]
    result = run_cases(
        web, LoadCase(moving=MovingLoad(force=200)), *(build_point_case(p, 200) for p in points)
    )
    expected = np.min([case.min_force for case in result.cases[1:]], axis=0)
    assert expected.min() < 0.9 * 0.01 * AXIAL_STIFFNESS
    assert (result.cases[0].min_force <= expected + 4).all()


def test_curve_joint_efficiency_scales_utilisation_and_first_break():
    web, case = build_cable(), build_point_case((2, 0, 0), 500)
    uniform = run_cases(web, case, joint_efficiency=0.25, push_to_failure=True)
    result = run_cases(web, case, curve_joint_efficiency=(0, 0.25), push_to_failure=True)
    assert result.utilisation == pytest.approx(uniform.utilisation * [0.5, 1])
    assert result.first_break.load == pytest.approx(uniform.first_break.load, rel=1e-3)
    with pytest.raises(InputError, match="each of the 2 curves"):
        run_cases(web, case, curve_joint_efficiency=(0.25,))


@pytest.mark.parametrize("piece_count", [1, 5])
@pytest.mark.parametrize(("pressure", "length"), [(500, 4), (-500, 4), (200, 5)])
def test_normal_pressure_bends_parallel_ropes_to_circular_arcs(pressure, length, piece_count):
    nodes = [[x, y, 0] for y in (0, 1) for x in (0, 4)]
    web = subdivide_threads(build_web(nodes, [[0, 1], [2, 3]], range(4), rest_length=length), piece_count)
    case = run_cases(web, build_pressure_case(pressure), self_weight=False).cases[0]

    def compute_tension(half_angle):
        return abs(pressure) / 2 * 2 / np.sin(half_angle)

    half_angle = brentq(
        lambda angle: 4 * angle / np.sin(angle) - length * (1 + compute_tension(angle) / AXIAL_STIFFNESS),
        0.01,
        2,
    )
    assert case.max_force == pytest.approx(compute_tension(half_angle), rel=3e-3)
    assert case.min_force == pytest.approx(compute_tension(half_angle), rel=3e-3)
    assert case.sag == pytest.approx(2 * np.tan(half_angle / 2), rel=3e-3)
    assert case.resultant == pytest.approx([0, 0, -4 * pressure], abs=1)


@pytest.mark.parametrize("direction", [(0, 0, -1), (0.3, 0.1, -1)])
def test_normal_pressure_resultant_equals_vector_area_of_outline(direction):
    web = build_grid(6, compute_height=lambda x, y: 0.6 * x + 0.2 * y)
    case = run_cases(web, build_pressure_case(200, direction=direction), self_weight=False).cases[0]
    expected = 200 * (16 - 2 * (4 / 6) ** 2) * np.array([0.3, 0.1, -1])
    assert case.resultant == pytest.approx(expected, rel=2e-3)
    assert case.state.reactions.sum(axis=0) == pytest.approx(-expected, rel=2e-3)


def test_normal_pressure_is_independent_of_subdivision_on_hypar():
    web = build_grid(4, compute_height=lambda x, y: 0.7 * x * y)
    case = build_pressure_case(-400, region=((0, 0, 0), (2.5, 4, 0)))
    expected = run_cases(subdivide_threads(web, 3), case).cases[0].max_force.reshape(-1, 3).max(axis=1)
    assert run_cases(web, case).cases[0].max_force == pytest.approx(expected, abs=5e-3 * expected.max())


@pytest.mark.parametrize("mast_foot", [(0, 0, 0), (0.3, 0.3, -1)])
def test_normal_pressure_loads_tent_on_mast(mast_foot):
    case = run_cases(build_tent(mast_foot), build_pressure_case(100), self_weight=False).cases[0]
    assert case.resultant == pytest.approx([0, 0, -1600], abs=2)
    assert case.max_force[4] < 0 and not case.changes and not case.is_slack.any()


def test_normal_pressure_rejects_overlapping_surfaces():
    nodes = [[0, 1, 0], [2, 1, 0], [1, 0, 1], [1, 2, 1]]
    with pytest.raises(InputError, match="single surface"):
        run_cases(build_web(nodes, [[0, 1], [2, 3]], range(4)), WIND)


def test_shapes_of_a_case_are_unchanged_by_later_cases():
    web = build_grid(3)
    alone, first = (run_cases(web, *cases).cases[0] for cases in ((SNOW,), (SNOW, PERSON)))
    assert first.shapes.vertices.tolist() == alone.shapes.vertices.tolist()


@pytest.mark.parametrize("piece_count", [1, 4])
def test_footprint_matches_partially_loaded_taut_cable(piece_count):
    web = build_cable(piece_count=piece_count, length=4 / 1.05)
    point, spread = run_cases(
        web,
        *(LoadCase(points=(PointLoad(at=(2, 0, 0), force=10, footprint=size),)) for size in (0, 2)),
        self_weight=False,
    ).cases
    tension = 0.05 * AXIAL_STIFFNESS
    assert point.sag == pytest.approx(10 * 4 / 4 / tension, rel=3e-3)
    assert spread.sag == pytest.approx(10 * (4 / 4 - 2 / 8) / tension, rel=3e-3)
    assert spread.resultant == pytest.approx([0, 0, -10])


@pytest.mark.parametrize("seed", [1, 9, 10, 27, 28])
def test_normal_pressure_on_tilted_sheet_whose_outline_crosses_itself(seed):
    web = generate_sheet((100, 300)[seed % 3], seed, 6.0).with_material("steel").with_diameter(0.01)
    web = replace(web, nodes=web.nodes + np.outer(web.nodes[:, 0], (0, 0, 0.5)))
    web = web.with_rest_length(web.chord)
    snow, wind = (
        case.state.reactions.sum(axis=0)
        for case in run_cases(web, SNOW, build_pressure_case(100), self_weight=False).cases
    )
    assert wind / snow[2] == pytest.approx([-0.5, 0, 1], abs=0.01)
