"""The kernels' scratch arrays, allocated once per test."""

import math
from typing import Any, NamedTuple

import numpy as np

from webcore.arrays import Float32Array, Floats, IndexArray, Ints
from webcore.mechanics.model import DiscreteModel

HISTORY_SIZE = 4
"""The number of L-BFGS correction pairs."""
PADDING = 16
"""Loops may run on to the next multiple of this many nodes or threads."""
EVALUATIONS, THREAD_UPDATES = range(2)
"""Indices into `Workspace.counters`."""


class Workspace(NamedTuple):
    reference_vector: Float32Array
    """From a thread's start node to its end node, at the committed positions."""
    current_vector: Float32Array
    """The same, with `displacement_increment` applied."""
    squared_length_increment: Float32Array
    """Per component: `current_vector`^2 - `reference_vector`^2."""
    squared_length_difference: Float32Array
    """L^2 - L0^2 at the committed positions."""
    inverse_rest_length: Float32Array
    force_per_rest_length: Float32Array
    breaking_strain: Float32Array
    normalized_strain: Float32Array
    force_density_scale: Float32Array
    """Breaking force over length; zero for a slack thread."""
    table_bin: IndexArray
    displacement_increment: Float32Array
    gradient: Float32Array
    previous_gradient: Float32Array
    direction: Float32Array
    diagonal: Float32Array
    """The preconditioner's (xx, yy, zz) per node."""
    off_diagonal: Float32Array
    """The preconditioner's (xy, yz, zx) per node."""
    residual_weight: Float32Array
    """Multiplies a node's squared residual in the convergence test."""
    step_history: Float32Array
    gradient_history: Float32Array
    curvature: Float32Array
    alpha: Float32Array
    """The coefficients of the two-loop recursion."""
    counters: Ints
    start_positions: Floats
    start_strain: Float32Array
    """Normalized, like the next three: at the start of the current step."""
    end_strain: Float32Array
    """At the end of the step, before any break."""
    max_strain: Float32Array
    peak_strain: Float32Array
    """At the peak force."""


class Subdomain(NamedTuple):
    """Buffers for extracting part of a model and solving it separately."""

    model: DiscreteModel
    workspace: Workspace
    adjacency_offset: IndexArray
    adjacency: IndexArray
    """(thread, neighbor) pairs of the full model in CSR order, by `adjacency_offset`."""
    nodes: IndexArray
    threads: IndexArray
    index_map: Ints
    """The local index of each node of the full model, or -1."""
    influence: Float32Array
    """The estimated residual at each node, as a multiple of the tolerance."""


def allocate_workspace(model: DiscreteModel) -> Workspace:
    node_count, thread_count = len(model.positions) + PADDING, len(model.connectivity) + PADDING
    return Workspace(
        reference_vector=_allocate_zeros((thread_count, 4), np.float32),
        current_vector=_allocate_zeros((thread_count, 4), np.float32),
        squared_length_increment=_allocate_zeros(thread_count * 4, np.float32),
        squared_length_difference=_allocate_zeros(thread_count, np.float32),
        inverse_rest_length=_allocate_zeros(thread_count, np.float32),
        force_per_rest_length=_allocate_zeros(thread_count, np.float32),
        breaking_strain=np.ones(thread_count, np.float32),
        normalized_strain=_allocate_zeros(thread_count, np.float32),
        force_density_scale=_allocate_zeros(thread_count, np.float32),
        table_bin=_allocate_zeros(thread_count, np.uint32),
        displacement_increment=_allocate_zeros(node_count * 4, np.float32),
        gradient=_allocate_zeros(node_count * 4, np.float32),
        previous_gradient=_allocate_zeros(node_count * 4, np.float32),
        direction=_allocate_zeros(node_count * 4, np.float32),
        diagonal=_allocate_zeros((node_count, 4), np.float32),
        off_diagonal=_allocate_zeros((node_count, 4), np.float32),
        residual_weight=np.ones(node_count, np.float32),
        step_history=_allocate_zeros((HISTORY_SIZE, node_count * 4), np.float32),
        gradient_history=_allocate_zeros((HISTORY_SIZE, node_count * 4), np.float32),
        curvature=_allocate_zeros(HISTORY_SIZE, np.float32),
        alpha=_allocate_zeros(HISTORY_SIZE, np.float32),
        counters=_allocate_zeros(2, np.int64),
        start_positions=_allocate_zeros((node_count, 4), np.float64),
        start_strain=_allocate_zeros(thread_count, np.float32),
        end_strain=_allocate_zeros(thread_count, np.float32),
        max_strain=_allocate_zeros(thread_count, np.float32),
        peak_strain=_allocate_zeros(thread_count, np.float32),
    )


def allocate_subdomain(model: DiscreteModel, workspace: Workspace) -> Subdomain:
    """The subdomain shares the counters of `workspace`."""
    node_count, thread_count = len(model.positions), len(model.connectivity)
    buffers = (_allocate_zeros(array.shape, array.dtype) for array in model[1:-1])
    return Subdomain(
        model=DiscreteModel._make((0, *buffers, model.constitutive_table)),
        workspace=allocate_workspace(model)._replace(counters=workspace.counters),
        adjacency_offset=_allocate_zeros(node_count + 2, np.uint32),
        adjacency=_allocate_zeros((2 * thread_count, 2), np.uint32),
        nodes=_allocate_zeros(node_count, np.uint32),
        threads=_allocate_zeros(thread_count, np.uint32),
        index_map=np.full(node_count, -1),
        influence=_allocate_zeros(node_count, np.float32),
    )


def _allocate_zeros(shape: int | tuple[int, ...], dtype: Any) -> Any:
    """Unlike `np.zeros`, this keeps the GIL. Each release costs concurrent workers a context switch."""
    count = shape if isinstance(shape, int) else math.prod(shape)
    return np.ndarray(shape, dtype, bytearray(count * np.dtype(dtype).itemsize))
