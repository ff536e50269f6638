"""Bulk parsing of plain LINE entities, about ten times faster than ezdxf."""

import re

import numpy as np

from webcore.arrays import Floats
from webcore.errors import InputError
from webcore.io.web_builder import check_size_limits

_ENTITIES = re.compile(rb"\nSECTION\r?\n *2\r?\nENTITIES\r?\n")
_END_OF_SECTION = re.compile(rb"\nENDSEC\r?\n")
# Handle, owner, class, line type, color and weight, none of which affects a thread.
_STYLE_TAGS = rb"(?: *+(?:5|6|48|62|100|330|370|420|440)\r?\n[^\n]*+\n)*+"
_COORDINATES = b"".join(rb" *%d\r?\n([^\n]*+)\n" % code for code in (10, 20, 30, 11, 21, 31))
# A line with any other tag, or with a layer name that needs decoding, does not match and is left to ezdxf.
_PLAIN_LINE = re.compile(
    rb"LINE\r?\n(?<=\nLINE\r\n|.\nLINE\n)"
    + _STYLE_TAGS
    + rb" *8\r?\n([ -\[\]-~]++)\r?\n"
    + _STYLE_TAGS
    + _COORDINATES
    + rb" *0\r?\n"
)


def extract_plain_lines(data: bytes, name: str) -> tuple[bytes, dict[str, Floats]]:
    """Return `data` without its plain lines, and their endpoints by layer, of shape (count, 2, 3)."""
    start = _ENTITIES.search(data)
    end = start and _END_OF_SECTION.search(data, start.end())
    if not start or not end:
        return data, {}
    check_size_limits(data.count(b"\nLINE", start.end(), end.start()), 0, name)
    parts = _PLAIN_LINE.split(data[start.end() : end.start() + 1])
    try:
        coordinates = [np.fromiter(map(float, parts[group::8]), np.float64) for group in range(2, 8)]
    except ValueError:
        raise InputError(
            f"{name} is a damaged DXF file: a LINE has a coordinate that is not a number."
        ) from None
    rows_by_layer: dict[bytes, list[int]] = {}
    for row, layer in enumerate(parts[1::8]):
        rows_by_layer.setdefault(layer, []).append(row)
    endpoints = np.column_stack(coordinates).reshape(-1, 2, 3)
    remaining_data = b"".join([data[: start.end()], *parts[::8], data[end.start() + 1 :]])
    return remaining_data, {layer.decode(): endpoints[rows] for layer, rows in rows_by_layer.items()}
