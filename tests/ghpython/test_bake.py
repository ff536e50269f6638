from collections import Counter

import numpy as np
import pytest

from tests.ghpython.drawings import build_grid, build_hanging_v
from tests.ghpython.driver import Tree, parse_web_wire


@pytest.fixture
def bake(rhino):
    """Two simulated webs, ready to bake."""
    webs = rhino.add_component(
        "Web", curves=Tree({(0,): build_grid(), (1,): build_hanging_v()}), diameter=2.0, material="nylon"
    )
    simulation = rhino.add_component("Simulate", web=webs.get_output("web"), details=False)
    component = rhino.add_component("Bake", web=simulation.get_output("tested"), names=["Netz ü", "V"])
    rhino.solve()
    return component


def list_baked_lines(rhino):
    return [item for item in rhino.document["objects"] if item["is_line"]]


def test_bake_adds_lines_on_one_layer_per_web(rhino, bake):
    assert rhino.document["objects"] == []
    bake.press_button("bake")
    lines = list_baked_lines(rhino)
    assert Counter((line["layer"], *line["groups"]) for line in lines) == {
        ("Webcore::Netz ü", 0): 24,
        ("Webcore::V", 1): 2,
    }
    assert bake["layers"] == ["Webcore::Netz ü", "Webcore::V"]
    assert np.allclose(
        [line["geometry"] for line in lines[-2:]], [item["curve"] for item in build_hanging_v()]
    )
    assert all(line["text"]["source"] == "simulated" and "N/m" in line["text"]["strength"] for line in lines)


def test_bake_creates_one_undo_step_per_press(rhino, bake):
    before = rhino.document
    bake.set_inputs(bake=True)
    for _ in range(3):
        rhino.call("recompute")
        rhino.solve()
    assert rhino.document["undo_steps"] == 1
    rhino.call("undo")
    assert rhino.document == before


def test_bake_ignores_toggle_that_is_on_at_opening(rhino):
    rhino.add_component(
        "Bake", web=rhino.add_component("Web", curves=build_hanging_v()).get_output("web"), bake=True
    )
    rhino.solve()
    assert rhino.document["objects"] == []


def test_bake_replaces_only_objects_it_baked(rhino, bake):
    other = rhino.add_component(
        "Bake", web=rhino.add_component("Web", curves=build_hanging_v()).get_output("web"), names="V"
    )
    rhino.solve()
    other.press_button("bake")
    other_ids = {item["id"] for item in rhino.document["objects"]}
    bake.press_button("bake")
    first_bake_ids = [item["id"] for item in rhino.document["objects"] if item["id"] not in other_ids]
    copy_id = rhino.call("copy_object", first_bake_ids[-1])
    rhino.call("hide_object", first_bake_ids[0])
    bake.set_inputs(names=["A", "a"]).press_button("bake")
    current_ids = {item["id"] for item in rhino.document["objects"]}
    assert current_ids >= other_ids | {copy_id}
    assert current_ids.isdisjoint(first_bake_ids)
    assert len(current_ids) == len(other_ids) + 1 + len(first_bake_ids)
    assert rhino.document["layers"] == ["Default", "Webcore", "Webcore::V", "Webcore::A", "Webcore::a 2"]


def test_bake_keeps_previous_objects_when_layer_changes(rhino, bake):
    bake.press_button("bake")
    bake.set_inputs(layer="Second try").press_button("bake")
    assert len(list_baked_lines(rhino)) == 2 * 26


def test_bake_clears_outputs_when_web_changes(rhino, bake):
    bake.press_button("bake")
    bake.set_inputs(web=rhino.add_component("Web", curves=build_grid(2)).get_output("web"))
    rhino.solve()
    assert (bake["layers"], bake.label) == ([], "Press bake")


@pytest.mark.parametrize("units", ["Millimeters", "Feet"])
def test_baked_lines_round_trip_through_web_component(start_rhino, live_server, units):
    rhino = start_rhino(live_server.port, units=units, tolerance=1e-5)
    rope = rhino.add_component(
        "Material", name="Шнур", diameter="8mm", breaking_load=14e3, elongation=0.2, mass_per_length=0.04
    )
    orb = rhino.add_component(
        "Generate",
        family="orb",
        threads=120,
        size="3 m",
        material=rope.get_output("material"),
        diameter="5mm",
    )
    densified = rhino.add_component("Add Nodes", original=orb.get_output("web"), new_nodes=10)
    bake = rhino.add_component("Bake", web=densified.get_output("web"))
    rhino.solve()
    bake.press_button("bake")
    reimported = rhino.add_component(
        "Web", curves=[{"object": line["id"]} for line in list_baked_lines(rhino)]
    )
    rhino.solve()
    before, after = parse_web_wire(densified.get_item("web")), parse_web_wire(reimported.get_item("web"))
    assert np.allclose(after.nodes[after.threads], before.nodes[before.threads])
    assert (after.degree[after.threads] == before.degree[before.threads]).all()
    assert (after.anchors[after.threads] == before.anchors[before.threads]).all()
    assert np.allclose([after.rest_length, after.diameter], [before.rest_length, before.diameter])
    assert after.curve.tolist() == list(range(len(before.threads)))
    assert (after.materials, after.box.size) == (before.materials, pytest.approx(before.box.size))
