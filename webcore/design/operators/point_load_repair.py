"""Lower bounds on diameters that keep a design's capacity under a point load."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from webcore.arrays import Floats
from webcore.design.evaluation import CancellationCheck
from webcore.design.initial_design import resolve_violations
from webcore.design.operators.shape_update import repair_positions, widens_opening
from webcore.design.operators.size_update import project_diameters
from webcore.design.point_load import Demand, PointLoadGuard
from webcore.design.space import DesignSpace, DesignVariables
from webcore.errors import InputError

MAX_REPAIR_COUNT = 4
DEMAND_TOLERANCE = 1.005
THINNING_MARGIN = 1.1
"""A thread may shrink only to 1 / this of its target utilisation, since its neighbours shrink too."""
ACTIVE_DEMAND = 0.8
"""After a repair, the load stands only at the positions that govern threads above this demand."""
CLEARANCE_FACTOR, CLEARANCE_ITERATIONS = 1.2, 5
"""Threads are separated for this multiple of their bounds, which leaves a choice of sizes."""


def compute_min_diameters(space: DesignSpace, design: DesignVariables, demand: Floats) -> Floats:
    """Return bounds from the `demand` of each present thread. Absent threads get the median.

    If the bounds exceed the mass budget, thinning loses its margin, and the next sweep checks the result.
    """
    present, web = design.present, space.build_web(design)
    demand = space.max_by_rope(demand, present)
    # A larger thread attracts load: its utilisation falls only with area ** (2 / 3).
    nominal_factor = demand**0.75
    for thinning in (np.sqrt(THINNING_MARGIN * demand), nominal_factor):
        factor = np.where(demand > DEMAND_TOLERANCE, nominal_factor, thinning.clip(max=1))
        required = np.full(len(present), np.median(design.diameter[present] * factor))
        required[present] = design.diameter[present] * factor
        bounds = space.round_up_diameters(required)
        if web.with_diameter(bounds[present]).mass <= space.limits.max_mass:
            break
    return bounds


def apply_min_diameters(space: DesignSpace, design: DesignVariables, bounds: Floats) -> DesignVariables:
    """Set `bounds`, and separate or remove threads that `clearance` would prevent from growing."""
    design = replace(design, min_diameter=bounds)
    if not space.limits.clearance:
        return design
    if "move" in space.limits.edits:
        enlarged = replace(design, min_diameter=CLEARANCE_FACTOR * bounds)
        separated = replace(
            design, nodes=repair_positions(space, enlarged, design.nodes, CLEARANCE_ITERATIONS)[0]
        )
        design = design if widens_opening(space, separated) else separated
    with suppress(InputError):
        return resolve_violations(space, design)
    return design


def repair_point_load(
    space: DesignSpace,
    design: DesignVariables,
    guard: PointLoadGuard,
    mass: float,
    check_cancelled: CancellationCheck,
    *,
    is_exact: bool = False,
    worker_count: int = 1,
) -> tuple[DesignVariables, Demand]:
    """Enlarge overloaded threads at a total of `mass`. With `is_exact`, every check is a full sweep."""
    demand = guard.compute_demand(
        space.build_web(design), check_cancelled, is_exact=is_exact, worker_count=worker_count
    )
    design = replace(design, min_diameter=compute_min_diameters(space, design, demand.ratio))
    positions, predicted_ratio = demand.positions, demand.ratio
    for _ in range(MAX_REPAIR_COUNT):
        if demand.ratio.max() <= DEMAND_TOLERANCE or demand.changes_verdict:
            break
        repaired = apply_min_diameters(space, design, design.min_diameter)
        repaired = project_diameters(space, repaired, design.target_log_diameter, mass)
        web = space.build_web(repaired)
        area_ratio = ((repaired.diameter / design.diameter) ** 2)[design.present]
        is_retained = repaired.present[design.present]
        if ((area_ratio == 1) & is_retained).all() or web.mass > space.limits.max_mass:
            break
        area_ratio, positions, predicted_ratio = (
            values[is_retained] for values in (area_ratio, positions, predicted_ratio)
        )
        is_active = np.maximum(predicted_ratio, predicted_ratio / area_ratio) > ACTIVE_DEMAND
        demand = guard.compute_demand(
            web,
            check_cancelled,
            None if is_exact or not is_active.any() else positions[is_active],
            is_exact=is_exact,
            worker_count=worker_count,
        )
        predicted_ratio = np.where(
            is_active, demand.ratio, np.maximum(demand.ratio, predicted_ratio / area_ratio)
        )
        # Bounds only rise within a repair, so that it cannot oscillate.
        bounds = compute_min_diameters(space, repaired, demand.ratio)
        design = replace(repaired, min_diameter=np.maximum(design.min_diameter, bounds))
    return design, demand
