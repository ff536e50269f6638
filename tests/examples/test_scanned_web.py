import re
import runpy
import shutil
from pathlib import Path

import pytest

from webcore.learning.inference import load_model

EXAMPLE = Path(__file__).parents[2] / "examples" / "scanned_web.py"


def test_scanned_web_example_improves_model_and_matches_lammps(tmp_path, capsys):
    runpy.run_path(str(EXAMPLE))["main"](out=tmp_path, cubes=60, epochs=10)
    output = capsys.readouterr().out

    assert "repeated" in output
    assert "60 cubes" in output
    assert len(re.findall(r"MPa at node \d+", output)) == 3
    assert (tmp_path / "weak-points" / "report.html").is_file()
    card = load_model(tmp_path / "model").networks["strength"].card
    assert (card.fine_tuned, card.data.split) == (True, "blocks")
    assert 100 * card.test.accuracy > float(re.search(r"pretrained PNA: accuracy (\S+)%", output)[1])
    if shutil.which("lmp"):
        actual, reference = re.search(r"first break: Webcore (\S+), LAMMPS (\S+) N", output).groups()
        assert float(actual) == pytest.approx(float(reference), rel=0.01)
