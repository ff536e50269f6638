import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import jn_zeros

from tests.mechanics.load_cases import (
    AREA,
    DIAMETER,
    NYLON,
    build_cable,
    build_grid,
    build_web,
    compute_axial_stiffness,
    run_cases,
    subdivide_threads,
)
from tests.mechanics.test_struts import METAL, MODULUS, build_guyed_mast, build_shallow_tripod
from webcore.errors import InputError
from webcore.materials import BUILTIN_MATERIALS, Material
from webcore.mechanics.modal import find_modes
from webcore.parameters.modal import ModalAnalysis
from webcore.units import GRAVITY
from webcore.web import Web

STRAIN = 0.01
TENSION = STRAIN * compute_axial_stiffness(NYLON)
WAVE_SPEED = np.sqrt(TENSION * (1 + STRAIN) / (NYLON.density * AREA))


def apply_prestrain(web):
    return web.with_rest_length(web.chord / (1 + STRAIN))


def compute_weightless_modes(web, count):
    return find_modes(web, ModalAnalysis(count=count, self_weight=False))


@pytest.mark.parametrize("piece_count", [1, 3, 40])
def test_taut_string_has_each_harmonic_twice(piece_count):
    modes = compute_weightless_modes(apply_prestrain(build_cable(piece_count=piece_count)), 8)
    assert modes.frequencies == pytest.approx(np.repeat([1, 2, 3, 4], 2) * WAVE_SPEED / 8, rel=1e-3)
    amplitude = np.linalg.norm(modes.shapes[0], axis=1)
    assert amplitude == pytest.approx(np.sin(np.pi * modes.positions[:, 0] / 4), abs=0.01)
    mass = NYLON.density * AREA * 4 / (1 + STRAIN)
    assert modes.effective_mass[:2].sum(axis=0) == pytest.approx(
        np.array([0, 8, 8]) / np.pi**2 * mass, rel=0.01, abs=1e-9
    )


def test_identical_ropes_repeat_their_frequency():
    nodes = [[x, y, 0] for y in range(7) for x in (0, 4)]
    web = apply_prestrain(build_web(nodes, np.arange(14).reshape(7, 2), list(range(14))))
    expected = np.array([1] * 14 + [2] * 2) * WAVE_SPEED / 8
    assert compute_weightless_modes(web, 16).frequencies == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("cell_count", [6, 20])
def test_flat_net_matches_closed_form_for_continuous_threads(cell_count):
    """A transverse wave with phase p in each thread needs 2 cos p = cos(i pi / n) + cos(j pi / n)."""
    cosines = np.cos(np.arange(1, cell_count) * np.pi / cell_count)
    phases = np.sort(np.arccos((cosines[:, None] + cosines) / 2), axis=None)[:10]
    modes = compute_weightless_modes(apply_prestrain(build_grid(cell_count)), 10)
    assert modes.frequencies == pytest.approx(phases * cell_count / 4 * WAVE_SPEED / (2 * np.pi), rel=5e-3)


def test_hanging_chain_has_bessel_frequencies():
    web = build_web([[0, 0, 0], [0, 0, -5]], [[0, 1]], [0], BUILTIN_MATERIALS["steel"])
    expected = np.repeat(jn_zeros(0, 2), 2) / 2 * np.sqrt(GRAVITY / 5) / (2 * np.pi)
    assert find_modes(web, ModalAnalysis(count=4)).frequencies == pytest.approx(expected, rel=5e-3)


@pytest.mark.parametrize("piece_count", [1, 40])
def test_short_loose_end_leaves_lowest_frequency_of_rope(piece_count):
    nodes, threads = [[-2, 0, 0], [0, 0, 0], [2, 0, 0], [0, 0, -0.01]], [[0, 1], [1, 2], [1, 3]]
    bare, with_loose_end = (
        find_modes(subdivide_threads(build_web(nodes, part, [0, 2]), piece_count), ModalAnalysis(count=6))
        for part in (threads[:2], threads)
    )
    assert with_loose_end.frequencies[0] == pytest.approx(bare.frequencies[0], rel=5e-3)


