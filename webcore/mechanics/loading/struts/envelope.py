"""The worst forces in a web with struts, over the positions of a moving load.

In a response vector, a strut has the tension that would give it the same utilisation. So the sweep refines
a strut's governing position whether that is tension, compression or bending.
"""

import threading

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.mechanics.loading.loads import get_thread_point
from webcore.mechanics.loading.results import ThreadPoint
from webcore.mechanics.loading.sequential_sampling import SequentialSampler
from webcore.mechanics.loading.struts.sections import StrutCapacity
from webcore.mechanics.loading.struts.solver import StrutSolver
from webcore.mechanics.loading.struts.stability import Instability, solve_stable
from webcore.mechanics.loading.sweep import Probes, Samples
from webcore.progress import Progress


class UnstablePositionError(Exception):
    """Ends a sweep at a position under which the web is unstable."""

    def __init__(self, point: ThreadPoint, instability: Instability) -> None:
        self.point, self.instability = point, instability


class StrutExtremes:
    """Accumulates each strut's forces. Safe for concurrent use."""

    def __init__(self, capacity: StrutCapacity) -> None:
        self.capacity, self._lock = capacity, threading.Lock()
        count = len(capacity.strength)
        self.min_force, self.max_force = np.full(count, np.inf), np.full(count, -np.inf)
        self.moment = np.zeros(count)
        self.min_force_threads, self.min_force_parameters = np.full(count, -1), np.zeros(count)
        """Where the moving load stands for `min_force`."""

    def record_equilibrium(self, solver: StrutSolver) -> Floats:
        """Return each strut's equivalent tension in this equilibrium."""
        forces = solver.compute_section_forces()
        with self._lock:
            if solver.moving:
                is_lower = forces.min_force < self.min_force
                self.min_force_threads[is_lower], self.min_force_parameters[is_lower] = solver.moving[:2]
            np.minimum(self.min_force, forces.min_force, out=self.min_force)
            np.maximum(self.max_force, forces.max_force, out=self.max_force)
            np.maximum(self.moment, forces.moment, out=self.moment)
        return self.capacity.compute_utilisation(forces) * self.capacity.tension


class StrutSampler(SequentialSampler[StrutSolver]):
    """Also checks that each position is stable."""

    def __init__(
        self, solver: StrutSolver, probes: Probes, load: Floats, footprint: float, extremes: StrutExtremes
    ) -> None:
        super().__init__(solver, probes, load, footprint)
        self.extremes = extremes

    def _solve_row(self, solver: StrutSolver, samples: Samples, indices: Ints, progress: Progress) -> None:
        threads, parameter, row = (
            samples.threads[indices],
            samples.parameters[indices[0]],
            samples.rows[indices[0]],
        )
        solver.move_load(threads[0], parameter, np.array(self.force), self.footprint, snaps_to_node=True)
        if instability := solve_stable(solver, progress, subdivide=self.footprint > 0):
            raise UnstablePositionError(get_thread_point(self.web, threads[0], parameter), instability)
        self._write_row(solver, samples, indices)
        samples.responses[row, solver.members.threads] = self.extremes.record_equilibrium(solver)
        is_strut = self.web.is_strut[threads]
        samples.side_tensions[indices[is_strut]] = samples.responses[row, threads[is_strut], None]
