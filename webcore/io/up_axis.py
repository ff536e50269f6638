"""Rotations from a file's coordinates to Webcore's, in which z is up."""

import numpy as np

from webcore.arrays import Floats
from webcore.parameters.reading import UpAxis


def get_rotation(up_axis: UpAxis) -> Floats:
    """A proper rotation for row vectors. For `y`, it maps (x, y, z) to (x, -z, y), as Blender does."""
    return np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]) if up_axis == "y" else np.eye(3)
