import csv
import json

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist

import webcore
from webcore import Installation, generate_installation
from webcore.cli.main import run_command
from webcore.design.tautness import is_taut, is_taut_form
from webcore.errors import InputError
from webcore.generators.installation.exemplar import compute_distances, compute_statistics
from webcore.geometry.proximity import Segments
from webcore.mechanics.load_test import run_load_test
from webcore.operations.generation import generate
from webcore.parameters.generation import Generation
from webcore.parameters.simulation import Simulation

ANCHORS = [(x, y, z) for x in (0, 8) for y, z in ((0, 4), (6, 4), (1, 0), (5, 0))] + [(4, 0, 2), (4, 6, 2)]
WALKWAY = [(-1, 2.3, -1), (9, 3.7, 2.2)]


def generate_room(like=None, **fields):
    return generate_installation(
        Installation(**{"anchor_points": ANCHORS, "threads": 300} | fields), like=like
    )


def sample_sagged_threads(web):
    """Return the self-weight case, and points of shape (thread_count, 41, 3) on the equilibrium's chords."""
    (case,) = run_load_test(web, Simulation(test="load")).cases
    starts, ends = case.state.positions[web.threads.T]
    return case, starts[:, None] + np.linspace(0, 1, 41)[:, None] * (ends - starts)[:, None]


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize(
    "fields",
    [{"seed": 1}, {"max_reaction": 150.0}, {"material": "steel", "diameter": "1mm"}, {"material": "dyneema"}],
)
def test_installation_is_taut_and_within_limits_under_self_weight(fields):
    web = generate_room(keep_clear=[{"points": WALKWAY}], **fields).web
    case, points = sample_sagged_threads(web)
    assert len(web.threads) == pytest.approx(300, rel=0.02)
    assert case.safety_factor >= 3
    assert case.greatest_reaction <= fields.get("max_reaction", 1000)
    assert np.abs(case.state.positions - web.nodes).max() < 1e-4
    assert (9.81 * web.thread_mass / (8 * case.state.tension) <= 0.01).all()
    assert not ((points > WALKWAY[0]) & (points < WALKWAY[1])).all(axis=2).any()
    assert not len(Segments(web.nodes, web.threads, 3 * web.diameter).find_close_pairs().pairs)
    assert web.degree[~web.anchors].min() >= 3
    assert cdist(web.nodes[web.anchors], ANCHORS).min(axis=1).max() == 0


def test_filled_fraction_matches_brute_force_in_stated_volume():
    corners = np.array([(2, 1.5, 1.5), (6, 4.5, 3.5)])
    result = generate_room(fill={"points": corners.tolist()})
    probes = np.random.default_rng(0).uniform(*corners, (600, 3))
    distances = cdist(probes, sample_sagged_threads(result.web)[1].reshape(-1, 3)).min(axis=1)
    expected = (distances < (24 / len(result.web.threads)) ** (1 / 3)).mean()
    assert result.summary.filled_fraction == pytest.approx(expected, abs=0.04)
    assert expected > 0.75


def test_installation_fills_hull_and_depends_only_on_seed():
    first, repeated, other = (generate_room(seed=seed).web for seed in (0, 0, 1))
    assert np.array_equal(first.nodes, repeated.nodes)
    assert np.median(cdist(first.nodes, other.nodes).min(axis=1)) > 0.1
    assert ConvexHull(first.nodes[~first.anchors]).volume > 0.75 * ConvexHull(ANCHORS).volume


def test_installation_meets_length_on_anchor_surfaces():
    vertices = [(x, y, z) for z in (0, 3) for x, y in ((0, 0), (5, 0), (5, 4), (0, 4))]
    surface = {"vertices": vertices, "faces": [[0, 1, 2, 3], [4, 5, 6, 7]]}
    web = generate_room(anchor_points=(), anchor_surface=surface, threads=None, length="300m").web
    assert web.length == pytest.approx(300, rel=0.02)
    assert set(web.nodes[web.anchors, 2].round(9)) == {0, 3}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"anchor_points": [(x, y, 3) for x in range(3) for y in range(3)]}, "not in one plane"),
        ({"anchor_points": []}, "at least 4 anchors"),
        ({"fill": {"points": [(20, 0, 0), (22, 2, 2)]}}, "convex hull"),
        ({"max_reaction": 1.0, "threads": 60}, "max_reaction is 1 N"),
    ],
)
def test_impossible_installation_names_cause(fields, message):
    with pytest.raises(InputError, match=message):
        generate_room(**fields)


def test_command_writes_web_and_consistent_documents(tmp_path, capsys):
    points = [f"{value - 1}m" for point in ANCHORS for value in point]
    command = ["generate", "installation", "--anchor-points", *points, "--threads", "200", "--json"]
    assert run_command([*command, "--out", str(tmp_path / "room.3dm")]) == 0
    summary = json.loads(capsys.readouterr().out)
    web = webcore.read_web(tmp_path / "room.3dm").web
    assert len(web.threads) == summary["threads"]
    assert is_taut_form(web)
    schedule = read_rows(tmp_path / "room_anchor_schedule.csv")
    assert sum(float(row["force_z_N"]) for row in schedule) == pytest.approx(-9.81 * web.mass, abs=0.3)
    marks = {}
    for row in read_rows(tmp_path / "room_cut_list_marks.csv"):
        marks.setdefault(int(row["rope"]), []).append(row["node"])
    steps = read_rows(tmp_path / "room_assembly.csv")
    assert len(steps) == len(marks) == summary["rope_count"]
    for step in steps:
        rope = int(step["rope"])
        for end, column in ((0, "tie_start_to"), (-1, "tie_end_to")):
            match step[column].split():
                case ["rope", host, "mark", mark]:
                    assert int(host) <= rope
                    assert marks[int(host)][int(mark)] == marks[rope][end]
                case words:
                    assert words == ["anchor", marks[rope][end]]


def test_optimize_keeps_installation_taut(tmp_path):
    web = generate_room(threads=60).web
    assert not is_taut(web.with_rest_length(1.01 * web.chord))
    webcore.save_web(web, tmp_path / "web")
    arguments = ["--evaluations", "20", "--retests", "1", "--designs", "2", "--min-point-load-ratio", "0"]
    assert run_command(["optimize", str(tmp_path / "web"), "--out", str(tmp_path / "out"), *arguments]) == 0
    designs = [webcore.read_web(path).web for path in (tmp_path / "out").glob("design-*")]
    assert designs
    assert all(is_taut(design) and len(design.threads) == len(web.threads) for design in designs)


def test_like_halves_distance_to_scan_statistics():
    scan = generate(Generation(family="tent", threads=1500, seed=1))
    fitted, plain = (generate_room(like, threads=600).web for like in (scan, None))
    reference = compute_statistics(scan)
    distances = [
        sum(compute_distances(compute_statistics(web), reference).values()) for web in (fitted, plain)
    ]
    assert distances[0] < 0.5 * distances[1]
    assert is_taut_form(fitted)
