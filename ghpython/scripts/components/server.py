"""Sets the definition's server, and starts or stops it."""

from typing import Any

from Grasshopper.Kernel import GH_RuntimeMessageLevel

from runtime.context import ComponentContext
from runtime.errors import ComponentError, ResultPending
from runtime.launcher import ensure_server_running, get_health


def expire_siblings(context, expire_all):
    # type: (ComponentContext, bool) -> None
    def expire():
        # type: () -> None
        for member in context.find_sibling_components():
            has_error = member.RuntimeMessageLevel == GH_RuntimeMessageLevel.Error
            if member.Name != context.component.Name and (expire_all or has_error):
                member.ExpireSolution(False)

    context.schedule_solution(1, expire)


def solve(context, start, stop, address, token):
    # type: (ComponentContext, bool, bool, str | None, str | None) -> dict[str, Any]
    if context.state.get("connection", (None, None)) != (address, token):
        context.state["connection"] = (address, token)
        expire_siblings(context, True)
    was_ready = context.state.pop("ready", False)
    client = context.configure_client(address, token)
    try:
        health = get_health(client)
        if not stop:
            # /v1/health is unauthenticated. This request fails if the version or token is wrong.
            client.get("/v1/jobs")
    except ComponentError as error:
        # A stopping server may answer the first request and drop the second.
        if error.code not in ("unreachable", "dropped"):
            raise
        pending = ensure_server_running(client, explicit=start)
        context.schedule_poll()
        raise pending
    if stop:
        client.post("/v1/shutdown", {})
        context.schedule_poll()
        raise ResultPending("The server is stopping.", "Stopping")
    context.require_server_ready(health)
    context.state["ready"] = True
    if start or not was_ready:
        expire_siblings(context, False)
    for message in health["problems"]:
        context.add_warning(message)
    context.set_label("Ready")
    status = "Webcore %(version)s on %(device)s, %(jobs_running)d jobs running" % health
    return {"ready": True, "status": status, "page": client.address + "/"}
