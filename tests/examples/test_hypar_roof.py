import json
import re
import runpy
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
EXAMPLE = runpy.run_path(str(ROOT / "examples" / "hypar_roof.py"))
TUTORIAL = (ROOT / "docs" / "tutorials" / "hypar-roof.md").read_text(encoding="utf-8")


def test_hypar_roof_example_gives_tutorial_figures(tmp_path):
    EXAMPLE["main"](tmp_path)
    summary = json.loads((tmp_path / "check" / "summary.json").read_bytes())
    safety_factors = re.findall(r"(?i)^\| [a-z ]*(?:snow|wind) .* ([\d.]+) \|$", TUTORIAL, re.MULTILINE)
    assert [case["safety_factor"] for case in summary["cases"]] == pytest.approx(
        [float(value) for value in safety_factors], rel=0.01
    )
    assert summary["verdict"] == "within_capacity"
    assert len(pd.read_csv(tmp_path / "cuts.csv")) == 22


def test_hypar_roof_tutorial_lists_example_commands_and_cases():
    assert [step for step in EXAMPLE["STEPS"] if f"webcore {step}\n" not in TUTORIAL] == []
    assert json.loads(re.search(r"```json\n(.*?)```", TUTORIAL, re.DOTALL)[1]) == EXAMPLE["CASES"]
