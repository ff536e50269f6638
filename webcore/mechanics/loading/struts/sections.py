"""The axial force and bending moment along each strut, and their utilisation of its capacity."""

from typing import NamedTuple

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.mechanics.backends.jit import STRICT_MATH, jit_kernel
from webcore.mechanics.loading.loads import Loads
from webcore.mechanics.loading.struts.model import find_inner_nodes
from webcore.mechanics.solvers.blocks import (
    add_scaled,
    compute_dot,
    compute_norm,
    load_vector,
    subtract_vectors,
)
from webcore.mechanics.solvers.cholesky import ZERO_VECTOR
from webcore.mechanics.solvers.references import pass_by_reference
from webcore.web import Web
from webcore.web.struts import StrutMembers, compute_buckling_load

MIN_SEGMENT = 1e-9
"""Of a member: a load that is nearer to a node acts on that node."""
UNIFORM_LOAD_COEFFICIENT = 0.03
"""Dischinger's c in the amplification of a moment. A point load has a lower one."""


@pass_by_reference
class Stations(NamedTuple):
    """Point forces on members, sorted along each. Every strut has one at each end, which may be zero."""

    member: Ints
    parameters: Floats
    forces: Floats
    """(station_count, 3), N."""
    segments: Ints
    """The stations that start a segment of some length."""
    segment_struts: Ints


@pass_by_reference
class SectionForces(NamedTuple):
    """For each strut, the extremes along it."""

    min_force: Floats
    max_force: Floats
    """N, negative in compression."""
    moment: Floats
    """N m, without the amplification by compression."""


def build_stations(web: Web, members: StrutMembers, loads: Loads) -> Stations:
    """A distributed load becomes forces at its quarter points, with equal resultant and mid-span moment."""
    strut_indices = np.full(len(web.threads), -1)
    strut_indices[members.threads] = np.arange(len(members.threads))
    pieces = np.flatnonzero(strut_indices[loads.piece_thread] >= 0)
    start_force, end_force = loads.piece_start_force[pieces], loads.piece_end_force[pieces]
    struts = np.append(
        np.repeat(np.arange(len(members.threads)), 4), np.repeat(strut_indices[loads.piece_thread[pieces]], 2)
    )
    t = np.append(
        np.tile([0, 0.25, 0.75, 1], len(members.threads)),
        loads.piece_range[pieces] @ [[0.75, 0.25], [0.25, 0.75]],
    )
    inner_nodes, inner_members, inner_parameters = find_inner_nodes(web, members)
    first_piece = 4 * len(members.threads)
    forces = np.zeros((len(t) + len(inner_nodes), 3))
    forces[:first_piece, 2] = np.outer(loads.weight[members.threads], [0, -0.5, -0.5, 0]).ravel()
    forces[first_piece : len(t) : 2] = (5 * start_force + end_force) / 6
    forces[first_piece + 1 : len(t) : 2] = (start_force + 5 * end_force) / 6
    forces[len(t) :] = loads.node_forces[inner_nodes]
    member = np.append(members.member[struts], inner_members)
    start, end = members.parameters[struts].T
    parameters = np.append(start + t * (end - start), inner_parameters)
    order = np.lexsort((parameters, member))
    member, parameters = member[order], parameters[order]
    segments = np.flatnonzero((np.diff(parameters) > MIN_SEGMENT) & (np.diff(member) == 0))
    strut_keys = 2 * members.member + members.parameters.min(axis=1)
    strut_order = np.argsort(strut_keys)
    middle_keys = 2 * member[segments] + (parameters[segments] + parameters[segments + 1]) / 2
    segment_struts = strut_order[np.searchsorted(strut_keys[strut_order], middle_keys) - 1]
    return Stations(member, parameters, forces[order], segments, segment_struts)


def compute_end_loads(stations: Stations, member_count: int) -> Floats:
    """(member_count, 2, 3), N: each end's part of `stations.forces`, by the lever rule."""
    weights = np.column_stack([1 - stations.parameters, stations.parameters])
    starts = np.searchsorted(stations.member, np.arange(member_count))
    return np.asarray(np.add.reduceat(weights[:, :, None] * stations.forces[:, None], starts))


def compute_section_forces(
    stations: Stations, strut_count: int, force: Floats, direction: Floats, length: Floats
) -> SectionForces:
    """`force`, `direction` and `length` are each member's. Its bending moment is that of a simple beam."""
    result = SectionForces(np.full(strut_count, np.inf), np.full(strut_count, -np.inf), np.zeros(strut_count))
    _scan_segments(stations, force, direction, length, result)
    return result


@jit_kernel(fastmath=STRICT_MATH)
def _scan_segments(
    stations: Stations, force: Floats, direction: Floats, length: Floats, result: SectionForces
) -> None:
    """Along a segment, the moment over the member's length is the transverse part of offset + t * shear."""
    members, t = stations.member, stations.parameters
    station, member, shear, offset = 0, -1, ZERO_VECTOR, ZERO_VECTOR
    for segment in range(len(stations.segments)):
        start, strut = stations.segments[segment], stations.segment_struts[segment]
        while station <= start:
            if members[station] != member:
                member, shear, offset, other = members[station], ZERO_VECTOR, ZERO_VECTOR, station
                while other < len(members) and members[other] == member:
                    shear = add_scaled(shear, 1 - t[other], load_vector(stations.forces, other))
                    other += 1
            load = load_vector(stations.forces, station)
            shear, offset = subtract_vectors(shear, load), add_scaled(offset, t[station], load)
            station += 1
        axis = load_vector(direction, member)
        axial = force[member] + compute_dot(shear, axis)
        result.min_force[strut] = min(result.min_force[strut], axial)
        result.max_force[strut] = max(result.max_force[strut], axial)
        for end in range(start, start + 2):
            moment = add_scaled(offset, t[end], shear)
            size = length[member] * compute_norm(add_scaled(moment, -compute_dot(moment, axis), axis))
            result.moment[strut] = max(result.moment[strut], size)


class StrutCapacity:
    """What the struts among `threads` can carry. Joint efficiency applies only in tension."""

    def __init__(self, web: Web, threads: Ints, joint_efficiency: Floats) -> None:
        self.strength = web.breaking_force[threads]
        self.tension = joint_efficiency * self.strength
        self.buckling_load = compute_buckling_load(web)[np.cumsum(web.is_strut)[threads] - 1]
        section_modulus = 2 * web.second_moment_of_area / web.diameter
        self.moment = (web.get_material_property("strength") * section_modulus)[threads]

    def compute_utilisation(self, forces: SectionForces) -> Floats:
        """Force over capacity. Bending adds stress, and compression amplifies it."""
        tension, compression = np.maximum(forces.max_force, 0), np.maximum(-forces.min_force, 0)
        axial, buckling = np.maximum(tension, compression) / self.strength, compression / self.buckling_load
        bending = forces.moment / self.moment
        # The root u of axial / u + bending * (1 + c * buckling / u) / (u - buckling) = 1.
        # Without bending, that is max(axial, buckling).
        half_sum = (axial + buckling + bending) / 2
        product = buckling * (axial - UNIFORM_LOAD_COEFFICIENT * bending)
        amplified = half_sum + np.sqrt(np.maximum(half_sum**2 - product, 0))
        return np.asarray(np.maximum(tension / self.tension, amplified))
