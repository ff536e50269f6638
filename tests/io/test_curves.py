import numpy as np
import pytest

from tests.io.webs import CORD
from webcore.errors import InputError
from webcore.operations.reading import web_from_curves
from webcore.parameters.reading import Curves

CROSS = [[(-100, 0, 0), (100, 0, 0)], [(5, 5, 5), (5, 5, 5)], [(0, -100, 0), (0, 100, 0)]]


def import_curves(curves=CROSS, materials=(), **fields):
    return web_from_curves(Curves(curves=curves, units="Centimeters", **fields), materials=materials).web


def test_threads_inherit_properties_and_index_of_source_curve():
    web = import_curves(diameter=[0.4, 1, "2 mm"], material=["nylon", "nylon", CORD.name], materials=[CORD])
    assert web.curve.tolist() == [0, 0, 2, 2]
    assert web.diameter == pytest.approx([0.004, 0.004, 0.002, 0.002])
    assert [web.materials[index].name for index in web.material] == ["nylon"] * 2 + [CORD.name] * 2
    assert (web.length, web.unit, web.anchor_rule, web.anchors.sum()) == (4, "cm", "ends", 4)


def test_pretension_sets_tension_or_strain_as_drawn():
    web = import_curves(diameter=["4mm"], material=["nylon"], pretension=["0.2 kN", None, "1,5 %"])
    strain = web.chord / web.rest_length - 1
    assert (web.materials[0].compute_stress(strain) * web.area)[:2] == pytest.approx(200)
    assert strain[2:] == pytest.approx(0.015)


def test_sampled_curve_keeps_arc_length_and_splits_at_t_junction():
    angles = np.linspace(0, np.pi, 60)
    arc = (100 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])).tolist()
    spoke = [(0, 0, 0), (0, 100, 0)]
    web = import_curves([arc, spoke], smooth=[True, False], lengths=[100 * np.pi, None], tolerance=0.02)
    assert web.length == pytest.approx(np.pi + 1, rel=1e-4)
    assert sorted(web.degree.tolist()) == [1, 1, 1, 2, 2, 3]


def test_curves_are_anchored_by_points_and_surface():
    wall = {"vertices": [(100, -9, -9), (100, 9, -9), (100, 9, 9), (100, -9, 9)], "faces": [[0, 1, 2, 3]]}
    web = import_curves(anchors=[(0, 100.5, 0)], anchor_surface=wall)
    assert web.nodes[web.anchors].tolist() == [[1, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"curves": []}, "empty"),
        ({"curves": [[(0, 0, 0)]]}, "fewer than two points"),
        ({"diameter": [1, 2]}, "one for each of the 3 curves"),
        ({"diameter": ["thick"]}, "'thick' is not a length"),
        ({"diameter": [-1]}, "above zero"),
        ({"material": ["rope"]}, "No material is named 'rope'"),
        ({"pretension": [100]}, "needs the threads' diameter and material"),
        ({"pretension": ["9kN"], "diameter": ["2mm"], "material": ["nylon"]}, "would break it"),
        ({"anchors": [(0, 130, 0)]}, r"\(0, 130, 0\) touches no thread: the nearest node is 30 cm away"),
        ({"curves": [[(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 0)]]}, "finds no anchors"),
    ],
)
def test_web_from_curves_rejects_invalid_input(fields, message):
    with pytest.raises(InputError, match=message):
        import_curves(**fields)
