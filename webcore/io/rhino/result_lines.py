"""A test's result as lines for Rhino."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from webcore.arrays import Floats
from webcore.errors import InputError
from webcore.io.colors import HIGHLIGHT_COLOR
from webcore.io.load_markers import list_load_markers
from webcore.io.rhino.lines import RhinoLines, build_rhino_lines
from webcore.mechanics.loading.results import CaseResult, LoadResult
from webcore.mechanics.results import FailurePath, State, StrainResult
from webcore.units import get_si_factor
from webcore.web import Web


def build_result_lines(
    web: Web,
    result: StrainResult | LoadResult,
    color: Literal["tension", "failure"] = "tension",
    axis: int = 0,
    state: State | None = None,
    unit: str | None = None,
    layer: str = "Web",
    metrics: Mapping[str, str] | None = None,
) -> list[RhinoLines]:
    """The web as drawn, coloured, and then its deformed shape if there is one.

    A strain test shows one axis, with the tensions of `state`, or else those at the peak force. A load
    test shows each thread's worst tension, and the shape under the case with the lowest safety factor.
    Each layer is coloured by its own tensions.
    """
    failure_path: FailurePath | None
    case = None
    if isinstance(result, StrainResult):
        failure_path = result.axes[axis].tear
        values = {"tension_N": failure_path.peak_tension if state is None else state.tension}
    else:
        failure_path = result.push
        case = min(result.cases, key=lambda case: case.safety_factor)
        state = case.state
        values = {"tension_N": result.worst_tension, "utilisation": result.utilisation}
    if failure_path is not None:
        control_key = "failure_strain" if isinstance(result, StrainResult) else "failure_deflection_m"
        values["failure_order"] = _scatter_to_threads(
            web, failure_path, np.arange(1.0, len(failure_path.broken_threads) + 1)
        )
        values[control_key] = _scatter_to_threads(web, failure_path, failure_path.break_travel)
    elif color == "failure":
        raise InputError("A load test gives an order of failure only when it is pushed to failure.", "colour")
    # Reverse the order, so that the first thread to fail is red.
    color_values = values["tension_N"] if color == "tension" else _reverse_order(values["failure_order"])
    metrics = {"source": "simulation", "coloured_by": color, **(metrics or {})}
    layers = [build_rhino_lines(web, layer, unit=unit, metrics=metrics, color_by=color_values, values=values)]
    if state is not None:
        state_values = {"tension_N": state.tension, "strain": state.strain}
        layers.append(
            build_rhino_lines(
                web,
                f"{layer} deformed",
                unit=unit,
                metrics=metrics,
                color_by=state.tension if color == "tension" else color_values,
                values=state_values,
                positions=state.positions,
                visible_threads=None if case else ~state.broken,
            )
        )
    if case:
        drawn, deformed = (_highlight_changes(result_layer, case) for result_layer in layers)
        return [drawn, _add_sag_and_loads(deformed, case)]
    return layers


def _highlight_changes(layer: RhinoLines, case: CaseResult) -> RhinoLines:
    lines = list(layer.lines)
    for change in case.changes:
        for thread in change.threads.tolist():
            text = lines[thread].text | {"not_as_drawn": change.kind}
            lines[thread] = lines[thread].model_copy(update={"colour": HIGHLIGHT_COLOR, "text": text})
    return layer.model_copy(update={"lines": lines})


def _add_sag_and_loads(layer: RhinoLines, case: CaseResult) -> RhinoLines:
    scale, shapes = get_si_factor(layer.unit), case.shapes
    polylines = {
        thread: (shapes.get_polyline(thread) / scale).tolist()
        for thread in np.flatnonzero(np.diff(shapes.offsets) > 2).tolist()
    }
    text_dots = [
        (marker.label, np.divide(marker.deformed_position, scale).tolist())
        for marker in list_load_markers(case)
    ]
    return layer.model_copy(update={"polylines": polylines, "text_dots": text_dots})


def _scatter_to_threads(web: Web, failure_path: FailurePath, values: Floats) -> Floats:
    thread_values = np.full(len(web.threads), np.nan)
    thread_values[failure_path.broken_threads] = values
    return thread_values


def _reverse_order(order: Floats) -> Floats:
    return np.asarray(np.count_nonzero(~np.isnan(order)) + 1 - order)
