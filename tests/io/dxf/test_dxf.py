import io

import ezdxf
import numpy as np
import pytest
from ezdxf import path
from scipy.special import ellipe

from tests.io.webs import get_node_and_thread_counts, import_for_description
from webcore.errors import InputError
from webcore.io.dxf.lines import extract_plain_lines


def serialize_document(document, binary=False):
    stream = io.BytesIO() if binary else io.StringIO()
    document.write(stream, "bin" if binary else "asc")
    return stream.getvalue() if binary else stream.getvalue().encode(document.output_encoding)


def import_document(document, **options):
    return import_for_description({"drawing.dxf": serialize_document(document)}, **options)


TILTED_OCS = {"extrusion": (1, 2, -3)}
PARABOLA = [(-1, 1), (0, -1), (1, 1)]
CURVES = {
    "line": (lambda modelspace: modelspace.add_line((0, 0, 0), (2, 3, 6)), 7),
    "closed polyline": (
        lambda modelspace: modelspace.add_lwpolyline([(0, 0), (3, 0), (3, 4)], close=True),
        12,
    ),
    "bulges": (
        lambda modelspace: modelspace.add_lwpolyline(
            [(0, 0, 1), (2, 0, -1), (4, 0, 0), (4, 3, 0)], "xyb", dxfattribs=TILTED_OCS | {"elevation": 2}
        ),
        2 * np.pi + 3,
    ),
    "old polyline": (
        lambda modelspace: modelspace.add_polyline2d([(0, 0, 0), (2, 0, 1)], "xyb", close=True),
        2 + np.pi,
    ),
    "3D polyline": (lambda modelspace: modelspace.add_polyline3d([(0, 0, 0), (0, 0, 2), (3, 0, 6)]), 7),
    "arc past 0": (
        lambda modelspace: modelspace.add_arc((1, 2, 3), 2, 315, 45, dxfattribs=TILTED_OCS),
        np.pi,
    ),
    "circle": (lambda modelspace: modelspace.add_circle((1, 1), 3), 6 * np.pi),
    "ellipse": (lambda modelspace: modelspace.add_ellipse((1, 0), (0, 2), 0.5), 8 * ellipe(0.75)),
    "half ellipse": (
        lambda modelspace: modelspace.add_ellipse((0, 0), (2, 0), 0.5, 1.5 * np.pi, 0.5 * np.pi),
        4 * ellipe(0.75),
    ),
    "spline": (lambda modelspace: modelspace.add_open_spline(PARABOLA, 2), 5**0.5 + np.arcsinh(2) / 2),
    "rational spline": (
        lambda modelspace: modelspace.add_rational_spline([(1, 0), (1, 1), (0, 1)], [1, 0.5**0.5, 1], 2),
        np.pi / 2,
    ),
    "fit points": (lambda modelspace: modelspace.add_spline([(0, 0), (1, 1), (3, 3), (4, 4)]), 32**0.5),
}


@pytest.mark.parametrize(("add_entity", "length"), CURVES.values(), ids=CURVES)
def test_dxf_reader_matches_length_and_ezdxf_path_for_each_curve_type(add_entity, length):
    document = ezdxf.new(units=6)
    entity = add_entity(document.modelspace())
    web = import_document(document).web
    assert web.length == pytest.approx(length, rel=1e-5)
    reference = np.array([point.xyz for point in path.make_path(entity).flattening(1e-4, 500)])
    assert np.linalg.norm(web.nodes[:, None] - reference, axis=2).min(axis=1).max() < 0.02


def test_dxf_reader_expands_nested_scaled_rotated_and_arrayed_inserts():
    document = ezdxf.new(units=6)
    document.blocks.new("inner", base_point=(1, 0)).add_line((1, 0), (2, 0))
    document.blocks.new("outer").add_blockref("inner", (0, 1), {"xscale": 2, "rotation": 90})
    insert = document.modelspace().add_blockref("outer", (10, 0, 5), {"yscale": 3})
    insert.grid((1, 2), (0, 4))
    web = import_document(document).web
    assert web.nodes == pytest.approx(np.array([(10, 3, 5), (10, 9, 5), (14, 3, 5), (14, 9, 5)]))
    assert web.length == pytest.approx(12)


def test_dxf_reader_skips_hidden_entities_and_annotations():
    document = ezdxf.new(setup=True)
    document.layers.add("off").off()
    document.layers.add("frozen").freeze()
    modelspace = document.modelspace()
    modelspace.add_line((0, 0), (1, 0), {"layer": "Seil ä"})
    modelspace.add_line((0, 1), (2, 1), {"layer": "OFF"})
    modelspace.add_line((0, 2), (4, 2), {"invisible": 1})
    document.paperspace().add_line((0, 3), (8, 3))
    document.blocks.new("part").add_line((0, 4), (16, 4))
    modelspace.add_blockref("part", (0, 0), {"layer": "frozen"})
    modelspace.add_linear_dim((0, 2), (0, 0), (1, 0)).render()
    modelspace.add_text("net")
    modelspace.add_point((1, 0))
    modelspace.add_point((0, 0), {"layer": "Defpoints"})
    info = import_document(document).info
    assert (info.length, info.anchors) == (1, 1)
    assert import_document(document, layers=["off", "seil ä"]).info.length == 3


