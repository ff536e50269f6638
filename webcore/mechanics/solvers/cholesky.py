"""Sparse Cholesky factorization of a graph's stiffness matrix, in 3 x 3 blocks.

The matrix is the sum over edges of [[k, -k], [-k, k]], without the rows of constrained nodes. Unlike SciPy's
SuperLU, this reuses one symbolic analysis, releases the GIL, and can be called from compiled code.
Where fill is too costly, as in a large 3D lattice, the factor is that of symmetric Gauss-Seidel instead.
"""

from typing import NamedTuple

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline, jit_kernel
from webcore.mechanics.solvers.blocks import (
    Matrix,
    add_scaled_matrix,
    compute_inverse_factor,
    load_matrix,
    load_vector,
    multiply_vector,
    store_matrix,
    store_vector,
    subtract_gram_product,
    subtract_product,
    transpose_matrix,
)
from webcore.mechanics.solvers.intrinsics import load_element, store_element, subtract_block_product
from webcore.mechanics.solvers.references import pass_by_reference

MIN_RELATIVE_PIVOT, MIN_RELATIVE_LANE_PIVOT = 1e-15, 3e-7
MAX_PRODUCTS_PER_EDGE = 4000
"""Block products in a complete factorization, above which conjugate gradients without one are faster."""
MAX_PRODUCTS_PER_CALL = 10_000_000
ZERO_VECTOR = (0.0, 0.0, 0.0)
ZERO_MATRIX = (ZERO_VECTOR, ZERO_VECTOR, ZERO_VECTOR)
IDENTITY = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


@pass_by_reference
class Adjacency(NamedTuple):
    """Node `i` has the edges and neighbors at `offsets[i]:offsets[i + 1]`."""

    offsets: Ints
    edges: Ints
    neighbors: Ints


@pass_by_reference
class CholeskyFactor(NamedTuple):
    """The strictly lower blocks of L by column, and the inverses of its diagonal blocks.

    For sixteen matrices at once, the blocks and `scratch` are single-precision arrays of shape (rows, 3, 16).
    """

    column_offsets: Ints
    rows: Ints
    """The row of each block, ascending within a column."""
    row_offsets: Ints
    row_columns: Ints
    """The columns of each row's blocks, ascending."""
    row_entries: Ints
    """The index of each of those blocks in `rows`."""
    blocks: Floats
    inverse_diagonal: Floats
    scratch: Floats
    """(3 * free_count, 4): the transposed blocks of the row being factorized, padded for SIMD."""
    is_complete: bool
    """If not, the factor has no fill and is only a preconditioner."""


def build_adjacency(connectivity: Ints, node_count: int) -> Adjacency:
    nodes = connectivity.ravel()
    # NumPy sorts keys of up to 16 bits by radix.
    order = nodes.astype(np.min_scalar_type(node_count)).argsort(kind="stable")
    offsets = np.zeros(node_count + 1, np.int64)
    np.bincount(nodes, minlength=node_count).cumsum(out=offsets[1:])
    return Adjacency(offsets, order >> 1, nodes[order ^ 1])


@jit_kernel(fastmath=STRICT_MATH)
def _trace_fill(
    adjacency: Adjacency, parents: Ints, marks: Ints, cursors: Ints, rows: Ints, max_products: int
) -> bool:
    """Advance a column's cursor for each of its blocks, and record the block's row unless `rows` is empty.

    While only counting, return False once a factorization exceeds `max_products`. With 0, omit the fill.
    """
    has_fill, product_budget = max_products > 0, max_products
    for row in range(len(parents)):
        parents[row], marks[row] = -1, row
        for link in range(adjacency.offsets[row], adjacency.offsets[row + 1]):
            column = adjacency.neighbors[link]
            while column < row and marks[column] != row:
                if parents[column] < 0:
                    parents[column] = row
                if len(rows):
                    rows[cursors[column]] = row
                elif has_fill:
                    product_budget -= cursors[column]
                cursors[column] += 1
                marks[column] = row
                column = parents[column] if has_fill else row
        if product_budget < 0:
            return False
    return True


@jit_kernel(fastmath=STRICT_MATH)
def _index_rows(factor: CholeskyFactor, cursors: Ints) -> None:
    for column in range(len(cursors)):
        for index in range(factor.column_offsets[column], factor.column_offsets[column + 1]):
            row = factor.rows[index]
            factor.row_columns[cursors[row]], factor.row_entries[cursors[row]] = column, index
            cursors[row] += 1


def analyze_pattern(adjacency: Adjacency, free_count: int, *, must_complete: bool = False) -> CholeskyFactor:
    """An empty factor for a graph whose first `free_count` nodes are free and in elimination order."""
    parents, marks = np.empty((2, free_count), np.int64)
    column_offsets, row_offsets = np.zeros((2, free_count + 1), np.int64)
    max_products = 1 << 62 if must_complete else MAX_PRODUCTS_PER_EDGE * len(adjacency.edges) // 2 + 1
    is_complete = _trace_fill(
        adjacency, parents, marks, column_offsets[1:], np.empty(0, np.int64), max_products
    )
    if not is_complete:
        column_offsets[:] = 0
        _trace_fill(adjacency, parents, marks, column_offsets[1:], np.empty(0, np.int64), 0)
    np.cumsum(column_offsets, out=column_offsets)
    rows, row_columns, row_entries = np.empty((3, column_offsets[-1]), np.int64)
    _trace_fill(adjacency, parents, marks, column_offsets[:-1].copy(), rows, max_products * is_complete)
    np.cumsum(np.bincount(rows, minlength=free_count), out=row_offsets[1:])
    blocks, inverse_diagonal = np.empty((3 * len(rows), 3)), np.empty((3 * free_count, 3))
    scratch = np.zeros((3 * free_count, 4))
    factor = CholeskyFactor(
        column_offsets,
        rows,
        row_offsets,
        row_columns,
        row_entries,
        blocks,
        inverse_diagonal,
        scratch,
        is_complete,
    )
    _index_rows(factor, row_offsets[:-1].copy())
    return factor


