import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid

from tests.mechanics.impact_webs import build_rope, build_square_net, split_threads
from webcore.errors import Cancelled, InputError
from webcore.generators.families import FAMILIES
from webcore.generators.orbs import generate_orb
from webcore.mechanics.dynamics.integrator import advance_cycles
from webcore.mechanics.dynamics.recording import MAX_SAMPLE_COUNT
from webcore.mechanics.dynamics.results import DropSettings
from webcore.mechanics.impact import ImpactTest, run_impact
from webcore.mechanics.load_test import run_load_test
from webcore.operations.impact import simulate_impact
from webcore.parameters.impact import Impact
from webcore.parameters.simulation import LoadCase, PointLoad, Simulation
from webcore.progress import ignore_progress
from webcore.units import GRAVITY
from webcore.web import Web

OPENSEES_PATH = Path(__file__).parents[1] / "reference" / "impact" / "opensees.json"
CENTER = (1.25, 1.25, 0)


def run_drop(web, **options):
    return run_impact(web, Impact(**{"mass": 100, "drop_height": 1, "at": CENTER} | options))


@pytest.mark.parametrize(
    ("material", "diameter", "strain"),
    [("nylon", 0.02, 0), ("steel", 0.012, 0.002), ("dragline", 0.004, 0.05)],
)
def test_point_mass_on_crossed_ropes_matches_energy_balance(material, diameter, strain):
    web = build_square_net(2, 4.0, material, diameter, strain)
    # The closed form has massless ropes.
    web = web.with_material(web.materials[0].model_copy(update={"density": web.materials[0].density / 10}))
    response = run_drop(web, at=(2, 2, 0), impactor_diameter=0, self_weight=False)

    def compute_tension(deflection):
        return web.area[0] * web.materials[0].compute_stress(np.hypot(2, deflection) / web.rest_length[0] - 1)

    def compute_force(deflection):
        return 4 * compute_tension(deflection) * deflection / np.hypot(2, deflection)

    deflections = np.linspace(0, 3, 30_001)
    work = cumulative_trapezoid(compute_force(deflections), deflections, initial=0)
    expected = deflections[np.argmax(work > 100 * GRAVITY * (1 + deflections))]
    assert response.caught
    assert response.worst.peak_deflection == pytest.approx(expected, rel=0.005)
    assert response.tension.max() == pytest.approx(compute_tension(expected), rel=0.02)
    # Transverse waves add a ripple to the force, which shrinks with the square root of the density.
    assert 0.995 < response.peak_force / compute_force(expected) < 1.12
    assert np.linalg.norm(response.reactions, axis=1).max() == pytest.approx(
        compute_tension(expected), rel=0.02
    )
    assert response.safety_factor == pytest.approx(
        0.5 * web.breaking_force[0] / compute_tension(expected), rel=0.02
    )


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, 1, 0)])
def test_waves_have_closed_form_speed_and_impedance(direction):
    web = build_rope(20.0, strain=0.05)
    stiffness, rest_density = 8e8 * web.area[0], 720 * web.area[0]
    modulus = stiffness if direction[0] else stiffness * 0.05 / 1.05
    impact = Impact(mass=1e4, speed=3, direction=direction, impactor_diameter=0, self_weight=False)
    test = ImpactTest(web, impact)
    test.max_segment_length /= 30
    simulation = test.create_simulation(np.array([10.0, 0, 0]), DropSettings(), ignore_progress)
    system, state = simulation.system, simulation.state
    wave_speed = 1.05 * np.sqrt(modulus / rest_density)
    while state["time"] * wave_speed < 5:
        advance_cycles(system, 1)
    speeds = system.points.velocities.T[1:-1] @ direction
    front = np.ptp(system.points.positions[0, 1:-1][speeds > 1.5]) / 2
    assert front / state["time"] == pytest.approx(wave_speed, rel=0.01)
    assert state["contact_force"] == pytest.approx(2 * 3 * np.sqrt(modulus * rest_density), rel=0.01)


