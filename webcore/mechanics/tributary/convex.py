"""Exact tributary areas in convex cells.

The area of an edge extends along its normal up to the bisector with another edge, or up to a closing edge.
Each such bound is linear along the edge, so the density is the lower envelope of lines.
"""

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.mechanics.backends.jit import EXACT_MATH, jit_kernel

AREA_TOLERANCE = 1e-6
"""The relative difference between a cell's area and the sum of its pieces that counts as rounding."""


@jit_kernel(allocates=True, fastmath=EXACT_MATH)
def partition_convex_cells(
    points: Floats, origin: Ints, half_edges: Ints, offsets: Ints, area: Floats, thread_edge_count: int
) -> tuple[Ints, Floats, Mask]:
    """Return each piece's half-edge, the rows (start, end, start_area, end_area), and the cells completed.

    Parameters run along the edge, not the half-edge. Edges from `thread_edge_count` on are closing edges.
    A cell is not completed if any of its area is nearest to a vertex.
    """
    capacity = 4 * len(half_edges)
    owner, pieces = np.empty(capacity, np.int64), np.empty((4, capacity))
    is_complete = np.empty(len(area), np.bool_)
    sides, bounds = np.empty((len(half_edges), 5)), np.empty((len(half_edges), 2))
    count = 0
    for cell in range(len(area)):
        offset, size = offsets[cell], offsets[cell + 1] - offsets[cell]
        is_complete[cell] = False
        for i in range(size):
            a, b = origin[half_edges[offset + i]], origin[half_edges[offset + i] ^ 1]
            dx, dy = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
            length = np.sqrt(dx * dx + dy * dy)
            sides[i, 0], sides[i, 1] = points[a, 0], points[a, 1]
            sides[i, 2], sides[i, 3], sides[i, 4] = dx / length, dy / length, length
        is_convex = area[cell] > 0
        for i in range(size):
            j = i - 1 if i else size - 1
            is_convex &= sides[j, 2] * sides[i, 3] - sides[j, 3] * sides[i, 2] > -AREA_TOLERANCE
        if not is_convex:
            continue
        first_piece, total = count, 0.0
        for i in range(size):
            half_edge = half_edges[offset + i]
            if half_edge >= 2 * thread_edge_count:
                continue
            ux, uy, length = sides[i, 2], sides[i, 3], sides[i, 4]
            x, y, step = sides[i, 0], sides[i, 1], length
            if half_edge & 1:
                x, y, step = x + length * ux, y + length * uy, -length
            bound_count, intercept, slope = 0, np.inf, 0.0
            for j in range(size):
                vx, vy = sides[j, 2], sides[j, 3]
                if half_edges[offset + j] < 2 * thread_edge_count:
                    rate = ((ux - vx) * (ux - vx) + (uy - vy) * (uy - vy)) / 2
                else:
                    rate = -ux * vx - uy * vy
                if rate > 1e-13:
                    bounds[bound_count, 0] = (vx * (y - sides[j, 1]) - vy * (x - sides[j, 0])) / rate
                    bounds[bound_count, 1] = (vx * uy - vy * ux) * step / rate
                    if bounds[bound_count, 0] < intercept:
                        intercept, slope = bounds[bound_count, 0], bounds[bound_count, 1]
                    bound_count += 1
            start = 0.0
            while start < 1 and count < capacity:
                end, following = 1.0, 0
                for j in range(bound_count):
                    if bounds[j, 1] < slope and bounds[j, 0] - intercept < end * (slope - bounds[j, 1]):
                        end, following = (bounds[j, 0] - intercept) / (slope - bounds[j, 1]), j
                if end > 1 - 1e-12:
                    end = 1.0
                if end > start + 1e-12:
                    scale = (end - start) * length / 2
                    start_area, end_area = (
                        scale * (intercept + slope * start),
                        scale * (intercept + slope * end),
                    )
                    owner[count], pieces[0, count], pieces[1, count] = half_edge, start, end
                    pieces[2, count] = start_area if start_area > 0 else 0.0
                    pieces[3, count] = end_area if end_area > 0 else 0.0
                    total += pieces[2, count] + pieces[3, count]
                    count += 1
                    start = end
                if end == 1:
                    break
                intercept, slope = bounds[following, 0], bounds[following, 1]
        if abs(total - area[cell]) <= AREA_TOLERANCE * area[cell]:
            is_complete[cell] = True
            for piece in range(first_piece, count):
                pieces[2, piece] *= area[cell] / total
                pieces[3, piece] *= area[cell] / total
        else:
            count = first_piece
    return owner[:count], pieces[:, :count], is_complete
