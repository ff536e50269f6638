"""Which test to run, and its loads."""

import re
from typing import Any

from Rhino.Geometry import Vector3d

from runtime.context import ComponentContext, get_document_object
from runtime.encoding import omit_unset_fields
from runtime.errors import ComponentError
from runtime.serialization import parse_wire, serialize_wire
from runtime.stubs import Branches
from runtime.trees import flatten_branches

TERM_PATTERN = re.compile(r"(\d+(?:[.,]\d+)?)(?:\s*\*\s*|\s+x\s+|\s+)(\S.*)")


def serialize_point_loads(points, vectors, footprint):
    # type: (list[list[float]], list[Vector3d], Any) -> list[dict[str, Any]]
    if bool(points) != bool(vectors) or len(vectors) not in (1, len(points)):
        raise ComponentError(
            "Got %d points and %d vectors. Give one vector for each point, or one for all."
            % (len(points), len(vectors))
        )
    forces = vectors * len(points) if len(vectors) == 1 else vectors
    return [
        omit_unset_fields(
            at=point, force=force.Length, direction=[force.X, force.Y, force.Z], footprint=footprint
        )
        for point, force in zip(points, forces)
        if force.Length > 0
    ]


def collect_cases(tests, options):
    # type: (list[dict[str, Any]], dict[str, Any]) -> list[dict[str, Any]]
    """Return the distinct cases of `tests`, and add their options to `options`."""
    cases = []
    for test in tests:
        if not test.get("cases"):
            raise ComponentError("An item of 'cases' has no load case.")
        cases += [case for case in test["cases"] if case not in cases]
        for field, value in test.items():
            if field not in ("cases", "test") and options.setdefault(field, value) != value:
                raise ComponentError("The items of 'cases' and this component differ in '%s'." % field)
    return cases


def parse_term(text):
    # type: (str) -> list[Any]
    """Convert a line such as '1.5 snow' to [name, factor]."""
    match = TERM_PATTERN.match(text)
    if not match:
        raise ComponentError("'%s' in 'combination' is not a factor and a name, such as 1.5 snow." % text)
    return [match.group(2), float(match.group(1).replace(",", "."))]


def parse_tests(context, cases):
    # type: (ComponentContext, Branches) -> list[dict[str, Any]]
    wires = flatten_branches(cases)
    ports = [port for port in context.component.Params.Input if get_document_object(port).NickName == "cases"]
    if len(wires) < sum(port.SourceCount for port in ports):
        raise ComponentError("A wire to 'cases' has no data. Fix the Test that it comes from.")
    return [parse_wire("test", wire) for wire in wires]


def solve(
    context,  # type: ComponentContext
    points,  # type: list[list[float]]
    vectors,  # type: list[Vector3d]
    pressure,  # type: Any
    moving_load,  # type: Any
    normal_pressure,  # type: Any
    footprint,  # type: Any
    name,  # type: str | None
    cases,  # type: Branches
    combination,  # type: list[str]
    self_weight_factor,  # type: float | None
    options,  # type: dict[str, Any]
):
    # type: (...) -> dict[str, Any]
    if footprint is not None and not points and moving_load is None:
        raise ComponentError("'footprint' needs 'points' or a 'moving_load'.")
    all_cases = collect_cases(parse_tests(context, cases), options)
    areas = [{"pressure": pressure}, {"pressure": normal_pressure, "normal": True}]
    case = omit_unset_fields(
        points=serialize_point_loads(points, vectors, footprint),
        areas=[area for area in areas if area["pressure"] is not None],
        moving=None if moving_load is None else omit_unset_fields(force=moving_load, footprint=footprint),
        combination=[parse_term(text) for text in combination],
        self_weight_factor=self_weight_factor,
    )
    if case:
        all_cases.insert(0, omit_unset_fields(name=name or None, **case))
    has_loads = bool(all_cases or points)
    kind = options["test"] = options.get("test", "load" if has_loads else "stretch")
    if has_loads and kind != "load":
        raise ComponentError("Only the load test takes loads. Set 'kind' to load, or unwire them.")
    context.set_label(kind)
    return {"test": serialize_wire("test", omit_unset_fields(cases=all_cases, **options), {"kind": kind})}
