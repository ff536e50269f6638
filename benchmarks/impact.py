"""Times the impact solver beside OpenSees and LAMMPS, and compares a time history with OpenSees.

    python -m benchmarks.impact [--write-reference]
    python -m benchmarks.impact --spread CACHE_DIRECTORY [--seeds 1 2] [--diameters 0 0.5]

It needs `pip install openseespy` and `lmp`. Times are CPU seconds on one core. Each solver steps the same
points and segments; only Webcore also has contact, breaking, air drag and the envelopes.

`--spread` instead compares the spread with a dense reference, which takes about a minute for each net and is
cached. Empty CACHE_DIRECTORY after a change to the solver. The search was tuned on seed 0.
"""

import argparse
import json
import resource
import subprocess
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import openseespy.opensees as ops

from benchmarks.impact_reference import SETTINGS, compute_reference, measure_drops
from tests.mechanics.impact_nets import KINDS, build_case
from tests.mechanics.impact_webs import build_square_net
from webcore.mechanics.dynamics.integrator import CYCLE_STEP_COUNT, advance_cycles
from webcore.mechanics.dynamics.results import DropSettings
from webcore.mechanics.dynamics.subdivision import Subdivision
from webcore.mechanics.impact import ImpactTest
from webcore.operations.impact import simulate_impact
from webcore.parameters.impact import Impact
from webcore.progress import ignore_progress
from webcore.units import GRAVITY

REFERENCE_PATH = Path(__file__).parents[1] / "tests" / "reference" / "impact" / "opensees.json"
NYLON_MODULUS = 8e8
REPEAT_COUNT = 3


def build_opensees_model(subdivision: Subdivision, node_mass: np.ndarray) -> None:
    """Tension-only corotational trusses, lumped masses, gravity and central differences."""
    web = subdivision.segment_web
    ops.wipe()
    ops.model("basic", "-ndm", 3, "-ndf", 3)
    ops.timeSeries("Constant", 1)
    ops.pattern("Plain", 1, 1)
    for tag, (position, mass) in enumerate(zip(web.nodes.tolist(), node_mass.tolist(), strict=True), 1):
        ops.node(tag, *position, "-mass", mass, mass, mass)
        ops.load(tag, 0.0, 0.0, -GRAVITY * mass)
    for node in np.flatnonzero(web.anchors).tolist():
        ops.fix(node + 1, 1, 1, 1)
    ops.uniaxialMaterial("Elastic", 1, NYLON_MODULUS, 0.0, 0.0)
    # OpenSees measures strain from the drawn length, so the area and an initial strain restate the law.
    rows = zip(web.threads.tolist(), (web.chord / web.rest_length).tolist(), web.area.tolist(), strict=True)
    for tag, ((start, end), ratio, area) in enumerate(rows, 2):
        ops.uniaxialMaterial("InitStrainMaterial", tag, 1, 1 - 1 / ratio)
        ops.element("corotTruss", tag, start + 1, end + 1, area * ratio, tag)
    ops.constraints("Plain")
    ops.numberer("Plain")
    ops.system("Diagonal")
    ops.algorithm("Linear", "-factorOnce")
    ops.integrator("CentralDifference")
    ops.analysis("Transient", "-noWarnings")


def time_opensees(subdivision: Subdivision, time_step: float, step_count: int) -> float:
    build_opensees_model(subdivision, subdivision.node_mass)
    ops.analyze(1, time_step)
    durations = []
    for _ in range(REPEAT_COUNT):
        start_time = time.process_time()
        assert ops.analyze(step_count, time_step) == 0
        durations.append(time.process_time() - start_time)
    return step_count / min(durations)


