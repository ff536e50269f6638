"""Routes as typed functions, whose annotations define the request, the response and the OpenAPI schema."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_type_hints

from pydantic import BaseModel

from server.engine import Engine
from server.jobs.scheduler import Scheduler
from server.settings import Settings
from webcore.progress import Progress


@dataclass(frozen=True)
class Service:
    """State shared by all requests."""

    settings: Settings
    engine: Engine
    jobs: Scheduler
    shut_down: Callable[[], None]


@dataclass(frozen=True)
class RequestContext:
    """The first argument of every handler. The second, `body`, is the request's model."""

    service: Service
    progress: Progress

    @property
    def jobs(self) -> Scheduler:
        return self.service.jobs

    @property
    def worker_count(self) -> int:
        return self.service.settings.worker_count


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    handler: Callable[..., Any]
    body_type: type[BaseModel] | None
    response_type: Any
    """A model or a union of models; None for no content, and `bytes` for a file."""
    is_compute_bound: bool
    """Waits for the warm-up, and counts towards MAX_COMPUTING_REQUESTS."""
    is_public: bool
    """Needs no token."""


class Routes:
    def __init__(self) -> None:
        self.endpoints: list[Endpoint] = []

    def add_route[Handler: Callable[..., Any]](
        self,
        method: str,
        path: str,
        *,
        is_compute_bound: bool = False,
        is_public: bool = False,
        response_type: Any = None,
    ) -> Callable[[Handler], Handler]:
        """`response_type` overrides the return annotation of a handler that sends stored bytes."""

        def register_handler(handler: Handler) -> Handler:
            hints = get_type_hints(handler)
            return_type = None if hints["return"] is type(None) else hints["return"]
            self.endpoints.append(
                Endpoint(
                    method,
                    path,
                    handler,
                    hints.get("body"),
                    response_type or return_type,
                    is_compute_bound,
                    is_public,
                )
            )
            return handler

        return register_handler

    def get[Handler: Callable[..., Any]](self, path: str, **options: Any) -> Callable[[Handler], Handler]:
        return self.add_route("GET", path, **options)

    def post[Handler: Callable[..., Any]](
        self, path: str, *, is_compute_bound: bool = True, **options: Any
    ) -> Callable[[Handler], Handler]:
        return self.add_route("POST", path, is_compute_bound=is_compute_bound, **options)
