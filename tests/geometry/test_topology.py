import numpy as np

from webcore.geometry.topology import find_dangling_threads


def test_find_dangling_threads_prunes_chains_but_not_anchored_ends_or_cycles():
    threads = np.array([[0, 1], [1, 2], [1, 3], [3, 4], [5, 6], [6, 7], [7, 5]])
    is_dangling = find_dangling_threads(threads, np.isin(np.arange(8), [0, 2]))
    assert np.flatnonzero(is_dangling).tolist() == [2, 3]
