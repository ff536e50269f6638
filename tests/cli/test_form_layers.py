import json
from pathlib import Path

import pytest

SKETCH = Path(__file__).parents[1] / "cases" / "loads" / "hypar_sketch.3dm"


def test_form_found_file_keeps_layers_for_joint_efficiency(cli, tmp_path):
    assert cli("form-find", SKETCH, "--out", tmp_path / "roof.3dm")[0] == 0

    def compute_safety_factor(*options):
        status, output, _ = cli("simulate", tmp_path / "roof.3dm", "--test", "load", "--json", *options)
        assert status == 0
        return json.loads(output)["safety_factor"]

    # The edge cables govern, and the mesh has twice their margin.
    assert compute_safety_factor("--layer-joint-efficiency", "Edge", 0.6) == pytest.approx(
        1.2 * compute_safety_factor()
    )
    assert json.loads(cli("info", tmp_path / "roof.3dm", "--layers", "Edge", "--json")[1])["threads"] == 40
