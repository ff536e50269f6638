"""A simulated design for one balance of strength and toughness: an ascent, then repairs."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from webcore.arrays import Floats
from webcore.design.evaluation import GRIP_SIMULATION, CancellationCheck, Metrics, compute_metrics
from webcore.design.operators.point_load_repair import (
    apply_min_diameters,
    compute_min_diameters,
    repair_point_load,
)
from webcore.design.operators.size_update import project_diameters
from webcore.design.point_load import PointLoadGuard, compute_demand_violation
from webcore.design.quick.ascent import STEP_COUNT, run_ascent
from webcore.design.quick.simulated_design import SimulatedDesign
from webcore.design.space import DesignSpace, DesignVariables
from webcore.mechanics.strain_test import STRETCH
from webcore.parameters.simulation import Simulation

INITIAL_SIMULATION_COUNT = 2
MAX_GRIP_REPAIRS = 8
GRIP_REPAIR_TARGET, MAX_GRIP_STEP, GRIP_GRADIENT_SCALE = 1.15, 0.5, 4.0
"""A repair aims at this multiple of the minimum grip strength. It enlarges a log diameter by at most the
step, and fully only where the reduced area gradient is well above the scale."""


class QuickDesign(NamedTuple):
    design: DesignVariables
    metrics: Metrics
    guard_violation: float
    simulation_count: int
    """Stretch and grip tests, without the two of the initial design."""


@dataclass(frozen=True, eq=False)
class Designer:
    """Holds the initial design's tests, which every balance shares."""

    stretch: SimulatedDesign
    grip: SimulatedDesign
    guard: PointLoadGuard | None

    @classmethod
    def from_design(
        cls,
        space: DesignSpace,
        design: DesignVariables,
        guard: PointLoadGuard | None,
        check_cancelled: CancellationCheck,
        worker_count: int,
    ) -> Self:
        # `design` may be rounded down to a stock size, from which the guard's bounds would be too coarse.
        design = project_diameters(
            space, design, design.target_log_diameter, space.limits.max_mass, is_rounded=False
        )
        if guard:
            demand = guard.compute_demand(space.build_web(design), check_cancelled, worker_count=worker_count)
            design = apply_min_diameters(space, design, compute_min_diameters(space, design, demand.ratio))
        stretch, grip = (
            SimulatedDesign.from_design(space, design, test, check_cancelled, worker_count)
            for test in (STRETCH, GRIP_SIMULATION)
        )
        return cls(stretch, grip, guard)

    def create_design(
        self,
        balance: float,
        min_grip_strength: float,
        rng: np.random.Generator,
        check_cancelled: CancellationCheck,
        worker_count: int,
    ) -> QuickDesign:
        """The design may still violate constraints, which the caller must check."""
        space = self.stretch.space

        def simulate_design(design: DesignVariables, test: Simulation) -> SimulatedDesign:
            return SimulatedDesign.from_design(space, design, test, check_cancelled, worker_count)

        design = run_ascent(self.stretch, balance, self.guard, rng, check_cancelled, worker_count)
        design, guard_violation = self._round_design(
            design, design.target_log_diameter, check_cancelled, worker_count
        )
        grip, repair_count = simulate_design(design, GRIP_SIMULATION), 0
        while 0 < grip.result.strength < min_grip_strength and repair_count < MAX_GRIP_REPAIRS:
            step = min(np.log(GRIP_REPAIR_TARGET * min_grip_strength / grip.result.strength), MAX_GRIP_STEP)
            gradient = grip.compute_gradient("strength", rng, check_cancelled, worker_count).area
            target = design.target_log_diameter + step * np.tanh(gradient.clip(min=0) / GRIP_GRADIENT_SCALE)
            repaired, violation = self._round_design(design, target, check_cancelled, worker_count)
            if np.array_equal(repaired.diameter, design.diameter):
                break
            design, guard_violation = repaired, violation
            grip, repair_count = simulate_design(design, GRIP_SIMULATION), repair_count + 1
        stretch = simulate_design(design, STRETCH)
        metrics = compute_metrics(stretch.web, stretch.result) | {"grip_strength": grip.result.strength}
        return QuickDesign(design, metrics, guard_violation, STEP_COUNT + 1 + repair_count)

    def _round_design(
        self, design: DesignVariables, target: Floats, check_cancelled: CancellationCheck, worker_count: int
    ) -> tuple[DesignVariables, float]:
        """Return the design in its final diameters, and its violation of the point-load guard."""
        space, mass = self.stretch.space, self.stretch.space.limits.max_mass
        design = project_diameters(space, design, target, mass)
        if self.guard is None:
            return design, 0.0
        repair_design = partial(repair_point_load, is_exact=True, worker_count=worker_count)
        design, demand = repair_design(space, design, self.guard, mass, check_cancelled)
        if space.build_web(design).mass > mass:
            # The sweep has replaced the initial design's bounds, which were too heavy.
            design = project_diameters(space, design, target, mass)
            design, demand = repair_design(space, design, self.guard, mass, check_cancelled)
        return design, compute_demand_violation(demand)
