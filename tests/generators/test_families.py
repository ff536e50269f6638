from typing import get_args

import numpy as np
import pytest
from pydantic import ValidationError

from webcore.generators.families import FAMILIES, FLAT_FAMILIES
from webcore.generators.grids import generate_cable_net, generate_lattice
from webcore.generators.linking import MAX_NEIGHBORS, link_points
from webcore.generators.tangles import generate_tent, tangle
from webcore.mechanics.strain_test import run_strain_test
from webcore.operations.generation import generate
from webcore.parameters.generation import Family, Generation


@pytest.mark.parametrize("family", get_args(Family))
@pytest.mark.parametrize("thread_count", [400, 3000])
def test_generate_gives_valid_web_of_requested_size(family, thread_count):
    for seed in range(4):
        web = generate(Generation(family=family, threads=thread_count, seed=seed, size="2m"))
        assert len(web.threads) == pytest.approx(thread_count, rel=0.3 if family == "lattice" else 0.15)
        assert max(web.box.size) == pytest.approx(2)
        assert web.box.is_flat == (family in FLAT_FAMILIES)
        assert web.degree.min() >= 1
        assert len(np.unique(np.sort(web.threads), axis=0)) == len(web.threads)
        assert web.anchors[web.degree == 1].all() or family == "funnel"
        assert set(web.label_connected_components()[web.anchors]) == set(web.label_connected_components())


@pytest.mark.parametrize("family", FAMILIES)
def test_family_is_deterministic_and_carries_load_on_every_axis(family):
    first, repeat, other = (FAMILIES[family](200, seed) for seed in (3, 3, 4))
    assert np.array_equal(first.nodes, repeat.nodes) and np.array_equal(first.threads, repeat.threads)
    assert not np.array_equal(first.nodes, other.nodes)
    assert min(axis.strength for axis in run_strain_test(first).axes) > 0


@pytest.mark.parametrize("family", FAMILIES)
def test_family_has_anchors_at_minimum_size(family):
    assert all(FAMILIES[family](50, seed).anchors.any() for seed in range(30))


@pytest.mark.parametrize("generator", [tangle, generate_tent])
@pytest.mark.parametrize("thread_count", [800, 6000])
def test_tangle_and_tent_degrees_match_paper(generator, thread_count):
    webs = [generator(thread_count, seed) for seed in range(4)]
    assert np.mean([web.degree.mean() for web in webs]) == pytest.approx(3, abs=0.3)
    assert max(web.degree.max() for web in webs) == 5


def test_tent_has_denser_layer_than_tangle():
    def compute_peak_density_ratio(web):
        counts = np.histogram(web.nodes[~web.anchors, 2], 8, (0, web.box.size[2]))[0]
        return counts.max() / counts.mean()

    tents, tangles = (
        [compute_peak_density_ratio(generator(3000, seed)) for seed in range(5)]
        for generator in (generate_tent, tangle)
    )
    assert np.median(tents) > 2 > np.median(tangles)


def test_link_points_links_nearest_first_without_noise():
    points = np.cumsum(1.1 ** np.arange(30))[:, None] * [1, 0, 0]
    threads = link_points(points, 3.0, 0.0, np.random.default_rng(0))
    assert {(index, index + 1) for index in range(3)} & set(map(tuple, threads)) >= {(0, 1), (1, 2)}
    assert np.bincount(threads.ravel()).max() <= MAX_NEIGHBORS


@pytest.mark.parametrize(
    ("pattern", "degree"), [("cubic", 6), ("body-centred", 8), ("octet", 12), ("diamond", 4)]
)
def test_lattice_degree_matches_coordination_number(pattern, degree):
    web = generate_lattice(1000, pattern=pattern)
    assert set(web.degree[~web.anchors]) == {degree}


@pytest.mark.parametrize(("pattern", "degree"), [("square", 4), ("diagonal", 4), ("triangular", 6)])
def test_cable_net_curves_run_between_anchors(pattern, degree):
    web = generate_cable_net(400, pattern=pattern)
    assert set(web.degree[~web.anchors]) == {degree}
    for cable in np.unique(web.curve):
        ends = web.with_only_threads(web.curve == cable).degree == 1
        assert ends.sum() == 2 and web.anchors[ends].all()


def test_generate_applies_material_and_diameter():
    web = generate(Generation(family="cable-net", threads=50, material="nylon", diameter="4mm"))
    assert [web.materials[index].name for index in set(web.material)] == ["nylon"]
    assert web.diameter == pytest.approx(0.004)


def test_generation_rejects_pattern_of_other_family():
    with pytest.raises(ValidationError, match="not a pattern of the lattice family"):
        Generation(family="lattice", pattern="square")
