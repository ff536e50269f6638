"""Gradients of a strain test's metrics by thread area and rest length, from a replay of its failure paths."""

from collections.abc import Callable, Mapping

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.mechanics import adjoint
from webcore.mechanics.adjoint import BY_FORCE, FORCE_RATIO, NORMALIZED_STRAIN, STRAIN_ENERGY
from webcore.mechanics.backends.cpu.lbfgs import minimize_energy
from webcore.mechanics.backends.cpu.workspace import allocate_workspace
from webcore.mechanics.boundary import PrescribedDisplacement, build_boundary_conditions
from webcore.mechanics.model import ModelMapping
from webcore.mechanics.results import FailurePath, StrainResult
from webcore.parallel import TaskProgress, map_parallel
from webcore.progress import ignore_progress
from webcore.web import Web

PEAK_AGGREGATION_EXPONENT = 8.0
BREAK_AGGREGATION_EXPONENT = 1.5
"""A low exponent attributes a break also to the threads near failure, which makes designs robust."""
SAMPLED_BREAK_COUNT = 30
REPLAY_TOLERANCE = 2e-3
MAX_REPLAY_ITERATIONS = 300
MAX_CANDIDATE_STRAIN = 1.05
"""A candidate thread above this normalized strain adds no force."""


def compute_sensitivity(
    web: Web,
    web_with_candidates: Web,
    result: StrainResult,
    weights: Mapping[str, float],
    rng: np.random.Generator,
    check_cancelled: Callable[[], None],
    worker_count: int = 1,
) -> Floats:
    """Differentiate the weighted sum of the logs of strength, toughness and stiffness.

    `web_with_candidates` is `web` followed by any threads that could be inserted. Return a row for each of
    its threads: the derivative by log area, and by log rest length at that area. For a candidate, the first
    is the gain from inserting it.
    """
    scale = web.box.measure * len(result.axes)
    # The sampling offsets are drawn here, so that the result does not depend on `worker_count`.
    tasks = [
        (boundary, axis.tear, metric, rng.random() if metric == "toughness" else 0.0)
        for boundary, axis in zip(build_boundary_conditions(web, result.test), result.axes, strict=True)
        for metric, weight in weights.items()
        if axis.tear.peak_force > 0 and weight != 0 and getattr(result, metric) > 0
    ]

    def differentiate_metric(
        task: tuple[PrescribedDisplacement, FailurePath, str, float], _: TaskProgress
    ) -> Floats:
        boundary, path, metric, sampling_offset = task
        replay = PathReplay(web, web_with_candidates, boundary, path, check_cancelled)
        value = getattr(result, metric)
        if metric == "toughness":
            replay.add_work_derivatives(sampling_offset)
        elif metric == "strength":
            peaks_at_break = path.travel_at_peak < web.strain_limit
            replay.add_force_derivatives(path.travel_at_peak, PEAK_AGGREGATION_EXPONENT * peaks_at_break)
        else:
            replay.add_force_derivatives(result.stiffness_strain, 0.0)
            value *= result.stiffness_strain
        return weights[metric] / (value * scale) * replay.scale_derivatives()

    terms = map_parallel(differentiate_metric, tasks, worker_count, "", ignore_progress)
    return np.nan_to_num(sum(terms, np.zeros((len(web_with_candidates.threads), 2))), posinf=0, neginf=0)


