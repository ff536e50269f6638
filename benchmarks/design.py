"""Measures the design search. Budgets are processor seconds on one thread, re-tests included.

python benchmarks/design.py compare [guided guided-model paper-model paper-simulator] --seconds 240
python benchmarks/design.py guards --seconds 120
python benchmarks/design.py net --seconds 60
python benchmarks/design.py scale
"""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from cyclopts import App
from pymoo.indicators.hv import HV

from webcore.design.evaluation import compute_gains, compute_metrics
from webcore.design.finalists import Finalist
from webcore.design.search import Search
from webcore.design.stock import count_diameters
from webcore.design.warmup import compile_search
from webcore.generators.families import FAMILIES
from webcore.generators.grids import generate_cable_net
from webcore.materials import get_material
from webcore.mechanics.load_test import run_load_test
from webcore.operations.reading import read_web
from webcore.operations.surrogate import select_surrogate
from webcore.parameters.generation import Family
from webcore.parameters.optimization import Objective, Optimization
from webcore.progress import ignore_progress
from webcore.runs import Run
from webcore.web import Web

app = App()

HELD_OUT_WEBS: tuple[tuple[Family, int], ...] = (
    ("tangle", 101),
    ("tent", 102),
    ("tangle", 103),
    ("tent", 104),
    ("tangle", 105),
)
"""No search parameter was tuned on these."""
OBJECTIVES: tuple[Objective, ...] = ("strength", "toughness")
CONFIGURATIONS = {
    "guided": {},
    "guided-model": {"model": "default"},
    "paper-model": {"method": "node-addition", "model": "default"},
    "paper-simulator": {"method": "node-addition", "model": "simulator"},
}


def run_search(web: Web, **overrides: Any) -> tuple[Search, list[Finalist], list[float]]:
    """Return the search, its front, and the resident memory in MB at each checkpoint."""
    options, memory_mb = Optimization.model_validate(overrides).with_resolved_simulation(), []
    compile_search(options, ignore_progress)
    surrogate = select_surrogate(web, options, None, ignore_progress).surrogate
    with tempfile.TemporaryDirectory() as directory:
        search = Search(web, options, Run(Path(directory)), surrogate, clock=time.process_time)
        search.run_generations(lambda: memory_mb.append(psutil.Process().memory_info().rss / 1e6))
        return search, search.verify_front(), memory_mb


def measure_search(web: Web, seconds: float, **overrides: Any) -> list[float]:
    """Hypervolume is that of the gains, from (0, 0). The original counts too, so it is at least 1."""
    search, front, memory_mb = run_search(
        web, time=seconds, objectives=OBJECTIVES, constraints={"max_mass": web.mass}, **overrides
    )
    gains = np.array(
        [compute_gains(finalist.verified.metrics, search.base_metrics, OBJECTIVES) for finalist in front]
    )
    hypervolume = HV(ref_point=np.zeros(2))(-np.vstack([gains, [1, 1]]))
    sizes = [search.state.evaluations, search.seconds, memory_mb[len(memory_mb) // 4], memory_mb[-1]]
    return [*gains.max(axis=0), gains.min(axis=1).max(), hypervolume, *sizes]


def print_row(*cells: Any) -> None:
    texts = (f"{cell:.{2 * (cell < 20)}f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


@app.command(name="compare")
def compare_searches(*configurations: str, seconds: float = 240, threads: int = 600, webs: int = 5) -> None:
    """The guided search and node addition, each with and without the model, at equal time and mass."""
    columns = ("Strongest", "Toughest", "Balanced", "Hypervolume", "Evaluations", "s", "MB early", "MB late")
    print_row("Search", "Web", *columns)
    for configuration in configurations or CONFIGURATIONS:
        rows = []
        for family, seed in HELD_OUT_WEBS[:webs]:
            web = FAMILIES[family](threads, seed)
            rows.append(measure_search(web, seconds, **CONFIGURATIONS[configuration]))
            print_row(configuration, f"{family} {seed}, {len(web.threads)} threads", *rows[-1])
        print_row(configuration, "median", *np.median(rows, axis=0))


@app.command
def guards(seconds: float = 120) -> None:
    """The strongest design of each nylon web under the default guards, and how it does in other tests."""
    cases = Path(__file__).parents[1] / "tests" / "cases" / "loads"
    webs = {name: read_web(cases / name).web for name in ("tutorial_net.3dm", "room.3dm")}
    webs["tangle 107"] = FAMILIES["tangle"](300, 107, 4.0).with_material("nylon").with_diameter(6e-3)
    print_row(
        "Web",
        "Evaluations",
        "Strength",
        "Grip",
        "Shear",
        "Point load",
        "10 % cut",
        "Volume",
        "Openings",
        "Sizes",
    )
    for name, web in webs.items():
        search, (best, *_), _ = run_search(web, time=seconds, designs=3)
        design = best.verified.web
        print_row(
            f"{name}, {len(web.threads)} threads",
            search.state.evaluations,
            best.verified.metrics["strength"] / search.base_metrics["strength"],
            *(best.comparison[key] / value for key, value in search.base_comparison.items()),
            search.limits.extent.compute_ratio(design),
            best.changes.get("opening_ratio", 1.0),
            count_diameters(design.diameter),
        )


@app.command
def net(seconds: float = 60) -> None:
    """A 6 m nylon net in stock sizes, under 150 kg that may stand anywhere, against nets of one size."""
    stock = [size / 1000 for size in (6, 8, 10, 11, 12, 14, 16)]
    web = generate_cable_net(300, 7, 6.0, "square").with_material(get_material("nylon")).with_diameter(16e-3)
    simulation = {"test": "load", "cases": [{"moving": {"force": "150kg"}}]}
    limits = {"stock": stock, "max_sag": 0.6}
    search, (best,), _ = run_search(web, time=seconds, simulation=simulation, constraints=limits)
    rows = {
        f"Searched: {search.state.evaluations} evaluations, {search.seconds:.0f} s": best.verified.metrics
    }
    for size in stock[2:]:
        uniform = web.with_diameter(size)
        rows[f"{size * 1e3:g} mm"] = compute_metrics(
            uniform, run_load_test(uniform, search.options.simulation)
        )
    print_row(web, "kg", "Safety factor", "Sag, m", "Reaction, N")
    for name, metrics in rows.items():
        print_row(
            name, *(float(metrics[key]) for key in ("mass", "safety_factor", "sag", "greatest_reaction"))
        )


@app.command
def scale(threads: tuple[int, ...] = (600, 6000)) -> None:
    """The shortest search: one generation, and one re-test of one design."""
    print_row("Threads", "Evaluations", "s", "Strongest", "MB")
    for count in threads:
        web = FAMILIES["tangle"](count, 106)
        search, (best,), memory_mb = run_search(web, evaluations=1, designs=1, retests=1)
        gain = best.verified.metrics["strength"] / search.base_metrics["strength"]
        print_row(len(web.threads), search.state.evaluations, search.seconds, gain, memory_mb[-1])


if __name__ == "__main__":
    app()
