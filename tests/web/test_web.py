import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from webcore.errors import InputError
from webcore.generators.families import FAMILIES
from webcore.materials import BUILTIN_MATERIALS
from webcore.mechanics.strain_test import run_strain_test
from webcore.web import Box, Web, WebDocument, apply_anchor_rule

V_SHAPE = ([[0, 0, 0], [1, 1, 0], [2, 0, 0]], [[0, 1], [1, 2]])


def test_web_arrays_are_read_only_copies():
    nodes = np.array(V_SHAPE[0], dtype=float)
    web = Web.build(nodes, V_SHAPE[1])
    nodes[0] = 9
    assert web.nodes[0].tolist() == [0, 0, 0]
    with pytest.raises(ValueError, match="read-only"):
        web.nodes[0] = 9


@pytest.mark.parametrize(
    ("nodes", "threads", "message"),
    [
        (V_SHAPE[0], [], "empty"),
        (V_SHAPE[0], [[0, 3]], "ends at node 3"),
        ([[0, 0, 0], [np.nan, 0, 0]], [[0, 1]], "Node 1 has nan for x"),
        ([[1, 1, 1], [1, 1, 1]], [[0, 1]], "no size"),
    ],
)
def test_build_names_the_error_in_invalid_graph(nodes, threads, message):
    with pytest.raises(InputError, match=message):
        Web.build(nodes, threads)


def test_with_nodes_at_keeps_box_and_rest_length_ratios():
    web = Web.build(*V_SHAPE, rest_length=[2, 1])
    scaled_web = web.with_nodes_at(web.nodes * 3)
    assert scaled_web.rest_length == pytest.approx([6, 3])
    assert scaled_web.box == web.box


def test_with_material_resets_strain_limit():
    web = Web.build(*V_SHAPE)
    assert web.strain_limit == pytest.approx(1 + 3 * 0.6725)
    assert web.with_material(BUILTIN_MATERIALS["nylon"]).strain_limit == pytest.approx(1.75)


@pytest.mark.parametrize(("thickness", "axes", "unit"), [(0.09, "xy", "N/m"), (0.11, "xyz", "Pa")])
def test_box_is_flat_below_thickness_ratio_of_one_tenth(thickness, axes, unit):
    box = Box.from_points(np.indices((2, 2, 2)).reshape(3, -1).T * [1, 0.8, thickness])
    assert (box.axes, box.strength_unit) == (axes, unit)


def test_strength_of_flat_web_is_invariant_under_tilt():
    sheet = FAMILIES["orb"](300, 0)
    horizontal_web = Web.build(sheet.nodes * [1, 1, 0], sheet.threads, anchors=sheet.anchors)
    tilted_web = Web.build(
        Rotation.from_euler("x", 30, degrees=True).apply(horizontal_web.nodes.copy()),
        horizontal_web.threads,
        anchors=horizontal_web.anchors,
    )
    assert tilted_web.box.size[:2] == pytest.approx(horizontal_web.box.size[:2])
    assert run_strain_test(tilted_web).strength == pytest.approx(
        run_strain_test(horizontal_web).strength, rel=0.02
    )


def test_anchor_rule_rejects_implausible_anchors():
    corners = np.vstack([np.zeros(3), np.eye(3)])
    tetrahedron = Web.build(corners, np.column_stack(np.triu_indices(4, 1)))
    with pytest.raises(InputError, match="finds no anchors"):
        apply_anchor_rule(tetrahedron, "ends")
    with pytest.raises(InputError, match="would pin 4 of 4"):
        apply_anchor_rule(tetrahedron, "sample")


def test_web_document_round_trips_every_field():
    materials = (BUILTIN_MATERIALS["nylon"], BUILTIN_MATERIALS["steel"])
    web = Web.build(
        *V_SHAPE,
        diameter=[1e-3, 2e-3],
        materials=materials,
        material=[1, 0],
        anchors=[0],
        unit="ft",
        curve_names=("a", "b"),
    )
    restored_web = WebDocument.model_validate_json(WebDocument.from_web(web).model_dump_json()).to_web()
    for name in Web.__dataclass_fields__:
        expected, actual = getattr(web, name), getattr(restored_web, name)
        assert np.array_equal(expected, actual) if isinstance(expected, np.ndarray) else expected == actual


def test_with_material_accepts_builtin_name():
    web = Web.build(*V_SHAPE)
    assert web.with_material("Nylon").materials == (BUILTIN_MATERIALS["nylon"],)
    with pytest.raises(InputError, match="No material is named 'wool'"):
        web.with_material("wool")


@pytest.mark.parametrize("lengths", ["8mm", ["8mm", 0.008], np.array(["0.8 cm", "8mm"])])
def test_length_fields_accept_quantities(lengths):
    web, expected = Web.build(*V_SHAPE), pytest.approx([0.008, 0.008])
    assert Web.build(*V_SHAPE, diameter=lengths).diameter == expected
    assert web.with_diameter(lengths).diameter == expected
    assert web.with_rest_length(lengths).rest_length == expected


@pytest.mark.parametrize("diameter", ["8", ["8", 0.008], "thick", "8kg", [[1], [1, 2]], object()])
def test_with_diameter_raises_input_error_for_invalid_quantity(diameter):
    with pytest.raises(InputError, match=r"^diameter: ") as error:
        Web.build(*V_SHAPE).with_diameter(diameter)
    assert error.value.field == "diameter"
