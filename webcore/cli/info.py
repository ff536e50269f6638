"""`webcore info`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from webcore.cli.console import JsonFlag
from webcore.cli.read_arguments import DEFAULT_READ_ARGUMENTS, ReadArguments, WebPaths, read_input_web
from webcore.parameters.base import Vector

if TYPE_CHECKING:
    from webcore.operations.schemas.info import WebInfo


def info(
    webs: WebPaths,
    /,
    *,
    read_arguments: ReadArguments = DEFAULT_READ_ARGUMENTS,
    positions: Annotated[int, Parameter(help="How many positions to list for each finding.")] = 3,
    as_json: JsonFlag = False,
) -> None:
    """Describe webs, and what cleaning changed."""
    for path in webs:
        web_info = read_input_web(path, read_arguments, "describe", print_notes=as_json).info
        print(
            web_info.model_dump_json(ensure_ascii=True)
            if as_json
            else "\n".join(_format_lines(web_info, max(positions, 0)))
        )


def _format_lines(web_info: WebInfo, max_item_count: int) -> Iterator[str]:
    from webcore.operations.schemas.info import format_position

    def format_location(position: Vector) -> str:
        return f"at {format_position(position)}"

    unit = web_info.units or "units"
    yield web_info.name
    yield from (f"  {line}" for line in web_info.format_overview())
    if not web_info.changes:
        yield "  Cleaning changed nothing."
    locations_by_note = {
        f"{change.text}.": list(map(format_location, change.positions)) for change in web_info.changes
    }
    for note in web_info.notes:
        yield f"  {note}"
        yield from _format_items(locations_by_note.get(note, []), max_item_count)
    component_lines = [
        f"{format_location(component.position)}: threads {component.threads:,}, "
        f"anchors {component.anchors:,}, length {component.length:.6g} {unit}"
        for component in web_info.pieces
    ]
    for title, items in (
        ("Pieces", component_lines if web_info.piece_count > 1 else []),
        (
            "Near misses",
            [
                f"{format_location(near_miss.position)}: gap {near_miss.gap:.3g} {unit}"
                for near_miss in web_info.near_misses
            ],
        ),
        ("Unconnected points", list(map(format_location, web_info.unconnected_points.positions))),
        ("Points that mark nothing", list(map(format_location, web_info.stray_anchor_points.positions))),
    ):
        if items and max_item_count:
            yield f"  {title}:"
            yield from _format_items(items, max_item_count)


def _format_items(items: Sequence[str], max_item_count: int) -> Iterator[str]:
    yield from (f"      {item}" for item in items[:max_item_count])
    if len(items) > max_item_count > 0:
        yield "      and more (--positions N lists them)"
