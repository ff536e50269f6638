"""Finds the envelope of a load that may stand on any point of any thread.

The load stands on every junction and in the middle of every thread. An interval between two samples is
then halved for as long as some response may rise above its envelope within it. Where a thread changes
between slack and taut the responses have kinks, so their slopes bound that rise as well as their curvature.
If the load is confined to part of the web, ranges are also sampled in pieces.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.devices import SimulatorDevice
from webcore.geometry.vectors import compute_row_norms
from webcore.mechanics.loading.clustering import split_clusters
from webcore.mechanics.loading.confinement import (
    MIN_SPLIT_WIDTH,
    PIECE_COUNT,
    PIECE_KINK_HEIGHT,
    compute_min_scales,
    is_load_confined,
    solve_pieces,
)
from webcore.mechanics.loading.connectivity import label_spans
from webcore.mechanics.loading.envelope import EnvelopeBuilder
from webcore.mechanics.loading.footprint import concentrate_at_contacts, split_at_contacts
from webcore.mechanics.loading.intervals import Intervals, concatenate_intervals, halve_intervals, list_halves
from webcore.mechanics.loading.least_tension import SLACK_MOVING_LOAD_FRACTION
from webcore.mechanics.loading.loads import interpolate_chords
from webcore.mechanics.loading.sampling import (
    NO_STARTS,
    Sampler,
    Solution,
    SolvedRanges,
    Starts,
    interpolate_starts,
)
from webcore.mechanics.loading.sequential_sampling import SequentialSampler
from webcore.mechanics.loading.slack_changes import CLEAR_CHANGE, POSSIBLE_CHANGE, find_slack_changes
from webcore.mechanics.loading.solver import LoadSolver
from webcore.parallel import TaskProgress, map_parallel
from webcore.progress import Progress

MIN_TASK_SIZE, MAX_TASK_SIZE, MAX_TASK_VALUES = 16, 256, 2_600_000
"""Bounds on a task's positions or ranges, and on their product with the thread count. The worker count has no
part in these, so it does not change the result."""
SAMPLING_TOLERANCE = {"default": 4e-3, "converged": 5e-4}
"""An interval is halved while a response may exceed its envelope there by this fraction."""
LARGE_THREAD_COUNT, LARGE_WEB_TOLERANCE = 2000, 0.012
"""A web with more threads is sampled to this tolerance if it is taut or the load is confined, and if it is
taut, without `KINK_HEIGHT`. Ranges along which some thread changes between slack and taut are exempt."""
MAX_DENSE_COST = 200_000
"""Loadable threads x all threads, up to which every range of a confined load on a small web is sampled in
pieces. Otherwise only ranges with a `POSSIBLE_CHANGE` are."""
MIN_LARGE_WEB_TASK_COUNT = 4
"""So that a small region of a large web also uses several cores."""
SLACK_STRAIN, MAX_SLACK_FRACTION = -0.002, 0.01
"""In a taut web, at most this fraction of the threads has a chord of less than this strain."""
MAX_DOUBTFUL_EXCESS, PROBE_COUNT, MAX_PROBE_EXCESS = 0.035, 16, 0.005
"""In a large web, quarter points with a smaller estimated excess are skipped if the likeliest in a cluster
prove to exceed the envelope by at most `MAX_PROBE_EXCESS`. That holds where the web is regular."""
KINK_HEIGHT = 0.2
"""Of a response: the peak that a thread's going slack may hide between the first samples."""
MAX_QUARTER_RATIO = 1.5
"""A response at a quarter point over this multiple of both adjacent samples has a peak nearby."""
MAX_REFINEMENT_COUNT = 7
SHORT_THREAD_FRACTION = 1 / 16
"""Under a point load, a thread under this fraction of its span is sampled at its ends only."""
IGNORED_GAP_FRACTION = 0.5
"""With `MovingLoad.capacity`, a peak may be low by this fraction of its gap to the governing value."""


