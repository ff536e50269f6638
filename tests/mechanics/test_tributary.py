"""Tributary areas against closed forms and brute-force nearest-point sampling."""

from itertools import pairwise

import numpy as np
import pytest
import shapely
from scipy.spatial import Delaunay, Voronoi
from scipy.spatial.transform import Rotation
from scipy.stats import qmc

from webcore.errors import InputError
from webcore.mechanics.tributary import compute_tributary_areas
from webcore.web import Web

DOWN = np.array([0.0, 0.0, -1.0])


def build_web(segments, is_anchor=None):
    """Join `segments` at equal end points. By default the nodes of degree 1 are the anchors."""
    ends = np.array(segments, dtype=float)
    ends = np.pad(ends, ((0, 0), (0, 0), (0, 3 - ends.shape[2]))).reshape(-1, 3)
    _, first, inverse = np.unique(ends.round(9) + 0.0, axis=0, return_index=True, return_inverse=True)
    nodes = ends[first]
    anchors = np.bincount(inverse) == 1 if is_anchor is None else is_anchor(*nodes.T[:2])
    return Web.build(nodes, inverse.reshape(-1, 2), anchors=anchors)


def build_grid(size, has_cell=lambda x, y: True, has_border=True):
    """Return the segments of the unit cells (x, y) for which `has_cell` is true."""
    cells = {(x, y) for x in range(size) for y in range(size) if has_cell(x, y)}
    segments = []
    for x, y in np.ndindex(size + 1, size + 1):
        for end, neighbor in (((x + 1, y), (x, y - 1)), ((x, y + 1), (x - 1, y))):
            if ((x, y) in cells) + (neighbor in cells) >= (1 if has_border else 2):
                segments.append([(x, y), end])
    return np.array(segments, dtype=float)


def build_harp(lengths=(6,) * 7, skew=0.0):
    return build_web([[(skew * y, y), (skew * y + length, y)] for y, length in enumerate(lengths)])


def build_orb(spoke_count, radii, is_anchor=None):
    """The spokes end at the last of `radii`; the others carry rings."""
    angles = 2 * np.pi * np.arange(spoke_count) / spoke_count
    nodes = np.multiply.outer([0, *radii], np.column_stack([np.cos(angles), np.sin(angles)]))
    spokes = np.stack([nodes[:-1], nodes[1:]], axis=2)
    rings = np.stack([nodes[1:-1], np.roll(nodes[1:-1], 1, axis=1)], axis=2)
    return build_web(np.vstack([spokes, rings]).reshape(-1, 2, 2), is_anchor)


def build_scalloped_net(has_ties):
    """A square of side 8 whose edges are parabolas of sag 1, each drawn as 8 segments."""
    uv = build_grid(8) / 4 - 1
    segments = uv * (3 + uv[:, :, ::-1] ** 2)
    if has_ties:
        corners = np.array([[4, 4], [4, -4], [-4, 4], [-4, -4]])
        return build_web(np.vstack([segments, np.stack([corners, 2 * corners], axis=1)]))
    return build_web(segments, lambda x, y: abs(x * y) == 16)


def is_in_l_shape(x, y):
    return x < 4 or y < 4


SCALLOPED_AREA = 64 - 4 * (2 / 3 * 8) * (1 - 1 / 8**2)
OUTLINES = {
    "harp": (build_harp, 36),
    "skewed_harp": (lambda: build_harp(skew=0.7), 36),
    "l_shaped_harp": (lambda: build_harp((6, 6, 6, 3, 3, 3)), 12 + 4.5 + 6),
    "zigzag": (
        lambda: build_web([[(i % 2 * 6, i), (6 - i % 2 * 6, i + 1)] for i in range(5)], lambda x, y: x >= 0),
        24,
    ),
    "framed_grid": (lambda: build_web(build_grid(5, has_border=False)), 25 - 4 * 0.5),
    "orb": (lambda: build_orb(12, (1, 2, 3)), 27),
    "spokes": (lambda: build_orb(3, (2,)), 3 * np.sqrt(3)),
    "spokes_with_anchored_hub": (lambda: build_orb(4, (2,), lambda x, y: x < 9), 8),
    "edge_cables": (lambda: build_scalloped_net(False), SCALLOPED_AREA),
    "edge_cables_on_ties": (lambda: build_scalloped_net(True), SCALLOPED_AREA),
    "l_shape_on_corners": (
        lambda: build_web(
            build_grid(8, is_in_l_shape),
            lambda x, y: (x % 4 + y % 4 == 0) & (np.maximum(abs(x - 4), abs(y - 4)) == 4),
        ),
        48,
    ),
    "l_shape_in_frame": (
        lambda: build_web(
            build_grid(8, is_in_l_shape, False),
            lambda x, y: (x % 8 == 0) | (y % 8 == 0) | ((x >= 4) & (y >= 4)),
        ),
        48 - 5 * 0.5,
    ),
    "two_nets": (
        lambda: build_web(np.vstack([build_grid(4, has_border=False) + shift for shift in ([0, 0], [7, 0])])),
        2 * 14,
    ),
    "crossing_harps": (
        lambda: build_web(
            [[(0, i, 0), (4, i, 0)] for i in (1, 2, 3)] + [[(i, 0, 1), (i, 4, 1)] for i in (1, 2, 3)]
        ),
        14,
    ),
}


