"""The paper's augmentation: a window that slides across two neighbouring cubes."""

import numpy as np

from webcore.generators.crop import crop_web
from webcore.web import Web


def crop_window(pair: Web, fraction: float) -> Web:
    """Crop the cube at `fraction` of the offset from the first cube to the second."""
    sides = np.array(pair.box.size)
    axis = int(sides[: len(pair.box.axes)].argmax())
    sides[axis] /= 2
    return crop_web(pair, fraction * sides * (np.arange(3) == axis), sides)
