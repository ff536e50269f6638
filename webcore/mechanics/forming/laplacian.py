"""Cholesky factorization of the force density matrix: one scalar where the stiffness matrix has a block."""

import numpy as np

from webcore.arrays import Floats
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline, jit_kernel
from webcore.mechanics.solvers.blocks import (
    accumulate_vector,
    add_scaled,
    load_vector,
    scale_vector,
    store_vector,
)
from webcore.mechanics.solvers.cholesky import Adjacency, CholeskyFactor

MAX_OPERATIONS_PER_CALL = 200_000_000


@jit_inline(fastmath=STRICT_MATH)
def _starts_supernode(factor: CholeskyFactor, column: int) -> bool:
    """Whether four columns from `column` on have the same rows below them."""
    offsets = factor.column_offsets
    for current in range(column, column + 3):
        count = offsets[current + 1] - offsets[current]
        if (
            factor.rows[offsets[current]] != current + 1
            or offsets[current + 2] - offsets[current + 1] != count - 1
        ):
            return False
    return True


@jit_inline(fastmath=STRICT_MATH)
def _subtract_supernode(
    factor: CholeskyFactor, entries: Floats, scratch: Floats, column: int, position: int
) -> None:
    """Update a row with four columns in one pass. Unsigned indices skip Numba's check for negative ones."""
    offsets, last = factor.column_offsets, factor.row_entries
    a, b = entries[last[position]], entries[last[position + 1]]
    c, d = entries[last[position + 2]], entries[last[position + 3]]
    first_a, first_b = np.uint64(offsets[column] + 3), np.uint64(offsets[column + 1] + 2)
    first_c, first_d = np.uint64(offsets[column + 2] + 1), np.uint64(offsets[column + 3])
    for index in range(np.uint64(last[position + 3] - offsets[column + 3])):
        total = a * entries[first_a + index] + b * entries[first_b + index]
        total += c * entries[first_c + index] + d * entries[first_d + index]
        scratch[np.uint64(factor.rows[first_d + index])] -= total


@jit_kernel(fastmath=STRICT_MATH)
def factorize_laplacian(
    factor: CholeskyFactor,
    adjacency: Adjacency,
    density: Floats,
    entries: Floats,
    inverse_diagonal: Floats,
    scratch: Floats,
    first_row: int,
) -> int:
    """Factorize some rows from `first_row` on, in the pattern of `factor`. Return the next row."""
    offsets, row, operation_count = factor.column_offsets, first_row, 0
    while row < len(scratch) and operation_count < MAX_OPERATIONS_PER_CALL:
        diagonal = 0.0
        for link in range(adjacency.offsets[row], adjacency.offsets[row + 1]):
            neighbor, value = adjacency.neighbors[link], density[adjacency.edges[link]]
            diagonal += value
            if neighbor < row:
                scratch[neighbor] -= value
        min_pivot, position = 1e-15 * diagonal, factor.row_offsets[row]
        while position < factor.row_offsets[row + 1]:
            first = factor.row_columns[position]
            is_fused = factor.is_complete and first + 3 < row and _starts_supernode(factor, first)
            for column in range(first, first + 1 + 3 * is_fused):
                entry, last = scratch[column] * inverse_diagonal[column], factor.row_entries[position]
                scratch[column], entries[last] = 0.0, entry
                position += 1
                if factor.is_complete:
                    end = offsets[column] + first + 3 - column if is_fused else last
                    for index in range(np.uint64(offsets[column]), np.uint64(end)):
                        scratch[np.uint64(factor.rows[index])] -= entry * entries[index]
                    diagonal -= entry * entry
                    operation_count += last - offsets[column]
            if is_fused:
                _subtract_supernode(factor, entries, scratch, first, position - 4)
        inverse_diagonal[row] = 1 / np.sqrt(max(diagonal, min_pivot))
        row += 1
    return row


@jit_kernel(fastmath=STRICT_MATH)
def solve_laplacian(
    factor: CholeskyFactor, entries: Floats, inverse_diagonal: Floats, vector: Floats
) -> None:
    offsets, rows = factor.column_offsets, factor.rows
    for column in range(len(inverse_diagonal)):
        value = scale_vector(inverse_diagonal[column], load_vector(vector, column))
        store_vector(vector, column, value)
        for index in range(np.uint64(offsets[column]), np.uint64(offsets[column + 1])):
            accumulate_vector(vector, np.uint64(rows[index]), -entries[index], value)
    for column in range(len(inverse_diagonal) - 1, -1, -1):
        value = load_vector(vector, column)
        for index in range(np.uint64(offsets[column]), np.uint64(offsets[column + 1])):
            value = add_scaled(value, -entries[index], load_vector(vector, np.uint64(rows[index])))
        store_vector(vector, column, scale_vector(inverse_diagonal[column], value))