def compute_areas(web, direction=DOWN, region=None):
    areas = compute_tributary_areas(web, direction, region, np.ones(len(web.threads), dtype=bool))
    assert ((areas.start >= 0) & (areas.start <= areas.end) & (areas.end <= 1)).all()
    assert (areas.start_area >= 0).all() and (areas.end_area >= 0).all()
    return areas


def sum_by_thread(web, areas):
    """Return each thread's area and its first moment in t."""
    thread, start, end, start_area, end_area = areas
    moment = (start_area * (2 * start + end) + end_area * (start + 2 * end)) / 3
    return np.array(
        [np.bincount(thread, weights, len(web.threads)) for weights in (start_area + end_area, moment)]
    )


def sum_by_node(web, areas):
    """Return the statically equivalent nodal areas, which do not depend on which thread owns a vertex."""
    area, moment = sum_by_thread(web, areas)
    return np.bincount(web.threads.T.ravel(), np.append(area - moment, moment), len(web.nodes))


def sample_by_node(web, outline, region=None):
    """Return `sum_by_node` for a downward load, from the nearest thread points of 2**17 samples."""
    low, high = np.reshape(outline.bounds, (2, 2))
    samples = low + (high - low) * qmc.Sobol(2, rng=0).random_base2(17)
    weight = np.prod(high - low) / len(samples)
    samples = samples[shapely.contains_xy(outline, *samples.T)]
    nearest, thread, t = np.full(len(samples), np.inf), np.zeros(len(samples), int), np.zeros(len(samples))
    for index, (start, end) in enumerate(web.nodes[web.threads][:, :, :2]):
        parameter = ((samples - start) @ (end - start) / np.sum((end - start) ** 2)).clip(0, 1)
        x, y = (samples - start).T - np.outer(end - start, parameter)
        is_nearer = x * x + y * y < nearest
        nearest[is_nearer], thread[is_nearer], t[is_nearer] = (
            (x * x + y * y)[is_nearer],
            index,
            parameter[is_nearer],
        )
    if region is not None:
        start, end = web.nodes[web.threads[thread], 2].T
        points = np.column_stack([samples, start + t * (end - start)])
        is_inside = ((points >= region[0]) & (points <= region[1])).all(axis=1)
        thread, t = thread[is_inside], t[is_inside]
    return weight * np.bincount(web.threads[thread].T.ravel(), np.append(1 - t, t), len(web.nodes))


