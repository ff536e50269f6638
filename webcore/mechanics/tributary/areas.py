"""Projects a web, partitions its cells and maps the pieces back to threads."""

from typing import NamedTuple

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.errors import InputError
from webcore.mechanics.tributary.convex import partition_convex_cells
from webcore.mechanics.tributary.faces import Faces, has_self_intersection, trace_faces
from webcore.mechanics.tributary.nonconvex import partition_nonconvex_cells
from webcore.mechanics.tributary.outline import close_spans
from webcore.mechanics.tributary.region import clip_pieces, get_bounds
from webcore.parameters.simulation import Region
from webcore.web import Web

RELATIVE_TOLERANCE = 1e-9
"""Points closer than this fraction of the web's size coincide."""


class TributaryAreas(NamedTuple):
    """Pieces of the distribution of area along threads, in any order. Pieces may overlap.

    The density of a piece is linear in t, from `2 * start_area / (end - start)` at `start` to
    `2 * end_area / (end - start)` at `end`. Its area is `start_area + end_area`.
    """

    thread: Ints
    """The index in the web's numbering."""
    start: Floats
    """The parameter t in [0, 1], from `web.threads[i, 0]` to `web.threads[i, 1]`."""
    end: Floats
    """At least `start`; equal to it for an area concentrated on one point."""
    start_area: Floats
    """m2."""
    end_area: Floats
    """m2."""


class Projection(NamedTuple):
    """The planar graph of a projected web, with the half-edges of `faces.py`, and its tributary areas."""

    areas: TributaryAreas
    half_edge: Ints
    """Per piece of `areas`."""
    points: Floats
    """(vertex_count, 2), in a basis that is right-handed with the direction."""
    origin: Ints
    cell: Ints
    """Per half-edge: its first vertex, and the cell on its left or -1."""
    cell_area: Floats
    edge_thread: Ints
    interval: Floats
    """Per edge on a thread: that thread, and the parameters of the edge's ends. Closing edges come last."""


class _Partition(NamedTuple):
    points: Floats
    faces: Faces
    thread_edge_count: int
    half_edge: Ints
    """Per piece of the convex cells."""
    pieces: Floats
    is_complete: Mask
    """Per face: whether it needs no further partitioning."""


class _Pieces(NamedTuple):
    thread: Ints
    half_edge: Ints
    pieces: Floats
    has_fans: bool
    partition: _Partition
    edge_thread: Ints
    interval: Floats | None

    def merge_areas(self) -> TributaryAreas:
        thread, pieces = self.thread, self.pieces
        if self.has_fans:
            thread, pieces = _merge_concentrated_pieces(thread, pieces)
        return TributaryAreas(thread, *(np.ascontiguousarray(row) for row in pieces))


def compute_tributary_areas(
    web: Web, direction: Floats, region: Region | None, active: Mask
) -> TributaryAreas:
    """Distribute the area within the outline, projected along the unit vector `direction`, to threads.

    Only the threads marked in `active` count. Of threads that coincide in projection, the first that the load
    reaches takes the area. A point counts if it is within `region` at the depth of its nearest thread point.
    """
    return _compute_areas(web, direction, region, active).merge_areas()


def project_web(web: Web, direction: Floats, region: Region | None, active: Mask) -> Projection:
    """Return the areas of `compute_tributary_areas`, with the cell to which each piece belongs."""
    result = _compute_areas(web, direction, region, active)
    faces, edge_count = result.partition.faces, result.partition.thread_edge_count
    cells = np.repeat(np.where(faces.area > 0, np.arange(len(faces.area)), -1), np.diff(faces.offsets))
    cell = np.full(len(faces.origin), -1)
    cell[faces.half_edges] = cells
    interval = np.tile([0.0, 1.0], (edge_count, 1)) if result.interval is None else result.interval
    return Projection(
        TributaryAreas(result.thread, *result.pieces),
        result.half_edge,
        result.partition.points,
        faces.origin,
        cell,
        faces.area,
        result.edge_thread,
        interval[:edge_count],
    )


def _compute_areas(web: Web, direction: Floats, region: Region | None, active: Mask) -> _Pieces:
    threads = np.flatnonzero(active)
    edges = web.threads.take(threads, axis=0)
    if not threads.size:
        raise _create_no_area_error()
    basis = _compute_basis(direction)
    relative = web.nodes - web.nodes[edges[0, 0]]
    points = relative @ basis.T
    size = float(np.abs(relative.take(edges[:, 1], axis=0)).max())
    tolerance = RELATIVE_TOLERANCE * size

    interval = None
    partition = _partition_planar_graph(points, edges, web.anchors, tolerance, size)
    if partition is None:
        from webcore.mechanics.tributary.arrangement import build_arrangement

        if np.ptp(points[edges], axis=1).max() <= 2 * tolerance:
            raise _create_no_area_error()
        rank = np.round((relative @ direction)[edges] / tolerance)
        if region is not None:
            # Of stacked layers, one that reaches into the region takes precedence.
            low, high = get_bounds(region)
            ends = web.nodes[edges]
            is_outside = (ends.max(axis=1) < low - tolerance) | (ends.min(axis=1) > high + tolerance)
            rank[is_outside.any(axis=1)] += np.ptp(rank) + 1
        graph, faces = build_arrangement(points, edges, web.anchors, rank, tolerance)
        source = graph.source[graph.source < len(edges)]
        threads, interval = threads[source], graph.interval
        partition = _partition_convex_cells(graph.points, faces, len(source))
    if partition.faces.area.clip(0).sum() <= tolerance * size:
        raise _create_no_area_error()

    half_edge, pieces, fan_offsets = _partition_remaining_cells(partition, tolerance * tolerance)
    edge = half_edge >> 1
    thread = threads[edge]
    edge_fraction = pieces[1] - pieces[0] if region is not None else None
    if interval is not None:
        low, high = interval[edge].T
        pieces[:2] = (low + pieces[:2] * (high - low)).clip(0, 1)
    if region is not None and edge_fraction is not None:
        origin = partition.faces.origin
        chord = partition.points[origin[half_edge ^ 1]] - partition.points[origin[half_edge]]
        frames = _compute_frames(web, thread, pieces, chord, edge_fraction, fan_offsets, basis)
        index, pieces = clip_pieces(pieces, frames, region, tolerance)
        thread, half_edge = thread[index], half_edge[index]
        if pieces[2:].sum() <= tolerance * tolerance:
            raise InputError("The area load's region covers none of the web.", "cases")
    return _Pieces(thread, half_edge, pieces, len(fan_offsets) > 0, partition, threads, interval)


