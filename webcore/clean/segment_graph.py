"""The intermediate form of cleaning: straight segments between shared nodes, in drawing order."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.geometry.topology import is_member, sort_unique
from webcore.geometry.vectors import compute_row_dots, compute_row_norms

MAX_TURN_ANGLE = np.radians(45.5)
"""A curve is split into threads that each turn by at most this angle."""
KINK_ANGLE = np.radians(30)


@dataclass(frozen=True, eq=False)
class SegmentGraph:
    nodes: Floats
    is_sampled: Mask
    """(node_count,): true for a tessellation point of a smooth curve."""
    connectivity: Ints
    curve: Ints
    arc_chord_ratio: Floats
    """(segment_count,)"""

    @property
    def vectors(self) -> Floats:
        return self.nodes.take(self.connectivity[:, 1], 0) - self.nodes.take(self.connectivity[:, 0], 0)

    @property
    def degree(self) -> Ints:
        return np.bincount(self.connectivity.ravel(), minlength=len(self.nodes))

    @property
    def continues_curve(self) -> Mask:
        """(segment_count - 1,): whether the next segment continues the same curve."""
        return np.asarray(
            (self.curve[1:] == self.curve[:-1]) & (self.connectivity[1:, 0] == self.connectivity[:-1, 1])
        )

    def compute_midpoints(self, segment_indices: Mask | Ints) -> Floats:
        return np.asarray(self.nodes[self.connectivity[segment_indices]].mean(axis=1))

    def select_segments(self, segment_indices: Mask | Ints) -> Self:
        return replace(
            self,
            connectivity=self.connectivity[segment_indices],
            curve=self.curve[segment_indices],
            arc_chord_ratio=self.arc_chord_ratio[segment_indices],
        )

    def with_added_nodes(self, positions: Floats) -> Self:
        is_sampled = np.append(self.is_sampled, np.zeros(len(positions), dtype=bool))
        return replace(self, nodes=np.vstack([self.nodes, positions]), is_sampled=is_sampled)

    def split_segments(self, segment_indices: Ints, nodes: Ints) -> Self:
        """Split each of `segment_indices` at the corresponding entry of `nodes`."""
        if not len(segment_indices):
            return self
        segment_indices, nodes = np.divmod(
            sort_unique(segment_indices * len(self.nodes) + nodes), len(self.nodes)
        )
        is_interior = (self.connectivity[segment_indices] != nodes[:, None]).all(axis=1)
        segment_indices, nodes = segment_indices[is_interior], nodes[is_interior]
        projection = compute_row_dots(
            self.nodes[nodes] - self.nodes[self.connectivity[segment_indices, 0]],
            self.vectors[segment_indices],
        )
        nodes = nodes[np.lexsort((projection, segment_indices))]
        result = self.select_segments(
            np.repeat(
                np.arange(len(self.connectivity)),
                np.bincount(segment_indices, minlength=len(self.connectivity)) + 1,
            )
        )
        split_rows = segment_indices + np.arange(len(segment_indices))
        result.connectivity[split_rows, 1] = result.connectivity[split_rows + 1, 0] = nodes
        return result

    def compute_turn_angles(self) -> Floats:
        """Return the angle between consecutive segments of a smooth curve, and 0 elsewhere."""
        angles = np.zeros(len(self.connectivity) - 1)
        joints = np.flatnonzero(self.continues_curve & self.is_sampled[self.connectivity[1:, 0]])
        vectors = self.vectors
        incoming, outgoing = vectors[joints], vectors[joints + 1]
        angles[joints] = np.arctan2(
            compute_row_norms(np.cross(incoming, outgoing)), compute_row_dots(incoming, outgoing)
        )
        return angles

    def compute_chord_deviation(self) -> Floats:
        """Return an upper estimate of the distance between each segment and the exact curve."""
        if not self.is_sampled.any():
            return np.zeros(len(self.connectivity))
        angles = np.pad(self.compute_turn_angles(), 1)
        angles[angles > KINK_ANGLE] = 0
        return np.asarray(compute_row_norms(self.vectors) * np.maximum(angles[:-1], angles[1:]) / 6)

    def merge_into_threads(self, anchors: Mask, join_crossings: bool) -> tuple[Ints, Ints, Floats]:
        """Merge the segments of smooth curves and return (connectivity, curve, arc length)."""
        lengths = compute_row_norms(self.vectors) * self.arc_chord_ratio
        if not self.is_sampled.any():
            return self.connectivity, self.curve, lengths
        joints, angles = self.connectivity[1:, 0], self.compute_turn_angles()
        is_joined = self.continues_curve & self.is_sampled[joints] & ~anchors[joints] & (angles <= KINK_ANGLE)
        if join_crossings:
            is_joined &= self.degree[joints] == 2
        first, last, run = find_runs(is_joined)
        cumulative_angle = np.concatenate([[0], np.cumsum(angles * is_joined)])
        run_angle = cumulative_angle[last] - cumulative_angle[first]
        arc_counts = np.ceil(run_angle / MAX_TURN_ANGLE)
        t = (cumulative_angle - cumulative_angle[first][run]) / np.maximum(run_angle, 1e-12)[run]
        arc_index = np.minimum(np.floor(t * arc_counts[run]), arc_counts[run] - 1)
        is_joined &= arc_index[1:] == arc_index[:-1]
        # Split parallel threads, which would be deleted as duplicates on the next import.
        first, last, run = find_runs(is_joined)
        keys = compute_edge_keys(np.column_stack([self.connectivity[first, 0], self.connectivity[last, 1]]))
        _, key_index, key_counts = np.unique(keys, return_inverse=True, return_counts=True)
        is_joined[((first + last - 1) // 2)[(key_counts[key_index] > 1) & (last > first)]] = False
        first, last, run = find_runs(is_joined)
        connectivity = np.column_stack([self.connectivity[first, 0], self.connectivity[last, 1]])
        return connectivity, self.curve[first], np.asarray(np.bincount(run, lengths), dtype=np.float64)


def compute_edge_keys(connectivity: Ints) -> Ints:
    """Encode each unordered node pair as one integer."""
    return np.asarray(
        np.minimum(connectivity[:, 0], connectivity[:, 1]) << 32
        | np.maximum(connectivity[:, 0], connectivity[:, 1])
    )


def find_duplicate_edges(connectivity: Ints, rank: Ints, kind: Ints | None = None) -> Mask:
    """Mark all but the lowest `rank` among the edges with equal nodes and equal `kind`."""
    keys = compute_edge_keys(connectivity)
    sorted_keys = np.sort(keys)
    is_duplicate = np.zeros(len(connectivity), dtype=bool)
    duplicate_keys = sorted_keys[1:][sorted_keys[1:] == sorted_keys[:-1]]
    if len(duplicate_keys):
        candidates = np.flatnonzero(is_member(keys, duplicate_keys))
        kind = np.zeros(len(connectivity), dtype=np.int64) if kind is None else kind
        candidates = candidates[np.lexsort((rank[candidates], kind[candidates], keys[candidates]))]
        is_duplicate[candidates[1:]] = (np.diff(keys[candidates]) == 0) & (np.diff(kind[candidates]) == 0)
    return is_duplicate


def find_runs(is_joined: Mask) -> tuple[Ints, Ints, Ints]:
    """Return the first and last segment of each run of joined segments, and each segment's run index."""
    starts = np.concatenate([[True], ~is_joined])
    first = np.flatnonzero(starts)
    return first, np.append(first[1:], len(starts)) - 1, np.cumsum(starts) - 1
