"""Diameters that can be bought or printed, and the selection of a few of them."""

import numpy as np

from webcore.arrays import Floats

PRINTED_MATERIALS = frozenset({"tpu", "tpu-sintered", "pla", "pdms", "agilus30"})
DECADE_SIZES = (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)
"""Repeated in every decade outside the range of `ROPE_SIZES_MM`."""
ROPE_SIZES_MM = (*range(10, 32, 2), *range(32, 64, 4), *range(64, 104, 8))
PRINT_SIZES_MM = np.concatenate([np.arange(2, 20) / 10, np.arange(10, 20) / 5, np.arange(8, 20) / 2])
OUT_OF_BOUNDS_COST = 1e6
"""Of a size outside a thread's bounds, relative to the total mass."""


def list_standard_diameters(is_printed: bool) -> Floats:
    """Return the sizes in m, ascending."""
    series = np.outer(10.0 ** np.arange(-8, 5), DECADE_SIZES).ravel().round(9)
    for sizes in (ROPE_SIZES_MM, PRINT_SIZES_MM) if is_printed else (ROPE_SIZES_MM,):
        series = np.union1d(series[(series < sizes[0]) | (series > sizes[-1])], sizes)
    return (series / 1000).round(12)


def merge_diameters(preferred: Floats, others: Floats) -> Floats:
    """Return the sorted union, in which `preferred` replaces any of `others` that differs by rounding."""
    is_duplicate = np.isclose(others[:, None], preferred, rtol=1e-6, atol=0).any(axis=1)
    return np.union1d(preferred, others[~is_duplicate])


def count_diameters(diameter: Floats) -> int:
    return int((np.diff(np.log(np.unique(diameter))) > 1e-6).sum()) + 1


def select_diameters(
    diameter: Floats, bounds: tuple[Floats, Floats], mass: Floats, required: Floats, max_count: int
) -> Floats:
    """Reduce the sizes in `diameter` to `max_count`, `required` included, by backward elimination.

    Each step drops the size whose threads can take another size within `bounds` with the least change of
    mass.
    """
    sizes = merge_diameters(required, np.unique(diameter))
    low, high = (bound[:, None] for bound in bounds)
    cost = np.abs((sizes / diameter[:, None]) ** 2 - 1) * mass[:, None] / mass.sum()
    cost += OUT_OF_BOUNDS_COST * ((sizes < low * (1 - 1e-6)) | (sizes > high * (1 + 1e-6)))
    while len(sizes) > max(max_count, len(required), 1):
        best, second_best = np.partition(cost, 1, axis=1)[:, :2].T
        removal_cost = np.bincount(cost.argmin(axis=1), second_best - best, len(sizes))
        index = np.where(np.isin(sizes, required), np.inf, removal_cost).argmin()
        sizes, cost = np.delete(sizes, index), np.delete(cost, index, axis=1)
    return sizes
