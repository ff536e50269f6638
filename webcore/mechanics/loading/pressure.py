"""Pressure that acts normal to the deformed surface.

The surface is parameterized by the drawn web's projection along the load's direction. The force on a
tributary area is pressure * area * (dx/du x dx/dv). Each cell takes the exact vector area of its deformed
boundary, and each thread's local tangent distributes that force within the cell.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from webcore.arrays import Floats, Ints, Mask, expand_counts
from webcore.errors import InputError, SolveError
from webcore.geometry.vectors import compute_row_norms
from webcore.mechanics.loading.loads import Loads, add_area_forces, end_panels_at_region, normalize_direction
from webcore.mechanics.loading.results import ThreadShapes
from webcore.mechanics.loading.shapes import SHAPE_PANEL_COUNT
from webcore.mechanics.loading.solver import TOLERANCE, LoadSolver
from webcore.mechanics.loading.struts.solver import StrutSolver
from webcore.mechanics.loading.struts.stability import solve_stable
from webcore.mechanics.tributary.areas import Projection, TributaryAreas, project_web
from webcore.parameters.simulation import AreaLoad
from webcore.progress import Progress
from webcore.web import Web
from webcore.web.struts import format_threads

MAX_PIECE_LENGTH = 1 / 32
"""Of the box's longest side: a tributary area is split into pieces of constant normal up to this length."""
MAX_DEPTH_GAP = 1e-3
"""Of the box's longest side: threads that meet in projection and are farther apart are separate surfaces."""
TOLERANCE_FACTOR = 5
"""The forces converge to this multiple of the solver's tolerance."""
MAX_ITERATION_COUNT, MIN_RELAXATION = 200, 0.1


class _Vertices(NamedTuple):
    """A point of a thread for each vertex of the projection."""

    thread: Ints
    parameter: Floats
    overlapping_threads: Ints
    """Those at a vertex where the web has several depths."""
    crossings: Ints
    crossing_positions: Floats
    """The vertices that lie on no thread, where two closing edges cross. Like anchors, they do not move."""


class PressureSurface:
    """Converts a normal `AreaLoad` to forces on the threads for any deformed shape."""

    def __init__(self, web: Web, load: AreaLoad, attached: Mask) -> None:
        self.web, self.pressure, self.direction = web, load.pressure, normalize_direction(load.direction)
        self.has_region = load.region is not None
        self.projection, self.vertices = _project_surface(web, load, attached)
        projection = self.projection
        self.areas, source = _split_areas(web, projection.areas)
        self.half_edge = projection.half_edge[source]
        self.cell = projection.cell[self.half_edge]
        self.area = self.areas.start_area + self.areas.end_area
        origin = projection.origin
        self.chord = projection.points[origin[np.arange(len(origin)) ^ 1]] - projection.points[origin]
        """(half_edge_count, 2), in projection."""

    def compute_tractions(self, shapes: ThreadShapes) -> Floats:
        """(piece_count, 3), Pa: the force on each of `areas` per unit of its projected area as drawn."""
        projection, areas, cell = self.projection, self.areas, self.cell
        cell_normal, gradient = self._integrate_cells(shapes)
        edge, chord = self.half_edge >> 1, self.chord[self.half_edge & ~1]
        # Derivatives along the edge's chord, and along that chord rotated by 90 degrees.
        mean_along = np.einsum("nij,nj->ni", gradient[cell], chord)
        across = np.einsum("nij,nj->ni", gradient[cell], chord[:, ::-1] * [-1, 1])
        width = areas.end - areas.start
        has_width = width > 1e-9
        start, end = _interpolate_shapes(shapes, areas.thread, np.array([areas.start, areas.end]))
        scale = np.diff(projection.interval[edge])[:, 0] / np.where(has_width, width, 1)
        variation = np.cross((end - start) * scale[:, None] - mean_along, across)
        variation *= (has_width / np.vecdot(chord, chord))[:, None]
        cell_count = len(projection.cell_area)
        is_covered = np.isclose(np.bincount(cell, self.area, cell_count), projection.cell_area, 1e-6, 0)
        residual = _sum_rows(cell, variation * self.area[:, None], cell_count) * is_covered[:, None]
        return self.pressure * (
            cell_normal[cell] + variation - residual[cell] / projection.cell_area[cell, None]
        )

    def _integrate_cells(self, shapes: ThreadShapes) -> tuple[Floats, Floats]:
        """Each cell's mean dx/du x dx/dv, and its mean gradient (3, 2), by Green's theorem."""
        projection, thread_edge_count = self.projection, len(self.projection.edge_thread)
        fractions = np.linspace(0, 1, SHAPE_PANEL_COUNT + 1)[:, None]
        positions = _interpolate_shapes(shapes, self.vertices.thread, self.vertices.parameter)
        positions[self.vertices.crossings] = self.vertices.crossing_positions
        start, end = positions[projection.origin.reshape(-1, 2).T]
        points = start + fractions[:, None] * (end - start)
        low, high = projection.interval.T
        points[1:-1, :thread_edge_count] = _interpolate_shapes(
            shapes, projection.edge_thread, low + fractions[1:-1] * (high - low)
        )
        points -= points[0, 0].copy()
        vector_area = np.cross(points[:-1], points[1:]).sum(axis=0) / 2
        mean_point = (points[:-1] + points[1:]).mean(axis=0) / 2
        half_edges = np.flatnonzero(projection.cell >= 0)
        edges, cells, area = half_edges >> 1, projection.cell[half_edges], projection.cell_area[:, None]
        signed_area = vector_area[edges] * (1 - 2 * (half_edges & 1))[:, None]
        flux = mean_point[edges, :, None] * (self.chord[half_edges, None, ::-1] * [1, -1])
        area = np.where(area > 0, area, np.inf)
        gradient = _sum_rows(cells, flux.reshape(-1, 6), len(area)) / area
        return _sum_rows(cells, signed_area, len(area)) / area, gradient.reshape(-1, 3, 2)


