"""The built-in Grasshopper objects that the examples use."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID

from ghpython.archive import COLOR, RECTANGLE, Chunk
from ghpython.containers import build_attributes, build_source_items, compute_port_id
from ghpython.layout import ROW_HEIGHT, Bounds, Frame

Argb = tuple[int, int, int, int]

WHITE: Argb = (255, 255, 255, 255)
NOTE_COLOR: Argb = (255, 255, 248, 196)
GROUP_COLOR: Argb = (90, 150, 185, 230)
PARAMETER_WIDTH = 90

OBJECT_TYPE_IDS = {
    "Number Slider": "57da07bd-ecab-415d-9d86-af36d7073abc",
    "Panel": "59e0b89a-e487-49f8-bab8-b5bab16be14c",
    "Button": "a8b97322-2d53-47cd-905e-b932c3ccd74e",
    "Value List": "00027467-0d24-4fa7-b178-8dc0ac5f42ec",
    "Group": "c552a431-af5b-46a9-a8a4-0fcbc27ef596",
    "Curve": "d5967b9f-e8ee-436b-a8ad-29fdcecf32d5",
    "Point": "fbac3e32-f100-4292-8692-77240a42fd1a",
    "Custom Preview": "537b0419-bbc2-4ff4-bf08-afe526367b2c",
    "Legend": "f6867cdd-2216-4451-9134-7da94bdcd5af",
}


class ArchivedObject(NamedTuple):
    type_id: UUID
    name: str
    container: Chunk


def _build_object(
    name: str, instance_id: UUID, nickname: str, *chunks: Chunk, **items: Any
) -> ArchivedObject:
    container = Chunk.from_items(
        "Container",
        *chunks,
        Description=name,
        InstanceGuid=instance_id,
        Name=name,
        NickName=nickname,
        **items,
    )
    return ArchivedObject(UUID(OBJECT_TYPE_IDS[name]), name, container)


def _build_parameter(
    name: str, instance_id: UUID, nickname: str, *chunks: Chunk, sources: Sequence[UUID] = (), **items: Any
) -> ArchivedObject:
    return _build_object(
        name, instance_id, nickname, *chunks, Optional=False, **build_source_items(sources), **items
    )


def build_panel(
    instance_id: UUID,
    bounds: Bounds,
    text: str = "",
    title: str = "",
    sources: Sequence[UUID] = (),
    color: Argb = WHITE,
) -> ArchivedObject:
    properties = Chunk.from_items(
        "PanelProperties",
        Colour=(COLOR, color),
        Multiline=True,
        Wrap=True,
        **dict.fromkeys(("DrawIndices", "DrawPaths", "SpecialCodes", "Stream"), False),
    )
    attributes = build_attributes(bounds, (bounds.left, bounds.top), MarginLeft=0, MarginRight=0, MarginTop=0)
    return _build_parameter(
        "Panel", instance_id, title, attributes, properties, sources=sources, ScrollRatio=0.0, UserText=text
    )


def build_group(instance_id: UUID, title: str, members: Sequence[UUID]) -> ArchivedObject:
    return _build_object(
        "Group",
        instance_id,
        title,
        Chunk("Attributes"),
        Border=1,
        Colour=(COLOR, GROUP_COLOR),
        ID=list(members),
        ID_Count=len(members),
    )


class Control(ABC):
    """An input control, laid out beside the port that it is wired to."""

    @abstractmethod
    def serialize(self, instance_id: UUID, name: str, bounds: Bounds) -> ArchivedObject: ...


@dataclass
class Slider(Control):
    minimum: float
    value: float
    maximum: float
    digits: int = 0

    def serialize(self, instance_id: UUID, name: str, bounds: Bounds) -> ArchivedObject:
        slider = Chunk.from_items(
            "Slider",
            Digits=self.digits,
            GripDisplay=1,
            Interval=int(self.digits == 0),
            Max=float(self.maximum),
            Min=float(self.minimum),
            SnapCount=0,
            Value=float(self.value),
        )
        return _build_parameter(
            "Number Slider", instance_id, name, build_attributes(bounds, (bounds.left, bounds.top)), slider
        )


@dataclass
class TextPanel(Control):
    text: str

    def serialize(self, instance_id: UUID, name: str, bounds: Bounds) -> ArchivedObject:
        return build_panel(instance_id, bounds, self.text)


class Button(Control):
    def serialize(self, instance_id: UUID, name: str, bounds: Bounds) -> ArchivedObject:
        attributes = Chunk.from_items("Attributes", Bounds=(RECTANGLE, bounds))
        return _build_parameter(
            "Button", instance_id, name, attributes, ExpressionNormal="False", ExpressionPressed="True"
        )


@dataclass
class ValueList(Control):
    choices: Sequence[str]
    selected: str

    def serialize(self, instance_id: UUID, name: str, bounds: Bounds) -> ArchivedObject:
        items = [
            Chunk.from_items(
                "ListItem",
                chunk_index=index,
                Expression=f'"{choice}"',
                Name=choice,
                Selected=choice == self.selected,
            )
            for index, choice in enumerate(self.choices)
        ]
        attributes = build_attributes(bounds, (bounds.left, bounds.top))
        return _build_parameter(
            "Value List", instance_id, name, *items, attributes, ListCount=len(items), ListMode=1
        )


@dataclass
class Display:
    """A component that displays its `inputs`, or a preview parameter if there are none."""

    name: str
    nickname: str
    inputs: Sequence[str] = ()
    items: Mapping[str, Any] = field(default_factory=dict)
    """Further items of the component's container."""

    def serialize(
        self, instance_id: UUID, left: float, top: float, sources: Sequence[UUID]
    ) -> tuple[ArchivedObject, Bounds]:
        if not self.inputs:
            bounds = Bounds(left, top, PARAMETER_WIDTH, ROW_HEIGHT)
            return _build_parameter(
                self.name, instance_id, self.nickname, build_attributes(bounds), sources=sources
            ), bounds
        frame = Frame.from_ports(self.inputs, (), left, top)
        ports = [
            Chunk.from_items(
                "param_input",
                build_attributes(frame.inputs[index]),
                chunk_index=index,
                Description=name,
                InstanceGuid=compute_port_id(instance_id, name),
                Name=name,
                NickName=name,
                Optional=index >= len(sources),
                **build_source_items(sources[index : index + 1]),
            )
            for index, name in enumerate(self.inputs)
        ]
        return _build_object(
            self.name,
            instance_id,
            self.nickname,
            build_attributes(frame.bounds, frame.pivot),
            *ports,
            **self.items,
        ), frame.bounds


PREVIEW = Display(
    "Custom Preview", "Preview", ("Geometry", "Material"), {"IncludeInRender": True, "ViewportFilter": ""}
)
LEGEND = Display("Legend", "Legend", ("Colour", "Tags", "Rectangle"))
