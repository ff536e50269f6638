"""A script component as Rhino 7 or Rhino 8 stores it, on a canvas or as a user object."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any, Literal
from uuid import UUID, uuid5

from ghpython.archive import BITMAP, BYTES, POINT, RECTANGLE, Chunk, to_binary
from ghpython.bundle import bundle_script
from ghpython.icons import render_icon
from ghpython.layout import Bounds, Frame
from ghpython.ports import Component, Port, TypeHint

ScriptFormat = Literal[7, 8]

TAB = "Webcore"
NAMESPACE = UUID("6f0f4c1e-52a7-4d0b-9a53-0c7b1d6e8a41")
FIRST_SECTION = 2

SCRIPT_TYPE = {
    7: UUID("410755b1-224a-4c1e-a407-bf32fb45ea7e"),
    8: UUID("c9b2d725-6f87-4b07-af90-bd9aefef68eb"),
}
_INPUT_TYPE = {
    7: UUID("84fa917c-1ed8-4db3-8be1-7bdc4a6495a2"),
    8: UUID("08908df5-fa14-4982-9ab2-1aa0927566aa"),
}
_OUTPUT_TYPE = {7: UUID("8ec86459-bf01-4409-baee-174d0d2b13d0"), 8: _INPUT_TYPE[8]}
_ACCESS = {"item": 0, "list": 1, "tree": 2}
_SHARED_HINTS: dict[TypeHint, str] = {
    "bool": "d60527f5-b5af-4ef6-8970-5f96fe412559",
    "int": "48d01794-d3d8-4aef-990e-127168822244",
    "point": "e1937b56-b1da-4c12-8bd8-e34ee81746ef",
    "vector": "15a50725-e3d3-4075-9f7c-142ba5f40747",
    "curve": "9ba89ec2-5315-435f-a621-b66c5fa2f301",
    "mesh": "794a1f9d-21d5-4379-b987-9e8bbf433912",
}
HINTS: dict[ScriptFormat, dict[TypeHint, str]] = {
    7: {
        **_SHARED_HINTS,
        "none": "35915213-5534-4277-81b8-1bdc9e7383d2",
        "float": "39fbc626-7a01-46ab-a18e-ec1c0c41685b",
        "str": "37261734-eec7-4f50-b6a8-b8d1f3c4396b",
    },
    8: {
        **_SHARED_HINTS,
        "none": "6a184b65-baa3-42d1-a548-3915b401de53",
        "float": "9d51e32e-c038-4352-9554-f4137ca91b9a",
        "str": "3aceb454-6dbd-4c5b-9b6b-e71f8c1cdf88",
    },
}


def build_attributes(bounds: Bounds, pivot: tuple[float, float] | None = None, **extra_items: Any) -> Chunk:
    return Chunk.from_items(
        "Attributes", Bounds=(RECTANGLE, bounds), Pivot=(POINT, pivot or bounds.center), **extra_items
    )


def build_source_items(sources: Sequence[UUID]) -> dict[str, Any]:
    return {"Source": list(sources), "SourceCount": len(sources)}


def compute_port_id(owner: UUID, name: str) -> UUID:
    return uuid5(owner, name)


def compute_frame(component: Component, left: float = 0, top: float = 0) -> Frame:
    return Frame.from_ports(
        [port.name for port in component.inputs], [port.name for port in component.outputs], left, top
    )


def build_script_container(
    component: Component,
    script_format: ScriptFormat,
    instance_id: UUID,
    frame: Frame,
    wires: Mapping[str, Sequence[UUID]],
    **extra_items: Any,
) -> Chunk:
    def build_port_chunk(chunk_name: str, index: int, port: Port, bounds: Bounds) -> Chunk:
        is_input = chunk_name == "InputParam"
        access = _ACCESS[component.get_grasshopper_access(port)] if is_input else 0
        script_items = {
            "AllowTreeAccess": is_input,
            "ScriptParamAccess": access,
            "ShowTypeHints": True,
            "TypeHintID": UUID(HINTS[script_format][port.hint if is_input else "none"]),
        }
        return Chunk.from_items(
            chunk_name,
            build_attributes(bounds),
            chunk_index=index,
            Description=port.description,
            InstanceGuid=compute_port_id(instance_id, port.name),
            Name=port.name,
            NickName=port.name,
            Optional=is_input,
            **build_source_items(wires.get(port.name, ())),
            **(script_items if is_input or script_format == 8 else {}),
            **({"Access": access} if access else {}),
            **({"ScriptParameterVersion": 1, "ToolTip": port.description} if script_format == 8 else {}),
        )

    ports = Chunk.from_items(
        "ParameterData",
        *(
            build_port_chunk("InputParam", index, port, frame.inputs[index])
            for index, port in enumerate(component.inputs)
        ),
        *(
            build_port_chunk("OutputParam", index, port, frame.outputs[index])
            for index, port in enumerate(component.outputs)
        ),
        InputCount=len(component.inputs),
        InputId=[_INPUT_TYPE[script_format]] * len(component.inputs),
        OutputCount=len(component.outputs),
        OutputId=[_OUTPUT_TYPE[script_format]] * len(component.outputs),
    )
    chunks, items = (
        _build_ghpython_script(component) if script_format == 7 else _build_python3_script(component)
    )
    return Chunk.from_items(
        "Container",
        build_attributes(frame.bounds, frame.pivot),
        ports,
        *chunks,
        Description=component.help,
        IconDisplay=2,
        IconOverride=(BITMAP, render_icon(component.key)),
        InstanceGuid=instance_id,
        Name=component.name,
        # Rhino 8 may keep the two names equal, and components find each other by name.
        NickName=component.name,
        **items,
        **extra_items,
    )


def _build_ghpython_script(component: Component) -> tuple[list[Chunk], dict[str, Any]]:
    return [], {
        "CodeInput": bundle_script(component),
        **dict.fromkeys(("HideInput", "HideOutput", "MarshalOutGuids"), True),
        **dict.fromkeys(("InputIsPath", "IsAdvancedMode"), False),
    }


def _build_python3_script(component: Component) -> tuple[list[Chunk], dict[str, Any]]:
    language = Chunk.from_items("LanguageSpec", Taxon="*.*.python", Version="3.*")
    text = base64.b64encode(bundle_script(component).encode()).decode()
    unused = ("LibraryInput", "ScriptInput", "ScriptOutput", "StandardOutput")
    return [Chunk.from_items("Script", language, Text=text, Title=component.name)], {
        "ScriptComponentVersion": 2,
        "Tooltip": component.help,
        **dict.fromkeys(("GraftStandardOutputLines", "MarshGuids", "MarshInputs", "MarshOutputs"), True),
        **{f"Using{name}Param": False for name in unused},
    }


def build_user_object(component: Component, script_format: ScriptFormat) -> bytes:
    """A `.ghuser` file."""
    instance_id = uuid5(NAMESPACE, component.name)
    container = build_script_container(
        component, script_format, uuid5(instance_id, "container"), compute_frame(component), {}
    )
    container.name = "UserObject"
    return to_binary(
        Chunk.from_items(
            "UserObject",
            BaseID=SCRIPT_TYPE[script_format],
            Category=TAB,
            Description=component.help,
            Exposure=FIRST_SECTION,
            Icon=(BYTES, render_icon(component.key)),
            InstanceGuid=instance_id,
            Name=component.name,
            NickName=component.title,
            Object=(BYTES, to_binary(container)),
            SubCategory=component.panel,
        )
    )
