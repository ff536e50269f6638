"""A Grasshopper definition, laid out as annotated stages from left to right."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid5

from ghpython.archive import COLOR, DATE, PIXEL, SINGLE, VERSION, Chunk
from ghpython.builtin_objects import NOTE_COLOR, ArchivedObject, Control, Display, build_group, build_panel
from ghpython.containers import (
    NAMESPACE,
    SCRIPT_TYPE,
    ScriptFormat,
    build_script_container,
    compute_frame,
    compute_port_id,
)
from ghpython.layout import ROW_HEIGHT, Bounds, Frame
from ghpython.ports import Component, Port

CONTROL_WIDTH = 200
OUTPUT_PANEL_WIDTH = 320
GAP = 24
LABEL_MARGIN = 44
NOTE_HEIGHT = 96
STAGE_GAP = 80
TEXT_LINE_HEIGHT = 15
CREATED_TICKS = 639_346_176_000_000_000
_LIBRARY_ITEMS_BY_TYPE: dict[UUID, dict[str, Any]] = {SCRIPT_TYPE[7]: {"Lib": UUID(int=0)}}


@dataclass(frozen=True)
class PlacedComponent:
    instance_id: UUID
    frame: Frame

    def __getitem__(self, output: str) -> UUID:
        return compute_port_id(self.instance_id, output)


@dataclass
class _Stage:
    title: str
    note: str
    left: float
    top: float
    members: list[tuple[UUID, Bounds]] = field(default_factory=list)

    @property
    def next_top(self) -> float:
        return max((bounds.bottom + LABEL_MARGIN for _, bounds in self.members), default=self.top)


class Definition:
    def __init__(self, name: str, description: str, script_format: ScriptFormat) -> None:
        self.name, self.description, self.script_format = name, description, script_format
        self._document_id = uuid5(NAMESPACE, name)
        self._objects: list[ArchivedObject] = []
        self._groups: list[ArchivedObject] = []
        self._stage = _Stage("", "", 0, 0)
        self._stage_lefts: list[float] = []
        self._bottom = 0.0

    def add_stage(self, title: str, note: str, below: int | None = None) -> None:
        """Start the next group, under a note: to the right, or in a new row below the numbered stage."""
        left, top = self._close_stage(), self._stage.top
        if below is not None:
            left, top = (
                self._stage_lefts[below - 1],
                self._bottom + NOTE_HEIGHT + GAP + STAGE_GAP + LABEL_MARGIN,
            )
        self._stage_lefts.append(left)
        self._stage = _Stage(title, note, left, top)

    def add_component(
        self, component: Component, hidden: bool = False, **inputs: UUID | Control
    ) -> PlacedComponent:
        """Add `component` below the stage's objects, with its controls to its left."""
        has_controls = any(isinstance(source, Control) for source in inputs.values())
        left = self._stage.left + (CONTROL_WIDTH + GAP) * has_controls
        frame = compute_frame(component, left, self._stage.next_top)
        rows = {
            port.name: (port, bounds) for port, bounds in zip(component.inputs, frame.inputs, strict=True)
        }
        wires = {name: [self._resolve_source(source, *rows[name])] for name, source in inputs.items()}
        instance_id = self._generate_instance_id()
        preview = {"Hidden": True} if hidden else {}
        container = build_script_container(
            component, self.script_format, instance_id, frame, wires, **preview
        )
        self._add_object(
            ArchivedObject(SCRIPT_TYPE[self.script_format], component.name, container), frame.bounds
        )
        return PlacedComponent(instance_id, frame)

    def add_output_panel(self, title: str, source: UUID, lines: int) -> None:
        """A panel that shows an output."""
        bounds = Bounds(
            self._stage.left,
            self._stage.next_top,
            OUTPUT_PANEL_WIDTH,
            ROW_HEIGHT + 10 + TEXT_LINE_HEIGHT * lines,
        )
        self._add_object(
            build_panel(self._generate_instance_id(), bounds, title=title, sources=[source]), bounds
        )

    def add_display(self, display: Display, *sources: UUID) -> None:
        archived_object, bounds = display.serialize(
            self._generate_instance_id(), self._stage.left, self._stage.next_top, sources
        )
        self._add_object(archived_object, bounds)

    def _resolve_source(self, source: UUID | Control, port: Port, row: Bounds) -> UUID:
        if isinstance(source, UUID):
            return source
        instance_id = self._generate_instance_id()
        bounds = Bounds(self._stage.left, row.center[1] - ROW_HEIGHT / 2, CONTROL_WIDTH, ROW_HEIGHT)
        name = f"{port.name}, {port.unit}" if port.unit in ("mm", "m", "kg") else port.name
        self._add_object(source.serialize(instance_id, name, bounds), bounds)
        return instance_id

    def _generate_instance_id(self) -> UUID:
        return uuid5(self._document_id, str(len(self._objects) + len(self._groups)))

    def _add_object(self, archived_object: ArchivedObject, bounds: Bounds) -> None:
        self._objects.append(archived_object)
        self._bottom = max(self._bottom, bounds.bottom)
        self._stage.members.append((archived_object.container["InstanceGuid"], bounds))

    def _close_stage(self) -> float:
        """Add the stage's note and group, and return the next stage's left edge."""
        stage = self._stage
        if not stage.members:
            return stage.left
        width = max(Bounds.from_members([bounds for _, bounds in stage.members]).width, OUTPUT_PANEL_WIDTH)
        bounds = Bounds(stage.left, stage.top - GAP - NOTE_HEIGHT, width, NOTE_HEIGHT)
        self._add_object(
            build_panel(self._generate_instance_id(), bounds, text=stage.note, color=NOTE_COLOR), bounds
        )
        self._groups.append(
            build_group(self._generate_instance_id(), stage.title, [member for member, _ in stage.members])
        )
        return stage.left + width + STAGE_GAP

    def to_archive(self) -> Chunk:
        self.add_stage("", "")
        header = Chunk.from_items(
            "DocumentHeader",
            DocumentID=self._document_id,
            Preview="Shaded",
            PreviewMeshType=1,
            PreviewNormal=(COLOR, (100, 150, 0, 0)),
            PreviewSelected=(COLOR, (100, 0, 150, 0)),
        )
        properties = Chunk.from_items(
            "DefinitionProperties",
            Chunk.from_items("Revisions", RevisionCount=0),
            Chunk.from_items("Projection", Target=(PIXEL, (40, 160)), Zoom=(SINGLE, 0.75)),
            Chunk.from_items("Views", ViewCount=0),
            Date=(DATE, CREATED_TICKS),
            Description=self.description,
            Name=f"{self.name}.ghx",
        )
        definition = Chunk.from_items(
            "Definition",
            header,
            properties,
            Chunk.from_items("RcpLayout", GroupCount=0),
            Chunk.from_items("GHALibraries", Count=0),
            _build_objects_chunk([*self._groups, *self._objects]),
            plugin_version=(VERSION, (1, 0, self.script_format)),
        )
        return Chunk.from_items("Root", definition, ArchiveVersion=(VERSION, (0, 2, 2)))


def _build_objects_chunk(objects: Sequence[ArchivedObject]) -> Chunk:
    members = [
        Chunk.from_items(
            "Object",
            container,
            chunk_index=index,
            GUID=type_id,
            Name=name,
            **_LIBRARY_ITEMS_BY_TYPE.get(type_id, {}),
        )
        for index, (type_id, name, container) in enumerate(objects)
    ]
    return Chunk.from_items("DefinitionObjects", *members, ObjectCount=len(members))
