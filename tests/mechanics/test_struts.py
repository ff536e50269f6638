from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import brentq

from tests.mechanics.strut_models import build_model_web, build_random_model
from webcore.errors import InputError
from webcore.materials import Material, get_material
from webcore.mechanics.load_test import run_load_test
from webcore.mechanics.loading.struts import envelope
from webcore.mechanics.loading.struts.stability import Instability
from webcore.operations.reading import read_web
from webcore.parameters.reading import ReadOptions
from webcore.parameters.simulation import AreaLoad, LoadCase, MovingLoad, PointLoad, Simulation
from webcore.units import GRAVITY
from webcore.web import Web

MAST_PATH = Path(__file__).parents[1] / "cases" / "loads" / "mast.3dm"
MODULUS, STRENGTH, HEIGHT = 200e9, 400e6, 4.0
METAL = Material(name="metal", strain=(0, STRENGTH / MODULUS), stress=(0, STRENGTH), density=8000)
EULER_LOAD = np.pi**2 * MODULUS * np.pi / 64 * (0.06**4 - 0.052**4) / HEIGHT**2


def run_case(web, *, self_weight=False, **loads):
    return run_load_test(
        web, Simulation(test="load", cases=[LoadCase(**loads)], self_weight=self_weight)
    ).cases[0]


def run_point_load(web, at, force, direction=(0, 0, -1), **options):
    return run_case(web, points=[PointLoad(at=tuple(at), force=force, direction=direction)], **options)


def build_guyed_mast(
    heights=(0, HEIGHT), guy_angles=(0, 120, 240), guy_node=-1, material="steel", prestrain=1e-3
):
    """One tube through `heights`, which comes first, and guys from its node `guy_node`."""
    count, angles = len(heights), np.radians(guy_angles)
    nodes = [(0, 0, height) for height in heights] + [(3 * np.cos(a), 3 * np.sin(a), 0) for a in angles]
    threads = [(node, node + 1) for node in range(count - 1)]
    threads += [(guy_node % count, count + guy) for guy in range(len(angles))]
    is_guy = np.arange(len(threads)) >= count - 1
    web = Web.build(
        nodes,
        threads,
        diameter=np.where(is_guy, 0.01, 0.06),
        materials=(METAL, get_material(material)),
        material=is_guy,
        curve=np.cumsum(is_guy),
        anchors=[0, *range(count, len(nodes))],
    )
    return web.with_struts(~is_guy, 0.004).with_rest_length(web.chord / (1 + prestrain * is_guy))


def build_shallow_tripod(rise=0.1):
    """Three solid struts, and the load at which they snap through."""
    angles = np.radians([0, 120, 240])
    nodes = [(0, 0, rise), *((np.cos(angle), np.sin(angle), 0) for angle in angles)]
    web = Web.build(
        nodes, [(1, 0), (2, 0), (3, 0)], diameter=0.1, materials=(METAL,), anchors=[1, 2, 3], struts=[0, 1, 2]
    )
    heights = np.linspace(0, rise, 10_001)
    return web, (3 * MODULUS * web.area[0] * (1 / np.hypot(1, heights) - 1 / web.chord[0]) * heights).max()


def get_change_kinds(result):
    return [change.kind for change in result.changes]


@pytest.mark.parametrize("heights", [(0, HEIGHT), (0, 0.5, 2, 3, HEIGHT)])
def test_guyed_mast_has_negative_tension_and_euler_safety_factor(heights):
    web = build_guyed_mast(heights)
    result = run_point_load(web, (0, 0, HEIGHT), 5000)
    compression = 5000 + 0.8 * result.state.tension[~web.is_strut].sum()
    assert result.state.tension[web.is_strut] == pytest.approx(-compression, rel=1e-4)
    assert result.state.reactions[0] == pytest.approx([0, 0, compression], rel=1e-4, abs=1e-3)
    assert result.state.positions[: len(heights), 2] == pytest.approx(heights, rel=1e-3)
    assert result.safety_factor == pytest.approx(EULER_LOAD / compression, rel=1e-3)