def test_history_matches_opensees():
    reference = json.loads(OPENSEES_PATH.read_text())
    drop = run_impact(build_square_net(**reference["net"]), Impact(**reference["impact"])).worst
    expected = np.interp(drop.history.time, reference["time"], reference["deflection"])
    assert drop.history.time[-1] < reference["time"][-1]
    assert np.abs(drop.history.deflection - expected).max() < 0.005 * expected.max()
    assert drop.tension.max() == pytest.approx(reference["peak_tension"], rel=0.02)


@pytest.mark.parametrize(
    ("material", "strain", "at"),
    [("nylon", 0, CENTER), ("nylon", -0.05, (0.6, 1, 0)), ("steel", 0.001, (1, 0.7, 0))],
)
def test_peaks_converge_in_time_step_and_subdivision(material, strain, at):
    web, impact = build_square_net(material=material, strain=strain), Impact(mass=100, drop_height=1)
    default, short_step, fine = (
        ImpactTest(web, impact.model_copy(update={"accuracy": accuracy})).run_drop(
            np.array(at), DropSettings(checks_rest=False, time_step_factor=factor), ignore_progress
        )
        for accuracy, factor in (("default", 1), ("default", 0.5), ("converged", 1))
    )
    assert short_step.time_step == default.time_step / 2 and fine.segment_count > 1.7 * default.segment_count
    assert default.energy_error < 0.01
    for refined in (short_step, fine):
        assert default.peak_deflection == pytest.approx(refined.peak_deflection, rel=0.01)
        assert default.tension.max() == pytest.approx(refined.tension.max(), rel=0.05)
        assert default.peak_force == pytest.approx(refined.peak_force, rel=0.05)


def test_slow_impact_matches_load_test():
    web, at = build_square_net(5, strain=0.01), (1.2, 1, 0)
    response = run_drop(web, at=at, drop_height=0, impactor_diameter=0, damping=3)
    case = LoadCase(points=(PointLoad(at=at, force=100 * GRAVITY),))
    static = run_load_test(web, Simulation(test="load", cases=(case,)))
    assert response.clearance == pytest.approx(static.sag, rel=0.01)
    assert response.tension == pytest.approx(static.worst_tension, rel=0.02)
    assert response.safety_factor == pytest.approx(static.safety_factor, rel=0.01)
    assert response.worst.energy_error < 0.01


@pytest.mark.parametrize(
    ("material", "strain"), [("nylon", 0), ("steel", 0.002), ("steel", -0.2), ("tpu", 0.3)]
)
def test_subdivided_web_starts_at_rest(material, strain):
    web = build_square_net(5, material=material, strain=strain).with_added_nodes(np.array([[1.1, 1, 0.3]]))
    web = web.with_added_threads(np.array([[12, len(web.nodes) - 1]]), 0.01)
    test = ImpactTest(web, Impact(mass=100, drop_height=0, impactor_diameter=0.6))
    system = test.create_simulation(np.array(CENTER), DropSettings(), ignore_progress).system
    system.points.contact_distance[:] = 0
    start = system.points.positions.copy()
    advance_cycles(system, 100)
    assert np.abs(system.points.positions - start).max() < 1e-5


def test_result_is_independent_of_drawn_piece_count():
    whole, pieces = (
        run_drop(
            build_rope(diameter=0.02, strain=-0.01, piece_count=count), at=(3.1, 0, 0), impactor_diameter=0
        )
        for count in (1, 37)
    )
    assert pieces.clearance == pytest.approx(whole.clearance, rel=0.005)
    assert pieces.safety_factor == pytest.approx(whole.safety_factor, rel=0.02)


def test_threads_break_at_joint_efficiency_times_strength():
    web, options = build_square_net(2, 4.0, diameter=0.012), {"at": (2, 2, 0), "impactor_diameter": 0}
    intact = run_drop(web, joint_efficiency=1, **options)
    holding = run_drop(web, joint_efficiency=1.01 / intact.safety_factor, **options)
    failing = run_drop(web, joint_efficiency=0.99 / intact.safety_factor, **options)
    assert holding.caught and holding.safety_factor == pytest.approx(1.01, rel=0.003)
    assert failing.worst.broken_threads.size and failing.safety_factor < 1
    assert failing.worst.energy_error < 0.01


