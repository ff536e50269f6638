"""The three components."""

import itertools
import math
from operator import itemgetter
from typing import Any, get_args

import numpy as np

from server.endpoints import RequestContext
from server.fields import check_model_name
from server.hops.component import Component, DocumentContext, Port
from server.hops.drawing import BASIS, WEB_INPUTS, count_curves, format_basis, import_drawing
from webcore import __version__
from webcore.errors import InputError
from webcore.operations import generation, prediction, simulation
from webcore.operations.schemas.simulation import LoadSummary, Snapshot
from webcore.parameters.base import Vector
from webcore.parameters.generation import Family, Generation
from webcore.parameters.prediction import Prediction
from webcore.parameters.simulation import LoadCase, PointLoad, Simulation
from webcore.units import get_si_factor
from webcore.web import Web

Values = dict[str, Any]

_VERSION = Port(
    "Version",
    "V",
    "Text",
    "Hops caches results permanently. Change this after updating Webcore",
    default=__version__,
)
_METRICS = (
    Port("Strength", "S", "Number", "Peak stress: Pa, or N/m for a flat web"),
    Port("Toughness", "T", "Number", "Area under the curve: J/m3, or J/m2 for a flat web"),
    Port("Ductility", "D", "Number", "Twice the toughness over the strength"),
    Port("Mass", "M", "Number", "kg"),
)
_UNITS = Port("Units", "U", "Text", "The unit of each metric")
_SOURCE = Port("Source", "Src", "Text", "model or simulation")


def _solve_predict(context: RequestContext, document: DocumentContext, inputs: Values) -> Values:
    check_model_name(inputs["model"])
    import_result = import_drawing(document, inputs)
    options = Prediction(model=inputs["model"])
    (prediction_result,) = prediction.predict(
        [import_result.web], options, context.progress, context.worker_count
    )
    document.warnings.extend(prediction_result.notes)
    return dict(
        prediction_result,
        units=_format_units(prediction_result.units),
        basis=format_basis(import_result.info),
    )


def _solve_simulate(context: RequestContext, document: DocumentContext, inputs: Values) -> Values:
    meters_per_unit = get_si_factor(document.unit)
    options = Simulation(
        test=inputs["test"].strip().lower(), cases=_build_load_cases(inputs, meters_per_unit)
    )
    if options.cases and options.test != "load":
        raise InputError(f"The {options.test} test takes no loads. Set Test to load.", "Test")
    import_result = import_drawing(document, inputs)
    simulation_result = simulation.simulate(
        import_result.web, options, context.progress, context.worker_count
    )
    summary, details = simulation_result.summary, simulation_result.compute_details(context.progress)
    document.warnings.extend(summary.notes)
    # Cleaning can remove all threads of the last curves; pad to one value per input curve.
    padding = [0.0] * (len(inputs["curves"]) - len(details.curve_tension))
    outputs = dict(
        summary,
        tension=details.curve_tension + padding,
        utilisation=details.curve_utilisation + padding,
        units=_format_units(summary.units),
        basis=f"{summary.test} test; {format_basis(import_result.info)}",
    )
    if isinstance(summary, LoadSummary):
        outputs.update(
            sag=summary.sag / meters_per_unit, units=_format_units(summary.units | {"sag": document.unit})
        )
        segments = _list_segments(import_result.web, details.snapshots[details.worst_snapshot])
        outputs["shape"] = np.divide(segments, meters_per_unit).tolist()
        outputs["changed_threads"] = (
            import_result.web.nodes[import_result.web.threads[list(summary.changed_threads)]]
            / meters_per_unit
        ).tolist()
    return outputs


def _list_segments(web: Web, snapshot: Snapshot) -> list[tuple[Vector, Vector]]:
    polylines = (
        snapshot.polylines.get(thread) or [snapshot.positions[node] for node in nodes]
        for thread, nodes in enumerate(web.threads.tolist())
    )
    return [segment for polyline in polylines for segment in itertools.pairwise(polyline)]


