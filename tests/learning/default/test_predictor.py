import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from webcore.generators import edits
from webcore.generators.crop import sample_crop
from webcore.generators.grids import generate_cable_net, generate_lattice
from webcore.generators.sheets import generate_sheet
from webcore.generators.tangles import generate_tent, tangle
from webcore.learning.default.cases import Label
from webcore.learning.default.predictor import load_pretrained_predictor
from webcore.learning.default.scans import generate_scan
from webcore.learning.default.training_distribution import flatten_web
from webcore.materials import BUILTIN_MATERIALS, Material
from webcore.mechanics.strain_test import run_strain_test
from webcore.operations.reading import read_web
from webcore.web import Web

REFERENCE_DIRECTORY = Path(__file__).parents[2] / "reference"


def predict_web(web):
    return load_pretrained_predictor().predict([web], per_thread=True)[0]


def rebuild_web(web, **changes):
    """Build the web from its arrays, so that the box is recomputed."""
    fields = {name: getattr(web, name) for name in ("nodes", "threads", "anchors", "diameter", "rest_length")}
    return Web.build(**(fields | changes))


@pytest.fixture(scope="module", params=[tangle, generate_sheet, generate_cable_net])
def web(request):
    return rebuild_web(edits.resize_random_threads(request.param(400, 7), 7, 0.3))


def test_predictor_is_invariant_to_renumbering(web):
    rng = np.random.default_rng(0)
    nodes, threads = rng.permutation(len(web.nodes)), rng.permutation(len(web.threads))
    shuffled_web = rebuild_web(
        web,
        nodes=web.nodes[nodes],
        anchors=web.anchors[nodes],
        threads=rng.permuted(nodes.argsort()[web.threads[threads]], axis=1),
        diameter=web.diameter[threads],
        rest_length=web.rest_length[threads],
    )
    assert predict_web(shuffled_web).by_axis == pytest.approx(predict_web(web).by_axis, rel=1e-6)
    assert predict_web(shuffled_web).first_to_break == pytest.approx(
        predict_web(web).first_to_break[threads], abs=1e-5
    )


@pytest.mark.parametrize("signs", [(1, 1, 1), (-1, 1, 1), (1, -1, -1)])
def test_predictor_is_invariant_to_translation_and_mirroring(web, signs):
    translated_web = rebuild_web(web, nodes=web.nodes * signs + [3.7, -12.1, 0.9])
    assert predict_web(translated_web).by_axis == pytest.approx(predict_web(web).by_axis, rel=1e-6)


@pytest.mark.parametrize("order", [(1, 0, 2), (2, 0, 1)])
def test_predictor_is_equivariant_to_axis_permutation(web, order):
    permuted_web = rebuild_web(web, nodes=web.nodes[:, order])
    original_metrics = dict(zip(web.box.axes, predict_web(web).by_axis, strict=True))
    expected = [original_metrics["xyz"[order["xyz".index(axis)]]] for axis in permuted_web.box.axes]
    assert predict_web(permuted_web).by_axis == pytest.approx(np.array(expected), rel=1e-6)


@pytest.mark.parametrize("pattern", ["cubic", "diamond", "triangular"])
def test_predictor_is_invariant_to_rotation_of_regular_net(pattern):
    net = (
        flatten_web(generate_cable_net(400, pattern=pattern))
        if pattern == "triangular"
        else generate_lattice(400, pattern=pattern)
    )
    regular_web = rebuild_web(net)
    rotated_web = rebuild_web(regular_web, nodes=regular_web.nodes[:, (1, 2, 0)] * (1, -1, 1) + 0.37)
    assert predict_web(rotated_web).strength == pytest.approx(predict_web(regular_web).strength, rel=1e-6)


def test_predictor_follows_dimensional_analysis_when_scaled(web):
    scaled_web = rebuild_web(
        web, nodes=web.nodes * 25.4, rest_length=web.rest_length * 25.4, diameter=web.diameter * 300
    )
    factor = 300**2 / 25.4 ** (len(web.box.axes) - 1)
    assert predict_web(scaled_web).by_axis == pytest.approx(predict_web(web).by_axis * factor, rel=1e-6)


def test_predictor_is_invariant_to_thread_subdivision(web):
    split_threads = np.arange(0, len(web.threads), 3)
    start_nodes, end_nodes = web.threads[split_threads].T
    inserted_nodes = len(web.nodes) + np.arange(len(split_threads))
    threads, rest_length = web.threads.copy(), web.rest_length.copy()
    threads[split_threads, 1] = inserted_nodes
    rest_length[split_threads] *= 0.3
    subdivided_web = Web.build(
        np.vstack([web.nodes, 0.7 * web.nodes[start_nodes] + 0.3 * web.nodes[end_nodes]]),
        np.vstack([threads, np.column_stack([inserted_nodes, end_nodes])]),
        anchors=np.flatnonzero(web.anchors),
        diameter=np.append(web.diameter, web.diameter[split_threads]),
        rest_length=np.append(rest_length, 0.7 * web.rest_length[split_threads]),
        box=web.box,
    )
    probabilities = predict_web(web).first_to_break
    assert predict_web(subdivided_web).by_axis == pytest.approx(predict_web(web).by_axis, rel=1e-6)
    assert predict_web(subdivided_web).first_to_break == pytest.approx(
        np.append(probabilities, probabilities[split_threads]), abs=1e-5
    )


