"""Raises a pattern of loads until the web fails.

The deflection, averaged over the loads by their size, never decreases: after a break the load drops to what
the damaged web carries at that deflection. Self-weight stays constant, and threads break at their
joints' capacity.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.errors import InputError, SolveError
from webcore.mechanics.loading.connectivity import find_attached_threads
from webcore.mechanics.loading.loads import Loads
from webcore.mechanics.loading.shapes import MAX_SHAPE_PANEL_COUNT, SHAPE_PANEL_COUNT
from webcore.mechanics.loading.solver import LoadSolver
from webcore.mechanics.loading.splitting import split_at_loads
from webcore.mechanics.results import FailurePath
from webcore.parameters.simulation import Accuracy
from webcore.progress import Progress
from webcore.web import Web

if TYPE_CHECKING:
    from scipy.interpolate import PchipInterpolator

CURVE_FRACTIONS = np.linspace(0.05, 1, 20) ** 3
"""Of the breaking load. A flat net's deflection grows with the cube root of its load."""
CURVE_STRIDE = 3
"""After the first break, and in comparing positions, the curve is sampled this much more coarsely."""
GAUSS_POSITIONS, GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(12)
"""On [-1, 1], for the work of a distributed load. A slack thread folds sharply under a footprint."""
FOLD_ANGLE = 1.0
"""Radians: a thread that may turn by more is traced with the most panels."""
LOAD_TOLERANCE = 2e-4
MIN_LOAD_RATIO = 0.02
"""The push ends once the web cannot carry this fraction of its peak load."""


@dataclass(frozen=True, eq=False)
class Pushover:
    web: Web
    attached: Mask
    capacity: Floats
    """N: each thread's breaking force times the joint efficiency."""
    accuracy: Accuracy
    progress: Progress

    def find_breaking_load(self, loads: Loads) -> float:
        """The summed size of the applied loads at the first break, N."""
        return self._start(loads)[1]

    def compute_breaking_energy(self, loads: Loads) -> float:
        """An estimate of the work done up to the first break, J."""
        pusher, load, _ = self._start(loads)
        deflection = pusher.compute_deflection()
        curve = pusher.sample_curve(load, deflection, -np.inf, CURVE_STRIDE)
        return float(curve.integrate(curve.x[0], deflection))

    def trace_path(self, loads: Loads, *, stops_at_first_break: bool) -> tuple[FailurePath, float, float]:
        """The load-deflection curve, and the load and the work done at its first break."""
        pusher, load, source = self._start(loads)
        deflections: list[float] = []
        forces: list[float] = []
        breaks: list[tuple[int, float]] = []
        energies: list[float] = []
        first_load, (peak_tension, max_strain) = load, np.zeros((2, len(source)))
        while load:
            state, deflection = pusher.solver.build_state(), pusher.compute_deflection()
            thread, reached = (
                int(np.argmax(state.tension / pusher.capacity)),
                max(deflections, default=-np.inf),
            )
            if deflection > reached:
                if load > max(forces, default=0):
                    peak_tension = state.tension
                max_strain = np.maximum(max_strain, state.strain)
                curve = pusher.sample_curve(load, deflection, reached, CURVE_STRIDE if breaks else 1)
                start = max(curve.x[0], reached)
                energies.append(float(curve.integrate(start, deflection)))
                if deflections and start > reached:
                    deflections.append(reached)
                    forces.append(0.0)
                knots = np.append(start, curve.x[curve.x > start])
                points = np.unique(np.linspace(knots[:-1], knots[1:], 1 + (CURVE_STRIDE if breaks else 1)))
                deflections += points.tolist()
                forces += [*curve(points[:-1]), load]
            breaks.append((int(source[thread]), deflections[-1]))
            if stops_at_first_break or not pusher.remove_thread(thread):
                break
            load = pusher.find_breaking_load(load, MIN_LOAD_RATIO * max(forces))
        broken_threads, break_deflections = map(np.array, zip(*breaks, strict=True))
        first_breaks = np.sort(np.unique(broken_threads, return_index=True)[1])
        path = FailurePath(
            travel=np.array([*deflections, deflections[-1]]),
            force=np.array([*forces, 0]),
            broken_threads=broken_threads[first_breaks],
            break_travel=break_deflections[first_breaks],
            energy=sum(energies),
            released=sum(energies),
            peak_tension=_reduce_to_source(peak_tension, source),
            greatest_strain=_reduce_to_source(max_strain, source),
        )
        return path, first_load, energies[0]

    def _start(self, loads: Loads) -> tuple[_Pusher, float, Ints]:
        """A pusher at the first break, the load there, and the original of each of the pusher's threads."""
        web, loads, source = split_at_loads(self.web, loads)
        if not (
            loads.node_forces[~web.anchors].any() or (loads.piece_start_force + loads.piece_end_force).any()
        ):
            raise InputError("To push the web to failure, give the first case a load on a thread.", "cases")
        solver, magnitude = LoadSolver(web, self.attached[source], self.accuracy), loads.applied_magnitude
        pusher = _Pusher(solver, loads.with_factor(1 / magnitude), self.capacity[source], self.progress)
        if not (load := pusher.find_breaking_load(magnitude, 0)):
            raise InputError("The web fails under its own weight, so there is nothing to push.", "cases")
        return pusher, load, source


