"""Groups and orders load positions, so that each solve can start from a nearby one."""

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.mechanics.backends.jit import STRICT_MATH, jit_kernel
from webcore.mechanics.solvers.blocks import compute_dot, load_vector, subtract_vectors


def split_clusters(points: Floats, max_size: int) -> list[Ints]:
    """The indices of `points` in compact clusters of nearly equal size, by recursive bisection."""

    def bisect(indices: Ints, count: int) -> list[Ints]:
        if count == 1:
            return [indices]
        coordinates = points[indices]
        indices = indices[np.argsort(coordinates[:, np.ptp(coordinates, axis=0).argmax()], kind="stable")]
        split = len(indices) * (count // 2) // count
        return bisect(indices[:split], count // 2) + bisect(indices[split:], count - count // 2)

    return bisect(np.arange(len(points)), -(-len(points) // max_size)) if len(points) else []


def order_by_proximity(points: Floats) -> Ints:
    """A path through `points` that always goes to the nearest one that it has not visited."""
    order = np.arange(len(points))
    _sort_by_proximity(points, order)
    return order


@jit_kernel(fastmath=STRICT_MATH)
def _sort_by_proximity(points: Floats, order: Ints) -> None:
    for step in range(1, len(order)):
        last, nearest, min_distance = load_vector(points, order[step - 1]), step, np.inf
        for index in range(step, len(order)):
            offset = subtract_vectors(load_vector(points, order[index]), last)
            if compute_dot(offset, offset) < min_distance:
                nearest, min_distance = index, compute_dot(offset, offset)
        order[step], order[nearest] = order[nearest], order[step]
