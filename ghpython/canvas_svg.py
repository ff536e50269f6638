"""Renders a definition's archive as SVG."""

import base64
import textwrap
from collections.abc import Iterator
from html import escape

from ghpython.archive import Chunk
from ghpython.definition import TEXT_LINE_HEIGHT
from ghpython.icons import ICON_SIZE
from ghpython.layout import CHARACTER_WIDTH, ROW_HEIGHT, Bounds

GROUP_MARGIN = 18
NOTE_CHARACTER_WIDTH = 6.4
TITLE_HEIGHT = 26
CANVAS_COLOR, CAPSULE_COLOR, OUTLINE_COLOR = "#e4e1da", "#c9ccd1", "#33373d"


def render_canvas_svg(archive: Chunk) -> str:
    containers = [chunk / "Container" for chunk in (archive / "Definition" / "DefinitionObjects").chunks]
    groups = [container for container in containers if container["Name"] == "Group"]
    objects = [container for container in containers if container["Name"] != "Group"]
    grips = [grip for container in objects for grip in (container, *_get_ports(container))]
    bounds_by_id = {grip["InstanceGuid"]: _get_bounds(grip) for grip in grips}
    frames = [
        Bounds.from_members([bounds_by_id[member] for member in group.get_values("ID")], GROUP_MARGIN)
        for group in groups
    ]
    shapes = [
        *(
            shape
            for group, frame in zip(groups, frames, strict=True)
            for shape in _render_group(group, frame)
        ),
        *(
            _render_wire(bounds_by_id[source], _get_bounds(grip))
            for grip in grips
            for source in grip.get_values("Source")
        ),
        *(shape for container in objects for shape in _render_object(container)),
    ]
    view_bounds = Bounds.from_members(frames, TITLE_HEIGHT + 6)
    view = " ".join(f"{value:g}" for value in view_bounds)
    font = 'font-family="Arial, sans-serif" font-size="11"'
    opening_tag = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{view}" {font}>'
    return "\n".join([opening_tag, _render_box(view_bounds, CANVAS_COLOR, "none"), *shapes, "</svg>\n"])


def _get_bounds(chunk: Chunk) -> Bounds:
    return Bounds(*(chunk / "Attributes")["Bounds"])


def _get_ports(container: Chunk) -> list[Chunk]:
    return [
        port for data in container.get_children("ParameterData") for port in data.chunks
    ] + container.get_children("param_input")


def _render_box(bounds: Bounds, fill: str, outline: str = OUTLINE_COLOR) -> str:
    attributes = 'x="{:g}" y="{:g}" width="{:g}" height="{:g}"'.format(*bounds)
    return f'<rect {attributes} rx="3" fill="{fill}" stroke="{outline}"/>'


def _render_text(text: str, x: float, y: float, style: str = "") -> str:
    return f'<text x="{x:g}" y="{y + 4:g}" {style}>{escape(text)}</text>'


def _format_color(argb: tuple[int, int, int, int]) -> str:
    return f"#{bytes([*argb[1:], argb[0]]).hex()}"


def _render_group(group: Chunk, frame: Bounds) -> Iterator[str]:
    yield _render_box(frame, _format_color(group["Colour"]), "#8c9bb0")
    yield _render_text(
        group["NickName"], frame.left, frame.top - TITLE_HEIGHT / 2, 'font-size="16" font-weight="bold"'
    )


def _render_wire(source: Bounds, target: Bounds) -> str:
    (x1, y1), (x2, y2) = (source.right, source.center[1]), (target.left, target.center[1])
    control_offset = max(abs(x2 - x1) / 2, abs(y2 - y1) / 2)
    path = f"M{x1:g} {y1:g} C{x1 + control_offset:g} {y1:g} {x2 - control_offset:g} {y2:g} {x2:g} {y2:g}"
    return f'<path d="{path}" fill="none" stroke="#555b63" stroke-width="1.6"/>'


def _render_object(container: Chunk) -> Iterator[str]:
    bounds, kind = _get_bounds(container), container["Name"]
    center_y = bounds.center[1]
    if kind == "Panel":
        yield from _render_panel(container, bounds)
        return
    yield _render_box(bounds, CAPSULE_COLOR)
    if _get_ports(container):
        yield from _render_component(container, bounds)
        return
    yield _render_text(container["NickName"], bounds.left + 5, center_y)
    label_width = max(66, CHARACTER_WIDTH * len(container["NickName"]))
    control_bounds = Bounds(
        bounds.left + label_width, bounds.top + 2, bounds.width - label_width - 2, bounds.height - 4
    )
    if kind == "Number Slider":
        slider = container / "Slider"
        grip = (
            control_bounds.left
            + 6
            + (control_bounds.width - 44)
            * (slider["Value"] - slider["Min"])
            / (slider["Max"] - slider["Min"])
        )
        yield _render_box(
            Bounds(control_bounds.left + 6, center_y - 1, control_bounds.width - 44, 2), OUTLINE_COLOR, "none"
        )
        yield _render_box(Bounds(grip - 4, center_y - 4, 8, 8), "#fff")
        yield _render_text(
            f"{slider['Value']:.{slider['Digits']}f}", control_bounds.right - 3, center_y, 'text-anchor="end"'
        )
    elif kind in ("Button", "Value List"):
        selection = [
            f"{item['Name']} \u25be" for item in container.get_children("ListItem") if item["Selected"]
        ]
        yield _render_box(control_bounds, "#fff" if selection else OUTLINE_COLOR)
        yield _render_text("".join(selection), control_bounds.center[0], center_y, 'text-anchor="middle"')


def _render_panel(container: Chunk, bounds: Bounds) -> Iterator[str]:
    yield _render_box(bounds, _format_color((container / "PanelProperties")["Colour"]))
    if container["NickName"]:
        yield _render_box(bounds._replace(height=ROW_HEIGHT), CAPSULE_COLOR)
        yield _render_text(
            container["NickName"], bounds.center[0], bounds.top + ROW_HEIGHT / 2, 'text-anchor="middle"'
        )
    lines = textwrap.wrap(container["UserText"], int(bounds.width / NOTE_CHARACTER_WIDTH))
    for line_index, line in enumerate(lines):
        center_y = bounds.center[1] + TEXT_LINE_HEIGHT * (line_index - (len(lines) - 1) / 2)
        yield _render_text(line, bounds.left + 7, center_y, 'font-size="13"' * (bounds.height > ROW_HEIGHT))


def _render_component(container: Chunk, bounds: Bounds) -> Iterator[str]:
    x, y = (container / "Attributes")["Pivot"]
    for icon in container.get_values("IconOverride"):
        data = base64.b64encode(icon).decode()
        attributes = (
            f'x="{x - ICON_SIZE / 2:g}" y="{y - ICON_SIZE / 2:g}" width="{ICON_SIZE}" height="{ICON_SIZE}"'
        )
        yield f'<image {attributes} href="data:image/png;base64,{data}"/>'
    yield _render_text(
        container["NickName"].removeprefix("Webcore "),
        bounds.center[0],
        bounds.bottom + 8,
        'text-anchor="middle" font-weight="bold"',
    )
    for port in _get_ports(container):
        row = _get_bounds(port)
        if port.name == "OutputParam":
            yield _render_text(port["NickName"], row.right - 2, row.center[1], 'text-anchor="end"')
        else:
            yield _render_text(port["NickName"], row.left + 2, row.center[1])
