"""Every training run of the paper, and the two data sets that they use."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Literal, get_args

from webcore.parameters.dataset import Dataset
from webcore.parameters.generation import Family
from webcore.parameters.optimization import Optimization
from webcore.parameters.reproduction import Reproduction
from webcore.parameters.training import NetworkName, Protocol, Training

WebSet = Literal["single", "mixed"]

NETWORKS: tuple[NetworkName, ...] = get_args(NetworkName)
PROTOCOLS: tuple[Protocol, ...] = ("paper", "clean")
WEB_SETS: tuple[WebSet, ...] = get_args(WebSet)
PROPERTIES = ("strength", "toughness")
SINGLE_FAMILY: Family = "tangle"

# Each study changes the PNA that learns the single set's strength. The first entry is the paper's choice.
STUDIES: dict[str, dict[str, dict[str, Any]]] = {
    "Degraded PNA": {
        "Full PNA": {},
        "Mean only, 15 channels": {"aggregation": "mean", "width": 15},
        "Mean only, 32 channels": {"aggregation": "mean", "width": 32},
    },
    "Split seed": {f"Seed {seed}": {"split_seed": seed} for seed in range(4)},
    "Loss": {"MAE": {}, "MSE": {"loss": "mse"}, "Huber": {"loss": "huber"}},
    "BatchNorm and dropout": {
        "BatchNorm": {},
        "Neither": {"batch_norm": False},
        "Dropout 0.1": {"batch_norm": False, "dropout": 0.1},
        "Both": {"dropout": 0.1},
    },
    "Optimiser": {"Adam": {}, "Rprop": {"optimiser": "rprop"}, "Adagrad": {"optimiser": "adagrad"}},
    "Pooling": {"Add": {}, "Mean": {"pooling": "mean"}, "Max": {"pooling": "max"}},
    "Learning rate": {"1e-3": {}, "1e-2": {"learning_rate": 1e-2}, "1e-4": {"learning_rate": 1e-4}},
    "Scheduler": {"Plateau": {}, "Step": {"scheduler": "step"}, "None": {"scheduler": "none"}},
}


@dataclass(frozen=True)
class Experiment:
    webs: WebSet
    property: str
    training: Training


@dataclass(frozen=True)
class ReproductionPlan:
    options: Reproduction

    def build_dataset_options(self, protocol: Protocol) -> Dataset:
        preset = self.options.resolved_preset
        is_paper_protocol = protocol == "paper"
        return Dataset(
            families=(SINGLE_FAMILY, "tent"),
            count=2 if is_paper_protocol else preset.webs,
            threads=preset.threads,
            slices=preset.webs // 2 if is_paper_protocol else 0,
            slice_labels="interpolated" if is_paper_protocol else "simulated",
            seed=self.options.seed,
        )

    def build_experiment(
        self, protocol: Protocol, model: NetworkName, webs: WebSet, name: str, **changes: Any
    ) -> Experiment:
        changes.setdefault("epochs", self.options.resolved_preset.epochs)
        training = Training(
            model=model,
            protocol=protocol,
            seed=self.options.seed,
            preset=self.options.perceiver if model == "perceiver" else "small",
            **changes,
        )
        return Experiment(webs, name, training)

    def build_study_experiment(
        self, model: NetworkName, webs: WebSet, name: str, **changes: Any
    ) -> Experiment:
        epochs = self.options.resolved_preset.study_epochs
        return self.build_experiment(self.options.study_protocol, model, webs, name, epochs=epochs, **changes)

    def build_study(self, title: str) -> dict[str, Experiment]:
        return {
            name: self.build_study_experiment("pna", "single", "strength", **changes)
            for name, changes in STUDIES[title].items()
        }

    def build_edge_length_pairs(self) -> list[tuple[Experiment, ...]]:
        """Return pairs of experiments, without and with edge lengths as features."""
        return [
            tuple(
                self.build_study_experiment(model, "mixed", name, edge_lengths=edge_lengths)
                for edge_lengths in (False, True)
            )
            for model, name in product(NETWORKS[:2], PROPERTIES)
        ]

    def build_search_options(self) -> Optimization:
        evaluations = self.options.resolved_preset.designs
        return Optimization(
            method="node-addition", model="pna", evaluations=evaluations, seed=self.options.seed
        )

    def list_experiments(self) -> list[Experiment]:
        """Return each distinct experiment once; the studies have some in common."""
        experiments = [
            self.build_experiment(*case) for case in product(PROTOCOLS, NETWORKS, WEB_SETS, PROPERTIES)
        ]
        if self.options.studies:
            experiments += [
                experiment for title in STUDIES for experiment in self.build_study(title).values()
            ]
            experiments += [experiment for pair in self.build_edge_length_pairs() for experiment in pair]
        return list(dict.fromkeys(experiments))
