"""The memory layout that the host and the kernel share."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from webcore.arrays import Float32Array, Floats, IndexArray
from webcore.mechanics.step_control import StepControl

WARP_SIZE = 32
NODES_PER_THREAD = 2
"""Free nodes whose L-BFGS vectors each CUDA thread keeps in registers."""
MAX_BLOCK_SIZE = 512

VECTOR, SQUARED_LENGTH_DIFFERENCE, BREAKING_FORCE, FORCE, NORMALIZED_STRAIN = 0, 3, 4, 5, 8
"""Offsets in an element's shared memory. VECTOR, from its start node to its end node, and FORCE have three
components. VECTOR and SQUARED_LENGTH_DIFFERENCE, L^2 - L0^2, exclude the pending displacement."""
GEOMETRIC_STIFFNESS = NORMALIZED_STRAIN
"""It replaces the strain while the preconditioner is assembled."""
FRACTION = BREAKING_FORCE
"""Of a bar: its fraction of its thread's length, or zero if it is not active."""
ELEMENT_STRIDE = 9
"""An odd stride avoids bank conflicts."""
SAVED_FIELD_COUNT = 5
"""The leading fields of an element that persist between launches."""
STATIC_SHARED_BYTES = 1024
"""An upper bound on the kernel's static shared memory."""

PENDING, RUNNING, COMPLETE, DISCONNECTED, DIVERGED = range(5)
"""A problem's status. DISCONNECTED means that no element is left before the last stop."""

PROBLEM = np.dtype(
    [
        ("first_stop", np.float64),
        ("last_stop", np.float64),
        ("status", np.int32),
        ("evaluation_count", np.int32),  # since the last event
        ("block_size", np.uint32),
        ("first_row", np.uint32),  # of its elements, nodes and events
        ("element_count", np.uint32),
        ("node_count", np.uint32),
        ("free_count", np.uint32),
        ("event_capacity", np.uint32),
        ("event_count", np.uint32),
    ],
    align=True,
)
STEP_CONTROL = np.dtype([(name, np.float64) for name in StepControl._fields], align=True)


class Batch(NamedTuple):
    """Concatenated problems. Node and element indices are local to a problem.

    The input ends with `states`, and the output runs from `problems` to `events`.
    """

    controls: Any
    connectivity: IndexArray
    """The start node in the low 16 bits, and the end node in the high 16 bits."""
    table_offset: IndexArray
    inverse_rest_length: Float32Array
    breaking_strain: Float32Array
    saved_fields: Float32Array
    adjacency: NDArray[np.uint16]
    """In CSR order: twice the element, plus 1 at its end node. A problem's are from `2 * first_row`."""
    adjacency_end: IndexArray
    """Per node: the end of its entries in `adjacency`."""
    residual_weight: Float32Array
    displacement_rate: Float32Array
    problems: Any
    states: Any
    max_strain: Float32Array
    peak_strain: Float32Array
    events: Floats
    step_displacement: Float32Array
    """The committed displacement since the start of the current step."""
    start_strain: Float32Array
    end_strain: Float32Array


class BarBatch(NamedTuple):
    """One web as `Bars`, with flattened vectors, and from `threads` on, positions of a moving load."""

    connectivity: IndexArray
    adjacency: NDArray[np.uint16]
    adjacency_end: IndexArray
    residual_weight: Float32Array
    node_loads: Float32Array
    chord: Float32Array
    excess: Float32Array
    rest_length: Float32Array
    area: Float32Array
    sag_tension: Float32Array
    thread_loads: Float32Array
    first_knot: NDArray[np.int32]
    end_knot: NDArray[np.int32]
    force: Float32Array
    threads: IndexArray
    parameters: Float32Array
    displacements: Float32Array
    is_solved: NDArray[np.int32]


type Block = tuple[Any, ...]
"""One CUDA thread's view of its problem, by the indices below. Device code cannot construct named tuples."""
RANK, SIZE, FIRST_ROW, ELEMENT_COUNT, NODE_COUNT, FREE_COUNT, DISPLACEMENT_START = range(7)
"""RANK is the CUDA thread's index. The pending displacements are in shared memory, after the elements."""
POSITION, SPLIT_ELEMENT, PARAMETER = range(7, 10)
"""Only under a moving load. With the load on a node, SPLIT_ELEMENT is the extra element."""
