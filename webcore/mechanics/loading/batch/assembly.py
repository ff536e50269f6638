"""Forces and stiffnesses of bars, in all lanes at once. The loaded thread of each lane is two bars."""

from typing import Any

from webcore.arrays import Float32Array
from webcore.mechanics.backends.cpu.simd import (
    LANE_COUNT,
    broadcast_vec16,
    load_vec16,
    store_vec16,
)
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline
from webcore.mechanics.loading.batch.bar import SAG_EXPONENT, Curve, evaluate_bar
from webcore.mechanics.loading.batch.model import CHANGE, CURVATURE, SPLIT_THREAD, Bars, Lanes
from webcore.mechanics.loading.model import System
from webcore.mechanics.loading.sweep import Samples
from webcore.mechanics.solvers.blocks import (
    Matrix,
    Vector,
    accumulate_vector,
    add_scaled,
    compute_dot,
    compute_square,
    load_matrix,
    load_vector,
    multiply_vector,
    scale_vector,
    store_matrix,
    store_vector,
    subtract_vectors,
)

MIN_PART_TENSION = 0.1
"""For the stiffness of each part of a loaded thread."""


@jit_inline(fastmath=STRICT_MATH)
def load_lane(array: Float32Array, node: int, lane: int) -> Vector:
    return 1.0 * array[node, 0, lane], 1.0 * array[node, 1, lane], 1.0 * array[node, 2, lane]


@jit_inline(fastmath=STRICT_MATH)
def accumulate_lane(array: Float32Array, node: int, lane: int, scale: float, vector: Vector) -> None:
    sum_x, sum_y, sum_z = add_scaled(load_lane(array, node, lane), scale, vector)
    array[node, 0, lane], array[node, 1, lane], array[node, 2, lane] = sum_x, sum_y, sum_z


@jit_inline(fastmath=STRICT_MATH)
def get_difference(system: System, array: Float32Array, thread: int) -> Any:
    """The value at a thread's second node less that at its first."""
    connectivity = system.threads.connectivity
    return subtract_vectors(
        load_vector(array, connectivity[thread, 1]), load_vector(array, connectivity[thread, 0])
    )


@jit_inline(fastmath=STRICT_MATH)
def get_lane_difference(system: System, array: Float32Array, thread: int, lane: int) -> Vector:
    start, end = system.threads.connectivity[thread, 0], system.threads.connectivity[thread, 1]
    return subtract_vectors(load_lane(array, end, lane), load_lane(array, start, lane))


@jit_inline(fastmath=STRICT_MATH)
def get_chord(system: System, bars: Bars, lanes: Lanes, thread: int) -> Any:
    return add_scaled(
        get_difference(system, lanes.displacement, thread), 1.0, load_vector(bars.chord, thread)
    )


@jit_inline(fastmath=STRICT_MATH)
def measure_chord(system: System, bars: Bars, lanes: Lanes, thread: int) -> tuple[Any, Any]:
    """The chord, and the square of its length less that of the rest length."""
    base, difference = load_vector(bars.chord, thread), get_difference(system, lanes.displacement, thread)
    chord = add_scaled(difference, 1.0, base)
    return chord, bars.excess[thread] + compute_dot(difference, add_scaled(chord, 1.0, base))


@jit_inline(fastmath=STRICT_MATH)
def get_curve(system: System, bars: Bars, thread: int) -> Curve:
    offsets, material = system.threads.knot_offsets, system.threads.material[thread]
    return bars.knots, offsets[material], offsets[material + 1]


@jit_inline(fastmath=STRICT_MATH)
def compute_whole_mask(lanes: Lanes, thread: int) -> Any:
    """0 in the lanes whose load splits `thread`, and otherwise 1."""
    offset = load_vec16(lanes.scalars, SPLIT_THREAD) - thread
    return min(offset * offset, 1.0)


@jit_inline(fastmath=STRICT_MATH)
def count_parts(lanes: Lanes, lane: int) -> int:
    """2 if the lane's load splits a thread, and 0 if it is on a node."""
    return 2 if lanes.scalars[SPLIT_THREAD, lane] >= 0 else 0


