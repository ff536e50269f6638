"""Drives the fake Rhino process, with scripts read from built `.ghuser` and `.ghx` files."""

import base64
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from uuid import uuid4

from ghpython.archive import from_binary, from_xml
from ghpython.containers import HINTS, build_user_object
from ghpython.registry import COMPONENTS
from webcore.web import WebDocument

HOST_SCRIPT = Path(__file__).parent / "fake_rhino" / "host.py"
PYTHON_VERSION_BY_RHINO = {7: "2.7", 8: "3.9"}


@cache
def find_python(rhino_version):
    """Return the interpreter for `rhino_version`. Rhino 8 falls back to this one, Rhino 7 to None."""
    version = PYTHON_VERSION_BY_RHINO[rhino_version]
    variable = f"WEBCORE_PYTHON{version.replace('.', '')}"
    configured_python = os.environ.get(variable)
    if python := configured_python or shutil.which(f"python{version}"):
        process = subprocess.run(
            [python, "-c", "import sys; print(sys.version)"], capture_output=True, check=False
        )
        if process.stdout.startswith(f"{version}.".encode()):
            return python
    assert not configured_python, f"{variable} does not name Python {version}"
    return sys.executable if rhino_version == 8 else None


def extract_script(container, rhino_version):
    if rhino_version == 7:
        return container["CodeInput"]
    return base64.b64decode((container / "Script")["Text"]).decode()


@cache
def build_container(title, rhino_version):
    [component] = [component for component in COMPONENTS if component.title == title]
    return from_binary(from_binary(build_user_object(component, rhino_version))["Object"])


def parse_web_wire(wire):
    return WebDocument.model_validate_json(wire.partition("\n")[2]).to_web()


def build_point(*xyz):
    return {"point": [float(value) for value in xyz]}


def build_vector(*xyz):
    return {"vector": list(xyz)}


def build_curve(*points):
    return {"curve": [[float(value) for value in xyz] for xyz in points]}


@dataclass
class Tree:
    branches: dict


@dataclass
class Output:
    instance_id: str


class PlacedComponent:
    """A component on the canvas."""

    def __init__(self, rhino, instance_id, outputs):
        self.rhino, self.instance_id, self.outputs = rhino, instance_id, outputs

    def get_output(self, name):
        return Output(self.outputs[name])

    def set_inputs(self, **inputs):
        for name, value in inputs.items():
            members = value if isinstance(value, list) else [value]
            is_wired = members and all(isinstance(member, Output) for member in members)
            sources = (
                [member.instance_id for member in members] if is_wired else [self.rhino.create_source(value)]
            )
            self.rhino.call("connect_input", self.instance_id, name, sources)
        return self

    def press_button(self, name):
        """Set input `name` to True and then False, with a solution after each."""
        for is_down in (True, False):
            self.set_inputs(**{name: is_down})
            self.rhino.run_solution()
        return self.rhino

    def get_tree(self, name):
        return {tuple(path): items for path, items in self.rhino.call("get_source_data", self.outputs[name])}

    def __getitem__(self, name):
        return [item for items in self.get_tree(name).values() for item in items]

    def get_item(self, name):
        items = self[name]
        assert len(items) == 1, (items[:3], self.messages)
        return items[0]

    @property
    def label(self):
        return self.rhino.call("get_component_status", self.instance_id)["label"]

    @property
    def messages(self):
        return [
            tuple(message)
            for message in self.rhino.call("get_component_status", self.instance_id)["messages"]
        ]

    @property
    def warnings_and_errors(self):
        return [text for level, text in self.messages if level != "Remark"]

    @property
    def error(self):
        """The only message of a component that failed without outputs."""
        [(level, text)] = self.messages
        assert level == "Error" and "Internal error" not in text, text
        assert not any(self[name] for name in self.outputs)
        return text


