"""Inputs and result of cleaning. All lengths are in the drawing's unit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.geometry.vectors import compute_row_norms

ChangeKind = Literal["welded", "zero_length", "merged", "split_at_end", "split_at_crossing", "trimmed"]
Changes = dict[ChangeKind, Floats]
"""The positions of each kind of change, shape (count, 3)."""


@dataclass(frozen=True, eq=False)
class Polyline:
    """One drawn curve, as a polyline."""

    points: Floats
    is_sampled: Mask | None = None
    """(point_count,): true for a tessellation point of a smooth curve, which need not become a node."""
    arc_chord_ratio: Floats | None = None
    """(point_count - 1,), per segment."""

    @property
    def length(self) -> float:
        return float(
            (
                compute_row_norms(np.diff(self.points, axis=0))
                * (1 if self.arc_chord_ratio is None else self.arc_chord_ratio)
            ).sum()
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Polyline]) -> Polyline:
        """Each part must start at the end of the previous one."""
        if len(parts) == 1:
            return parts[0]
        points = np.vstack([parts[0].points[:1], *(part.points[1:] for part in parts)])
        is_sampled = [
            np.zeros(len(p.points) - 1, bool) if p.is_sampled is None else p.is_sampled[1:] for p in parts
        ]
        ratios = [
            np.ones(len(part.points) - 1) if part.arc_chord_ratio is None else part.arc_chord_ratio
            for part in parts
        ]
        return cls(points, np.concatenate([[False], *is_sampled]), np.concatenate(ratios))


@dataclass(frozen=True, eq=False)
class Drawing:
    """Curves without connectivity."""

    points: Floats
    """(point_count, 3), concatenated by curve."""
    point_counts: Ints
    """(curve_count,), each at least 2."""
    is_sampled: Mask
    """(point_count,), as in `Polyline`."""
    arc_chord_ratio: Floats
    """(segment_count,), as in `Polyline`."""

    @classmethod
    def from_polylines(cls, points: Floats, counts: Ints) -> Self:
        return cls(points, counts, np.zeros(len(points), dtype=bool), np.ones(len(points) - len(counts)))

    @classmethod
    def from_segments(cls, ends: Floats) -> Self:
        points = np.asarray(ends, dtype=np.float64).reshape(-1, 3)
        return cls.from_polylines(points, np.full(len(points) // 2, 2))

    @cached_property
    def segment_curve(self) -> Ints:
        return np.repeat(np.arange(len(self.point_counts)), self.point_counts - 1)

    @cached_property
    def segment_start(self) -> Ints:
        """(segment_count,): the index of each segment's first point."""
        return np.arange(len(self.segment_curve)) + self.segment_curve

    @cached_property
    def lengths(self) -> Floats:
        """(curve_count,) arc lengths."""
        segment_lengths = compute_row_norms(
            self.points.take(self.segment_start + 1, 0) - self.points.take(self.segment_start, 0)
        )
        return np.asarray(
            np.bincount(self.segment_curve, segment_lengths * self.arc_chord_ratio, len(self.point_counts)),
            dtype=np.float64,
        )

    def transform_points(self, matrix: Floats) -> Self:
        return replace(self, points=self.points @ matrix)


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes with explicit connectivity."""

    points: Floats
    threads: Ints

    @cached_property
    def lengths(self) -> Floats:
        return compute_row_norms(self.points[self.threads[:, 1]] - self.points[self.threads[:, 0]])

    def transform_points(self, matrix: Floats) -> Self:
        return replace(self, points=self.points @ matrix)


@dataclass(frozen=True, eq=False)
class AnchorMarkers:
    """Geometry that marks nearby nodes as anchors."""

    points: Floats = field(default_factory=lambda: np.empty((0, 3)))
    triangles: Floats = field(default_factory=lambda: np.empty((0, 3, 3)))
    distance: float | None = None
    """Search radius. None derives it from the median thread length."""


@dataclass(frozen=True, eq=False)
class CleaningResult:
    nodes: Floats
    threads: Ints
    source: Ints
    """(thread_count,): the index of the source curve, or of the source thread in a graph."""
    length: Floats
    """(thread_count,) arc lengths."""
    anchors: Mask
    unmatched_markers: Floats
    """The marker points that match no node or thread."""
    changes: Changes
