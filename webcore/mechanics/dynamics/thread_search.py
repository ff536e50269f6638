"""Chooses the drops of a point mass: at the coarse model's local maxima, and around the largest peaks."""

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.mechanics.dynamics.coarse_model import CoarseModel
from webcore.mechanics.dynamics.peaks import CLEARANCE, PEAK_COUNT, measure_peaks, normalize_peaks
from webcore.mechanics.dynamics.results import DropResult, get_positions
from webcore.mechanics.dynamics.screening import Screening
from webcore.mechanics.dynamics.spans import Spans

MAX_DROP_COUNT = 80
DROPS_PER_SOURCE = 4
"""In each round: the most drops at estimated maxima, and the most beside simulated ones."""
ESTIMATE_ERRORS = np.where(np.arange(PEAK_COUNT) == CLEARANCE, 0.005, 0.12)
"""An estimated maximum is simulated if it is within this fraction of the largest simulated peak."""
SLOPES = np.where(np.arange(PEAK_COUNT) == CLEARANCE, 0.0, 0.4)
"""Over the largest peak, per unit of the coordinate: how a peak may rise beside a simulated maximum."""
MAX_GAP, MIN_GAP = 0.2, 0.02
"""In the coordinate of `Spans`: the range of the gaps beside a simulated maximum that are bisected."""
MAX_SHORTFALL = 0.1
"""Of the largest peak: a drop that is further under its estimate refutes that estimate."""
MIN_RETRY_OFFSET, MAX_RETRY_OFFSET = 0.08, 0.25
"""In the coordinate of `Spans`: where the search continues beside a refuted estimate."""
SYMMETRY_TOLERANCE = 1e-3
MIN_ESTIMATE_FRACTION = 0.5

type Candidates = tuple[Ints, Floats, Floats]
"""Spans, coordinates, and bounds on the peaks there over the largest so far."""


class ThreadSearch:
    def __init__(self, spans: Spans, model: CoarseModel, drops: list[DropResult]) -> None:
        self.spans, self.capacity, self.max_drop_count = spans, model.capacity, len(drops) + MAX_DROP_COUNT
        self.indices, self.coordinates = spans.find_nearest(get_positions(drops))
        self.screening = screening = Screening(spans, model, self.indices)
        self.is_maximum = screening.find_local_maxima()
        # Symmetric copies, which have equal estimates, count once.
        values = normalize_peaks(screening.peaks, screening.peaks)
        self.is_maximum &= values > MIN_ESTIMATE_FRACTION
        for sample in np.flatnonzero(self.is_maximum.any(axis=1)):
            if self.is_maximum[sample].any():
                is_copy = np.abs(values[sample + 1 :] - values[sample]).max(axis=1) < SYMMETRY_TOLERANCE
                self.is_maximum[sample + 1 :][is_copy] &= ~self.is_maximum[sample]

    def select_targets(self, drops: list[DropResult]) -> Floats:
        """Return the next batch, given all `drops` so far, in order. The search ends with an empty batch."""
        first, peaks = len(drops), measure_peaks(drops, self.capacity)
        if first < self.max_drop_count:
            sources = (self._find_gaps, self._find_estimated_maxima, self._find_retries)
            for candidates in [find_candidates(peaks) for find_candidates in sources]:
                self._add_candidates(*candidates)
        return self.spans.to_positions(self.indices[first:], self.coordinates[first:])

    def _add_candidates(self, indices: Ints, coordinates: Floats, bounds: Floats) -> None:
        max_count = len(self.indices) + DROPS_PER_SOURCE
        for row in np.argsort(-bounds, kind="stable")[: (bounds > 1).sum()]:
            distances = np.abs(self.coordinates[self.indices == indices[row]] - coordinates[row])
            if distances.min(initial=np.inf) > MIN_GAP / 3:
                self.indices = np.append(self.indices, indices[row])
                self.coordinates = np.append(self.coordinates, coordinates[row])
            if len(self.indices) == max_count:
                return

    def _find_estimated_maxima(self, peaks: Floats) -> Candidates:
        screening = self.screening
        bounds = (normalize_peaks(screening.peaks, peaks) + ESTIMATE_ERRORS) * self.is_maximum
        return screening.indices, screening.coordinates, bounds.max(axis=1)

    def _find_retries(self, peaks: Floats) -> Candidates:
        """Return the largest untried estimate on each side of each refuted one.

        A jerk counts only until the bounce ends, so the two models' peaks stop at different coordinates.
        """
        screening = self.screening
        estimates, bounds = normalize_peaks(screening.peaks, peaks), np.zeros(len(screening.peaks))
        for span, coordinate, values in zip(
            self.indices, self.coordinates, normalize_peaks(peaks, peaks), strict=True
        ):
            samples = np.flatnonzero(screening.indices == span)
            if not len(samples):
                continue
            offsets = screening.coordinates[samples] - coordinate
            is_refuted = estimates[samples[np.abs(offsets).argmin()]] > values + MAX_SHORTFALL
            distances = np.abs(screening.coordinates[samples, None] - self.coordinates[self.indices == span])
            is_candidate = (distances.min(axis=1) > MIN_RETRY_OFFSET) & (np.abs(offsets) < MAX_RETRY_OFFSET)
            scores = ((estimates[samples] + ESTIMATE_ERRORS) * is_refuted).max(axis=1) * is_candidate
            for side_scores in (scores * (offsets < 0), scores * (offsets > 0)):
                best = samples[side_scores.argmax()]
                bounds[best] = max(bounds[best], side_scores.max())
        return screening.indices, screening.coordinates, bounds

    def _find_gaps(self, peaks: Floats) -> Candidates:
        """Return the middle of the gap on each side of each simulated local maximum."""
        values, indices, coordinates = normalize_peaks(peaks, peaks), self.indices, self.coordinates
        offsets = np.where(indices[:, None] == indices, coordinates - coordinates[:, None], np.nan)
        neighbor_values = np.where((np.abs(offsets) <= MAX_GAP)[:, :, None], values, 0).max(axis=1)
        values = values * (values >= neighbor_values)
        targets, bounds = [], []
        for sign, limits in zip((-1, 1), self.spans.limits[indices].T, strict=True):
            gaps = np.where(sign * offsets > 0, np.abs(offsets), MAX_GAP).min(axis=1).clip(max=MAX_GAP)
            room = np.abs(limits - coordinates)
            targets.append(coordinates + sign * np.minimum(gaps / 2, room))
            bounds.append((values + SLOPES * gaps[:, None]).max(axis=1) * (gaps > MIN_GAP))
        return np.tile(indices, 2), np.concatenate(targets), np.concatenate(bounds)
