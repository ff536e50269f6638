import numpy as np
import pytest
from scipy.spatial.distance import cdist

from webcore.geometry.proximity import Segments


def build_segments(nodes, connectivity, margin=0.05):
    return Segments(np.array(nodes, dtype=float), np.array(connectivity), np.full(len(connectivity), margin))


def test_find_close_pairs_matches_sampled_distances():
    nodes = np.random.default_rng(1).uniform(0, 1, (40, 3))
    close_pairs = build_segments(nodes, np.arange(40).reshape(-1, 2)).find_close_pairs()
    lines = [np.linspace(start, end, 400) for start, end in nodes.reshape(-1, 2, 3)]
    expected = {(a, b): cdist(lines[a], lines[b]).min() for b in range(20) for a in range(b)}
    actual = dict(zip(map(tuple, close_pairs.pairs.tolist()), close_pairs.distance, strict=True))
    assert len(actual) > 5
    assert actual == pytest.approx({pair: gap for pair, gap in expected.items() if gap < 0.1}, abs=2e-3)


def test_find_close_pairs_returns_midpoint_and_direction_for_skew_segments():
    segments = build_segments([[0, 0, 0], [1, 0, 0], [0.3, -1, 0.04], [0.3, 1, 0.04]], [[0, 1], [2, 3]])
    close_pairs = segments.find_close_pairs()
    assert close_pairs.position == pytest.approx(np.array([[0.3, 0, 0.02]]))
    assert close_pairs.direction == pytest.approx(np.array([[0, 0, 1]]))


def test_find_close_pairs_excludes_segments_of_one_joint():
    segments = build_segments([[0, 0, 0], [1, 0, 0], [1, 0.01, 0], [0, 0.01, 0]], [[0, 1], [1, 2], [2, 3]])
    assert not len(segments.find_close_pairs(joint_length=0.02).pairs)
    assert segments.find_close_pairs(joint_length=0.005).pairs.tolist() == [[0, 2]]
