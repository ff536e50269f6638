import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_room_example_runs_tutorial_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["room.py", str(tmp_path)])
    example = runpy.run_path(str(ROOT / "examples" / "room.py"), run_name="__main__")
    assert "on 10 anchors" in capsys.readouterr().out
    assert (tmp_path / "room_assembly.csv").is_file()
    tutorial = (ROOT / "docs" / "tutorials" / "room.md").read_text(encoding="utf-8")
    assert [step for step in example["STEPS"] if f"webcore {step}\n" not in tutorial] == []
