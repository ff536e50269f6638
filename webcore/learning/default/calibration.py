"""Calibrates the default predictor's intervals on held-out webs, by quantile regression.

One factor for all webs would cover the families with heavy-tailed errors only by widening every interval.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from webcore.arrays import Floats
from webcore.learning.default import applicability
from webcore.learning.default.card import DomainLimits
from webcore.learning.default.network import Batch, Weights, embed_threads, run_heads
from webcore.learning.default.predictor import decode_network_output
from webcore.learning.default.training import TrainingExample

QUANTILE = 0.93
"""Above the stated 90 %, as a margin for webs that are unlike the calibration webs."""
FLAT_MARGIN = (1.3, 1.0, 1.0)
"""Widens a flat web's intervals: on a traced orb, strength errs more than on generated flat webs."""
RIDGE_PENALTY, LOSS_SMOOTHING = 0.02, 0.1


def calibrate_intervals(
    examples: Sequence[TrainingExample], limits: DomainLimits, weights: Weights
) -> tuple[Floats, Floats, int]:
    """Regress the log of error over error scale on `Features.mean_global_features`.

    Return the card's `interval_factors`, the array "interval.slopes", and the number of examples used.
    """
    errors, error_scales, regressors = [], [], []
    for example in examples:
        features = example.features
        distance = applicability.compute_domain_distance(features, weights)
        if applicability.check_feature_domain(features, distance, limits, weights):
            continue
        batch = Batch.from_features([features])
        metrics, error_scale = decode_network_output(
            features, run_heads(weights, batch, embed_threads(weights, batch))
        )
        strength, toughness = np.log(metrics.sum(axis=0) / example.targets.sum(axis=0))
        margin = FLAT_MARGIN if features.axis_count == 2 else 1.0
        errors.append(np.multiply((strength, toughness, toughness - strength), margin))
        error_scales.append(error_scale * applicability.compute_widening_factor(distance, limits))
        regressors.append(features.mean_global_features)
    log_ratios = np.log(np.abs(errors) / error_scales + 1e-3)
    mean, scale = weights["overall.mean"], weights["overall.scale"]
    design_matrix = np.column_stack([np.ones(len(regressors)), (regressors - mean) / scale])
    coefficients = np.transpose([_fit_quantile(design_matrix, targets) for targets in log_ratios.T])
    slopes = coefficients[1:] / scale[:, None]
    return np.exp(coefficients[0]), slopes, len(regressors)


def _fit_quantile(design_matrix: Floats, targets: Floats) -> Floats:
    """Minimize a smoothed pinball loss. The first coefficient, the intercept, has no ridge penalty."""
    penalty = RIDGE_PENALTY * (np.arange(design_matrix.shape[1]) > 0)

    def compute_loss(coefficients: Floats) -> tuple[float, Floats]:
        residuals = (targets - design_matrix @ coefficients) / LOSS_SMOOTHING
        loss = LOSS_SMOOTHING * (QUANTILE * residuals + np.logaddexp(0, -residuals)).mean()
        gradient = (expit(-residuals) - QUANTILE) @ design_matrix / len(targets)
        return float(loss + penalty @ coefficients**2), gradient + 2 * penalty * coefficients

    return np.asarray(minimize(compute_loss, np.zeros(len(penalty)), jac=True, method="L-BFGS-B").x)
