"""Health and shutdown routes."""

import os
from typing import Literal

from server.endpoints import RequestContext, Routes
from webcore import __version__
from webcore.parameters.base import Model

routes = Routes()


class Health(Model):
    name: Literal["webcore"] = "webcore"
    version: str = __version__
    status: Literal["warming", "ready"]
    """While warming, requests that compute wait until the kernel and the models are loaded."""
    device: str | None
    """Where models run: cuda, mps or cpu. Unknown until ready."""
    pid: int
    jobs_running: int
    problems: tuple[str, ...]
    """Errors from the warm-up."""


@routes.get("/v1/health")
def get_health(context: RequestContext) -> Health:
    """Report whether the server is ready. This route never blocks."""
    engine = context.service.engine
    return Health(
        status="ready" if engine.ready.is_set() else "warming",
        device=engine.device,
        pid=os.getpid(),
        jobs_running=context.jobs.count_running_jobs(),
        problems=tuple(engine.warm_up_errors),
    )


@routes.post("/v1/shutdown", is_compute_bound=False)
def shut_down_server(context: RequestContext) -> Health:
    """Stop the server. Unfinished jobs resume when it next starts."""
    context.service.shut_down()
    return get_health(context)
