"""The state machine of the failure loop, which one CUDA thread runs after each equilibrium solve."""

from typing import Any

from webcore.arrays import Float32Array
from webcore.mechanics.backends.gpu.layout import COMPLETE, DISCONNECTED, Batch
from webcore.mechanics.elements import compute_force_ratio, has_failed
from webcore.mechanics.step_control import (
    BREAKING,
    CONVERGED,
    STEPPING,
    STOP_TOLERANCE,
    accept_step,
    compute_force_increment,
    compute_overshoot_fraction,
    compute_refined_tolerance,
    is_step_rejected,
    locate_event,
    needs_refinement,
    shorten_step,
    update_step_limits,
)

ACCEPT_STEP, RECORD_PEAK, REMOVE_ELEMENT, BEGIN_STEP, APPLY_PREDICTOR = 1, 2, 4, 8, 16
"""Flags for what the block must do next."""
MAX_EVENTS_PER_SOLVE = 2

type Observation = tuple[Any, float, float, float, float]
"""At equilibrium: the critical element (-1 if none is intact), its normalized strain, the generalized force,
the strain energy, and the step that takes the next element just past its breaking strain."""


def advance_state(batch: Batch, table: Float32Array, problem_index: int, observation: Observation) -> int:
    """Update the problem's state and events, and return the flags."""
    problem, state = batch.problems[problem_index], batch.states[problem_index]
    control = batch.controls[problem_index]
    critical_element, critical_strain, force, strain_energy, failure_step = observation
    index = problem.first_row + max(critical_element, 0)
    table_offset, flags = batch.table_offset[index], 0
    start_strain, end_strain = batch.start_strain[index], batch.end_strain[index]
    if state.phase == STEPPING:
        increment = compute_force_increment(table, table_offset, critical_strain, state.force_ratio)
        if is_step_rejected(control, state.step, state.min_step, critical_strain, increment):
            step = shorten_step(control, state.step, start_strain, critical_strain, increment)
            state.step = max(state.min_step, step)
            return APPLY_PREDICTOR
        if needs_refinement(control, state.tolerance, force, state.peak_force, state.last_broken_thread >= 0):
            state.tolerance = compute_refined_tolerance(control, state.force_ratio)
            return 0
        accept_step(control, state, force, increment)
        flags, end_strain = ACCEPT_STEP, critical_strain
    if state.phase == BREAKING:
        state.released_energy -= (state.force - force) * state.overshoot_fraction * state.step
        state.force = force
        flags |= _record_event(batch, problem, state, state.last_broken_thread)
    if has_failed(critical_strain):
        if state.phase != BREAKING:
            state.released_energy += strain_energy
            state.tolerance = max(state.tolerance, control.tolerance)
        overshoot = compute_overshoot_fraction(table, table_offset, critical_strain, start_strain, end_strain)
        if overshoot < state.overshoot_fraction or state.phase != BREAKING:
            state.overshoot_fraction = min(overshoot, state.overshoot_fraction)
            flags |= _record_event(batch, problem, state, -1)
        state.phase, state.last_broken_thread = BREAKING, critical_element
        return flags | REMOVE_ELEMENT
    if state.phase == BREAKING:
        state.released_energy -= strain_energy
    state.phase, state.overshoot_fraction, state.force = CONVERGED, 0.0, force
    flags |= _record_event(batch, problem, state, -1)
    if state.control_parameter >= problem.last_stop - STOP_TOLERANCE:
        problem.status = COMPLETE
        return flags
    if critical_element < 0:
        problem.status = DISCONNECTED
        return flags
    is_past_first_stop = state.control_parameter >= problem.first_stop - STOP_TOLERANCE
    stop = problem.last_stop if is_past_first_stop else problem.first_stop
    state.phase, state.force_ratio = STEPPING, compute_force_ratio(table, table_offset, critical_strain)
    step = min(update_step_limits(control, state), failure_step)
    state.step = min(max(step, state.min_step), stop - state.control_parameter)
    return flags | BEGIN_STEP | APPLY_PREDICTOR


def _record_event(batch: Batch, problem: Any, state: Any, broken_element: int) -> int:
    """Return RECORD_PEAK if the event is a new peak."""
    control_parameter, force = locate_event(
        state.control_parameter, state.force, state.step, state.force_growth, state.overshoot_fraction
    )
    row = problem.first_row + problem.event_count
    batch.events[row, 0], batch.events[row, 1], batch.events[row, 2] = (
        control_parameter,
        force,
        broken_element,
    )
    problem.event_count += 1
    problem.evaluation_count = 0
    is_peak = force > state.peak_force
    state.peak_force = max(state.peak_force, force)
    return RECORD_PEAK if is_peak else 0
