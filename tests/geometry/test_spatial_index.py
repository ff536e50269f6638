import numpy as np
import pytest
from scipy.spatial.distance import cdist

from webcore.errors import InputError
from webcore.geometry import spatial_index
from webcore.geometry.spatial_index import BoundingSpheres


@pytest.mark.parametrize("batch_size", [500, 2_000_000])
def test_bounding_spheres_find_all_pairs_with_mixed_radii(monkeypatch, batch_size):
    monkeypatch.setattr(spatial_index, "_PAIR_BATCH_SIZE", batch_size)
    monkeypatch.setattr(spatial_index, "_CACHE_BLOCK_SIZE", batch_size * 2)
    rng = np.random.default_rng(0)
    centers, radii = rng.uniform(size=(1200, 3)), rng.lognormal(-4, 1.2, 1200)
    expected = set(
        map(tuple, np.argwhere(np.triu(cdist(centers, centers) <= radii + radii[:, None], 1)).tolist())
    )
    actual = {
        tuple(sorted(pair))
        for a, b in BoundingSpheres(centers, radii).iter_overlapping_pairs()
        for pair in zip(a.tolist(), b.tolist(), strict=True)
    }
    assert expected <= actual
    assert len(actual) < 20 * len(expected)


def test_bounding_spheres_reject_pair_count_above_limit():
    with pytest.raises(InputError, match="too crowded"):
        next(
            BoundingSpheres(np.random.default_rng(0).uniform(size=(30_000, 3)), 1.0).iter_overlapping_pairs()
        )
