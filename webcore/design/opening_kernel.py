"""The largest empty sphere that is centered within each mesh."""

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.mechanics.backends.jit import jit_inline, jit_kernel

MIN_STEP_FRACTION, MAX_SEARCH_ITERATIONS = 0.01, 20


@jit_kernel(allocates=True)
def find_empty_spheres(
    nodes: Floats, threads: Ints, anchors: Mask, mesh_nodes: Ints, offsets: Ints
) -> Floats:
    """Return (mesh_count, 4): center and radius, by pattern search within the hull of each mesh's nodes.

    The obstacles are all `threads`, and the mesh's own sides that link two anchors.
    """
    spheres = np.zeros((len(offsets) - 1, 4))
    # Per obstacle: start, vector, reciprocal squared length, and distance from the mesh's centroid.
    segments = np.empty((len(threads) + len(mesh_nodes), 8))
    nearby, centroid = np.empty(len(segments), np.int64), np.empty(3)
    for thread in range(len(threads)):
        _store_segment(nodes, threads[thread, 0], threads[thread, 1], segments[thread])
    for mesh in range(len(spheres)):
        cycle, sphere, count = mesh_nodes[offsets[mesh] : offsets[mesh + 1]], spheres[mesh], len(threads)
        for index in range(len(cycle)):
            for axis in range(3):
                sphere[axis] += nodes[cycle[index], axis] / len(cycle)
            if anchors[cycle[index - 1]] and anchors[cycle[index]]:
                _store_segment(nodes, cycle[index - 1], cycle[index], segments[count])
                count += 1
        sphere[3], extent, nearby_count = np.inf, 0.0, 0
        for axis in range(3):
            centroid[axis] = sphere[axis]
        for node in cycle:
            extent = max(extent, _compute_distance(nodes[node], centroid))
        for index in range(count):
            segments[index, 7] = _compute_segment_distance(segments[index], centroid)
            sphere[3] = min(sphere[3], segments[index, 7])
        for index in range(count):
            if segments[index, 7] <= sphere[3] + 2 * extent:
                nearby[nearby_count] = index
                nearby_count += 1
        _maximize_sphere(nodes, cycle, segments, nearby[:nearby_count], centroid, sphere)
    return spheres


@jit_inline(allocates=True)
def _maximize_sphere(
    nodes: Floats, cycle: Ints, segments: Floats, nearby: Ints, centroid: Floats, sphere: Floats
) -> None:
    """Step towards each node, towards each side's midpoint, and away from each node, which follows ridges."""
    weights, trial, step_fraction = np.empty(len(cycle)), np.empty(3), 0.5
    for index in range(len(cycle)):
        weights[index] = 1 / len(cycle)
    for _ in range(MAX_SEARCH_ITERATIONS):
        previous_radius = sphere[3]
        for move in range(3 * len(cycle)):
            end, kind = divmod(move, 3)
            start, step = end - 1 if kind == 1 else end, step_fraction
            if kind == 2:
                # The center's barycentric `weights` must not become negative.
                step = -min(step_fraction, weights[end] / (1 - weights[end]))
            for axis in range(3):
                target = (nodes[cycle[start], axis] + nodes[cycle[end], axis]) / 2
                trial[axis] = sphere[axis] + step * (target - sphere[axis])
            if _update_sphere(segments, nearby, centroid, trial, sphere):
                for index in range(len(cycle)):
                    weights[index] *= 1 - step
                weights[start] += step / 2
                weights[end] += step / 2
        if sphere[3] <= 1.005 * previous_radius:
            step_fraction /= 2
        if step_fraction < MIN_STEP_FRACTION:
            break


@jit_inline()
def _update_sphere(segments: Floats, nearby: Ints, centroid: Floats, trial: Floats, sphere: Floats) -> bool:
    """Move `sphere` to `trial` if it is larger there. An obstacle that prevents it moves up in `nearby`."""
    radius, offset = np.inf, _compute_distance(trial, centroid)
    for index in range(len(nearby)):
        if segments[nearby[index], 7] - offset < radius:
            radius = min(radius, _compute_segment_distance(segments[nearby[index]], trial))
            if radius <= sphere[3]:
                nearby[index], nearby[index // 4] = nearby[index // 4], nearby[index]
                return False
    sphere[0], sphere[1], sphere[2], sphere[3] = trial[0], trial[1], trial[2], radius
    return True


@jit_inline()
def _store_segment(nodes: Floats, start: int, end: int, segment: Floats) -> None:
    for axis in range(3):
        segment[axis], segment[3 + axis] = nodes[start, axis], nodes[end, axis] - nodes[start, axis]
    segment[6] = 1 / max(segment[3] ** 2 + segment[4] ** 2 + segment[5] ** 2, 1e-300)


@jit_inline()
def _compute_segment_distance(segment: Floats, point: Floats) -> float:
    x, y, z = point[0] - segment[0], point[1] - segment[1], point[2] - segment[2]
    t = min(max((x * segment[3] + y * segment[4] + z * segment[5]) * segment[6], 0.0), 1.0)
    return np.sqrt((x - t * segment[3]) ** 2 + (y - t * segment[4]) ** 2 + (z - t * segment[5]) ** 2)


@jit_inline()
def _compute_distance(first: Floats, second: Floats) -> float:
    return np.sqrt((first[0] - second[0]) ** 2 + (first[1] - second[1]) ** 2 + (first[2] - second[2]) ** 2)
