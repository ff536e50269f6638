"""Converts a load case to forces on nodes and along threads."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.errors import InputError
from webcore.geometry.vectors import compute_row_norms
from webcore.mechanics.backends.jit import STRICT_MATH, jit_kernel
from webcore.mechanics.loading.footprint import PARAMETER_DECIMALS, find_covered_ranges
from webcore.mechanics.loading.results import ThreadPoint
from webcore.mechanics.solvers.blocks import accumulate_vector, load_vector, scale_vector, store_vector
from webcore.parameters.base import Vector
from webcore.parameters.simulation import AreaLoad, PointLoad, Region
from webcore.units import GRAVITY
from webcore.web import Web

if TYPE_CHECKING:
    from webcore.mechanics.tributary import TributaryAreas

MAX_LOAD_DISTANCE = 0.25
"""A load farther from every thread than this fraction of the box was most likely given in the wrong unit."""
SNAP_DISTANCE = 1e-4
"""A point load within this fraction of the box of a free node acts on that node."""


@dataclass(frozen=True, eq=False)
class Loads:
    """Forces in N, in the web's numbering. `ThreadLoads` describes the pieces."""

    node_forces: Floats
    weight: Floats
    piece_thread: Ints
    piece_range: Floats
    piece_start_force: Floats
    piece_end_force: Floats

    @classmethod
    def from_weight(cls, web: Web, has_weight: Mask) -> Self:
        weight = GRAVITY * web.thread_mass * has_weight
        no_forces = np.empty((0, 3))
        return cls(
            np.zeros(web.nodes.shape), weight, np.empty(0, np.int64), np.empty((0, 2)), no_forces, no_forces
        )

    @property
    def applied_resultant(self) -> Floats:
        """The sum of the forces, without the weight."""
        forces = self.node_forces, self.piece_start_force, self.piece_end_force
        return np.asarray(sum(np.ones(len(part)) @ part for part in forces))

    @property
    def applied_magnitude(self) -> float:
        """The sum of the sizes of the forces, without the weight."""
        return float(compute_row_norms(self.node_forces).sum() + self.piece_sizes.sum())

    @cached_property
    def piece_sizes(self) -> Floats:
        return compute_row_norms(self.piece_start_force + self.piece_end_force)

    def with_pieces(self, thread: Ints, piece_range: Floats, start_force: Floats, end_force: Floats) -> Self:
        return replace(
            self,
            piece_thread=np.concatenate([self.piece_thread, thread]),
            piece_range=np.concatenate([self.piece_range, piece_range]),
            piece_start_force=np.concatenate([self.piece_start_force, start_force]),
            piece_end_force=np.concatenate([self.piece_end_force, end_force]),
        )

    def with_panel_ends(self, threads: Ints, ranges: Floats) -> Self:
        """End Gauss panels at both ends of each range, by concentrated loads of zero.

        Gauss points would miss a load on a small part of a thread, and understate the tension.
        """
        rows, sides = np.nonzero(ranges % 1)
        zeros = np.zeros((len(rows), 3))
        return self.with_pieces(threads[rows], np.repeat(ranges[rows, sides, None], 2, axis=1), zeros, zeros)

    def with_only_pieces(self, selection: Mask) -> Self:
        return replace(
            self,
            piece_thread=self.piece_thread[selection],
            piece_range=self.piece_range[selection],
            piece_start_force=self.piece_start_force[selection],
            piece_end_force=self.piece_end_force[selection],
        )

    def with_thread_force(self, point: ThreadPoint, force: Floats) -> Self:
        half = force[None] / 2
        return self.with_pieces(np.array([point.thread]), np.full((1, 2), point.parameter), half, half)

    def with_node_force(self, node: int, force: Floats) -> Self:
        node_forces = self.node_forces.copy()
        node_forces[node] += force
        return replace(self, node_forces=node_forces)

    def with_factor(self, factor: float) -> Self:
        """Every force but the weight multiplied by `factor`."""
        return replace(
            self,
            node_forces=factor * self.node_forces,
            piece_start_force=factor * self.piece_start_force,
            piece_end_force=factor * self.piece_end_force,
        )


