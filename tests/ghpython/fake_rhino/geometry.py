"""Rhino.Geometry."""

import math

from dotnet import NUMBER_TYPES, Collection, StrictObject, check_argument_types, check_type


class XyzValue(object):
    __slots__ = ("X", "Y", "Z")

    def __init__(self, x, y, z):
        if type(x) not in NUMBER_TYPES or type(y) not in NUMBER_TYPES or type(z) not in NUMBER_TYPES:
            raise TypeError("expected numbers, got %r" % ((x, y, z),))
        self.X, self.Y, self.Z = float(x), float(y), float(z)


class Point3d(XyzValue):
    __slots__ = ()


class Vector3d(XyzValue):
    __slots__ = ()

    @property
    def Length(self):
        return math.sqrt(self.X**2 + self.Y**2 + self.Z**2)


class Line(object):
    __slots__ = ("From", "To")

    def __init__(self, start, end):
        self.From, self.To = check_type(start, Point3d), check_type(end, Point3d)


class Polyline(Collection):
    def __init__(self):
        self._items = []

    @check_argument_types(Point3d)
    def Add(self, point):
        self._items.append(point)

    def ToPolylineCurve(self):
        return PolylineCurve(self._items)


class Curve(StrictObject):
    pass


class PolylineCurve(Curve):
    def __init__(self, points):
        self._set_attributes(_points=points)

    def ToPolyline(self):
        polyline = Polyline()
        polyline._items = self._points
        return polyline

    def TryGetPolyline(self):
        return True, self.ToPolyline()


class ArcCurve(Curve):
    """In a horizontal plane, between two angles."""

    def __init__(self, center, radius, start_angle, end_angle):
        self._set_attributes(
            _center=center, _radius=radius, _start_angle=start_angle, _sweep=end_angle - start_angle
        )

    def TryGetPolyline(self):
        return False, None

    def GetLength(self):
        return self._radius * self._sweep

    @check_argument_types(NUMBER_TYPES, NUMBER_TYPES, NUMBER_TYPES, NUMBER_TYPES)
    def ToPolyline(self, tolerance, angle, _min_length, _max_length):
        count = int(self._sweep / min(angle, 2 * math.acos(1 - tolerance / self._radius))) + 1
        x, y, z = self._center
        angles = [self._start_angle + self._sweep * step / count for step in range(count + 1)]
        return PolylineCurve(
            [Point3d(x + self._radius * math.cos(a), y + self._radius * math.sin(a), z) for a in angles]
        )


class MeshFace(StrictObject):
    def __init__(self, corners):
        self._set_attributes(
            A=corners[0], B=corners[1], C=corners[2], D=corners[-1], IsQuad=len(corners) == 4
        )


class MeshVertexList(StrictObject):
    def __init__(self, points):
        self._set_attributes(_points=points)

    def ToPoint3dArray(self):
        return Collection(self._points)


class Mesh(StrictObject):
    def __init__(self, points, faces):
        self._set_attributes(
            Vertices=MeshVertexList(points), Faces=Collection([MeshFace(face) for face in faces])
        )
