"""Drives the Newton kernel for one web: numbering, starting values, subdivision and results."""

import copy
from functools import lru_cache
from typing import Self

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.errors import InputError, SolveError
from webcore.materials import Material
from webcore.mechanics.constitutive import compute_tension
from webcore.mechanics.loading import preparation, response
from webcore.mechanics.loading.loads import Loads, add_footprint_load, get_thread_point
from webcore.mechanics.loading.model import Iterate, Quadrature, System, ThreadLoads, Threads, Workspace
from webcore.mechanics.loading.newton import NEWTON_STATE, run_newton
from webcore.mechanics.loading.quadrature import NO_FORCE, NO_PARAMETER, rebuild_points
from webcore.mechanics.loading.shapes import MAX_SHAPE_PANEL_COUNT, ShapeTracer
from webcore.mechanics.results import State
from webcore.mechanics.solvers.blocks import to_vector
from webcore.mechanics.solvers.cholesky import analyze_pattern, build_adjacency
from webcore.mechanics.solvers.ordering import compute_elimination_order
from webcore.parameters.simulation import Accuracy
from webcore.progress import Progress
from webcore.web import Web

TOLERANCE = {"default": 1e-4, "converged": 1e-6}
"""Of each thread's force, and of the summed imbalance against the total load."""
PANEL_FACTOR = {"default": 1, "converged": 4}
SLACK_FRACTION = 1e-6
"""Of the total load: the most that a slack thread carries."""
MIN_SLACK_STRAIN, MIN_STRUT_SLACK_STRAIN = 1e-11, 1e-15
"""Under a lower slack force, a thread's transverse stiffness is lost in the rounding of its axial one.
The second is for loaded struts: their check starts under almost no load, where more would act as guys."""
SLACK_TOLERANCE = 0.04
"""In a simplified solve, as a multiple of the tolerated force: the most that a slack thread carries."""
MIN_RELATIVE_SLOPE = 1e-4
"""A plateau of a stress-strain curve gets this fraction of the secant modulus, so that it can be inverted."""
MAX_LOAD_RATIO = 1e6
"""Of the sum of all breaking forces."""
MAX_ITERATION_COUNT = 1000
NO_EDGES = np.empty((0, 2), np.int64)


@lru_cache(maxsize=64)
def _build_knots(materials: tuple[Material, ...]) -> tuple[Ints, Floats]:
    tables = []
    for material in materials:
        strain, min_slope = np.array(material.strain), material.strength / material.breaking_strain
        slope = np.maximum(np.diff(material.stress) / np.diff(strain), MIN_RELATIVE_SLOPE * min_slope)
        stress = np.append(0, np.cumsum(slope * np.diff(strain)))
        energy = np.append(0, np.cumsum((stress[1:] + stress[:-1]) / 2 * np.diff(strain)))
        tables.append(np.column_stack([stress[:-1], strain[:-1], 1 / slope, energy[:-1]]))
    return np.cumsum([0, *map(len, tables)], dtype=np.int64), np.concatenate(tables)


def compute_prestress(web: Web) -> Floats:
    """N in each thread, with the nodes as drawn."""
    return compute_tension(web, web.chord / web.rest_length - 1)


