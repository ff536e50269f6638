"""The faces of a straight-line graph in the plane.

Half-edge `h` of edge `h // 2` runs from vertex `origin[h]` to `origin[h ^ 1]` and has its face on its left.
"""

from typing import NamedTuple

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.mechanics.backends.jit import EXACT_MATH, jit_kernel


class Faces(NamedTuple):
    origin: Ints
    successor: Ints
    """The next half-edge along the same boundary cycle."""
    half_edges: Ints
    """Face `f` is bounded by `half_edges[offsets[f] : offsets[f + 1]]`, in cycle order."""
    offsets: Ints
    area: Floats
    """Signed: not positive for the outer boundary of a connected component."""
    degree: Ints
    """Per vertex."""
    is_degenerate: bool
    """An edge has no length, or two edges leave a vertex in the same direction."""


def trace_faces(points: Floats, edges: Ints, tolerance: float) -> Faces:
    """Return one face per boundary cycle. `tolerance` is the length below which an edge is degenerate."""
    origin = edges.ravel()
    successor, degree, is_degenerate = _link_half_edges(points, origin, tolerance)
    half_edges, offsets, area = _trace_cycles(points, origin, successor)
    return Faces(origin, successor, half_edges, offsets, area, degree, is_degenerate)


@jit_kernel(allocates=True, fastmath=EXACT_MATH)
def _link_half_edges(points: Floats, origin: Ints, tolerance: float) -> tuple[Ints, Ints, bool]:
    """Sort the half-edges around each vertex by insertion into a linked list."""
    angle = np.empty(len(origin))
    successor = np.empty(len(origin), np.int64)
    first = np.empty(len(points), np.int64)
    degree = np.empty(len(points), np.int64)
    for vertex in range(len(points)):
        first[vertex], degree[vertex] = -1, 0
    is_degenerate = False
    for half_edge in range(len(origin)):
        vertex, head = origin[half_edge], origin[half_edge ^ 1]
        dx, dy = points[head, 0] - points[vertex, 0], points[head, 1] - points[vertex, 1]
        norm = abs(dx) + abs(dy)
        is_degenerate |= norm <= tolerance
        # A pseudo-angle in [0, 4], monotonic in the true angle.
        angle[half_edge] = 1 - dx / norm if dy >= 0 else 3 + dx / norm
        previous, current = -1, first[vertex]
        while current >= 0 and angle[current] > angle[half_edge]:
            previous, current = current, successor[current ^ 1]
        successor[half_edge ^ 1] = current
        if previous < 0:
            first[vertex] = half_edge
        else:
            successor[previous ^ 1] = half_edge
        degree[vertex] += 1
    for half_edge in range(len(origin)):
        if successor[half_edge ^ 1] < 0:
            successor[half_edge ^ 1] = first[origin[half_edge]]
        neighbor = successor[half_edge ^ 1]
        difference = abs(angle[neighbor] - angle[half_edge])
        is_degenerate |= neighbor != half_edge and not 1e-9 < difference < 4 - 1e-9
    return successor, degree, is_degenerate


@jit_kernel(allocates=True, fastmath=EXACT_MATH)
def _trace_cycles(points: Floats, origin: Ints, successor: Ints) -> tuple[Ints, Ints, Floats]:
    half_edges = np.empty(len(origin), np.int64)
    offsets = np.empty(len(origin) + 1, np.int64)
    area = np.empty(len(origin))
    is_visited = np.empty(len(origin), np.bool_)
    for half_edge in range(len(origin)):
        is_visited[half_edge] = False
    count = face_count = offsets[0] = 0
    for first in range(len(origin)):
        if is_visited[first]:
            continue
        half_edge, x, y, doubled_area = first, 0.0, 0.0, 0.0
        while not is_visited[half_edge]:
            is_visited[half_edge] = True
            half_edges[count] = half_edge
            count += 1
            next_x = points[origin[half_edge ^ 1], 0] - points[origin[first], 0]
            next_y = points[origin[half_edge ^ 1], 1] - points[origin[first], 1]
            doubled_area += x * next_y - y * next_x
            half_edge, x, y = successor[half_edge], next_x, next_y
        area[face_count] = doubled_area / 2
        face_count += 1
        offsets[face_count] = count
    return half_edges, offsets[: face_count + 1], area[:face_count]


@jit_kernel(allocates=True, fastmath=EXACT_MATH)
def has_self_intersection(
    points: Floats, origin: Ints, half_edges: Ints, offsets: Ints, is_skipped: Mask, tolerance: float
) -> bool:
    """Return whether two edges of one face cross, or come within `tolerance` except at a shared vertex."""
    for face in range(len(is_skipped)):
        if is_skipped[face]:
            continue
        for i in range(offsets[face], offsets[face + 1]):
            a, b = origin[half_edges[i]], origin[half_edges[i] ^ 1]
            x, y = points[a, 0], points[a, 1]
            dx, dy = points[b, 0] - x, points[b, 1] - y
            length = np.sqrt(dx * dx + dy * dy)
            margin = tolerance * length
            for j in range(offsets[face], offsets[face + 1]):
                c, d = origin[half_edges[j]], origin[half_edges[j] ^ 1]
                side_c = dx * (points[c, 1] - y) - dy * (points[c, 0] - x)
                side_d = dx * (points[d, 1] - y) - dy * (points[d, 0] - x)
                if abs(side_c) <= margin and c != a and c != b:
                    fraction = 0.0
                elif side_c * side_d < 0 and abs(side_c) > margin and abs(side_d) > margin:
                    fraction = side_c / (side_c - side_d)
                else:
                    continue
                along = dx * (points[c, 0] + fraction * (points[d, 0] - points[c, 0]) - x)
                along += dy * (points[c, 1] + fraction * (points[d, 1] - points[c, 1]) - y)
                if -margin <= along <= length * length + margin:
                    return True
    return False
