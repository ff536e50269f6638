"""Edits that return a variant of a web with the same anchors, box and strain limit."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from webcore.arrays import Floats, Ints, Mask
from webcore.errors import InputError
from webcore.geometry.topology import find_dangling_threads
from webcore.web import Web

Seed = int | np.random.Generator


def scale_areas(web: Web, area_factor: ArrayLike) -> Web:
    """Multiply the cross-sections by `area_factor` at constant rest length."""
    diameter = web.diameter * np.sqrt(np.asarray(area_factor, dtype=np.float64))
    return web.with_diameter(diameter).with_rest_length(web.rest_length)


def scale_to_mass(web: Web, mass: float) -> Web:
    """Scale all cross-sections uniformly to a total `mass` in kg."""
    return scale_areas(web, mass / web.mass)


def resize_by_demand(web: Web, demand: Floats, step: float = 0.5, floor: float = 0.05) -> Web:
    """Redistribute material by `demand` (such as tension) at constant mass.

    Areas are multiplied by (demand / mean demand + floor) ** step, so an unloaded thread keeps some area.
    """
    mean = np.average(demand, weights=web.thread_mass)
    if mean <= 0:
        return web
    return scale_to_mass(scale_areas(web, (demand / mean + floor) ** step), web.mass)


def remove_threads(web: Web, threads: Mask | Ints) -> Web:
    """Remove `threads`. Node indices do not change."""
    is_retained = np.ones(len(web.threads), dtype=bool)
    is_retained[threads] = False
    return web.with_only_threads(is_retained)


def find_inactive_threads(web: Web) -> Mask:
    """Return the threads that never carry tension: dangling, or in a component without an anchor."""
    component = web.label_connected_components()
    is_unanchored = ~np.isin(component[web.threads[:, 0]], component[web.anchors])
    return np.asarray(is_unanchored | find_dangling_threads(web.threads, web.anchors))


def displace_nodes(web: Web, offsets: Floats) -> Web:
    """Move the free nodes by `offsets` (node_count, 3) in m, within the box and a flat web's plane."""
    dimension_count = len(web.box.axes)
    frame = np.array(web.box.frame)[:dimension_count]
    local = web.box.to_local(web.nodes)[:, :dimension_count]
    # Limit the move to 90 % of the distance to a face, so that nodes cannot coincide at a corner.
    lower_margin, upper_margin = 0.9 * np.maximum([local, web.box.size[:dimension_count] - local], 0)
    local_offsets = np.clip(offsets @ frame.T, -lower_margin, upper_margin)
    local_offsets[web.anchors] = 0
    return web.with_nodes_at(web.nodes + local_offsets @ frame)


def find_candidate_threads(web: Web, neighbor_count: int = 8, max_length: float | None = None) -> Ints:
    """Return unconnected neighbor pairs, not both anchors, within `max_length` (default: longest chord)."""
    used_nodes = np.flatnonzero(web.degree > 0)
    distance, nearest = KDTree(web.nodes[used_nodes]).query(
        web.nodes[used_nodes], k=list(range(1, min(neighbor_count + 1, len(used_nodes)) + 1))
    )
    is_near = (distance > 0) & (distance <= (max_length or web.chord.max()))
    pairs = np.column_stack([used_nodes[np.nonzero(is_near)[0]], used_nodes[nearest[is_near]]])
    pairs = pairs[~web.anchors[pairs].all(axis=1)]
    key_weights = np.array([len(web.nodes), 1])
    keys = np.setdiff1d(np.sort(pairs, axis=1) @ key_weights, np.sort(web.threads, axis=1) @ key_weights)
    return np.column_stack(np.divmod(keys, len(web.nodes)))


def add_straight_threads(web: Web, pairs: Ints, diameter: ArrayLike | None = None) -> Web:
    """Add threads between node `pairs` in the most frequent material, by default at the median diameter."""
    modal_material = np.bincount(web.material).argmax()
    return web.with_added_threads(
        pairs, np.median(web.diameter) if diameter is None else diameter, modal_material
    )


def resize_random_threads(web: Web, seed: Seed, std: float = 0.5) -> Web:
    """Scale the areas by one log-normal factor per curve, at constant mass."""
    factor = np.random.default_rng(seed).lognormal(0, std, web.curve.max() + 1)
    return scale_to_mass(scale_areas(web, factor[web.curve]), web.mass)


def remove_random_threads(web: Web, seed: Seed, fraction: float = 0.05) -> Web:
    """Remove a random `fraction` of the threads, and those that become inactive."""
    thread_count = len(web.threads)
    reduced_web = remove_threads(
        web, np.random.default_rng(seed).choice(thread_count, round(fraction * thread_count), replace=False)
    )
    is_inactive = find_inactive_threads(reduced_web)
    if is_inactive.all():
        raise InputError(f"Removing {fraction:.0%} of the threads leaves none that can carry load.", "share")
    return remove_threads(reduced_web, is_inactive)


def move_random_nodes(web: Web, seed: Seed, distance: float = 0.2) -> Web:
    """Move the free nodes by about `distance` times the median thread length."""
    std = distance * float(np.median(web.chord)) / np.sqrt(len(web.box.axes))
    return displace_nodes(web, np.random.default_rng(seed).normal(0, std, web.nodes.shape))


def add_random_threads(web: Web, seed: Seed, fraction: float = 0.05, neighbor_count: int = 8) -> Web:
    """Add up to `fraction` times the thread count, between neighboring nodes."""
    pairs = find_candidate_threads(web, neighbor_count)
    return add_straight_threads(
        web, np.random.default_rng(seed).permutation(pairs)[: round(fraction * len(web.threads))]
    )


RANDOM_EDITS: dict[str, Callable[[Web, Seed, float], Web]] = {
    "resize": resize_random_threads,
    "remove": remove_random_threads,
    "move": move_random_nodes,
    "add": add_random_threads,
}
