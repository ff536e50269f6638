"""Measures the quick method. Times are processor seconds on one thread.

python benchmarks/quick_design.py compare --family tangle --count 12
python benchmarks/quick_design.py balance
"""

import time
from unittest.mock import patch

import numpy as np
from cyclopts import App
from design import print_row, run_search

from webcore.design.quick import simulated_design
from webcore.design.strategies import ascent
from webcore.generators.families import FAMILIES
from webcore.operations.proposal import propose_design
from webcore.parameters.generation import Family
from webcore.parameters.optimization import DesignProposal

app = App()

FIRST_HELD_OUT_SEED = 201
"""The step sizes were tuned on seeds below 100."""


@app.command(name="compare")
def compare_methods(family: Family = "tangle", count: int = 12, threads: int = 600) -> None:
    """Re-tested strength with `--evaluations 10`, and the stretch and grip tests that each search ran."""
    print_row("Method", "Strength", "Min", "Max", "Simulations", "Max")
    for method, module in (("quick", simulated_design), ("guided", ascent)):
        gains, counts = [], []
        for seed in range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + count):
            options = {"objectives": ["strength"], "evaluations": 10, "designs": 1, "retests": 1}
            with patch.object(module, "run_strain_test", wraps=module.run_strain_test) as counter:
                search, (best, *_), _ = run_search(FAMILIES[family](threads, seed), method=method, **options)
            gains.append(best.verified.metrics["strength"] / search.base_metrics["strength"])
            counts.append(counter.call_count)
        print_row(method, np.median(gains), min(gains), max(gains), np.median(counts), max(counts))


@app.command(name="balance")
def sweep_balance(family: Family = "tangle", count: int = 5, threads: int = 600) -> None:
    """Median gains as drawn, along the balance."""
    webs = [FAMILIES[family](threads, FIRST_HELD_OUT_SEED + 20 + index) for index in range(count)]
    propose_design(FAMILIES["tangle"](100, 0))
    print_row("Balance", "Strength", "Toughness", "s")
    for value in (0.0, 0.5, 1.0):
        start_time, options = time.process_time(), DesignProposal(balance=value)
        ratios = [propose_design(web, options, worker_count=1).summary.ratio for web in webs]
        gains = np.median([[ratio["strength"], ratio["toughness"]] for ratio in ratios], axis=0)
        print_row(value, *gains, (time.process_time() - start_time) / count)


if __name__ == "__main__":
    app()
