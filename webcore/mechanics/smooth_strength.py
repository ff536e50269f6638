"""A differentiable estimate of strength, for design steps too large for the gradient at the peak.

That gradient ignores a thread that broke before the peak, so a large step can break threads without being
corrected. Here the threads that break shortly before the peak stay intact, and overstrain is penalized.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from webcore.arrays import Floats
from webcore.mechanics import adjoint
from webcore.mechanics.adjoint import BY_FORCE, BY_LENGTH, FORCE_RATIO, NORMALIZED_STRAIN
from webcore.mechanics.boundary import build_boundary_conditions
from webcore.mechanics.results import StrainResult
from webcore.mechanics.sensitivity import PathReplay
from webcore.web import Web

RETAINED_BREAK_STRAIN = 0.8
"""Threads that break after this fraction of the strain at the peak stay intact."""
STRAIN_FRACTIONS = np.arange(0.62, 1.2, 0.08)
"""The estimate is maximized over these fractions of the strain at the peak."""
OVERSTRAIN_SOFTNESS = 0.04
"""In normalized strain."""
PATH_SPAN, OVERSTRAIN_SCALE = 0.7, 0.025
"""Relative to the box: the span of the load path that a break removes, and the elongation past the breaking
strain at which 1 - 1 / e of that path counts as lost."""


class _Estimate(NamedTuple):
    force: float
    strain: float
    state: Floats
    overstrain: Floats
    """Elongation past the breaking strain, over `OVERSTRAIN_SCALE`."""


def compute_smooth_sensitivity(web: Web, result: StrainResult, check_cancelled: Callable[[], None]) -> Floats:
    """Return a row per thread: the derivatives of the estimate's log by log area and by log rest length."""
    derivatives, total = np.zeros((len(web.threads), 2)), 0.0
    for boundary, axis in zip(build_boundary_conditions(web, result.test), result.axes, strict=True):
        if axis.tear.peak_force > 0:
            replay = PathReplay(web, web, boundary, axis.tear, check_cancelled)
            estimate = _maximize_estimate(replay)
            _add_derivatives(replay, estimate)
            derivatives += replay.scale_derivatives()
            total += estimate.force * replay.mapping.force_scale * replay.mapping.length_scale
    # The penalty can cancel the force of a web whose threads break at very different strains.
    scale = max(total, 0.3 * result.strength * web.box.measure * len(result.axes), 1e-300)
    return np.nan_to_num(derivatives / scale, posinf=0, neginf=0)


def _maximize_estimate(replay: PathReplay) -> _Estimate:
    """Return the first local maximum over `STRAIN_FRACTIONS`, refined by a parabola."""
    strains = STRAIN_FRACTIONS * replay.path.travel_at_peak
    estimates: list[_Estimate] = []
    for strain in strains:
        estimates.append(_compute_estimate(replay, strain))
        if len(estimates) > 2 and estimates[-1].force < estimates[-2].force:
            break
    index = int(np.argmax([estimate.force for estimate in estimates]))
    if not 0 < index < len(estimates) - 1:
        return estimates[index]
    before, best, after = (estimate.force for estimate in estimates[index - 1 : index + 2])
    offset = (before - after) / (2 * (before - 2 * best + after))
    return _compute_estimate(replay, strains[index] + offset * (strains[1] - strains[0]))


def _compute_estimate(replay: PathReplay, strain: float) -> _Estimate:
    model, path = replay.model, replay.path
    break_count = int(np.searchsorted(path.break_travel, RETAINED_BREAK_STRAIN * path.travel_at_peak))
    state = replay.solve_state(strain, break_count)
    excess = OVERSTRAIN_SOFTNESS * np.logaddexp(0, (state[:, NORMALIZED_STRAIN] - 1) / OVERSTRAIN_SOFTNESS)
    overstrain = excess * model.rest_length * model.breaking_strain / OVERSTRAIN_SCALE
    relative_rate = np.diff(model.displacement_rate[model.connectivity, :3], axis=1)[:, 0]
    force = state[:, FORCE_RATIO] * (state[:, :3] * relative_rate).sum(axis=1)
    return _Estimate(
        float(replay.breaking_force @ (force + PATH_SPAN * np.expm1(-overstrain))), strain, state, overstrain
    )


def _add_derivatives(replay: PathReplay, estimate: _Estimate) -> None:
    """The estimate is stationary in the strain, which is therefore held."""
    model, breaking_force, state = replay.model, replay.breaking_force, estimate.state
    slope = PATH_SPAN * breaking_force * np.exp(-estimate.overstrain) * replay.intact
    penalty = slope / OVERSTRAIN_SCALE * expit((state[:, NORMALIZED_STRAIN] - 1) / OVERSTRAIN_SOFTNESS)
    adjoint.add_force_derivatives(model, breaking_force, state, 0.0, replay.derivatives)
    adjoint.add_penalty_derivatives(model, breaking_force, state, penalty, replay.derivatives)
    replay.derivatives[:, BY_FORCE] += PATH_SPAN * np.expm1(-estimate.overstrain)
    replay.derivatives[:, BY_LENGTH] -= slope * estimate.overstrain
