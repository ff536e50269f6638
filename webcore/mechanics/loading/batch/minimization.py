"""Nonlinear conjugate gradients in each lane."""

from webcore.mechanics.backends.cpu.simd import LANE_COUNT, broadcast_vec16, load_vec16, store_vec16
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline
from webcore.mechanics.loading.batch.assembly import (
    assemble_residual,
    compute_curvature,
)
from webcore.mechanics.loading.batch.model import (
    ACTIVE,
    CHANGE,
    CURVATURE,
    IMBALANCE,
    IS_PRESOLVED,
    LENGTH,
    MEAN_CHANGE,
    NEW_SLOPE,
    PRODUCT,
    SLOPE,
    STEP,
    WEIGHT,
    Bars,
    Lanes,
)
from webcore.mechanics.loading.batch.preconditioner import factorize_mean, precondition_residual, select_patch
from webcore.mechanics.loading.model import System
from webcore.mechanics.loading.sweep import Samples
from webcore.mechanics.solvers.blocks import (
    Vector,
    accumulate_vector,
    add_scaled,
    compute_dot,
    load_vector,
    store_vector,
)

MIN_ITERATION_LIMIT, MAX_ITERATION_LIMIT, THREADS_PER_ITERATION = 300, 900, 10
"""The limit grows with the thread count, as does the cost of Newton's method against that of an iteration."""
MIN_ACTIVE_COUNT = 4
"""After `MIN_ITERATION_LIMIT` iterations, fewer active lanes are left to Newton's method."""
FIRST_REFACTORIZATION = 18
MAX_SMOOTHED_ITERATIONS = 27
"""A lane that needs more has threads going slack, which a varying preconditioner only slows down."""
MAX_CHANGE = 0.05
"""Of a tension in recent steps. The remaining error is about a tenth of that."""
MAX_BACKTRACK_COUNT = 20
MAX_SLOPE_REVERSAL = 0.5
"""A step is shortened if the energy rises at its end by more than this fraction of the initial slope."""


@jit_inline(fastmath=STRICT_MATH)
def _update_direction(
    system: System, bars: Bars, lanes: Lanes, samples: Samples, patch_size: int, restarts: bool
) -> None:
    """The Polak-Ribiere direction, and the slope of the energy against it."""
    scalars, overlap, product = lanes.scalars, broadcast_vec16(0.0), broadcast_vec16(0.0)
    for node in range(len(lanes.residual)):
        overlap = overlap + compute_dot(
            load_vector(lanes.residual, node), load_vector(lanes.preconditioned, node)
        )
    precondition_residual(system, bars, lanes, samples, patch_size)
    for node in range(len(lanes.residual)):
        product = product + compute_dot(
            load_vector(lanes.residual, node), load_vector(lanes.preconditioned, node)
        )
    store_vec16(scalars, WEIGHT, max((product - overlap) / max(load_vec16(scalars, PRODUCT), 1e-30), 0.0))
    store_vec16(scalars, PRODUCT, product)
    for lane in range(LANE_COUNT):
        added_slope = scalars[WEIGHT, lane] * scalars[NEW_SLOPE, lane]
        if restarts or not scalars[ACTIVE, lane] or not added_slope > -0.9 * scalars[PRODUCT, lane]:
            scalars[WEIGHT, lane] = added_slope = 0
        scalars[SLOPE, lane] = scalars[PRODUCT, lane] + added_slope
    weight = load_vec16(scalars, WEIGHT)
    for node in range(len(lanes.residual)):
        direction = add_scaled(
            load_vector(lanes.preconditioned, node), weight, load_vector(lanes.direction, node)
        )
        store_vector(lanes.direction, node, direction)


@jit_inline(fastmath=STRICT_MATH)
def take_step(system: System, bars: Bars, lanes: Lanes, samples: Samples, force: Vector) -> None:
    """Move each lane by its STEP. Set its slope there, and its largest imbalance, squared."""
    step, slope, imbalance = load_vec16(lanes.scalars, STEP), broadcast_vec16(0.0), broadcast_vec16(0.0)
    node_count, free_count = len(lanes.residual) - 1, len(lanes.factor.row_offsets) - 1
    for node in range(node_count + 1):
        accumulate_vector(lanes.displacement, node, step, load_vector(lanes.direction, node))
    assemble_residual(system, bars, lanes, samples, force)
    for index in range(free_count + 1):
        node = index if index < free_count else node_count
        residual = load_vector(lanes.residual, node)
        slope = slope + compute_dot(residual, load_vector(lanes.direction, node))
        imbalance = max(compute_dot(residual, residual), imbalance)
    store_vec16(lanes.scalars, NEW_SLOPE, slope)
    store_vec16(lanes.scalars, IMBALANCE, imbalance)


