"""The simulator against its own targets. Run it on an idle machine.

    python benchmarks/simulator.py accuracy scaling materials batch largest

The seeds start at 5000, far from those that its settings were chosen on.
"""

import argparse
import time

import numpy as np
import psutil

from webcore.generators.families import FAMILIES
from webcore.materials import BUILTIN_MATERIALS
from webcore.operations.simulation import simulate, simulate_many, warm_up
from webcore.parameters.simulation import Simulation
from webcore.web import Web

FIRST_SEED = 5000


def generate_tangles(thread_count: int, count: int) -> list[Web]:
    return [FAMILIES["tangle"](thread_count, FIRST_SEED + index) for index in range(count)]


def measure_mean_seconds(webs: list[Web]) -> float:
    return float(np.mean([simulate(web).summary.seconds for web in webs]))


def print_errors(name: str, webs: list[Web]) -> None:
    default, converged = (
        np.array(
            [
                (result.summary.strength, result.summary.toughness, result.summary.seconds)
                for result in results
            ]
        )
        for results in (simulate_many(webs), simulate_many(webs, Simulation(accuracy="converged")))
    )
    errors = np.abs(default / converged - 1)
    print(
        f"{name}, {len(webs)} webs: strength {errors[:, 0].mean():.2%} (worst {errors[:, 0].max():.1%}), "
        f"toughness {errors[:, 1].mean():.2%} (worst {errors[:, 1].max():.1%}); "
        f"converged takes {converged[:, 2].sum() / default[:, 2].sum():.0f} times as long",
        flush=True,
    )


def measure_accuracy() -> None:
    """Mean error of the default against the converged setting."""
    sizes = np.random.default_rng(FIRST_SEED).uniform(np.log(300), np.log(3000), 50)
    print_errors(
        "silk tangles and tents of 300 to 3,000 threads",
        [
            FAMILIES["tent" if n % 2 else "tangle"](int(np.exp(size)), FIRST_SEED + n)
            for n, size in enumerate(sizes)
        ],
    )
    for family in ("orb", "sheet", "funnel", "cable-net", "lattice"):
        print_errors(f"silk {family}, 600 threads", [FAMILIES[family](600, FIRST_SEED + n) for n in range(6)])
    for name in ("nylon", "tpu", "steel"):
        print_errors(
            f"{name} tangles, 600 threads",
            [web.with_material(BUILTIN_MATERIALS[name]) for web in generate_tangles(600, 8)],
        )


def measure_scaling() -> None:
    times = {
        thread_count: measure_mean_seconds(generate_tangles(thread_count, count))
        for thread_count, count in ((150, 30), (1500, 10), (15000, 3))
    }
    for thread_count, seconds in times.items():
        ratio = (
            f", {seconds / times[thread_count // 10]:.1f} times a tenth as many"
            if thread_count // 10 in times
            else ""
        )
        print(f"{thread_count} threads: {seconds:.4f} s{ratio}")


def measure_materials() -> None:
    webs = generate_tangles(1500, 8)
    silk_seconds = measure_mean_seconds(webs)
    for name in ("nylon", "tpu", "dyneema", "steel"):
        seconds = measure_mean_seconds([web.with_material(BUILTIN_MATERIALS[name]) for web in webs])
        print(f"{name}: {seconds:.3f} s, {seconds / silk_seconds:.2f} times silk")


def measure_batch() -> None:
    webs, times = generate_tangles(1500, 40), []
    for worker_count in (1, 2):
        start_time = time.perf_counter()
        simulate_many(webs, worker_count=worker_count)
        times.append(time.perf_counter() - start_time)
    print(
        f"40 webs: {times[0]:.2f} s with 1 worker, {times[1]:.2f} s with 2: {times[0] / times[1]:.2f} times"
    )


def measure_largest() -> None:
    """Work can be cancelled at result progress call, so the longest gap between two bounds the wait."""
    web, timestamps, memory = generate_tangles(100_000, 1)[0], [], []

    def record_progress(*_: object) -> None:
        timestamps.append(time.perf_counter())
        memory.append(psutil.Process().memory_info().rss)

    seconds = simulate(web, progress=record_progress).summary.seconds
    print(
        f"{len(web.threads)} threads: {seconds:.1f} s, {max(memory) / 1e6:.0f} MB, "
        f"at most {np.diff(timestamps).max():.2f} s between cancellation points"
    )


def main() -> None:
    functions = (measure_accuracy, measure_scaling, measure_materials, measure_batch, measure_largest)
    parts = {function.__name__.removeprefix("measure_"): function for function in functions}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    selection = parser.parse_args().parts
    warm_up()
    for name in selection:
        parts[name]()


if __name__ == "__main__":
    main()
