import numpy as np
import pytest
from scipy.stats import pearsonr

from webcore.learning.scores import Scores


def test_scores_match_definitions():
    true, predicted = np.array([1.0, 2, 4, 5]), np.array([1.5, 2, 3, 5])
    scores = Scores.from_predictions(predicted, true)
    assert scores.mean_error == 0.375
    assert scores.accuracy == 1 - (0.5 + 0.25) / 4
    assert scores.r2 == 1 - 1.25 / 10
    assert scores.correlation == pytest.approx(pearsonr(predicted, true).statistic)


def test_scores_are_none_when_undefined():
    scores = Scores.from_predictions(np.array([1.0, 2.0]), np.zeros(2))
    assert (scores.accuracy, scores.r2, scores.correlation, scores.mean_error) == (None, None, None, 1.5)


def test_correlation_is_none_for_two_webs():
    assert Scores.from_predictions(np.array([1.0, 2.0]), np.array([1.0, 5.0])).correlation is None
