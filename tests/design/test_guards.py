"""Designs are checked with the load test and SciPy, independently of the guards' own measures."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from webcore.design.comparison import compare_designs
from webcore.design.constraints import ResolvedConstraints
from webcore.design.extent import ExtentReference
from webcore.design.initial_design import build_initial_design
from webcore.design.point_load import compute_capacity
from webcore.design.space import DesignSpace
from webcore.design.verification import VerifiedDesign
from webcore.errors import InputError
from webcore.generators.grids import generate_cable_net
from webcore.generators.tangles import tangle
from webcore.materials import get_material
from webcore.mechanics.load_test import run_load_test
from webcore.operations.optimization import optimize
from webcore.operations.reading import read_web
from webcore.parameters.optimization import Optimization
from webcore.parameters.simulation import Simulation
from webcore.progress import ignore_progress
from webcore.web import Web

CASES = Path(__file__).parents[1] / "cases" / "loads"
NYLON = get_material("nylon")
NET = generate_cable_net(50, 1, 3.0, "square").with_material(NYLON).with_diameter(8e-3)
ROPE_SIZES_MM = {1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, *range(8, 32, 2)}


def run_moving_load(web, force, **options):
    return run_load_test(web, Simulation(test="load", cases=[{"moving": {"force": force}}], **options))


def list_sizes_mm(web):
    return set((web.diameter * 1e3).round(9))


@pytest.mark.parametrize(
    ("name", "force", "constraints", "evaluations", "min_gain"),
    [
        ("tutorial_net.3dm", "150kg", {"max_opening_ratio": 0}, 14, 1.3),
        # The rings of this net are 65 % of its mass, and the guards allow neither fewer nor thinner ones.
        ("tutorial_net.3dm", "150kg", {}, 56, 1.05),
        ("room.3dm", "10kg", {}, 14, 1.3),
    ],
)
def test_default_search_keeps_safety_factor_volume_and_few_sizes(
    run_search, name, force, constraints, evaluations, min_gain
):
    original = read_web(CASES / name).web
    search, (best,) = run_search(
        original, objectives=["strength"], evaluations=evaluations, designs=1, constraints=constraints
    )
    design, dimensions = best.verified.web, slice(len(original.box.axes))
    before, after = (run_moving_load(web, force).cases[0] for web in (original, design))
    assert after.strength_ratio >= 0.95 * before.strength_ratio
    assert before.changes or not after.changes
    before, after = (ConvexHull(web.nodes[~web.anchors, dimensions]).volume for web in (original, design))
    assert after >= 0.9 * before
    assert len(list_sizes_mm(design)) <= 5 and list_sizes_mm(design) <= ROPE_SIZES_MM
    assert best.verified.metrics["strength"] > min_gain * search.base_metrics["strength"]


def test_options_relax_each_guard_and_silk_has_none():
    def resolve_guards(web, **constraints):
        limits = ResolvedConstraints.from_options(web, Optimization(constraints=constraints))
        return limits.min_point_load_ratio, limits.min_volume_ratio, limits.max_diameter_count

    assert resolve_guards(NET) == (0.95, 0.9, 5)
    assert resolve_guards(NET.with_material("silk")) == (0, 0, np.inf)
    relaxed = {"min_point_load_ratio": 0, "min_volume_ratio": 0.5, "max_diameter_count": 0}
    assert resolve_guards(NET, **relaxed) == (0, 0.5, np.inf)


def test_initial_design_keeps_standard_size_at_original_mass():
    space = DesignSpace.from_constraints(ResolvedConstraints.from_options(NET, Optimization()))
    assert list_sizes_mm(space.build_web(build_initial_design(space))) == {8}


def test_search_names_point_load_guard_if_mass_budget_prevents_it(run_search):
    with pytest.raises(InputError, match="min_point_load_ratio"):
        run_search(NET, evaluations=1, constraints={"max_mass": NET.mass / 2, "min_grip_ratio": 0})


def test_search_keeps_verdict_of_prestressed_net(run_search):
    original = NET.with_material("steel").with_rest_length(NET.chord / 1.002)
    search, _ = run_search(original, objectives=["strength"], evaluations=14, designs=1)
    assert not run_moving_load(original, "100kg").changes
    for individual in search.state.population:
        assert not run_moving_load(search.strategy.build_web(individual.variables), "100kg").changes


def test_paper_method_keeps_point_load_capacity_of_rope_net(run_search):
    _, front = run_search(NET, method="node-addition", evaluations=1, designs=2)
    capacity = compute_capacity(NET, lambda: None)
    for finalist in front:
        assert run_moving_load(finalist.verified.web, 0.95 * capacity).cases[0].strength_ratio >= 0.995


def test_load_sizing_uses_at_most_five_standard_sizes(run_search):
    simulation = {"test": "load", "cases": [{"areas": [{"pressure": "2kN/m2"}]}]}
    web = tangle(60, 1, 4.0).with_material(NYLON).with_diameter(16e-3)
    web = web.with_nodes_at(web.nodes * [1, 1, 0.01])
    _, (best,) = run_search(web, simulation=simulation, evaluations=30, designs=1)
    design = best.verified.web
    assert 1 < len(list_sizes_mm(design)) <= 5 and list_sizes_mm(design) <= ROPE_SIZES_MM
    assert design.mass < web.mass and run_load_test(design, Simulation(**simulation)).safety_factor >= 2


def test_compute_capacity_matches_closed_form_for_hanging_rope():
    web = Web.build([[0, 0, 1], [0, 0, 0]], [[0, 1]], diameter=0.01, materials=(NYLON,), anchors=[0])
    expected = 0.5 * NYLON.strength * np.pi / 4 * 0.01**2
    # A default sweep solves tensions to 1 %.
    assert 0.99 * expected <= compute_capacity(web, lambda: None) <= 1.002 * expected


@pytest.mark.parametrize("seed", range(3))
def test_compute_capacity_matches_first_break_of_push(seed):
    web = NET.with_diameter(np.random.default_rng(seed).choice([6e-3, 8e-3, 12e-3], len(NET.threads)))
    expected = run_moving_load(web, 500, push_to_failure=True).first_break.load
    assert compute_capacity(web, lambda: None) == pytest.approx(expected, rel=0.015)


def test_compute_capacity_is_zero_if_self_weight_breaks_web():
    web = Web.build([[0, 0, 3e4], [0, 0, 0]], [[0, 1]], diameter=0.01, materials=(NYLON,), anchors=[0])
    assert compute_capacity(web, lambda: None) == 0


def test_compare_designs_omits_tests_that_need_anchors():
    design = VerifiedDesign(NET.with_anchors([]), None, [{}])
    (metrics,) = compare_designs([design], Optimization(simulation={"test": "grip"}), 1, ignore_progress)
    assert set(metrics) == {"grip_strength", "cut_strength"}
    assert 0 < metrics["cut_strength"] < metrics["grip_strength"]


def test_extent_ratio_detects_flattening_between_fixed_anchors():
    web = read_web(CASES / "room.3dm").web
    nodes = np.where(web.anchors[:, None], web.nodes, web.nodes * [1, 1, 0.55] + [0, 0, 0.9])
    assert ExtentReference.from_web(web).compute_ratio(web.with_nodes_at(nodes)) == pytest.approx(0.55)


@pytest.mark.parametrize("web", [NET, tangle(70, 1)], ids=["nylon", "silk"])
def test_report_compares_every_design_in_other_tests(web, tmp_path):
    options = Optimization(evaluations=1, designs=2, retests=1)
    result = optimize(web, options, tmp_path, worker_count=1)
    names = {"grip_strength", "shear_strength", "point_load_capacity", "cut_strength"}
    for design in (result.base, *result.designs):
        assert set(design.comparison) == set(result.comparison_units) == names
        for name in names:
            expected = design.comparison[name] / result.base.comparison[name]
            assert design.comparison_ratio[name] == pytest.approx(expected)
    assert result.is_point_load_sampled == (web is not NET)
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "In other tests" in report and "point load (N)" in report
