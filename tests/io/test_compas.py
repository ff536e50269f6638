import json

import compas
import pytest
from compas.datastructures import Graph, Mesh
from compas.geometry import Line, Point, Polyline

from tests.io.webs import build_edge_case_web, get_node_and_thread_counts, import_for_description
from webcore.errors import InputError
from webcore.operations.export import export_web
from webcore.parameters.export import Export

NODES = {"0": {"is_anchor": True}, "2": {"x": 3, "y": 4}, "1": {"x": 3}}
DEFAULTS = {"x": 0, "y": 0, "z": 0, "is_anchor": False}
EDGES = {"0": {"1": {}}, "1": {"2": {}}, "2": {}}
VERSION_0 = {"vertex": NODES, "dva": DEFAULTS, "edge": EDGES, "dea": {}, "halfedge": {}}
VERSION_1 = {"node": NODES, "dna": DEFAULTS, "edge": EDGES, "dea": {}, "adjacency": {}}
VERSION_2 = {"node": NODES, "default_node_attributes": DEFAULTS, "edge": EDGES, "attributes": {}}


def import_json(content, **options):
    return import_for_description(
        {"data.json": content if isinstance(content, str) else json.dumps(content)}, **options
    )


@pytest.mark.parametrize(
    "content",
    [
        VERSION_0,
        {"compas": "0.19.3", "datatype": "compas.datastructures/Network", "data": VERSION_1},
        VERSION_1,
        {"dtype": "compas.datastructures/Network", "value": VERSION_1, "guid": "1"},
        VERSION_2,
        {"dtype": "no_such_package.nets/CableNet", "data": VERSION_2},
        {
            "settings": {"steps": [1, 2]},
            "scene": [{"dtype": "compas.datastructures/Graph", "data": VERSION_2}],
        },
    ],
)
def test_compas_reader_reads_each_version_bare_or_wrapped(content):
    web = import_json(content, units="m").web
    assert web.nodes.tolist() == [[0, 0, 0], [3, 0, 0], [3, 4, 0]]
    assert (web.threads.tolist(), web.anchors.tolist()) == ([[0, 1], [1, 2]], [True, False, False])


def test_compas_reader_accepts_non_integer_node_keys():
    graph = Graph()
    for key, x in (("a", 0), ((1, 2), 1), (7, 3)):
        graph.add_node(key, x=x, y=x * x, z=0, is_support=key == 7)
    graph.add_edge("a", (1, 2), diameter="2 mm", material="nylon")
    graph.add_edge((1, 2), 7, diameter=0.003, material="nylon")
    web = import_json(compas.json_dumps(graph), units="m").web
    assert (web.diameter.tolist(), web.anchors.tolist()) == ([0.002, 0.003], [False, False, True])


def test_compas_reader_skips_mesh_edges_with_is_edge_false():
    mesh = Mesh.from_meshgrid(2, 2)
    mesh.vertex_attribute(0, "is_fixed", True)
    assert (
        get_node_and_thread_counts(import_json(compas.json_dumps(mesh))),
        import_json(compas.json_dumps(mesh)).info.anchors,
    ) == ((9, 12), 1)
    mesh.edge_attribute((1, 0), "_is_edge", False)
    assert get_node_and_thread_counts(import_json(compas.json_dumps(mesh))) == (9, 11)


@pytest.mark.parametrize(
    "content",
    [
        compas.json_dumps([Line((0, 0, 0), (4, 0, 0)), Polyline([(2, 0, 0), (2, 3, 0)])]),
        [[[0, 0, 0], [4, 0, 0]], [[2, 0, 0], [2, 3, 0]]],
        {"lines": [{"start": [0, 0, 0], "end": [4, 0, 0]}, {"start": [2, 0, 0], "end": [2, 3, 0]}]},
    ],
)
def test_compas_line_list_is_cleaned_as_drawing(content):
    assert get_node_and_thread_counts(import_json(content)) == (4, 3)


def test_compas_reader_anchors_lines_at_points():
    web = import_json(
        compas.json_dumps({"lines": [Line((0, 0, 0), (4, 0, 0))], "supports": [Point(4, 0, 0)]})
    ).web
    assert web.anchors.tolist() == [False, True]


def test_compas_reader_requires_layer_with_multiple_graphs():
    session = {"form": VERSION_2, "force": VERSION_2 | {"edge": {"0": {"2": {}}}}}
    with pytest.raises(InputError, match="--layers: form, force"):
        import_json(session)
    assert import_json(session, layers=["force"]).info.length == pytest.approx(5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (VERSION_2 | {"edge": {"0": {"5": {}}}}, "node 5, which does not exist"),
        (VERSION_2 | {"default_node_attributes": {}}, "node 0 does not have a number"),
        (VERSION_2 | {"edge": {}}, "empty"),
        ({"name": "package", "version": "1.0"}, "no COMPAS graph"),
        ([{"dtype": "compas.geometry/Line", "data": {"start": [0, 0, 0]}}], "lacks 'end'"),
    ],
)
def test_compas_reader_rejects_invalid_data(content, message):
    with pytest.raises(InputError, match=message):
        import_json(content)


def test_compas_loads_exported_graph():
    graph = compas.json_loads(
        export_web(build_edge_case_web(), Export(format="compas", to_units="m")).files["web.json"]
    )
    assert list(graph.nodes_where(is_support=True)) == [0, 1, 5]
    assert (graph.edge_length((0, 1)), graph.edge_attribute((3, 0), "diameter")) == (2, 0.006)


@pytest.mark.parametrize(
    "content",
    [
        {"node_attributes": {"x": 0, "y": 0}, "node": {"0": {}, "1": {"x": 2}}, "edge": {"0": {"1": {}}}},
        {
            "nodes": [{"id": "b", "x": 0, "y": 0}, {"id": "a", "x": 2, "y": 0}],
            "links": [{"source": "b", "target": "a"}],
        },
    ],
)
def test_compas_reader_accepts_legacy_default_keys_and_node_link_lists(content):
    assert import_for_description({"a.json": json.dumps(content)}).info.length == 2


def test_cable_mesh_treats_zero_lengths_as_unset():
    mesh = Mesh.from_meshgrid(2, 2)
    mesh.update_default_edge_attributes(q=1.0, l0=0.0, diameter=0.0)
    assert import_json(compas.json_dumps(mesh), units="m").web.length == pytest.approx(12)
    mesh.edge_attribute((0, 1), "l0", 0.9)
    web = import_json(compas.json_dumps(mesh), units="m").web
    assert (web.length, "diameter" in web.assumed) == (pytest.approx(11.9), True)
    mesh.edge_attribute((0, 1), "l0", -1.0)
    with pytest.raises(InputError, match="rest length"):
        import_json(compas.json_dumps(mesh))
