import numpy as np
import pytest

from webcore.generators import edits
from webcore.generators.grids import generate_lattice
from webcore.generators.tangles import tangle
from webcore.materials import BUILTIN_MATERIALS
from webcore.mechanics import sensitivity
from webcore.mechanics.sensitivity import compute_sensitivity
from webcore.mechanics.strain_test import run_strain_test
from webcore.parameters.simulation import Simulation
from webcore.web import Web

CONVERGED = Simulation(accuracy="converged", stiffness_strain=0.4)
METRICS = ["strength", "toughness", "stiffness"]


def compute_gradient(web, metric, web_with_candidates=None, simulation=CONVERGED):
    result, rng = run_strain_test(web, simulation), np.random.default_rng(0)
    return compute_sensitivity(web, web_with_candidates or web, result, {metric: 1.0}, rng, lambda: None)


def compute_central_differences(web, metric, direction, simulation=CONVERGED, step=0.01):
    """Return d log(metric) along `direction` in log area, and in log rest length."""
    derivatives = []
    for scale_web in (edits.scale_areas, lambda web, factor: web.with_rest_length(web.rest_length * factor)):
        above, below = (
            getattr(run_strain_test(scale_web(web, np.exp(sign * step * direction)), simulation), metric)
            for sign in (1, -1)
        )
        derivatives.append(np.log(above / below) / (2 * step))
    return derivatives


def build_bridge(material):
    """Five threads in a plane, with one clearly critical thread at each break."""
    nodes = [[0, 0, 0], [0, 1, 0], [2, 0.1, 0], [2, 0.9, 0], [0.7, 0.4, 0], [1.4, 0.55, 0]]
    threads = [[0, 4], [1, 4], [4, 5], [5, 2], [5, 3]]
    web = Web.build(nodes, threads, diameter=np.array([2, 2.2, 1, 2.1, 1.9]) * 1e-3, anchors=[0, 1, 2, 3])
    return web.with_material(BUILTIN_MATERIALS[material])


def build_bundle(material):
    """Three parallel threads that break one after another."""
    web = Web.build(
        [[0, 0, 0], [1, 0, 0]], [[0, 1]] * 3, diameter=[1e-3, 2e-3, 1.5e-3], anchors=[0, 1]
    ).with_material(BUILTIN_MATERIALS[material])
    return web.with_rest_length(
        1 + BUILTIN_MATERIALS[material].breaking_strain * np.array([0.05, 0.15, 0.35])
    )


@pytest.mark.parametrize("metric", METRICS)
def test_area_gradient_of_parallel_threads_equals_their_area_fractions(metric):
    web = Web.build([[0, 0, 0], [1, 0, 0]], [[0, 1], [0, 1]], diameter=[1e-3, 2e-3], anchors=[0, 1])
    assert compute_gradient(web, metric)[:, 0] == pytest.approx([0.2, 0.8], abs=0.01)


def test_strength_gradient_of_threads_in_series_is_zero_for_the_thicker_one():
    web = Web.build(
        [[0, 0, 0], [1, 0, 0], [2, 0, 0]], [[0, 1], [1, 2]], diameter=[1e-3, 2e-3], anchors=[0, 2]
    )
    assert compute_gradient(web, "strength")[:, 0] == pytest.approx([1, 0], abs=0.03)


@pytest.mark.parametrize("metric", METRICS)
def test_area_gradient_sums_to_one(metric):
    assert compute_gradient(tangle(110, 3), metric)[:, 0].sum() == pytest.approx(1, abs=0.2)


def test_stiffness_gradient_matches_finite_differences():
    web = generate_lattice(60, 1, pattern="cubic")
    direction = np.random.default_rng(1).normal(size=len(web.threads))
    by_area, by_length = direction @ compute_gradient(web, "stiffness")
    expected_by_area, expected_by_length = compute_central_differences(web, "stiffness", direction)
    assert by_area == pytest.approx(expected_by_area, rel=0.1)
    assert by_length == pytest.approx(expected_by_length, rel=0.25)


def compute_gradient_pair(web, metric):
    """Return the adjoint gradient and its finite-difference estimate, each of shape (thread_count, 2)."""
    simulation, directions = Simulation(accuracy="converged"), np.eye(len(web.threads))
    expected = [compute_central_differences(web, metric, row, simulation, 0.004) for row in directions]
    return compute_gradient(web, metric, simulation=simulation), np.array(expected)


@pytest.mark.parametrize("metric", ["strength", "toughness"])
@pytest.mark.parametrize("build_web", [build_bridge, build_bundle])
@pytest.mark.parametrize(("material", "tolerance"), [("nylon", 0.03), ("dragline", 0.15)])
def test_gradient_matches_finite_differences_with_sharp_aggregation(
    monkeypatch, metric, build_web, material, tolerance
):
    """The soft maximum tends to the maximum. The smoothed tangent remains, and is inexact for dragline."""
    monkeypatch.setattr(sensitivity, "PEAK_AGGREGATION_EXPONENT", 60.0)
    monkeypatch.setattr(sensitivity, "BREAK_AGGREGATION_EXPONENT", 60.0)
    actual, expected = compute_gradient_pair(build_web(material), metric)
    assert actual == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("metric", ["strength", "toughness"])
@pytest.mark.parametrize("build_web", [build_bridge, build_bundle])
@pytest.mark.parametrize("material", ["nylon", "dragline"])
def test_default_gradient_is_within_45_degrees_of_finite_differences(metric, build_web, material):
    actual, expected = compute_gradient_pair(build_web(material), metric)
    assert np.vdot(actual, expected) > np.sqrt(0.5) * np.linalg.norm(actual) * np.linalg.norm(expected)


def test_candidate_thread_gradient_equals_its_insertion_gain():
    web = Web.build([[0, 0, 0], [1, 0, 0]], [[0, 1]], diameter=2e-3, anchors=[0, 1])
    web_with_candidates = web.with_added_threads(np.array([[0, 1]]), 1e-3)
    assert compute_gradient(web, "stiffness", web_with_candidates)[1, 0] == pytest.approx(0.25, abs=0.01)