def normalize_direction(direction: Vector) -> Floats:
    length = math.hypot(*direction)
    if not 0 < length < np.inf:
        raise InputError("A load needs a direction other than (0, 0, 0).", "cases")
    return np.asarray(np.array(direction) / length)


def get_thread_point(web: Web, thread: int, parameter: float) -> ThreadPoint:
    start, end = web.nodes[web.threads[thread]]
    x, y, z = (start + parameter * (end - start)).tolist()
    return ThreadPoint(int(thread), float(parameter), (x, y, z))


def interpolate_chords(web: Web, threads: Ints, parameters: Floats) -> Floats:
    """Return the position as drawn at each of `parameters` along each of `threads`."""
    start, end = web.nodes[web.threads[threads].T]
    return np.asarray(start + parameters[:, None] * (end - start))


def project_on_threads(web: Web, point: Floats) -> tuple[Floats, Floats]:
    """For each thread, the parameter that is nearest to `point`, and the distance."""
    start = web.nodes[web.threads[:, 0]]
    chord, offset = web.nodes[web.threads[:, 1]] - start, point - start
    parameters = (np.einsum("ij,ij->i", offset, chord) / np.maximum(web.chord**2, 1e-300)).clip(0, 1)
    return parameters, np.linalg.norm(offset - parameters[:, None] * chord, axis=1)


def find_load_positions(web: Web, points: Floats, threads: Ints, ranges: Floats) -> tuple[Ints, Floats]:
    """The thread and parameter nearest to each of `points`, within `ranges`. A node gives all its threads."""
    found_threads, found_parameters = [], []
    for point in np.unique(points, axis=0):
        parameters, distances = (values[threads] for values in project_on_threads(web, point))
        nearest = np.flatnonzero(distances <= distances.min() + 1e-9 * max(web.box.size))
        found_threads.append(threads[nearest])
        found_parameters.append(parameters[nearest].round(9).clip(*ranges[nearest].T))
    return np.concatenate(found_threads), np.concatenate(found_parameters)


def add_point_load(web: Web, loads: Loads, load: PointLoad, attached: Mask) -> tuple[Loads, ThreadPoint]:
    """Apply `load` to the nearest point of a thread, and return that point too."""
    parameters, distances = project_on_threads(web, np.array(load.at))
    thread, size = int(distances.argmin()), max(web.box.size)
    label = "({:g}, {:g}, {:g}) m".format(*load.at)
    if not distances[thread] <= MAX_LOAD_DISTANCE * max(size, web.rest_length[thread]):
        raise InputError(
            f"The load at {label} is {distances[thread]:.3g} m from the nearest thread. Check its units.",
            "cases",
        )
    if not attached[thread]:
        raise InputError(
            f"The load at {label} is on thread {thread}, which no anchor holds, so it would fall.", "cases"
        )
    force, parameter = load.force * normalize_direction(load.direction), float(parameters[thread])
    if footprint := resolve_footprint(web, load.footprint):
        point = get_thread_point(web, thread, parameter)
        return add_footprint_load(web, loads, point, footprint, force, attached), point
    side = round(parameter)
    node = web.threads[thread, side]
    if abs(parameter - side) * web.chord[thread] > SNAP_DISTANCE * size or web.anchors[node]:
        point = get_thread_point(web, thread, parameter)
        return loads.with_thread_force(point, force), point
    return loads.with_node_force(node, force), get_thread_point(web, thread, side)


def resolve_footprint(web: Web, footprint: float) -> float:
    """0 for a footprint that is too small to differ from a point."""
    return footprint if footprint > 2 * SNAP_DISTANCE * max(web.box.size) else 0.0


def add_footprint_load(
    web: Web, loads: Loads, center: ThreadPoint, diameter: float, force: Floats, attached: Mask
) -> Loads:
    """Distribute `force` uniformly over the drawn chords within a sphere about `center`."""
    threads, ranges = find_covered_ranges(web, np.array(center.position), diameter, attached)
    if not threads.size:
        return loads.with_thread_force(center, force)
    lengths = np.diff(ranges)[:, 0] * web.chord[threads]
    half = np.outer(lengths / lengths.sum(), force / 2)
    return loads.with_pieces(threads, ranges, half, half).with_panel_ends(threads, ranges)


