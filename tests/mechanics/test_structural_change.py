import numpy as np
import pytest

from tests.mechanics.load_cases import (
    DIAMETER,
    build_cable,
    build_grid,
    build_point_case,
    build_web,
    run_cases,
    subdivide_threads,
)
from webcore.parameters.simulation import AreaLoad, LoadCase, MovingLoad

CASES = {
    "weight": LoadCase(),
    "point": build_point_case((2.5, 2, 0), 800),
    "moving": LoadCase(moving=MovingLoad(force=800)),
    "area": LoadCase(areas=(AreaLoad(pressure=300),)),
}
WIND = LoadCase(areas=(AreaLoad(pressure=300, direction=(1, 0, 0)),))


def build_tent(height):
    """A net propped in the middle by a mast, which is the last thread."""
    web = build_grid(4, compute_height=lambda x, y: height * (1 - np.maximum(abs(x), abs(y))))
    foot = len(web.nodes)
    web = web.with_added_nodes(np.array([[2.0, 2, 0]]))
    web = web.with_added_threads(np.array([[foot, web.nodes[:, 2].argmax()]]), 10 * DIAMETER)
    return web.with_anchors([*np.flatnonzero(web.anchors), foot])


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("piece_count", [1, 3])
def test_fallen_mast_has_no_safety_factor(case, piece_count):
    web = subdivide_threads(build_tent(1.0), piece_count)
    result = run_cases(web, CASES[case])
    (change,) = result.changes
    assert (change.kind, result.safety_factor) == ("inverted", 0)
    assert web.diameter[change.threads[0]] == 10 * DIAMETER
    assert f" {change.threads[0]}" in change.description


@pytest.mark.parametrize("self_weight", [True, False])
def test_mast_that_horizontal_load_topples_has_no_safety_factor(self_weight):
    web = build_tent(1.5)
    assert run_cases(web, WIND, self_weight=self_weight).safety_factor == 0
    web = web.with_anchors([*np.flatnonzero(web.anchors), web.nodes[:, 2].argmax()])
    assert run_cases(web, WIND, self_weight=self_weight).changes == ()


def test_dome_that_suction_holds_up_is_ordinary():
    web = build_grid(6, compute_height=lambda x, y: (1 - x**2) * (1 - y**2))
    assert run_cases(web, LoadCase(areas=(AreaLoad(pressure=300, direction=(0, 0, 1)),))).changes == ()


@pytest.mark.parametrize("degrees", [0, 15, 30, 100])
def test_fallen_mast_has_no_safety_factor_at_any_rotation_of_plan(degrees):
    angles = np.radians(degrees + np.array([0, 120, 240]))
    guy_anchors = 5 * np.column_stack([np.cos(angles), np.sin(angles), np.zeros(3)])
    nodes = [[0, 0, 0.85], [0, 0, 0], *guy_anchors]
    web = build_web(nodes, [[0, anchor] for anchor in range(1, 5)], [1, 2, 3, 4])
    assert run_cases(web, build_point_case(nodes[0], 800)).safety_factor == 0


def test_tent_hung_from_anchored_mast_top_is_ordinary():
    web = build_tent(1.0)
    web = web.with_anchors([*np.flatnonzero(web.anchors), web.nodes[:, 2].argmax()])
    assert run_cases(web, *CASES.values()).changes == ()


def test_dome_that_snaps_through_has_no_safety_factor():
    web = build_grid(6, compute_height=lambda x, y: (1 - x**2) * (1 - y**2))
    assert [change.kind for change in run_cases(web).changes] == ["inverted"]


def test_mast_that_props_rope_below_higher_anchor_has_no_safety_factor():
    nodes = [[0, 0, 0], [3, 0, 2], [6, 0, 3], [3, 0, 1]]
    web = build_web(nodes, [[0, 1], [1, 2], [3, 1]], [0, 2, 3], diameter=[DIAMETER, DIAMETER, 0.05])
    assert run_cases(web, build_point_case((3, 0, 2), 3000)).safety_factor == 0


def test_free_standing_pole_has_no_safety_factor():
    web = build_web([[0, 0, 0], [0, 0, 3]], [[0, 1]], [0], diameter=0.05)
    assert run_cases(web, build_point_case((0, 0, 3), 800)).safety_factor == 0


@pytest.mark.parametrize("self_weight", [True, False])
@pytest.mark.parametrize("shape", ["flat", "slack", "sagging", "noisy", "sloped", "vertical"])
def test_net_that_only_sags_is_ordinary(shape, self_weight):
    rng = np.random.default_rng(0)
    web = build_grid(
        4,
        compute_height={
            "sagging": lambda x, y: -1.5 * (1 - x**2) * (1 - y**2),
            "noisy": lambda x, y: rng.normal(0, 0.05, x.shape),
            "sloped": lambda x, y: 2 * x,
        }.get(shape, lambda x, y: 0 * x),
    )
    if shape in ("slack", "sloped"):
        web = web.with_rest_length(1.15 * web.rest_length)
    if shape == "vertical":
        web = build_web(web.nodes[:, [0, 2, 1]], web.threads, web.anchors)
    cases = [CASES["weight"], CASES["moving"], build_point_case(web.nodes[len(web.nodes) // 2], 3000)]
    result = run_cases(web, *cases, self_weight=self_weight)
    assert result.changes == ()
    assert result.safety_factor > 0


def test_prestress_lost_through_kink_has_no_safety_factor():
    web = build_web([[0, 0, 0], [2, 1, 0], [4, 0, 0]], [[0, 1], [1, 2]], [0, 2])
    result = run_cases(web.with_rest_length(web.chord / 1.02), build_point_case((2, 1, 0), 800))
    (change,) = result.changes
    assert (change.kind, sorted(change.threads), result.safety_factor) == ("prestress_lost", [0, 1], 0)


@pytest.mark.parametrize(
    "web", [build_cable(), build_grid(5, compute_height=lambda x, y: 0.5 * (x**2 - y**2))]
)
def test_prestress_that_drawn_shape_holds_is_ordinary(web):
    result = run_cases(web.with_rest_length(web.chord / 1.02), build_point_case(web.nodes.mean(axis=0), 800))
    assert result.changes == ()
    assert result.safety_factor == result.cases[0].strength_ratio > 1


@pytest.mark.parametrize("has_struts", [False, True])
def test_weightless_mast_falls_under_moving_load_that_governs_elsewhere(has_struts):
    mast = [[0, 0, 2], [0, 0, 0], [2, 0, 0], [-1, 2, 0], [-1, -2, 0]]
    rope = [[3, 0, 0], [3, 8, 0]]
    threads = [[0, node] for node in range(1, 5)] + [[5, 6], [1, 2]]
    diameters = [0.05, 0.05, 0.05, 0.05, DIAMETER, 0.05]
    web = build_web(mast + rope, threads, range(1, 7), diameter=diameters)
    web = web.with_rest_length(web.chord * [1, 1, 1, 1, 1.5, 1])
    if has_struts:
        web = web.with_added_nodes(np.array([[0.5, 1, -1.0]]))
        web = web.with_added_threads(np.array([[7, 1], [7, 2], [7, 3]]), 0.3).with_struts([6, 7, 8])
    result = run_cases(web, CASES["moving"], self_weight=False)
    assert result.cases[0].governing_position.thread == 4
    assert [change.kind for change in result.changes] == ["inverted"]
