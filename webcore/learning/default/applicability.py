"""The default predictor's applicability domain. Each check returns the reason for rejection, or None."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from webcore.arrays import Floats
from webcore.learning.default.canonical_model import CanonicalModel
from webcore.learning.default.card import DomainLimits
from webcore.learning.default.feature_kernel import HALFWAY_DAMAGE_FEATURE
from webcore.learning.default.features import Features, compute_material_features
from webcore.learning.default.network import Weights
from webcore.materials import Material

MATERIAL_TOLERANCE = np.array([0.3, 0.15, 0.12, 0.12, 0.12, 0.12])
"""Maximum difference of each `compute_material_features` value from a training material's."""
RANGE_MARGIN = 0.1
MIN_BROKEN_THREAD_COUNT = 0.9
LANDMARK_COUNT = 1500


def build_domain_arrays(feature_sets: Sequence[Features], materials: set[Material]) -> dict[str, Any]:
    """Return the arrays that describe the training data. They are stored with the weights."""
    global_features = np.concatenate(
        [features.global_features[: features.axis_count] for features in feature_sets]
    ).astype(np.float64)
    margin = RANGE_MARGIN * np.ptp(global_features, axis=0) + 1e-3
    scale = global_features.std(axis=0) + 0.05
    # Some features are nearly collinear, so regularize the covariance before whitening.
    variances, directions = np.linalg.eigh(np.cov((global_features / scale).T) + 0.02 * np.eye(len(scale)))
    whitening = directions / np.sqrt(variances) / scale[:, None]
    landmarks = (
        np.random.default_rng(0).permutation(global_features)[
            : min(LANDMARK_COUNT, len(global_features) // 2)
        ]
        @ whitening
    )
    return {
        "known.least": global_features.min(axis=0) - margin,
        "known.greatest": global_features.max(axis=0) + margin,
        "known.whitening": whitening,
        "known.landmarks": landmarks.astype(np.float32),
        "known.landmark_squares": np.vecdot(landmarks, landmarks).astype(np.float32),
        "known.laws": np.unique(
            np.round([compute_material_features(material) for material in materials], 3), axis=0
        ),
    }


def compute_domain_distance(features: Features, domain_arrays: Weights) -> float:
    """Return the Mahalanobis distance to the nearest landmark, maximized over the axes.

    The distance to the mean would hide the gaps between families.
    """
    points = (features.global_features[: features.axis_count] @ domain_arrays["known.whitening"]).astype(
        np.float32
    )
    squares = domain_arrays["known.landmark_squares"] - (2 * points) @ domain_arrays["known.landmarks"].T
    return max((squares.min(axis=1) + np.vecdot(points, points)).max().item(), 0.0) ** 0.5


def compute_widening_factor(distance: float, limits: DomainLimits) -> float:
    """The network's own error estimate is too low far from its training data."""
    return max(distance / limits.widening_distance, 1.0) if limits.widening_distance else 1.0


def check_input_domain(model: CanonicalModel, limits: DomainLimits, domain_arrays: Weights) -> str | None:
    thread_count = len(model.connectivity)
    if model.axis_count < 2:
        return "The web is one straight line."
    if not limits.fewest_threads <= thread_count <= limits.most_threads:
        return (
            f"The model was trained on webs with {limits.fewest_threads} to {limits.most_threads:,} "
            f"threads that can carry load, and this one has {thread_count:,}."
        )
    if model.free_count == 0:
        return "The web has no free junction."
    for material_index in np.bincount(model.material).nonzero()[0].tolist():
        material = model.materials[material_index]
        differences = np.abs(domain_arrays["known.laws"] - compute_material_features(material))
        if not (differences <= MATERIAL_TOLERANCE).all(axis=1).any():
            return f"The stress-strain curve of '{material.name}' is outside the model's training data."
    return None


def check_feature_domain(
    features: Features, distance: float, limits: DomainLimits, domain_arrays: Weights
) -> str | None:
    if not features.broken_thread_counts.max() >= MIN_BROKEN_THREAD_COUNT:
        return "The web may not tear at all, and the model was trained only on webs that do."
    global_features = features.global_features[: features.axis_count]
    is_in_range = (global_features >= domain_arrays["known.least"]) & (
        global_features <= domain_arrays["known.greatest"]
    )
    if not (is_in_range.all() and distance <= limits.farthest):
        return "The web's shape, anchoring or failure mode is outside the model's training data."
    if features.axis_count == 2 and limits.max_flat_damage:
        broken_count = np.expm1(features.mean_global_features[HALFWAY_DAMAGE_FEATURE])
        if broken_count > limits.max_flat_damage * len(features.connectivity) ** 0.5:
            return "Many threads of this flat web fail at once, which the model cannot resolve."
    return None


def check_interval_width(half_widths: Floats, limits: DomainLimits) -> str | None:
    for name, width, max_width in zip(("strength", "toughness"), half_widths, limits.widest, strict=False):
        if not width <= max_width:
            return f"The model's 90 % interval for {name} is too wide: +-{np.expm1(min(width, 5)):.0%}."
    return None
