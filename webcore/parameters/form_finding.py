"""Options of form finding."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from webcore.parameters.base import Force, ForceDensity, Model
from webcore.parameters.groups import build_grouping_validator

Prestress = Annotated[Force, Field(gt=0, le=1e15)]
PositiveForceDensity = Annotated[ForceDensity, Field(gt=0, le=1e15)]
_PAIRS = build_grouping_validator(2)


class FormOptions(Model):
    prestress: Prestress | None = None
    """Target force of the cables, such as 5kN. Default: the pretension that the drawing states."""
    force_density: PositiveForceDensity | None = None
    """Target force per length of the cables, such as 5kN/m, instead of a force."""
    layer_prestress: Annotated[tuple[tuple[str, Prestress], ...], _PAIRS, Field(max_length=1000)] = ()
    """A layer and the target force of its cables. Repeatable."""
    layer_force_density: Annotated[
        tuple[tuple[str, PositiveForceDensity], ...], _PAIRS, Field(max_length=1000)
    ] = ()
    """A layer and the target force density of its cables. Repeatable."""
    self_weight: bool = True
    """Include the threads' weight, along -z."""

    @model_validator(mode="after")
    def _check_one_default(self) -> Self:
        if self.prestress and self.force_density:
            raise ValueError("give prestress or force_density for the whole web, but not both")
        return self


class FormFinding(FormOptions):
    """Precedence of a cable's target: by curve, by layer, for the whole web, from the drawing."""

    curve_prestress: tuple[Annotated[Force, Field(ge=0, le=1e15)], ...] = ()
    """A target force for each curve, in the numbering of `Web.curve`. 0 leaves a curve unset."""
    curve_force_density: tuple[Annotated[ForceDensity, Field(ge=0, le=1e15)], ...] = ()
    """The same for force densities. A curve's force takes precedence."""
