import runpy
import zipfile
from pathlib import Path

from webcore.operations.reading import read_web
from webcore.operations.simulation import simulate
from webcore.parameters.simulation import Simulation

ROOT = Path(__file__).parents[2]
EXAMPLE = runpy.run_path(str(ROOT / "examples" / "printed_web.py"))


def test_printed_web_example_produces_tougher_solid_without_overlaps(tmp_path, capsys):
    short_steps = [
        step.replace("--evaluations 200", "--evaluations 15 --retests 1") for step in EXAMPLE["STEPS"]
    ]
    EXAMPLE["main"](tmp_path, short_steps)
    assert "fuse" not in capsys.readouterr().err

    original_web, design = (read_web(tmp_path / name).web for name in ("orb.3dm", "designs/design-01"))
    before, after = (simulate(web, Simulation(test="grip")).summary for web in (original_web, design))
    assert after.toughness > 2 * before.toughness
    assert after.mass <= 1.0001 * before.mass
    assert design.diameter.min() >= 0.7999e-3
    assert b"<triangle " in zipfile.ZipFile(tmp_path / "toughest.3mf").read("3D/3dmodel.model")


def test_printed_web_tutorial_lists_example_commands():
    tutorial = (ROOT / "docs" / "tutorials" / "printed-web.md").read_text(encoding="utf-8")
    assert [step for step in EXAMPLE["STEPS"] if f"webcore {step}\n" not in tutorial] == []
