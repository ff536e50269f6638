"""LAMMPS against Webcore on the same webs: one thread result, solve time only.

    python benchmarks/lammps.py [--generated 3]

LAMMPS runs the exported input at its fast setting. Its time is the sum of its own "Loop time" lines, which
leaves out reading, the script and the set-up of result minimisation. Webcore's is the whole of the test.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from webcore.generators.tangles import tangle
from webcore.io.lammps import build_lammps_files
from webcore.mechanics.strain_test import run_strain_test
from webcore.operations.reading import read_web
from webcore.storage import Output
from webcore.web import Web

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "tests" / "reference"
STEP_COUNT, RESIDUAL = 300, 7e-3


@dataclass(frozen=True)
class LammpsRun:
    seconds: float
    strength: float
    toughness: float


def run_lammps(web: Web, step_count: int = STEP_COUNT, residual: float = RESIDUAL) -> LammpsRun:
    executable = shutil.which("lmp")
    if executable is None:
        raise SystemExit("LAMMPS is not installed: `lmp` is not on the path.")
    seconds, results = 0.0, []
    with tempfile.TemporaryDirectory() as directory:
        Output(Path(directory), "lammps").write(build_lammps_files(web, step_count, residual))
        for axis in web.box.axes:
            output = subprocess.run(
                [executable, "-in", f"in.{axis}", "-log", "none"],
                cwd=directory,
                env=os.environ | {"OMP_NUM_THREADS": "1"},
                capture_output=True,
                check=True,
                encoding="utf-8",
            ).stdout
            seconds += sum(map(float, re.findall(r"Loop time of (\S+)", output)))
            results.append(json.loads(Path(directory, f"result.{axis}.json").read_bytes()))
    strength, toughness = np.mean([(result["strength"], result["toughness"]) for result in results], axis=0)
    return LammpsRun(seconds, strength, toughness)


def measure_median_seconds(function: Callable[[Web], object], web: Web, repeat_count: int = 5) -> float:
    """After one untimed call, which compiles and loads."""
    function(web)
    times = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        function(web)
        times.append(time.perf_counter() - start_time)
    return float(np.median(times))


def read_reference_web(size: str) -> Web:
    return read_web(REFERENCE_DIRECTORY / f"tangle_{size}").web


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--generated", type=int, default=3, help="how many 1,000-node tangles to add")
    parser.add_argument("--seed", type=int, default=0, help="the first of their seeds")
    options = parser.parse_args()
    webs = {f"tangle_{size}": read_reference_web(size) for size in ("small", "medium", "large")}
    for seed in range(options.seed, options.seed + options.generated):
        webs[f"tangle, seed {seed}"] = tangle(1500, seed)

    print("| Web | Nodes | Threads | LAMMPS, s | Webcore, s | Times faster | Strength | Toughness |")
    print("|---" * 8 + "|")
    for name, web in webs.items():
        reference, actual = run_lammps(web), run_strain_test(web)
        seconds = measure_median_seconds(run_strain_test, web)
        print(
            f"| {name} | {len(web.nodes)} | {len(web.threads)} | {reference.seconds:.2f} | {seconds:.4f} "
            f"| {reference.seconds / seconds:.0f} | {actual.strength / reference.strength - 1:+.1%} "
            f"| {actual.toughness / reference.toughness - 1:+.1%} |",
            flush=True,
        )
    print(
        "Times are for all three axes. Strength and toughness are Webcore's, against LAMMPS's fast setting."
    )


if __name__ == "__main__":
    main()
