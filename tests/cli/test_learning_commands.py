import json

import pytest

from webcore.generators.tangles import generate_tent
from webcore.operations.dataset import find_web_paths
from webcore.operations.reading import read_web


def parse_json_lines(stdout):
    return [json.loads(line) for line in stdout.splitlines()]


def test_generated_web_round_trips_through_files(cli, tmp_path):
    options = ["--threads", 300, "--seed", 2, "--size", "2m", "--material", "nylon", "--diameter", "2mm"]
    status, _, stderr = cli("generate", "tent", "--out", tmp_path / "web", *options)
    assert status == 0, stderr
    web, expected = read_web(tmp_path / "web").web, generate_tent(300, 2, 2.0)
    assert web.length == pytest.approx(expected.length)
    assert (len(web.threads), web.anchors.sum(), web.box) == (
        len(expected.threads),
        expected.anchors.sum(),
        expected.box,
    )
    assert (web.materials[0].name, web.diameter[0]) == ("nylon", 2e-3)


def test_crop_and_synthesis_commands_read_input_files(cli, tmp_path):
    source = tmp_path / "web"
    (source_record,) = parse_json_lines(cli("generate", "--out", source, "--threads", 1500, "--json")[1])
    cubes = parse_json_lines(
        cli(
            "generate", "crop", source, "--out", tmp_path / "cubes", "--size", "30mm", "--count", 2, "--json"
        )[1]
    )
    assert [read_web(cube["path"]).web.box.size for cube in cubes] == [pytest.approx((0.03,) * 3)] * 2
    (extended_record,) = parse_json_lines(
        cli("generate", "node-addition", source, "--out", tmp_path / "grown", "--new-nodes", 9, "--json")[1]
    )
    assert extended_record["nodes"] == source_record["nodes"] + 9
    status, _, stderr = cli(
        "generate", "cube-composition", cubes[0]["path"], cubes[1]["path"], "--out", tmp_path / "stack"
    )
    assert status == 0, stderr
    assert read_web(tmp_path / "stack").web.box.size == pytest.approx((0.06,) * 3)
    assert cli("generate", "crop", source, "--out", source)[0] == 2


def test_dataset_train_and_evaluate_use_web_directory_with_label_table(cli, tmp_path):
    webs = tmp_path / "my webs"
    cli("generate", "--out", webs, "--threads", 80, "--count", 6)
    labels = webs / "results.csv"
    labels.write_text(
        "web;Sag (mm)\n" + "".join(f"{seed};{seed + 1},5\n" for seed in range(6)), encoding="utf-8"
    )
    status, stdout, stderr = cli("dataset", webs, "--labels", labels, "--out", tmp_path / "data", "--json")
    assert status == 0, stderr
    assert json.loads(stdout)["properties"] == {
        "sag": {"unit": "mm", "least": 1.5, "mean": 4, "greatest": 6.5}
    }

    status, stdout, _ = cli(
        "train", tmp_path / "data", "--out", tmp_path / "model", "--model", "gcn", "--epochs", 2
    )
    assert status == 0 and "from thread length alone" in stdout
    assert (tmp_path / "model" / "report.html").exists()
    status, stdout, stderr = cli("evaluate", tmp_path / "data", "--model", tmp_path / "model", "--json")
    assert json.loads(stdout)["properties"]["sag"]["scores"]["webs"] == 1
    assert "left out 5 webs" in stderr

    labels.write_text("web,sag\n0,1\n1,torn\n2,1\n3,1\n4,1\n5,1\n", encoding="utf-8")
    status, _, stderr = cli("dataset", webs, "--labels", labels, "--out", tmp_path / "bad")
    assert status == 2 and "results.csv, line 3" in stderr


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["generate", "tangle", "--threads", "5"], "threads"),
        (["generate", "orb", "--pattern", "octet"], "not a pattern"),
        (["generate", "tangle", "--size", "3"], "needs a unit"),
        (["dataset", "--threads", "900", "300"], "fewest threads first"),
        (["dataset", "--families", "tent", "orb"], "flat"),
        (["dataset", "--cluster", "nonsense://"], "No Dask scheduler"),
        (["train", "nowhere"], "no finished data set"),
        (["train", "nowhere", "--model", "gcn", "--dropout", "0.1"], "applies only to pna"),
        (["reproduce", "--threads", "900", "300"], "fewest threads first"),
    ],
)
def test_invalid_options_print_one_line_and_write_nothing(cli, tmp_path, arguments, expected_message):
    status, _, stderr = cli(*arguments, "--out", tmp_path / "out")
    assert status == 2 and expected_message in stderr and stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_find_web_paths_treats_single_table_pair_as_one_web(tmp_path):
    for name in ("scan_points.txt", "scan_edges.txt", "notes.md"):
        (tmp_path / name).touch()
    assert find_web_paths(tmp_path) == [tmp_path]
    (tmp_path / "net.3dm").touch()
    assert find_web_paths(tmp_path) == [tmp_path / "net.3dm", tmp_path / "scan_points.txt"]
