"""A web from each branch of curves."""

from typing import Any

from runtime.context import ComponentContext
from runtime.curves import read_user_text, serialize_drawing, serialize_mesh
from runtime.document import DocumentUnits, normalize_quantity
from runtime.encoding import TEXT_TYPES, omit_unset_fields
from runtime.errors import ComponentError
from runtime.serialization import is_wire
from runtime.stubs import Branches
from runtime.trees import build_tree, get_matching_branch
from runtime.webs import create_web, resolve_materials


def get_curve_values(name, branches, index):
    # type: (str, Branches, int) -> list[Any]
    values = []
    for value in get_matching_branch(branches, index):
        if value is None:
            raise ComponentError("An item of input '%s' is null. Clean the list first." % name)
        from_panel = isinstance(value, TEXT_TYPES) and not is_wire("material", value)
        values += value.strip().splitlines() if from_panel else [value]
    return values


def get_curve_quantities(name, branches, index, unit):
    # type: (str, Branches, int, str) -> list[Any]
    return [normalize_quantity(value, unit) for value in get_curve_values(name, branches, index)]


def solve(context, curves, anchors, diameter, material, pretension, support, struts, wall_thickness, options):
    # type: (ComponentContext, Branches, Branches, Branches, Branches, Branches, Any, Branches, Branches, dict[str, Any]) -> dict[str, Any]
    texts = iter(read_user_text(context))
    user_text = [(path, [next(texts) for _ in items]) for path, items in curves]
    surface = None if support is None else serialize_mesh(support)
    unit, results, reports = DocumentUnits().name, [], []
    trees = [curves, anchors, diameter, material, pretension, struts, wall_thickness]
    for index, (path, _) in enumerate(max(trees, key=len)):
        outputs = {}
        if get_matching_branch(curves, index):
            names, materials = resolve_materials(get_curve_values("material", material, index))
            drawing = serialize_drawing(
                get_matching_branch(curves, index), get_matching_branch(anchors, index)
            )
            drawing.update(
                omit_unset_fields(
                    diameter=get_curve_quantities("diameter", diameter, index, unit),
                    pretension=get_curve_quantities("pretension", pretension, index, "N"),
                    struts=get_curve_values("struts", struts, index),
                    wall_thickness=get_curve_quantities("wall_thickness", wall_thickness, index, unit),
                    material=names,
                    materials=materials,
                    user_text=get_matching_branch(user_text, index)
                    if any(get_matching_branch(user_text, index))
                    else None,
                    anchor_surface=surface,
                )
            )
            drawing.update(options)
            outputs = create_web(
                context, "from-curves", drawing, is_drawn=True, curves=len(get_matching_branch(curves, index))
            )
        results.append((path, [outputs["web"]] if outputs else []))
        reports.append((path, [outputs["report"]] if outputs else []))
    if len(results) > 1:
        context.set_label("%d webs" % len(results))
    return {"web": build_tree(results), "report": build_tree(reports)}