class MovingLoad(NamedTuple):
    force: Floats
    """(3,), N."""
    footprint: float
    """The diameter, m, or 0 for a point."""
    threads: Ints
    ranges: Floats
    """(len(threads), 2): the parameters between which the load may stand."""
    positions: tuple[Ints, Floats] | None
    """Threads and parameters, if only those are to be solved."""
    capacity: Floats | None = None
    """(thread_count,), N. If given, only the greatest utilisation, reaction and sag are fully refined."""


def _measure_nothing(solution: Solution) -> Floats:
    return np.empty(len(solution.indices))


class MovingLoadSweep:
    """Adds positions of `load` to `envelope`, starting from `solver`'s equilibrium."""

    def __init__(
        self,
        solver: LoadSolver,
        envelope: EnvelopeBuilder,
        load: MovingLoad,
        progress: Progress,
        worker_count: int,
        sampler: Sampler | None = None,
        device: SimulatorDevice = "cpu",
    ) -> None:
        self.solver, self.envelope, self.load = solver, envelope, load
        is_large = solver.accuracy == "default" and len(solver.tension) > LARGE_THREAD_COUNT
        start, end = solver.iterate.positions[solver.threads.connectivity.T]
        is_slack = compute_row_norms(end - start) < (1 + SLACK_STRAIN) * solver.threads.rest_length
        self.is_confined = is_load_confined(load.ranges, solver.attached)
        cost = len(load.threads) * len(solver.tension)
        self.is_dense = self.is_confined and not is_large and cost <= MAX_DENSE_COST
        """Whether every range is sampled in pieces and solved precisely. The faster solvers' errors are
        relative to the load, and most responses to a confined load are much smaller than that."""
        self.is_sparse = is_large and not load.footprint and is_slack.mean() <= MAX_SLACK_FRACTION
        """Whether a thread's quarter points are solved only for its own tension, or for a kink."""
        is_coarse = self.is_sparse or (is_large and self.is_confined)
        self.tolerance = LARGE_WEB_TOLERANCE if is_coarse else SAMPLING_TOLERANCE[solver.accuracy]
        self.needs_precise_pass = (
            self.is_confined
            and not (self.is_dense or sampler or load.footprint)
            and solver.accuracy == "default"
        )
        if load.footprint and not sampler:
            sampler = SequentialSampler(solver, envelope.probes, load.force, load.footprint)
        self.sampler = sampler or Sampler(
            solver,
            envelope.probes,
            load.force,
            load.threads,
            self.tolerance,
            device,
            is_precise=self.is_dense,
        )
        self.progress, self.worker_count = progress, worker_count
        self.contact_ranges: tuple[Ints, Floats] | None = None

    def add_all_positions(self) -> None:
        if self.load.positions:
            self.map_positions(*self.load.positions, _measure_nothing)
        else:
            self._add_ranges(self.load.threads, self.load.ranges)
            if self.needs_precise_pass:
                self._solve_governing_positions()

    def map_positions(
        self,
        threads: Ints,
        parameters: Floats,
        measure: Callable[[Solution], Floats],
        sampler: Sampler | None = None,
    ) -> Floats:
        """Add these positions, and return in order the rows that `measure` gives for them."""

        def solve_task(indices: Ints, envelope: EnvelopeBuilder, report: TaskProgress) -> tuple[Ints, Floats]:
            solution = (sampler or self.sampler).solve_positions(
                threads[indices], parameters[indices], report
            )
            envelope.record_samples(solution.samples)
            return indices, measure(solution)

        indices, rows = map(
            np.concatenate, zip(*self._run_tasks(solve_task, threads, parameters), strict=True)
        )
        return np.asarray(rows[np.argsort(indices)])

    def _add_ranges(self, threads: Ints, ranges: Floats) -> None:
        solver, web, footprint = self.solver, self.solver.web, self.load.footprint
        if footprint:
            threads, ranges = self.contact_ranges = split_at_contacts(
                web, threads, ranges, footprint, solver.attached, self.progress
            )
            # A response can peak within any distance of a contact.
            is_divided = np.ones(len(threads), dtype=bool)
        else:
            is_divided = (web.rest_length >= SHORT_THREAD_FRACTION * self._compute_span_lengths())[threads]

        def solve_task(indices: Ints, envelope: EnvelopeBuilder, report: TaskProgress) -> Intervals:
            return self._sample_ranges(
                threads[indices], ranges[indices], is_divided[indices], envelope, report
            )

        piece_count = PIECE_COUNT if self.is_confined else 1
        intervals = concatenate_intervals(
            self._run_tasks(solve_task, threads, ranges.mean(axis=1), piece_count)
        )
        for _ in range(MAX_REFINEMENT_COUNT):
            targets = self._compute_targets(self.envelope)
            tolerances = np.where(intervals.has_kink, SAMPLING_TOLERANCE[solver.accuracy], self.tolerance)
            if self.is_confined:
                min_scales = compute_min_scales(self.envelope.values, web.breaking_force)
                tolerances *= np.maximum(intervals.get_limits(min_scales) / intervals.get_limits(targets), 1)
            intervals = intervals.select_pairs(intervals.estimate_excess(targets) > tolerances)
            if not len(intervals.threads):
                break
            intervals = self._refine_intervals(intervals)

    def _solve_samples(
        self, threads: Ints, parameters: Floats, report: TaskProgress, starts: Starts = NO_STARTS
    ) -> Solution:
        """`parameters` are those of the intervals. The solution holds the load's actual positions."""
        if self.contact_ranges:
            parameters = concentrate_at_contacts(threads, parameters, *self.contact_ranges)
        return self.sampler.solve_positions(threads, parameters, report, starts)

    def _solve_governing_positions(self) -> None:
        """Solve precisely every position that governs a response."""
        solver, envelope, load = self.solver, self.envelope, self.load
        sampler = Sampler(solver, envelope.probes, load.force, load.threads, self.tolerance, is_precise=True)
        positions = np.unique(envelope.load_threads + envelope.load_parameters * 1j)
        self.map_positions(positions.real.astype(np.int64), positions.imag, _measure_nothing, sampler)

    def _compute_span_lengths(self) -> Floats:
        solver, web = self.solver, self.solver.web
        is_loaded = solver.iterate.node_loads[solver.node_index].any(axis=1)
        is_loaded[web.threads[solver.loads.concentrated_count > 0]] = True
        spans = label_spans(web, solver.threads.active, is_loaded)
        return np.asarray(np.bincount(spans, web.rest_length)[spans], np.float64)

    def _sample_ranges(
        self, threads: Ints, ranges: Floats, is_divided: Mask, envelope: EnvelopeBuilder, report: TaskProgress
    ) -> Intervals:
        """Solve ends and middles, and then the positions between them near which a response may peak."""
        divided, count = np.flatnonzero(is_divided), len(threads)
        triples = np.column_stack([divided, count + divided, 2 * count + np.arange(len(divided))])
        solution = self._solve_samples(
            np.concatenate([threads, threads, threads[divided]]),
            np.concatenate([*ranges.T, ranges[divided].mean(axis=1)]),
            lambda fraction: report(0.8 * fraction),
            Starts(triples[:, [0, 1, 0]], np.tile([0.5, 0.5, 0], (len(divided), 1)), None),
        )
        envelope.record_samples(solution.samples)
        solved, parts = SolvedRanges(threads[divided], ranges[divided], solution, triples), []
        is_split, has_kink = self._select_split_ranges(solved), self._find_kinks(solved)
        if is_split.any():
            pieces = solve_pieces(self._solve_samples, solved.select_ranges(is_split), lambda _: report(0.85))
            envelope.record_samples(pieces.solution.samples)
            # A piece may be too short to show the kink that its range shows.
            has_piece_kink = np.repeat(has_kink[is_split], PIECE_COUNT) | self._find_kinks(pieces)
            parts.append(self._sample_quarters(pieces, has_piece_kink, PIECE_KINK_HEIGHT, envelope, report))
        kink_height = 0 if self.is_sparse else KINK_HEIGHT
        parts.append(
            self._sample_quarters(
                solved.select_ranges(~is_split), has_kink[~is_split], kink_height, envelope, report
            )
        )
        return concatenate_intervals(parts)

    def _find_kinks(self, solved: SolvedRanges) -> Mask:
        if self.load.footprint:
            # Responses also have a kink wherever the sphere's surface passes a node.
            return np.ones(len(solved.threads), dtype=bool)
        web = self.solver.web
        # A load on an anchor unloads every thread, so that end does not prove a kink.
        is_on_anchor = web.anchors[web.threads[solved.threads]] & (solved.ranges == [0, 1])
        has_change = find_slack_changes(solved, len(web.threads), CLEAR_CHANGE) & ~is_on_anchor
        return np.asarray(has_change.any(axis=1))

    def _select_split_ranges(self, solved: SolvedRanges) -> Mask:
        """The ranges that are to be sampled in pieces."""
        is_split = (np.diff(solved.ranges)[:, 0] > MIN_SPLIT_WIDTH) & self.is_confined
        if self.is_confined and not self.is_dense:
            is_split &= find_slack_changes(solved, len(self.solver.tension), POSSIBLE_CHANGE).any(axis=1)
        return is_split

    def _sample_quarters(
        self,
        solved: SolvedRanges,
        has_kink: Mask,
        kink_height: float,
        envelope: EnvelopeBuilder,
        report: TaskProgress,
    ) -> Intervals:
        """Solve the quarter points near which a response may peak. Return the intervals that remain open.

        `kink_height` applies to the ranges that show no kink. With 0, only their own tensions are examined.
        """
        threads, ranges, solution, triples = solved
        kink_heights = np.where(has_kink, KINK_HEIGHT, kink_height)
        # Most responses far from a confined load are nearly constant, and so always near their envelope.
        min_changes = self.tolerance * envelope.values if self.is_confined else None
        targets = self._compute_targets(envelope)
        intervals, halves = list_halves(
            threads, ranges, solution, triples, targets, kink_heights, has_kink, min_changes
        )
        excess, half_excess = intervals.estimate_excess(targets), np.zeros(2 * len(threads))
        is_own = intervals.columns < 0
        np.maximum.at(half_excess, halves, excess * (is_own | intervals.has_kink | (kink_height > 0)))
        is_open, parts = excess > SAMPLING_TOLERANCE[self.solver.accuracy], []

        def solve_quarters(selected: Ints) -> None:
            sides, owners = np.divmod(selected, len(threads))
            parameters = (ranges[owners, sides] + ranges[owners].mean(axis=1)) / 2
            starts = interpolate_starts(solution, triples[owners], 0.25 + sides / 2)
            quarters = self._solve_samples(threads[owners], parameters, lambda _: report(0.9), starts)
            is_halved = is_open & np.isin(halves, selected)
            middles = np.searchsorted(selected, halves[is_halved])
            end_rows = solution.get_rows(np.array([triples[owners, sides], triples[owners, 2]]))
            end_peaks = solution.samples.responses[end_rows].max(axis=0)
            limits = self._compute_limits(np.minimum(MAX_QUARTER_RATIO * end_peaks, envelope.values))
            parts.append(halve_intervals(intervals.select_pairs(is_halved), quarters, middles, limits))
            envelope.record_samples(quarters.samples)
            is_open[is_halved], half_excess[selected] = False, 0

        min_excess = SAMPLING_TOLERANCE[self.solver.accuracy]
        is_doubtful = (
            (half_excess > min_excess) & (half_excess <= MAX_DOUBTFUL_EXCESS) & ~np.tile(has_kink, 2)
        )
        doubtful = np.flatnonzero(is_doubtful)
        if not kink_height and len(doubtful) > PROBE_COUNT:
            probes = np.sort(doubtful[np.argsort(half_excess[doubtful])[-PROBE_COUNT:]])
            probed_threads = threads[probes % len(threads)]
            limits = (1 + MAX_PROBE_EXCESS) * envelope.values[probed_threads]
            solve_quarters(probes)
            if (envelope.values[probed_threads] <= limits).all():
                half_excess[doubtful] = 0
                is_open &= intervals.has_kink | (excess > MAX_DOUBTFUL_EXCESS)
        if (half_excess > min_excess).any():
            solve_quarters(np.flatnonzero(half_excess > min_excess))
        return concatenate_intervals([intervals.select_pairs(is_open), *parts])

    def _refine_intervals(self, intervals: Intervals) -> Intervals:
        positions, owners = np.unique(
            intervals.threads + intervals.ranges.mean(axis=1) * 1j, return_inverse=True
        )
        threads, parameters = positions.real.astype(np.int64), positions.imag
        limits = self._compute_limits(self._compute_targets(self.envelope))

        def solve_task(indices: Ints, envelope: EnvelopeBuilder, report: TaskProgress) -> Intervals:
            solution = self._solve_samples(threads[indices], parameters[indices], report)
            envelope.record_samples(solution.samples)
            lookup = np.full(len(threads), -1)
            lookup[indices] = np.arange(len(indices))
            pairs = np.flatnonzero(lookup[owners] >= 0)
            return halve_intervals(intervals.select_pairs(pairs), solution, lookup[owners[pairs]], limits)

        return concatenate_intervals(self._run_tasks(solve_task, threads, parameters))

    def _compute_targets(self, envelope: EnvelopeBuilder) -> Floats:
        """The value of each response that a peak between samples must exceed to be refined."""
        if self.load.capacity is None:
            return envelope.values
        gaps = envelope.compute_governing_values(self.load.capacity) - envelope.values
        return envelope.values + IGNORED_GAP_FRACTION * gaps

    def _compute_limits(self, values: Floats) -> Floats:
        """The thresholds for an unpredicted peak: `values` plus the tolerance, or the force resolution."""
        limits = (1 + self.tolerance) * values
        resolution = SLACK_MOVING_LOAD_FRACTION * np.linalg.norm(self.load.force)
        # The last response is the sag, not a force.
        limits[..., :-1] = np.maximum(limits[..., :-1], resolution)
        return limits

    def _run_tasks[T](
        self,
        solve_task: Callable[[Ints, EnvelopeBuilder, TaskProgress], T],
        threads: Ints,
        parameters: Floats,
        piece_count: int = 1,
    ) -> list[T]:
        """Call `solve_task` on the indices of each cluster of positions, and merge its envelopes.

        A task may need memory for `piece_count` ranges at each position.
        """

        def run_task(indices: Ints, report: TaskProgress) -> tuple[EnvelopeBuilder, T]:
            envelope = self.envelope.create_empty()
            return envelope, solve_task(indices, envelope, report)

        size = min(
            max(MAX_TASK_VALUES // (piece_count * len(self.solver.tension)), MIN_TASK_SIZE), MAX_TASK_SIZE
        )
        if len(self.solver.tension) > LARGE_THREAD_COUNT:
            size = min(size, max(len(threads) // MIN_LARGE_WEB_TASK_COUNT, MIN_TASK_SIZE))
        tasks = split_clusters(interpolate_chords(self.solver.web, threads, parameters), size)
        results = map_parallel(run_task, tasks, self.worker_count, "Moving the load", self.progress)
        for envelope, _ in results:
            self.envelope.merge(envelope)
        return [result for _, result in results]
