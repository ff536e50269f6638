"""Labels generated webs, then trains and calibrates the default predictor."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from webcore.devices import run_with_cpu_fallback
from webcore.learning.default import applicability
from webcore.learning.default.calibration import calibrate_intervals
from webcore.learning.default.canonical_model import build_canonical_model
from webcore.learning.default.card import DefaultCard, DomainLimits
from webcore.learning.default.cases import (
    Case,
    collect_cases,
    generate_design_cases,
    generate_scan_cases,
    generate_training_cases,
)
from webcore.learning.default.coarse_simulation import COARSE_SETTINGS
from webcore.learning.default.predictor import Predictor
from webcore.learning.default.training import TrainingExample, train_weights
from webcore.materials import Material
from webcore.progress import Progress, ignore_progress
from webcore.runs import open_run

DEFAULT_EPOCH_COUNT = 30
FIRST_SEED = 1_000_000
"""Far above the seeds that users and tests pass to the generators."""
CALIBRATION_INTERVAL = 6
MIN_THREAD_COUNT, MAX_THREAD_COUNT = 12, 21_000
MAX_HALF_WIDTHS = (np.log(1.2), np.log(1.3))
"""Of log strength and log toughness. A web with a wider interval is simulated instead."""
MAX_FLAT_DAMAGE = 2.0
WIDENING_QUANTILE, REJECTION_QUANTILE = 0.75, 0.99
"""Of the training webs' distances from the nearest landmark."""


class SeedCounts(NamedTuple):
    """The names are fields of `DefaultCard`."""

    parents: int = 6000
    scans: int = 6000
    ascents: int = 150


DEFAULT_SEED_COUNTS = SeedCounts()


def build_predictor(
    directory: Path,
    seed_counts: SeedCounts = DEFAULT_SEED_COUNTS,
    epoch_count: int = DEFAULT_EPOCH_COUNT,
    seed: int = 0,
    worker_count: int = 1,
    progress: Progress = ignore_progress,
) -> Predictor:
    """Labels are cached in `directory`, so a second call resumes."""

    def convert_case(case: Case) -> tuple[int, TrainingExample, tuple[Material, ...]] | None:
        model = build_canonical_model(case.web)
        if len(model.connectivity) < MIN_THREAD_COUNT or model.free_count == 0:
            return None
        return case.seed, TrainingExample.from_model(model, case.label), case.web.materials

    entries: list[tuple[int, TrainingExample, tuple[Material, ...]]] = []
    with open_run(directory, "default-labels", {}) as run:
        generators = (generate_training_cases, generate_scan_cases, generate_design_cases)
        for generate_cases, seed_count in zip(generators, seed_counts, strict=True):
            seeds = range(FIRST_SEED, FIRST_SEED + seed_count)
            entries += filter(
                None, collect_cases(run, generate_cases, seeds, convert_case, worker_count, progress)
            )
    # A parent's variants stay in the same split.
    training = [example for parent_seed, example, _ in entries if parent_seed % CALIBRATION_INTERVAL]
    calibration = [example for parent_seed, example, _ in entries if not parent_seed % CALIBRATION_INTERVAL]
    training_materials = {
        material
        for parent_seed, _, materials in entries
        if parent_seed % CALIBRATION_INTERVAL
        for material in materials
    }
    return train_and_calibrate(
        training, calibration, training_materials, epoch_count, seed, progress, seed_counts
    )


def train_and_calibrate(
    training: Sequence[TrainingExample],
    calibration: Sequence[TrainingExample],
    training_materials: set[Material],
    epoch_count: int,
    seed: int,
    progress: Progress,
    seed_counts: SeedCounts,
) -> Predictor:
    weights: dict[str, Any] = run_with_cpu_fallback(
        lambda device: train_weights(training, epoch_count, seed, device, progress)
    )
    weights |= applicability.build_domain_arrays(
        [example.features for example in training], training_materials
    )
    distances = [applicability.compute_domain_distance(example.features, weights) for example in training]
    limits = DomainLimits(
        fewest_threads=MIN_THREAD_COUNT,
        most_threads=MAX_THREAD_COUNT,
        farthest=np.quantile(distances, REJECTION_QUANTILE),
        widest=MAX_HALF_WIDTHS,
        widening_distance=np.quantile(distances, WIDENING_QUANTILE),
        max_flat_damage=MAX_FLAT_DAMAGE,
    )
    interval_factors, weights["interval.slopes"], calibration_count = calibrate_intervals(
        calibration, limits, weights
    )
    card = DefaultCard(
        **seed_counts._asdict(),
        epochs=epoch_count,
        seed=seed,
        training_webs=len(training),
        calibration_webs=calibration_count,
        interval_factors=interval_factors.tolist(),
        limits=limits,
        coarse_settings=COARSE_SETTINGS,
    )
    return Predictor(card, weights)
