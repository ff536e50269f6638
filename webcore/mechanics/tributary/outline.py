"""Closing edges: the parts of the outline that run from anchor to anchor where there is no thread.

A span is the part of a component's outer boundary between two consecutive anchors.
"""

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.geometry.topology import find_dangling_threads
from webcore.mechanics.backends.jit import EXACT_MATH, jit_kernel
from webcore.mechanics.tributary.faces import Faces

SMOOTH_COSINE = float(np.cos(np.radians(25.001)))
"""A boundary that turns by at most 25 degrees at a vertex continues as one cable."""
EDGE_CABLE_JUNCTION_COUNT = 3
"""A span with corners is an edge cable if this many of its junctions, and most of them, are smooth."""
EDGE_CABLE_WIDTH_RATIO = 4.0
"""Where most spans are closed, an edge cable must also be this many times as wide as their mean. Cells of an
irregular mesh can have smooth junctions by chance."""
RAY_COUNT = 8
"""Rays per span in the search for neighboring ropes."""


def close_spans(
    points: Floats, faces: Faces, cycles: Ints, is_anchor: Mask, tolerance: float
) -> list[tuple[Ints, Ints]]:
    """Return the closing edges and the spans, as vertex pairs, of each of the outer `cycles`."""
    edges = faces.origin.reshape(-1, 2)
    # A loose end is no corner of an edge cable.
    is_loose = find_dangling_threads(edges, is_anchor)
    degree, results = np.bincount(edges[~is_loose].ravel(), minlength=len(points)), []
    for cycle in cycles:
        boundary = faces.half_edges[faces.offsets[cycle] : faces.offsets[cycle + 1]]
        boundary = boundary[~is_loose[boundary >> 1]]
        results.append(_close_cycle(points, faces.origin, boundary, degree, is_anchor.copy(), tolerance))
    return results


@jit_kernel(allocates=True, fastmath=EXACT_MATH)
def _close_cycle(
    points: Floats, origin: Ints, boundary: Ints, degree: Ints, is_anchor: Mask, tolerance: float
) -> tuple[Ints, Ints]:
    size = len(boundary)
    is_outer = np.empty(len(origin), np.bool_)
    for half_edge in range(len(origin)):
        is_outer[half_edge] = False
    starts = np.empty(size + 1, np.int64)
    span_count = 0
    for index in range(size):
        is_outer[boundary[index]] = True
        if is_anchor[origin[boundary[index]]]:
            starts[span_count] = index
            span_count += 1
    starts[span_count] = starts[0] + size
    spans = np.empty((span_count, 2), np.int64)
    is_bare = np.empty(span_count, np.bool_)
    closing = np.empty((2 * span_count, 2), np.int64)
    cable_width = np.empty(span_count)
    count, closed_width = 0, 0.0
    for span in range(span_count):
        a, b = origin[boundary[starts[span]]], origin[boundary[starts[span + 1] % size]]
        spans[span, 0], spans[span, 1] = a, b
        is_bare[span] = is_outer[boundary[starts[span]] ^ 1]
        junction_count = smooth_count = 0
        has_corner = has_recess = False
        for index in range(starts[span] + 1, starts[span + 1]):
            half_edge = boundary[index % size]
            before, vertex = origin[boundary[(index - 1) % size]], origin[half_edge]
            is_smooth = _compute_turn_cosine(points, before, vertex, origin[half_edge ^ 1]) >= SMOOTH_COSINE
            has_corner |= not is_smooth
            has_recess |= _is_left_turn(points, a, vertex, b, tolerance)
            is_bare[span] &= is_outer[half_edge ^ 1]
            if degree[vertex] > 2:
                junction_count += 1
                smooth_count += is_smooth
        is_edge_cable = (not has_corner and junction_count != 1) or (
            smooth_count >= EDGE_CABLE_JUNCTION_COUNT and 2 * smooth_count > junction_count
        )
        width = np.hypot(points[b, 0] - points[a, 0], points[b, 1] - points[a, 1])
        cable_width[span] = width if has_recess and is_edge_cable else np.inf
        if has_recess and not is_edge_cable:
            closing[count, 0], closing[count, 1] = a, b
            count += 1
            closed_width += width
    min_cable_width = EDGE_CABLE_WIDTH_RATIO * closed_width / count if 2 * count > span_count else 0.0
    for span in range(span_count):
        if cable_width[span] < min_cable_width:
            closing[count, 0], closing[count, 1] = spans[span, 0], spans[span, 1]
            count += 1
    # Two ropes that border no cell and share an anchor, as in a fan or a zigzag, enclose a triangle.
    for span in range(span_count):
        following = (span + 1) % span_count
        a, vertex, b = spans[span, 0], spans[span, 1], spans[following, 1]
        if is_bare[span] and is_bare[following] and _is_left_turn(points, a, vertex, b, tolerance):
            closing[count, 0], closing[count, 1] = a, b
            count += 1
    return closing[:count], spans


@jit_kernel(allocates=True, fastmath=EXACT_MATH)
def _compute_turn_cosine(points: Floats, a: int, b: int, c: int) -> float:
    ux, uy = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
    vx, vy = points[c, 0] - points[b, 0], points[c, 1] - points[b, 1]
    return (ux * vx + uy * vy) / np.sqrt((ux * ux + uy * uy) * (vx * vx + vy * vy))


@jit_kernel(allocates=True, fastmath=EXACT_MATH)
def _is_left_turn(points: Floats, a: int, b: int, c: int, tolerance: float) -> bool:
    """Return whether vertex `b` is more than `tolerance` to the right of the line from `a` to `c`."""
    dx, dy = points[c, 0] - points[a, 0], points[c, 1] - points[a, 1]
    cross = (points[b, 0] - points[a, 0]) * dy - (points[b, 1] - points[a, 1]) * dx
    return cross > tolerance * np.sqrt(dx * dx + dy * dy)


def connect_components(points: Floats, spans: Ints, component: Ints, is_tree: Mask) -> Ints:
    """Return closing edges from each span of a component without cells to the spans that it faces.

    `component` and `is_tree` are per span. A span faces the first span that one of its outward normals hits.
    """
    start = points[spans[:, 0]]
    chord = points[spans[:, 1]] - start
    fractions = (np.arange(RAY_COUNT)[:, None] + 0.5) / RAY_COUNT
    pairs = []
    for span in np.flatnonzero(is_tree):
        axes = np.array([chord[span], [-chord[span, 1], chord[span, 0]]]) / (chord[span] @ chord[span])
        (x, y), (dx, dy) = axes @ (start - start[span]).T, axes @ chord.T
        # Only a span of the opposite orientation faces this one.
        opposite = np.flatnonzero((dx < -1e-9) & (component != component[span]))
        if not opposite.size:
            continue
        parameter = (fractions - x[opposite]) / dx[opposite]
        distance = y[opposite] + parameter * dy[opposite]
        distance[(np.abs(parameter - 0.5) > 0.5 + 1e-9) | (distance <= 0)] = np.inf
        hits = opposite[distance.argmin(axis=1)[np.isfinite(distance.min(axis=1))]]
        pairs += [(span, other) for other in np.unique(hits)]
    own, other = spans[np.array(pairs, dtype=np.int64).reshape(-1, 2).T]
    return np.stack([own, other[:, ::-1]], axis=2).reshape(-1, 2)
