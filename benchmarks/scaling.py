"""Times batches, labelling and the search on one core and on all, and the networks on a GPU.

    python benchmarks/scaling.py [batch labelling search networks training]

Run it on an idle machine. Rates on all cores include starting the worker processes. The serial share is the
main process's part of the CPU time, which bounds the speed-up on any number of cores.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from webcore.devices import DEVICE_VARIABLE, select_torch_device
from webcore.generators.tangles import tangle
from webcore.operations.dataset import create_dataset
from webcore.operations.simulation import simulate_many
from webcore.parameters.dataset import Dataset
from webcore.process_pool import shut_down_process_pool

THREAD_COUNT = 1450
"""A tangle of this many threads has about 1,000 nodes."""
NETWORKS = ("gcn", "pna", "perceiver")


def print_scaling(name: str, prepare: Callable[[int], Callable[[], int]], worker_count: int) -> None:
    """`prepare(worker_count)` returns the timed function, which returns its number of items."""
    rates, cpu_seconds = [], []
    for count in (1, worker_count):
        run = prepare(count)
        shut_down_process_pool()
        start, cpu_start = time.perf_counter(), time.process_time()
        item_count = run()
        rates.append(item_count / (time.perf_counter() - start))
        cpu_seconds.append((time.process_time() - cpu_start) / item_count)
    print(
        f"| {name} per second | {rates[0]:.1f} on one core | {rates[1]:.1f} on {worker_count} "
        f"| x{rates[1] / rates[0]:.1f} | serial share {cpu_seconds[1] / cpu_seconds[0]:.1%} |",
        flush=True,
    )


def measure_batch(directory: Path, worker_count: int, size: int) -> None:
    webs = [tangle(THREAD_COUNT, 5000 + seed) for seed in range(16)]

    def prepare(count: int) -> Callable[[], int]:
        batch = webs if count == 1 else webs * (size * count // len(webs))
        return lambda: len(simulate_many(batch, worker_count=count, device="cpu"))

    print_scaling("Tangles of 1,000 nodes", prepare, worker_count)


def measure_labelling(directory: Path, worker_count: int, size: int) -> None:
    def prepare(count: int) -> Callable[[], int]:
        options = Dataset(count=40 if count == 1 else 2 * size * count)
        output_directory = directory / f"dataset-{count}"
        return lambda: create_dataset(options, output_directory, worker_count=count, device="cpu").samples

    print_scaling("Samples labelled", prepare, worker_count)


def measure_search(directory: Path, worker_count: int, size: int) -> None:
    from webcore.design.search import Search
    from webcore.design.warmup import compile_search
    from webcore.parameters.optimization import Optimization
    from webcore.runs import Run

    def prepare(count: int) -> Callable[[], int]:
        options = Optimization(time=size / 3, retests=1).with_resolved_simulation()
        search = Search(tangle(600, 5000), options, Run(directory / f"search-{count}"), worker_count=count)

        def run() -> int:
            search.run_generations()
            return search.state.evaluations

        return run

    compile_search(Optimization(), lambda *_: None)
    print_scaling("Search evaluations", prepare, worker_count)


def measure_networks(directory: Path, worker_count: int, size: int) -> None:
    """Times `predict`, so graph preparation and the applicability checks are included."""
    from webcore.operations.prediction import predict
    from webcore.parameters.prediction import Prediction

    webs = [tangle(THREAD_COUNT, 5000 + seed) for seed in range(64)]
    gpu = select_torch_device().type
    for model in NETWORKS:
        milliseconds, strengths = {}, {}
        for device, count in (("cpu", 1), ("auto", 8)) if gpu != "cpu" else (("cpu", 1),):
            os.environ[DEVICE_VARIABLE] = device
            predict(webs, Prediction(model=model))
            # Copies have no cached degrees or lengths.
            batch = [replace(web) for web in webs * count]
            start = time.perf_counter()
            results = predict(batch, Prediction(model=model))
            milliseconds[device] = 1e3 * (time.perf_counter() - start) / len(batch)
            strengths[device] = np.array([result.strength for result in results[: len(webs)]])
        del os.environ[DEVICE_VARIABLE]
        row = f"| {model}, ms per web | {milliseconds['cpu']:.2f} on the CPU |"
        if gpu != "cpu":
            row += (
                f" {milliseconds['auto']:.2f} on {gpu} | x{milliseconds['cpu'] / milliseconds['auto']:.1f} "
                f"| greatest difference {np.abs(strengths['auto'] / strengths['cpu'] - 1).max():.0e} |"
            )
        print(row, flush=True)


def measure_training(directory: Path, worker_count: int, size: int) -> None:
    from webcore.learning.data.dataset import read_dataset
    from webcore.learning.data.splits import split_samples
    from webcore.learning.training import fit_network
    from webcore.parameters.training import Training

    create_dataset(Dataset(count=48), directory / "training", worker_count=worker_count, device="cpu")
    samples = read_dataset(directory / "training").samples
    split = split_samples(samples, "clean", 0)
    for model in NETWORKS:
        first, second = (
            fit_network(samples, split, "strength", Training(model=model, epochs=4)) for _ in range(2)
        )
        is_repeatable = all(
            np.array_equal(weights, second.model.weights[name])
            for name, weights in first.model.weights.items()
        )
        print(
            f"| {model}, training on {second.history.device} "
            f"| {second.history.epochs[-1].seconds:.3f} s per epoch | repeatable: {is_repeatable} |",
            flush=True,
        )


def main() -> None:
    benchmarks = {
        "batch": measure_batch,
        "labelling": measure_labelling,
        "search": measure_search,
        "networks": measure_networks,
        "training": measure_training,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", choices=benchmarks)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument(
        "--size", type=int, default=64, help="webs per worker in the batch; scales the others"
    )
    arguments = parser.parse_args()
    simulate_many([tangle(100, 0)], device="cpu")
    with tempfile.TemporaryDirectory() as directory:
        for name in arguments.names or benchmarks:
            benchmarks[name](Path(directory), arguments.workers, arguments.size)


if __name__ == "__main__":
    main()
