"""Options for generating a data set."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from webcore.parameters.base import Model
from webcore.parameters.generation import Family, SectionOptions, Seed, SideLength, ThreadCount
from webcore.parameters.simulation import StrainTestName

MAX_SAMPLES = 100_000


class SamplingOptions(Model):
    families: Annotated[tuple[Family, ...], Field(min_length=1, max_length=100)] = ("tangle", "tent")
    """The web families to generate, in rotation."""
    count: Annotated[int, Field(ge=1, le=MAX_SAMPLES)] = 200
    """Number of webs to generate."""
    threads: tuple[ThreadCount, ThreadCount] = (300, 1200)
    """Minimum and maximum thread count of a generated web."""
    crops: Annotated[int, Field(ge=0, le=MAX_SAMPLES)] = 0
    """Number of cubes to crop from each input web, instead of labelling the whole web."""
    slices: Annotated[int, Field(ge=0, le=10_000)] = 0
    """The paper's augmentation: slide a window across two neighbouring cubes in this many steps."""
    slice_labels: Literal["simulated", "interpolated"] = "simulated"
    """interpolated interpolates between the two cubes' labels, as the paper did."""
    size: SideLength | None = None
    """A sample's side length. Default: 76.2mm, or a third of an input web's shortest side."""
    test: StrainTestName = "stretch"
    """The test that gives the labels."""
    seed: Seed = 0
    """The same seed gives the same webs."""

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.threads[0] > self.threads[1]:
            raise ValueError("give the fewest threads first, then the most")
        if self.slices == 1:
            raise ValueError("a sliding window needs at least 2 slices, one on each cube")
        if self.slice_labels == "interpolated" and not self.slices:
            raise ValueError("only slices can have interpolated labels; give a number of slices")
        return self


class Dataset(SectionOptions, SamplingOptions):
    pass
