import numpy as np
import pytest

from webcore.materials import BUILTIN_MATERIALS, DRAGLINE, Material
from webcore.mechanics.node_stress import compute_node_stress
from webcore.mechanics.strain_test import state_at
from webcore.parameters.simulation import Simulation
from webcore.web import Web

NYLON = BUILTIN_MATERIALS["nylon"]
DIAMETER = 2e-3
AREA = np.pi / 4 * DIAMETER**2
BREAKING_FORCE = NYLON.strength * AREA


def build_web(nodes, threads, anchors, material=NYLON, diameter=DIAMETER, **fields):
    return Web.build(nodes, threads, anchors=anchors, materials=(material,), diameter=diameter, **fields)


def test_dragline_curve_matches_stated_values():
    strain = [0.1356, 0.3, 0.4, 0.5, 0.6, 0.6322, 0.6725]
    assert DRAGLINE.compute_stress(strain) / 1e6 == pytest.approx(
        [119, 158, 208, 360, 932, 1362, 1382], rel=3e-3
    )
    assert DRAGLINE.toughness == pytest.approx(225e6, rel=3e-3)


@pytest.mark.parametrize("accuracy", ["default", "converged"])
@pytest.mark.parametrize("material", BUILTIN_MATERIALS.values(), ids=BUILTIN_MATERIALS)
def test_single_thread_reproduces_its_material(run_strain_test, material, accuracy):
    web = build_web([[0, 0, 0], [2, 0, 0]], [[0, 1]], [0, 1], material)
    path = run_strain_test(web, Simulation(accuracy=accuracy)).axes[0].tear
    assert path.peak_force == pytest.approx(material.strength * AREA, rel=3e-3)
    assert path.energy == pytest.approx(material.toughness * AREA * 2, rel=1e-2)
    assert path.break_travel == pytest.approx([material.breaking_strain], rel=5e-3)
    assert path.force[-1] == 0


def test_threads_in_series_break_at_thinner_thread(run_strain_test):
    web = build_web(
        [[0, 0, 0], [1, 0, 0], [3, 0, 0]], [[0, 1], [1, 2]], [0, 2], diameter=[DIAMETER, 2 * DIAMETER]
    )
    path = run_strain_test(web).axes[0].tear
    extension = NYLON.breaking_strain * (1 + 2 / 4)
    assert path.broken_threads.tolist() == [0]
    assert path.peak_force == pytest.approx(BREAKING_FORCE, rel=2e-3)
    assert path.break_travel[0] == pytest.approx(extension / 3, rel=2e-3)
    assert path.energy == pytest.approx(BREAKING_FORCE * extension / 2, rel=4e-3)


def test_parallel_threads_add_forces_and_break_shortest_first(run_strain_test):
    nodes = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]]
    result = run_strain_test(build_web(nodes, [[0, 1], [2, 3]], range(4), rest_length=[1.1, 1]))
    longitudinal, transverse = result.axes
    assert longitudinal.tear.broken_threads.tolist() == [1, 0]
    assert longitudinal.tear.break_travel == pytest.approx([0.25, 1.1 * 1.25 - 1], rel=2e-3)
    assert longitudinal.strength == pytest.approx(BREAKING_FORCE * (1 + (1.25 / 1.1 - 1) / 0.25), rel=2e-3)
    assert longitudinal.toughness == pytest.approx(BREAKING_FORCE * 0.25 * 2.1 / 2, rel=4e-3)
    assert transverse.strength == transverse.toughness == 0


def test_free_v_carries_no_force_until_straight(run_strain_test):
    web = build_web(
        [[0, 0, 0], [1, 0.75, 0], [2, 0, 0]], [[0, 1], [1, 2]], [0, 2], diameter=[DIAMETER, 1.001 * DIAMETER]
    )
    path = run_strain_test(web).axes[0].tear
    assert np.interp(0.22, path.travel, path.force) < 1e-3 * BREAKING_FORCE
    assert path.break_travel == pytest.approx([1.25 * 1.25 - 1], rel=3e-3)
    assert path.peak_force == pytest.approx(BREAKING_FORCE, rel=2e-3)


def test_v_pulled_at_tip_matches_closed_form(run_strain_test):
    web = build_web([[0, 0, 0], [1, 1, 0], [2, 0, 0]], [[0, 1], [1, 2]], range(3))
    path = run_strain_test(web).axes[1].tear
    arm = np.sqrt(2) * 1.25
    height = np.sqrt(arm**2 - 1)
    assert path.break_travel == pytest.approx([height - 1] * 2, rel=2e-3)
    assert path.peak_force == pytest.approx(2 * BREAKING_FORCE * height / arm, rel=2e-3)


