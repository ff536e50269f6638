import numpy as np
import pytest

from webcore.errors import InputError
from webcore.generators.cube_composition import compose_cubes, stack_cubes
from webcore.generators.sheets import generate_sheet
from webcore.generators.tangles import tangle
from webcore.parameters.synthesis import CubeComposition

FIRST, SECOND = tangle(150, 1), tangle(120, 2)


def test_stack_cubes_alternates_cubes():
    web, node_cube = stack_cubes(FIRST, SECOND, (3, 1, 1))
    assert np.bincount(node_cube).tolist() == [len(FIRST.nodes), len(SECOND.nodes), len(FIRST.nodes)]
    assert web.length == pytest.approx(2 * FIRST.length + SECOND.length)
    assert web.box.size == pytest.approx(np.maximum(FIRST.box.size, SECOND.box.size) * (3, 1, 1))


def test_compose_cubes_links_across_seam_and_releases_anchors():
    web = compose_cubes(FIRST, SECOND, CubeComposition(reach=0.2, share=1, stack=(2, 1, 1)))
    relative_positions = web.box.to_local(web.nodes) / web.box.size
    new_threads = web.threads[len(FIRST.threads) + len(SECOND.threads) :]
    sides = np.sort(relative_positions[new_threads, 0], axis=1)
    assert len(new_threads) > 5 and (sides[:, 0] <= 0.5 + 1e-9).all() and (sides[:, 1] >= 0.5 - 1e-9).all()
    assert (np.abs(sides - 0.5).min(axis=1) <= 0.1 + 1e-9).all()
    inner_seam = (np.abs(relative_positions[:, 0] - 0.5) < 0.005) & (
        np.abs(relative_positions[:, 1:] - 0.5) < 0.45
    ).all(axis=1)
    assert inner_seam.any() and not web.anchors[inner_seam].any()
    assert web.degree.max() <= 5 and web.label_connected_components().max() == 0


def test_compose_cubes_adds_more_threads_with_larger_share():
    sparse_web, dense_web = (compose_cubes(FIRST, SECOND, CubeComposition(share=share)) for share in (0.2, 1))
    assert len(dense_web.threads) > len(sparse_web.threads) > 4 * (len(FIRST.threads) + len(SECOND.threads))


@pytest.mark.parametrize(
    ("other", "cause"), [(generate_sheet(100), "flat"), (tangle(100, size=1.0), "differ in size")]
)
def test_compose_cubes_rejects_incompatible_cubes(other, cause):
    with pytest.raises(InputError, match=cause):
        compose_cubes(FIRST, other, CubeComposition())
