from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from tests.mechanics.impact_nets import build_case
from tests.mechanics.impact_webs import build_square_net, split_threads
from webcore.errors import Cancelled
from webcore.generators.orbs import generate_orb
from webcore.mechanics.dynamics import screening
from webcore.mechanics.dynamics.area_search import AreaSearch
from webcore.mechanics.dynamics.coarse_model import CoarseModel
from webcore.mechanics.dynamics.peaks import UTILIZATION, measure_peaks
from webcore.mechanics.dynamics.results import get_positions
from webcore.mechanics.impact import DEFAULT_SETTINGS, UNBREAKABLE, ImpactTest, run_impact
from webcore.mechanics.loading.loads import interpolate_chords
from webcore.parameters.impact import Impact
from webcore.progress import ignore_progress
from webcore.web import Web

POINT_MASS = Impact(mass=50, drop_height=0.7, impactor_diameter=0)


def build_orb_net():
    """A point mass beside a knot of its frame swings about the knot and jerks the rope."""
    return generate_orb(40, size=3).with_material("nylon").with_diameter(0.02)


def compute_max_peaks(test, drops):
    return measure_peaks(drops, test.capacity).max(axis=0)


@pytest.fixture(scope="module")
def orb_spread():
    test = ImpactTest(build_orb_net(), POINT_MASS)
    return test, test.run_spread()


def test_spread_finds_jerk_beside_knot(orb_spread):
    test, drops = orb_spread
    line = np.linspace((2.63, 1.75, 0), (2.67, 1.69, 0), 12)
    expected = compute_max_peaks(test, test.run_drops(line, UNBREAKABLE))
    assert expected[UTILIZATION] > 0.6
    assert (1.02 * compute_max_peaks(test, drops) >= expected).all() and len(drops) < 100


@pytest.mark.parametrize("fraction", [0.04, 0.4])
def test_spread_ignores_vertices_of_polylines(orb_spread, fraction):
    test, drops = orb_spread
    web = split_threads(test.web, np.arange(len(test.web.threads)), fraction)
    split_test = ImpactTest(web, POINT_MASS)
    peaks = compute_max_peaks(split_test, split_test.run_spread())
    assert peaks[UTILIZATION] == pytest.approx(compute_max_peaks(test, drops)[UTILIZATION], rel=0.03)


