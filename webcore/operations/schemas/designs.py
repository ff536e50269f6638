"""The result models of a design search."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from webcore.devices import SimulatorDevice
from webcore.parameters.base import Model
from webcore.parameters.optimization import Method, Objective
from webcore.parameters.simulation import TestName

ORIGINAL_NAME = "original"

SearchStatus = Literal["running", "finished", "cancelled"]


class Design(Model):
    """Simulated metrics in SI. Those that the test does not give are None."""

    name: str
    """`original`, `design-01`, or `trial-123` while the search runs."""
    role: str = ""
    """What it is best at, such as `strongest` or `balanced`."""
    source: Literal["simulation"] = "simulation"
    strength: float | None = None
    toughness: float | None = None
    ductility: float | None = None
    stiffness: float | None = None
    grip_strength: float | None = None
    first_break_load: float | None = None
    first_break_energy: float | None = None
    sag: float | None = None
    safety_factor: float | None = None
    """0 if the web does not keep the structure that was drawn."""
    greatest_reaction: float | None = None
    breaking_load: float | None = None
    drop_safety_factor: float | None = None
    """In the required drop; 0 if it is not caught."""
    drop_clearance: float | None = None
    deceleration: float | None = None
    mass: float
    length: float
    ratio: dict[str, float] = Field(default_factory=dict)
    """Each metric's ratio to the original's; `box` is that of the box's volume or area."""
    retests: int = 0
    """The count of copies with perturbed nodes. If positive, the metrics are at converged accuracy."""
    spread: dict[str, float] = Field(default_factory=dict)
    """The standard deviation of each metric over the design and those copies."""
    as_drawn: dict[str, float] = Field(default_factory=dict)
    """The metrics of the unperturbed design."""
    comparison: dict[str, float] = Field(default_factory=dict)
    """After a finished search: `grip_strength`, `shear_strength`, `point_load_capacity` and `cut_strength`,
    each if its test can run on the web."""
    comparison_ratio: dict[str, float] = Field(default_factory=dict)
    """The ratio of each of those to the original's; `volume` is that of the filled volume or area."""
    diameter_count: int | None = None
    opening_ratio: float | None = None
    """The greatest growth of an opening. Set if the guided search had to guard it."""
    threads: int
    added_threads: int = 0
    removed_threads: int = 0
    variables: dict[str, float] = Field(default_factory=dict)
    """The paper's methods: Va to Vd and the seed, which rebuild the design."""
    unmet: tuple[str, ...] = ()
    """The constraints that it violates. Only the original ever has any."""
    path: str | None = None
    """Its directory of CSV files, once written. In `result.json` it is relative to that file."""


class OptimizationResult(Model):
    format: Literal["webcore.designs"] = "webcore.designs"
    version: Literal[1] = 1
    status: SearchStatus
    method: Method
    objectives: tuple[Objective, ...]
    test: TestName
    material: str
    diameter: tuple[float, float]
    """The original's minimum and maximum, m."""
    anchor_rule: str
    seed: int
    units: dict[str, str]
    """The unit of each metric."""
    comparison_units: dict[str, str] = Field(default_factory=dict)
    """The unit of each metric in `Design.comparison`."""
    is_point_load_sampled: bool = False
    """Whether `point_load_capacity` is an upper bound from a sample of positions, as for large silk webs."""
    base: Design
    designs: tuple[Design, ...]
    """The Pareto front, best in the first objective first."""
    evaluations: int
    ranked_by: str
    """What ranked candidates during the search: `simulator` or a model's name."""
    seconds: float
    device: SimulatorDevice = "cpu"
    """Where the original was re-tested."""
    run: str = ""
    """The directory of its checkpoint, under `.runs`."""
    notes: tuple[str, ...] = ()

    def with_directory(self, output_directory: Path) -> Self:
        base, *designs = (
            design.model_copy(
                update={"path": design.path and str((output_directory / design.path).absolute())}
            )
            for design in (self.base, *self.designs)
        )
        return self.model_copy(update={"base": base, "designs": tuple(designs)})

    def describe_conditions(self) -> str:
        diameter = " to ".join(dict.fromkeys(f"{size * 1e3:.4g}" for size in self.diameter))
        ranking_source = "simulator" if self.ranked_by == "simulator" else f"{self.ranked_by} model"
        objectives = " and ".join(self.objectives).replace("_", " ")
        return (
            f"Simulated in the {self.test} test: {self.material}, original diameter {diameter} mm, "
            f"anchor rule '{self.anchor_rule}'. The {self.method} search for {objectives} tried "
            f"{self.evaluations:,} designs in {self.seconds:.0f} s, ranked by the {ranking_source}, "
            f"seed {self.seed}."
        )

    def describe_comparison(self) -> str:
        position = (
            "the worst of a sample of positions, so an upper bound"
            if self.is_point_load_sampled
            else "its worst position"
        )
        return (
            f"All simulated. Point load: the downward load that first breaks a thread at {position}, with "
            "joints at half strength. 10 % cut: the mean strength with a random tenth of the threads cut."
        )

    def describe_verification(self) -> str:
        run_count = (self.base, *self.designs)[-1].retests + 1
        if run_count == 1:
            return "Each design was simulated once, at the search's own setting."
        return (
            f"Each metric is the mean of {run_count} converged simulations: one as drawn, the rest with the "
            "free nodes slightly moved. The spread is their standard deviation."
        )
