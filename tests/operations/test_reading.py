import json
from pathlib import Path

import numpy as np
import pytest

from tests.io.webs import build_edge_case_web, import_for_description
from webcore.errors import InputError
from webcore.io import formats
from webcore.operations.export import export_web, save_web
from webcore.operations.reading import import_web, read_web
from webcore.parameters.export import Export
from webcore.parameters.reading import ReadOptions
from webcore.web import Web

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "reference"
SEGMENTS = b"x1,y1,z1,x2,y2,z2\n0,0,0,4,0,0\n"


def assert_reference_counts(directory):
    expected, web = json.loads((directory / "expected.json").read_bytes()), read_web(directory).web
    assert [len(web.nodes), len(web.threads), web.anchors.sum()] == [
        expected[key] for key in ("nodes", "threads", "anchors")
    ]


@pytest.mark.parametrize("name", ["tangle_small", "tangle_medium", "tangle_large"])
def test_read_web_matches_counts_of_reference_tangles(name):
    assert_reference_counts(REFERENCE_DIRECTORY / name)


def test_read_web_matches_counts_of_reference_orb(shared):
    assert_reference_counts(shared / "reference" / "orb")


@pytest.mark.parametrize(
    ("name", "unit", "length", "expected_fields"),
    [
        ("rhino/truss_tower.3dm", "mm", 56.4386, {"threads": 59}),
        ("rhino/beam_tree.3dm", "m", 61.0186, {"threads": 196}),
        ("rhino/beam_bathe_inches.3dm", "in", 78.5083, {"threads": 8}),
        ("rhino/cross_vault.3dm", "mm", 248.284, {"threads": 240}),
        ("rhino/blocks.3dm", "mm", 95.446, {"piece_count": 2}),
        ("rhino/v5_my_curves.3dm", "in", 72.9743, {"piece_count": 4}),
        ("compas/creased_shell_compas2.json", None, 578.912, {"nodes": 193, "threads": 324}),
        ("compas/butt_compas1.json", None, 673.012, {"nodes": 284, "threads": 483}),
        ("compas/timber_lines_compas2.json", None, 15.9179 - 8 * 0.03, {"piece_count": 1}),
        ("cad/ags_spiderweb_rhino.obj", None, 80.9017, {"nodes": 31, "threads": 50}),
        ("cad/assimp_testline.obj", None, 18 - 6, {"nodes": 8, "threads": 12}),
        ("cad/transmission_tower.dxf", "mm", 1810.39, {"anchors": 8}),
        ("cad/insert.dxf", "mm", 1320 - 2 * 0.5, {"piece_count": 4}),
        ("webs/olympia", None, 415.455, {"nodes": 102, "threads": 166, "anchors": 15}),
        ("webs/tangle06", None, 58389.3, {"nodes": 4248, "threads": 4008 - 472}),
    ],
)
def test_read_web_matches_recorded_metrics_of_public_files(shared, name, unit, length, expected_fields):
    info = read_web(shared / "data" / name, purpose="describe").info
    assert (info.units, info.length) == (unit, pytest.approx(length, rel=1e-5))
    assert {key: getattr(info, key) for key in expected_fields} == expected_fields


def test_info_locates_components_free_ends_and_near_misses():
    info = import_for_description(
        {"a.csv": "0,0,0,10,0,0\n5,0.05,0,5,9,0\n10.02,0,0,10,8,0\n"}, anchor_points=[(0, 0, 0)], units="m"
    ).info
    assert [(miss.position, miss.other) for miss in info.near_misses] == [
        ((10, 0, 0), (10.02, 0, 0)),
        ((5, 0.05, 0), (5, 0, 0)),
    ]
    assert [(piece.position, piece.anchors) for piece in info.pieces] == [
        ((0, 0, 0), 1),
        ((5, 0.05, 0), 0),
        ((10.02, 0, 0), 0),
    ]
    assert info.loose_ends.count == 5
    assert "3 unconnected pieces, 2 of them without an anchor" in info.notes[0]


