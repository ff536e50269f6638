"""The lowest eigenpairs of a stiffness and a mass matrix, by shift-invert block Lanczos.

A symmetric net has repeated frequencies, of which a single-vector method such as ARPACK can miss copies.
"""

from functools import reduce

import numpy as np

from webcore.arrays import Floats
from webcore.errors import SolveError
from webcore.mechanics.linearization import LinearModel
from webcore.progress import Progress

RESIDUAL_TOLERANCE = 3e-3
"""Relative to an eigenvalue, whose error is of the order of its square."""
MIN_BLOCK_COUNT, MAX_BLOCK_COUNT = 6, 60
"""Convergence is rare before the minimum, so earlier steps skip the check."""
MIN_DIRECTION_NORM = 1e-7
"""A new direction below this fraction of the largest already lies in the basis."""


def find_lowest_eigenpairs(model: LinearModel, count: int, progress: Progress) -> tuple[Floats, Floats]:
    """Return ascending eigenvalues, and mass-normalized eigenvectors as columns."""
    multiply_mass = model.multiply_mass
    start = np.random.default_rng(0).random((3 * len(model.nodes), count)) - 0.5
    block = model.solve_displacements(multiply_mass(start))
    block, momentum, _ = _normalize_block(block, multiply_mass(block), 0)
    basis: list[Floats] = []
    momenta: list[Floats] = []
    projection, size = np.zeros((MAX_BLOCK_COUNT * count,) * 2), 0
    for step in range(1, MAX_BLOCK_COUNT + 1):
        progress("Finding modes", 0, 0)
        basis.append(block)
        momenta.append(momentum)
        image, row, width = model.solve_displacements(momentum), 0, block.shape[1]
        size += width
        for vectors, vector_momenta in zip(basis, momenta, strict=True):
            coefficients = vector_momenta.T @ image
            image -= vectors @ coefficients
            projection[row : row + len(coefficients), size - width : size] = coefficients
            row += len(coefficients)
        block, momentum, coupling = _normalize_block(image, multiply_mass(image), projection.diagonal().max())
        if step < MIN_BLOCK_COUNT and len(coupling):
            continue
        inverses, coordinates = np.linalg.eigh(projection[:size, :size], "U")
        inverses, coordinates = inverses[: -count - 1 : -1], coordinates[:, : -count - 1 : -1]
        residuals = np.linalg.norm(coupling @ coordinates[-width:], axis=0)
        if (residuals <= RESIDUAL_TOLERANCE * inverses).all():
            parts = np.split(coordinates, np.cumsum([vectors.shape[1] for vectors in basis[:-1]]))
            return 1 / inverses, reduce(np.add, map(np.matmul, basis, parts, strict=True))
    raise SolveError(f"The {count} lowest modes did not converge in {MAX_BLOCK_COUNT} Lanczos steps.")


def _normalize_block(block: Floats, momentum: Floats, min_scale: float) -> tuple[Floats, Floats, Floats]:
    """Return a mass-orthonormal basis of `block`, its product with the mass, and `block`'s coordinates."""
    squares, rotation = np.linalg.eigh(block.T @ momentum)
    is_independent = squares > MIN_DIRECTION_NORM**2 * max(squares[-1], min_scale**2)
    norms, rotation = np.sqrt(squares[is_independent]), rotation[:, is_independent]
    return block @ (rotation / norms), momentum @ (rotation / norms), (rotation * norms).T
