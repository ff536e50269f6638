"""The modal analysis route."""

from server.endpoints import RequestContext, Routes
from server.fields import Name, ResponseFile
from server.response_size import NUMBER_BYTES, check_response_size
from server.routes.webs import WebRequest
from webcore.operations.modal import ModalSummary, ModeShapes, build_modal_files, compute_modes
from webcore.parameters.base import Model
from webcore.parameters.modal import ModalAnalysis

routes = Routes()


class ModesRequest(WebRequest):
    options: ModalAnalysis = ModalAnalysis()
    shapes: bool = False
    """Also return the mode shapes."""
    report: bool = False
    """Also return the animated report and the tables."""
    name: Name = "Web"
    """The report's title."""


class ModesResponse(Model):
    summary: ModalSummary
    shapes: ModeShapes | None
    files: dict[str, ResponseFile]


@routes.post("/v1/modes")
def find_modes(context: RequestContext, body: ModesRequest) -> ModesResponse:
    """Return a web's natural frequencies. It stops if the client disconnects."""
    bytes_per_node = NUMBER_BYTES * body.options.count * (2 * body.shapes + 8 * body.report)
    check_response_size(len(body.web.nodes) * bytes_per_node)
    result = compute_modes(body.web, body.options, progress=context.progress)
    check_response_size(len(result.modes.positions) * bytes_per_node)
    return ModesResponse(
        summary=result.summary,
        shapes=result.list_shapes() if body.shapes else None,
        files=build_modal_files(result, body.name) if body.report else {},
    )
