"""Tessellation of smooth curves into polylines with arc-to-chord ratios."""

from collections.abc import Callable

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.clean.drawing import Polyline
from webcore.errors import InputError
from webcore.geometry.vectors import compute_row_dots, compute_row_norms

CurveEvaluator = Callable[[Floats], Floats]

MAX_SAGITTA_PER_LENGTH = 2e-5
MAX_SAGITTA_PER_CHORD = 0.02
MAX_DEGREE = 32
_MIN_CORNER_ANGLE = np.radians(1)
_MAX_REFINEMENTS = 6
_MAX_SUBDIVISIONS = 64


def tessellate_curve(
    evaluate: CurveEvaluator, breakpoints: Floats, tolerance: float | None = None
) -> Polyline:
    """`breakpoints` are the parameters that delimit the smooth pieces: the distinct knots."""
    parameters = _subdivide_intervals(breakpoints, np.full(len(breakpoints) - 1, 4))
    for _ in range(_MAX_REFINEMENTS):
        points, midpoints = evaluate(parameters), evaluate((parameters[1:] + parameters[:-1]) / 2)
        vectors, to_midpoint = np.diff(points, axis=0), midpoints - points[:-1]
        chords = np.maximum(compute_row_norms(vectors), np.finfo(float).tiny ** 0.25)
        if not np.isfinite(chords).all():
            return Polyline(points)
        sagitta = compute_row_norms(
            to_midpoint - (compute_row_dots(to_midpoint, vectors) / chords**2)[:, None] * vectors
        )
        max_sagitta = max(MAX_SAGITTA_PER_LENGTH * chords.sum(), (tolerance or 0) / 2)
        angle_subdivisions = np.where(
            chords > 1e-4 * chords.sum(), sagitta / (MAX_SAGITTA_PER_CHORD * chords), 0
        )
        subdivisions = np.clip(
            np.ceil(np.maximum(np.sqrt(sagitta / max_sagitta), angle_subdivisions) - 0.1),
            1,
            _MAX_SUBDIVISIONS,
        )
        sample_parameters, parameters = (
            parameters,
            _subdivide_intervals(parameters, subdivisions.astype(np.int64)),
        )
        if len(parameters) == len(sample_parameters):
            break
    # Richardson extrapolation: halving a chord quarters its error in arc length.
    refined_lengths = compute_row_norms(to_midpoint) + compute_row_norms(vectors - to_midpoint)
    arc_chord_ratio = np.clip((4 * refined_lengths / chords - 1) / 3, 1, 2)
    is_sampled = np.ones(len(points), dtype=bool)
    is_sampled[[0, -1]] = False
    is_sampled[np.searchsorted(sample_parameters, _find_corners(evaluate, breakpoints))] = False
    return Polyline(points, is_sampled, arc_chord_ratio)


def tessellate_nurbs(
    control_points: Floats,
    weights: Floats,
    knots: Floats,
    degree: int,
    location: str,
    domain: tuple[float, float] = (-np.inf, np.inf),
) -> Polyline:
    """`location` identifies the file and the curve in the error message."""
    has_valid_counts = (
        0 < degree <= MAX_DEGREE and degree < len(control_points) == len(weights) == len(knots) - degree - 1
    )
    has_sorted_knots = has_valid_counts and np.isfinite(knots).all() and (np.diff(knots) >= 0).all()
    if not (has_sorted_knots and knots[degree] < knots[-degree - 1] and (weights > 0).all()):
        raise InputError(f"{location}: the curve's degree, knots and control points are inconsistent.")
    breakpoints = np.unique(np.clip(knots, *np.clip(sorted(domain), knots[degree], knots[-degree - 1])))
    if degree == 1 or len(breakpoints) < 2:
        vertex_parameters = knots[1 : len(control_points) + 1]
        return Polyline(
            np.column_stack([np.interp(breakpoints, vertex_parameters, axis) for axis in control_points.T])
        )
    from scipy.interpolate import BSpline

    spline = BSpline(knots, np.column_stack([control_points * weights[:, None], weights]), degree)

    def evaluate(parameters: Floats) -> Floats:
        homogeneous = spline(parameters)
        return np.asarray(homogeneous[:, :3] / homogeneous[:, 3:])

    return tessellate_curve(evaluate, breakpoints)


def tessellate_ellipse(
    center: Floats, first_axis: Floats, second_axis: Floats, start: float, end: float
) -> Polyline:
    """Tessellate center + first_axis cos t + second_axis sin t, for t from `start` to `end`."""

    def evaluate(angles: Floats) -> Floats:
        return np.asarray(
            center + np.outer(np.cos(angles), first_axis) + np.outer(np.sin(angles), second_axis)
        )

    return tessellate_curve(evaluate, np.linspace(start, end, 3))


def transform_points(points: Floats, matrix: Floats | None) -> Floats:
    """Apply a 4 x 4 affine `matrix`, or the identity if it is None."""
    return points if matrix is None else np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])


def _subdivide_intervals(parameters: Floats, subdivisions: Ints) -> Floats:
    knots = np.append(0, np.cumsum(subdivisions))
    return np.asarray(np.interp(np.arange(knots[-1] + 1), knots, parameters))


def _find_corners(evaluate: CurveEvaluator, breakpoints: Floats) -> Floats:
    interior = breakpoints[1:-1]
    if not len(interior):
        return interior
    offsets = 1e-4 * np.diff(breakpoints)
    points = evaluate(interior)
    incoming, outgoing = points - evaluate(interior - offsets[:-1]), evaluate(interior + offsets[1:]) - points
    return np.asarray(
        interior[
            compute_row_dots(incoming, outgoing)
            < np.cos(_MIN_CORNER_ANGLE) * compute_row_norms(incoming) * compute_row_norms(outgoing)
        ]
    )
