"""A web's natural frequencies, and one mode shape at one phase."""

import math
from typing import Any

from runtime.colors import map_colors
from runtime.context import ComponentContext
from runtime.document import DocumentUnits
from runtime.errors import ComponentError
from runtime.polling import poll_request
from runtime.serialization import get_wire_payload, parse_wire


def solve(context, ramp, web, mode, phase, amplitude, run, options):
    # type: (ComponentContext, Any, str, int, float, float, bool, dict[str, Any]) -> dict[str, Any]
    body = {"web": get_wire_payload("web", web), "options": options, "shapes": True}
    response = poll_request(context, "/v1/modes", body, run)
    frequencies, shapes = response["summary"]["frequencies"], response["shapes"]
    if not 1 <= mode <= len(frequencies):
        raise ComponentError("Input 'mode' is %d; it must be from 1 to %d." % (mode, len(frequencies)))
    for note in response["summary"]["notes"]:
        context.add_remark(note)
    document, displacements = parse_wire("web", web), shapes["displacements"][mode - 1]
    scale = amplitude * max(document["box"]["size"]) * math.cos(2 * math.pi * phase)
    positions = [
        [x + scale * u, y + scale * v, z + scale * w]
        for (x, y, z), (u, v, w) in zip(shapes["positions"], displacements)
    ]
    sizes = [math.sqrt(u * u + v * v + w * w) for u, v, w in displacements]
    context.set_label("Simulated: mode %d, %.4g Hz" % (mode, frequencies[mode - 1]))
    return {
        "frequencies": frequencies,
        "shape": DocumentUnits().to_lines(positions, shapes["segments"]),
        "colours": map_colors(
            [(sizes[start] + sizes[end]) / 2 for start, end in shapes["segments"]], 1.0, ramp
        ),
        "curve": [document["curve"][thread] for thread in shapes["segment_threads"]],
    }
