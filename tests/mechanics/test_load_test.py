import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq

from tests.mechanics.load_cases import (
    AREA,
    DIAMETER,
    build_cable,
    build_grid,
    build_point_case,
    compute_axial_stiffness,
    run_cases,
)
from webcore.errors import InputError
from webcore.generators.grids import generate_cable_net
from webcore.materials import BUILTIN_MATERIALS, Material
from webcore.mechanics.statics import solve_equilibrium
from webcore.parameters.simulation import AreaLoad, LoadCase, MovingLoad, PointLoad
from webcore.units import GRAVITY
from webcore.web import Web


def build_net(material="nylon"):
    return (
        generate_cable_net(200, 3, 6.0, "square")
        .with_material(BUILTIN_MATERIALS[material])
        .with_diameter(DIAMETER)
    )


@pytest.mark.parametrize("name", ["nylon", "dyneema", "steel"])
@pytest.mark.parametrize("length", [3.99, 4.0, 4.4])
def test_point_load_on_cable_matches_closed_form(name, length):
    material, force = BUILTIN_MATERIALS[name], 500.0

    def compute_tension(sag):
        return compute_axial_stiffness(material) * (2 * np.hypot(2, sag) / length - 1)

    sag = brentq(lambda sag: 2 * compute_tension(sag) * sag / np.hypot(2, sag) - force, 1e-9, 4)
    result = run_cases(
        build_cable(material, length=length), build_point_case((2, 0, 0), force), self_weight=False
    )
    assert result.sag == pytest.approx(sag, rel=1e-3)
    assert result.worst_tension == pytest.approx([compute_tension(sag)] * 2, rel=1e-3)
    assert result.greatest_reaction == pytest.approx(compute_tension(sag), rel=1e-3)
    assert result.safety_factor == pytest.approx(
        0.5 * material.strength * AREA / compute_tension(sag), rel=1e-3
    )


@pytest.mark.parametrize("name", ["nylon", "steel"])
def test_subdivided_cable_matches_catenary(name):
    material, span, length = BUILTIN_MATERIALS[name], 40.0, 44.0
    weight, stiffness = material.density * AREA * GRAVITY, compute_axial_stiffness(material)
    half = weight * length / 2
    horizontal_force = brentq(
        lambda h: h * length / stiffness + 2 * h / weight * np.arcsinh(half / h) - span, 1e-6, 1e6
    )
    sag = (
        weight * length**2 / (8 * stiffness) + (np.hypot(horizontal_force, half) - horizontal_force) / weight
    )
    result = run_cases(build_cable(material, 60, span, length))
    assert result.sag == pytest.approx(sag, rel=2e-3)
    assert result.cases[0].state.reactions[0] == pytest.approx([-horizontal_force, 0, half], rel=2e-3)


def test_olympia_roof_matches_independent_solver(shared):
    """The files give shape and forces but no stiffness, so rest lengths are set for a stiffness of our own.

    Masts take compression, which threads cannot: each is replaced by its force on its ends.
    """
    nodes, edges = (
        pd.read_csv(shared / f"data/webs/olympia/olympia-{name}.csv") for name in ("nodes", "edges")
    )
    start = nodes[["x", "y", "z"]].to_numpy()
    shape = start + nodes[["u", "v", "w"]].to_numpy()
    ends, force = edges[["a", "b"]].to_numpy() - 1, edges["f"].to_numpy()
    spans = shape[ends[:, 1]] - shape[ends[:, 0]]
    lengths, cables = np.linalg.norm(spans, axis=1), force > 0
    loads, mast_forces = np.zeros_like(shape), (spans * (force / lengths)[:, None])[~cables]
    np.add.at(loads, ends[~cables, 0], mast_forces)
    np.add.at(loads, ends[~cables, 1], -mast_forces)
    material = Material(name="cable", strain=(0, 0.02), stress=(0, 200 / AREA), density=1)
    web = Web.build(
        start,
        ends[cables],
        anchors=nodes["is_free"].to_numpy() == 0,
        materials=(material,),
        diameter=DIAMETER,
        rest_length=(lengths / (1 + force / compute_axial_stiffness(material)))[cables],
    )
    points = tuple(
        PointLoad(at=tuple(start[node]), force=np.linalg.norm(loads[node]), direction=tuple(loads[node]))
        for node in np.flatnonzero(loads.any(axis=1) & ~web.anchors)
    )
    (case,) = run_cases(web, LoadCase(points=points), self_weight=False).cases
    assert np.abs(shape - start).max() > 5
    for state in (solve_equilibrium(web, web.anchors, start, loads=loads), case.state):
        assert state.positions == pytest.approx(shape, abs=5e-3)
        assert state.tension == pytest.approx(force[cables], abs=1e-3 * force.max())


@pytest.mark.parametrize("material", ["nylon", "steel"])
def test_reactions_balance_every_case(material):
    web = build_net(material)
    cases = (
        build_point_case(tuple(web.nodes.mean(axis=0)), 1500),
        LoadCase(areas=(AreaLoad(pressure=100, direction=(1, 0, -2)),)),
        LoadCase(moving=MovingLoad(force=800)),
    )
    result = run_cases(web, *cases)
    for case in result.cases:
        total = case.resultant
        assert case.state.reactions.sum(axis=0) == pytest.approx(-total, abs=1e-3 * np.linalg.norm(total))
        assert (case.state.tension >= 0).all()
    assert set(result.worst_case) > {2}
    assert result.safety_factor == pytest.approx(1 / result.utilisation.max())


