"""A taut web that fills a room."""

import json
from typing import Any

from Rhino.Geometry import Mesh

from runtime.colors import map_colors
from runtime.context import ComponentContext
from runtime.document import DocumentUnits
from runtime.encoding import RawJson, omit_unset_fields
from runtime.errors import ResultPending
from runtime.polling import poll_request
from runtime.serialization import get_wire_payload, serialize_wire
from runtime.volumes import serialize_surface, serialize_volume
from runtime.webs import resolve_materials


def format_csv_lines(rows):
    # type: (list[list[Any]]) -> list[str]
    return [",".join("%s" % (cell,) for cell in row) for row in rows]


def solve(context, ramp, surface, fill, keep_clear, like, material, run, options):
    # type: (ComponentContext, Any, Mesh | None, Mesh | None, list[Mesh], Any, Any, bool, Any) -> Any
    if surface is None and not options.get("anchor_points"):
        raise ResultPending("Input 'anchors' or 'surface' needs a wire.")
    units, (names, materials) = DocumentUnits(), resolve_materials([material])
    body = omit_unset_fields(
        options=omit_unset_fields(
            anchor_surface=None if surface is None else serialize_surface(surface),
            fill=None if fill is None else serialize_volume(fill),
            keep_clear=[serialize_volume(mesh) for mesh in keep_clear],
            material=names[0],
            units=units.name,
        ),
        like=None if like is None else get_wire_payload("web", like),
        materials=materials,
    )
    body["options"].update(options)
    response = poll_request(context, "/v1/webs/installation?webs=text", body, run)
    summary, tension, web = response["summary"], response["tension"], json.loads(response["web"])
    for note in summary["notes"]:
        context.add_warning(note)
    size = "%(threads)d threads, %(anchors)d anchors" % summary
    context.set_label(size)
    lines = [
        "source: simulated under self-weight",
        "%s, %d ropes, %.5g m" % (size, summary["rope_count"], summary["length"]),
        "filled: %.0f%% within %.2g m of a thread"
        % (100 * summary["filled_fraction"], summary["fill_distance"]),
        "largest anchor force: %(greatest_reaction).4g N" % summary,
        "safety factor: %(safety_factor).3g" % summary,
    ]
    return {
        "web": serialize_wire("web", RawJson(response["web"]), {"size": size}),
        "shape": units.to_lines(web["nodes"], web["threads"]),
        "colours": map_colors(tension, max(tension), ramp),
        "tension": tension,
        "schedule": format_csv_lines(response["anchor_schedule"]),
        "assembly": format_csv_lines(response["assembly"]),
        "report": "\n".join(lines + summary["notes"]),
    }
