import numpy as np
import pytest

from webcore.generators.node_addition import add_nodes
from webcore.generators.orbs import generate_orb
from webcore.generators.tangles import tangle
from webcore.parameters.synthesis import NodeAddition


@pytest.mark.parametrize("seed", range(4))
def test_add_nodes_respects_design_variables(seed):
    web = tangle(200, seed)
    extended_web = add_nodes(
        web, NodeAddition(new_nodes=40, extension=0.3, nearest=6, connectivity=4, seed=seed)
    )
    node_count, thread_count = len(web.nodes), len(web.threads)
    assert 35 <= len(extended_web.nodes) - node_count <= 40
    assert (extended_web.nodes[:node_count] == web.nodes).all() and (
        extended_web.threads[:thread_count] == web.threads
    ).all()

    relative_positions = web.box.to_local(extended_web.nodes[node_count:]) / web.box.size
    assert 0.5 < np.abs(relative_positions - 0.5).max() <= 0.65
    assert set(extended_web.degree[node_count:]) <= {1, 2, 3, 4} and extended_web.degree.max() <= 5
    assert len(np.unique(np.sort(extended_web.threads, axis=1), axis=0)) == len(extended_web.threads)
    for (node, _), length in zip(
        extended_web.threads[thread_count:], extended_web.chord[thread_count:], strict=True
    ):
        assert node >= node_count
        assert length <= np.sort(np.linalg.norm(extended_web.nodes - extended_web.nodes[node], axis=1))[6] * (
            1 + 1e-9
        )


def test_add_nodes_recomputes_box_and_anchors():
    web = tangle(200, 1)
    extended_web = add_nodes(web, NodeAddition(new_nodes=60, extension=0.5))
    assert extended_web.box.size == pytest.approx(np.ptp(extended_web.nodes, axis=0))
    assert extended_web.anchors[extended_web.degree == 1].all()
    assert (web.anchors & ~extended_web.anchors[: len(web.nodes)]).any()


def test_add_nodes_is_deterministic_and_preserves_plane():
    web = generate_orb(150, 2)
    first, repeat, other = (add_nodes(web, NodeAddition(seed=seed)) for seed in (5, 5, 6))
    assert first.box.axes == "xy" and np.ptp(first.nodes[:, 2]) < 1e-12
    assert np.array_equal(first.nodes, repeat.nodes) and np.array_equal(first.threads, repeat.threads)
    assert not np.array_equal(first.nodes[-1], other.nodes[-1])
