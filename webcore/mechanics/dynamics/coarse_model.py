"""Estimates the peaks of many point-mass drops at once. It chooses targets, and no estimate is reported."""

import math
from dataclasses import replace

import numpy as np

from webcore.arrays import Float32Array, Floats, Ints
from webcore.mechanics.backends.cpu.simd import LANE_COUNT
from webcore.mechanics.dynamics.bounce import compute_pendulum_period
from webcore.mechanics.dynamics.chains import COURANT_NUMBER, find_time_step
from webcore.mechanics.dynamics.coarse_kernel import BOUNCE, VISCOSITY, Batch, CoarseWeb, advance_batch
from webcore.mechanics.dynamics.drop import UPDATES_PER_CALL
from webcore.mechanics.dynamics.gauge import compute_gauge_lengths
from webcore.mechanics.dynamics.merged_web import MergedWeb
from webcore.mechanics.dynamics.peaks import CLEARANCE, PEAK_COUNT
from webcore.mechanics.dynamics.results import DropResult
from webcore.mechanics.dynamics.subdivision import interpolate_shapes, sum_to_nodes
from webcore.mechanics.loading.loads import normalize_direction
from webcore.mechanics.solvers.blocks import to_vector
from webcore.mechanics.warmup import compile_once
from webcore.parallel import TaskProgress, map_parallel
from webcore.parameters.impact import Impact
from webcore.progress import Progress
from webcore.web import Web

ADDED_MASS = 0.005
"""Of the impactor's mass: the inertia that is added at short threads, for a longer time step."""
MAX_KNOT_MASS = 0.02
"""Of the impactor's mass: about the most inertia that is added at a knot next to it."""
MIN_STEP_COUNT = 500
"""In the shortest of the drops that are already simulated."""
MAX_DURATION_RATIO = 2
"""Of the longest of those drops."""


