"""Type aliases for arrays, and the expansion of group sizes into indices."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Float32Array = NDArray[np.float32]
IndexArray = NDArray[np.uint32]


def expand_counts(counts: Ints) -> tuple[Ints, Ints]:
    """Return the group of each of `counts.sum()` items, and its index within that group."""
    groups = np.repeat(np.arange(len(counts)), counts)
    return groups, np.arange(len(groups)) - (np.cumsum(counts) - counts)[groups]
