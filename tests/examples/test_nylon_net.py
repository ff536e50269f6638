import csv
import runpy
from pathlib import Path

import numpy as np
import pytest

from webcore.operations.reading import read_web
from webcore.operations.simulation import simulate
from webcore.parameters.simulation import LoadCase, MovingLoad, Simulation

ROOT = Path(__file__).parents[2]
EXAMPLE = runpy.run_path(str(ROOT / "examples" / "nylon_net.py"))


def test_nylon_net_example_produces_cut_list_of_lighter_feasible_net(tmp_path, capsys):
    EXAMPLE["main"](tmp_path, EXAMPLE["STEPS"])
    assert "gap 3 mm" in capsys.readouterr().out

    original_web, optimized_web = (read_web(tmp_path / name).web for name in ("net.3dm", "lighter/design-01"))
    assert optimized_web.mass < 0.6 * original_web.mass
    case = LoadCase(moving=MovingLoad(force="150kg"))
    [case_result] = simulate(optimized_web, Simulation(test="load", cases=[case])).result.cases
    assert case_result.safety_factor >= 5
    assert case_result.sag <= 0.7

    ropes = list(csv.DictReader((tmp_path / "cuts.csv").read_text(encoding="utf-8").splitlines()))
    ring_lengths = [24 * radius * np.sin(np.pi / 12) for radius in EXAMPLE["RING_RADII"]]
    rope_lengths = [float(rope["cut_length_mm"]) - 800 for rope in ropes]
    assert rope_lengths == pytest.approx([6000] * 6 + ring_lengths, abs=0.1)
    assert {rope["diameter_mm"] for rope in ropes} <= {"8", "10", "11", "12", "14"}


def test_nylon_net_tutorial_lists_example_commands():
    tutorial = (ROOT / "docs" / "tutorials" / "nylon-net.md").read_text(encoding="utf-8")
    steps = EXAMPLE["STEPS"] + EXAMPLE["DROP_STEPS"]
    assert [step for step in steps if f"webcore {step}\n" not in tutorial] == []