def resolve_pressures(
    solver: LoadSolver, loads: Loads, surfaces: Sequence[PressureSurface], progress: Progress
) -> Loads:
    """Return `loads` plus the forces that are normal to the equilibrium which they cause together."""
    web, relaxation, previous_residual = solver.web, 1.0, None
    offsets = np.cumsum([len(surface.area) for surface in surfaces])[:-1]
    area = np.concatenate([surface.area for surface in surfaces])[:, None]
    tractions = np.vstack([surface.compute_tractions(_build_drawn_shapes(web)) for surface in surfaces])
    for surface in surfaces:
        if surface.has_region:
            loads = end_panels_at_region(loads, surface.areas)
    for iteration in range(MAX_ITERATION_COUNT):
        progress("Following the pressure", 0, 0)
        total = loads
        for surface, part in zip(surfaces, np.split(tractions, offsets), strict=True):
            total = add_area_forces(web, total, surface.areas, part)
        solver.set_loads(total, restart=iteration == 0)
        if not isinstance(solver, StrutSolver):
            solver.solve(progress)
        elif solve_stable(solver, progress):
            return total
        shapes = solver.build_tracer().trace_shapes(panel_count=SHAPE_PANEL_COUNT)
        step = np.vstack([surface.compute_tractions(shapes) for surface in surfaces]) - tractions
        residual = step * area
        tolerance = TOLERANCE_FACTOR * TOLERANCE[solver.accuracy] * compute_row_norms(tractions * area).sum()
        if compute_row_norms(residual).sum() <= tolerance:
            return total
        if previous_residual is not None:
            # Aitken's relaxation, limited to 1 so that it cannot converge on an unstable shape.
            change = residual - previous_residual
            relaxation *= -np.vdot(previous_residual, change) / max(np.vdot(change, change), 1e-300)
            relaxation = min(max(relaxation, MIN_RELAXATION), 1.0) if relaxation > 0 else 1.0
        tractions, previous_residual = tractions + relaxation * step, residual
        if compute_row_norms(tractions).max() > 1e4 * max(abs(surface.pressure) for surface in surfaces):
            break
    raise SolveError(
        f"The normal pressure did not converge in {iteration + 1} iterations: the web may have no stable "
        "shape under it. Check the pressure's unit, or add prestress."
    )


