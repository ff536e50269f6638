"""The OpenAPI document, generated from the endpoints' annotations."""

import inspect
import json
import re
from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from server.endpoints import Endpoint
from server.errors import ErrorResponse
from server.jobs.store import JOB_ID_PATTERN
from webcore import __version__

_PATH_PARAMETER = re.compile(r"<(?:(\w+):)?(\w+)>")
_SCHEMAS_BY_CONVERTER = {
    "job": {"type": "string", "pattern": f"^{JOB_ID_PATTERN}$"},
    "int": {"type": "integer", "minimum": 0},
}
_WEBS_AS_TEXT = {
    "name": "webs",
    "in": "query",
    "description": "With `text`, each web in the response is a string that holds its JSON.",
    "schema": {"type": "string", "enum": ["text"]},
}

Schemas = dict[tuple[Any, JsonSchemaMode], dict[str, Any]]


def build_specification(endpoints: Sequence[Endpoint]) -> str:
    # The Hops protocol and the page are not part of the API.
    api_endpoints = [endpoint for endpoint in endpoints if endpoint.path.startswith("/v1/")]
    model_modes: list[tuple[Any, JsonSchemaMode]] = [(ErrorResponse, "serialization")]
    model_modes += [(endpoint.body_type, "validation") for endpoint in api_endpoints if endpoint.body_type]
    model_modes += [
        (endpoint.response_type, "serialization")
        for endpoint in api_endpoints
        if endpoint.response_type not in (None, bytes)
    ]
    schemas, definitions = TypeAdapter.json_schemas(
        [(model, mode, TypeAdapter(model)) for model, mode in dict.fromkeys(model_modes)],
        ref_template="#/components/schemas/{model}",
    )
    paths: dict[str, dict[str, Any]] = {}
    for endpoint in api_endpoints:
        path = _PATH_PARAMETER.sub(r"{\2}", endpoint.path)
        paths.setdefault(path, {})[endpoint.method.lower()] = _build_operation(endpoint, schemas)
    return json.dumps(
        {
            "openapi": "3.1.0",
            "info": {
                "title": "Webcore",
                "version": __version__,
                "description": "Numbers are SI. A quantity may also be text with a unit, such as 2mm.",
            },
            "paths": paths,
            "components": {
                "schemas": definitions["$defs"],
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            },
            "security": [{}, {"token": []}],
        }
    )


def _build_operation(endpoint: Endpoint, schemas: Schemas) -> dict[str, Any]:
    summary, _, description = (inspect.getdoc(endpoint.handler) or "").partition("\n\n")
    parameters = [
        {
            "name": name,
            "in": "path",
            "required": True,
            "schema": _SCHEMAS_BY_CONVERTER.get(converter, {"type": "string"}),
        }
        for converter, name in _PATH_PARAMETER.findall(endpoint.path)
    ]
    if "web" in getattr(endpoint.response_type, "model_fields", ()):
        parameters.append(_WEBS_AS_TEXT)
    error_content = _build_content(schemas[ErrorResponse, "serialization"])
    operation = {
        "operationId": endpoint.handler.__name__,
        "tags": [endpoint.handler.__module__.rpartition(".")[2]],
        "summary": summary,
        "description": description,
        "parameters": parameters,
        "responses": {
            **_build_success_response(endpoint, schemas),
            "4XX": {"description": "The request is rejected, or its input is invalid.", **error_content},
            "507": {"description": "The disk is full.", **error_content},
        },
    }
    if endpoint.body_type:
        operation["requestBody"] = {
            "required": True,
            **_build_content(schemas[endpoint.body_type, "validation"]),
        }
    return operation


def _build_success_response(endpoint: Endpoint, schemas: Schemas) -> dict[str, Any]:
    if endpoint.response_type is None:
        return {"204": {"description": "Done."}}
    if endpoint.response_type is bytes:
        return {"200": {"description": "The file.", "content": {"*/*": {}}}}
    return {
        "200": {
            "description": "The result.",
            **_build_content(schemas[endpoint.response_type, "serialization"]),
        }
    }


def _build_content(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}
