"""The paper's cube composition."""

from typing import Any

from runtime.context import ComponentContext
from runtime.errors import ComponentError
from runtime.serialization import get_wire_payload
from runtime.webs import create_web


def solve(context, first, second, options):
    # type: (ComponentContext, str, str | None, dict[str, Any]) -> dict[str, Any]
    if len(options.get("stack", "xyz")) != 3:
        raise ComponentError("Input 'stack' takes three counts: along x, y and z.")
    webs = [get_wire_payload("web", web) for web in (first, second) if web is not None]
    return create_web(context, "compose-cubes", {"webs": webs, "options": options})
