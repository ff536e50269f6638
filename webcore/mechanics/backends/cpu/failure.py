"""The failure loop: quasi-static displacement control with element deletion."""

from typing import Any

import numpy as np

from webcore.arrays import Floats
from webcore.mechanics.backends.cpu.assembly import (
    EVALUATION_OVERHEAD,
    compute_strain_energy,
)
from webcore.mechanics.backends.cpu.lbfgs import REFERENCE_INTERVAL, solve_globally
from webcore.mechanics.backends.cpu.subdomain import build_adjacency, solve_subdomain
from webcore.mechanics.backends.cpu.workspace import THREAD_UPDATES, Subdomain, Workspace
from webcore.mechanics.backends.jit import jit_inline, jit_kernel
from webcore.mechanics.elements import ZERO, compute_force_ratio, float32, has_failed
from webcore.mechanics.model import DiscreteModel
from webcore.mechanics.step_control import (
    BREAKING,
    CONVERGED,
    MIN_EVENT_STRAIN,
    STEPPING,
    STOP_TOLERANCE,
    StepControl,
    accept_step,
    compute_force_increment,
    compute_overshoot_fraction,
    compute_rate_gain,
    compute_refined_tolerance,
    is_step_rejected,
    locate_event,
    needs_refinement,
    predict_failure_step,
    shorten_step,
    update_step_limits,
)

MAX_UNCONVERGED_FRACTION = 0.02
"""The fraction of the free nodes that a global solve leaves to subdomain solves."""


