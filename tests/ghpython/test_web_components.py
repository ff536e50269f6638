import json
import math

import numpy as np
import pytest

from tests.ghpython.drawings import build_grid, build_hanging_v
from tests.ghpython.driver import Tree, build_curve, build_point, parse_web_wire
from webcore.materials import get_material
from webcore.operations.generation import add_nodes, compose_cubes, generate
from webcore.parameters.generation import Generation
from webcore.parameters.synthesis import CubeComposition, NodeAddition


def test_web_joins_curves_and_deconstruct_returns_lines(rhino):
    web = rhino.add_component("Web", curves=build_grid())
    parts = rhino.add_component("Deconstruct", web=web.get_output("web"))
    rhino.solve()
    assert web.warnings_and_errors == []
    assert web.label == "24 threads, 12 anchors"
    assert "Assumed: diameter and material" in web.get_item("report")
    assert np.bincount(parts["curve"]).tolist() == [4] * 6
    assert parts["rest_length"] == pytest.approx([100] * 24)
    nodes = np.array(parts["nodes"])
    assert np.allclose(parts["lines"], np.stack([nodes[parts["start"]], nodes[parts["end"]]], axis=1))
    assert all(0 in anchor[:2] or pytest.approx(400) in anchor[:2] for anchor in parts["anchors"])


def test_web_applies_diameter_material_and_pretension_per_curve(rhino):
    rope = rhino.add_component(
        "Material",
        name='Seil "grün" 😀',
        diameter=10.0,
        breaking_load="2000kg",
        elongation="20%",
        mass_per_length="60 g/m",
    )
    nylon = rhino.add_component("Material", name="Nylon rope\n")
    web = rhino.add_component(
        "Web",
        curves=build_hanging_v(),
        diameter=[10.0, "0,4 cm"],
        material=[rope.get_output("material"), nylon.get_output("material")],
        pretension=["1%", 0.0],
    )
    parts = rhino.add_component("Deconstruct", web=web.get_output("web"))
    rhino.solve()
    assert parts["material"] == ['Seil "grün" 😀', "nylon"]
    assert parts["diameter"] == pytest.approx([10, 4])
    assert parts["rest_length"] == pytest.approx([500 / 1.01, 500])
    assert parse_web_wire(web.get_item("web")).breaking_force[0] == pytest.approx(2000 * 9.80665)
    assert nylon["stress"] == list(get_material("nylon").stress)


def test_web_splits_multiline_panel_into_list(rhino):
    web = rhino.add_component(
        "Web", curves=build_hanging_v(), diameter="2\r\n0.3 cm\r\n", material="nylon\nsteel"
    )
    parts = rhino.add_component("Deconstruct", web=web.get_output("web"))
    rhino.solve()
    assert (parts["diameter"], parts["material"]) == (pytest.approx([2, 3]), ["nylon", "steel"])


def test_web_rejects_different_materials_with_same_name(rhino):
    ropes = rhino.add_component(
        "Material", diameter=8.0, breaking_load=[1e4, 2e4], elongation=0.2, mass_per_length=0.04
    )
    web = rhino.add_component("Web", curves=build_hanging_v(), material=ropes.get_output("material"))
    rhino.solve()
    assert "same name" in web.error


def test_web_uses_arc_length_as_rest_length(rhino):
    web = rhino.add_component(
        "Web", curves=[{"arc": [[0, 0, 0], 100, 0, math.pi]}, build_curve((0, 100, 0), (0, 300, 0))]
    )
    rhino.solve()
    actual_web = parse_web_wire(web.get_item("web"))
    assert actual_web.rest_length[actual_web.curve == 0].sum() == pytest.approx(0.1 * math.pi, rel=1e-6)
    assert actual_web.degree.max() == 3


@pytest.mark.parametrize(("tolerance", "expected_node_count"), [(0.001, 4), (0.1, 3)])
def test_web_welds_within_document_tolerance(start_rhino, live_server, tolerance, expected_node_count):
    rhino = start_rhino(live_server.port, tolerance=tolerance)
    web = rhino.add_component(
        "Web",
        curves=[build_hanging_v()[0], build_curve((0.05, 0, -300), (400, 0, 0))],
        anchors=[build_point(-400, 0, 0), build_point(400, 0, 0)],
    )
    rhino.solve()
    assert len(parse_web_wire(web.get_item("web")).nodes) == expected_node_count
    assert bool(web.warnings_and_errors) == (expected_node_count == 4)


