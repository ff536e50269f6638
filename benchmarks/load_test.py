"""The load test against OpenSees, and a moving load on nets of 10,000 threads. Run it on an idle machine.

    LD_PRELOAD=/path/to/libopenblas.so.0 python benchmarks/load_test.py [--peers DIRECTORY] [SECTION ...]

DIRECTORY holds opensees_peer.py and timing_nets.py, which need the group `benchmarks`. The Linux wheel
of OpenSees has the slow reference BLAS, hence the OpenBLAS. The default sections take about two minutes.
"""

import argparse
import importlib
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from webcore.arrays import Floats
from webcore.generators.families import FAMILIES
from webcore.materials import BUILTIN_MATERIALS, Material
from webcore.mechanics.loading.loads import Loads, add_area_load
from webcore.mechanics.loading.solver import LoadSolver
from webcore.operations.simulation import simulate
from webcore.parameters.simulation import AreaLoad, LoadCase, MovingLoad, Simulation
from webcore.progress import ignore_progress
from webcore.web import Web

DIAMETER = 8e-3
NYLON = BUILTIN_MATERIALS["nylon"]
PRESSURE = AreaLoad(pressure=1e3)
MOVING_CASE = LoadCase(moving=MovingLoad(force=1e3))
OPENSEES_SOLVERS = (("Mumps", "Plain"), ("BandSPD", "RCM"))
REPEAT_COUNT, PIECE_COUNT = 15, 8


def build_model(cell_count: int, rise: float) -> dict[str, Any]:
    return dict(importlib.import_module("timing_nets").build_net(cell_count, rise))


def build_web(model: dict[str, Any], material: Material | None = None) -> Web:
    """The model with its own stiffness and prestress, or of `material` without prestress."""
    rest_length = None if material else np.array(model["rest_length"])
    modulus = model["axial_stiffness"][0] / (np.pi / 4 * DIAMETER**2)
    material = material or Material(name="cable", strain=(0, 0.02), stress=(0, 0.02 * modulus), density=1000)
    return Web.build(
        model["nodes"],
        model["edges"],
        anchors=model["fixed"],
        diameter=DIAMETER,
        materials=(material,),
        rest_length=rest_length,
    )


def lump_area_load(web: Web) -> Floats:
    """The forces on the nodes that are statically equivalent to the area load on each thread."""
    attached = np.ones(len(web.threads), dtype=bool)
    loads = add_area_load(web, Loads.from_weight(web, ~attached), PRESSURE, attached)
    forces = loads.node_forces.copy()
    for force, weights in ((loads.piece_start_force, (2, 1)), (loads.piece_end_force, (1, 2))):
        parameters = (loads.piece_range @ weights / 3)[:, None]
        np.add.at(forces, web.threads[loads.piece_thread].T, ((1 - parameters) * force, parameters * force))
    return np.asarray(forces * ~web.anchors[:, None])


def subdivide_model(model: dict[str, Any]) -> dict[str, Any]:
    """Each edge in `PIECE_COUNT` pieces under its share of the area load. The first nodes stay the same."""
    nodes, edges = np.array(model["nodes"]), np.array(model["edges"])
    inner = np.linspace(*nodes[edges.T], PIECE_COUNT + 1, axis=1)[:, 1:-1].reshape(-1, 3)
    chains = np.column_stack(
        [edges[:, 0], len(nodes) + np.arange(len(inner)).reshape(len(edges), -1), edges[:, 1]]
    )
    divided = model | {
        "nodes": np.vstack([nodes, inner]).tolist(),
        "edges": np.column_stack([chains[:, :-1].ravel(), chains[:, 1:].ravel()]).tolist(),
        "rest_length": (np.repeat(model["rest_length"], PIECE_COUNT) / PIECE_COUNT).tolist(),
        **{
            name: np.repeat(model[name], PIECE_COUNT).tolist() for name in ("axial_stiffness", "tension_only")
        },
    }
    return divided | {"loads": lump_area_load(build_web(divided)).tolist()}


def solve_nodal_loads(web: Web, forces: Floats) -> Floats:
    attached = np.ones(len(web.threads), dtype=bool)
    solver = LoadSolver(web, attached, "default")
    solver.set_loads(replace(Loads.from_weight(web, ~attached), node_forces=forces))
    solver.solve(ignore_progress)
    return solver.get_positions()


def format_difference(displacements: Floats, peer_run: dict[str, Any]) -> str:
    """The largest difference on a node, as a fraction of the largest displacement."""
    expected = np.array(peer_run["displacements"])[: len(displacements)]
    errors, sizes = np.linalg.norm([displacements - expected, expected], axis=2)
    return f"{errors.max() / sizes.max():.3%}"


def print_table(header: tuple[str, ...], rows: list[tuple[str, ...]]) -> None:
    for row in (header, ("---",) * len(header), *rows):
        print("|", " | ".join(row), "|", flush=True)
    print()


