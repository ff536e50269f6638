"""The loss, optimizer and scheduler for the training options. Defaults follow the paper."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn, optim
from torch.optim import lr_scheduler

from webcore.parameters.training import Loss, Training

LOSSES: dict[Loss, Callable[[Tensor, Tensor], Tensor]] = {
    "mae": nn.functional.l1_loss,
    "mse": nn.functional.mse_loss,
    "huber": nn.functional.huber_loss,
}
MIN_LEARNING_RATE = 1e-5
FINE_TUNING_RATE_FACTOR = 0.3


def resolve_training_defaults(options: Training, fine_tuning: bool) -> Training:
    # Table I's rate is for 330 million weights, and is too low for a small network.
    is_table_i = options.preset == "table-i"
    learning_rate = (1e-5 if is_table_i else 1e-3) * (FINE_TUNING_RATE_FACTOR if fine_tuning else 1)
    return options.model_copy(
        update={
            "loss": options.loss or ("mse" if options.model == "perceiver" else "mae"),
            "learning_rate": options.learning_rate or learning_rate,
            "scheduler": options.scheduler or ("none" if is_table_i else "plateau"),
        }
    )


class TrainingSetup:
    def __init__(self, network: nn.Module, options: Training) -> None:
        assert options.loss and options.learning_rate, "resolve_training_defaults sets these"
        self.loss = LOSSES[options.loss]
        self.optimizer = _build_optimizer(network, options, options.learning_rate)
        self.scheduler = _build_scheduler(self.optimizer, options)

    @property
    def learning_rate(self) -> float:
        return float(self.optimizer.param_groups[0]["lr"])

    def end_epoch(self, validation_loss: float) -> None:
        if isinstance(self.scheduler, lr_scheduler.ReduceLROnPlateau):
            self.scheduler.step(validation_loss)
        else:
            self.scheduler.step()

    def get_state(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """Return the JSON-serializable state and the tensors."""
        optimizer_state = self.optimizer.state_dict()
        tensors = {
            f"{index}.{name}": tensor
            for index, parameter_state in optimizer_state["state"].items()
            for name, tensor in parameter_state.items()
        }
        return {"groups": optimizer_state["param_groups"], "schedule": self.scheduler.state_dict()}, tensors

    def load_state(self, json_state: dict[str, Any], tensors: dict[str, Tensor]) -> None:
        state: dict[int, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            index, name = key.split(".")
            state.setdefault(int(index), {})[name] = tensor
        self.optimizer.load_state_dict({"state": state, "param_groups": json_state["groups"]})
        self.scheduler.load_state_dict(json_state["schedule"])


def _build_optimizer(network: nn.Module, options: Training, learning_rate: float) -> optim.Optimizer:
    if options.optimiser == "rprop":
        return optim.Rprop(network.parameters(), learning_rate)
    if options.optimiser == "adagrad":
        return optim.Adagrad(network.parameters(), learning_rate)
    betas = (0.99, 0.999) if options.preset == "table-i" else (0.9, 0.999)
    return optim.Adam(network.parameters(), learning_rate, betas, fused=True)


def _build_scheduler(optimizer: optim.Optimizer, options: Training) -> lr_scheduler.LRScheduler:
    if options.scheduler == "plateau":
        return lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.5, patience=10, min_lr=MIN_LEARNING_RATE)
    if options.scheduler == "cosine":
        return lr_scheduler.CosineAnnealingLR(optimizer, options.epochs)
    factor = 0.5 if options.scheduler == "step" else 1.0
    return lr_scheduler.StepLR(optimizer, max(1, options.epochs // 5), factor)
