import shutil

import numpy as np
import pytest

from webcore.errors import Cancelled, InputError
from webcore.generators.tangles import tangle
from webcore.learning import trainer
from webcore.learning.data.dataset import read_dataset
from webcore.learning.data.splits import split_samples
from webcore.learning.inference import load_model
from webcore.learning.registry import PRETRAINED_DIRECTORY
from webcore.learning.training import fit_network
from webcore.operations.dataset import create_dataset
from webcore.operations.training import evaluate, train
from webcore.parameters.dataset import Dataset
from webcore.parameters.training import Evaluation, Training

STRENGTH_ONLY = {"properties": ("strength",)}


@pytest.fixture(scope="module")
def dataset_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    create_dataset(Dataset(count=20, threads=(50, 200), seed=7), directory)
    return directory


@pytest.fixture(scope="module")
def samples(dataset_directory):
    return read_dataset(dataset_directory).samples


def read_weights(directory):
    return (directory / "strength.safetensors").read_bytes()


@pytest.mark.parametrize(
    "options",
    [
        {"model": "pna", "dropout": 0.1, "turned": True, "scheduler": "cosine"},
        {"model": "gcn", "optimiser": "rprop"},
        {"model": "perceiver"},
    ],
)
def test_train_resumes_to_identical_weights_after_cancellation(
    dataset_directory, tmp_path, monkeypatch, options
):
    monkeypatch.setattr(trainer, "CHECKPOINT_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(trainer, "CHECKPOINT_TIME_FRACTION", np.inf)
    training = Training(epochs=5, batch_size=6, **STRENGTH_ONLY, **options)
    progress_reports = []

    def cancel_after_two_epochs(stage, done, total):
        if stage.startswith("Training") and done > 2:
            raise Cancelled("Stopped.")

    with pytest.raises(Cancelled):
        train(dataset_directory, training, tmp_path / "resumed", cancel_after_two_epochs)
    resumed_result = train(
        dataset_directory, training, tmp_path / "resumed", lambda *report: progress_reports.append(report)
    )
    uninterrupted_result = train(dataset_directory, training, tmp_path / "whole")
    assert min(done for stage, done, _ in progress_reports if stage.startswith("Training")) == 2
    assert read_weights(tmp_path / "resumed") == read_weights(tmp_path / "whole")
    assert resumed_result.properties["strength"].test == uninterrupted_result.properties["strength"].test


def test_fit_network_depends_on_seed(samples):
    split = split_samples(samples, "clean", 0)
    first, second = (
        fit_network(samples, split, "strength", Training(model="gcn", epochs=1, seed=seed)) for seed in (0, 1)
    )
    assert first.model.card.test != second.model.card.test


@pytest.mark.parametrize("protocol", ["clean", "paper"])
def test_fit_network_selects_best_epoch_for_protocol(samples, protocol):
    options = Training(model="gcn", epochs=25, learning_rate=0.05, protocol=protocol)
    fit = fit_network(samples, split_samples(samples, protocol, 0), "strength", options)
    history = fit.history.epochs
    selection_metrics = [
        epoch.loss["validation"] if protocol == "clean" else -epoch.scores["test"].accuracy
        for epoch in history
    ]
    assert fit.history.kept_epoch == 1 + np.argmin(selection_metrics)
    assert fit.model.card.test.accuracy == pytest.approx(
        history[np.argmin(selection_metrics)].scores["test"].accuracy, 1e-4
    )


def test_fit_network_reduces_loss_and_fits_baseline_on_training_split(samples):
    split = split_samples(samples, "clean", 0)
    fit = fit_network(samples, split, "toughness", Training(epochs=15, batch_size=4))
    assert fit.history.epochs[-1].loss["train"] < fit.history.epochs[0].loss["train"] / 3
    lengths, labels = np.array([(sample.web.length, sample.labels["toughness"]) for sample in samples]).T
    coefficients = np.polyfit(lengths[split.train], labels[split.train], 1)
    assert fit.history.answers["test"].baseline == pytest.approx(
        np.polyval(coefficients, lengths[split.test])
    )


def test_evaluate_excludes_seen_webs_by_default(dataset_directory, tmp_path):
    training_result = train(dataset_directory, Training(model="gcn", epochs=2), tmp_path)
    evaluations = evaluate(tmp_path, dataset_directory, Evaluation(), tmp_path / "plots.html").properties
    assert list(evaluations) == ["strength", "toughness"]
    assert evaluations["strength"].left_out == 16
    assert evaluations["strength"].scores == training_result.properties["strength"].test
    assert evaluations["strength"].baseline == training_result.properties["strength"].baseline
    assert (
        evaluate(tmp_path, dataset_directory, Evaluation(include_seen=True))
        .properties["strength"]
        .scores.webs
        == 20
    )
    assert "Thread length alone" in (tmp_path / "plots.html").read_text(encoding="utf-8")


def test_fine_tuning_beats_training_from_scratch_on_user_property(tmp_path):
    webs = {f"web{seed}": tangle(150 + 15 * seed, seed) for seed in range(15)}
    table = "web,<b>Yarn</b> (cm)\n" + "".join(f"{name},{100 * web.length}\n" for name, web in webs.items())
    create_dataset(Dataset(), tmp_path / "data", webs=webs, labels=table.encode())
    fine_tuned_result = train(tmp_path / "data", Training(epochs=3), tmp_path / "tuned", start_from="pna")
    from_scratch_result = train(tmp_path / "data", Training(epochs=3), tmp_path / "afresh")
    (name,) = fine_tuned_result.properties
    assert fine_tuned_result.labels == ["given"]
    assert (
        fine_tuned_result.properties[name].test.mean_error
        < from_scratch_result.properties[name].test.mean_error / 2
    )
    assert fine_tuned_result.properties[name].baseline.accuracy == pytest.approx(1)

    model = load_model(tmp_path / "tuned")
    in_domain_prediction, oversized_prediction = model.predict([tangle(250), tangle(250, size=1)])
    assert (in_domain_prediction.units, model.test) == ({name: "cm"}, None)
    assert any("box length" in warning for warning in oversized_prediction.domain_warnings)


def test_fine_tuning_excludes_seen_webs_from_test_split(dataset_directory, tmp_path):
    options = Training(model="gcn", properties=("strength",), epochs=1)
    first = train(dataset_directory, options, tmp_path / "first")
    repeated_result = train(dataset_directory, options, tmp_path / "again", start_from=tmp_path / "first")
    assert repeated_result.properties["strength"].before_tuning == first.properties["strength"].test

    reseeded_options = options.model_copy(update={"split_seed": 2})
    fine_tuned_result = train(
        dataset_directory, reseeded_options, tmp_path / "tuned", start_from=tmp_path / "first"
    )
    assert 0 < fine_tuned_result.webs["test"] < first.webs["test"]


def test_train_and_evaluate_reject_incompatible_requests_without_data_loss(dataset_directory, tmp_path):
    with pytest.raises(InputError, match=r"no property 'sag'\. It has: strength"):
        train(dataset_directory, Training(properties=("sag",)), tmp_path)
    with pytest.raises(InputError, match="keeps the model's architecture"):
        train(dataset_directory, Training(width=10), tmp_path, start_from="gcn")
    model_copy_directory = shutil.copytree(PRETRAINED_DIRECTORY / "gcn", tmp_path / "copy")
    with pytest.raises(InputError, match=r"strength\.safetensors exists"):
        train(dataset_directory, Training(epochs=1), model_copy_directory)
    assert read_weights(model_copy_directory) == read_weights(PRETRAINED_DIRECTORY / "gcn")
    create_dataset(Dataset(count=1, threads=(60, 60), test="grip"), tmp_path / "grip")
    with pytest.raises(InputError, match="trained on the stretch test"):
        evaluate("gcn", tmp_path / "grip", Evaluation())
