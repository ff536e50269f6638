"""Queries on connectivity arrays, and set operations on the integer keys that encode index pairs."""

import numpy as np

from webcore.arrays import Ints, Mask


def find_dangling_threads(threads: Ints, is_anchor: Mask) -> Mask:
    """Return the threads that repeated removal of unanchored degree-1 nodes deletes."""
    is_dangling = np.zeros(len(threads), dtype=bool)
    degree = np.bincount(threads.ravel(), minlength=len(is_anchor))
    while (is_leaf := (degree == 1) & ~is_anchor).any():
        is_dangling |= is_leaf[threads].any(axis=1)
        degree = np.bincount(threads[~is_dangling].ravel(), minlength=len(is_anchor))
    return is_dangling


def sort_unique(keys: Ints) -> Ints:
    """Sort and deduplicate non-negative `keys`. `np.unique` hashes first, which is several times slower."""
    sorted_keys = np.sort(keys)
    return sorted_keys[np.diff(sorted_keys, prepend=-1) != 0]


def is_member(keys: Ints, reference_keys: Ints) -> Mask:
    sorted_keys = np.append(np.sort(reference_keys), -1)
    return np.asarray(sorted_keys[np.searchsorted(sorted_keys[:-1], keys)] == keys)
