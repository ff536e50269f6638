"""Tributary areas in any cell, by adaptive quadrature of the distance to the cell's medial axis.

Rays leave each edge along its normal and each reflex vertex as a fan. A ray ends at the centre of the largest
circle that touches its origin and contains no thread, or at a closing edge.
"""

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.mechanics.backends.jit import EXACT_MATH, jit_kernel

AREA_TOLERANCE = 3e-4
"""The quadrature error allowed per cell, relative to its area. Pieces are then scaled to the exact area."""
REFINEMENT_COUNT = 3
MAX_DEPTH = 16
END_OFFSET = 1e-7
"""Rays keep this far from the ends of their parameter range, where the distance can be discontinuous."""


@jit_kernel(allocates=True, fastmath=EXACT_MATH)
def partition_nonconvex_cells(
    points: Floats,
    origin: Ints,
    successor: Ints,
    half_edges: Ints,
    offsets: Ints,
    area: Floats,
    cells: Ints,
    thread_edge_count: int,
) -> Floats:
    """Return one row per piece of `cells`: half-edge, start, end, start_area, end_area, x0, y0, x1, y1.

    Parameters run along the edge. A piece with start == end is the triangle between that vertex and the two
    points at offsets (x0, y0) and (x1, y1) from it.
    """
    pieces, count = np.empty((1024, 9)), 0
    sides, links = np.empty((len(half_edges), 5)), np.empty((len(half_edges), 4), np.int64)
    local_index = np.empty(len(origin), np.int64)
    stack = np.empty((MAX_DEPTH + 2, 3))
    for cell in cells:
        offset, size = offsets[cell], offsets[cell + 1] - offsets[cell]
        for i in range(size):
            local_index[half_edges[offset + i]] = i
        for i in range(size):
            half_edge = half_edges[offset + i]
            a, b, reference = origin[half_edge], origin[half_edge ^ 1], origin[half_edges[offset]]
            dx, dy = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
            length = np.sqrt(dx * dx + dy * dy)
            sides[i, 0], sides[i, 1] = (
                points[a, 0] - points[reference, 0],
                points[a, 1] - points[reference, 1],
            )
            sides[i, 2], sides[i, 3], sides[i, 4] = dx / length, dy / length, length
            links[i, 0], links[i, 1], links[i, 2] = a, b, half_edge < 2 * thread_edge_count
            links[local_index[successor[half_edge]], 3] = i
        first_piece, total, resolution = count, 0.0, 2
        for _ in range(REFINEMENT_COUNT):
            count, total = first_piece, 0.0
            tolerance = 2 * AREA_TOLERANCE * area[cell] / (size * resolution)
            # Each side has two families of rays: its normals, and the fan at its origin.
            for family in range(2 * size):
                i, is_fan = family >> 1, family & 1
                half_edge = half_edges[offset + i]
                angle, sweep = np.arctan2(sides[i, 2], -sides[i, 3]), 0.0
                if is_fan:
                    angle, sweep = _compute_fan(sides, links, i)
                    if sweep < 1e-9:
                        continue
                    if not links[i, 2]:
                        half_edge = half_edges[offset + links[i, 3]]
                elif not links[i, 2]:
                    continue
                interval_count = 1 + int(resolution * sweep) if is_fan else resolution
                start, start_radius = 0.0, _cast_ray(sides, links, size, i, angle, sweep, 0.0)
                for interval in range(interval_count):
                    end, top = (interval + 1) / interval_count, 0
                    stack[0, 0], stack[0, 2] = end, 0
                    stack[0, 1] = _cast_ray(sides, links, size, i, angle, sweep, end)
                    while top >= 0:
                        end, end_radius, depth = stack[top, 0], stack[top, 1], stack[top, 2]
                        width = (end - start) * (sweep if is_fan else sides[i, 4])
                        if depth < MAX_DEPTH:
                            radius = _cast_ray(sides, links, size, i, angle, sweep, (start + end) / 2)
                            if is_fan:
                                error = np.sin(width / 2) * radius * (start_radius + end_radius) / 2
                                error -= np.sin(width) * start_radius * end_radius / 2
                            else:
                                error = width * (2 * radius - start_radius - end_radius) / 4
                            if abs(error) > tolerance * 1e-6:
                                depth = depth + 1 if abs(error) > tolerance else MAX_DEPTH
                                stack[top, 2] = stack[top + 1, 2] = depth
                                top += 1
                                stack[top, 0], stack[top, 1] = (start + end) / 2, radius
                                continue
                        if count == len(pieces):
                            pieces = _double_capacity(pieces)
                        row = pieces[count]
                        row[0] = half_edge
                        if is_fan:
                            row[1] = row[2] = 0.0 if origin[half_edge & ~1] == links[i, 0] else 1.0
                            row[3], row[4] = 0.0, np.sin(width) * start_radius * end_radius / 2
                        elif half_edge & 1:
                            row[1], row[2] = 1 - end, 1 - start
                            row[3], row[4] = width * end_radius / 2, width * start_radius / 2
                        else:
                            row[1], row[2] = start, end
                            row[3], row[4] = width * start_radius / 2, width * end_radius / 2
                        row[5] = start_radius * np.cos(angle - start * sweep)
                        row[6] = start_radius * np.sin(angle - start * sweep)
                        row[7] = end_radius * np.cos(angle - end * sweep)
                        row[8] = end_radius * np.sin(angle - end * sweep)
                        if row[3] + row[4] > 0:
                            total += row[3] + row[4]
                            count += 1
                        start, start_radius, top = end, end_radius, top - 1
            if abs(total - area[cell]) <= AREA_TOLERANCE * area[cell]:
                break
            resolution *= 6
        for piece in range(first_piece, count):
            pieces[piece, 3] *= area[cell] / total
            pieces[piece, 4] *= area[cell] / total
    return pieces[:count]


