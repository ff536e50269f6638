"""A web from a seed."""

from typing import Any

from runtime.context import ComponentContext
from runtime.encoding import omit_unset_fields
from runtime.webs import create_web, resolve_materials


def solve(context, material, options):
    # type: (ComponentContext, str | None, dict[str, Any]) -> dict[str, Any]
    names, materials = resolve_materials([material])
    return create_web(
        context,
        "generate",
        omit_unset_fields(options=omit_unset_fields(material=names[0], **options), materials=materials),
    )
