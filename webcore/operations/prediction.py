"""Strength and toughness from a model, or from the simulator where the default model does not apply."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from webcore.arrays import Floats
from webcore.errors import InputError
from webcore.mechanics.results import StrainResult, compute_ductility
from webcore.operations.schemas.simulation import Conditions
from webcore.operations.simulation import SimulationResult, build_conditions, simulate_many
from webcore.parameters.base import Model
from webcore.parameters.prediction import Prediction
from webcore.parameters.simulation import StrainTestName
from webcore.progress import Progress, ignore_progress
from webcore.web import Web, require_no_struts

if TYPE_CHECKING:
    from webcore.learning.default.predictor import Estimate

DEFAULT_PREDICTION = Prediction()
_OTHER_UNITS = {"ductility": "1", "mass": "kg", "diameter": "m"}


class PredictedMetrics(Model):
    strength: float | None
    toughness: float | None
    ductility: float | None
    """Each is None only from a named model that did not learn it."""


class PredictionResult(Conditions, PredictedMetrics):
    """Means over the tested axes."""

    source: Literal["model", "simulation"]
    model: str
    """The requested model."""
    notes: tuple[str, ...] = ()
    """Why the web was simulated instead, or how it differs from a named model's training data."""
    intervals: dict[str, tuple[float, float]] = Field(default_factory=dict)
    """The default model's 90 % intervals for the simulator's strength, toughness and ductility."""
    axes: dict[str, PredictedMetrics] = Field(default_factory=dict)
    """By axis. A named model gives none."""
    first_to_break: list[float] | None = None
    """For each thread, the probability that it is among the first ten to break along some axis."""
    properties: dict[str, float] = Field(default_factory=dict)
    """The other properties that a user-trained model predicts."""
    units: dict[str, str]
    test: StrainTestName | None = "stretch"
    """None for a model trained on user-provided labels."""
    seconds: float
    """Features and network, and the solve if there was one."""


def predict(
    webs: Sequence[Web],
    prediction: Prediction = DEFAULT_PREDICTION,
    progress: Progress = ignore_progress,
    worker_count: int = 1,
    model_path: Path | str | None = None,
) -> list[PredictionResult]:
    """`model_path` is a trained model's directory or file, and overrides `prediction.model`."""
    for web in webs:
        require_no_struts(web, "Prediction")
    if model_path is not None or prediction.model != "default":
        if prediction.per_thread:
            raise InputError("Only the default model predicts which threads break first.", "per_thread")
        return _predict_with_named_model(
            webs, Path(model_path) if model_path else _require_pretrained_name(prediction.model), progress
        )

    from webcore.learning.default.predictor import load_pretrained_predictor

    estimates = load_pretrained_predictor(progress).predict(
        webs, prediction.per_thread, worker_count, progress
    )
    fallback_indices = [index for index, estimate in enumerate(estimates) if estimate.out_of_domain_reason]
    if fallback_indices and not prediction.hand_over:
        prefix = f"Web {fallback_indices[0] + 1} of {len(webs)}: " if len(webs) > 1 else ""
        raise InputError(
            f"{prefix}{estimates[fallback_indices[0]].out_of_domain_reason} Simulate it instead.", "hand_over"
        )

    simulations = (
        simulate_many(
            [webs[index] for index in fallback_indices], progress=progress, worker_count=worker_count
        )
        if fallback_indices
        else []
    )
    simulations_by_index = dict(zip(fallback_indices, simulations, strict=True))
    return [
        _build_fallback_result(web, estimate, simulations_by_index[index], prediction)
        if estimate.out_of_domain_reason
        else _build_model_result(web, estimate)
        for index, (web, estimate) in enumerate(zip(webs, estimates, strict=True))
    ]


def warm_up() -> None:
    """Load and compile what the first prediction would otherwise wait for."""
    from webcore.learning.default.predictor import load_pretrained_predictor

    load_pretrained_predictor()


def _build_model_result(web: Web, estimate: Estimate) -> PredictionResult:
    return PredictionResult(
        source="model",
        model="default",
        intervals=estimate.intervals,
        first_to_break=None if estimate.first_to_break is None else estimate.first_to_break.tolist(),
        seconds=estimate.seconds,
        **_build_metric_fields(web, estimate.by_axis),
        **dict(build_conditions(web)),
    )


def _build_fallback_result(
    web: Web, estimate: Estimate, simulation: SimulationResult, prediction: Prediction
) -> PredictionResult:
    from webcore.learning.default.cases import Label

    assert isinstance(simulation.result, StrainResult)
    label = Label.from_result(web, simulation.result)
    return PredictionResult(
        source="simulation",
        model="default",
        notes=(f"{estimate.out_of_domain_reason} So it was simulated.", *simulation.summary.notes),
        first_to_break=label.find_first_failures(web).astype(float).tolist()
        if prediction.per_thread
        else None,
        seconds=estimate.seconds + simulation.summary.seconds,
        **_build_metric_fields(web, label.figures),
        **dict(build_conditions(web)),
    )


def _require_pretrained_name(name: str) -> str:
    """A name may come over HTTP, so it must never be interpreted as a path."""
    from webcore.learning.registry import PRETRAINED_NAMES

    if name not in PRETRAINED_NAMES:
        raise InputError(
            f"No model is named '{name}'. Use default, {', '.join(PRETRAINED_NAMES)} or a path.", "model"
        )
    return name


def _predict_with_named_model(
    webs: Sequence[Web], model: str | Path, progress: Progress
) -> list[PredictionResult]:
    from webcore.learning.inference import load_model, split_into_chunks

    trained_model = load_model(model)
    timed_outputs = []
    for chunk in split_into_chunks(len(webs)):
        progress("Predicting", chunk.start, len(webs))
        start_time = time.perf_counter()
        outputs = trained_model.predict(webs[chunk])
        seconds = (time.perf_counter() - start_time) / len(outputs)
        timed_outputs += [(output, seconds) for output in outputs]
    results = []
    for web, (output, seconds) in zip(webs, timed_outputs, strict=True):
        other_properties = dict(output.values)
        strength, toughness, ductility = (
            other_properties.pop(name, None) for name in PredictedMetrics.model_fields
        )
        if ductility is None and strength and toughness is not None and trained_model.test:
            ductility = compute_ductility(strength, toughness)
        results.append(
            PredictionResult(
                strength=strength,
                toughness=toughness,
                ductility=ductility,
                source="model",
                model=model if isinstance(model, str) else model.name,
                notes=tuple(output.domain_warnings),
                properties=other_properties,
                test=trained_model.test,
                seconds=seconds,
                units=output.units | _OTHER_UNITS,
                **dict(build_conditions(web)),
            )
        )
    return results


def _build_metric_fields(web: Web, by_axis: Floats) -> dict[str, Any]:
    def build_metrics(strength: float, toughness: float) -> dict[str, float]:
        ductility = compute_ductility(strength, toughness)
        return {"strength": strength, "toughness": toughness, "ductility": ductility}

    axes = {
        name: build_metrics(*metrics) for name, metrics in zip(web.box.axes, by_axis.tolist(), strict=True)
    }
    units = {"strength": web.box.strength_unit, "toughness": web.box.toughness_unit} | _OTHER_UNITS
    return {**build_metrics(*by_axis.mean(axis=0).tolist()), "axes": axes, "units": units}