def test_pretrained_weights_are_accurate_with_current_features():
    """Fails if the coarse simulation or the features change without retraining."""
    errors, coverage, precisions = [], [], []
    for seed in range(24):
        test_web = (tangle, generate_tent)[seed % 2](500, seed)
        test_web = test_web.with_material(BUILTIN_MATERIALS[("dragline", "dragline", "nylon")[seed % 3]])
        estimate, label = predict_web(test_web), Label.from_result(test_web, run_strain_test(test_web))
        assert estimate.out_of_domain_reason is None
        errors.append(np.abs(np.log(estimate.by_axis.mean(axis=0) / label.figures.mean(axis=0))))
        coverage.append(errors[-1] <= estimate.half_widths[:2])
        precisions.append(
            label.find_first_failures(test_web)[np.argsort(-estimate.first_to_break)[:10]].mean()
        )
    assert np.mean(errors, axis=0).max() < 0.04
    assert np.mean(coverage) > 0.75
    assert np.mean(precisions) > 0.7


@pytest.mark.xfail(reason="The mean error in strength is 4.7 %. See the model card.")
def test_predictor_error_is_below_four_percent_against_lammps():
    errors = []
    for directory in sorted(REFERENCE_DIRECTORY.glob("tangle_*")):
        estimate = predict_web(read_web(directory).web)
        expected = json.loads((directory / "expected.json").read_bytes())
        assert estimate.out_of_domain_reason is None
        errors.append(
            (estimate.strength / expected["strength"] - 1, estimate.toughness / expected["toughness"] - 1)
        )
    assert len(errors) == 3
    assert np.abs(errors).mean(axis=0).max() < 0.04


def test_predictor_answers_synthetic_scans_within_its_intervals():
    errors, coverage = [], []
    for seed in range(40):
        scan = generate_scan(150, seed)
        estimate = predict_web(scan)
        if estimate.out_of_domain_reason is None:
            expected = run_strain_test(scan)
            errors.append(
                np.abs(np.log(estimate.by_axis.mean(axis=0) / (expected.strength, expected.toughness)))
            )
            coverage.append(errors[-1] <= estimate.half_widths[:2])
    assert len(errors) >= 32
    assert np.mean(errors, axis=0).max() < 0.06
    assert np.mean(coverage) > 0.8


def test_predictor_error_is_below_four_percent_on_reference_crops():
    errors = []
    for directory in sorted(REFERENCE_DIRECTORY.glob("tangle_*")):
        parent_web = read_web(directory).web
        for seed in range(10):
            cube = sample_crop(parent_web, (0.75 + 0.02 * seed) * min(parent_web.box.size), seed)
            estimate, expected = predict_web(cube), run_strain_test(cube)
            assert estimate.out_of_domain_reason is None
            errors.append(
                (estimate.strength / expected.strength - 1, estimate.toughness / expected.toughness - 1)
            )
    assert np.abs(errors).mean(axis=0).max() < 0.04


def test_predict_in_batches_matches_single_predictions():
    webs = [
        tangle(200, 1),
        generate_sheet(200, 2),
        Web.build([[0, 0, 0], [1, 0, 0]], [[0, 1]], anchors=[0, 1]),
        generate_tent(300, 3),
    ]
    for single_estimate, batch_estimate in zip(
        map(predict_web, webs), load_pretrained_predictor().predict_in_batches(webs, 2), strict=True
    ):
        assert batch_estimate.out_of_domain_reason == single_estimate.out_of_domain_reason
        assert batch_estimate.by_axis == pytest.approx(single_estimate.by_axis, rel=1e-4, nan_ok=True)
        assert batch_estimate.half_widths == pytest.approx(single_estimate.half_widths, rel=1e-3, nan_ok=True)


def test_predictor_rejects_flat_web_whose_threads_fail_at_once():
    estimate = predict_web(flatten_web(generate_cable_net(900, pattern="triangular")))
    assert "fail at once" in estimate.out_of_domain_reason


RUBBER_BAND = Material(name="rubber band", strain=(0, 14, 15), stress=(0, 1e5, 1e7), density=1000)
OUT_OF_DOMAIN_EDITS = {
    "can carry load": lambda web: web.with_only_threads(np.arange(20)),
    "curve of 'rubber band'": lambda web: web.with_material(RUBBER_BAND),
    "may not tear": lambda web: web.with_rest_length(5 * web.rest_length),
    "failure mode is outside": lambda web: web.with_rest_length(0.55 * web.rest_length),
    "no free junction": lambda web: web.with_anchors(web.degree > 0),
    "model": lambda web: replace(web, strain_limit=100),
}


@pytest.mark.parametrize("reason", OUT_OF_DOMAIN_EDITS)
def test_predictor_gives_reason_for_out_of_domain_web(reason):
    assert reason in predict_web(OUT_OF_DOMAIN_EDITS[reason](tangle(300, 1))).out_of_domain_reason
