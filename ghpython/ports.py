"""How a component and its ports are described. Options take their help from the parameter models."""

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args, get_origin

from pydantic import BeforeValidator
from pydantic.fields import FieldInfo

from webcore.parameters.base import Model

TypeHint = Literal["none", "float", "str", "bool", "int", "point", "vector", "curve", "mesh"]
Access = Literal["item", "list", "tree"]

_UNIT_BY_DIMENSION = {
    "length": "document units",
    "force": "N",
    "pressure": "Pa",
    "mass": "kg",
    "mass per length": "kg/m",
    "time": "s",
    "speed": "m/s",
    "acceleration": "m/s2",
}
_HINTS: dict[str, TypeHint] = {"number": "float", "integer": "int", "boolean": "bool", "string": "str"}
_BOUND_LABELS = {
    "minimum": "at least",
    "exclusiveMinimum": "over",
    "maximum": "at most",
    "exclusiveMaximum": "under",
}
_BOUND_ALIASES = dict(zip(("ge", "gt", "le", "lt"), _BOUND_LABELS, strict=True))
_UNBOUNDED_THRESHOLD = 2**31


@dataclass(frozen=True)
class Port:
    name: str
    help: str
    hint: TypeHint = "none"
    access: Access = "item"
    unit: str = ""
    required: bool = False
    default: bool | int | float | str | None = None
    """What the script uses when there is no wire. Options leave that to the server."""
    button: bool = False
    """True for one solve after each press."""
    option: str | None = None
    """The field of the request's options that it fills."""
    measure: str | None = None
    """`point`, or the dimension of a number or text that the runtime converts to SI."""

    choices: tuple[str, ...] = ()

    @property
    def help_with_default(self) -> str:
        return self.help if self.default is None else f"{self.help} Default: {self.default}."

    @property
    def description(self) -> str:
        return f"{self.help_with_default} [{self.unit}]" if self.unit else self.help_with_default


@dataclass(frozen=True)
class Component:
    title: str
    script: str
    """Its source under `scripts/`, without the suffix."""
    panel: str
    help: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    whole_trees: bool = False
    """Run once per solution, with tree access on every input: for stateful or batching components."""
    constants: tuple[tuple[str, Any], ...] = ()
    """Further arguments of `solve`, from the library."""

    @property
    def name(self) -> str:
        return f"Webcore {self.title}"

    @property
    def key(self) -> str:
        return self.script.rpartition("/")[2]

    def get_grasshopper_access(self, port: Port) -> Access:
        return "tree" if self.whole_trees else port.access


def build_button_port(name: str, help: str) -> Port:
    return Port(name, f"{help} Wire a Button.", "bool", button=True)


def build_quantity_port(name: str, help: str, dimension: str, access: Access = "item") -> Port:
    unit = f"{_UNIT_BY_DIMENSION[dimension]}, or text with a unit"
    return Port(name, help, "none", access, unit, measure=dimension)


def get_field_help(model: type[Model], field: str) -> str:
    return " ".join((model.model_fields[field].description or "").split())


def build_option_port(
    model: type[Model], field: str, name: str | None = None, help: str = "", unit: str = ""
) -> Port:
    """A port for one field of a parameter model, with its type, help, choices, bounds and default."""
    info = model.model_fields[field]
    schema = _unwrap_optional(model.model_json_schema()["properties"][field])
    access: Access = "list" if schema.get("type") == "array" else "item"
    if access == "list":
        schema = schema.get("items") or schema["prefixItems"][0]
    text = help or get_field_help(model, field)
    if dimension := _find_dimension(info):
        default = (
            f" Default: {info.default:g} {'m' if dimension == 'length' else _UNIT_BY_DIMENSION[dimension]}."
            if isinstance(info.default, float)
            else ""
        )
        port = build_quantity_port(name or field, text + default, dimension, access)
        if schema.get("type") == "array":
            port = replace(port, hint="point", measure="point", unit=_UNIT_BY_DIMENSION["length"])
        return replace(port, option=field)
    choices = tuple(schema.get("enum", ()))
    has_unlisted_choices = any(choice not in text for choice in choices)
    sentences = [
        text,
        f"Choices: {', '.join(choices)}." * has_unlisted_choices,
        _format_bounds(schema),
        _format_default(info),
    ]
    hint = _HINTS.get(schema["type"], "none")
    return Port(
        name or field, " ".join(filter(None, sentences)), hint, access, unit, option=field, choices=choices
    )


def _unwrap_optional(schema: dict[str, Any]) -> dict[str, Any]:
    variants = [variant for variant in schema.get("anyOf", ()) if variant.get("type") != "null"]
    if len(variants) > 1:
        return schema | {"type": "number or text"}
    return schema | variants[0] if variants else schema


def _find_dimension(annotation: Any) -> str | None:
    if isinstance(annotation, BeforeValidator):
        return getattr(annotation.func, "args", (None,))[0]
    if isinstance(annotation, FieldInfo):
        inner = (annotation.annotation, *annotation.metadata)
    else:
        inner = () if get_origin(annotation) is Literal else get_args(annotation)
    return next(filter(None, map(_find_dimension, inner)), None)


def _format_bounds(schema: dict[str, Any]) -> str:
    limits = {_BOUND_ALIASES.get(key, key): value for key, value in schema.items()}
    parts = [
        f"{label} {limits[key]:,.10g}"
        for key, label in _BOUND_LABELS.items()
        if abs(limits.get(key, _UNBOUNDED_THRESHOLD)) < _UNBOUNDED_THRESHOLD
    ]
    return f"{', '.join(parts).capitalize()}." if parts else ""


def _format_default(info: FieldInfo) -> str:
    if info.is_required() or info.default_factory or info.default in (None, (), ""):
        return ""
    return (
        f"Default: {', '.join(map(str, info.default)) if isinstance(info.default, tuple) else info.default}."
    )
