"""The Flask application: security checks, endpoint dispatch and JSON error responses."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import cache, partial
from typing import Any

from flask import Flask, Response, request
from pydantic import BaseModel
from werkzeug.exceptions import HTTPException, MethodNotAllowed
from werkzeug.routing import BaseConverter

from server import security
from server.endpoints import Endpoint, RequestContext, Service
from server.engine import create_request_progress
from server.errors import HTTP_STATUS_BY_CODE, ApiError, ErrorDetail, ErrorResponse, build_error_detail
from server.fields import WEBS_AS_TEXT
from server.hops.protocol import SOLVE_PATH, build_solve_error_response
from server.jobs.store import JOB_ID_PATTERN
from server.openapi import build_specification
from server.parsing import parse_body
from webcore import __version__
from webcore.errors import WebcoreError
from webcore.progress import enable_cancellation

HEALTH_PATH = "/v1/health"

_DEFAULT_HEADERS = {
    "Webcore-Version": __version__,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
}


class _JobIdConverter(BaseConverter):
    regex = JOB_ID_PATTERN


def create_app(service: Service, endpoints: Sequence[Endpoint]) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.url_map.converters["job"] = _JobIdConverter
    app.url_map.merge_slashes = False
    public_paths = {endpoint.path for endpoint in endpoints if endpoint.is_public}

    @app.before_request
    def check_request() -> None:
        security.check_host(request, service.settings)
        security.check_origin(request)
        if request.url_rule is None or request.url_rule.rule not in public_paths:
            security.check_token(request, service.settings)
        if request.path != HEALTH_PATH:
            security.check_client_version(request)

    @app.after_request
    def add_headers(response: Response) -> Response:
        for name, value in _DEFAULT_HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    get_specification = cache(partial(build_specification, endpoints))
    app.add_url_rule("/openapi.json", "openapi", lambda: _build_json_response(get_specification()))
    for endpoint in endpoints:
        view = partial(_handle_request, service, endpoint)
        app.add_url_rule(endpoint.path, f"{endpoint.method} {endpoint.path}", view, methods=[endpoint.method])
    app.register_error_handler(HTTPException, _handle_routing_error)
    app.register_error_handler(Exception, lambda error: _build_error_response(build_error_detail(error)))
    return app


def _handle_request(service: Service, endpoint: Endpoint, /, **arguments: Any) -> Response:
    progress = create_request_progress(request.environ.get("waitress.client_disconnected", lambda: False))
    body_bytes = request.content_length or 0
    with (
        enable_cancellation(progress),
        service.engine.acquire_request_slot(body_bytes, progress)
        if endpoint.is_compute_bound
        else nullcontext(),
    ):
        if endpoint.body_type is not None:
            arguments["body"] = parse_body(endpoint.body_type, request.get_data(cache=False))
        try:
            result = endpoint.handler(RequestContext(service, progress), **arguments)
        except WebcoreError as error:
            _qualify_error_field(error, arguments.get("body"))
            raise
        if isinstance(result, BaseModel):
            if endpoint.is_compute_bound:
                progress("Encoding", 0, 0)
            serialization_context = WEBS_AS_TEXT if request.args.get("webs") == "text" else None
            return _build_json_response(
                result.model_dump_json(ensure_ascii=True, by_alias=True, context=serialization_context)
            )
        return Response(status=204) if result is None else result


def _qualify_error_field(error: WebcoreError, body: BaseModel | None) -> None:
    """Prefix `error.field` with `options.` if it names a field of `body.options`."""
    options = getattr(body, "options", None)
    if error.field and options is not None and error.field.partition(".")[0] in type(options).model_fields:
        error.field = f"options.{error.field}"


def _build_json_response(text: str, status: int = 200) -> Response:
    return Response(text, status, mimetype="application/json")


def _build_error_response(error_detail: ErrorDetail) -> Response:
    body = (
        build_solve_error_response(error_detail)
        if request.path == SOLVE_PATH
        else ErrorResponse(error=error_detail)
    )
    response = _build_json_response(
        body.model_dump_json(ensure_ascii=True, by_alias=True), HTTP_STATUS_BY_CODE[error_detail.code]
    )
    if error_detail.code == "unauthorized":
        response.headers["WWW-Authenticate"] = 'Basic realm="Webcore: give the token as the password"'
    return response


def _handle_routing_error(error: HTTPException) -> Response:
    if isinstance(error, MethodNotAllowed):
        allowed_methods = ", ".join(sorted(error.valid_methods or ()))
        response = _build_error_response(
            ErrorDetail(code="wrong_method", message=f"This path accepts only {allowed_methods}.")
        )
        response.headers["Allow"] = allowed_methods
        return response
    if error.code == HTTP_STATUS_BY_CODE["not_found"]:
        message = f"No route matches {request.path}. /openapi.json lists the routes."
        return _build_error_response(build_error_detail(ApiError("not_found", message)))
    return _build_error_response(ErrorDetail(code="invalid", message=error.description or error.name))
