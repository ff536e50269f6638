from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from webcore.clean.cleaning import clean_drawing, clean_graph
from webcore.clean.drawing import AnchorMarkers, Drawing, Graph
from webcore.errors import InputError
from webcore.io.geometry_collector import GeometryCollector
from webcore.io.tessellation import tessellate_ellipse
from webcore.parameters.reading import ReadOptions

TOLERANCE = 1e-3
X, Y = np.eye(2, 3)


def build_line_drawing(*segments):
    return Drawing.from_segments(
        np.array([[(*end, 0)[:3] for end in ends] for ends in segments], dtype=float)
    )


def clean_lines(*segments, **options):
    return clean_drawing(build_line_drawing(*segments), TOLERANCE, **options)


def count_changes(result):
    return {kind: len(positions) for kind, positions in result.changes.items() if len(positions)}


def build_arc(start, end, radius=10.0, center=(0, 0, 0)):
    return tessellate_ellipse(
        np.array(center, float), radius * X, radius * Y, np.radians(start), np.radians(end)
    )


def build_drawing(*curves):
    collector = GeometryCollector("drawing", ReadOptions())
    for curve in curves:
        if isinstance(curve, list):
            collector.add_polyline([value for point in curve for value in (*point, 0)[:3]])
        else:
            collector.add_curve(curve)
    return collector.to_parsed_file().geometry


def get_sorted_degrees(result):
    return sorted(np.bincount(result.threads.ravel()).tolist())


@pytest.mark.parametrize("origin", [0, 0.0005, 5e6 + 0.0005])
def test_welding_is_independent_of_origin(origin):
    close_result = clean_lines([(origin - 1, 0), (origin - 1e-4, 0)], [(origin + 1e-4, 0), (origin, 1)])
    distant_result = clean_lines([(origin - 1, 0), (origin, 0)], [(origin + 8e-4, 8e-4), (origin + 1, 1)])
    assert (len(close_result.nodes), count_changes(close_result)) == (3, {"welded": 1})
    assert (len(distant_result.nodes), count_changes(distant_result)) == (4, {})


def test_welding_retains_most_frequent_position():
    result = clean_lines([(5e-4, 0), (1, 0)], [(0, 0), (0, 1)], [(0, 0), (-1, -1)])
    assert sorted(result.nodes.tolist()) == [[-1, -1, 0], [0, 0, 0], [0, 1, 0], [1, 0, 0]]


def test_welding_does_not_collapse_point_chain():
    dense = [(x, 0) for x in np.arange(0, 1, 0.6 * TOLERANCE)]
    result = clean_drawing(build_drawing(dense), TOLERANCE)
    assert result.length.sum() == pytest.approx(1, abs=3 * TOLERANCE)


def test_t_junction_splits_thread_without_moving_end():
    result = clean_lines([(0, 0), (10, 0)], [(4, 5e-4), (4, 3)])
    assert get_sorted_degrees(result) == [1, 1, 1, 3]
    assert result.source.tolist() == [0, 0, 1]
    assert result.changes["split_at_end"].tolist() == [[4, 5e-4, 0]]


@pytest.mark.parametrize(
    ("gap", "split", "thread_count"), [(0, True, 4), (9e-4, True, 4), (1.1e-3, True, 2), (0, False, 2)]
)
def test_crossings_join_only_within_tolerance(gap, split, thread_count):
    result = clean_lines([(-1, 0, 0), (1, 0, 0)], [(0, -1, gap), (0, 1, gap)], split_crossings=split)
    assert len(result.threads) == thread_count


def test_concurrent_lines_share_one_node():
    ends = [(np.cos(angle), np.sin(angle)) for angle in np.linspace(0, np.pi, 60, endpoint=False)]
    result = clean_lines(*[[end, np.negative(end)] for end in ends])
    assert get_sorted_degrees(result) == [1] * 120 + [120]


def test_cleaning_removes_duplicates_overlaps_and_zero_lengths():
    result = clean_lines(
        [(0, 0), (6, 0)], [(6, 0), (0, 0)], [(4, 0), (10, 0)], [(1, 0), (2, 0)], [(3, 3), (3, 3)]
    )
    assert result.length.sum() == pytest.approx(10)
    assert get_sorted_degrees(result) == [1, 1, 2, 2, 2, 2]
    assert count_changes(result) == {"merged": 3, "zero_length": 1, "split_at_end": 4}


def test_duplicate_removal_retains_thicker_curve():
    assert clean_lines(
        [(0, 0), (1, 0)], [(1, 0), (0, 0)], thickness=np.array([1.0, 2.0])
    ).source.tolist() == [1]


