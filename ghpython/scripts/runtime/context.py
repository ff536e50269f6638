"""A component's messages, state between solutions, and server connection."""

from typing import Any, Callable, Iterable

import scriptcontext  # pyright: ignore[reportMissingImports]
from Grasshopper.Kernel import (
    GH_Component,
    GH_Document,
    GH_DocumentObject,
    GH_RuntimeMessageLevel,
    GH_SolutionPhase,
)
from Grasshopper.Kernel.Types import IGH_Goo

from runtime.client import DEFAULT_PORT, LOOPBACK, Client
from runtime.errors import ResultPending
from runtime.launcher import get_health, read_installation

# Each poll recomputes everything downstream.
POLL_MILLISECONDS = 500
SERVER_NAME = "Webcore Server"


def unwrap_interface(value):
    # type: (Any) -> Any
    """Return the implementation: Python 3 may expose only a .NET object's interface."""
    return getattr(value, "__implementation__", value)


def get_document_object(member):
    # type: (Any) -> GH_DocumentObject
    return unwrap_interface(member)


def get_first_text(data):
    # type: (Iterable[IGH_Goo]) -> str
    return next((goo.ToString() for goo in data), "")


def get_input_text(component, name):
    # type: (GH_Component, str) -> str
    for port in component.Params.Input:
        if get_document_object(port).NickName == name:
            return get_first_text(port.VolatileData.AllData(True))
    return ""


class ComponentContext(object):
    def __init__(self, component, version):
        # type: (GH_Component, str) -> None
        self.component = component
        self.document = component.OnPingDocument()
        self.version = version
        self.pressed_buttons = False
        self.client = None  # type: Client | None
        key = "webcore.%s.%s" % (self.document.DocumentID, component.InstanceGuid)
        self.state = scriptcontext.sticky.setdefault(key, {})  # type: dict[str, Any]

    def set_label(self, text):
        # type: (str) -> None
        self.component.Message = text

    def add_remark(self, text):
        # type: (str) -> None
        self.component.AddRuntimeMessage(GH_RuntimeMessageLevel.Remark, text)

    def add_warning(self, text):
        # type: (str) -> None
        self.component.AddRuntimeMessage(GH_RuntimeMessageLevel.Warning, text)

    def add_error(self, text):
        # type: (str) -> None
        self.component.AddRuntimeMessage(GH_RuntimeMessageLevel.Error, text)

    def find_sibling_components(self):
        # type: () -> list[GH_Component]
        """The other enabled Webcore components of this definition."""
        webcore_objects = [
            member
            for member in map(get_document_object, self.document.Objects)
            if (member.Name or "").startswith("Webcore ")
        ]
        return [
            member
            for member in webcore_objects
            if isinstance(member, GH_Component)
            and not member.Locked
            and str(member.InstanceGuid) != str(self.component.InstanceGuid)
        ]

    def configure_client(self, address, token):
        # type: (str | None, str | None) -> Client
        address = address or "%s:%d" % (LOOPBACK, read_installation().get("port", DEFAULT_PORT))
        self.client = Client(address, token or "", self.version)
        return self.client

    @property
    def server(self):
        # type: () -> Client
        client = self.client
        if client is None:
            client = self.resolve_client()
            self.require_server_ready(get_health(client))
        return client

    def require_server_ready(self, health):
        # type: (dict[str, Any]) -> None
        """Raise ResultPending during warm-up, when a request would block the canvas."""
        if health["status"] != "ready":
            self.schedule_poll()
            raise ResultPending(
                "The Webcore server is warming up. The first time takes longest.", "Warming up"
            )

    def resolve_client(self):
        # type: () -> Client
        """Use the address and token of the definition's Server component, if it has one."""
        for member in self.find_sibling_components():
            if member.Name == SERVER_NAME:
                if member.Phase == GH_SolutionPhase.Blank:
                    self.schedule_poll(1)
                    raise ResultPending("Waiting for the Server component.")
                return self.configure_client(
                    get_input_text(member, "address"), get_input_text(member, "token")
                )
        return self.configure_client(None, None)

    def schedule_solution(self, delay_milliseconds, callback):
        # type: (int, Callable[[], None]) -> None
        delegate = GH_Document.GH_ScheduleDelegate  # pyright: ignore[reportAttributeAccessIssue]
        self.document.ScheduleSolution(delay_milliseconds, delegate(lambda _: callback()))

    def schedule_poll(self, delay_milliseconds=POLL_MILLISECONDS):
        # type: (int) -> None
        """Schedule another solution, or cancel the tasks if the component is deleted or disabled by then."""

        def expire():
            # type: () -> None
            if self.component.OnPingDocument() is None or self.component.Locked:
                self.cancel_task("background_request")
                self.cancel_task("search")
            else:
                self.component.ExpireSolution(False)

        self.schedule_solution(delay_milliseconds, expire)

    def cancel_task(self, name):
        # type: (str) -> None
        task = self.state.pop(name, None)
        if task is not None:
            task.cancel()
