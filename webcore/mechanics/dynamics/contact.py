"""Where the impactor first touches the web."""

from dataclasses import dataclass

import numpy as np

from webcore.arrays import Floats
from webcore.errors import InputError
from webcore.mechanics.dynamics.subdivision import Subdivision

SAMPLES_PER_SEGMENT = 17


@dataclass(frozen=True, eq=False)
class Contact:
    """The start of an impact. Lengths are in m."""

    target: Floats
    center: Floats
    """Of the impactor."""
    node: int
    """A node of the subdivision at the contact; -1 if it passes through an opening untouched."""
    distances: Floats
    """(node_count,): the distance of each node from the center when in contact; 0 for no contact."""
    initial_clearance: float
    """How far the impactor's leading point is beyond the point of contact as drawn."""


def build_view_basis(direction: Floats) -> Floats:
    """Return two orthonormal rows that are normal to `direction`; x and y for a drop."""
    first = np.eye(3)[np.abs(direction).argmin()]
    first -= (first @ direction) * direction
    first /= np.linalg.norm(first)
    return np.array([first, np.cross(first, direction)])


def is_surrounded(points: Floats, position: Floats, direction: Floats) -> bool:
    """Whether `position` is within the convex hull of `points`, seen along `direction`."""
    angles = np.sort(np.arctan2(*((points - position) @ build_view_basis(direction).T).T))
    return bool(np.diff(angles, append=angles[0] + 2 * np.pi).max() < np.pi)


def find_sphere_contact(
    subdivision: Subdivision, drawn_nodes: Floats, target: Floats, direction: Floats, diameter: float
) -> Contact:
    """Move the sphere along the line through `target` until it touches a segment."""
    web = subdivision.segment_web
    distances = np.zeros(len(web.nodes))
    np.maximum.at(distances, web.threads.ravel(), np.repeat((diameter + web.diameter) / 2, 2))
    relative_nodes, label = web.nodes - target, "({:g}, {:g}, {:g}) m".format(*target)
    is_near = np.isfinite(_compute_entry(relative_nodes, direction, 1.5 * distances))
    ends = web.threads[is_near[web.threads].any(axis=1)]
    weights = np.linspace((1, 0), (0, 1), SAMPLES_PER_SEGMENT)
    samples, sample_distances = weights @ relative_nodes[ends], distances[ends] @ weights.T
    entry = _compute_entry(samples, direction, sample_distances)
    if np.isinf(entry).all():
        if not is_surrounded(web.nodes[web.degree > 0], target, direction):
            raise InputError(
                f"The impactor misses the web: {label} is outside its outline. Check the units.", "at"
            )
        return Contact(target, target, -1, 0 * distances, 0.0)
    first = np.unravel_index(entry.argmin(), entry.shape)
    node_entry = _compute_entry(relative_nodes, direction, distances)
    blocking = np.flatnonzero(web.anchors & (node_entry < entry[first] + diameter))
    if blocking.size:
        raise InputError(
            f"An impactor of {diameter:g} m diameter at {label} would hit the anchor at node {blocking[0]}. "
            "Choose another point, or a smaller impactor diameter.",
            "at",
        )
    center, drawn = target + entry[first] * direction, weights[first[1]] @ drawn_nodes[ends[first[0]]]
    # The threads under the sphere lead it.
    clearance = (center - drawn) @ direction + 2 * sample_distances[first] - diameter / 2
    return Contact(target, center, int(ends[first[0], 0]), distances * ~web.anchors, float(clearance))


def _compute_entry(points: Floats, direction: Floats, distances: Floats) -> Floats:
    """Return how far from the origin along `direction` each of `points` first comes within its distance."""
    depth = points @ direction
    squared_chord = distances**2 - ((points - depth[..., None] * direction) ** 2).sum(axis=-1)
    return np.where(squared_chord > 0, depth - np.sqrt(np.abs(squared_chord)), np.inf)
