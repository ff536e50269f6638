"""Fits a network to labeled samples and builds its model card."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import torch

from webcore.arrays import Floats, Ints
from webcore.devices import Device, run_with_cpu_fallback, use_deterministic_algorithms
from webcore.learning.applicability import ApplicabilityDomain
from webcore.learning.card import ModelCard, ModelConfig, TrainingData
from webcore.learning.data.dataset import Sample
from webcore.learning.data.graphs import Graph
from webcore.learning.data.splits import Split
from webcore.learning.history import SplitPredictions, TrainingHistory
from webcore.learning.inference import TrainedNetwork, predict_labels
from webcore.learning.networks import build_network
from webcore.learning.optimizers import resolve_training_defaults
from webcore.learning.scaling import (
    LengthBaseline,
    Nondimensionalization,
    Scaling,
    Similarity,
    Standardization,
    compute_box_length,
)
from webcore.learning.scores import Scores
from webcore.learning.trainer import Trainer, TrainingExamples
from webcore.parameters.training import Training
from webcore.progress import Progress, ignore_progress
from webcore.runs import Run

SIMILARITY_BY_PROPERTY: dict[str, Similarity] = {
    "strength": "strength",
    "stiffness": "strength",
    "toughness": "toughness",
}


@dataclass(frozen=True, eq=False)
class FitResult:
    model: TrainedNetwork
    history: TrainingHistory


def fit_network(
    samples: Sequence[Sample],
    split: Split,
    property_name: str,
    options: Training,
    progress: Progress = ignore_progress,
    run: Run | None = None,
    initial_network: TrainedNetwork | None = None,
    device: Device = "auto",
) -> FitResult:
    """Train on the label `property_name`. `run` stores checkpoints, and `initial_network` is fine-tuned."""
    webs = [sample.web for sample in samples]
    train_webs = [webs[index] for index in split.train]
    labels = np.array([sample.labels[property_name] for sample in samples])
    first_record = samples[0].record
    nondimensionalization = Nondimensionalization(
        similarity=SIMILARITY_BY_PROPERTY.get(property_name) if first_record.test else None,
        typical_length=fmean(map(compute_box_length, train_webs)),
    )
    graphs = [Graph.from_web(web, nondimensionalization.compute_length_scale(web)) for web in webs]
    examples = TrainingExamples(
        graphs,
        labels,
        nondimensionalization.compute_label_scales(webs),
        split,
        any(web.box.is_flat for web in webs),
    )
    config = _build_model_config(
        examples,
        property_name,
        resolve_training_defaults(options, initial_network is not None),
        nondimensionalization,
        initial_network,
    )
    stage = f"Training {options.model} on {property_name}"

    def train_on_device(torch_device: torch.device) -> Trainer:
        torch.manual_seed(options.seed)
        network = build_network(config)
        if initial_network is not None:
            network.load_state_dict(
                {key: torch.tensor(array) for key, array in initial_network.weights.items()}
            )
        trainer = Trainer(network, config, examples, torch_device, run)
        with use_deterministic_algorithms(torch_device):
            trainer.train(lambda epochs: progress(stage, epochs, options.epochs))
        network.load_state_dict(trainer.best_state)
        network.eval()
        return trainer

    trainer = run_with_cpu_fallback(train_on_device, device)
    baseline = LengthBaseline.fit(train_webs, labels[split.train], nondimensionalization)
    predicted = predict_labels(trainer.network, trainer.device, config.scaling, webs)
    baseline_predicted = baseline.predict(webs, nondimensionalization)
    test_indices = set(split.test.tolist())
    seen_fingerprints = {
        sample.fingerprint for index, sample in enumerate(samples) if index not in test_indices
    }

    def compute_scores(values: Floats, indices: Ints) -> Scores:
        return Scores.from_predictions(values[indices], labels[indices])

    card = ModelCard(
        blueprint=config,
        unit=first_record.units[property_name],
        weights=sum(weights.numel() for weights in trainer.network.parameters()),
        data=TrainingData(
            groups=sorted({sample.record.origin.group for sample in samples}),
            label_sources=sorted({sample.record.source for sample in samples}),
            test=first_record.test,
            split=split.method,
            webs={split_name: len(indices) for split_name, indices in split.indices_by_name.items()},
            envelope=ApplicabilityDomain.from_webs(train_webs),
        ),
        fine_tuned=initial_network is not None,
        kept_epoch=trainer.best_epoch,
        validation=compute_scores(predicted, split.validation),
        test=compute_scores(predicted, split.test),
        baseline=baseline,
        baseline_test=compute_scores(baseline_predicted, split.test),
        seen=" ".join(
            sorted(seen_fingerprints.union(initial_network.card.seen.split() if initial_network else ()))
        ),
    )
    predictions = {
        split_name: SplitPredictions(
            names=[samples[index].name for index in indices],
            true=labels[indices].tolist(),
            predicted=predicted[indices].tolist(),
            baseline=baseline_predicted[indices].tolist(),
        )
        for split_name, indices in split.indices_by_name.items()
    }
    return FitResult(
        TrainedNetwork(card, {key: tensor.numpy() for key, tensor in trainer.best_state.items()}),
        TrainingHistory(
            epochs=trainer.epochs,
            kept_epoch=trainer.best_epoch,
            answers=predictions,
            device=trainer.device.type,
        ),
    )


def _build_model_config(
    examples: TrainingExamples,
    property_name: str,
    options: Training,
    nondimensionalization: Nondimensionalization,
    initial_network: TrainedNetwork | None,
) -> ModelConfig:
    """All statistics come from the training split alone."""
    graphs = [examples.graphs[index] for index in examples.split.train]
    targets = (examples.labels / examples.label_scales)[examples.split.train]
    node_counts = [len(graph.degree) for graph in graphs]
    fit_label_scaling = (
        Standardization.from_range if options.model == "perceiver" else Standardization.from_magnitude
    )
    # Pretrained weights require the input scaling that they were trained with.
    initial_config = initial_network.card.blueprint if initial_network else None
    scaling = Scaling(
        measure=nondimensionalization,
        position=initial_config.scaling.position
        if initial_config
        else _fit_standardization(graphs, "positions"),
        distance=initial_config.scaling.distance
        if initial_config
        else _fit_standardization(graphs, "distances"),
        label=fit_label_scaling(targets),
        typical_nodes=fmean(node_counts),
        never_negative=bool(targets.min() >= 0),
    )
    if initial_config:
        return initial_config.model_copy(
            update={"training": options, "property": property_name, "scaling": scaling}
        )
    is_table_i = options.preset == "table-i"
    return ModelConfig(
        training=options,
        property=property_name,
        perceiver_size=("table-i-toughness" if property_name == "toughness" else "table-i-strength")
        if is_table_i
        else "small",
        degree_histogram=tuple(np.bincount(np.concatenate([graph.degree for graph in graphs])).tolist()),
        most_nodes=max(node_counts),
        scaling=scaling,
    )


def _fit_standardization(graphs: Sequence[Graph], field: str) -> Standardization:
    return Standardization.from_values(np.concatenate([getattr(graph, field) for graph in graphs]))
