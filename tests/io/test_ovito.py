import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from webcore.generators.tangles import tangle
from webcore.io.ovito import ANCHOR, THREAD, ovito_dump
from webcore.mechanics.strain_test import run_strain_test, states_along


def parse_frames(dump):
    for text in dump.decode().split("ITEM: TIMESTEP\n")[1:]:
        lines = text.splitlines()
        rows = np.genfromtxt(lines[8:], names=lines[7].split()[2:])
        assert len(rows) == int(lines[2])
        yield rows


def test_ovito_ellipsoids_match_thread_direction_and_length():
    web = tangle(80)
    (rows,) = parse_frames(ovito_dump(web))
    threads = rows[rows["type"] == THREAD]
    directions = Rotation.from_quat(threads[["quati", "quatj", "quatk", "quatw"]].tolist()).apply([0, 0, 1])
    vectors = np.diff(web.nodes[web.threads], axis=1)[:, 0] * 1e3
    assert np.abs((directions * vectors).sum(axis=1)) == pytest.approx(threads["shapez"], rel=1e-4)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(threads["shapez"], rel=1e-4)
    assert (rows["type"] == ANCHOR).sum() == web.anchors.sum()


def test_ovito_dump_omits_broken_threads_and_keeps_ids():
    web = tangle(80)
    states = states_along(web, run_strain_test(web), 0, [0.2, 1.5])
    _, last_frame = parse_frames(ovito_dump(web, states))
    threads = last_frame[last_frame["type"] == THREAD]
    intact_threads = np.flatnonzero(~states[1].broken)
    assert len(intact_threads) < len(web.threads)
    assert (threads["id"] - len(web.nodes) - 1).tolist() == intact_threads.tolist()
    assert threads["tension_N"] == pytest.approx(states[1].tension[intact_threads], rel=1e-5)
