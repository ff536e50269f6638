import numpy as np
import pytest

from tests.io.webs import get_node_and_thread_counts, import_for_description
from webcore.errors import InputError

NODES = "x,y,z\n0.5,0,0\n3.5,0,1\n3.5,4,0\n0.5,4,2\n"
EDGES = "source,target\n0,1\n1,2\n2,3\n3,0\n0,2\n"
POINTS = [[0.5, 0, 0], [3.5, 0, 1], [3.5, 4, 0], [0.5, 4, 2]]
THREADS = [[0, 1], [1, 2], [2, 3], [3, 0], [0, 2]]

LAYOUTS = {
    "from 1": (NODES, "From,To\n1,2\n2,3\n3,4\n4,1\n1,3\n"),
    "no headers": ("0.5 0 0\n3.5 0 1\n3.5 4 0\n0.5 4 2\n", "0 1 -1\n1 2 -1\n2 3 -1\n3 0 -1\n0 2 -1\n"),
    "ids and no headers": (
        "1,0.5,0,0\n2,3.5,0,1\n3,3.5,4,0\n4,0.5,4,2\n",
        "1,1,2\n2,2,3\n3,3,4\n4,4,1\n5,1,3\n",
    ),
    "ids with gaps": (
        "Z;Node ID;Y;X\n0;40;0;0,5\n1;7;0;3,5\n0;12;4;3,5\n2;3;4;0,5\n",
        "id;Node 1;Node 2;force\n1;40;7;2\n2;7;12;2\n3;12;3;2\n4;3;40;2\n5;40;12;2\n",
    ),
    "names": (
        "name,x,y,z\nA,0.5,0,0\nB,3.5,0,1\nC,3.5,4,0\nD,0.5,4,2\n",
        "start,end\nA,B\nb,C\nC,D\nD,A\nA,C\n",
    ),
    "pandas' index": (
        ",x,y,z\n0,0.5,0,0\n1,3.5,0,1\n2,3.5,4,0\n3,0.5,4,2\n",
        ",0,1\n0,0,1\n1,1,2\n2,2,3\n3,3,0\n4,0,2\n",
    ),
    "NumPy's floats": (NODES, "".join(f"{a:.18e} {b:.18e}\n" for a, b in THREADS)),
    "Grasshopper": (
        "{0.5, 0, 0}\n{3.5, 0, 1}\n{3.5, 4, 0}\n{0.5, 4, 2}\n",
        "(0, 1)\n(1, 2)\n(2, 3)\n(3, 0)\n(0, 2)\n",
    ),
    "a number among the names": ("x,y,z,2024\n0.5,0,0,7\n3.5,0,1,7\n3.5,4,0,8\n0.5,4,2,9\n", EDGES),
    "row counts": ("4\n0.5 0 0\n3.5 0 1\n3.5 4 0\n0.5 4 2\n", "5\n0,1\n1,2\n2,3\n3,0\n0,2\n"),
    "survey names": (
        NODES.replace("x,y,z", "Easting,Northing,Elevation"),
        EDGES.replace("source,target", "i,j"),
    ),
}


def import_tables(nodes=NODES, edges=EDGES, **options):
    return import_for_description({"nodes.csv": nodes, "edges.csv": edges}, **options)


@pytest.mark.parametrize("pair", LAYOUTS.values(), ids=LAYOUTS)
def test_table_import_gives_same_web_for_each_layout(pair):
    web = import_tables(*pair, units="m").web
    assert (web.nodes.tolist(), web.threads.tolist()) == (POINTS, THREADS)


@pytest.mark.parametrize(
    ("nodes", "edges", "option", "resolving_options"),
    [
        (NODES, "1,2\n2,3\n", "--first-node", {"first_node": 0}),
        ("1,0,0\n2,5,1\n3,7,2\n4,1,3\n", "0,1\n1,2\n", "--node-columns", {"node_columns": ["x,y,z"]}),
        (
            "0.5,0,0,1\n1.5,0,0,0\n2.5,1,0,1\n",
            "0,1\n1,2\n",
            "--node-columns",
            {"node_columns": ["x,y,z,anchor"]},
        ),
        ("x,y,tief\n0,0,1\n1,0,2\n2,1,0\n", "0,1\n1,2\n", "--node-columns", {"node_columns": ["x,y,z"]}),
        (NODES, "0,1,2\n1,2,3\n", "--edge-columns", {"edge_columns": ["source,target,_"]}),
    ],
)
def test_ambiguous_table_error_names_resolving_option(nodes, edges, option, resolving_options):
    with pytest.raises(InputError, match=option):
        import_tables(nodes, edges)
    assert import_tables(nodes, edges, **resolving_options).info.threads == 2


@pytest.mark.parametrize("first_node", [0, 1])
def test_index_base_is_inferred_from_lengths_when_end_nodes_are_unused(first_node):
    points = np.random.default_rng(0).uniform(0, 100, (40, 3))
    node_positions = np.vstack([[0, 0, 0], np.column_stack([points, points + 1]).reshape(-1, 3), [0, 0, 0]])
    edges = "".join(f"{node + first_node},{node + first_node + 1}\n" for node in range(1, 81, 2))
    info = import_tables("".join(f"{x},{y},{z}\n" for x, y, z in node_positions), edges).info
    assert info.length == pytest.approx(40 * 3**0.5)


