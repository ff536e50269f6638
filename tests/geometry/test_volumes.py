import numpy as np
import pytest

from webcore.errors import InputError
from webcore.geometry.volumes import ConvexRegion
from webcore.parameters.constraints import Volume

SAMPLE_PARAMETERS = np.linspace(0, 1, 400)[:, None]
REGIONS = {
    "box": (Volume(points=[(-1, -1, -1), (1, 1, 1)]), lambda points: np.abs(points).max(axis=-1) < 1),
    "ball": (Volume(points=[(0, 0, 0)], radius=1), lambda points: np.linalg.norm(points, axis=-1) < 1),
    "hull": (Volume(points=[*np.eye(3), *-np.eye(3)]), lambda points: np.abs(points).sum(axis=-1) < 1),
    "outline": (
        Volume(points=[(1, 0, 5), (0, 1, 5), (-1, 0, 5), (0, -1, 5)]),
        lambda points: np.abs(points[..., :2]).sum(axis=-1) < 1,
    ),
}


@pytest.mark.parametrize("kind", REGIONS)
def test_convex_region_queries_match_sampling(kind):
    volume, is_inside = REGIONS[kind]
    region = ConvexRegion.from_points(volume.points, volume.radius, "keep_clear")
    starts, ends = np.random.default_rng(0).uniform(-2, 2, (2, 200, 3))
    assert (region.is_outside(starts) == ~is_inside(starts)).all()
    expected = is_inside(starts[:, None] + SAMPLE_PARAMETERS * (ends - starts)[:, None]).any(axis=1)
    assert 20 < expected.sum() < 180
    assert (region.find_crossings(starts, ends)[0] == expected).all()


@pytest.mark.parametrize("points", [[(0, 0, 0)], [(0, 0, 0), (1, 0, 0)], [(0, 0, 0), (1, 1, 1), (2, 2, 2)]])
def test_convex_region_rejects_degenerate_points(points):
    with pytest.raises(InputError, match=r"radius|enclose nothing"):
        ConvexRegion.from_points(points, 0, "stay_in")
