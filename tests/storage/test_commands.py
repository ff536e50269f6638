import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.storage.faults import SimulatedKill, read_visible_files
from webcore.errors import InputError
from webcore.generators.tangles import tangle
from webcore.learning.registry import find_model_stems
from webcore.operations.dataset import create_dataset
from webcore.operations.design_results import read_designs, read_front
from webcore.operations.export import save_web
from webcore.operations.optimization import optimize
from webcore.operations.reading import read_web
from webcore.parameters.dataset import Dataset
from webcore.parameters.optimization import Optimization

STORED = Path(__file__).parents[1] / "stored"
SEARCH = "--evaluations 1 --designs 2 --retests 1 --threads 1"
SHORT_SEARCH = Optimization(evaluations=1, designs=2, retests=1)
TRAIN = "train data --model gcn --epochs 1"
ROPE = "--name rope --diameter 6mm --breaking-load 8kN --elongation 0.2 --mass-per-length 2kg/100m"
COMMANDS = {
    "convert web mymodel.3dm": "mymodel.3dm",
    "convert web cuts.csv --format cutlist": "cuts_totals.csv",
    "convert web input --format lammps": "input/web.data",
    "generate --threads 50 --out scan": "scan/edges.csv",
    "generate --threads 50 --count 2 --out scan": "scan/1/nodes.csv",
    "generate crop web --count 2 --out cube.json": "cube-1.json",
    "simulate web --out results": "results/threads.csv",
    "view web": "web.html",
    f"optimize web {SEARCH} --out project": "project/original/nodes.csv",
    "dataset --count 1 --threads 50 50 --out samples": "samples/dataset.json",
    f"{TRAIN} --out model": "model/report.html",
    "evaluate data --model gcn --out scores.html": "scores.html",
    f"materials rope {ROPE} --out rope.json": "rope.json",
    "grasshopper build --out build": "build/rhino8/Webcore Web.ghuser",
}
SLOW_COMMANDS = {"demo": "webcore-demo/pareto.3dm", "reproduce": "reproduction/report.html"}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    directory = tmp_path_factory.mktemp("template")
    save_web(tangle(90, 5), directory / "web")
    create_dataset(Dataset(count=10, threads=(50, 80)), directory / "data")
    return directory


@pytest.fixture
def run_command(cli, template, tmp_path, monkeypatch):
    """Runs a command line in a directory that holds `web` and `data`, and returns its standard error."""
    monkeypatch.chdir(shutil.copytree(template, tmp_path, dirs_exist_ok=True))

    def run_and_check_status(command, expected_status=0):
        status, output, errors = cli(*command.split())
        assert status == expected_status, errors
        assert not (status and output)
        return errors

    return run_and_check_status


