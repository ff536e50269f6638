"""Compiles or loads the search's Numba kernels before its time budget starts."""

import numpy as np

from webcore.design.openings import OpeningGuard
from webcore.design.strategies.path_routing import compile_router
from webcore.mechanics.loading.warmup import compile_load_solver
from webcore.mechanics.sensitivity import compute_sensitivity
from webcore.mechanics.smooth_strength import compute_smooth_sensitivity
from webcore.mechanics.strain_test import run_strain_test
from webcore.mechanics.warmup import build_minimal_web, compile_kernels, report_compilation
from webcore.parameters.optimization import PAPER_METHODS, Optimization
from webcore.progress import Progress


def compile_search(options: Optimization, progress: Progress) -> None:
    compile_kernels(progress)
    compile_load_solver(progress, has_moving_load=True)
    if options.method in PAPER_METHODS:
        return
    web, weights = build_minimal_web(), {"strength": 1.0, "toughness": 1.0}
    with report_compilation("search", progress):
        OpeningGuard.from_web(web, 1.0)
        if options.simulation.test == "load":
            return
        result = run_strain_test(web)
        compute_sensitivity(web, web, result, weights, np.random.default_rng(0), lambda: None)
        if options.method == "quick":
            compute_smooth_sensitivity(web, result, lambda: None)
        else:
            compile_router(web)
