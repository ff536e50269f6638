"""The web with one thread from each knot to the next, so that the search ignores a polyline's vertices."""

from dataclasses import replace

import numpy as np

from webcore.arrays import Floats, Ints, Mask, expand_counts
from webcore.geometry.straight_runs import pair_segment_ends
from webcore.mechanics.dynamics.chains import link_threads
from webcore.mechanics.dynamics.spread import PIXEL_COUNT
from webcore.mechanics.dynamics.subdivision import interpolate_shapes
from webcore.mechanics.loading.loads import project_on_threads
from webcore.mechanics.loading.results import ThreadShapes
from webcore.web import Web


class MergedWeb:
    """A parameter is a fraction of the rest length of a thread of `web`."""

    def __init__(self, source: Web, included: Mask, static_shapes: ThreadShapes) -> None:
        self.source, threads = source, np.flatnonzero(included)
        ends = source.threads[threads].ravel()
        links = pair_segment_ends(
            ends, (np.bincount(ends, minlength=len(source.nodes)) == 2) & ~source.anchors
        )
        left, right = threads[links.T // 2]
        links = links[
            (source.diameter[left] == source.diameter[right])
            & (source.material[left] == source.material[right])
        ]
        # Only linked ends share a label, so a chain stops at every knot.
        labels = np.arange(len(ends))
        labels[links[:, 1]] = links[:, 0]
        entries, is_first = link_threads(labels.reshape(-1, 2))
        self.pieces, self.is_reversed = threads[entries // 2], entries % 2 == 1
        self.piece_thread, is_last = np.cumsum(is_first) - 1, np.roll(is_first, -1)
        lengths = source.rest_length[self.pieces]
        rest_length, starts = np.bincount(self.piece_thread, lengths), np.cumsum(lengths) - lengths
        low = (starts - starts[is_first][self.piece_thread]) / rest_length[self.piece_thread]
        bounds = np.column_stack([low, np.where(is_last, 1, np.roll(low, -1))])
        self.bounds = np.where(self.is_reversed[:, None], bounds[:, ::-1], bounds)
        """(piece_count, 2): the parameters at the first and second node of each of `pieces`."""
        self.web = replace(
            source.with_only_threads(self.pieces[is_first]),
            threads=np.column_stack([ends[entries[is_first]], ends[entries[is_last] ^ 1]]),
            rest_length=rest_length,
        ).without_unused_nodes()
        self.drawn_length = np.bincount(self.piece_thread, source.chord[self.pieces])
        count = len(source.threads)
        chords = ThreadShapes(
            2 * np.arange(count + 1), source.nodes[source.threads.ravel()], np.tile([0.0, 1.0], count)
        )
        self.drawn_shapes, self.static_shapes = self._merge_shapes(chords), self._merge_shapes(static_shapes)

    def interpolate_drawing(self, threads: Ints, parameters: Floats) -> Floats:
        return interpolate_shapes(self.drawn_shapes, threads, parameters)

    def project_point(self, position: Floats) -> Floats:
        """Return the parameter of each thread's drawn point that is nearest to `position`."""
        parameters, distances = (values[self.pieces] for values in project_on_threads(self.source, position))
        order = np.lexsort((distances, self.piece_thread))
        nearest = order[np.diff(self.piece_thread, prepend=-1) > 0]
        return self._merge_parameters(nearest, parameters[nearest])

    def sample_threads(self) -> tuple[Ints, Floats]:
        """Return the threads and parameters of points under a pixel apart, in ascending order."""
        size = np.ptp(self.drawn_shapes.vertices, axis=0).max()
        lengths = np.maximum(self.web.rest_length, self.drawn_length)
        counts = 2 + np.minimum(3 * PIXEL_COUNT * lengths / size, 1e4).astype(np.int64)
        threads, ordinals = expand_counts(counts)
        return threads, ordinals / (counts - 1)[threads]

    def _merge_parameters(self, indices: Ints, parameters: Floats) -> Floats:
        """`indices` are into `pieces`."""
        return np.asarray((1 - parameters) * self.bounds[indices, 0] + parameters * self.bounds[indices, 1])

    def _merge_shapes(self, shapes: ThreadShapes) -> ThreadShapes:
        counts = np.diff(shapes.offsets)[self.pieces]
        indices, ordinals = expand_counts(counts)
        ordinals = np.where(self.is_reversed[indices], counts[indices] - 1 - ordinals, ordinals)
        vertices = shapes.offsets[self.pieces][indices] + ordinals
        return ThreadShapes(
            np.append(0, np.cumsum(np.bincount(self.piece_thread[indices]))),
            shapes.vertices[vertices],
            self._merge_parameters(indices, shapes.parameters[vertices]),
        )
