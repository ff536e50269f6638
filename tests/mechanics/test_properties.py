"""Invariants of the strain tests. Failure paths are chaotic, so their metrics get the stated tolerances."""

from dataclasses import replace

import numpy as np
import pytest

from webcore.errors import Cancelled, SolveError
from webcore.generators.families import FAMILIES
from webcore.materials import BUILTIN_MATERIALS
from webcore.mechanics import statics
from webcore.mechanics.backends.cpu import driver
from webcore.mechanics.strain_test import run_strain_test, state_at
from webcore.parameters.simulation import Simulation
from webcore.web import Web

CONVERGED = Simulation(accuracy="converged")


@pytest.fixture(params=[("tangle", 11), ("tangle", 12), ("tent", 13)], ids=str)
def web(request):
    family, seed = request.param
    return FAMILIES[family](500, seed)


def rebuild_web(web, nodes, threads=None, anchors=None, **fields):
    return Web.build(
        nodes,
        web.threads if threads is None else threads,
        anchors=web.anchors if anchors is None else anchors,
        **fields,
    )


def assert_results_match(web, other, stress_ratio=1.0):
    expected, actual = run_strain_test(web), run_strain_test(other)
    assert actual.stiffness == pytest.approx(stress_ratio * expected.stiffness, rel=0.01)
    assert actual.strength == pytest.approx(stress_ratio * expected.strength, rel=0.02)
    assert actual.toughness == pytest.approx(stress_ratio * expected.toughness, rel=0.04)


def test_results_are_invariant_under_renumbering(web):
    rng = np.random.default_rng(0)
    order = rng.permutation(len(web.nodes))
    threads = rng.permuted(rng.permutation(np.argsort(order)[web.threads]), axis=1)
    assert_results_match(
        rebuild_web(web, web.nodes), rebuild_web(web, web.nodes[order], threads, web.anchors[order])
    )


def test_results_are_invariant_under_translation(web):
    assert_results_match(
        rebuild_web(web, web.nodes), rebuild_web(web, web.nodes + np.array([4e5, -5e6, 300]))
    )


def test_results_are_invariant_under_length_scaling(web):
    assert_results_match(
        rebuild_web(web, web.nodes), rebuild_web(web, web.nodes * 1000, diameter=web.diameter * 1000)
    )


def test_results_are_invariant_under_thread_splitting(web):
    fractions = np.random.default_rng(1).uniform(0.1, 0.9, (len(web.threads), 1))
    start_nodes, end_nodes = web.threads.T
    inner_nodes = len(web.nodes) + np.arange(len(start_nodes))
    nodes = np.vstack(
        [web.nodes, fractions * web.nodes[start_nodes] + (1 - fractions) * web.nodes[end_nodes]]
    )
    threads = np.vstack(
        [np.column_stack([start_nodes, inner_nodes]), np.column_stack([inner_nodes, end_nodes])]
    )
    assert_results_match(
        rebuild_web(web, web.nodes), rebuild_web(web, nodes, threads, np.flatnonzero(web.anchors))
    )


def test_forces_scale_with_area(web):
    assert_results_match(web, web.with_diameter(3 * web.diameter), 9)


def test_results_are_identical_for_any_worker_count(web):
    serial, parallel = run_strain_test(web), run_strain_test(web, worker_count=3)
    assert (serial.strength, serial.toughness) == (parallel.strength, parallel.toughness)


@pytest.mark.parametrize("material", ["dragline", "nylon", "steel", "tpu"])
def test_reactions_balance_and_match_path_force(web, material):
    web = web.with_material(BUILTIN_MATERIALS[material])
    result = run_strain_test(web)
    path = result.axes[0].tear
    strain = 0.9 * path.break_travel[0]
    state = state_at(web, result, 0, strain)
    assert (state.tension >= 0).all()
    assert np.abs(state.reactions.sum(axis=0)).max() < 1e-3 * np.abs(state.reactions).sum()
    force = state.reactions[:, 0] @ web.box.to_local(web.nodes)[:, 0] / web.box.size[0]
    assert force == pytest.approx(np.interp(strain, path.travel, path.force), rel=0.02)


@pytest.mark.parametrize(("accuracy", "tolerance"), [("default", 0.025), ("converged", 0.005)])
def test_work_equals_released_plus_stored_energy(web, accuracy, tolerance):
    result = run_strain_test(web, Simulation(accuracy=accuracy))
    for axis_index, axis in enumerate(result.axes):
        stored_energy = state_at(web, result, axis_index, web.strain_limit).energy
        assert axis.tear.released + stored_energy == pytest.approx(axis.tear.energy, rel=tolerance)


def test_failure_path_is_monotonic_and_breaks_each_thread_once(web):
    for axis in run_strain_test(web).axes:
        assert (np.diff(axis.tear.travel) > -1e-12).all()
        assert len(set(axis.tear.broken_threads)) == len(axis.tear.broken_threads) > 10
        assert (axis.tear.peak_tension <= web.breaking_force * (1 + 1e-9)).all()


def test_default_accuracy_matches_converged_with_mixed_diameters_and_pretension(web):
    rng = np.random.default_rng(2)
    web = web.with_diameter(web.diameter * 2 ** rng.uniform(-1.5, 1.5, len(web.threads)))
    web = web.with_rest_length(web.rest_length * rng.uniform(0.95, 1.05, len(web.threads)))
    default, converged = run_strain_test(web), run_strain_test(web, CONVERGED)
    assert default.strength == pytest.approx(converged.strength, rel=0.02)
    assert default.toughness == pytest.approx(converged.toughness, rel=0.04)


@pytest.mark.parametrize("worker_count", [1, 3])
def test_cancellation_stops_solve(worker_count):
    completed_fractions = []

    def cancel_on_progress(stage, done, total):
        completed_fractions.append(done / total)
        if done > 0:
            raise Cancelled("Stopped.")

    with pytest.raises(Cancelled):
        run_strain_test(FAMILIES["tangle"](3000, 0), progress=cancel_on_progress, worker_count=worker_count)
    assert max(completed_fractions) < 0.5


def test_results_are_preserved_across_short_kernel_calls(web, monkeypatch):
    uninterrupted = run_strain_test(web)
    monkeypatch.setattr(driver, "THREAD_UPDATES_PER_CALL", 1000)
    interrupted = run_strain_test(web)
    assert interrupted.strength == pytest.approx(uninterrupted.strength, rel=0.02)
    assert interrupted.toughness == pytest.approx(uninterrupted.toughness, rel=0.04)


def test_unconverged_solve_raises_error(web, monkeypatch):
    monkeypatch.setattr(statics, "MAX_EVALUATIONS", 1000)
    stretched = replace(web, rest_length=web.rest_length * 0.7)
    with pytest.raises(SolveError, match="did not converge"):
        statics.solve_equilibrium(stretched, web.anchors, web.nodes, tolerance=1e-30)
