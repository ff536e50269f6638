import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import rhino3dm

from tests.io.webs import assert_webs_equal, build_edge_case_web, import_for_description
from webcore.errors import InputError
from webcore.io.colors import COLOR_RAMP, MISSING_VALUE_COLOR
from webcore.operations.export import export_web, save_web
from webcore.operations.reading import read_web
from webcore.parameters.export import Export
from webcore.web import Box, Web

TESTS_DIRECTORY = Path(__file__).parents[1]
LOSSLESS_OUTPUTS = {"csv": "web", "3dm": "web.3dm", "compas": "compas.json", "web": "web.json"}


@pytest.mark.parametrize("unit", [None, "in"])
@pytest.mark.parametrize("file_format", LOSSLESS_OUTPUTS)
def test_lossless_formats_round_trip_web(tmp_path, file_format, unit):
    tangle = read_web(TESTS_DIRECTORY / "reference" / "tangle_small").web
    for web in (build_edge_case_web(), replace(tangle, searched=True)):
        save_web(web, tmp_path / LOSSLESS_OUTPUTS[file_format], Export(format=file_format, to_units=unit))
        imported = read_web(tmp_path / LOSSLESS_OUTPUTS[file_format])
        assert_webs_equal(imported.web, web)
        assert imported.info.changes == []


@pytest.mark.parametrize("name", LOSSLESS_OUTPUTS.values())
def test_read_web_opens_stored_samples(name):
    assert_webs_equal(read_web(TESTS_DIRECTORY / "stored" / "web-1" / name).web, build_edge_case_web())


@pytest.mark.parametrize("file_format", ["csv", "compas", "web"])
def test_import_rejects_newer_version(file_format):
    files = export_web(build_edge_case_web(), Export(format=file_format)).files
    files["web.json"] = json.dumps(json.loads(files["web.json"])).replace('"version": 1', '"version": 3')
    with pytest.raises(InputError, match="newer Webcore"):
        import_for_description(files)


@pytest.mark.parametrize("file_format", ["obj", "dxf"])
def test_drawing_formats_keep_lines_anchors_and_unit(file_format):
    web = build_edge_case_web()
    imported_web = import_for_description(
        export_web(web, Export(format=file_format)).files, split_crossings=False
    ).web
    assert (imported_web.unit, imported_web.length) == ("ft", pytest.approx(web.chord[:-1].sum()))
    assert np.sort(imported_web.nodes[imported_web.anchors], axis=0) == pytest.approx(
        np.sort(web.nodes[web.anchors], axis=0)
    )


def test_csv_export_has_documented_columns():
    files = export_web(build_edge_case_web()).files
    assert files["nodes.csv"].splitlines()[:2] == [b"x_mm,y_mm,z_mm,anchor", b"7000,-3000,1000,1"]
    header, *rows = files["edges.csv"].decode("utf-8-sig").splitlines()
    assert (header, rows[3]) == ("source,target,diameter_mm,material,rest_length_mm", "3,0,6,nylon,1960")


def test_export_distinguishes_materials_with_equal_names():
    web = build_edge_case_web()
    renamed_web = replace(
        web, materials=tuple(material.model_copy(update={"name": "rope"}) for material in web.materials)
    )
    assert_webs_equal(import_for_description(export_web(renamed_web).files).web, renamed_web)


def test_import_recomputes_box_after_nodes_are_edited():
    files = export_web(build_edge_case_web()).files
    files["nodes.csv"] = files["nodes.csv"].replace(b"7000,-3000", b"1000,-3000")
    imported = import_for_description(files)
    assert imported.web.box == Box.from_points(imported.web.nodes[imported.web.degree > 0])
    assert "box was recomputed" in imported.notes[0]


def test_read_web_requires_anchors_for_web_saved_without_them(tmp_path):
    save_web(Web.build([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1), (1, 2), (2, 0)]), tmp_path / "ring")
    with pytest.raises(InputError, match="finds no anchors"):
        read_web(tmp_path / "ring")


def test_results_export_colors_threads_and_adds_deformed_shape():
    necked_rope = Web.build(
        np.outer(range(4), (1, 0, 0)), [(0, 1), (1, 2), (2, 3)], diameter=[2e-3, 1e-3, 2e-3], anchors=[0, 3]
    )
    files = export_web(necked_rope, Export(format="3dm", results="failure")).files
    model = rhino3dm.File3dm.FromByteArray(files["web.3dm"])
    lines = [item for item in model.Objects if isinstance(item.Geometry, rhino3dm.Curve)]
    drawn_attributes, deformed_lines = [line.Attributes for line in lines[:3]], lines[3:]
    assert [layer.Name for layer in model.Layers] == ["Web", "Web deformed"]
    assert [line.ObjectColor[:3] for line in drawn_attributes] == [
        MISSING_VALUE_COLOR,
        COLOR_RAMP[-1],
        MISSING_VALUE_COLOR,
    ]
    assert [line.GetUserString("failure_order") for line in drawn_attributes] == ["", "1", ""]
    tensions = [float(line.GetUserString("tension_N")) for line in drawn_attributes]
    assert tensions == pytest.approx([necked_rope.breaking_force[1]] * 3, rel=0.02)
    assert deformed_lines[1].Geometry.Line.Length == pytest.approx(1672.5, rel=0.02)
    assert_webs_equal(import_for_description(files).web, necked_rope)
