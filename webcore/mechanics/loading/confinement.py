"""Denser samples for a moving load that is confined to part of a web.

A load that may stand anywhere gives each response a broad peak nearby, which exceeds most narrow peaks from
other threads. A confined load may not reach that position, so a narrow peak can govern.
"""

from collections.abc import Callable

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.mechanics.loading.sampling import Solution, SolvedRanges, Starts, interpolate_starts
from webcore.parallel import TaskProgress

PIECE_BOUNDS = np.array([0, 1 / 16, 1 / 4, 1 / 2, 3 / 4, 15 / 16, 1])
"""Fractions of a range. Responses change fastest near a thread's ends, so the pieces there are shorter."""
PIECE_COUNT = len(PIECE_BOUNDS) - 1
MIN_SPLIT_WIDTH = 1 / 16
"""Of a thread: a narrower range is not split."""
PIECE_KINK_HEIGHT = 0.1
"""Of a response: the peak that a thread's going slack may hide between the first samples of a piece."""
MIN_SCALE_FRACTION = 0.05
"""Of the greatest tension, and of the greatest utilisation of a thread: see `compute_min_scales`."""


def is_load_confined(ranges: Floats, attached: Mask) -> bool:
    """Whether the load's `ranges`, one for each loadable thread, omit a point of an `attached` thread."""
    return bool((ranges == [0, 1]).all(axis=1).sum() < attached.sum())


def compute_min_scales(envelope: Floats, breaking_force: Floats) -> Floats:
    """The least value to which each response's tolerance is relative.

    Far from a confined load, responses are as small as the solver's error, which refinement cannot reduce.
    """
    tensions, scales = envelope[: len(breaking_force)], np.zeros(len(envelope))
    scales[:-1] = tensions.max()  # The last response is the sag, not a force.
    scales[: len(tensions)] = np.minimum(tensions.max(), (tensions / breaking_force).max() * breaking_force)
    return MIN_SCALE_FRACTION * scales


def solve_pieces(
    solve_positions: Callable[[Ints, Floats, TaskProgress, Starts], Solution],
    solved: SolvedRanges,
    report: TaskProgress,
) -> SolvedRanges:
    """Split each range at `PIECE_BOUNDS`, and solve the ends and middles of the pieces."""
    count, fractions = (
        len(solved.threads),
        np.append(PIECE_BOUNDS, (PIECE_BOUNDS[:-1] + PIECE_BOUNDS[1:]) / 2),
    )
    parameters = (solved.ranges[:, :1] * (1 - fractions) + solved.ranges[:, 1:] * fractions).ravel()
    owners = np.repeat(np.arange(count), len(fractions))
    starts = interpolate_starts(solved.solution, solved.triples[owners], np.tile(fractions, count))
    threads = solved.threads[owners]
    solution = solve_positions(threads, parameters, report, starts)
    firsts = np.arange(len(owners)).reshape(count, -1)[:, :PIECE_COUNT].ravel()
    triples = np.column_stack([firsts, firsts + 1, firsts + len(PIECE_BOUNDS)])
    return SolvedRanges(threads[firsts], parameters[triples[:, :2]], solution, triples)
