import csv

import numpy as np
import pytest

from tests.ghpython.drawings import build_grid
from tests.ghpython.driver import parse_web_wire
from tests.ghpython.test_examples import list_warnings_and_errors, open_example, press_button
from webcore.operations.form_finding import find_form
from webcore.parameters.form_finding import FormFinding


def test_find_form_component_matches_library(rhino):
    curves = build_grid()
    sketch = rhino.add_component("Web", curves=curves, material="nylon", diameter="2mm")
    forces = [20.0] + [0.0] * (len(curves) - 1)
    mixed, miscounted, too_strong = (
        rhino.add_component("Find Form", web=sketch.get_output("web"), **inputs)
        for inputs in (
            {"prestress": forces, "force_density": "0.5 kN/m"},
            {"prestress": [*forces, 1.0]},
            {"prestress": "5kN"},
        )
    )
    rhino.solve()
    options = FormFinding(curve_prestress=forces, force_density=500)
    expected = find_form(parse_web_wire(sketch.get_item("web")), options)
    assert mixed["tension"] == pytest.approx(expected.tension)
    assert parse_web_wire(mixed.get_item("form")).rest_length == pytest.approx(expected.web.rest_length)
    assert np.allclose(mixed["shape"], 1e3 * expected.web.nodes[expected.web.threads])
    assert f"for {len(curves)} curves" in miscounted.warnings_and_errors[0]
    assert "would break" in too_strong.warnings_and_errors[0]


def test_roof_example_follows_slider_and_writes_cut_list(rhino, tmp_path):
    objects = open_example(rhino, 5, str(tmp_path / "roof.ghx"))
    assert objects["Simulate"].get_item("verdict") == "within_capacity"
    rhino.create_source(4.0, objects["mesh_force"])
    rhino.solve()
    assert np.median(objects["Find Form"]["tension"]) == pytest.approx(4e3)
    press_button(rhino, objects["write"])
    assert list_warnings_and_errors(objects) == []
    [path] = tmp_path.rglob("cut_list.csv")
    assert len(list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))) == 22
