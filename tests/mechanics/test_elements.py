import numpy as np
import pytest

from webcore.materials import BUILTIN_MATERIALS
from webcore.mechanics import elements
from webcore.mechanics.constitutive import BIN_COUNT, ROWS_PER_MATERIAL, build_constitutive_table

MATERIALS = tuple(BUILTIN_MATERIALS.values())
TABLE = build_constitutive_table(MATERIALS).astype(np.float64)
BIN_CENTERS = (np.arange(0, BIN_COUNT, 37) + 0.5) / BIN_COUNT


@pytest.fixture(params=range(len(MATERIALS)), ids=list(BUILTIN_MATERIALS))
def table_offset(request):
    return request.param * ROWS_PER_MATERIAL


def evaluate_element(function, table_offset, strains):
    return np.array([function(TABLE, table_offset, strain) for strain in np.asarray(strains, float)])


def differentiate_element(function, table_offset, step=1e-5):
    above, below = (evaluate_element(function, table_offset, BIN_CENTERS + sign * step) for sign in (1, -1))
    return (above - below) / (2 * step)


def test_force_ratio_matches_the_stress_strain_curve(table_offset):
    material = MATERIALS[table_offset // ROWS_PER_MATERIAL]
    knots = np.arange(BIN_COUNT + 1) / BIN_COUNT
    expected = material.compute_stress(knots * material.breaking_strain) / material.strength
    actual = evaluate_element(elements.compute_force_ratio, table_offset, knots)
    assert actual == pytest.approx(expected, abs=1e-5)


def test_force_is_the_derivative_of_energy(table_offset):
    actual = evaluate_element(elements.compute_force_ratio, table_offset, BIN_CENTERS)
    assert actual == pytest.approx(differentiate_element(elements.compute_energy_ratio, table_offset))


def test_tangent_is_the_derivative_of_force(table_offset):
    actual = evaluate_element(elements.compute_tangent, table_offset, BIN_CENTERS)
    expected = differentiate_element(elements.compute_force_ratio, table_offset)
    assert actual == pytest.approx(expected, abs=1e-8)


def test_slack_element_has_no_force_or_energy(table_offset):
    for function in (elements.compute_force_ratio, elements.compute_energy_ratio):
        assert evaluate_element(function, table_offset, [-0.5, 0]).tolist() == [0, 0]


def test_kinematics_resolves_small_strains_in_single_precision():
    squared_length_difference = np.float32((2 * (1 + 1e-7)) ** 2 - 4)
    strain, _ = elements.compute_kinematics(squared_length_difference, np.float32(0.5), np.float32(0.01))
    assert strain == pytest.approx(1e-5, rel=1e-5)
