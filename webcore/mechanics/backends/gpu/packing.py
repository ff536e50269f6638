"""Packs reduced problems into a `Batch` on the host, and unpacks their results."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from webcore.arrays import Float32Array, Floats, IndexArray, Ints
from webcore.mechanics.backends.gpu.layout import (
    BREAKING_FORCE,
    ELEMENT_STRIDE,
    MAX_BLOCK_SIZE,
    NODES_PER_THREAD,
    PENDING,
    PROBLEM,
    SAVED_FIELD_COUNT,
    SQUARED_LENGTH_DIFFERENCE,
    STATIC_SHARED_BYTES,
    STEP_CONTROL,
    VECTOR,
    WARP_SIZE,
    Batch,
)
from webcore.mechanics.backends.jit import jit_inline, jit_kernel
from webcore.mechanics.elements import compute_residual_weight
from webcore.mechanics.model import DiscreteModel, ModelMapping
from webcore.mechanics.problem import FailureProblem
from webcore.mechanics.reduction import compute_reduction
from webcore.mechanics.step_control import PATH_STATE, StepControl, create_states

MIN_EVENT_CAPACITY = 256
MAX_ELEMENTS_PER_THREAD = 8
ALIGNMENT = 256


class ReducedModel(NamedTuple):
    """A model and its reduction, which the axes of a stretch or shear test share."""

    model: DiscreteModel
    node_order: Ints
    length_scale: float
    free_count: int
    source_node: Ints
    source_thread: Ints
    connectivity: IndexArray
    rest_length: Floats
    index_map: Ints

    @property
    def block_size(self) -> int:
        return compute_block_size(len(self.source_thread), self.free_count)

    @property
    def shared_bytes(self) -> int:
        return compute_shared_bytes(len(self.source_thread), len(self.source_node))


def build_reduced_model(mapping: ModelMapping) -> ReducedModel:
    model = mapping.build_model()
    return ReducedModel(model, mapping.node_order, mapping.length_scale, *compute_reduction(model))


def compute_block_size(element_count: int, free_count: int) -> int:
    by_nodes = -(-free_count // NODES_PER_THREAD)
    by_elements = min(-(-element_count // MAX_ELEMENTS_PER_THREAD), MAX_BLOCK_SIZE)
    return -(-max(by_nodes, by_elements) // WARP_SIZE) * WARP_SIZE


def compute_shared_bytes(element_count: int, node_count: int) -> int:
    return 4 * (ELEMENT_STRIDE * element_count + 3 * node_count)


def compute_row_count(element_count: int, node_count: int) -> int:
    """Return the rows that a problem takes in a batch: for its elements, its nodes or its events."""
    return max(element_count, min(node_count, 2 * element_count), MIN_EVENT_CAPACITY + element_count // 2)


def fits_in_block(block_size: int, shared_bytes: int, max_shared_bytes: int) -> bool:
    return 0 < block_size <= MAX_BLOCK_SIZE and shared_bytes + STATIC_SHARED_BYTES <= max_shared_bytes


class BufferLayout:
    """The byte ranges of a `Batch` of `row_count` rows in one buffer."""

    def __init__(self, row_count: int) -> None:
        problem_count = row_count // MIN_EVENT_CAPACITY
        self.formats: dict[str, tuple[Any, int]] = {
            "controls": (STEP_CONTROL, problem_count),
            "problems": (PROBLEM, problem_count),
            "states": (PATH_STATE, problem_count),
            **dict.fromkeys(("connectivity", "table_offset", "adjacency_end"), (np.uint32, row_count)),
            **dict.fromkeys(("displacement_rate", "step_displacement"), (np.float32, 3 * row_count)),
            "saved_fields": (np.float32, SAVED_FIELD_COUNT * row_count),
            "adjacency": (np.uint16, 2 * row_count),
            "events": (np.float64, 3 * row_count),
        }
        self.ranges: dict[str, slice] = {}
        self.byte_count = 0
        for name in Batch._fields:
            dtype, length = self.formats.setdefault(name, (np.float32, row_count))
            self.ranges[name] = slice(self.byte_count, self.byte_count + length * np.dtype(dtype).itemsize)
            self.byte_count = -(-self.ranges[name].stop // ALIGNMENT) * ALIGNMENT
        self.input_bytes = slice(0, self.ranges["states"].stop)
        self.output_bytes = slice(self.ranges["problems"].start, self.ranges["events"].stop)

    def create_views(self, buffer: Any) -> Batch:
        """`buffer` is an array of `byte_count` bytes, on the host or on the device."""
        batch = Batch._make(buffer[self.ranges[name]].view(self.formats[name][0]) for name in Batch._fields)
        return batch._replace(events=batch.events.reshape(len(batch.events) // 3, 3))


def pack_controls(batch: Batch, controls: list[StepControl]) -> None:
    """Write the step controls and the initial states of the first problems."""
    batch.controls[: len(controls)], batch.states[: len(controls)] = controls, create_states(controls)


def pack_problems(
    batch: Batch,
    index: int,
    first_row: int,
    table_start: int,
    problems: Sequence[FailureProblem],
    reduced: ReducedModel,
) -> int:
    """Write `problems`, which share one model, from `index`. Return the row after their last.

    Their materials start at row `table_start` of the constitutive table.
    """
    counts = len(reduced.source_thread), len(reduced.source_node)
    row_count, block_size = compute_row_count(*counts), reduced.block_size
    batch.problems[index : index + len(problems)] = [
        (
            *problem.stops,
            PENDING,
            0,
            block_size,
            first_row + axis * row_count,
            *counts,
            reduced.free_count,
            row_count,
            0,
        )
        for axis, problem in enumerate(problems)
    ]
    displacement_rates = np.array([problem.displacement_rate for problem in problems])
    _pack_axes(batch, first_row, row_count, table_start, reduced, displacement_rates)
    return first_row + len(problems) * row_count


@jit_kernel(allocates=True)
def _pack_axes(
    batch: Batch,
    first_row: int,
    row_count: int,
    table_start: int,
    reduced: ReducedModel,
    displacement_rates: Floats,
) -> None:
    _pack_model(batch, first_row, table_start, reduced)
    for problem in range(len(displacement_rates)):
        offset = problem * row_count
        if offset:
            _copy_model(batch, first_row, offset, len(reduced.source_thread), len(reduced.source_node))
        for node in range(len(reduced.source_node)):
            web_node = reduced.node_order[reduced.source_node[node]]
            for axis in range(3):
                rate = displacement_rates[problem, web_node, axis] / reduced.length_scale
                batch.displacement_rate[3 * (first_row + offset + node) + axis] = rate


@jit_inline()
def _copy_model(batch: Batch, first_row: int, offset: int, element_count: int, node_count: int) -> None:
    """Repeat what `_pack_model` wrote, `offset` rows later."""
    for indices in (batch.connectivity, batch.table_offset):
        _copy_rows(indices, 1, first_row, offset, element_count)
    for values in (batch.inverse_rest_length, batch.breaking_strain):
        _copy_rows(values, 1, first_row, offset, element_count)
    _copy_rows(batch.saved_fields, SAVED_FIELD_COUNT, first_row, offset, element_count)
    _copy_rows(batch.adjacency, 2, first_row, offset, element_count)
    _copy_rows(batch.residual_weight, 1, first_row, offset, node_count)
    for row in range(first_row, first_row + node_count):
        batch.adjacency_end[row + offset] = batch.adjacency_end[row] + 2 * offset


@jit_inline()
def _copy_rows(array: Any, width: int, first_row: int, offset: int, row_count: int) -> None:
    source, target = array[width * first_row :], array[width * (first_row + offset) :]
    for index in range(width * row_count):
        target[index] = source[index]


@jit_inline(allocates=True)
def _pack_model(batch: Batch, first_row: int, table_start: int, reduced: ReducedModel) -> None:
    model, nodes, connectivity = reduced.model, reduced.source_node, reduced.connectivity
    cursor = np.zeros(len(nodes) + 1, np.int64)
    min_force, max_force = np.ones(len(nodes), np.float32), np.zeros(len(nodes), np.float32)
    for element in range(len(connectivity)):
        row, thread = first_row + element, reduced.source_thread[element]
        start_node, end_node = connectivity[element, 0], connectivity[element, 1]
        batch.connectivity[row] = start_node | end_node << 16
        batch.table_offset[row] = table_start + model.table_offset[thread]
        batch.inverse_rest_length[row] = 1 / reduced.rest_length[element]
        batch.breaking_strain[row] = model.breaking_strain[thread]
        fields, difference = SAVED_FIELD_COUNT * row, -(reduced.rest_length[element] ** 2)
        for axis in range(3):
            component = model.positions[nodes[end_node], axis] - model.positions[nodes[start_node], axis]
            batch.saved_fields[fields + VECTOR + axis] = component
            difference += component * component
        force = model.breaking_force[thread]
        batch.saved_fields[fields + SQUARED_LENGTH_DIFFERENCE] = difference
        batch.saved_fields[fields + BREAKING_FORCE] = force
        for node in (start_node, end_node):
            cursor[node + 1] += 1
            min_force[node], max_force[node] = min(min_force[node], force), max(max_force[node], force)
    cursor[0] = 2 * first_row
    for node in range(len(nodes)):
        row = first_row + node
        cursor[node + 1] += cursor[node]
        batch.adjacency_end[row] = cursor[node + 1]
        batch.residual_weight[row] = compute_residual_weight(min_force[node], max_force[node])
    for element in range(len(connectivity)):
        for side in range(2):
            batch.adjacency[cursor[connectivity[element, side]]] = 2 * element + side
            cursor[connectivity[element, side]] += 1


@jit_kernel(allocates=True)
def unpack_problem(
    events: Floats, max_strain: Float32Array, peak_strain: Float32Array, source_thread: Ints, index_map: Ints
) -> tuple[Floats, Floats, Floats]:
    """Return copies of one problem's events and strains, in the web's numbering."""
    web_events = np.empty(events.shape)
    for event in range(len(events)):
        element = int(events[event, 2])
        web_events[event, 0], web_events[event, 1] = events[event, 0], events[event, 1]
        web_events[event, 2] = source_thread[element] if element >= 0 else -1
    web_max_strain, web_peak_strain = np.zeros(len(index_map)), np.zeros(len(index_map))
    for thread in range(len(index_map)):
        element = index_map[thread]
        if element >= 0:
            web_max_strain[thread], web_peak_strain[thread] = max_strain[element], peak_strain[element]
    return web_events, web_max_strain, web_peak_strain