@pytest.mark.parametrize(
    ("nodes", "edges", "message"),
    [
        (
            NODES,
            EDGES + "2,9\n",
            "edges.csv, line 7, column 'target': '9' is not a node: nodes.csv has nodes 0 to 3",
        ),
        (NODES, EDGES + "2,4\n", "'4' is not a node"),
        (NODES, EDGES + "2,1.5\n", "'1.5' is not a node"),
        (NODES.replace("3.5,4", "nan,4"), EDGES, "nodes.csv, line 4, column 'x': 'nan' is not a number"),
        ("id,x,y,z\n1,0,0,0\n1,1,1,1\n", "1,1\n", "is also the id on line 2"),
        ("x,y,z,anchor\n0,0,0,maybe\n1,1,1,0\n", "0,1\n", "neither yes nor no"),
        (NODES, "source,target\n", "edges.csv is empty"),
        (NODES, "0,0\n1,1\n", "empty"),
        (NODES, "source,target,diameter_mm\n0,1,0\n", "diameter must be above zero"),
    ],
)
def test_table_import_rejects_invalid_input(nodes, edges, message):
    with pytest.raises(InputError, match=message):
        import_tables(nodes, edges)


@pytest.mark.parametrize(
    ("name", "anchor_cell", "free_cell"),
    [
        ("anchor", "1", "0"),
        ("Is Support", "TRUE", "FALSE"),
        ("fixed", "x", ""),
        ("support", "Pinned", "free"),
        ("Node type", "anchor", "knot"),
        ("is_free", "0", "67"),
    ],
)
def test_table_import_parses_anchor_column_variants(name, anchor_cell, free_cell):
    nodes = f"x,y,z,{name}\n0,0,0,{anchor_cell}\n3,0,1,{free_cell}\n3,4,0,{anchor_cell}\n0,4,2,{free_cell}\n"
    web = import_tables(nodes).web
    assert (web.anchors.tolist(), web.anchor_rule) == ([True, False, True, False], "marked")


def test_table_import_reports_unrecognized_column():
    assert (
        "Columns of edges.csv that are not used: 'Dicke'." in import_tables(edges="i,j,Dicke\n0,1,2\n").notes
    )


def test_table_import_converts_units_per_column():
    edges = "source,target,diameter_mm,material,rest length\n-,-,mm,,cm\n0,1,4,Nylon,250\n"
    web = import_tables("x (m),y (m),z (mm)\n0,0,0\n2,0,500\n", edges).web
    assert web.nodes[1].tolist() == [2, 0, 0.5]
    assert (web.diameter[0], web.rest_length[0], web.materials[0].name) == (0.004, 2.5, "nylon")


def test_table_import_scales_pixels_per_axis():
    web = import_tables(NODES.replace("x,y,z", "x_px,y_px,z_px"), units="um", scale=(2, 3, 10)).web
    assert web.nodes == pytest.approx(np.array(POINTS) * (2e-6, 3e-6, 1e-5))
    assert web.rest_length == pytest.approx(web.chord)


def test_table_import_merges_only_identical_duplicate_edges():
    edges = "i,j,diameter_mm\n0,1,0.2\n1,0,0.2\n0,1,0.5\n"
    assert import_tables(edges=edges).web.diameter.tolist() == [2e-4, 5e-4]


@pytest.mark.parametrize(
    "text",
    [
        "x1,y1,z1,x2,y2,z2\n0,0,0,4,0,0\n2,0,0,2,3,0\n",
        "ID\tEnd X\tEnd Y\tStart X\tStart Y\nrope 1\t4\t0\t0\t0\nrope 2\t2\t3\t2\t0\n",
        "Start,,,End,,\nx,y,z,x,y,z\n0,0,0,4,0,0\n2,0,0,2,3,0\n",
        "0 0 0 4 0 0\n2 0 0 2 3 0\n",
        "1;0;0;0;4;0;0\n2;2;0;0;2;3;0\n",
        "{0, 0, 0},{4, 0, 0}\n{2, 0, 0},{2, 3, 0}\n",
        "start\tend\n{0,0,0}\t{4,0,0}\n{2,0,0}\t{2,3,0}\n",
    ],
)
def test_segment_table_is_cleaned_as_drawing(text):
    imported = import_for_description({"lines.txt": text})
    assert (get_node_and_thread_counts(imported), imported.info.length, imported.info.anchor_rule) == (
        (4, 3),
        pytest.approx(7),
        "ends",
    )


@pytest.mark.parametrize("text", [NODES, EDGES])
def test_table_import_requires_both_nodes_and_edges(text):
    with pytest.raises(InputError, match="--edges"):
        import_for_description({"table.csv": text})


def test_table_import_transposes_wide_tables():
    ring = np.arange(12)
    nodes, edges = [ring / 2, ring % 2, ring % 3], [ring, (ring + 1) % 12]
    web = import_tables(*("\n".join(" ".join(map(str, row)) for row in rows) for rows in (nodes, edges))).web
    assert web.nodes * 1e3 == pytest.approx(np.transpose(nodes))
    assert web.threads.T.tolist() == np.array(edges).tolist()


def test_table_import_rejects_unrecognized_z_header():
    nodes = NODES.replace("x,y,z", "x,y,6")
    with pytest.raises(InputError, match=r"no z column, unless it is column '6'.*--node-columns"):
        import_tables(nodes, EDGES)
    assert (
        import_tables(nodes, EDGES, node_columns=["x,y,z"]).web.length
        == import_tables(NODES, EDGES).web.length
    )


def test_table_import_reads_imagej_branch_table():
    table = " ,Branch length,V1 x,V1 y,V1 z,V2 x,V2 y,V2 z\n1,3.2,0,0,0,3,0,0\n2,4.1,3,0,0,3,0,4\n"
    assert import_for_description({"branches.csv": table}).info.length == pytest.approx(7)
