"""Finalists are verified independently of the search: by their arrays and by a new simulation."""

import numpy as np
import pytest

from webcore.design.feasibility import check_feasibility
from webcore.errors import InputError
from webcore.generators.grids import generate_cable_net
from webcore.generators.orbs import generate_orb
from webcore.generators.tangles import tangle
from webcore.geometry.proximity import Segments
from webcore.materials import get_material
from webcore.mechanics.strain_test import run_strain_test
from webcore.parameters.optimization import Optimization
from webcore.parameters.simulation import Simulation

TOLERANCE_FACTOR = 1 + 1e-6


def get_webs(front):
    return [finalist.verified.web for finalist in front]


def test_gradient_search_improves_objectives_within_default_constraints(run_search, small_web):
    search, front = run_search(small_web, evaluations=110)
    grip = Simulation(test="grip", accuracy="converged")
    assert run_strain_test(front[0].verified.web).strength > 2 * search.base_metrics["strength"]
    assert run_strain_test(front[-1].verified.web).toughness > 1.25 * search.base_metrics["toughness"]
    assert any(
        finalist.changes["added_threads"] and finalist.changes["removed_threads"] for finalist in front
    )
    for finalist in front:
        web, added_count = finalist.verified.web, finalist.changes["added_threads"]
        assert web.mass <= small_web.mass * TOLERANCE_FACTOR
        assert run_strain_test(web, grip).strength >= run_strain_test(small_web, grip).strength
        assert (web.anchors == small_web.anchors).all() and web.box == small_web.box
        assert (web.nodes[web.anchors] == small_web.nodes[small_web.anchors]).all()
        assert 0 < np.linalg.norm(web.nodes - small_web.nodes, axis=1).max() <= np.median(small_web.chord)
        assert (
            web.label_connected_components().max() == small_web.label_connected_components().max()
            and web.degree.max() <= small_web.degree.max()
        )
        assert web.diameter.min() * TOLERANCE_FACTOR >= small_web.diameter.min() / 2
        assert web.rest_length.max() <= small_web.rest_length.max() * TOLERANCE_FACTOR
        assert web.thread_mass[len(web.threads) - added_count :].sum() <= 0.2 * web.mass * TOLERANCE_FACTOR


def test_gradient_search_preserves_plane_and_whole_ropes(run_search):
    orb, net = generate_orb(80, 1), generate_cable_net(60, 1, pattern="triangular")
    for web in get_webs(run_search(orb, "orb", evaluations=20)[1]):
        assert np.ptp(web.nodes[:, 2]) < 1e-12 and (web.nodes != orb.nodes).any()
    for web in get_webs(run_search(net, "net", evaluations=20, constraints={"min_grip_ratio": 0})[1]):
        assert np.ptp(web.diameter) > 0
        for curve in np.intersect1d(web.curve, net.curve):
            assert np.ptp(web.diameter[web.curve == curve]) == 0
            assert (web.curve == curve).sum() == (net.curve == curve).sum()


def test_gradient_search_respects_stock_locks_and_budgets(run_search, small_web):
    free_node = int(np.flatnonzero(~small_web.anchors)[0])
    constraints = {
        "stock": ["2um", "3um", "5um", "8um"],
        "locked_threads": [0, 7],
        "locked_nodes_at": [small_web.nodes[free_node].tolist()],
        "max_mass": 1.2 * small_web.mass,
        "max_length": 0.97 * small_web.length,
        "max_degree": 5,
        "max_move": "1mm",
    }
    search, front = run_search(small_web, constraints=constraints)
    assert set(search.violations) == {"max_length", "stock"}
    fixed_nodes = [free_node, *small_web.threads[[0, 7]].ravel()]
    for web in get_webs(front):
        is_locked = np.isin(web.curve, small_web.curve[[0, 7]])
        assert (web.diameter[is_locked] == small_web.diameter[[0, 7]]).all()
        assert set(np.round(web.diameter[~is_locked] * 1e6, 6)) <= {2, 3, 5, 8}
        assert small_web.mass < web.mass <= 1.2 * small_web.mass and web.length <= 0.97 * small_web.length
        assert (web.nodes[fixed_nodes] == small_web.nodes[fixed_nodes]).all()
        assert np.linalg.norm(web.nodes - small_web.nodes, axis=1).max() <= 1e-3


