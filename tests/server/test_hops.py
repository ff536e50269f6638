"""Requests in the Hops protocol, against the real server."""

import json
import math

import pytest
import rhino3dm

from server.hops.items import encode_item


def build_point(x, y, z):
    return {"X": x, "Y": y, "Z": z}


def build_item(value, dotnet_type):
    return {"type": dotnet_type, "data": json.dumps(value)}


def build_line_item(start, end):
    return build_item(
        rhino3dm.LineCurve(rhino3dm.Point3d(*start), rhino3dm.Point3d(*end)).Encode(),
        "Rhino.Geometry.LineCurve",
    )


def build_text_branch(value):
    return [build_item(value, "System.String")]


def build_number_branch(*values):
    return [build_item(value, "System.Double") for value in values]


def post_solve(server, pointer, inputs, units="Meters"):
    """Each input is a tree or one branch. Hops also sends the inputs that are not wired, with no items."""
    names = server.get(f"/hops/{pointer}").successful_json["InputNames"]
    trees = {name: tree if isinstance(tree, dict) else {"{0}": tree} for name, tree in inputs.items()}
    body = {
        "absolutetolerance": 0.001,
        "angletolerance": 1.0,
        "modelunits": units,
        "algo": None,
        "pointer": f"hops/{pointer}",
        "cachesolve": True,
        "recursionlevel": 0,
        "values": [{"ParamName": name, "InnerTree": trees.get(name, {})} for name in names],
    }
    return server.post("/solve", body)


def parse_outputs(response):
    return {
        tree["ParamName"]: {
            path: [json.loads(item["data"]) for item in items] for path, items in tree["InnerTree"].items()
        }
        for tree in response.successful_json["values"]
    }


def build_v_shape(scale=1):
    return [
        build_line_item((-4 * scale, 0, 0), (0, 0, -3 * scale)),
        build_line_item((0, 0, -3 * scale), (4 * scale, 0, 0)),
    ]


@pytest.mark.parametrize("name", ["predict", "simulate", "generate"])
def test_description_contains_fields_required_by_hops(live_server, name):
    response = live_server.get(f"/hops/{name}")
    description = response.successful_json
    assert response.headers.get_content_type() == "application/json"
    assert description["InputNames"] == [port["Name"] for port in description["Inputs"]]
    assert description["OutputNames"] == [port["Name"] for port in description["Outputs"]]
    assert "SupportedDataFormats" not in description
    required_names = [
        port["Name"] for port in description["Inputs"] if port["AtLeast"] and "Default" not in port
    ]
    assert required_names == ([] if name == "generate" else ["Curves"])


def test_description_keeps_default_of_zero(live_server):
    seed = next(
        port for port in live_server.get("/hops/generate").successful_json["Inputs"] if port["Name"] == "Seed"
    )
    assert (seed["Default"], seed["AtLeast"], seed["AtMost"]) == (0, 1, 1)


@pytest.mark.parametrize(("units", "scale"), [("Meters", 1), ("Millimeters", 1000), ("Feet", 1 / 0.3048)])
def test_load_test_matches_statics_in_any_units(live_server, units, scale):
    inputs = {
        "Curves": build_v_shape(scale),
        "Material": build_text_branch("steel"),
        "Diameter": build_number_branch(0.01 * scale),
        "Test": build_text_branch("load"),
        "Load Points": [build_item(build_point(0, 0, -3 * scale), "Rhino.Geometry.Point3d")],
        "Loads": [build_item(build_point(0, 0, -3000), "Rhino.Geometry.Vector3d")],
    }
    outputs = parse_outputs(post_solve(live_server, "simulate", inputs, units))
    area = math.pi / 4 * 0.01**2
    tension = (3000 + 4400 * area * 5 * 9.80665) / 2 * 5 / 3
    elongation = 5 * tension / (750e6 / 0.02 * area)
    assert outputs["Tension"]["{0}"] == pytest.approx([tension] * 2, rel=0.005)
    # Each thread's own parabolic sag adds to the deflection of its chord.
    node_sag, thread_sag = elongation * 5 / 3, 4400 * area * 9.80665 * 4**2 / (8 * tension)
    sag = (node_sag + 4 * thread_sag) ** 2 / (16 * thread_sag)
    assert outputs["Sag"]["{0}"] == pytest.approx([sag * scale], rel=0.01)
    assert outputs["Verdict"]["{0}"] == ["within_capacity"]
    lowest_height = min(segment["To"]["Z"] for segment in outputs["Shape"]["{0}"])
    assert lowest_height / scale + 3 == pytest.approx(-node_sag, rel=0.01)
    assert outputs["Strength"] == {"{0}": []}
    assert list(outputs) == live_server.get("/hops/simulate").successful_json["OutputNames"]


def test_load_test_with_planar_struts_is_unstable_only_in_compression(live_server):
    verdicts = []
    for force in (-3000, 3000):
        inputs = {
            "Curves": build_v_shape(1),
            "Material": build_text_branch("aluminium"),
            "Diameter": build_number_branch(0.05),
            "Elements": build_text_branch("strut"),
            "Wall Thickness": build_number_branch(0.004),
            "Test": build_text_branch("load"),
            "Load Points": [build_item(build_point(0, 0, -3), "Rhino.Geometry.Point3d")],
            "Loads": [build_item(build_point(0, 0, force), "Rhino.Geometry.Vector3d")],
        }
        verdicts += parse_outputs(post_solve(live_server, "simulate", inputs, "Meters"))["Verdict"]["{0}"]
    assert verdicts == ["within_capacity", "unstable"]