def time_lammps(subdivision: Subdivision, time_step: float, step_count: int) -> float:
    """Harmonic bonds, its cheapest, with no pair forces and no reneighboring."""
    web = subdivision.segment_web
    masses, types = np.unique(subdivision.node_mass.round(12), return_inverse=True)
    rest_length, low, high = web.rest_length[0], web.nodes.min() - 5, web.nodes.max() + 5
    data = [
        f"net\n\n{len(web.nodes)} atoms\n{len(web.threads)} bonds\n{len(masses)} atom types\n1 bond types",
        *(f"{low} {high} {axis}lo {axis}hi" for axis in "xyz"),
        "\nMasses\n",
        *(f"{index} {mass}" for index, mass in enumerate(masses, 1)),
        "\nAtoms # bond\n",
        *(
            f"{node + 1} {1 + int(web.anchors[node])} {types[node] + 1} {x} {y} {z}"
            for node, (x, y, z) in enumerate(web.nodes)
        ),
        "\nBonds\n",
        *(f"{index} 1 {start + 1} {end + 1}" for index, (start, end) in enumerate(web.threads, 1)),
    ]
    script = f"""units si
        atom_style bond
        boundary f f f
        atom_modify sort 0 0
        read_data net.data
        bond_style harmonic
        bond_coeff 1 {NYLON_MODULUS * web.area[0] / rest_length / 2} {rest_length}
        neighbor 0 nsq
        neigh_modify once yes
        group free molecule 1
        fix weight free gravity {GRAVITY} vector 0 0 -1
        fix move free nve
        timestep {time_step}
        run ${{steps}}
    """
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "net.data").write_text("\n".join(data) + "\n")

        def time_run(count: int) -> float:
            start_time = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
            command = ["lmp", "-log", "none", "-var", "steps", str(count)]
            subprocess.run(command, input=script, text=True, cwd=directory, check=True, capture_output=True)
            return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - start_time

        return step_count / (min(time_run(step_count) for _ in range(2)) - time_run(0))