def test_gradient_search_respects_keep_clear_and_stay_in(run_search, small_web):
    center = small_web.nodes[np.flatnonzero(~small_web.anchors)[3]] + 1e-3
    corners = np.array([small_web.nodes.min(axis=0), small_web.nodes.max(axis=0)])
    constraints = {
        "keep_clear": [{"points": [center.tolist()], "radius": "6mm"}],
        "stay_in": {"points": corners.tolist()},
    }
    search, front = run_search(small_web, constraints=constraints, evaluations=20)
    assert search.violations == ("keep_clear",)
    for web in get_webs(front):
        starts, ends = web.nodes[web.threads.T]
        samples = starts + np.linspace(0, 1, 100)[:, None, None] * (ends - starts)
        assert np.linalg.norm(samples - center, axis=2).min() * TOLERANCE_FACTOR >= 6e-3
        assert (samples >= corners[0] - 1e-9).all() and (samples <= corners[1] + 1e-9).all()


def test_gradient_search_respects_print_preset(run_search):
    part = tangle(100, 1, 0.04).with_material(get_material("tpu")).with_diameter(1.2e-3)
    search, front = run_search(part, constraints={"preset": "print"}, evaluations=20)
    assert (
        front[0].verified.result.test == "grip"
        and front[0].verified.metrics["strength"] > search.base_metrics["strength"]
    )
    for web in get_webs(front):
        close_pairs = Segments(web.nodes, web.threads, np.full(len(web.threads), 0.005)).find_close_pairs(
            1.6e-3
        )
        assert (web.degree > 0).all() and (
            web.diameter <= web.rest_length.clip(min=0.8e-3) * TOLERANCE_FACTOR
        ).all()
        assert web.diameter.min() * TOLERANCE_FACTOR >= 0.8e-3
        assert (
            close_pairs.distance - web.diameter[close_pairs.pairs].mean(axis=1)
        ).min() * TOLERANCE_FACTOR >= 0.4e-3


@pytest.mark.parametrize(
    ("test", "objectives"),
    [
        ("shear", ["stiffness"]),
        ("grip", ["toughness"]),
        ("stretch", ["ductility"]),
        ("stretch", ["mass", "strength", "stiffness"]),
    ],
)
def test_gradient_search_improves_each_objective(run_search, small_web, test, objectives):
    search, front = run_search(small_web, objectives=objectives, simulation={"test": test}, designs=4)
    for objective in objectives:
        ratios = (
            np.array([finalist.verified.metrics[objective] for finalist in front])
            / search.base_metrics[objective]
        )
        assert (1 / ratios if objective == "mass" else ratios).max() > 1.02


def test_gradient_search_applies_only_requested_edits(run_search, small_web):
    for web in get_webs(run_search(small_web, edits=["move"], evaluations=1)[1]):
        assert (web.threads == small_web.threads).all() and (web.diameter == small_web.diameter).all()
        assert (web.nodes != small_web.nodes).any()


def test_gradient_search_reports_simulated_metrics_with_surrogate(run_search, small_web):
    surrogate_calls = []

    def overestimate_metrics(web):
        surrogate_calls.append(web)
        return {"strength": 1e9 * web.length, "toughness": 1e9, "ductility": 2.0}

    _, (best, *_) = run_search(small_web, surrogate=overestimate_metrics, evaluations=1)
    assert surrogate_calls
    assert best.verified.metrics["strength"] == pytest.approx(
        run_strain_test(best.verified.web).strength, rel=0.1
    )


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"constraints": {"preset": "print"}}, "max_mass"),
        ({"constraints": {"max_length": "1mm"}}, "max_length"),
        ({"constraints": {"min_diameter": "2mm", "max_diameter": "1mm"}}, "min_diameter"),
        ({"constraints": {"stock": ["1mm"], "max_diameter": "5um"}}, "stock"),
        ({"constraints": {"min_thread_length": "1m"}}, "min_thread_length"),
        ({"constraints": {"max_thread_length": "1mm"}}, "max_thread_length"),
        ({"constraints": {"locked_nodes": [9999]}}, "locked_nodes"),
        ({"constraints": {"max_degree": 3}, "edits": ["resize"]}, "max_degree"),
        ({"constraints": {"stay_in": {"points": [[5, 5, 5], [6, 6, 6]]}}}, "stay_in"),
        ({"constraints": {"keep_clear": [{"points": [[0, 0, 0]], "radius": 1}]}}, "keep_clear"),
        ({"constraints": {"max_degree": 2}, "method": "node-addition"}, "max_degree"),
    ],
)
def test_check_feasibility_names_infeasible_constraint(small_web, options, field):
    with pytest.raises(InputError) as error:
        check_feasibility(small_web, Optimization.model_validate(options).with_resolved_simulation())
    assert error.value.field == field


def test_verify_front_names_constraint_without_feasible_design(run_search, small_web):
    with pytest.raises(InputError, match="No design met min_grip_ratio"):
        run_search(small_web, constraints={"min_grip_ratio": 50}, evaluations=1)
