"""Training the paper's networks on a data set, and scoring them on one."""

import hashlib
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from webcore.devices import Device
from webcore.errors import InputError
from webcore.learning.card import LabelSource, SplitMethod
from webcore.learning.compatibility import check_network_support
from webcore.learning.data.dataset import Sample, list_dataset_paths, read_dataset
from webcore.learning.history import SplitPredictions
from webcore.learning.registry import list_model_files
from webcore.learning.scores import Scores
from webcore.learning.storage import get_model_paths, is_model, serialize_model
from webcore.parameters.base import Model
from webcore.parameters.training import Architecture, Evaluation, NetworkName, Training
from webcore.progress import Progress, ignore_progress
from webcore.storage import Output

if TYPE_CHECKING:
    from webcore.learning.inference import TrainedNetwork

REPORT_FILE = "report.html"
RUNS_DIRECTORY = "runs"
PAPER_PROPERTIES = ("strength", "toughness")


class PropertyTrainingResult(Model):
    unit: str
    kept_epoch: int
    validation: Scores
    test: Scores
    baseline: Scores
    """On the test webs, from total thread length alone."""
    before_tuning: Scores | None
    """On the test webs, of the network that fine-tuning started from, if it gave the same quantity."""
    seconds: float
    seconds_in_passes: float
    """In the forward and backward passes."""


class TrainingResult(Model):
    model: NetworkName
    weights: int
    device: str
    labels: list[LabelSource]
    split: SplitMethod
    webs: dict[str, int]
    properties: dict[str, PropertyTrainingResult]


class PropertyEvaluation(Model):
    unit: str
    scores: Scores
    baseline: Scores
    """From total thread length alone."""
    left_out: int
    """The number of webs excluded because they were in the model's training or validation split."""
    unlike: int
    """The number of scored webs outside the model's applicability domain."""


class EvaluationResult(Model):
    labels: list[LabelSource]
    properties: dict[str, PropertyEvaluation]


def train(
    dataset: Path | str,
    options: Training,
    output_directory: Path | str,
    progress: Progress = ignore_progress,
    start_from: str | Path | None = None,
    *,
    overwrite: bool = False,
    device: Device = "auto",
) -> TrainingResult:
    """Write a model and its report to `output_directory`, replacing all networks there.

    The same call resumes. `start_from` is a model to fine-tune. `overwrite` also replaces files that the user
    wrote or edited.
    """
    dataset, output_directory = Path(dataset), Path(output_directory)
    if start_from is None:
        check_network_support(options.model)
    samples = read_dataset(dataset, progress).samples
    is_simulated = samples[0].record.test is not None
    available = list(samples[0].labels)
    names = _select_properties(
        options.properties or (PAPER_PROPERTIES if is_simulated else available), available, "The data set"
    )
    stems = {name: output_directory / _build_file_stem(name) for name in names}
    inputs = [*list_dataset_paths(dataset), *([] if start_from is None else list_model_files(start_from))]
    output = _check_model_output(output_directory, stems.values(), inputs, overwrite)

    progress("Loading PyTorch", 0, 0)
    from webcore.learning.experiments import run_training
    from webcore.learning.inference import load_model
    from webcore.reports.training_report import render_training_page

    initial_networks = {} if start_from is None else load_model(start_from).networks
    fits = {}
    for name in names:
        initial_network = initial_networks.get(name) or next(iter(initial_networks.values()), None)
        network_options = (
            options if initial_network is None else _inherit_architecture(options, initial_network)
        )
        fits[name] = run_training(
            output_directory / RUNS_DIRECTORY,
            samples,
            name,
            network_options,
            progress,
            initial_network,
            device,
        )
    files = {
        path.name: content
        for name, fit in fits.items()
        for path, content in serialize_model(stems[name], fit.model.card, fit.model.weights).items()
    }
    output.write(files | {REPORT_FILE: render_training_page(fits).encode()})

    card = fits[names[0]].model.card
    return TrainingResult(
        model=card.blueprint.training.model,
        weights=card.weights,
        device=fits[names[-1]].history.device,
        labels=card.data.label_sources,
        split=card.data.split,
        webs=card.data.webs,
        properties={
            name: PropertyTrainingResult(
                unit=fit.model.card.unit,
                kept_epoch=fit.history.kept_epoch,
                validation=fit.model.card.validation,
                test=fit.model.card.test,
                baseline=fit.model.card.baseline_test,
                before_tuning=_score_initial_network(
                    initial_networks.get(name), samples, fit.history.answers["test"]
                ),
                seconds=sum(epoch.seconds for epoch in fit.history.epochs),
                seconds_in_passes=sum(epoch.seconds_in_passes for epoch in fit.history.epochs),
            )
            for name, fit in fits.items()
        },
    )


