"""A web's meshes: the cycles of a minimum cycle basis, which in a flat net are its faces."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from webcore.arrays import Floats, Ints, Mask
from webcore.geometry.vectors import compute_row_norms
from webcore.web import Web

ANCHOR_NEIGHBOR_COUNT = 16
LENGTH_RESOLUTION, TIE_BREAK_RANGE = 2**36, 2**24
"""Edge weights are integers with a random part, so that a cycle's exact total weight identifies it."""
MAX_CANDIDATE_COUNT = 4_000_000
"""Over all roots. In a web of over about 3,000 threads, this omits the longest cycles."""


class Meshes(NamedTuple):
    nodes: Ints
    """Mesh `m` is `nodes[offsets[m] : offsets[m + 1]]`, in cycle order."""
    offsets: Ints

    def select_meshes(self, selection: Mask) -> Meshes:
        sizes = np.diff(self.offsets)
        return Meshes(self.nodes[np.repeat(selection, sizes)], np.append(0, np.cumsum(sizes[selection])))

    def compute_box_distances(self, nodes: Floats, points: Floats) -> Floats:
        """Return the distance from each mesh's bounding box to that of `points`."""
        positions, starts = nodes[self.nodes], self.offsets[:-1]
        gaps = np.maximum(
            np.minimum.reduceat(positions, starts) - points.max(axis=0),
            points.min(axis=0) - np.maximum.reduceat(positions, starts),
        )
        return compute_row_norms(gaps.clip(min=0))


def find_meshes(web: Web) -> Meshes:
    """Neighboring anchors count as linked, which closes the meshes between a net and its frame."""
    edges = np.unique(np.sort(np.vstack([web.threads, _link_anchors(web)]), axis=1), axis=0)
    cycles = [cycle for cycle in _find_cycle_basis(web.nodes, edges) if not web.anchors[cycle].all()]
    return Meshes(
        np.array([node for cycle in cycles for node in cycle], np.int64),
        np.cumsum([0, *map(len, cycles)], dtype=np.int64),
    )


def _link_anchors(web: Web) -> Ints:
    """Return the edges of the anchors' relative neighborhood graph."""
    anchors = np.flatnonzero(web.anchors & (web.degree > 0))
    if len(anchors) < 2:
        return np.empty((0, 2), np.int64)
    points = web.nodes[anchors]
    distance, nearest = KDTree(points).query(points, min(ANCHOR_NEIGHBOR_COUNT + 1, len(anchors)))
    mutual_distance = np.linalg.norm(points[nearest][:, :, None] - points[nearest][:, None], axis=3)
    is_blocked = np.maximum(mutual_distance, distance[:, None]) < (1 - 1e-9) * distance[:, :, None]
    rows, columns = np.nonzero(~is_blocked.any(axis=2) & (distance > 0))
    return anchors[np.column_stack([rows, nearest[rows, columns]])]


def _find_cycle_basis(nodes: Floats, edges: Ints) -> list[list[int]]:
    """Horton's algorithm: each candidate is an edge and the shortest paths from a root to its ends."""
    starts, ends = edges.T
    length = np.linalg.norm(nodes[ends] - nodes[starts], axis=1)
    weights = np.rint(length / length.max() * LENGTH_RESOLUTION)
    weights += np.random.default_rng(0).integers(1, TIE_BREAK_RANGE, len(edges))
    graph = csr_array((np.tile(weights, 2), (edges.T.ravel(), edges.T[::-1].ravel())), (len(nodes),) * 2)
    roots, candidates = np.unique(edges), []
    for root in roots:
        distance, parent = dijkstra(graph, indices=root, return_predecessors=True)
        total = distance[starts] + distance[ends] + weights
        closing = np.flatnonzero(np.isfinite(total) & (parent[starts] != ends) & (parent[ends] != starts))
        closing = closing[np.argsort(total[closing])[: MAX_CANDIDATE_COUNT // len(roots)]]
        candidates.append(
            np.column_stack([total[closing].astype(np.int64), np.full(len(closing), root), closing])
        )
    table = np.concatenate(candidates)
    # A cycle of the basis is a candidate at each of its nodes, so at three or more roots.
    _, first_rows, counts = np.unique(table[:, 0], return_index=True, return_counts=True)
    edge_index = {frozenset(edge): index for index, edge in enumerate(edges.tolist())}
    rank = len(edges) - len(nodes) + connected_components(graph, directed=False)[0]
    cycles, basis = list[list[int]](), dict[int, int]()
    for total_weight, root, edge in table[first_rows[counts >= 3]].tolist():
        if len(cycles) == rank:
            break
        parent = dijkstra(graph, indices=root, return_predecessors=True, limit=total_weight / 2 + 1)[1]
        cycle = _trace_to_root(parent, starts[edge])[::-1] + _trace_to_root(parent, ends[edge])[:-1]
        pairs = zip(cycle, cycle[1:] + cycle[:1], strict=True)
        if len(set(cycle)) == len(cycle) and _extend_basis(
            basis, sum(1 << edge_index[frozenset(pair)] for pair in pairs)
        ):
            cycles.append(cycle)
    return cycles


def _trace_to_root(parent: Ints, node: int) -> list[int]:
    path = [int(node)]
    while parent[path[-1]] >= 0:
        path.append(int(parent[path[-1]]))
    return path


def _extend_basis(basis: dict[int, int], edge_bits: int) -> bool:
    """Add `edge_bits` to `basis`, which is keyed by leading bit, if it is independent over GF(2)."""
    while edge_bits.bit_length() in basis:
        edge_bits ^= basis[edge_bits.bit_length()]
    if edge_bits:
        basis[edge_bits.bit_length()] = edge_bits
    return bool(edge_bits)
