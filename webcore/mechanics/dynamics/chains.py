"""Lays a subdivided web out in chains, and chooses the time step."""

from dataclasses import dataclass

import numpy as np

from webcore.arrays import Floats, Ints, expand_counts
from webcore.materials import Material
from webcore.mechanics.constitutive import ROWS_PER_MATERIAL, build_constitutive_table
from webcore.mechanics.dynamics.model import SPACER_LENGTH, STATE, Points, Segments, System
from webcore.mechanics.dynamics.subdivision import Subdivision, sum_to_nodes
from webcore.web import Web

DRAG_PER_LENGTH = 3 * 1.8e-5
"""N s/m2: three times the viscosity of air, which is a cylinder's drag at a Reynolds number of 0.1. That
suits silk. Thicker or faster threads have more drag, so their peaks are not lowered."""
COURANT_NUMBER = 0.8


@dataclass(frozen=True, eq=False)
class Chains:
    """The numbering of `System`. The first and last points belong to no chain."""

    subdivision: Subdivision
    point_nodes: Ints
    """(point_count,): the node of `subdivision.segment_web` at each point."""
    primary_points: Ints
    """(node_count,): 0 for a node without a segment."""
    link_segments: Ints
    """(point_count - 1,): the segment from each point to the next, or -1 for a spacer."""

    def gather_segments(self, values: np.ndarray, spacer_value: float) -> np.ndarray:
        """Reorder `values` from the subdivision's segments to those of `System`."""
        return np.append(values, spacer_value)[self.link_segments]

    def compute_thread_strains(self, elongation: Floats) -> Floats:
        """Return each thread's largest strain. `elongation` runs over the segments of `System`."""
        values = elongation / self.gather_segments(self.subdivision.gauge_length, 1)
        maxima = np.zeros(len(self.subdivision.vertex_offsets))
        np.maximum.at(maxima, self.gather_segments(self.subdivision.segment_thread, -1), values)
        return maxima[:-1]


