"""Minimum-degree orderings, which limit the fill of a Cholesky factor."""

import numpy as np

from webcore.arrays import Ints, Mask
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline, jit_kernel
from webcore.mechanics.solvers.intrinsics import count_set_bits

MAX_BIT_MATRIX_SIZE = 1500
"""Free nodes up to which a dense bit matrix is faster than SuperLU's quotient graph."""
WORD_SIZE = 64
ELIMINATED = 1 << 62
"""The degree of an eliminated node."""


def compute_elimination_order(connectivity: Ints, free: Mask) -> Ints:
    """The free nodes in minimum-degree order, followed by the constrained nodes."""
    nodes = np.flatnonzero(free)
    count = len(nodes)
    edges = np.where(free, np.cumsum(free) - 1, -1).take(connectivity)
    if count <= MAX_BIT_MATRIX_SIZE:
        order, *scratch = np.empty((4, count), np.int64)
        _order_bit_matrix(edges, np.zeros((count, -(-count // WORD_SIZE)), np.int64), order, *scratch)
    else:
        order = _order_with_superlu(edges[(edges[:, 0] >= 0) & (edges[:, 1] >= 0)], count)
    return np.concatenate([nodes[order], np.flatnonzero(~free)])


def _order_with_superlu(edges: Ints, count: int) -> Ints:
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import spilu

    rows, columns = (np.append(indices, np.arange(count)).astype(np.int32) for indices in edges.T)
    order = np.argsort(columns, kind="stable")
    offsets = np.searchsorted(columns[order], np.arange(count + 1)).astype(np.int32)
    values = np.where(order < len(edges), 1e-6, 1.0)
    # Dropping every off-diagonal entry leaves only the cost of the ordering.
    factor = spilu(
        csc_array((values, rows[order], offsets), shape=(count, count)),
        drop_tol=1,
        fill_factor=1,
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        panel_size=1,
        relax=1,
        options={"SymmetricMode": True, "Equil": False, "RowPerm": "NOROWPERM"},
    )
    return np.argsort(factor.perm_c)


@jit_inline(fastmath=STRICT_MATH)
def _set_bit(matrix: Ints, row: int, column: int) -> None:
    matrix[row, column // WORD_SIZE] |= 1 << (column % WORD_SIZE)


@jit_inline(fastmath=STRICT_MATH)
def _list_bits(matrix: Ints, row: int, columns: Ints) -> int:
    count = 0
    for index in range(matrix.shape[1]):
        word = matrix[row, index]
        while word:
            columns[count] = WORD_SIZE * index + count_set_bits(~word & (word - 1))
            word, count = word & (word - 1), count + 1
    return count


@jit_kernel(fastmath=STRICT_MATH)
def _order_bit_matrix(
    edges: Ints, matrix: Ints, order: Ints, degrees: Ints, last_rounds: Ints, clique: Ints
) -> None:
    """Each round eliminates independent nodes within 1 of the least degree. An index of -1 is constrained.

    A row of `matrix` has the bits of a node and of its neighbors, and its degree counts both.
    """
    for edge in range(len(edges)):
        if min(edges[edge, 0], edges[edge, 1]) >= 0:
            for side in range(2):
                _set_bit(matrix, edges[edge, side], edges[edge, 1 - side])
    for node in range(len(order)):
        _set_bit(matrix, node, node)
        degrees[node], last_rounds[node] = _list_bits(matrix, node, clique), -1
    count = 0
    while count < len(order):
        current_round, min_degree = count, ELIMINATED
        for degree in degrees:
            min_degree = min(min_degree, degree)
        for pivot in range(len(order)):
            if degrees[pivot] > min_degree + 1 or last_rounds[pivot] == current_round:
                continue
            size, first = _list_bits(matrix, pivot, clique), count
            for node in clique[:size]:
                degree = 0
                for index in range(matrix.shape[1]):
                    matrix[node, index] |= matrix[pivot, index]
                    degree += count_set_bits(matrix[node, index])
                degrees[node], last_rounds[node] = degree, current_round
                # A node without neighbors outside the clique is eliminated with the pivot, and adds no fill.
                if degree == size:
                    order[count], degrees[node] = node, ELIMINATED
                    count += 1
            for eliminated in order[first:count]:
                word, mask = eliminated // WORD_SIZE, ~(1 << (eliminated % WORD_SIZE))
                for node in clique[:size]:
                    matrix[node, word] &= mask
                    degrees[node] -= 1
