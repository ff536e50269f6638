"""Grasshopper's archive: a tree of chunks and typed items, as deflated binary or as XML."""

import base64
import io
import struct
import uuid
import zlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self
from xml.etree import ElementTree

NO_INDEX = -1
RAW_DEFLATE = -15


class ItemType(NamedTuple):
    """An item's type. `xml_children` lists the tags of its child elements, separated by spaces."""

    code: int
    name: str
    struct_format: str = ""
    xml_children: str = ""


BOOL = ItemType(1, "gh_bool", "?")
INT = ItemType(3, "gh_int32", "i")
SINGLE = ItemType(5, "gh_single", "f")
DOUBLE = ItemType(6, "gh_double", "d")
DATE = ItemType(8, "gh_date", "q")
GUID = ItemType(9, "gh_guid")
TEXT = ItemType(10, "gh_string")
BYTES = ItemType(20, "gh_bytearray", xml_children="stream")
PIXEL = ItemType(30, "gh_drawing_point", "2i", "X Y")
POINT = ItemType(31, "gh_drawing_pointf", "2f", "X Y")
SIZE = ItemType(32, "gh_drawing_size", "2i", "W H")
PIXEL_RECTANGLE = ItemType(34, "gh_drawing_rectangle", "4i", "X Y W H")
RECTANGLE = ItemType(35, "gh_drawing_rectanglef", "4f", "X Y W H")
COLOR = ItemType(36, "gh_drawing_color", xml_children="ARGB")
BITMAP = ItemType(37, "gh_drawing_bitmap", xml_children="bitmap")
VERSION = ItemType(80, "gh_version", "3i", "Major Minor Revision")

_TYPES_BY_CODE = {
    item_type.code: item_type for item_type in list(globals().values()) if isinstance(item_type, ItemType)
}
_TYPES_BY_CLASS = {bool: BOOL, int: INT, float: DOUBLE, str: TEXT, uuid.UUID: GUID}


class Item(NamedTuple):
    name: str
    item_type: ItemType
    value: Any
    item_index: int = NO_INDEX


@dataclass
class Chunk:
    name: str
    items: list[Item] = field(default_factory=list)
    chunks: list[Chunk] = field(default_factory=list)
    chunk_index: int = NO_INDEX

    @classmethod
    def from_items(cls, name: str, *chunks: Chunk, chunk_index: int = NO_INDEX, **values: Any) -> Self:
        """Each value is a scalar or an `(item_type, value)` pair; a list becomes indexed items."""
        items = []
        for key in sorted(values, key=str.lower):
            indexed = enumerate(values[key]) if isinstance(values[key], list) else [(NO_INDEX, values[key])]
            for index, value in indexed:
                item_type, raw_value = (
                    value if isinstance(value, tuple) else (_TYPES_BY_CLASS[type(value)], value)
                )
                items.append(Item(key, item_type, raw_value, index))
        return cls(name, items, list(chunks), chunk_index)

    def __getitem__(self, name: str) -> Any:
        return self.get_values(name)[0]

    def get_values(self, name: str) -> list[Any]:
        return [item.value for item in self.items if item.name == name]

    def get_children(self, name: str) -> list[Chunk]:
        return [chunk for chunk in self.chunks if chunk.name == name]

    def __truediv__(self, name: str) -> Chunk:
        return self.get_children(name)[0]


def to_binary(root: Chunk) -> bytes:
    return zlib.compress(_pack_chunk(root), 9, RAW_DEFLATE)


def from_binary(content: bytes) -> Chunk:
    return _read_chunk(io.BytesIO(zlib.decompress(content, RAW_DEFLATE)))


def to_xml(root: Chunk) -> bytes:
    element = _build_chunk_element(root, "Archive")
    ElementTree.indent(element)
    return b'<?xml version="1.0" encoding="utf-8" standalone="yes"?>\n%s\n' % ElementTree.tostring(element)


def from_xml(content: bytes) -> Chunk:
    return _parse_chunk(ElementTree.fromstring(content))


def _pack_text(text: str) -> bytes:
    encoded = text.encode()
    length, prefix = len(encoded), bytearray()
    while length > 0x7F:
        prefix.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*prefix, length]) + encoded


def _pack_value(item_type: ItemType, value: Any) -> bytes:
    if item_type.struct_format:
        return struct.pack(f"<{item_type.struct_format}", *(value if item_type.xml_children else [value]))
    if item_type is TEXT:
        return _pack_text(value)
    if item_type is GUID:
        return value.bytes_le
    if item_type is COLOR:
        return bytes(reversed(value))
    return struct.pack("<i", len(value)) + value


