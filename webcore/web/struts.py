"""Struts: the guard of operations that cannot model them, straight runs, and compressive capacity."""

from typing import NamedTuple

import numpy as np

from webcore.arrays import Floats, Ints, Mask
from webcore.errors import InputError
from webcore.geometry.straight_runs import label_straight_runs
from webcore.materials import Material
from webcore.web.web import Web

NAMED_THREAD_COUNT = 5


class StrutMembers(NamedTuple):
    """Rigid bars. Collinear struts that meet where no other thread or anchor does are one member."""

    threads: Ints
    """(strut_count,): the struts' thread indices, ascending."""
    member: Ints
    """(strut_count,): the member of each strut."""
    parameters: Floats
    """(strut_count, 2): where each strut's nodes lie on its member, from 0 to 1."""
    connectivity: Ints
    """(member_count, 2): the end nodes of each member."""


def require_no_struts(web: Web, operation: str) -> None:
    """Raise `InputError` if `web` has struts. `operation` starts the message, such as "The stretch test"."""
    if web.has_struts:
        raise InputError(
            f"{operation} does not support struts, and this web has "
            f"{format_threads(web, np.flatnonzero(web.is_strut), 'strut')}.",
            "struts",
        )


def format_threads(web: Web, threads: Ints, noun: str = "thread") -> str:
    """The first few of `threads` by index and curve name, such as "threads 3, 7 'Mast' and 2 more"."""
    labels = []
    for thread in threads[:NAMED_THREAD_COUNT].tolist():
        name = web.curve_names[web.curve[thread]] if web.curve_names else ""
        labels.append(f"{thread} '{name}'" if name else str(thread))
    rest = f" and {len(threads) - len(labels)} more" if len(threads) > len(labels) else ""
    return f"{noun}{'s' * (len(threads) > 1)} {', '.join(labels)}{rest}"


def find_strut_members(web: Web, included: Mask | None = None) -> StrutMembers:
    """The members that the struts among the `included` threads form."""
    threads = np.flatnonzero(web.is_strut if included is None else web.is_strut & included)
    member, connectivity = label_straight_runs(
        web.nodes, web.threads[threads], (web.degree == 2) & ~web.anchors
    )
    ends = web.nodes[connectivity[member]]
    chord, offsets = ends[:, 1] - ends[:, 0], web.nodes[web.threads[threads]] - ends[:, :1]
    parameters = np.einsum("ijk,ik->ij", offsets, chord) / np.einsum("ij,ij->i", chord, chord)[:, None]
    return StrutMembers(threads, member, parameters, connectivity)


def find_continuous_nodes(web: Web) -> Mask:
    """The free nodes with no pin between two collinear struts: they are one curve, or alone there."""
    connectivity, curves = web.threads[web.is_strut], web.curve[web.is_strut, None]
    node_curves, is_one_curve = np.zeros(len(web.nodes), np.int64), np.ones(len(web.nodes), dtype=bool)
    node_curves[connectivity] = curves
    is_one_curve[connectivity[node_curves[connectivity] != curves]] = False
    is_continuous = np.zeros(len(web.nodes), dtype=bool)
    # A member stays whole even if the longer run that it lies in is not straight.
    for may_continue in (web.degree == 2, is_one_curve | (web.degree == 2)):
        run_ends = label_straight_runs(web.nodes, connectivity, may_continue & ~web.anchors)[1]
        is_inner = np.zeros_like(is_continuous)
        is_inner[connectivity], is_inner[run_ends] = True, False
        is_continuous |= is_inner
    return is_continuous


def compute_buckling_length(web: Web) -> Floats:
    """(strut_count,), m: the length between pins. Cables along that length do not count as bracing."""
    threads, run = np.flatnonzero(web.is_strut), _label_pinned_runs(web)
    return np.asarray(np.bincount(run, np.maximum(web.chord, web.rest_length)[threads])[run], np.float64)


def compute_buckling_load(web: Web) -> Floats:
    """(strut_count,), N: Euler's load for pinned ends, with the tangent modulus at that load.

    All struts between two pins get the load of its weakest section.
    """
    threads = np.flatnonzero(web.is_strut)
    area, load = web.area[threads], np.empty(len(threads))
    critical_strain = np.pi**2 * web.second_moment_of_area[threads] / area / compute_buckling_length(web) ** 2
    for index in np.unique(web.material[threads]):
        selection = web.material[threads] == index
        load[selection] = _compute_buckling_stress(web.materials[index], critical_strain[selection])
    run, min_load = _label_pinned_runs(web), np.full(len(threads), np.inf)
    np.minimum.at(min_load, run, load * area)
    return min_load[run]


def _label_pinned_runs(web: Web) -> Ints:
    return label_straight_runs(web.nodes, web.threads[web.is_strut], find_continuous_nodes(web))[0]


def _compute_buckling_stress(material: Material, critical_strain: Floats) -> Floats:
    """The least stress that reaches `critical_strain` times the slope of the curve at that stress."""
    stress = np.array(material.stress)
    candidates = np.maximum(
        np.outer(critical_strain, np.diff(stress) / np.diff(material.strain)), stress[:-1]
    )
    return np.asarray(np.where(candidates <= np.append(stress[1:-1], np.inf), candidates, np.inf).min(axis=1))
