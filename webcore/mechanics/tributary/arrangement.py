"""The cells of any projection: with crossings, overlaps, edges of no length or several components."""

from typing import NamedTuple

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from webcore.arrays import Floats, Ints, Mask
from webcore.mechanics.tributary.faces import Faces, trace_faces
from webcore.mechanics.tributary.outline import close_spans, connect_components


class Graph(NamedTuple):
    points: Floats
    edges: Ints
    source: Ints
    """Per edge, the index of the input edge that it is part of."""
    interval: Floats
    """(edges, 2), the parameters of its ends along that input edge."""

    def select_edges(self, selection: Ints | Mask) -> Graph:
        return Graph(self.points, self.edges[selection], self.source[selection], self.interval[selection])


def build_arrangement(
    points: Floats, edges: Ints, is_anchor: Mask, rank: Floats, tolerance: float
) -> tuple[Graph, Faces]:
    """Return the planar graph of `edges` and its cells. Closing edges come last, with `source >= len(edges)`.

    Of coincident edges, that with the lowest `rank` (edges, 2), interpolated between its ends, is kept.
    """
    labels = _merge_points(points, tolerance)
    is_anchor = np.bincount(labels, is_anchor, len(points)) > 0
    graph = Graph(points, labels[edges], np.arange(len(edges)), np.tile([0.0, 1.0], (len(edges), 1)))
    graph = _split_intersections(graph, rank, tolerance)
    closing = _find_closing_edges(graph, np.pad(is_anchor, (0, len(graph.points) - len(points))), tolerance)
    if len(closing):
        graph = Graph(
            graph.points,
            np.vstack([graph.edges, closing]),
            np.append(graph.source, np.full(len(closing), len(edges))),
            np.vstack([graph.interval, np.tile([0.0, 1.0], (len(closing), 1))]),
        )
        graph = _split_intersections(graph, np.vstack([rank, np.full(2, rank.max() + 1)]), tolerance)
    faces, cell = _assign_cells(graph, tolerance)
    is_closing = graph.source == len(edges)
    is_interior = (cell.reshape(-1, 2) >= 0).all(axis=1)
    if is_closing.any():
        graph = graph.select_edges(
            np.append(np.flatnonzero(~is_closing), np.flatnonzero(is_closing & ~is_interior))
        )
        faces, cell = _assign_cells(graph, tolerance)
    # A cell's boundary includes the outer cycles of the components inside it.
    cycle_cell = cell[faces.half_edges[faces.offsets[:-1]]]
    half_edges = faces.half_edges[cell[faces.half_edges] >= 0]
    cells, sizes = np.unique(cell[half_edges], return_counts=True)
    return graph, faces._replace(
        half_edges=half_edges[np.argsort(cell[half_edges], kind="stable")],
        offsets=np.append(0, np.cumsum(sizes)),
        area=np.bincount(cycle_cell + 1, faces.area)[cells + 1].astype(np.float64),
    )


def _label_components(edges: Ints, vertex_count: int) -> Ints:
    adjacency = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(vertex_count, vertex_count))
    return np.asarray(connected_components(adjacency, directed=False)[1], dtype=np.int64)


def _merge_points(points: Floats, tolerance: float) -> Ints:
    """Return, per point, the lowest index in its cluster of points within `tolerance` of each other."""
    # Binning first keeps the pair count linear where many edges cross at one point.
    bins = np.round(points * (4 / tolerance)).view(np.complex128).ravel()
    _, first, inverse = np.unique(bins, return_index=True, return_inverse=True)
    pairs = KDTree(points[first], balanced_tree=False).query_pairs(tolerance, output_type="ndarray")
    labels = _label_components(pairs, len(first))[inverse]
    return np.asarray(np.unique(labels, return_index=True)[1][labels])


def _split_intersections(graph: Graph, rank: Floats, tolerance: float) -> Graph:
    """Split the edges at the vertices that lie on them, which resolves overlaps, and then at crossings."""
    graph = _remove_duplicates(graph, rank)
    vertices = np.unique(graph.edges)
    tree = shapely.STRtree(shapely.linestrings(graph.points[graph.edges]))
    index, edge = tree.query(shapely.points(graph.points[vertices]), "dwithin", tolerance)
    graph = _remove_duplicates(_split_edges(graph, edge, vertices[index]), rank)

    ends = graph.points[graph.edges]
    lines = shapely.linestrings(ends)
    first, second = shapely.STRtree(lines).query(lines, "intersects")
    is_adjacent = (graph.edges[first, :, None] == graph.edges[second, None, :]).any(axis=(1, 2))
    first, second = (indices[(first < second) & ~is_adjacent] for indices in (first, second))
    chord = ends[:, 1] - ends[:, 0]
    normal = chord[second, ::-1] * [-1, 1]
    numerator = np.vecdot(ends[second, 0] - ends[first, 0], normal)
    denominator = np.vecdot(chord[first], normal)
    parameter = np.divide(numerator, denominator, out=np.zeros(len(first)), where=denominator != 0)
    points = np.vstack([graph.points, ends[first, 0] + parameter.clip(0, 1)[:, None] * chord[first]])
    crossings = _merge_points(points, tolerance)[len(graph.points) :]
    graph = _split_edges(graph._replace(points=points), np.append(first, second), np.tile(crossings, 2))
    return _remove_duplicates(graph, rank)


