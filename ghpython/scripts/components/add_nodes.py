"""The paper's node addition."""

from typing import Any

from runtime.context import ComponentContext
from runtime.serialization import get_wire_payload
from runtime.webs import create_web


def solve(context, original, options):
    # type: (ComponentContext, str, dict[str, Any]) -> dict[str, Any]
    return create_web(context, "add-nodes", {"web": get_wire_payload("web", original), "options": options})
