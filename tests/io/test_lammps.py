import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from webcore.errors import InputError
from webcore.generators.sheets import generate_sheet
from webcore.generators.tangles import tangle
from webcore.io.lammps import build_lammps_files
from webcore.materials import BUILTIN_MATERIALS, DRAGLINE
from webcore.mechanics.strain_test import run_strain_test
from webcore.storage import Output
from webcore.web import Web

requires_lammps = pytest.mark.skipif(shutil.which("lmp") is None, reason="LAMMPS is not installed")


def run_lammps(web, directory, axes, **settings):
    Output(directory, "lammps").write(build_lammps_files(web, **settings))
    for axis in axes:
        subprocess.run(
            ["lmp", "-in", f"in.{axis}", "-log", "none", "-screen", "none"], cwd=directory, check=True
        )
    return [json.loads((directory / f"result.{axis}.json").read_bytes()) for axis in axes]


def read_column(path, index):
    return np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)[:, index]


@requires_lammps
def test_lammps_matches_closed_form_for_threads_in_series(tmp_path):
    web = Web.build([[0, 0, 0], [0, 0.4, 0], [0, 1, 0]], [[0, 1], [1, 2]], anchors=[0, 2], diameter=1e-3)
    (result,) = run_lammps(web, tmp_path, "y")
    assert result["peak_force"] == pytest.approx(web.breaking_force[0], rel=0.005)
    assert result["energy"] == pytest.approx(DRAGLINE.toughness * web.area[0], rel=0.01)


@requires_lammps
def test_lammps_matches_simulator_for_tangle(tmp_path):
    web = tangle(200, seed=3)
    reference, actual = run_lammps(web, tmp_path, "xyz"), run_strain_test(web)
    assert np.mean([axis["strength"] for axis in reference]) == pytest.approx(actual.strength, rel=0.02)
    assert np.mean([axis["toughness"] for axis in reference]) == pytest.approx(actual.toughness, rel=0.04)
    failure_path = actual.axes[0].tear
    assert read_column(tmp_path / "breaks.x.csv", 0)[0] == pytest.approx(
        failure_path.break_travel[0], abs=0.005
    )
    force = np.interp(0.3, read_column(tmp_path / "curve.x.csv", 0), read_column(tmp_path / "curve.x.csv", 1))
    assert force == pytest.approx(np.interp(0.3, failure_path.travel, failure_path.force), rel=0.01)


@requires_lammps
def test_lammps_matches_simulator_for_tilted_pretensioned_mixed_net(tmp_path):
    sheet, rng = generate_sheet(120, seed=1, size=4.0), np.random.default_rng(0)
    thread_count = len(sheet.threads)
    web = Web.build(
        sheet.nodes @ np.array([[1, 0, 0], [0, 0.8, 0.6], [0, -0.6, 0.8]]) + 100,
        sheet.threads,
        anchors=sheet.anchors,
        diameter=rng.choice([6e-3, 8e-3], thread_count),
        rest_length=sheet.rest_length / 1.02,
        materials=(BUILTIN_MATERIALS["nylon"], BUILTIN_MATERIALS["tpu"]),
        material=(rng.random(thread_count) < 0.1).astype(int),
    )
    web = replace(web, strain_limit=1.5)
    reference, actual = run_lammps(web, tmp_path, "xy"), run_strain_test(web)
    assert np.mean([axis["strength"] for axis in reference]) == pytest.approx(actual.strength, rel=0.02)
    assert read_column(tmp_path / "breaks.x.csv", 1)[0] == actual.axes[0].tear.broken_threads[0]


def test_lammps_export_writes_table_per_thread_and_script_per_axis():
    web = generate_sheet(60)
    files = build_lammps_files(web)
    assert {name for name in files if name.startswith("in.")} == {"in.x", "in.y"}
    rows = np.loadtxt(files["tables/1.table"].decode().splitlines()[3:])
    assert len(files) == len(web.threads) + 4
    assert rows[:, 3].max() == 0 and (np.diff(rows[:, 1]) > 0).all()


def test_lammps_export_rejects_web_without_anchors():
    with pytest.raises(InputError, match="no anchors"):
        build_lammps_files(generate_sheet(60).with_anchors([]))
