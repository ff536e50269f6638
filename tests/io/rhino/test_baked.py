import numpy as np
import pytest
import rhino3dm

from tests.io.webs import CORD, assert_webs_equal, build_edge_case_web, import_for_description
from webcore.errors import InputError
from webcore.io.rhino.lines import build_rhino_lines
from webcore.io.rhino.writer import write_3dm, write_designs
from webcore.operations.reading import web_from_curves
from webcore.parameters.reading import Curves


def import_lines(layer, lines=None, **fields):
    lines = layer.lines if lines is None else lines
    curves = [[line.start, line.end] for line in lines]
    texts = [layer.figures | line.text for line in lines]
    return web_from_curves(Curves(curves=curves, units=layer.unit, user_text=texts, **fields))


def test_baked_lines_round_trip_with_unjoined_crossings():
    web = build_edge_case_web()
    imported = import_lines(build_rhino_lines(web, metrics={"Diameter": "2 to 6 mm", "strength": "3 Pa"}))
    assert_webs_equal(imported.web, web, ropes=False)
    assert (imported.web.curve.tolist(), imported.info.changes) == (list(range(8)), [])


def test_baked_lines_keep_rest_length_ratio_after_node_move():
    web = build_edge_case_web().with_only_threads(np.arange(7))
    layer = build_rhino_lines(web, unit="m")
    corner, new_position = tuple(web.nodes[3]), (6.5, -1.0, 1.0)
    lines = [
        line.model_copy(
            update={end: new_position for end in ("start", "end") if getattr(line, end) == corner}
        )
        for line in layer.lines
    ]
    imported = import_lines(layer, lines, split_crossings=False)
    assert imported.web.rest_length / imported.web.chord == pytest.approx(web.rest_length / web.chord)
    assert CORD in imported.web.materials
    assert (imported.web.anchors.sum(), imported.web.box.size) == (3, pytest.approx((2.5, 3, 1)))
    assert "recomputed" in imported.notes[0]


def test_added_line_joins_baked_lines_without_splitting_their_crossing():
    web = build_edge_case_web().with_only_threads(np.arange(7))
    layer = build_rhino_lines(web, unit="m")
    text = {"diameter": "2mm", "material": "nylon"}
    new_line = layer.lines[0].model_copy(update={"start": (7.5, -3, 1), "end": (7.5, -1, 1), "text": text})
    imported = import_lines(layer, [*layer.lines, new_line])
    assert {change.kind: change.count for change in imported.info.changes} == {
        "split_at_end": 2,
        "split_at_crossing": 2,
    }
    assert imported.web.box == web.box


def test_baked_lines_import_after_deletion_and_duplication():
    layer = build_rhino_lines(build_edge_case_web())
    imported = import_lines(layer, [*layer.lines[1:-1], layer.lines[2]])
    assert (len(imported.web.threads), imported.web.box) == (6, build_edge_case_web().box)


def test_deleted_anchor_point_frees_its_node():
    layer = build_rhino_lines(build_edge_case_web())
    data = write_3dm([layer.model_copy(update={"anchors": layer.anchors[1:]})])
    assert np.flatnonzero(import_for_description({"web.3dm": data}).web.anchors).tolist() == [1, 5]


def test_write_designs_creates_one_layer_per_design_in_rhino_7_file():
    first, second = build_edge_case_web(), build_edge_case_web().with_diameter(0.01)
    data = write_designs(
        {"Designs::one": (first, {"mass": "1 kg"}), "Designs::[two": (second, {"mass": "2 kg"})}
    )
    model = rhino3dm.File3dm.FromByteArray(data)
    assert (model.ArchiveVersion, model.Settings.ModelUnitSystem) == (70, rhino3dm.UnitSystem.Feet)
    assert [(layer.FullPath, layer.GetUserString("mass")) for layer in model.Layers][1:] == [
        ("Designs::one", "1 kg"),
        ("Designs::two", "2 kg"),
    ]
    assert_webs_equal(import_for_description({"pareto.3dm": data}).web, first)
    assert_webs_equal(import_for_description({"pareto.3dm": data}, layers=["two"]).web, second)
    with pytest.raises(InputError, match="2 baked designs at the same position"):
        import_for_description({"pareto.3dm": data}, layers=["one", "two"])


def test_baked_lines_reject_invalid_user_text():
    layer = build_rhino_lines(build_edge_case_web())
    layer.lines[1].text["webcore.nodes"] = "one two"
    with pytest.raises(InputError, match="user text"):
        import_lines(layer)
