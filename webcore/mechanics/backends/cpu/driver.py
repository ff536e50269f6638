"""Runs the failure loop in bounded kernel calls.

All array work between the calls is compiled too. NumPy releases and reacquires the GIL in most operations,
which serializes concurrent workers.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from webcore.arrays import Floats, Ints
from webcore.errors import ConvergenceError
from webcore.mechanics.backends.cpu.failure import advance_failure_path
from webcore.mechanics.backends.cpu.lbfgs import THREAD_UPDATES_PER_CALL
from webcore.mechanics.backends.cpu.workspace import EVALUATIONS, allocate_subdomain, allocate_workspace
from webcore.mechanics.backends.jit import jit_kernel
from webcore.mechanics.problem import FailureProblem, PathRecord
from webcore.mechanics.reduction import reduce_model
from webcore.mechanics.step_control import CONVERGED, MAX_EVALUATIONS, create_states

MIN_EVENT_CAPACITY = 96


class _ThreadHistory(NamedTuple):
    source_thread: Ints
    """The web's index of each thread of the current model."""
    index_map: Ints
    """Like the next two, per thread of the web: its index in the current model, or -1."""
    max_strain: Floats
    peak_strain: Floats


def trace_path(problem: FailureProblem, report_progress: Callable[[float], None]) -> PathRecord:
    """`report_progress` receives the control parameter after each kernel call."""
    control = problem.control
    model = problem.mapping.build_model(displacement_rate=problem.displacement_rate)
    workspace = allocate_workspace(model)
    subdomain = allocate_subdomain(model, workspace)
    states = create_states([control])
    state, thread_count = states[0], len(model.connectivity)
    history = _ThreadHistory(np.arange(thread_count), np.arange(thread_count), *np.zeros((2, thread_count)))
    chunks = [np.empty((0, 3))]
    remaining_stops, last_event_evaluation = list(problem.stops), 0
    while remaining_stops:
        if state["phase"] == CONVERGED:
            model, retained, reduction_map = reduce_model(model)
            if not len(retained):
                break
            _renumber_threads(history, retained, reduction_map)
        previous_peak = state["peak_force"]
        events = np.empty((MIN_EVENT_CAPACITY + len(model.connectivity) // 8, 3))
        event_count = advance_failure_path(
            model, workspace, subdomain, control, states, remaining_stops[0], events, THREAD_UPDATES_PER_CALL
        )
        chunks.append(events[:event_count])
        is_new_peak = state["peak_force"] > previous_peak
        _update_history(history, chunks[-1], workspace.max_strain, workspace.peak_strain, is_new_peak)
        if event_count:
            last_event_evaluation = workspace.counters[EVALUATIONS]
        elif workspace.counters[EVALUATIONS] - last_event_evaluation > MAX_EVALUATIONS:
            raise ConvergenceError.from_iteration_count(MAX_EVALUATIONS)
        if state["reached_stop"]:
            state["reached_stop"] = False
            remaining_stops.pop(0)
        report_progress(state["control_parameter"])
    released_energy, is_complete = float(state["released_energy"]), not remaining_stops
    return PathRecord(
        np.concatenate(chunks), history.max_strain, history.peak_strain, released_energy, is_complete
    )


@jit_kernel()
def _renumber_threads(history: _ThreadHistory, retained: Ints, reduction_map: Ints) -> None:
    for thread in range(len(retained)):
        history.source_thread[thread] = history.source_thread[retained[thread]]
    for thread in range(len(history.index_map)):
        if history.index_map[thread] >= 0:
            history.index_map[thread] = reduction_map[history.index_map[thread]]


@jit_kernel()
def _update_history(
    history: _ThreadHistory, events: Floats, max_strain: Floats, peak_strain: Floats, is_new_peak: bool
) -> None:
    """Convert one kernel call's output to the web's numbering, and reset its `max_strain`."""
    for event in range(len(events)):
        if events[event, 2] >= 0:
            events[event, 2] = history.source_thread[int(events[event, 2])]
    for thread in range(len(history.index_map)):
        index = history.index_map[thread]
        if index >= 0:
            history.max_strain[thread] = max(history.max_strain[thread], max_strain[index])
        if is_new_peak:
            history.peak_strain[thread] = peak_strain[index] if index >= 0 else 0.0
    for index in range(len(max_strain)):
        max_strain[index] = 0
