"""The arrays on which the load solver's kernels work. Units are SI, and free nodes come first."""

from typing import NamedTuple

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.mechanics.solvers.cholesky import Adjacency, CholeskyFactor
from webcore.mechanics.solvers.references import pass_by_reference


@pass_by_reference
class Threads(NamedTuple):
    connectivity: Ints
    rest_length: Floats
    area: Floats
    material: Ints
    active: Mask
    """False where a thread is broken, or no anchor holds it."""
    knot_offsets: Ints
    """Each material's range in `knots`."""
    knots: Floats
    """(knot_count, 4): stress, strain, compliance and stored energy where each segment of a curve starts."""


@pass_by_reference
class ThreadLoads(NamedTuple):
    """Loads along threads. The parameter t runs from 0 at a thread's first node to 1 at its second."""

    weight: Floats
    """(thread_count,), N: uniform, along -z."""
    piece_offsets: Ints
    """Each thread's range in the arrays of pieces."""
    piece_range: Floats
    """(piece_count, 2): t at both ends of a linearly varying load; equal for a concentrated load."""
    piece_start_force: Floats
    piece_end_force: Floats
    """(piece_count, 3), N: the two forces sum to the piece's resultant, in the ratio of its end densities."""
    concentrated_count: Ints
    nonuniform_load: Floats
    """(thread_count,), N: the summed size of the pieces that are not concentrated."""


@pass_by_reference
class Quadrature(NamedTuple):
    """Integration points along threads. Two spare ranges follow them, for a moving load and for shapes."""

    panel_count: Ints
    """(thread_count,): Gauss panels for each thread that has a distributed load."""
    offsets: Ints
    """(thread_count + 3,): the storage of each thread, and of the two spare ranges."""
    point_range: Ints
    """(thread_count, 2): the points in use."""
    length: Floats
    """(point_count,), m: the rest length that each point stands for."""
    load: Floats
    """(point_count, 3), N: the resultant of the loads between t = 0 and the point."""
    direction: Floats
    """(point_count, 3): the iterate of the thread's tangent; shorter than 1 where the thread is slack."""
    ends_panel: Mask
    thread_load: Floats
    """(thread_count, 3), N: the resultant of the loads on each thread."""
    vertices: Floats
    vertex_parameters: Floats
    """Scratch space for the polyline of one thread."""


@pass_by_reference
class Iterate(NamedTuple):
    positions: Floats
    force: Floats
    """(thread_count, 3), N: the force of each thread on its first node."""
    stiffness: Floats
    """(3 * thread_count, 3), N/m: the derivative of that force by the thread's chord."""
    correction: Floats
    """(thread_count, 3), N: the change of that force that closes the gap between the thread and its nodes."""
    imbalance: Floats
    """(node_count, 3), N: the sum of the forces on each node; minus the reaction on an anchor."""
    node_loads: Floats
    min_reference: Floats
    """(thread_count,), N: the error in a thread's force is relative to at least this."""


@pass_by_reference
class Workspace(NamedTuple):
    """Vectors of shape (node_count, 3), zero on constrained nodes, and one of shape (thread_count, 3)."""

    step: Floats
    residual: Floats
    preconditioned: Floats
    search_direction: Floats
    product: Floats
    force_step: Floats
    """Between a linearization and its step, this holds each thread's gap."""


@pass_by_reference
class System(NamedTuple):
    threads: Threads
    loads: ThreadLoads
    quadrature: Quadrature
    iterate: Iterate
    adjacency: Adjacency
    factor: CholeskyFactor
    work: Workspace
    states: np.ndarray
    """One record of `NEWTON_STATE`."""
    drawn_positions: Floats
    tension: Floats
    min_tension: Floats
    turning: Floats
    """Each thread's peak and least tension, and the angle through which it turns, after the last solve."""
