"""The tests in which every reported design is set beside the original, whatever it was optimized for."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from webcore.design.constraints import is_silk
from webcore.design.evaluation import GRIP_SIMULATION, CancellationCheck, Metrics
from webcore.design.point_load import compute_capacity, select_weak_positions
from webcore.design.verification import VerifiedDesign
from webcore.errors import InputError, SolveError
from webcore.generators.edits import remove_threads
from webcore.mechanics.strain_test import run_strain_test
from webcore.parallel import TaskProgress, map_parallel
from webcore.parameters.optimization import Optimization
from webcore.parameters.simulation import Simulation
from webcore.progress import Progress
from webcore.web import Web

CUT_FRACTION, CUT_SAMPLE_COUNT = 0.1, 4
SAMPLED_THREAD_COUNT = 40
"""The point load on a silk web stands on this many threads: full sweeps would rival the search in cost."""


def is_point_load_sampled(web: Web, options: Optimization) -> bool:
    is_guarded = bool(options.constraints.min_point_load_ratio)
    return is_silk(web) and not is_guarded and len(web.threads) > SAMPLED_THREAD_COUNT


def compare_designs(
    designs: Sequence[VerifiedDesign], options: Optimization, worker_count: int, progress: Progress
) -> list[Metrics]:
    """Return each design's metrics in SI, without those of tests that cannot run on it."""

    def run_tests(design: VerifiedDesign, report: TaskProgress) -> Metrics:
        metrics, design_worker_count = {}, max(worker_count // len(designs), 1)
        for name, run_test in _build_tests(design, options, lambda: report(0), design_worker_count).items():
            with suppress(InputError, SolveError):
                metrics[name] = run_test()
        return metrics

    return map_parallel(run_tests, designs, worker_count, "Comparing in the other tests", progress)


def _build_tests(
    design: VerifiedDesign, options: Optimization, check_cancelled: CancellationCheck, worker_count: int
) -> dict[str, Callable[[], float]]:
    web, test = design.web, options.simulation.test
    cut_count = round(CUT_FRACTION * len(web.threads))

    def compute_strength(web: Web, simulation: Simulation) -> float:
        return run_strain_test(web, simulation, lambda *_: check_cancelled(), worker_count).strength

    def compute_cut_strength() -> float:
        rng = np.random.default_rng([options.seed, 2])
        simulation = Simulation(test="stretch" if test == "load" else test)
        cuts = [rng.permutation(len(web.threads))[:cut_count] for _ in range(CUT_SAMPLE_COUNT)]
        return float(np.mean([compute_strength(remove_threads(web, cut), simulation) for cut in cuts]))

    positions = (
        select_weak_positions(web, SAMPLED_THREAD_COUNT) if is_point_load_sampled(web, options) else None
    )
    tests = {
        "grip_strength": lambda: (
            design.metrics.get("grip_strength") or compute_strength(web, GRIP_SIMULATION)
        ),
        "shear_strength": lambda: (
            design.metrics["strength"] if test == "shear" else compute_strength(web, Simulation(test="shear"))
        ),
        "point_load_capacity": lambda: compute_capacity(web, check_cancelled, positions, worker_count),
    }
    return tests | ({"cut_strength": compute_cut_strength} if cut_count else {})
