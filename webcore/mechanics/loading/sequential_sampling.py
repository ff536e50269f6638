"""Solves the positions of a moving load one at a time, where they change more than one thread's points."""

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.mechanics.backends.jit import STRICT_MATH, jit_kernel
from webcore.mechanics.loading.model import System
from webcore.mechanics.loading.quadrature import NO_FORCE
from webcore.mechanics.loading.sampling import Sampler
from webcore.mechanics.loading.solver import LoadSolver
from webcore.mechanics.loading.sweep import Probes, Samples, write_response, write_side_tensions
from webcore.mechanics.solvers.blocks import Vector, load_vector, to_vector
from webcore.parallel import TaskProgress
from webcore.progress import Progress


class SequentialSampler[Solver: LoadSolver](Sampler):
    """Solves every position by Newton's method, to the solver's own tolerance."""

    def __init__(self, solver: Solver, probes: Probes, load: Floats, footprint: float) -> None:
        self.web, self.probes, self.force, self.bars = solver.web, probes, to_vector(load), None
        self.initial_solver, self.footprint = solver, footprint

    def _solve_exactly(self, samples: Samples, row_offsets: Ints, rows: Ints, report: TaskProgress) -> None:
        solver = self.initial_solver.clone()
        for done_count, row in enumerate(rows):
            indices = np.arange(*row_offsets[row : row + 2])
            self._solve_row(solver, samples, indices, lambda *_, done=done_count: report(done / len(rows)))
            report((done_count + 1) / len(rows))

    def _solve_row(self, solver: Solver, samples: Samples, indices: Ints, progress: Progress) -> None:
        """`indices` are the samples of one row."""
        thread, parameter = samples.threads[indices[0]], samples.parameters[indices[0]]
        solver.move_load(thread, parameter, np.array(self.force), self.footprint)
        solver.solve(progress)
        self._write_row(solver, samples, indices)

    def _write_row(self, solver: Solver, samples: Samples, indices: Ints) -> None:
        row, force = samples.rows[indices[0]], NO_FORCE if self.footprint else self.force
        moving = solver.moving_thread, solver.moving_parameter, force
        write_response(solver.system, self.probes, *moving, samples.responses[row], samples.reactions[row])
        _write_all_side_tensions(solver.system, samples, indices, force)


@jit_kernel(fastmath=STRICT_MATH)
def _write_all_side_tensions(system: System, samples: Samples, indices: Ints, force: Vector) -> None:
    for sample in indices:
        start_force = load_vector(system.iterate.force, samples.threads[sample])
        write_side_tensions(system, samples, sample, start_force, force)
