"""Copies the server's lines into the Rhino document, in one undo step."""

from typing import Any

from Rhino import RhinoDoc
from Rhino.DocObjects import Layer, ObjectAttributes, ObjectEnumeratorSettings, RhinoObject
from Rhino.Geometry import Line, Point3d
from System import Guid
from System.Drawing import Color

from runtime.context import ComponentContext
from runtime.document import DocumentUnits, get_active_document
from runtime.errors import ComponentError
from runtime.serialization import split_wire
from runtime.stubs import Branches
from runtime.trees import Batch
from runtime.webs import assign_unique_names

OWNER_KEY = "webcore.baked_by"


def get_or_create_layer(rhino_document, path, color, owner):
    # type: (RhinoDoc, str, list[int], str) -> int
    layer_index = rhino_document.Layers.FindByFullPath(path, -1)
    if layer_index >= 0:
        return layer_index
    parent, _, name = path.rpartition("::")
    new_layer = Layer()
    new_layer.Name, new_layer.Color = name, Color.FromArgb(color[0], color[1], color[2])
    new_layer.SetUserString(OWNER_KEY, owner)
    if parent:
        new_layer.ParentLayerId = rhino_document.Layers.FindIndex(
            get_or_create_layer(rhino_document, parent, color, owner)
        ).Id
    layer_index = rhino_document.Layers.Add(new_layer)
    if layer_index < 0:
        raise ComponentError("Rhino does not accept '%s' as a layer's name." % name)
    return layer_index


def format_owner_tag(owner, object_id):
    # type: (str, Guid) -> str
    """The tag includes `object_id`, so a user's copy of the object does not match it."""
    return "%s %s" % (owner, object_id)


def find_baked_objects(rhino_document, owner):
    # type: (RhinoDoc, str) -> list[RhinoObject]
    settings = ObjectEnumeratorSettings()
    settings.HiddenObjects = True
    all_objects = rhino_document.Objects.GetObjectList(settings)
    return [
        rhino_object
        for rhino_object in all_objects
        if rhino_object.Attributes.GetUserString(OWNER_KEY) == format_owner_tag(owner, rhino_object.Id)
    ]


def add_design(rhino_document, design, layer_index, owner):
    # type: (RhinoDoc, dict[str, Any], int, str) -> None
    group = rhino_document.Groups.Add()

    def build_attributes(name, text):
        # type: (str, dict[str, str]) -> ObjectAttributes
        attributes = ObjectAttributes()
        attributes.Name, attributes.LayerIndex = name, layer_index
        attributes.AddToGroup(group)
        for key, value in text.items():
            attributes.SetUserString(key, value)
        return attributes

    def tag_object(object_id):
        # type: (Guid) -> None
        rhino_object = rhino_document.Objects.FindId(object_id)
        if rhino_object is None:
            raise ComponentError(
                "Rhino refused a line on layer '%s'. Undo, and check its length." % design["layer"]
            )
        rhino_object.Attributes.SetUserString(OWNER_KEY, format_owner_tag(owner, object_id))

    for line in design["lines"]:
        text = dict(design["figures"])
        text.update(line["text"])
        tag_object(
            rhino_document.Objects.AddLine(
                Line(Point3d(*line["start"]), Point3d(*line["end"])), build_attributes(line["name"], text)
            )
        )
    for anchor in design["anchors"]:
        tag_object(rhino_document.Objects.AddPoint(Point3d(*anchor), build_attributes("anchor", {})))


def replace_designs(rhino_document, designs, owner):
    # type: (RhinoDoc, list[dict[str, Any]], str) -> None
    old_objects = find_baked_objects(rhino_document, owner)
    old_layer_indices = {rhino_object.Attributes.LayerIndex for rhino_object in old_objects}
    layer_indices = [
        get_or_create_layer(rhino_document, design["layer"], design["colour"], owner) for design in designs
    ]
    for design, layer_index in zip(designs, layer_indices):
        add_design(rhino_document, design, layer_index, owner)
    for rhino_object in old_objects:
        rhino_document.Objects.Delete(rhino_object, True, True)
    for layer_index in old_layer_indices - set(layer_indices):
        # Rhino does not delete a layer that still has objects.
        if rhino_document.Layers.FindIndex(layer_index).GetUserString(OWNER_KEY) == owner:
            rhino_document.Layers.Delete(layer_index, True)


def solve(context, web, bake, layer, names):
    # type: (ComponentContext, Branches, bool, str, list[str]) -> dict[str, Any]
    webs = Batch(web).items
    if bake:
        designs = []
        for wire, name in zip(webs, assign_unique_names(webs, names)):
            label, document = split_wire("web", wire)
            options = {
                "layer": layer + "::" + name,
                "unit": DocumentUnits().name,
                "figures": label.get("figures", {}),
            }
            designs.append(context.server.post("/v1/lines", {"web": document, "options": options}))
        rhino_document = get_active_document()
        undo_record = rhino_document.BeginUndoRecord("Webcore bake")
        try:
            replace_designs(
                rhino_document, designs, "%s %s" % (context.component.InstanceGuid, layer.strip().lower())
            )
        finally:
            rhino_document.EndUndoRecord(undo_record)
            rhino_document.Views.Redraw()
        context.state["baked"] = (webs, [design["layer"] for design in designs])
    baked_webs, layers = context.state.get("baked", ([], []))
    context.set_label("Baked %d" % len(layers) if baked_webs == webs else "Press bake")
    return {"layers": layers if baked_webs == webs else None}
