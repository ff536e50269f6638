"""One design for a balance of strength and toughness."""

import json
from typing import Any

from runtime.colors import map_colors
from runtime.context import ComponentContext
from runtime.document import DocumentUnits
from runtime.encoding import RawJson
from runtime.metrics import format_metric
from runtime.polling import poll_request
from runtime.serialization import get_wire_payload, serialize_wire

METRICS = ("strength", "toughness", "grip_strength", "mass")


def solve(context, ramp, web, constraints, wait, run, options):
    # type: (ComponentContext, Any, str, str | None, bool, bool, dict[str, Any]) -> dict[str, Any]
    if constraints is not None:
        options["constraints"] = get_wire_payload("constraints", constraints)
    body = {"web": get_wire_payload("web", web), "options": options}
    response = poll_request(context, "/v1/propose?webs=text", body, run, wait)
    summary, design = response["summary"], json.loads(response["web"])
    for note in summary["notes"]:
        context.add_warning(note)
    ratio, user_text = summary["ratio"], {"source": "simulated", "test": "stretch"}
    for name in METRICS:
        user_text[name] = format_metric(name, summary["metrics"][name], summary["units"][name])
        if name in ratio:
            user_text[name + "_ratio"] = "%.3g" % ratio[name]
    context.set_label("simulated\nstrength x%(strength).2f, toughness x%(toughness).2f" % ratio)
    label = {"name": "balance %.2g" % summary["balance"], "figures": user_text}
    # A document lists a uniform diameter once.
    diameters = design["diameter"] * (len(design["threads"]) // len(design["diameter"]))
    return {
        "design": serialize_wire("web", RawJson(response["web"]), label),
        "shape": DocumentUnits().to_lines(design["nodes"], design["threads"]),
        "colours": map_colors(diameters, max(diameters), ramp),
        "gains": [ratio["strength"], ratio["toughness"]],
        "report": "\n".join(["%s: %s" % item for item in sorted(user_text.items())] + summary["notes"]),
    }
