from pathlib import Path

import numpy as np
import pytest

from tests.io.webs import assert_webs_equal, build_strut_web, import_for_description
from webcore.errors import InputError
from webcore.io import interop
from webcore.operations.export import export_web, save_web
from webcore.operations.reading import read_web, web_from_curves
from webcore.parameters.export import Export
from webcore.parameters.reading import Curves, ReadOptions
from webcore.web.struts import compute_buckling_length

TESTS_DIRECTORY = Path(__file__).parents[1]
MAST_PATH = TESTS_DIRECTORY / "cases" / "loads" / "mast.3dm"
LOSSLESS_OUTPUTS = {"csv": "web", "3dm": "web.3dm", "compas": "compas.json", "web": "web.json"}
MAST = [(0, 0, 0), (0, 0, 4)]


def build_drawn_web(struts, cables, **fields):
    curves = Curves(
        curves=[*struts, *cables], units="m", struts=[True] * len(struts) + [False] * len(cables), **fields
    )
    return web_from_curves(curves, purpose="show").web


def import_table(header, *cells, **options):
    rows = [f"0,0,0,{index + 1},1,0,{cell}" for index, cell in enumerate(cells)]
    text = "\n".join([f"x1,y1,z1,x2,y2,z2,{header}", *rows])
    return import_for_description({"web.csv": text}, units="m", **options).web


@pytest.mark.parametrize("file_format", LOSSLESS_OUTPUTS)
def test_lossless_formats_round_trip_struts_and_open_stored_samples(tmp_path, file_format):
    name = LOSSLESS_OUTPUTS[file_format]
    save_web(build_strut_web(), tmp_path / name, Export(format=file_format, to_units="in"))
    for directory in (tmp_path, TESTS_DIRECTORY / "stored" / "web-2"):
        assert_webs_equal(read_web(directory / name).web, build_strut_web())


def test_interop_round_trips_struts():
    web = build_strut_web()
    assert_webs_equal(interop.from_frames(*interop.to_frames(web)), web)
    assert_webs_equal(interop.from_pyg(interop.to_pyg(web)), web)


def test_csv_export_has_element_column_and_version_2():
    files = export_web(build_strut_web()).files
    header, *rows = files["edges.csv"].decode("utf-8-sig").splitlines()
    assert header.endswith("rest_length_mm,element,wall_thickness_mm")
    assert (rows[0].split(",")[-2:], rows[4].split(",")[-2:]) == (["cable", "0"], ["strut", "0.5"])
    assert b'"version":2' in files["web.json"]


@pytest.mark.parametrize("file_format", ["obj", "dxf"])
def test_drawing_formats_put_struts_on_own_layer(file_format):
    exported = export_web(build_strut_web(), Export(format=file_format))
    assert "--strut-layers struts" in exported.summary.notes[-1]
    assert import_for_description(exported.files, strut_layers=["struts"]).info.struts == 2


def test_strut_layers_select_mast_with_tube_section():
    options = ReadOptions(strut_layers=["mast"], layer_wall_thickness=[("Mast", "5mm")])
    web = read_web(MAST_PATH, options).web
    assert web.chord[web.is_strut].tolist() == [4]
    assert web.area[web.is_strut] == pytest.approx([np.pi * 0.095 * 0.005])
    assert not read_web(MAST_PATH).web.has_struts


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("Element", (" Strut", "cable", ""), [True, False, False]),
        ("is_strut", ("0", "TRUE", ""), [False, True, False]),
        ("element", ("1", "2", "E3"), [False, False, False]),
    ],
)
def test_table_column_marks_struts(header, cells, expected):
    assert import_table(header, *cells).is_strut.tolist() == expected


@pytest.mark.parametrize(
    ("header", "cells", "options", "message"),
    [
        ("element", ("cable", "strutt"), {}, "expected cable or strut, not 'strutt'"),
        ("element", ("cable", "cable"), {"wall_thickness": "4mm"}, "applies to struts"),
        ("element,wall thickness", ("strut,4", "cable,"), {"diameter": "60mm"}, "exceeds half"),
        ("element", ("strut", "cable"), {"strut_layers": ["Mast"]}, "has no layer 'Mast'"),
    ],
)
def test_import_refuses_invalid_strut_properties(header, cells, options, message):
    with pytest.raises(InputError, match=message):
        import_table(header, *cells, **options)


def test_user_text_gives_tube_with_negative_pretension():
    text = {"Element": "strut", "Wall thickness (mm)": "4", "diameter": "60mm", "pretension": "-5kN"}
    web = web_from_curves(Curves(curves=[MAST], units="m", user_text=[text], material=["steel"])).web
    stress = web.materials[0].compute_stress(1 - web.chord / web.rest_length)
    assert stress * np.pi * 0.056 * 0.004 == pytest.approx([5000])


@pytest.mark.parametrize(
    "mast", [[MAST], [[(0, 0, 0), (0, 0, 2), (0, 0, 4)]], [[(0, 0, 4), (0, 0, 2)], [(0, 0, 0), (0, 0, 2)]]]
)
@pytest.mark.parametrize("rope", [[(-2, 0, 2), (2, 0, 2)], [(-2, 0, 2), (0, 0, 2), (2, 0, 2)]])
def test_cleaning_leaves_mast_whole_where_rope_crosses(mast, rope):
    web = build_drawn_web(mast, [rope])
    assert web.chord[web.is_strut].tolist() == [4]
    assert web.degree[web.threads[web.is_strut]].tolist() == [[1, 1]]


def test_cleaning_does_not_join_crossing_struts():
    assert build_drawn_web([MAST, [(-2, 0, 2), (2, 0, 2)]], []).chord.tolist() == [4, 4]


def test_cleaning_attaches_rope_that_ends_on_mast_without_shortening_buckling_length():
    web = build_drawn_web([MAST], [[(0, 0, 3), (2, 0, 0)]])
    assert web.chord[web.is_strut].tolist() == [3, 1]
    assert compute_buckling_length(web).tolist() == [4, 4]


def test_cleaning_retains_strut_over_thicker_duplicate_cable():
    web = build_drawn_web([MAST], [MAST], diameter=[0.01, 0.02])
    assert (web.is_strut.tolist(), web.diameter.tolist()) == ([True], [0.01])


def test_import_refuses_curved_strut():
    arc = [(np.cos(angle), np.sin(angle), 0) for angle in np.linspace(0, 1, 30)]
    with pytest.raises(InputError, match="curve 0 is a strut, but is curved"):
        build_drawn_web([arc], [], smooth=[True])
