"""Sweeps that refine only the extremes, against full sweeps."""

import numpy as np
import pytest

from tests.mechanics.test_moving_load import build_random_case
from webcore.mechanics.load_test import run_load_test


def get_extremes(result):
    return np.array([result.utilisation.max(), result.sag, result.greatest_reaction])


@pytest.mark.parametrize("seed", range(9900, 9908))
def test_extremes_match_full_sweep_with_fewer_positions(seed):
    web, simulation = build_random_case(seed)
    full, coarse = (run_load_test(web, simulation, detail=detail) for detail in ("full", "extremes"))
    assert get_extremes(coarse) == pytest.approx(get_extremes(full), rel=0.005)
    assert coarse.cases[0].envelope.position_count < 0.8 * full.cases[0].envelope.position_count


@pytest.mark.parametrize("seed", range(9910, 9913))
def test_screened_sweep_has_converged_extremes_and_default_envelope(seed):
    web, simulation = build_random_case(seed)
    converged = simulation.model_copy(update={"accuracy": "converged"})
    full, screened = (run_load_test(web, converged, detail=detail) for detail in ("full", "screened"))
    assert (get_extremes(screened) >= 0.999 * get_extremes(full)).all()
    assert get_extremes(screened) == pytest.approx(get_extremes(full), rel=0.005)
    assert screened.utilisation == pytest.approx(full.utilisation, rel=0.02)