def write_user_file(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(b"user")


@pytest.mark.parametrize(("command", "name"), (COMMANDS | SLOW_COMMANDS).items())
def test_command_refuses_user_file_and_changes_nothing(run_command, tmp_path, command, name):
    write_user_file(name)
    paths, files = set(tmp_path.rglob("*")), read_visible_files(tmp_path)
    assert f"{Path(name)} exists" in run_command(command, 2)
    assert (set(tmp_path.rglob("*")), read_visible_files(tmp_path)) == (paths, files)


@pytest.mark.parametrize(("command", "name"), COMMANDS.items())
def test_command_overwrites_on_request_then_repeats_until_output_is_edited(run_command, command, name):
    unrelated_path = Path(name).with_name("notes.txt")
    write_user_file(name)
    write_user_file(unrelated_path)
    run_command(f"{command} --overwrite")
    assert Path(name).read_bytes() != b"user"
    run_command(command)
    Path(name).write_bytes(Path(name).read_bytes() + b"\n")
    assert f"{Path(name)} was edited" in run_command(command, 2)
    assert unrelated_path.read_bytes() == b"user"


@pytest.mark.parametrize(
    "command",
    [
        "convert net.3dm sub/../net.3dm",
        "convert web sub/../web",
        "convert points.csv web --edges web/edges.csv",
        "generate crop web --out web",
        "generate --material rope.json --out rope.json",
        "simulate net.3dm --material nylon --diameter 2mm --test load --cases out/summary.json --out out",
        f"optimize out/original {SEARCH} --out out",
        "train data --start-from out --out out",
    ],
)
def test_command_with_overwrite_refuses_to_replace_input(run_command, tmp_path, command):
    for setup in (
        "convert web net.3dm",
        "convert web out/original",
        f"materials rope {ROPE} --out rope.json",
    ):
        run_command(setup)
    shutil.copy("web/nodes.csv", "points.csv")
    shutil.copytree(STORED / "model-1", "out", dirs_exist_ok=True)
    Path("out/summary.json").write_text(json.dumps([{"moving": {"force": 1}}]))
    files = read_visible_files(tmp_path)
    assert "is an input" in run_command(f"{command} --overwrite", 2)
    assert read_visible_files(tmp_path) == files


@pytest.mark.parametrize(
    ("output", "expected"),
    [("out/webs", ["webs/0", "webs/1"]), ("out/webs/w.json", ["webs/w-0.json", "webs/w-1.json"])],
)
def test_generate_with_smaller_count_deletes_earlier_webs(run_command, output, expected):
    for count in (5, 2):
        run_command(f"generate --threads 50 --count {count} --out {output}")
    assert sorted(path.relative_to("out").as_posix() for path in Path("out").glob("webs/[!.]*")) == expected


@pytest.mark.parametrize("has_manifest", [True, False])
def test_train_of_one_property_removes_other_network(run_command, has_manifest):
    run_command(f"{TRAIN} --out model")
    if not has_manifest:
        shutil.rmtree("model/.webcore")
        Path("model/report.html").unlink()
    run_command(f"{TRAIN} --out model --properties strength --seed 1")
    assert [stem.name for stem in find_model_stems("model")] == ["strength"]


def test_dataset_without_manifest_resumes(run_command):
    shutil.rmtree("data/.webcore")
    assert create_dataset(Dataset(count=10, threads=(50, 80)), Path("data")).resumed == 10


def test_hand_edited_table_is_still_read(run_command):
    edges_path = Path("web/edges.csv")
    edges_path.write_text(edges_path.read_text().replace("dragline", "nylon"))
    web = read_web("web").web
    assert {web.materials[index].name for index in web.material} == {"nylon"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file size limit for a process")
def test_convert_over_file_size_limit_leaves_old_web(run_command, tmp_path):
    run_command("generate --threads 600 --out large")
    files = read_visible_files(tmp_path)
    limit = len(files["large/nodes.csv"])
    assert limit < len(files["large/edges.csv"])
    script = (
        "import resource; from webcore.cli.main import main; "
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit})); main()"
    )
    process = subprocess.run([sys.executable, "-Bc", script, "convert", "large", "web"], capture_output=True)
    assert (process.returncode, b"File too large" in process.stderr) == (1, True)
    assert read_visible_files(tmp_path) == files


def kill_search(web, directory):
    def kill_after_first_front(*_):
        front_path = directory / ".runs" / "result.json"
        if front_path.exists() and json.loads(front_path.read_bytes())["designs"]:
            raise SimulatedKill

    options = SHORT_SEARCH.model_copy(update={"evaluations": 10**6})
    with pytest.raises(SimulatedKill):
        optimize(web, options, directory, kill_after_first_front, 1)


def test_killed_search_leaves_earlier_results_whole_and_resumes(tmp_path):
    old_web, new_web = tangle(90, 5), tangle(70, 6)
    old_result = optimize(old_web, SHORT_SEARCH, tmp_path, worker_count=1)
    files = read_visible_files(tmp_path)
    kill_search(new_web, tmp_path)
    assert (read_visible_files(tmp_path), read_front(tmp_path)) == (files, old_result)
    assert len(read_designs(tmp_path)["original"].threads) == len(old_web.threads)
    assert optimize(new_web, SHORT_SEARCH, tmp_path, worker_count=1) == read_front(tmp_path)
    assert len(read_web(tmp_path / "original").web.threads) == len(new_web.threads)


def test_killed_first_search_shows_front_and_resumes(tmp_path):
    web = tangle(90, 5)
    kill_search(web, tmp_path)
    assert json.loads((tmp_path / "result.json").read_bytes())["status"] == "running"
    # Version 0.1.0 kept no copy of the front under .runs.
    for name in ("result.json", "webs.json"):
        (tmp_path / ".runs" / name).unlink()
    assert optimize(web, SHORT_SEARCH, tmp_path, worker_count=1).status == "finished"


def test_overwrite_removes_extra_designs_of_search_without_manifest(tmp_path):
    web = tangle(90, 5)
    assert len(optimize(web, SHORT_SEARCH, tmp_path, worker_count=1).designs) == 2
    shutil.rmtree(tmp_path / ".webcore")
    options = SHORT_SEARCH.model_copy(update={"designs": 1})
    with pytest.raises(InputError, match="--overwrite"):
        optimize(web, options, tmp_path, worker_count=1)
    optimize(web, options, tmp_path, worker_count=1, overwrite=True)
    assert [path.name for path in tmp_path.glob("design-*")] == ["design-01"]
