import numpy as np
import pytest

from tests.mechanics.load_cases import (
    AREA,
    NYLON,
    build_cable,
    build_grid,
    build_point_case,
    run_cases,
    subdivide_threads,
)
from tests.mechanics.test_moving_load import build_random_case
from webcore.parameters.simulation import AreaLoad, LoadCase, MovingLoad


@pytest.mark.parametrize("piece_count", [1, 2, 5])
@pytest.mark.parametrize("efficiency", [1, 0.5])
def test_first_break_of_cable_matches_closed_form(piece_count, efficiency):
    web, case = build_cable(piece_count=piece_count), build_point_case((2, 0, 0), 100)
    result = run_cases(web, case, push_to_failure=True, joint_efficiency=efficiency, self_weight=False)
    half_length = 2 * (1 + efficiency * NYLON.breaking_strain)
    deflection = np.sqrt(half_length**2 - 4)
    first_break = result.first_break
    assert first_break.deflection == pytest.approx(deflection, rel=2e-3)
    assert first_break.load == pytest.approx(
        2 * efficiency * NYLON.strength * AREA * deflection / half_length, rel=2e-3
    )
    assert first_break.energy == pytest.approx(efficiency**2 * NYLON.toughness * AREA * 4, rel=2e-3)


def test_push_of_cable_continues_on_remaining_half():
    case = build_point_case((2, 0, 0), 100)
    push = run_cases(build_cable(), case, push_to_failure=True, joint_efficiency=1).push
    assert push.travel_at_peak == pytest.approx(1.5, rel=5e-3)
    assert push.peak_force == pytest.approx(2 * NYLON.strength * AREA * 1.5 / 2.5, rel=5e-3)
    # After one half breaks, the other swings down, unloads, and is stretched to its limit a second time.
    assert push.energy == pytest.approx(NYLON.toughness * AREA * (4 + 2), rel=1e-2)
    assert np.trapezoid(push.force, push.travel) == pytest.approx(push.energy, rel=1e-2)
    assert (np.diff(push.travel) >= 0).all()


def test_first_break_under_area_load_has_safety_factor_one_and_stores_its_work():
    web = build_grid(4)
    result = run_cases(
        web, LoadCase(areas=(AreaLoad(pressure=100),)), push_to_failure=True, self_weight=False
    )
    pressure = 100 * result.first_break.load / -result.cases[0].resultant[2]
    (at_break,) = run_cases(web, LoadCase(areas=(AreaLoad(pressure=pressure),)), self_weight=False).cases
    assert at_break.safety_factor == pytest.approx(1, rel=2e-3)
    assert result.first_break.energy == pytest.approx(at_break.state.energy, rel=1e-2)


def test_first_break_is_independent_of_piece_count_under_point_and_area_load():
    web = build_grid(3)
    case = LoadCase(points=build_point_case((1.9, 4 / 3, 0), 500).points, areas=(AreaLoad(pressure=50),))
    whole, divided = (
        run_cases(each, case, push_to_failure=True).first_break for each in (web, subdivide_threads(web, 4))
    )
    assert (whole.load, whole.energy) == pytest.approx((divided.load, divided.energy), rel=0.01)


@pytest.mark.parametrize("seed", [9966, 9973])
def test_push_of_weightless_web_without_prestress_breaks_it_at_least_load(seed):
    web, simulation = build_random_case(seed)
    load = run_cases(web, *simulation.cases, push_to_failure=True, self_weight=False).first_break.load
    result = run_cases(web, LoadCase(moving=MovingLoad(force=load)), self_weight=False)
    assert result.utilisation.max() == pytest.approx(1, abs=0.01)
