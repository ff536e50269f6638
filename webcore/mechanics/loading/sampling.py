"""Solves a cluster of positions of a moving load: in batches if possible, and else by Newton's method."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from webcore.arrays import Float32Array, Floats, Ints, Mask
from webcore.devices import DeviceError, SimulatorDevice, warn_cuda_failed
from webcore.geometry.vectors import compute_row_dots
from webcore.mechanics.backends.cpu.simd import LANE_COUNT
from webcore.mechanics.loading.batch.model import Bars, allocate_lanes, build_bars
from webcore.mechanics.loading.batch.sweep import Schedule, solve_batches
from webcore.mechanics.loading.clustering import order_by_proximity, split_clusters
from webcore.mechanics.loading.loads import interpolate_chords
from webcore.mechanics.loading.solver import LoadSolver
from webcore.mechanics.loading.sweep import Probes, Samples, solve_samples
from webcore.mechanics.solvers.blocks import to_vector
from webcore.parallel import TaskProgress

if TYPE_CHECKING:
    from webcore.mechanics.backends.gpu.positions import PositionSolver

TOLERANCE = {"default": 1e-3, "converged": 1e-4}
"""Of Newton's measure of error. At 1e-2, some tensions in a slack web are wrong by a third of the load."""
MIN_BATCH_SIZE = 4
MIN_TRIAL_BATCH_COUNT, MIN_SOLVED_FRACTION = 3, 0.6
"""If the first batches solve fewer of their rows, Newton's method alone is faster for the rest."""
ANCHOR_DISTANCE_WEIGHT, SHAPE_WEIGHT = 3, 30
"""In comparing two positions, against the distance between them: the weights of a difference in the distance
to the nearest anchor, and in the offsets of the thread's ends."""


class Solution(NamedTuple):
    samples: Samples
    indices: Ints
    """Of each requested position among the samples."""
    displacements: Float32Array
    """Of each row, as `Schedule` stores them."""

    def get_values(self, positions: Ints, columns: Ints) -> Floats:
        """Responses by their index, or by -2 and -1 the loaded thread's tension before and after the load."""
        samples, indices = self.samples, self.indices[positions]
        own_tensions = samples.side_tensions[indices, columns % 2]
        return np.where(columns < 0, own_tensions, samples.responses[samples.rows[indices], columns])

    def get_rows(self, positions: Ints) -> Ints:
        return self.samples.rows[self.indices[positions]]


class SolvedRanges(NamedTuple):
    threads: Ints
    ranges: Floats
    solution: Solution
    triples: Ints
    """(len(threads), 3): the positions in `solution` of each range's start, end and middle."""

    def select_ranges(self, selection: Mask | Ints) -> SolvedRanges:
        return SolvedRanges(
            self.threads[selection], self.ranges[selection], self.solution, self.triples[selection]
        )


class Starts(NamedTuple):
    """The last positions of a request start from weighted sums of three others."""

    positions: Ints
    weights: Floats
    """(count, 3) each."""
    solution: Solution | None
    """That holds those others, if they are not part of the same request."""


NO_STARTS = Starts(np.empty((0, 3), np.int64), np.empty((0, 3)), None)


def interpolate_starts(solution: Solution, triples: Ints, fractions: Floats) -> Starts:
    """Starts at `fractions` of ranges, on the parabolas through their `triples` of start, end and middle."""
    t = fractions
    return Starts(
        triples, np.column_stack([(1 - t) * (1 - 2 * t), t * (2 * t - 1), 4 * t * (1 - t)]), solution
    )


