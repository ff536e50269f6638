import numpy as np
import pytest

from webcore.generators.tangles import tangle
from webcore.learning.default import build, cases, training_distribution
from webcore.learning.default.canonical_model import build_canonical_model
from webcore.learning.default.coarse_simulation import COARSE_SETTINGS, run_coarse_simulation
from webcore.learning.default.predictor import Predictor
from webcore.learning.default.scans import generate_scan
from webcore.materials import BUILTIN_MATERIALS
from webcore.mechanics.strain_test import run_strain_test
from webcore.web import Web


def test_build_predictor_is_accurate_and_reproducible_from_cached_labels(tmp_path, monkeypatch):
    monkeypatch.setattr(training_distribution, "sample_parent", lambda seed: ("tangle", tangle(120, seed)))
    monkeypatch.setattr(training_distribution, "sample_design_parent", lambda seed: tangle(60, seed))
    monkeypatch.setattr(cases, "MAX_ASCENT_STEPS", 8)
    seed_counts = build.SeedCounts(parents=40, scans=4, ascents=1)
    predictor = build.build_predictor(tmp_path, seed_counts, epoch_count=12)
    monkeypatch.setattr(cases, "run_strain_test", None)
    build.build_predictor(tmp_path, seed_counts, epoch_count=12).save(tmp_path / "model")
    rebuilt_predictor = Predictor.load(tmp_path / "model")
    assert rebuilt_predictor.card == predictor.card
    assert all(
        np.array_equal(rebuilt_predictor.weights[name], array) for name, array in predictor.weights.items()
    )

    webs = [tangle(120, seed) for seed in range(10)]
    ratios = [
        estimate.strength / run_strain_test(web).strength
        for web, estimate in zip(webs, rebuilt_predictor.predict(webs), strict=True)
    ]
    assert np.abs(np.log(ratios)).mean() < 0.1


def test_coarse_simulation_follows_stress_strain_curve_for_single_thread():
    web = Web.build([[0, 0, 0], [2, 0, 0]], [[0, 1]], anchors=[0, 1]).with_material(
        BUILTIN_MATERIALS["nylon"]
    )
    result = run_coarse_simulation(build_canonical_model(web), COARSE_SETTINGS)
    is_intact = result.strain < 0.25
    assert result.reaction_force[is_intact, 0] == pytest.approx(result.strain[is_intact] / 0.25, rel=0.05)
    assert result.reaction_force[-1, 0] == 0


def test_sample_parent_is_deterministic_and_covers_all_families():
    parents = [training_distribution.sample_parent(seed) for seed in range(60)]
    assert {family for family, _ in parents} == set(training_distribution.FAMILY_PROBABILITIES)
    assert np.array_equal(training_distribution.sample_parent(5)[1].nodes, parents[5][1].nodes)


def test_generate_design_cases_doubles_strength_at_constant_mass(monkeypatch):
    web = tangle(100, 1)
    monkeypatch.setattr(training_distribution, "sample_design_parent", lambda seed: web)
    monkeypatch.setattr(cases, "MAX_ASCENT_STEPS", 16)
    *_, case = cases.generate_design_cases(
        0, lambda design, _: cases._simulate_label(design, {"strength": 1.0})
    )
    assert case.web.mass == pytest.approx(web.mass, rel=0.1)
    assert case.label.figures[:, 0].mean() > 2 * run_strain_test(web).strength


def test_generate_scan_has_chains_and_inner_loose_ends():
    scans = [generate_scan(200, seed) for seed in range(20)]
    chain_fractions = [np.mean(scan.degree == 2) for scan in scans]
    inner_end_counts = [
        np.sum(
            (scan.degree == 1)
            & ~np.any([scan.box.is_near_face(scan.nodes, axis) for axis in range(len(scan.box.axes))], axis=0)
        )
        for scan in scans
    ]
    assert min(chain_fractions) < 0.3 < 0.5 < max(chain_fractions)
    assert np.median(inner_end_counts) > 10
    assert np.array_equal(generate_scan(200, 3).nodes, scans[3].nodes)
