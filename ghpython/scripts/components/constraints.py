"""Serializes design constraints."""

from typing import Any

from Rhino.Geometry import Mesh

from runtime.context import ComponentContext
from runtime.encoding import omit_unset_fields
from runtime.serialization import serialize_wire
from runtime.volumes import serialize_volume


def solve(context, stay_in, keep_clear, options):
    # type: (ComponentContext, Mesh | None, list[Mesh], dict[str, Any]) -> dict[str, Any]
    constraints = omit_unset_fields(
        stay_in=None if stay_in is None else serialize_volume(stay_in),
        keep_clear=[serialize_volume(mesh) for mesh in keep_clear],
    )
    constraints.update(options)
    context.set_label("%d stated" % len(constraints))
    return {"constraints": serialize_wire("constraints", constraints)}
