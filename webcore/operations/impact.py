"""Drops or throws a mass into a web, and reports it."""

import base64
import time
from dataclasses import dataclass

import numpy as np

from webcore.arrays import Floats
from webcore.mechanics.dynamics.results import MAX_ENERGY_ERROR, DropResult, ImpactResponse
from webcore.operations.schemas.impact import (
    DropMetrics,
    ImpactDetails,
    ImpactFrame,
    ImpactHistory,
    ImpactSummary,
)
from webcore.operations.schemas.simulation import Reaction
from webcore.operations.simulation import build_conditions
from webcore.parameters.impact import Impact
from webcore.progress import Progress, ignore_progress
from webcore.web import Web

UNITS = {
    **dict.fromkeys(("peak_deflection", "clearance", "position", "diameter", "impactor_diameter"), "m"),
    **dict.fromkeys(("peak_force", "peak_tension", "peak_reaction"), "N"),
    **dict.fromkeys(("input_energy", "dissipated_energy"), "J"),
    **dict.fromkeys(("safety_factor", "energy_error", "damping"), "1"),
    **dict.fromkeys(("mass", "impactor_mass"), "kg"),
    "peak_deceleration": "m/s2",
    "contact_speed": "m/s",
    "time_step": "s",
}


@dataclass(frozen=True, eq=False)
class ImpactResult:
    web: Web
    result: ImpactResponse
    summary: ImpactSummary

    def compute_details(self) -> ImpactDetails:
        """The envelopes, and the history and frames of the worst drop."""
        web, response = self.web, self.result
        history, frames, reactions = response.worst.history, response.frames, response.reactions
        utilization = np.nan_to_num(frames.tension / response.capacity, nan=-1)
        return ImpactDetails(
            tension=response.tension.tolist(),
            utilisation=response.utilization.tolist(),
            reactions=[
                Reaction(node=node, position=web.nodes[node].tolist(), force=reactions[node].tolist())
                for node in np.flatnonzero(web.anchors & (web.degree > 0)).tolist()
            ],
            history=ImpactHistory(
                time=history.time.tolist(),
                deflection=history.deflection.tolist(),
                force=history.force.tolist(),
            ),
            origin=frames.origin.tolist(),
            offsets=frames.offsets.tolist(),
            frames=[
                ImpactFrame(
                    time=history.time[sample],
                    deflection=history.deflection[sample],
                    force=history.force[sample],
                    impactor_position=frames.impactor_positions[index].tolist(),
                    vertices=_encode_array(frames.vertices[index]),
                    utilisation=_encode_array(utilization[index]),
                )
                for index, sample in enumerate(frames.samples)
            ],
            peak_frame=frames.peak_index,
        )


def simulate_impact(
    web: Web, impact: Impact, *, progress: Progress = ignore_progress, worker_count: int = 1
) -> ImpactResult:
    """Simulate `impact` at its point `at`, or else at a spread of points on `worker_count` threads."""
    from webcore.mechanics.impact import compile_impact_solver, run_impact

    compile_impact_solver(progress)
    start_time = time.perf_counter()
    response = run_impact(web, impact, progress, worker_count)
    return ImpactResult(
        web, response, _build_summary(web, impact, response, time.perf_counter() - start_time)
    )


def _build_summary(web: Web, impact: Impact, response: ImpactResponse, seconds: float) -> ImpactSummary:
    drops, worst = response.drops, response.worst
    energy_error = max(drop.energy_error for drop in drops)
    return ImpactSummary(
        **dict(build_conditions(web)),
        caught=response.caught,
        outcome="not_as_drawn" if response.changes else worst.outcome,
        safety_factor=response.safety_factor,
        position=worst.position.tolist(),
        governing_thread=int(response.utilization.argmax()),
        peak_deflection=max(drop.peak_deflection for drop in drops),
        clearance=response.clearance,
        peak_force=response.peak_force,
        peak_deceleration=response.peak_force / impact.mass,
        peak_tension=response.tension.max(),
        peak_reaction=np.linalg.norm(response.reactions, axis=1).max(),
        broken_thread_count=len(worst.broken_threads),
        broken_threads=worst.broken_threads.tolist(),
        input_energy=worst.history.input_energy.max(),
        dissipated_energy=worst.losses,
        energy_error=energy_error,
        drops=tuple(_measure_position(runs, response.capacity) for runs in response.group_by_position()),
        impactor_mass=impact.mass,
        impactor_diameter=impact.impactor_diameter,
        contact_speed=impact.contact_speed,
        damping=impact.damping,
        air_drag=impact.air_drag,
        joint_efficiency=impact.joint_efficiency,
        accuracy=impact.accuracy,
        segment_count=worst.segment_count,
        time_step=worst.time_step,
        step_count=sum(drop.step_count for drop in drops),
        units=UNITS,
        notes=_build_notes(response, energy_error),
        seconds=seconds,
    )


def _measure_position(runs: list[DropResult], capacity: Floats) -> DropMetrics:
    return DropMetrics(
        position=runs[0].position.tolist(),
        outcome=max((run.outcome for run in runs), key=lambda outcome: outcome != "caught"),
        peak_deflection=max(run.peak_deflection for run in runs),
        peak_force=max(run.peak_force for run in runs),
        utilisation=max((run.tension / capacity).max() for run in runs),
        broken_thread_count=max(len(run.broken_threads) for run in runs),
    )


def _build_notes(response: ImpactResponse, energy_error: float) -> tuple[str, ...]:
    notes = [change.description for change in response.changes]
    if response.caught and (broken_count := len(response.worst.broken_threads)):
        notes.append(f"The web catches the impactor, but is damaged: {broken_count} of its threads break.")
    if response.worst.outcome != "caught" and response.worst.is_stopped:
        notes.append(
            "The first impact stops the impactor, but it does not come to rest on the web afterwards."
        )
    if (position_count := len(response.group_by_position())) > 1:
        notes.append(
            f"Each peak is the largest of {position_count} drops. "
            "A thread or anchor away from them takes more when it is hit directly."
        )
    if energy_error > MAX_ENERGY_ERROR:
        notes.append(f"The energy balance is off by {energy_error:.1%}. Check with the accuracy 'converged'.")
    if response.unattached.any():
        notes.append(f"{response.unattached.sum()} threads that no anchor holds are left out.")
    return tuple(notes)


def _encode_array(array: np.ndarray) -> str:
    return base64.b64encode(array.astype("<f4").tobytes()).decode()
