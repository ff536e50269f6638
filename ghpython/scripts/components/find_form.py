"""The shape in which each rope has its target force or force density."""

import json
from typing import Any

from runtime.colors import map_colors
from runtime.context import ComponentContext
from runtime.document import DocumentUnits, normalize_quantity
from runtime.encoding import RawJson
from runtime.errors import ComponentError
from runtime.polling import poll_request
from runtime.serialization import serialize_wire, split_wire


def add_targets(options, name, values, curve_count):
    # type: (dict[str, Any], str, list[Any], int | None) -> None
    if len(values) > 1 and curve_count not in (None, len(values)):
        raise ComponentError(
            "Input '%s' has %d values for %d curves. Give one for all, or one for each."
            % (name, len(values), curve_count or 0)
        )
    if len(values) > 1:
        options["curve_" + name] = values
    elif values:
        options[name] = values[0]


def solve(context, ramp, web, prestress, force_density, run, options):
    # type: (ComponentContext, Any, str, list[Any], list[Any], bool, dict[str, Any]) -> dict[str, Any]
    label, sketch = split_wire("web", web)
    densities = [normalize_quantity(value, "N/m") for value in force_density]
    add_targets(options, "prestress", prestress, label.get("curves"))
    add_targets(options, "force_density", densities, label.get("curves"))
    response = poll_request(context, "/v1/form-find?webs=text", {"web": sketch, "options": options}, run)
    summary, tension, form = response["summary"], response["tension"], json.loads(response["web"])
    for note in summary["notes"]:
        context.add_remark(note)
    tension_range = "%(min_tension).5g to %(max_tension).5g N" % summary
    context.set_label("simulated\n" + tension_range)
    lines = ["source: simulated", "tension: " + tension_range, "residual: %(residual).2g N" % summary]
    # Metrics in the label describe the sketch.
    label.pop("figures", None)
    return {
        "form": serialize_wire("web", RawJson(response["web"]), label),
        "shape": DocumentUnits().to_lines(form["nodes"], form["threads"]),
        "colours": map_colors([max(value, 0.0) for value in tension], max(tension), ramp),
        "tension": tension,
        "report": "\n".join(lines + summary["notes"]),
    }
