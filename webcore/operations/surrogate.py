"""Selects what ranks a search's candidates: a model within its domain, otherwise the simulator."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from webcore.design.evaluation import Metrics, Surrogate
from webcore.design.strategies.paper import PROPERTIES
from webcore.errors import InputError
from webcore.learning.compatibility import check_network_support
from webcore.operations.prediction import predict
from webcore.parameters.optimization import PAPER_METHODS, Optimization
from webcore.parameters.prediction import Prediction
from webcore.parameters.training import NetworkName
from webcore.progress import Progress
from webcore.web import Web

SIMULATOR = "simulator"


@dataclass(frozen=True)
class SurrogateSelection:
    name: str = SIMULATOR
    identity: str = SIMULATOR
    """Changes when a custom model is retrained, so that a search ranked by the old one is not resumed."""
    surrogate: Surrogate | None = None
    notes: tuple[str, ...] = ()


def check_model_name(name: str | None) -> None:
    model_names = (SIMULATOR, "default", *get_args(NetworkName))
    if name is not None and name not in model_names:
        raise InputError(f"No model is named '{name}'. Use one of: {', '.join(model_names)}.", "model")
    check_network_support(name)


def select_surrogate(
    web: Web, options: Optimization, model_path: Path | None, progress: Progress
) -> SurrogateSelection:
    name = options.model or ("default" if options.method in PAPER_METHODS else SIMULATOR)
    if model_path is None and name == SIMULATOR:
        return SurrogateSelection()
    prediction = Prediction() if model_path else Prediction(model=name)
    name = model_path.name if model_path else name

    def fall_back_to_simulator(reason: str) -> SurrogateSelection:
        return SurrogateSelection(
            notes=(f"The simulator ranked the candidates, not the {name} model. {reason}",)
        )

    if options.simulation.test == "load":
        return fall_back_to_simulator("No model supports the load test.")
    (result,) = predict([web], prediction, progress, model_path=model_path)
    if result.test != options.simulation.test:
        return fall_back_to_simulator(f"It does not support the {options.simulation.test} test.")
    for objective in options.resolved_objectives:
        if objective != "mass" and getattr(result, objective, None) is None:
            return fall_back_to_simulator(f"It does not predict {objective}.")
    if result.source == "simulation" or result.notes:
        return fall_back_to_simulator(" ".join(result.notes).removesuffix(" So it was simulated."))

    def predict_metrics(web: Web) -> Metrics | None:
        try:
            (result,) = predict(
                [web], prediction.model_copy(update={"hand_over": False}), model_path=model_path
            )
        except InputError:
            return None
        return None if result.notes else {metric: getattr(result, metric) or 0.0 for metric in PROPERTIES}

    return SurrogateSelection(
        name, _compute_model_digest(model_path) if model_path else name, predict_metrics
    )


def _compute_model_digest(path: Path) -> str:
    directory, digest = path if path.is_dir() else path.parent, hashlib.sha256()
    for weights_path in sorted(directory.glob("*.safetensors")):
        digest.update(weights_path.read_bytes())
    return digest.hexdigest()