def compare_step_rates(cell_count: int) -> str:
    web = build_square_net(cell_count, 5.0, diameter=0.012, strain=0.005)
    test = ImpactTest(web, Impact(mass=100, drop_height=2))
    durations = []
    for _ in range(REPEAT_COUNT):
        simulation = test.create_simulation(np.array([2.4, 2.3, 0]), DropSettings(), ignore_progress)
        start_time = time.process_time()
        advance_cycles(simulation.system, 100)
        durations.append(time.process_time() - start_time)
    assert simulation.state["contact_force"] > 0
    subdivision, time_step = simulation.chains.subdivision, float(simulation.state["time_step"])
    rate, segment_count = 100 * CYCLE_STEP_COUNT / min(durations), len(subdivision.segment_thread)
    peers = (
        time_opensees(subdivision, time_step, 600_000 // segment_count),
        time_lammps(subdivision, time_step, 50_000_000 // segment_count),
    )
    cells = [f"{peer:,.0f} ({rate / peer:.{0 if rate > 20 * peer else 1}f} x)" for peer in peers]
    start_time = time.process_time()
    simulate_impact(web, Impact(mass=100, drop_height=2, at=(2.4, 2.3, 0)))
    drop_seconds = time.process_time() - start_time
    cells = [f"{len(web.threads):,}", f"{segment_count:,}", f"{rate:,.0f}", *cells, f"{drop_seconds:.2f} s"]
    return f"| {' | '.join(cells)} |"


def compare_history(writes_reference: bool) -> str:
    """A point mass on a prestressed net, with the same segments and half the time step in OpenSees."""
    net = {"cell_count": 5, "span": 2.5, "diameter": 0.012, "strain": 0.01}
    options = {"mass": 20, "drop_height": 2, "at": (1, 0.5, 0), "impactor_diameter": 0, "air_drag": False}
    web, impact = build_square_net(**net), Impact.model_validate(options)
    drop = simulate_impact(web, impact).result.worst
    simulation = ImpactTest(web, impact).create_simulation(
        np.array(impact.at), DropSettings(), ignore_progress
    )
    subdivision, node = simulation.chains.subdivision, simulation.contact.node
    node_mass = subdivision.node_mass.copy()
    node_mass[node] += impact.mass
    build_opensees_model(subdivision, node_mass)
    # This integrator ignores initial velocities, so a force during the first step gives the mass its energy.
    time_step, momentum = drop.time_step / 2, impact.contact_speed * np.sqrt(impact.mass * node_mass[node])
    ops.timeSeries("Rectangular", 2, -time_step, time_step / 2)
    ops.pattern("Plain", 2, 2)
    ops.load(node + 1, 0.0, 0.0, -momentum / time_step)
    times, deflections, peak_tension = [0.0], [0.0], 0.0
    while times[-1] < 1.05 * drop.history.time[-1]:
        ops.analyze(32, time_step)
        times.append(round(ops.getTime(), 7))
        deflections.append(round(-ops.nodeDisp(node + 1, 3), 6))
        peak_tension = max(peak_tension, *(ops.basicForce(tag)[0] for tag in ops.getEleTags()))
    if writes_reference:
        reference = {
            "source": f"OpenSees {ops.version()}, by benchmarks/impact.py",
            "net": net,
            "impact": options,
        }
        reference |= {"peak_tension": round(peak_tension, 1), "time": times, "deflection": deflections}
        REFERENCE_PATH.parent.mkdir(exist_ok=True)
        REFERENCE_PATH.write_text(json.dumps(reference) + "\n")
    error = np.abs(drop.history.deflection - np.interp(drop.history.time, times, deflections)).max()
    return (
        f"Against OpenSees, the deflection history differs by at most {error / max(deflections):.2%} of its "
        f"peak, and the peak tension by {drop.tension.max() / peak_tension - 1:+.2%}."
    )


def compare_spread(kind: str, seed: int, diameter: float, cache_directory: Path) -> str:
    """An error is the reference's peak over the spread's, less 1, so a positive one is on the unsafe side."""
    test, path = (
        ImpactTest(*build_case(kind, seed, diameter)),
        cache_directory / f"{kind}-{seed}-{diameter:g}.npy",
    )
    if not path.exists():
        np.save(path, compute_reference(test))
    reference, start_time = np.load(path), time.process_time()
    rows = measure_drops(test.run_all_drops(SETTINGS), test.capacity)
    seconds, verdicts = (
        time.process_time() - start_time,
        [bool(table[:, 3].all()) for table in (reference, rows)],
    )
    errors = reference[:, 4:].max(axis=0) / rows[:, 4:].max(axis=0) - 1
    cells = [kind, seed, diameter, len(reference), len(rows), f"{seconds:.1f} s", *verdicts]
    cells += [f"{error:+.1%}" if all(verdicts) else "" for error in errors]
    return f"| {' | '.join(map(str, cells))} |"


def print_spread_table(seeds: list[int], diameters: list[float], cache_directory: Path) -> None:
    cache_directory.mkdir(parents=True, exist_ok=True)
    print(
        "| Net | Seed | Diameter | Reference drops | Drops | CPU | Reference caught | Caught | Safety factor "
        "| Force | Clearance | Tension | Reaction |\n" + "|---" * 13 + "|"
    )
    for diameter, seed, kind in product(diameters, seeds, KINDS):
        print(compare_spread(kind, seed, diameter, cache_directory), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--write-reference", action="store_true")
    parser.add_argument("--spread", type=Path, metavar="CACHE_DIRECTORY")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--diameters", type=float, nargs="+", default=[0, 0.5])
    arguments = parser.parse_args()
    if arguments.spread:
        print_spread_table(arguments.seeds, arguments.diameters, arguments.spread)
        return
    print(compare_history(arguments.write_reference))
    print(
        "\n| Threads | Segments | Webcore, steps/s | OpenSees | LAMMPS | A whole drop |\n" + "|---" * 6 + "|"
    )
    for cell_count in (23, 71):
        print(compare_step_rates(cell_count), flush=True)


if __name__ == "__main__":
    main()