class PathReplay:
    """Solves selected states of one failure path, in order and to a coarse tolerance."""

    def __init__(
        self,
        web: Web,
        web_with_candidates: Web,
        boundary: PrescribedDisplacement,
        path: FailurePath,
        check_cancelled: Callable[[], None],
    ) -> None:
        self.path, self.check_cancelled = path, check_cancelled
        self.strain_limit, self.thread_count = web.strain_limit, len(web.threads)
        self.mapping = ModelMapping.from_web(web, boundary.constrained)
        self.model = self.mapping.build_model(displacement_rate=boundary.displacement_rate)
        self.workspace = allocate_workspace(self.model)
        self.initial_positions = self.model.positions.copy()
        self.tolerance = REPLAY_TOLERANCE * float(self.model.breaking_force.mean())
        self.extended_model = self.model
        if web_with_candidates is not web:
            mapping = ModelMapping.from_web(web_with_candidates, boundary.constrained)
            self.extended_model = mapping.build_model(displacement_rate=boundary.displacement_rate)
        self.nominal_force = web_with_candidates.breaking_force / self.mapping.force_scale
        extended_count = len(self.nominal_force)
        self.has_candidates = extended_count > self.thread_count
        self.breaking_force = np.where(np.arange(extended_count) < self.thread_count, self.nominal_force, 0.0)
        self.intact = np.ones(extended_count, dtype=bool)
        self.derivatives = np.zeros((extended_count, 2))
        self.strain = 0.0

    def scale_derivatives(self) -> Floats:
        """Return the accumulated derivatives in J, by log area and by log rest length. Call it once."""
        self.derivatives[:, BY_FORCE] *= self.nominal_force
        return self.derivatives * self.mapping.force_scale * self.mapping.length_scale

    def add_force_derivatives(self, strain: float, aggregation_exponent: float) -> None:
        state = self.solve_state(strain, int(np.searchsorted(self.path.break_travel, strain)))
        adjoint.add_force_derivatives(
            self.extended_model, self.breaking_force, state, aggregation_exponent, self.derivatives
        )
        if self.has_candidates:
            is_intact = state[self.thread_count :, NORMALIZED_STRAIN] < MAX_CANDIDATE_STRAIN
            self.derivatives[self.thread_count :, BY_FORCE] *= self._compute_support_factor(state) * is_intact

    def add_work_derivatives(self, sampling_offset: float) -> None:
        """The work is the energy that the breaks release, plus the strain energy at the strain limit."""
        strains, first_breaks, counts = np.unique(
            self.path.break_travel, return_index=True, return_counts=True
        )
        for index, weight in zip(*self._sample_breaks(strains, sampling_offset), strict=True):
            strain, break_count = strains[index], first_breaks[index]
            before = self._remove_failed_candidates(self.solve_state(strain, break_count))
            after = self._remove_failed_candidates(self.solve_state(strain, break_count + counts[index]))
            adjoint.add_release_derivatives(
                self.extended_model,
                self.breaking_force,
                before,
                after,
                BREAK_AGGREGATION_EXPONENT,
                weight,
                self.derivatives,
            )
        final = self.solve_state(self.strain_limit, len(self.path.broken_threads))
        final = self._remove_failed_candidates(final)
        adjoint.add_energy_derivatives(self.breaking_force, final, 1.0, self.derivatives)

    def _sample_breaks(self, strains: Floats, sampling_offset: float) -> tuple[Ints, Floats]:
        """Sample breaks in proportion to their estimated energy. Return indices and importance weights."""
        path = self.path
        before, after = (np.searchsorted(path.travel, strains, side) for side in ("left", "right"))
        force_drop = np.maximum(path.force[before] - path.force[after - 1], 1e-6 * path.peak_force)
        probability = force_drop * (strains + 1e-9)
        for _ in range(3):
            probability = np.minimum(probability * SAMPLED_BREAK_COUNT / max(probability.sum(), 1e-300), 1)
        indices = np.flatnonzero(np.diff(np.floor(np.append(0, np.cumsum(probability)) + sampling_offset)))
        return indices, 1 / probability[indices]

    def solve_state(self, strain: float, break_count: int) -> Floats:
        """Return the element state at `strain`, after the path's first `break_count` breaks."""
        self.check_cancelled()
        model, broken = self.model, self.path.broken_threads[:break_count]
        model.breaking_force[broken] = 0
        self.intact[broken] = False
        if strain != self.strain:
            displacement = model.positions - self.initial_positions
            rate = displacement / self.strain if self.strain else model.displacement_rate
            model.positions[:] = self.initial_positions + strain * rate
        minimize_energy(model, self.workspace, self.tolerance, MAX_REPLAY_ITERATIONS)
        self.strain = strain
        return adjoint.compute_element_state(self.extended_model, model.positions, self.intact)

    def _remove_failed_candidates(self, state: Floats) -> Floats:
        """Credit each candidate past its breaking strain with its strain energy, and zero its row."""
        if self.has_candidates:
            failed = self.thread_count + np.flatnonzero(state[self.thread_count :, NORMALIZED_STRAIN] > 1)
            support_factor = self._compute_support_factor(state)[failed - self.thread_count]
            self.derivatives[failed, BY_FORCE] += state[failed, STRAIN_ENERGY] * support_factor
            self.intact[failed], state[failed] = False, 0
        return state

    def _compute_support_factor(self, state: Floats) -> Floats:
        """Return 0 to 1 per candidate. One that ends at a node without taut threads cannot carry load."""
        connectivity, count = self.extended_model.connectivity, self.thread_count
        tension = np.repeat(self.breaking_force[:count] * state[:count, FORCE_RATIO], 2)
        node_tension = np.bincount(connectivity[:count].ravel(), tension, len(self.initial_positions))
        node_tension[self.model.free_count :] = np.inf
        min_tension = node_tension[connectivity[count:]].min(axis=1)
        return np.asarray(np.minimum(min_tension / self.nominal_force[count:] / 2, 1))