def test_stocky_strut_is_limited_by_strength_and_tie_by_joint_efficiency():
    web, _ = build_shallow_tripod(rise=1)
    for direction, capacity in (((0, 0, -1), 1), ((0, 0, 1), 0.5)):
        result = run_point_load(web, (0, 0, 1), 3000, direction)
        assert result.worst_tension == pytest.approx(direction[2] * 1000 * np.sqrt(2), rel=1e-4)
        assert result.safety_factor == pytest.approx(
            capacity * web.breaking_force[0] / (1000 * np.sqrt(2)), rel=1e-4
        )


def test_self_weight_compresses_foot_of_mast_more_than_top():
    web = build_guyed_mast()
    result = run_case(web, self_weight=True)
    assert result.struts.max_force - result.struts.min_force == pytest.approx(
        GRAVITY * web.thread_mass[0], rel=1e-4
    )
    assert result.state.reactions.sum(axis=0) == pytest.approx([0, 0, GRAVITY * web.mass], abs=0.05)


def test_load_across_strut_is_limited_by_bending():
    web = Web.build(
        [(0, 0, 0), (2, 0, 0)], [(0, 1)], diameter=0.05, materials=(METAL,), anchors=[0, 1], struts=[0]
    )
    expected = STRENGTH * np.pi * 0.05**3 / 32 / (1000 * 2 / 4)
    assert run_case(web, moving=MovingLoad(force=1000)).safety_factor == pytest.approx(expected, rel=1e-3)
    result = run_point_load(web, (0.5, 0, 0), 1000)
    assert result.state.reactions[:, 2] == pytest.approx([750, 250])
    assert result.safety_factor == pytest.approx(expected * 4 / 3)
    assert run_case(web, self_weight=True).struts.moment == pytest.approx(GRAVITY * web.mass * 2 / 8)


def test_compression_amplifies_bending_of_level_strut_under_its_weight():
    """A beam-column under a uniform load yields at the load factor that the secant formula gives."""
    length, force = 8.0, 2000.0
    web = Web.build([(0, 0, 0), (length, 0, 0)], [(0, 1)], diameter=0.06, materials=(METAL,), anchors=[0, 1])
    web = web.with_struts([0], 0.004)
    area, inertia = web.area[0], web.second_moment_of_area[0]
    web = web.with_rest_length(length / (1 - force / (MODULUS * area)))
    weight, rigidity = GRAVITY * web.mass / length, MODULUS * inertia

    def compute_stress(factor):
        secant = 1 / np.cos(length / 2 * np.sqrt(factor * force / rigidity))
        return factor * force / area + weight * rigidity / force * (secant - 1) * 0.03 / inertia

    euler_factor = np.pi**2 * rigidity / length**2 / force
    expected = brentq(lambda factor: compute_stress(factor) - STRENGTH, 1e-3, 0.999 * euler_factor)
    assert expected < 0.75 * euler_factor
    assert run_case(web, self_weight=True).safety_factor == pytest.approx(expected, rel=5e-3)


def test_mast_guyed_below_its_top_bends_as_one_piece():
    web = build_guyed_mast((0, 3, HEIGHT), guy_node=1)
    result = run_point_load(web, (0, 0, HEIGHT), 100, (1, 0, 0), self_weight=True)
    assert not result.changes
    assert result.struts.moment == pytest.approx([100, 100], rel=0.01)
    assert result.struts.buckling_load == pytest.approx([EULER_LOAD] * 2)
    pinned = replace(web, curve=np.arange(len(web.threads)))
    assert get_change_kinds(run_case(pinned, self_weight=True)) == ["unstable"]


@pytest.mark.parametrize("guy_angles", [(), (0,), (0, 90)])
@pytest.mark.parametrize("direction", [(0, 0, -1), (0.1, 0.05, -1)])
def test_mast_without_enough_guys_is_unstable(guy_angles, direction):
    web = build_guyed_mast(guy_angles=guy_angles, prestrain=0)
    result = run_point_load(web, (0, 0, HEIGHT), 1000, direction, self_weight=True)
    assert (get_change_kinds(result), result.safety_factor) == (["unstable"], 0)
    assert result.changes[0].threads.tolist() == [0]