class Sampler:
    """Solves `load` on `threads`, starting from the equilibrium in `solver`. Safe for concurrent use."""

    gpu_solver: PositionSolver | None = None
    has_used_gpu = False

    def __init__(
        self,
        solver: LoadSolver,
        probes: Probes,
        load: Floats,
        threads: Ints,
        tolerance: float,
        device: SimulatorDevice = "cpu",
        *,
        is_precise: bool = False,
    ) -> None:
        """With `is_precise`, every position is solved as for the accuracy "converged"."""
        accuracy = "converged" if is_precise else solver.accuracy
        self.web, self.probes, self.force = solver.web, probes, to_vector(load)
        magnitude, is_loadable = float(np.linalg.norm(load)), np.zeros(len(solver.tension), dtype=bool)
        is_loadable[threads] = True
        self.bars = None
        if accuracy == "default" and magnitude > 0:
            self.bars = build_bars(solver, magnitude, np.array(probes.sag_direction), is_loadable, tolerance)
        if device == "cuda" and self.bars is not None:
            self.gpu_solver = _create_gpu_solver(solver, self.bars, load)
        self.solver = solver.clone()
        # One side of a thread carries at least half of the load that stands on it.
        self.solver.simplify(is_loadable * magnitude / 2, TOLERANCE[accuracy])

    def solve_positions(
        self, threads: Ints, parameters: Floats, report: TaskProgress, starts: Starts = NO_STARTS
    ) -> Solution:
        samples, indices = self._allocate_samples(threads, parameters)
        row_count = len(samples.responses)
        solution = Solution(samples, indices, np.zeros((row_count, len(self.web.nodes) + 1, 3), np.float32))
        row_offsets = np.searchsorted(samples.rows, np.arange(row_count + 1))
        threads, parameters = samples.threads[row_offsets[:-1]], samples.parameters[row_offsets[:-1]]
        points, nodes = (
            interpolate_chords(self.web, threads, parameters),
            self.web.threads[threads, parameters.astype(np.int64)],
        )
        is_on_anchor = (parameters % 1 == 0) & self.web.anchors[nodes]
        rows = np.flatnonzero(~is_on_anchor)
        if self.bars is not None and len(rows) >= MIN_BATCH_SIZE:
            features = self._compute_features(threads, parameters, points)
            is_presolved = self._solve_on_gpu(threads, parameters, rows, solution, report)
            schedule = _build_schedule(solution, starts, features, rows, row_offsets, is_presolved)
            self._solve_batches(self.bars, samples, schedule, report)
            rows = rows[~schedule.is_solved[rows]]
        # A load on an anchor leaves the initial equilibrium as it is, so those rows come first.
        self._solve_exactly(
            samples,
            row_offsets,
            np.append(np.flatnonzero(is_on_anchor), rows[order_by_proximity(points[rows])]),
            report,
        )
        return solution

    def _solve_on_gpu(
        self, threads: Ints, parameters: Floats, rows: Ints, solution: Solution, report: TaskProgress
    ) -> Mask:
        """Return the mask of the rows whose displacements the GPU has written to `solution`."""
        if gpu_solver := self.gpu_solver:
            try:
                is_solved = gpu_solver.solve_rows(threads, parameters, rows, solution.displacements, report)
            except DeviceError as error:
                self.gpu_solver = None
                warn_cuda_failed(error)
            else:
                self.has_used_gpu |= bool(is_solved.any())
                return is_solved
        return np.zeros(len(threads), dtype=bool)

    def _compute_features(self, threads: Ints, parameters: Floats, points: Floats) -> Floats:
        """A vector for each position, which starts with its point. Near vectors have similar solutions."""
        web = self.web
        end_offsets = web.nodes[web.threads[threads]] - points[:, None]
        end_offsets[parameters % 1 == 0] = 0
        anchor_squares = _compute_square_distances(points, web.nodes[web.anchors]).min(axis=1)
        return np.column_stack(
            [
                points,
                ANCHOR_DISTANCE_WEIGHT * np.sqrt(anchor_squares.clip(0)),
                SHAPE_WEIGHT * end_offsets.reshape(-1, 6),
            ]
        )

    def _allocate_samples(self, threads: Ints, parameters: Floats) -> tuple[Samples, Ints]:
        web, anchor_count = self.web, len(self.probes.anchors)
        nodes = web.threads[threads, parameters.astype(np.int64)]
        keys = np.where(parameters % 1 == 0, nodes, len(web.nodes) + threads + parameters * 1j)
        unique_keys, rows = np.unique(keys, return_inverse=True)
        order = np.argsort(rows, kind="stable")
        samples = Samples(
            threads[order],
            parameters[order],
            rows[order],
            np.empty((len(unique_keys), len(web.threads) + anchor_count + 1), np.float32),
            np.empty((len(unique_keys), anchor_count, 3)),
            np.empty((len(threads), 2)),
            np.zeros(2 * len(web.threads)),
            np.zeros(2 * len(web.threads), np.int64),
        )
        return samples, np.argsort(order)

    def _solve_batches(self, bars: Bars, samples: Samples, schedule: Schedule, report: TaskProgress) -> None:
        solver, batch = self.solver.clone(), 0
        system, lanes = solver.system, allocate_lanes(solver)
        while batch < len(schedule.batches):
            batch = solve_batches(system, bars, lanes, self.probes, self.force, samples, schedule, batch)
            report(batch / len(schedule.batches))
            solved_fraction = schedule.is_solved[schedule.batches[:batch]].mean()
            if batch >= MIN_TRIAL_BATCH_COUNT and solved_fraction < MIN_SOLVED_FRACTION:
                schedule.is_solved[schedule.batches[batch:]] = False
                break

    def _solve_exactly(self, samples: Samples, row_offsets: Ints, rows: Ints, report: TaskProgress) -> None:
        solver, done_count = self.solver.clone() if len(rows) else self.solver, 0
        while done_count < len(rows):
            done_count = solve_samples(
                solver.system, self.probes, self.force, samples, row_offsets, rows, done_count
            )
            solver.require_progress()
            report(1 - (len(rows) - done_count) / len(samples.responses))