@pytest.mark.parametrize(
    ("code", "unit", "meters"), [(0, None, 1e-3), (1, "in", 0.0254), (4, "mm", 1e-3), (21, "m", 1200 / 3937)]
)
def test_dxf_reader_converts_insunits_code(code, unit, meters):
    document = ezdxf.new(units=code)
    document.modelspace().add_line((0, 0), (1, 0))
    assert (import_document(document).info.units, import_document(document).web.length) == (
        unit,
        pytest.approx(meters),
    )


def test_dxf_reader_reports_no_unit_without_header():
    text = "0\nSECTION\n2\nENTITIES\n0\nLINE\n8\n0\n10\n0\n20\n0\n11\n3\n21\n4\n0\nENDSEC\n0\nEOF\n"
    info = import_for_description({"bare.DXF": text}).info
    assert (info.units, info.length) == (None, 5)


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r", b" \n"])
def test_bulk_line_parser_matches_ezdxf(ending):
    document = ezdxf.new()
    for index, (start, end) in enumerate(np.random.default_rng(0).normal(size=(30, 2, 3)).tolist()):
        document.modelspace().add_line(
            start, end, {"color": 3, "layer": "LINE", **({"thickness": 1} if index % 3 == 0 else {})}
        )
    assert len(extract_plain_lines(serialize_document(document), "")[1]["LINE"]) == 20
    text = import_for_description({"a.dxf": serialize_document(document).replace(b"\n", ending)}).web
    binary = import_for_description({"b.dxf": serialize_document(document, binary=True)}).web
    assert sorted(text.nodes.tolist()) == sorted(binary.nodes.tolist())


def test_dxf_reader_requires_mesh_edges_option_for_meshes():
    document = ezdxf.new()
    document.modelspace().add_polyface().append_faces([[(0, 0), (1, 0), (1, 1), (0, 1)]])
    document.modelspace().add_3dface([(1, 0), (2, 0), (1, 1)])
    with pytest.raises(InputError, match="--mesh-edges"):
        import_document(document)
    assert get_node_and_thread_counts(import_document(document, mesh_edges=True)) == (5, 6)


def test_dxf_reader_rejects_recursive_block():
    document = ezdxf.new()
    block = document.blocks.new("loop")
    block.add_line((0, 0), (1, 0))
    block.add_blockref("loop", (1, 0))
    document.modelspace().add_blockref("loop", (0, 0))
    with pytest.raises(InputError, match="contains itself"):
        import_document(document)


@pytest.mark.parametrize("repeats_first_point", [False, True])
def test_closed_fit_point_spline_is_closed_and_smooth(repeats_first_point):
    document = ezdxf.new(units=6)
    angles = np.radians(30 * np.arange(12 + repeats_first_point))
    document.modelspace().add_spline(np.column_stack([np.cos(angles), np.sin(angles)])).closed = True
    document.modelspace().add_line((0, 0), (1, 0))
    web = import_document(document).web
    assert web.length == pytest.approx(2 * np.pi + 1, rel=2e-4)
    assert web.nodes[web.anchors].tolist() == [[0, 0, 0]]


@pytest.mark.parametrize(("row_count", "column_count", "length"), [(0, 2, 2), (3, 0, 3), (0, 0, 1)])
def test_insert_treats_zero_count_as_one(row_count, column_count, length):
    document = ezdxf.new(units=6)
    document.blocks.new("rope").add_line((0, 0), (1, 0))
    insert = document.blocks.new("outer").add_blockref("rope", (0, 0)).grid((2, 2), (5, 5))
    insert.dxf.unprotected_set("row_count", row_count)
    insert.dxf.unprotected_set("column_count", column_count)
    document.modelspace().add_blockref("outer", (0, 0))
    assert import_document(document).web.length == pytest.approx(length)


def test_layer_note_counts_block_contents_with_their_layer():
    document = ezdxf.new(units=6)
    document.blocks.new("rope").add_line((0, 0), (1, 0))
    document.modelspace().add_blockref("rope", (0, 0))
    document.modelspace().add_line((0, 0), (0, 2))
    assert not any("layers" in note for note in import_document(document).notes)
    document.modelspace().add_line((0, 0), (0, 0, 3), {"layer": "ties"})
    assert any("2 layers: 0 (2), ties (1)" in note for note in import_document(document).notes)
