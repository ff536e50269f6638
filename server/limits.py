"""Request limits, each far above normal use."""

from server.errors import ApiError

MAX_BODY_BYTES = 128 * 2**20
MAX_RESPONSE_BYTES = 256 * 2**20
MAX_VALUES = 5_000_000
MAX_KEYS = 1_000_000
MAX_THREADS = 500_000
MAX_BATCH = 2_000
MAX_FILES = 16
MAX_NAME_LENGTH = 200
MAX_QUEUED_JOBS = 100
MAX_COMPUTING_REQUESTS = 24
MAX_REQUEST_SECONDS = 300

LARGE_BODY_BYTES = 4 * 2**20
"""Larger requests run one at a time, to bound peak memory."""


def build_body_too_large_error() -> ApiError:
    return ApiError(
        "too_large",
        f"The request is over the limit of {MAX_BODY_BYTES // 2**20} MB. "
        "Send fewer webs at once, or save the curves to a file of their own.",
    )


def check_value_count(body: bytes) -> None:
    """Parsed JSON can take fifty times its size, so count its delimiters before parsing."""
    if len(body) < MAX_KEYS:
        return
    if body.count(b",") > MAX_VALUES or body.count(b"[") > MAX_VALUES // 4:
        raise ApiError(
            "too_large",
            f"The request holds too many numbers: the limit is {MAX_VALUES:,} in {MAX_VALUES // 4:,} lists. "
            "Send fewer or smaller webs.",
        )
    if max(body.count(b":"), body.count(b"{")) > MAX_KEYS:
        raise ApiError("too_large", f"The request holds over the limit of {MAX_KEYS:,} named values.")
