"""One load case of a web with struts: its envelope, its stability and the margin of that."""

from typing import NamedTuple

import numpy as np

from webcore.arrays import Floats
from webcore.mechanics.loading.envelope import EnvelopeBuilder
from webcore.mechanics.loading.moving_load import MovingLoad, MovingLoadSweep
from webcore.mechanics.loading.results import StructuralChange, StrutForces, ThreadPoint
from webcore.mechanics.loading.solver import MAX_LOAD_RATIO
from webcore.mechanics.loading.struts.envelope import StrutExtremes, StrutSampler, UnstablePositionError
from webcore.mechanics.loading.struts.sections import StrutCapacity
from webcore.mechanics.loading.struts.solver import StrutSolver
from webcore.mechanics.loading.struts.stability import Instability, find_stability_limit, solve_stable
from webcore.progress import Progress
from webcore.web import Web
from webcore.web.struts import format_threads

MAX_MARGIN_POSITIONS = 16
"""Of a moving load: besides the governing one, those that compress a strut most."""


class StrutCase(NamedTuple):
    governing_position: ThreadPoint | None
    forces: StrutForces
    change: StructuralChange | None


def solve_strut_case(
    solver: StrutSolver,
    envelope: EnvelopeBuilder,
    moving: MovingLoad | None,
    joint_efficiency: Floats,
    progress: Progress,
    worker_count: int,
) -> StrutCase:
    """Fill `envelope` for the loads that `solver` has, and leave that at the governing equilibrium."""
    web, threads = solver.web, solver.members.threads
    capacity = joint_efficiency * web.breaking_force
    extremes, governing = StrutExtremes(StrutCapacity(web, threads, joint_efficiency[threads])), None
    instability = solve_stable(solver, progress)
    if moving and not instability:
        sampler = StrutSampler(solver, envelope.probes, moving.force, moving.footprint, extremes)
        try:
            MovingLoadSweep(solver, envelope, moving, progress, worker_count, sampler).add_all_positions()
            governing = envelope.find_governing_position(capacity)[1]
        except UnstablePositionError as error:
            governing, instability = error.point, error.instability
        solver.move_load(governing.thread, governing.parameter, moving.force, moving.footprint)
        # An interrupted sweep has an incomplete envelope, even if this solve from another start is stable.
        instability = solve_stable(solver, progress) or instability
    envelope.record_equilibrium(solver)
    envelope.values[threads] = np.maximum(envelope.values[threads], extremes.record_equilibrium(solver))
    if governing:
        is_unset = envelope.load_threads < 0
        envelope.load_threads[is_unset], envelope.load_parameters[is_unset] = (
            governing.thread,
            governing.parameter,
        )
    limit = instability
    if not instability and (utilisation := float((envelope.values[: len(capacity)] / capacity).max())) > 0:
        limit = _find_least_limit(solver, extremes, 1 / utilisation, progress)
    forces = StrutForces(
        threads,
        extremes.min_force,
        extremes.max_force,
        extremes.moment,
        extremes.capacity.tension,
        np.minimum(extremes.capacity.strength, extremes.capacity.buckling_load),
        extremes.capacity.buckling_load,
        limit.load_factor if limit else np.inf,
    )
    return StrutCase(governing, forces, describe_instability(web, instability) if instability else None)


def _find_least_limit(
    solver: StrutSolver, extremes: StrutExtremes, max_factor: float, progress: Progress
) -> Instability | None:
    total_load = solver.total_load
    if not total_load:
        return None
    max_factor = min(max_factor, 0.5 * MAX_LOAD_RATIO * solver.breaking_force.sum() / total_load)
    least = find_stability_limit(solver, max_factor, progress)
    if solver.moving is None:
        return least
    order = np.argsort(extremes.min_force, kind="stable")
    order = order[extremes.min_force[order] < 0]
    positions = dict.fromkeys(
        zip(extremes.min_force_threads[order], extremes.min_force_parameters[order], strict=True)
    )
    force, footprint = solver.moving.force, solver.moving.footprint
    solver = solver.clone()
    for thread, parameter in list(positions)[:MAX_MARGIN_POSITIONS]:
        solver.move_load(thread, parameter, force, footprint)
        limit = solve_stable(solver, progress, subdivide=False)
        least = (
            limit
            or find_stability_limit(solver, least.load_factor if least else max_factor, progress)
            or least
        )
    return least


def describe_instability(
    web: Web, instability: Instability, *, is_unloaded: bool = False
) -> StructuralChange:
    condition = f"beyond {instability.load_factor:.1%} of the load" if instability.load_factor else "as drawn"
    if is_unloaded:
        condition = "under its own weight, without the applied loads"
    return StructuralChange(
        "unstable",
        instability.threads,
        f"The web is unstable {condition}: it topples or snaps through at "
        f"{format_threads(web, instability.threads, 'strut')}. A strut's ends are pins, "
        "so hold each in every direction with anchors, prestressed cables or other struts.",
    )
