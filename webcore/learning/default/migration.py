"""Upgrades the weights of stored default models, without changing their predictions."""

from typing import Any

import numpy as np

from webcore.learning.default.feature_kernel import GLOBAL_FEATURE_COUNT
from webcore.learning.default.network import compute_layer_shapes

FEATURE_FILL_VALUES = {
    "overall.mean": 0.0,
    "overall.scale": 1.0,
    "known.least": -np.inf,
    "known.greatest": np.inf,
    "known.whitening": 0.0,
}
"""For arrays with a row per global feature: the value with which a feature has no effect."""


def migrate_weights(weights: dict[str, Any]) -> dict[str, Any]:
    """Give zero weight to the features and pools that a model was trained without."""
    if "by_work" not in weights:
        return weights
    weights = dict(weights)
    weights["pooled"] = np.concatenate([weights.pop("by_work"), weights.pop("by_force")], axis=1)
    weights["known.landmark_squares"] = np.vecdot(weights["known.landmarks"], weights["known.landmarks"])
    weights["interval.slopes"] = np.zeros((GLOBAL_FEATURE_COUNT, 3))
    for name, shape in compute_layer_shapes().items():
        weights[name] = _pad_axis(weights[name], -2, shape[-2], 0.0)
    for name, fill_value in FEATURE_FILL_VALUES.items():
        weights[name] = _pad_axis(weights[name], 0, GLOBAL_FEATURE_COUNT, fill_value)
    return weights


def _pad_axis(array: Any, axis: int, size: int, fill_value: float) -> Any:
    widths = [(0, 0)] * array.ndim
    widths[axis] = (0, size - array.shape[axis])
    return np.pad(array, widths, constant_values=fill_value)