def _create_gpu_solver(solver: LoadSolver, bars: Bars, load: Floats) -> PositionSolver | None:
    from webcore.mechanics.backends.gpu.positions import PositionSolver

    try:
        gpu_solver = PositionSolver(solver, bars, load)
    except DeviceError as error:
        warn_cuda_failed(error)
        return None
    return gpu_solver if gpu_solver.fits_in_block else None


def _build_schedule(
    solution: Solution, starts: Starts, features: Floats, rows: Ints, row_offsets: Ints, is_presolved: Mask
) -> Schedule:
    """Solve `rows` in compact batches: first the presolved ones, and then those that have no start."""
    row_count, position_count, source = len(features), len(solution.indices), starts.solution or solution
    sources, weights = np.zeros((row_count, 3), np.int64), np.zeros((row_count, 3))
    started = solution.get_rows(np.arange(position_count - len(starts.weights), position_count))
    sources[started], weights[started] = source.get_rows(starts.positions), starts.weights
    presolved, rows = np.flatnonzero(is_presolved), rows[~is_presolved[rows]]
    batches = list(np.pad(presolved, (0, -len(presolved) % LANE_COUNT), "edge").reshape(-1, LANE_COUNT))
    points, has_start, templates = features[:, :3], weights[rows].any(axis=1), np.full(row_count, -1)
    for part in (rows[~has_start], rows[has_start]):
        clusters = [part[cluster] for cluster in split_clusters(points[part], LANE_COUNT)]
        batches += [np.resize(cluster, LANE_COUNT) for cluster in clusters]
        for index, cluster in enumerate(clusters[1:], 1):
            earlier = np.concatenate(clusters[:index])
            distances = _compute_square_distances(features[cluster], features[earlier])
            templates[cluster] = earlier[distances.argmin(axis=1)]
    return Schedule(
        np.array(batches),
        sources,
        weights,
        templates,
        points[templates] - points,
        row_offsets,
        source.displacements,
        solution.displacements,
        is_presolved,
    )


def _compute_square_distances(first: Floats, second: Floats) -> Floats:
    """(len(first), len(second)), between their rows."""
    first, second = first - first[0], second - first[0]
    squares = compute_row_dots(first, first)[:, None] + compute_row_dots(second, second)
    return np.asarray(squares - 2 * np.einsum("ik,jk->ij", first, second))
