"""Tensions, stored energy and sag of threads in equilibrium."""

import math

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline, jit_kernel
from webcore.mechanics.loading.element import compute_strain, get_chord
from webcore.mechanics.loading.model import System, Threads
from webcore.mechanics.loading.quadrature import NO_FORCE, NO_PARAMETER
from webcore.mechanics.loading.shapes import SHAPE_PANEL_COUNT, trace_thread
from webcore.mechanics.solvers.blocks import (
    Vector,
    compute_dot,
    compute_norm,
    compute_square,
    load_vector,
    subtract_vectors,
)

SAG_TOLERANCE = 5e-4


@jit_kernel(fastmath=STRICT_MATH)
def compute_tensions(system: System) -> None:
    """Set each thread's peak and least tension, and an upper estimate of the angle through which it turns."""
    threads, quadrature, iterate = system.threads, system.quadrature, system.iterate
    tension, min_tension, turning = system.tension, system.min_tension, system.turning
    slack_force = system.states[0].slack_force
    for thread in range(len(threads.active)):
        force = load_vector(iterate.force, thread)
        total = load_vector(quadrature.thread_load, thread)
        start, end = compute_square(force), compute_square(subtract_vectors(force, total))
        low, high, variation = min(start, end), max(start, end), compute_square(total)
        for point in range(quadrature.point_range[thread, 0], quadrature.point_range[thread, 1]):
            load = load_vector(quadrature.load, point)
            square = compute_square(subtract_vectors(force, load))
            low, high, variation = min(low, square), max(high, square), max(variation, compute_square(load))
        low, high, is_active = math.sqrt(low), math.sqrt(high), threads.active[thread]
        tension[thread] = high if is_active and high > slack_force else 0.0
        min_tension[thread] = low if is_active and low > slack_force else 0.0
        turning[thread] = math.sqrt(variation) / max(low, 1e-300) if is_active else 0.0


@jit_kernel(fastmath=STRICT_MATH)
def compute_stored_energy(system: System, strain: Floats) -> float:
    """Return the stored energy, J, and set each thread's `strain` at its peak tension, or of its chord."""
    threads, quadrature, iterate, tension = system.threads, system.quadrature, system.iterate, system.tension
    energy = 0.0
    for thread in range(len(threads.active)):
        strain[thread] = compute_strain(threads, thread, tension[thread])[0]
        if tension[thread] == 0 and threads.active[thread]:
            chord = compute_norm(get_chord(threads, iterate, thread))
            strain[thread] = min(chord / threads.rest_length[thread] - 1, 0.0)
        elif tension[thread] > 0:
            force = load_vector(iterate.force, thread)
            for point in range(quadrature.point_range[thread, 0], quadrature.point_range[thread, 1]):
                size = compute_norm(subtract_vectors(force, load_vector(quadrature.load, point)))
                energy += quadrature.length[point] * compute_strain(threads, thread, size)[2]
    return energy


@jit_kernel(fastmath=STRICT_MATH)
def compute_energy_densities(
    threads: Threads, thread_indices: Ints, tensions: Floats, densities: Floats
) -> None:
    """`tensions` cycles through `thread_indices`."""
    for index in range(len(tensions)):
        densities[index] = compute_strain(
            threads, thread_indices[index % len(thread_indices)], tensions[index]
        )[2]


@jit_inline(fastmath=STRICT_MATH)
def _bound_sag(system: System, direction: Vector, thread: int) -> tuple[float, float, float]:
    """The greater drop of a thread's ends, and upper bounds on its sag and on its offset from its chord."""
    threads, positions, drawn = system.threads, system.iterate.positions, system.drawn_positions
    start, end = threads.connectivity[thread, 0], threads.connectivity[thread, 1]
    start_position, end_position = load_vector(positions, start), load_vector(positions, end)
    start_drop = compute_dot(subtract_vectors(start_position, load_vector(drawn, start)), direction)
    end_drop = compute_dot(subtract_vectors(end_position, load_vector(drawn, end)), direction)
    length = max(threads.rest_length[thread], compute_norm(subtract_vectors(end_position, start_position)))
    # A load at t offsets that point by at most 4 t (1 - t) `hang`, and a steep or looped thread twice as far.
    turning = min(system.turning[thread], 2.0)
    hang = length * turning * (1 + turning / 2) / 4
    drop, overshoot = max(start_drop, end_drop), max(4 * hang - abs(end_drop - start_drop), 0.0)
    return drop, drop + overshoot * overshoot / max(16 * hang, 1e-300), hang


@jit_inline(fastmath=STRICT_MATH)
def compute_sag(
    system: System,
    direction: Vector,
    counted: Mask,
    moving_thread: int,
    moving_parameter: float,
    moving_force: Vector,
) -> float:
    """The farthest that a point of a `counted` or loaded thread has moved along `direction`."""
    threads, quadrature, drawn = system.threads, system.quadrature, system.drawn_positions
    sag, max_bound, likeliest = 0.0, -np.inf, 0
    for thread in range(len(counted)):
        if counted[thread] or thread == moving_thread:
            drop, bound, _ = _bound_sag(system, direction, thread)
            sag = max(sag, drop)
            if bound > max_bound:
                max_bound, likeliest = bound, thread
    for index in range(len(counted)):
        thread = (likeliest + index) % len(counted)
        if max_bound <= (1 + SAG_TOLERANCE) * sag:
            break
        _, bound, hang = _bound_sag(system, direction, thread)
        is_loaded = thread == moving_thread
        if not (counted[thread] or is_loaded) or bound <= (1 + SAG_TOLERANCE) * sag:
            continue
        panel_count = min(
            math.ceil(math.sqrt(hang / max(SAG_TOLERANCE * sag, 1e-9 * hang))), SHAPE_PANEL_COUNT
        )
        vertex_count = trace_thread(
            threads,
            quadrature,
            system.loads,
            system.iterate,
            system.states[0].slack_force,
            thread,
            panel_count + panel_count % 2 if quadrature.panel_count[thread] else 0,
            moving_parameter if is_loaded else NO_PARAMETER,
            moving_force if is_loaded else NO_FORCE,
            quadrature.vertices,
            quadrature.vertex_parameters,
            np.int64(0),
        )
        start_level = compute_dot(load_vector(drawn, threads.connectivity[thread, 0]), direction)
        end_level = compute_dot(load_vector(drawn, threads.connectivity[thread, 1]), direction)
        for vertex in range(vertex_count):
            level = start_level + quadrature.vertex_parameters[vertex] * (end_level - start_level)
            sag = max(sag, compute_dot(load_vector(quadrature.vertices, vertex), direction) - level)
    return sag
