"""A built-in material, or a rope from its data sheet."""

import re
from typing import Any

from runtime.context import ComponentContext
from runtime.encoding import omit_unset_fields
from runtime.errors import ComponentError
from runtime.serialization import serialize_wire


def fetch_builtin_material(context, name):
    # type: (ComponentContext, str) -> dict[str, Any]
    if not re.match(r"[A-Za-z0-9][A-Za-z0-9 _-]*$", name):
        raise ComponentError(
            "No material is named '%s'. For a custom material, enter its data sheet values." % name
        )
    return context.server.get("/v1/materials/" + name.replace(" ", "%20"))


def solve(context, name, options):
    # type: (ComponentContext, str | None, dict[str, Any]) -> dict[str, Any]
    if options:
        material = context.server.post("/v1/materials/from-sheet", omit_unset_fields(name=name, **options))
    else:
        material = fetch_builtin_material(context, name or "dragline")
    context.set_label(material["name"])
    report_values = (
        material["name"],
        material["stress"][-1] / 1e6,
        100 * material["strain"][-1],
        material["density"],
        material["source"],
    )
    return {
        "material": serialize_wire("material", material, {"name": material["name"]}),
        "report": "%s\nBreaks at %.4g MPa and %.3g %% strain\n%.4g kg/m3\n%s" % report_values,
        "strain": [float(value) for value in material["strain"]],
        "stress": [float(value) for value in material["stress"]],
    }
