"""The parts of threads on which a point mass may land, and a coordinate along them."""

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.mechanics.dynamics.merged_web import MergedWeb
from webcore.mechanics.dynamics.spread import Spread
from webcore.web.web import MIN_LENGTH

KNOT_OFFSET = 0.004
"""Of the web's size: within this distance of a knot, the coordinate is about linear."""
BISECTION_COUNT = 30


class Spans:
    """A point is a span's index and a coordinate.

    The coordinate is logarithmic in the distance from the nearer knot, since the peaks there are narrow.
    """

    def __init__(self, merged: MergedWeb, spread: Spread) -> None:
        threads, parameters = merged.sample_threads()
        self.merged, self.web, self.spread = merged, merged.web, spread
        distances = spread.compute_anchor_distances(merged.interpolate_drawing(threads, parameters))
        # The spread's raster may allow a pixel although every thread is just within the margin.
        self.margin = min(spread.margin, distances.max())
        is_allowed = distances >= self.margin
        is_linked = is_allowed[:-1] & is_allowed[1:] & (threads[:-1] == threads[1:])
        first = np.flatnonzero(is_allowed & ~np.append(False, is_linked))
        last = np.flatnonzero(is_allowed & ~np.append(is_linked, False))
        self.threads = threads[first]
        self.offsets = KNOT_OFFSET * spread.size / merged.drawn_length[self.threads].clip(min=MIN_LENGTH)
        ends = [
            self._find_boundary(parameters[inside], parameters[inside + step * (parameters[inside] != end)])
            for inside, step, end in ((first, -1, 0), (last, 1, 1))
        ]
        self.is_cut = np.column_stack([ends[0] > 0, ends[1] < 1])
        self.limits = np.column_stack([self._to_coordinates(np.arange(len(first)), end) for end in ends])

    def to_parameters(self, spans: Ints, coordinates: Floats) -> Floats:
        offsets = self.offsets[spans]
        return np.asarray((1 + 2 * offsets) / (1 + np.exp(-coordinates)) - offsets).clip(0, 1)

    def to_positions(self, spans: Ints, coordinates: Floats) -> Floats:
        return self.merged.interpolate_drawing(self.threads[spans], self.to_parameters(spans, coordinates))

    def find_nearest(self, positions: Floats) -> tuple[Ints, Floats]:
        """Return the span and the coordinate that are nearest to each of `positions`."""
        spans, coordinates, indices = [], [], np.arange(len(self.threads))
        for position in positions:
            parameters = self.merged.project_point(position)[self.threads]
            nearest = self._to_coordinates(indices, parameters).clip(*self.limits.T)
            spans.append(np.linalg.norm(self.to_positions(indices, nearest) - position, axis=1).argmin())
            coordinates.append(nearest[spans[-1]])
        return np.array(spans), np.array(coordinates)

    def _to_coordinates(self, spans: Ints, parameters: Floats) -> Floats:
        return np.asarray(np.log((parameters + self.offsets[spans]) / (1 - parameters + self.offsets[spans])))

    def _find_boundary(self, inside: Floats, outside: Floats) -> Floats:
        for _ in range(BISECTION_COUNT):
            middle = (inside + outside) / 2
            positions = self.merged.interpolate_drawing(self.threads, middle)
            is_allowed = self.spread.compute_anchor_distances(positions) >= self.margin
            inside, outside = np.where(is_allowed, middle, inside), np.where(is_allowed, outside, middle)
        return inside