def subdivide_web(web, segment_count, bow=0.0):
    """Draw each thread as `segment_count` segments of a parabola with sag `bow` times its length."""
    start, end = web.nodes[web.threads.T][:, :, None]
    t = np.linspace(0, 1, segment_count + 1)[1:-1, None]
    inner = start + t * (end - start) + 4 * bow * t * (1 - t) * np.cross(end - start, DOWN)
    indices = len(web.nodes) + np.arange(inner.size // 3).reshape(len(web.threads), -1)
    chains = np.column_stack([web.threads[:, 0], indices, web.threads[:, 1]])
    threads = np.stack([chains[:, :-1], chains[:, 1:]], axis=2).reshape(-1, 2)
    return Web.build(np.vstack([web.nodes, *inner]), threads, anchors=np.flatnonzero(web.anchors))


def build_random_web(kind, rng):
    """Return a web in the unit square, which is its outline."""
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    points = np.vstack([corners, rng.uniform(0.03, 0.97, (10, 2))])
    edges = np.unique(np.sort(Delaunay(points).simplices[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)), axis=0)
    border, inner = edges[edges[:, 1] < 4], edges[edges[:, 1] >= 4]
    if kind == "sparse":
        inner = inner[rng.random(len(inner)) < 0.35]
    elif kind == "crossing":
        inner = np.array([rng.choice(len(points), 2, replace=False) for _ in range(12)])
        inner = np.unique(np.sort(inner[inner.max(axis=1) >= 4]), axis=0)
    nodes = np.column_stack([points, rng.random(len(points))])
    return Web.build(nodes, np.vstack([border, inner]), anchors=np.arange(4))


@pytest.mark.parametrize("name", OUTLINES)
@pytest.mark.parametrize("segment_count", [1, 40])
def test_total_area_equals_outline_area_for_any_rotation_and_numbering(name, segment_count):
    build, expected = OUTLINES[name]
    original = build()
    reference = sum_by_node(original, compute_areas(original))
    assert reference.sum() == pytest.approx(expected, rel=1e-12)
    web = subdivide_web(original, segment_count)
    rng = np.random.default_rng(segment_count)
    for _ in range(3):
        rotation, order = Rotation.random(rng=rng), rng.permutation(len(web.nodes))
        threads = rng.permuted(rng.permutation(np.argsort(order)[web.threads]), axis=1)
        moved = Web.build(rotation.apply(web.nodes[order]) + 100, threads, anchors=web.anchors[order])
        actual = sum_by_node(moved, compute_areas(moved, rotation.apply(DOWN)))[np.argsort(order)]
        assert actual.sum() == pytest.approx(expected, rel=1e-11)
        # Transfer the areas of the inner nodes to the ends of their original threads.
        t = np.linspace(0, 1, segment_count + 1)[1:-1]
        inner = actual[len(reference) :].reshape(len(original.threads), -1)
        transferred = np.bincount(original.threads.T.ravel(), np.append(inner @ (1 - t), inner @ t))
        tolerance = (
            3e-3 if name in ("skewed_harp", "l_shaped_harp", "edge_cables", "edge_cables_on_ties") else 1e-9
        )
        assert actual[: len(reference)] + transferred == pytest.approx(reference, abs=tolerance)


@pytest.mark.parametrize("name", OUTLINES)
def test_total_area_changes_little_with_slightly_curved_ropes(name):
    build, expected = OUTLINES[name]
    web = subdivide_web(build(), 10, bow=0.002)
    assert sum_by_node(web, compute_areas(web)).sum() == pytest.approx(expected, rel=0.005)


def test_harp_ropes_take_uniform_strips():
    web = build_harp()
    area, moment = sum_by_thread(web, compute_areas(web))
    assert area == pytest.approx([3, 6, 6, 6, 6, 6, 3], rel=1e-12)
    assert moment == pytest.approx(area / 2, rel=1e-12)


def test_triangle_is_divided_at_its_incentre():
    web = Web.build([[0, 0, 0], [4, 0, 1], [0, 3, 2]], [[0, 1], [1, 2], [2, 0]], anchors=[0, 1, 2])
    area, moment = sum_by_thread(web, compute_areas(web))
    assert area == pytest.approx([2, 2.5, 1.5], rel=1e-12)
    assert moment / area == pytest.approx((1 + np.array([1 / 4, 3 / 5, 2 / 3])) / 3, rel=1e-12)


def test_loose_end_takes_a_concentrated_area_bounded_by_parabolas():
    corners = [(0, 0), (2, 0), (2, 9), (0, 9), (0, 0)]
    segments = [*pairwise(corners), [(1, 0), (1, 4)]]
    areas = compute_areas(build_web(segments, lambda x, y: y == 9))
    # Beyond the end, the width is 1 - y**2 for y up to 1.
    concentrated = (areas.start_area + areas.end_area)[areas.start == areas.end]
    assert concentrated.sum() == pytest.approx(2 / 3, abs=3e-3)


@pytest.mark.parametrize("kind", ["triangulated", "sparse", "crossing"])
@pytest.mark.parametrize("seed", range(4))
def test_areas_match_nearest_point_sampling_on_random_webs(kind, seed):
    rng = np.random.default_rng(seed)
    web = build_random_web(kind, rng)
    actual = sum_by_node(web, compute_areas(web))
    assert actual.sum() == pytest.approx(1, rel=1e-12)
    assert actual == pytest.approx(sample_by_node(web, shapely.box(0, 0, 1, 1)), abs=3e-4)
    region = (tuple(rng.uniform(0, 0.4, 3)), tuple(rng.uniform(0.6, 1, 3)))
    expected = sample_by_node(web, shapely.box(0, 0, 1, 1), region)
    assert sum_by_node(web, compute_areas(web, region=region)) == pytest.approx(expected, abs=3e-4)


@pytest.mark.parametrize("seed", [0, 14, 48])
def test_areas_match_nearest_point_sampling_on_irregular_net_in_frame(seed):
    """Seeds 14 and 48 each have an open cell whose junctions are mostly smooth, like an edge cable's."""
    diagram = Voronoi(np.random.default_rng(seed).uniform(-0.5, 1.5, (400, 2)))
    ridges = np.array(diagram.ridge_vertices)
    lines = shapely.clip_by_rect(
        shapely.linestrings(diagram.vertices[ridges[ridges.min(axis=1) >= 0]]), 0, 0, 1, 1
    )
    web = build_web(shapely.get_coordinates(lines).reshape(-1, 2, 2))
    outline = shapely.multipoints(web.nodes[:, :2]).convex_hull
    actual = sum_by_node(web, compute_areas(web))
    assert actual.sum() == pytest.approx(outline.area, rel=1e-12)
    assert actual == pytest.approx(sample_by_node(web, outline), abs=2e-4)


def test_top_layer_takes_the_area_of_stacked_layers_unless_region_excludes_it():
    layer = np.pad(build_grid(3), ((0, 0), (0, 0), (0, 1)))
    up = np.array([0, 0, 1])
    posts = [[(x, y, 0), (x, y, 1)] for x, y in np.ndindex(4, 4)]
    web = build_web(np.vstack([layer, layer + up, posts]), lambda x, y: x % 3 + y % 3 == 0)
    for region, height in ((None, 1), (((-1, -1, -0.5), (4, 4, 0.5)), 0)):
        actual = sum_by_node(web, compute_areas(web, region=region))
        assert actual.sum() == pytest.approx(9, rel=1e-12)
        assert actual[web.nodes[:, 2] == height].sum() == pytest.approx(9, rel=1e-12)


def test_inactive_threads_take_no_area():
    web = build_harp()
    areas = compute_tributary_areas(web, DOWN, None, np.array([0, 1, 1, 0, 1, 1, 0], dtype=bool))
    assert sum_by_thread(web, areas)[0] == pytest.approx([0, 3, 9, 0, 9, 3, 0])


@pytest.mark.parametrize("heights", [(5, 5), (0, 1)])
def test_region_is_clipped_exactly_when_flat_or_touching_the_web(heights):
    web = build_harp()
    region = ((1, 0.25, heights[0]), (3, 2.25, heights[1]))
    area, moment = sum_by_thread(web, compute_areas(web, region=region))
    assert area == pytest.approx([0.5, 2, 1.5, 0, 0, 0, 0], abs=1e-12)
    assert moment == pytest.approx(area / 3, abs=1e-12)


@pytest.mark.parametrize("region", [((7, 0, 0), (8, 6, 0)), ((0, 0, 1), (6, 6, 2)), ((6, 0, 0), (7, 6, 0))])
def test_region_outside_the_web_raises_input_error(region):
    with pytest.raises(InputError, match="covers none"):
        compute_areas(build_harp(), region=region)


@pytest.mark.parametrize(
    ("web", "direction"),
    [
        (build_harp(), [1, 0, 0]),
        (build_harp(), [0.6, 0.8, 0]),
        (build_orb(12, (1, 2, 3)), [0, 1, 0]),
        (build_harp((6,)), DOWN),
        (subdivide_web(build_harp((6,)), 40, bow=0.02), DOWN),
    ],
)
def test_projection_without_area_raises_input_error(web, direction):
    with pytest.raises(InputError, match="no area"):
        compute_areas(web, np.array(direction, dtype=float))


@pytest.mark.parametrize("offset", [(0.01, -0.02), (0.01, 0.02)], ids=["outward", "inward"])
def test_loose_end_on_edge_cable_leaves_scallop_unloaded(offset):
    x = np.linspace(0, 4, 5)
    cable = np.column_stack([x, x * (4 - x) / 8])
    segments = [*pairwise(cable), *((point, (point[0], 3)) for point in cable), *pairwise(np.c_[x, [3] * 5])]
    bare, with_loose_end = (
        build_web(segments + extra, lambda x, y: (y == 0) | (y == 3))
        for extra in ([], [(cable[2], cable[2] + offset)])
    )
    for web in (bare, with_loose_end):
        areas = compute_tributary_areas(web, DOWN, None, np.ones(len(web.threads), dtype=bool))
        assert (areas.start_area + areas.end_area).sum() == pytest.approx(12 - np.trapezoid(cable[:, 1], x))
