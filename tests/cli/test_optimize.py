import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from webcore.cli import demo
from webcore.generators.grids import generate_cable_net
from webcore.generators.tangles import tangle
from webcore.operations.design_results import read_design, read_front
from webcore.operations.export import save_web

FAST_OPTIONS = ("--designs", 2, "--retests", 1, "--threads", 1)


@pytest.fixture
def web_path(tmp_path):
    save_web(tangle(80, 1), tmp_path / "web")
    return tmp_path / "web"


def test_optimize_resumes_to_same_designs_after_kill(cli, web_path, tmp_path):
    def build_command(directory_name):
        return [
            "optimize",
            web_path,
            "--out",
            tmp_path / directory_name,
            "--evaluations",
            110,
            "--json",
            *FAST_OPTIONS,
        ]

    with subprocess.Popen([sys.executable, "-m", "webcore", *map(str, build_command("killed"))]) as process:
        while process.poll() is None and not list(tmp_path.glob("killed/.runs/*/checkpoint.npz")):
            time.sleep(0.01)
        process.kill()
    assert read_front(tmp_path / "killed").status == "running"

    resumed, fresh = (
        json.loads(cli(*build_command(directory_name))[1]) for directory_name in ("killed", "fresh")
    )
    for design in (*resumed["designs"], *fresh["designs"]):
        assert (Path(design.pop("path")) / "edges.csv").exists()
        assert min(design[key] for key in ("strength", "toughness", "ductility", "mass")) > 0
    assert resumed["designs"] == fresh["designs"] and resumed["base"]["strength"] > 0


def test_demo_writes_files_and_prints_front(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(demo.EXAMPLE, "threads", 60)
    status, stdout, _ = cli("demo", "--out", tmp_path, "--time", "0.1s", "--threads", 1)
    assert status == 0 and "strength (Pa)" in stdout and "strongest" in stdout
    assert (tmp_path / "pareto.3dm").exists() and (tmp_path / "report.html").exists()


def test_optimize_merges_constraints_from_options_and_file(cli, tmp_path):
    save_web(generate_cable_net(50, 1, 3.0, "square"), tmp_path / "net")
    (tmp_path / "limits.json").write_text('{"min_safety_factor": 4, "stock": ["1mm"]}', encoding="utf-8-sig")
    status, stdout, stderr = cli(
        *(
            "optimize",
            tmp_path / "net",
            "--out",
            tmp_path / "out",
            "--material",
            "nylon",
            "--diameter",
            "10mm",
        ),
        *(
            "--test",
            "load",
            "--load",
            "50kg",
            "--objectives",
            "mass",
            "sag",
            "--evaluations",
            12,
            *FAST_OPTIONS,
        ),
        *("--constraints", tmp_path / "limits.json", "--stock", "4mm", "6mm", "8mm"),
        *("--stay-in", "-1m", "-1m", "-5m", "9m", "9m", "9m", "--keep-clear", "-2m", 0, 0, "-1m", "1m", "1m"),
    )
    assert status == 0, stderr
    assert "safety factor" in stdout and "does not meet max_diameter, stock" in stderr
    lightest = read_front(tmp_path / "out").designs[0]
    assert lightest.safety_factor >= 4
    assert set(read_design(tmp_path / "out", lightest.name).diameter) <= {4e-3, 6e-3, 8e-3}


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (("--objectives", "sag"), "the stretch test gives no sag"),
        (("--time", "90"), "needs a unit"),
        (("--max-mass", "1e-6ug"), "max_mass cannot be met"),
        (("--keep-clear", "1m", "1m", "1m"), "two corners"),
        (("--constraints", "absent.json"), "no file absent.json"),
        (("--model", "absent"), "absent"),
        (("--test", "load", "--method", "node-addition"), "cannot run under the load test"),
    ],
)
def test_invalid_options_print_one_message_and_write_nothing(
    cli, web_path, tmp_path, options, expected_message
):
    status, stdout, stderr = cli("optimize", web_path, "--out", tmp_path / "out", *options)
    assert (status, stdout) == (2, "") and expected_message in stderr.splitlines()[-1]
    assert not (tmp_path / "out").exists()