def test_weak_net_is_broken_through():
    response = run_drop(build_square_net(diameter=0.003))
    assert (response.caught, response.worst.outcome, response.safety_factor) == (False, "broke_through", 0)
    assert response.worst.losses["breaks"] > 0 and response.worst.energy_error < 0.01
    assert np.isnan(response.frames.tension[-1, response.worst.broken_threads]).all()


def test_time_step_is_halved_until_energy_balances():
    web = build_square_net(10, 1.5, diameter=0.007)
    test, target = ImpactTest(web, Impact(mass=100, drop_height=2)), np.array([0.7, 0.72, 0])
    settings = DropSettings(checks_rest=False)
    first_attempt = test.create_simulation(target, settings, ignore_progress).run()
    result = test.run_drop(target, settings, ignore_progress)
    assert result.energy_error < 0.01 < first_attempt.energy_error
    assert result.time_step < first_attempt.time_step


def test_damaged_net_that_catches_has_factor_below_one():
    web = build_square_net(diameter=0.016)
    is_weak = np.linalg.norm(web.nodes[web.threads].mean(axis=1) - (0.875, 1.25, 0), axis=1) < 0.01
    response = run_drop(
        web.with_diameter(np.where(is_weak, 0.0005, web.diameter)), impactor_diameter=0.9, drop_height=2
    )
    intact = run_drop(
        web.with_diameter(np.where(is_weak, 0.0005, web.diameter)),
        impactor_diameter=0.9,
        drop_height=2,
        joint_efficiency=1,
    )
    assert response.caught and response.worst.broken_threads.tolist() == np.flatnonzero(is_weak).tolist()
    assert response.safety_factor < min(1, intact.safety_factor)


@pytest.mark.parametrize("at", [(1.5, 1.5, 0), (1.5, 1.8, 0), (2, 2, 0)], ids=["opening", "glancing", "knot"])
def test_sphere_smaller_than_mesh_slips_through(at):
    response = run_drop(build_square_net(4, 4.0, diameter=0.03), at=at)
    assert (response.caught, response.worst.outcome, response.safety_factor) == (False, "slipped_through", 0)


def test_sphere_on_steep_net_falls_off():
    web = build_square_net(strain=0.03, diameter=0.016)
    sloped = replace(web, nodes=web.nodes @ np.array([[0.8, 0, 0.6], [0, 1, 0], [-0.6, 0, 0.8]]))
    response = run_drop(sloped, at=(1, 1.25, 0.75))
    assert (response.caught, response.worst.outcome) == (False, "fell_off")


def test_thrown_sphere_is_stopped_by_upright_net():
    web = build_square_net(strain=0.01)
    options = {"drop_height": None, "speed": 8, "direction": (0, 1, 0), "at": (1.25, 0, 1.25), "mass": 20}
    response = run_drop(replace(web, nodes=web.nodes[:, [0, 2, 1]]), **options)
    assert response.caught and response.worst.energy_error < 0.01
    assert response.worst.history.strain_energy.max() == pytest.approx(20 * 8**2 / 2, rel=0.05)


def test_spread_is_at_least_as_severe_as_random_drops():
    web = build_square_net(diameter=0.016)
    spread = run_drop(web, at=None)
    assert spread.caught and len(spread.drops) > 10
    for x, y in np.random.default_rng(0).uniform(0.4, 2.1, (5, 2)):
        single = run_drop(web, at=(x, y, 0))
        assert spread.safety_factor <= single.safety_factor
        assert spread.clearance >= 0.97 * single.clearance


def test_spread_drops_on_each_thin_rope():
    web = build_square_net(diameter=0.016)
    web = replace(web, curve=np.arange(len(web.threads)) % 90 % 9 + 9 * (np.arange(len(web.threads)) >= 90))
    web = web.with_diameter(np.where(web.curve == 4, 0.009, web.diameter))
    spread = run_drop(web, at=None, impactor_diameter=0, mass=30)
    single = run_drop(web, at=(0.4, 1.25, 0), impactor_diameter=0, mass=30)
    assert web.curve[spread.utilization.argmax()] == 4 and spread.safety_factor <= single.safety_factor


