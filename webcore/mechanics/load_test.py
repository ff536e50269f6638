"""The load test: anchors are fixed, and loads act on continuous threads."""

from dataclasses import replace

import numpy as np

from webcore.arrays import Floats
from webcore.devices import SimulatorDevice
from webcore.errors import InputError
from webcore.geometry.topology import find_dangling_threads
from webcore.mechanics.loading import structural_change
from webcore.mechanics.loading.connectivity import find_attached_threads
from webcore.mechanics.loading.envelope import EnvelopeBuilder
from webcore.mechanics.loading.least_tension import find_slack_threads
from webcore.mechanics.loading.loads import (
    Loads,
    add_area_load,
    add_point_load,
    clip_threads,
    find_load_positions,
    normalize_direction,
    resolve_footprint,
)
from webcore.mechanics.loading.moving_load import MovingLoad, MovingLoadSweep
from webcore.mechanics.loading.pushover import Pushover
from webcore.mechanics.loading.results import (
    CaseResult,
    FirstBreak,
    LoadResult,
    StructuralChange,
    ThreadPoint,
)
from webcore.mechanics.loading.screening import SweepDetail, restrict_to_critical_threads
from webcore.mechanics.loading.solver import LoadSolver
from webcore.mechanics.loading.struts.load_case import describe_instability, solve_strut_case
from webcore.mechanics.loading.struts.solver import StrutSolver
from webcore.mechanics.loading.struts.stability import solve_stable
from webcore.mechanics.loading.sweep import Probes
from webcore.mechanics.loading.weakest_position import WeakestPositionSearch
from webcore.mechanics.results import FailurePath
from webcore.mechanics.solvers.blocks import to_vector
from webcore.parameters.simulation import DOWN, LoadCase, Simulation
from webcore.progress import Progress, ignore_progress
from webcore.web import Web, require_no_struts
from webcore.web.anchors import require_anchors


def run_load_test(
    web: Web,
    simulation: Simulation,
    progress: Progress = ignore_progress,
    worker_count: int = 1,
    moving_positions: Floats | None = None,
    device: SimulatorDevice = "cpu",
    *,
    detail: SweepDetail = "full",
    stops_at_first_break: bool = False,
) -> LoadResult:
    """With `moving_positions`, (count, 3) in m, a moving load stands only at or nearest to those points.

    With `stops_at_first_break`, the curve of a push ends there.
    """
    require_anchors(web)
    if web.assumed:
        missing = sorted(web.assumed)
        raise InputError(
            f"The load test needs the threads' {' and '.join(missing)} to be stated.", missing[0]
        )
    if simulation.push_to_failure:
        require_no_struts(web, "The push to failure")
    test = _LoadTest(web, simulation, progress, worker_count, moving_positions, device, detail)
    cases = simulation.expand_cases() or (LoadCase(name="self-weight"),)
    results = tuple(test.run_case(case) for case in cases)
    push, first_break = None, None
    if simulation.push_to_failure:
        push, first_break = test.push_to_failure(cases[0], results[0], stops_at_first_break)
    return LoadResult(
        cases=results,
        simulation=simulation,
        thread_joint_efficiency=test.joint_efficiency,
        utilisation=np.array([case.utilisation for case in results], np.float64).max(axis=0),
        push=push,
        first_break=first_break,
        unattached=~test.attached,
        notes=test.notes,
        device="cuda" if test.has_used_gpu else "cpu",
    )


def _resolve_joint_efficiency(web: Web, simulation: Simulation) -> Floats:
    values, curve_count = simulation.curve_joint_efficiency, int(web.curve.max()) + 1
    if 0 < len(values) < curve_count:
        raise InputError(
            f"Give one joint efficiency for each of the {curve_count:,} curves, not {len(values):,}.",
            "curve_joint_efficiency",
        )
    by_thread = np.array(values)[web.curve] if values else np.zeros(len(web.threads))
    return np.where(by_thread > 0, by_thread, simulation.joint_efficiency)


