"""A web's state at one strain of its failure path."""

from typing import Any

from Rhino.Geometry import Point3d, Polyline

from runtime.colors import map_colors
from runtime.context import ComponentContext
from runtime.document import DocumentUnits
from runtime.errors import ComponentError
from runtime.polling import poll_request
from runtime.serialization import get_wire_payload, parse_wire

LEGEND_STEP_COUNT = 4


def build_chart_outputs(state, rest_nodes):
    # type: (dict[str, Any], list[Point3d]) -> dict[str, Any]
    """Draw the stress-strain curve beside `rest_nodes`, so it does not move with the strain."""
    left, right = min(node.X for node in rest_nodes), max(node.X for node in rest_nodes)
    bottom, top = min(node.Y for node in rest_nodes), max(node.Y for node in rest_nodes)
    min_z, width = min(node.Z for node in rest_nodes), max(right - left, top - bottom) or 1.0
    strains, stresses = state["curve"]["travel"], state["curve"]["stress"]
    x_scale, y_scale = width / (max(strains + [state["strain"]]) or 1.0), 0.6 * width / (max(stresses) or 1.0)

    def to_chart_point(strain, stress):
        # type: (float, float) -> Point3d
        return Point3d(left - 1.2 * width + x_scale * strain, bottom + y_scale * stress, min_z)

    curve, axes = Polyline(), Polyline()
    for strain, stress in zip(strains, stresses):
        curve.Add(to_chart_point(strain, stress))
    for corner in ((0.0, 0.6 * width / y_scale), (0.0, 0.0), (width / x_scale, 0.0)):
        axes.Add(to_chart_point(*corner))
    return {
        "chart": [curve.ToPolylineCurve(), axes.ToPolylineCurve()],
        "marker": to_chart_point(state["strain"], state["stress"]),
    }


def solve(context, ramp, web, test, run, options):
    # type: (ComponentContext, Any, str, str | None, bool, dict[str, Any]) -> dict[str, Any]
    options["test"] = "stretch" if test is None else parse_wire("test", test)["test"]
    if options["test"] == "load":
        raise ComponentError("The load test has no strain. Simulate's 'shape' shows the loaded web.")
    state = poll_request(
        context, "/v1/inspect", {"web": get_wire_payload("web", web), "options": options}, run
    )
    units, broken = DocumentUnits(), set(state["broken"])
    intact = [thread for thread in range(len(state["threads"])) if thread not in broken]
    tension = [state["tension"][thread] for thread in intact]
    max_tension = max(tension + [0.0])
    ticks = [max_tension * step / LEGEND_STEP_COUNT for step in range(LEGEND_STEP_COUNT + 1)]
    document = parse_wire("web", web)
    context.set_label("Strain %(strain).3g along %(name)s" % state)
    return dict(
        build_chart_outputs(state, units.to_points(document["nodes"])),
        shape=units.to_lines(state["positions"], [state["threads"][thread] for thread in intact]),
        colours=map_colors(tension, max_tension, ramp),
        tension=tension,
        curve=[document["curve"][thread] for thread in intact],
        broken=units.to_lines(document["nodes"], [state["threads"][thread] for thread in state["broken"]]),
        swatches=map_colors(ticks, max_tension, ramp),
        legend=["%.3g N" % tick for tick in ticks],
        strains=state["curve"]["travel"],
        stresses=state["curve"]["stress"],
        report="Simulated %s test along %s\nStrain %.4g\nStress %.4g %s\nForce %.4g N\n%d threads broken"
        % (
            options["test"],
            state["name"],
            state["strain"],
            state["stress"],
            state["stress_unit"],
            state["force"],
            len(broken),
        ),
    )
