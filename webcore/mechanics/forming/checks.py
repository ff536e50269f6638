"""Names the threads whose targets are missing or impossible."""

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.errors import InputError, SolveError
from webcore.mechanics.forming.mapping import ElementMapping
from webcore.mechanics.forming.newton import MAX_SCALE, Iterate
from webcore.web import Web
from webcore.web.struts import format_threads

MIN_DENSITY_SCALE = 1e-4
"""Of its drawn length: a cable with a force density has collapsed if it gets shorter."""
MAX_DEVIATION = 0.5
"""Of a thread's tension from its rope's target. Beyond it, the target counts as impossible."""
MIN_STRUT_COSINE = 0.5
"""A strut on an anchor that turns by over 60 degrees has fallen."""

_HINT = "Raise the force of the ropes that hold the others, such as edge cables, or give force densities."


def check_targets(web: Web, is_cable: Mask, force: Floats, density: Floats) -> None:
    if not is_cable.any():
        raise InputError("No cable lies between anchors, so there is no form to find.", "anchors")
    if (missing := np.flatnonzero(is_cable & ~(force + density > 0))).size:
        raise InputError(
            f"There is no target for {format_threads(web, missing)}. "
            "Give a prestress or a force density, or state a pretension in the drawing.",
            "prestress",
        )
    if (loops := np.flatnonzero(is_cable & (web.chord == 0))).size:
        raise InputError(f"Both ends of {format_threads(web, loops)} are at one point.", "threads")
    check_strength(web, force)


def check_strength(web: Web, tension: Floats) -> None:
    ratio = np.abs(tension) / web.breaking_force
    if (threads := _sort_threads(np.flatnonzero(ratio >= 1), -ratio)).size:
        raise InputError(
            f"The targets would break {format_threads(web, threads)}: the first needs "
            f"{abs(tension[threads[0]]):.5g} N and breaks at {web.breaking_force[threads[0]]:.5g} N.",
            "prestress",
        )


def check_deviation(web: Web, tension: Floats, target: Floats) -> None:
    deviation = np.abs(tension - target) / np.where(target > 0, target, np.inf)
    if (threads := _sort_threads(np.flatnonzero(deviation > MAX_DEVIATION), -deviation)).size:
        raise InputError(
            f"The targets are impossible at {format_threads(web, threads)}: the first would have "
            f"{tension[threads[0]]:.4g} N for a target of {target[threads[0]]:.4g} N. {_HINT}",
            "prestress",
        )


def check_equilibrium(web: Web, mapping: ElementMapping, iterate: Iterate, is_converged: bool) -> None:
    problem, threads = iterate.problem, mapping.element_threads

    def format_elements(selection: Mask, keys: Floats, noun: str = "thread") -> str:
        return format_threads(web, threads[_sort_threads(np.flatnonzero(selection), keys)], noun)

    is_too_heavy = iterate.catenaries.is_too_heavy | (iterate.scale >= MAX_SCALE) & (
        problem.weight_per_length > 0
    )
    if is_too_heavy.any():
        raise InputError(
            f"The target of {format_elements(is_too_heavy, -iterate.scale)} "
            "is too low to carry the self-weight. Raise it.",
            "prestress",
        )
    if mapping.members:
        drawn_chords = np.diff(problem.positions[problem.connectivity], axis=1)[:, 0]
        cosine = (drawn_chords * iterate.chords).sum(axis=1) / (problem.drawn_length * iterate.lengths)
        is_standing = web.is_strut[threads] & web.anchors[mapping.connectivity].any(axis=1)
        if (has_fallen := is_standing & (cosine < MIN_STRUT_COSINE)).any():
            raise InputError(
                f"The targets do not balance {format_elements(has_fallen, cosine, 'strut')} near the drawn "
                "direction. Change the targets of the cables at its end, or move its anchor.",
                "prestress",
            )
    if (is_collapsed := iterate.is_collapsed | (iterate.scale < MIN_DENSITY_SCALE)).any():
        raise InputError(
            f"The targets are impossible: {format_elements(is_collapsed, iterate.scale)} would shrink to a "
            f"point. {_HINT}",
            "prestress",
        )
    if not is_converged:
        worst = np.nan_to_num(iterate.imbalance, nan=np.inf)[problem.connectivity].max(axis=1)
        raise SolveError(
            f"Form finding did not converge: a force of {worst.max():.3g} N is unbalanced at "
            f"{format_elements(worst == worst.max(), -worst)}. "
            "Check that the targets there can carry the self-weight and balance each strut."
        )


def _sort_threads(indices: Ints, keys: Floats) -> Ints:
    return indices[np.argsort(keys[indices], kind="stable")]
