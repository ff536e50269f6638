"""Options for generating an installation."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from webcore.parameters.base import Force, Length, Model
from webcore.parameters.constraints import PositiveLength, Volume
from webcore.parameters.generation import Seed
from webcore.parameters.groups import Points
from webcore.parameters.reading import LengthUnit, Surface

MAX_INSTALLATION_THREADS = 20_000


class InstallationOptions(Model):
    anchor_points: Annotated[Points, Field(max_length=10_000)] = ()
    """The points at which the web may be anchored."""
    anchor_count: Annotated[int, Field(ge=4, le=1000)] = 20
    """Number of anchor points to select on the anchor surface."""
    threads: Annotated[int, Field(ge=50, le=MAX_INSTALLATION_THREADS)] | None = None
    """Approximate thread count. Default: 800."""
    length: PositiveLength | None = None
    """Approximate total length of the threads, such as 500m, instead of a thread count."""
    material: Annotated[str, Field(max_length=200)] = "nylon"
    """The material of every thread."""
    diameter: Annotated[Length, Field(ge=1e-9, le=1)] = 0.002
    """The diameter of every thread."""
    max_reaction: Annotated[Force, Field(gt=0, le=1e12)] = 1000.0
    """Maximum force on any one anchor, under prestress and self-weight."""
    min_safety_factor: Annotated[float, Field(ge=1, le=1e6)] = 3.0
    """Of the threads under prestress and self-weight, after a joint efficiency of 0.5."""
    clearance: PositiveLength | None = None
    """Minimum gap between threads that share no node. Default: 5 diameters."""
    seed: Seed = 0
    """The same seed gives the same web."""
    units: LengthUnit | None = None
    """Length unit of the web's files and tables. Default: m."""

    @model_validator(mode="after")
    def _check_one_size(self) -> Self:
        if self.threads and self.length:
            raise ValueError("give threads or length, but not both")
        return self


class Installation(InstallationOptions):
    anchor_surface: Surface | None = None
    """A mesh, in m, anywhere on which the web may be anchored."""
    fill: Volume | None = None
    """The volume to fill. Guys run from it to the anchors. Default: the anchors' convex hull."""
    keep_clear: Annotated[tuple[Volume, ...], Field(max_length=200)] = ()
    """Volumes that no thread may cross."""