@pytest.mark.parametrize("length", [0.002, 0.02])
@pytest.mark.parametrize("piece_count", [1, 5])
def test_loose_end_on_heavy_cable_has_bessel_frequency(length, piece_count):
    nodes = [[-2, 0, 0], [0, 0, 0], [2, 0, 0], [0, length, 0]]
    web = build_web(
        nodes, [[0, 1], [1, 2], [3, 1]], [0, 2], BUILTIN_MATERIALS["steel"], diameter=[0.05, 0.05, 0.002]
    )
    web = subdivide_threads(web.with_rest_length(web.chord * [0.998, 0.998, 1]), piece_count)
    expected = jn_zeros(0, 1)[0] / 2 * np.sqrt(GRAVITY / length) / (2 * np.pi)
    assert find_modes(web, ModalAnalysis(count=2)).frequencies == pytest.approx([expected] * 2, rel=5e-3)


def test_sagging_cable_matches_irvine_theory():
    steel = BUILTIN_MATERIALS["steel"]
    web = build_cable(steel, 1, 100.0, 100.0)
    horizontal = -run_cases(web).cases[0].state.reactions[0, 0]
    line_density = steel.density * AREA
    parameter = (line_density * GRAVITY * 100 / horizontal) ** 2 * compute_axial_stiffness(steel) / horizontal
    half_phase = brentq(lambda x: np.tan(x) - x + 4 * x**3 / parameter, np.pi / 2 + 1e-6, 1.5 * np.pi - 1e-6)
    expected = np.sort([1, 2 * half_phase / np.pi, 2, 2]) * np.sqrt(horizontal / line_density) / 200
    assert find_modes(web, ModalAnalysis(count=4)).frequencies == pytest.approx(expected, rel=5e-3)


@pytest.mark.parametrize("seed", range(3))
def test_frequencies_are_independent_of_piece_count(seed):
    rng = np.random.default_rng(seed)
    web = build_grid(3)
    web = web.with_nodes_at(web.nodes + rng.normal(0, 0.1, web.nodes.shape) * [1, 1, 0.2])
    web = web.with_diameter(rng.uniform(4e-3, 9e-3, len(web.threads)))
    whole, divided = (find_modes(item, ModalAnalysis()) for item in (web, subdivide_threads(web, 20)))
    assert whole.frequencies == pytest.approx(divided.frequencies, rel=5e-3)


@pytest.mark.parametrize("offset", [0.03, 0.1, 0.3, 1])
def test_steep_slack_rope_matches_rope_drawn_in_many_pieces(offset):
    web = build_web([[0, 0, 0], [offset, 0, 2]], [[0, 1]], [0, 1], rest_length=1.08 * np.hypot(offset, 2))
    whole, divided = (find_modes(item, ModalAnalysis(count=2)) for item in (web, subdivide_threads(web, 800)))
    assert whole.frequencies == pytest.approx(divided.frequencies, rel=5e-3)


def test_slack_web_is_refused():
    with pytest.raises(InputError, match="slack: 100% of its mass"):
        compute_weightless_modes(build_grid(4), 3)


def test_slack_loose_end_adds_mass_but_no_zero_frequency():
    web = apply_prestrain(build_cable())
    tagged = web.with_added_nodes(np.array([[2, 0.2, 0]])).with_added_threads(np.array([[1, 3]]), DIAMETER)
    modes = compute_weightless_modes(tagged, 1)
    assert modes.slack_threads.tolist() == [False, False, True]
    assert modes.frequencies[0] == pytest.approx(WAVE_SPEED / 8 / (1 + 0.2 / 4), rel=5e-3)


def test_web_that_loses_its_prestress_is_refused():
    web = apply_prestrain(build_web([[0, 0, 0], [2, 1, 0], [4, 0, 0]], [[0, 1], [1, 2]], [0, 2]))
    with pytest.raises(InputError, match="cannot hold its prestress"):
        find_modes(web, ModalAnalysis())


