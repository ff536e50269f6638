"""Form finding: the shape in which cables have their target forces, and the rest lengths that hold it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from webcore.arrays import Floats, Mask
from webcore.errors import InputError
from webcore.geometry.topology import find_dangling_threads
from webcore.mechanics.forming.checks import check_deviation, check_equilibrium, check_strength, check_targets
from webcore.mechanics.forming.mapping import ElementMapping, compute_compliance
from webcore.mechanics.forming.newton import Iterate, NewtonSolver
from webcore.mechanics.forming.spacing import solve_with_spacing
from webcore.mechanics.loading.connectivity import find_attached_threads
from webcore.progress import Progress, ignore_progress
from webcore.units import GRAVITY
from webcore.web import Web
from webcore.web.anchors import require_anchors


@dataclass(frozen=True, eq=False)
class Form:
    """An equilibrium. Arrays are SI and keep the web's numbering."""

    web: Web
    """With the new node positions and rest lengths."""
    tension: Floats
    """(thread_count,), N: the peak along each thread, negative for a strut in compression."""
    target: Floats
    """(thread_count,), N: each cable's target force, or its force density times its chord; otherwise 0."""
    is_stressed: Mask
    """(thread_count,): false for loose ends and unanchored parts, which keep their shape."""
    residual: float
    """N: the largest unbalanced force on a free node."""
    iteration_count: int

    @property
    def deviation(self) -> Floats:
        """(thread_count,): tension / target - 1, or 0 without a target."""
        return np.divide(self.tension, self.target, out=np.ones_like(self.target), where=self.target > 0) - 1


def solve_form(
    web: Web,
    force: ArrayLike = 0.0,
    force_density: ArrayLike = 0.0,
    *,
    self_weight: bool = True,
    progress: Progress = ignore_progress,
) -> Form:
    """Each target is one value or one for each thread. `force`, in N, applies where it is positive, and
    `force_density`, in N/m, elsewhere. Struts keep their length. An impossible target raises `InputError`.
    """
    require_anchors(web)
    if web.assumed:
        missing = sorted(web.assumed)
        raise InputError(f"Form finding needs the threads' {' and '.join(missing)} to be stated.", missing[0])
    is_attached = find_attached_threads(web, np.ones(len(web.threads), dtype=bool))
    is_stressed = is_attached & ~find_dangling_threads(web.threads, web.anchors)
    is_cable = is_stressed & ~web.is_strut
    force = np.where(is_cable & (np.asarray(force) > 0), force, 0.0)
    density = np.where(is_cable & (force == 0), force_density, 0.0)
    check_targets(web, is_cable, force, density)
    weight_per_length = (
        GRAVITY * web.get_material_property("density") * web.area * (is_attached & self_weight)
    )
    mapping = ElementMapping(web, is_stressed, has_forces=bool(force.any()))
    problem = mapping.build_problem(force, density, weight_per_length)
    solver = NewtonSolver(problem, progress)
    iterate, is_converged = solve_with_spacing(solver, web.curve[mapping.element_threads])
    check_equilibrium(web, mapping, iterate, is_converged)
    if self_weight:
        # Repeat the catenaries with the material's secant at each cable's own middle tension.
        compliance = compute_compliance(web, mapping.to_threads(iterate.catenaries.middle_tension))
        problem = replace(problem, compliance=compliance[mapping.element_threads])
        iterate = Iterate(problem, iterate.spacing, iterate.positions, iterate.strut_force)
    middle, tension = mapping.compute_tensions(iterate, weight_per_length)
    check_strength(web, tension)
    chord = mapping.to_threads(iterate.lengths)
    rest_length = np.where(is_cable, chord, web.chord) / (1 + middle * compute_compliance(web, middle))
    if self_weight:
        rest_length = np.where(is_cable, mapping.to_threads(iterate.catenaries.rest_length), rest_length)
    formed_web = replace(
        web,
        nodes=mapping.place_nodes(iterate.positions),
        rest_length=np.where(is_stressed, rest_length, web.rest_length),
    )
    target = force + density * chord
    check_deviation(web, tension, target)
    return Form(
        formed_web, tension, target, is_stressed, float(iterate.imbalance.max()), solver.iteration_count
    )
