from dataclasses import replace

import numpy as np
import pytest
from compas_dr.numdata import InputData
from compas_dr.solvers import dr_numpy
from compas_fd.solvers import fd_numpy
from scipy.optimize import brentq

from tests.mechanics.form_webs import build_hypar, build_mast, build_saddle
from webcore.errors import Cancelled, InputError
from webcore.generators.tangles import tangle
from webcore.materials import Material, get_material
from webcore.mechanics.form_finding import solve_form
from webcore.mechanics.load_test import run_load_test
from webcore.parameters.simulation import Simulation
from webcore.units import GRAVITY
from webcore.web import Web

HYPAR = build_hypar(10)
IS_EDGE = HYPAR.diameter > 0.02
STIFFENING = Material(name="stiffening", strain=(0, 0.02, 0.03, 0.1), stress=(0, 2e4, 2e6, 2e8), density=1100)


def build_rope(points, material="steel"):
    threads = np.column_stack([np.arange(len(points) - 1), np.arange(1, len(points))])
    return Web.build(points, threads, diameter=0.01, anchors=[0, len(points) - 1]).with_material(material)


def assert_load_test_reproduces(form, self_weight=True):
    [case] = run_load_test(form.web, Simulation(test="load", self_weight=self_weight)).cases
    assert case.changes == ()
    assert case.state.tension[form.is_stressed] == pytest.approx(form.tension[form.is_stressed], rel=2e-3)
    nodes = np.unique(form.web.threads[form.is_stressed])
    assert np.abs(case.state.positions - form.web.nodes)[nodes].max() < 1e-4 * max(form.web.box.size)


def compute_rope_means(form, ropes):
    return np.bincount(ropes, form.tension * form.web.chord) / np.bincount(ropes, form.web.chord)


@pytest.mark.parametrize("seed", range(4))
def test_force_density_form_matches_compas_fd(seed):
    rng = np.random.default_rng(seed)
    sketch = build_hypar(30) if seed % 2 else tangle(600, seed).with_material("nylon").with_diameter("1mm")
    density = rng.uniform(10, 100, len(sketch.threads))
    form = solve_form(sketch, force_density=density, self_weight=False)
    reference = fd_numpy(
        vertices=sketch.nodes.tolist(),
        fixed=np.flatnonzero(sketch.anchors).tolist(),
        edges=sketch.threads.tolist(),
        forcedensities=density.tolist(),
    )
    assert form.web.nodes == pytest.approx(reference.vertices, abs=1e-10)
    assert form.tension == pytest.approx(reference.forces.ravel(), rel=1e-7)


def test_target_force_form_matches_compas_dr():
    sketch = build_saddle(6)
    force = np.random.default_rng(0).uniform(4e3, 6e3, sketch.curve.max() + 1)[sketch.curve]
    form = solve_form(sketch, force, self_weight=False)
    fixed, loads = np.flatnonzero(sketch.anchors).tolist(), [[0.0] * 3] * len(sketch.nodes)
    data = InputData(sketch.nodes.tolist(), sketch.threads.tolist(), fixed, loads, [0.0] * len(force), force)
    assert form.web.nodes == pytest.approx(dr_numpy(data, tol1=1e-4, tol2=0).xyz, abs=1e-5)
    assert form.tension == pytest.approx(force)


def test_three_equal_forces_meet_at_fermat_point():
    sketch = Web.build(
        [[0, 0, 0], [4, 0, 1], [1, 5, 0], [2, 2, 3]], [[3, 0], [3, 1], [3, 2]], anchors=[0, 1, 2]
    )
    nodes = solve_form(sketch.with_material("nylon").with_diameter("8mm"), 500, self_weight=False).web.nodes
    directions = (nodes[:3] - nodes[3]) / np.linalg.norm(nodes[:3] - nodes[3], axis=1)[:, None]
    assert (directions @ directions.T)[np.triu_indices(3, 1)] == pytest.approx([-0.5] * 3, abs=1e-6)


@pytest.mark.parametrize("tension", [30.0, 60.0, 5e3])
def test_rest_length_matches_elastic_catenary(tension):
    rope = build_rope([[0, 0, 0], [10, 0, 0]])
    weight, stiffness = GRAVITY * rope.mass / 10, rope.breaking_force[0] / 0.02

    def compute_span_error(length):
        horizontal = np.sqrt(tension**2 - (weight * length / 2) ** 2)
        arc = 2 * horizontal / weight * np.arcsinh(weight * length / 2 / horizontal)
        return horizontal * length / stiffness + arc - 10

    assert solve_form(rope, tension).web.rest_length[0] == pytest.approx(brentq(compute_span_error, 9, 12))


@pytest.mark.parametrize("self_weight", [True, False])
@pytest.mark.parametrize("cell_count", [10, 22])
def test_hypar_has_exact_mesh_forces_and_scalloped_edges(cell_count, self_weight):
    sketch = build_hypar(cell_count)
    is_edge, mesh_force = sketch.diameter > 0.02, 5e4 / cell_count
    force = np.where(is_edge, 5e4, mesh_force)
    form = solve_form(sketch, force, self_weight=self_weight)
    assert form.tension[~is_edge] == pytest.approx(mesh_force)
    assert compute_rope_means(form, sketch.curve)[sketch.curve] == pytest.approx(force)
    assert (form.web.chord > 0.2 * sketch.chord).all()
    # A circular arc under the mesh's total pull.
    angle = np.arcsin((cell_count - 1) * mesh_force / 2 / 5e4)
    scallop = 5 - np.abs(form.web.nodes[sketch.threads[is_edge], :2]).max(axis=2).min()
    assert 5 * np.tan(angle / 2) < scallop < 1.5 * 5 * np.tan(angle / 2)
    assert np.array_equal(form.web.nodes[sketch.anchors], sketch.nodes[sketch.anchors])
    assert_load_test_reproduces(form, self_weight)


