"""Error codes and the JSON error schema of requests and jobs."""

import errno
import logging
from typing import Literal

from pydantic import ValidationError

from webcore.errors import InputError, WebcoreError
from webcore.parameters.base import Model, to_input_error

ErrorCode = Literal[
    "invalid",
    "unsolved",
    "too_long",
    "unauthorized",
    "forbidden",
    "not_found",
    "wrong_method",
    "conflict",
    "version",
    "too_large",
    "busy",
    "disk_full",
    "internal",
]

HTTP_STATUS_BY_CODE: dict[ErrorCode, int] = {
    "invalid": 422,
    "unsolved": 422,
    "too_long": 422,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "wrong_method": 405,
    "conflict": 409,
    "version": 409,
    "too_large": 413,
    "busy": 429,
    "disk_full": 507,
    "internal": 500,
}

MAX_MESSAGE_LENGTH = 1000
MAX_VALIDATION_ERRORS = 50_000

log = logging.getLogger(__name__)


class ErrorDetail(Model):
    code: ErrorCode
    message: str
    """The cause and its remedy, for display to the user."""
    field: str | None = None
    """The dotted path of the invalid value, such as options.test."""


class ErrorResponse(Model):
    error: ErrorDetail


class ApiError(WebcoreError):
    """An error raised by the server itself, with an explicit `code`."""

    def __init__(self, code: ErrorCode, message: str, field: str | None = None) -> None:
        super().__init__(message, field)
        self.code = code


def build_error_detail(error: BaseException) -> ErrorDetail:
    """Convert `error` for the client. An unexpected error's traceback is logged and never sent."""
    if isinstance(error, ValidationError):
        error = _convert_validation_error(error)
    if isinstance(error, ApiError):
        return _create_detail(error.code, str(error), error.field)
    if isinstance(error, WebcoreError):
        return _create_detail(
            "invalid" if isinstance(error, InputError) else "unsolved", str(error), error.field
        )
    if isinstance(error, MemoryError):
        return _create_detail(
            "too_large", "The server ran out of memory. Use a smaller web, or fewer at once."
        )
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return _create_detail(
            "disk_full",
            "The disk that holds Webcore's data is full. Nothing stored was damaged. "
            "Free some space or delete old jobs, then try again.",
        )
    log.error("Unexpected error", exc_info=error)
    return _create_detail(
        "internal",
        f"Internal error in Webcore ({type(error).__name__}). "
        "The details are in the logs in its data directory.",
    )


def _create_detail(code: ErrorCode, message: str, field: str | None = None) -> ErrorDetail:
    return ErrorDetail(code=code, message=_sanitize_text(message), field=field and _sanitize_text(field))


def _sanitize_text(text: str) -> str:
    """Truncate `text` and replace lone surrogates: messages quote user input."""
    truncated_text = text if len(text) <= MAX_MESSAGE_LENGTH else text[:MAX_MESSAGE_LENGTH] + "..."
    return truncated_text.encode(errors="replace").decode()


def _convert_validation_error(error: ValidationError) -> WebcoreError:
    if error.error_count() > MAX_VALIDATION_ERRORS:
        return InputError(f"{error.error_count():,} values in the request have the wrong name or type.")
    first_error = error.errors(include_url=False, include_input=False)[0]
    if first_error["type"] == "json_invalid" and not first_error["loc"]:
        if "recursion limit" in first_error["msg"]:
            return ApiError("too_large", "The request is nested deeper than the limit of 200 levels.")
        return InputError(f"The request is not valid JSON: {first_error['ctx']['error']}.")
    input_error = to_input_error(error)
    cause = first_error.get("ctx", {}).get("error")
    inner_field = cause.field if isinstance(cause, InputError) else None
    if inner_field and input_error.field and not input_error.field.endswith(inner_field):
        input_error.field += f".{inner_field}"
    return input_error
