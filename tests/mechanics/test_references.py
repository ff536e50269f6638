"""The stretch test against stored LAMMPS results."""

import json
from pathlib import Path

import numpy as np
import pytest

from webcore.mechanics.strain_test import run_strain_test
from webcore.operations.reading import read_web
from webcore.parameters.simulation import Simulation

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "reference"


def assert_matches_reference(directory, accuracy, toughness_tolerance):
    web, expected = read_web(directory).web, json.loads((directory / "expected.json").read_bytes())
    result = run_strain_test(web, Simulation(accuracy=accuracy))
    assert web.anchors.sum() == expected["anchors"]
    assert [axis.name for axis in result.axes] == list(expected["axes"])
    for axis in result.axes:
        force = np.interp(0.30175, axis.tear.travel, axis.tear.force)
        assert force == pytest.approx(expected["axes"][axis.name]["force_at_strain_0.30175"], rel=0.01)
    assert result.strength == pytest.approx(expected["strength"], rel=0.02)
    assert result.toughness == pytest.approx(expected["toughness"], rel=toughness_tolerance)


@pytest.mark.parametrize("accuracy", ["default", "converged"])
@pytest.mark.parametrize("size", ["small", "medium", "large"])
def test_tangle_matches_lammps(size, accuracy):
    assert_matches_reference(REFERENCE_DIRECTORY / f"tangle_{size}", accuracy, 0.04)


def test_real_orb_matches_lammps(shared):
    assert_matches_reference(shared / "reference" / "orb", "default", 0.15)


def test_generated_orb_matches_lammps():
    assert_matches_reference(REFERENCE_DIRECTORY / "orb_generated", "default", 0.15)