def test_mast_that_only_its_load_holds_up_is_unstable():
    web = build_guyed_mast(guy_angles=(-50, 50), prestrain=0)
    arguments = web, (0, 0, HEIGHT), 1000, (-1, 0, 0)
    assert run_point_load(*arguments).safety_factor > 1
    result = run_point_load(*arguments, self_weight=True)
    assert (get_change_kinds(result), result.safety_factor) == (["unstable"], 0)
    assert "without the applied loads" in result.changes[0].description


def test_mast_guyed_in_one_plane_is_unstable_across_it():
    result = run_point_load(build_guyed_mast(guy_angles=(0, 180)), (0, 0, HEIGHT), 1000)
    assert (get_change_kinds(result), result.safety_factor) == (["unstable"], 0)


@pytest.mark.parametrize("self_weight", [False, True])
def test_mast_that_leans_into_slack_guys_is_stable(self_weight):
    result = run_point_load(build_guyed_mast(prestrain=0), (0, 0, HEIGHT), 5000, self_weight=self_weight)
    assert result.safety_factor == pytest.approx(EULER_LOAD / -result.worst_tension[0], rel=1e-2)
    assert result.state.positions[1] == pytest.approx([0, 0, HEIGHT], abs=2e-3)


@pytest.mark.parametrize("material", ["nylon", "polyester", "steel"])
@pytest.mark.parametrize("slack", [0.002, 0.02])
@pytest.mark.parametrize("direction", [(0.1, 0.2, -1), (-0.3, 0.1, -1)])
def test_mast_falls_until_two_overlong_guys_hold_it(material, slack, direction):
    web = build_guyed_mast(material=material, prestrain=-slack)
    result = run_point_load(web, (0, 0, HEIGHT), 100, direction, self_weight=True)
    assert get_change_kinds(result) == []
    chords = np.linalg.norm(result.state.positions[1] - web.nodes[web.anchors][1:], axis=1)
    assert np.sort(chords / web.rest_length[1:])[1:] == pytest.approx(1, abs=0.006)


@pytest.mark.parametrize("rise", [0.02, 0.05])
@pytest.mark.parametrize("load_ratio", [1.02, 1.5, 4, 50])
def test_snap_through_is_unstable_at_limit_load(rise, load_ratio):
    web, limit_load = build_shallow_tripod(rise)
    result = run_point_load(web, (0, 0, rise), load_ratio * limit_load)
    assert (get_change_kinds(result), result.safety_factor) == (["unstable"], 0)
    assert result.stability_factor == pytest.approx(1 / load_ratio, rel=5e-3)


@pytest.mark.parametrize("load_ratio", [0.05, 0.5, 0.98])
def test_safety_factor_does_not_exceed_margin_against_snap_through(load_ratio):
    web, limit_load = build_shallow_tripod(0.05)
    result = run_point_load(web, (0, 0, 0.05), load_ratio * limit_load)
    assert 0.995 <= result.safety_factor * load_ratio <= 1.001
    assert result.strength_ratio > 1.2 * result.safety_factor


def test_mast_on_soft_guys_topples_at_closed_form_load():
    """Level guys in four directions give a lateral stiffness k, and the load k h topples the mast."""
    web = build_guyed_mast(guy_angles=(0, 90, 180, 270), material="nylon", prestrain=0.1)
    web = web.with_nodes_at(web.nodes + np.outer(np.arange(6) > 1, [0, 0, HEIGHT])).with_diameter(
        [0.06] + [0.004] * 4
    )
    result = run_point_load(web, (0, 0, HEIGHT), 1000)
    stiffness = 2 * (800e6 * web.area[1] / web.rest_length[1] + result.state.tension[1] / 3)
    scaled = run_point_load(web, (0, 0, HEIGHT), 1.05 * stiffness * HEIGHT)
    assert get_change_kinds(scaled) == ["unstable"]
    assert scaled.stability_factor == pytest.approx(1 / 1.05, rel=0.01)