@jit_inline(fastmath=STRICT_MATH)
def get_load_position(lanes: Lanes, samples: Samples, lane: int) -> tuple[int, float]:
    return samples.threads[lanes.samples[lane]], samples.parameters[lanes.samples[lane]]


@jit_inline(fastmath=STRICT_MATH)
def get_part_difference(
    system: System, array: Float32Array, samples: Samples, lanes: Lanes, lane: int, side: int
) -> Vector:
    """`get_lane_difference` for the part of the split thread before the load (`side` 0) or after it (1)."""
    thread, parameter = get_load_position(lanes, samples, lane)
    difference = scale_vector(
        1 - parameter if side else parameter, get_lane_difference(system, array, thread, lane)
    )
    return add_scaled(difference, 1.0 - 2 * side, load_lane(array, len(array) - 1, lane))


@jit_inline(fastmath=STRICT_MATH)
def measure_part(
    system: System, bars: Bars, lanes: Lanes, samples: Samples, lane: int, side: int
) -> tuple[Vector, float, float]:
    """`measure_chord` for a part of the split thread, and the part's fraction of that thread."""
    thread, parameter = get_load_position(lanes, samples, lane)
    fraction = 1 - parameter if side else parameter
    difference = get_part_difference(system, lanes.displacement, samples, lanes, lane, side)
    chord = add_scaled(difference, fraction, load_vector(bars.chord, thread))
    return chord, compute_square(chord) - (fraction * bars.rest_length[thread]) ** 2, fraction


@jit_inline(fastmath=STRICT_MATH)
def build_stiffness(chord: Any, density: Any, axial_density: Any) -> Any:
    x, y, z = chord
    u, v, w = scale_vector(axial_density, chord)
    return (density + u * x, u * y, u * z), (u * y, density + v * y, v * z), (u * z, v * z, density + w * z)


@jit_inline(fastmath=STRICT_MATH)
def _add_point_force(system: System, lanes: Lanes, samples: Samples, lane: int, force: Vector) -> None:
    """Add a force on the point under the load, which moves with both nodes and with the offset."""
    thread, parameter = get_load_position(lanes, samples, lane)
    accumulate_lane(lanes.residual, system.threads.connectivity[thread, 0], lane, 1 - parameter, force)
    accumulate_lane(lanes.residual, system.threads.connectivity[thread, 1], lane, parameter, force)
    if 0 < parameter < 1:
        accumulate_lane(lanes.residual, len(lanes.residual) - 1, lane, 1.0, force)


@jit_inline(fastmath=STRICT_MATH)
def reset_residual(system: System, bars: Bars, lanes: Lanes, samples: Samples, force: Vector) -> None:
    """Set the residual to the fixed and moving loads."""
    residual, offset_row = lanes.residual, len(bars.node_loads)
    for node in range(offset_row):
        store_vector(residual, node, load_vector(bars.node_loads, node))
    store_vector(residual, offset_row, (0.0, 0.0, 0.0))
    for lane in range(LANE_COUNT):
        _add_point_force(system, lanes, samples, lane, force)
        thread = int(lanes.scalars[SPLIT_THREAD, lane])
        if thread >= 0:
            accumulate_lane(residual, offset_row, lane, 0.5, load_vector(bars.start_load, thread))
            accumulate_lane(residual, offset_row, lane, 0.5, load_vector(bars.end_load, thread))


@jit_inline(fastmath=STRICT_MATH)
def add_bar_force(system: System, lanes: Lanes, thread: int, density: Any, chord: Any) -> None:
    accumulate_vector(lanes.residual, system.threads.connectivity[thread, 0], density, chord)
    accumulate_vector(lanes.residual, system.threads.connectivity[thread, 1], 0.0 - density, chord)


@jit_inline(fastmath=STRICT_MATH)
def add_part_force(
    system: System, lanes: Lanes, samples: Samples, lane: int, side: int, force: Vector
) -> None:
    """`force` acts on the part's first end, and its opposite on the second."""
    thread, sign = samples.threads[lanes.samples[lane]], 1.0 - 2 * side
    accumulate_lane(lanes.residual, system.threads.connectivity[thread, side], lane, sign, force)
    _add_point_force(system, lanes, samples, lane, scale_vector(-sign, force))