@pytest.mark.parametrize(("overshoot", "length"), [(0.19, 20), (0.21, 20.21)])
def test_trimming_removes_only_overshoots_under_two_percent(overshoot, length):
    assert clean_lines([(-5, 0), (5, 0)], [(0, 10), (0, -overshoot)]).length.sum() == pytest.approx(length)


def test_trimming_retains_short_tie_and_anchored_end():
    tie = clean_lines([(-5, 0), (5, 0)], [(0, 0), (0, -0.05)])
    tail = clean_lines(
        [(-5, 0), (5, 0)], [(0, 10), (0, -0.1)], markers=AnchorMarkers(points=np.array([[0, -0.1, 0]]))
    )
    assert tie.length.sum() == pytest.approx(10.05)
    assert tail.nodes[tail.anchors].tolist() == [[0, -0.1, 0]]


def test_trimming_removes_overshoot_past_anchor():
    result = clean_lines(
        [(0, 0), (10.1, 0)], markers=AnchorMarkers(np.array([(0, 0, 0), (10.0, 0, 0)]), distance=0.01)
    )
    assert (result.length.tolist(), count_changes(result)) == ([pytest.approx(10)], {"trimmed": 1})


def test_cleaning_preserves_length_of_isolated_closed_curve():
    result = clean_drawing(build_drawing(build_arc(0, 360)), TOLERANCE)
    assert result.length.sum() == pytest.approx(20 * np.pi, rel=1e-8)
    assert get_sorted_degrees(result) == [2] * 8


@pytest.mark.parametrize("tolerance", [1e-6, 1e-3, 1e-2])
def test_t_junctions_split_circle_between_samples(tolerance):
    angles = (np.arange(25) + np.random.default_rng(0).uniform(0, 0.9, 25)) * 2 * np.pi / 25
    spokes = [[(0, 0), (10 * np.cos(angle), 10 * np.sin(angle))] for angle in angles]
    result = clean_drawing(build_drawing(build_arc(0, 360), *spokes), tolerance)
    assert get_sorted_degrees(result).count(3) == 25
    assert 1 not in get_sorted_degrees(result)
    assert result.length.sum() == pytest.approx(20 * np.pi + 250, rel=1e-5)


def test_cleaning_joins_crossing_and_overlapping_arcs():
    crossing = clean_drawing(build_drawing(build_arc(0, 360), build_arc(0, 360, center=(7, 1, 0))), TOLERANCE)
    overlapping = clean_drawing(build_drawing(build_arc(0, 120), build_arc(170, 47)), TOLERANCE)
    assert get_sorted_degrees(crossing).count(4) == 2
    assert crossing.length.sum() == pytest.approx(40 * np.pi, rel=1e-5)
    assert overlapping.length.sum() == pytest.approx(10 * np.radians(170), rel=1e-4)
    assert get_sorted_degrees(overlapping).count(1) == 2
    assert max(get_sorted_degrees(overlapping)) == 2


@pytest.mark.parametrize("seed", range(4))
def test_cleaning_joins_all_crossings_of_random_circles(seed):
    rng = np.random.default_rng(seed)
    centers, radii = np.pad(rng.uniform(0, 20, (12, 2)), ((0, 0), (0, 1))), rng.uniform(3, 10, 12)
    circles = [build_arc(0, 360, radius, center) for radius, center in zip(radii, centers, strict=True)]
    result = clean_drawing(build_drawing(*circles), TOLERANCE)
    junctions = result.nodes[np.bincount(result.threads.ravel()) > 2]
    on_circle = np.abs(np.linalg.norm(junctions[:, None] - centers, axis=2) - radii) < 0.01
    for a, b in combinations(range(12), 2):
        if abs(radii[a] - radii[b]) < np.linalg.norm(centers[a] - centers[b]) < radii[a] + radii[b]:
            assert (on_circle[:, a] & on_circle[:, b]).sum() >= 2
    assert result.length.sum() == pytest.approx(2 * np.pi * radii.sum(), rel=1e-3)
    assert count_changes(result)["split_at_crossing"] == pytest.approx(len(junctions), abs=2)


def test_cleaning_retains_shallow_arc_and_its_chord():
    shallow_arc = build_arc(0, 20)
    result = clean_drawing(build_drawing(shallow_arc, shallow_arc.points[[0, -1]].tolist()), TOLERANCE)
    assert get_sorted_degrees(result) == [2, 2, 2]
    assert result.length.sum() == pytest.approx(10 * np.radians(20) + 20 * np.sin(np.radians(10)))