def test_moving_load_envelope_covers_both_signs_at_every_point_load():
    """A cantilevered boom whose back strut is compressed under a load near it, and else in tension."""
    nodes = [(0, 0, 2), (-1, 0, 0), (1, 1, 0), (1, -1, 0), (4, 0, 2), (-4, 0, 4)]
    threads = [(1, 0), (2, 0), (3, 0), (0, 4), (0, 5)]
    materials = METAL, get_material("nylon")
    web = Web.build(
        nodes, threads, diameter=0.03, materials=materials, material=[0, 0, 0, 1, 1], anchors=range(1, 6)
    )
    web = web.with_struts([0, 1, 2])
    result = run_case(web, moving=MovingLoad(force=1000), self_weight=True)
    points = [
        np.add(np.multiply(nodes[a], 1 - t), np.multiply(nodes[b], t))
        for a, b in threads
        for t in np.linspace(0, 1, 11)
    ]
    cases = [LoadCase(points=[PointLoad(at=tuple(point), force=1000)]) for point in points]
    expected = run_load_test(web, Simulation(test="load", cases=cases))
    assert result.utilisation == pytest.approx(expected.utilisation, rel=0.01)
    min_force = np.min([case.struts.min_force for case in expected.cases], axis=0)
    max_force = np.max([case.struts.max_force for case in expected.cases], axis=0)
    assert (min_force < -100).all() and (max_force > 100).all()
    assert result.struts.min_force == pytest.approx(min_force, rel=0.02)
    assert result.struts.max_force == pytest.approx(max_force, rel=0.02)


def test_moving_load_finds_unstable_position():
    web, limit_load = build_shallow_tripod(0.05)
    result = run_case(web, moving=MovingLoad(force=1.2 * limit_load))
    assert get_change_kinds(result) == ["unstable"]
    assert result.governing_position.position == pytest.approx((0, 0, 0.05))


def test_interrupted_sweep_is_unstable_even_if_last_position_is_stable_from_another_start(monkeypatch):
    instability = Instability(0.5, np.array([0]))
    monkeypatch.setattr(envelope, "solve_stable", lambda *_, **__: instability)
    result = run_case(build_guyed_mast(), moving=MovingLoad(force=100))
    assert get_change_kinds(result) == ["unstable"]
    assert result.safety_factor == 0


@pytest.mark.parametrize("seed", [57, 93])
def test_moving_load_on_flying_struts_without_prestress_is_no_safer_than_point_loads(seed):
    web = build_model_web(build_random_model(seed))
    web = web.with_rest_length(web.chord).with_diameter(web.diameter * (1 + web.is_strut))
    middles = web.nodes[web.threads].mean(axis=1)
    expected = min(run_point_load(web, at, 2500, self_weight=True).safety_factor for at in middles)
    assert run_case(web, moving=MovingLoad(force=2500), self_weight=True).safety_factor <= 1.01 * expected


@pytest.mark.parametrize(
    "loads", [{"points": [PointLoad(at=(2, 0, 1.77), force="100kg")]}, {"areas": [AreaLoad(pressure=300)]}]
)
def test_tent_on_strut_matches_tent_with_anchored_top(loads):
    """A symmetric load leaves the top of a stiff mast almost still, and a point load moves it a little."""
    web = read_web(MAST_PATH, ReadOptions(strut_layers=["Mast"])).web
    result = run_case(web, self_weight=True, **loads)
    assert not result.changes
    assert result.state.reactions.sum(axis=0) == pytest.approx(-result.resultant, abs=2)
    anchored = web.with_struts([]).with_anchors(
        np.append(np.flatnonzero(web.anchors), web.threads[web.is_strut])
    )
    expected = run_case(anchored, self_weight=True, **loads)
    tolerance = 2e-3 if "areas" in loads else 0.2
    assert result.safety_factor == pytest.approx(expected.strength_ratio, rel=tolerance)


def test_mast_read_as_cable_points_to_strut_option():
    result = run_case(read_web(MAST_PATH).web, self_weight=True)
    assert result.safety_factor == 0
    assert "--strut-layers" in result.changes[0].description


def test_push_to_failure_refuses_struts():
    with pytest.raises(InputError, match="push to failure does not support struts"):
        run_load_test(build_guyed_mast(), Simulation(test="load", push_to_failure=True))