def test_area_load_equals_pressure_times_plan_area():
    grid = np.indices((5, 5)).reshape(2, -1).T
    threads = [[a, b] for a in range(25) for b in range(a) if np.abs(grid[a] - grid[b]).sum() == 1]
    web = Web.build(np.column_stack([grid, np.zeros(25)]), threads, anchors=(grid % 4 == 0).any(axis=1))
    web = web.with_material(BUILTIN_MATERIALS["nylon"]).with_diameter(DIAMETER)
    everywhere = LoadCase(areas=(AreaLoad(pressure=100),))
    half = LoadCase(areas=(AreaLoad(pressure=100, region=((0, 0, 0), (2, 4, 0))),))
    whole, part = run_cases(web, everywhere, half, self_weight=False).cases
    assert (whole.resultant[2], part.resultant[2]) == pytest.approx((-1600, -800), rel=1e-6)
    assert whole.state.reactions[:, 2].sum() == pytest.approx(1600, rel=1e-4)


def test_joint_efficiency_scales_safety_factor():
    web, case = build_cable(BUILTIN_MATERIALS["nylon"]), build_point_case((2, 0, 0), 500)
    assert run_cases(web, case, joint_efficiency=1).safety_factor == pytest.approx(
        2 * run_cases(web, case).safety_factor
    )


def test_assumed_material_and_diameter_are_refused():
    with pytest.raises(InputError, match="diameter and material"):
        run_cases(generate_cable_net(100))


def test_distant_load_is_refused():
    with pytest.raises(InputError, match="Check its units"):
        run_cases(build_cable(BUILTIN_MATERIALS["nylon"]), build_point_case((2000, 0, 0), 500))


@pytest.mark.parametrize("force", [1e30, 1e300])
def test_absurd_load_is_refused(force):
    with pytest.raises(InputError, match="sum of all breaking forces"):
        run_cases(build_net(), build_point_case((3, 3, 0), force))


@pytest.mark.parametrize("material", ["nylon", "steel", "pla"])
def test_safety_factor_falls_monotonically_over_twelve_decades_of_load(material):
    web, forces = build_net(material), np.logspace(-2, 10, 13)
    cases = run_cases(
        web, *(build_point_case(web.nodes.mean(axis=0), force) for force in forces), self_weight=False
    ).cases
    factors = np.array([case.safety_factor for case in cases])
    assert (np.diff(factors) < 0).all()
    assert factors[-1] < 1e-5


def test_point_load_acts_on_nearest_point_of_thread():
    (case,) = run_cases(build_cable(piece_count=1), build_point_case((1.25, 0.1, 0.3), 500)).cases
    (point,) = case.load_points
    assert (point.thread, point.parameter) == (0, pytest.approx(1.25 / 4))
    assert point.position == pytest.approx((1.25, 0, 0))
    assert case.shapes.parameters[case.shapes.vertices[:, 2].argmin()] == pytest.approx(1.25 / 4)


def test_point_load_beside_anchor_is_carried_by_thread():
    result = run_cases(build_cable(), build_point_case((-0.1, 0, 0), 500), self_weight=False)
    assert result.worst_tension.max() == pytest.approx(500, rel=1e-3)


def test_point_load_on_unattached_thread_is_refused():
    web = (
        build_cable()
        .with_added_nodes(np.array([[1.0, 1, 0], [2, 1, 0]]))
        .with_added_threads(np.array([[3, 4]]), DIAMETER)
    )
    assert run_cases(web).unattached.tolist() == [False, False, True]
    with pytest.raises(InputError, match="no anchor holds"):
        run_cases(web, build_point_case((1.5, 1, 0), 500))


def test_results_are_unchanged_at_survey_coordinates():
    web, offset = build_net("steel"), np.array([4e5, 5e6, 300])
    far = Web.build(
        web.nodes + offset, web.threads, anchors=web.anchors, materials=web.materials, diameter=DIAMETER
    )
    expected = run_cases(web, build_point_case((3.1, 3, 0), 800))
    actual = run_cases(far, build_point_case(offset + np.array([3.1, 3, 0]), 800))
    assert (actual.safety_factor, actual.sag) == pytest.approx(
        (expected.safety_factor, expected.sag), rel=1e-3
    )


def test_saddle_roof_returns_to_force_density_solution_from_flat_start():
    """Force densities give a shape and forces by one linear solve. Rest lengths are set to reproduce them."""
    web = build_grid(8, 40.0, compute_height=lambda x, y: 8 * (x**2 - y**2))
    free, force_density = ~web.anchors, np.random.default_rng(0).uniform(20, 60, len(web.threads))
    incidence = np.eye(len(web.nodes))[web.threads[:, 1]] - np.eye(len(web.nodes))[web.threads[:, 0]]
    laplacian = incidence.T @ (force_density[:, None] * incidence)
    shape = web.nodes.copy()
    shape[free] = np.linalg.solve(laplacian[free][:, free], -laplacian[free][:, ~free] @ shape[~free])
    lengths = np.linalg.norm(incidence @ shape, axis=1)
    force, start = force_density * lengths, np.where(free[:, None], web.nodes * [1, 1, 0], web.nodes)
    rest_length = lengths / (1 + force / compute_axial_stiffness(web.materials[0]))
    (case,) = run_cases(web.with_nodes_at(start).with_rest_length(rest_length), self_weight=False).cases
    assert np.abs(shape - start).max() > 4
    assert case.state.positions == pytest.approx(shape, abs=5e-3)
    assert case.state.tension == pytest.approx(force, abs=1e-3 * force.max())
