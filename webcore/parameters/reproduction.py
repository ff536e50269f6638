"""Options for reproducing the paper's experiments."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from webcore.parameters.base import Model
from webcore.parameters.generation import Seed, ThreadCount
from webcore.parameters.training import Protocol

Preset = Literal["quick", "standard", "full"]


class ReproductionPreset(NamedTuple):
    webs: int
    threads: tuple[int, int]
    epochs: int
    study_epochs: int
    designs: int


PRESETS: dict[Preset, ReproductionPreset] = {
    "quick": ReproductionPreset(webs=200, threads=(120, 300), epochs=20, study_epochs=10, designs=200),
    "standard": ReproductionPreset(webs=200, threads=(200, 500), epochs=200, study_epochs=60, designs=2000),
    "full": ReproductionPreset(webs=200, threads=(500, 1500), epochs=500, study_epochs=500, designs=2000),
}


class Reproduction(Model):
    preset: Preset = "quick"
    """quick ends in minutes, standard in about half an hour, and full runs the paper's 500 epochs."""
    webs: Annotated[int, Field(ge=10, le=20_000, multiple_of=2)] | None = None
    """Webs in the mixed set, half of which make the single set. Default: the paper's 200."""
    threads: tuple[ThreadCount, ThreadCount] | None = None
    """Minimum and maximum thread count of a web. Default: the preset's."""
    epochs: Annotated[int, Field(ge=2, le=100_000)] | None = None
    """Epochs of the main comparison. Default: the preset's."""
    study_epochs: Annotated[int, Field(ge=2, le=100_000)] | None = None
    """Epochs of each study's runs. Default: epochs if that is given, or else the preset's."""
    designs: Annotated[int, Field(ge=0, le=1_000_000)] | None = None
    """Designs that the node-addition search evaluates; 0 skips it. Default: the preset's."""
    studies: bool = True
    """Run the degraded models, split seeds, edge lengths and six studies too."""
    study_protocol: Protocol = "paper"
    """The protocol of those studies."""
    perceiver: Literal["small", "table-i"] = "small"
    """table-i is the paper's size, and needs a large GPU."""
    seed: Seed = 0
    """Seeds the webs and the initial weights."""

    @property
    def resolved_preset(self) -> ReproductionPreset:
        overrides = {
            name: getattr(self, name)
            for name in ReproductionPreset._fields
            if getattr(self, name) is not None
        }
        if self.epochs is not None:
            overrides.setdefault("study_epochs", self.epochs)
        return PRESETS[self.preset]._replace(**overrides)