def test_spread_finds_jerk_on_mixed_ropes_drawn_as_polylines():
    web = build_square_net(7, 4.0297, strain=0.005)
    directions, indices = np.divmod(np.arange(len(web.threads)), len(web.threads) // 2)
    diameters = np.array(
        [0.0224, 0.0288, 0.0288, 0.0288, 0.0224, 0.0352, 0.0352, 0.0288, 0.0224, 0.0352, 0.0224, 0.0352]
    )
    web = web.with_diameter(diameters[indices % 6 + 6 * directions])
    impact = Impact(mass=97, drop_height=1, impactor_diameter=0)
    whole, split = (
        compute_max_peaks(test := ImpactTest(part, impact), test.run_spread(UNBREAKABLE))
        for part in (web, split_threads(web, np.arange(len(web.threads)), 0.04))
    )
    assert split[UTILIZATION] > 0.96 * whole[UTILIZATION]


def test_spread_continues_beside_refuted_estimate():
    test = ImpactTest(*build_case("sheet", 12, 0))
    line = np.linspace((0.173, 1.442, 0), (0.174, 1.441, 0), 3)
    expected = compute_max_peaks(test, test.run_drops(line, UNBREAKABLE))[UTILIZATION]
    assert expected > 2.4
    assert 1.02 * compute_max_peaks(test, test.run_spread(UNBREAKABLE))[UTILIZATION] >= expected


def test_merged_web_follows_drawn_polylines():
    nodes = [[0, 0, 0], [1, 0, -1], [3, 0, -1], [4, 0, 0], [4, 1, 0], [3, 1, -2], [3, -1, -2], [1, 0, -3]]
    # A polyline with mixed directions, a rope whose diameter changes, a loop and a loose end.
    threads = [[1, 2], [1, 0], [2, 3], [3, 4], [2, 5], [6, 5], [6, 2], [1, 7]]
    web = Web.build(nodes, threads, diameter=[0.03, 0.03, 0.03, 0.04] + [0.03] * 4, anchors=[0, 4])
    test = ImpactTest(web.with_material("nylon"), POINT_MASS)
    merged = test.merged
    assert sorted(map(sorted, merged.web.threads.tolist())) == [[0, 1], [1, 1], [1, 2], [2, 3]]
    assert merged.web.rest_length.sum() == pytest.approx(web.rest_length[:-1].sum())
    for point in interpolate_chords(web, np.arange(7), np.full(7, 0.3)):
        nearest = merged.interpolate_drawing(np.arange(4), merged.project_point(point))
        assert np.linalg.norm(nearest - point, axis=1).min() < 1e-12
    assert {drop.outcome for drop in test.run_spread(UNBREAKABLE)} == {"caught"}


def test_spread_does_not_depend_on_worker_count(orb_spread):
    test, expected = orb_spread
    drops = ImpactTest(test.web, POINT_MASS, worker_count=2).run_spread()
    assert np.array_equal(get_positions(drops), get_positions(expected))


def test_partial_scan_of_large_web_finds_same_peaks(orb_spread, monkeypatch):
    test, drops = orb_spread
    monkeypatch.setattr(screening, "GRID_WORK", 0)
    monkeypatch.setattr(screening, "MIN_GRID_COUNT", 300)
    assert compute_max_peaks(test, test.run_spread()) == pytest.approx(
        compute_max_peaks(test, drops), rel=0.02
    )


def test_sphere_spread_finds_force_and_reaction_away_from_worst_rope():
    web = build_square_net(8, 1.8)
    web = web.with_diameter(np.where(np.arange(len(web.threads)) % 7 == 2, 0.022, 0.014))
    test = ImpactTest(web, Impact(mass=80, drop_height=1))
    drops = test.run_drops(np.array([[0.401, 0.52, 0], [0.668, 0.394, 0]]), UNBREAKABLE)
    assert (
        1.01 * compute_max_peaks(test, test.run_spread(UNBREAKABLE)) >= compute_max_peaks(test, drops)
    ).all()


def test_rest_checks_find_sphere_that_rolls_off_saddle():
    web = build_square_net(9, 2.1, diameter=0.018)
    nodes = web.nodes.copy()
    nodes[:, 2] = 0.21 * (nodes[:, :2] - 1.05).prod(axis=1)
    web = replace(web, nodes=nodes)
    test = ImpactTest(web.with_rest_length(web.chord / 1.005), Impact(mass=80, drop_height=0.6))
    spread = test.build_spread()
    drops = test.run_drops(spread.select_targets(), UNBREAKABLE)
    assert {drop.outcome for drop in drops} == {"caught"}
    model = CoarseModel(test.merged, test.impact, drops, 1, ignore_progress)
    batches = islice(AreaSearch(spread, model, drops).generate_rest_checks(drops), 2)
    assert "fell_off" in {drop.outcome for drop in test.run_drops(np.vstack(list(batches)), DEFAULT_SETTINGS)}


def test_coarse_model_matches_full_model():
    web = build_square_net(4, diameter=0.02, strain=0.01)
    test, threads, parameters = ImpactTest(web, POINT_MASS), np.array([0, 4, 7]), np.array([0.3, 0.5, 0.8])
    drops = test.run_drops(interpolate_chords(web, threads, parameters), UNBREAKABLE)
    model = CoarseModel(test.merged, POINT_MASS, drops, 1, ignore_progress)
    expected = measure_peaks(drops, test.capacity)
    assert model.estimate_peaks(threads, parameters) == pytest.approx(expected, rel=0.05)


def test_progress_cancels_screening():
    def cancel_screening(stage, done, total):
        if stage == "Screening drop points":
            raise Cancelled("Stopped.")

    with pytest.raises(Cancelled):
        run_impact(build_square_net(2, diameter=0.024), POINT_MASS, cancel_screening)
