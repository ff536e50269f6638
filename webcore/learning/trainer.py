"""Trains the paper's networks, with validation, model selection and checkpoints."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
import torch
from torch import Tensor, nn

from webcore.arrays import Floats, Ints
from webcore.errors import WebcoreError
from webcore.learning.card import ModelConfig
from webcore.learning.data.graphs import Batch, Graph
from webcore.learning.data.splits import Split
from webcore.learning.history import EpochMetrics
from webcore.learning.optimizers import TrainingSetup
from webcore.learning.scores import Scores
from webcore.learning.training_loop import EpochProgress, TrainingLoop
from webcore.runs import Run

CHECKPOINT_FILE = "checkpoint.npz"
CHECKPOINT_INTERVAL_SECONDS = 2.0
CHECKPOINT_TIME_FRACTION = 0.03
"""Maximum fraction of the run time spent writing checkpoints."""
CUBE_SYMMETRIES = np.array(
    [
        np.eye(3)[list(order)] * signs
        for order in permutations(range(3))
        for signs in product((1, -1), repeat=3)
    ]
)


@dataclass(frozen=True, eq=False)
class TrainingExamples:
    graphs: Sequence[Graph]
    labels: Floats
    label_scales: Floats
    split: Split
    is_flat: bool


class Trainer(TrainingLoop):
    """Each epoch seeds its generators from the seed and its index, so a resumed run is reproducible."""

    def __init__(
        self,
        network: nn.Module,
        config: ModelConfig,
        examples: TrainingExamples,
        device: torch.device,
        run: Run | None,
    ) -> None:
        """`run` stores the checkpoints."""
        self.network, self.examples, self.device, self.run = network.to(device), examples, device, run
        self.options, self.scaling = config.training, config.scaling
        self.setup = TrainingSetup(self.network, self.options)
        super().__init__(self.setup.optimizer)
        targets = self.scaling.label.transform(examples.labels / examples.label_scales)
        self.targets = torch.tensor(targets, dtype=torch.float32)
        self.held_out_batches = {
            name: [self._build_batch(indices) for indices in self._split_into_batches(split_indices)]
            for name, split_indices in examples.split.indices_by_name.items()
            if name != "train"
        }
        self.epochs: list[EpochMetrics] = []
        self.best_state: dict[str, Tensor] = {}
        self.best_epoch = 0

    def train(self, report_progress: EpochProgress) -> None:
        """Resume from the checkpoint, if any, and run the remaining epochs."""
        if self.run is not None:
            self._load_checkpoint(self.run)
        self._next_checkpoint_time = time.monotonic() + CHECKPOINT_INTERVAL_SECONDS
        self.run_epochs(range(len(self.epochs), self.options.epochs), report_progress)

    def start_epoch(self, epoch_index: int) -> list[Ints]:
        self._epoch_start_time, self._seconds_in_passes = time.perf_counter(), 0.0
        self._rng = np.random.default_rng([self.options.seed, epoch_index])
        torch.manual_seed(int(self._rng.integers(2**32)))
        self._train_order = self._rng.permutation(self.examples.split.train)
        self._train_outputs: list[Tensor] = []
        self.network.train()
        return self._split_into_batches(self._train_order)

    def compute_gradients(self, indices: Ints) -> None:
        batch, targets = self._build_batch(indices, self._rng), self.targets[indices].to(self.device)
        start_time = time.perf_counter()
        outputs = self.network(batch)
        torch.autograd.backward(self.setup.loss(outputs, targets))
        # The copy synchronizes with the GPU, so the timing is accurate.
        self._train_outputs.append(outputs.detach().cpu())
        self._seconds_in_passes += time.perf_counter() - start_time

    def end_epoch(self) -> None:
        metrics = self._evaluate_epoch()
        self.setup.end_epoch(metrics.loss["validation"])
        self.epochs.append(metrics)
        best_metrics = self.epochs[self.best_epoch - 1]
        if not self.best_state or self._get_selection_metric(metrics) < self._get_selection_metric(
            best_metrics
        ):
            self.best_state = {name: value.cpu().clone() for name, value in self.network.state_dict().items()}
            self.best_epoch = len(self.epochs)
        now = time.monotonic()
        is_due = now > self._next_checkpoint_time or len(self.epochs) == self.options.epochs
        if self.run is not None and is_due:
            self._save_checkpoint(self.run)
            interval = (time.monotonic() - now) / CHECKPOINT_TIME_FRACTION
            self._next_checkpoint_time = now + max(CHECKPOINT_INTERVAL_SECONDS, interval)

    def _get_selection_metric(self, metrics: EpochMetrics) -> float:
        """Lower is better."""
        if self.options.protocol == "clean":
            return metrics.loss["validation"]
        accuracy = metrics.scores["test"].accuracy
        return metrics.loss["test"] if accuracy is None else -accuracy

    def _evaluate_epoch(self) -> EpochMetrics:
        indices = self.examples.split.indices_by_name | {"train": self._train_order}
        outputs = {"train": torch.cat(self._train_outputs)}
        self.network.eval()
        start_time = time.perf_counter()
        with torch.inference_mode():
            for name, batches in self.held_out_batches.items():
                outputs[name] = torch.cat([self.network(batch) for batch in batches]).cpu()
        self._seconds_in_passes += time.perf_counter() - start_time

        loss = {name: self.setup.loss(outputs[name], self.targets[indices[name]]).item() for name in indices}
        if not np.isfinite(list(loss.values())).all():
            raise WebcoreError(f"Training diverged in epoch {len(self.epochs) + 1}. Lower the learning rate.")
        return EpochMetrics(
            loss=loss,
            scores={name: self._compute_scores(outputs[name], indices[name]) for name in indices},
            learning_rate=self.setup.learning_rate,
            seconds=time.perf_counter() - self._epoch_start_time,
            seconds_in_passes=self._seconds_in_passes,
        )

    def _split_into_batches(self, indices: Ints) -> list[Ints]:
        size = self.options.batch_size
        return [indices[start : start + size] for start in range(0, len(indices), size)]

    def _build_batch(self, indices: Ints, rng: np.random.Generator | None = None) -> Batch:
        """`rng` draws the augmentation; without it there is none."""
        matrices = None
        if rng is not None and self.options.turned:
            planar_symmetries = CUBE_SYMMETRIES[CUBE_SYMMETRIES[:, 2, 2] != 0]
            matrices = rng.choice(
                planar_symmetries if self.examples.is_flat else CUBE_SYMMETRIES, len(indices)
            )
        return Batch.from_graphs([self.examples.graphs[index] for index in indices], self.device, matrices)

    def _compute_scores(self, outputs: Tensor, indices: Ints) -> Scores:
        predicted = self.scaling.decode_labels(outputs.double().numpy(), self.examples.label_scales[indices])
        return Scores.from_predictions(predicted, self.examples.labels[indices])

    def _save_checkpoint(self, run: Run) -> None:
        """Stored keys: `now` is the current state, `kept` the best state, `regimen` the optimizer's."""
        setup_state, setup_tensors = self.setup.get_state()
        groups = {"now": self.network.state_dict(), "kept": self.best_state, "regimen": setup_tensors}
        arrays = {
            f"{group}:{name}": tensor.cpu().numpy()
            for group, tensors in groups.items()
            for name, tensor in tensors.items()
        }
        metadata = {
            "regimen": setup_state,
            "kept": self.best_epoch,
            "epochs": [metrics.model_dump() for metrics in self.epochs],
        }
        run.write_arrays(
            CHECKPOINT_FILE, arrays | {"notes": np.frombuffer(json.dumps(metadata).encode(), np.uint8)}
        )

    def _load_checkpoint(self, run: Run) -> None:
        arrays = run.read_arrays(CHECKPOINT_FILE)
        if arrays is None:
            return
        metadata = json.loads(arrays.pop("notes").tobytes())
        groups: dict[str, dict[str, Tensor]] = {"now": {}, "kept": {}, "regimen": {}}
        for key, array in arrays.items():
            group, name = key.split(":")
            groups[group][name] = torch.tensor(array)
        self.network.load_state_dict(groups["now"])
        self.setup.load_state(metadata["regimen"], groups["regimen"])
        self.best_state, self.best_epoch = groups["kept"], metadata["kept"]
        self.epochs = [EpochMetrics.model_validate(metrics) for metrics in metadata["epochs"]]
