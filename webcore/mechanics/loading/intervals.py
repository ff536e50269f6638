"""Estimates how far each response to a moving load may rise between the samples on a thread."""

from typing import NamedTuple

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.mechanics.loading.sampling import Solution

BULGE_ERROR = 0.5
"""A predicted bulge's uncertainty, as a fraction of the last prediction's error or, at first, of itself."""
END_ERROR = 0.5
"""Of that uncertainty: the least that a response may rise above the ends of an interval."""
INHERITED_ERROR = 0.125
"""Of that uncertainty: the least that an interval's halves keep, as a prediction may be right by chance."""
STEEP_FRACTION = 0.1
"""A response is steep on a thread if its value in the middle is under this fraction of that at an end."""
SLOPE_GROWTH, MAX_SLOPE_FACTOR = 5, 3
"""Beside a kink, a response may be steeper than between its samples by a factor of
1 + `SLOPE_GROWTH` x change / envelope, up to `MAX_SLOPE_FACTOR`."""
INHERITED_CHANGE = 0.25
"""Of `max_changes`: the least that an interval's halves keep, as the steep side of a kink may lie outside."""
MIN_KINK_SLOPE = 0.5
"""In envelopes per thread length: a response may rise this steeply to a kink, even between equal samples."""
KINK_ALLOWANCE = 0.006
"""Of the envelope: subtracted from the bound on a kink, which overstates most peaks."""


class Intervals(NamedTuple):
    """Pairs of an interval of a thread and a response that may peak within it."""

    threads: Ints
    ranges: Floats
    columns: Ints
    """The index of the response, or -2 and -1 for the thread's own tension before and after the load."""
    end_values: Floats
    """(count, 2)."""
    bulges: Floats
    """How far the middle lies above the mean of the ends, on the parabola through the parent interval."""
    bulge_errors: Floats
    max_changes: Floats
    """The greater of the response's changes over the two halves of the parent interval."""
    has_kink: Mask
    """Whether a thread may change between slack and taut within the interval."""

    @classmethod
    def from_end_values(
        cls, threads: Ints, ranges: Floats, columns: Ints, end_values: Floats, has_kink: Mask
    ) -> Intervals:
        zeros = np.zeros(len(threads))
        return cls(threads, ranges, columns, end_values, zeros, zeros, zeros, has_kink)

    def select_pairs(self, selection: Mask | Ints) -> Intervals:
        indices = np.flatnonzero(selection) if selection.dtype == bool else selection
        return Intervals._make(array.take(indices, axis=0) for array in self)

    def halve(self, middle: Floats) -> Intervals:
        """All first halves and then all second halves, given each response's value in the `middle`."""
        (low, high), (start, end) = self.end_values.T, self.ranges.T
        bulges = middle - (low + high) / 2
        errors = np.maximum(BULGE_ERROR * np.abs(bulges - self.bulges), INHERITED_ERROR * self.bulge_errors)
        max_changes = np.maximum(np.abs(low - middle), np.abs(high - middle))
        max_changes = np.maximum(max_changes, INHERITED_CHANGE * self.max_changes)
        template = self._replace(bulges=bulges / 4, bulge_errors=errors, max_changes=max_changes)
        halves, count = concatenate_intervals([template, template]), len(middle)
        halves.ranges[:count, 1] = halves.ranges[count:, 0] = (start + end) / 2
        halves.end_values[:count, 1] = halves.end_values[count:, 0] = middle
        return halves

    def get_limits(self, envelope: Floats) -> Floats:
        return np.maximum(envelope[np.where(self.columns < 0, self.threads, self.columns)], 1e-30)

    def estimate_excess(self, envelope: Floats) -> Floats:
        """The fraction by which each response may exceed its `envelope`."""
        low, high = self.end_values.T
        bulges = np.maximum(self.bulges + self.bulge_errors, 1e-300)
        overshoots = np.maximum(4 * bulges - np.abs(high - low), 0) ** 2 / (16 * bulges)
        # A response that is far from a parabola may peak beside an end, however steep the interval.
        peaks = np.maximum(low, high) + np.maximum(overshoots, END_ERROR * self.bulge_errors)
        limits = self.get_limits(envelope)
        # The steepest lines that may rise from both ends meet above any kink.
        slope_factors = np.minimum(1 + SLOPE_GROWTH * self.max_changes / limits, MAX_SLOPE_FACTOR)
        kink_peaks = np.maximum(
            (low + high + slope_factors * self.max_changes) / 2,
            np.maximum(low, high) + MIN_KINK_SLOPE * (self.ranges[:, 1] - self.ranges[:, 0]) / 2 * limits,
        )
        kink_peaks -= KINK_ALLOWANCE * limits
        return np.asarray(np.maximum(peaks, self.has_kink * kink_peaks) / limits - 1)


