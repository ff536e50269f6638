import numpy as np
import pytest

from tests.io.webs import get_node_and_thread_counts, import_for_description
from webcore.errors import InputError

VERTICES = "v 0 0 0\nv 3 0 0\nv 3 4 0\n"
QUARTER_CIRCLE = f"v 1 0 0\nv 1 1 0 {0.5**0.5}\nv 0 1 0\ncstype rat bspline\ndeg 2\n"


@pytest.mark.parametrize(
    "body",
    [
        "l 1 2 3",
        "l 1 2\r\nl 2 3 # comment",
        "l -3 -2 -1\nv 9 9 9",
        "vt 0\nvt 1\nl 1/1 2/2 3/1",
        "l 1 2 \\\n 3",
        "cstype bspline\ndeg 1\ncurv 0 7 1 2 3\nparm u 0 0 \\\n3 7 7\nend",
    ],
)
def test_obj_reader_parses_polyline_variants(body):
    imported = import_for_description({"web.obj": VERTICES + body})
    assert (get_node_and_thread_counts(imported), imported.info.length, imported.info.units) == (
        (3, 2),
        pytest.approx(7),
        None,
    )


@pytest.mark.parametrize(
    ("text", "length"),
    [
        (QUARTER_CIRCLE + "curv 0 1 1 2 3\nparm u 0 0 0 1 1 1\nend", np.pi / 2),
        (QUARTER_CIRCLE + "curv 0 0.5 -3 -2 -1\nparm u 0 0 0 1 1 1\nend", np.pi / 4),
        (QUARTER_CIRCLE.replace("bspline", "bezier") + "curv 0 1 1 2 3\nparm u 0 1\nend", np.pi / 2),
    ],
)
def test_obj_reader_preserves_free_form_curve_length(text, length):
    assert import_for_description({"web.obj": text}).info.length == pytest.approx(length, rel=1e-7)


def test_obj_reader_parses_groups_anchor_points_and_unit_comment():
    text = "# File units = centimeters\n" + VERTICES + "o net\ng a\nl 1 2\np 2\ng b\nl 2 3\n"
    info = import_for_description({"web.obj": text}, layers=["a"]).info
    assert (info.length, info.units, info.anchors) == (pytest.approx(3), "cm", 1)


def test_obj_reader_requires_mesh_edges_option_for_faces():
    text = VERTICES + "v 0 4 0\nf 1//1 2//1 3//1\nf 1 3 4\n"
    with pytest.raises(InputError, match="--mesh-edges"):
        import_for_description({"web.obj": text})
    assert get_node_and_thread_counts(import_for_description({"web.obj": text}, mesh_edges=True)) == (4, 5)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("l 1 4", "line 4.*does not exist"),
        ("l 0 1", "line 4.*does not exist"),
        ("l 1 2\nl 2", "line 5.*incomplete"),
        ("v 1 2", "line 4.*incomplete"),
        ("v nan 0 0\nl 1 4", "nan for x"),
        ("cstype bspline\ndeg 1\ncurv 0 1 1 2\nparm u 0 0", "truncated"),
        ("cstype bspline\ndeg 2\ncurv 0 1 1 2\nparm u 0 0 1 1\nend", "inconsistent"),
    ],
)
def test_obj_reader_rejects_invalid_statements(body, message):
    with pytest.raises(InputError, match=message):
        import_for_description({"web.obj": VERTICES + body})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_reader_decodes_common_encodings(encoding):
    data = (VERTICES + "g Träger\nl 1 2 3\n").encode(encoding)
    assert import_for_description({"web.obj": data}, layers=["Träger"]).info.length == pytest.approx(7)
