"""Checks and times the CUDA back end against all cores. Run it on an idle machine.

    python benchmarks/gpu.py [throughput accuracy latency moving search]

Times include packing, transfers and building the results, but not compiling or generating the webs.
"""

import argparse
import os
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
from pymoo.indicators.hv import HV

from webcore.design.evaluation import compute_gains
from webcore.design.search import Search
from webcore.design.warmup import compile_search
from webcore.devices import Device, is_cuda_available
from webcore.generators.families import FAMILIES
from webcore.generators.grids import generate_cable_net
from webcore.materials import BUILTIN_MATERIALS
from webcore.mechanics.batch import run_strain_tests
from webcore.mechanics.load_test import run_load_test
from webcore.mechanics.results import StrainResult
from webcore.parameters.optimization import Optimization
from webcore.parameters.simulation import LoadCase, MovingLoad, Simulation
from webcore.progress import ignore_progress
from webcore.runs import Run
from webcore.web import Web

FIRST_SEED = 5000
THREAD_COUNT = 1450
"""A tangle of this many threads has about 1,000 nodes."""
CORE_COUNT = os.cpu_count() or 1
STRETCH = Simulation()
SEARCH_SECONDS: dict[Device, float] = {"cuda": 20, "cpu": 120}


@cache
def build_web(family: str, thread_count: int, index: int) -> Web:
    return FAMILIES[family](thread_count, FIRST_SEED + index)


def build_webs(count: int, thread_count: int = THREAD_COUNT, family: str = "tangle") -> list[Web]:
    return [build_web(family, thread_count, index) for index in range(count)]


def time_batch(
    webs: list[Web], device: Device, simulation: Simulation = STRETCH, worker_count: int = CORE_COUNT
) -> tuple[float, list[StrainResult]]:
    start = time.perf_counter()
    results = run_strain_tests(webs, simulation, device=device, worker_count=worker_count)
    seconds = time.perf_counter() - start
    if fallback_count := sum(result.device != device for result in results):
        print(f"({fallback_count} of {len(webs)} webs fell back to the CPU)")
    return seconds, results


def collect_metrics(results: list[StrainResult]) -> np.ndarray:
    return np.array([(result.strength, result.toughness) for result in results])


def format_errors(results: list[StrainResult], references: list[StrainResult]) -> str:
    errors = np.abs(collect_metrics(results) / collect_metrics(references) - 1)
    return ", ".join(
        f"{name} {column.mean():.2%} (worst {column.max():.1%})"
        for name, column in zip(("strength", "toughness"), errors.T, strict=True)
    )


def measure_throughput() -> None:
    webs = build_webs(1000)
    runs = [time_batch(webs, "cuda") for _ in range(5)]
    cuda_seconds, cpu_seconds = np.median([seconds for seconds, _ in runs]), time_batch(webs, "cpu")[0]
    is_repeatable = len({collect_metrics(results).tobytes() for _, results in runs}) == 1
    print(
        f"{len(webs)} tangles of {np.mean([len(web.nodes) for web in webs]):.0f} nodes: "
        f"CUDA {cuda_seconds:.3f} s (runs {' '.join(f'{seconds:.3f}' for seconds, _ in runs)}), "
        f"{CORE_COUNT} cores {cpu_seconds:.2f} s, ratio {cpu_seconds / cuda_seconds:.1f}; "
        f"repeatable: {is_repeatable}"
    )
    references = time_batch(webs, "cpu", Simulation(accuracy="converged"))[1]
    print("CUDA against the converged CPU result:", format_errors(runs[0][1], references))


def measure_accuracy() -> None:
    """Each device's default accuracy against the converged CPU result, on webs of 600 threads."""
    cases = [("tangle", "dragline", test) for test in ("stretch", "grip", "shear")]
    cases += [("tangle", material, "stretch") for material in ("nylon", "tpu", "steel")]
    cases += [(family, "dragline", "stretch") for family in ("tent", "orb", "sheet", "cable-net", "lattice")]
    for family, material, test in cases:
        webs = [web.with_material(BUILTIN_MATERIALS[material]) for web in build_webs(16, 600, family)]
        references = time_batch(webs, "cpu", Simulation(test=test, accuracy="converged"))[1]
        errors = (
            f"{device} {format_errors(time_batch(webs, device, Simulation(test=test))[1], references)}"
            for device in ("cuda", "cpu")
        )
        print(f"{family}, {material}, {test}:", "; ".join(errors))