def test_import_rejects_missing_or_conflicting_unit():
    files_with_unit = {"a.csv": SEGMENTS.replace(b"x1", b"x1_mm")}
    with pytest.raises(InputError, match=r"states no length unit.*--units"):
        import_web({"a.csv": SEGMENTS})
    with pytest.raises(InputError, match=r"states its unit as mm, not m\..*--force-units"):
        import_web(files_with_unit, ReadOptions(units="m"))
    assert import_web(files_with_unit, ReadOptions(units="m", force_units=True)).web.length == 4


def test_anchor_rule_overrides_marked_anchors():
    files = {"nodes.csv": "x,y,z,anchor\n0,0,0,0\n1,1,0,1\n2,0,0,0\n", "edges.csv": "0,1\n1,2\n"}
    imported = import_for_description(files, anchor_rule="ends")
    assert imported.web.anchors.tolist() == [True, False, True]
    assert (imported.info.held_ends.positions, import_for_description(files).info.held_ends.count) == (
        [(0, 0, 0), (2, 0, 0)],
        0,
    )


def test_anchor_surface_is_converted_to_unit_of_web(tmp_path):
    (tmp_path / "web.csv").write_bytes(SEGMENTS)
    (tmp_path / "wall.obj").write_bytes(b"# units: cm\nv 400 -9 -9\nv 400 9 -9\nv 400 0 9\nf 1 2 3\n")
    imported = read_web(tmp_path / "web.csv", ReadOptions(units="m"), anchor_surface=tmp_path / "wall.obj")
    assert imported.web.anchors.tolist() == [False, True]


@pytest.mark.parametrize("file_format", ["3dm", "compas", "web", "dxf"])
def test_import_rejects_truncated_file(file_format):
    [(name, data)] = export_web(build_edge_case_web(), Export(format=file_format)).files.items()
    for byte_count in (0, 10, len(data) // 3, len(data) - 9):
        with pytest.raises(InputError, match=name):
            import_for_description({name: data[:byte_count]})


@pytest.mark.parametrize("suffix", [".3dm", ".json", ".obj", ".dxf", ".csv", ".xlsx", ".pdf"])
def test_import_rejects_mismatched_format_with_one_line(suffix):
    exports = [
        export_web(build_edge_case_web(), Export(format=file_format)).files
        for file_format in ("3dm", "compas", "obj", "dxf")
    ]
    contents = [data for files in exports for name, data in files.items() if not name.endswith(suffix)]
    for data in (*contents, np.random.default_rng(0).bytes(500), b"Dear Sam,\nhere is the web.\n"):
        with pytest.raises(InputError, match=f"^wrong{suffix}") as error:
            import_for_description({f"wrong{suffix}": data})
        assert "\n" not in str(error.value)


@pytest.mark.parametrize(("name", "row"), [("a.csv", b"0,0,0,1,1,1\n"), ("a.obj", b"\nl 1 2")])
def test_import_rejects_segment_count_over_limit(name, row):
    with pytest.raises(InputError, match="limit"):
        import_for_description({name: row * 2_002_000})


def test_read_web_rejects_file_size_over_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_FILE_BYTES", 10)
    (tmp_path / "web.csv").write_bytes(SEGMENTS)
    with pytest.raises(InputError, match="the limit is"):
        read_web(tmp_path / "web.csv")


def test_read_web_matches_counts_of_generated_orb():
    assert_reference_counts(REFERENCE_DIRECTORY / "orb_generated")


@pytest.mark.parametrize("unit", ["mm", "in"])
@pytest.mark.parametrize("name", ["wheel.3dm", "wheel.json", "wheel.obj", "wheel.dxf", "wheel"])
def test_read_web_matches_closed_form_metrics_of_wheel_in_each_format(tmp_path, name, unit):
    angles = np.arange(6) * np.pi / 3
    nodes = [*np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]), (0, 0, 0)]
    threads = [(node, end_node) for node in range(6) for end_node in ((node + 1) % 6, 6)]
    save_web(Web.build(nodes, threads, anchors=[0, 2, 4]), str(tmp_path / name), Export(to_units=unit))
    info = read_web(str(tmp_path / name), purpose="describe").info
    # A hexagon's sides are as long as its spokes: 12 threads of 1 m.
    assert (info.units, info.length) == (unit, pytest.approx({"mm": 12e3, "in": 12 / 0.0254}[unit]))
    assert (info.nodes, info.threads, info.anchors, info.piece_count) == (7, 12, 3, 1)
