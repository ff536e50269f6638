"""Simulates webs, and outputs metrics and values per curve and anchor."""

from typing import Any

from Rhino.Geometry import Vector3d
from System.Drawing import Color

from runtime.colors import map_colors
from runtime.context import ComponentContext
from runtime.document import DocumentUnits
from runtime.metrics import build_common_outputs, format_metric_rows, pad_to_curve_count
from runtime.polling import poll_request
from runtime.serialization import get_wire_payload, parse_wire, serialize_wire, split_wire
from runtime.stubs import Branches
from runtime.trees import Batch


def build_deformed_outputs(wire, result, ramp, highlight):
    # type: (str, dict[str, Any], Any, Any) -> dict[str, list[Any]]
    """A load test's governing state, coloured by its own tensions."""
    details, units = result["details"], DocumentUnits()
    state = details["snapshots"][details["worst_snapshot"]]
    shape = list(units.to_lines(state["positions"], parse_wire("web", wire)["threads"]))  # type: list[Any]
    for thread, vertices in state["polylines"].items():
        shape[int(thread)] = units.create_polyline(vertices)
    utilization = [
        max_utilization * min(abs(tension / (max_tension or 1.0)), 1.0)
        for tension, max_tension, max_utilization in zip(
            state["tension"], details["tension"], details["utilisation"]
        )
    ]
    colors = map_colors(utilization, 1.0, ramp)
    for thread in result["summary"]["changed_threads"]:
        colors[thread] = Color.FromArgb(highlight[0], highlight[1], highlight[2])
    return {"shape": shape, "colours": colors, "load_points": units.to_points(state["load_markers"])}


def build_detail_lists(wire, result, ramp, highlight):
    # type: (str, dict[str, Any], Any, Any) -> dict[str, list[Any]]
    details, units, label = result["details"], DocumentUnits(), split_wire("web", wire)[0]
    snapshot = details["snapshots"][details["worst_snapshot"]]
    lists = {
        "utilisation": pad_to_curve_count(details["curve_utilisation"], label),
        "tension": pad_to_curve_count(details["curve_tension"], label),
        "supports": units.to_points([reaction["position"] for reaction in snapshot["reactions"]]),
        "reactions": [Vector3d(*reaction["force"]) for reaction in snapshot["reactions"]],
        "weak_points": units.to_points([weak_point["position"] for weak_point in snapshot["weak_points"]]),
    }
    if result["summary"]["test"] == "load":
        lists.update(build_deformed_outputs(wire, result, ramp, highlight))
    return lists


def attach_metrics(wire, summary):
    # type: (str, dict[str, Any]) -> str
    label, document = split_wire("web", wire)
    return serialize_wire("web", document, dict(label, figures=dict(format_metric_rows(summary))))


def solve(context, ramp, highlight, web, test, details, wait, run):
    # type: (ComponentContext, Any, Any, Branches, str | None, bool, bool, bool) -> dict[str, Any]
    batch = Batch(web)
    body = {
        "webs": [get_wire_payload("web", wire) for wire in batch.items],
        "options": {} if test is None else get_wire_payload("test", test),
        "details": details,
    }
    results = poll_request(context, "/v1/simulate/batch", body, run, wait, "simulate")["results"]
    summaries = [result["summary"] for result in results]
    for note in sorted({note for summary in summaries for note in summary["notes"]}):
        context.add_warning(note)
    outputs = build_common_outputs(context, batch, summaries)
    outputs["tested"] = batch.build_item_tree(
        [attach_metrics(wire, summary) for wire, summary in zip(batch.items, summaries)]
    )
    if details:
        lists = [
            build_detail_lists(wire, result, ramp, highlight) for wire, result in zip(batch.items, results)
        ]
        outputs.update(
            (name, batch.build_list_tree([web_lists[name] for web_lists in lists])) for name in lists[0]
        )
    return outputs
