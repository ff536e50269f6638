import csv
import io

import numpy as np
import pytest

from webcore.errors import InputError
from webcore.io.fabrication.cut_list import build_cut_list
from webcore.operations.reading import web_from_curves
from webcore.parameters.export import CutListOptions
from webcore.parameters.reading import Curves


@pytest.fixture
def net():
    curves = [[(0, 0, 0), (1, 0, 0), (4, 0, 0)], [(2, -1, 0), (2, 1, 0)], [(3, 0, 0), (3, 1, 0)]]
    fields = {
        "diameter": ["10mm", "5mm", "5.5mm"],
        "names": ["=main", "1-2", None],
        "pretension": ["25%", 0, 0],
    }
    return web_from_curves(Curves(curves=curves, units="m", material=["dragline"], **fields)).web


def parse_rows(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


def test_cut_list_gives_unstressed_length_and_knot_marks_per_curve(net):
    main_rope, cross_rope, _ = parse_rows(build_cut_list(net, CutListOptions(end_allowance="100mm")).ropes)
    assert (main_rope["name"], cross_rope["name"]) == ("'=main", "'1-2")
    assert (main_rope["unstressed_length_m"], main_rope["cut_length_m"], main_rope["diameter_mm"]) == (
        "3.2",
        "3.4",
        "10",
    )
    assert [float(mark.split()[0]) for mark in main_rope["knot_marks_m"].split("|")] == [1.7, 2.5]
    assert main_rope["start"] == "anchor 0 at 0 0 0"
    assert [mark.split(", ")[1] for mark in main_rope["knot_marks_m"].split(" | ")] == ["rope 2)", "rope 3)"]


def test_cut_list_sums_totals_by_stock_size(net):
    cut_list = build_cut_list(net, CutListOptions(stock_diameters=["6mm", "10mm"]))
    assert [
        (row["diameter_mm"], row["ropes"], row["cut_length_m"]) for row in parse_rows(cut_list.totals)
    ] == [
        ("6", "2", "3.72"),
        ("10", "1", "3.8"),
    ]
    assert cut_list.stock[1].mass == pytest.approx(3.8 * np.pi * 0.005**2 * 1310)
    with pytest.raises(InputError, match="10 mm, which is over the largest"):
        build_cut_list(net, CutListOptions(stock_diameters=["6mm"]))


def test_cut_list_splits_rope_at_gap_or_diameter_change(net):
    assert len(parse_rows(build_cut_list(net.with_only_threads(np.arange(7) != 1)).ropes)) == 4
    assert (
        len(parse_rows(build_cut_list(net.with_diameter(net.diameter * (1 + (np.arange(7) == 0)))).ropes))
        == 4
    )


def test_cut_list_keeps_closed_curve_as_one_rope():
    ring = Curves(curves=[[(0, 0, 0), (3, 0, 0), (3, 4, 0), (0, 0, 0)]], units="m", anchors=[(3, 0, 0)])
    [rope] = parse_rows(build_cut_list(web_from_curves(ring).web).ropes)
    assert (rope["unstressed_length_m"], rope["start"]) == ("12", rope["end"])


def test_cut_list_lists_each_mark_with_its_spacing(net):
    marks = parse_rows(build_cut_list(net, CutListOptions(end_allowance="100mm")).marks)[:4]
    columns = ("meets", "from_cut_start_m", "unstressed_spacing_m", "installed_spacing_m")
    assert [[mark[column] for column in columns] for mark in marks] == [
        ["", "0.1", "", ""],
        ["rope 2", "1.7", "1.6", "2"],
        ["rope 3", "2.5", "0.8", "1"],
        ["", "3.3", "0.8", "1"],
    ]


def test_cut_list_keeps_prestress_force_in_thicker_stock():
    fields = {"material": ["nylon"], "diameter": ["5mm"], "pretension": ["10%"]}
    rope = web_from_curves(Curves(curves=[[(0, 0, 0), (4.1, 0, 0)]], units="m", **fields)).web
    [row] = parse_rows(build_cut_list(rope, CutListOptions(stock_diameters=["10mm"])).ropes)
    assert float(row["unstressed_length_m"]) == pytest.approx(4.1 / 1.025)


def test_cut_list_gives_strut_no_allowance_or_stock_size(net):
    web = net.with_struts(net.curve == 2, "1mm")
    cut_list = build_cut_list(web, CutListOptions(stock_diameters=["6mm", "10mm"]))
    strut = parse_rows(cut_list.ropes)[2]
    columns = ("element", "diameter_mm", "wall_thickness_mm", "cut_length_m")
    assert [strut[column] for column in columns] == ["strut", "5.5", "1", "1"]
    assert cut_list.stock[-1].mass == pytest.approx(np.pi / 4 * (5.5**2 - 3.5**2) * 1e-6 * 1310)
