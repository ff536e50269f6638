"""Options of a design search."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from webcore.parameters.base import Duration, Model
from webcore.parameters.constraints import Constraints
from webcore.parameters.impact import DEFAULT_IMPACTOR_DIAMETER, Impact
from webcore.parameters.simulation import Simulation

Objective = Literal["strength", "toughness", "ductility", "mass", "stiffness", "sag", "breaking_load"]
Method = Literal["guided", "quick", "node-addition", "cube-composition"]
Edit = Literal["resize", "remove", "add", "move"]
Balance = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]

PAPER_METHODS: tuple[Method, ...] = ("node-addition", "cube-composition")
QUICK_OBJECTIVES: tuple[Objective, ...] = ("strength", "toughness")
STRAIN_OBJECTIVES: tuple[Objective, ...] = ("strength", "toughness", "ductility", "stiffness", "mass")
LOAD_OBJECTIVES: tuple[Objective, ...] = ("mass", "sag", "breaking_load")
MINIMIZED_OBJECTIVES: tuple[Objective, ...] = ("mass", "sag")
DEFAULT_SAFETY_FACTOR, MOVING_LOAD_SAFETY_FACTOR = 2.0, 5.0
DROP_FIELDS = (
    "drop_mass",
    "drop_height",
    "drop_at",
    "impactor_diameter",
    "min_drop_safety_factor",
    "max_drop_clearance",
    "max_deceleration",
)


class SearchOptions(Model):
    method: Method = "guided"
    """guided edits the web where the simulator shows a gain. quick takes a few large steps,
    and continues as guided if it has a budget. node-addition and cube-composition are the paper's methods."""
    objectives: Annotated[tuple[Objective, ...], Field(max_length=3)] = ()
    """One to three. Default: strength and toughness; strength and ductility for the paper's methods;
    mass under the load test."""
    balance: Balance | None = None
    """The quick method's single aim, from 0 (strength) to 1 (toughness). Default: a front of three."""
    edits: tuple[Edit, ...] = ()
    """What the guided search may do. Default: all four, or resize alone under the load test."""
    seed: Seed = 0
    """The same seed and number of evaluations give the same designs."""
    time: Annotated[Duration, Field(gt=0, le=30 * 86400)] | None = None
    """Time budget, such as 90s or 10min. Default: 2min, or none if evaluations is given."""
    evaluations: Annotated[int, Field(ge=1, le=10_000_000)] | None = None
    """Designs to evaluate, rounded up to whole generations. Default: 2000, or no limit if time is set."""
    designs: Annotated[int, Field(ge=1, le=50)] = 8
    """Maximum number of designs to re-test and report."""
    retests: Annotated[int, Field(ge=1, le=100)] = 4
    """Number of re-tests of each finalist, with randomly perturbed nodes."""
    model: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]*$")] | None = None
    """The model that ranks candidates, by name, or simulator.
    Default: the default model for the paper's methods, and the simulator for the guided search."""


class Optimization(SearchOptions):
    simulation: Simulation = Simulation()
    constraints: Constraints = Constraints()

    @model_validator(mode="after")
    def _check_objectives(self) -> Self:
        test = self.simulation.test
        supported_objectives = LOAD_OBJECTIVES if test == "load" else STRAIN_OBJECTIVES
        for objective in self.objectives:
            if objective not in supported_objectives:
                raise ValueError(
                    f"the {test} test gives no {objective}; choose from {', '.join(supported_objectives)}"
                )
        if len(set(self.objectives)) < len(self.objectives):
            raise ValueError("an objective is named twice")
        if test == "load" and self.method in PAPER_METHODS:
            raise ValueError(f"{self.method} moves the loaded surface, so it cannot run under the load test")
        return self

    @model_validator(mode="after")
    def _check_quick(self) -> Self:
        if self.balance is not None and (self.method != "quick" or len(self.resolved_objectives) != 2):
            raise ValueError("balance needs the method 'quick', with the objectives strength and toughness")
        if self.method != "quick":
            return self
        if self.simulation.test != "stretch" or self.constraints.preset == "print":
            raise ValueError("the quick method knows only the stretch test; use the method 'guided'")
        if unsupported := [name for name in self.objectives if name not in QUICK_OBJECTIVES]:
            raise ValueError(f"the quick method has no objective {unsupported[0]}; use the method 'guided'")
        return self

    @model_validator(mode="after")
    def _check_drop(self) -> Self:
        explicit = [name for name in DROP_FIELDS if getattr(self.constraints, name) is not None]
        if explicit and (missing := [name for name in DROP_FIELDS[:2] if name not in explicit]):
            raise ValueError(f"{explicit[0]} needs {' and '.join(missing)}")
        if explicit and self.simulation.test != "load":
            raise ValueError(f"a drop needs the test 'load', but the test is '{self.simulation.test}'")
        if explicit and any(self.simulation.curve_joint_efficiency):
            raise ValueError("a drop takes one joint_efficiency, not one for each layer or curve")
        return self

    def build_impact(self) -> Impact | None:
        """Return the drop that the constraints require, if any."""
        constraints, simulation = self.constraints, self.simulation
        if constraints.drop_mass is None:
            return None
        diameter = constraints.impactor_diameter
        return Impact(
            mass=constraints.drop_mass,
            drop_height=constraints.drop_height,
            at=constraints.drop_at,
            impactor_diameter=DEFAULT_IMPACTOR_DIAMETER if diameter is None else diameter,
            self_weight=simulation.self_weight,
            joint_efficiency=simulation.joint_efficiency,
        )

    @property
    def resolved_objectives(self) -> tuple[Objective, ...]:
        """The explicit objectives, or the default for the test and method."""
        if self.objectives:
            return self.objectives
        if self.simulation.test == "load":
            return ("mass",)
        return ("strength", "ductility") if self.method in PAPER_METHODS else ("strength", "toughness")

    def get_min_safety_factor(self) -> float:
        """The explicit constraint, or else a default that is higher for a moving load, which is a person."""
        has_moving_load = any(case.moving for case in self.simulation.cases)
        default = MOVING_LOAD_SAFETY_FACTOR if has_moving_load else DEFAULT_SAFETY_FACTOR
        return self.constraints.min_safety_factor or default

    def with_resolved_simulation(self) -> Self:
        """Return a copy with the simulation that the preset and objectives imply, and a safety factor."""
        changes: dict[str, object] = {"push_to_failure": "breaking_load" in self.resolved_objectives}
        if self.constraints.preset == "print" and self.simulation.test == "stretch":
            changes["test"] = "grip"
        constraints = self.constraints.model_copy(update={"min_safety_factor": self.get_min_safety_factor()})
        return self.model_copy(
            update={"simulation": self.simulation.model_copy(update=changes), "constraints": constraints}
        )


class DesignProposal(Model):
    balance: Balance = 0.5
    """The aim, from 0 (strength) to 1 (toughness)."""
    edits: tuple[Literal["resize", "remove", "move"], ...] = ()
    """What may change. Default: all three."""
    seed: Seed = 0
    """The same seed gives the same design."""
    constraints: Constraints = Constraints()

    @model_validator(mode="after")
    def _check_search_options(self) -> Self:
        self.to_optimization()
        return self

    def to_optimization(self) -> Optimization:
        return Optimization(method="quick", **dict(self)).with_resolved_simulation()
