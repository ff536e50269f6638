from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from webcore.errors import InputError
from webcore.generators.crop import crop_web, sample_crop
from webcore.generators.grids import generate_lattice
from webcore.generators.orbs import generate_orb
from webcore.generators.slices import crop_window
from webcore.generators.tangles import generate_tent, tangle
from webcore.operations.generation import crop_cube
from webcore.parameters.generation import CropOptions
from webcore.web import Box, Web


@pytest.fixture
def star():
    tips = np.vstack([np.eye(3), -np.eye(3)])
    threads = [(0, tip) for tip in range(1, 7)]
    return Web.build(np.vstack([[0, 0, 0], tips]), threads, diameter=np.arange(1, 7) * 1e-3, rest_length=1.2)


def test_crop_anchors_cut_ends_and_preserves_slack(star):
    cube = crop_web(star, 0.75, 0.5)
    assert cube.box.origin == (-0.25,) * 3 and cube.box.size == (0.5,) * 3
    assert cube.chord == pytest.approx(0.25)
    assert cube.rest_length == pytest.approx(0.3)
    assert np.array_equal(cube.diameter, star.diameter)
    assert np.array_equal(cube.anchors, cube.degree == 1)


def test_crop_cuts_crossing_thread_at_both_ends(star):
    cube = crop_web(star, (1.25, 0.75, 0.75), 0.5)
    assert cube.nodes == pytest.approx(np.array([[0.25, 0, 0], [0.75, 0, 0]]))


def test_crop_cube_reads_corner_in_world_coordinates(star):
    cube = crop_cube(star, CropOptions(size="500mm", corner=("-250mm",) * 3))
    assert cube.length == pytest.approx(1.8)


def test_crop_octants_preserve_total_length():
    web = tangle(2000, size=2)
    octants = [crop_web(web, corner, 1.0) for corner in product((0.0, 1.0), repeat=3)]
    assert sum(octant.length for octant in octants) == pytest.approx(web.length, rel=1e-4)


def test_crop_is_identity_for_whole_box():
    web = generate_lattice(300, pattern="octet")
    cropped_web = crop_web(web, 0.0, web.box.size)
    assert np.array_equal(cropped_web.nodes, web.nodes) and np.array_equal(cropped_web.threads, web.threads)


def test_crop_uses_plane_of_tilted_flat_web():
    flat = generate_orb(600, size=1)
    rotation = Rotation.from_rotvec([0.3, 0.2, 0]).as_matrix()
    box = Box(
        origin=(rotation @ flat.box.origin).tolist(), size=flat.box.size, frame=rotation.T.tolist(), axes="xy"
    )
    tilted = replace(flat, nodes=flat.nodes @ rotation.T, box=box)
    square = crop_web(tilted, 0.3, 0.4)
    assert square.box.axes == "xy"
    assert square.length == pytest.approx(crop_web(flat, 0.3, 0.4).length)


def test_sample_crop_is_deterministic_and_inside_web():
    web = generate_tent(3000, size=1)
    cubes = [sample_crop(web, 0.4, seed) for seed in (0, 0, 1, 2, 3)]
    assert cubes[0].box == cubes[1].box != cubes[2].box
    assert all(min(cube.box.origin) >= 0 and max(cube.box.origin) <= 0.6 for cube in cubes)


def test_sample_crop_gives_distinct_large_cubes():
    web = tangle(400)
    assert len({sample_crop(web, 0.06, seed).box.origin for seed in range(40)}) == 40


def test_crop_rejects_empty_or_oversized_cube(star):
    with pytest.raises(InputError, match="No thread passes"):
        crop_web(star, 0.1, 0.2)
    with pytest.raises(InputError, match="does not fit in a web of 2 x 2 x 2 m"):
        sample_crop(star, 3, 0)


def test_crop_window_interpolates_between_cubes():
    pair = generate_tent(300, size=1, cubes=(1, 1, 2))
    first, middle, last = (crop_window(pair, fraction) for fraction in (0, 0.5, 1))
    assert [cube.box.origin[2] for cube in (first, middle, last)] == [0, 0.5, 1]
    assert middle.box.size == (1, 1, 1)
    assert first.length + last.length == pytest.approx(pair.length, rel=1e-3)