def test_slack_thread_has_zero_tension(run_strain_test):
    web = build_web([[0, 0, 0], [1, 0, 0]], [[0, 1]], [0, 1], rest_length=1.3)
    result = run_strain_test(web)
    state = state_at(web, result, 0, 0.1)
    assert state.strain[0] < 0
    assert state.tension[0] == 0
    assert not state.reactions.any()
    assert result.stiffness == 0


def test_pretensioned_thread_has_force_at_zero_strain(run_strain_test):
    path = (
        run_strain_test(build_web([[0, 0, 0], [1, 0, 0]], [[0, 1]], [0, 1], rest_length=1 / 1.1)).axes[0].tear
    )
    assert path.force[0] == pytest.approx(BREAKING_FORCE * 0.1 / 0.25, rel=1e-4)
    assert path.break_travel == pytest.approx([1.25 / 1.1 - 1], rel=2e-3)


def test_mixed_materials_break_at_their_own_strains(run_strain_test):
    steel = BUILTIN_MATERIALS["steel"]
    nodes = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]]
    web = Web.build(
        nodes,
        [[0, 1], [2, 3]],
        anchors=range(4),
        materials=(NYLON, steel),
        material=[0, 1],
        diameter=DIAMETER,
    )
    path = run_strain_test(web).axes[0].tear
    assert path.break_travel == pytest.approx([0.02, 0.25], rel=3e-3)
    assert path.peak_force == pytest.approx(steel.strength * AREA + BREAKING_FORCE * 0.02 / 0.25, rel=3e-3)


def test_curve_with_final_plateau_breaks_at_breaking_strain(run_strain_test):
    plastic = Material(name="plastic", strain=(0, 0.1, 0.5), stress=(0, 1e8, 1e8), density=1000)
    web = build_web(
        [[0, 0, 0], [1, 0, 0], [2, 0, 0]], [[0, 1], [1, 2]], [0, 2], plastic, [DIAMETER, 2 * DIAMETER]
    )
    path = run_strain_test(web).axes[0].tear
    assert path.peak_force == pytest.approx(1e8 * AREA, rel=3e-3)
    assert path.break_travel == pytest.approx([(0.5 + 0.025) / 2], rel=3e-2)


def test_shear_stretches_one_diagonal(run_strain_test):
    square = [[0, 0, 0], [1, 1, 0], [1, 0, 0], [0, 1, 0]]
    result = run_strain_test(build_web(square, [[0, 1], [2, 3]], range(4)), Simulation(test="shear"))
    assert [axis.name for axis in result.axes] == ["xy", "yx"]
    diagonal = np.sqrt(2) * 1.25
    horizontal_span = np.sqrt(diagonal**2 - 1)
    assert result.strength == pytest.approx(BREAKING_FORCE * horizontal_span / diagonal, rel=2e-3)
    strain = result.stiffness_strain
    length = np.hypot(1 + strain, 1)
    force = BREAKING_FORCE * (length / np.sqrt(2) - 1) / 0.25 * (1 + strain) / length
    assert result.stiffness == pytest.approx(force / strain, rel=2e-3)


def test_grip_constrains_only_end_faces(run_strain_test):
    nodes = [[0, 0, 0], [1, 0, 0], [0.3, 1, 0], [0.7, 1, 0]]
    web = build_web(nodes, [[0, 1], [2, 3]], range(4))
    assert run_strain_test(web).axes[0].strength == pytest.approx(1.4 * BREAKING_FORCE, rel=3e-3)
    assert run_strain_test(web, Simulation(test="grip")).axes[0].strength == pytest.approx(
        BREAKING_FORCE, rel=3e-3
    )


def test_node_stress_of_straight_rope_matches_virial(run_strain_test):
    web = build_web([[x, 0, 0] for x in range(4)], [[0, 1], [1, 2], [2, 3]], [0, 3])
    stress = compute_node_stress(web, state_at(web, run_strain_test(web), 0, 0.1))
    virial, node_volume = BREAKING_FORCE * 0.4 * 1.1, 3 * AREA / 4
    assert stress == pytest.approx(np.array([0.5, 1, 1, 0.5]) * virial / node_volume, rel=1e-3)
