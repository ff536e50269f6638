"""Newton's method for the node positions at which elements with target forces are in equilibrium.

A cable with a target force has that tension at any length, unless it belongs to a group that keeps its
spacing. The cables of such a group have tensions in proportion to length / reference length, and their mean
tension is the target. A strut's force is the Lagrange multiplier of its fixed length.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.geometry.vectors import compute_row_dots, compute_row_norms
from webcore.mechanics.forming.catenary import Catenaries, accumulate_end_forces, compute_chords
from webcore.mechanics.forming.tangent import Tangent, TangentSolver
from webcore.progress import Progress

TOLERANCE = 1e-7
"""Of the sum of the forces at each node."""
MAX_ITERATION_COUNT = 100
MAX_SCALE = 1e3
"""A cable that grows by more has diverged."""
MAX_COLLAPSED_ITERATIONS = 3
MAX_DUAL_NORM = 1 - 1e-7
"""Leaves a trace of axial stiffness, for nodes that can slide without resistance."""
STRUT_PENALTY = 1e4
"""A strut's axial stiffness in a step, as a multiple of the largest force density."""
MAX_STEP, MAX_STRUT_STEP = 4.0, 0.3
"""The most that a step changes a chord, over its length. With struts there is no line search."""
MAX_STALE_CHANGE = 0.3
"""The preconditioner is kept until a chord has changed by this fraction."""
LINEAR_TOLERANCE = 1e-2


@dataclass(frozen=True, eq=False)
class Problem:
    """SI arrays, with the free nodes first and in elimination order."""

    positions: Floats
    node_weight: Floats
    free_count: int
    connectivity: Ints
    drawn_length: Floats
    force: Floats
    force_density: Floats
    """Each cable has one of the two targets, and 0 for the other."""
    struts: Ints
    weight_per_length: Floats
    compliance: Floats
    """Strain over tension, 1/N."""

    @cached_property
    def has_forces(self) -> bool:
        return bool(self.force.any())

    @cached_property
    def typical_length(self) -> Floats:
        """The drawn length, but at most the median: a rough sketch's long threads may shrink a lot."""
        return np.minimum(self.drawn_length, float(np.median(self.drawn_length)))


class Spacing(NamedTuple):
    group: Ints
    is_kept: Mask
    """Whether the element's group keeps its spacing."""
    reference_length: Floats
    min_scale: float
    """Of the typical length. A shorter cable has collapsed, and its tension falls with its length."""


class Iterate:
    """The forces at given node positions."""

    def __init__(self, problem: Problem, spacing: Spacing, positions: Floats, strut_force: Floats) -> None:
        self.problem, self.spacing, self.positions = problem, spacing, positions
        self.strut_force, count = strut_force, len(problem.force)
        self.chords, self.lengths = compute_chords(problem.connectivity, positions)
        self.scale = self.lengths / problem.drawn_length
        self.smoothed_lengths, self.density = self.lengths, problem.force_density.copy()
        self.is_collapsed: Mask = np.zeros(count, bool)
        self.uniform_density, self.coupling = np.zeros((2, count))
        if problem.has_forces:
            self._add_target_forces()
        self.density[problem.struts] = strut_force / self.lengths[problem.struts]
        self.peak_tension = self.density * self.lengths
        self.catenaries = Catenaries(np.empty(count), np.empty(count), np.empty(count, np.bool_))
        self.residual, self.force_sums = np.zeros(positions.shape), np.zeros(len(positions))
        self.residual[:, 2] = -problem.node_weight
        accumulate_end_forces(
            problem.connectivity,
            self.chords,
            self.lengths,
            self.peak_tension,
            problem.weight_per_length,
            problem.compliance,
            self.catenaries,
            self.residual,
            self.force_sums,
        )
        self.residual[problem.free_count :] = 0
        self.imbalance = compute_row_norms(self.residual)

    @property
    def is_converged(self) -> bool:
        return bool(
            (self.imbalance <= TOLERANCE * self.force_sums).all()
            and (np.abs(self.scale[self.problem.struts] - 1) <= 0.01 * TOLERANCE).all()
        )

    def _add_target_forces(self) -> None:
        problem, spacing = self.problem, self.spacing
        self.smoothed_lengths = np.maximum(self.lengths, spacing.min_scale * problem.typical_length)
        self.is_collapsed = (self.lengths < self.smoothed_lengths) & (problem.force > 0)
        self.uniform_density = problem.force * ~spacing.is_kept / self.smoothed_lengths
        self.density += self.uniform_density
        if spacing.is_kept.any():
            self._add_spacing_forces()

    def _add_spacing_forces(self) -> None:
        group, is_kept, reference_length, min_scale = self.spacing
        force = self.problem.force * is_kept
        weights = force * self.lengths
        weighted_scale = np.bincount(group, weights * self.lengths / reference_length)
        mean_scale = np.maximum(weighted_scale / (np.bincount(group, weights) + 1e-300), min_scale)
        density = force / (reference_length * mean_scale[group])
        self.density += density
        # Normalized so that a group has no stiffness against uniform scaling.
        square_sum = np.bincount(group, density * self.lengths**2) + 1e-300
        self.coupling = density * self.lengths * np.sqrt((mean_scale > min_scale) / square_sum)[group]


