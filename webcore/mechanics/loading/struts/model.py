"""Struts as extra edges of the tangent matrix: a bar for each member, and three springs for each hinge."""

from typing import NamedTuple

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.geometry.straight_runs import label_straight_runs, pair_segment_ends
from webcore.geometry.vectors import compute_row_norms
from webcore.mechanics.solvers.references import pass_by_reference
from webcore.web import Web
from webcore.web.struts import StrutMembers, find_continuous_nodes

STRUT_STATE = np.dtype(
    [
        ("convexification", np.int64),  # an index into `COMPRESSION_WEIGHTS`
        ("was_indefinite", np.bool_),  # at some iterate of this solve
        ("is_exact", np.bool_),  # whether every iterate is factorized
        ("rotation", np.float64),  # the greatest of a bar in this solve, as a chord of the unit circle
        ("max_rotation", np.float64),  # at which the solve is abandoned
        ("damping", np.float64),  # of the bars' rotation in this step, as a multiple of their forces
        ("limit_factor", np.float64),  # on the limit of a bar's rotation in one step
    ],
    align=True,
)


@pass_by_reference
class Links(NamedTuple):
    """The extra edges follow the threads in the tangent matrix: first the bars, then the springs."""

    piece_offsets: Ints
    """(bar_count + 1,): each bar's range in the next two arrays."""
    piece_threads: Ints
    piece_length: Floats
    """m: each strut's rest length, along its bar."""
    spring_stiffness: Floats
    """(spring_count,), N/m, in every direction."""
    node_loads: Floats
    """(node_count, 3), N: without the forces of these edges."""
    force: Floats
    """(bar_count,), N: the iterate of the mean axial force, which is negative in compression."""
    min_force: Floats
    """The least iterate of this solve."""
    direction: Floats
    start_direction: Floats
    """(bar_count, 3): now, and at the start of this solve."""
    length: Floats
    flexibility: Floats
    gap: Floats
    """(bar_count,), m: the distance between the nodes, less the length that `force` gives."""
    states: np.ndarray
    """One record of `STRUT_STATE`."""


class Hinges(NamedTuple):
    """The nodes at which a cable is attached between the ends of a strut, which bends there.

    The energy is stiffness / 2 * |x - (1 - t) a - t b|^2, for a node x between its neighbors a and b.
    """

    nodes: Ints
    """(hinge_count, 3): a, x and b."""
    bars: Ints
    """(hinge_count, 2)."""
    parameters: Floats
    stiffness: Floats
    """N/m."""

    def build_springs(self) -> tuple[Ints, Floats]:
        """Edges and stiffnesses that sum to the same energy."""
        t, stiffness = self.parameters, self.stiffness
        edges = np.vstack([self.nodes[:, [0, 1]], self.nodes[:, [1, 2]], self.nodes[:, [0, 2]]])
        return edges, np.concatenate([(1 - t) * stiffness, t * stiffness, -t * (1 - t) * stiffness])


def build_hinges(web: Web, members: StrutMembers) -> Hinges:
    connectivity = members.connectivity
    ends = connectivity.ravel()
    is_continuous = find_continuous_nodes(web)
    links = pair_segment_ends(ends, is_continuous)
    bars = links // 2
    nodes = np.column_stack([ends[links[:, 0] ^ 1], ends[links[:, 0]], ends[links[:, 1] ^ 1]])
    if not len(links):
        return Hinges(nodes, bars, np.empty(0), np.empty(0))
    moduli = np.array([material.stress[1] / material.strain[1] for material in web.materials])
    rigidity = np.full(len(connectivity), np.inf)
    np.minimum.at(
        rigidity, members.member, (moduli[web.material] * web.second_moment_of_area)[members.threads]
    )
    run = label_straight_runs(web.nodes, connectivity, is_continuous)[0]
    # With this factor, a run of equal bars buckles at exactly its Euler load.
    angle = np.pi / np.bincount(run)[run[bars[:, 0]]]
    lengths = compute_row_norms(np.subtract(*web.nodes[connectivity.T]))[bars]
    rotational_stiffness = angle**2 / (1 - np.cos(angle)) * rigidity[bars].min(axis=1) / lengths.sum(axis=1)
    return Hinges(
        nodes,
        bars,
        lengths[:, 0] / lengths.sum(axis=1),
        rotational_stiffness * (1 / lengths).sum(axis=1) ** 2,
    )


def build_links(web: Web, members: StrutMembers, spring_stiffness: Floats) -> Links:
    bar_count, order = len(members.connectivity), np.argsort(members.member, kind="stable")
    chords = compute_row_norms(np.subtract(*web.nodes[members.connectivity.T]))
    drawn_length = np.abs(np.diff(members.parameters)[:, 0]) * chords[members.member]
    rest_length = drawn_length * web.rest_length[members.threads] / web.chord[members.threads]
    force, min_force, length, flexibility, gap = np.zeros((5, bar_count))
    direction, start_direction = np.zeros((2, bar_count, 3))
    return Links(
        np.searchsorted(members.member[order], np.arange(bar_count + 1)),
        members.threads[order],
        rest_length[order],
        spring_stiffness,
        np.zeros_like(web.nodes),
        force,
        min_force,
        direction,
        start_direction,
        length,
        flexibility,
        gap,
        np.zeros(1, STRUT_STATE),
    )


def find_inner_nodes(web: Web, members: StrutMembers) -> tuple[Ints, Ints, Floats]:
    """The nodes between the ends of members, each with its member and its parameter on that."""
    nodes = web.threads[members.threads]
    is_inner: Mask = (nodes[:, :, None] != members.connectivity[members.member, None]).all(axis=2)
    inner_nodes, first = np.unique(nodes[is_inner], return_index=True)
    return inner_nodes, members.member[np.nonzero(is_inner)[0][first]], members.parameters[is_inner][first]
