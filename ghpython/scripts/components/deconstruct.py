"""A web's parts, as geometry and numbers."""

from typing import Any

from runtime.context import ComponentContext
from runtime.document import DocumentUnits
from runtime.serialization import parse_wire


def solve(context, web):
    # type: (ComponentContext, str) -> dict[str, Any]
    document, units = parse_wire("web", web), DocumentUnits()
    thread_count = len(document["threads"])

    def broadcast_to_threads(name):
        # type: (str) -> list[Any]
        return document[name] * thread_count if len(document[name]) == 1 else document[name]

    nodes, struts = units.to_points(document["nodes"]), set(document.get("struts", ()))
    context.set_label("%d threads" % thread_count)
    return {
        "lines": units.to_lines(document["nodes"], document["threads"]),
        "nodes": nodes,
        "anchors": [nodes[index] for index in document["anchors"]],
        "diameter": [value / units.meters_per_unit for value in broadcast_to_threads("diameter")],
        "rest_length": [value / units.meters_per_unit for value in broadcast_to_threads("rest_length")],
        "material": [document["materials"][index]["name"] for index in broadcast_to_threads("material")],
        "curve": broadcast_to_threads("curve"),
        "start": [thread[0] for thread in document["threads"]],
        "end": [thread[1] for thread in document["threads"]],
        "is_strut": [thread in struts for thread in range(thread_count)],
    }