@jit_kernel(allocates=True, fastmath=EXACT_MATH)
def _double_capacity(pieces: Floats) -> Floats:
    enlarged = np.empty((2 * len(pieces), pieces.shape[1]))
    for row in range(len(pieces)):
        for column in range(pieces.shape[1]):
            enlarged[row, column] = pieces[row, column]
    return enlarged


@jit_kernel(allocates=True, fastmath=EXACT_MATH)
def _compute_fan(sides: Floats, links: Ints, i: int) -> tuple[float, float]:
    """Return the first angle and the clockwise sweep of the directions nearest to the origin of side `i`.

    A row of `sides` is (x, y, unit x, unit y, length); of `links`, (origin, head, is_thread, previous side).
    """
    j = links[i, 3]
    turn = np.arctan2(
        sides[j, 3] * sides[i, 2] - sides[j, 2] * sides[i, 3],
        sides[j, 2] * sides[i, 2] + sides[j, 3] * sides[i, 3],
    )
    if links[j, 0] == links[i, 1]:
        turn = np.pi
    angle = np.arctan2(sides[j, 2], -sides[j, 3])
    if links[i, 2] and links[j, 2]:
        return angle, turn
    sweep = turn + np.pi / 2 if turn < np.pi / 2 else np.pi
    if links[i, 2]:
        return angle - turn + sweep, sweep
    return angle, sweep if links[j, 2] else 0.0


@jit_kernel(allocates=True, fastmath=EXACT_MATH)
def _cast_ray(
    sides: Floats, links: Ints, size: int, i: int, angle: float, sweep: float, parameter: float
) -> float:
    """Return the length of the ray at `parameter` along side `i` or, if `sweep` > 0, along its fan."""
    parameter = END_OFFSET + parameter * (1 - 2 * END_OFFSET)
    x, y, a, b = sides[i, 0], sides[i, 1], links[i, 0], links[i, 1]
    if sweep > 0:
        nx, ny, b = np.cos(angle - parameter * sweep), np.sin(angle - parameter * sweep), a
    else:
        nx, ny = -sides[i, 3], sides[i, 2]
        x, y = x + parameter * sides[i, 4] * ny, y - parameter * sides[i, 4] * nx
    radius = np.inf
    for j in range(size):
        wx, wy, ux, uy = sides[j, 0] - x, sides[j, 1] - y, sides[j, 2], sides[j, 3]
        is_origin_shared = (links[j, 0] == a) | (links[j, 0] == b)
        is_head_shared = (links[j, 1] == a) | (links[j, 1] == b)
        approach, squared_distance = 2 * (wx * nx + wy * ny), wx * wx + wy * wy
        is_thread_end = links[j, 2] | links[links[j, 3], 2]
        if squared_distance < radius * approach and not is_origin_shared and is_thread_end:
            radius = squared_distance / approach
        if (is_origin_shared | is_head_shared) if sweep > 0 else (is_origin_shared & is_head_shared):
            continue
        distance, rate = uy * wx - ux * wy, links[j, 2] + uy * nx - ux * ny
        if rate > 1e-13 and 0 <= distance < radius * rate:
            along = distance / rate * (nx * ux + ny * uy) - wx * ux - wy * uy
            if -1e-9 <= along / sides[j, 4] <= 1 + 1e-9:
                radius = distance / rate
    return radius if radius < np.inf else 0.0
