"""Chooses the drops of a sphere, by Gaussian process regression of each peak over the region."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from webcore.arrays import Floats
from webcore.mechanics.dynamics.coarse_model import CoarseModel
from webcore.mechanics.dynamics.peaks import measure_peaks, normalize_peaks
from webcore.mechanics.dynamics.results import DropResult, get_positions
from webcore.mechanics.dynamics.spread import Spread

MAX_DROP_COUNT = 84
ESTIMATED_MAXIMUM_COUNT, MIN_ESTIMATE_FRACTION = 4, 0.85
"""For each peak: how many maxima of the coarse model are tried, and down to which fraction of its largest."""
MAX_KNOT_COUNT = 768
"""The coarse model is run on at most this many knots."""
KERNEL_TERMS = ((0.95, 1.2), (0.05, 0.2))
"""Weights and lengths, in margins: the trend over the web, and the variation within a cell."""
NOISE_VARIANCE = 1e-3
CONFIDENCE_FACTOR = 2.0
MIN_GAIN = 0.005
"""A point is tried if its upper confidence bound exceeds the largest peak by this fraction."""
MIN_EDGE_DISTANCE = 0.75
"""In margins: a sphere that coasts nearer to the outline may fall off."""
EDGE_ROUND_COUNT, EDGE_BATCH_SIZE = 6, 5
DEEPEST_COUNT = 3


class AreaSearch:
    def __init__(self, spread: Spread, model: CoarseModel, drops: list[DropResult]) -> None:
        self.spread, self.model, self.max_drop_count = spread, model, len(drops) + MAX_DROP_COUNT
        self.candidates = spread.select_grid()
        self.pending = self._select_estimated_maxima(get_positions(drops))

    def select_targets(self, drops: list[DropResult]) -> Floats:
        """Return the next batch, given all `drops` so far. The search ends with an empty batch."""
        targets, self.pending = self.pending, self.pending[:0]
        if len(targets) or len(drops) >= self.max_drop_count:
            return targets
        peaks = measure_peaks(drops, self.model.capacity)
        values = normalize_peaks(peaks, peaks)
        return self._select_upper_bounds(get_positions(drops), values - values.max(axis=0))

    def generate_rest_checks(self, drops: list[DropResult]) -> Iterator[Floats]:
        """Yield batches of points from which the sphere is most likely to slip through or fall off later.

        The caller adds the drops at each batch to `drops`.
        """
        yield get_positions(sorted(drops, key=lambda drop: -drop.clearance)[:DEEPEST_COUNT])
        spread = self.spread
        for _ in range(EDGE_ROUND_COUNT):
            distances = spread.compute_edge_distances(np.array([drop.coasting_position for drop in drops]))
            excess = MIN_EDGE_DISTANCE - distances / spread.margin
            if excess.max() < 0:
                return
            yield self._select_upper_bounds(get_positions(drops), np.tile(excess[:, None], EDGE_BATCH_SIZE))

    def _select_estimated_maxima(self, positions: Floats) -> Floats:
        """A point mass on a knot stands for the sphere. Points next to `positions` are left out."""
        web, spread = self.model.web, self.spread
        nodes, ends = np.unique(web.threads, return_index=True)
        is_near = spread.is_near_region(web.nodes[nodes], spread.diameter / 4) & ~web.anchors[nodes]
        if not is_near.any():
            return positions[:0]
        knots = np.flatnonzero(is_near)
        knots = np.random.default_rng(0).permutation(knots)[:MAX_KNOT_COUNT]
        estimates = self.model.estimate_peaks(ends[knots] // 2, (ends[knots] % 2).astype(np.float64))
        points, selected = web.nodes[nodes[knots]], []
        for values in normalize_peaks(estimates, estimates).T:
            for _ in range(ESTIMATED_MAXIMUM_COUNT):
                if values.max() > MIN_ESTIMATE_FRACTION:
                    selected.append(best := int(values.argmax()))
                    values[self._compute_distances(points, points[[best]])[:, 0] < 0.5] = 0
        targets = np.unique(spread.move_inside(points[selected]), axis=0)
        return np.asarray(targets[self._compute_distances(targets, positions).min(axis=1) > 0.1])

    def _select_upper_bounds(self, positions: Floats, values: Floats) -> Floats:
        """Return up to one point for each column of `values`, at which that column may exceed 0."""
        covariance = self._compute_correlation(positions, positions) + NOISE_VARIANCE * np.eye(len(values))
        correlation, inverse = (
            self._compute_correlation(self.candidates, positions),
            np.linalg.inv(covariance),
        )
        weights = correlation @ inverse
        mean = inverse.sum(axis=0) @ values / inverse.sum()
        residuals = values - mean
        scales = CONFIDENCE_FACTOR * np.sqrt((residuals * (inverse @ residuals)).mean(axis=0))
        variance, selected = 1 - NOISE_VARIANCE - (weights * correlation).sum(axis=1), []
        for expected, scale in zip((mean + weights @ residuals).T, scales, strict=True):
            bounds = (expected + scale * np.sqrt(variance.clip(min=0))) * (variance > 0)
            if bounds.max() > MIN_GAIN:
                selected.append(best := int(bounds.argmax()))
                # The other columns avoid what this point covers.
                prior = self._compute_correlation(self.candidates, self.candidates[[best]])[:, 0]
                posterior = prior - weights @ correlation[best]
                variance = variance - posterior**2 / posterior[best]
        return self.candidates[selected]

    def _compute_correlation(self, first: Floats, second: Floats) -> Floats:
        """A sum of Matern kernels of order 3/2."""
        distances = np.sqrt(3) * self._compute_distances(first, second)
        terms = [
            weight * (1 + distances / length) * np.exp(-distances / length) for weight, length in KERNEL_TERMS
        ]
        return np.asarray(sum(terms))

    def _compute_distances(self, first: Floats, second: Floats) -> Floats:
        """Seen along the line of approach, in margins."""
        basis = self.spread.basis.T / self.spread.margin
        return np.asarray(cdist(first @ basis, second @ basis))
