import numpy as np
import pytest

from tests.ghpython.drawings import build_grid
from tests.ghpython.driver import parse_web_wire
from webcore.operations.modal import compute_modes
from webcore.parameters.modal import ModalAnalysis


def test_modes_component_scrubs_library_mode_shape(rhino):
    wire = rhino.add_component("Web", curves=build_grid(), material="nylon", diameter="2mm")
    rest, peak, invalid = (
        rhino.add_component("Modes", web=wire.get_output("web"), count=2, **inputs)
        for inputs in ({"phase": 0.25}, {"phase": 0.0}, {"mode": 3})
    )
    rhino.solve()
    web = parse_web_wire(wire.get_item("web"))
    expected = compute_modes(web, ModalAnalysis(count=2)).modes
    assert peak["frequencies"] == pytest.approx(expected.frequencies)
    assert np.allclose(rest["shape"], 1e3 * expected.positions[expected.segments], atol=0.05)
    displacement = np.linalg.norm(np.subtract(peak["shape"], rest["shape"]), axis=2)
    assert displacement.max() == pytest.approx(0.08 * 1e3 * max(web.box.size), rel=1e-3)
    assert "it must be from 1 to 2" in invalid.warnings_and_errors[0]