def _split_edges(graph: Graph, edge: Ints, vertex: Ints) -> Graph:
    """Split each `edge[i]` at `vertex[i]`."""
    is_inner = (graph.edges[edge] != vertex[:, None]).all(axis=1)
    edge, vertex = edge[is_inner], vertex[is_inner]
    start = graph.points[graph.edges[edge, 0]]
    chord = graph.points[graph.edges[edge, 1]] - start
    fraction = (np.vecdot(graph.points[vertex] - start, chord) / np.vecdot(chord, chord)).clip(0, 1)
    low, high = graph.interval[edge].T
    indices = np.arange(len(graph.edges))
    parameter = np.concatenate([graph.interval[:, 0], low + fraction * (high - low), graph.interval[:, 1]])
    vertex = np.concatenate([graph.edges[:, 0], vertex, graph.edges[:, 1]])
    edge = np.concatenate([indices, edge, indices])
    order = np.lexsort((parameter, edge))
    pairs = np.column_stack([order[:-1], order[1:]])[np.diff(edge[order]) == 0]
    return Graph(graph.points, vertex[pairs], graph.source[edge[pairs[:, 0]]], parameter[pairs])


def _remove_duplicates(graph: Graph, rank: Floats) -> Graph:
    """Drop loops and, of the edges between two vertices, all but that of the lowest rank."""
    graph = graph.select_edges(graph.edges[:, 0] != graph.edges[:, 1])
    low, high = rank[graph.source].T
    order = np.argsort(low + graph.interval.mean(axis=1) * (high - low), kind="stable")
    keys = graph.edges.min(axis=1) * len(graph.points) + graph.edges.max(axis=1)
    return graph.select_edges(order[np.unique(keys[order], return_index=True)[1]])


def _classify_cycles(graph: Graph, faces: Faces) -> tuple[Ints, Ints, Ints]:
    """Return, per component, its outer cycle, its cycle count and the cycle that encloses it (or -1)."""
    vertex = faces.origin[faces.half_edges[faces.offsets[:-1]]]
    component = _label_components(graph.edges, len(graph.points))[vertex]
    order = np.argsort(faces.area)
    _, first, cycle_count = np.unique(component[order], return_index=True, return_counts=True)
    outer = order[first]
    parent = np.full(len(outer), -1)
    if 1 < len(outer) < len(faces.area):
        sizes = np.diff(faces.offsets)
        is_cell = sizes > 2
        is_cell[outer] = False
        cells = np.flatnonzero(is_cell)
        corners = graph.points[faces.origin[faces.half_edges[np.repeat(is_cell, sizes)]]]
        rings = shapely.linearrings(corners, indices=np.repeat(np.arange(len(cells)), sizes[cells]))
        polygons, locations = shapely.polygons(rings), graph.points[vertex[outer]]
        child, index = shapely.STRtree(polygons).query(shapely.points(locations))
        is_inside = shapely.contains_xy(polygons[index], *locations[child].T)
        child, cell = child[is_inside], cells[index[is_inside]]
        order = np.argsort(faces.area[cell])
        children, innermost = np.unique(child[order], return_index=True)
        parent[children] = cell[order[innermost]]
    return outer, cycle_count, parent


def _assign_cells(graph: Graph, tolerance: float) -> tuple[Faces, Ints]:
    """Return the boundary cycles and, per half-edge, the cycle of the cell on its left (or -1)."""
    faces = trace_faces(graph.points, graph.edges, tolerance)
    outer, _, parent = _classify_cycles(graph, faces)
    cycle_cell = np.arange(len(faces.area))
    cycle_cell[outer] = parent
    cell = np.empty_like(faces.half_edges)
    cell[faces.half_edges] = np.repeat(cycle_cell, np.diff(faces.offsets))
    return faces, cell


def _find_closing_edges(graph: Graph, is_anchor: Mask, tolerance: float) -> Ints:
    faces = trace_faces(graph.points, graph.edges, tolerance)
    outer, cycle_count, parent = _classify_cycles(graph, faces)
    closing, spans = [], []
    for edges, pairs in close_spans(graph.points, faces, outer[parent < 0], is_anchor, tolerance):
        closing.append(edges)
        spans.append(pairs[pairs[:, 0] != pairs[:, 1]])
    if len(spans) > 1:
        component = np.repeat(np.flatnonzero(parent < 0), [len(pairs) for pairs in spans])
        closing.append(
            connect_components(graph.points, np.vstack(spans), component, cycle_count[component] == 1)
        )
    return np.vstack(closing)
