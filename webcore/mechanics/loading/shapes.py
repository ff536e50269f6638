"""The polylines of threads in equilibrium."""

from typing import NamedTuple

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline, jit_kernel
from webcore.mechanics.loading.element import compute_stretched_tangent
from webcore.mechanics.loading.model import Iterate, Quadrature, ThreadLoads, Threads
from webcore.mechanics.loading.quadrature import NO_FORCE, NO_PARAMETER, write_points
from webcore.mechanics.loading.results import ThreadShapes
from webcore.mechanics.solvers.blocks import (
    Vector,
    accumulate_vector,
    add_scaled,
    load_vector,
    store_vector,
    subtract_vectors,
)

SHAPE_PANEL_COUNT = 16
"""The sag of a parabola that is read at this many panel ends is at most 0.4 % low."""
MAX_SHAPE_PANEL_COUNT = 64
"""The most that a caller may request, for which the quadrature reserves storage."""
STRAIGHT_ANGLE, SHAPE_ANGLE = 0.01, 0.04
"""Radians: a thread that turns by less is drawn straight; one drawn segment turns by about this."""


class ShapeTracer(NamedTuple):
    """The part of a solver's equilibrium from which shapes follow. Safe for concurrent use."""

    threads: Threads
    quadrature: Quadrature
    loads: ThreadLoads
    iterate: Iterate
    slack_force: float
    moving: tuple[int, float, Vector]
    """The thread, parameter and force of the moving load."""
    turning: Floats
    origin: Floats

    def trace_shapes(
        self, threads: Ints | None = None, panel_count: Ints | int | None = None
    ) -> ThreadShapes:
        """Polylines of `threads`, by default of all, with as many segments as their curvature needs."""
        threads = np.arange(len(self.turning)) if threads is None else threads
        turning = self.turning[threads]
        counts = 2 * np.ceil(np.minimum(turning / SHAPE_ANGLE, SHAPE_PANEL_COUNT) / 2)
        counts[turning < STRAIGHT_ANGLE] = 0
        if panel_count is not None:
            counts[:] = panel_count
        counts = (counts * (self.quadrature.panel_count[threads] > 0)).astype(np.int64)
        capacity = int((counts + 2 + self.loads.concentrated_count[threads]).sum()) + 1
        shapes = np.empty(len(threads) + 1, np.int64), np.empty((capacity, 3)), np.empty(capacity)
        scratch = Quadrature._make(map(np.copy, self.quadrature))
        equilibrium = self.threads, scratch, self.loads, self.iterate, self.slack_force
        _trace_threads(*equilibrium, threads, counts, *self.moving, *shapes)
        offsets, vertices, parameters = shapes
        return ThreadShapes(offsets, vertices[: offsets[-1]] + self.origin, parameters[: offsets[-1]])


@jit_inline(fastmath=STRICT_MATH)
def trace_thread(
    threads: Threads,
    quadrature: Quadrature,
    loads: ThreadLoads,
    iterate: Iterate,
    slack_force: float,
    thread: int,
    panel_count: int,
    moving_parameter: float,
    moving_force: Vector,
    vertices: Floats,
    parameters: Floats,
    first_vertex: int,
) -> int:
    """Write the thread's polyline from `first_vertex` on, ends included. Return the index after the last."""
    first_point, length = quadrature.offsets[len(threads.active) + 1], threads.rest_length[thread]
    end_point = write_points(
        quadrature, loads, thread, length, panel_count, moving_parameter, moving_force, first_point
    )
    position, t = load_vector(iterate.positions, threads.connectivity[thread, 0]), 0.0
    store_vector(vertices, first_vertex, position)
    parameters[first_vertex], vertex = t, first_vertex + 1
    for point in range(first_point, end_point):
        tension = subtract_vectors(load_vector(iterate.force, thread), load_vector(quadrature.load, point))
        tangent = compute_stretched_tangent(threads, thread, tension, slack_force)
        position = add_scaled(position, quadrature.length[point], tangent)
        t += quadrature.length[point] / length
        if quadrature.ends_panel[point]:
            store_vector(vertices, vertex, position)
            parameters[vertex] = t
            vertex += 1
    gap = subtract_vectors(load_vector(iterate.positions, threads.connectivity[thread, 1]), position)
    for index in range(first_vertex, vertex):
        accumulate_vector(vertices, index, parameters[index], gap)
    return vertex


@jit_kernel(fastmath=STRICT_MATH)
def _trace_threads(
    threads: Threads,
    quadrature: Quadrature,
    loads: ThreadLoads,
    iterate: Iterate,
    slack_force: float,
    thread_indices: Ints,
    panel_counts: Ints,
    moving_thread: int,
    moving_parameter: float,
    moving_force: Vector,
    offsets: Ints,
    vertices: Floats,
    parameters: Floats,
) -> None:
    """Write a polyline for each of `thread_indices`, and its range in `offsets`."""
    offsets[0] = 0
    for index in range(len(thread_indices)):
        thread = thread_indices[index]
        offsets[index + 1] = trace_thread(
            threads,
            quadrature,
            loads,
            iterate,
            slack_force,
            thread,
            panel_counts[index],
            moving_parameter if thread == moving_thread else NO_PARAMETER,
            moving_force if thread == moving_thread else NO_FORCE,
            vertices,
            parameters,
            offsets[index],
        )