def _build_load_cases(inputs: Values, meters_per_unit: float) -> tuple[LoadCase, ...]:
    points, forces = inputs["load_points"], inputs["loads"]
    if len(forces) not in (len(points), min(len(points), 1)):
        raise InputError("Give load points, and one load for them all or one for each.", "Loads")
    loads = tuple(
        PointLoad(
            at=(meters_per_unit * x, meters_per_unit * y, meters_per_unit * z),
            force=math.hypot(*force),
            direction=force,
        )
        for (x, y, z), force in zip(points, itertools.cycle(forces), strict=False)
    )
    return (LoadCase(points=loads),) if loads else ()


def _solve_generate(context: RequestContext, document: DocumentContext, inputs: Values) -> Values:
    meters_per_unit = get_si_factor(document.unit)
    size = {} if inputs["size"] is None else {"size": inputs["size"] * meters_per_unit}
    family = inputs["family"].strip().lower()
    web = generation.generate(
        Generation(family=family, threads=inputs["threads"], seed=inputs["seed"], **size)
    )
    nodes = web.nodes / meters_per_unit
    return {"lines": nodes[web.threads].tolist(), "anchors": nodes[web.anchors].tolist()}


def _format_units(units: dict[str, str]) -> str:
    return ", ".join(
        f"{name} {units[name]}" for name in ("strength", "toughness", "mass", "sag") if name in units
    )


_DEFAULT_GENERATION = Generation()

COMPONENTS = {
    "predict": Component(
        "Estimate a web's strength and toughness under the stretch test",
        (
            *WEB_INPUTS,
            Port("Model", "N", "Text", "default, gcn, pna or perceiver", default="default"),
            _VERSION,
        ),
        (*_METRICS, _UNITS, _SOURCE, BASIS),
        _solve_predict,
        count_curves,
    ),
    "simulate": Component(
        "Test a web in the simulator",
        (
            *WEB_INPUTS,
            Port("Test", "T", "Text", "stretch, grip, shear or load", default="stretch"),
            Port(
                "Load Points",
                "P",
                "Point",
                "Load test: each load acts on the nearest point of a thread",
                is_list=True,
            ),
            Port("Loads", "F", "Vector", "Load test: one force in N, or one a point", is_list=True),
            _VERSION,
            Port("Elements", "E", "Text", "Load test: cable or strut, one or one a curve", is_list=True),
            Port(
                "Wall Thickness", "W", "Number", "Of tubular struts, in model units. 0 is solid", is_list=True
            ),
        ),
        (
            *_METRICS,
            Port("Sag", "Sag", "Number", "Load test: in model units"),
            Port("Safety Factor", "SF", "Number", "Load test: under 1, the web fails. 0 if it cannot stand"),
            Port("Tension", "N", "Number", "The maximum in each curve, in N", is_list=True),
            Port(
                "Utilisation",
                "Ut",
                "Number",
                "The fraction of each curve's strength that is used",
                is_list=True,
            ),
            _UNITS,
            _SOURCE,
            BASIS,
            Port("Verdict", "Ve", "Text", "Load test: within_capacity, overloaded, not_as_drawn or unstable"),
            Port("Shape", "Sh", "Line", "Load test: the sagged threads, in straight segments", is_list=True),
            Port(
                "Changed Threads",
                "Ch",
                "Line",
                "The threads that are not as drawn, or unstable",
                is_list=True,
            ),
        ),
        _solve_simulate,
        count_curves,
    ),
    "generate": Component(
        "Generate a web from a seed",
        (
            Port("Family", "F", "Text", ", ".join(get_args(Family)), default=_DEFAULT_GENERATION.family),
            Port("Threads", "N", "Integer", "About how many threads", default=_DEFAULT_GENERATION.threads),
            Port(
                "Seed", "S", "Integer", "The same seed gives the same web", default=_DEFAULT_GENERATION.seed
            ),
            Port("Size", "L", "Number", "The longest side, in model units. Default: 76.2 mm"),
            _VERSION,
        ),
        (
            Port("Lines", "L", "Line", "The threads", is_list=True),
            Port("Anchors", "A", "Point", "The anchor points", is_list=True),
        ),
        _solve_generate,
        itemgetter("threads"),
    ),
}
