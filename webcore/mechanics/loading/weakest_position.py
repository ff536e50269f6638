"""Finds where a moving load breaks the web under the least load, and where it does so with the least energy.

The case's other loads rise in proportion. A factor multiplies all of them, and the moving load.
"""

from dataclasses import dataclass

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.mechanics.loading.connectivity import find_span_midpoints
from webcore.mechanics.loading.envelope import EnvelopeBuilder
from webcore.mechanics.loading.loads import Loads, add_footprint_load, get_thread_point
from webcore.mechanics.loading.moving_load import MovingLoad, MovingLoadSweep
from webcore.mechanics.loading.pushover import Pushover
from webcore.mechanics.loading.results import ThreadPoint
from webcore.mechanics.loading.sampling import Solution
from webcore.mechanics.loading.solver import LoadSolver
from webcore.progress import Progress

UTILISATION_TOLERANCE = 0.005
MAX_SWEEP_COUNT = 8
LOAD_STEP, MAX_STEP_COUNT = 1.2, 60
ENERGY_MARGIN = 1.1
"""Stored energy stands in for the load's work, which differs by the work of the self-weight."""
FINALIST_COUNT = 4


@dataclass(frozen=True)
class WeakestPositionSearch:
    solver: LoadSolver
    envelope: EnvelopeBuilder
    loads: Loads
    """The case's fixed loads."""
    moving: MovingLoad
    pushover: Pushover
    progress: Progress
    worker_count: int

    def find_least_load(self, point: ThreadPoint) -> tuple[float, ThreadPoint]:
        """The least breaking load, N, and its position, starting from a guess of that position."""
        least = self.pushover.find_breaking_load(self._add_load(point)), point
        for _ in range(MAX_SWEEP_COUNT):
            sweep = self._start_sweep(least[0])
            sweep.add_all_positions()
            utilisation, point = sweep.envelope.find_governing_position(self.pushover.capacity)
            if utilisation <= 1 + UTILISATION_TOLERANCE:
                break
            load = self.pushover.find_breaking_load(self._add_load(point))
            if load >= least[0]:
                break
            least = load, point
        return least

    def find_least_energy(self, least_load: float, fallback: ThreadPoint) -> tuple[Loads, ThreadPoint]:
        """The loads and the junction or span midpoint with the least energy up to the first break."""
        threads, parameters = self._list_candidates()
        if not len(threads):
            return self._add_load(fallback), fallback
        energies = self._estimate_energies(threads, parameters, least_load)
        finalists = np.argsort(energies, kind="stable")[:FINALIST_COUNT]
        finalists = finalists[energies[finalists] <= ENERGY_MARGIN * energies.min()]
        points = [get_thread_point(self.solver.web, threads[index], parameters[index]) for index in finalists]
        options = [(self._add_load(point, on_node=True), point) for point in points]
        return min(options, key=lambda option: self.pushover.compute_breaking_energy(option[0]))

    def _add_load(self, point: ThreadPoint, *, on_node: bool = False) -> Loads:
        solver, moving = self.solver, self.moving
        if moving.footprint:
            return add_footprint_load(
                solver.web, self.loads, point, moving.footprint, moving.force, solver.attached
            )
        if on_node and point.parameter in (0, 1):
            node = self.solver.web.threads[point.thread, int(point.parameter)]
            return self.loads.with_node_force(node, self.moving.force)
        return self.loads.with_thread_force(point, self.moving.force)

    def _start_sweep(self, load: float) -> MovingLoadSweep:
        """`load` is the summed size of the applied loads, N."""
        factor = load / (self.loads.applied_magnitude + float(np.linalg.norm(self.moving.force)))
        moving = self.moving._replace(force=factor * self.moving.force, capacity=self.pushover.capacity)
        self.solver.set_loads(self.loads.with_factor(factor), float(np.linalg.norm(moving.force)))
        self.solver.solve(self.progress)
        return MovingLoadSweep(
            self.solver, self.envelope.create_empty(), moving, self.progress, self.worker_count
        )

    def _list_candidates(self) -> tuple[Ints, Floats]:
        """The junctions and span midpoints in the region. If positions are given, only on their threads."""
        web, active, moving = self.solver.web, self.solver.threads.active, self.moving
        ranges = np.tile([1.0, 0.0], (len(active), 1))
        ranges[moving.threads] = moving.ranges
        is_junction = (np.bincount(web.threads[active].ravel(), minlength=len(web.nodes)) > 2) & ~web.anchors
        end_threads, sides = np.nonzero(is_junction[web.threads])
        middle_threads, middles = find_span_midpoints(web, active)
        threads, parameters = np.append(end_threads, middle_threads), np.append(sides, middles)
        is_allowed = (ranges[threads, 0] <= parameters) & (parameters <= ranges[threads, 1])
        if moving.positions:
            is_allowed &= np.isin(threads, moving.positions[0])
        keys = np.append(web.threads[end_threads, sides], len(web.nodes) + np.arange(len(middles)))
        firsts = np.unique(keys[is_allowed], return_index=True)[1]
        return threads[is_allowed][firsts], parameters[is_allowed][firsts]

    def _estimate_energies(self, threads: Ints, parameters: Floats, load: float) -> Floats:
        """The stored energy that each position adds up to its first break; infinite if well above the least.

        The load rises in steps. A position drops out once it breaks, or holds more than another broke with.
        """
        self.solver.set_loads(self.loads.with_factor(0))
        self.solver.solve(self.progress)
        initial_energy = float(
            self.solver.compute_energy_densities(self.solver.tension) @ self.solver.web.rest_length
        )
        energies, pending = np.full(len(threads), np.inf), np.arange(len(threads))
        previous = np.array([np.zeros(len(threads))] * 2)
        for _ in range(MAX_STEP_COUNT):
            parts = self._start_sweep(load).map_positions(
                threads[pending], parameters[pending], self._measure_solution
            )
            utilisation, energy = current = np.array(parts).T - [[0], [initial_energy]]
            # The root of the energy is nearly linear in the utilisation.
            roots = np.sqrt(np.maximum([previous[1], energy], 0))
            fraction = (1 - previous[0]) / np.maximum(utilisation - previous[0], 1e-9)
            is_broken = utilisation >= 1
            energies[pending[is_broken]] = ((roots[0] + fraction * (roots[1] - roots[0])) ** 2)[is_broken]
            is_pending = ~is_broken & (energy < ENERGY_MARGIN * energies.min())
            pending, previous, load = pending[is_pending], current[:, is_pending], LOAD_STEP * load
            if not len(pending):
                break
        return energies

    def _measure_solution(self, solution: Solution) -> Floats:
        """(position_count, 2): the greatest utilisation, and the stored energy in J."""
        solver, samples, indices = self.solver, solution.samples, solution.indices
        rest_length = solver.web.rest_length
        tensions = samples.responses[samples.rows[indices], : len(rest_length)].astype(float)
        utilisation = (tensions / self.pushover.capacity).max(axis=1)
        split = np.flatnonzero(samples.parameters[indices] % 1)
        threads, parameters = samples.threads[indices[split]], samples.parameters[indices[split]]
        densities = solver.compute_energy_densities(tensions)
        before, after = solver.compute_energy_densities(samples.side_tensions[indices[split]].T, threads)
        densities[split, threads] = parameters * before + (1 - parameters) * after
        return np.column_stack([utilisation, densities @ rest_length])
