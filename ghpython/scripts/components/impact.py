"""An impact, and the web at one moment of it."""

import base64
import struct
from typing import Any

from Rhino.Geometry import Vector3d

from runtime.colors import map_colors
from runtime.context import ComponentContext
from runtime.document import DocumentUnits
from runtime.metrics import format_quantity, format_section, pad_to_curve_count
from runtime.polling import poll_request
from runtime.serialization import get_wire_payload, parse_wire, split_wire

REPORTED_METRICS = (
    "peak_deflection", "clearance", "peak_force", "peak_deceleration",
    "peak_tension", "peak_reaction", "damping",
)  # fmt: skip


def decode_floats(text):
    # type: (str) -> tuple[float, ...]
    data = base64.b64decode(text)
    return struct.unpack("<%df" % (len(data) // 4), data)


def build_frame_outputs(details, frame, ramp):
    # type: (dict[str, Any], dict[str, Any], Any) -> dict[str, Any]
    units, offsets, (x, y, z) = DocumentUnits(), details["offsets"], details["origin"]
    values, utilization = decode_floats(frame["vertices"]), decode_floats(frame["utilisation"])
    vertices = [(x + values[i], y + values[i + 1], z + values[i + 2]) for i in range(0, len(values), 3)]
    intact = [thread for thread, value in enumerate(utilization) if value >= 0]
    return {
        "shape": [
            units.create_polyline(vertices[offsets[thread] : offsets[thread + 1]]) for thread in intact
        ],
        "colours": map_colors([utilization[thread] for thread in intact], 1.0, ramp),
        "impactor": units.to_points([frame["impactor_position"]])[0],
    }


def build_peak_outputs(web, summary, details):
    # type: (str, dict[str, Any], dict[str, Any]) -> dict[str, Any]
    units, document, history = DocumentUnits(), parse_wire("web", web), details["history"]
    outputs = {
        name: summary[name]
        for name in ("caught", "outcome", "safety_factor", "peak_force", "peak_deceleration")
    }
    for name in ("peak_deflection", "clearance"):
        outputs[name] = summary[name] / units.meters_per_unit
    for name in ("tension", "utilisation"):
        maxima = [0.0] * (max(document["curve"]) + 1)
        for curve, value in zip(document["curve"], details[name]):
            maxima[curve] = max(maxima[curve], value)
        outputs[name] = pad_to_curve_count(maxima, split_wire("web", web)[0])
    return dict(
        outputs,
        position=units.to_points([summary["position"]])[0],
        broken=units.to_lines(
            document["nodes"], [document["threads"][thread] for thread in summary["broken_threads"]]
        ),
        supports=units.to_points([reaction["position"] for reaction in details["reactions"]]),
        reactions=[Vector3d(*reaction["force"]) for reaction in details["reactions"]],
        times=history["time"],
        deflections=[value / units.meters_per_unit for value in history["deflection"]],
        forces=history["force"],
    )


def format_report(summary, frame):
    # type: (dict[str, Any], dict[str, Any]) -> str
    lines = [
        "Simulated impact on threads of %s" % format_section(summary),
        "outcome: %s" % summary["outcome"].replace("_", " "),
        "safety factor: %s" % ("%.3g" % summary["safety_factor"] if summary["caught"] else "none"),
        "broken threads: %d" % summary["broken_thread_count"],
    ]
    for name in REPORTED_METRICS:
        lines.append(
            "%s: %s" % (name.replace("_", " "), format_quantity(summary[name], summary["units"][name]))
        )
    lines.append("shown: %(time).4g s, deflection %(deflection).4g m, force %(force).4g N" % frame)
    return "\n".join(lines + summary["notes"])


def solve(context, ramp, web, direction, moment, wait, run, options):
    # type: (ComponentContext, Any, str, Vector3d | None, float | None, bool, bool, dict[str, Any]) -> dict[str, Any]
    if direction is not None:
        options["direction"] = [direction.X, direction.Y, direction.Z]
    body = {"web": get_wire_payload("web", web), "options": options, "details": True}
    response = poll_request(context, "/v1/impact", body, run, wait, "impact")
    summary, details = response["summary"], response["details"]
    frames = details["frames"]
    index = (
        details["peak_frame"] if moment is None else int(round(min(max(moment, 0), 1) * (len(frames) - 1)))
    )
    outcome = summary["outcome"].replace("_", " ")
    for warning in summary["notes"] + ["The impactor is not caught: %s." % outcome] * (not summary["caught"]):
        context.add_warning(warning)
    context.set_label(
        "simulated\n%s\n%.3g s" % (outcome if summary["caught"] else outcome.upper(), frames[index]["time"])
    )
    outputs = build_peak_outputs(web, summary, details)
    outputs.update(
        build_frame_outputs(details, frames[index], ramp), report=format_report(summary, frames[index])
    )
    return outputs