def test_solve_keeps_branch_paths_and_repeats_shorter_trees(live_server):
    inputs = {
        "Curves": {"{0;2;5}": build_v_shape(), "{7}": build_v_shape()},
        "Diameter": {"0": build_number_branch(0.002), "1": build_number_branch(0.004)},
        "Material": {"{3;3}": build_text_branch("nylon")},
    }
    outputs = parse_outputs(post_solve(live_server, "predict", inputs))
    assert outputs["Strength"]["{7}"][0] == pytest.approx(4 * outputs["Strength"]["{0;2;5}"][0], rel=0.01)
    assert outputs["Units"]["{7}"] == ["strength N/m, toughness J/m2, mass kg"]
    assert "nylon" in outputs["Basis"]["{7}"][0]


@pytest.mark.parametrize("seed_path", ["{0;0}", "{0;1}", "{1}", "{10}", "{2;0;3}"])
def test_outputs_keep_path_of_varying_input_with_one_branch_per_request(live_server, seed_path):
    inputs = {
        "Family": build_text_branch("orb"),
        "Threads": [build_item(60, "System.Int32")],
        "Seed": {seed_path: [build_item(3, "System.Int32")]},
    }
    assert list(parse_outputs(post_solve(live_server, "generate", inputs))["Lines"]) == [seed_path]


def test_solve_refuses_branches_whose_total_thread_count_exceeds_limit(live_server):
    seeds = {f"{{{seed}}}": [build_item(seed, "System.Int32")] for seed in range(3)}
    response = post_solve(
        live_server, "generate", {"Threads": [build_item(200_000, "System.Int32")], "Seed": seeds}
    )
    assert response.status == 422
    assert "not 600,000" in response.json["errors"][0]


def test_predict_uses_arc_length_for_mass(live_server):
    arc = rhino3dm.Arc(
        *(rhino3dm.Point3d(*position) for position in ((-1, 0, 0), (0, 0, -1), (1, 0, 0)))
    ).ToNurbsCurve()
    inputs = {
        "Curves": [build_item(arc.Encode(), "Rhino.Geometry.NurbsCurve")],
        "Material": build_text_branch("nylon"),
    }
    outputs = parse_outputs(
        post_solve(live_server, "predict", inputs | {"Diameter": build_number_branch(0.01)})
    )
    assert outputs["Mass"]["{0}"] == pytest.approx([720 * math.pi / 4 * 0.01**2 * math.pi], rel=1e-3)


def test_generated_lines_round_trip_through_simulate(live_server, tangle, document):
    inputs = {"Threads": [build_item(120, "System.Int32")], "Seed": [build_item(3, "System.Int32")]}
    generated_items = {
        tree["ParamName"]: tree["InnerTree"]["{0}"]
        for tree in post_solve(live_server, "generate", inputs, "Millimeters").successful_json["values"]
    }
    assert len(generated_items["Lines"]) == len(tangle.threads)
    outputs = parse_outputs(
        post_solve(
            live_server,
            "simulate",
            {"Curves": generated_items["Lines"], "Anchors": generated_items["Anchors"]},
            "Millimeters",
        )
    )
    summary = live_server.post("/v1/simulate", {"web": document}).successful_json["summary"]
    assert outputs["Mass"]["{0}"] == pytest.approx([summary["mass"]])
    assert outputs["Strength"]["{0}"] == pytest.approx([summary["strength"]], rel=0.05)


@pytest.mark.parametrize(
    ("inputs", "units", "expected_message"),
    [
        ({}, "Meters", "Connect something to Curves"),
        ({"Curves": build_v_shape()}, "None", "Document Properties"),
        ({"Curves": [*build_v_shape(), build_item(None, None)]}, "Meters", "Item 2 of Curves is empty"),
        ({"Curves": build_number_branch(1.5)}, "Meters", "Item 0 of Curves is not a usable curve"),
        (
            {"Curves": [build_item({"version": 1, "archive3dm": 70, "opennurbs": 0, "data": "AAAA"}, "")]},
            "Meters",
            "usable",
        ),
        ({"Curves": build_v_shape(), "Material": build_text_branch("cheese")}, "Meters", "cheese"),
        ({"Curves": build_v_shape(), "Test": build_text_branch("grip") * 2}, "Meters", "one value a branch"),
        (
            {"Curves": build_v_shape(), "Loads": [build_item(build_point(0, 0, -1), "")]},
            "Meters",
            "Give load points",
        ),
    ],
)
def test_solve_returns_error_and_no_values_for_invalid_input(live_server, inputs, units, expected_message):
    response = post_solve(live_server, "simulate", inputs, units)
    assert (response.status, response.json["values"]) == (422, [])
    assert expected_message in response.json["errors"][0]


@pytest.mark.parametrize("number", [0.0, 1.5, -2.5e-9, 1e22, 123456.789, 1 / 3])
def test_encode_number_is_exact_without_decimal_point(number):
    data = encode_item(number, "Number").data
    assert "." not in data
    assert json.loads(data) == number


def test_encode_text_removes_characters_that_need_escapes():
    assert encode_item('a "b"\n\\ ü', "Text").data == "\"a 'b' / ü\""
