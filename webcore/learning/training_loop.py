"""The mini-batch training loop that every network uses."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from torch import nn, optim

from webcore.arrays import Ints

EpochProgress = Callable[[float], None]
"""Receives the fractional number of completed epochs before each step, and may raise `Cancelled`."""


class TrainingLoop(ABC):
    """Runs the optimizer over epochs and batches. A subclass supplies the batches and the gradients."""

    def __init__(
        self,
        optimizer: optim.Optimizer,
        step_scheduler: optim.lr_scheduler.LRScheduler | None = None,
        max_gradient_norm: float | None = None,
    ) -> None:
        self.optimizer = optimizer
        self.step_scheduler = step_scheduler
        self.max_gradient_norm = max_gradient_norm

    @abstractmethod
    def start_epoch(self, epoch_index: int) -> Sequence[Ints]:
        """Return the example indices of each batch."""

    @abstractmethod
    def compute_gradients(self, indices: Ints) -> None:
        """Run the forward and backward passes on one batch."""

    def end_epoch(self) -> None:  # noqa: B027
        """Optional hook for validation, per-epoch scheduling and checkpoints."""

    def run_epochs(self, epoch_indices: range, report_progress: EpochProgress) -> None:
        parameters = [parameter for group in self.optimizer.param_groups for parameter in group["params"]]
        for epoch_index in epoch_indices:
            batches = self.start_epoch(epoch_index)
            for step, indices in enumerate(batches):
                report_progress(epoch_index + step / len(batches))
                self.optimizer.zero_grad()
                self.compute_gradients(indices)
                if self.max_gradient_norm is not None:
                    nn.utils.clip_grad_norm_(parameters, self.max_gradient_norm)
                self.optimizer.step()
                if self.step_scheduler is not None:
                    self.step_scheduler.step()
            self.end_epoch()
