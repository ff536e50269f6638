"""JSON as ASCII. IronPython's own encoder fails on accented text."""

import re
from typing import Any

from runtime.errors import ComponentError

TEXT_TYPES = (str, type(b"".decode("ascii")))
ESCAPE_PATTERN = re.compile(r'[^ -~]|["\\]')


class RawJson(object):
    """Encoded JSON, which `encode_json` inserts unchanged."""

    def __init__(self, text):
        # type: (str) -> None
        self.text = text


def escape_character(match):
    # type: (Any) -> str
    code_point = ord(match.group())
    if code_point > 0xFFFF:
        return "\\u%04x\\u%04x" % (0xD7C0 + (code_point >> 10), 0xDC00 + (code_point & 0x3FF))
    return "\\u%04x" % code_point


def encode_json(value):
    # type: (Any) -> str
    if isinstance(value, RawJson):
        return value.text
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, TEXT_TYPES):
        return '"%s"' % ESCAPE_PATTERN.sub(escape_character, value)
    if isinstance(value, dict):
        return "{%s}" % ",".join([encode_json(key) + ":" + encode_json(value[key]) for key in sorted(value)])
    if isinstance(value, (list, tuple)):
        return "[%s]" % ",".join([encode_json(item) for item in value])
    if isinstance(value, float):
        if value - value != 0:
            raise ComponentError("An input is %r, which is not a finite number." % value)
        return repr(value)
    return "%d" % value


def omit_unset_fields(**fields):
    # type: (**Any) -> dict[str, Any]
    """Drop fields that are None or [], so that the server applies their defaults."""
    return {name: value for name, value in fields.items() if value is not None and value != []}
