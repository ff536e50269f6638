"""The tangent stiffness and mass matrices of a web about an equilibrium."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from webcore.arrays import Floats, Ints, Mask
from webcore.mechanics.constitutive import compute_tension
from webcore.mechanics.loading.struts.model import build_hinges
from webcore.mechanics.results import State
from webcore.mechanics.solvers.cholesky import (
    advance_factorization,
    analyze_pattern,
    build_adjacency,
    solve_in_place,
)
from webcore.mechanics.solvers.ordering import compute_elimination_order
from webcore.progress import Progress
from webcore.units import GRAVITY
from webcore.web import Web
from webcore.web.struts import find_strut_members

CABLE_MASS_COUPLING = 1 / 12
"""The mean of the lumped and the consistent mass matrix, whose errors in frequency cancel."""
STRUT_MASS_COUPLING = 1 / 6
"""The consistent mass matrix, which is exact for a rigid bar."""
MIN_PIVOT = 1e-14
"""Of the trace of its node's stiffness: less is rounding error."""


class Elements(NamedTuple):
    """One straight element for each cable, and one for each run of struts that forms a rigid bar."""

    threads: Ints
    """A thread of each element."""
    connectivity: Ints
    is_taut: Mask
    tangents: Floats
    """(element_count, 3, 3), N/m; zero unless taut."""
    mass: Floats
    mass_coupling: Floats
    spring_edges: Ints
    spring_stiffness: Floats
    """N/m in every direction: the bending of struts at the ropes between their ends."""


def build_elements(web: Web, state: State, is_taut: Mask, has_weight: bool) -> Elements:
    chords = state.positions[web.threads[:, 1]] - state.positions[web.threads[:, 0]]
    lengths = np.maximum(np.linalg.norm(chords, axis=1), 1e-9 * web.rest_length)
    directions, is_cable = chords / lengths[:, None], is_taut & ~web.is_strut
    mass = web.thread_mass
    weight = GRAVITY * mass * has_weight * is_taut
    # A state holds each thread's peak force: tension at its upper end, or compression at its lower end.
    # That is at least half its weight, which can be below the solver's tolerance.
    peak = np.where(is_cable, np.maximum(state.tension, weight / 2), state.tension)
    axial_weight = weight * np.abs(directions[:, 2])
    tension = peak - np.where(is_cable, np.minimum(axial_weight, peak), np.sign(peak) * axial_weight) / 2
    strain, step = np.abs(state.strain), 1e-6 * web.get_material_property("breaking_strain")
    rigidity = np.maximum(
        (compute_tension(web, strain + step) - compute_tension(web, strain)) / step, 1e-9 * web.breaking_force
    )
    # Ernst's equivalent modulus includes the sag within a cable.
    sag = is_cable * weight**2 * (1 - directions[:, 2] ** 2) / (12 * np.where(is_cable, tension, 1) ** 3)
    compliance = web.rest_length / rigidity + lengths * sag
    threads, connectivity = np.arange(len(mass)), web.threads
    springs = np.empty((0, 2), np.int64), np.empty(0)
    if web.has_struts:
        members, cables = find_strut_members(web), np.flatnonzero(~web.is_strut)
        element_index, springs = np.empty_like(threads), build_hinges(web, members).build_springs()
        element_index[cables], element_index[members.threads] = (
            np.arange(len(cables)),
            len(cables) + members.member,
        )
        threads = np.unique(element_index, return_index=True)[1]
        connectivity = np.vstack([web.threads[cables], members.connectivity])
        moments, lengths, compliance, mass = (
            np.bincount(element_index, values) for values in (tension * lengths, lengths, compliance, mass)
        )
        tension, directions, is_taut = moments / lengths, directions[threads], is_taut[threads]
    axial, transverse = is_taut / compliance, is_taut * tension / lengths
    tangents = (axial - transverse)[:, None, None] * directions[:, :, None] * directions[:, None, :]
    tangents[:, range(3), range(3)] += transverse[:, None]
    coupling = np.where(web.is_strut[threads], STRUT_MASS_COUPLING, CABLE_MASS_COUPLING) * is_taut
    return Elements(threads, connectivity, is_taut, tangents, mass, coupling * mass, *springs)


class LinearModel:
    """The matrices of the free nodes, which `nodes` lists in elimination order."""

    def __init__(self, elements: Elements, free: Mask, anchors: Mask, progress: Progress) -> None:
        taut_edges = np.vstack([elements.connectivity[elements.is_taut], elements.spring_edges])
        size = int(free.sum())
        order = compute_elimination_order(taut_edges, free)
        self.nodes, node_index = order[:size], np.argsort(order)
        adjacency = build_adjacency(node_index[taut_edges], len(free))
        self.factor = analyze_pattern(adjacency, size, must_complete=True)
        spring_tangents = elements.spring_stiffness[:, None, None] * np.eye(3)
        tangents = np.concatenate([elements.tangents[elements.is_taut], spring_tangents])
        blocks, row = tangents.reshape(-1, 3), 0
        while (row := advance_factorization(self.factor, adjacency, blocks, row)) < size:
            progress("Finding modes", 0, 0)
        traces = np.bincount(taut_edges.ravel(), np.repeat(np.einsum("nii->n", tangents), 2), len(free))
        inverse_roots = np.einsum("nii->ni", self.factor.inverse_diagonal[: 3 * size].reshape(-1, 3, 3))
        self.is_regular = bool((inverse_roots**2 * traces[self.nodes, None] < 1 / MIN_PIVOT).all())
        """False if some motion has no restoring force."""
        # A slack thread moves with its nodes. If only one of them is held, that node takes all of its mass.
        end_mass = elements.mass * np.where((free | anchors)[elements.connectivity].all(axis=1), 0.5, 1)
        edges, coupling = node_index[elements.connectivity], elements.mass_coupling
        self.node_mass = np.bincount(edges.ravel(), np.repeat(end_mass, 2), len(free))[:size]
        diagonal = self.node_mass - np.bincount(edges.ravel(), np.repeat(coupling, 2), len(free))[:size]
        is_inner = (edges < size).all(axis=1)
        start, end = edges[is_inner].T
        rows, columns = (np.concatenate([np.arange(size), *ends]) for ends in ((start, end), (end, start)))
        values = np.concatenate([diagonal, coupling[is_inner], coupling[is_inner]])
        self.mass = csr_array((values, (rows, columns)), shape=(size, size))

    def multiply_mass(self, vectors: Floats) -> Floats:
        """For (3 * len(nodes), count) `vectors`."""
        return np.asarray(self.mass @ vectors.reshape(len(self.nodes), -1)).reshape(vectors.shape)

    def solve_displacements(self, forces: Floats) -> Floats:
        """For (3 * len(nodes), count) `forces`."""
        vectors = forces.T.copy()
        for vector in vectors:
            solve_in_place(self.factor, vector.reshape(-1, 3))
        return np.ascontiguousarray(vectors.T)
