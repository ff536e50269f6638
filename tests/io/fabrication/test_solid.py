import io
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import trimesh

from webcore.errors import InputError
from webcore.io.fabrication.solid import build_solid, write_3mf, write_stl
from webcore.materials import get_material
from webcore.operations.reading import read_web
from webcore.parameters.export import PrintOptions
from webcore.web import Web


def load_stl_mesh(solid):
    return trimesh.load_mesh(io.BytesIO(write_stl(solid)), file_type="stl")


def test_solid_preserves_thread_volume_at_print_scale():
    web = Web.build([(5e5, 0, 0), (5e5 + 6, 8, 0)], [(0, 1)], diameter=0.04, materials=(get_material("pla"),))
    solid = build_solid(web, PrintOptions(print_scale=0.05))
    assert solid.summary.strut_diameter_mm == pytest.approx((2, 2))
    assert load_stl_mesh(solid).volume == pytest.approx(solid.summary.volume_mm3, rel=1e-4)
    assert solid.summary.volume_mm3 == pytest.approx(np.pi * 500, rel=0.01)
    assert solid.summary.mass_kg == pytest.approx(web.mass * 0.05**3, rel=0.01)
    assert (solid.summary.thickened, solid.notes) == (0, [])


@pytest.mark.parametrize("support", ["none", "frame", "plates"])
def test_solid_of_tangle_is_watertight_and_reports_unsupported_components(support):
    web = read_web(Path(__file__).parents[2] / "reference" / "tangle_small").web
    solid = build_solid(web, PrintOptions(print_size="100mm", least_diameter="0.8mm", support=support))
    mesh = load_stl_mesh(solid)
    assert mesh.is_watertight
    assert mesh.is_winding_consistent
    assert mesh.body_count == 1 + solid.summary.loose_piece_count
    assert (solid.summary.loose_piece_count == 0) == (support == "frame")
    assert (solid.summary.thickened, solid.summary.strut_diameter_mm) == (371, (0.8, 0.8))


@pytest.mark.parametrize("support", ["frame", "plates"])
def test_solid_is_watertight_with_collinear_struts(support):
    nodes = [(x / 100, y / 100, 0) for x in range(5) for y in range(5)]
    threads = [(n, n + 1) for n in range(25) if n % 5 < 4] + [(n, n + 5) for n in range(20)]
    solid = build_solid(Web.build(nodes, threads, anchors=[0, 2, 4, 20, 24]), PrintOptions(support=support))
    assert (
        load_stl_mesh(solid).is_watertight,
        load_stl_mesh(solid).body_count,
        solid.summary.fused_count,
    ) == (True, 1, 0)


@pytest.mark.parametrize(
    ("diameter", "expected_overlaps", "expected_components"), [("1mm", [], [[1]]), ("3mm", [[0, 1]], [])]
)
def test_solid_reports_overlap_when_diameter_exceeds_gap(diameter, expected_overlaps, expected_components):
    web = Web.build(np.array([(-30, 0, 0), (30, 0, 0), (0, -20, 2), (0, 20, 2)]) / 1e3, [(0, 1), (2, 3)])
    summary = build_solid(web, PrintOptions(least_diameter=diameter)).summary
    assert [location.threads for location in summary.fused] == expected_overlaps
    assert [location.threads for location in summary.loose_pieces] == expected_components


def test_3mf_matches_stl_mesh_in_millimeters():
    solid = build_solid(Web.build([(0, 0, 0), (0.02, 0, 0)], [(0, 1)]), PrintOptions())
    with zipfile.ZipFile(io.BytesIO(write_3mf(solid))) as package:
        parts = {name: ElementTree.fromstring(package.read(name)) for name in package.namelist()}
    model = parts[parts["_rels/.rels"][0].get("Target").lstrip("/")]
    vertices = [[float(item.get(axis)) for axis in "xyz"] for item in model.iterfind(".//{*}vertex")]
    faces = [[int(item.get(f"v{corner}")) for corner in "123"] for item in model.iterfind(".//{*}triangle")]
    assert model.get("unit") == "millimeter"
    assert trimesh.Trimesh(vertices, faces).volume == pytest.approx(load_stl_mesh(solid).volume)


def test_solid_rejects_struts_thicker_than_long():
    with pytest.raises(InputError, match="struts would merge"):
        build_solid(Web.build([(0, 0, 0), (1e-4, 0, 0)], [(0, 1)]), PrintOptions())


@pytest.mark.parametrize("support", ["none", "frame", "plates"])
def test_solid_rests_every_strut_on_bed_for_planar_web(support):
    nodes = np.array([(0, 0, 7), (40, 0, 7), (40, 30, 7), (0, 30, 7)]) / 1e3
    web = Web.build(
        nodes, [(0, 1), (1, 2), (2, 3), (0, 2)], diameter=[1e-3, 4e-3, 2e-3, 1e-3], anchors=[0, 2]
    )
    mesh = load_stl_mesh(build_solid(web, PrintOptions(support=support)))
    assert (mesh.is_watertight, mesh.body_count) == (True, 1)
    bed_contact_area = mesh.area_faces[mesh.triangles[:, :, 2].max(axis=1) < 1e-4].sum()
    # An octagon's side is 0.4 diameters.
    assert bed_contact_area > 0.38 * (web.diameter * web.chord).sum() * 1e6
    downward_centers = mesh.triangles_center[mesh.face_normals[:, 2] < -0.99]
    assert downward_centers[:, 2].max() < 1e-4
