"""Openings are checked by closed forms, and on a raster that is independent of the guard's meshes."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import Delaunay, KDTree

from webcore.design.meshes import find_meshes
from webcore.design.openings import OpeningGuard
from webcore.errors import InputError
from webcore.generators.families import FAMILIES
from webcore.operations.optimization import optimize
from webcore.operations.reading import read_web
from webcore.parameters.optimization import Optimization
from webcore.web import Web

TUTORIAL_NET = Path(__file__).parents[1] / "cases" / "loads" / "tutorial_net.3dm"
NO_POINT_LOAD_GUARD = {"min_point_load_ratio": 0}


def build_grid(size=9, hole=()):
    """A nylon net of 1 m squares whose rope ends are anchors, without the nodes in `hole`."""
    grid = np.arange(size * size).reshape(size, size)
    pairs = [(grid[:-1, 1:-1], grid[1:, 1:-1]), (grid[1:-1, :-1], grid[1:-1, 1:])]
    threads = np.concatenate([np.column_stack([start.ravel(), end.ravel()]) for start, end in pairs])
    nodes = np.column_stack([*np.divmod(grid.ravel(), size), np.zeros(grid.size)])
    anchors = (nodes[:, :2] % (size - 1) == 0).any(axis=1)
    web = Web.build(nodes, threads[~np.isin(threads, hole).any(axis=1)], anchors=anchors, diameter=0.01)
    return web.with_material("nylon")


def measure_largest_circle(web):
    """The diameter of the largest empty circle in plan whose center is within the free nodes' hull."""
    starts, ends = web.nodes[web.threads.T, :2]
    samples = np.linspace(starts, ends, 200).reshape(-1, 2)
    points = np.stack(np.meshgrid(*np.linspace(samples.min(0), samples.max(0), 400).T), axis=2).reshape(-1, 2)
    points = points[Delaunay(web.nodes[~web.anchors & (web.degree > 0), :2]).find_simplex(points) >= 0]
    return 2 * KDTree(samples).query(points)[0].max()


def test_find_meshes_returns_faces_with_hole_and_frame():
    sizes = np.diff(find_meshes(build_grid(hole=[40])).offsets)
    assert sorted(sizes) == [3] * 4 + [4] * 56 + [8]


@pytest.mark.parametrize("seed", range(5))
def test_opening_of_triangle_matches_incircle_in_any_orientation(seed):
    nodes = np.random.default_rng(seed).normal(size=(3, 3))
    web = Web.build(nodes, [[0, 1], [1, 2], [0, 2]], anchors=[0])
    expected = np.linalg.norm(np.cross(*(nodes[1:] - nodes[0]))) / web.chord.sum()
    assert OpeningGuard.from_web(web, 1.1).reference_radius == pytest.approx([expected], rel=0.02)


def test_opening_guard_measures_each_mesh_despite_larger_hole():
    web = build_grid(hole=[40])
    guard = OpeningGuard.from_web(web, 1.1)
    widened = web.with_nodes_at(web.nodes + 0.3 * np.outer(web.nodes[:, 0] == 2, [1, 0, 0]))
    assert guard.compute_ratio(web) == pytest.approx(1)
    assert guard.compute_ratio(widened) == pytest.approx(1, abs=0.02)
    enlarged = widened.with_nodes_at(widened.nodes + 0.3 * np.outer(web.nodes[:, 1] == 2, [0, 1, 0]))
    assert guard.compute_ratio(enlarged) == pytest.approx(1.3, rel=0.02)


def test_opening_guard_detects_removed_knot_in_curved_net():
    def bend_web(web):
        angle = web.nodes[:, 0] / 8 * 1.5 * np.pi
        return web.with_nodes_at(np.column_stack([1.7 * np.cos(angle), web.nodes[:, 1], 1.7 * np.sin(angle)]))

    assert (
        OpeningGuard.from_web(bend_web(build_grid()), 1.1).compute_ratio(bend_web(build_grid(hole=[40])))
        > 1.8
    )


@pytest.mark.parametrize("max_ratio", [None, 0], ids=["default", "unlimited"])
def test_search_widens_openings_only_without_guard(run_search, max_ratio):
    original = read_web(TUTORIAL_NET).web
    constraints = NO_POINT_LOAD_GUARD | {"max_opening_ratio": max_ratio, "min_diameter": "12mm"}
    _, (best,) = run_search(original, objectives=["strength"], evaluations=50, constraints=constraints)
    ratio = measure_largest_circle(best.verified.web) / measure_largest_circle(original)
    assert best.verified.web.nodes.tobytes() != original.nodes.tobytes()
    assert ratio > 1.5 if max_ratio == 0 else ratio < 1.12


def test_default_guard_yields_to_keep_clear_and_reports_it(tmp_path):
    hole = {"keep_clear": [{"points": [[4, 4, 0]], "radius": 0.8}]} | NO_POINT_LOAD_GUARD
    options = {"evaluations": 1, "designs": 1, "retests": 1, "edits": ["resize", "remove"]}
    options |= {"constraints": hole | {"min_grip_ratio": 0}}
    result = optimize(build_grid(), Optimization(**options), tmp_path / "default", worker_count=1)
    assert result.designs[0].opening_ratio == pytest.approx(2, rel=0.02)
    assert any("An opening" in note for note in result.notes)
    options["constraints"]["max_opening_ratio"] = 1.5
    with pytest.raises(InputError, match="max_opening_ratio cannot be met"):
        optimize(build_grid(), Optimization(**options), tmp_path / "explicit", worker_count=1)


def test_search_refuses_opening_ratio_below_one(run_search):
    with pytest.raises(InputError, match="at least 1"):
        run_search(build_grid(), constraints={"max_opening_ratio": 0.5})


@pytest.mark.parametrize("seed", range(4))
def test_removal_check_agrees_with_measurement_of_every_mesh(seed):
    web = FAMILIES[("sheet", "tangle")[seed % 2]](150, seed, 4.0)
    guard, outcomes = OpeningGuard.from_web(web, 1.1), set()
    for thread in np.random.default_rng(seed).permutation(len(web.threads))[:60]:
        reduced = web.with_only_threads(np.arange(len(web.threads)) != thread)
        is_allowed = guard.allows_removal(web.nodes, reduced.threads, web.anchors, web.threads[thread])
        assert is_allowed == (guard.compute_excess(reduced) == 0)
        outcomes.add(is_allowed)
    assert outcomes == {False, True}
