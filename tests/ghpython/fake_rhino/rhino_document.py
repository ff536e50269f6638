"""RhinoDoc and its tables. A change outside an undo record fails an assertion."""

import copy
from collections import OrderedDict

from dotnet import (
    TEXT_TYPES,
    Collection,
    Color,
    Guid,
    NameValueCollection,
    StrictObject,
    check_argument_types,
    create_enum,
)
from geometry import Line, Point3d

METERS_PER_UNIT = {"Millimeters": 1e-3, "Centimeters": 1e-2, "Meters": 1.0, "Inches": 0.0254, "Feet": 0.3048}
UnitSystem = create_enum("UnitSystem", "None CustomUnits " + " ".join(METERS_PER_UNIT))
ObjectColorSource = create_enum("ObjectColorSource", "ColorFromLayer ColorFromObject")


class RhinoMath(object):
    @classmethod
    @check_argument_types(UnitSystem, UnitSystem)
    def UnitScale(cls, source, target):
        return METERS_PER_UNIT[str(source)] / METERS_PER_UNIT[str(target)]


class UserTextOwner(StrictObject):
    @check_argument_types(TEXT_TYPES, TEXT_TYPES)
    def SetUserString(self, key, value):
        self._text[key] = value
        return True

    @check_argument_types(TEXT_TYPES)
    def GetUserString(self, key):
        return self._text.get(key)

    def GetUserStrings(self):
        return NameValueCollection(self._text)


class Layer(UserTextOwner):
    settable = {"Name": TEXT_TYPES, "Color": Color, "ParentLayerId": Guid, "IsVisible": bool}

    def __init__(self):
        self._set_attributes(_text={}, Id=Guid.Empty, ParentLayerId=Guid.Empty)


class ObjectAttributes(UserTextOwner):
    settable = {"Name": TEXT_TYPES, "LayerIndex": int, "ObjectColor": Color, "ColorSource": ObjectColorSource}

    def __init__(self):
        self._set_attributes(_text={}, _groups=[], LayerIndex=0, Name=None)

    @check_argument_types(int)
    def AddToGroup(self, index):
        self._groups.append(index)


class RhinoObject(StrictObject):
    def __init__(self, geometry, attributes):
        attributes_copy = ObjectAttributes()
        attributes_copy._set_attributes(**dict(vars(attributes), _text=dict(attributes._text)))
        self._set_attributes(Id=Guid(), Attributes=attributes_copy, _geometry=geometry, _hidden=False)


class ObjectEnumeratorSettings(StrictObject):
    settable = {"HiddenObjects": bool}

    def __init__(self):
        self._set_attributes(HiddenObjects=False)


class Table(StrictObject):
    def __init__(self, model, members):
        self._set_attributes(_model=model, _members=members)

    def _get_mutable_members(self):
        assert self._model._recording, "the document changed outside an undo record"
        return self._members


class LayerTable(Table):
    def _get_full_path(self, layer):
        parents = [other for other in self._members if other and other.Id == layer.ParentLayerId]
        return (self._get_full_path(parents[0]) + "::" if parents else "") + layer.Name

    @check_argument_types(TEXT_TYPES, int)
    def FindByFullPath(self, path, not_found_index):
        paths = [layer and self._get_full_path(layer).lower() for layer in self._members]
        return paths.index(path.lower()) if path.lower() in paths else not_found_index

    @check_argument_types(int)
    def FindIndex(self, index):
        return self._members[index]

    @check_argument_types(Layer)
    def Add(self, layer):
        name = layer.Name
        if (
            not name
            or name[0] in "([{ "
            or "::" in name
            or self.FindByFullPath(self._get_full_path(layer), -1) >= 0
        ):
            return -1
        layer_copy = copy.copy(layer)
        layer_copy._set_attributes(Id=Guid())
        self._get_mutable_members().append(layer_copy)
        return len(self._members) - 1

    @check_argument_types(int, bool)
    def Delete(self, index, _quiet):
        if any(member.Attributes.LayerIndex == index for member in self._model.Objects._members.values()):
            return False
        self._get_mutable_members()[index] = None
        return True


class GroupTable(Table):
    def Add(self):
        self._get_mutable_members().append(None)
        return len(self._members) - 1


class ObjectTable(Table):
    def _add(self, geometry, attributes):
        assert self._model.Layers.FindIndex(attributes.LayerIndex) is not None
        member = RhinoObject(geometry, attributes)
        self._get_mutable_members()[str(member.Id)] = member
        return member.Id

    @check_argument_types(Line, ObjectAttributes)
    def AddLine(self, line, attributes):
        return self._add(line, attributes)

    @check_argument_types(Point3d, ObjectAttributes)
    def AddPoint(self, point, attributes):
        return self._add(point, attributes)

    @check_argument_types(Guid)
    def FindId(self, object_id):
        return self._members.get(str(object_id))

    @check_argument_types(ObjectEnumeratorSettings)
    def GetObjectList(self, settings):
        return Collection(
            [member for member in self._members.values() if settings.HiddenObjects or not member._hidden]
        )

    @check_argument_types(RhinoObject, bool, bool)
    def Delete(self, member, _quiet, ignore_modes):
        return (ignore_modes or not member._hidden) and bool(self._get_mutable_members().pop(str(member.Id)))


class ViewTable(Table):
    def Redraw(self):
        self._members.append("redrawn")


class RhinoDoc(StrictObject):
    ActiveDoc = None

    def __init__(self, units, tolerance):
        default = Layer()
        default._set_attributes(Name="Default", Id=Guid())
        self._set_attributes(
            ModelUnitSystem=getattr(UnitSystem, units),
            ModelAbsoluteTolerance=tolerance,
            Layers=LayerTable(self, [default]),
            Groups=GroupTable(self, []),
            Objects=ObjectTable(self, OrderedDict()),
            Views=ViewTable(self, []),
            _recording=False,
            _history=[],
        )

    def _get_tables(self):
        return self.Layers, self.Groups, self.Objects

    @check_argument_types(TEXT_TYPES)
    def BeginUndoRecord(self, _name):
        assert not self._recording
        self._history.append([copy.copy(table._members) for table in self._get_tables()])
        self._set_attributes(_recording=True)
        return len(self._history)

    @check_argument_types(int)
    def EndUndoRecord(self, record_id):
        assert self._recording and record_id == len(self._history)
        self._set_attributes(_recording=False)
        return True

    def _undo(self):
        for table, members in zip(self._get_tables(), self._history.pop()):
            table._set_attributes(_members=members)
