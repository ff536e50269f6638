"""CPU time of a solve with struts, beside OpenSees: `python benchmarks/struts.py [CELL_COUNT...]`.

Needs OpenSeesPy, from the group `benchmarks`.
On Linux, set LD_PRELOAD to an OpenBLAS, since OpenSees bundles a slow BLAS.
"""

import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import openseespy.opensees as ops

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.mechanics import strut_models
from webcore.mechanics.load_test import run_load_test
from webcore.mechanics.loading.loads import Loads
from webcore.mechanics.loading.struts.solver import StrutSolver
from webcore.mechanics.loading.struts.stability import solve_stable
from webcore.parameters.simulation import AreaLoad, LoadCase, Simulation
from webcore.progress import ignore_progress

SPAN, RISE, MAST_HEIGHT = 10.0, 1.0, 3.0
MEMBRANE_STIFFNESS, MEMBRANE_PRESTRESS, PRESSURE = 5e6, 1e4, 1e3
MAST_SPACING = 8
"""In cells."""


def build_model(cell_count: int) -> dict:
    """A prestressed hypar on a grid of pinned masts, with a pressure lumped on its nodes."""
    spacing, grid = SPAN / cell_count, np.arange((cell_count + 1) ** 2).reshape(cell_count + 1, -1)
    plan = np.column_stack(np.divmod(grid.ravel(), cell_count + 1)) * spacing
    nodes = np.column_stack([plan, RISE * (2 * plan / SPAN - 1) ** 2 @ [1, -1]])
    neighbors = (grid[:-1, 1:-1], grid[1:, 1:-1]), (grid[1:-1, :-1], grid[1:-1, 1:])
    cables = np.vstack([np.column_stack([start.ravel(), end.ravel()]) for start, end in neighbors])
    tops = grid[MAST_SPACING // 2 : -1 : MAST_SPACING, MAST_SPACING // 2 : -1 : MAST_SPACING].ravel()
    edges = np.vstack([cables, np.column_stack([grid.size + np.arange(len(tops)), tops])])
    nodes = np.vstack([nodes, nodes[tops] - [0, 0, MAST_HEIGHT]])
    is_cable, is_free = np.arange(len(edges)) < len(cables), np.isin(np.arange(len(nodes)), grid[1:-1, 1:-1])
    lengths = np.linalg.norm(np.subtract(*nodes[edges.T]), axis=1)
    return {
        "nodes": nodes,
        "edges": edges.tolist(),
        "fixed": np.flatnonzero(~is_free).tolist(),
        "axial_stiffness": np.where(is_cable, MEMBRANE_STIFFNESS * spacing, 1e8).tolist(),
        "rest_length": lengths / (1 + is_cable * MEMBRANE_PRESTRESS / MEMBRANE_STIFFNESS * lengths / spacing),
        "tension_only": is_cable.tolist(),
        "loads": np.outer(is_free, [0, 0, -PRESSURE * spacing**2]),
    }


def measure_seconds(run, repeat_count, prepare=lambda: None):
    """The least CPU time, and the last result."""
    seconds = []
    for _ in range(repeat_count):
        prepare()
        start = time.process_time()
        result = run()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def solve_web(web, node_forces):
    """Everything from ordering the nodes to reading the forces, with the check of stability."""
    included = np.ones(len(web.threads), dtype=bool)
    solver = StrutSolver(web, included, "default")
    solver.set_loads(replace(Loads.from_weight(web, ~included), node_forces=node_forces))
    assert solve_stable(solver, ignore_progress) is None
    return solver.build_state()


def format_row(cell_count: int) -> str:
    model, repeat_count = build_model(cell_count), max(300 // cell_count, 2)
    web = strut_models.build_model_web(model)
    seconds, state = measure_seconds(partial(solve_web, web, model["loads"]), repeat_count + 1)
    simulation = Simulation(test="load", cases=[LoadCase(areas=[AreaLoad(pressure=PRESSURE)])])
    test_seconds, _ = measure_seconds(partial(run_load_test, web, simulation), repeat_count)
    peer_seconds = np.inf
    for solver in [("Mumps", "Plain")] + [("BandSPD", "RCM")] * (cell_count < 100):
        elapsed, has_converged = measure_seconds(
            partial(strut_models.solve_opensees_model, ops, model, 1, *solver),
            repeat_count,
            partial(strut_models.define_opensees_model, ops, model),
        )
        assert has_converged
        peer_seconds = min(peer_seconds, elapsed)
    forces = strut_models.read_opensees_result(ops, model)[1]
    difference = np.abs(state.tension - forces).max() / np.abs(forces).max()
    return (
        f"| {len(web.threads):,} | {web.is_strut.sum()} | {1e3 * peer_seconds:,.1f} | {1e3 * seconds:,.1f} "
        f"| {peer_seconds / seconds:.1f} | {difference:.0e} | {1e3 * test_seconds:,.0f} |"
    )


if __name__ == "__main__":
    print(
        "| Threads | Struts | OpenSees, ms | Webcore, ms | Ratio | Force difference | Whole load test, ms |"
    )
    print("|---|---|---|---|---|---|---|")
    for argument in sys.argv[1:] or (23, 71, 224):
        print(format_row(int(argument)), flush=True)
