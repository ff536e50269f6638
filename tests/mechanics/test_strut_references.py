import json
from pathlib import Path

import numpy as np
import pytest

from tests.mechanics import strut_models
from tests.mechanics.strut_models import build_random_model, run_model

BENCHMARK_DIRECTORY = Path(__file__).parents[3] / "shared" / "peers" / "benchmarks"
BENCHMARK_PATHS = sorted(path for path in BENCHMARK_DIRECTORY.glob("*.json") if "modes" not in path.name)


@pytest.mark.parametrize("path", BENCHMARK_PATHS, ids=lambda path: path.stem)
def test_load_test_matches_published_benchmark(path):
    model = json.loads(path.read_bytes())
    result = run_model(model)
    for thread, expected in model["expected"].get("forces", {}).items():
        assert result.state.tension[int(thread)] == pytest.approx(expected, rel=5e-3)
    displacements = model["expected"].get("displacements", {})
    expected = np.reshape(list(displacements.values()), (-1, 3))
    errors = (result.state.positions - model["nodes"])[list(map(int, displacements))] - expected
    assert np.linalg.norm(errors, axis=1).max(initial=0) <= 5e-3 * np.linalg.norm(expected, axis=1).max(
        initial=0
    )
    assert not any(change.kind == "unstable" for change in result.changes)


def test_tensegrity_prism_holds_closed_form_self_stress():
    """At a twist of 150 degrees, the force densities of triangles, ties and struts are 1, √3 and -√3."""
    angles = np.radians([0, 120, 240, 150, 270, 390])
    nodes = np.column_stack([np.cos(angles), np.sin(angles), [0, 0, 0, 2, 2, 2]])
    edges = np.array([[3, 4], [4, 5], [5, 3], [1, 3], [2, 4], [0, 5], [0, 3], [1, 4], [2, 5]])
    lengths = np.linalg.norm(np.subtract(*nodes[edges.T]), axis=1)
    expected = 1000 * np.repeat([1, np.sqrt(3), -np.sqrt(3)], 3) * lengths
    stiffness = np.repeat([1e6, 1e6, 1e8], 3)
    sketch = nodes + np.outer([0, 0, 0, 1, 1, 1], [0.03, -0.02, 0.01])
    result = run_model(
        {
            "nodes": sketch,
            "edges": edges,
            "fixed": [0, 1, 2],
            "axial_stiffness": stiffness,
            "rest_length": lengths / (1 + expected / stiffness),
            "tension_only": expected > 0,
            "loads": np.zeros((6, 3)),
        }
    )
    assert result.state.tension == pytest.approx(expected, rel=1e-3)
    assert result.state.positions == pytest.approx(nodes, abs=1e-4)
    assert not any(change.kind == "unstable" for change in result.changes)


@pytest.mark.parametrize("seed", range(11))
def test_random_net_with_struts_matches_opensees(seed):
    ops = pytest.importorskip("openseespy.opensees", exc_type=(ImportError, RuntimeError))
    model = build_random_model(seed)
    strut_models.define_opensees_model(ops, model)
    assert strut_models.solve_opensees_model(ops, model, 10, "UmfPack")
    displacements, forces = strut_models.read_opensees_result(ops, model)
    result = run_model(model)
    assert forces.min() < -100
    assert result.state.tension == pytest.approx(forces, abs=5e-4 * np.abs(forces).max())
    tolerance = 1e-3 * np.abs(displacements).max()
    assert result.state.positions - model["nodes"] == pytest.approx(displacements, abs=tolerance)
    assert not any(change.kind == "unstable" for change in result.changes)
