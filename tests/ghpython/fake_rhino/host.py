"""A fake Rhino process for Python 2.7 and 3.9. It executes one JSON command per line of stdin."""

import importlib
import json
import socket
import sys
import threading
import time
import traceback
import types
from collections import OrderedDict

import data_trees
import dotnet
import geometry
import rhino_document
import solver
from geometry import ArcCurve, Line, Mesh, Point3d, PolylineCurve, Vector3d
from rhino_document import RhinoDoc

try:
    import http.client as httplib
except ImportError:
    import httplib

NAMESPACES = {
    "System": (dotnet, "Guid Object"),
    "System.Drawing": (dotnet, "Color"),
    "Rhino": (rhino_document, "RhinoDoc RhinoMath UnitSystem"),
    "Rhino.DocObjects": (
        rhino_document,
        "Layer ObjectAttributes ObjectColorSource ObjectEnumeratorSettings RhinoObject",
    ),
    "Rhino.Geometry": (geometry, "Curve Line Mesh Point3d Polyline PolylineCurve Vector3d"),
    "Grasshopper": (data_trees, "DataTree"),
    "Grasshopper.Kernel": (
        solver,
        "GH_Component GH_Document GH_DocumentObject GH_RuntimeMessageLevel GH_SolutionPhase",
    ),
    "Grasshopper.Kernel.Data": (data_trees, "GH_Path"),
    "Grasshopper.Kernel.Types": (data_trees, "GH_Curve IGH_Goo"),
    "scriptcontext": (None, ""),
    "clr": (None, ""),
}
# Python 2 empties a module that nothing refers to.
RETAINED_MODULES = []


def to_xyz(point):
    return [point.X, point.Y, point.Z]


def decode_value(value):
    if not isinstance(value, dict):
        return value
    [(kind, data)] = value.items()
    return {
        "point": lambda: Point3d(*data),
        "vector": lambda: Vector3d(*data),
        "curve": lambda: PolylineCurve([Point3d(*point) for point in data]),
        "arc": lambda: ArcCurve(*data),
        "mesh": lambda: Mesh([Point3d(*point) for point in data[0]], data[1]),
        "object": lambda: data_trees.ReferencedGeometry(RhinoDoc.ActiveDoc.Objects._members[data]),
    }[kind]()


def encode_value(value):
    if isinstance(value, (Point3d, Vector3d)):
        return to_xyz(value)
    if isinstance(value, Line):
        return [to_xyz(value.From), to_xyz(value.To)]
    if isinstance(value, PolylineCurve):
        return [to_xyz(point) for point in value._points]
    return value._rgb if isinstance(value, dotnet.Color) else value


def install_module(name, source, members):
    sys.modules[name] = types.ModuleType(name)
    vars(sys.modules[name]).update((member, getattr(source, member)) for member in members.split())


def add_reference(assembly):
    assert assembly == "System.Diagnostics.Process"
    install_module("System.Diagnostics", dotnet, "Process ProcessStartInfo")


