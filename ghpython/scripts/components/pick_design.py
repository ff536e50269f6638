"""Designs from a search's front."""

from typing import Any

from runtime.context import ComponentContext
from runtime.encoding import RawJson
from runtime.errors import ComponentError
from runtime.serialization import parse_wire, serialize_wire


def solve(context, search, index):
    # type: (ComponentContext, str, list[int]) -> dict[str, Any]
    front = parse_wire("search", search)
    outputs = {"web": [], "name": [], "report": []}  # type: dict[str, list[str]]
    for design_index in index or range(front["count"]):
        if not 0 <= design_index < front["count"]:
            raise ComponentError(
                "There is no design %d: the front holds 0 to %d." % (design_index, front["count"] - 1)
            )
        response = context.server.get("%s/designs/%d?webs=text" % (front["path"], design_index))
        name, metrics = response["design"]["name"], response["user_text"]
        outputs["web"].append(
            serialize_wire("web", RawJson(response["web"]), {"name": name, "figures": metrics})
        )
        outputs["name"].append(name)
        outputs["report"].append("\n".join("%s: %s" % (key, metrics[key]) for key in sorted(metrics)))
    context.set_label(
        outputs["name"][0] if len(outputs["name"]) == 1 else "%d designs" % len(outputs["name"])
    )
    return outputs
