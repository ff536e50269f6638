"""The linear system of a Newton step, solved by conjugate gradients with a Cholesky preconditioner."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.mechanics.backends.jit import STRICT_MATH, jit_kernel
from webcore.mechanics.forming.laplacian import factorize_laplacian, solve_laplacian
from webcore.mechanics.solvers.blocks import (
    accumulate_vector,
    add_scaled,
    compute_dot,
    load_vector,
    scale_vector,
    store_vector,
    subtract_vectors,
)
from webcore.mechanics.solvers.cholesky import (
    advance_factorization,
    analyze_pattern,
    build_adjacency,
    solve_in_place,
)
from webcore.progress import Progress

MAX_ITERATION_COUNT = 2000


class Tangent(NamedTuple):
    """An element's stiffness is isotropic * I + sym(axial direction^T).

    Each group subtracts v v^T from the whole matrix, where v is coupling * direction on its elements.
    """

    isotropic: Floats
    axial: Floats
    direction: Floats
    group: Ints
    coupling: Floats


@jit_kernel(fastmath=STRICT_MATH)
def _multiply_tangent(
    connectivity: Ints, tangent: Tangent, group_sums: Floats, vector: Floats, product: Floats
) -> None:
    for element in range(len(connectivity)):
        start, end = connectivity[element, 0], connectivity[element, 1]
        change = subtract_vectors(load_vector(vector, end), load_vector(vector, start))
        axial, direction = load_vector(tangent.axial, element), load_vector(tangent.direction, element)
        elongation = compute_dot(direction, change)
        force = add_scaled(scale_vector(tangent.isotropic[element], change), elongation / 2, axial)
        force = add_scaled(force, compute_dot(axial, change) / 2, direction)
        accumulate_vector(product, start, -1.0, force)
        accumulate_vector(product, end, 1.0, force)
        group_sums[tangent.group[element]] += tangent.coupling[element] * elongation
    for element in range(len(connectivity)):
        if tangent.coupling[element] != 0:
            size = tangent.coupling[element] * group_sums[tangent.group[element]]
            accumulate_vector(
                product, connectivity[element, 0], size, load_vector(tangent.direction, element)
            )
            accumulate_vector(
                product, connectivity[element, 1], -size, load_vector(tangent.direction, element)
            )


@jit_kernel(fastmath=STRICT_MATH)
def _write_blocks(tangent: Tangent, blocks: Floats) -> None:
    """Each element's stiffness, with a strut's negative geometric stiffness made positive."""
    for element in range(len(tangent.isotropic)):
        axial, direction = load_vector(tangent.axial, element), load_vector(tangent.direction, element)
        for axis in range(3):
            row = add_scaled(scale_vector(axial[axis] / 2, direction), direction[axis] / 2, axial)
            store_vector(blocks, 3 * element + axis, row)
            blocks[3 * element + axis, axis] += abs(tangent.isotropic[element])


class TangentSolver:
    """For a graph whose first `free_count` nodes are free and in elimination order."""

    def __init__(self, connectivity: Ints, node_count: int, free_count: int, progress: Progress) -> None:
        self.connectivity, self.free_count, self.progress = connectivity, free_count, progress
        self.adjacency = build_adjacency(connectivity, node_count)
        self.factor = analyze_pattern(self.adjacency, free_count)

    def factorize(self, tangent: Tangent) -> None:
        """Make the preconditioner the stiffness matrix without its group terms."""
        blocks = np.empty((3 * len(self.connectivity), 3))
        _write_blocks(tangent, blocks)
        self._run_factorization(partial(advance_factorization, self.factor, self.adjacency, blocks))
        self.precondition = partial(solve_in_place, self.factor)

    def factorize_densities(self, density: Floats) -> None:
        """Make the preconditioner the force density matrix, which is much faster."""
        factor, scratch = self.factor, np.zeros(self.free_count)
        values = np.empty(len(factor.rows)), np.empty(self.free_count)
        self._run_factorization(
            partial(factorize_laplacian, factor, self.adjacency, density, *values, scratch)
        )
        self.precondition = partial(solve_laplacian, factor, *values)

    def solve(self, tangent: Tangent, residual: Floats, tolerance: float) -> Floats:
        """Return the displacements that reduce `residual` by the factor `tolerance`."""
        step, search, remainder = np.zeros(residual.shape), np.zeros(residual.shape), residual.copy()
        max_square, last_energy = tolerance**2 * np.vdot(residual, residual), 1.0
        for _ in range(MAX_ITERATION_COUNT):
            preconditioned = remainder.copy()
            self.precondition(preconditioned)
            energy = float(np.vdot(preconditioned, remainder))
            search = preconditioned + energy / last_energy * search
            product, last_energy = np.zeros(residual.shape), energy
            _multiply_tangent(self.connectivity, tangent, np.zeros(len(tangent.group)), search, product)
            product[self.free_count :] = 0
            step_length = energy / np.vdot(search, product)
            step += step_length * search
            remainder -= step_length * product
            if not np.vdot(remainder, remainder) > max_square:
                break
            self.progress("Finding the form", 0, 0)
        return step

    def _run_factorization(self, advance: Callable[[int], int]) -> None:
        row = 0
        while (row := advance(row)) < self.free_count:
            self.progress("Finding the form", 0, 0)