def add_area_load(web: Web, loads: Loads, load: AreaLoad, attached: Mask) -> Loads:
    from webcore.mechanics.tributary import compute_tributary_areas

    direction = normalize_direction(load.direction)
    areas = compute_tributary_areas(web, direction, load.region, attached)
    loads = add_area_forces(web, loads, areas, load.pressure * direction)
    return end_panels_at_region(loads, areas) if load.region else loads


def end_panels_at_region(loads: Loads, areas: TributaryAreas) -> Loads:
    """For `areas` that a region clips, which may cover any part of a thread."""
    ranges = np.tile([1.0, 0.0], (len(loads.weight), 1))
    np.minimum.at(ranges[:, 0], areas.thread, areas.start)
    np.maximum.at(ranges[:, 1], areas.thread, areas.end)
    return loads.with_panel_ends(np.arange(len(ranges)), ranges.round(PARAMETER_DECIMALS))


def add_area_forces(web: Web, loads: Loads, areas: TributaryAreas, traction: Floats) -> Loads:
    """`traction`, in Pa, is one vector, or one for each piece of `areas`."""
    count, node_forces = len(areas.thread), loads.node_forces.copy()
    threads, ranges, forces = np.empty(count, np.int64), np.empty((count, 2)), np.empty((2, count, 3))
    arrays = map(np.ascontiguousarray, (*areas, traction.reshape(-1, 3)))
    count = _write_area_pieces(web.threads.copy(), *arrays, node_forces, threads, ranges, *forces)
    loads = replace(loads, node_forces=node_forces)
    return loads.with_pieces(threads[:count], ranges[:count], *forces[:, :count])


@jit_kernel(fastmath=STRICT_MATH)
def _write_area_pieces(
    connectivity: Ints,
    thread: Ints,
    start: Floats,
    end: Floats,
    start_area: Floats,
    end_area: Floats,
    traction: Floats,
    node_forces: Floats,
    piece_thread: Ints,
    piece_range: Floats,
    start_force: Floats,
    end_force: Floats,
) -> int:
    """An area at a thread's end loads the node. Return the number of the other pieces."""
    count = 0
    for area in range(len(thread)):
        vector = load_vector(traction, min(area, len(traction) - 1))
        if start[area] == 1 or end[area] == 0:
            node = connectivity[thread[area], int(start[area])]
            accumulate_vector(node_forces, node, start_area[area] + end_area[area], vector)
            continue
        piece_thread[count] = thread[area]
        piece_range[count, 0], piece_range[count, 1] = start[area], end[area]
        store_vector(start_force, count, scale_vector(start_area[area], vector))
        store_vector(end_force, count, scale_vector(end_area[area], vector))
        count += 1
    return count


def clip_threads(web: Web, region: Region | None, attached: Mask) -> tuple[Ints, Floats]:
    """The attached threads that enter `region`, and the range of the parameter inside it.

    A region of no thickness along a world axis, such as a rectangle in plan, runs right through.
    """
    ranges = np.tile([0.0, 1.0], (len(web.threads), 1))
    if region is not None:
        low, high = np.min(region, axis=0), np.max(region, axis=0)
        margin = np.where(low == high, np.inf, 1e-9 * max(web.box.size))
        start = web.nodes[web.threads[:, 0]]
        chord = web.nodes[web.threads[:, 1]] - start
        with np.errstate(divide="ignore", invalid="ignore"):
            crossings = np.array([low - margin - start, high + margin - start]) / chord
        ranges[:, 0] = np.nanmax(crossings.min(axis=0), axis=1, initial=0)
        ranges[:, 1] = np.nanmin(crossings.max(axis=0), axis=1, initial=1)
    threads = np.flatnonzero(attached & (ranges[:, 0] <= ranges[:, 1]))
    if not threads.size:
        raise InputError("The moving load's region holds no point of a thread.", "cases")
    return threads, ranges[threads]