@jit_inline(fastmath=STRICT_MATH)
def assemble_residual(system: System, bars: Bars, lanes: Lanes, samples: Samples, force: Vector) -> None:
    """Update the residual and the bars, and the square of each lane's largest relative change of tension."""
    reset_residual(system, bars, lanes, samples, force)
    max_change = broadcast_vec16(0.0)
    for thread in range(len(bars.excess)):
        if not system.threads.active[thread]:
            continue
        chord, excess = measure_chord(system, bars, lanes, thread)
        tension, density, axial_density = evaluate_bar(
            get_curve(system, bars, thread),
            bars.area[thread],
            bars.rest_length[thread],
            bars.sag_tension[thread],
            compute_square(chord),
            excess,
        )
        is_whole = compute_whole_mask(lanes, thread)
        tension, density = is_whole * tension, is_whole * density
        reference = max(system.iterate.min_reference[thread] / bars.force_unit, 0.01)
        change = (tension - load_vec16(lanes.tension, thread)) / max(tension, reference)
        max_change = max(max_change, change * change)
        store_vec16(lanes.tension, thread, tension)
        store_vec16(lanes.force_density, thread, density)
        store_vec16(lanes.axial_density, thread, is_whole * axial_density)
        add_bar_force(system, lanes, thread, density, chord)
    store_vec16(lanes.scalars, CHANGE, max_change)
    for lane in range(LANE_COUNT):
        for side in range(count_parts(lanes, lane)):
            _assemble_part(system, bars, lanes, samples, lane, side)


@jit_inline(fastmath=STRICT_MATH)
def _assemble_part(system: System, bars: Bars, lanes: Lanes, samples: Samples, lane: int, side: int) -> None:
    chord, excess, fraction = measure_part(system, bars, lanes, samples, lane, side)
    thread = samples.threads[lanes.samples[lane]]
    rest_length = fraction * bars.rest_length[thread]
    _, density, axial_density = evaluate_bar(
        get_curve(system, bars, thread),
        bars.area[thread],
        rest_length,
        bars.sag_tension[thread] * fraction**SAG_EXPONENT,
        compute_square(chord),
        excess,
    )
    stiffness = build_stiffness(chord, max(density, MIN_PART_TENSION / rest_length), max(axial_density, 0.0))
    store_matrix(lanes.part_stiffness, 2 * lane + side, stiffness)
    add_part_force(system, lanes, samples, lane, side, scale_vector(density, chord))
    if side == 0:
        store_vector(lanes.start_force, lane, scale_vector(density, chord))


@jit_inline(fastmath=STRICT_MATH)
def get_part_stiffnesses(lanes: Lanes, lane: int) -> tuple[Matrix, Matrix]:
    return load_matrix(lanes.part_stiffness, 2 * lane), load_matrix(lanes.part_stiffness, 2 * lane + 1)


@jit_inline(fastmath=STRICT_MATH)
def compute_curvature(system: System, bars: Bars, lanes: Lanes, samples: Samples) -> None:
    """Set the second derivative of each lane's energy along its direction."""
    total = broadcast_vec16(0.0)
    for thread in range(len(bars.excess)):
        difference = get_difference(system, lanes.direction, thread)
        axial = compute_dot(difference, get_chord(system, bars, lanes, thread))
        total = total + (
            load_vec16(lanes.force_density, thread) * compute_dot(difference, difference)
            + load_vec16(lanes.axial_density, thread) * axial * axial
        )
    store_vec16(lanes.scalars, CURVATURE, total)
    for lane in range(LANE_COUNT):
        for side in range(count_parts(lanes, lane)):
            change = get_part_difference(system, lanes.direction, samples, lanes, lane, side)
            stiffness = load_matrix(lanes.part_stiffness, 2 * lane + side)
            lanes.scalars[CURVATURE, lane] += compute_dot(change, multiply_vector(stiffness, change))
