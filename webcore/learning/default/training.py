"""Fits the default network to simulated examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch

from webcore.arrays import Floats, Ints, Mask
from webcore.learning.default.canonical_model import CanonicalModel
from webcore.learning.default.cases import Label
from webcore.learning.default.coarse_simulation import COARSE_SETTINGS
from webcore.learning.default.features import AXIS_COUNT, Features, compute_failure_order, compute_features
from webcore.learning.default.network import (
    Batch,
    Weights,
    compute_break_logits,
    compute_layer_shapes,
    embed_threads,
    run_heads,
)
from webcore.learning.default.torch_backend import move_to_device
from webcore.learning.training_loop import TrainingLoop
from webcore.progress import Progress, ignore_progress

WEBS_PER_BATCH = 16
LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.1
MAX_GRADIENT_NORM = 5.0
LAYERS_WITHOUT_BIAS = ("message", "order", "pooled", "direct")


@dataclass(frozen=True, eq=False)
class TrainingExample:
    features: Features
    targets: Floats
    """(AXIS_COUNT, 2): strength and toughness, with zeros for padding."""
    first_failures: Mask
    """(threads, AXIS_COUNT): among the first to break."""

    @classmethod
    def from_model(cls, model: CanonicalModel, label: Label) -> Self:
        features = compute_features(model, COARSE_SETTINGS)
        targets = np.zeros((AXIS_COUNT, 2))
        targets[: model.axis_count] = label.figures[model.axis_order]
        first_failures = np.zeros((len(model.connectivity), AXIS_COUNT), dtype=bool)
        for axis, broken_threads in enumerate(label.first[model.axis_order]):
            first_failures[model.thread_index_map[broken_threads[broken_threads >= 0]], axis] = True
        # Half precision halves the memory that a training set takes.
        return cls(replace(features, threads=features.threads.astype(np.float16)), targets, first_failures)


class _DefaultTrainer(TrainingLoop):
    """AdamW with a one-cycle schedule and gradient clipping."""

    def __init__(
        self, examples: Sequence[TrainingExample], epoch_count: int, seed: int, device: torch.device
    ) -> None:
        self.examples, self.device, self.rng = examples, device, np.random.default_rng(seed)
        self.weights = {
            name: torch.tensor(array, device=device, requires_grad=not name.endswith(("mean", "scale")))
            for name, array in _initialize_weights(examples, self.rng).items()
        }
        self.failure_orders = [
            compute_failure_order(example.features).astype(np.float16) for example in examples
        ]
        self.batch_count = -(-len(examples) // WEBS_PER_BATCH)
        parameters = [tensor for tensor in self.weights.values() if tensor.requires_grad]
        optimizer = torch.optim.AdamW(parameters, weight_decay=WEIGHT_DECAY, foreach=True)
        scheduler = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, LEARNING_RATE, total_steps=epoch_count * self.batch_count, pct_start=0.15
        )
        super().__init__(optimizer, scheduler, MAX_GRADIENT_NORM)

    def start_epoch(self, epoch_index: int) -> list[Ints]:
        return np.array_split(self.rng.permutation(len(self.examples)), self.batch_count)

    def compute_gradients(self, indices: Ints) -> None:
        failure_order = np.concatenate([self.failure_orders[index] for index in indices])
        examples = [self.examples[index] for index in indices]
        torch.autograd.backward(_compute_loss(self.weights, examples, failure_order, self.device))


def train_weights(
    examples: Sequence[TrainingExample],
    epoch_count: int,
    seed: int,
    device: torch.device,
    progress: Progress = ignore_progress,
) -> dict[str, Any]:
    """Return the weights as NumPy arrays, by name."""
    trainer = _DefaultTrainer(examples, epoch_count, seed, device)
    trainer.run_epochs(range(epoch_count), lambda epochs: progress("Training", epochs, epoch_count))
    return {name: tensor.detach().cpu().numpy() for name, tensor in trainer.weights.items()}


def _initialize_weights(examples: Sequence[TrainingExample], rng: np.random.Generator) -> dict[str, Any]:
    global_features = np.concatenate(
        [example.features.global_features[: example.features.axis_count] for example in examples]
    )
    weights = {
        "overall.mean": global_features.mean(axis=0),
        "overall.scale": global_features.std(axis=0) + 0.05,
    }
    for name, shape in compute_layer_shapes().items():
        gain = 0.1 if name in ("correction", "direct", "spread", "break") else 0.8
        weights[name] = rng.normal(0, gain / np.sqrt(shape[-2]), shape)
        if name not in LAYERS_WITHOUT_BIAS:
            weights[f"{name}.bias"] = np.zeros((*shape[:-2], 1, shape[-1]))
    return {name: array.astype(np.float32) for name, array in weights.items()}


def _compute_loss(
    weights: Weights, examples: Sequence[TrainingExample], failure_order: Any, device: torch.device
) -> torch.Tensor:
    """Laplace negative log likelihood per head, which down-weights noisy webs, plus the failure loss."""

    def to_tensor(values: Any) -> torch.Tensor:
        return torch.from_numpy(np.asarray(values, np.float32)).to(device)

    batch = move_to_device(Batch.from_features([example.features for example in examples]), device)
    embedding = embed_threads(weights, batch)
    correction, log_scale = run_heads(weights, batch, embedding)
    targets = to_tensor([example.targets / example.targets.sum(axis=0) for example in examples])
    coarse_estimate = to_tensor(
        [example.features.coarse_estimate / example.targets.sum(axis=0) for example in examples]
    )
    predicted = coarse_estimate * correction.exp()

    error = predicted.sum(dim=2).log()
    error = torch.cat([error, error[..., 1:] - error[..., :1]], dim=-1)
    mean_loss = (error.abs() / log_scale.exp() + log_scale).mean()
    axis_error = (predicted + 0.01).log() - (targets + 0.01).log()
    axis_loss = (axis_error.abs() * batch.axis_weights).sum(dim=2) / log_scale[..., :2].detach().exp()

    logits = compute_break_logits(weights, batch, embedding, to_tensor(failure_order))
    first_failures = to_tensor(np.concatenate([example.first_failures for example in examples]))
    thread_counts = [len(example.first_failures) for example in examples]
    axis_weights = batch.axis_weights[:, :, 0].repeat_interleave(
        torch.tensor(thread_counts, device=device), dim=0
    )
    break_loss = torch.nn.functional.binary_cross_entropy_with_logits(
        logits, first_failures, axis_weights, reduction="sum"
    )
    return mean_loss + axis_loss.mean() + 0.02 * break_loss / len(examples)
