import numpy as np
import pytest

from webcore.generators import edits
from webcore.web import Web


@pytest.fixture
def net():
    """A 7 by 7 grid in a tilted plane, anchored at its boundary."""
    index = np.arange(49).reshape(7, 7)
    u, v = np.divmod(index.ravel(), 7)
    row_threads = np.column_stack([index[:, :-1].ravel(), index[:, 1:].ravel()])
    column_threads = np.column_stack([index[:-1].ravel(), index[1:].ravel()])
    nodes = np.column_stack([u, v, 0.3 * u])
    return Web.build(nodes, np.vstack([row_threads, column_threads]), anchors=(u % 6 == 0) | (v % 6 == 0))


@pytest.mark.parametrize("name", edits.RANDOM_EDITS)
def test_random_edit_is_deterministic_and_preserves_box_and_anchors(net, name):
    net = edits.move_random_nodes(net, 0, distance=0.5)
    first, repeat, other = (edits.RANDOM_EDITS[name](net, seed, 0.2) for seed in (1, 1, 2))

    def serialize_web(web):
        return web.nodes.tobytes(), web.threads.tobytes(), web.diameter.tobytes()

    assert serialize_web(first) == serialize_web(repeat) != serialize_web(other)
    assert first.box == net.box
    assert np.array_equal(first.nodes[first.anchors], net.nodes[net.anchors])


def test_resizing_preserves_mass_and_follows_demand(net):
    demand = np.arange(len(net.threads), dtype=float)
    resized_web = edits.resize_by_demand(net, demand)
    assert resized_web.mass == pytest.approx(net.mass)
    assert (np.diff(resized_web.diameter) > 0).all()
    assert edits.resize_random_threads(net, 0).mass == pytest.approx(net.mass)


def test_move_random_nodes_stays_in_plane_and_box(net):
    moved_web = edits.move_random_nodes(net, 0, distance=5)
    local = net.box.to_local(moved_web.nodes)
    assert np.abs(local[:, 2]).max() < 1e-9
    assert (local[:, :2] > -1e-9).all() and (local[:, :2] < np.array(net.box.size[:2]) + 1e-9).all()
    assert moved_web.rest_length == pytest.approx(moved_web.chord)


def test_candidate_threads_are_new_and_within_max_length(net):
    pairs = edits.find_candidate_threads(net, max_length=1.5)
    extended_web = edits.add_straight_threads(net, pairs)
    assert len(pairs) == 2 * 36 - 4
    assert len(np.unique(np.sort(extended_web.threads, axis=1), axis=0)) == len(extended_web.threads)
    assert len(edits.find_candidate_threads(net)) == 0


def test_find_inactive_threads_marks_dangling_and_unanchored_threads():
    nodes = [[0, 0, 0], [1, 0, 0], [2, 0, 0], [1, 1, 0], [1, 2, 0], [0, 3, 0], [1, 3, 0], [0, 4, 0]]
    threads = [[0, 1], [1, 2], [1, 3], [3, 4], [5, 6], [6, 7], [7, 5]]
    assert (
        edits.find_inactive_threads(Web.build(nodes, threads, anchors=[0, 2])).tolist()
        == [False] * 2 + [True] * 5
    )
