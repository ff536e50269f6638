from dataclasses import replace

import numpy as np
import pytest

from webcore.errors import InputError
from webcore.materials import Material
from webcore.web import Web, WebDocument, require_no_struts
from webcore.web.struts import compute_buckling_length, compute_buckling_load, find_strut_members

STEEL = Material(name="test steel", strain=(0, 0.002), stress=(0, 400e6), density=8000)


def build_mast(heights=(0, 4)):
    """A mast through `heights`, and then two guys from its top."""
    count = len(heights)
    nodes = [[0, 0, height] for height in heights] + [[3, 0, 0], [-3, 0, 0]]
    threads = [[node, node + 1] for node in range(count - 1)] + [[count - 1, count], [count - 1, count + 1]]
    web = Web.build(nodes, threads, diameter=0.1, materials=(STEEL,), anchors=[0, count, count + 1])
    return web.with_struts(range(count - 1), "5mm")


def test_tube_has_area_mass_and_euler_load_of_annulus():
    web = build_mast()
    area, moment = np.pi / 4 * (0.1**2 - 0.09**2), np.pi / 64 * (0.1**4 - 0.09**4)
    assert web.area == pytest.approx([area, np.pi / 400, np.pi / 400])
    assert web.thread_mass[0] == pytest.approx(8000 * area * 4)
    assert compute_buckling_load(web) == pytest.approx([np.pi**2 * 200e9 * moment / 16])


def test_buckling_load_uses_tangent_modulus_past_yield():
    yielding = Material(name="yielding", strain=(0, 0.001, 0.1), stress=(0, 200e6, 210e6), density=8000)
    web = build_mast((0, 1)).with_material(yielding)
    assert compute_buckling_load(web) == pytest.approx([200e6 * web.area[0]])


def test_collinear_struts_form_one_member_with_full_buckling_length():
    web = build_mast((0, 1, 2.5, 4))
    members = find_strut_members(web)
    assert members.connectivity.tolist() == [[0, 3]]
    assert members.parameters == pytest.approx(np.array([[0, 0.25], [0.25, 0.625], [0.625, 1]]))
    braced = web.with_added_threads(np.array([[1, 4]]), 0.01)
    assert len(find_strut_members(braced).connectivity) == 2
    assert compute_buckling_length(braced) == pytest.approx([1, 3, 3])
    one_curve = replace(braced, curve=np.array([0, 0, 0, 1, 2, 3]))
    assert compute_buckling_length(one_curve) == pytest.approx([4, 4, 4])


def test_member_keeps_buckling_length_within_bent_curve():
    web = build_mast((0, 1, 2, 3, 4)).with_added_threads(np.array([[2, 5]]), 0.01)
    bow = np.outer([0, 0.0135, 0.018, 0.0135, 0, 0, 0], [1, 0, 0])
    web = replace(web.with_nodes_at(web.nodes + bow), curve=np.array([0, 0, 0, 0, 1, 2, 3]))
    assert compute_buckling_length(web) == pytest.approx([2] * 4, rel=1e-3)


def test_edits_carry_struts_and_wall_thickness():
    web = build_mast().with_added_threads(np.array([[0, 2]]), 0.01).with_only_threads(np.array([3, 0, 1]))
    assert web.is_strut.tolist() == [False, True, False]
    assert web.without_unused_nodes().wall_thickness.tolist() == [0, 0.005, 0]


def test_with_diameter_keeps_compressive_prestress_of_tube():
    web = build_mast().with_rest_length([4.001, 5, 5])
    resized = web.with_diameter(0.2)
    forces = [item.area[0] * (4 / item.rest_length[0] - 1) for item in (web, resized)]
    assert forces[1] == pytest.approx(forces[0])


@pytest.mark.parametrize(("struts", "wall_thickness"), [([3], 0), (["Mast"], 0), ([0], -1), ([0], [1, 2])])
def test_with_struts_refuses_invalid_arguments(struts, wall_thickness):
    with pytest.raises(InputError):
        build_mast().with_struts(struts, wall_thickness)


def test_document_has_version_2_only_with_struts():
    web = build_mast()
    document = WebDocument.model_validate_json(WebDocument.from_web(web).model_dump_json())
    assert document.version == 2
    assert document.to_web().wall_thickness.tolist() == [0.005, 0, 0]
    fields = WebDocument.from_web(web.with_struts([])).model_dump()
    assert fields["version"] == 1
    assert not {"struts", "wall_thickness"} & set(fields)


def test_require_no_struts_names_operation_and_struts():
    with pytest.raises(InputError, match="The search does not support struts, and this web has struts 0, 1"):
        require_no_struts(build_mast((0, 2, 4)), "The search")