class FakeRhino:
    def __init__(self, version, environment=None):
        self.version = version
        self.process = subprocess.Popen(
            [find_python(version), "-B", "-E", "-s", str(HOST_SCRIPT)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | (environment or {}),
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()

    def call(self, name, *arguments):
        self.process.stdin.write(json.dumps([name, arguments]).encode() + b"\n")
        self.process.stdin.flush()
        response = json.loads(self.process.stdout.readline())
        assert "result" in response, response["error"]
        return response["result"]

    def start(self, user_object_directory, ports, units="Millimeters", tolerance=0.001):
        """A new session. The scripts may connect to the given loopback ports alone."""
        self.session = (user_object_directory, ports, units, tolerance)
        self.call("start_rhino", str(user_object_directory), ports)
        self.call("create_rhino_document", units, tolerance)
        self.call("create_definition", str(uuid4()))
        return self

    def restart(self):
        return self.start(*self.session)

    def create_source(self, value, source=None):
        branches = (
            value.branches
            if isinstance(value, Tree)
            else {(0,): value if isinstance(value, list) else [value]}
        )
        source = source or str(uuid4())
        self.call("set_source_data", source, list(branches.items()))
        return source

    def add_component(self, title, **inputs):
        return self._add_container(build_container(title, self.version), map_id=lambda _: uuid4()).set_inputs(
            **inputs
        )

    def _add_container(self, container, map_id):
        ports = container / "ParameterData"
        hints = {instance_id: hint for hint, instance_id in HINTS[self.version].items()}
        inputs = [
            [
                port["NickName"],
                hints[str(port["TypeHintID"])],
                ("item", "list", "tree")[port["ScriptParamAccess"]],
                list(map(str, port.get_values("Source"))),
            ]
            for port in ports.get_children("InputParam")
        ]
        outputs = {
            port["NickName"]: str(map_id(port["InstanceGuid"])) for port in ports.get_children("OutputParam")
        }
        instance_id = str(map_id(container["InstanceGuid"]))
        component_spec = {
            "id": instance_id,
            "name": container["Name"],
            "inputs": inputs,
            "outputs": list(outputs.items()),
        }
        self.call("add_component", component_spec | {"script": extract_script(container, self.version)})
        return PlacedComponent(self, instance_id, outputs)

    def open_definition(self, content, path=None):
        """Opens a `.ghx`. Returns its components, and the ids of its controls, by nickname."""
        definition = from_xml(content) / "Definition"
        self.call("create_definition", str((definition / "DocumentHeader")["DocumentID"]), path)
        objects = {}
        for chunk in (definition / "DefinitionObjects").chunks:
            container = chunk / "Container"
            if container.get_children("ParameterData"):
                objects[container["Name"].removeprefix("Webcore ")] = self._add_container(
                    container, map_id=lambda instance_id: instance_id
                )
            elif chunk["Name"] in CONTROL_READERS and not container.get_values("Source"):
                value = CONTROL_READERS[chunk["Name"]](container)
                objects[container["NickName"]] = self.create_source(value, str(container["InstanceGuid"]))
        return objects

    def run_solution(self):
        """One solution. Returns whether another is scheduled."""
        return self.call("solve")

    def solve(self, until=lambda: False):
        """Solutions until none is scheduled."""
        deadline = time.monotonic() + 600
        while self.run_solution() and not until():
            assert time.monotonic() < deadline, "solutions were still scheduled after 600 s"
            time.sleep(0.2)

    @property
    def document(self):
        return self.call("get_document_snapshot")


CONTROL_READERS = {
    "Number Slider": lambda container: (container / "Slider")["Value"],
    "Panel": lambda container: (
        container["UserText"]
        if (container / "PanelProperties")["Multiline"]
        else container["UserText"].splitlines()
    ),
    "Button": lambda _: False,
    "Value List": lambda container: [
        json.loads(item["Expression"]) for item in container.get_children("ListItem") if item["Selected"]
    ],
}
