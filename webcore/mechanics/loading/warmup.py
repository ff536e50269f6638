"""Compiles the load solver, or loads it from Numba's cache, before anything is timed."""

import threading

from webcore.materials import BUILTIN_MATERIALS
from webcore.mechanics.load_test import run_load_test
from webcore.mechanics.warmup import report_compilation
from webcore.parameters.simulation import AreaLoad, LoadCase, MovingLoad, PointLoad, Simulation
from webcore.progress import Progress
from webcore.web import Web

_lock = threading.Lock()
_compiled: dict[bool, set[LoadCase]] = {False: set(), True: set()}
"""Without struts, and with them."""


def compile_load_solver(
    progress: Progress, *, has_moving_load: bool, has_footprint: bool = False, has_struts: bool = False
) -> None:
    """The kernels of a moving load take longest to compile, so they wait until one is needed."""
    cases = {LoadCase(areas=(AreaLoad(pressure=100),))}
    if has_footprint:
        cases.add(LoadCase(points=(PointLoad(at=(1, 1, 0), force=1000, footprint=0.5),)))
    if has_moving_load:
        cases.add(LoadCase(moving=MovingLoad(force=1000)))
    if has_moving_load and has_footprint:
        cases.add(LoadCase(moving=MovingLoad(force=1000, footprint=0.5, region=((1, 1, -1), (1.1, 1.1, 1)))))
    with _lock:
        compiled = _compiled[has_struts]
        if cases <= compiled:
            return
        inner = [[1, 1, 0], [2, 1, 0], [2, 2, 0], [1, 2, 0]]
        outer = [[1, 0, 0], [2, 0, 0], [2, 3, 0], [1, 3, 0], [0, 1, 0], [3, 1, 0], [3, 2, 0], [0, 2, 0]]
        threads = [[node, (node + 1) % 4] for node in range(4)] + [[node % 4, node + 4] for node in range(8)]
        web = Web.build(
            inner + outer,
            threads,
            diameter=0.01,
            materials=(BUILTIN_MATERIALS["nylon"],),
            anchors=range(4, 12),
            struts=[4] * has_struts,
        )
        with report_compilation("load solver", progress):
            result = run_load_test(web, Simulation(test="load", cases=tuple(cases - compiled)))
            result.cases[0].trace_shapes()
        compiled.update(cases)
