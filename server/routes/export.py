"""Export routes: files, lines to bake and HTML views."""

from server.endpoints import RequestContext, Routes
from server.fields import ResponseFile
from server.response_size import check_response_size, estimate_export_bytes, estimate_lines_bytes
from server.routes.webs import UploadRequest, WebRequest
from webcore.io.rhino.lines import RhinoLines
from webcore.operations.export import ExportSummary, export_rhino_lines, export_web
from webcore.operations.view import render_view_page
from webcore.parameters.base import Model
from webcore.parameters.export import Export, LineOptions
from webcore.parameters.simulation import StrainTestName

routes = Routes()


class ExportRequest(WebRequest):
    options: Export = Export()


class LinesRequest(WebRequest):
    options: LineOptions = LineOptions()


class ViewRequest(UploadRequest):
    test: StrainTestName | None = None
    """Also simulate this test, and show the web's progressive failure."""


class ExportResponse(Model):
    files: dict[str, ResponseFile]
    summary: ExportSummary


class ViewResponse(Model):
    html: str
    """A self-contained page, which works offline."""


@routes.post("/v1/export")
def export_files(context: RequestContext, body: ExportRequest) -> ExportResponse:
    """Return a web as the content of files. The client saves them."""
    check_response_size(estimate_export_bytes(body.web, body.options))
    export_result = export_web(body.web, body.options, context.progress)
    return ExportResponse(files=export_result.files, summary=export_result.summary)


@routes.post("/v1/lines")
def export_lines(context: RequestContext, body: LinesRequest) -> RhinoLines:
    """Return the lines to bake, with the user text that lets them read back as the same web."""
    check_response_size(estimate_lines_bytes(body.web))
    return export_rhino_lines(body.web, body.options)


@routes.post("/v1/view")
def render_view(context: RequestContext, body: ViewRequest) -> ViewResponse:
    """Show a file's web in 3D, with its anchors and what cleaning changed."""
    return ViewResponse(
        html=render_view_page(body.read_web("test" if body.test else "show"), body.test, context.progress)
    )
