"""Grasshopper's data trees, and type hint conversions."""

from collections import OrderedDict

from dotnet import (
    NUMBER_TYPES,
    TEXT_TYPES,
    Collection,
    Guid,
    Interface,
    Object,
    StrictObject,
    check_argument_types,
    check_type,
)
from geometry import Curve, Line, Mesh, Point3d, PolylineCurve, Vector3d


class GH_Path(StrictObject):
    def __init__(self, *indices):
        self._set_attributes(_indices=tuple(check_type(index, int) for index in indices))

    @check_argument_types(int)
    def AppendElement(self, index):
        return GH_Path(*self._indices + (index,))

    def ToString(self):
        return "{%s}" % ";".join(map(str, self._indices))


class Tree(StrictObject):
    def __init__(self, branches=()):
        self._set_attributes(_branches=OrderedDict(branches))

    @property
    def Paths(self):
        return Collection([GH_Path(*path) for path in self._branches])

    @check_argument_types(GH_Path)
    def Branch(self, path):
        return Collection(self._branches[path._indices])

    @check_argument_types(GH_Path)
    def EnsurePath(self, path):
        return Collection(self._branches.setdefault(path._indices, []))

    def Add(self, item, path):
        # pythonnet would wrap these as opaque Python objects.
        if type(item) in (int, list, tuple, dict):
            raise TypeError("a tree cannot hold %r" % type(item))
        self._branches.setdefault(check_type(path, GH_Path)._indices, []).append(item)


DataTree = {Object: Tree}


class ReferencedGeometry(object):
    """Geometry that a parameter took from the Rhino document."""

    def __init__(self, rhino_object):
        self.geometry, self.object_id = rhino_object._geometry, rhino_object.Id


class IGH_Goo(StrictObject):
    def __init__(self, value):
        self._set_attributes(_value=value)

    def ToString(self):
        return convert_by_hint(self._value, "str")


class GH_Curve(IGH_Goo):
    @property
    def IsReferencedGeometry(self):
        return isinstance(self._value, ReferencedGeometry)

    @property
    def ReferenceID(self):
        return self._value.object_id if self.IsReferencedGeometry else Guid.Empty


def wrap_goo(value, as_interface):
    goo = (GH_Curve if isinstance(value, (ReferencedGeometry, Curve)) else IGH_Goo)(value)
    return Interface(goo, ("ToString",)) if as_interface else goo


def convert_by_hint(value, hint):
    if isinstance(value, ReferencedGeometry):
        value = value.geometry
    if value is None or hint == "none":
        return value
    if hint == "curve" and isinstance(value, Line):
        return PolylineCurve([value.From, value.To])
    if hint == "str":
        return value if isinstance(value, TEXT_TYPES) else "%g" % check_type(value, NUMBER_TYPES)
    if hint in ("int", "float"):
        return int(round(float(value))) if hint == "int" else float(value)
    return check_type(
        value, {"bool": bool, "point": Point3d, "vector": Vector3d, "curve": Curve, "mesh": Mesh}[hint]
    )
