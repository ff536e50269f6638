import numpy as np
import pytest

from tests.ghpython.driver import build_point, parse_web_wire
from tests.operations.test_installation import ANCHORS
from webcore import Installation, generate_installation


def test_installation_component_matches_library(rhino):
    points = [build_point(*(1e3 * value for value in point)) for point in ANCHORS]
    component = rhino.add_component("Installation", anchors=points, threads=100, diameter=3.0, seed=2)
    flat = rhino.add_component("Installation", anchors=points[:3])
    rhino.solve()
    expected = generate_installation(Installation(anchor_points=ANCHORS, threads=100, diameter="3mm", seed=2))
    assert component["tension"] == pytest.approx(expected.tension)
    assert parse_web_wire(component.get_item("web")).rest_length == pytest.approx(expected.web.rest_length)
    assert np.allclose(component["shape"], 1e3 * expected.web.nodes[expected.web.threads])
    assert component["schedule"][0].startswith("anchor,x_mm,")
    assert len(component["assembly"]) == expected.summary.rope_count + 1
    assert "not in one plane" in flat.warnings_and_errors[0]
