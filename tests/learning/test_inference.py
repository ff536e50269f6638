import json
import shutil
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
import torch

from webcore.errors import InputError
from webcore.generators.grids import generate_lattice
from webcore.generators.orbs import generate_orb
from webcore.generators.tangles import generate_tent, tangle
from webcore.learning import inference
from webcore.learning.data.graphs import Batch, Graph
from webcore.learning.inference import load_model
from webcore.learning.registry import PRETRAINED_DIRECTORY, PRETRAINED_NAMES, read_pretrained_cards
from webcore.learning.scores import Scores
from webcore.materials import get_material
from webcore.mechanics.strain_test import run_strain_test

STORED_MODEL = Path(__file__).parents[1] / "stored" / "model-1"


@pytest.fixture(scope="module")
def webs():
    return [(tangle, generate_tent)[seed % 2](200 + 12 * seed, seed) for seed in range(72)]


def test_pretrained_models_are_small_and_have_complete_cards():
    assert sum(path.stat().st_size for path in PRETRAINED_DIRECTORY.rglob("*.*")) < 20e6
    assert {path.suffix for path in PRETRAINED_DIRECTORY.rglob("*.*")} == {".json", ".safetensors"}
    for name, cards in read_pretrained_cards().items():
        assert {key: card.unit for key, card in cards.items()} == {"strength": "Pa", "toughness": "J/m3"}
        card = cards["strength"]
        assert (card.blueprint.training.model, card.data.test, card.data.split) == (name, "stretch", "parent")
        assert [material.name for material in card.data.envelope.materials] == ["dragline"]


def test_pna_and_perceiver_match_simulator_on_unseen_webs(webs):
    results = [run_strain_test(web) for web in webs]
    for model in ("pna", "perceiver"):
        predictions = load_model(model).predict(webs)
        assert sum(bool(prediction.domain_warnings) for prediction in predictions) <= 2
        for name in ("strength", "toughness"):
            true = np.array([getattr(result, name) for result in results])
            scores = Scores.from_predictions(
                np.array([prediction.values[name] for prediction in predictions]), true
            )
            assert scores.correlation > 0.85 and scores.accuracy > 0.9


@pytest.mark.parametrize("name", PRETRAINED_NAMES)
def test_prediction_is_invariant_to_batch_renumbering_and_translation(name, webs):
    web, model = webs[0], load_model(name)
    order = np.random.default_rng(0).permutation(len(web.nodes))
    shuffled_web = replace(
        web,
        nodes=web.nodes[order] + 3,
        anchors=web.anchors[order],
        threads=np.argsort(order)[web.threads][:, ::-1],
        box=web.box.model_copy(update={"origin": (3.0, 3.0, 3.0)}),
    )
    expected = model.predict([web])[0]
    assert model.predict([webs[5], web])[1] == expected
    assert model.predict([shuffled_web])[0].values == pytest.approx(expected.values, rel=1e-4)


def test_batch_from_webs_equals_batch_from_graphs(webs):
    with_unused_node = replace(
        webs[1], nodes=np.vstack([webs[1].nodes, webs[1].nodes[0]]), anchors=np.append(webs[1].anchors, False)
    )
    mixed_webs = [webs[0], generate_lattice(200), with_unused_node, generate_orb(300, 1)]
    scales, device = [0.1, 0.2, 0.3, 0.4], torch.device("cpu")
    expected = Batch.from_graphs(list(map(Graph.from_web, mixed_webs, scales, strict=True)), device)
    actual = Batch.from_webs(mixed_webs, scales, device)
    for field in fields(Batch):
        torch.testing.assert_close(getattr(actual, field.name), getattr(expected, field.name), rtol=0, atol=0)


@pytest.mark.parametrize("name", PRETRAINED_NAMES)
def test_batched_prediction_matches_one_web_at_a_time(name, webs, monkeypatch):
    monkeypatch.setattr(inference, "MAX_BATCH_WEBS", 3)
    network = load_model(name).networks["strength"]
    module, scaling = network.get_module(torch.device("cpu")), network.card.blueprint.scaling
    batches = inference.build_batches(module, torch.device("cpu"), scaling, webs[:7])
    with torch.inference_mode():
        outputs = np.concatenate([module(batch) for batch in batches])
    actual = scaling.decode_labels(outputs, scaling.measure.compute_label_scales(webs[:7]))
    assert actual == pytest.approx(network.predict(webs[:7]), rel=1e-4)


def test_prediction_scales_like_simulator_with_size_and_diameter():
    small, large = tangle(300, 1), tangle(300, 1, size=2.0).with_diameter(1e-3)
    first, second = load_model("pna").predict([small, large])
    expected_ratio = run_strain_test(large).strength / run_strain_test(small).strength
    assert second.values["strength"] / first.values["strength"] == pytest.approx(expected_ratio, rel=0.02)
    assert second.domain_warnings == []


@pytest.mark.parametrize("name", PRETRAINED_NAMES)
@pytest.mark.parametrize(
    ("web", "reason"),
    [
        (generate_orb(400), "The web is flat"),
        (tangle(4000), "number of threads"),
        (generate_lattice(400, pattern="octet"), "greatest degree is 12"),
        (tangle(400).with_material(get_material("nylon")), "nylon"),
    ],
)
def test_prediction_has_domain_warning_for_out_of_domain_web(name, web, reason):
    (prediction,) = load_model(name).predict([web])
    assert prediction.values["strength"] >= 0
    assert prediction.units["strength"] == web.box.strength_unit
    assert any(reason in warning for warning in prediction.domain_warnings)


def test_load_model_reads_stored_version_1():
    (prediction,) = load_model(STORED_MODEL).predict([tangle(60)])
    assert prediction.units == {"strength": "Pa"}
    assert 0 < prediction.values["strength"] < 50


def build_json_edit(change):
    def apply_edit(content):
        document = json.loads(content)
        change(document)
        return json.dumps(document).encode()

    return apply_edit


@pytest.mark.parametrize(
    ("suffix", "corrupt", "message"),
    [
        ("safetensors", lambda content: content[:-9], r"strength\.safetensors is damaged"),
        ("safetensors", lambda content: content[:-1] + b"\x7f", r"strength\.safetensors is damaged"),
        ("json", lambda content: content[:50], r"strength\.json is damaged"),
        ("json", lambda content: b"[]", r"strength\.json is not a webcore\.model"),
        ("json", None, r"strength\.json is missing"),
        ("json", build_json_edit(lambda document: document.update(version=2)), "newer Webcore"),
        (
            "json",
            build_json_edit(lambda document: document["card"].pop("unit")),
            r"strength\.json is damaged: unit",
        ),
        (
            "json",
            build_json_edit(lambda document: document["card"]["blueprint"]["training"].update(width=9)),
            "does not fit",
        ),
    ],
)
def test_load_model_names_corrupt_file(tmp_path, suffix, corrupt, message):
    path = shutil.copytree(STORED_MODEL, tmp_path / "model") / f"strength.{suffix}"
    load_model(path.parent)
    if corrupt is None:
        path.unlink()
    else:
        path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        load_model(path.parent)


def test_load_model_lists_pretrained_names_for_unknown_name():
    with pytest.raises(InputError, match="gcn, pna, perceiver"):
        load_model("gnn")
