"""Node loops of one thread block. Nodes gather from their elements, so there are no atomics.

The kernels store no positions. Each element keeps its vector and L^2 - L0^2, and the nodes' displacements
are committed to those in small increments, so that single precision resolves small strains.
"""

from typing import Any

from numpy import uint32

from webcore.arrays import Float32Array
from webcore.mechanics.backends.gpu.layout import (
    DISPLACEMENT_START,
    ELEMENT_STRIDE,
    FIRST_ROW,
    FORCE,
    FREE_COUNT,
    GEOMETRIC_STIFFNESS,
    NODE_COUNT,
    RANK,
    SIZE,
    SQUARED_LENGTH_DIFFERENCE,
    VECTOR,
    Block,
)
from webcore.mechanics.elements import ONE, ZERO, float32

type Vector = tuple[float, float, float]


def load_vector(array: Float32Array, start: Any) -> Vector:
    return array[start], array[start + 1], array[start + 2]


def store_vector(array: Float32Array, start: Any, x: float, y: float, z: float) -> None:
    array[start], array[start + 1], array[start + 2] = x, y, z


def compute_difference(vectors: Float32Array, start: Any, connectivity: int) -> Vector:
    """Return the nodal vector at an element's end node less that at its start node."""
    x0, y0, z0 = load_vector(vectors, start + 3 * (connectivity & 0xFFFF))
    x1, y1, z1 = load_vector(vectors, start + 3 * (connectivity >> 16))
    return x1 - x0, y1 - y0, z1 - z0


def compute_current_vector(
    block: Block, shared: Float32Array, element: Any, connectivity: int
) -> tuple[float, float, float, float]:
    """Return the element's vector and L^2 - L0^2, with the pending displacement applied."""
    fields = ELEMENT_STRIDE * element
    dx, dy, dz = compute_difference(shared, block[DISPLACEMENT_START], connectivity)
    x0, y0, z0 = load_vector(shared, fields + VECTOR)
    x, y, z = x0 + dx, y0 + dy, z0 + dz
    increment = dx * (x0 + x) + dy * (y0 + y) + dz * (z0 + z)
    return x, y, z, shared[fields + SQUARED_LENGTH_DIFFERENCE] + increment


def flush_displacements(block: Block, shared: Float32Array, totals: Float32Array, start: Any) -> None:
    """Add the pending displacements to `totals` from index `start`, and clear them."""
    component = block[RANK]
    while component < 3 * block[NODE_COUNT]:
        totals[start + component] += shared[block[DISPLACEMENT_START] + component]
        shared[block[DISPLACEMENT_START] + component] = ZERO
        component = uint32(component + block[SIZE])


def get_incidence(batch: Any, block: Block, entry: Any) -> Any:
    """Return twice the element of an adjacency entry, plus 1 at its end node."""
    return batch.adjacency[entry]


def _get_adjacency_range(batch: Any, block: Block, owned: int) -> tuple[Any, Any]:
    """The range is empty unless this CUDA thread's node of index `owned` is free."""
    node = uint32(block[RANK] + owned * block[SIZE])
    start = end = uint32(2 * block[FIRST_ROW])
    if node < block[FREE_COUNT]:
        end = batch.adjacency_end[block[FIRST_ROW] + node]
        if node > 0:
            start = batch.adjacency_end[uint32(block[FIRST_ROW] + node - 1)]
    return start, end


def gather_forces(batch: Any, block: Block, shared: Float32Array, owned: int) -> Vector:
    """Return the gradient of the strain energy at an owned node."""
    entry, end = _get_adjacency_range(batch, block, owned)
    sum_x = sum_y = sum_z = ZERO
    while entry < end:
        incidence = get_incidence(batch, block, entry)
        sign = ONE if incidence & 1 else -ONE
        x, y, z = load_vector(shared, ELEMENT_STRIDE * (incidence >> 1) + FORCE)
        sum_x, sum_y, sum_z = sum_x + sign * x, sum_y + sign * y, sum_z + sign * z
        entry = uint32(entry + 1)
    return sum_x, sum_y, sum_z


def invert_stiffness(
    batch: Any, block: Block, shared: Float32Array, owned: int, inverses: Float32Array
) -> tuple[Any, Any]:
    """Invert the 3 x 3 stiffness block of an owned node, as (xx, yy, zz, xy, yz, zx).

    An element's stiffness is v v^T + g I, with v in its FORCE and g in its GEOMETRIC_STIFFNESS. Return how
    many elements have a stiffness, and the offset of the last one's fields.
    """
    entry, end = _get_adjacency_range(batch, block, owned)
    xx = yy = zz = xy = yz = zx = ZERO
    degree = intact_fields = uint32(0)
    while entry < end:
        fields = ELEMENT_STRIDE * (get_incidence(batch, block, entry) >> 1)
        x, y, z = load_vector(shared, fields + FORCE)
        geometric = shared[fields + GEOMETRIC_STIFFNESS]
        xx, yy, zz = xx + x * x + geometric, yy + y * y + geometric, zz + z * z + geometric
        xy, yz, zx = xy + x * y, yz + y * z, zx + z * x
        if geometric > ZERO:
            degree, intact_fields = uint32(degree + 1), uint32(fields)
        entry = uint32(entry + 1)
    scale, shift = ONE / (xx + yy + zz + float32(1e-12)), float32(3e-4)
    xx, yy, zz = xx * scale + shift, yy * scale + shift, zz * scale + shift
    xy, yz, zx = xy * scale, yz * scale, zx * scale
    cofactor_xx, cofactor_xy, cofactor_zx = yy * zz - yz * yz, yz * zx - xy * zz, xy * yz - zx * yy
    scale /= xx * cofactor_xx + xy * cofactor_xy + zx * cofactor_zx
    cofactor_yy, cofactor_zz, cofactor_yz = zz * xx - zx * zx, xx * yy - xy * xy, zx * xy - yz * xx
    store_vector(inverses, 6 * owned, scale * cofactor_xx, scale * cofactor_yy, scale * cofactor_zz)
    store_vector(inverses, 6 * owned + 3, scale * cofactor_xy, scale * cofactor_yz, scale * cofactor_zx)
    return degree, intact_fields
