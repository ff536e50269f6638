"""The conformance suite: every back end must pass these and the closed forms."""

from itertools import product

import numpy as np
import pytest

from webcore.errors import Cancelled, InputError
from webcore.generators.families import FAMILIES
from webcore.materials import BUILTIN_MATERIALS
from webcore.mechanics.batch import run_strain_tests
from webcore.mechanics.strain_test import state_at
from webcore.parameters.simulation import Simulation
from webcore.web import Web

CONVERGED = Simulation(accuracy="converged")


def build_tangles(count, thread_count=200, material="dragline"):
    return [
        FAMILIES["tangle"](thread_count, seed).with_material(BUILTIN_MATERIALS[material])
        for seed in range(count)
    ]


def compute_mean_errors(webs, device, simulation):
    """Return the mean relative errors of strength and toughness against the converged CPU result."""
    results = run_strain_tests(webs, simulation, device=device)
    assert {result.device for result in results} == {device}
    references = run_strain_tests(webs, simulation.model_copy(update={"accuracy": "converged"}), device="cpu")
    actual, expected = (
        np.array([(result.strength, result.toughness) for result in batch]) for batch in (results, references)
    )
    return np.abs(actual / expected - 1).mean(axis=0)


def get_path_bytes(result):
    names = "travel", "force", "broken_threads", "peak_tension", "greatest_strain"
    return [getattr(axis.tear, name).tobytes() for axis in result.axes for name in names]


def test_default_accuracy_meets_the_error_targets(device):
    assert (compute_mean_errors(build_tangles(6, 300), device, Simulation()) < [0.01, 0.02]).all()


@pytest.mark.parametrize("device", ["emulated", "cuda"], indirect=True)
@pytest.mark.parametrize("test", ["stretch", "grip", "shear"])
def test_converged_result_matches_the_cpu_in_each_test(device, test):
    simulation = Simulation(test=test, accuracy="converged")
    assert (compute_mean_errors(build_tangles(2, 100), device, simulation) < [0.01, 0.02]).all()


@pytest.mark.parametrize(
    ("device", "material"),
    # The emulator needs 20 s for each of the stiffest materials.
    [*product(["emulated"], ["nylon", "tpu", "dyneema"]), *product(["cuda"], BUILTIN_MATERIALS)],
    indirect=["device"],
)
def test_converged_result_matches_the_cpu_for_each_material(device, material):
    """A lattice is rigid. A stiff tangle's order of breaks is ill-conditioned on any device."""
    web = FAMILIES["lattice"](80, 0).with_material(BUILTIN_MATERIALS[material])
    web = web.with_diameter(web.diameter * np.random.default_rng(0).uniform(0.7, 1.4, len(web.threads)))
    assert (compute_mean_errors([web], device, CONVERGED) < [0.01, 0.02]).all()


def test_mixed_diameters_materials_and_pretension_match_the_converged_result(device):
    rng, webs = np.random.default_rng(0), []
    for web in build_tangles(4):
        count = len(web.threads)
        mixed = Web.build(
            web.nodes,
            web.threads,
            anchors=web.anchors,
            diameter=web.diameter * 2 ** rng.uniform(-1.5, 1.5, count),
            rest_length=web.rest_length * rng.uniform(0.95, 1.05, count),
            materials=(BUILTIN_MATERIALS["nylon"], BUILTIN_MATERIALS["dragline"]),
            material=rng.integers(2, size=count),
        )
        webs.append(mixed)
    assert (compute_mean_errors(webs, device, Simulation()) < [0.02, 0.04]).all()


def test_path_agrees_with_equilibrium_states(run_strain_test):
    (web,) = build_tangles(1)
    result = run_strain_test(web, CONVERGED)
    for index, axis in enumerate(result.axes):
        path = axis.tear
        assert (np.diff(path.travel) > -1e-12).all()
        assert len(set(path.broken_threads)) == len(path.broken_threads) > 10
        assert path.greatest_strain[path.broken_threads] == pytest.approx(web.materials[0].breaking_strain)
        final_energy = state_at(web, result, index, web.strain_limit).energy
        assert path.released + final_energy == pytest.approx(path.energy, rel=0.005)
        peak_state = state_at(web, result, index, path.travel_at_peak - 1e-9)
        assert np.abs(path.peak_tension - peak_state.tension).mean() < 0.005 * web.breaking_force.max()


def test_result_does_not_depend_on_the_rest_of_the_batch(device):
    webs = [*build_tangles(2, 60, "nylon"), *build_tangles(1, 350), *build_tangles(2, 100, "tpu")]
    together = run_strain_tests(webs, device=device, worker_count=2)
    for web, result in zip(webs, together, strict=True):
        assert get_path_bytes(result) == get_path_bytes(run_strain_tests([web], device=device)[0])


def test_progress_reaches_the_web_count(device):
    calls = []
    run_strain_tests(build_tangles(3, 60), device=device, progress=lambda *arguments: calls.append(arguments))
    assert (np.diff([done for _, done, _ in calls]) > -1e-9).all()
    assert calls[-1] == ("Simulating", pytest.approx(3), 3)


def test_cancellation_stops_the_batch(device):
    def cancel(stage, done, total):
        raise Cancelled("Stopped.")

    with pytest.raises(Cancelled):
        run_strain_tests(build_tangles(3, 60), device=device, progress=cancel)


def test_invalid_web_raises_its_input_error(device):
    with pytest.raises(InputError, match="no anchors"):
        run_strain_tests([web.with_anchors([]) for web in build_tangles(1, 60)], device=device)


def test_empty_batch_gives_no_results(device):
    assert run_strain_tests([], device=device) == []