def install_json_module():
    """Imitate IronPython's json: no compiled parser, and no `dumps`, which fails on accented text there."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "json"]:
        RETAINED_MODULES.append(sys.modules.pop(name))
    if not solver.IS_RHINO_8:
        sys.modules["_json"] = None
    del importlib.import_module("json").dumps


class Host(object):
    def __init__(self):
        for name, (source, members) in NAMESPACES.items():
            install_module(name, source, members)
        sys.modules["clr"].AddReference = add_reference
        install_json_module()
        self.clock, self.connect = time.time, socket.create_connection
        time.time = lambda: self.clock() + self.clock_offset
        socket.create_connection = self.connect_to_allowed_port
        self.canvas_thread = threading.current_thread()
        self.get_response = httplib.HTTPConnection.getresponse
        httplib.HTTPConnection.getresponse = lambda connection: self.get_timed_response(connection)

    def connect_to_allowed_port(self, address, *arguments):
        assert address[0] == "127.0.0.1" and address[1] in self.allowed_ports, (
            "not a port of this test: %r" % (address,)
        )
        self.connection_count += 1
        return self.connect(address, *arguments)

    def get_timed_response(self, connection):
        start_time = self.clock()
        if threading.current_thread() is not self.canvas_thread:
            time.sleep(self.response_delay)
        try:
            return self.get_response(connection)
        finally:
            self.request_durations.append(self.clock() - start_time)

    def start_rhino(self, user_object_directory, allowed_ports):
        """Reset all session state."""
        self.allowed_ports, self.clock_offset, self.request_durations, self.connection_count = (
            allowed_ports,
            0.0,
            [],
            0,
        )
        self.response_delay = 0.0
        solver.GH_Document.escape_is_down = False
        sys.modules["scriptcontext"].sticky = {}
        attributes = {"UserObjectFolders": dotnet.Collection([user_object_directory])}
        sys.modules["Grasshopper"].Folders = type("Folders", (), attributes)

    def create_rhino_document(self, units, tolerance):
        RhinoDoc.ActiveDoc = RhinoDoc(units, tolerance)

    def create_definition(self, instance_id, path=None):
        self.document = solver.GH_Document(instance_id, path)

    def add_component(self, component_spec):
        self.document._components[component_spec["id"]] = solver.GH_Component(self.document, component_spec)

    def set_source_data(self, source, branches):
        self.document._data[source] = OrderedDict(
            (tuple(path), [decode_value(item) for item in items]) for path, items in branches
        )
        self.document._expire_recipients(source)

    def connect_input(self, instance_id, name, sources):
        component = self.document._components[instance_id]
        [port] = [port for port in component.Params.Input if port.NickName == name]
        port._set_attributes(_sources=sources)
        component.ExpireSolution(False)

    def delete_component(self, instance_id):
        self.document._components.pop(instance_id)._set_attributes(_document=None)

    def disable_component(self, instance_id):
        self.document._components[instance_id]._set_attributes(Locked=True)

    def recompute(self):
        for component in self.document._components.values():
            component.ExpireSolution(False)

    def solve(self):
        """Run one solution, and return whether another is scheduled."""
        self.document._solve()
        return bool(self.document._scheduled)

    def advance_clock(self, seconds):
        self.clock_offset += seconds

    def set_response_delay(self, seconds):
        """Delay the responses that scripts await in background threads."""
        self.response_delay = seconds

    def hold_escape(self):
        solver.GH_Document.escape_is_down = True

    def pop_request_durations(self):
        durations, self.request_durations = self.request_durations, []
        return durations

    def get_connection_count(self):
        return self.connection_count

    def get_source_data(self, source):
        return [
            [path, [encode_value(item) for item in items]]
            for path, items in self.document._data[source].items()
        ]

    def get_component_status(self, instance_id):
        component = self.document._components[instance_id]
        messages = [[str(level), text] for level, text in component._messages]
        return {"label": component.Message, "messages": messages, "seconds": component._seconds}

    def get_document_snapshot(self):
        model = RhinoDoc.ActiveDoc
        layers = [layer and model.Layers._get_full_path(layer) for layer in model.Layers._members]
        objects = [
            {
                "id": str(member.Id),
                "geometry": encode_value(member._geometry),
                "is_line": isinstance(member._geometry, Line),
                "layer": layers[member.Attributes.LayerIndex],
                "groups": member.Attributes._groups,
                "text": member.Attributes._text,
            }
            for member in model.Objects._members.values()
        ]
        assert not model._recording, "an undo record was left open"
        return {
            "objects": objects,
            "layers": [layer for layer in layers if layer],
            "undo_steps": len(model._history),
        }

    def undo(self):
        RhinoDoc.ActiveDoc._undo()

    def copy_object(self, object_id):
        """As Rhino's Copy does, with the user text."""
        members = RhinoDoc.ActiveDoc.Objects._members
        copy = rhino_document.RhinoObject(members[object_id]._geometry, members[object_id].Attributes)
        members[str(copy.Id)] = copy
        return str(copy.Id)

    def hide_object(self, object_id):
        RhinoDoc.ActiveDoc.Objects._members[object_id]._set_attributes(_hidden=True)

    def count_running_processes(self):
        return sum(child.poll() is None for child in dotnet.Process.children)

    def kill_processes(self):
        """Kill the processes that the scripts started, and return their count."""
        children, dotnet.Process.children = dotnet.Process.children, []
        for child in children:
            if child.poll() is None:
                child.kill()
                child.wait()
        return len(children)


def main():
    host = Host()
    for line in iter(sys.stdin.readline, ""):
        name, arguments = json.loads(line)
        try:
            response = json.dumps({"result": getattr(host, name)(*arguments)})
        except Exception:
            response = json.dumps({"error": traceback.format_exc()})
        sys.stdout.write(response + "\n")
        sys.stdout.flush()
    host.kill_processes()


if __name__ == "__main__":
    main()