class LoadSolver:
    """Holds the last equilibrium, from which the next solve starts. Not for concurrent use: see `clone`."""

    fixed_loads: Loads
    loads: ThreadLoads
    quadrature: Quadrature

    def __init__(self, web: Web, active: Mask, accuracy: Accuracy, extra_edges: Ints = NO_EDGES) -> None:
        """`extra_edges` are node pairs that follow the threads in the tangent matrix."""
        self.web, self.attached, self.accuracy = web, active, accuracy
        node_count, thread_count = len(web.nodes), len(web.threads)
        edges = np.concatenate([web.threads, extra_edges])
        free = np.zeros(node_count, dtype=bool)
        free[web.threads.compress(active, axis=0)] = free[extra_edges] = True
        free &= ~web.anchors
        self.node_order = compute_elimination_order(edges, free)
        self.node_index = np.empty(node_count, np.int64)
        self.node_index[self.node_order] = np.arange(node_count)
        self.free_count = int(np.count_nonzero(free))
        self.edges = self.node_index[edges]
        connectivity, knots = self.edges[:thread_count], _build_knots(web.materials)
        self.threads = Threads(
            connectivity, web.rest_length.copy(), web.area, web.material.copy(), active.copy(), *knots
        )
        self.adjacency = build_adjacency(self.edges, node_count)
        self.factor = analyze_pattern(self.adjacency, self.free_count)
        self.origin = web.nodes[self.node_order[0]]
        self.drawn_positions = web.nodes.take(self.node_order, axis=0) - self.origin
        force, correction, force_step = np.zeros((3, thread_count, 3))
        imbalance, node_loads, *vectors = np.zeros((7, node_count, 3))
        stiffness = np.zeros((3 * thread_count, 3))
        self.iterate = Iterate(
            self.drawn_positions.copy(),
            force,
            stiffness,
            correction,
            imbalance,
            node_loads,
            np.zeros(thread_count),
        )
        self.work = Workspace(*vectors, force_step)  # type: ignore[call-arg]
        self.states = np.zeros(1, NEWTON_STATE)
        self.states["tolerance"] = TOLERANCE[accuracy]
        self.breaking_force, self.prestress = web.breaking_force, compute_prestress(web) * active
        self.axial_stiffness = self.breaking_force / web.get_material_property("breaking_strain")
        self.min_slack_force = min(
            MIN_SLACK_STRAIN * self.axial_stiffness.max(), SLACK_FRACTION * self.breaking_force.min()
        )
        self.tension, self.min_tension, self.turning = np.zeros((3, thread_count))
        self.moving_thread, self.moving_parameter, self.moving_force = -1, NO_PARAMETER, NO_FORCE
        self.is_guess = True
        """Whether the iterate is a guess from the drawn shape, and no earlier equilibrium."""

    @property
    def system(self) -> System:
        return System(
            self.threads,
            self.loads,
            self.quadrature,
            self.iterate,
            self.adjacency,
            self.factor,
            self.work,
            self.states,
            self.drawn_positions,
            self.tension,
            self.min_tension,
            self.turning,
        )

    def clone(self) -> Self:
        """A solver in the same state that shares only read-only arrays with this one."""
        clone = copy.copy(self)
        clone.iterate = Iterate(*map(np.copy, self.iterate))
        clone.work = Workspace(*map(np.copy, self.work))
        clone.quadrature = Quadrature._make(array.copy() for array in self.quadrature)
        clone.states = self.states.copy()
        clone.tension, clone.min_tension, clone.turning = np.array(
            [self.tension, self.min_tension, self.turning]
        )
        factor = self.factor
        clone.factor = factor._replace(
            blocks=factor.blocks.copy(),
            inverse_diagonal=factor.inverse_diagonal.copy(),
            scratch=factor.scratch.copy(),
        )
        return clone

    def set_loads(self, loads: Loads, moving_magnitude: float = 0.0, *, restart: bool = True) -> None:
        """Replace the fixed loads. Without `restart`, start from the last equilibrium and subdivision."""
        self.fixed_loads = loads
        self._apply_loads(loads, moving_magnitude, restart=restart)

    def _apply_loads(self, loads: Loads, moving_magnitude: float, *, restart: bool) -> None:
        active = self.threads.active
        total_load = loads.applied_magnitude + float(loads.weight @ active) + moving_magnitude
        capacity = float(self.breaking_force.sum())
        if not total_load <= MAX_LOAD_RATIO * capacity:
            raise InputError(
                f"The load exceeds {MAX_LOAD_RATIO:g} times the sum of all breaking forces, "
                f"{capacity:.3g} N. Check its units.",
                "cases",
            )
        self.states["total_load"] = total_load
        min_slack_force = self.min_slack_force
        if total_load and self.web.has_struts:
            min_slack_force *= MIN_STRUT_SLACK_STRAIN / MIN_SLACK_STRAIN
        self.states["slack_force"] = max(
            SLACK_FRACTION * (total_load or self.prestress.max()), min_slack_force
        )
        self.loads = preparation.group_loads(loads)
        loads.node_forces.take(self.node_order, axis=0, out=self.iterate.node_loads, mode="clip")
        panel_count = (loads.weight + self.loads.nonuniform_load > 0).astype(np.int64)
        self.moving_thread, self.is_guess = -1, restart
        if restart:
            self.iterate.positions[:], self.states["next_row"] = self.drawn_positions, 0
            rope_load = total_load / len(active) ** 0.5
            preparation.guess_forces(
                self.threads, self.iterate, self.prestress, self.axial_stiffness, rope_load
            )
        else:
            panel_count *= np.maximum(self.quadrature.panel_count, 1)
        self._build_quadrature(panel_count)

    def simplify(self, min_force: Floats, tolerance: float) -> None:
        """From now on, solve to `tolerance` of the greater of each thread's tension and `min_force`."""
        self.iterate.min_reference[:] = min_force
        self.states["tolerance"] = tolerance
        self.states["slack_force"] = max(
            self.states["slack_force"][0], tolerance * SLACK_TOLERANCE * min_force.max()
        )

    def move_load(self, thread: int, parameter: float, force: Floats, footprint: float = 0.0) -> None:
        """Stand the moving load on a thread, and take it off the last."""
        if footprint:
            self._apply_loads(self._add_footprint(thread, parameter, force, footprint), 0.0, restart=False)
            force = np.zeros(3)
        if self.moving_thread not in (-1, thread):
            rebuild_points(self.system, np.array([self.moving_thread]), NO_PARAMETER, NO_FORCE)
        self.moving_thread, self.moving_parameter = int(thread), float(parameter)
        self.moving_force = to_vector(force)
        rebuild_points(self.system, np.array([thread]), self.moving_parameter, self.moving_force)

    def solve(self, progress: Progress, *, subdivide: bool = True) -> None:
        """Find the equilibrium. With `subdivide`, add panels until each thread is integrated accurately."""
        self.states["pauses"], self.is_guess = subdivide and self.is_guess, False
        while True:
            self._run_newton(progress)
            response.compute_tensions(self.system)
            if not (subdivide and self._add_panels()):
                return

    def compute_energy_densities(self, tensions: Floats, threads: Ints | None = None) -> Floats:
        """J/m of rest length. The last axis of `tensions` runs over `threads`, by default all."""
        indices = np.arange(len(self.tension)) if threads is None else threads
        densities = np.empty(tensions.shape)
        response.compute_energy_densities(
            self.threads, indices, np.ascontiguousarray(tensions).reshape(-1), densities.reshape(-1)
        )
        return densities

    def get_positions(self) -> Floats:
        return np.asarray(self.iterate.positions.take(self.node_index, axis=0) + self.origin)

    def get_reactions(self, nodes: Ints | Mask) -> Floats:
        """N: the force of the support on each of these anchors."""
        return -self.iterate.imbalance.take(self.node_index[nodes], axis=0)

    def build_state(self) -> State:
        web, positions, active = self.web, self.get_positions(), self.threads.active
        strain, reactions = np.empty(len(active)), np.zeros(positions.shape)
        energy = response.compute_stored_energy(self.system, strain)
        reactions[web.anchors] = self.get_reactions(web.anchors)
        return State(positions, self.tension.copy(), strain, ~active, reactions, energy)

    def build_tracer(self) -> ShapeTracer:
        """A snapshot of this equilibrium, which later solves do not change."""
        iterate = self.iterate
        return ShapeTracer(
            self.threads,
            self.quadrature,
            self.loads,
            iterate._replace(positions=iterate.positions.copy(), force=iterate.force.copy()),
            float(self.states["slack_force"][0]),
            (self.moving_thread, self.moving_parameter, self.moving_force),
            self.turning.copy(),
            self.origin,
        )

    def require_progress(self) -> None:
        """Raise `SolveError` if the unfinished iteration will not converge."""
        state = self.states[0]
        if state["iteration_count"] > MAX_ITERATION_COUNT or not np.isfinite(state["error"]):
            raise SolveError(
                f"Equilibrium did not converge in {state['iteration_count']} iterations: the relative error "
                f"{state['error']:.3g} exceeds {state['tolerance']:.3g}. "
                "Check for threads with a much higher axial stiffness than the rest."
            )

    def _add_footprint(self, thread: int, parameter: float, force: Floats, footprint: float) -> Loads:
        center = get_thread_point(self.web, thread, parameter)
        return add_footprint_load(self.web, self.fixed_loads, center, footprint, force, self.attached)

    def _build_quadrature(self, panel_count: Ints) -> None:
        thread_count, offsets = len(panel_count), np.empty(len(panel_count) + 3, np.int64)
        preparation.assign_point_ranges(self.loads, panel_count, MAX_SHAPE_PANEL_COUNT, offsets)
        spare_count = offsets[-1] - offsets[-2]
        load, direction = np.empty((2, offsets[-1], 3))
        self.quadrature = Quadrature(
            panel_count,
            offsets,
            np.empty((thread_count, 2), np.int64),
            np.empty(offsets[-1]),
            load,
            direction,
            np.empty(offsets[-1], np.bool_),
            np.empty((thread_count, 3)),
            np.empty((spare_count, 3)),
            np.empty(spare_count),
        )
        rebuild_points(self.system, np.arange(thread_count), NO_PARAMETER, NO_FORCE)
        if self.moving_thread >= 0:
            rebuild_points(
                self.system, np.array([self.moving_thread]), self.moving_parameter, self.moving_force
            )

    def _add_panels(self) -> bool:
        """Return whether any thread needed more."""
        counts, factor = np.empty_like(self.quadrature.panel_count), PANEL_FACTOR[self.accuracy]
        if has_grown := preparation.count_required_panels(self.system, self.axial_stiffness, factor, counts):
            self._build_quadrature(counts)
        return bool(has_grown)

    def _run_newton(self, progress: Progress) -> None:
        state = self.states[0]
        state["iteration_count"], state["error"] = 0, np.inf
        while not run_newton(self.system):
            if state["is_paused"]:
                state["is_paused"] = False
                response.compute_tensions(self.system)
                self._add_panels()
            self.require_progress()
            progress("Solving", 0, 0)