@jit_kernel()
def advance_failure_path(
    model: DiscreteModel,
    workspace: Workspace,
    subdomain: Subdomain,
    control: StepControl,
    states: Any,
    stop: float,
    events: Floats,
    update_budget: int,
) -> int:
    """Advance `states[0]`, a `PATH_STATE`, until the control parameter reaches `stop`, `update_budget`
    thread updates are spent, or `events` is half full, which makes another model reduction worthwhile.

    Fill `events` with (control parameter, force, broken thread or -1), and return their count.
    """
    state, table, event_count, converged = states[0], model.constitutive_table, 0, False
    evaluation_cost = len(model.connectivity) + EVALUATION_OVERHEAD
    max_iterations = max(update_budget // evaluation_cost, 2 * REFERENCE_INTERVAL)
    update_limit = update_budget + workspace.counters[THREAD_UPDATES]
    if state.phase == CONVERGED:
        build_adjacency(model, workspace, subdomain)
    while True:
        if not (converged or _solve_increment(model, workspace, subdomain, state.tolerance, max_iterations)):
            return event_count
        critical_thread, critical_strain = _find_critical_thread(model, workspace)
        table_offset = model.table_offset[critical_thread]
        if state.phase == STEPPING and not _end_step(model, workspace, control, state, critical_thread):
            continue
        if state.phase == BREAKING:
            force = _compute_generalized_force(model, workspace)
            state.released_energy -= (state.force - force) * state.overshoot_fraction * state.step
            state.force = force
            _record_event(model, workspace, state, events[event_count], state.last_broken_thread)
            event_count += 1
        if has_failed(critical_strain):
            if state.phase != BREAKING:
                state.released_energy += compute_strain_energy(model, workspace)
                state.tolerance = max(state.tolerance, control.tolerance)
            overshoot_fraction = compute_overshoot_fraction(
                table,
                table_offset,
                critical_strain,
                workspace.start_strain[critical_thread],
                workspace.end_strain[critical_thread],
            )
            if overshoot_fraction < state.overshoot_fraction or state.phase != BREAKING:
                state.overshoot_fraction = min(overshoot_fraction, state.overshoot_fraction)
                _record_event(model, workspace, state, events[event_count], np.int64(-1))
                event_count += 1
            state.phase, state.last_broken_thread = BREAKING, critical_thread
            converged = _remove_failed_thread(model, workspace, subdomain, critical_thread, state.tolerance)
            if workspace.counters[THREAD_UPDATES] > update_limit or event_count + 3 > len(events):
                return event_count
            continue
        if state.phase == BREAKING:
            state.released_energy -= compute_strain_energy(model, workspace)
        if state.phase != CONVERGED or state.control_parameter == 0:
            state.phase, state.overshoot_fraction = CONVERGED, 0.0
            state.force = _compute_generalized_force(model, workspace)
            _record_event(model, workspace, state, events[event_count], np.int64(-1))
            event_count += 1
            state.reached_stop = state.control_parameter >= stop - STOP_TOLERANCE
            is_over_budget = workspace.counters[THREAD_UPDATES] > update_limit
            if state.reached_stop or is_over_budget or 2 * event_count > len(events):
                return event_count
        state.phase, state.force_ratio = STEPPING, compute_force_ratio(table, table_offset, critical_strain)
        _begin_step(model, workspace, control, state, stop)
        converged = False


@jit_inline()
def _solve_increment(
    model: DiscreteModel, workspace: Workspace, subdomain: Subdomain, tolerance: float, max_iterations: int
) -> bool:
    """Solve globally until few nodes exceed `tolerance`, then on a subdomain around those."""
    max_unconverged_nodes = int(MAX_UNCONVERGED_FRACTION * model.free_count)
    if not solve_globally(model, workspace, tolerance, max_iterations, max_unconverged_nodes):
        return False
    for node in range(model.free_count):
        subdomain.nodes[node] = node
    return solve_subdomain(model, workspace, subdomain, model.free_count, tolerance) or solve_globally(
        model, workspace, tolerance, max_iterations, np.int64(0)
    )


@jit_inline()
def _remove_failed_thread(
    model: DiscreteModel, workspace: Workspace, subdomain: Subdomain, thread: int, tolerance: float
) -> bool:
    """Delete `thread`, and return whether a subdomain solve restored equilibrium."""
    start_node, end_node = model.connectivity[thread, 0], model.connectivity[thread, 1]
    strain = workspace.normalized_strain[thread]
    force_density = (
        model.breaking_force[thread]
        * compute_force_ratio(model.constitutive_table, model.table_offset[thread], strain)
        / (model.rest_length[thread] * (1 + strain * model.breaking_strain[thread]))
    )
    for axis in range(3):
        force = force_density * (model.positions[end_node, axis] - model.positions[start_node, axis])
        workspace.gradient[4 * start_node + axis] += force
        workspace.gradient[4 * end_node + axis] -= force
    model.breaking_force[thread], workspace.max_strain[thread] = 0, 1
    subdomain.nodes[0], subdomain.nodes[1] = start_node, end_node
    return solve_subdomain(model, workspace, subdomain, np.int64(2), tolerance)


@jit_inline()
def _compute_generalized_force(model: DiscreteModel, workspace: Workspace) -> float:
    """Return dW/d(control parameter). The free nodes' terms cancel the residual's first-order error."""
    force, displacement_rate = 0.0, model.displacement_rate.flat
    for index in range(4 * len(model.positions)):
        force += workspace.gradient[index] * displacement_rate[index]
    return max(force, 0.0)


@jit_inline()
def _find_critical_thread(model: DiscreteModel, workspace: Workspace) -> tuple[int, float]:
    """Return the intact thread with the largest normalized strain, and that strain."""
    critical_thread, critical_strain = 0, float32(-np.inf)
    for thread in range(len(model.connectivity)):
        if workspace.normalized_strain[thread] > critical_strain and model.breaking_force[thread] > 0:
            critical_thread, critical_strain = thread, workspace.normalized_strain[thread]
    return critical_thread, critical_strain


@jit_inline()
def _predict_step(model: DiscreteModel, workspace: Workspace, control: StepControl, max_step: float) -> float:
    """Return the step, up to `max_step`, that takes the next thread just past its breaking strain."""
    step, positions, rates = max_step, model.positions, model.displacement_rate
    for thread in range(len(model.connectivity)):
        strain = workspace.normalized_strain[thread]
        if strain > MIN_EVENT_STRAIN and model.breaking_force[thread] > 0:
            start_node, end_node = model.connectivity[thread, 0], model.connectivity[thread, 1]
            strain_rate = 0.0
            for axis in range(3):
                strain_rate += (positions[end_node, axis] - positions[start_node, axis]) * (
                    rates[end_node, axis] - rates[start_node, axis]
                )
            breaking_strain, table_offset = model.breaking_strain[thread], model.table_offset[thread]
            strain_rate /= model.rest_length[thread] ** 2 * (1 + strain * breaking_strain) * breaking_strain
            if strain_rate > 0:
                table = model.constitutive_table
                step = min(step, predict_failure_step(control, table, table_offset, strain, strain_rate))
    return step


@jit_inline()
def _apply_predictor(model: DiscreteModel, workspace: Workspace, step: float) -> None:
    positions, start_positions = model.positions.flat, workspace.start_positions.flat
    displacement_rate = model.displacement_rate.flat
    for index in range(4 * len(model.positions)):
        positions[index] = start_positions[index] + step * displacement_rate[index]


@jit_inline()
def _begin_step(
    model: DiscreteModel, workspace: Workspace, control: StepControl, state: Any, stop: float
) -> None:
    step = _predict_step(model, workspace, control, update_step_limits(control, state))
    state.step = min(max(step, state.min_step), stop - state.control_parameter)
    start_positions, positions = workspace.start_positions.flat, model.positions.flat
    for index in range(4 * len(model.positions)):
        start_positions[index] = positions[index]
    for thread in range(len(model.connectivity)):
        workspace.start_strain[thread] = workspace.normalized_strain[thread]
    _apply_predictor(model, workspace, state.step)


@jit_inline()
def _end_step(
    model: DiscreteModel, workspace: Workspace, control: StepControl, state: Any, critical_thread: int
) -> bool:
    """Accept the step; or return False after shortening it or tightening its tolerance."""
    step, strain = state.step, workspace.normalized_strain
    rate, positions = model.displacement_rate.flat, model.positions.flat
    start_positions = workspace.start_positions.flat
    gain = compute_rate_gain(step, state.min_step, state.previous_min_step)
    for index in range(4 * model.free_count):
        rate[index] += (positions[index] - start_positions[index] - step * rate[index]) * gain
    critical_strain = strain[critical_thread]
    force_increment = compute_force_increment(
        model.constitutive_table, model.table_offset[critical_thread], critical_strain, state.force_ratio
    )
    if is_step_rejected(control, step, state.min_step, critical_strain, force_increment):
        start_strain = workspace.start_strain[critical_thread]
        step = shorten_step(control, step, start_strain, critical_strain, force_increment)
        state.step = max(state.min_step, step)
        _apply_predictor(model, workspace, state.step)
        return False
    force = _compute_generalized_force(model, workspace)
    if needs_refinement(control, state.tolerance, force, state.peak_force, state.last_broken_thread >= 0):
        state.tolerance = compute_refined_tolerance(control, state.force_ratio)
        return False
    for thread in range(len(model.connectivity)):
        workspace.end_strain[thread] = strain[thread]
        workspace.max_strain[thread] = max(workspace.max_strain[thread], strain[thread])
    accept_step(control, state, force, force_increment)
    return True


@jit_inline()
def _record_event(
    model: DiscreteModel, workspace: Workspace, state: Any, event: Floats, broken_thread: int
) -> None:
    control_parameter, force = locate_event(
        state.control_parameter, state.force, state.step, state.force_growth, state.overshoot_fraction
    )
    event[0], event[1], event[2] = control_parameter, force, broken_thread
    if force > state.peak_force:
        state.peak_force = force
        for thread in range(len(model.connectivity)):
            is_intact = model.breaking_force[thread] > 0
            workspace.peak_strain[thread] = workspace.normalized_strain[thread] if is_intact else ZERO