@jit_inline(fastmath=STRICT_MATH)
def _pop_padded_matrix(scratch: Floats, index: int) -> Matrix:
    """Return a block of `scratch`, and set it to zero."""
    if scratch.ndim == 3:
        matrix = load_matrix(scratch, index)
        store_matrix(scratch, index, ZERO_MATRIX)
        return matrix
    x, y, z = scratch[3 * index], scratch[3 * index + 1], scratch[3 * index + 2]
    matrix = (x[0], x[1], x[2]), (y[0], y[1], y[2]), (z[0], z[1], z[2])
    for offset in range(12):
        store_element(scratch, 12 * index + offset, 0.0)
    return matrix


@jit_inline(fastmath=STRICT_MATH)
def _subtract_from_scratch(scratch: Floats, index: int, left: Matrix, right: Matrix) -> None:
    """Subtract left right^T from a block of `scratch`."""
    if scratch.ndim == 3:
        store_matrix(scratch, index, subtract_gram_product(load_matrix(scratch, index), left, right))
    else:
        subtract_block_product(scratch, 12 * index, left, transpose_matrix(right))


@jit_inline(fastmath=STRICT_MATH)
def _compute_min_pivot(scratch: Floats, trace: float) -> float:
    if scratch.ndim == 3:
        return MIN_RELATIVE_LANE_PIVOT * trace
    return MIN_RELATIVE_PIVOT * trace if trace > 0 else 1.0


@jit_inline(fastmath=STRICT_MATH)
def factorize_rows(
    factor: CholeskyFactor, adjacency: Adjacency, stiffness: Floats, first_row: int, max_operations: int
) -> int:
    """Factorize from `first_row` until `max_operations` block products are spent. Return the next row."""
    scratch, blocks, rows = factor.scratch, factor.blocks, factor.rows
    row, operation_count = first_row, 0
    while row < len(factor.row_offsets) - 1 and operation_count < max_operations:
        # That block is zero, in the type of the lanes or scalars.
        diagonal = _pop_padded_matrix(scratch, row)
        for link in range(adjacency.offsets[row], adjacency.offsets[row + 1]):
            neighbor, block = adjacency.neighbors[link], load_matrix(stiffness, adjacency.edges[link])
            if neighbor != row:
                diagonal = add_scaled_matrix(diagonal, 1.0, block)
            if neighbor < row:
                _subtract_from_scratch(scratch, neighbor, block, IDENTITY)
        trace = diagonal[0][0] + diagonal[1][1] + diagonal[2][2]
        for position in range(factor.row_offsets[row], factor.row_offsets[row + 1]):
            column, last = factor.row_columns[position], factor.row_entries[position]
            inverse = load_matrix(factor.inverse_diagonal, column)
            pending = transpose_matrix(_pop_padded_matrix(scratch, column))
            block = (
                multiply_vector(inverse, pending[0]),
                multiply_vector(inverse, pending[1]),
                multiply_vector(inverse, pending[2]),
            )
            store_matrix(blocks, last, block)
            if not factor.is_complete:
                continue
            for index in range(factor.column_offsets[column], last):
                _subtract_from_scratch(scratch, load_element(rows, index), load_matrix(blocks, index), block)
            diagonal = subtract_gram_product(diagonal, block, block)
            operation_count += 1 + last - factor.column_offsets[column]
        min_pivot = _compute_min_pivot(scratch, trace)
        store_matrix(factor.inverse_diagonal, row, compute_inverse_factor(diagonal, min_pivot))
        row += 1
    return row


@jit_inline(fastmath=STRICT_MATH)
def solve_factorized(factor: CholeskyFactor, vector: Floats) -> None:
    """Replace the free nodes' rows of `vector` by the solution."""
    offsets, rows, blocks = factor.column_offsets, factor.rows, factor.blocks
    for column in range(len(offsets) - 1):
        value = multiply_vector(load_matrix(factor.inverse_diagonal, column), load_vector(vector, column))
        store_vector(vector, column, value)
        for index in range(offsets[column], offsets[column + 1]):
            row = load_element(rows, index)
            store_vector(
                vector, row, subtract_product(load_vector(vector, row), load_matrix(blocks, index), value)
            )
    for column in range(len(offsets) - 2, -1, -1):
        value = load_vector(vector, column)
        for index in range(offsets[column + 1] - 1, offsets[column] - 1, -1):
            known = load_vector(vector, load_element(rows, index))
            value = subtract_product(value, transpose_matrix(load_matrix(blocks, index)), known)
        inverse = transpose_matrix(load_matrix(factor.inverse_diagonal, column))
        store_vector(vector, column, multiply_vector(inverse, value))


@jit_kernel(fastmath=STRICT_MATH)
def advance_factorization(
    factor: CholeskyFactor, adjacency: Adjacency, blocks: Floats, first_row: int
) -> int:
    """`factorize_rows` for Python, bounded so that it can cancel."""
    return factorize_rows(factor, adjacency, blocks, first_row, MAX_PRODUCTS_PER_CALL)


@jit_kernel(fastmath=STRICT_MATH)
def solve_in_place(factor: CholeskyFactor, vector: Floats) -> None:
    """`solve_factorized` for Python."""
    solve_factorized(factor, vector)
