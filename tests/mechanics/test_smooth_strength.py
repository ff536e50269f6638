import numpy as np
import pytest

from tests.mechanics.test_sensitivity import CONVERGED, build_bridge, build_bundle, compute_gradient
from webcore.generators import edits
from webcore.generators.tangles import tangle
from webcore.materials import Material
from webcore.mechanics import sensitivity, smooth_strength
from webcore.mechanics.boundary import build_boundary_conditions
from webcore.mechanics.smooth_strength import compute_smooth_sensitivity
from webcore.mechanics.strain_test import run_strain_test


def compute_smooth_gradient(web):
    return compute_smooth_sensitivity(web, run_strain_test(web, CONVERGED), lambda: None)


def compute_estimate(web, result):
    replays = [
        sensitivity.PathReplay(web, web, boundary, axis.tear, lambda: None)
        for boundary, axis in zip(build_boundary_conditions(web, "stretch"), result.axes, strict=True)
    ]
    return sum(
        smooth_strength._maximize_estimate(replay).force * replay.mapping.force_scale for replay in replays
    )


def test_smooth_gradient_matches_central_differences_on_bridge(monkeypatch):
    monkeypatch.setattr(sensitivity, "REPLAY_TOLERANCE", 1e-5)
    monkeypatch.setattr(smooth_strength, "STRAIN_FRACTIONS", np.arange(0.6, 1.2, 0.005))
    linear = Material(name="linear", strain=(0, 0.3), stress=(0, 1e8), density=1000)
    web = build_bridge("nylon").with_material(linear)
    result = run_strain_test(web)
    gradient = compute_smooth_sensitivity(web, result, lambda: None)
    gradient /= gradient[:, 0].sum()
    scalers = (edits.scale_areas, lambda web, factor: web.with_rest_length(web.rest_length * factor))
    for column, scale_web in enumerate(scalers):
        expected = [
            np.log(
                np.divide(
                    *(compute_estimate(scale_web(web, np.exp(sign * step)), result) for sign in (1, -1))
                )
            )
            / 0.01
            for step in 0.005 * np.eye(5)
        ]
        assert gradient[:, column] == pytest.approx(expected, abs=0.03)


def test_smooth_gradient_by_log_area_sums_to_one():
    assert compute_smooth_gradient(tangle(120, 3))[:, 0].sum() == pytest.approx(1, abs=0.03)


def test_smooth_gradient_lengthens_thread_that_breaks_shortly_before_peak():
    web = build_bundle("nylon").with_diameter(np.array([0.5, 2, 2]) * 1e-3)
    web = web.with_rest_length(np.array([1.0, 1.03, 1.03]))
    assert compute_gradient(web, "strength")[0, 1] == 0
    assert compute_smooth_gradient(web)[0, 1] > 0.1
