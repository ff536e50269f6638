"""The kernel of a moving load: each thread block finds the displacements under one position.

The load stands on an extra node, the last free one. It divides its thread into the element of that thread
and an extra element, the last one. All constrained nodes are one node, which follows the free ones.
"""

import math
from typing import Any

from numba_cuda_mlir import cuda
from numpy import int32, uint32

from webcore.arrays import Float32Array
from webcore.mechanics.backends.gpu.layout import (
    DISPLACEMENT_START,
    ELEMENT_COUNT,
    ELEMENT_STRIDE,
    FORCE,
    FRACTION,
    FREE_COUNT,
    GEOMETRIC_STIFFNESS,
    NODE_COUNT,
    NODES_PER_THREAD,
    PARAMETER,
    POSITION,
    RANK,
    SIZE,
    SPLIT_ELEMENT,
    SQUARED_LENGTH_DIFFERENCE,
    VECTOR,
    BarBatch,
    Block,
)
from webcore.mechanics.backends.gpu.lbfgs import minimize_energy
from webcore.mechanics.backends.gpu.nodes import (
    Vector,
    compute_current_vector,
    flush_displacements,
    gather_forces,
    invert_stiffness,
    load_vector,
    store_vector,
)
from webcore.mechanics.backends.gpu.primitives import (
    PARTIAL_COUNT,
    get_block_index,
    get_thread_rank,
    synchronize_block,
)
from webcore.mechanics.elements import ONE, ZERO, float32
from webcore.mechanics.loading.batch.bar import SAG_EXPONENT, evaluate_bar

MIN_TENSION, MIN_STIFFNESS = float32(0.5), float32(0.3)
"""In the preconditioner: a bar's least tension, and its least fraction of its initial axial stiffness."""


def solve_positions(batch: BarBatch, knots: Float32Array, block_size: int, max_evaluations: int) -> None:
    shared, partials = cuda.shared.array(0, float32), cuda.shared.array(PARTIAL_COUNT, float32)
    position, thread_count = uint32(get_block_index()), len(batch.connectivity)
    parameter = batch.parameters[position]
    is_split = parameter > ZERO and parameter < ONE
    block = (
        get_thread_rank(),
        uint32(block_size),
        uint32(0),
        uint32(thread_count + 1),
        uint32(len(batch.adjacency_end) + 1),
        uint32(len(batch.adjacency_end)),
        uint32(ELEMENT_STRIDE * (thread_count + 1)),
        position,
        batch.threads[position] if is_split else uint32(thread_count),
        parameter,
    )
    _initialize_block(batch, block, shared)
    converged, _ = minimize_energy(batch, knots, block, shared, partials, ONE, int32(max_evaluations))
    commit_displacements(batch, knots, block, shared)
    if block[RANK] == 0:
        batch.is_solved[position] = int32(converged)


def _initialize_block(batch: BarBatch, block: Block, shared: Float32Array) -> None:
    element = block[RANK]
    while element < block[ELEMENT_COUNT]:
        fields, thread, fraction = ELEMENT_STRIDE * element, _get_thread(batch, block, element), ONE
        if element == block[SPLIT_ELEMENT]:
            fraction = block[PARAMETER] if element == thread else ZERO
        elif element != thread:
            fraction = ONE - block[PARAMETER]
        x, y, z = load_vector(batch.chord, 3 * thread)
        store_vector(shared, fields + VECTOR, fraction * x, fraction * y, fraction * z)
        shared[fields + SQUARED_LENGTH_DIFFERENCE] = fraction * fraction * batch.excess[thread]
        shared[fields + FRACTION] = fraction if batch.area[thread] > ZERO else ZERO
        element = uint32(element + block[SIZE])
    component = block[RANK]
    while component < 3 * block[NODE_COUNT]:
        shared[block[DISPLACEMENT_START] + component] = ZERO
        batch.displacements[3 * block[NODE_COUNT] * block[POSITION] + component] = ZERO
        component = uint32(component + block[SIZE])


def _get_thread(batch: BarBatch, block: Block, element: Any) -> Any:
    return batch.threads[block[POSITION]] if uint32(element + 1) == block[ELEMENT_COUNT] else element


def get_incidence(batch: BarBatch, block: Block, entry: Any) -> Any:
    """The table ends both parts of the extra element at the load. Exchange its end with the split one's."""
    incidence = uint32(batch.adjacency[entry])
    split_end, extra_end = uint32(2 * block[SPLIT_ELEMENT] + 1), uint32(2 * block[ELEMENT_COUNT] - 1)
    return extra_end if incidence == split_end else split_end if incidence == extra_end else incidence


