"""Converts between a web and the elements of form finding."""

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.geometry.vectors import compute_row_norms
from webcore.mechanics.forming.newton import Iterate, Problem
from webcore.mechanics.solvers.ordering import compute_elimination_order
from webcore.web import Web
from webcore.web.struts import StrutMembers, find_strut_members

MAX_BANDED_NODE_COUNT = 1000
"""Up to this size, a force density matrix is solved in less time than a minimum-degree ordering takes."""
SWEEP_DIRECTION = (1.0, 0.1, 0.3)


class ElementMapping:
    """The elements are the web's stressed cables, followed by its strut members."""

    def __init__(self, web: Web, is_stressed: Mask, has_forces: bool) -> None:
        self.web, self.is_stressed = web, is_stressed
        self.cables = np.flatnonzero(is_stressed & ~web.is_strut)
        self.connectivity, self.element_threads = web.threads.take(self.cables, 0), self.cables
        self.members: StrutMembers | None = None
        if (is_stressed & web.is_strut).any():
            self.members = members = find_strut_members(web, is_stressed)
            first_struts = members.threads[np.unique(members.member, return_index=True)[1]]
            self.element_threads = np.append(self.cables, first_struts)
            self.connectivity = np.vstack([self.connectivity, members.connectivity])
        is_free = (np.bincount(self.connectivity.ravel(), minlength=len(web.nodes)) > 0) & ~web.anchors
        self.free_count = int(is_free.sum())
        if has_forces or self.members or self.free_count > MAX_BANDED_NODE_COUNT:
            self.node_order = compute_elimination_order(self.connectivity, is_free)
        else:
            self.node_order = np.argsort(np.where(is_free, web.nodes @ SWEEP_DIRECTION, np.inf))
        self.node_index = np.empty(len(web.nodes), np.int64)
        self.node_index[self.node_order] = np.arange(len(web.nodes))
        self.origin = web.nodes[self.connectivity[0, 0]]
        self.roots = _find_roots(web, is_stressed)

    def build_problem(self, force: Floats, density: Floats, weight_per_length: Floats) -> Problem:
        web, threads = self.web, self.element_threads
        struts = np.arange(len(self.cables), len(self.connectivity))
        drawn_length, weight = web.chord[threads], weight_per_length * web.rest_length
        node_weight = np.bincount(self.roots[web.threads[:, 0]], weight * ~self.is_stressed, len(web.nodes))
        if members := self.members:
            drawn_length[struts] = compute_row_norms(np.diff(web.nodes[members.connectivity], axis=1)[:, 0])
            center = members.parameters.mean(axis=1)
            end_weights = weight[members.threads, None] * np.column_stack([1 - center, center])
            np.add.at(node_weight, members.connectivity[members.member], end_weights)
        return Problem(
            positions=web.nodes.take(self.node_order, 0) - self.origin,
            node_weight=node_weight[self.node_order],
            free_count=self.free_count,
            connectivity=self.node_index[self.connectivity],
            drawn_length=drawn_length,
            force=force[threads],
            force_density=density[threads],
            struts=struts,
            weight_per_length=(weight_per_length * ~web.is_strut)[threads],
            compliance=compute_compliance(web, force + density * web.chord)[threads]
            if weight.any()
            else np.zeros(len(threads)),
        )

    def to_threads(self, values: Floats) -> Floats:
        """Spread one value for each element over the web's threads. Unstressed threads get 0."""
        if len(self.cables) == len(self.web.threads):
            return values
        thread_values = np.zeros(len(self.web.threads))
        thread_values[self.cables] = values[: len(self.cables)]
        if members := self.members:
            thread_values[members.threads] = values[len(self.cables) + members.member]
        return thread_values

    def compute_tensions(self, iterate: Iterate, weight_per_length: Floats) -> tuple[Floats, Floats]:
        """Each thread's tension at its middle, and at the end where its size is greater."""
        middle = self.to_threads(iterate.catenaries.middle_tension)
        peak = self.to_threads(iterate.peak_tension)
        if members := self.members:
            # A member's own weight changes its force linearly from end to end.
            rise = iterate.chords[len(self.cables) + members.member, 2]
            change = (weight_per_length[members.threads] * rise)[:, None] * (members.parameters - 0.5)
            middle[members.threads] += change.mean(axis=1)
            struts_middle = middle[members.threads]
            peak[members.threads] = struts_middle + np.copysign(np.ptp(change, axis=1) / 2, struts_middle)
        return middle, peak

    def place_nodes(self, positions: Floats) -> Floats:
        """The web's nodes for the solver's `positions`. A loose end moves with the node that holds it."""
        web = self.web
        displacement = positions.take(self.node_index, 0) - (web.nodes - self.origin)
        if members := self.members:
            start, end = displacement[members.connectivity[members.member].T][:, :, None]
            is_inner = (members.parameters > 1e-9) & (members.parameters < 1 - 1e-9)
            interpolated = start + members.parameters[:, :, None] * (end - start)
            displacement[web.threads[members.threads][is_inner]] = interpolated[is_inner]
        return np.asarray(web.nodes + displacement.take(self.roots, 0))


def _find_roots(web: Web, is_stressed: Mask) -> Ints:
    """For each node of a loose end, the node that holds it; for any other node, itself."""
    nodes = np.arange(len(web.nodes))
    if is_stressed.all():
        return nodes
    is_held = web.anchors | (np.bincount(web.threads[is_stressed].ravel(), minlength=len(nodes)) > 0)
    components = web.with_only_threads(~is_stressed).label_connected_components()
    roots = np.full(len(nodes), -1)
    roots[components[is_held]] = nodes[is_held]
    return np.where(is_held | (roots[components] < 0), nodes, roots[components])


def compute_compliance(web: Web, tension: Floats) -> Floats:
    """Each thread's strain over its `tension`, in 1/N."""
    size = np.maximum(np.abs(tension), 1e-100)
    stress, strain = size / web.area, np.empty(len(size))
    for index, material in enumerate(web.materials):
        selection = web.material == index if len(web.materials) > 1 else slice(None)
        strain[selection] = material.compute_strain(stress[selection])
    return np.asarray(strain / size)
