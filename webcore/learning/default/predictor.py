"""The default predictor: estimates with intervals, or the reason why there is none."""

import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import expit

from webcore.arrays import Float32Array, Floats
from webcore.devices import select_torch_device
from webcore.generators.grids import generate_cable_net
from webcore.learning.default import applicability
from webcore.learning.default.canonical_model import CanonicalModel, build_canonical_model
from webcore.learning.default.card import DefaultCard
from webcore.learning.default.features import Features, compute_failure_order, compute_features
from webcore.learning.default.migration import migrate_weights
from webcore.learning.default.network import (
    Batch,
    NetworkOutput,
    Weights,
    compute_break_logits,
    embed_threads,
    run_heads,
)
from webcore.learning.storage import read_model, save_model
from webcore.mechanics.backends.jit import jit_kernel
from webcore.mechanics.results import compute_ductility
from webcore.mechanics.warmup import report_compilation
from webcore.parallel import TaskProgress, map_parallel
from webcore.progress import Progress, ignore_progress
from webcore.web import Web
from webcore.web.anchors import require_anchors

PRETRAINED_STEM = Path(__file__).parent / "pretrained" / "default"
PROPERTIES = ("strength", "toughness", "ductility")
THREADS_PER_BATCH = 300_000
MIN_GPU_WEB_COUNT = 64
"""A smaller batch finishes on the CPU in less time than torch takes to import."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """The metrics are NaN if the web was rejected before the network ran."""

    out_of_domain_reason: str | None
    """Why the web is outside the applicability domain, or None."""
    by_axis: Floats = field(default_factory=lambda: np.full((1, 2), np.nan))
    """(axes, 2): strength and toughness, in the box's order of axes."""
    half_widths: Floats = field(default_factory=lambda: np.full(3, np.nan))
    """Of the 90 % interval of the log of each of `PROPERTIES`."""
    first_to_break: Floats | None = None
    seconds: float = 0.0

    @property
    def strength(self) -> float:
        return float(self.by_axis[:, 0].mean())

    @property
    def toughness(self) -> float:
        return float(self.by_axis[:, 1].mean())

    @property
    def ductility(self) -> float:
        return compute_ductility(self.strength, self.toughness)

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return {
            name: (getattr(self, name) / factor, getattr(self, name) * factor)
            for name, factor in zip(PROPERTIES, np.exp(self.half_widths).tolist(), strict=True)
        }


def decode_network_output(
    features: Features, output: NetworkOutput, web_index: int = 0
) -> tuple[Floats, Floats]:
    """Return the (axes, 2) metrics in canonical axis order, and the log error scale of `PROPERTIES`."""
    metrics, error_scale = np.zeros((features.axis_count, 2)), np.zeros(len(PROPERTIES))
    _combine_heads(features.coarse_estimate, *output, web_index, metrics, error_scale)
    return metrics, error_scale


@jit_kernel(allocates=True)
def _combine_heads(
    coarse_estimate: Floats,
    correction: Float32Array,
    log_scale: Float32Array,
    web_index: int,
    metrics: Floats,
    error_scale: Floats,
) -> None:
    """Average the heads. Their variance adds to the square of their mean error scale."""
    head_count = len(correction)
    log_totals = np.empty((3, head_count))
    for head in range(head_count):
        for metric in range(2):
            total = 0.0
            for axis in range(len(metrics)):
                log_factor = min(max(correction[head, web_index, axis, metric], -9.0), 9.0)
                value = coarse_estimate[axis, metric] * np.exp(log_factor)
                metrics[axis, metric] += value / head_count
                total += value
            log_totals[metric, head] = np.log(total)
        log_totals[2, head] = log_totals[1, head] - log_totals[0, head]
    for index in range(3):
        mean_log_scale = min(max(float(log_scale[:, web_index, index].mean()), -9.0), 2.0)
        error_scale[index] = np.sqrt(np.exp(2 * mean_log_scale) + log_totals[index].var())


