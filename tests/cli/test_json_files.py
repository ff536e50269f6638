import json

import pytest

V_SHAPE = "x1_m,y1_m,z1_m,x2_m,y2_m,z2_m\n-4,0,0,0,0,-3\n0,0,-3,4,0,0\n"


@pytest.mark.parametrize(
    ("command", "option", "content", "expected_message"),
    [
        ("simulate", "--cases", "[{", "Invalid JSON"),
        ("simulate", "--cases", '[{"points": [{"at": [0, 0, 0]}]}]', "0.points.0.force"),
        ("simulate", "--cases", json.dumps([{}] * 1001), "at most 1000"),
        ("optimize", "--constraints", "{", "Invalid JSON"),
        ("optimize", "--constraints", '{"max_mass": "3 apples"}', "max_mass"),
    ],
    ids=["cases-syntax", "cases-field", "cases-count", "constraints-syntax", "constraints-field"],
)
def test_error_in_json_file_names_file(cli, tmp_path, command, option, content, expected_message):
    web_path, json_path = tmp_path / "v.csv", tmp_path / "options.json"
    web_path.write_text(V_SHAPE)
    json_path.write_text(content)
    status, _, message = cli(
        command, web_path, "--test", "load", option, json_path, "--out", tmp_path / "out"
    )
    assert status == 2
    assert f"{json_path}: " in message
    assert expected_message in message
