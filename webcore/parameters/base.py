"""The base of every parameter and result model, and quantities with units."""

from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, GetCoreSchemaHandler, ValidationError
from pydantic_core import CoreSchema

from webcore.errors import InputError
from webcore.units import Dimension, parse_quantity

_COLLECTION_SCHEMA_TYPES = ("list", "tuple", "set", "frozenset", "dict")


class FailFastModel(BaseModel):
    """Reports only the first invalid item of a collection: an error per item can take gigabytes."""

    model_config = ConfigDict(defer_build=True)

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: type[BaseModel], handler: GetCoreSchemaHandler, /
    ) -> CoreSchema:
        schema = handler(source)
        _enable_fail_fast(handler.resolve_ref_schema(schema))
        return schema


def _enable_fail_fast(schema: Any) -> None:
    if isinstance(schema, dict):
        if schema.get("type") in _COLLECTION_SCHEMA_TYPES:
            schema["fail_fast"] = True
        schema = [value for key, value in schema.items() if key not in ("default", "metadata")]
    if isinstance(schema, list | tuple):
        for child in schema:
            _enable_fail_fast(child)


class Model(FailFastModel):
    """Immutable, forbids unknown fields, and takes each field's description from its docstring."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )


def _convert_to_si(dimension: Dimension, value: Any) -> Any:
    return parse_quantity(value, dimension) if isinstance(value, str) else value


def _build_quantity_validator(dimension: Dimension) -> BeforeValidator:
    return BeforeValidator(partial(_convert_to_si, dimension), json_schema_input_type=float | str)


# A number is SI; text such as "2mm" must name its unit.
Length = Annotated[float, _build_quantity_validator("length")]
Force = Annotated[float, _build_quantity_validator("force")]
ForceDensity = Annotated[float, _build_quantity_validator("force density")]
Pressure = Annotated[float, _build_quantity_validator("pressure")]
Mass = Annotated[float, _build_quantity_validator("mass")]
MassPerLength = Annotated[float, _build_quantity_validator("mass per length")]
Duration = Annotated[float, _build_quantity_validator("time")]
Speed = Annotated[float, _build_quantity_validator("speed")]
Acceleration = Annotated[float, _build_quantity_validator("acceleration")]

Vector = tuple[float, float, float]
Point = tuple[Length, Length, Length]


def to_input_error(error: ValidationError) -> InputError:
    """Convert the first validation error to a one-line InputError that names its field."""
    detail = error.errors(include_url=False, include_input=False)[0]
    field = ".".join(map(str, detail["loc"]))
    message = detail["msg"].removeprefix("Value error, ")
    return InputError(f"{field}: {message}" if field else message, field or None)
