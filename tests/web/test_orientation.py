import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.io.webs import import_for_description
from webcore.generators.families import FAMILIES
from webcore.generators.grids import generate_cable_net, generate_lattice
from webcore.materials import get_material
from webcore.mechanics.strain_test import run_strain_test
from webcore.operations.export import export_web
from webcore.parameters.simulation import Simulation
from webcore.web import Box, Web

NYLON = {"materials": (get_material("nylon"),), "diameter": 0.008}


def build_flat_net(column_count, row_count):
    """A net with 0.6 m meshes, anchored at its rope ends. It has no corner nodes."""
    grid = np.indices((column_count + 1, row_count + 1)).reshape(2, -1).T
    on_edge = ((grid == 0) | (grid == (column_count, row_count))).any(axis=1)
    threads = np.argwhere(np.triu(np.abs(grid[:, None] - grid).sum(axis=2) == 1))
    threads = threads[~on_edge[threads].all(axis=1)]
    web = Web.build(np.pad(0.6 * grid, ((0, 0), (0, 1))), threads, anchors=on_edge, **NYLON)
    return web.without_unused_nodes()


def rotate_web(web, rotation):
    return Web.build(rotation.apply(web.nodes.copy()) + 7, web.threads, anchors=web.anchors, **NYLON)


def rotate_about_z(degrees):
    return Rotation.from_euler("z", degrees, degrees=True)


SPECIMENS = {
    "square": lambda: build_flat_net(10, 10),
    "coarse": lambda: build_flat_net(3, 3),
    "strip": lambda: build_flat_net(16, 3),
    "sheet": lambda: FAMILIES["sheet"](300, 1),
    "saddle": lambda: generate_cable_net(150, 0, pattern="square"),
    "diagonal saddle": lambda: generate_cable_net(200, 1, pattern="diagonal"),
    "lattice": lambda: generate_lattice(250, 0, pattern="cubic"),
    "tangle": lambda: FAMILIES["tangle"](400, 0),
}
ROTATIONS = [*map(rotate_about_z, (0.3, 2, 45, 100)), *Rotation.random(4, rng=0)]


@pytest.mark.parametrize("name", SPECIMENS)
def test_box_size_is_invariant_under_rotation(name):
    web = SPECIMENS[name]()
    expected = rotate_web(web, Rotation.identity()).box
    assert expected.size == pytest.approx(np.ptp(web.nodes, axis=0), abs=1e-9)
    for rotation in ROTATIONS:
        rotated = rotate_web(web, rotation)
        assert len(rotated.box.axes) == len(expected.axes)
        assert sorted(rotated.box.size) == pytest.approx(sorted(expected.size), rel=1e-3, abs=1e-9)
        assert rotated.box.to_local(rotated.nodes).min(axis=0) == pytest.approx(0, abs=1e-9)
        assert np.linalg.det(rotated.box.frame) == pytest.approx(1)


@pytest.mark.parametrize("test", ["grip", "stretch"])
@pytest.mark.parametrize("name", ["square", "strip", "saddle", "lattice"])
def test_strength_is_invariant_under_rotation(name, test):
    web = SPECIMENS[name]()
    expected = run_strain_test(rotate_web(web, Rotation.identity()), Simulation(test=test))
    for rotation in (rotate_about_z(2), *Rotation.random(2, rng=1)):
        result = run_strain_test(rotate_web(web, rotation), Simulation(test=test))
        assert result.strength == pytest.approx(expected.strength, rel=0.03)
        # In a grip test of other regular nets, rounding errors decide which of equal threads breaks first.
        if test == "stretch" or name == "square":
            assert result.toughness == pytest.approx(expected.toughness, rel=0.03)


def test_grip_strength_of_rotated_net_equals_rope_strength_per_width():
    web = rotate_web(build_flat_net(10, 10), rotate_about_z(2))
    expected = 9 * web.breaking_force[0] / 6
    assert run_strain_test(web, Simulation(test="grip")).strength == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_box_follows_imprecisely_drawn_edges(seed):
    web = build_flat_net(10, 8)
    noise = np.random.default_rng(seed).uniform(-0.02, 0.02, web.nodes.shape) * (1, 1, 0)
    rotation = rotate_about_z(10)
    frame = rotate_web(web.with_nodes_at(web.nodes + noise), rotation).box.frame
    assert frame == pytest.approx(rotation.as_matrix().T, abs=0.01)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("family", ["orb", "funnel", "tangle"])
def test_box_keeps_world_axes_for_other_webs(family, seed):
    web = FAMILIES[family](300, seed)
    nodes = web.nodes * (1, 1, family != "orb")
    assert Box.from_points(nodes, web.threads).frame == pytest.approx(np.eye(3))


@pytest.mark.parametrize("point_count", [50, 300, 2000])
def test_box_keeps_world_axes_for_random_points_in_cube(point_count):
    for points in np.random.default_rng(0).random((10, point_count, 3)):
        assert np.array_equal(Box.from_points(points).frame, np.eye(3))


def test_import_keeps_stored_box_of_rotated_net():
    web = rotate_web(build_flat_net(6, 6), rotate_about_z(2))
    box = Box(origin=web.nodes.min(axis=0).tolist(), size=np.ptp(web.nodes, axis=0).tolist(), axes="xy")
    stored = Web.build(web.nodes, web.threads, anchors=web.anchors, box=box)
    assert import_for_description(export_web(stored).files).web.box == box


@pytest.mark.parametrize("kink", [0, 1e-4, 1e-2, 0.1])
def test_kinked_rope_has_strength_of_straight_rope(kink):
    web = Web.build([(0, 0, 0), (5, 0, -kink), (10, 0, 0)], [(0, 1), (1, 2)], anchors=[0, 2], **NYLON)
    assert web.box.axes == "x"
    assert run_strain_test(web).strength == pytest.approx(web.breaking_force[0], rel=0.01)


def test_narrow_net_is_flat_rather_than_straight():
    assert build_flat_net(200, 2).box.axes == "xy"