def measure_latency() -> None:
    """Where the GPU overtakes the CPU."""
    for thread_count in (150, 600, THREAD_COUNT, 2500):
        cells = []
        for count in (1, 4, 16, 64):
            webs = build_webs(count, thread_count)
            cuda_seconds, cpu_seconds = (time_batch(webs, device)[0] for device in ("cuda", "cpu"))
            cells.append(f"{count}: {cuda_seconds:.3f} / {cpu_seconds:.3f}")
        print(f"{thread_count} threads, webs: CUDA s / CPU s;", "; ".join(cells))


def measure_moving_load() -> None:
    """1 kN anywhere on 10 m nets of 8 mm nylon."""
    simulation = Simulation(test="load", cases=(LoadCase(moving=MovingLoad(force=1000)),))
    cases = [("square", 200), ("square", 200), ("square", 1000), ("square", 1900), ("sheet", 600)]
    for index, (name, thread_count) in enumerate(cases):
        web = (
            generate_cable_net(thread_count, FIRST_SEED, 10.0, name)
            if name == "square"
            else FAMILIES[name](thread_count, FIRST_SEED, 10.0)
        )
        web, seconds, tensions = web.with_material("nylon").with_diameter(8e-3), {}, {}
        for device in ("cpu", "cuda"):
            start = time.perf_counter()
            result = run_load_test(web, simulation, worker_count=CORE_COUNT, device=device)
            seconds[device], tensions[device] = time.perf_counter() - start, result.worst_tension
        difference = (tensions["cuda"] - tensions["cpu"]) / tensions["cpu"].clip(0.05 * tensions["cpu"].max())
        # The first case loads the kernels.
        if index:
            print(
                f"{name}, {len(web.threads)} threads: {result.device} {seconds['cuda']:.3f} s, "
                f"{CORE_COUNT} cores {seconds['cpu']:.3f} s; "
                f"tensions differ by {difference.min():+.2%} to {difference.max():+.2%}"
            )


def measure_search() -> None:
    """The default search for 20 s with the GPU, and for two minutes without."""
    for device, seconds in SEARCH_SECONDS.items():
        options = Optimization(time=seconds).with_resolved_simulation()
        compile_search(options, ignore_progress)
        with tempfile.TemporaryDirectory() as directory:
            search = Search(
                build_web("tangle", 600, 0),
                options,
                Run(Path(directory)),
                worker_count=CORE_COUNT,
                device=device,
            )
            search.run_generations()
            front = search.verify_front()
        gains = np.array(
            [
                compute_gains(design.verified.metrics, search.base_metrics, search.objectives)
                for design in front
            ]
        )
        (strength, toughness), hypervolume = gains.max(axis=0), HV(ref_point=np.zeros(2))(-gains)
        print(
            f"Search on {device}: {search.seconds:.0f} s, {search.state.evaluations} evaluations, "
            f"strength x{strength:.2f}, toughness x{toughness:.2f}, hypervolume {hypervolume:.2f}"
        )


def main() -> None:
    benchmarks = {
        "throughput": measure_throughput,
        "accuracy": measure_accuracy,
        "latency": measure_latency,
        "moving": measure_moving_load,
        "search": measure_search,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", choices=benchmarks)
    names = parser.parse_args().names or benchmarks
    time_batch(build_webs(1, 100), "cpu")
    if not is_cuda_available():
        sys.exit("There is no CUDA GPU, or the cuda extra is not installed.")
    print(f"First use of the GPU: {time_batch(build_webs(1, 100), 'cuda')[0]:.1f} s")
    for name in names:
        benchmarks[name]()


if __name__ == "__main__":
    main()
