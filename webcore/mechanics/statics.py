"""Static equilibrium of a web under prescribed positions and nodal loads."""

import numpy as np

from webcore.arrays import Floats, Mask
from webcore.errors import ConvergenceError
from webcore.mechanics.backends.cpu.assembly import compute_strain_energy
from webcore.mechanics.backends.cpu.lbfgs import THREAD_UPDATES_PER_CALL, minimize_energy
from webcore.mechanics.backends.cpu.workspace import EVALUATIONS, allocate_workspace
from webcore.mechanics.constitutive import compute_tension
from webcore.mechanics.model import ModelMapping
from webcore.mechanics.results import State
from webcore.mechanics.step_control import MAX_EVALUATIONS
from webcore.progress import Progress, ignore_progress
from webcore.web import Web, require_no_struts


def solve_equilibrium(
    web: Web,
    constrained: Mask,
    positions: Floats,
    *,
    loads: Floats | None = None,
    broken: Mask | None = None,
    tolerance: float | None = None,
    progress: Progress = ignore_progress,
) -> State:
    """Solve from `positions`, where the constrained nodes remain. No further thread breaks.

    `tolerance` is the maximum residual at a free node in N; by default 1e-5 of the largest breaking force.
    """
    require_no_struts(web, "The strain tests' solver")
    mapping = ModelMapping.from_web(web, constrained)
    model = mapping.build_model(positions, loads=loads, broken=broken)
    workspace, force_scale = allocate_workspace(model), mapping.force_scale
    scaled_tolerance = (1e-5 * force_scale if tolerance is None else tolerance) / force_scale
    iterations_per_call = max(THREAD_UPDATES_PER_CALL // (len(web.threads) + 100), 25)
    while not minimize_energy(model, workspace, scaled_tolerance, iterations_per_call):
        if workspace.counters[EVALUATIONS] > MAX_EVALUATIONS or not np.isfinite(model.positions).all():
            raise ConvergenceError.from_iteration_count(int(workspace.counters[EVALUATIONS]))
        progress("Solving equilibrium", 0, 0)
    is_broken = model.breaking_force == 0
    strain = workspace.normalized_strain[: len(web.threads)] * model.breaking_strain
    strain = np.where(is_broken, 0.0, strain).astype(np.float64)
    reactions = mapping.unpack_vectors(workspace.gradient) * force_scale - (0 if loads is None else loads)
    return State(
        positions=mapping.unpack_vectors(model.positions) * mapping.length_scale + web.box.origin,
        tension=compute_tension(web, strain),
        strain=strain,
        broken=is_broken,
        reactions=reactions * constrained[:, None],
        energy=compute_strain_energy(model, workspace) * force_scale * mapping.length_scale,
    )
