"""The per-thread and per-node results of a simulation."""

import math

import numpy as np

from webcore.arrays import Floats
from webcore.errors import InputError
from webcore.io.load_markers import list_load_markers
from webcore.mechanics.loading.results import CaseResult, LoadResult
from webcore.mechanics.node_stress import compute_node_stress
from webcore.mechanics.results import FailurePath, State, StrainResult
from webcore.mechanics.strain_test import state_at
from webcore.operations.schemas.simulation import (
    Curve,
    InspectionResult,
    Reaction,
    SimulationDetails,
    Snapshot,
    StrutCheck,
    WeakPoint,
)
from webcore.parameters.base import Vector
from webcore.parameters.simulation import Inspection
from webcore.progress import Progress
from webcore.web import Web
from webcore.web.struts import compute_buckling_length

WEAK_POINT_COUNT = 20


def build_details(web: Web, result: StrainResult | LoadResult, progress: Progress) -> SimulationDetails:
    if isinstance(result, LoadResult):
        curves = [_build_curve("push", result.push, None)] if result.push else []
        snapshots = [_build_case_snapshot(web, case) for case in result.cases]
        positions = np.array([case.envelope.tension_load_positions for case in result.cases])
        load_positions = positions[result.worst_case, np.arange(len(web.threads))]
        tension, worst_case, struts = result.worst_tension, result.worst_case, list_strut_checks(web, result)
        capacities, utilization = [case.safety_factor for case in result.cases], result.utilisation
    else:
        curves = [_build_curve(axis.name, axis.tear, axis.stress) for axis in result.axes]
        snapshots = [
            _build_snapshot(
                web, axis.name, state_at(web, result, axis_index, axis.tear.travel_at_peak, progress)
            )
            for axis_index, axis in enumerate(result.axes)
        ]
        tensions = np.array([axis.tear.peak_tension for axis in result.axes])
        tension, worst_case, struts = tensions.max(axis=0), tensions.argmax(axis=0), []
        load_positions = np.full((len(web.threads), 3), np.nan)
        capacities, utilization = [axis.strength for axis in result.axes], tension / web.breaking_force
    return SimulationDetails(
        curves=curves,
        snapshots=snapshots,
        worst_snapshot=int(np.argmin(capacities)),
        tension=tension.tolist(),
        utilisation=utilization.tolist(),
        worst_case=worst_case.tolist(),
        load_position=[_to_optional_vector(position) for position in load_positions.tolist()],
        curve_tension=_compute_max_by_curve(web, tension),
        curve_utilisation=_compute_max_by_curve(web, utilization),
        struts=struts,
    )


def list_strut_checks(web: Web, result: LoadResult) -> list[StrutCheck]:
    cases = [case.struts for case in result.cases if case.struts]
    if not cases:
        return []
    threads = cases[0].threads
    columns = {
        "thread": threads,
        "min_force": np.min([case.min_force for case in cases], axis=0),
        "max_force": np.max([case.max_force for case in cases], axis=0),
        "moment": np.max([case.moment for case in cases], axis=0),
        "buckling_length": compute_buckling_length(web)[~result.unattached[web.is_strut]],
        "buckling_load": cases[0].buckling_load,
        "compression_capacity": cases[0].compression_capacity,
        "utilisation": result.utilisation[threads],
    }
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [StrutCheck(**dict(zip(columns, row, strict=True))) for row in rows]