@pytest.mark.parametrize("name", ["taut_string_modes", "closed_form_flat_net_modes"])
def test_peer_benchmark_frequencies(shared, name):
    """The benchmarks lump their mass on nodes, so the net's values are converted to continuous threads."""
    model = json.loads((shared / f"peers/benchmarks/{name}.json").read_bytes())
    expected = np.array(list(model["expected"]["frequencies"].values()))
    rest_length, rigidity = model["rest_length"][0], model["axial_stiffness"][0]
    is_net = "net" in name
    thread_mass = max(model["node_mass"]) / (1 + is_net)
    material = Material(
        name="peer", strain=(0, 1), stress=(0, rigidity / AREA), density=thread_mass / (AREA * rest_length)
    )
    web = build_web(model["nodes"], model["edges"], model["fixed"], material, rest_length=rest_length)
    if is_net:
        scale = np.sqrt(rigidity * (1 / rest_length - 1 / web.chord[0]) / thread_mass) / np.pi
        expected = scale * np.arcsin(expected / scale)
    assert compute_weightless_modes(web, len(expected)).frequencies == pytest.approx(expected, rel=5e-3)


@pytest.mark.parametrize("piece_count", [1, 3])
def test_guyed_mast_sways_as_rigid_bar_on_springs(piece_count):
    """Four nearly massless horizontal guys hold the top of a pinned mast."""
    nodes = [[0, 0, 0], [0, 0, 3], [4, 0, 3], [-4, 0, 3], [0, 4, 3], [0, -4, 3]]
    guy = NYLON.model_copy(update={"density": 1e-3})
    web = Web.build(
        nodes,
        [[0, 1], [1, 2], [1, 3], [1, 4], [1, 5]],
        anchors=[0, 2, 3, 4, 5],
        materials=(BUILTIN_MATERIALS["steel-wire"], guy),
        material=[0, 1, 1, 1, 1],
        diameter=[0.05] + [DIAMETER] * 4,
        rest_length=[3] + [4 / (1 + STRAIN)] * 4,
    )
    spring = 2 * compute_axial_stiffness(NYLON) * (1 + STRAIN) / 4 + 2 * TENSION / 4
    expected = np.sqrt(spring / (web.thread_mass[0] / 3)) / (2 * np.pi)
    web = subdivide_threads(web, piece_count).with_struts(range(piece_count))
    assert compute_weightless_modes(web, 2).frequencies == pytest.approx([expected] * 2, rel=2e-3)


@pytest.mark.parametrize("piece_count", [1, 3])
def test_hanging_strut_swings_as_compound_pendulum(piece_count):
    rod = Web.build([[0, 0, 0], [0, 0, -2]], [[0, 1]], diameter=0.05, anchors=[0])
    rod = subdivide_threads(rod.with_material("structural-steel"), piece_count).with_struts(
        range(piece_count)
    )
    expected = np.sqrt(1.5 * GRAVITY / 2) / (2 * np.pi)
    assert find_modes(rod, ModalAnalysis(count=2)).frequencies == pytest.approx([expected] * 2, rel=1e-3)


def test_mast_guyed_at_half_height_sways_as_rigid_bar_on_rotational_spring():
    """The guys are nearly rigid and massless. The spring gives two equal bars their Euler load."""
    web = build_guyed_mast((0, 2, 4), guy_node=1, prestrain=1e-6).with_diameter([0.06] * 5)
    web = replace(web, materials=(METAL, METAL.model_copy(update={"density": 1e-3})))
    rigidity, mass = MODULUS * web.second_moment_of_area[0], web.thread_mass[0]
    spring, inertia = (np.pi / 2) ** 2 * rigidity / 4, mass * 2**2 / 3
    frequencies = compute_weightless_modes(web, 2).frequencies
    assert frequencies == pytest.approx([np.sqrt(spring / inertia) / (2 * np.pi)] * 2, rel=5e-3)
    beam_frequency = (1.5059 / 2) ** 2 * np.sqrt(rigidity / (mass / 2)) / (2 * np.pi)
    assert frequencies[0] / beam_frequency == pytest.approx(0.85, abs=0.01)


@pytest.mark.parametrize("prestrain", [0, -0.002])
def test_weightless_mast_on_guys_without_prestress_is_refused(prestrain):
    with pytest.raises(InputError, match="slack"):
        compute_weightless_modes(build_guyed_mast(prestrain=prestrain), 2)


def test_weightless_tripod_vibrates_on_axial_stiffness_of_its_struts():
    web = build_shallow_tripod()[0]
    stiffness = 3 * MODULUS * web.area[0] * 0.1**2 / web.chord[0] ** 3
    expected = np.sqrt(stiffness / web.thread_mass[0]) / (2 * np.pi)
    assert compute_weightless_modes(web, 1).frequencies == pytest.approx([expected], rel=1e-3)
