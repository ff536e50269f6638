"""Chooses the ropes whose tension must vary so that nodes do not slide together."""

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.geometry.vectors import compute_row_norms
from webcore.mechanics.forming.newton import Iterate, NewtonSolver, Spacing
from webcore.mechanics.forming.ropes import label_ropes

MIN_SCALE = 0.2
"""Of `Problem.typical_length`. If a cable gets shorter, more ropes keep their spacing."""
LAST_MIN_SCALE = 0.02
"""The limit when every rope keeps its spacing already."""
TIER_RATIO = 0.5
"""Ropes whose targets reach this fraction of the largest remaining one are treated together."""
SETBACK_FACTORS, MAX_SETBACK = (1.0, 1.7), 0.25
"""An edge cable's outer clamps move inwards by these multiples of its scallop, up to this part of it."""


def solve_with_spacing(solver: NewtonSolver, curve: Ints) -> tuple[Iterate, bool]:
    """Return the first equilibrium without a collapsed cable, or else the last iterate; and its convergence.

    It tries uniform tensions first. Then the strongest ropes keep their spacing, since they vary the least.
    """
    problem, adjacency = solver.problem, solver.linear.adjacency
    force, drawn_length, element_count = problem.force, problem.drawn_length, len(problem.force)
    spacing = Spacing(np.arange(element_count), np.zeros(element_count, bool), drawn_length, MIN_SCALE)
    if not problem.has_forces:
        return solver.solve(spacing, stop_on_collapse=False)

    def try_spacing(candidate: Spacing) -> tuple[Iterate, bool]:
        iterate, is_converged = solver.solve(candidate, stop_on_collapse=True)
        return iterate, is_converged and not iterate.is_collapsed.any()

    arguments = (adjacency, problem.positions, np.where(force > 0, 0, -1), curve)
    is_free = np.arange(len(problem.positions)) < problem.free_count
    # A node that only divides a span has no position of its own along it.
    span = label_ropes(*arguments, is_free & (np.diff(adjacency.offsets) == 2))
    span_size = np.bincount(span)[span]
    spacing = spacing._replace(group=span, is_kept=span_size > 1)
    iterate, is_solved = try_spacing(spacing)
    if is_solved:
        return iterate, True
    rope = label_ropes(*arguments, is_free)
    rope_size = np.bincount(rope)[rope]
    rope_force, is_pending = np.bincount(rope, force)[rope] / rope_size, rope_size > span_size
    while is_pending.any():
        is_selected = is_pending & (rope_force >= TIER_RATIO * rope_force[is_pending].max())
        is_pending &= ~is_selected
        group = np.unique(np.where(is_selected, element_count + rope, spacing.group), return_inverse=True)[1]
        spacing = spacing._replace(group=group, is_kept=spacing.is_kept | is_selected)
        if not is_pending.any():
            break
        scalloped, is_solved = try_spacing(spacing)
        if is_solved:
            return scalloped, True
        for factor in SETBACK_FACTORS:
            reference_length = _set_back_clamps(scalloped, rope, np.where(is_selected, factor, 0.0))
            iterate, is_solved = try_spacing(spacing._replace(reference_length=reference_length))
            if is_solved:
                return iterate, True
    return solver.solve(spacing._replace(min_scale=LAST_MIN_SCALE), stop_on_collapse=False)


def _set_back_clamps(iterate: Iterate, rope: Ints, factor: Floats) -> Floats:
    """Reference lengths whose end spans are longer by `factor` times the rope's scallop in `iterate`."""
    problem = iterate.problem
    keys = rope[:, None] * len(problem.positions) + problem.connectivity
    _, key_indices, counts = np.unique(keys, return_inverse=True, return_counts=True)
    end_count = (counts[key_indices] == 1).sum(axis=1)
    movement = np.nan_to_num(compute_row_norms(iterate.positions - problem.positions))
    scallop, length = np.zeros(rope.max() + 1), np.bincount(rope, problem.drawn_length)[rope]
    np.maximum.at(scallop, rope, movement[problem.connectivity].max(axis=1))
    setback = np.minimum(factor * scallop[rope], MAX_SETBACK * length) * end_count
    return np.asarray(problem.drawn_length * (1 - np.bincount(rope, setback)[rope] / length) + setback)