class _Pusher:
    """Solves the damaged web under multiples of `pattern`, whose forces sum to 1 N in size."""

    def __init__(self, solver: LoadSolver, pattern: Loads, capacity: Floats, progress: Progress) -> None:
        self.solver, self.web, self.pattern = solver, solver.web, pattern
        self.capacity, self.progress = capacity, progress
        self.solver.set_loads(pattern.with_factor(float(np.median(self.capacity))))

    def solve(self, load: float) -> float:
        """The largest utilisation under `load`."""
        self.progress("Pushing to failure", 0, 0)
        self.solver.set_loads(self.pattern.with_factor(load), restart=False)
        self.solver.solve(lambda *_: self.progress("Pushing to failure", 0, 0))
        return float((self.solver.tension / self.capacity).max())

    def find_breaking_load(self, load: float, min_load: float) -> float:
        """Leave the solver at the load that breaks the next thread; 0 if that is under `min_load`."""
        low, high, exponent, previous = 0.0, np.inf, 0.8, None
        min_load = max(min_load, 1e-6 * self.capacity.min())
        load = min(max(load, min_load), self.capacity.sum())
        for _ in range(100):
            utilisation = max(self.solve(load), 1e-6)
            low, high = (load, high) if utilisation < 1 else (low, load)
            if abs(utilisation - 1) <= LOAD_TOLERANCE or high - low <= LOAD_TOLERANCE * low:
                return load
            if high <= min_load:
                return 0.0
            if previous:
                exponent = min(max(np.log(utilisation / previous[1]) / np.log(load / previous[0]), 0.05), 3)
            previous = load, utilisation
            load = max(load * np.clip(utilisation ** (-1 / exponent), 0.05, 20), min_load)
            if not low < load < high:
                load = (low + high) / 2
        raise SolveError(f"The breaking load did not converge between {low:.4g} N and {high:.4g} N.")

    def sample_curve(
        self, load: float, deflection: float, min_deflection: float, stride: int
    ) -> PchipInterpolator:
        """The load by the deflection, from below `min_deflection` or from no load, up to `load`."""
        from scipy.interpolate import PchipInterpolator

        samples = [(deflection, load)]
        for fraction in CURVE_FRACTIONS[-1 - stride :: -stride]:
            self.solve(fraction * load)
            if (deflection := self.compute_deflection()) < samples[-1][0]:
                samples.append((deflection, fraction * load))
            if deflection <= min_deflection:
                break
        else:
            (upper, upper_load), (lower, lower_load) = samples[-2:]
            samples.append((lower - (upper - lower) * lower_load / (upper_load - lower_load), 0.0))
        return PchipInterpolator(*np.array(samples[::-1]).T)

    def compute_deflection(self) -> float:
        """The displacement on which the pattern does work."""
        pattern, web = self.pattern, self.web
        work = float(np.vdot(pattern.node_forces, self.solver.get_positions() - web.nodes))
        if len(pattern.piece_thread):
            threads, index = np.unique(pattern.piece_thread, return_inverse=True)
            counts = np.where(
                self.solver.turning[threads] > FOLD_ANGLE, MAX_SHAPE_PANEL_COUNT, SHAPE_PANEL_COUNT
            )
            shapes = self.solver.build_tracer().trace_shapes(threads, counts)
            owner = np.repeat(np.arange(len(threads)), np.diff(shapes.offsets))
            start, end = web.nodes[web.threads[threads[owner]].T]
            displacement = shapes.vertices - start - shapes.parameters[:, None] * (end - start)
            keys = 2 * owner + shapes.parameters
            end_weights = np.array([1 - GAUSS_POSITIONS, 1 + GAUSS_POSITIONS]) / 2
            points = 2 * index[:, None] + pattern.piece_range @ end_weights
            for axis in range(3):
                means = np.interp(points, keys, displacement[:, axis]) @ (GAUSS_WEIGHTS * end_weights).T
                work += pattern.piece_start_force[:, axis] @ means[:, 0]
                work += pattern.piece_end_force[:, axis] @ means[:, 1]
        return work

    def remove_thread(self, thread: int) -> bool:
        """Break `thread`, whose loads pass to its nodes. Return False if a load then falls."""
        web, pattern, active = self.web, self.pattern, self.solver.threads.active
        on_thread = pattern.piece_thread == thread
        forces = (pattern.piece_start_force + pattern.piece_end_force)[on_thread]
        parameters = pattern.piece_range[on_thread].mean(axis=1)
        node_forces = pattern.node_forces.copy()
        node_forces[web.threads[thread]] += [(1 - parameters) @ forces, parameters @ forces]
        self.pattern = replace(pattern.with_only_pieces(~on_thread), node_forces=node_forces)
        active[thread] = False
        active[:] = find_attached_threads(web, active)
        is_held = web.anchors | (np.bincount(web.threads[active].ravel(), minlength=len(web.nodes)) > 0)
        self.solver.states["next_row"] = 0
        if node_forces[~is_held].any() or not active[self.pattern.piece_thread].all():
            return False
        return bool(len(self.pattern.piece_thread) or node_forces[~web.anchors].any())


def _reduce_to_source(values: Floats, source: Ints) -> Floats:
    largest = np.zeros(source.max() + 1)
    np.maximum.at(largest, source, values)
    return largest
