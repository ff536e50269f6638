"""Summarizes the result of a load test."""

from dataclasses import asdict
from typing import Any

import numpy as np

from webcore.mechanics.loading.results import CaseResult, LoadResult, ThreadPoint
from webcore.operations.schemas.simulation import CaseMetrics, LoadPoint, LoadSummary, Verdict
from webcore.parameters.simulation import Simulation
from webcore.web import Web

UNITS = {
    **dict.fromkeys(("load", "applied_load", "self_weight", "first_break_load", "breaking_load"), "N"),
    **dict.fromkeys(("greatest_tension", "greatest_compression", "greatest_reaction"), "N"),
    **dict.fromkeys(("sag", "first_break_deflection", "position", "diameter"), "m"),
    **dict.fromkeys(("first_break_energy", "energy"), "J"),
    **dict.fromkeys(("safety_factor", "stability_factor"), "1"),
    "mass": "kg",
}


def build_load_summary(
    web: Web, simulation: Simulation, result: LoadResult, common_fields: dict[str, Any]
) -> LoadSummary:
    from webcore.mechanics.loading.loads import Loads

    self_weight = float(Loads.from_weight(web, ~result.unattached & simulation.self_weight).weight.sum())
    cases = tuple(_build_case_metrics(case) for case in result.cases)
    governing_index = int(np.argmin([case.safety_factor for case in result.cases]))
    first_break = result.first_break
    return LoadSummary(
        verdict=cases[governing_index].verdict,
        changed_threads=tuple(
            dict.fromkeys(thread for change in result.changes for thread in change.threads.tolist())
        ),
        sag=result.sag,
        safety_factor=cases[governing_index].safety_factor,
        joint_efficiency=result.joint_efficiency,
        max_joint_efficiency=result.thread_joint_efficiency.max(),
        self_weight=self_weight,
        greatest_tension=max(case.greatest_tension for case in cases),
        greatest_compression=max(case.greatest_compression or 0.0 for case in cases)
        if result.cases[0].struts
        else None,
        greatest_reaction=max(case.greatest_reaction for case in cases),
        governing_case=governing_index,
        first_break_load=first_break.load if first_break else None,
        first_break_energy=first_break.energy if first_break else None,
        first_break_deflection=first_break.deflection if first_break else None,
        first_break_load_position=_to_load_point(first_break.least_load_point) if first_break else None,
        push_position=_to_load_point(first_break.load_point) if first_break else None,
        breaking_load=result.push.peak_force if result.push else None,
        energy=result.push.energy if result.push else None,
        cases=cases,
        units=UNITS,
        notes=_build_notes(result),
        **common_fields,
    )


def _build_case_metrics(case: CaseResult) -> CaseMetrics:
    factor, position, struts = case.safety_factor, case.governing_position, case.struts
    return CaseMetrics(
        name=case.name,
        load=float(np.linalg.norm(case.resultant)),
        applied_load=float(np.linalg.norm(np.add(case.resultant, (0, 0, case.self_weight)))),
        self_weight=case.self_weight,
        slack_thread_count=int(case.is_slack.sum()),
        sag=case.sag,
        verdict=_select_verdict(case),
        safety_factor=factor if np.isfinite(factor) else None,
        stability_factor=case.stability_factor if np.isfinite(case.stability_factor) else None,
        greatest_tension=max(case.worst_tension.max(), struts.max_force.max() if struts else 0.0, 0.0),
        greatest_compression=max(-struts.min_force.min(), 0.0) if struts else None,
        greatest_reaction=case.greatest_reaction,
        load_points=tuple(LoadPoint(**asdict(point)) for point in case.load_points),
        governing_thread=int(case.utilisation.argmax()),
        governing_position=_to_load_point(position),
    )


def _select_verdict(case: CaseResult) -> Verdict:
    if case.changes:
        return "unstable" if case.changes[0].kind == "unstable" else "not_as_drawn"
    return "overloaded" if case.safety_factor < 1 else "within_capacity"


def _to_load_point(point: ThreadPoint | None) -> LoadPoint | None:
    return LoadPoint(**asdict(point)) if point else None


def _build_notes(result: LoadResult) -> tuple[str, ...]:
    notes = [*(change.description for change in result.changes), *result.notes]
    if overloaded_count := np.count_nonzero(result.utilisation > 1):
        notes.append(
            f"The web fails: {overloaded_count} threads are overloaded. Sag and forces are as if none broke."
        )
    if result.unattached.any():
        notes.append(f"{result.unattached.sum()} threads that no anchor holds are left out.")
    return tuple(notes)
