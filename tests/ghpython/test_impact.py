import numpy as np
import pytest

from tests.ghpython.drawings import build_grid
from tests.ghpython.driver import build_point, parse_web_wire
from webcore.operations.impact import simulate_impact
from webcore.parameters.impact import Impact


def add_impact(rhino, **inputs):
    web = rhino.add_component("Web", curves=build_grid(9, 2500.0), diameter=12, material="nylon")
    options = {"mass": "50kg", "drop_height": 1000, "at": build_point(1250, 1250, 0), "wait": True}
    return web, rhino.add_component("Impact", web=web.get_output("web"), **options | inputs)


def test_impact_matches_library_and_scrubs_without_requests(rhino):
    web, impact = add_impact(rhino)
    rhino.solve()
    options = Impact(mass=50, drop_height=1, at=(1.25, 1.25, 0))
    expected = simulate_impact(parse_web_wire(web.get_item("web")), options).summary
    assert impact.get_item("caught") is True and len(impact["tension"]) == 18
    assert impact.get_item("peak_deflection") == pytest.approx(1000 * expected.peak_deflection)
    assert max(impact["tension"]) == pytest.approx(expected.peak_tension)
    assert -np.vstack(impact["shape"])[:, 2].min() == pytest.approx(1000 * expected.clearance, rel=0.03)
    rhino.call("pop_request_durations")
    impact.set_inputs(moment=0.0)
    rhino.solve()
    assert np.vstack(impact["shape"])[:, 2].min() > -30 and impact.get_item("impactor")[2] > 200
    assert len(rhino.call("pop_request_durations")) <= 1  # The health check.


def test_impact_warns_if_not_caught(rhino):
    _, impact = add_impact(rhino, mass="2000kg")
    rhino.solve()
    assert (impact.get_item("caught"), impact.get_item("safety_factor")) == (False, 0)
    assert impact["broken"] and "BROKE THROUGH" in impact.label
