"""Options for training and scoring the paper's three networks."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from webcore.parameters.base import Model
from webcore.parameters.generation import Seed

NetworkName = Literal["gcn", "pna", "perceiver"]
Protocol = Literal["clean", "paper"]
Loss = Literal["mae", "mse", "huber"]
Scheduler = Literal["plateau", "step", "cosine", "none"]
Pooling = Literal["add", "mean", "max"]
PropertyNames = Annotated[tuple[Annotated[str, Field(max_length=200)], ...], Field(max_length=100)]

PNA_TOWERS = 5
_NETWORKS_BY_OPTION: dict[str, tuple[NetworkName, ...]] = {
    "width": ("gcn", "pna"),
    "pooling": ("gcn", "pna"),
    "edge_lengths": ("gcn", "pna"),
    "aggregation": ("pna",),
    "batch_norm": ("pna",),
    "dropout": ("pna",),
    "preset": ("perceiver",),
}


class Architecture(Model):
    model: NetworkName = "pna"
    """The network."""
    width: Annotated[int, Field(ge=3, le=500)] | None = None
    """GCN and PNA: hidden channels. Default: the paper's 32 and 45."""
    pooling: Pooling | None = None
    """GCN and PNA: the global pooling over nodes. Default: the paper's mean and add."""
    edge_lengths: bool = False
    """GCN and PNA: give the network each thread's length."""
    aggregation: Literal["full", "mean"] = "full"
    """PNA: mean is the paper's degraded model, with one aggregator and one scaler."""
    batch_norm: bool = True
    """PNA: BatchNorm after each layer."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """PNA: dropout before pooling."""
    preset: Literal["small", "table-i"] = "small"
    """GraphPerceiver: table-i is the paper's size, 200 to 330 million weights, and needs a large GPU."""

    @model_validator(mode="after")
    def _check_network_options(self) -> Self:
        for name, networks in _NETWORKS_BY_OPTION.items():
            if self.model not in networks and getattr(self, name) != Architecture.model_fields[name].default:
                raise ValueError(f"{name} applies only to {' and '.join(networks)}, not to {self.model}")
        if self.model == "pna" and self.aggregation == "full" and (self.width or 0) % PNA_TOWERS:
            raise ValueError(f"PNA's width must be a multiple of its {PNA_TOWERS} towers")
        return self


class Training(Architecture):
    properties: PropertyNames = ()
    """What to learn, one network each. Default: strength and toughness, or every column of your labels."""
    epochs: Annotated[int, Field(ge=1, le=100_000)] = 500
    """Passes over the training webs."""
    batch_size: Annotated[int, Field(ge=1, le=1024)] = 16
    """Webs per training step."""
    loss: Loss | None = None
    """Default: the paper's mae, or mse for the GraphPerceiver."""
    optimiser: Literal["adam", "rprop", "adagrad"] = "adam"
    """The update rule."""
    learning_rate: Annotated[float, Field(gt=0, le=1)] | None = None
    """Default: 1e-3; 1e-5 for table-i; three tenths of that when fine-tuning."""
    scheduler: Scheduler | None = None
    """Default: plateau, which halves the rate after ten epochs without gain; none for table-i."""
    protocol: Protocol = "clean"
    """clean splits by parent web and selects the best epoch on validation data. paper splits at random and
    selects on test data, which biases the scores upward."""
    turned: bool = False
    """Augment with random rotations and reflections. Only for labels that are invariant under them."""
    seed: Seed = 0
    """Seeds the initial weights and the order of the batches."""
    split_seed: Seed = 0
    """Seeds the split into training and held-out webs."""


class Evaluation(Model):
    properties: PropertyNames = ()
    """What to score. Default: all that the model and the data set share."""
    include_seen: bool = False
    """Also score the webs that were used to train or select the model."""
