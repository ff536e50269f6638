"""Each example is opened from its built file, and solved by following its wires."""

import csv
from itertools import combinations
from uuid import uuid4

import numpy as np
import pytest

from ghpython.__main__ import IMAGE_DIRECTORY, REPOSITORY_ROOT, build_generated_files
from ghpython.archive import from_xml
from ghpython.builtin_objects import PREVIEW
from ghpython.layout import Bounds
from ghpython.packages import build_example_files
from tests.ghpython.driver import parse_web_wire


def open_example(rhino, example_number, path=None):
    [content] = [
        content
        for name, content in build_example_files(rhino.version).items()
        if name.startswith(f"{example_number}-")
    ]
    objects = rhino.open_definition(content, path)
    rhino.solve()
    return objects


def list_warnings_and_errors(objects):
    return [
        text
        for member in objects.values()
        if not isinstance(member, str)
        for text in member.warnings_and_errors
    ]


def press_button(rhino, button):
    for is_down in (True, False):
        rhino.create_source(is_down, button)
        rhino.run_solution()
    rhino.solve()


def test_prediction_example_responds_to_spoke_slider(rhino):
    objects = open_example(rhino, 1)
    before = objects["Predict"].get_item("strength")
    assert objects["Check"].label == "0 loose, 0 near, 1 pieces"
    rhino.create_source(32.0, objects["spokes"])
    rhino.solve()
    assert objects["Predict"].get_item("strength") > 1.3 * before
    assert list_warnings_and_errors(objects) == []


def test_tear_example_breaks_more_threads_at_higher_strain(rhino):
    objects = open_example(rhino, 2)
    broken_counts = []
    for strain in (0.0, 1.2, 3.0):
        rhino.create_source(strain, objects["strain"])
        rhino.solve()
        assert list_warnings_and_errors(objects) == []
        broken_counts.append(len(objects["Inspect"]["broken"]))
    assert 0 == broken_counts[0] < broken_counts[1] < broken_counts[2]


def test_optimization_example_bakes_stronger_design(rhino):
    objects = open_example(rhino, 3)
    rhino.create_source(100.0, objects["threads"])
    objects["Optimize"].set_inputs(time_budget="600 s", evaluations=40, designs=2, retests=1)
    press_button(rhino, objects["start"])
    press_button(rhino, objects["bake"])
    assert list_warnings_and_errors(objects) == []
    strength, _ = objects["Optimize"].get_tree("figures")[0,]
    assert objects["Optimize"].get_tree("gains")[0,][0] > 1.2
    lines = [item for item in rhino.document["objects"] if item["is_line"]]
    assert len(lines) == len(objects["Deconstruct"]["lines"])
    assert {line["layer"] for line in lines} == {"Webcore::" + objects["Pick Design"].get_item("name")}
    assert float(lines[0]["text"]["strength"].split()[0]) == pytest.approx(strength, rel=1e-3)


def test_nylon_net_example_exports_lighter_design(rhino, tmp_path):
    objects = open_example(rhino, 4, str(tmp_path / "net.gh"))
    simulation = objects["Simulate"]
    weight = 9.80665 * (150 + simulation.get_item("mass"))
    assert sum(force[2] for force in simulation["reactions"]) == pytest.approx(weight, rel=0.02)
    assert simulation.get_item("safety_factor") > 5
    assert simulation.get_item("sag") < 800
    objects["Optimize"].set_inputs(time_budget="600 s", evaluations=20, designs=1, retests=1)
    press_button(rhino, objects["start"])
    press_button(rhino, objects["write"])
    press_button(rhino, objects["bake"])
    assert list_warnings_and_errors(objects) == []
    design = parse_web_wire(objects["Pick Design"].get_item("web"))
    lines = [item for item in rhino.document["objects"] if item["is_line"]]
    assert np.allclose([line["geometry"] for line in lines], 1e3 * design.nodes[design.threads])
    assert {line["layer"] for line in lines} == {"Webcore::" + objects["Pick Design"].get_item("name")}
    assert all(
        metric_name in objects["Optimize"].get_item("report")
        for metric_name in ("mass", "sag", "safety factor")
    )
    assert design.mass < simulation.get_item("mass")
    assert {round(size * 1e3, 6) for size in design.diameter} <= {8, 10, 12, 14, 16}
    row_counts = [
        len(list(csv.reader(path.read_text("utf-8-sig").splitlines())))
        for path in tmp_path.rglob("*.csv")
        if not path.name.endswith("_marks.csv")
    ]
    assert max(row_counts) == 1 + 22


def test_example_objects_do_not_overlap():
    for content in build_example_files(7).values():
        containers = [
            item / "Container" for item in (from_xml(content) / "Definition" / "DefinitionObjects").chunks
        ]
        boxes = [Bounds(*(item / "Attributes")["Bounds"]) for item in containers if item["Name"] != "Group"]
        for first, second in combinations(boxes, 2):
            assert min(first.right, second.right) <= max(first.left, second.left) or min(
                first.bottom, second.bottom
            ) <= max(first.top, second.top)


def test_generated_files_are_up_to_date():
    stale_paths = [
        name
        for name, content in build_generated_files().items()
        if (REPOSITORY_ROOT / name).read_bytes().replace(b"\r\n", b"\n") != content.replace(b"\r\n", b"\n")
    ]
    assert stale_paths == [], "run python -m ghpython"
    committed_paths = [
        *REPOSITORY_ROOT.glob("examples/*.ghx"),
        *REPOSITORY_ROOT.glob(f"{IMAGE_DIRECTORY}/*.*g"),
    ]
    assert {path.relative_to(REPOSITORY_ROOT).as_posix() for path in committed_paths} <= set(
        build_generated_files()
    )


def test_custom_preview_has_items_that_grasshopper_saves():
    preview, _ = PREVIEW.serialize(uuid4(), 0, 0, [])
    assert (preview.container["IncludeInRender"], preview.container["ViewportFilter"]) == (True, "")