def test_web_anchors_nodes_on_support_mesh(rhino):
    wall = {"mesh": [[[0, -50, -50], [0, 450, -50], [0, 450, 50], [0, -50, 50]], [[0, 1, 2, 3]]]}
    web = rhino.add_component("Web", curves=build_grid(), support=wall)
    rhino.solve()
    actual_web = parse_web_wire(web.get_item("web"))
    assert actual_web.nodes[actual_web.anchors, 0].tolist() == [0, 0, 0]


def test_web_creates_one_web_per_branch(rhino):
    web = rhino.add_component(
        "Web",
        curves=Tree({(2, 0): build_grid(2), (2, 1): [], (7,): build_grid(3)}),
        diameter=Tree({(0,): ["2"], (1,): [3.0]}),
    )
    rhino.solve()
    webs_by_path = {
        path: [parse_web_wire(wire) for wire in wires] for path, wires in web.get_tree("web").items()
    }
    assert {
        path: [(len(item.threads), item.diameter[0]) for item in webs] for path, webs in webs_by_path.items()
    } == {(2, 0): [(12, 0.002)], (2, 1): [], (7,): [(24, 0.003)]}


def test_check_outputs_loose_ends_near_misses_and_disconnected_components(rhino):
    square = build_curve((0, 0, 0), (100, 0, 0), (100, 100, 0), (0, 100, 0), (0, 0, 0))
    check = rhino.add_component("Check", curves=[square, build_curve((100.05, 100, 0), (200, 100, 0))])
    lattice_check = rhino.add_component(
        "Check", web=rhino.add_component("Generate", family="lattice", threads=100).get_output("web")
    )
    rhino.solve()
    assert np.allclose(sorted(check["loose_ends"]), [[100.05, 100, 0], [200, 100, 0]])
    assert np.allclose(sorted(check.get_item("near_misses")), [[100, 100, 0], [100.05, 100, 0]])
    assert np.allclose(sorted(check.get_item("pieces")), [[100.05, 100, 0], [200, 100, 0]])
    assert lattice_check.label == "0 loose, 0 near, 1 pieces"


def test_generator_components_match_library(rhino):
    generator = rhino.add_component("Generate", family=" Tent", threads=300, seed=[4, 5], size=200.0)
    cube = rhino.add_component("Generate", threads=300, material="tpu", diameter="1 mm")
    node_addition = rhino.add_component("Add Nodes", original=cube.get_output("web"), new_nodes=9, seed=2)
    composition = rhino.add_component(
        "Compose Cubes", first=cube.get_output("web"), second=cube.get_output("web"), stack=[2, 1, 1]
    )
    rhino.solve()
    tents = [generate(Generation(family="tent", threads=300, seed=seed, size=0.2)) for seed in (4, 5)]
    tangle = generate(Generation(threads=300)).with_material(get_material("tpu")).with_diameter(1e-3)
    expected = [
        *tents,
        tangle,
        add_nodes(tangle, NodeAddition(new_nodes=9, seed=2)),
        compose_cubes(tangle, tangle, CubeComposition(stack=(2, 1, 1))),
    ]
    for wire, web in zip(
        generator["web"] + cube["web"] + node_addition["web"] + composition["web"], expected, strict=True
    ):
        actual = parse_web_wire(wire)
        assert np.allclose(actual.nodes, web.nodes)
        assert (actual.anchors == web.anchors).all()
        assert (actual.mass, actual.box.size, actual.strain_limit) == (
            pytest.approx(web.mass),
            pytest.approx(web.box.size),
            web.strain_limit,
        )


