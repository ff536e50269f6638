"""The sweep of a moving load against exhaustive searches with Newton's method."""

from dataclasses import replace

import numpy as np
import pytest

from tests.mechanics.load_cases import build_grid, build_point_case, run_cases, subdivide_threads
from webcore.generators.families import FAMILIES
from webcore.materials import BUILTIN_MATERIALS
from webcore.mechanics import load_test
from webcore.mechanics.load_test import run_load_test
from webcore.mechanics.loading import moving_load
from webcore.mechanics.loading.connectivity import find_span_midpoints
from webcore.parameters.simulation import AreaLoad, LoadCase, MovingLoad, Simulation

MOVING = LoadCase(moving=MovingLoad(force=800))


def build_irregular_grid(cell_count):
    web, rng = build_grid(cell_count), np.random.default_rng(0)
    web = web.with_nodes_at(web.nodes + rng.uniform(-1.2, 1.2, web.nodes.shape) / cell_count * [1, 1, 0])
    return web.with_diameter(rng.choice([4e-3, 6e-3, 10e-3], len(web.threads)))


def build_slack_grid(cell_count):
    web = build_grid(cell_count)
    return web.with_rest_length(web.rest_length * np.random.default_rng(0).uniform(1, 1.2, len(web.threads)))


def build_saddle(cell_count):
    web = build_grid(
        cell_count, material=BUILTIN_MATERIALS["steel"], compute_height=lambda x, y: 0.4 * (x**2 - y**2)
    )
    return web.with_rest_length(0.999 * web.rest_length)


CASES = {
    "flat": (build_grid(8), MOVING),
    "irregular": (build_irregular_grid(8), MOVING),
    "slack": (build_slack_grid(5), MOVING),
    "bilinear": (build_grid(5, material=BUILTIN_MATERIALS["tpu"]), MOVING),
    "heavy": (build_saddle(4), LoadCase(areas=(AreaLoad(pressure=500),), moving=MOVING.moving)),
    "saddle": (
        build_saddle(8),
        LoadCase(areas=(AreaLoad(pressure=120),), moving=MovingLoad(force=800, direction=(1, 0, -3))),
    ),
}


def get_responses(web, result):
    envelope = result.cases[0].envelope
    return np.r_[envelope.tension, np.linalg.norm(envelope.reactions[web.anchors], axis=1), envelope.sag]


@pytest.mark.parametrize("name", CASES)
def test_envelope_matches_exhaustive_search_with_settings_for_small_and_large_webs(name, monkeypatch):
    web, case = CASES[name]
    start, end = web.nodes[web.threads.T]
    points = np.concatenate([start + fraction * (end - start) for fraction in np.linspace(0, 1, 17)])
    exhaustive = run_load_test(
        web, Simulation(test="load", cases=(case,), accuracy="converged"), moving_positions=points
    )
    expected = get_responses(web, exhaustive)
    assert get_responses(web, run_cases(web, case)) == pytest.approx(expected, rel=0.005)
    monkeypatch.setattr(moving_load, "LARGE_THREAD_COUNT", 0)
    assert get_responses(web, run_cases(web, case)) == pytest.approx(expected, rel=0.02)


def build_random_case(seed, is_weightless=False):
    """A generated web of mixed ropes, taut or slack, under a load of 1 to 30 % of a rope's strength."""
    rng = np.random.default_rng(seed)
    family = str(rng.choice(list(FAMILIES)))
    material = BUILTIN_MATERIALS[str(rng.choice(["nylon", "steel", "dyneema", "polyester", "tpu", "pla"]))]
    web = FAMILIES[family](int(rng.integers(50, 90)), seed, rng.uniform(2, 15)).with_material(material)
    count = len(web.threads)
    web = web.with_diameter(rng.choice([4, 6, 10, 16], count) * 1e-3 if rng.random() < 0.5 else 8e-3)
    web = web.with_rest_length(web.chord * [1, 1, rng.uniform(1, 1.1, count), 1.03][rng.integers(4)])
    self_weight = bool(rng.random() < 0.75) and not is_weightless
    load = MovingLoad(force=np.median(web.breaking_force) * 10 ** rng.uniform(-2, -0.5))
    return web, Simulation(test="load", self_weight=self_weight, cases=(LoadCase(moving=load),))


def assert_tensions_cover_exhaustive_search(web, simulation):
    start, end = web.nodes[web.threads.T]
    points = np.concatenate([start + fraction * (end - start) for fraction in np.linspace(0.002, 0.998, 25)])
    expected = run_load_test(web, simulation, moving_positions=points).cases[0].envelope.tension
    tension = run_load_test(web, simulation).cases[0].envelope.tension
    assert np.all(expected - tension <= 0.02 * np.maximum(tension, 0.05 * tension.max()))


