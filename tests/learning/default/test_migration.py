from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from webcore.learning.default.predictor import Predictor
from webcore.operations.reading import read_web

TESTS_DIRECTORY = Path(__file__).parents[2]
STORED_STEM = TESTS_DIRECTORY / "stored" / "default-model-1" / "default"


@pytest.fixture(scope="module")
def reference_web():
    return read_web(TESTS_DIRECTORY / "reference" / "tangle_medium").web


def test_stored_default_model_predicts_as_in_first_release(reference_web):
    (estimate,) = Predictor.load(STORED_STEM).predict([reference_web], per_thread=True)
    assert estimate.out_of_domain_reason is None
    # The relaxation amplifies the rounding differences between processors.
    assert (estimate.strength, estimate.toughness) == pytest.approx((14.333, 18.590), rel=0.01)
    assert estimate.half_widths == pytest.approx([0.0443, 0.0437, 0.0573], rel=0.05)
    assert estimate.first_to_break.sum() == pytest.approx(33.4, rel=0.05)


def test_stored_default_model_rejects_searched_design(reference_web):
    (estimate,) = Predictor.load(STORED_STEM).predict([replace(reference_web, searched=True)])
    assert "design search" in estimate.out_of_domain_reason


def test_migrated_model_is_unchanged_after_saving(tmp_path):
    predictor = Predictor.load(STORED_STEM)
    predictor.save(tmp_path / "model")
    reloaded_predictor = Predictor.load(tmp_path / "model")
    assert reloaded_predictor.card == predictor.card
    assert reloaded_predictor.weights.keys() == predictor.weights.keys()
    assert all(
        np.array_equal(reloaded_predictor.weights[name], array) for name, array in predictor.weights.items()
    )
