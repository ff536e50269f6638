from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from tests.mechanics.impact_webs import build_square_net
from webcore.errors import InputError
from webcore.operations.design_results import read_design
from webcore.operations.impact import simulate_impact
from webcore.operations.optimization import optimize
from webcore.parameters.constraints import Constraints
from webcore.parameters.optimization import Optimization
from webcore.parameters.simulation import Simulation

STOCK = ("8mm", "10mm", "12mm", "14mm", "16mm", "20mm")


def build_options(**constraints):
    constraints = {"stock": STOCK, "drop_mass": "50kg", "drop_height": "1m"} | constraints
    return Optimization(
        simulation=Simulation(test="load"),
        constraints=Constraints(**constraints),
        evaluations=12,
        retests=1,
        designs=1,
    )


@pytest.mark.parametrize("max_clearance", [None, 0.53])
def test_load_sizing_finds_lightest_stock_that_catches_drop(tmp_path, max_clearance):
    web = build_square_net(2, 4.0, diameter=0.02)
    web = replace(web, curve=np.zeros(4, np.int64))
    options = build_options(drop_at=(2, 2, 0), impactor_diameter=0, max_drop_clearance=max_clearance)
    design = optimize(web, options, tmp_path).designs[0]
    summaries = {
        size: simulate_impact(web.with_diameter(size), options.build_impact()).summary for size in STOCK
    }
    expected = next(
        summary
        for summary in summaries.values()
        if summary.safety_factor > 2 and summary.clearance < (max_clearance or 9)
    )
    assert read_design(tmp_path, design.name).diameter[0] == pytest.approx(expected.diameter[0])
    assert design.drop_safety_factor == pytest.approx(expected.safety_factor)
    assert (design.drop_clearance, design.deceleration) == pytest.approx(
        (expected.clearance, expected.peak_deceleration)
    )


def test_load_sizing_reports_unreachable_deceleration(tmp_path):
    options = build_options(drop_at=(2, 2, 0), impactor_diameter=0, max_deceleration="2g")
    with pytest.raises(InputError, match="max_deceleration"):
        optimize(build_square_net(2, 4.0), options, tmp_path)


def test_load_sizing_refuses_mesh_that_sphere_slips_through(tmp_path):
    with pytest.raises(InputError, match="slipped through"):
        optimize(build_square_net(4, 4.0), build_options(), tmp_path)


def test_drop_limits_need_drop_and_load_test():
    with pytest.raises(ValidationError, match="max_deceleration needs drop_mass and drop_height"):
        Optimization(simulation=Simulation(test="load"), constraints=Constraints(max_deceleration="10g"))
    with pytest.raises(ValidationError, match="needs the test 'load'"):
        Optimization(constraints=Constraints(drop_mass=100, drop_height=2))
