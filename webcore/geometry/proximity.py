"""Exact distance and intersection tests between points, segments and triangles."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.errors import InputError
from webcore.geometry.spatial_index import BoundingSpheres, build_segment_spheres
from webcore.geometry.topology import sort_unique
from webcore.geometry.vectors import compute_row_dots, compute_row_norms

_PARALLEL_TOLERANCE = 1e-18
"""Squared sine of the angle below which two segments are parallel."""


class ClosePairs(NamedTuple):
    pairs: Ints
    """(pair_count, 2) segment indices, in lexicographic order with the lower index first."""
    distance: Floats
    """Between the center lines."""
    direction: Floats
    """(pair_count, 3): unit vector from the first segment to the second, or zero if they intersect."""
    position: Floats
    """(pair_count, 3): midpoint of the closest points."""


@dataclass(frozen=True, eq=False)
class Segments:
    nodes: Floats
    connectivity: Ints
    margin: Floats
    """(segment_count,): two objects are close if their distance is within the sum of their margins."""

    @cached_property
    def starts(self) -> Floats:
        return self.nodes.take(self.connectivity[:, 0], 0)

    @cached_property
    def vectors(self) -> Floats:
        return self.nodes.take(self.connectivity[:, 1], 0) - self.starts

    @cached_property
    def spheres(self) -> BoundingSpheres:
        return build_segment_spheres(self.starts, self.vectors, self.margin)

    def project_points(self, points: Floats, segments: Ints) -> tuple[Floats, Floats]:
        """Return each point's parameter t in [0, 1] on its segment, and its distance from the segment."""
        return project_onto_segments(points - self.starts.take(segments, 0), self.vectors.take(segments, 0))

    def find_near_points(
        self, points: Floats, margin: float, point_nodes: Ints
    ) -> tuple[Ints, Ints, Floats, Floats]:
        """Return (point, segment, t, distance) of close pairs, except segments incident to `point_nodes`."""
        start_nodes, end_nodes = np.ascontiguousarray(self.connectivity.T)
        keys = []
        for segment, point in self.spheres.iter_overlapping_pairs(BoundingSpheres(points, margin)):
            node = point_nodes[point]
            nonincident = np.flatnonzero((start_nodes[segment] != node) & (end_nodes[segment] != node))
            segment, point = segment[nonincident], point[nonincident]
            is_close = self.project_points(points.take(point, 0), segment)[1] <= margin + self.margin[segment]
            keys.append(point[is_close] * len(self.connectivity) + segment[is_close])
        point, segment = self._decode_unique_pairs(keys)
        return point, segment, *self.project_points(points.take(point, 0), segment)

    def find_crossings(self, is_sealed: Mask, end_margin: float, max_threads: int) -> tuple[Ints, Floats]:
        """Return the pairs that cross away from their ends, and the positions. Sealed pairs are skipped.

        Raises InputError once splitting at the crossings is certain to exceed `max_threads`.
        """
        keys: list[Ints] = []
        for a, b in self.spheres.iter_overlapping_pairs():
            nonadjacent = self._find_nonadjacent(a, b)
            for batch in np.array_split(nonadjacent, len(nonadjacent) // 30_000 + 1):
                pairs = self._intersect_pairs(a[batch], b[batch])[0]
                pairs = pairs[~is_sealed[pairs].all(axis=1)]
                keys.append(self._encode_pairs(pairs[:, 0], pairs[:, 1]))
            if sum(map(len, keys)) > 2 * max_threads:
                keys = [sort_unique(np.concatenate(keys))]
                if len(keys[0]) > max_threads // 2:
                    raise InputError(
                        f"The curves cross so often that they make over {max_threads:,} threads, the limit.",
                        "split_crossings",
                    )
        pairs, positions = self._intersect_pairs(*self._decode_unique_pairs(keys))
        # An end point that lies on the other segment is a T-junction, not a crossing.
        is_crossing = np.ones(len(pairs), dtype=bool)
        for side, end in np.ndindex(2, 2):
            other = pairs[:, 1 - side]
            t, distance = self.project_points(self.nodes[self.connectivity[pairs[:, side], end]], other)
            is_crossing &= (distance > end_margin + self.margin[other]) | (t == 0) | (t == 1)
        return pairs[is_crossing], positions[is_crossing]

    def find_close_pairs(self, joint_length: Floats | float = 0.0) -> ClosePairs:
        """Return the pairs closer than the sum of their margins, except those that form one joint.

        A pair forms one joint if it has a common node or is linked by a segment shorter than the mean
        `joint_length` of the pair. `joint_length` is a scalar or has shape (segment_count,).
        """
        keys = []
        for a, b in self.spheres.iter_overlapping_pairs():
            nonadjacent = self._find_nonadjacent(a, b)
            keys.append(self._encode_pairs(a[nonadjacent], b[nonadjacent]))
        a, b = self._decode_unique_pairs(keys)
        t, separation = self._find_closest_points(a, b)
        distance = np.linalg.norm(separation, axis=1)
        rows = np.flatnonzero(distance < self.margin[a] + self.margin[b])
        rows = rows[~self._is_one_joint(a[rows], b[rows], joint_length)]
        a, b, t, separation, distance = a[rows], b[rows], t[rows], separation[rows], distance[rows]
        return ClosePairs(
            np.column_stack([a, b]),
            distance,
            separation / distance[:, None].clip(min=1e-300),
            self.starts[a] + t[:, None] * self.vectors[a] + separation / 2,
        )

    @cached_property
    def _compact_connectivity(self) -> Ints:
        return np.ascontiguousarray(self.connectivity.T.astype(np.int32))

    def _find_nonadjacent(self, a: Ints, b: Ints) -> Ints:
        """Return the rows in which segments `a` and `b` have no common node."""
        start_nodes, end_nodes = self._compact_connectivity
        a0, a1, b0, b1 = start_nodes[a], end_nodes[a], start_nodes[b], end_nodes[b]
        return np.flatnonzero((a0 != b0) & (a0 != b1) & (a1 != b0) & (a1 != b1))

    def _encode_pairs(self, a: Ints, b: Ints) -> Ints:
        return np.asarray(np.minimum(a, b) * len(self.connectivity) + np.maximum(a, b))

    def _decode_unique_pairs(self, keys: list[Ints]) -> tuple[Ints, Ints]:
        unique_keys = sort_unique(np.concatenate([np.empty(0, dtype=np.int64), *keys]))
        return np.divmod(unique_keys, len(self.connectivity))

    def _is_one_joint(self, a: Ints, b: Ints, joint_length: Floats | float) -> Mask:
        lengths = np.broadcast_to(joint_length, len(self.connectivity))
        nodes_a, nodes_b = self.connectivity[a, :, None], self.connectivity[b, None, :]
        gap = np.linalg.norm(self.nodes[nodes_a] - self.nodes[nodes_b], axis=-1)
        is_joint = gap < ((lengths[a] + lengths[b]) / 2)[:, None, None]
        if is_joint.any():
            node_count = len(self.nodes)
            link_keys = np.append(self.connectivity @ [node_count, 1], self.connectivity @ [1, node_count])
            is_joint &= np.isin(nodes_a * node_count + nodes_b, link_keys)
        return np.asarray(is_joint.any(axis=(1, 2)))

    def _find_closest_points(self, a: Ints, b: Ints) -> tuple[Floats, Floats]:
        """Return the parameter t of the closest point on `a`, and the vector from it to that on `b`."""
        u, v = self.vectors.take(a, 0), self.vectors.take(b, 0)
        offset = self.starts.take(b, 0) - self.starts.take(a, 0)
        uu, vv, uv = compute_row_dots(u, u), compute_row_dots(v, v), compute_row_dots(u, v)
        offset_u, offset_v = compute_row_dots(u, offset), compute_row_dots(v, offset)
        t_a = _divide_clamped(offset_u * vv - offset_v * uv, uu * vv - uv**2)
        t_b = _divide_clamped(t_a * uv - offset_v, vv)
        t_a = _divide_clamped(t_b * uv + offset_u, uu)
        return t_a, offset + t_b[:, None] * v - t_a[:, None] * u

    def _intersect_pairs(self, a: Ints, b: Ints) -> tuple[Ints, Floats]:
        """Return the close pairs whose common perpendicular is interior to both, and its midpoint."""
        u, v = self.vectors.take(a, 0), self.vectors.take(b, 0)
        offset = self.starts.take(b, 0) - self.starts.take(a, 0)
        normal = np.cross(u, v)
        squared_area = compute_row_dots(normal, normal)
        rows = np.flatnonzero(
            (compute_row_dots(offset, normal) ** 2 <= (self.margin[a] + self.margin[b]) ** 2 * squared_area)
            & (squared_area > _PARALLEL_TOLERANCE * compute_row_dots(u, u) * compute_row_dots(v, v))
        )
        u, v, offset = u.take(rows, 0), v.take(rows, 0), offset.take(rows, 0)
        transverse = np.cross(normal.take(rows, 0), offset) / squared_area[rows, None]
        t_a, t_b = compute_row_dots(transverse, v), compute_row_dots(transverse, u)
        interior = np.flatnonzero((t_a > 0) & (t_a < 1) & (t_b > 0) & (t_b < 1))
        pairs = np.column_stack([a[rows[interior]], b[rows[interior]]])
        point_a = t_a[interior, None] * u[interior]
        point_b = offset[interior] + t_b[interior, None] * v[interior]
        return pairs, self.starts[pairs[:, 0]] + (point_a + point_b) / 2


def project_onto_segments(offsets: Floats, vectors: Floats) -> tuple[Floats, Floats]:
    """Return parameter t in [0, 1] and distance for points at `offsets` from the starts of `vectors`."""
    squared_lengths = np.maximum(compute_row_dots(vectors, vectors), np.finfo(float).tiny)
    t = np.clip(compute_row_dots(offsets, vectors) / squared_lengths, 0, 1)
    return t, compute_row_norms(offsets - t[:, None] * vectors)


def find_nearest_segment_points(starts: Floats, ends: Floats, point: Floats) -> Floats:
    """Return the point of each segment that is nearest to `point`."""
    vectors = ends - starts
    # `compute_row_dots` rounds differently, which would change the results of seeded searches.
    t = ((point - starts) * vectors).sum(axis=1) / (vectors * vectors).sum(axis=1).clip(min=1e-300)
    return np.asarray(starts + t.clip(0, 1)[:, None] * vectors)


def find_points_near_triangles(points: Floats, triangles: Floats, distance: float) -> Mask:
    is_near = np.zeros(len(points), dtype=bool)
    if not len(triangles):
        return is_near
    centers = triangles.mean(axis=1)
    spheres = BoundingSpheres(centers, np.linalg.norm(triangles - centers[:, None], axis=2).max(axis=1))
    for triangle, point in spheres.iter_overlapping_pairs(BoundingSpheres(points, distance)):
        is_near[point[_compute_triangle_distances(points[point], triangles[triangle]) <= distance]] = True
    return is_near


def _divide_clamped(numerator: Floats, denominator: Floats) -> Floats:
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0).clip(0, 1)


def _compute_triangle_distances(points: Floats, triangles: Floats) -> Floats:
    normal = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    distance = np.full(len(points), np.inf)
    is_inside = np.ones(len(points), dtype=bool)
    for corner in range(3):
        offset, edge = points - triangles[:, corner], triangles[:, corner - 1] - triangles[:, corner]
        distance = np.minimum(distance, project_onto_segments(offset, edge)[1])
        is_inside &= compute_row_dots(np.cross(offset, edge), normal) > 0
    offset, normal = offset[is_inside], normal[is_inside]
    distance[is_inside] = np.abs(compute_row_dots(offset, normal)) / compute_row_norms(normal)
    return distance
