import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.io.webs import import_for_description
from webcore.clean.cleaning import clean_drawing
from webcore.clean.drawing import Drawing


def draw_grid(column_count, row_count, end_length=1.0):
    """Whole lines at unit spacing that extend `end_length` past the outermost crossing lines."""
    low, right, top = 1 - end_length, column_count - 1 + end_length, row_count - 1 + end_length
    rows = [[(low, y, 0), (right, y, 0)] for y in range(1, row_count)]
    return np.array(rows + [[(x, low, 0), (x, top, 0)] for x in range(1, column_count)], dtype=float)


def draw_clipped_grid(outline, angle, offset):
    """A rotated unit grid, cut to a circle of radius 30 or to a 70 x 56 rectangle."""
    segments = []
    for heading, shift in zip((angle, angle + np.pi / 2), offset, strict=True):
        direction = np.array([np.cos(heading), np.sin(heading), 0])
        for distance in np.arange(-50, 50) + shift:
            point = distance * np.cross([0, 0, 1], direction)
            if outline == "circle":
                end = np.sqrt(max(30**2 - distance**2, 0))
                start = -end
            else:
                limits = np.sort((np.array([(-35, -28), (35, 28)]) - point[:2]) / direction[:2], axis=0)
                start, end = limits[0].max(), limits[1].min()
            if end > start:
                segments.append([point + start * direction, point + end * direction])
    return np.array(segments)


def clean_segments(segments):
    return clean_drawing(Drawing.from_segments(segments))


@pytest.mark.parametrize(("column_count", "row_count", "anchor_count"), [(51, 30, 158), (60, 60, 236)])
def test_import_keeps_end_meshes_of_large_net(column_count, row_count, anchor_count):
    rows = (0.1 * draw_grid(column_count, row_count)).reshape(-1, 6).tolist()
    table = "\n".join(["x1_m,y1_m,z1_m,x2_m,y2_m,z2_m", *(",".join(map(str, row)) for row in rows)])
    assert import_for_description({"net.csv": table}).info.anchors == anchor_count


@pytest.mark.parametrize("end_length", [0.1, 0.2, 0.5, 1])
def test_cleaning_keeps_partial_end_meshes_in_any_orientation(end_length):
    points = Rotation.random(rng=0).apply(draw_grid(70, 55, end_length).reshape(-1, 3))
    assert len(clean_segments(points).changes["trimmed"]) == 0


@pytest.mark.parametrize("outline", ["rectangle", "circle"])
@pytest.mark.parametrize("degrees", [0.3, 2, 17, 30, 45])
@pytest.mark.parametrize("seed", range(3))
def test_cleaning_keeps_uneven_ends_of_clipped_net(outline, degrees, seed):
    segments = draw_clipped_grid(outline, np.radians(degrees), np.random.default_rng(seed).random(2))
    assert clean_segments(segments).changes["trimmed"].tolist() == []


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("max_overshoot", [0.05, 0.24])
def test_cleaning_trims_random_overshoots_past_border_rope(seed, max_overshoot):
    segments = draw_grid(60, 60, 0)
    directions = np.sign(segments - segments[:, ::-1])
    segments += directions * np.random.default_rng(seed).uniform(0.005, max_overshoot, (len(segments), 2, 1))
    tie = [[(1, 1, 0), (-2, -2, 0)]]
    result = clean_segments(np.concatenate([segments, tie]))
    assert result.length.sum() == pytest.approx(118 * 58 + 18**0.5)


def test_cleaning_trims_uniform_small_overshoots():
    assert clean_segments(draw_grid(60, 60, 0.03)).length.sum() == pytest.approx(118 * 58)


def test_cleaning_trims_single_overshoot_among_end_meshes():
    segments = draw_grid(60, 60)
    segments[20, 0, 0] = 0.95
    assert clean_segments(segments).changes["trimmed"].tolist() == [[0.95, 21, 0]]