@jit_inline(fastmath=STRICT_MATH)
def _search_line(system: System, bars: Bars, lanes: Lanes, samples: Samples, force: Vector) -> None:
    """Take each lane's STEP, and shorten it where it overshoots."""
    scalars = lanes.scalars
    store_vec16(scalars, LENGTH, load_vec16(scalars, STEP))
    for _ in range(MAX_BACKTRACK_COUNT):
        take_step(system, bars, lanes, samples, force)
        overshoots = False
        for lane in range(LANE_COUNT):
            slope, new_slope = scalars[SLOPE, lane], scalars[NEW_SLOPE, lane]
            scalars[STEP, lane] = 0
            if scalars[ACTIVE, lane] and new_slope < -MAX_SLOPE_REVERSAL * slope:
                fraction = max((slope / (slope - new_slope)) ** 0.6, 0.2)
                scalars[STEP, lane] = (fraction - 1) * scalars[LENGTH, lane]
                scalars[LENGTH, lane] *= fraction
                overshoots = True
            if scalars[SLOPE, lane] > 0:
                scalars[MEAN_CHANGE, lane] += scalars[CHANGE, lane] ** 0.5
        if not overshoots:
            break


@jit_inline(fastmath=STRICT_MATH)
def minimize_energy(
    system: System,
    bars: Bars,
    lanes: Lanes,
    samples: Samples,
    force: Vector,
    first_factorization: int,
    max_iterations: float,
) -> int:
    """Solve the ACTIVE lanes, and return the iteration count. A lane that does not converge stays ACTIVE."""
    scalars = lanes.scalars
    for node in range(len(lanes.direction)):
        store_vector(lanes.direction, node, (0.0, 0.0, 0.0))
    store_vec16(scalars, STEP, 0.0)
    store_vec16(scalars, SLOPE, 0.0)
    store_vec16(scalars, MEAN_CHANGE, 0.0)
    next_factorization, patch_size = first_factorization, select_patch(system, lanes, samples)
    limit = min(max(len(bars.excess) // THREADS_PER_ITERATION, MIN_ITERATION_LIMIT), MAX_ITERATION_LIMIT)
    for iteration in range(int(min(limit, max_iterations))):
        _search_line(system, bars, lanes, samples, force)
        active_count = 0
        for lane in range(LANE_COUNT):
            scalars[MEAN_CHANGE, lane] *= 0.5
            # The more iterations a lane needs, the more of its error lies beyond the recent steps.
            error = scalars[MEAN_CHANGE, lane] * (1 + iteration / 10)
            is_stationary = iteration > 1 and error <= min(5 * bars.tolerance, MAX_CHANGE)
            is_stationary |= iteration == 0 and scalars[IS_PRESOLVED, lane] > 0
            if is_stationary and scalars[IMBALANCE, lane] <= bars.tolerance**2:
                scalars[ACTIVE, lane] = 0
            active_count += scalars[ACTIVE, lane] > 0
        if active_count < (1 if iteration < MIN_ITERATION_LIMIT else MIN_ACTIVE_COUNT):
            break
        restarts = iteration in (0, next_factorization, MAX_SMOOTHED_ITERATIONS)
        if iteration == next_factorization:
            factorize_mean(system, bars, lanes, samples)
            next_factorization = 3 * iteration + FIRST_REFACTORIZATION
        is_smoothed = iteration < MAX_SMOOTHED_ITERATIONS
        _update_direction(system, bars, lanes, samples, patch_size * is_smoothed, restarts)
        compute_curvature(system, bars, lanes, samples)
        step = load_vec16(scalars, SLOPE) / max(load_vec16(scalars, CURVATURE), 1e-30)
        store_vec16(scalars, STEP, min(step, 4.0) * load_vec16(scalars, ACTIVE))
    return iteration + 1
