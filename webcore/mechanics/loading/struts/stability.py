"""Follows the stable branch of equilibria from the drawn shape, and finds the load at which it ends.

One Newton solve is enough unless its iterates show that it may have left that branch. The loads are then
raised in steps, which shrink around a limit point or a bifurcation.
"""

from typing import NamedTuple

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.errors import SolveError
from webcore.geometry.vectors import compute_row_dots, compute_row_norms
from webcore.mechanics.loading.struts.newton import STABLE, UNFINISHED, UNSTABLE
from webcore.mechanics.loading.struts.solver import Checkpoint, StrutSolver
from webcore.progress import Progress

MAX_SETTLING_ROTATION = 0.75
"""About 45 degrees: a strut that turns further under almost no load is not stable as drawn."""
MAX_PLAY = 0.02
"""Radians through which a strut may fall before slack cables hold it, and still count as stable."""
PERTURBATION = 1e-3
"""Radians, by which an unstable equilibrium is disturbed."""
FIRST_LOAD_FACTORS = (1e-4, 1e-2)
"""The second is for slack cables under which the first does not converge."""
MAX_LOAD_RATIO, MIN_LOAD_RATIO = 10.0, 1.004
"""Between consecutive steps."""
SNAP_FORCE_RATIO = 1.5
"""A bar whose compression falls by more than this while it turns may have snapped through."""
MIN_SNAP_FORCE = 100
"""Of the solver's slack force."""


class Instability(NamedTuple):
    load_factor: float
    """The greatest multiple of all loads that was stable."""
    threads: Ints
    """The struts that move most."""


def solve_stable(solver: StrutSolver, progress: Progress, *, subdivide: bool = True) -> Instability | None:
    """Solve the full loads. If the stable branch ends earlier, `solver` is left at another equilibrium."""
    path = _Path(solver, progress, subdivide)
    if path.try_step(solver.save_checkpoint(), is_exact=False) and not path.is_displaced():
        return None
    if (instability := path.settle() or path.raise_loads(1.0)) is None:
        return None
    last_stable = solver.save_checkpoint()
    solver.scale_loads(1.0, restart=True)
    if not path.solve(np.inf) and instability.load_factor:
        solver.restore_checkpoint(last_stable, 1.0)
        path.solve(np.inf)
    if solver.status not in (STABLE, UNSTABLE):
        raise SolveError(
            f"Equilibrium did not converge beyond {instability.load_factor:.1%} of the load. "
            "The web may be unstable there: check that cables or other struts hold the ends of each strut."
        )
    return instability


def find_stability_limit(solver: StrutSolver, max_factor: float, progress: Progress) -> Instability | None:
    """Raise the loads of `solver`'s stable equilibrium by up to `max_factor`. `solver` does not change."""
    return _Path(solver.clone(), progress, subdivide=False).raise_loads(max_factor, max_factor)


class _Path:
    def __init__(self, solver: StrutSolver, progress: Progress, subdivide: bool) -> None:
        self.solver, self.progress, self.subdivide = solver, progress, subdivide

    def solve(self, max_rotation: float, *, is_exact: bool = True) -> bool:
        """Whether the iteration reaches an equilibrium, stable or not."""
        self.solver.reset_history(max_rotation, is_exact=is_exact)
        self.solver.solve(self.progress, subdivide=self.subdivide)
        return self.solver.status in (STABLE, UNSTABLE)

    def is_displaced(self) -> bool:
        return bool(self._compute_rotations(self.solver.drawn_direction).max() > MAX_SETTLING_ROTATION)

    def try_step(self, start: Checkpoint, *, is_exact: bool, is_smallest: bool = False) -> bool:
        """Whether the equilibrium under the current loads is stable, and on the branch of `start`."""
        links = self.solver.links
        if not self._solve_perturbed(MAX_SETTLING_ROTATION, is_exact=is_exact):
            return False
        has_play_only = bool(self._compute_rotations(start.direction).max() <= MAX_PLAY)
        if is_smallest:
            has_snapped = self._has_snapped(start, start.bar_force, links.force)
        else:
            has_snapped = self._has_snapped(start, links.min_force, np.minimum(start.bar_force, links.force))
        return not has_snapped and (has_play_only or not links.states[0]["was_indefinite"])

    def settle(self) -> Instability | None:
        """Solve from the drawn shape under prestress and almost no load."""
        for factor in FIRST_LOAD_FACTORS:
            self.solver.scale_loads(factor, restart=True)
            if self._solve_perturbed(np.inf, is_exact=True) and not self.is_displaced():
                return None
            if self.solver.status != UNFINISHED:
                break
        return Instability(0.0, self._find_moving_struts(self.solver.drawn_direction))

    def raise_loads(self, max_factor: float, ratio: float = MAX_LOAD_RATIO) -> Instability | None:
        """Leave the solver at `max_factor` times the loads, or at the last stable equilibrium."""
        solver, factor = self.solver, self.solver.load_factor
        start, is_exact = solver.save_checkpoint(), ratio < max_factor
        while factor < max_factor:
            self.progress("Checking stability", 0, 0)
            ratio = min(ratio, max_factor / factor)
            target = max_factor if ratio == max_factor / factor else ratio * factor
            solver.scale_loads(target)
            if self.try_step(start, is_exact=is_exact, is_smallest=ratio <= MIN_LOAD_RATIO):
                factor, start, ratio = target, solver.save_checkpoint(), min(ratio**1.25, MAX_LOAD_RATIO)
                continue
            threads = self._find_moving_struts(start.direction)
            solver.restore_checkpoint(start, factor)
            if ratio <= MIN_LOAD_RATIO:
                return Instability(factor, threads)
            ratio, is_exact = np.sqrt(ratio), True
        return None

    def _solve_perturbed(self, max_rotation: float, *, is_exact: bool) -> bool:
        """Whether a stable equilibrium is found, if need be by disturbing an unstable one."""
        solver, links = self.solver, self.solver.links
        self.solve(max_rotation, is_exact=is_exact)
        if solver.status == UNSTABLE:
            offsets = np.random.default_rng(0).normal(0, PERTURBATION, (len(links.force), 2, 3))
            offsets *= links.length[:, None, None] * (solver.bar_nodes < solver.free_count)[:, :, None]
            solver.iterate.positions[solver.bar_nodes] += offsets
            solver.solve(self.progress, subdivide=self.subdivide)
        return solver.status == STABLE

    def _has_snapped(self, start: Checkpoint, peak_force: Floats, force: Floats) -> bool:
        """Whether a bar lost much compression, and is shortest midway between `start` and now."""
        solver = self.solver
        min_force = MIN_SNAP_FORCE * solver.states[0]["slack_force"]
        bars = np.flatnonzero(peak_force < SNAP_FORCE_RATIO * np.minimum(force, -min_force))
        if not len(bars):
            return False
        first, last = (
            np.subtract(*array[solver.bar_nodes[bars].T])
            for array in (start.positions, solver.iterate.positions)
        )
        change = last - first
        return bool(((compute_row_dots(first, change) < 0) & (compute_row_dots(last, change) > 0)).any())

    def _compute_rotations(self, start_direction: Floats) -> Floats:
        return compute_row_norms(self.solver.links.direction - start_direction)

    def _find_moving_struts(self, start_direction: Floats) -> Ints:
        rotations = np.nan_to_num(self._compute_rotations(start_direction))
        bars = np.argsort(-rotations, kind="stable")
        return self.solver.get_bar_threads(bars[rotations[bars] >= rotations.max() / 2])
