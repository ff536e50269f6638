"""A resumable training run. A completed run is read back from its directory."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from webcore.devices import Device
from webcore.learning.card import ModelCard
from webcore.learning.data.dataset import Sample
from webcore.learning.data.splits import exclude_seen_test_samples, split_samples
from webcore.learning.history import TrainingHistory
from webcore.learning.inference import TrainedNetwork
from webcore.learning.storage import read_model
from webcore.learning.trainer import CHECKPOINT_FILE
from webcore.learning.training import FitResult, fit_network
from webcore.parameters.training import Training
from webcore.progress import Progress
from webcore.runs import open_run

HISTORY_FILE = "history.json"


def run_training(
    parent_directory: Path,
    samples: Sequence[Sample],
    property_name: str,
    options: Training,
    progress: Progress,
    initial_network: TrainedNetwork | None = None,
    device: Device = "auto",
) -> FitResult:
    split = split_samples(samples, options.protocol, options.split_seed)
    if initial_network is not None and initial_network.card.blueprint.property == property_name:
        split = exclude_seen_test_samples(split, samples, set(initial_network.card.seen.split()))
    sample_keys = [
        (
            sample.fingerprint,
            sample.record.origin.parent,
            sample.labels[property_name],
            sample.record.units[property_name],
        )
        for sample in samples
    ]
    inputs = {
        "data": hashlib.sha256(repr(sample_keys).encode()).hexdigest(),
        "property": property_name,
        "options": options.model_dump(mode="json", exclude={"properties"}),
        "start": initial_network
        and hashlib.sha256(initial_network.card.model_dump_json().encode()).hexdigest(),
    }
    with open_run(parent_directory, "training", inputs) as run:
        saved_history = run.read_json(HISTORY_FILE)
        if saved_history is not None:
            model = TrainedNetwork(*read_model(run.directory / "network", ModelCard))
            return FitResult(model, TrainingHistory.model_validate(saved_history))
        result = fit_network(samples, split, property_name, options, progress, run, initial_network, device)
        result.model.save(run.directory / "network")
        run.write(HISTORY_FILE, result.history.model_dump_json())
        (run.directory / CHECKPOINT_FILE).unlink(missing_ok=True)
        return result
