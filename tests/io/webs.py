"""Test helpers: a web that uses every field, and web equality."""

import numpy as np
import pytest

from webcore.materials import Material, get_material
from webcore.operations.reading import import_web
from webcore.parameters.reading import ReadOptions
from webcore.web import Box, Web

CORD = Material(name="=Schnur ä, 3", strain=(0, 0.1, 0.3), stress=(0, 5e7, 9e7), density=900)


def build_edge_case_web():
    """A web with an unjoined crossing, parallel threads, an unused node, slack and an explicit box."""
    nodes = np.array([[0, 0, 0], [2, 0, 0], [2, 2, 0], [0, 2, 0], [9, 9, 9], [1, 3, 1.0]]) + np.array(
        [7, -3, 1]
    )
    web = Web.build(
        nodes,
        [(0, 1), (1, 2), (3, 2), (3, 0), (0, 2), (1, 3), (2, 5), (2, 5)],
        diameter=np.array([4, 4, 4, 6, 2, 2, 3, 3]) * 1e-3,
        materials=(get_material("steel"), CORD, get_material("nylon")),
        material=[1, 1, 1, 2, 2, 2, 1, 1],
        curve=[0, 0, 0, 1, 2, 3, 4, 5],
        curve_names=("=rim", "left", "", "1-2", "tie", "tie ß"),
        anchors=[0, 1, 5],
        box=Box(origin=(6, -4, 0), size=(4, 5, 3)),
        strain_limit=2.5,
        unit="ft",
    )
    return web.with_rest_length(web.chord * np.array([1, 1, 1, 0.98, 1.2, 1, 1, 1]))


def build_strut_web():
    """The edge case web with a solid strut, and a precompressed tube."""
    web = build_edge_case_web().with_struts([1, 4], [0, 0.5e-3])
    return web.with_rest_length(np.where(np.arange(8) == 4, 1.001 * web.chord, web.rest_length))


def assert_webs_equal(actual, expected, ropes=True):
    for name in ("nodes", "diameter", "rest_length", "wall_thickness"):
        assert getattr(actual, name) == pytest.approx(getattr(expected, name), rel=1e-13, abs=1e-15), name
    for name in ("threads", "material", "anchors", "is_strut", *["curve"] * ropes):
        assert getattr(actual, name).tolist() == getattr(expected, name).tolist(), name
    for name in (
        "materials",
        "box",
        "anchor_rule",
        "strain_limit",
        "unit",
        "assumed",
        "searched",
        *["curve_names"] * ropes,
    ):
        assert getattr(actual, name) == getattr(expected, name), name


def import_for_description(files, **options):
    """Import `files` (text or bytes) without requiring a unit or anchors."""
    contents = {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
    return import_web(contents, ReadOptions(**options), purpose="describe")


def get_node_and_thread_counts(imported):
    return imported.info.nodes, imported.info.threads
