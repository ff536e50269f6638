import json
from pathlib import Path

import numpy as np
import pytest

from webcore.errors import InputError
from webcore.materials import DRAGLINE
from webcore.materials.custom import fit_measured_material
from webcore.mechanics.strain_test import run_strain_test
from webcore.operations.materials import material_from_sheet, material_from_table, read_material
from webcore.parameters.materials import DataSheet, Measurement
from webcore.web import Web

STORED_PATH = Path(__file__).parents[1] / "stored" / "material" / "rope.json"
SHEET = DataSheet(diameter="8mm", breaking_load="14kN", elongation="25%", mass_per_length="4kg/100m")


def test_rope_material_reproduces_data_sheet_in_simulation():
    web = Web.build([[0, 0, 0], [2, 0, 0]], [[0, 1]], anchors=[0, 1], diameter=0.008)
    web = web.with_material(material_from_sheet(SHEET))
    failure_path = run_strain_test(web).axes[0].tear
    assert (failure_path.peak_force, failure_path.break_travel[0], web.mass) == pytest.approx(
        (14e3, 0.25, 0.08), rel=2e-3
    )


def test_fit_removes_stress_dip_and_preserves_toughness():
    strain = np.linspace(0, 1, 201)
    stress = 1e6 * np.interp(strain, [0, 0.1, 0.2, 0.6, 1], [0, 50, 35, 35, 80])
    material = fit_measured_material("drawn", strain, stress, 1000)
    assert material.toughness == pytest.approx(np.trapezoid(stress, strain), rel=1e-3)
    assert material.strength == pytest.approx(80e6)
    assert "levelled" in material.source


def test_fit_ends_at_peak_and_reports_omitted_toughness():
    material = fit_measured_material(
        "necking", np.array([0, 0.1, 0.2, 0.21]), np.array([0, 1e8, 8e7, 0]), 1000
    )
    assert (material.breaking_strain, material.strength) == (0.1, 1e8)
    assert "add 188%" in material.source


def test_fit_preserves_strength_and_toughness_of_long_noisy_table():
    strain = np.linspace(-0.001, 0.3, 20_000)
    stress = 1e9 * strain + np.random.default_rng(0).normal(0, 1e6, len(strain))
    material = fit_measured_material("noisy", strain, stress, 1000)
    assert (material.strength, material.toughness) == pytest.approx((3e8, 4.5e7), rel=0.01)


@pytest.mark.parametrize(
    "text",
    [
        "strain,stress_MPa\n0,0\n0.1,50.5\n0.25,200\n",
        "\ufeffTime (s);Tensile stress [N/mm²];Strain (%)\r\n0;0;0\r\n1;50,5;10\r\n2;200;25\r\n",
        "Eng. strain (mm/mm)\tTrue stress (GPa)\tEng. stress (GPa)\n0.1\t0.06\t0.0505\n0.25\t0.25\t0.2\n",
    ],
)
def test_material_from_table_is_independent_of_dialect(text):
    material = material_from_table(text.encode(), Measurement(density=900))
    assert material.strain == pytest.approx((0, 0.1, 0.25))
    assert material.stress == pytest.approx((0, 50.5e6, 200e6))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("strain,stress\n0,0\n0.1,5\n", "no unit of stress"),
        ("strain,stress_MPa\n0,0\n3.5,5\n", "fraction or a percentage"),
        ("extension_mm,force_N\n0,0\n1,5\n", "one column of engineering strain"),
        ("strain,stress_MPa\n0,0\n0.2,5\n0,0\n0.3,9\n", "one loading"),
        ("strain,stress_MPa\n0.2,9\n0.1,8\n0,0\n", "one loading"),
        ("strain,stress_MPa\n0,0\n-0.2,-5\n", "positive strain"),
        ("strain,stress_MPa\n0,0\n0.1,oops\n0.2,5\n", "line 3"),
    ],
)
def test_material_from_table_names_the_error_in_invalid_table(text, message):
    with pytest.raises(InputError, match=message):
        material_from_table(text.encode())


def test_read_material_matches_published_silk_test(shared):
    material = read_material(shared / "data" / "materials" / "silk_B_4_IS_1.csv")
    assert (material.breaking_strain, material.strength, material.toughness) == pytest.approx(
        (0.322, 1127e6, 218.5e6), rel=2e-3
    )
    assert "No density was given" in material.source


def test_read_material_opens_stored_version_and_rejects_newer(tmp_path):
    assert read_material(STORED_PATH) == material_from_sheet(SHEET)
    (tmp_path / "new.json").write_text(json.dumps(json.loads(STORED_PATH.read_bytes()) | {"version": 2}))
    with pytest.raises(InputError, match="newer"):
        read_material(tmp_path / "new.json")


def test_materials_rope_command_writes_file_that_info_accepts(cli, tmp_path):
    sheet = ["--diameter", "8mm", "--breaking-load", "14kN", "--mass-per-length", "40g/m", "--name", "braid"]
    assert cli("materials", "rope", *sheet, "--elongation", "25%", "--out", tmp_path / "r.json")[0] == 0
    web = Path(__file__).parents[1] / "reference" / "tangle_small"
    assert json.loads(cli("info", web, "--material", tmp_path / "r.json", "--json")[1])["materials"] == [
        "braid"
    ]
    status, _, stderr = cli("materials", "rope", *sheet, "--elongation", "25")
    assert status == 2 and "25%" in stderr


def test_materials_command_lists_builtin_materials_with_sources(cli):
    materials = [json.loads(line) for line in cli("materials", "--json")[1].splitlines()]
    assert {"dragline", "nylon", "steel", "tpu"} <= {material["name"] for material in materials}
    assert all(material["source"] for material in materials)


def test_read_material_recovers_dragline_from_raw_table_with_rupture(tmp_path):
    strain = np.linspace(0, DRAGLINE.breaking_strain, 372)
    rows = [*zip(strain, DRAGLINE.compute_stress(strain) / 1e6, strict=True), (strain[-1] + 1e-3, 0)]
    path = tmp_path / "silk.csv"
    np.savetxt(path, rows, delimiter=",", header="strain,stress_MPa", comments="")
    material = read_material(str(path))
    assert (material.breaking_strain, material.strength, material.toughness) == pytest.approx(
        (DRAGLINE.breaking_strain, DRAGLINE.strength, DRAGLINE.toughness), rel=2e-3
    )
    assert "No density was given" in material.source