def concatenate_intervals(parts: list[Intervals]) -> Intervals:
    return Intervals._make(map(np.concatenate, zip(*parts, strict=True)))


def halve_intervals(intervals: Intervals, solution: Solution, middles: Ints, limits: Floats) -> Intervals:
    """Halve each pair at its position `middles` in `solution`, and pair any other response over `limits`.

    `limits` has a value for each response, or a row of those for each distinct position.
    """
    positions, first_pairs, owners = np.unique(middles, return_index=True, return_inverse=True)
    is_new = solution.samples.responses[solution.get_rows(positions)] > limits
    is_new[owners, np.where(intervals.columns < 0, intervals.threads, intervals.columns)] = False
    is_new[np.arange(len(positions)), intervals.threads[first_pairs]] = False
    new_owners, columns = np.nonzero(is_new)
    pairs = first_pairs[new_owners]
    # The end values of these responses were not kept. Zeros give the steepest slopes.
    end_values, has_kink = np.zeros((len(pairs), 2)), np.ones(len(pairs), dtype=bool)
    added = Intervals.from_end_values(
        intervals.threads[pairs], intervals.ranges[pairs], columns, end_values, has_kink
    )
    intervals = concatenate_intervals([intervals, added])
    return intervals.halve(solution.get_values(np.append(middles, middles[pairs]), intervals.columns))


def list_halves(
    threads: Ints,
    ranges: Floats,
    solution: Solution,
    triples: Ints,
    limits: Floats,
    kink_heights: Floats,
    has_kink: Mask,
    min_changes: Floats | None,
) -> tuple[Intervals, Ints]:
    """The halves of `ranges`, each paired with the responses that come near their `limits` on that range.

    `triples` has each range's start, end and middle. Also returns each pair's half: first halves come first.
    A response is not paired with a range over which it changes by less than its value in `min_changes`.
    """
    owners, columns = [np.arange(len(threads))] * 2, [np.full(len(threads), -2), np.full(len(threads), -1)]
    for owner, (rows, kink_height) in enumerate(zip(solution.get_rows(triples), kink_heights, strict=True)):
        low, high, middle = solution.samples.responses[rows]
        bulge = (1 + 4 * kink_height) * middle - (low + high) / 2
        end_peak = np.maximum(low, high)
        may_peak = (bulge > 0) & (end_peak + 2 * bulge > limits)
        if kink_height:
            # A response that one end alone excites rises steeply, and may peak just before that end.
            may_peak |= (middle < STEEP_FRACTION * end_peak) & ((1 + kink_height) * end_peak > limits)
        if has_kink[owner]:
            max_change = np.maximum(np.abs(low - middle), np.abs(high - middle))
            may_peak |= end_peak + middle + MAX_SLOPE_FACTOR * max_change > 2 * limits
        if min_changes is not None:
            may_peak &= (
                np.maximum(end_peak, middle) - np.minimum(np.minimum(low, high), middle) >= min_changes
            )
        may_peak[threads[owner]] = False
        columns.append(np.flatnonzero(may_peak))
        owners.append(np.full(len(columns[-1]), owner))
    pair_owners, pair_columns = np.concatenate(owners), np.concatenate(columns)
    low, high, middle = solution.get_values(triples[pair_owners].T, pair_columns)
    halves = Intervals.from_end_values(
        threads[pair_owners],
        ranges[pair_owners],
        pair_columns,
        np.column_stack([low, high]),
        has_kink[pair_owners],
    ).halve(middle)
    heights = np.tile(middle, 2)
    end_peaks = np.maximum(*halves.end_values.T)
    heights = np.where(heights < STEEP_FRACTION * end_peaks, end_peaks, heights)
    errors = BULGE_ERROR * np.abs(halves.bulges) + np.tile(kink_heights[pair_owners], 2) * heights
    return halves._replace(bulge_errors=errors), np.append(pair_owners, len(threads) + pair_owners)