@pytest.mark.parametrize("seed", [60, 139, 218, 229, 235, 274, 279, 400, 607, 693, 697])
def test_envelope_includes_peaks_where_threads_go_slack(seed):
    assert_tensions_cover_exhaustive_search(*build_random_case(seed))


@pytest.mark.parametrize("seed", [282, 400, 455, 470, 482])
def test_settings_for_large_webs_include_peaks_where_threads_go_slack(seed, monkeypatch):
    monkeypatch.setattr(moving_load, "LARGE_THREAD_COUNT", 0)
    assert_tensions_cover_exhaustive_search(*build_random_case(seed))


def test_envelope_includes_peak_between_nearly_equal_samples():
    assert_tensions_cover_exhaustive_search(*build_random_case(4190, is_weightless=True))


def test_settings_for_large_webs_include_peak_near_end_of_weightless_slack_thread(monkeypatch):
    monkeypatch.setattr(moving_load, "LARGE_THREAD_COUNT", 0)
    assert_tensions_cover_exhaustive_search(*build_random_case(4120, is_weightless=True))


def assert_responses_cover(web, simulation, expected, tolerance):
    responses = get_responses(web, run_load_test(web, simulation))
    scales = np.append(np.maximum(responses[:-1], 0.05 * expected[: len(web.threads)].max()), responses[-1])
    assert np.all(expected - responses <= tolerance * scales)


def assert_envelope_in_region_covers_exhaustive_search(seed, monkeypatch, is_weightless=False):
    (web, simulation), rng = build_random_case(seed, is_weightless), np.random.default_rng(seed + 1)
    start, end = web.nodes[web.threads[rng.integers(len(web.threads))]]
    center = start + rng.random() * (end - start)
    half_size = np.ptp(web.nodes, axis=0).max() * rng.uniform(0.05, 0.35, 3)
    region = tuple(center - half_size), tuple(center + half_size)
    load = MovingLoad(force=simulation.cases[0].moving.force, region=region)
    simulation = simulation.model_copy(update={"cases": (LoadCase(moving=load),)})
    threads, ranges = load_test.clip_threads(web, region, np.ones(len(web.threads), dtype=bool))
    parameters = np.linspace(*ranges.T, 49, axis=1)
    positions = np.repeat(threads, parameters.shape[1]), parameters.ravel()
    monkeypatch.setattr(load_test, "find_load_positions", lambda *_: positions)
    converged = simulation.model_copy(update={"accuracy": "converged"})
    expected = get_responses(web, run_load_test(web, converged, moving_positions=np.zeros((1, 3))))
    assert_responses_cover(web, simulation, expected, 0.02)


@pytest.mark.parametrize("seed", [800, 815, 854, 901, 961, 964, 987])
def test_envelope_in_region_covers_exhaustive_search(seed, monkeypatch):
    assert_envelope_in_region_covers_exhaustive_search(seed, monkeypatch)


@pytest.mark.parametrize("seed", [815, 854, 901, 981, 989, 1149])
def test_settings_for_large_webs_cover_exhaustive_search_in_region(seed, monkeypatch):
    monkeypatch.setattr(moving_load, "LARGE_THREAD_COUNT", 0)
    assert_envelope_in_region_covers_exhaustive_search(seed, monkeypatch)


@pytest.mark.parametrize("seed", [3053, 4022])
def test_overstated_sag_of_weightless_slack_threads_does_not_hide_governing_position(seed, monkeypatch):
    monkeypatch.setattr(moving_load, "LARGE_THREAD_COUNT", 0)
    assert_envelope_in_region_covers_exhaustive_search(seed, monkeypatch, is_weightless=True)


def test_reactions_include_tension_from_self_weight_of_light_threads():
    web, simulation = build_random_case(255)
    converged = simulation.model_copy(update={"accuracy": "converged"})
    points = np.linspace(*web.nodes[web.threads[32]], 8)
    expected, reactions = (
        run_load_test(web, settings, moving_positions=points).cases[0].envelope.reactions[web.threads[32]]
        for settings in (converged, simulation)
    )
    assert np.linalg.norm(reactions, axis=1) == pytest.approx(np.linalg.norm(expected, axis=1), rel=0.005)


