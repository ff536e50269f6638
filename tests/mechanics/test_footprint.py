"""Loads on a small part of a thread, and a moving load with a footprint."""

import numpy as np
import pytest

from tests.mechanics.load_cases import build_cable, build_grid, build_web, run_cases, subdivide_threads
from tests.mechanics.test_moving_load import (
    assert_responses_cover,
    build_irregular_grid,
    build_random_case,
    build_slack_grid,
    get_responses,
)
from webcore.materials import BUILTIN_MATERIALS
from webcore.mechanics.load_test import run_load_test
from webcore.parameters.simulation import AreaLoad, LoadCase, MovingLoad, PointLoad, Simulation


def build_moving_case(footprint, force=800):
    return LoadCase(moving=MovingLoad(force=force, footprint=footprint))


def build_footprint_case(point, footprint, force=800):
    return LoadCase(points=(PointLoad(at=tuple(point), force=force, footprint=footprint),))


def sample_threads(web, count):
    return np.linspace(*web.nodes[web.threads.T], count).reshape(-1, 3)


@pytest.mark.parametrize("footprint", [0.01, 0.3, 1])
@pytest.mark.parametrize("x", [0.5, 1.2, 2])
def test_footprint_on_long_thread_matches_subdivided_thread(x, footprint):
    case = build_footprint_case((x, 0, 0), footprint)
    whole, divided = (run_cases(build_cable(piece_count=count), case) for count in (1, 400))
    assert whole.safety_factor == pytest.approx(divided.safety_factor, rel=1e-3)


@pytest.mark.parametrize("footprint", [0.05, 0.15, 0.4])
@pytest.mark.parametrize("height", [0, 0.05, 0.4, 1])
def test_footprint_in_fold_of_steep_slack_thread_matches_subdivided_thread(height, footprint):
    web = build_web([[0, 0, 0], [0.1, 0, 1]], [[0, 1]], [0, 1], rest_length=1.05)
    case = build_footprint_case((0.1 * height, 0, height), footprint, force=30)
    whole, divided = (
        run_cases(part, case).cases[0].state.reactions[:2] for part in (web, subdivide_threads(web, 200))
    )
    assert np.abs(whole - divided).max() < 0.005 * 30


@pytest.mark.parametrize("normal", [False, True])
def test_area_load_on_narrow_region_matches_subdivided_threads(normal):
    web = build_web([[0, 0, 0], [4, 0, 0], [0, 1, 0], [4, 1, 0]], [[0, 1], [2, 3]], range(4))
    case = LoadCase(areas=(AreaLoad(pressure=8e3, region=((1.9, -1, 0), (2.1, 2, 0)), normal=normal),))
    whole, divided = (run_cases(part, case) for part in (web, subdivide_threads(web, 40)))
    assert whole.safety_factor == pytest.approx(divided.safety_factor, rel=2e-3)


@pytest.mark.parametrize("footprint", [0.3, 1.5, 3.5])
@pytest.mark.parametrize("build", [build_irregular_grid, build_slack_grid])
def test_moving_footprint_matches_exhaustive_search(build, footprint):
    web, simulation = build(3), Simulation(test="load", cases=(build_moving_case(footprint),))
    exhaustive = run_load_test(web, simulation, moving_positions=sample_threads(web, 33))
    ratios = get_responses(web, run_load_test(web, simulation)) / get_responses(web, exhaustive)
    assert ratios.min() > 0.995 and ratios.max() < 1.02


@pytest.mark.parametrize("seed", [7007, 7031, 7062, 7090])
def test_moving_footprint_includes_peaks_between_nearby_contacts(seed):
    web, simulation = build_random_case(seed)
    footprint = np.median(web.chord) * 10 ** np.random.default_rng(seed + 1).uniform(-1, 0.4)
    case = build_moving_case(footprint, simulation.cases[0].moving.force)
    simulation = simulation.model_copy(update={"cases": (case,)})
    expected = get_responses(web, run_load_test(web, simulation, moving_positions=sample_threads(web, 43)))
    assert_responses_cover(web, simulation, expected, 0.012)


@pytest.mark.parametrize("has_struts", [False, True])
def test_moving_footprint_matches_fixed_footprints(has_struts):
    nodes = [(0, 0, 1.5), (1, 0, 0), (-0.5, 0.9, 0), (-0.5, -0.9, 0), (3, 0, 1.5), (-2, 2, 1.5)]
    threads = [[0, node] for node in range(1, 6)]
    web = build_web(
        nodes, threads, range(1, 6), BUILTIN_MATERIALS["steel"], diameter=[0.03] * 3 + [0.006] * 2
    )
    web = web.with_struts([0, 1, 2]) if has_struts else web.with_only_threads(np.array([3, 4]))
    expected = run_cases(web, *(build_footprint_case(point, 0.75) for point in sample_threads(web, 25)))
    result = run_cases(web, build_moving_case(0.75))
    assert result.utilisation == pytest.approx(expected.utilisation, rel=0.01)
    assert result.safety_factor > 1.01 * run_cases(web, build_moving_case(0)).safety_factor


def test_moving_footprint_is_independent_of_piece_count():
    web = build_irregular_grid(3)
    whole, divided = (run_cases(part, build_moving_case(0.4)) for part in (web, subdivide_threads(web, 3)))
    assert divided.worst_tension.reshape(-1, 3).max(axis=1) == pytest.approx(whole.worst_tension, rel=0.005)


@pytest.mark.parametrize("footprint", [0.5, 1.5])
@pytest.mark.parametrize("offset", [0.1, 0.5])
def test_breaking_energy_under_footprint_on_steep_thread_matches_subdivided_thread(offset, footprint):
    web = build_web([[0, 0, 0], [offset, 0, 1]], [[0, 1]], [0, 1])
    case = build_footprint_case((0.2 * offset, 0, 0.2), footprint)
    whole, divided = (
        run_cases(part, case, push_to_failure=True).first_break for part in (web, subdivide_threads(web, 40))
    )
    assert whole.energy == pytest.approx(divided.energy, rel=0.005)


def test_push_with_moving_footprint_finds_least_breaking_load():
    web = build_grid(2)
    load = run_cases(web, build_moving_case(1.0), push_to_failure=True).first_break.load
    assert run_cases(web, build_moving_case(1.0, load)).safety_factor == pytest.approx(1, rel=0.01)
