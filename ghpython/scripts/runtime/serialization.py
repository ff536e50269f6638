"""The wire format between components: a header line with kind and label, then JSON.

Webs pass through unparsed, since IronPython parses JSON slowly.
"""

import json
from typing import Any

from runtime.encoding import TEXT_TYPES, RawJson, encode_json
from runtime.errors import ComponentError

WIRE_SOURCES = {
    "web": "Web, Import or Generate",
    "material": "Material",
    "test": "Test",
    "constraints": "Constraints",
    "search": "Optimize",
}


def serialize_wire(kind, value, label=None):
    # type: (str, Any, dict[str, Any] | None) -> str
    return "Webcore %s %s\n%s" % (kind, encode_json(label or {}), encode_json(value))


def is_wire(kind, text):
    # type: (str, Any) -> bool
    return isinstance(text, TEXT_TYPES) and text.startswith("Webcore %s {" % kind) and "\n" in text


def split_wire(kind, text):
    # type: (str, Any) -> tuple[dict[str, Any], RawJson]
    if not is_wire(kind, text):
        raise ComponentError(
            "An input that takes a %s got something else. Wire it from %s." % (kind, WIRE_SOURCES[kind])
        )
    header, body = text.split("\n", 1)
    return json.loads(header[header.index("{") :]), RawJson(body)


def get_wire_payload(kind, text):
    # type: (str, Any) -> RawJson
    return split_wire(kind, text)[1]


def parse_wire(kind, text):
    # type: (str, Any) -> Any
    return json.loads(get_wire_payload(kind, text).text)
