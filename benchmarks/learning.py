"""Times generating, labelling, training and the paper's models' predictions, on one core.

python benchmarks/learning.py [generating labelling training predicting]
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor
from torch_geometric.nn import PNAConv

from webcore.generators.families import FAMILIES
from webcore.generators.tangles import tangle
from webcore.learning.data.dataset import read_dataset
from webcore.learning.data.graphs import Batch
from webcore.learning.experiments import run_training
from webcore.learning.inference import load_model
from webcore.learning.networks import pna
from webcore.learning.registry import PRETRAINED_NAMES
from webcore.mechanics.backends.cpu import driver
from webcore.operations.dataset import create_dataset
from webcore.parameters.dataset import Dataset
from webcore.parameters.training import NetworkName, Training
from webcore.progress import ignore_progress

EPOCHS: dict[NetworkName, int] = {"gcn": 100, "perceiver": 40, "pna": 10}


def measure_cpu_seconds(function: Callable[[], object]) -> float:
    start_time = time.process_time()
    function()
    return time.process_time() - start_time


def format_best_time(function: Callable[[], object]) -> str:
    return f"{1e3 * min(measure_cpu_seconds(function) for _ in range(3)):.1f} ms"


def benchmark_generation(directory: Path) -> None:
    for name, generate_web in FAMILIES.items():
        print(
            name,
            *(
                f"{thread_count}: {format_best_time(partial(generate_web, thread_count))};"
                for thread_count in (800, 100_000)
            ),
        )


def benchmark_labeling(directory: Path) -> None:
    create_dataset(Dataset(count=1), directory / "warm")
    advance_failure_path, kernel_seconds = driver.advance_failure_path, [0.0]

    def advance_with_timing(*arguments: Any) -> Any:
        start_time = time.perf_counter()
        events = advance_failure_path(*arguments)
        kernel_seconds[0] += time.perf_counter() - start_time
        return events

    for count, thread_range in ((60, (300, 1200)), (6, (3000, 6000))):
        options, webs = Dataset(count=count, threads=thread_range), None
        for source in ("generated", "given"):
            output_directory, kernel_seconds[0] = directory / f"{source}-{count}", 0.0
            start_time = time.perf_counter()
            with patch.object(driver, "advance_failure_path", advance_with_timing):
                create_dataset(Dataset() if webs else options, output_directory, webs=webs, worker_count=1)
            seconds = time.perf_counter() - start_time
            overhead_fraction = 1 - kernel_seconds[0] / seconds
            print(
                f"{source}, {thread_range}: {1e3 * seconds / count:.0f} ms per web, "
                f"{overhead_fraction:.1%} outside the kernel"
            )
            webs = {sample.name: sample.web for sample in read_dataset(output_directory).samples}


def run_reference_layer(layer: PNAConv, x: Tensor, batch: Batch, lengths: Tensor) -> Tensor:
    return layer(x, torch.stack([batch.neighbors, batch.source_nodes]))


def benchmark_training(directory: Path) -> None:
    create_dataset(Dataset(), directory / "data")
    samples = read_dataset(directory / "data").samples
    run_training(directory, samples[:5], "strength", Training(epochs=1), ignore_progress)
    for model, epochs in EPOCHS.items():
        start_time = time.perf_counter()
        history = run_training(
            directory, samples, "strength", Training(model=model, epochs=epochs), ignore_progress
        ).history
        seconds = time.perf_counter() - start_time
        pass_seconds = sum(epoch.seconds_in_passes for epoch in history.epochs)
        epoch_seconds = sum(epoch.seconds for epoch in history.epochs)
        print(
            f"{model}: {epoch_seconds / epochs:.3f} s per epoch, "
            f"{1 - pass_seconds / epoch_seconds:.1%} outside the passes; "
            f"{1 - pass_seconds / seconds:.1%} of a whole run of {epochs} epochs"
        )
    with patch.object(pna, "aggregate_messages", run_reference_layer):
        (epoch,) = run_training(
            directory, samples, "strength", Training(epochs=1), ignore_progress
        ).history.epochs
    print(f"pna with PNAConv's own forward pass: {epoch.seconds:.2f} s an epoch")


def benchmark_prediction(directory: Path) -> None:
    webs = {thread_count: [tangle(thread_count)] for thread_count in (800, 8000, 100_000)}
    for name in PRETRAINED_NAMES:
        predict = load_model(name).predict
        print(
            name,
            *(
                f"{thread_count}: {format_best_time(partial(predict, web))};"
                for thread_count, web in webs.items()
            ),
        )


if __name__ == "__main__":
    torch.set_num_threads(1)
    benchmarks = {
        "generating": benchmark_generation,
        "labelling": benchmark_labeling,
        "training": benchmark_training,
        "predicting": benchmark_prediction,
    }
    for section, benchmark in benchmarks.items():
        if section in sys.argv[1:] or len(sys.argv) == 1:
            with TemporaryDirectory() as temporary_directory:
                benchmark(Path(temporary_directory))