class CoarseModel:
    """The web with one spring for each thread of `merged`, scaled to `drops` of the full model."""

    def __init__(
        self,
        merged: MergedWeb,
        impact: Impact,
        drops: list[DropResult],
        worker_count: int,
        progress: Progress,
    ) -> None:
        self.merged, self.impact = merged, impact
        self.web, self.shapes = web, shapes = merged.web, merged.static_shapes
        self.worker_count, self.progress = worker_count, progress
        self.capacity = impact.joint_efficiency * merged.source.breaking_force
        """In the numbering of the full model's results."""
        threads, nodes = np.arange(len(web.threads)), web.nodes.copy()
        for side in range(2):
            nodes[web.threads[:, side]] = interpolate_shapes(shapes, threads, np.full(len(threads), side))
        # The origin is inside the web, for single precision.
        self.origin = nodes[web.threads].mean(axis=(0, 1))
        self.nodes = nodes - self.origin
        gauge_length, self.rest_length = compute_gauge_lengths(replace(web, nodes=nodes))
        self.stiffness = stiffness = (
            _compute_secant_moduli(merged.source, drops)[web.material] * web.area / gauge_length
        )
        durations = [drop.history.time[-1] for drop in drops]
        node_mass = sum_to_nodes(web, web.thread_mass / 2)
        self.mass_demand = sum_to_nodes(web, stiffness) / (2 * COURANT_NUMBER**2) * ~web.anchors
        time_step = min(
            find_time_step(node_mass, self.mass_demand, ADDED_MASS * impact.mass),
            min(durations) / MIN_STEP_COUNT,
        )
        self.max_step_count = math.ceil(MAX_DURATION_RATIO * max(durations) / time_step)
        self.node_mass = np.where(
            self.mass_demand > 0, np.maximum(node_mass, self.mass_demand * time_step**2), np.inf
        )
        self.coarse_web = CoarseWeb(
            web.threads.astype(np.uint32),
            self.rest_length.astype(np.float32),
            stiffness.astype(np.float32),
            (1 / (impact.joint_efficiency * web.breaking_force)).astype(np.float32),
            (1 / self.node_mass).astype(np.float32),
            self._compute_balancing_forces().astype(np.float32),
            np.flatnonzero(web.anchors & (web.degree > 0)).astype(np.uint32),
            to_vector(normalize_direction(impact.direction)),
            float(impact.mass),
            float(impact.damping),
            time_step,
            compute_pendulum_period(np.ptp(nodes[web.threads], axis=(0, 1)).max()),
        )

        def run_example() -> None:
            batch = self._build_batch(np.full(LANE_COUNT, threads[0]), np.full(LANE_COUNT, 0.5))
            advance_batch(self.coarse_web, batch, 0, 0)

        compile_once("coarse impact model", progress, run_example)

    def estimate_peaks(self, threads: Ints, parameters: Floats) -> Floats:
        """Return (point_count, PEAK_COUNT) for a drop at each of `parameters` along each of `threads`."""

        def run_batch(indices: Ints, task_progress: TaskProgress) -> Floats:
            batch = self._build_batch(threads[indices], parameters[indices])
            for first_step in range(0, self.max_step_count, steps_per_call):
                task_progress(first_step / self.max_step_count)
                end_step = min(first_step + steps_per_call, self.max_step_count)
                if advance_batch(self.coarse_web, batch, first_step, end_step):
                    break
            return batch.peaks

        steps_per_call = max(UPDATES_PER_CALL // (LANE_COUNT * len(self.stiffness)), 1)
        batches = np.resize(np.arange(len(threads)), (math.ceil(len(threads) / LANE_COUNT), LANE_COUNT))
        results = map_parallel(
            run_batch, list(batches), self.worker_count, "Screening drop points", self.progress
        )
        peaks = np.vstack(results)[: len(threads)]
        sag = interpolate_shapes(self.shapes, threads, parameters) - self.merged.interpolate_drawing(
            threads, parameters
        )
        peaks[:, CLEARANCE] += sag @ self.coarse_web.direction
        return np.nan_to_num(peaks, posinf=0, neginf=0)

    def _compute_balancing_forces(self) -> Floats:
        """They stand for gravity, and for the tension of threads that hang slack."""
        start, end = self.web.threads.T
        chords = self.nodes[end] - self.nodes[start]
        lengths = np.linalg.norm(chords, axis=1).clip(min=self.rest_length)
        thread_forces = (self.stiffness * (1 - self.rest_length / lengths))[:, None] * chords
        forces = np.zeros_like(self.nodes)
        np.add.at(forces, end, thread_forces)
        np.add.at(forces, start, -thread_forces)
        return np.asarray(forces * ~self.web.anchors[:, None])

    def _build_batch(self, threads: Ints, parameters: Floats) -> Batch:
        web, coarse_web = self.web, self.coarse_web
        squared_step, ends = coarse_web.time_step**2, web.threads[threads].T
        fractions, is_anchor = np.array([parameters, 1 - parameters]).clip(min=1e-6), web.anchors[ends]
        whole = self.stiffness[threads]
        max_mass = np.where(is_anchor, 1, MAX_KNOT_MASS) * self.impact.mass
        stiffness = np.minimum(whole / fractions, max_mass / squared_step)
        demand = self.mass_demand[ends] + ((0.5 + VISCOSITY) * stiffness - whole) / (2 * COURANT_NUMBER**2)
        parts = [
            fractions * self.rest_length[threads],
            stiffness,
            VISCOSITY * stiffness * ~is_anchor,
            1 / np.maximum(demand * squared_step / self.node_mass[ends], 1),
            np.where(is_anchor, np.inf, 0),
            np.zeros_like(stiffness),
        ]
        points = (interpolate_shapes(self.shapes, threads, parameters) - self.origin).T
        velocities = _repeat_in_lanes(self.impact.contact_speed * np.array(coarse_web.direction))
        positions = _repeat_in_lanes(self.nodes)
        return Batch(
            threads.astype(np.float32),
            coarse_web.inverse_capacity[threads],
            np.ascontiguousarray(np.stack(parts, axis=1), np.float32),
            np.ascontiguousarray([points, velocities, points, 0 * points, 0 * points], np.float32),
            positions,
            np.zeros_like(positions),
            _repeat_in_lanes(coarse_web.node_forces),
            np.zeros((PEAK_COUNT, LANE_COUNT), np.float32),
            np.zeros((PEAK_COUNT, LANE_COUNT), np.float32),
            np.zeros(LANE_COUNT, BOUNCE),
            np.zeros((LANE_COUNT, PEAK_COUNT)),
        )


def _repeat_in_lanes(values: np.ndarray) -> Float32Array:
    return np.repeat(values[..., None].astype(np.float32), LANE_COUNT, axis=-1)


def _compute_secant_moduli(web: Web, drops: list[DropResult]) -> Floats:
    """Return each material's secant modulus, Pa, at its largest stress in `drops`."""
    stress = np.max([drop.tension for drop in drops], axis=0) / web.area
    moduli = []
    for index, material in enumerate(web.materials):
        peak = stress[web.material == index].max(initial=0.01 * material.strength)
        moduli.append(peak / material.compute_strain(np.array(peak)))
    return np.array(moduli)