class _LoadTest:
    """What the cases of one test share."""

    def __init__(
        self,
        web: Web,
        simulation: Simulation,
        progress: Progress,
        worker_count: int,
        moving_positions: Floats | None,
        device: SimulatorDevice,
        detail: SweepDetail,
    ) -> None:
        self.moving_positions, self.detail = moving_positions, detail
        self.device, self.has_used_gpu = device, False
        self.web, self.simulation, self.progress, self.worker_count = web, simulation, progress, worker_count
        self.attached = find_attached_threads(web, np.ones(len(web.threads), dtype=bool))
        if not self.attached.any():
            raise InputError("No anchor is on a thread, so the web would fall.", "anchors")
        self.structural = self.attached & (web.is_strut | ~find_dangling_threads(web.threads, web.anchors))
        self.joint_efficiency = _resolve_joint_efficiency(web, simulation)
        self.capacity = self.joint_efficiency * web.breaking_force
        self.self_weight = Loads.from_weight(web, self.attached & simulation.self_weight)
        solver_type = StrutSolver if (web.is_strut & self.attached).any() else LoadSolver
        self.solver = solver_type(web, self.attached, simulation.accuracy)
        self.notes: tuple[str, ...] = ()
        self.unloaded_change = self._check_unloaded_state()

    def run_case(self, case: LoadCase) -> CaseResult:
        web, solver = self.web, self.solver
        loads, load_points = self._build_loads(case)
        moving = self._build_moving_load(case)
        moving_force = moving.force if moving else np.zeros(3)
        applied = loads.applied_resultant + moving_force
        direction = normalize_direction(tuple(applied) if applied.any() else DOWN)
        is_loaded = (np.bincount(loads.piece_thread, minlength=len(web.threads)) > 0) & self.attached
        is_loaded[[point.thread for point in load_points]] = True
        probes = Probes(solver.node_index[web.anchors], to_vector(direction), self.structural | is_loaded)
        envelope = EnvelopeBuilder(web, probes)
        solver.set_loads(loads, float(np.linalg.norm(moving_force)))
        resultant = applied - [0, 0, loads.weight.sum()]
        if isinstance(solver, StrutSolver):
            governing, struts, instability = solve_strut_case(
                solver, envelope, moving, self.joint_efficiency, self.progress, self.worker_count
            )
        else:
            governing, struts, instability = self._solve_cable_case(envelope, moving), None, None
        state, utilisation = solver.build_state(), envelope.values[: len(web.threads)] / self.capacity
        min_force, max_force = envelope.min_tension, envelope.values[: len(web.threads)].copy()
        is_slack = find_slack_threads(solver, min_force, max_force, float(np.linalg.norm(moving_force)))
        if struts:
            min_force[struts.threads], max_force[struts.threads] = struts.min_force, struts.max_force
            envelope.values[struts.threads] = struts.governing_force
        changes = [instability or self._check_inversion(state.positions, resultant), self.unloaded_change]
        if self.unloaded_change and self.unloaded_change.kind == "unstable":
            changes = [instability or self.unloaded_change]
        return CaseResult(
            name=case.name,
            state=state,
            trace_shapes=solver.build_tracer().trace_shapes,
            resultant=resultant,
            load_points=load_points,
            governing_position=governing,
            envelope=envelope.build(),
            utilisation=utilisation,
            min_force=min_force,
            max_force=max_force,
            is_slack=is_slack & probes.sag_threads,
            self_weight=float(loads.weight.sum()),
            changes=tuple(filter(None, changes)),
            struts=struts,
        )

    def push_to_failure(
        self, case: LoadCase, result: CaseResult, stops_at_first_break: bool
    ) -> tuple[FailurePath, FirstBreak]:
        """Push the case's loads together, a moving load where it breaks the web with the least energy."""
        loads, moving = self._build_loads(case)[0], self._build_moving_load(case)
        pushover = Pushover(self.web, self.attached, self.capacity, self.simulation.accuracy, self.progress)
        least_load, point, least_load_point = np.inf, None, None
        if moving and result.governing_position:
            probes = Probes(self.solver.node_index[self.web.anchors], DOWN, self.structural)
            search = WeakestPositionSearch(
                self.solver,
                EnvelopeBuilder(self.web, probes),
                loads,
                moving,
                pushover,
                self.progress,
                self.worker_count,
            )
            least_load, least_load_point = search.find_least_load(result.governing_position)
            loads, point = search.find_least_energy(least_load, least_load_point)
        path, load, energy = pushover.trace_path(loads, stops_at_first_break=stops_at_first_break)
        if load < least_load:
            least_load, least_load_point = load, point
        deflection, thread = float(path.break_travel[0]), int(path.broken_threads[0])
        return path, FirstBreak(float(least_load), energy, deflection, thread, point, least_load_point)

    def _solve_cable_case(self, envelope: EnvelopeBuilder, moving: MovingLoad | None) -> ThreadPoint | None:
        """Fill `envelope`, and leave the solver at the governing position, which is returned."""
        solver, governing = self.solver, None
        solver.solve(self.progress)
        if moving:
            if self.detail == "extremes":
                moving = moving._replace(capacity=self.capacity)
            if self.detail != "full" and solver.accuracy == "converged" and not moving.positions:
                screening_solver = solver.clone()
                screening_solver.accuracy = "default"
                self._sweep_load(screening_solver, envelope, moving)
                moving = restrict_to_critical_threads(moving, envelope, self.capacity)
            self._sweep_load(solver, envelope, moving)
            governing = envelope.find_governing_position(self.capacity)[1]
            for position in envelope.generate_sag_positions():
                self.progress("Moving the load", 0, 0)
                solver.move_load(position.thread, position.parameter, moving.force, moving.footprint)
                solver.solve(self.progress)
                envelope.record_equilibrium(solver)
            solver.move_load(governing.thread, governing.parameter, moving.force, moving.footprint)
            solver.solve(self.progress)
        envelope.record_equilibrium(solver)
        return governing

    def _sweep_load(self, solver: LoadSolver, envelope: EnvelopeBuilder, moving: MovingLoad) -> None:
        sweep = MovingLoadSweep(
            solver, envelope, moving, self.progress, self.worker_count, device=self.device
        )
        sweep.add_all_positions()
        self.has_used_gpu |= sweep.sampler.has_used_gpu

    def _build_moving_load(self, case: LoadCase) -> MovingLoad | None:
        if not case.moving:
            return None
        web, points = self.web, self.moving_positions
        threads, ranges = clip_threads(web, case.moving.region, self.attached)
        positions = None if points is None else find_load_positions(web, points, threads, ranges)
        force = case.moving.force * normalize_direction(case.moving.direction)
        return MovingLoad(force, resolve_footprint(web, case.moving.footprint), threads, ranges, positions)

    def _build_loads(self, case: LoadCase) -> tuple[Loads, tuple[ThreadPoint, ...]]:
        """The case's fixed loads with the self-weight, and where its point loads act."""
        loads = replace(self.self_weight, weight=case.self_weight_factor * self.self_weight.weight)
        points = []
        for point_load in case.points:
            loads, point = add_point_load(self.web, loads, point_load, self.attached)
            points.append(point)
        for area_load in case.areas:
            if not area_load.normal:
                loads = add_area_load(self.web, loads, area_load, self.attached)
        if case.has_normal_pressure:
            from webcore.mechanics.loading.pressure import PressureSurface, resolve_pressures

            surfaces = [PressureSurface(self.web, load, self.attached) for load in case.areas if load.normal]
            loads = resolve_pressures(self.solver, loads, surfaces, self.progress)
        return loads, tuple(points)

    def _check_unloaded_state(self) -> StructuralChange | None:
        """The web must stand, and keep its prestress, before any load is applied."""
        web, solver = self.web, self.solver
        prestressed = structural_change.find_prestressed_threads(
            web, solver.prestress, self.structural & ~web.is_strut
        )
        checks_prestress = prestressed.any() and not structural_change.is_prestress_balanced(
            web, solver.prestress, prestressed
        )
        has_loads = bool(self.simulation.cases)
        checks_stability = isinstance(solver, StrutSolver) and self.simulation.self_weight and has_loads
        if not (checks_prestress or checks_stability):
            return None
        solver.set_loads(self.self_weight)
        if not isinstance(solver, StrutSolver):
            solver.solve(self.progress, subdivide=False)
        elif instability := solve_stable(solver, self.progress, subdivide=checks_stability):
            return describe_instability(web, instability, is_unloaded=True) if checks_stability else None
        if not checks_prestress:
            return None
        arguments = web, solver.prestress, prestressed, solver.tension
        change = structural_change.check_prestress(*arguments)
        if change and web.has_struts and not structural_change.has_gone_slack(*arguments):
            self.notes = (f"The results have the prestress that remains. {change.description}",)
            return None
        return change

    def _check_inversion(self, positions: Floats, resultant: Floats) -> StructuralChange | None:
        """A horizontal load also topples a mast, which stands against gravity and not against that load."""
        if not resultant.any():
            return None
        for direction in dict.fromkeys([tuple(normalize_direction(tuple(resultant))), DOWN]):
            change = structural_change.check_inversion(
                self.web, positions, np.array(direction), self.structural
            )
            if change:
                return change
        return None
