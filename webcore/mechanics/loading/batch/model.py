"""The web as bars with a correction for their sag, about the equilibrium of the fixed loads.

To suit single precision, forces are in units of the moving load, and lengths of the mean rest length.
"""

from typing import NamedTuple

import numpy as np

from webcore.arrays import Float32Array, Floats, Ints, Mask, expand_counts
from webcore.mechanics.backends.cpu.simd import LANE_COUNT
from webcore.mechanics.loading.element import KNOT_COMPLIANCE, KNOT_STRAIN
from webcore.mechanics.loading.solver import LoadSolver
from webcore.mechanics.solvers.cholesky import CholeskyFactor
from webcore.mechanics.solvers.references import pass_by_reference

MIN_SAG_TENSION = 1e-3
"""Rounds the corner of a weightless thread's law at zero strain."""
NEGLIGIBLE_LOAD = 0.025
"""Of the moving load: how far the loads along a slack or loadable thread may change its force."""
MAX_TOLERANCE = 0.006
"""A good start can meet a looser tolerance at once, and keep an error of that size."""
MAX_PATCH_SIZE = 200
MAX_ANGLE = 0.25
"""Radians between a taut thread and its chord."""
STEP_COST_PER_THREAD, ITERATION_COST_PER_THREAD, ITERATION_COST_PER_BLOCK = 10, 6, 0.25
"""In block products of a factorization: of a primal-dual step, and of an iteration of conjugate gradients."""
MAX_STEP_COST = 2_000_000
"""It bounds the memory of the lanes' factors, and a batch to about a second, so that Python can cancel."""
BACKOFF = np.dtype([("length", np.int64), ("remaining", np.int64)])
"""Counts of batches that skip conjugate gradients."""


@pass_by_reference
class Bars(NamedTuple):
    chord: Float32Array
    """(thread_count, 3)."""
    excess: Float32Array
    """The square of the chord's length, less that of the rest length."""
    rest_length: Float32Array
    area: Float32Array
    """Zero where a thread is not active."""
    sag_tension: Float32Array
    """The tension where the chord equals the rest length."""
    start_load: Float32Array
    end_load: Float32Array
    """(thread_count, 3): the loads along each thread, divided between its ends."""
    knots: Float32Array
    """(knot_count, 2): the strain at which each segment of a curve starts, and the modulus that it adds."""
    node_loads: Float32Array
    drops: Float32Array
    """(node_count,): the displacement along the direction in which sag is read."""
    force_unit: float
    length_unit: float
    tolerance: float
    """Of the imbalance on any node."""


@pass_by_reference
class Patch(NamedTuple):
    """The nodes near the loads of a batch. Arrays of single precision have a last axis of lanes."""

    nodes: Ints
    is_listed: Mask
    """(free_count,): scratch space."""
    residual: Float32Array
    step: Float32Array
    inverse_diagonal: Float32Array
    """By the index in `nodes`."""
    stiffness: Float32Array
    """By thread; set only for the threads of those nodes."""


@pass_by_reference
class Duals(NamedTuple):
    """The state of the primal-dual method. Every array of single precision has a last axis of lanes."""

    tension: Float32Array
    slack: Float32Array
    """Of each thread, and then of the two parts of the split thread."""
    stiffness: Float32Array
    factor: CholeskyFactor
    step_cost: float
    """In iterations of conjugate gradients. It is infinite, and the factor empty, if the web is too large."""


@pass_by_reference
class Lanes(NamedTuple):
    """The state of a batch. The last axis of a single-precision array is the lane.

    A nodal array has shape (node_count + 1, 3, LANE_COUNT). Its last row is the offset of a load between two
    nodes from the chord of its thread.
    """

    displacement: Float32Array
    residual: Float32Array
    preconditioned: Float32Array
    direction: Float32Array
    tension: Float32Array
    force_density: Float32Array
    axial_density: Float32Array
    """(thread_count, LANE_COUNT): a bar's stiffness is force_density I + axial_density chord chord^T."""
    scalars: Float32Array
    """(SCALAR_COUNT, LANE_COUNT), indexed by the constants below."""
    samples: Ints
    """(LANE_COUNT,)."""
    part_stiffness: Floats
    """(LANE_COUNT * 2 * 3, 3): of the parts of the loaded thread before and after the load."""
    start_force: Floats
    """(LANE_COUNT, 3): the force of the first part."""
    images: Ints
    """(free_count,): scratch space for the node from which each node takes its start."""
    patch: Patch
    factor: CholeskyFactor
    """Of the mean stiffness of the lanes, in single precision."""
    duals: Duals
    backoff: np.ndarray
    """One record of `BACKOFF`."""


SPLIT_THREAD = 0
"""The thread that has the load between its nodes, or -1."""
STEP, LENGTH, WEIGHT = 1, 2, 3
"""The next move along the direction, the sum of such moves, and the weight of the last direction in it."""
SLOPE, NEW_SLOPE, CURVATURE = 4, 5, 6
"""The rate at which the energy falls before and after a step, and its second derivative."""
PRODUCT = 7
"""Of the residual and the preconditioned residual."""
CHANGE, MEAN_CHANGE, IMBALANCE, ACTIVE = 8, 9, 10, 11
SAG, SAG_BOUND, LOAD_DROP = 12, 13, 14
IS_PRESOLVED = 15
"""Whether the lane starts from the GPU's solution, which is accepted if it is in equilibrium."""
SCALAR_COUNT = 16


