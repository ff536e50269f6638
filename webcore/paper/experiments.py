"""Runs the training experiments of a reproduction plan."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from webcore.learning.data.dataset import Sample
from webcore.learning.experiments import run_training
from webcore.learning.scores import Scores
from webcore.learning.training import FitResult
from webcore.paper.plan import PROPERTIES, SINGLE_FAMILY, Experiment, ReproductionPlan
from webcore.parameters.training import Protocol
from webcore.progress import Progress


def run_experiments(
    plan: ReproductionPlan,
    samples: Mapping[Protocol, Sequence[Sample]],
    runs_directory: Path,
    progress: Progress,
) -> dict[Experiment, FitResult]:
    """Train every network of `plan`. Runs in `runs_directory` are resumed or reused."""
    experiments = plan.list_experiments()

    def report_progress(index: int, stage: str, done: float, total: float) -> None:
        progress(f"Run {index + 1} of {len(experiments)}. {stage}", index + done / total, len(experiments))

    fits = {}
    for index, experiment in enumerate(experiments):
        selection = [
            sample
            for sample in samples[experiment.training.protocol]
            if experiment.webs == "mixed" or sample.record.origin.group == SINGLE_FAMILY
        ]
        fits[experiment] = run_training(
            runs_directory,
            selection,
            experiment.property,
            experiment.training,
            partial(report_progress, index),
        )
    return fits


def score_interpolated_labels(
    interpolated_samples: Sequence[Sample], simulated_samples: Sequence[Sample]
) -> dict[str, Scores]:
    """Score the slices' interpolated labels against their simulated ones, by property."""
    references = {sample.name: sample.labels for sample in simulated_samples}
    pairs = [
        (sample.labels, references[sample.name])
        for sample in interpolated_samples
        if sample.name in references
    ]
    return {
        name: Scores.from_predictions(
            *np.array([(labels[name], reference[name]) for labels, reference in pairs]).T
        )
        for name in PROPERTIES
    }
