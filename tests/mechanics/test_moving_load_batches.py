"""The solvers that take sixteen positions of a moving load at once."""

import numpy as np
import pytest

from tests.mechanics.test_moving_load import build_random_case
from webcore.generators.families import FAMILIES
from webcore.mechanics.load_test import run_load_test
from webcore.mechanics.loading import envelope
from webcore.mechanics.loading.batch import model
from webcore.mechanics.loading.loads import interpolate_chords
from webcore.mechanics.loading.sampling import Sampler
from webcore.parameters.simulation import LoadCase, MovingLoad, PointLoad, Simulation


@pytest.fixture
def unsolved_fraction(monkeypatch):
    """A function that returns the fraction of rows that the batches have left to Newton's method."""
    outcomes, solve_batches = [], Sampler._solve_batches

    def record_outcomes(sampler, bars, samples, schedule, report):
        solve_batches(sampler, bars, samples, schedule, report)
        outcomes.extend(schedule.is_solved[np.unique(schedule.batches)])

    monkeypatch.setattr(Sampler, "_solve_batches", record_outcomes)
    return lambda: 1 - np.mean(outcomes)


def assert_batches_match_converged_solver(family, material, self_weight):
    web = FAMILIES[family](200, 5, 6.0).with_material(material).with_diameter(0.008)
    rng, force = np.random.default_rng(0), 0.1 * web.breaking_force[0]
    points = interpolate_chords(web, rng.integers(len(web.threads), size=160), rng.uniform(0.05, 0.95, 160))
    cases = (LoadCase(moving=MovingLoad(force=force)),)
    actual, expected = (
        run_load_test(
            web,
            Simulation(test="load", cases=cases, self_weight=self_weight, accuracy=accuracy),
            moving_positions=points,
        )
        for accuracy in ("default", "converged")
    )
    assert actual.cases[0].envelope.tension == pytest.approx(
        expected.cases[0].envelope.tension, rel=0.005, abs=0.005 * force
    )
    assert actual.greatest_reaction == pytest.approx(expected.greatest_reaction, rel=0.005)


@pytest.mark.parametrize(
    ("family", "material", "self_weight"),
    [
        ("sheet", "nylon", True),
        ("sheet", "nylon", False),
        ("tangle", "dyneema", True),
        ("orb", "steel", True),
        ("funnel", "tpu", True),
        ("tent", "polyester", False),
    ],
)
def test_batches_solve_webs_without_prestress(family, material, self_weight, unsolved_fraction):
    assert_batches_match_converged_solver(family, material, self_weight)
    assert unsolved_fraction() < 0.02


def test_web_too_large_for_lane_factors_is_still_solved(monkeypatch, unsolved_fraction):
    monkeypatch.setattr(model, "MAX_STEP_COST", 0)
    assert_batches_match_converged_solver("sheet", "nylon", True)
    assert unsolved_fraction() > 0.1


@pytest.fixture
def overstated_sag(monkeypatch):
    """Adds 1 m to the least sag of every solution."""
    solve_positions = Sampler.solve_positions

    def overstate_sag(sampler, *arguments):
        solution = solve_positions(sampler, *arguments)
        sags = solution.samples.responses[:, -1]
        sags[sags.argmin()] += 1
        return solution

    monkeypatch.setattr(Sampler, "solve_positions", overstate_sag)


def test_overstated_sag_does_not_hide_governing_position(overstated_sag):
    web, simulation = build_random_case(9180)
    midpoint, force = web.nodes[web.threads[32]].mean(axis=0), simulation.cases[0].moving.force
    fixed = simulation.model_copy(
        update={"cases": (LoadCase(points=(PointLoad(at=tuple(midpoint), force=force),)),)}
    )
    assert run_load_test(web, simulation).sag == pytest.approx(run_load_test(web, fixed).sag, rel=0.004)


def test_sampled_sag_stands_beyond_solve_limit(overstated_sag, monkeypatch):
    monkeypatch.setattr(envelope, "MAX_SAG_COST", 0)
    monkeypatch.setattr(envelope, "MIN_SAG_SOLVE_COUNT", 1)
    assert run_load_test(*build_random_case(9180)).sag > 1


@pytest.mark.parametrize("seed", [9522, 9525])
def test_sag_includes_slack_threads_away_from_and_beside_load(seed):
    (web, simulation), rng = build_random_case(seed), np.random.default_rng(seed)
    threads = rng.integers(len(web.threads), size=200)
    points = interpolate_chords(web, threads, np.r_[rng.random(150), 10 ** rng.uniform(-4, -1, 50)])
    web = web.with_rest_length(web.rest_length * rng.uniform(1, 1.8, len(web.threads)))
    actual, expected = (
        run_load_test(web, simulation.model_copy(update={"accuracy": accuracy}), moving_positions=points).sag
        for accuracy in ("default", "converged")
    )
    assert actual == pytest.approx(expected, rel=0.004)