def test_export_round_trips_through_import(rhino, tmp_path):
    directory = tmp_path / "Мои сети"
    rhino.call("create_definition", "definition", str(tmp_path / "net.gh"))
    web = rhino.add_component("Web", curves=build_grid(), diameter=2.0, material="nylon")
    csv_export = rhino.add_component("Export", web=web.get_output("web"), folder="Мои сети")
    rhino_export = rhino.add_component(
        "Export", web=web.get_output("web"), folder=f'"{directory}"', file_format="3dm", names="a/b"
    )
    rhino.solve()
    assert not directory.exists()
    csv_export.press_button("write").solve()
    rhino_export.press_button("write").solve()
    assert rhino_export["files"] == [str(directory / "a_b.3dm")]
    importer = rhino.add_component(
        "Import",
        files=Tree(
            {
                (0,): ["Мои сети/Web"],
                (1,): rhino_export["files"],
                (2,): [str(directory / "Web" / "nodes.csv")],
            }
        ),
    )
    rhino.solve()
    assert [parse_web_wire(wire).mass for wire in importer["web"]] == pytest.approx(
        [parse_web_wire(web.get_item("web")).mass] * 3
    )


def test_export_replaces_user_file_only_with_overwrite(rhino, tmp_path):
    path = tmp_path / "Web.json"
    path.write_text("user content")
    export = rhino.add_component(
        "Export",
        web=rhino.add_component("Web", curves=build_grid()).get_output("web"),
        folder=str(tmp_path),
        file_format="web",
    )
    rhino.solve()
    export.press_button("write").solve()
    assert "exists" in export.error
    assert path.read_text() == "user content"
    export.set_inputs(overwrite=True).press_button("write").solve()
    assert len(json.loads(path.read_text())["threads"]) == 24


INVALID_INPUTS = [
    ("Web", {"curves": [*build_hanging_v(), None]}, "Item 2 of input 'curves' is null"),
    ("Web", {"curves": build_curve((0, 0, 0), (math.nan, 1, 0))}, "not a number"),
    ("Web", {"curves": build_grid(), "diameter": [1.0, 2.0]}, "diameter"),
    ("Web", {"curves": build_grid(), "diameter": "1,000"}, "ambiguous"),
    ("Web", {"curves": build_grid(), "diameter": build_point(1, 2, 3)}, "takes a number"),
    ("Web", {"curves": build_grid(), "material": "Stahl ö"}, "Stahl ö"),
    ("Web", {"curves": build_grid(), "anchor_rule": ["ends", "faces"]}, "takes one value, but got 2"),
    ("Web", {"curves": build_curve((0, 0, 0), (9, 0, 0), (0, 9, 0), (0, 0, 0))}, "anchors"),
    ("Web", {"curves": build_hanging_v(), "diameter": [1.0, None]}, "'diameter' is null"),
    ("Import", {"files": "net.3dm"}, "save the definition first"),
    ("Import", {"files": __file__ + ".3dm"}, "does not exist"),
    ("Generate", {"threads": 3}, "50"),
    ("Generate", {"size": math.inf}, "not a finite number"),
    ("Material", {"name": "../health"}, "No material is named"),
    ("Material", {"diameter": 8.0}, "breaking_load"),
    ("Deconstruct", {"web": "hello"}, "Wire it from Web"),
]


def test_web_components_report_one_error_for_invalid_input(rhino):
    components = [rhino.add_component(title, **inputs) for title, inputs, _ in INVALID_INPUTS]
    rhino.solve()
    for component, (_, _, expected_message) in zip(components, INVALID_INPUTS, strict=True):
        assert expected_message in component.error


def test_failed_upstream_input_does_not_fall_back_to_default(rhino):
    web = rhino.add_component(
        "Web",
        curves=build_grid(),
        material=rhino.add_component("Material", name="unobtainium").get_output("material"),
    )
    rhino.solve()
    assert web["web"] == []
    assert web.warnings_and_errors == ["Input 'material' is wired, but has no data yet."]


@pytest.mark.parametrize("units", ["None", "CustomUnits"])
def test_web_rejects_document_without_standard_unit(start_rhino, live_server, units):
    rhino = start_rhino(live_server.port, units=units)
    web = rhino.add_component("Web", curves=build_grid())
    rhino.solve()
    assert "no standard unit" in web.error