def measure_static() -> None:
    """Best times: the whole `seconds` of `simulate`, and the analysis alone with OpenSees's faster solver.

    OpenSees is timed with the load on the nodes. Threads that sag under it need subdividing to give the same.
    """
    solve_model, rows = importlib.import_module("opensees_peer").solve_model, []
    simulation = Simulation(test="load", cases=(LoadCase(areas=(PRESSURE,)),), self_weight=False)
    for cell_count in (23, 71):
        model = build_model(cell_count, 1.0)
        web = build_web(model)
        model["loads"] = (forces := lump_area_load(web)).tolist()
        seconds = min(simulate(replace(web), simulation).summary.seconds for _ in range(REPEAT_COUNT))
        peer_runs = [solve_model(model, *solver) for solver in OPENSEES_SOLVERS for _ in range(REPEAT_COUNT)]
        peer_seconds = min(run["solve_seconds"] for run in peer_runs)
        positions = simulate(web, simulation).result.cases[0].state.positions
        rows.append(
            (
                f"{len(web.threads):,}",
                f"{1e3 * seconds:.1f} ms",
                f"{1e3 * peer_seconds:.1f} ms",
                f"{peer_seconds / seconds:.1f}",
                format_difference(solve_nodal_loads(web, forces) - web.nodes, peer_runs[0]),
                format_difference(positions - web.nodes, solve_model(subdivide_model(model))),
            )
        )
    differences = (
        "Difference, loads on nodes",
        f"Difference, loads along threads ({PIECE_COUNT} pieces in OpenSees)",
    )
    print_table(("Threads, under 1 kN/m2", "Webcore", "OpenSees", "Ratio", *differences), rows)


def print_moving_load(webs: dict[str, Web], case: LoadCase = MOVING_CASE) -> None:
    rows = []
    for name, web in webs.items():
        run = simulate(web, Simulation(test="load", cases=(case,)), worker_count=2)
        position_count = run.result.cases[0].envelope.position_count
        rows.append((name, f"{len(web.threads):,}", f"{position_count:,}", f"{run.summary.seconds:.3g} s"))
    print_table(("1 kN anywhere on", "Threads", "Positions solved", "Two cores"), rows)


def measure_moving() -> None:
    print_moving_load(
        {
            "Flat nylon net": build_web(build_model(10, 0.0), NYLON),
            "Larger flat nylon net": build_web(build_model(23, 0.0), NYLON),
            "Largest flat nylon net": build_web(build_model(71, 0.0), NYLON),
            "Prestressed saddle": build_web(build_model(71, 1.0)),
        }
    )


def measure_newton() -> None:
    """The cases in which Newton's method alone solves every position."""
    web = build_web(build_model(23, 0.0), NYLON)
    print_moving_load(
        {"Flat nylon net, with 2 kN/m2": web},
        LoadCase(areas=(AreaLoad(pressure=2e3),), moving=MOVING_CASE.moving),
    )
    print_moving_load(
        {"Flat nylon net, footprint 0.3 m": web}, LoadCase(moving=MovingLoad(force=1e3, footprint=0.3))
    )


def measure_irregular() -> None:
    """Takes minutes: many threads of such a net go slack, and differently for each position."""
    model = build_model(71, 0.0)
    offsets = np.random.default_rng(0).uniform(-0.3, 0.3, (len(model["nodes"]), 3)) * [10 / 71, 10 / 71, 0]
    offsets[model["fixed"]] = 0
    print_moving_load(
        {
            "Flat nylon net, nodes moved by 30 % of a cell": build_web(
                model | {"nodes": model["nodes"] + offsets}, NYLON
            )
        }
    )


def measure_slack() -> None:
    """Generated webs without prestress, in which the load leaves most threads slack."""
    sizes = (("tangle", 600), ("orb", 1000), ("sheet", 2300))
    print_moving_load(
        {
            f"Nylon {family} without prestress": FAMILIES[family](thread_count, 1, 10.0)
            .with_material(NYLON)
            .with_diameter(DIAMETER)
            for family, thread_count in sizes
        }
    )


def measure_largest() -> None:
    rows = []
    for family, pattern in (("lattice", "octet"), ("lattice", "cubic"), ("tangle", "")):
        web = (
            FAMILIES[family](100_000, 0, 10.0, *filter(None, [pattern]))
            .with_material(NYLON)
            .with_diameter(4e-3)
        )
        seconds = simulate(web, Simulation(test="load")).summary.seconds
        rows.append((f"{pattern} {family}".strip(), f"{len(web.threads):,}", f"{seconds:.3g} s"))
    print_table(("Self-weight of a 10 m nylon", "Threads", "One core"), rows)


SECTIONS: dict[str, Callable[[], None]] = {
    "static": measure_static,
    "moving": measure_moving,
    "newton": measure_newton,
    "slack": measure_slack,
    "irregular": measure_irregular,
    "largest": measure_largest,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sections", nargs="*", choices=list(SECTIONS))
    parser.add_argument("--peers", type=Path, default=Path("../shared/peers"))
    options = parser.parse_args()
    sys.path.append(str(options.peers))
    for section in options.sections or ("static", "moving"):
        SECTIONS[section]()