def test_cleaning_ignores_crossing_at_sample_without_split_crossings():
    result = clean_drawing(
        build_drawing(build_arc(0, 360), [(0, -20), (0, 20)]), TOLERANCE, split_crossings=False
    )
    assert max(get_sorted_degrees(result)) == 2
    assert (result.source == 1).sum() == 1


def test_anchor_point_marks_node_or_splits_thread():
    points = np.array([[0, 0.01, 0], [4, 0, 0], [4, 5, 0]])
    result = clean_lines([(0, 0), (10, 0)], markers=AnchorMarkers(points=points))
    assert result.nodes[result.anchors].tolist() == [[0, 0, 0], [4, 0, 0]]
    assert result.unmatched_markers.tolist() == [[4, 5, 0]]


def test_anchor_surface_marks_nodes_near_face_or_edge():
    wall = np.array([[[0, -1, -1], [0, 5, -1], [0, -1, 5.0]]])
    starts = [(0.05, 0, 0), (0, -1.05, 1), (0.2, 1, 0), (0, 4, 4)]
    result = clean_lines(
        *[[start, (9, *start[1:])] for start in starts], markers=AnchorMarkers(triangles=wall, distance=0.1)
    )
    assert result.nodes[result.anchors].tolist() == [list(start) for start in starts[:2]]


def test_cleaning_rejects_coarse_tolerance():
    with pytest.raises(InputError, match="--tolerance"):
        clean_drawing(build_line_drawing([(0, 0), (1, 0)], [(1, 0), (1, 1)]), 0.8)


@pytest.mark.parametrize("seed", range(5))
def test_crossings_match_brute_force_for_random_lines(seed):
    rng = np.random.default_rng(seed)
    starts = rng.uniform(0, 10, (120, 2))
    vectors = rng.normal(size=(120, 2)) * rng.lognormal(-1, 1.5, (120, 1))
    intersections = [
        np.linalg.solve(np.column_stack([vectors[a], -vectors[b]]), starts[b] - starts[a])
        for a, b in combinations(range(120), 2)
    ]
    expected = sum(((t > 0) & (t < 1)).all() for t in intersections)
    ends = np.pad(np.stack([starts, starts + vectors], axis=1), ((0, 0), (0, 0), (0, 1)))
    rotated_points = Rotation.random(rng=rng).apply(ends.reshape(-1, 3)) + 1e5
    assert (
        len(clean_drawing(Drawing.from_segments(rotated_points), 1e-7).changes["split_at_crossing"])
        == expected
    )


@pytest.mark.parametrize("seed", range(5))
def test_cleaning_recovers_grid_from_noisy_drawing(seed):
    rng = np.random.default_rng(seed)
    cuts = [(0, rng.uniform(5, 9)), (rng.uniform(1, 5), 10), (-0.05, 10.05)]
    segments = [[(a, row), (b, row)] for row in range(11) for a, b in cuts[: 2 + row % 2]]
    segments += [[(column, 0), (column, 10)] for column in range(11)] * 2
    ends = np.pad(np.array(segments, dtype=float), ((0, 0), (0, 0), (0, 1)))
    ends = rng.permutation(ends) + rng.uniform(-1e-4, 1e-4, ends.shape)
    result = clean_drawing(Drawing.from_segments(ends), TOLERANCE)
    assert result.length.sum() == pytest.approx(220, rel=1e-4)
    assert [get_sorted_degrees(result).count(degree) for degree in (1, 3, 4)] == [0, 36, 81]
    second_result = clean_drawing(Drawing.from_segments(result.nodes[result.threads]), TOLERANCE)
    assert count_changes(second_result) == {}


def test_clean_graph_preserves_nodes_and_connectivity():
    nodes = np.array([[0, 0, 0], [1, 1, 0], [0, 1, 0], [1, 0, 0], [0, 0, 0], [5, 5, 5.0]])
    result = clean_graph(Graph(nodes, np.array([(0, 1), (2, 3), (1, 0), (4, 2), (3, 3)])), np.zeros(6, bool))
    assert result.nodes.tolist() == nodes.tolist()
    assert result.threads.tolist() == [[0, 1], [2, 3], [4, 2]]
    assert count_changes(result) == {"merged": 1, "zero_length": 1}


def test_clean_graph_merges_nodes_of_zero_length_thread():
    nodes = np.array([[0, 0, 0], [1, 0, 0], [1, 0, 0], [2, 0, 0.0]])
    result = clean_graph(Graph(nodes, np.array([(0, 1), (1, 2), (2, 3)])), np.arange(4) == 2)
    assert result.threads.tolist() == [[0, 1], [1, 2]]
    assert result.anchors.tolist() == [False, True, False]
