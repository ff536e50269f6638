"""A footprint is a sphere, within which a force is uniform along the drawn chords."""

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.geometry.vectors import compute_row_dots
from webcore.mechanics.backends.jit import STRICT_MATH, jit_kernel
from webcore.mechanics.loading.connectivity import label_spans
from webcore.mechanics.solvers.blocks import add_scaled, compute_dot, compute_square, load_vector
from webcore.progress import Progress
from webcore.web import Web

PARAMETER_DECIMALS = 9


def find_covered_ranges(web: Web, center: Floats, diameter: float, attached: Mask) -> tuple[Ints, Floats]:
    """The `attached` threads within a footprint, and the range of the parameter inside it."""
    start, end = web.nodes.take(web.threads.T, axis=0) - center
    ranges = _intersect_sphere(start, end - start, diameter / 2).clip(0, 1)
    threads = np.flatnonzero(attached & (ranges[:, 0] < ranges[:, 1]))
    return threads, ranges[threads]


def split_at_contacts(
    web: Web, threads: Ints, ranges: Floats, diameter: float, attached: Mask, progress: Progress
) -> tuple[Ints, Floats]:
    """Divide `ranges` where a footprint that moves along them reaches or leaves another span.

    The share of that span grows as fast as a square root, so responses have sharp peaks there.
    """
    others = np.flatnonzero(attached & (web.chord > 0))
    spans = label_spans(web, attached, np.zeros(len(web.nodes), dtype=bool))[others]
    ends, parts = web.nodes[web.threads[others].T], []
    middles, reach = ends.mean(axis=0), (web.chord[others] + diameter) / 2
    for thread, (low, high) in zip(threads, ranges, strict=True):
        progress("Moving the load", 0, 0)
        start, end = web.nodes[web.threads[thread]]
        offsets = middles - (start + end) / 2
        near = np.flatnonzero(compute_row_dots(offsets, offsets) <= (reach + web.chord[thread] / 2) ** 2)
        contacts = _intersect_capsules(start, end - start, ends[:, near], diameter / 2)
        # A thread's contact within another of the same span is not the span's.
        rows, sides = np.nonzero((low < contacts) & (contacts < high))
        inner = contacts[rows, sides, None]
        is_covered = (
            (contacts[:, 0] < inner) & (inner < contacts[:, 1]) & (spans[near[rows], None] == spans[near])
        )
        inner = np.unique(inner[~is_covered.any(axis=1)].round(PARAMETER_DECIMALS))
        bounds = np.concatenate([[low], inner[(low < inner) & (inner < high)], [high]])
        parts.append(np.column_stack([bounds[:-1], bounds[1:]]))
    return np.repeat(threads, list(map(len, parts))), np.concatenate(parts)


def concentrate_at_contacts(threads: Ints, parameters: Floats, range_threads: Ints, ranges: Floats) -> Floats:
    """Move each parameter toward the nearer end of its range from `split_at_contacts`.

    The map is quadratic at both ends, so a square root of the result is smooth in the parameter.
    """
    indices = np.searchsorted(range_threads + ranges[:, 0] * 1j, threads + parameters * 1j, side="right") - 1
    low, high = ranges[indices].T
    fractions = (parameters - low) / np.maximum(high - low, 1e-300)
    weights = fractions**2 * (3 - 2 * fractions)
    return np.clip((1 - weights) * low + weights * high, low, high)


def _intersect_sphere(start: Floats, chord: Floats, radius: float) -> Floats:
    """(count, 2): the parameters at which lines cross a sphere about the origin, or NaN."""
    crossings = np.empty((len(start), 2))
    _write_sphere_crossings(np.ascontiguousarray(start), np.array(chord, order="C"), radius, crossings)
    return crossings


@jit_kernel(fastmath=STRICT_MATH)
def _write_sphere_crossings(starts: Floats, chords: Floats, radius: float, crossings: Floats) -> None:
    for line in range(len(starts)):
        start, chord = load_vector(starts, line), load_vector(chords, line)
        nearest = -compute_dot(start, chord) / compute_square(chord)
        offset = add_scaled(start, nearest, chord)
        half_width = np.sqrt((radius * radius - compute_square(offset)) / compute_square(chord))
        crossings[line, 0], crossings[line, 1] = nearest - half_width, nearest + half_width


def _intersect_capsules(start: Floats, chord: Floats, ends: Floats, radius: float) -> Floats:
    """(count, 2): the parameters between which one line is within `radius` of each segment, or NaN."""
    axes, offsets = ends[1] - ends[0], start - ends[0]
    chords = np.broadcast_to(chord, axes.shape)
    height, rate = (compute_row_dots(part, axes) / compute_row_dots(axes, axes) for part in (offsets, chords))
    cylinder = _intersect_sphere(offsets - height[:, None] * axes, chords - rate[:, None] * axes, radius)
    cylinder[np.abs(height[:, None] + rate[:, None] * cylinder - 0.5) > 0.5] = np.nan
    crossings = np.hstack([cylinder, *(_intersect_sphere(start - end, chords, radius) for end in ends)])
    return np.column_stack([np.fmin.reduce(crossings, axis=1), np.fmax.reduce(crossings, axis=1)])