def _pack_chunk(chunk: Chunk) -> bytes:
    parts = [
        _pack_text(chunk.name),
        struct.pack("<3i", chunk.chunk_index, len(chunk.items), len(chunk.chunks)),
    ]
    for name, item_type, value, index in chunk.items:
        parts += [_pack_text(name), struct.pack("<2i", index, item_type.code), _pack_value(item_type, value)]
    return b"".join([*parts, *map(_pack_chunk, chunk.chunks)])


def _unpack(stream: io.BytesIO, struct_format: str) -> tuple[Any, ...]:
    return struct.unpack(f"<{struct_format}", stream.read(struct.calcsize(f"<{struct_format}")))


def _read_text(stream: io.BytesIO) -> str:
    length = shift = 0
    while (byte := stream.read(1)[0]) > 0x7F:
        length |= (byte & 0x7F) << shift
        shift += 7
    return stream.read(length | byte << shift).decode()


def _read_value(stream: io.BytesIO, item_type: ItemType) -> Any:
    if item_type.struct_format:
        values = _unpack(stream, item_type.struct_format)
        return values if item_type.xml_children else values[0]
    if item_type is TEXT:
        return _read_text(stream)
    if item_type is GUID:
        return uuid.UUID(bytes_le=stream.read(16))
    if item_type is COLOR:
        return tuple(reversed(stream.read(4)))
    return stream.read(*_unpack(stream, "i"))


def _read_chunk(stream: io.BytesIO) -> Chunk:
    chunk = Chunk(_read_text(stream))
    chunk.chunk_index, item_count, chunk_count = _unpack(stream, "3i")
    for _ in range(item_count):
        name = _read_text(stream)
        index, code = _unpack(stream, "2i")
        chunk.items.append(Item(name, _TYPES_BY_CODE[code], _read_value(stream, _TYPES_BY_CODE[code]), index))
    chunk.chunks = [_read_chunk(stream) for _ in range(chunk_count)]
    return chunk


def _create_element(tag: str, name: str, index: int) -> ElementTree.Element:
    return ElementTree.Element(tag, {"name": name} | ({} if index == NO_INDEX else {"index": str(index)}))


def _build_item_element(item: Item) -> ElementTree.Element:
    name, item_type, value, index = item
    element = _create_element("item", name, index)
    element.attrib |= {"type_name": item_type.name, "type_code": str(item_type.code)}
    if item_type in (BYTES, BITMAP):
        ElementTree.SubElement(
            element, item_type.xml_children, length=str(len(value))
        ).text = base64.b64encode(value).decode()
    elif item_type is COLOR:
        ElementTree.SubElement(element, item_type.xml_children).text = ";".join(map(str, value))
    elif item_type.xml_children:
        for part, number in zip(item_type.xml_children.split(), value, strict=True):
            ElementTree.SubElement(element, part).text = str(number)
    else:
        element.text = str(value).lower() if item_type is BOOL else str(value)
    return element


def _build_chunk_element(chunk: Chunk, tag: str = "chunk") -> ElementTree.Element:
    element = _create_element(tag, chunk.name, chunk.chunk_index)
    lists = {
        "items": list(map(_build_item_element, chunk.items)),
        "chunks": list(map(_build_chunk_element, chunk.chunks)),
    }
    for list_tag, members in lists.items():
        if members:
            ElementTree.SubElement(element, list_tag, count=str(len(members))).extend(members)
    return element


def _parse_value(element: ElementTree.Element, item_type: ItemType) -> Any:
    number_type = float if item_type.struct_format.endswith(("f", "d")) else int
    child_texts = [element.findtext(part, "") for part in item_type.xml_children.split()]
    text = element.text or ""
    if item_type in (BYTES, BITMAP):
        return base64.b64decode(child_texts[0])
    if item_type is COLOR:
        return tuple(map(int, child_texts[0].split(";")))
    if child_texts:
        return tuple(map(number_type, child_texts))
    if item_type is BOOL:
        return text == "true"
    if item_type is GUID:
        return uuid.UUID(text)
    return text if item_type is TEXT else number_type(text)


def _parse_chunk(element: ElementTree.Element) -> Chunk:
    chunk = Chunk(element.attrib["name"], chunk_index=int(element.get("index", NO_INDEX)))
    for item in element.iterfind("items/item"):
        item_type = _TYPES_BY_CODE[int(item.attrib["type_code"])]
        chunk.items.append(
            Item(
                item.attrib["name"],
                item_type,
                _parse_value(item, item_type),
                int(item.get("index", NO_INDEX)),
            )
        )
    chunk.chunks = [_parse_chunk(child) for child in element.iterfind("chunks/chunk")]
    return chunk
