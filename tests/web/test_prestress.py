"""`Web.with_diameter` keeps prestress forces, and changes no other rest length."""

import numpy as np
import pytest

from webcore.generators import edits
from webcore.materials import BUILTIN_MATERIALS
from webcore.mechanics.loading.solver import compute_prestress
from webcore.web import Web

NODES, THREADS = [[0, 0, 0], [2, 0, 0]], [[0, 1]] * 4
REST_LENGTHS = [1.998, 1.995, 2.0, 2.3]


def build_ropes(**section):
    return Web.build(NODES, THREADS, rest_length=REST_LENGTHS, anchors=[0, 1], **section)


@pytest.mark.parametrize("name", ["steel", "nylon", "dragline"])
@pytest.mark.parametrize("diameter", [7e-3, 32e-3])
def test_with_diameter_keeps_prestress_forces_of_mixed_materials(name, diameter):
    web = build_ropes(
        diameter=10e-3, materials=(BUILTIN_MATERIALS[name], BUILTIN_MATERIALS["tpu"]), material=[0, 1, 0, 0]
    )
    resized = web.with_diameter(diameter)
    assert (compute_prestress(web)[:2] > 0).all()
    assert compute_prestress(resized) == pytest.approx(compute_prestress(web), rel=1e-9)
    assert resized.rest_length[2:].tolist() == REST_LENGTHS[2:]
    assert resized.with_diameter(10e-3).rest_length == pytest.approx(REST_LENGTHS, rel=1e-12)


def test_with_diameter_keeps_a_force_above_the_breaking_force():
    web = build_ropes(diameter=24e-3, materials=(BUILTIN_MATERIALS["steel"],))
    resized = web.with_diameter(4e-3)
    assert compute_prestress(resized) == pytest.approx(compute_prestress(web))
    assert (compute_prestress(resized) > resized.breaking_force)[:2].all()


@pytest.mark.parametrize("section", [{"materials": (BUILTIN_MATERIALS["steel"],)}, {"diameter": 1e-3}])
def test_with_diameter_keeps_strains_if_the_section_was_assumed(section):
    assert build_ropes(**section).with_diameter(10e-3).rest_length.tolist() == REST_LENGTHS


def test_mass_scaling_is_exact_with_prestress():
    web = build_ropes(diameter=10e-3, materials=(BUILTIN_MATERIALS["nylon"],))
    scaled = edits.scale_to_mass(web, web.mass / 2)
    assert scaled.mass == pytest.approx(web.mass / 2, rel=1e-12)
    assert np.array_equal(scaled.rest_length, web.rest_length)
