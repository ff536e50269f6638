"""From a scanned 3D web to simulated cubes, their weak points, a fine-tuned model and a check in LAMMPS.

python examples/scanned_web.py --out study                   # generates a scan to work on
python examples/scanned_web.py my-scan --units mm --out study
"""

import io
import json
import shutil
import subprocess
from pathlib import Path
from statistics import fmean

import cyclopts
import numpy as np

from webcore.cli.console import print_note, show_progress
from webcore.errors import WebcoreError
from webcore.learning.data.dataset import Sample, read_dataset
from webcore.mechanics.results import StrainResult
from webcore.operations.dataset import create_dataset
from webcore.operations.export import save_web
from webcore.operations.generation import generate
from webcore.operations.reading import read_web
from webcore.operations.simulation import SimulationResult, simulate
from webcore.operations.simulation_files import build_result_files, check_result_output
from webcore.operations.training import train
from webcore.parameters.dataset import Dataset
from webcore.parameters.export import Export
from webcore.parameters.generation import Generation
from webcore.parameters.reading import ReadOptions
from webcore.parameters.training import Training
from webcore.storage import Output
from webcore.web import Web

CUBES_PER_SIDE = 4


def main(
    scan: Path | None = None,
    /,
    *,
    out: Path = Path("study"),
    units: str | None = None,
    edges: Path | None = None,
    cubes: int = 200,
    epochs: int = 30,
) -> None:
    """Study a scanned web.

    Parameters
    ----------
    scan
        Any web that Webcore reads. With none, a scan is generated.
    out
        The directory for the results. The same command resumes from it.
    units
        The scan's length unit, if it states none.
    edges
        The edges table that goes with a nodes file.
    cubes
        The number of cubes to crop and simulate.
    epochs
        Epochs of fine-tuning.
    """
    if scan is None:
        scan, units = write_generated_scan(out / "scan"), "mm"
    # A scan's loose ends are mostly tracing artifacts, so only nodes at the box faces are anchors.
    imported = read_web(scan, ReadOptions(units=units, anchor_rule="faces"), edges=edges)
    print(f"{imported.name}: {len(imported.web.threads):,} threads", *imported.notes, sep="\n  ")

    samples = simulate_cubes(imported.name, imported.web, cubes, out / "cubes")
    median_sample = sorted(samples, key=lambda sample: sample.labels["strength"])[len(samples) // 2]
    save_web(median_sample.web, out / "cube")
    simulation_result = simulate(median_sample.web)
    show_weak_points(simulation_result, median_sample.name, out / "weak-points")
    fine_tune_model(out / "cubes", epochs, out / "model")
    check_in_lammps(simulation_result, out / "lammps")


def write_generated_scan(directory: Path) -> Path:
    """Write a tent web with tracing errors (missing threads, duplicate edges, stray points) and no unit."""
    web = generate(Generation(family="tent", threads=9000, size=0.4, seed=1))
    rng = np.random.default_rng(0)
    traced_threads = web.threads[rng.random(len(web.threads)) > 0.15]
    tables = {
        "points.txt": np.vstack([1e3 * web.nodes, rng.uniform(0, 400, (200, 3))]).round(3),
        "edges.txt": np.vstack([traced_threads, traced_threads[::20, ::-1]]),
    }
    files = {}
    for name, rows in tables.items():
        stream = io.BytesIO()
        np.savetxt(stream, rows, fmt="%g")
        files[name] = stream.getvalue()
    Output(directory, "scan").write(files)
    return directory


def simulate_cubes(name: str, web: Web, count: int, directory: Path) -> list[Sample]:
    side = min(web.box.size[: len(web.box.axes)]) / CUBES_PER_SIDE
    with show_progress() as progress:
        summary = create_dataset(Dataset(crops=count, size=side), directory, progress, {name: web})
    print(f"{summary.samples} cubes of {1e3 * side:.0f} mm, simulated ({len(summary.skipped)} skipped)")
    for label, statistics in summary.properties.items():
        print(f"  {label}: {statistics.least:.3g} to {statistics.greatest:.3g} {statistics.unit}")
    return read_dataset(directory).samples


def show_weak_points(simulation_result: SimulationResult, name: str, directory: Path) -> None:
    with show_progress() as progress:
        details = simulation_result.compute_details(progress)
        check_result_output(directory).write(build_result_files(simulation_result, name, progress))
    snapshot = details.snapshots[details.worst_snapshot]
    print(f"{name}, the median cube, is weakest along {snapshot.name}. Simulated node stress at the peak:")
    for point in snapshot.weak_points[:3]:
        coordinates = ", ".join(f"{1e3 * value:.1f}" for value in point.position)
        print(f"  {point.stress / 1e6:,.0f} MPa at node {point.node}, ({coordinates}) mm in the scan")


def fine_tune_model(cubes: Path, epochs: int, directory: Path) -> None:
    options = Training(properties=("strength",), epochs=epochs, scheduler="cosine", turned=True)
    with show_progress() as progress:
        training_result = train(cubes, options, directory, progress, start_from="pna")
    metrics = training_result.properties["strength"]
    counts = ", ".join(f"{count} {part}" for part, count in training_result.webs.items())
    print(f"Predicted strength of the test cubes ({counts}; split: {training_result.split})")
    print(f"  pretrained PNA: {metrics.before_tuning}")
    print(f"  fine-tuned: {metrics.test}")
    print(f"  thread length alone: {metrics.baseline}")


def check_in_lammps(simulation_result: SimulationResult, directory: Path) -> None:
    web, result = simulation_result.web, simulation_result.result
    assert isinstance(result, StrainResult)
    save_web(web, directory, Export(format="lammps"))
    if shutil.which("lmp") is None:
        print(f"LAMMPS (lmp) is not installed. Its input is in {directory}.")
        return
    lammps_results, forces = [], []
    for axis in result.axes:
        print_note(f"Running LAMMPS along {axis.name}")
        command = ["lmp", "-in", f"in.{axis.name}", "-screen", "none", "-log", "none"]
        subprocess.run(command, cwd=directory, check=True)
        lammps_results.append(json.loads((directory / f"result.{axis.name}.json").read_bytes()))
        curve = np.loadtxt(directory / f"curve.{axis.name}.csv", delimiter=",", skiprows=1).T
        # The failure path is chaotic, so the precise comparison is before the first break.
        intact = axis.tear.travel < 0.95 * axis.tear.break_travel.min(initial=web.strain_limit)
        strain, force = axis.tear.travel[intact][-1], axis.tear.force[intact][-1]
        forces.append((force, np.interp(strain, *curve)))
    print("The median cube in both simulators, averaged over the axes")
    lammps_strength = fmean(entry["strength"] for entry in lammps_results)
    lammps_toughness = fmean(entry["toughness"] for entry in lammps_results)
    rows = [
        ("force before the first break", *np.mean(forces, axis=0), "N"),
        ("strength", result.strength, lammps_strength, web.box.strength_unit),
        ("toughness", result.toughness, lammps_toughness, web.box.toughness_unit),
    ]
    for label, webcore_value, lammps_value, unit in rows:
        print(f"  {label}: Webcore {webcore_value:.4g}, LAMMPS {lammps_value:.4g} {unit}")


if __name__ == "__main__":
    try:
        cyclopts.run(main)
    except WebcoreError as error:
        raise SystemExit(str(error)) from None