def test_form_is_independent_of_curves_and_position():
    force, offset = np.where(IS_EDGE, 5e4, 5e3), np.array([7e5, 5e6, 300])
    lines = replace(HYPAR, curve=np.arange(len(force)), nodes=HYPAR.nodes + offset)
    assert solve_form(lines, force).web.nodes - offset == pytest.approx(
        solve_form(HYPAR, force).web.nodes, abs=1e-5
    )


def test_rope_drawn_in_pieces_keeps_node_spacing():
    parameters = np.array([0, 0.1, 0.15, 0.5, 0.9, 1])
    rope = build_rope(np.outer(parameters, [10, 0, 6]))
    form, whole = solve_form(rope, 3e3), solve_form(build_rope(rope.nodes[[0, -1]]), 3e3)
    assert form.web.chord == pytest.approx(rope.chord, rel=0.01)
    assert form.web.length == pytest.approx(whole.web.length, rel=1e-5)
    assert_load_test_reproduces(form)


@pytest.mark.parametrize("seed", range(12))
def test_load_test_reproduces_random_forms(seed):
    """Rough sketches, with targets from taut to barely above the weight, and a nonlinear material."""
    rng = np.random.default_rng(seed)
    sketch = (build_hypar, build_saddle)[seed % 2](int(rng.integers(4, 10)))
    sketch = sketch.with_material((get_material("steel"), get_material("nylon"), STIFFENING)[seed % 3])
    sketch = sketch.with_nodes_at(
        sketch.nodes + rng.normal(0, 0.1, sketch.nodes.shape) * ~sketch.anchors[:, None]
    )
    target = 10 ** rng.uniform(1.8, 3.3) * rng.uniform(0.8, 1.25, sketch.curve.max() + 1)[sketch.curve]
    target *= np.where(sketch.diameter > 0.02, 12, 1)
    is_force = (np.full(len(target), True), np.full(len(target), False), sketch.diameter < 0.02)[seed // 4]
    form = solve_form(sketch, target * is_force, target)
    expected = np.where(is_force, target, target * form.web.chord)
    assert compute_rope_means(form, sketch.curve) == pytest.approx(
        compute_rope_means(replace(form, tension=expected), sketch.curve)
    )
    assert_load_test_reproduces(form)


@pytest.mark.parametrize("foot_offset", [0, 0.3])
@pytest.mark.parametrize("piece_count", [1, 3])
def test_mast_keeps_length_and_carries_reactions(foot_offset, piece_count):
    sketch = build_mast(foot_offset, piece_count)
    form = solve_form(sketch, np.where(sketch.diameter > 0.014, 1e3, 300))
    assert form.web.chord[sketch.is_strut] == pytest.approx(sketch.chord[sketch.is_strut], rel=1e-8)
    cables = form.web.with_only_threads(~sketch.is_strut).with_anchors(sketch.anchors | (sketch.degree > 4))
    [case] = run_load_test(cables, Simulation(test="load")).cases
    [top] = np.flatnonzero(sketch.degree > 4)
    axis = (form.web.nodes[top] - [foot_offset, 0, 0]) / sketch.chord[sketch.is_strut].sum()
    half_weight = np.array([0, 0, GRAVITY * sketch.thread_mass[sketch.is_strut].sum() / 2])
    middle_force = -form.tension[-1] - half_weight @ axis
    assert case.state.reactions[top] + half_weight == pytest.approx(middle_force * axis, abs=1)
    assert_load_test_reproduces(form)
    assert axis[2] > 0.95


def test_loose_end_follows_its_node_and_adds_weight():
    sketch = HYPAR.with_added_nodes(HYPAR.nodes[[12]] - [0, 0, 1]).with_added_threads(
        np.array([[12, 121]]), 0.1
    )
    form = solve_form(sketch, np.where(sketch.diameter > 0.02, 5e4, 5e3))
    assert form.web.nodes[12] - form.web.nodes[121] == pytest.approx([0, 0, 1])
    assert (form.is_stressed[-1], form.web.rest_length[-1]) == (False, sketch.rest_length[-1])
    assert_load_test_reproduces(form)


@pytest.mark.parametrize(
    ("sketch", "targets", "message"),
    [
        (HYPAR, {"force": 5e3}, r"threads \d+, .* would shrink to a point"),
        (HYPAR, {"force": np.where(IS_EDGE, 1.5e4, 5e3)}, "The targets are impossible"),
        (HYPAR, {"force": np.where(IS_EDGE, 50, 5)}, "too low to carry the self-weight"),
        (HYPAR, {"force_density": 2}, "too low to carry the self-weight"),
        (HYPAR, {"force": 6e4}, "would break threads 10, .* breaks at 58905 N"),
        (HYPAR, {"force_density": 1e6}, "would break threads"),
        (HYPAR, {"force": 5e3 * IS_EDGE}, "no target for threads 10, 11"),
        (build_rope([[0, 0, 0], [10, 0, 0]]), {"force": 25}, "thread 0 is too low"),
        (build_mast(0.5), {"force_density": 700}, "strut"),
        (tangle(50, 0), {"force": 1}, "diameter and material"),
    ],
)
def test_form_finding_names_impossible_target(sketch, targets, message):
    with pytest.raises(InputError, match=message):
        solve_form(sketch, **targets)


def test_form_finding_stops_when_progress_raises():
    def cancel(*_):
        raise Cancelled("stopped")

    with pytest.raises(Cancelled):
        solve_form(HYPAR, force_density=1e3, progress=cancel)