def _project_surface(web: Web, load: AreaLoad, attached: Mask) -> tuple[Projection, _Vertices]:
    """Struts that pass over or under the surface are not part of it."""
    while True:
        projection = project_web(web, normalize_direction(load.direction), load.region, attached)
        vertices = _locate_vertices(web, projection)
        threads = vertices.overlapping_threads
        if not len(threads):
            return projection, vertices
        if not web.is_strut[threads].any():
            raise InputError(
                "A normal pressure needs a single surface, but seen along its direction, "
                f"{format_threads(web, threads, 'thread')} overlap at different depths. "
                "Choose another direction, or use an area load of fixed direction.",
                "cases",
            )
        attached = attached.copy()
        attached[threads[web.is_strut[threads]]] = False


def _locate_vertices(web: Web, projection: Projection) -> _Vertices:
    threads, parameters = np.repeat(projection.edge_thread, 2), projection.interval.ravel()
    origin = projection.origin[: len(threads)]
    source = np.zeros(len(projection.points), np.int64)
    source[origin] = np.arange(len(origin))
    points = _interpolate_shapes(_build_drawn_shapes(web), threads, parameters)
    has_gap = compute_row_norms(points - points[source[origin]]) > MAX_DEPTH_GAP * max(web.box.size)
    overlapping = np.unique(threads[np.isin(origin, origin[has_gap])])
    crossings = np.setdiff1d(projection.origin, origin)
    positions = [
        _fit_position(projection.points[origin] - projection.points[vertex], points) for vertex in crossings
    ]
    return _Vertices(
        threads[source], parameters[source], overlapping, crossings, np.reshape(positions, (-1, 3))
    )


def _fit_position(offsets: Floats, positions: Floats) -> Floats:
    """The position at an offset of 0 in projection, on a plane that is fitted to the nearest `positions`."""
    distances = np.linalg.norm(offsets, axis=1, keepdims=True)
    weights = 1 / np.maximum(distances / distances.max(), 1e-3) ** 2
    terms = np.column_stack([np.ones(len(offsets)), offsets / distances.max()])
    return np.asarray(np.linalg.lstsq(weights * terms, weights * positions)[0][0])


def _split_areas(web: Web, areas: TributaryAreas) -> tuple[TributaryAreas, Ints]:
    """Return pieces of at most `MAX_PIECE_LENGTH`, and the index in `areas` of each."""
    length = (areas.end - areas.start) * web.chord[areas.thread]
    counts = np.ceil(length / (MAX_PIECE_LENGTH * max(web.box.size))).clip(1).astype(np.int64)
    source, index = expand_counts(counts)
    fractions = np.array([index, index + 1]) / counts[source]
    start, end, start_area, end_area = (values[source] for values in areas[1:])
    part_areas = (start_area + fractions * (end_area - start_area)) / counts[source]
    ranges = (start + fractions * (end - start)).clip(0, 1)
    return TributaryAreas(areas.thread[source], *ranges, *part_areas), source


def _build_drawn_shapes(web: Web) -> ThreadShapes:
    count = len(web.threads)
    return ThreadShapes(2 * np.arange(count + 1), web.nodes[web.threads.ravel()], np.tile([0.0, 1.0], count))


def _interpolate_shapes(shapes: ThreadShapes, threads: Ints, parameters: Floats) -> Floats:
    """The points at `parameters`, whose last axis runs over `threads`."""
    keys = 2 * np.repeat(np.arange(len(shapes.offsets) - 1), np.diff(shapes.offsets)) + shapes.parameters
    return np.stack([np.interp(2 * threads + parameters, keys, axis) for axis in shapes.vertices.T], axis=-1)


def _sum_rows(groups: Ints, rows: Floats, group_count: int) -> Floats:
    return np.column_stack([np.bincount(groups, column, group_count) for column in rows.T])
