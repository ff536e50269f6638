"""Options for creating a custom material."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from webcore.parameters.base import Force, Length, MassPerLength, Model

Name = Annotated[str, Field(min_length=1, max_length=200)]


def _parse_fraction(value: Any) -> Any:
    if isinstance(value, str) and value.rstrip().endswith("%"):
        return float(value.replace("%", "").replace(",", ".")) / 100
    if isinstance(value, str | int | float) and float(value) >= 1:
        raise ValueError(f"{value} is ambiguous. Write it as a percentage, such as '{value}%'")
    return value


Fraction = Annotated[float, BeforeValidator(_parse_fraction, json_schema_input_type=float | str)]


class DataSheet(Model):
    name: Name = "rope"
    """The material's name in results."""
    diameter: Annotated[Length, Field(ge=1e-9, le=10)]
    """The diameter that the data sheet's values refer to, such as 8mm."""
    breaking_load: Annotated[Force, Field(gt=0, le=1e12)]
    """Such as 14kN or 1400kg."""
    elongation: Annotated[Fraction, Field(ge=1e-4, le=20)]
    """At the breaking load, such as 25% or 0.25."""
    mass_per_length: Annotated[MassPerLength, Field(gt=0, le=1e6)]
    """Such as 40g/m or 4kg/100m."""


class Measurement(Model):
    name: Name | None = None
    """The material's name in results. Default: the table's file name."""
    density: Annotated[float, Field(ge=1, le=30_000)] | None = None
    """kg/m3. It sets mass and self-weight. Default: the table's density column, or else silk's."""
    stress_unit: str | None = None
    """Such as MPa, if the header states no unit."""
    strain_unit: Literal["fraction", "percent"] | None = None
    """Required if the header states no unit and a strain exceeds 1."""
