"""Runs any of the four tests, and reports it."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from webcore.devices import Device, SimulatorDevice
from webcore.errors import InputError
from webcore.mechanics.results import AxisResult, StrainResult, compute_ductility
from webcore.operations.schemas.simulation import (
    AxisMetrics,
    Conditions,
    InspectionResult,
    SimulationDetails,
    StrainSummary,
    Summary,
)
from webcore.parallel import TaskProgress, map_parallel
from webcore.parameters.simulation import Inspection, LoadCase, MovingLoad, Simulation
from webcore.progress import Progress, ignore_progress
from webcore.web import Web

if TYPE_CHECKING:
    from webcore.mechanics.loading.results import LoadResult

STRETCH = Simulation()


@dataclass(frozen=True, eq=False)
class SimulationResult:
    web: Web
    result: StrainResult | LoadResult
    summary: Summary

    def compute_details(self, progress: Progress = ignore_progress) -> SimulationDetails:
        """Curves, breaks, tensions, reactions and weak points."""
        from webcore.operations.simulation_details import build_details

        return build_details(self.web, self.result, progress)


def simulate(
    web: Web,
    simulation: Simulation = STRETCH,
    progress: Progress = ignore_progress,
    worker_count: int = 1,
    *,
    device: Device = "auto",
) -> SimulationResult:
    """Of the load test, only the positions of a moving load can run on the GPU."""
    from webcore.mechanics.batch import select_device

    selected_device = select_device(device)
    if selected_device == "cuda" and simulation.test != "load":
        return _simulate_on_cuda([web], simulation, progress, worker_count)[0]
    return SimulationResult(web, *_simulate_web(web, simulation, progress, worker_count, selected_device))


def simulate_many(
    webs: Sequence[Web],
    simulation: Simulation = STRETCH,
    progress: Progress = ignore_progress,
    worker_count: int | None = None,
    *,
    device: Device = "auto",
) -> list[SimulationResult]:
    """Simulate `webs` in parallel, by default on every core. `summary.device` says where each one ran.

    With more workers than webs, each web's axes run in parallel too.
    """
    from webcore.mechanics.batch import estimate_cpu_seconds, select_device

    if worker_count is None:
        worker_count = os.cpu_count() or 1
    if worker_count < 1:
        raise InputError(f"worker_count must be at least 1, not {worker_count}.", "worker_count")
    if not webs:
        return []
    selected_device = select_device(device)
    if selected_device == "cuda" and simulation.test != "load":
        return _simulate_on_cuda(webs, simulation, progress, worker_count)
    # Worker processes load the kernels from the cache that this call fills.
    _compile_solver(simulation, progress, has_struts=any(web.has_struts for web in webs))
    outputs = map_parallel(
        partial(_run_task, simulation, max(worker_count // len(webs), 1), selected_device),
        webs,
        worker_count,
        "Simulating",
        progress,
        estimated_seconds=estimate_cpu_seconds(webs, simulation) if selected_device == "cpu" else 0,
    )
    return [SimulationResult(web, *output) for web, output in zip(webs, outputs, strict=True)]


def _simulate_web(
    web: Web, simulation: Simulation, progress: Progress, worker_count: int, load_device: SimulatorDevice
) -> tuple[StrainResult | LoadResult, Summary]:
    _compile_solver(simulation, progress, has_struts=web.has_struts)
    if simulation.test == "load":
        from webcore.mechanics.load_test import run_load_test
        from webcore.operations.load_summary import build_load_summary

        start_time = time.perf_counter()
        load_result = run_load_test(web, simulation, progress, worker_count, device=load_device)
        common_fields = _build_common_fields(
            web, simulation, time.perf_counter() - start_time, load_result.device
        )
        return load_result, build_load_summary(web, simulation, load_result, common_fields)

    from webcore.mechanics.strain_test import run_strain_test

    start_time = time.perf_counter()
    result = run_strain_test(web, simulation, progress, worker_count)
    return result, _build_strain_summary(web, simulation, result, time.perf_counter() - start_time)


def _run_task(
    simulation: Simulation,
    worker_count: int,
    load_device: SimulatorDevice,
    web: Web,
    report_progress: TaskProgress,
) -> tuple[StrainResult | LoadResult, Summary]:
    return _simulate_web(
        web,
        simulation,
        lambda _, done, total: report_progress(done / (total or 1)),
        worker_count,
        load_device,
    )


def _simulate_on_cuda(
    webs: Sequence[Web], simulation: Simulation, progress: Progress, worker_count: int
) -> list[SimulationResult]:
    from webcore.mechanics.batch import run_strain_tests

    _compile_solver(simulation, progress)
    start_time = time.perf_counter()
    results = run_strain_tests(webs, simulation, device="cuda", worker_count=worker_count, progress=progress)
    seconds = (time.perf_counter() - start_time) / len(webs)
    return [
        SimulationResult(web, result, _build_strain_summary(web, simulation, result, seconds))
        for web, result in zip(webs, results, strict=True)
    ]


def inspect_state(
    web: Web,
    inspection: Inspection,
    progress: Progress = ignore_progress,
    worker_count: int = 1,
    *,
    simulate_web: Callable[[Web, Simulation, Progress, int], SimulationResult] = simulate,
) -> InspectionResult:
    """Return the state at `inspection.strain`. Pass a cached `simulate_web` to reuse simulations."""
    from webcore.operations.simulation_details import build_inspection

    result = simulate_web(web, Simulation(test=inspection.test), progress, worker_count).result
    assert isinstance(result, StrainResult)
    return build_inspection(web, result, inspection, progress)


def warm_up(progress: Progress = ignore_progress) -> None:
    """Load or compile the solver kernels ahead of the first simulation."""
    from webcore.mechanics.warmup import compile_state_solver

    compile_state_solver(progress)
    _compile_solver(Simulation(test="load", cases=(LoadCase(moving=MovingLoad(force=1)),)), progress)


def _compile_solver(simulation: Simulation, progress: Progress, *, has_struts: bool = False) -> None:
    if simulation.test == "load":
        from webcore.mechanics.loading.warmup import compile_load_solver

        has_moving_load = any(case.moving for case in simulation.cases)
        has_footprint = any(
            load and load.footprint for case in simulation.cases for load in (*case.points, case.moving)
        )
        compile_load_solver(
            progress, has_moving_load=has_moving_load, has_footprint=has_footprint, has_struts=has_struts
        )
    else:
        from webcore.mechanics.warmup import compile_kernels

        compile_kernels(progress)


def build_conditions(web: Web) -> Conditions:
    return Conditions(
        material=", ".join(web.materials[index].name for index in np.flatnonzero(np.bincount(web.material))),
        diameter=(web.diameter.min(), web.diameter.max()),
        anchor_rule=web.anchor_rule,
        anchors=int(web.anchors.sum()),
        mass=web.mass,
    )


def _build_common_fields(
    web: Web, simulation: Simulation, seconds: float, device: SimulatorDevice
) -> dict[str, Any]:
    return dict(build_conditions(web), accuracy=simulation.accuracy, seconds=seconds, device=device)


def _build_strain_summary(
    web: Web, simulation: Simulation, result: StrainResult, seconds: float
) -> StrainSummary:
    axes = {axis.name: _build_axis_metrics(axis) for axis in result.axes}
    means: dict[str, Any] = {
        name: sum(getattr(axis, name) for axis in axes.values()) / len(axes)
        for name in ("peak_force", "energy", "force_at_limit")
    }
    unloaded_axes = [name for name, axis in axes.items() if axis.strength == 0]
    notes = []
    if unloaded_axes:
        reason = _explain_zero_strength(web, result)
        notes.append(f"The web carries no load along {', '.join(unloaded_axes)}: {reason}.")
    stress_unit = web.box.strength_unit
    return StrainSummary(
        test=result.test,
        strength=result.strength,
        toughness=result.toughness,
        ductility=result.ductility,
        stiffness=result.stiffness,
        stiffness_strain=result.stiffness_strain,
        strain_limit=web.strain_limit,
        axes=axes,
        units={
            "strength": stress_unit,
            "toughness": web.box.toughness_unit,
            "ductility": "1",
            "stiffness": stress_unit,
            "peak_force": "N",
            "energy": "J",
            "force_at_limit": "N",
            "mass": "kg",
            "diameter": "m",
        },
        notes=tuple(notes),
        **means,
        **_build_common_fields(web, simulation, seconds, result.device),
    )


def _build_axis_metrics(axis: AxisResult) -> AxisMetrics:
    return AxisMetrics(
        strength=axis.strength,
        toughness=axis.toughness,
        ductility=compute_ductility(axis.strength, axis.toughness),
        stiffness=axis.stiffness,
        peak_force=axis.tear.peak_force,
        energy=axis.tear.energy,
        strain_at_peak=axis.tear.travel_at_peak,
        force_at_limit=axis.tear.force[-1],
        breaks=len(axis.tear.broken_threads),
    )


def _explain_zero_strength(web: Web, result: StrainResult) -> str:
    if result.test == "grip":
        return "no path of threads between the two end faces comes taut"
    if np.bincount(web.label_connected_components()[web.anchors]).max() < 2:
        return "no path of threads joins two anchors"
    return f"no path between its anchors comes taut by a strain of {web.strain_limit:.3g}"