def evaluate(
    model: str | Path,
    dataset: Path | str,
    options: Evaluation,
    output_path: Path | str | None = None,
    progress: Progress = ignore_progress,
    *,
    overwrite: bool = False,
) -> EvaluationResult:
    """`output_path` is an HTML file for the plots."""
    dataset, output_path = Path(dataset), None if output_path is None else Path(output_path)
    if output_path is not None and (output_path.suffix.lower() != ".html" or output_path.is_dir()):
        raise InputError(f"The plots need an .html file, which {output_path} is not.", "out")
    inputs = [*list_dataset_paths(dataset), *list_model_files(model)]
    output = (
        None
        if output_path is None
        else Output.for_file(output_path, inputs=inputs, overwrite=overwrite).check()
    )
    samples = read_dataset(dataset, progress).samples
    progress("Loading PyTorch", 0, 0)
    from webcore.learning.inference import load_model, split_into_chunks

    networks = load_model(model).networks
    common_properties = [name for name in networks if name in samples[0].labels]
    names = _select_properties(
        options.properties or common_properties or list(networks), list(samples[0].labels), "The data set"
    )
    predictions, evaluations = {}, {}
    for name in _select_properties(names, list(networks), "The model"):
        network = networks[name]
        if mismatch := _find_label_mismatch(network, samples[0]):
            raise InputError(mismatch)
        seen_fingerprints = set() if options.include_seen else set(network.card.seen.split())
        unseen_samples = [sample for sample in samples if sample.fingerprint not in seen_fingerprints]
        if not unseen_samples:
            raise InputError("The model was trained or validated on all of these webs.", "include_seen")
        webs, true = (
            [sample.web for sample in unseen_samples],
            np.array([sample.labels[name] for sample in unseen_samples]),
        )
        predicted, baseline = np.empty(len(webs)), network.predict_baseline(webs)
        for chunk in split_into_chunks(len(webs)):
            progress(f"Predicting {name}", chunk.start, len(webs))
            predicted[chunk] = network.predict(webs[chunk])
        predictions[name] = SplitPredictions(
            names=[sample.name for sample in unseen_samples],
            true=true.tolist(),
            predicted=predicted.tolist(),
            baseline=baseline.tolist(),
        )
        evaluations[name] = PropertyEvaluation(
            unit=samples[0].record.units[name],
            scores=Scores.from_predictions(predicted, true),
            baseline=Scores.from_predictions(baseline, true),
            left_out=len(samples) - len(unseen_samples),
            unlike=sum(bool(network.find_domain_warnings(web)) for web in webs),
        )
    if output is not None:
        from webcore.reports.training_report import render_evaluation_page

        output.write_file(
            render_evaluation_page(Path(model).name, predictions, samples[0].record.units).encode()
        )
    return EvaluationResult(
        labels=sorted({sample.record.source for sample in samples}), properties=evaluations
    )


def _score_initial_network(
    initial_network: TrainedNetwork | None, samples: Sequence[Sample], test: SplitPredictions
) -> Scores | None:
    if initial_network is None or _find_label_mismatch(initial_network, samples[0]):
        return None
    webs = {sample.name: sample.web for sample in samples}
    return Scores.from_predictions(
        initial_network.predict([webs[name] for name in test.names]), np.array(test.true)
    )


def _select_properties(requested: Sequence[str], available: Sequence[str], owner: str) -> list[str]:
    names_by_key = {name.casefold(): name for name in available}
    for name in requested:
        if name.casefold() not in names_by_key:
            raise InputError(
                f"{owner} has no property '{name}'. It has: {', '.join(available)}.", "properties"
            )
    return list(dict.fromkeys(names_by_key[name.casefold()] for name in requested))


def _build_file_stem(name: str) -> str:
    safe_name = re.sub(r"[^a-z0-9_-]+", "_", name.lower())[:60]
    return safe_name if safe_name == name else f"{safe_name}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def _check_model_output(
    directory: Path, stems: Collection[Path], inputs: Collection[Path], overwrite: bool
) -> Output:
    """Every network in `directory` is superseded, since `load_model` would read it with the new ones."""
    existing_stems = [path.with_suffix("") for path in sorted(directory.glob("[!.]*.safetensors"))]
    networks = [get_model_paths(stem) for stem in existing_stems if is_model(stem)]
    # A run directory keeps a copy of each network that it trained.
    run_cards = {path.read_bytes() for path in directory.glob(f"{RUNS_DIRECTORY}/*/network.json")}
    return Output(
        directory,
        "model",
        inputs=inputs,
        overwrite=overwrite,
        superseded=[path.name for paths in networks for path in paths],
        adopted=[path.name for paths in networks if paths[1].read_bytes() in run_cards for path in paths],
    ).check([*(path.name for stem in stems for path in get_model_paths(stem)), REPORT_FILE])


def _inherit_architecture(options: Training, initial_network: TrainedNetwork) -> Training:
    initial_options = initial_network.card.blueprint.training
    architecture = {name: getattr(initial_options, name) for name in Architecture.model_fields}
    for name, value in architecture.items():
        if getattr(options, name) not in (value, Architecture.model_fields[name].default):
            raise InputError(f"Fine-tuning keeps the model's architecture, and its {name} is {value}.", name)
    return options.model_copy(update=architecture)


def _find_label_mismatch(network: TrainedNetwork, sample: Sample) -> str | None:
    """Return why the network's predictions are not comparable with the sample's label, or None."""
    name = network.card.blueprint.property
    model_test, label_test = network.card.data.test, sample.record.test
    if model_test and label_test and model_test != label_test:
        return (
            f"The model was trained on the {model_test} test, but the labels are from the {label_test} test."
        )
    model_unit, label_unit = network.get_unit(sample.web), sample.record.units[name]
    if model_unit != label_unit:
        return (
            f"The model gives {name} in {model_unit or 'no unit'}, "
            f"and the labels are in {label_unit or 'no unit'}."
        )
    return None
