import subprocess
import sys

import pytest

from webcore.learning import compatibility, inference


@pytest.fixture
def python_315(monkeypatch):
    monkeypatch.setattr(compatibility, "TORCH_GEOMETRIC_WORKS", False)
    inference._load_network.cache_clear()


@pytest.fixture
def web_path(cli, tmp_path):
    assert cli("generate", "--out", tmp_path / "web", "--threads", 80)[0] == 0
    return tmp_path / "web"


@pytest.mark.parametrize(
    "command",
    [
        "predict {web} --model gcn",
        "predict {web} --model pna",
        "optimize {web} --model pna --out {output}",
        "train {web} --out {output}",
        "reproduce --out {output}",
    ],
)
def test_cli_exits_2_before_writing_without_torch_geometric(cli, python_315, web_path, tmp_path, command):
    output_directory = tmp_path / "output"
    status, _, message = cli(
        *(word.format(web=web_path, output=output_directory) for word in command.split())
    )
    assert status == 2
    assert message.count("Install Webcore under Python 3.14") == 1
    assert not output_directory.exists()


def test_perceiver_predicts_without_torch_geometric(cli, python_315, web_path):
    status, output, _ = cli("predict", web_path, "--model", "perceiver")
    assert status == 0
    assert "predicted by the perceiver model" in output


def test_importing_pna_prints_no_deprecation_warning():
    command = [sys.executable, "-c", "import webcore.learning.networks.pna"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stderr == ""


def test_pna_prediction_exits_without_library_messages(web_path):
    command = [sys.executable, "-m", "webcore", "predict", web_path, "--model", "pna"]
    stderr = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    prefixes = (web_path.name, "Predicting", "Compiling")
    assert all(line.startswith(prefixes) for line in stderr.splitlines()), stderr