def test_point_mass_next_to_knot_is_followed_through_rebound():
    nodes = [[0, 0, 0], [-1, 0, 0], [1, 0, 0], [0, 1.2, 0], [0, -1.2, 0]]
    web = Web.build(
        nodes, [[0, node] for node in range(1, 5)], diameter=[0.02, 0.02, 0.012, 0.012], anchors=range(1, 5)
    )
    test = ImpactTest(web.with_material("nylon"), Impact(mass=80, drop_height=0.5, impactor_diameter=0))
    for distance in (0.03, 0.05, 0.07):
        simulation = test.create_simulation(np.array([0, distance, 0]), DropSettings(), ignore_progress)
        history = simulation.run().history
        assert history.deflection.min() < -0.5 * history.deflection.max()


def test_spread_finds_one_missing_knot():
    web = build_square_net(12, 3.6, diameter=0.016)
    knot = np.linalg.norm(web.nodes - (2.4, 1.5, 0), axis=1).argmin()
    response = run_drop(web.with_only_threads((web.threads != knot).all(axis=1)), at=None)
    assert response.worst.outcome == "slipped_through"
    assert response.worst.position[:2] == pytest.approx((2.4, 1.5), abs=0.05)


def test_air_drag_slows_fly_but_not_person():
    orb = generate_orb(80, size=0.1).with_material("dragline").with_diameter(2e-6)
    fly = {
        "mass": 2e-6,
        "drop_height": None,
        "speed": 1.5,
        "at": tuple(orb.nodes[-1]),
        "impactor_diameter": 0,
    }
    with_drag, in_vacuum = (run_drop(orb, air_drag=flag, **fly) for flag in (True, False))
    assert with_drag.caught and with_drag.worst.energy_error < 0.01
    assert with_drag.peak_force < 0.97 * in_vacuum.peak_force
    with_drag, in_vacuum = (run_drop(build_square_net(), air_drag=flag) for flag in (True, False))
    assert with_drag.peak_force == pytest.approx(in_vacuum.peak_force, rel=1e-3)


@pytest.mark.parametrize("self_weight", [True, False])
def test_web_that_is_not_as_drawn_gets_no_factor(self_weight):
    nodes = [[0, 0, 2], [2, 0, 0], [-2, 0, 0], [0, 2, 0], [0, -2, 0]]
    tent = Web.build(nodes, [[0, node] for node in range(1, 5)], diameter=0.05, anchors=range(1, 5))
    response = run_drop(
        tent.with_material("nylon"), at=(0, 0, 2), impactor_diameter=0, self_weight=self_weight
    )
    assert response.changes and not response.caught and response.safety_factor == 0


def test_history_size_is_bounded():
    drop = run_drop(
        build_square_net(5, material="dyneema"), drop_height=0, impactor_diameter=0, at=(1, 1, 0)
    ).worst
    assert drop.step_count > 32 * MAX_SAMPLE_COUNT
    assert len(drop.frames.samples) <= len(drop.history.time) <= MAX_SAMPLE_COUNT
    assert drop.history.force.max() == drop.peak_force


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at": (1250, 1250, 0)}, "misses the web"),
        ({"at": (1250, 1250, 0), "impactor_diameter": 0}, "Check its units"),
        ({"at": (0.1, 1.25, 0)}, "would hit the anchor"),
        ({"at": (0, 1.25, 0), "impactor_diameter": 0}, "is on the anchor"),
        ({"at": None, "impactor_diameter": 5}, "from every anchor"),
        ({"impactor_diameter": 1e-5}, "the limit is 500,000"),
    ],
)
def test_invalid_drop_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        run_drop(build_square_net(), **options)


def test_struts_and_assumed_sections_are_refused():
    with pytest.raises(InputError, match="strut"):
        run_drop(build_square_net().with_struts([0]))
    with pytest.raises(InputError, match="diameter and material to be stated"):
        run_drop(generate_orb(80))