def build_bars(
    solver: LoadSolver, force: float, sag_direction: Floats, is_loadable: Mask, tolerance: float
) -> Bars | None:
    """None if a thread curves too much to be a bar. `force` is the moving load, N."""
    threads, quadrature, positions = solver.threads, solver.quadrature, solver.iterate.positions
    length_unit = float(threads.rest_length.mean())
    chord = positions[threads.connectivity[:, 1]] - positions[threads.connectivity[:, 0]]
    first, end = quadrature.point_range.T
    owners, ordinals = expand_counts(end - first)
    points, starts = first[owners] + ordinals, np.cumsum(end - first) - (end - first)
    weights = quadrature.length[points] / threads.rest_length[owners]
    start_load = np.add.reduceat(weights[:, None] * quadrature.load[points], starts)
    deviation = quadrature.load[points] - start_load[owners]
    squares = np.einsum("ij,ij->i", deviation, deviation)
    spread = np.sqrt(np.maximum.reduceat(squares, starts)) * threads.active
    is_taut = (spread <= MAX_ANGLE * solver.tension) & ~is_loadable
    if not (is_taut | (spread <= NEGLIGIBLE_LOAD * force)).all():
        return None
    chord_squares = np.einsum("ij,ij->i", chord, chord)
    squares -= np.einsum("ij,ij->i", deviation, chord[owners]) ** 2 / np.maximum(
        chord_squares[owners], 1e-300
    )
    modulus, first_knots = 1 / threads.knots[:, KNOT_COMPLIANCE], threads.knot_offsets[:-1]
    added_modulus = np.diff(modulus, prepend=0)
    added_modulus[first_knots] = modulus[first_knots]
    stiffness = modulus[first_knots[threads.material]] * threads.area
    sag_tension = np.cbrt(stiffness * np.add.reduceat(weights * squares, starts) / 2)
    start_load, end_load = (
        np.array([start_load, quadrature.thread_load - start_load]) * threads.active[:, None]
    )
    node_loads = solver.iterate.node_loads.copy()
    np.add.at(node_loads, threads.connectivity.T, (start_load, end_load))
    area_unit = float(threads.area.mean())
    arrays = (
        chord / length_unit,
        (chord_squares - threads.rest_length**2) / length_unit**2,
        threads.rest_length / length_unit,
        threads.area * threads.active / area_unit,
        np.maximum(sag_tension / force, MIN_SAG_TENSION),
        start_load / force,
        end_load / force,
        np.column_stack([threads.knots[:, KNOT_STRAIN], added_modulus * area_unit / force]),
        node_loads / force,
        (positions - solver.drawn_positions) @ sag_direction / length_unit,
    )
    return Bars._make(
        [
            *(array.astype(np.float32, order="C") for array in arrays),
            force,
            length_unit,
            min(tolerance, MAX_TOLERANCE),
        ]
    )


def allocate_lanes(solver: LoadSolver) -> Lanes:
    factor, patch_size = solver.factor, min(solver.free_count // 3, MAX_PATCH_SIZE)
    return Lanes._make(
        [
            *_allocate_aligned((4, len(solver.node_order) + 1, 3)),
            *_allocate_aligned((3, len(solver.tension))),
            _allocate_aligned((SCALAR_COUNT,)),
            np.zeros(LANE_COUNT, np.int64),
            np.zeros((6 * LANE_COUNT, 3)),
            np.zeros((LANE_COUNT, 3)),
            np.zeros(solver.free_count, np.int64),
            Patch(
                np.empty(patch_size, np.int64),
                np.zeros(solver.free_count, dtype=bool),
                *(
                    _allocate_aligned((count, 3))
                    for count in (patch_size, patch_size, 3 * patch_size, 3 * len(solver.tension))
                ),
            ),
            factor._replace(
                blocks=np.empty_like(factor.blocks, np.float32),
                inverse_diagonal=np.empty_like(factor.inverse_diagonal, np.float32),
            ),
            _allocate_duals(solver),
            np.zeros(1, BACKOFF),
        ]
    )


def _allocate_duals(solver: LoadSolver) -> Duals:
    factor, thread_count = solver.factor, len(solver.tension)
    cost = STEP_COST_PER_THREAD * thread_count + int((np.diff(factor.column_offsets) ** 2).sum()) / 2
    iteration_cost = ITERATION_COST_PER_THREAD * thread_count + ITERATION_COST_PER_BLOCK * len(factor.rows)
    is_enabled = factor.is_complete and cost <= MAX_STEP_COST
    blocks, inverse_diagonal, scratch, stiffness = (
        _allocate_aligned((3 * count * is_enabled, 3))
        for count in (len(factor.rows), solver.free_count, solver.free_count, thread_count)
    )
    tension, slack = _allocate_aligned((2, thread_count + 2))
    return Duals(
        tension,
        slack,
        stiffness,
        factor._replace(blocks=blocks, inverse_diagonal=inverse_diagonal, scratch=scratch),
        cost / iteration_cost if is_enabled else np.inf,
    )


def _allocate_aligned(shape: tuple[int, ...]) -> np.ndarray:
    """Zeros with an added last axis of lanes, each of which fills one cache line."""
    size = LANE_COUNT * int(np.prod(shape))
    buffer = np.zeros(size + LANE_COUNT, np.float32)
    start = -buffer.ctypes.data // 4 % LANE_COUNT
    return buffer[start : start + size].reshape(*shape, LANE_COUNT)
