"""Prepares a solve in compiled passes: the loads of each thread, its starting force and its panel count."""

import math

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.mechanics.backends.jit import STRICT_MATH, jit_kernel
from webcore.mechanics.loading.element import get_chord
from webcore.mechanics.loading.loads import Loads
from webcore.mechanics.loading.model import Iterate, System, ThreadLoads, Threads
from webcore.mechanics.solvers.blocks import compute_norm, load_vector, scale_vector, store_vector

MAX_PANEL_COUNT = 32
MAX_PANEL_ANGLE = 0.5
"""Radians through which a thread may turn within one Gauss panel."""
SUBDIVISION_TOLERANCE = 2e-3
"""The error in tension that a thread's integration may cause."""
MIN_PRESTRESS_RATIO = 0.1
"""Of the guessed tension: a solve starts from a prestress above this."""


def group_loads(loads: Loads) -> ThreadLoads:
    thread_count, piece_count = len(loads.weight), len(loads.piece_thread)
    grouped = ThreadLoads(
        loads.weight,
        np.zeros(thread_count + 1, np.int64),
        np.empty((piece_count, 2)),
        np.empty((piece_count, 3)),
        np.empty((piece_count, 3)),
        np.zeros(thread_count, np.int64),
        np.zeros(thread_count),
    )
    pieces = loads.piece_thread, loads.piece_range, loads.piece_start_force, loads.piece_end_force
    _sort_pieces(*map(np.ascontiguousarray, pieces), loads.piece_sizes, grouped)
    return grouped


@jit_kernel(fastmath=STRICT_MATH)
def _sort_pieces(
    threads: Ints, ranges: Floats, start_force: Floats, end_force: Floats, sizes: Floats, grouped: ThreadLoads
) -> None:
    """A stable counting sort by thread."""
    offsets = grouped.piece_offsets
    for thread in threads:
        offsets[thread] += 1
    for thread in range(1, len(offsets)):
        offsets[thread] += offsets[thread - 1]
    for piece in range(len(threads) - 1, -1, -1):
        thread, start, end = threads[piece], ranges[piece, 0], ranges[piece, 1]
        index = offsets[thread] = offsets[thread] - 1
        grouped.piece_range[index, 0], grouped.piece_range[index, 1] = start, end
        store_vector(grouped.piece_start_force, index, load_vector(start_force, piece))
        store_vector(grouped.piece_end_force, index, load_vector(end_force, piece))
        if start == end:
            grouped.concentrated_count[thread] += 1
        else:
            grouped.nonuniform_load[thread] += sizes[piece]


@jit_kernel(fastmath=STRICT_MATH)
def guess_forces(
    threads: Threads, iterate: Iterate, prestress: Floats, stiffness: Floats, load: float
) -> None:
    """Start along each chord: at the prestress, or at the tension of a flat net with `load` on each rope."""
    for thread in range(len(prestress)):
        cube, tension = max(load * load * stiffness[thread] / 8, load * load * load), prestress[thread]
        if tension * tension * tension <= MIN_PRESTRESS_RATIO**3 * cube:
            tension = cube ** (1 / 3) * threads.active[thread]
        chord = get_chord(threads, iterate, thread)
        store_vector(iterate.force, thread, scale_vector(tension / max(compute_norm(chord), 1e-300), chord))


@jit_kernel(fastmath=STRICT_MATH)
def count_required_panels(system: System, stiffness: Floats, panel_factor: int, counts: Ints) -> bool:
    """Set `counts`, which are never below the present ones. Return whether any is above.

    Three Gauss points are exact for a parabola, but miss a tenth of an uneven load's curvature.
    """
    present, nonuniform_load, has_grown = system.quadrature.panel_count, system.loads.nonuniform_load, False
    for thread in range(len(counts)):
        count, angle = present[thread], min(system.turning[thread], MAX_PANEL_COUNT * MAX_PANEL_ANGLE)
        if count:
            count = max(count, math.ceil(angle / MAX_PANEL_ANGLE * panel_factor))
        if count and nonuniform_load[thread] > 0:
            shortening = angle * angle / 24
            sensitivity = shortening / (2 * shortening + system.tension[thread] / stiffness[thread] + 1e-300)
            while count**3 * SUBDIVISION_TOLERANCE < 0.1 * sensitivity * panel_factor**3:
                count += 1
        counts[thread] = count
        has_grown |= count > present[thread]
    return has_grown


@jit_kernel(fastmath=STRICT_MATH)
def assign_point_ranges(loads: ThreadLoads, panel_count: Ints, min_panel_count: int, offsets: Ints) -> None:
    """Set `Quadrature.offsets`. A spare range holds any thread, with at least `min_panel_count` panels."""
    offsets[0], max_panel_count, max_concentrated_count = 0, min_panel_count, 0
    for thread in range(len(panel_count)):
        concentrated_count = loads.concentrated_count[thread]
        point_count = 3 * panel_count[thread] + (5 * (concentrated_count + 1) if concentrated_count else 0)
        offsets[thread + 1] = offsets[thread] + max(point_count, 1)
        max_panel_count = max(max_panel_count, panel_count[thread])
        max_concentrated_count = max(max_concentrated_count, concentrated_count)
    for spare in range(len(panel_count), len(offsets) - 1):
        offsets[spare + 1] = offsets[spare] + 3 * max_panel_count + 5 * (max_concentrated_count + 2)
