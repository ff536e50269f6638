import numpy as np
import pytest

from webcore.generators.families import FAMILIES
from webcore.mechanics.solvers import ordering
from webcore.mechanics.solvers.cholesky import analyze_pattern, build_adjacency


def count_factor_blocks(web):
    order, free_count = ordering.compute_elimination_order(web.threads, ~web.anchors), (~web.anchors).sum()
    assert sorted(order[:free_count]) == np.flatnonzero(~web.anchors).tolist()
    return len(analyze_pattern(build_adjacency(np.argsort(order)[web.threads], len(order)), free_count).rows)


@pytest.mark.parametrize("family", ["tangle", "orb", "cable-net", "lattice"])
def test_bit_matrix_ordering_fills_about_as_little_as_superlu(family, monkeypatch):
    web = FAMILIES[family](1000, 0, 10.0)
    block_count = count_factor_blocks(web)
    monkeypatch.setattr(ordering, "MAX_BIT_MATRIX_SIZE", 0)
    assert block_count < 1.15 * count_factor_blocks(web)
