"""A sparse matrix without SciPy's validation, which takes longer than a small web's products."""

from typing import NamedTuple

import numpy as np

from webcore.arrays import Float32Array, Ints
from webcore.mechanics.backends.jit import jit_kernel


class SparseMatrix(NamedTuple):
    """In coordinate format."""

    rows: Ints
    columns: Ints
    values: Float32Array
    shape: tuple[int, int]

    def t(self) -> SparseMatrix:
        """Return the transpose. The name is torch's."""
        return SparseMatrix(self.columns, self.rows, self.values, (self.shape[1], self.shape[0]))

    def __matmul__(self, dense: Float32Array) -> Float32Array:
        product = np.zeros((self.shape[0], dense.shape[1]), np.float32)
        _add_product(self.rows, self.columns, self.values, dense, product)
        return product


@jit_kernel()
def _add_product(
    rows: Ints, columns: Ints, values: Float32Array, dense: Float32Array, product: Float32Array
) -> None:
    for entry, value in enumerate(values):
        source, target = dense[columns[entry]], product[rows[entry]]
        for index in range(len(source)):
            target[index] += value * source[index]
