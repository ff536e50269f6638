import numpy as np
import pytest

from tests.io.webs import import_for_description
from webcore.operations.export import export_web
from webcore.operations.reading import read_web
from webcore.parameters.export import Export
from webcore.parameters.reading import ReadOptions

BLENDER_HEADER = "# Blender 4.2.1 LTS\n# www.blender.org\n"
Y_UP_ROPE = "v 1 2 3\nv 4 5 -6\nl 1 2\np 1\n"
Z_UP_NODES = np.array([(1, -3, 2), (4, 6, 5)])


def read_rope(header="", **options):
    return import_for_description({"rope.obj": header + Y_UP_ROPE}, units="m", **options)


def test_up_axis_rotates_nodes_and_file_anchors():
    web = read_rope(up_axis="y").web
    assert web.nodes == pytest.approx(Z_UP_NODES)
    assert web.anchors.tolist() == [True, False]


def test_up_axis_applies_after_scale():
    assert read_rope(up_axis="y", scale=(1, 10, 1)).web.nodes == pytest.approx(Z_UP_NODES * (1, 1, 10))


def test_anchor_points_use_rotated_coordinates():
    assert read_rope(up_axis="y", anchor_points=[(4, 6, 5)]).web.anchors.tolist() == [False, True]


@pytest.mark.parametrize("header", [BLENDER_HEADER, "# Blender v2.79 (sub 0) OBJ File: ''\n"])
def test_blender_file_defaults_to_y_up_with_note(header):
    imported = read_rope(header)
    assert imported.web.nodes == pytest.approx(Z_UP_NODES)
    assert any("--up-axis z" in note for note in imported.notes)


@pytest.mark.parametrize(("header", "up_axis"), [(BLENDER_HEADER, "z"), ("# for Blender\n", None)])
def test_z_up_file_is_not_rotated(header, up_axis):
    imported = read_rope(header, up_axis=up_axis)
    assert imported.web.nodes.tolist() == [[1, 2, 3], [4, 5, -6]]
    assert not any("Blender" in note for note in imported.notes)


@pytest.mark.parametrize("file_format", ["obj", "dxf", "compas", "3dm"])
def test_rotated_web_round_trips(file_format):
    files = export_web(read_rope(BLENDER_HEADER).web, Export(format=file_format)).files
    assert import_for_description(files).web.nodes == pytest.approx(Z_UP_NODES)


Y_UP_CEILING = "v -20 5 -20\nv 20 5 -20\nv 0 5 20\nf 1 2 3\n"
Z_UP_CEILING = "v -20 20 5\nv 20 20 5\nv 0 -20 5\nf 1 2 3\n"


@pytest.mark.parametrize(
    ("rope", "surface", "up_axis"),
    [
        (Y_UP_ROPE, Y_UP_CEILING, "y"),
        (BLENDER_HEADER + Y_UP_ROPE, BLENDER_HEADER + Y_UP_CEILING, None),
        (BLENDER_HEADER + Y_UP_ROPE, Z_UP_CEILING, None),
        ("v 1 -3 2\nv 4 6 5\nl 1 2\n", BLENDER_HEADER + Y_UP_CEILING, None),
    ],
)
def test_anchor_surface_is_rotated_by_its_own_up_axis(tmp_path, rope, surface, up_axis):
    (tmp_path / "rope.obj").write_text(rope)
    (tmp_path / "ceiling.obj").write_text(surface)
    options = ReadOptions(units="m", up_axis=up_axis)
    web = read_web(tmp_path / "rope.obj", options, anchor_surface=tmp_path / "ceiling.obj").web
    assert web.nodes[web.anchors] == pytest.approx(Z_UP_NODES[1:])
