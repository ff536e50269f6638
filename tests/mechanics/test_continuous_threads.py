"""Threads carry loads between their nodes, however many pieces they were drawn in."""

import numpy as np
import pytest
from scipy.optimize import brentq, fsolve

from tests.mechanics.load_cases import (
    AREA,
    NYLON,
    build_cable,
    build_grid,
    build_point_case,
    build_web,
    compute_axial_stiffness,
    run_cases,
    subdivide_threads,
)
from webcore.materials import BUILTIN_MATERIALS
from webcore.mechanics.statics import solve_equilibrium
from webcore.parameters.simulation import AreaLoad, LoadCase, MovingLoad
from webcore.units import GRAVITY


def build_random_web(rng):
    """A rope, a harp, a Y or a ladder: inclined, and taut or slack."""
    nodes, threads, anchors = [
        ([[0, 0], [1, 0]], [[0, 1]], [0, 1]),
        ([[0, 0], [1, 0], [0, 0.3], [1, 0.3], [0, 0.7], [1, 0.7]], [[0, 1], [2, 3], [4, 5]], range(6)),
        ([[0, 0], [1, 0], [0.5, 1], [0.5, 0.4]], [[0, 3], [1, 3], [2, 3]], [0, 1, 2]),
        (
            [[0, 0], [1, 0], [0, 1], [1, 1], [0.4, 0], [0.4, 1]],
            [[0, 4], [4, 1], [2, 5], [5, 3], [4, 5]],
            range(4),
        ),
    ][rng.integers(4)]
    plan = np.array(nodes) * rng.uniform(2, 25)
    material = BUILTIN_MATERIALS[rng.choice(["nylon", "dyneema", "steel", "tpu"])]
    points = np.column_stack([plan, plan @ rng.uniform(-0.3, 0.3, 2)])
    web = build_web(points, threads, list(anchors), material, diameter=rng.uniform(4e-3, 16e-3))
    return web.with_rest_length(web.rest_length * rng.choice([1, 1, 1.01, 1.2]))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", ["weight", "point", "moving", "area"])
def test_result_is_independent_of_piece_count(kind, seed):
    rng = np.random.default_rng(seed)
    web = build_random_web(rng)
    while kind == "area" and len(web.threads) == 1:
        web = build_random_web(rng)
    start, end = web.nodes[web.threads[rng.integers(len(web.threads))]]
    force = rng.uniform(0.01, 0.2) * web.breaking_force.min()
    case = {
        "weight": LoadCase(),
        "point": build_point_case(start + rng.uniform(0.02, 0.98) * (end - start), force),
        "moving": LoadCase(moving=MovingLoad(force=force)),
        "area": LoadCase(areas=(AreaLoad(pressure=force / max(web.box.size) ** 2),)),
    }[kind]
    whole, divided = run_cases(web, case), run_cases(subdivide_threads(web, 40), case)
    assert whole.worst_tension == pytest.approx(divided.worst_tension.reshape(-1, 40).max(axis=1), rel=0.02)
    for name in ("safety_factor", "sag", "greatest_reaction"):
        assert getattr(whole, name) == pytest.approx(getattr(divided, name), rel=0.02), name


@pytest.mark.parametrize("name", ["nylon", "steel"])
@pytest.mark.parametrize(("span", "rise", "length"), [(20, 0, 20), (20, 0, 20.13), (20, 8, 25), (3, 0, 20)])
def test_single_thread_hangs_as_elastic_catenary(name, span, rise, length):
    material = BUILTIN_MATERIALS[name]
    weight, stiffness = material.density * AREA * GRAVITY, compute_axial_stiffness(material)

    def compute_point(horizontal, vertical, arc):
        end = vertical + weight * arc
        return (
            horizontal
            * (arc / stiffness + (np.arcsinh(end / horizontal) - np.arcsinh(vertical / horizontal)) / weight),
            arc * (vertical + end) / (2 * stiffness)
            + (np.hypot(horizontal, end) - np.hypot(horizontal, vertical)) / weight,
        )

    web = build_web([[0, 0, 0], [span, 0, rise]], [[0, 1]], [0, 1], material, rest_length=length)
    (case,) = run_cases(web).cases
    actual = -case.state.reactions[0, [0, 2]]
    expected = fsolve(lambda force: np.subtract(compute_point(*force, length), (span, rise)), 1.3 * actual)
    assert actual == pytest.approx(expected, rel=2e-3)
    assert case.worst_tension == pytest.approx(
        [np.hypot(expected[0], expected[1] + weight * length)], rel=1e-3
    )
    curve = np.column_stack(compute_point(*expected, length * case.shapes.parameters))
    assert len(curve) > 2
    assert case.shapes.vertices[:, [0, 2]] == pytest.approx(curve, abs=1e-3 * length)


