"""Subdivides threads into straight segments with lumped masses, and finds their static equilibrium."""

from dataclasses import dataclass, replace

import numpy as np

from webcore.arrays import Floats, Ints, Mask, expand_counts
from webcore.errors import InputError
from webcore.mechanics.dynamics.gauge import compute_gauge_lengths
from webcore.mechanics.loading.loads import Loads
from webcore.mechanics.loading.results import ThreadPoint, ThreadShapes
from webcore.mechanics.loading.solver import LoadSolver
from webcore.progress import Progress
from webcore.units import GRAVITY
from webcore.web import Web

MAX_SEGMENT_COUNT = 500_000
SNAP_FRACTION = 0.05
"""Of a segment: a required point that is nearer to the end of its thread is taken to be that end."""


@dataclass(frozen=True, eq=False)
class Subdivision:
    """A web whose threads are the segments of another. It starts with that web's nodes."""

    segment_web: Web
    """Its nodes are in equilibrium under `node_weight`."""
    segment_thread: Ints
    """(segment_count,), ascending."""
    vertex_offsets: Ints
    """(thread_count + 1,): each thread's range of vertices, which is empty if the thread is left out."""
    vertex_nodes: Ints
    vertex_parameters: Floats
    node_mass: Floats
    node_weight: Floats
    gauge_length: Floats
    spring_rest_length: Floats
    """(segment_count,), m: from `compute_gauge_lengths`."""

    def find_node(self, point: ThreadPoint) -> int:
        """Return the node of `point.thread` that is nearest to `point.parameter`."""
        vertices = slice(*self.vertex_offsets[point.thread : point.thread + 2])
        nearest = np.abs(self.vertex_parameters[vertices] - point.parameter).argmin()
        return int(self.vertex_nodes[vertices][nearest])

    def interpolate_drawn_nodes(self, web: Web) -> Floats:
        """Return each node's position on the chords of `web`."""
        ends = np.repeat(web.nodes[web.threads], np.diff(self.vertex_offsets), axis=0)
        nodes = self.segment_web.nodes.copy()
        nodes[self.vertex_nodes] = ends[:, 0] + self.vertex_parameters[:, None] * (ends[:, 1] - ends[:, 0])
        return nodes


def interpolate_shapes(shapes: ThreadShapes, threads: Ints, parameters: Floats) -> Floats:
    """Return the position at each of `parameters` along each of `threads`."""
    vertex_threads = np.repeat(np.arange(len(shapes.offsets) - 1), np.diff(shapes.offsets))
    keys = 2 * vertex_threads + shapes.parameters
    return np.column_stack(
        [np.interp(2 * threads + parameters, keys, values) for values in shapes.vertices.T]
    )


def count_segments(web: Web, included: Mask, max_length: Floats) -> Floats:
    return np.asarray(np.ceil(web.rest_length / max_length * (1 - 1e-9)) * included)


def subdivide_web(
    web: Web,
    shapes: ThreadShapes,
    included: Mask,
    max_length: Floats,
    has_weight: bool,
    progress: Progress,
    required_point: ThreadPoint | None = None,
) -> Subdivision:
    """Split each `included` thread into segments of at most `max_length`, with a node at `required_point`.

    `shapes` is the equilibrium of the continuous threads. Chords between its points are a little short,
    so the equilibrium of the segments is solved from there.
    """
    counts = count_segments(web, included, max_length)
    if counts.sum() > MAX_SEGMENT_COUNT:
        raise InputError(
            f"The impact needs {counts.sum():,.0f} segments; the limit is {MAX_SEGMENT_COUNT:,}. "
            "Use a larger or heavier impactor, or an impactor diameter of 0 for a point mass.",
            "impactor_diameter",
        )
    segment_counts, required_parameters = counts.astype(np.int64), None
    if required_point is not None:
        required_parameters = _split_at(required_point.parameter, segment_counts[required_point.thread])
        segment_counts[required_point.thread] = len(required_parameters) - 1
    vertex_counts = segment_counts + included
    offsets = np.append(0, np.cumsum(vertex_counts))
    threads, indices = expand_counts(vertex_counts)
    parameters = indices / segment_counts[threads]
    if required_point is not None:
        parameters[threads == required_point.thread] = required_parameters

    is_last = indices == segment_counts[threads]
    is_interior = (indices > 0) & ~is_last
    vertex_nodes = np.where(
        is_interior,
        len(web.nodes) + np.cumsum(is_interior) - 1,
        web.threads[threads, is_last.astype(np.int64)],
    )
    nodes = np.vstack([web.nodes, np.empty((is_interior.sum(), 3))])
    nodes[vertex_nodes] = interpolate_shapes(shapes, threads, parameters)
    first = np.flatnonzero(~is_last)
    segment_thread = threads[first]
    segment_web = Web.build(
        nodes,
        np.column_stack([vertex_nodes[first], vertex_nodes[first + 1]]),
        diameter=web.diameter[segment_thread],
        rest_length=web.rest_length[segment_thread] * np.diff(parameters)[first],
        materials=web.materials,
        material=web.material[segment_thread],
        anchors=np.flatnonzero(web.anchors),
        box=web.box,
    )
    node_mass = sum_to_nodes(segment_web, segment_web.thread_mass / 2)
    node_weight = GRAVITY * node_mass * has_weight
    if has_weight:
        segment_web = replace(segment_web, nodes=_solve_equilibrium(segment_web, node_weight, progress))
    return Subdivision(
        segment_web,
        segment_thread,
        offsets,
        vertex_nodes,
        parameters,
        node_mass,
        node_weight,
        *compute_gauge_lengths(segment_web),
    )


def sum_to_nodes(web: Web, values: Floats) -> Floats:
    """Return, for each node, the sum of `values` over its threads."""
    return np.bincount(web.threads.ravel(), np.repeat(values, 2), len(web.nodes))


def _split_at(parameter: float, segment_count: int) -> Floats:
    """Return the parameters of a subdivision with a vertex at `parameter`, unless that is next to an end."""
    if min(parameter, 1 - parameter) * segment_count < SNAP_FRACTION:
        return np.linspace(0, 1, segment_count + 1)
    before, after = (int(np.ceil(fraction * segment_count - 1e-9)) for fraction in (parameter, 1 - parameter))
    return np.append(np.linspace(0, parameter, before + 1), np.linspace(parameter, 1, after + 1)[1:])


def _solve_equilibrium(segment_web: Web, node_weight: Floats, progress: Progress) -> Floats:
    is_active = np.ones(len(segment_web.threads), dtype=bool)
    solver = LoadSolver(segment_web, is_active, "converged")
    weightless = Loads.from_weight(segment_web, ~is_active)
    solver.set_loads(replace(weightless, node_forces=np.outer(node_weight, (0, 0, -1))))
    solver.solve(progress, subdivide=False)
    return solver.get_positions()