def test_progress_cancels_running_drop():
    def cancel(stage, done, total):
        if stage == "Simulating the impact":
            raise Cancelled("Stopped.")

    with pytest.raises(Cancelled):
        run_impact(build_square_net(), Impact(mass=100, drop_height=1, at=CENTER), cancel)


def test_run_ends_while_point_mass_swings_on_damaged_web():
    web = FAMILIES["sheet"](60, 17, 3.0).with_material("polyester").with_diameter(0.012)
    at = tuple(web.nodes[web.threads[48]].mean(axis=0))
    drop = run_drop(web, mass=90, drop_height=0.5, at=at, impactor_diameter=0).worst
    assert drop.outcome == "caught" and len(drop.broken_threads) == 1
    assert drop.history.time[-1] < 25


def test_run_ends_while_sphere_rolls_on_slack_net():
    web = build_square_net(8, diameter=0.014, strain=-0.1)
    test = ImpactTest(web, Impact(mass=30, drop_height=0, impactor_diameter=0.8))
    simulation = test.create_simulation(
        np.array([0.6, 1.2, 0]), DropSettings(checks_rest=False), ignore_progress
    )
    drop = simulation.run()
    assert drop.outcome == "caught" and drop.history.time[-1] < 25


def test_whipping_ropes_report_largest_peaks_of_several_subdivisions():
    web, at = build_square_net(4, material="steel", diameter=0.02, strain=-0.1), (1.1, 1.25, 0)
    impact = Impact(mass=30, drop_height=0.5, impactor_diameter=0, at=at)
    test, summary = ImpactTest(web, impact), simulate_impact(web, impact).summary
    runs = [
        test.run_drop(np.array(at), DropSettings(refinement=refinement), ignore_progress)
        for refinement in (1, 1.12, 1.25, 1.4, 1.5)
    ]
    utilizations = [(run.tension / test.capacity).max() for run in runs]
    assert max(utilizations) > 1.05 * utilizations[0]
    assert summary.safety_factor * max(utilizations) < 1.01
    assert summary.peak_force > 0.99 * max(run.peak_force for run in runs)
    [position] = summary.drops
    assert position.utilisation == pytest.approx(1 / summary.safety_factor)


def test_converged_drop_is_repeated_once():
    first, second = run_drop(build_square_net(strain=0.01)).drops
    assert second.segment_count > first.segment_count


def test_drop_at_worst_position_reproduces_spread():
    web = build_square_net(4, diameter=0.016)
    spread = run_drop(web, at=None, impactor_diameter=0)
    single = run_drop(web, at=tuple(spread.worst.position), impactor_diameter=0)
    assert single.safety_factor == pytest.approx(spread.safety_factor, rel=1e-3)


@pytest.mark.parametrize("strain", [-0.05, 0.01])
@pytest.mark.parametrize("impactor_diameter", [0, 0.8])
def test_vertices_next_to_knots_leave_peaks_unchanged(strain, impactor_diameter):
    web = build_square_net(6, diameter=0.016, strain=strain)
    whole, split = (
        run_drop(part, at=(1.1, 1.25, 0), impactor_diameter=impactor_diameter)
        for part in (web, split_threads(web, np.arange(0, len(web.threads), 3), 1e-3))
    )
    assert split.safety_factor == pytest.approx(whole.safety_factor, rel=0.02)
    assert split.clearance == pytest.approx(whole.clearance, rel=0.005)
    assert split.worst.time_step > whole.worst.time_step / 4


@pytest.mark.parametrize("strain", [0, 0.02])
def test_short_link_has_tension_of_its_rope(strain):
    web = split_threads(build_rope(4.0, diameter=0.03, strain=strain), [0], 1e-3)
    response = run_drop(web.with_diameter(np.array([0.03, 0.025])), at=(2, 0, 0), impactor_diameter=0)
    assert response.tension[1] == pytest.approx(response.tension[0], rel=0.02)
    assert response.utilization.argmax() == 1
