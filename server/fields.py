"""Field types for webs, files and names in requests and responses."""

import base64
from typing import Annotated, Any, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    GetCoreSchemaHandler,
    GetPydanticSchema,
    PlainSerializer,
    SerializationInfo,
    WithJsonSchema,
)
from pydantic_core import CoreSchema, core_schema, from_json

from server.jobs.store import JOB_ID_PATTERN
from server.limits import MAX_BATCH, MAX_FILES, MAX_NAME_LENGTH, MAX_THREADS, check_value_count
from webcore.errors import InputError
from webcore.materials import Material
from webcore.parameters.base import Model
from webcore.parameters.training import NetworkName
from webcore.progress import check_cancelled
from webcore.web import Web, WebDocument

WEBS_AS_TEXT = "webs_as_text"
"""The serialization context in which each web becomes a string, which a Grasshopper wire can carry."""


def check_thread_count(thread_count: int) -> None:
    if thread_count > MAX_THREADS:
        raise InputError(
            f"The server takes up to {MAX_THREADS:,} threads at once, not {thread_count:,}. "
            "Use the command line for more.",
            "threads",
        )


def check_model_name(name: str) -> None:
    """Replaces the library's error, which suggests a path: clients cannot send paths."""
    model_names = ("default", *get_args(NetworkName))
    if name not in model_names:
        raise InputError(f"No model is named '{name}'. Use one of: {', '.join(model_names)}.", "model")


def _parse_web_input(value: Any) -> Any:
    check_cancelled()
    if isinstance(value, str):
        # Escape sequences can hide these values from the count on the raw body.
        check_value_count(value.encode(errors="replace"))
        try:
            value = from_json(value)
        except ValueError:
            raise InputError(
                "This text is not a web. Connect the output of a component that makes one."
            ) from None
    if isinstance(value, dict) and isinstance(value.get("threads"), list):
        check_thread_count(len(value["threads"]))
    return value


def _serialize_web(web: Web, info: SerializationInfo) -> WebDocument | str:
    document = WebDocument.from_web(web)
    return document.model_dump_json(ensure_ascii=True) if info.context == WEBS_AS_TEXT else document


def _build_request_web_schema(_: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
    document = Annotated[
        WebDocument, BeforeValidator(_parse_web_input, json_schema_input_type=WebDocument | str)
    ]
    return core_schema.no_info_after_validator_function(WebDocument.to_web, handler.generate_schema(document))


def _build_response_web_schema(*_: Any) -> CoreSchema:
    return core_schema.is_instance_schema(Web)


def _check_total_thread_count(webs: list[Web]) -> list[Web]:
    check_thread_count(sum(len(web.threads) for web in webs))
    return webs


def _decode_base64(value: Any) -> bytes:
    try:
        return base64.b64decode("".join(value.split()), validate=True)
    except AttributeError, ValueError:
        raise InputError("A file's content must be base64 text.") from None


def _encode_base64(content: bytes) -> str:
    return base64.b64encode(content).decode("ascii")


_AS_BASE64 = (
    PlainSerializer(_encode_base64),
    WithJsonSchema({"type": "string", "contentEncoding": "base64"}),
)

RequestWeb = Annotated[Web, GetPydanticSchema(_build_request_web_schema), PlainSerializer(_serialize_web)]
RequestWebs = Annotated[
    list[RequestWeb],
    Field(min_length=1, max_length=MAX_BATCH),
    AfterValidator(_check_total_thread_count),
]
ResponseWeb = Annotated[Web, GetPydanticSchema(_build_response_web_schema), PlainSerializer(_serialize_web)]

JobId = Annotated[str, Field(pattern=f"^{JOB_ID_PATTERN}$")]
Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]
RequestFile = Annotated[bytes, BeforeValidator(_decode_base64), *_AS_BASE64]
RequestFiles = Annotated[dict[Name, RequestFile], Field(min_length=1, max_length=MAX_FILES)]
ResponseFile = Annotated[bytes, *_AS_BASE64]


class CustomMaterialsMixin(Model):
    materials: Annotated[tuple[Material, ...], Field(max_length=1000)] = ()
    """Custom materials, which other fields and the files can reference by name."""

    def find_custom_material(self, name: str | None) -> Material | None:
        lookup_key = name and name.strip().casefold()
        return {material.name.casefold(): material for material in self.materials}.get(lookup_key or "")
