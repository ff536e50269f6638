"""The two routes that Hops calls."""

from server.endpoints import RequestContext, Routes
from server.errors import ApiError
from server.hops.component import Component
from server.hops.components import COMPONENTS
from server.hops.protocol import SOLVE_PATH, ComponentDescription, SolveRequest, SolveResponse

routes = Routes()


# Hops sends its key when it solves, but not when it asks for a description.
@routes.get("/hops/<name>", is_public=True)
def describe_component(context: RequestContext, name: str) -> ComponentDescription:
    return _get_component(name).describe()


@routes.post(SOLVE_PATH)
def solve_component(context: RequestContext, body: SolveRequest) -> SolveResponse:
    # `pointer` is the path of the component's URL. Hops strips any query.
    name = body.pointer.strip("/").rpartition("/")[2]
    return _get_component(name).solve(context, body)


def _get_component(name: str) -> Component:
    if name.lower() not in COMPONENTS:
        paths = ", ".join(f"/hops/{component_name}" for component_name in COMPONENTS)
        raise ApiError("not_found", f"There is no component named {name}. Use one of: {paths}.")
    return COMPONENTS[name.lower()]
