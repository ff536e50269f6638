"""Options for generating webs from a seed."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from webcore.parameters.base import Length, Model, Point

Family = Literal["tangle", "tent", "orb", "sheet", "funnel", "cable-net", "lattice"]
CableNetPattern = Literal["square", "diagonal", "triangular"]
LatticePattern = Literal["cubic", "body-centred", "octet", "diamond"]

DEFAULT_CUBE_SIZE = 0.0762
DEFAULT_THREAD_COUNT = 800

ThreadCount = Annotated[int, Field(ge=50, le=200_000)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
SideLength = Annotated[Length, Field(ge=1e-6, le=1e5)]


class ShapeOptions(Model):
    threads: ThreadCount = DEFAULT_THREAD_COUNT
    """Approximate thread count."""
    seed: Seed = 0
    """The same seed gives the same web."""
    size: SideLength = DEFAULT_CUBE_SIZE
    """The longest side, such as 76.2mm or 4m."""
    pattern: Literal[CableNetPattern, LatticePattern] | None = None
    """The mesh of a cable net or the cell of a lattice. Default: selected by the seed."""


class SectionOptions(Model):
    material: Annotated[str, Field(max_length=200)] | None = None
    """A material for every thread, by name. Generated webs are otherwise dragline silk."""
    diameter: Annotated[Length, Field(gt=0)] | None = None
    """A diameter for every thread, such as 2mm. Generated webs otherwise have 3.93um."""


class Generation(SectionOptions, ShapeOptions):
    family: Family = "tangle"
    """The web family."""

    @model_validator(mode="after")
    def _check_pattern(self) -> Self:
        patterns = get_args({"cable-net": CableNetPattern, "lattice": LatticePattern}.get(self.family))
        if self.pattern is not None and self.pattern not in patterns:
            hint = (
                f"Use one of: {', '.join(patterns)}" if patterns else "Only cable nets and lattices have one"
            )
            raise ValueError(f"'{self.pattern}' is not a pattern of the {self.family} family. {hint}.")
        return self


class CropOptions(Model):
    size: SideLength | None = None
    """The cube's side. Default: half the web's shortest side."""
    corner: Point | None = None
    """The cube's minimum corner, in the web's coordinates. Default: selected by the seed."""
    seed: Seed = 0
    """The same seed gives the same cube."""
