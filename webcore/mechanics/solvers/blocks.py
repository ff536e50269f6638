"""Three-vectors and 3 x 3 matrices as tuples, which compiled code keeps in registers."""

import math

from webcore.arrays import Floats
from webcore.mechanics.backends.cpu.simd import load_vec16, store_vec16
from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline
from webcore.mechanics.solvers.intrinsics import load_element, store_element

type Vector = tuple[float, float, float]
type Matrix = tuple[Vector, Vector, Vector]
"""Three rows."""


def to_vector(array: Floats) -> Vector:
    x, y, z = array.tolist()
    return x, y, z


@jit_inline(fastmath=STRICT_MATH)
def load_vector(array: Floats, index: int) -> Vector:
    """An array of shape (count, 3, 16) gives a vector of `vec16`, on which the other functions work too."""
    if array.ndim == 3:
        return (
            load_vec16(array, 3 * index),
            load_vec16(array, 3 * index + 1),
            load_vec16(array, 3 * index + 2),
        )
    return (
        load_element(array, 3 * index),
        load_element(array, 3 * index + 1),
        load_element(array, 3 * index + 2),
    )


@jit_inline(fastmath=STRICT_MATH)
def store_vector(array: Floats, index: int, vector: Vector) -> None:
    if array.ndim == 3:
        store_vec16(array, 3 * index, vector[0])
        store_vec16(array, 3 * index + 1, vector[1])
        store_vec16(array, 3 * index + 2, vector[2])
    else:
        store_element(array, 3 * index, vector[0])
        store_element(array, 3 * index + 1, vector[1])
        store_element(array, 3 * index + 2, vector[2])


@jit_inline(fastmath=STRICT_MATH)
def add_scaled(base: Vector, scale: float, added: Vector) -> Vector:
    return base[0] + scale * added[0], base[1] + scale * added[1], base[2] + scale * added[2]


@jit_inline(fastmath=STRICT_MATH)
def accumulate_vector(array: Floats, index: int, scale: float, vector: Vector) -> None:
    store_vector(array, index, add_scaled(load_vector(array, index), scale, vector))


@jit_inline(fastmath=STRICT_MATH)
def scale_vector(scale: float, vector: Vector) -> Vector:
    return scale * vector[0], scale * vector[1], scale * vector[2]


@jit_inline(fastmath=STRICT_MATH)
def subtract_vectors(left: Vector, right: Vector) -> Vector:
    return left[0] - right[0], left[1] - right[1], left[2] - right[2]


@jit_inline(fastmath=STRICT_MATH)
def compute_dot(left: Vector, right: Vector) -> float:
    return left[0] * right[0] + left[1] * right[1] + left[2] * right[2]


@jit_inline(fastmath=STRICT_MATH)
def compute_square(vector: Vector) -> float:
    return compute_dot(vector, vector)


@jit_inline(fastmath=STRICT_MATH)
def compute_norm(vector: Vector) -> float:
    return math.sqrt(compute_square(vector))


@jit_inline(fastmath=STRICT_MATH)
def load_matrix(array: Floats, index: int) -> Matrix:
    """`array` has shape (3 * count, 3)."""
    return load_vector(array, 3 * index), load_vector(array, 3 * index + 1), load_vector(array, 3 * index + 2)


@jit_inline(fastmath=STRICT_MATH)
def store_matrix(array: Floats, index: int, matrix: Matrix) -> None:
    store_vector(array, 3 * index, matrix[0])
    store_vector(array, 3 * index + 1, matrix[1])
    store_vector(array, 3 * index + 2, matrix[2])


@jit_inline(fastmath=STRICT_MATH)
def add_scaled_matrix(base: Matrix, scale: float, added: Matrix) -> Matrix:
    return (
        add_scaled(base[0], scale, added[0]),
        add_scaled(base[1], scale, added[1]),
        add_scaled(base[2], scale, added[2]),
    )


@jit_inline(fastmath=STRICT_MATH)
def multiply_vector(matrix: Matrix, vector: Vector) -> Vector:
    return compute_dot(matrix[0], vector), compute_dot(matrix[1], vector), compute_dot(matrix[2], vector)


@jit_inline(fastmath=STRICT_MATH)
def transpose_matrix(matrix: Matrix) -> Matrix:
    x, y, z = matrix
    return (x[0], y[0], z[0]), (x[1], y[1], z[1]), (x[2], y[2], z[2])


@jit_inline(fastmath=STRICT_MATH)
def subtract_product(base: Vector, matrix: Matrix, vector: Vector) -> Vector:
    """base - matrix vector, in an order that compiles to fused multiply-adds alone."""
    (x, y, z), (u, v, w) = matrix, vector
    return (
        base[0] - x[0] * u - x[1] * v - x[2] * w,
        base[1] - y[0] * u - y[1] * v - y[2] * w,
        base[2] - z[0] * u - z[1] * v - z[2] * w,
    )


@jit_inline(fastmath=STRICT_MATH)
def subtract_gram_product(base: Matrix, left: Matrix, right: Matrix) -> Matrix:
    """base - left right^T."""
    return (
        subtract_product(base[0], right, left[0]),
        subtract_product(base[1], right, left[1]),
        subtract_product(base[2], right, left[2]),
    )


@jit_inline(fastmath=STRICT_MATH)
def compute_inverse_factor(matrix: Matrix, min_pivot: float) -> Matrix:
    """The inverse of a symmetric matrix's lower Cholesky factor, with pivots raised to `min_pivot`."""
    xx = 1 / math.sqrt(max(matrix[0][0], min_pivot))
    yx, zx = matrix[1][0] * xx, matrix[2][0] * xx
    yy = 1 / math.sqrt(max(matrix[1][1] - yx * yx, min_pivot))
    zy = (matrix[2][1] - zx * yx) * yy
    zz = 1 / math.sqrt(max(matrix[2][2] - zx * zx - zy * zy, min_pivot))
    return (
        (xx, 0.0, 0.0),
        (-1 * yx * xx * yy, yy, 0.0),
        ((zy * yx * yy - zx) * xx * zz, -1 * zy * yy * zz, zz),
    )


@jit_inline(fastmath=STRICT_MATH)
def invert_symmetric(matrix: Matrix) -> Matrix:
    """The inverse of a positive definite matrix."""
    factor = transpose_matrix(
        compute_inverse_factor(matrix, 1e-15 * (matrix[0][0] + matrix[1][1] + matrix[2][2]))
    )
    return (
        multiply_vector(factor, factor[0]),
        multiply_vector(factor, factor[1]),
        multiply_vector(factor, factor[2]),
    )