def build_inspection(
    web: Web, result: StrainResult, inspection: Inspection, progress: Progress
) -> InspectionResult:
    axis_names = [axis.name for axis in result.axes]
    if inspection.axis not in (None, *axis_names):
        raise InputError(f"This web is tested along {', '.join(axis_names)}, not {inspection.axis}.", "axis")
    axis_index = axis_names.index(inspection.axis or axis_names[0])
    axis, path = result.axes[axis_index], result.axes[axis_index].tear
    strain = path.travel_at_peak if inspection.strain is None else inspection.strain
    if strain > web.strain_limit:
        raise InputError(f"The test ends at a strain of {web.strain_limit:.4g}.", "strain")
    # Interpolate just below `strain`, which excludes the force drop of a break at `strain`.
    preceding_strain = np.nextafter(strain, 0)
    return InspectionResult(
        **dict(_build_snapshot(web, axis.name, state_at(web, result, axis_index, strain, progress))),
        strain=strain,
        force=float(np.interp(preceding_strain, path.travel, path.force)),
        stress=float(np.interp(preceding_strain, path.travel, axis.stress)),
        stress_unit=web.box.strength_unit,
        threads=web.threads.tolist(),
        broken=path.broken_threads[path.break_travel < strain].tolist(),
        curve=_build_curve(axis.name, path, axis.stress),
    )


def _build_curve(name: str, path: FailurePath, stress: Floats | None) -> Curve:
    return Curve(
        name=name,
        travel=path.travel.tolist(),
        force=path.force.tolist(),
        stress=None if stress is None else stress.tolist(),
        broken_threads=path.broken_threads.tolist(),
        break_travel=path.break_travel.tolist(),
    )


def _build_snapshot(web: Web, name: str, state: State) -> Snapshot:
    stress, is_supported = compute_node_stress(web, state), np.count_nonzero(state.reactions, axis=1) > 0
    ranked_nodes = np.argsort(-stress * ~is_supported, kind="stable")[:WEAK_POINT_COUNT].tolist()
    return Snapshot(
        name=name,
        positions=state.positions.tolist(),
        tension=state.tension.tolist(),
        reactions=[
            Reaction(node=node, position=web.nodes[node].tolist(), force=state.reactions[node].tolist())
            for node in np.flatnonzero(is_supported).tolist()
        ],
        node_stress=stress.tolist(),
        weak_points=[
            WeakPoint(node=node, position=web.nodes[node].tolist(), stress=stress[node])
            for node in ranked_nodes
            if stress[node] > 0 and not is_supported[node]
        ],
    )


def _build_case_snapshot(web: Web, case: CaseResult) -> Snapshot:
    """The governing state, with each anchor at its own worst position of the moving load."""
    envelope, shapes = case.envelope, case.shapes
    reactions = [
        Reaction(
            node=node,
            position=web.nodes[node].tolist(),
            force=envelope.reactions[node].tolist(),
            load_position=_to_optional_vector(envelope.reaction_load_positions[node].tolist()),
        )
        for node in np.flatnonzero(envelope.reactions.any(axis=1)).tolist()
    ]
    vertices, offsets = list(map(tuple, shapes.vertices.tolist())), shapes.offsets.tolist()
    bent_threads = np.flatnonzero(np.diff(shapes.offsets) > 2).tolist()
    polylines = {thread: vertices[offsets[thread] : offsets[thread + 1]] for thread in bent_threads}
    markers = [marker.deformed_position for marker in list_load_markers(case)]
    return _build_snapshot(web, case.name, case.state).model_copy(
        update={
            "reactions": reactions,
            "polylines": polylines,
            "load_markers": markers,
            "min_force": case.min_force.tolist(),
            "max_force": case.max_force.tolist(),
            "slack_threads": np.flatnonzero(case.is_slack).tolist(),
        }
    )


def _to_optional_vector(coordinates: list[float]) -> Vector | None:
    x, y, z = coordinates
    return None if math.isnan(x) else (x, y, z)


def _compute_max_by_curve(web: Web, values: Floats) -> list[float]:
    """The value of greatest magnitude on each curve."""
    maxima, minima = np.zeros((2, max(int(web.curve.max()) + 1, len(web.curve_names))))
    np.maximum.at(maxima, web.curve, values)
    np.minimum.at(minima, web.curve, values)
    return list(np.where(maxima >= -minima, maxima, minima).tolist())
