"""Clips pieces of tributary area to an axis-aligned box."""

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.parameters.simulation import Region


def get_bounds(region: Region) -> tuple[Floats, Floats]:
    """Return the lower and upper corner, infinite along each axis where `region` has no thickness."""
    low, high = np.min(region, axis=0), np.max(region, axis=0)
    return np.where(low == high, -np.inf, low), np.where(low == high, np.inf, high)


def clip_pieces(pieces: Floats, frames: Floats, region: Region, tolerance: float) -> tuple[Ints, Floats]:
    """Return the parts of `pieces` within `region`, and the index of the piece that each is part of.

    `pieces` has the rows (start, end, start_area, end_area). Piece `i` is the trapezoid 0 <= u <= 1,
    0 <= s <= 2 * ((1 - u) * start_area + u * end_area), whose points in space are `(1, u, s) @ frames[:, i]`.
    """
    low, high = get_bounds(region)
    axes = np.flatnonzero(np.isfinite(low))
    # One constraint per face of the box: constant + u * u_factor + s * s_factor >= 0.
    constraints = np.concatenate([frames[:, :, axes], -frames[:, :, axes]], axis=2)
    constraints[0] += np.append(-low[axes], high[axes])
    constant, u_factor, s_factor = constraints
    start_height, end_height = 2 * pieces[2:, :, None]
    corners = constant + np.array(
        [np.zeros_like(constant), u_factor, start_height * s_factor, u_factor + end_height * s_factor]
    )
    is_violated = corners.min(axis=0) < -tolerance
    is_inside = ~is_violated.any(axis=1)
    is_outside = (is_violated & (corners.max(axis=0) <= tolerance)).any(axis=1)
    cut = np.flatnonzero(~is_inside & ~is_outside)
    constraints = np.where(is_violated[cut], constraints[:, cut], np.array([1.0, 0.0, 0.0])[:, None, None])
    index, parts = _clip_trapezoids(pieces[:, cut], constraints)
    return np.append(np.flatnonzero(is_inside), cut[index]), np.hstack([pieces[:, is_inside], parts])


def _clip_trapezoids(pieces: Floats, constraints: Floats) -> tuple[Ints, Floats]:
    """The clipped height is linear in u between the points at which two constraint lines intersect."""
    start, end, start_area, end_area = pieces
    zeros, ones = np.zeros_like(start), np.ones_like(start)
    bottom, top = [zeros, zeros, ones], [2 * start_area, 2 * (end_area - start_area), -ones]
    constant, u_factor, s_factor = np.dstack([constraints, bottom, top])
    i, j = np.triu_indices(constant.shape[1], 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        breaks = (constant[:, j] * s_factor[:, i] - constant[:, i] * s_factor[:, j]) / (
            u_factor[:, i] * s_factor[:, j] - u_factor[:, j] * s_factor[:, i]
        )
        breaks = np.sort(np.column_stack([zeros, np.nan_to_num(breaks).clip(0, 1), ones]), axis=1)
        index, column = np.nonzero(np.diff(breaks, axis=1) > 1e-12)
        low, high = breaks[index, column], breaks[index, column + 1]
        # Sample inside each interval: the height can be discontinuous at its ends.
        u = low + np.array([[0.25], [0.75]]) * (high - low)
        limit = -(constant[index] + u[:, :, None] * u_factor[index]) / np.abs(s_factor[index])
    lower = np.where(s_factor[index] >= 0, limit, -np.inf).max(axis=2, initial=0)
    upper = np.where(s_factor[index] < 0, -limit, np.inf).min(axis=2, initial=np.inf)
    heights = np.array([[1.5, -0.5], [-0.5, 1.5]]) @ np.fmax(upper - lower, 0)
    areas = heights.clip(0) * (high - low) / 2
    parameters = start[index] + np.array([low, high]) * (end - start)[index]
    has_area = areas.sum(axis=0) > 0
    return index[has_area], np.vstack([parameters, areas])[:, has_area]