class NewtonSolver:
    """The primal-dual method for sums of norms. Its first step is the force density method."""

    def __init__(self, problem: Problem, progress: Progress) -> None:
        self.problem, self.progress, self.iteration_count = problem, progress, 0
        self.linear = TangentSolver(
            problem.connectivity, len(problem.positions), problem.free_count, progress
        )

    def solve(self, spacing: Spacing, *, stop_on_collapse: bool) -> tuple[Iterate, bool]:
        """Iterate from the drawn shape. Return the last iterate, and whether it has converged."""
        problem, collapsed_count = self.problem, 0
        iterate = Iterate(problem, spacing, problem.positions, np.zeros(len(problem.struts)))
        is_linear = not (problem.has_forces or len(problem.struts)) and self.linear.factor.is_complete
        iterates = self._iterate_linear(iterate) if is_linear else self._iterate_newton(iterate)
        for _ in range(MAX_ITERATION_COUNT):
            if iterate.is_converged:
                return iterate, True
            collapsed_count = (collapsed_count + 1) * bool(stop_on_collapse and iterate.is_collapsed.any())
            if collapsed_count >= MAX_COLLAPSED_ITERATIONS or not iterate.scale.max() < MAX_SCALE:
                break
            self.progress("Finding the form", 0, 0)
            self.iteration_count += 1
            iterate = next(iterates)
        return iterate, False

    def _iterate_linear(self, iterate: Iterate) -> Iterator[Iterate]:
        """The force density method. It needs more than one step only because the weight follows the shape."""
        self.linear.factorize_densities(iterate.density)
        while True:
            step = iterate.residual.copy()
            self.linear.precondition(step)
            iterate = Iterate(self.problem, iterate.spacing, iterate.positions + step, iterate.strut_force)
            yield iterate

    def _iterate_newton(self, iterate: Iterate) -> Iterator[Iterate]:
        problem, struts = self.problem, self.problem.struts
        penalty, dual = STRUT_PENALTY * iterate.density.max(), np.zeros(iterate.chords.shape)
        is_first, stale_change = True, np.inf
        is_isotropic = not iterate.uniform_density.any()
        while True:
            tangent, residual, gap = self._linearize(iterate, dual, penalty, is_first=is_first)
            if not len(struts) and (is_first or (is_isotropic and stale_change > MAX_STALE_CHANGE)):
                self.linear.factorize_densities(iterate.density)
                stale_change = 0.0 if is_isotropic else np.inf
            elif len(struts) or stale_change > MAX_STALE_CHANGE:
                self.linear.factorize(tangent)
                stale_change = 0.0
            step = self.linear.solve(tangent, residual, 1e-8 if len(struts) else LINEAR_TOLERANCE)
            change, change_size = compute_chords(problem.connectivity, step)
            elongation = compute_row_dots(tangent.direction, change)
            relative_change = float((change_size / iterate.smoothed_lengths).max())
            previous, strut_step = iterate, penalty * (gap + elongation[struts])
            iterate, step_length = self._take_step(iterate, step, strut_step, relative_change)
            yield iterate
            stale_change += step_length * relative_change
            if is_first:
                dual, is_first = iterate.chords / iterate.smoothed_lengths[:, None], False
            else:
                growth = step_length * elongation * ~previous.is_collapsed
                dual = (iterate.chords - dual * growth[:, None]) / previous.smoothed_lengths[:, None]
            dual *= (MAX_DUAL_NORM / np.maximum(compute_row_norms(dual), MAX_DUAL_NORM))[:, None]

    def _linearize(
        self, iterate: Iterate, dual: Floats, penalty: float, *, is_first: bool
    ) -> tuple[Tangent, Floats, Floats]:
        """Return the tangent, the right-hand side, and each strut's excess length."""
        problem, struts = self.problem, self.problem.struts
        direction = iterate.chords / iterate.lengths[:, None]
        axial = dual * -(iterate.uniform_density * ~iterate.is_collapsed)[:, None]
        gap, residual = iterate.lengths[struts] - problem.drawn_length[struts], iterate.residual
        if len(struts):
            axial[struts] = (penalty - iterate.density[struts, None]) * direction[struts]
            force, residual = penalty * gap[:, None] * direction[struts], residual.copy()
            np.add.at(residual, problem.connectivity[struts], np.stack([force, -force], axis=1))
            residual[problem.free_count :] = 0
        coupling = iterate.coupling * (0 if is_first else MAX_DUAL_NORM)
        return Tangent(iterate.density, axial, direction, iterate.spacing.group, coupling), residual, gap

    def _take_step(
        self, iterate: Iterate, step: Floats, strut_step: Floats, relative_change: float
    ) -> tuple[Iterate, float]:
        """Halve `step` until it does not overshoot the minimum along it by much."""
        has_struts = len(strut_step) > 0
        max_change = MAX_STRUT_STEP if has_struts else MAX_STEP
        step_length = max_change / max(relative_change, max_change)
        min_slope = -0.8 * np.vdot(iterate.residual, step)
        while True:
            positions = iterate.positions + step_length * step
            trial = Iterate(
                self.problem, iterate.spacing, positions, iterate.strut_force + step_length * strut_step
            )
            if has_struts or step_length < 1e-6 or np.vdot(trial.residual, step) >= min_slope:
                return trial, step_length
            step_length /= 2
