"""A design with its test result, and its dimensionless gradients."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from webcore.arrays import Floats
from webcore.design.evaluation import CancellationCheck
from webcore.design.space import DesignSpace, DesignVariables
from webcore.design.strategies.gradient_step import compute_reduced_gradients
from webcore.mechanics.results import StrainResult
from webcore.mechanics.sensitivity import compute_sensitivity
from webcore.mechanics.smooth_strength import compute_smooth_sensitivity
from webcore.mechanics.strain_test import run_strain_test
from webcore.parameters.simulation import Simulation
from webcore.web import Web


class Gradient(NamedTuple):
    """Of a log objective, net of the mass multiplier."""

    area: Floats
    """Per ground-structure thread: by log area per unit mass, over the mass multiplier, minus 1."""
    position: Floats
    """(node_count, 3): by position over the median thread length, times the thread count."""

    def interpolate_toward(self, other: Gradient, fraction: float) -> Gradient:
        return Gradient(*(start + fraction * (end - start) for start, end in zip(self, other, strict=True)))


@dataclass(frozen=True, eq=False)
class SimulatedDesign:
    space: DesignSpace
    design: DesignVariables
    web: Web
    result: StrainResult

    @classmethod
    def from_design(
        cls,
        space: DesignSpace,
        design: DesignVariables,
        simulation: Simulation,
        check_cancelled: CancellationCheck = lambda: None,
        worker_count: int = 1,
        max_strain: float = np.inf,
    ) -> Self:
        web = space.build_web(design)
        web = replace(web, strain_limit=min(web.strain_limit, max_strain))
        return cls(
            space, design, web, run_strain_test(web, simulation, lambda *_: check_cancelled(), worker_count)
        )

    def compute_gradient(
        self,
        metric: str,
        rng: np.random.Generator,
        check_cancelled: CancellationCheck = lambda: None,
        worker_count: int = 1,
    ) -> Gradient:
        web, weights = self.web, {metric: 1.0}
        return self._reduce_derivatives(
            compute_sensitivity(web, web, self.result, weights, rng, check_cancelled, worker_count)
        )

    def compute_smooth_gradient(self, check_cancelled: CancellationCheck) -> Gradient:
        return self._reduce_derivatives(compute_smooth_sensitivity(self.web, self.result, check_cancelled))

    def _reduce_derivatives(self, derivatives: Floats) -> Gradient:
        web, limits = self.web, self.space.limits
        area, position, _ = compute_reduced_gradients(self.space, self.design, web, derivatives)
        scale = float(np.median(limits.original.chord)) * len(web.threads)
        return Gradient(area, scale * position * ~limits.fixed_nodes[:, None])