@dataclass(frozen=True, eq=False)
class Predictor:
    card: DefaultCard
    weights: Weights

    @classmethod
    def load(cls, stem: Path) -> Self:
        card, weights = read_model(stem, DefaultCard)
        return cls(card, migrate_weights(weights))

    def save(self, stem: Path) -> None:
        save_model(stem, self.card, self.weights)

    def predict(
        self,
        webs: Sequence[Web],
        per_thread: bool = False,
        worker_count: int = 1,
        progress: Progress = ignore_progress,
    ) -> list[Estimate]:
        if len(webs) >= MIN_GPU_WEB_COUNT and not per_thread and _has_gpu():
            return self.predict_in_batches(webs, worker_count, progress)

        def estimate_with_timing(web: Web, report_progress: TaskProgress) -> Estimate:
            start_time = time.perf_counter()
            return replace(self._estimate_web(web, per_thread), seconds=time.perf_counter() - start_time)

        return map_parallel(estimate_with_timing, webs, worker_count, "Predicting", progress)

    def predict_in_batches(
        self, webs: Sequence[Web], worker_count: int = 1, progress: Progress = ignore_progress
    ) -> list[Estimate]:
        """Like `predict`, with the features on CPU threads and the network on the selected device."""
        from webcore.learning.default.torch_backend import run_on_best_device

        start_time = time.perf_counter()
        estimates: list[Estimate] = []
        batch_indices = np.cumsum([len(web.threads) for web in webs]) // THREADS_PER_BATCH
        for batch_index in np.unique(batch_indices):
            progress("Predicting", len(estimates), len(webs))
            batch_webs = [webs[index] for index in np.flatnonzero(batch_indices == batch_index).tolist()]
            inputs = map_parallel(
                lambda web, _: self._prepare_input(web), batch_webs, worker_count, "", ignore_progress
            )
            valid_inputs = [web_input for web_input in inputs if not isinstance(web_input, Estimate)]
            batch_estimates: Iterator[Estimate] = iter(())
            if valid_inputs:
                output = run_on_best_device(
                    self.weights, Batch.from_features([features for _, features in valid_inputs])
                )
                batch_estimates = iter(
                    [
                        self._build_estimate(*web_input, output, web_index)
                        for web_index, web_input in enumerate(valid_inputs)
                    ]
                )
            estimates += [
                web_input if isinstance(web_input, Estimate) else next(batch_estimates)
                for web_input in inputs
            ]
        seconds = (time.perf_counter() - start_time) / max(len(webs), 1)
        return [replace(estimate, seconds=seconds) for estimate in estimates]

    def _estimate_web(self, web: Web, per_thread: bool) -> Estimate:
        web_input = self._prepare_input(web)
        if isinstance(web_input, Estimate):
            return web_input
        model, features = web_input
        batch = Batch.from_features([features])
        embedding = embed_threads(self.weights, batch)
        probabilities = None
        if per_thread:
            logits = compute_break_logits(self.weights, batch, embedding, compute_failure_order(features))
            survival_probability = expit(-logits[:, : model.axis_count].astype(np.float64)).prod(axis=1)
            probabilities = np.append(1 - survival_probability, 0)[model.thread_index_map]
        return self._build_estimate(
            model, features, run_heads(self.weights, batch, embedding), 0, probabilities
        )

    def _prepare_input(self, web: Web) -> tuple[CanonicalModel, Features] | Estimate:
        require_anchors(web)
        if web.searched and not self.card.ascents:
            return Estimate("The web comes from a design search, whose results the model underestimates.")
        model = build_canonical_model(web)
        reason = applicability.check_input_domain(model, self.card.limits, self.weights)
        return Estimate(reason) if reason else (model, compute_features(model, self.card.coarse_settings))

    def _build_estimate(
        self,
        model: CanonicalModel,
        features: Features,
        output: NetworkOutput,
        web_index: int,
        probabilities: Floats | None = None,
    ) -> Estimate:
        metrics, error_scale = decode_network_output(features, output, web_index)
        distance = applicability.compute_domain_distance(features, self.weights)
        widening_factor = applicability.compute_widening_factor(distance, self.card.limits)
        deviations = features.mean_global_features - self.weights["overall.mean"]
        factors = np.exp(deviations @ self.weights["interval.slopes"]) * self.card.interval_factors
        half_widths = error_scale * factors * widening_factor
        reason = applicability.check_feature_domain(features, distance, self.card.limits, self.weights)
        reason = reason or applicability.check_interval_width(half_widths, self.card.limits)
        return Estimate(reason, metrics[model.axis_order.argsort()], half_widths, probabilities)


def load_pretrained_predictor(progress: Progress = ignore_progress) -> Predictor:
    """Load and compile once per process, so that no estimate's `seconds` includes that time."""
    with (
        nullcontext()
        if _load_and_compile.cache_info().currsize
        else report_compilation("predictor", progress)
    ):
        return _load_and_compile()


@cache
def _load_and_compile() -> Predictor:
    predictor = Predictor.load(PRETRAINED_STEM)
    predictor.predict([generate_cable_net(100)], per_thread=True)
    return predictor


def _has_gpu() -> bool:
    return select_torch_device().type != "cpu"
