"""Scans the threads with the coarse model, for the points where a point mass may peak."""

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.mechanics.dynamics.coarse_model import CoarseModel
from webcore.mechanics.dynamics.peaks import CLEARANCE, PEAK_COUNT, normalize_peaks
from webcore.mechanics.dynamics.spans import Spans

GRID_SPACING, MIN_SPACING = 0.3, 0.03
"""In the coordinate of `Spans`."""
GRID_WORK, MIN_GRID_COUNT = 2_000_000, 768
"""The grid has at most `GRID_WORK` over the thread count points, unless that is under `MIN_GRID_COUNT`."""
EXPANSION_COUNT = 4
BISECTION_COUNT, BISECTION_FRACTION = 5, 0.1
"""Each round of bisection adds at most this fraction of the grid's points."""
MAX_SLOPES = np.where(np.arange(PEAK_COUNT) == CLEARANCE, 0.02, 1.5)
"""Over the largest estimate, per unit of the coordinate: how a peak may rise between two samples."""
PEAK_WIDTH = 0.15
"""A local maximum is the largest sample within this distance."""


class Screening:
    """Samples of the coarse model, sorted by span and coordinate."""

    def __init__(self, spans: Spans, model: CoarseModel, seeds: Ints) -> None:
        """On a large web, the scan starts at the spans `seeds`."""
        self.spans, self.model = spans, model
        self.indices, self.coordinates = np.empty(0, np.int64), np.empty(0)
        self.peaks = np.empty((0, PEAK_COUNT))
        self._scan_grid(seeds)
        max_count = max(int(BISECTION_FRACTION * len(self.indices)), 64)
        for _ in range(BISECTION_COUNT):
            self._bisect_intervals(max_count)

    def find_local_maxima(self) -> Mask:
        """Return (sample_count, PEAK_COUNT)."""
        is_maximum = np.ones(self.peaks.shape, dtype=bool)
        for shift in range(1, int(2 * PEAK_WIDTH / MIN_SPACING)):
            is_near = self.indices[shift:] == self.indices[:-shift]
            is_near &= (self.coordinates[shift:] - self.coordinates[:-shift] < PEAK_WIDTH) | (shift == 1)
            is_rising = self.peaks[shift:] > self.peaks[:-shift]
            is_maximum[:-shift] &= ~(is_near[:, None] & is_rising)
            is_maximum[shift:] &= ~(is_near[:, None] & ~is_rising)
        return is_maximum

    def _scan_grid(self, seeds: Ints) -> None:
        """Scan every span, or on a large web those that adjoin the largest estimates so far."""
        spans = self.spans
        counts = 1 + np.ceil(np.ptp(spans.limits, axis=1) / GRID_SPACING).astype(np.int64)
        max_count = max(GRID_WORK // len(spans.web.threads), MIN_GRID_COUNT)
        is_scanned = np.zeros(len(counts), dtype=bool)

        def scan_spans(selected: Ints) -> None:
            is_scanned[selected] = True
            grids = [
                np.linspace(spans.limits[span, 0], spans.limits[span, 1], counts[span]) for span in selected
            ]
            self._add_samples(np.repeat(selected, counts[selected]), np.concatenate([[], *grids]))

        if counts.sum() <= max_count:
            scan_spans(np.arange(len(counts)))
            return
        cut, sides = np.nonzero(spans.is_cut)
        self._add_samples(cut, spans.limits[cut, sides])
        scan_spans(np.unique(seeds))
        ends = spans.web.threads[spans.threads]
        for _ in range(EXPANSION_COUNT):
            node_peaks = np.zeros((len(spans.web.nodes), PEAK_COUNT))
            np.maximum.at(node_peaks, ends[self.indices], self.peaks[:, None])
            # The peaks take turns to choose a span.
            order = np.argsort(-node_peaks[ends].max(axis=1), axis=0, kind="stable").ravel()
            order = order[np.sort(np.unique(order, return_index=True)[1])]
            order = order[~is_scanned[order]]
            scan_spans(order[np.cumsum(counts[order]) <= max_count / EXPANSION_COUNT])

    def _bisect_intervals(self, max_count: int) -> None:
        values, widths = normalize_peaks(self.peaks, self.peaks), np.diff(self.coordinates)
        bounds = (np.maximum(values[:-1], values[1:]) + MAX_SLOPES * widths[:, None]).max(axis=1)
        intervals = np.flatnonzero((np.diff(self.indices) == 0) & (widths > MIN_SPACING) & (bounds > 1))
        intervals = intervals[np.argsort(-bounds[intervals], kind="stable")[:max_count]]
        self._add_samples(self.indices[intervals], self.coordinates[intervals] + widths[intervals] / 2)

    def _add_samples(self, indices: Ints, coordinates: Floats) -> None:
        if not len(indices):
            return
        peaks = self.model.estimate_peaks(
            self.spans.threads[indices], self.spans.to_parameters(indices, coordinates)
        )
        indices, coordinates = np.append(self.indices, indices), np.append(self.coordinates, coordinates)
        order = np.lexsort((coordinates, indices))
        self.indices, self.coordinates = indices[order], coordinates[order]
        self.peaks = np.vstack([self.peaks, peaks])[order]
