"""Row-wise operations on arrays of vectors."""

import numpy as np

from webcore.arrays import Floats


def compute_row_norms(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(compute_row_dots(vectors, vectors)))


def compute_row_dots(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", first, second))
