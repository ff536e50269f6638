"""Trained networks behind one interface: load by name or path, and predict."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from webcore.arrays import Floats
from webcore.devices import run_with_cpu_fallback, select_torch_device
from webcore.errors import InputError
from webcore.learning.card import ModelCard
from webcore.learning.data.graphs import Batch, Graph
from webcore.learning.networks import build_network
from webcore.learning.registry import find_model_stems
from webcore.learning.scaling import Scaling
from webcore.learning.storage import get_model_paths, read_model, save_model
from webcore.parameters.simulation import StrainTestName
from webcore.web import Web

NETWORK_CACHE_SIZE = 16
MAX_BATCH_WEBS, MAX_BATCH_THREADS = 256, 400_000
MAX_BATCH_WEIGHTS = 200_000_000
"""Webs times weights: a network of the size table-i takes one web at a time."""
_build_lock = threading.Lock()


def split_into_chunks(web_count: int) -> list[slice]:
    """Return the webs to predict between progress reports: one on the CPU, and a batch on a GPU."""
    size = 1 if select_torch_device().type == "cpu" else MAX_BATCH_WEBS
    return [slice(start, start + size) for start in range(0, web_count, size)]


def predict_labels(network: nn.Module, device: torch.device, scaling: Scaling, webs: Sequence[Web]) -> Floats:
    """On the CPU, predict one web at a time, so that rounding does not depend on the batch."""
    graphs = (Graph.from_web(web, scaling.measure.compute_length_scale(web)) for web in webs)
    batches = (
        (Batch.from_graphs([graph], device) for graph in graphs)
        if device.type == "cpu"
        else build_batches(network, device, scaling, webs)
    )
    with torch.inference_mode():
        outputs = [value for batch in batches for value in network(batch).tolist()]
    return scaling.decode_labels(np.array(outputs), scaling.measure.compute_label_scales(webs))


def build_batches(
    network: nn.Module, device: torch.device, scaling: Scaling, webs: Sequence[Web]
) -> Iterator[Batch]:
    """Yield batches of bounded memory, also where the GraphPerceiver pads every web to the largest."""
    weight_count = sum(weights.numel() for weights in network.parameters())
    max_thread_count = max((len(web.threads) for web in webs), default=1)
    size = min(MAX_BATCH_WEBS, MAX_BATCH_THREADS // max_thread_count, MAX_BATCH_WEIGHTS // weight_count)
    for chunk in batched(webs, max(size, 1), strict=False):
        yield Batch.from_webs(chunk, [scaling.measure.compute_length_scale(web) for web in chunk], device)


class TrainedNetwork:
    """One network, for one property."""

    def __init__(self, card: ModelCard, weights: Mapping[str, Any]) -> None:
        self.card, self.weights = card, weights
        self._modules_by_device: dict[torch.device, nn.Module] = {}

    def save(self, stem: Path) -> None:
        save_model(stem, self.card, self.weights)

    def get_module(self, device: torch.device) -> nn.Module:
        with _build_lock:
            if device not in self._modules_by_device:
                network = build_network(self.card.blueprint)
                network.load_state_dict({name: torch.tensor(array) for name, array in self.weights.items()})
                self._modules_by_device[device] = network.to(device).eval()
            return self._modules_by_device[device]

    def predict(self, webs: Sequence[Web]) -> Floats:
        scaling = self.card.blueprint.scaling
        return run_with_cpu_fallback(
            lambda device: predict_labels(self.get_module(device), device, scaling, webs)
        )

    def predict_baseline(self, webs: Sequence[Web]) -> Floats:
        return self.card.baseline.predict(webs, self.card.blueprint.scaling.measure)

    def find_domain_warnings(self, web: Web) -> list[str]:
        is_scale_invariant = self.card.blueprint.scaling.measure.similarity is not None
        return self.card.data.envelope.find_domain_warnings(web, is_scale_invariant)

    def get_unit(self, web: Web) -> str:
        similarity = self.card.blueprint.scaling.measure.similarity
        if similarity is None:
            return self.card.unit
        return web.box.toughness_unit if similarity == "toughness" else web.box.strength_unit


@dataclass(frozen=True)
class ModelPrediction:
    values: dict[str, float]
    """By property."""
    units: dict[str, str]
    domain_warnings: list[str]
    """One message for each way in which the web lies outside the applicability domain."""


@dataclass(frozen=True)
class TrainedModel:
    networks: dict[str, TrainedNetwork]
    """By property."""

    @property
    def test(self) -> StrainTestName | None:
        return next(iter(self.networks.values())).card.data.test

    def predict(self, webs: Sequence[Web]) -> list[ModelPrediction]:
        values = {name: network.predict(webs) for name, network in self.networks.items()}
        # Networks that were trained together have one applicability domain, which is checked once.
        networks_by_domain = {
            (
                network.card.data.envelope.model_dump_json(),
                network.card.blueprint.scaling.measure.similarity is None,
            ): network
            for network in self.networks.values()
        }
        return [
            ModelPrediction(
                values={name: float(column[index]) for name, column in values.items()},
                units={name: network.get_unit(web) for name, network in self.networks.items()},
                domain_warnings=list(
                    dict.fromkeys(
                        warning
                        for network in networks_by_domain.values()
                        for warning in network.find_domain_warnings(web)
                    )
                ),
            )
            for index, web in enumerate(webs)
        ]


def load_model(model: str | Path) -> TrainedModel:
    """Load a pretrained model by name, or a trained one by path. Networks are cached until their files
    change.
    """
    networks = [_load_network(stem.resolve(), _get_file_signature(stem)) for stem in find_model_stems(model)]
    return TrainedModel({network.card.blueprint.property: network for network in networks})


def _get_file_signature(stem: Path) -> tuple[tuple[int, int], ...]:
    return tuple(
        (path.stat().st_mtime_ns, path.stat().st_size) for path in get_model_paths(stem) if path.exists()
    )


@lru_cache(maxsize=NETWORK_CACHE_SIZE)
def _load_network(stem: Path, file_signature: object) -> TrainedNetwork:
    network = TrainedNetwork(*read_model(stem, ModelCard))
    try:
        run_with_cpu_fallback(network.get_module)
    except RuntimeError:
        raise InputError(
            f"{stem}.safetensors does not fit the network that its card describes.", "model"
        ) from None
    return network
