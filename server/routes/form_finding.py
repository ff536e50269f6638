"""The form finding routes."""

from server.endpoints import RequestContext, Routes
from server.fields import Name, ResponseFile, ResponseWeb
from server.response_size import check_response_size, estimate_export_bytes, estimate_web_bytes
from server.routes.webs import UploadRequest, WebRequest
from webcore.operations.form_finding import FormSummary, find_form
from webcore.operations.reading import ImportResult
from webcore.parameters.base import Model
from webcore.parameters.export import Export
from webcore.parameters.form_finding import FormFinding
from webcore.web import Web

routes = Routes()


class _FormFields(Model):
    options: FormFinding = FormFinding()
    report: bool = False
    """Also return the report, the form as a Rhino model, and its cut list."""
    name: Name = "Web"
    """The report's title."""


class FormRequest(_FormFields, WebRequest):
    pass


class FormUploadRequest(_FormFields):
    sketch: UploadRequest
    """As for /v1/webs/import."""


class FormResponse(Model):
    summary: FormSummary
    web: ResponseWeb
    tension: list[float]
    """N in each thread; negative for a strut in compression."""
    files: dict[str, ResponseFile]


def _build_form_response(
    context: RequestContext, sketch: Web | ImportResult, body: _FormFields
) -> FormResponse:
    web = sketch if isinstance(sketch, Web) else sketch.web
    file_bytes = 2 * estimate_export_bytes(web, Export(format="3dm")) if body.report else 0
    check_response_size(estimate_web_bytes(web) + file_bytes)
    result, files = find_form(sketch, body.options, progress=context.progress), {}
    if body.report:
        from webcore.operations.form_files import build_form_files

        files = build_form_files(result, body.name, context.progress)
    return FormResponse(summary=result.summary, web=result.web, tension=result.tension.tolist(), files=files)


@routes.post("/v1/form-find")
def find_web_form(context: RequestContext, body: FormRequest) -> FormResponse:
    """Find the shape in which each rope has its target. It stops if the client disconnects."""
    return _build_form_response(context, body.web, body)


@routes.post("/v1/form-find/files")
def find_file_form(context: RequestContext, body: FormUploadRequest) -> FormResponse:
    """The same from the content of files, whose layers and force densities can set the targets."""
    return _build_form_response(context, body.sketch.read_web("test"), body)
