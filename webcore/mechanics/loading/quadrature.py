"""Integration points along a thread, and the load that the thread carries up to each."""

import math

from webcore.arrays import Ints
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline, jit_kernel
from webcore.mechanics.loading.model import Quadrature, System, ThreadLoads
from webcore.mechanics.solvers.blocks import (
    Vector,
    add_scaled,
    compute_norm,
    load_vector,
    scale_vector,
    store_vector,
    subtract_vectors,
)

GAUSS_POSITIONS = (0.5 - math.sqrt(0.15), 0.5, 0.5 + math.sqrt(0.15))
GAUSS_WEIGHTS = (5 / 18, 8 / 18, 5 / 18)
NO_PARAMETER = 2.0
"""The parameter of a moving load that is not on the thread."""
NO_FORCE = (0.0, 0.0, 0.0)


@jit_inline(fastmath=STRICT_MATH)
def compute_cumulative_load(loads: ThreadLoads, thread: int, t: float) -> Vector:
    """The resultant of the fixed loads on [0, t]."""
    total = (0.0, 0.0, -loads.weight[thread] * t)
    for piece in range(loads.piece_offsets[thread], loads.piece_offsets[thread + 1]):
        start, end = loads.piece_range[piece, 0], loads.piece_range[piece, 1]
        if t >= start:
            fraction = 1.0 if t >= end else (t - start) / (end - start)
            total = add_scaled(total, fraction * (2 - fraction), load_vector(loads.piece_start_force, piece))
            total = add_scaled(total, fraction * fraction, load_vector(loads.piece_end_force, piece))
    return total


@jit_inline(fastmath=STRICT_MATH)
def _compute_panel_fraction(loads: ThreadLoads, thread: int, left: float, right: float) -> float:
    """The mean of the fractions of the thread's length and of its distributed load that are in [left, right].

    A thread turns where it is loaded, and a footprint may load a very short part of it.
    """
    if loads.nonuniform_load[thread] == 0 or right - left == 1:
        return right - left
    load = loads.weight[thread] * (right - left)
    for piece in range(loads.piece_offsets[thread], loads.piece_offsets[thread + 1]):
        start, end = loads.piece_range[piece, 0], loads.piece_range[piece, 1]
        overlap = min(end, right) - max(start, left)
        if overlap > 0:
            start_force = load_vector(loads.piece_start_force, piece)
            size = compute_norm(add_scaled(start_force, 1.0, load_vector(loads.piece_end_force, piece)))
            load += size * overlap / (end - start)
    return (right - left + load / (loads.weight[thread] + loads.nonuniform_load[thread])) / 2


@jit_inline(fastmath=STRICT_MATH)
def write_points(
    quadrature: Quadrature,
    loads: ThreadLoads,
    thread: int,
    rest_length: float,
    panel_count: int,
    moving_parameter: float,
    moving_force: Vector,
    first_point: int,
) -> int:
    """Write a thread's points from `first_point` on, and return the index after the last.

    No panel spans a concentrated load. A point of zero length stands on each side of such a load, where
    the tension can peak. With a `panel_count` of 0 the thread is straight between those loads.
    """
    point, left = first_point, 0.0
    while left < 1:
        right = moving_parameter if left < moving_parameter < 1 else 1.0
        for piece in range(loads.piece_offsets[thread], loads.piece_offsets[thread + 1]):
            start = loads.piece_range[piece, 0]
            if start == loads.piece_range[piece, 1] and left < start < right:
                right = start
        count = math.ceil(panel_count * _compute_panel_fraction(loads, thread, left, right))
        width = (right - left) / max(count, 1)
        gauss_count = max(3 * count, 1)
        extra_count = 1 if count > 0 and (right - left < 1 or moving_parameter <= 1) else 0
        for index in range(-extra_count, gauss_count + extra_count):
            if index < 0:
                t, weight = left, 0.0
            elif index == gauss_count:
                t, weight = right - 1e-12 * (right - left), 0.0
            elif count == 0:
                t, weight = (left + right) / 2, 1.0
            else:
                t, weight = left + (index // 3 + GAUSS_POSITIONS[index % 3]) * width, GAUSS_WEIGHTS[index % 3]
            load = compute_cumulative_load(loads, thread, t)
            if left >= moving_parameter:
                load = add_scaled(load, 1.0, moving_force)
            store_vector(quadrature.load, point, load)
            quadrature.length[point] = weight * width * rest_length
            quadrature.ends_panel[point] = weight > 0 and (count == 0 or index % 3 == 2)
            point += 1
        left = right
    return point


@jit_inline(fastmath=STRICT_MATH)
def attach_points(system: System, thread: int, moving_parameter: float, moving_force: Vector) -> None:
    """Rebuild the points that a thread uses, with tangents along its current force."""
    quadrature, loads, rest_length = system.quadrature, system.loads, system.threads.rest_length
    force, slack_force = system.iterate.force, system.states[0].slack_force
    first_point = quadrature.offsets[thread if moving_parameter > 1 else len(rest_length)]
    end_point = write_points(
        quadrature,
        loads,
        thread,
        rest_length[thread],
        quadrature.panel_count[thread],
        moving_parameter,
        moving_force,
        first_point,
    )
    quadrature.point_range[thread, 0], quadrature.point_range[thread, 1] = first_point, end_point
    total = add_scaled(compute_cumulative_load(loads, thread, 1.0), 1.0, moving_force)
    store_vector(quadrature.thread_load, thread, total)
    for point in range(first_point, end_point):
        tension = subtract_vectors(load_vector(force, thread), load_vector(quadrature.load, point))
        direction = scale_vector(1 / max(compute_norm(tension), slack_force), tension)
        store_vector(quadrature.direction, point, direction)


@jit_kernel(fastmath=STRICT_MATH)
def rebuild_points(
    system: System, thread_indices: Ints, moving_parameter: float, moving_force: Vector
) -> None:
    for thread in thread_indices:
        attach_points(system, thread, moving_parameter, moving_force)
