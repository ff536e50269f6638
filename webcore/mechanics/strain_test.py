"""The stretch, grip and shear tests."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from webcore.arrays import Floats
from webcore.errors import InputError
from webcore.mechanics.backends.cpu.driver import trace_path
from webcore.mechanics.boundary import build_boundary_conditions
from webcore.mechanics.model import ModelMapping
from webcore.mechanics.problem import FailureProblem, PathRecord
from webcore.mechanics.progressive_failure import build_failure_path
from webcore.mechanics.results import AxisResult, State, StrainResult
from webcore.mechanics.statics import solve_equilibrium
from webcore.mechanics.step_control import build_step_control
from webcore.parallel import TaskProgress, map_parallel
from webcore.parameters.simulation import Simulation
from webcore.progress import Progress, ignore_progress
from webcore.web import Web

STRETCH = Simulation()


class StrainTest:
    """One web's test: a problem per axis for a back end, and the result from their records."""

    def __init__(self, web: Web, simulation: Simulation) -> None:
        if simulation.test == "load":
            raise InputError(
                "The load test has no stress-strain curve. Choose stretch, grip or shear.", "test"
            )
        self.web, self.name = web, simulation.test
        self.stiffness_strain = (
            simulation.stiffness_strain or float(web.get_material_property("breaking_strain").min()) / 4
        )
        if self.stiffness_strain > web.strain_limit:
            raise InputError(
                f"The test ends at a strain of {web.strain_limit:.3g}, before the stiffness is read.",
                "stiffness_strain",
            )
        self.boundaries = build_boundary_conditions(web, simulation.test)
        self.problems: list[FailureProblem] = []
        stops, constrained = (self.stiffness_strain, web.strain_limit), None
        for boundary in self.boundaries:
            if boundary.constrained is not constrained:
                constrained = boundary.constrained
                mapping = ModelMapping.from_web(web, constrained)
                control = build_step_control(web, constrained, simulation.accuracy)
            self.problems.append(FailureProblem(mapping, boundary.displacement_rate, stops, control))

    def build_result(self, records: Sequence[PathRecord], device: Literal["cpu", "cuda"]) -> StrainResult:
        axes, measure = [], self.web.box.measure
        for boundary, problem, record in zip(self.boundaries, self.problems, records, strict=True):
            path = build_failure_path(problem, record, boundary.reference_length)
            stress = path.force * boundary.reference_length / measure
            stiffness = (
                np.interp(self.stiffness_strain, path.travel, stress) - stress[0]
            ) / self.stiffness_strain
            axes.append(AxisResult(boundary.name, path, stress, path.energy / measure, float(stiffness)))
        return StrainResult(self.name, tuple(axes), self.stiffness_strain, device)


def run_strain_test(
    web: Web, simulation: Simulation = STRETCH, progress: Progress = ignore_progress, worker_count: int = 1
) -> StrainResult:
    """Test one web on the CPU."""

    def trace_axis(problem: FailureProblem, report_progress: TaskProgress) -> PathRecord:
        return trace_path(problem, lambda strain: report_progress(strain / web.strain_limit))

    test = StrainTest(web, simulation)
    return test.build_result(
        map_parallel(trace_axis, test.problems, worker_count, "Simulating", progress), "cpu"
    )


def states_along(
    web: Web,
    result: StrainResult,
    axis: int,
    strains: Sequence[float] | Floats,
    progress: Progress = ignore_progress,
) -> list[State]:
    """Solve equilibrium at each of `strains` from the break history. A thread is intact at its break."""
    boundary, path = build_boundary_conditions(web, result.test)[axis], result.axes[axis].tear
    states: list[State] = []
    positions, previous_strain = web.nodes, 0.0
    for strain in strains:
        broken = np.zeros(len(web.threads), dtype=bool)
        broken[path.broken_threads[path.break_travel < strain]] = True
        initial = positions + (strain - previous_strain) * boundary.displacement_rate
        states.append(solve_equilibrium(web, boundary.constrained, initial, broken=broken, progress=progress))
        positions, previous_strain = states[-1].positions, strain
    return states


def state_at(
    web: Web, result: StrainResult, axis: int, strain: float, progress: Progress = ignore_progress
) -> State:
    return states_along(web, result, axis, [strain], progress)[0]
