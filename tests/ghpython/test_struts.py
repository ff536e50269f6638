from pathlib import Path

import numpy as np
import pytest

from tests.ghpython.driver import build_curve, build_point, build_vector, parse_web_wire

MAST_PATH = Path(__file__).parents[1] / "cases" / "loads" / "mast.3dm"


@pytest.mark.parametrize(("leg_count", "verdict"), [(3, "within_capacity"), (2, "unstable")])
def test_simulate_gives_compression_or_unstable_verdict_for_struts(rhino, leg_count, verdict):
    angles = np.radians([0, 120, 240][:leg_count])
    legs = [build_curve((0, 0, 400), (300 * np.cos(angle), 300 * np.sin(angle), 0)) for angle in angles]
    web = rhino.add_component(
        "Web", curves=legs, diameter=20.0, material="aluminium", struts=True, wall_thickness="0.2cm"
    )
    parts = rhino.add_component("Deconstruct", web=web.get_output("web"))
    test = rhino.add_component(
        "Test", points=build_point(0, 0, 400), vectors=build_vector(0, 0, -1200), self_weight=False
    )
    result = rhino.add_component("Simulate", web=web.get_output("web"), test=test.get_output("test"))
    rhino.solve()
    assert parts["is_strut"] == [True] * leg_count
    assert result.get_item("verdict") == verdict
    if verdict == "unstable":
        assert "UNSTABLE" in result.label
        assert "safety factor: none (unstable)" in result.get_item("report")
    else:
        euler_load = np.pi**3 / 64 * 70e9 * (0.02**4 - 0.016**4) / 0.5**2
        assert result["tension"] == pytest.approx([-500] * 3, rel=1e-3)
        assert result.get_item("safety_factor") == pytest.approx(euler_load / 500, rel=1e-3)


def test_import_reads_strut_layers(rhino):
    importer = rhino.add_component("Import", files=str(MAST_PATH), strut_layers="Mast", wall_thickness=5.0)
    rhino.solve()
    web = parse_web_wire(importer.get_item("web"))
    assert web.wall_thickness[web.is_strut] == pytest.approx([0.005])
    assert "Struts: 1 of the threads" in importer.get_item("report")
