"""The continuous thread, as a force-based element.

Its unknown is the force on its first node. Subtracting the loads gives the tension vector at any point, and
integrating the stretched tangent gives the chord. So an elastic catenary, with any loads on it, needs no
nodes of its own. Under `slack_force` the tangent shrinks with the tension, which models a slack thread.

The tangent is iterated beside the force, as in the primal-dual Newton method for sums of norms.
That keeps the steps long as threads go slack.
"""

from webcore.mechanics.backends.jit import STRICT_MATH, jit_inline
from webcore.mechanics.loading.model import Iterate, Quadrature, Threads
from webcore.mechanics.solvers.blocks import (
    Matrix,
    Vector,
    add_scaled,
    compute_dot,
    compute_norm,
    load_vector,
    scale_vector,
    store_vector,
    subtract_vectors,
)

KNOT_STRESS, KNOT_STRAIN, KNOT_COMPLIANCE, KNOT_ENERGY = range(4)


@jit_inline(fastmath=STRICT_MATH)
def compute_strain(threads: Threads, thread: int, tension: float) -> tuple[float, float, float]:
    """The strain at `tension`, its derivative by the tension, and the stored energy per rest length."""
    knots, per_area = threads.knots, 1 / threads.area[thread]
    stress, material = tension * per_area, threads.material[thread]
    low, high = threads.knot_offsets[material], threads.knot_offsets[material + 1]
    while high - low > 1:
        middle = (low + high) // 2
        if knots[middle, KNOT_STRESS] <= stress:
            low = middle
        else:
            high = middle
    compliance = knots[low, KNOT_COMPLIANCE]
    added_strain = compliance * (stress - knots[low, KNOT_STRESS])
    energy = knots[low, KNOT_ENERGY] + added_strain * (stress + knots[low, KNOT_STRESS]) / 2
    return knots[low, KNOT_STRAIN] + added_strain, compliance * per_area, energy * threads.area[thread]


@jit_inline(fastmath=STRICT_MATH)
def compute_stretched_tangent(threads: Threads, thread: int, tension: Vector, slack_force: float) -> Vector:
    """The derivative of position by rest length."""
    size = compute_norm(tension)
    strain = compute_strain(threads, thread, size)[0]
    if size > slack_force:
        return scale_vector((1 + strain) / size, tension)
    return scale_vector(1 / slack_force + strain / max(size, 1e-300), tension)


@jit_inline(fastmath=STRICT_MATH)
def integrate_thread(
    threads: Threads, quadrature: Quadrature, thread: int, force: Vector, slack_force: float
) -> tuple[Vector, Matrix]:
    """The chord that `force` gives, and the thread's flexibility."""
    chord = diagonal = off_diagonal = (0.0, 0.0, 0.0)
    isotropic = 0.0
    for point in range(quadrature.point_range[thread, 0], quadrature.point_range[thread, 1]):
        length = quadrature.length[point]
        tension = subtract_vectors(force, load_vector(quadrature.load, point))
        size = compute_norm(tension)
        strain, compliance, _ = compute_strain(threads, thread, size)
        if size <= slack_force:
            flexibility = length * (1 / slack_force + (strain / size if size > 0 else compliance))
        else:
            per_size = 1 / size
            flexibility = length * (1 + strain) * per_size
            x, y, z = scale_vector(per_size, tension)
            u, v, w = add_scaled(
                scale_vector(-length * per_size, load_vector(quadrature.direction, point)),
                length * (compliance - strain * per_size),
                (x, y, z),
            )
            diagonal = add_scaled(diagonal, 1.0, (x * u, y * v, z * w))
            off_diagonal = add_scaled(off_diagonal, 0.5, (x * v + y * u, y * w + z * v, z * u + x * w))
        isotropic += flexibility
        chord = add_scaled(chord, flexibility, tension)
    xx, yy, zz = add_scaled(diagonal, isotropic, (1.0, 1.0, 1.0))
    xy, yz, zx = off_diagonal
    return chord, ((xx, xy, zx), (xy, yy, yz), (zx, yz, zz))


@jit_inline(fastmath=STRICT_MATH)
def update_tangents(
    quadrature: Quadrature, thread: int, force: Vector, increment: Vector, slack_force: float
) -> None:
    """Apply the Newton step of the tangents that goes with adding `increment` to `force`."""
    for point in range(quadrature.point_range[thread, 0], quadrature.point_range[thread, 1]):
        tension = subtract_vectors(force, load_vector(quadrature.load, point))
        size, direction = compute_norm(tension), add_scaled(tension, 1.0, increment)
        if size > slack_force:
            growth = compute_dot(tension, increment) / size
            direction = add_scaled(direction, -growth, load_vector(quadrature.direction, point))
        scale = 1 / max(size, slack_force, compute_norm(direction))
        store_vector(quadrature.direction, point, scale_vector(scale, direction))


@jit_inline(fastmath=STRICT_MATH)
def get_chord(threads: Threads, iterate: Iterate, thread: int) -> Vector:
    return subtract_vectors(
        load_vector(iterate.positions, threads.connectivity[thread, 1]),
        load_vector(iterate.positions, threads.connectivity[thread, 0]),
    )
