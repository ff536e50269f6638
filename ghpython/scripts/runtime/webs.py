"""Creates webs on the server, and describes them."""

from typing import Any

from runtime.context import ComponentContext
from runtime.encoding import RawJson
from runtime.errors import ComponentError
from runtime.serialization import get_wire_payload, is_wire, serialize_wire, split_wire


def create_web(context, route, body, is_drawn=False, **label):
    # type: (ComponentContext, str, dict[str, Any], bool, **Any) -> dict[str, str]
    """Return the outputs `web` and `report`. If `is_drawn`, warn about gaps, which are likely errors."""
    response = context.server.post("/v1/webs/%s?webs=text" % route, body)
    info = response["info"]
    size = "%d threads, %d anchors" % (info["threads"], info["anchors"])
    context.set_label(size)
    if is_drawn and (
        info["piece_count"] > 1 or info["near_miss_count"] or info["stray_anchor_points"]["count"]
    ):
        context.add_warning(" ".join(info["notes"]) + " The Check component shows where.")
    return {
        "web": serialize_wire("web", RawJson(response["web"]), dict(label, size=size)),
        "report": describe_web(info),
    }


def describe_web(info):
    # type: (dict[str, Any]) -> str
    lines = [
        "%(nodes)d nodes, %(threads)d threads, %(length).6g %(units)s of thread" % info,
        "%(anchors)d anchors (%(anchor_rule)s), tested along %(axes)s" % info,
    ]
    if info["struts"]:
        lines.append("Struts: %(struts)d of the threads" % info)
    if info["assumed"]:
        lines.append("Assumed: " + " and ".join(info["assumed"]))
    return "\n".join(lines + info["notes"])


def resolve_materials(values):
    # type: (list[Any]) -> tuple[list[str | None], list[RawJson]]
    """Return a name for each value, and the definitions that came from Material components."""
    wires = sorted({value for value in values if is_wire("material", value)})
    names = {wire: split_wire("material", wire)[0]["name"] for wire in wires}
    if len(set(names.values())) < len(names):
        raise ComponentError("Two different materials have the same name. Give each Material its own.")
    return [names.get(value, value) for value in values], [
        get_wire_payload("material", wire) for wire in wires
    ]


def assign_unique_names(webs, names):
    # type: (list[str], list[str]) -> list[str]
    """Name each web from `names` or its label, with a numeric suffix for duplicates."""
    unique_names = []  # type: list[str]
    for index, web in enumerate(webs):
        name = names[min(index, len(names) - 1)] if names else split_wire("web", web)[0].get("name", "Web")
        name, suffix = name.strip(), 1
        candidate = name
        while candidate.lower() in [other.lower() for other in unique_names]:
            suffix += 1
            candidate = "%s %d" % (name, suffix)
        unique_names.append(candidate)
    return unique_names
