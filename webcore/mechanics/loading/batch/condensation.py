"""Eliminates the point under each lane's load by static condensation, so that all lanes share one pattern."""

from webcore.arrays import Float32Array
from webcore.mechanics.backends.cpu.simd import LANE_COUNT
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline
from webcore.mechanics.loading.batch.assembly import (
    accumulate_lane,
    get_lane_difference,
    get_load_position,
    get_part_stiffnesses,
    load_lane,
)
from webcore.mechanics.loading.batch.model import SPLIT_THREAD, Lanes
from webcore.mechanics.loading.model import System
from webcore.mechanics.loading.sweep import Samples
from webcore.mechanics.solvers.blocks import (
    Matrix,
    add_scaled,
    add_scaled_matrix,
    invert_symmetric,
    load_vector,
    multiply_vector,
    store_vector,
)


@jit_inline(fastmath=STRICT_MATH)
def build_series_stiffness(lanes: Lanes, lane: int) -> Matrix:
    first, second = get_part_stiffnesses(lanes, lane)
    return invert_symmetric(add_scaled_matrix(invert_symmetric(first), 1.0, invert_symmetric(second)))


@jit_inline(fastmath=STRICT_MATH)
def add_series_stiffnesses(lanes: Lanes, stiffness: Float32Array) -> None:
    """Add the two parts in series to each lane's split thread."""
    for lane in range(LANE_COUNT):
        thread = int(lanes.scalars[SPLIT_THREAD, lane])
        if thread >= 0:
            series = build_series_stiffness(lanes, lane)
            for row in range(3):
                accumulate_lane(stiffness, 3 * thread + row, lane, 1.0, series[row])


@jit_inline(fastmath=STRICT_MATH)
def _build_offset_matrices(lanes: Lanes, lane: int, parameter: float) -> tuple[Matrix, Matrix]:
    """The offset's flexibility, and its coupling with the thread's chord."""
    first, second = get_part_stiffnesses(lanes, lane)
    total = add_scaled_matrix(first, 1.0, second)
    return invert_symmetric(total), add_scaled_matrix(first, parameter - 1, total)


@jit_inline(fastmath=STRICT_MATH)
def condense_residual(system: System, lanes: Lanes, samples: Samples, vector: Float32Array) -> None:
    """Set the free nodes' rows of `vector` to the residual, with that of the offsets moved to the nodes."""
    connectivity, free_count = system.threads.connectivity, len(lanes.images)
    for node in range(free_count):
        store_vector(vector, node, load_vector(lanes.residual, node))
    for lane in range(LANE_COUNT):
        if lanes.scalars[SPLIT_THREAD, lane] >= 0:
            thread, parameter = get_load_position(lanes, samples, lane)
            flexibility, coupling = _build_offset_matrices(lanes, lane, parameter)
            offset = multiply_vector(flexibility, load_lane(lanes.residual, len(vector) - 1, lane))
            force = multiply_vector(coupling, offset)
            for side in range(2):
                if connectivity[thread, side] < free_count:
                    accumulate_lane(vector, connectivity[thread, side], lane, 1.0 - 2 * side, force)


@jit_inline(fastmath=STRICT_MATH)
def solve_offsets(system: System, lanes: Lanes, samples: Samples, vector: Float32Array) -> None:
    """Set the offsets' row of `vector` from the solution in its other rows."""
    offset_row = len(vector) - 1
    store_vector(vector, offset_row, (0.0, 0.0, 0.0))
    for lane in range(LANE_COUNT):
        if lanes.scalars[SPLIT_THREAD, lane] >= 0:
            thread, parameter = get_load_position(lanes, samples, lane)
            flexibility, coupling = _build_offset_matrices(lanes, lane, parameter)
            force = multiply_vector(coupling, get_lane_difference(system, vector, thread, lane))
            remainder = add_scaled(load_lane(lanes.residual, offset_row, lane), -1.0, force)
            accumulate_lane(vector, offset_row, lane, 1.0, multiply_vector(flexibility, remainder))