@pytest.mark.parametrize("fraction", [0.1, 0.25, 0.5])
def test_point_load_between_nodes_matches_two_bar_solution(fraction):
    stiffness, lengths = compute_axial_stiffness(NYLON), 4 * np.array([fraction, 1 - fraction])

    def compute_forces(position):
        chords = np.array([[0, 0], [4, 0]]) - position
        sizes = np.linalg.norm(chords, axis=1)
        return chords * (stiffness * (1 / lengths - 1 / sizes))[:, None]

    position = fsolve(lambda position: compute_forces(position).sum(axis=0) - [0, 500], [lengths[0], -0.5])
    result = run_cases(
        build_cable(piece_count=1), build_point_case((lengths[0], 0, 0), 500), self_weight=False
    )
    assert result.sag == pytest.approx(-position[1], rel=1e-3)
    assert result.worst_tension == pytest.approx(
        [np.linalg.norm(compute_forces(position), axis=1).max()], rel=1e-3
    )


def test_harp_under_area_load_matches_catenary_under_strip_load():
    nodes = [[x, y, 0] for y in range(7) for x in (0, 6)]
    web = build_web(nodes, np.arange(14).reshape(7, 2), list(range(14)))
    weight, stiffness = 200, compute_axial_stiffness(NYLON)
    horizontal = brentq(lambda h: 6 * h / stiffness + 2 * h / weight * np.arcsinh(3 * weight / h) - 6, 1, 1e6)
    result = run_cases(web, LoadCase(areas=(AreaLoad(pressure=weight),)), self_weight=False)
    assert result.cases[0].resultant == pytest.approx([0, 0, -36 * weight])
    assert result.worst_tension[1:-1] == pytest.approx(np.hypot(horizontal, 3 * weight), rel=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_load_solver_matches_lbfgs_solver_on_subdivided_net(seed):
    rng = np.random.default_rng(seed)
    web = build_grid(4)
    web = web.with_nodes_at(web.nodes + rng.normal(0, 0.1, web.nodes.shape) * [1, 1, 0.2])
    web = web.with_diameter(rng.uniform(4e-3, 9e-3, len(web.threads)))
    divided = subdivide_threads(web, 10)
    node = rng.integers(len(web.nodes), len(divided.nodes))
    loads = np.zeros_like(divided.nodes)
    loads[:, 2] = -GRAVITY / 2 * np.bincount(divided.threads.ravel(), np.repeat(divided.thread_mass, 2))
    loads[node, 2] -= 900
    expected = solve_equilibrium(divided, divided.anchors, divided.nodes, loads=loads, tolerance=5e-3)
    (case,) = run_cases(web, build_point_case(divided.nodes[node], 900)).cases
    assert case.worst_tension == pytest.approx(expected.tension.reshape(-1, 10).max(axis=1), rel=5e-3, abs=1)
    assert case.state.energy == pytest.approx(expected.energy, rel=5e-3)
    assert case.state.reactions == pytest.approx(expected.reactions[: len(web.nodes)], rel=5e-3, abs=1)


@pytest.mark.parametrize(("seed", "material"), [(0, "nylon"), (1, "steel")])
def test_moving_load_envelope_matches_dense_point_loads(seed, material):
    web = build_grid(3, material=BUILTIN_MATERIALS[material])
    web = web.with_nodes_at(
        web.nodes + np.random.default_rng(seed).normal(0, 0.2, web.nodes.shape) * [1, 1, 0.2]
    )
    start, end = web.nodes[web.threads.T]
    points = np.concatenate([start + fraction * (end - start) for fraction in np.linspace(0.001, 0.999, 21)])
    fixed = run_cases(web, *(build_point_case(point, 700) for point in points))
    (moving,) = run_cases(web, LoadCase(moving=MovingLoad(force=700))).cases
    reactions = np.max([np.linalg.norm(case.state.reactions, axis=1) for case in fixed.cases], axis=0)
    assert moving.worst_tension == pytest.approx(fixed.worst_tension, rel=0.01)
    assert np.linalg.norm(moving.envelope.reactions, axis=1) == pytest.approx(reactions, rel=0.01)
    assert (moving.sag, moving.safety_factor) == pytest.approx((fixed.sag, fixed.safety_factor), rel=0.01)
    governing = run_cases(web, build_point_case(moving.governing_position.position, 700))
    assert governing.safety_factor == pytest.approx(moving.safety_factor, rel=0.01)


def test_moving_load_stays_within_region():
    web, region = build_cable(piece_count=1), ((0.2, -1, 0), (0.9, 1, 0))
    (moving,) = run_cases(web, LoadCase(moving=MovingLoad(force=300, region=region))).cases
    assert moving.governing_position.position == pytest.approx((0.9, 0, 0), abs=1e-6)
    assert moving.sag == pytest.approx(run_cases(web, build_point_case((0.9, 0, 0), 300)).sag, rel=5e-3)