def build_chains(web: Web, subdivision: Subdivision) -> Chains:
    offsets = subdivision.vertex_offsets
    included = np.flatnonzero(np.diff(offsets))
    entries, starts_chain = link_threads(web.threads[included])
    threads, is_reversed = included[entries // 2], entries % 2 == 1
    vertex_counts = np.diff(offsets)[threads]
    rows, indices = expand_counts(vertex_counts)
    vertices = np.where(
        is_reversed[rows], offsets[threads + 1][rows] - 1 - indices, offsets[threads][rows] + indices
    )
    # Each thread has one segment fewer than vertices.
    incoming = np.where(indices > 0, vertices - (entries // 2)[rows] - ~is_reversed[rows], -1)
    is_retained = (indices > 0) | starts_chain[rows]
    nodes = subdivision.vertex_nodes[vertices[is_retained]]
    primary_points = np.zeros(len(subdivision.node_mass), np.int64)
    used_nodes, first_indices = np.unique(nodes, return_index=True)
    primary_points[used_nodes] = first_indices + 1
    return Chains(
        subdivision, np.pad(nodes, 1, mode="edge"), primary_points, np.append(incoming[is_retained], -1)
    )


def link_threads(connectivity: Ints) -> tuple[Ints, np.ndarray]:
    """Join threads in pairs at each node. Return the ends at which the chains enter them, as indices into
    `connectivity.ravel()`, and which of those start a chain."""
    nodes = connectivity.ravel()
    order = np.argsort(nodes, kind="stable")
    rank = np.arange(len(order)) - np.searchsorted(nodes[order], nodes[order])
    second = np.flatnonzero(rank % 2 == 1)
    partner_array = np.full(len(nodes), -1)
    partner_array[order[second]], partner_array[order[second - 1]] = order[second - 1], order[second]
    partners, is_visited = partner_array.tolist(), [False] * len(connectivity)
    entries, starts_chain = [], []
    # Open chains come first; the remaining threads form loops.
    for first_end in np.argsort(partner_array >= 0, kind="stable").tolist():
        end = first_end
        while end >= 0 and not is_visited[end // 2]:
            is_visited[end // 2] = True
            entries.append(end)
            starts_chain.append(end == first_end)
            end = partners[end ^ 1]
    return np.array(entries), np.array(starts_chain)


def compute_max_strain(web: Web, joint_efficiency: float) -> Floats:
    """Return the strain at which each thread breaks."""
    strains = [
        material.compute_strain(np.array(joint_efficiency * material.strength)) for material in web.materials
    ]
    return np.array(strains)[web.material]


def _compute_max_modulus(material: Material, max_stress: float) -> float:
    slopes = np.diff(material.stress) / np.diff(material.strain)
    return float(slopes[np.array(material.stress[:-1]) <= max_stress].max())


def build_system(chains: Chains, origin: Floats, joint_efficiency: float | None) -> System:
    """Return the web at rest, without an impactor. With no `joint_efficiency`, nothing breaks."""
    subdivision, gather = chains.subdivision, chains.gather_segments
    web, nodes = subdivision.segment_web, chains.point_nodes
    moduli = [_compute_max_modulus(item, (joint_efficiency or 1) * item.strength) for item in web.materials]
    max_strain = compute_max_strain(web, joint_efficiency) if joint_efficiency else np.inf
    gauge_length, rest_length = subdivision.gauge_length, subdivision.spring_rest_length
    elongation = gather(web.chord - rest_length, -SPACER_LENGTH)
    segments = Segments(
        gather(rest_length, SPACER_LENGTH),
        gather(np.array(moduli)[web.material] * web.area / gauge_length, 0),
        gather(max_strain * gauge_length, np.inf),
        gather(web.breaking_force, 0),
        gather(1 / (web.get_material_property("breaking_strain") * gauge_length), 1),
        gather(web.material * ROWS_PER_MATERIAL, 0).astype(np.uint32),
        gather(subdivision.segment_thread, -1),
        gather(DRAG_PER_LENGTH * web.rest_length, 0),
        elongation,
        elongation.clip(min=0),
        *np.zeros((3, len(elongation))),
    )
    indices = np.arange(len(nodes))
    is_primary = chains.primary_points[nodes] == indices
    duplicates = indices[1:-1][~is_primary[1:-1]]
    order = indices[1:-1][np.argsort(nodes[1:-1], kind="stable")]
    next_duplicate = np.full(len(nodes), -1)
    next_duplicate[order[:-1]] = np.where(nodes[order[1:]] == nodes[order[:-1]], order[1:], -1)
    points = Points(
        np.ascontiguousarray((web.nodes[nodes] - origin).T),
        np.zeros((3, len(nodes))),
        np.zeros((3, len(nodes))),
        np.zeros(len(nodes)),
        np.zeros(len(nodes)),
        subdivision.node_weight[nodes] * is_primary,
        np.zeros(len(nodes)),
        next_duplicate,
        is_primary,
    )
    anchors = chains.primary_points[web.anchors & (web.degree > 0)]
    states = np.zeros(1, STATE)
    states["velocity_retention"], states["attachment"] = 1, -1
    states["is_linear"] = all(len(material.strain) == 2 for material in web.materials)
    return System(
        segments,
        points,
        np.column_stack([duplicates, chains.primary_points[nodes[duplicates]]]).astype(np.uint32),
        anchors.astype(np.uint32),
        np.zeros((len(anchors), 3)),
        np.full(len(subdivision.vertex_offsets) - 1, np.inf),
        build_constitutive_table(web.materials),
        np.zeros((4, 3)),
        np.empty(len(nodes), np.uint32),
        states,
    )


def compute_mass_demand(chains: Chains, system: System) -> Floats:
    """Return the mass that each node needs for stability, over the squared time step; 0 for an anchor.

    By Gershgorin's theorem, no squared frequency exceeds twice a node's summed stiffness over its mass.
    """
    web, is_segment = chains.subdivision.segment_web, chains.link_segments >= 0
    stiffness = np.empty(len(web.threads))
    stiffness[chains.link_segments[is_segment]] = system.segments.stiffness[is_segment]
    return np.asarray(sum_to_nodes(web, stiffness) / (2 * COURANT_NUMBER**2) * ~web.anchors)


def find_time_step(node_mass: Floats, mass_demand: Floats, added_mass: float) -> float:
    """Return the longest stable step if `added_mass` is shared among the nodes that limit it."""
    mass, demand = node_mass[mass_demand > 0], mass_demand[mass_demand > 0]
    order = np.argsort(mass / demand)
    return float(
        np.sqrt(((added_mass + np.cumsum(mass[order])) / np.cumsum(demand[order])).min(initial=np.inf))
    )


def set_time_step(chains: Chains, system: System, mass_demand: Floats, time_step: float) -> None:
    """Also raise the inertia, but not the weight, of each node that would be unstable at `time_step`."""
    subdivision, nodes, points = chains.subdivision, chains.point_nodes, system.points
    mass = np.maximum(subdivision.node_mass, mass_demand * time_step**2)[nodes]
    points.mass[:] = mass * (chains.primary_points[nodes] == np.arange(len(nodes)))
    points.inverse_mass[1:-1] = (~subdivision.segment_web.anchors[nodes] / mass)[1:-1]
    system.states["time_step"] = time_step