@pytest.mark.parametrize("region", [None, ((0.5, 0.5, 0), (2.5, 2.5, 0))])
def test_envelope_is_independent_of_worker_count(region, monkeypatch):
    monkeypatch.setattr(moving_load, "MAX_TASK_SIZE", 16)
    case = LoadCase(moving=MovingLoad(force=800, region=region))
    web, simulation = build_irregular_grid(6), Simulation(test="load", cases=(case,))
    serial, parallel = (
        get_responses(web, run_load_test(web, simulation, worker_count=count)) for count in (1, 3)
    )
    assert serial.tolist() == parallel.tolist()


def test_positions_that_batches_leave_unsolved_are_solved_exactly(monkeypatch):
    def fail_batches(*arguments):
        *_, samples, schedule, _ = arguments
        samples.responses[:] = np.nan
        return len(schedule.batches)

    web = build_grid(4)
    expected = get_responses(web, run_cases(web, MOVING))
    monkeypatch.setattr("webcore.mechanics.loading.sampling.solve_batches", fail_batches)
    assert get_responses(web, run_cases(web, MOVING)) == pytest.approx(expected, rel=0.005)


def test_governing_positions_reproduce_envelope():
    web, simulation = build_irregular_grid(5), Simulation(test="load", cases=(MOVING,))
    full = run_load_test(web, simulation)
    envelope = full.cases[0].envelope
    points = np.vstack(
        [
            envelope.tension_load_positions,
            envelope.reaction_load_positions[web.anchors],
            envelope.sag_load_position,
        ]
    )
    partial = run_load_test(web, simulation, moving_positions=points)
    assert get_responses(web, partial) == pytest.approx(get_responses(web, full), rel=0.006)
    assert partial.cases[0].envelope.position_count < envelope.position_count / 2


def test_span_midpoints_are_independent_of_piece_count_and_orientation():
    web = build_grid(3)
    divided = subdivide_threads(web, 5)
    is_reversed = np.arange(len(divided.threads))[:, None] % 3 == 0
    divided = replace(divided, threads=np.where(is_reversed, divided.threads[:, ::-1], divided.threads))
    threads, parameters = find_span_midpoints(divided, np.ones(len(divided.threads), dtype=bool))
    start, end = divided.nodes[divided.threads[threads].T]
    assert start + parameters[:, None] * (end - start) == pytest.approx(web.nodes[web.threads].mean(axis=1))


@pytest.mark.parametrize("piece_count", [1, 3])
def test_push_finds_least_breaking_load_and_energy(piece_count):
    web = build_irregular_grid(3)
    start, end = web.nodes[web.threads.T]
    candidates = np.vstack([web.nodes[~web.anchors], (start + end) / 2])
    pushes = [
        run_cases(web, build_point_case(point, 800), push_to_failure=True).first_break for point in candidates
    ]
    first_break = run_cases(subdivide_threads(web, piece_count), MOVING, push_to_failure=True).first_break
    least = min(pushes, key=lambda push: push.energy)
    assert first_break.energy == pytest.approx(least.energy, rel=0.01)
    assert first_break.load_point.position == pytest.approx(candidates[pushes.index(least)], abs=1e-6)
    at_break = run_cases(web, LoadCase(moving=MovingLoad(force=first_break.load)), accuracy="converged")
    assert at_break.safety_factor == pytest.approx(1, rel=0.01)


def compute_sample_tensions(web, accuracy, monkeypatch):
    """Each thread's tension under the load at 7 positions on each of 40 adjacent threads."""
    middles, tensions = web.nodes[web.threads].mean(axis=1), []
    threads = np.argsort(np.linalg.norm(middles - middles[web.chord.argmin()], axis=1))[:40]

    def read_tensions(solution):
        return solution.samples.responses[solution.get_rows(np.arange(len(solution.indices))), : len(middles)]

    def solve_samples(sweep):
        parameters = np.tile(np.linspace(0, 1, 7), len(threads))
        tensions.append(sweep.map_positions(np.repeat(threads, 7), parameters, read_tensions))

    monkeypatch.setattr(moving_load.MovingLoadSweep, "add_all_positions", solve_samples)
    run_load_test(web, Simulation(test="load", cases=(MOVING,), accuracy=accuracy))
    return tensions[0]


@pytest.mark.parametrize("seed", [8, 13, 22])
def test_every_sample_on_slack_sheet_is_within_two_percent_of_the_load(seed, monkeypatch):
    web = FAMILIES["sheet"](400, seed, 5.0).with_material("nylon").with_diameter(10e-3)
    actual, expected = (compute_sample_tensions(web, name, monkeypatch) for name in ("default", "converged"))
    assert np.abs(actual - expected).max() < 0.02 * MOVING.moving.force