def _create_no_area_error() -> InputError:
    return InputError("Seen along the area load, the web is a line with no area.", "cases")


def _compute_basis(direction: Floats) -> Floats:
    """Return two orthonormal rows perpendicular to `direction` (Duff et al., 2017)."""
    x, y, z = map(float, direction)
    sign = 1.0 if z >= 0 else -1.0
    scale = -1 / (sign + z)
    return np.array(
        [
            [1 + sign * x * x * scale, sign * x * y * scale, -sign * x],
            [x * y * scale, sign + y * y * scale, -y],
        ]
    )


def _partition_planar_graph(
    points: Floats, edges: Ints, is_anchor: Mask, tolerance: float, size: float
) -> _Partition | None:
    """Return None unless the projection, with its closing edges, is connected and free of intersections."""
    faces = trace_faces(points, edges, tolerance)
    if not _is_connected_planar(faces, tolerance * size):
        return None
    [(closing, _)] = close_spans(points, faces, faces.area.argmin(keepdims=True), is_anchor, tolerance)
    if len(closing):
        faces = trace_faces(points, np.concatenate([edges, closing]), tolerance)
        if not _is_connected_planar(faces, tolerance * size):
            return None
    partition = _partition_convex_cells(points, faces, len(edges))
    # If every face is a simple polygon and only one is clockwise, no two faces overlap.
    if has_self_intersection(
        points, faces.origin, faces.half_edges, faces.offsets, partition.is_complete, tolerance
    ):
        return None
    return partition


def _is_connected_planar(faces: Faces, min_area: float) -> bool:
    """Check Euler's formula, and that there is exactly one outer boundary."""
    euler_characteristic = np.count_nonzero(faces.degree) - len(faces.origin) // 2 + len(faces.area)
    outer_count = np.count_nonzero(faces.area <= min_area)
    return bool(not faces.is_degenerate and euler_characteristic == 2 and outer_count == 1)


def _partition_convex_cells(points: Floats, faces: Faces, thread_edge_count: int) -> _Partition:
    result = partition_convex_cells(
        points, faces.origin, faces.half_edges, faces.offsets, faces.area, thread_edge_count
    )
    return _Partition(points, faces, thread_edge_count, *result)


def _partition_remaining_cells(partition: _Partition, min_area: float) -> tuple[Ints, Floats, Floats]:
    """Return the half-edges and rows of all pieces, and the corner offsets of those at a vertex."""
    points, faces, thread_edge_count, half_edge, pieces, is_complete = partition
    cells = np.flatnonzero(~is_complete & (faces.area > min_area))
    if not cells.size:
        return half_edge, pieces, np.empty((0, 4))
    rows = partition_nonconvex_cells(
        points,
        faces.origin,
        faces.successor,
        faces.half_edges,
        faces.offsets,
        faces.area,
        cells,
        thread_edge_count,
    )
    return (
        np.append(half_edge, rows[:, 0].astype(np.int64)),
        np.hstack([pieces, rows[:, 1:5].T]),
        rows[rows[:, 1] == rows[:, 2], 5:],
    )


def _compute_frames(
    web: Web,
    thread: Ints,
    pieces: Floats,
    chord: Floats,
    edge_fraction: Floats,
    fan_offsets: Floats,
    basis: Floats,
) -> Floats:
    """Return the `frames` of `clip_pieces`. A piece covers `edge_fraction` of its half-edge's `chord`."""
    start, end = web.nodes[web.threads[thread].T]
    is_fan = edge_fraction == 0
    outward = chord[:, ::-1] * [-1, 1] / (np.vecdot(chord, chord) * (edge_fraction + is_fan))[:, None]
    outward[is_fan] = (fan_offsets[:, 2:] - fan_offsets[:, :2]) / (2 * pieces[3, is_fan, None])
    along = (pieces[1] - pieces[0])[:, None] * (end - start)
    along[is_fan] = fan_offsets[:, :2] @ basis
    return np.array([start + pieces[0, :, None] * (end - start), along, outward @ basis])


def _merge_concentrated_pieces(thread: Ints, pieces: Floats) -> tuple[Ints, Floats]:
    """Sum each run of pieces on the same interval of one thread, such as the triangles of a fan."""
    is_new = (np.diff(thread) != 0) | (np.diff(pieces[:2], axis=1) != 0).any(axis=0)
    first = np.flatnonzero(np.append(True, is_new))
    return thread[first], np.vstack([pieces[:2, first], np.add.reduceat(pieces[2:], first, axis=1)])