def _evaluate_element(
    batch: BarBatch, knots: Float32Array, block: Block, shared: Float32Array, element: Any
) -> tuple[float, float, float, float, float, float]:
    """Return the vector, L^2 - L0^2, the force density and the axial density."""
    thread, fraction = _get_thread(batch, block, element), shared[ELEMENT_STRIDE * element + FRACTION]
    connectivity, sag_tension = batch.connectivity[thread], batch.sag_tension[thread]
    if element != thread:
        connectivity = uint32(connectivity & 0xFFFF0000 | uint32(block[FREE_COUNT] - 1))
    elif element == block[SPLIT_ELEMENT]:
        connectivity = uint32(connectivity & 0xFFFF | uint32(block[FREE_COUNT] - 1) << 16)
    x, y, z, excess = compute_current_vector(block, shared, element, connectivity)
    density = axial_density = ZERO
    if fraction > ZERO:
        if fraction < ONE:
            sag_tension *= math.pow(fraction, SAG_EXPONENT)
        _, density, axial_density = evaluate_bar(
            (knots, batch.first_knot[thread], batch.end_knot[thread]),
            batch.area[thread],
            fraction * batch.rest_length[thread],
            sag_tension,
            x * x + y * y + z * z,
            excess,
        )
    return x, y, z, excess, density, axial_density


def _compute_load(batch: BarBatch, block: Block, node: Any) -> Vector:
    """Half of the loads along a split thread move from its nodes to the extra node."""
    thread, parameter = batch.threads[block[POSITION]], block[PARAMETER]
    share = parameter if node == batch.connectivity[thread] >> 16 else ZERO
    share += ONE - parameter if node == batch.connectivity[thread] & 0xFFFF else ZERO
    force_share, thread_share = share, ZERO
    if thread == block[SPLIT_ELEMENT]:
        force_share = ONE if uint32(node + 1) == block[FREE_COUNT] else ZERO
        thread_share = float32(0.5) * (force_share - share)
    x, y, z = load_vector(batch.node_loads, 3 * node)
    force_x, force_y, force_z = load_vector(batch.force, 0)
    thread_x, thread_y, thread_z = load_vector(batch.thread_loads, 3 * thread)
    return (
        x + force_share * force_x + thread_share * thread_x,
        y + force_share * force_y + thread_share * thread_y,
        z + force_share * force_z + thread_share * thread_z,
    )


def assemble_residual(
    batch: BarBatch, knots: Float32Array, block: Block, shared: Float32Array, gradient: Float32Array
) -> None:
    synchronize_block()
    element = block[RANK]
    while element < block[ELEMENT_COUNT]:
        x, y, z, _, density, _ = _evaluate_element(batch, knots, block, shared, element)
        store_vector(shared, ELEMENT_STRIDE * element + FORCE, density * x, density * y, density * z)
        element = uint32(element + block[SIZE])
    synchronize_block()
    for owned in range(NODES_PER_THREAD):
        x, y, z = gather_forces(batch, block, shared, owned)
        node = uint32(block[RANK] + owned * block[SIZE])
        if node < block[FREE_COUNT]:
            load_x, load_y, load_z = _compute_load(batch, block, node)
            x, y, z = x - load_x, y - load_y, z - load_z
        store_vector(gradient, 3 * owned, x, y, z)


def commit_displacements(batch: BarBatch, knots: Float32Array, block: Block, shared: Float32Array) -> None:
    """Move the pending displacements into the elements, and prepare `assemble_preconditioner`."""
    synchronize_block()
    element = block[RANK]
    while element < block[ELEMENT_COUNT]:
        fields, thread = ELEMENT_STRIDE * element, _get_thread(batch, block, element)
        x, y, z, excess, density, axial_density = _evaluate_element(batch, knots, block, shared, element)
        store_vector(shared, fields + VECTOR, x, y, z)
        shared[fields + SQUARED_LENGTH_DIFFERENCE] = excess
        if shared[fields + FRACTION] > ZERO:
            per_length = ONE / (shared[fields + FRACTION] * batch.rest_length[thread])
            stiffness = knots[batch.first_knot[thread], 1] * batch.area[thread] * per_length
            density = max(density, MIN_TENSION * per_length)
            axial_density = max(axial_density, MIN_STIFFNESS * stiffness * per_length * per_length)
        scale = math.sqrt(axial_density)
        store_vector(shared, fields + FORCE, scale * x, scale * y, scale * z)
        shared[fields + GEOMETRIC_STIFFNESS] = density
        element = uint32(element + block[SIZE])
    synchronize_block()
    flush_displacements(block, shared, batch.displacements, 3 * block[NODE_COUNT] * block[POSITION])


def assemble_preconditioner(
    batch: BarBatch, block: Block, shared: Float32Array, inverses: Float32Array
) -> None:
    for owned in range(NODES_PER_THREAD):
        invert_stiffness(batch, block, shared, owned, inverses)


OVERRIDES = {
    function.__name__: function
    for function in (assemble_residual, commit_displacements, assemble_preconditioner, get_incidence)
}
"""With these, `minimize_energy` solves bars in place of the strain tests' elements."""
