"""Options of the four tests."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from webcore.parameters.base import Force, Length, Model, Point, Pressure, Vector

StrainTestName = Literal["stretch", "grip", "shear"]
TestName = Literal["stretch", "grip", "shear", "load"]
Accuracy = Literal["default", "converged"]
Region = tuple[Point, Point]

DOWN: Vector = (0.0, 0.0, -1.0)
MAX_COMBINED_LOAD_COUNT = 100_000
"""Over all combinations, each of which repeats the loads that it names."""

LoadFactor = Annotated[float, Field(ge=0, le=1000)]
Footprint = Annotated[Length, Field(ge=0, le=1e9)]
JointEfficiency = Annotated[float, Field(gt=0, le=1)]


def _list_items(value: Any) -> Any:
    return list(value.items()) if isinstance(value, dict) else value


Combination = Annotated[
    tuple[tuple[str, LoadFactor], ...],
    Field(max_length=1000),
    BeforeValidator(_list_items, json_schema_input_type=dict[str, float] | list[tuple[str, float]]),
]


class PointLoad(Model):
    at: Point
    """The load's position. It acts on the nearest point of a thread."""
    force: Force
    """Magnitude, such as 1.5kN or 150kg."""
    direction: Vector = DOWN
    """Direction of the force."""
    footprint: Footprint = 0.0
    """A diameter, such as 0.3m. The force is uniform along the threads within that sphere. 0 is a point."""


class AreaLoad(Model):
    pressure: Pressure
    """Force per unit of area projected along the direction, such as 0.5kN/m2."""
    direction: Vector = DOWN
    """Direction of the force."""
    region: Region | None = None
    """Two opposite corners of the loaded region. Default: the web's whole outline."""
    normal: bool = False
    """The pressure acts normal to the deformed surface, per unit of its area, as wind does. It pushes
    toward the side to which the direction points: (0, 0, 1) is suction on a roof."""


class MovingLoad(Model):
    force: Force
    """Magnitude, such as 150kg. It may act on any point of any thread in the region."""
    direction: Vector = DOWN
    """Direction of the force."""
    region: Region | None = None
    """Two opposite corners of the region where it may act. Default: the whole web."""
    footprint: Footprint = 0.0
    """A diameter, as for a point load. Its center moves along the threads in the region. 0 is a point."""


class LoadCase(Model):
    """Loads that act together."""

    name: Annotated[str, Field(max_length=1000)] = ""
    points: tuple[PointLoad, ...] = ()
    areas: tuple[AreaLoad, ...] = ()
    moving: MovingLoad | None = None
    combination: Combination = ()
    """Names of other cases, each with a factor. Their loads are added to this case's and solved together."""
    self_weight_factor: Annotated[float, Field(gt=0, le=1000)] = 1.0
    """The factor on the threads' weight in this case."""

    @property
    def has_normal_pressure(self) -> bool:
        return any(load.normal for load in self.areas)

    def with_added_loads(self, other: LoadCase, factor: float) -> Self:
        """Return this case plus `factor` times the loads of `other`, without its self-weight."""
        if self.moving and other.moving:
            raise ValueError(f"case '{self.name}' combines two moving loads; the limit is one")
        points = (load.model_copy(update={"force": factor * load.force}) for load in other.points)
        areas = (load.model_copy(update={"pressure": factor * load.pressure}) for load in other.areas)
        moving = other.moving and other.moving.model_copy(update={"force": factor * other.moving.force})
        return self.model_copy(
            update={
                "points": (*self.points, *points),
                "areas": (*self.areas, *areas),
                "moving": self.moving or moving,
            }
        )


class Simulation(Model):
    test: TestName = "stretch"
    """stretch: every anchor follows the strain. grip: only the two end faces are constrained.
    shear: anchors are displaced in shear. load: anchors are fixed, and loads are applied."""
    accuracy: Accuracy = "default"
    """converged solves every break at full precision, and takes several times longer."""
    stiffness_strain: Annotated[float, Field(gt=0, le=100)] | None = None
    """Strain of the secant stiffness. Default: a quarter of the minimum breaking strain."""
    cases: Annotated[tuple[LoadCase, ...], Field(max_length=1000)] = ()
    """Load test: the load cases. With none, the web carries its own weight alone."""
    self_weight: bool = True
    """Load test: add the threads' weight, along -z."""
    joint_efficiency: JointEfficiency = 0.5
    """Load test: fraction of a thread's strength that its joints retain. Knots retain about half."""
    curve_joint_efficiency: tuple[Annotated[float, Field(ge=0, le=1)], ...] = ()
    """Load test: a joint efficiency for each curve of the web. A curve with 0 takes joint_efficiency."""
    push_to_failure: bool = False
    """Load test: also raise the first case's loads until the web fails. Gives the load and energy at the
    first break, then those of the whole push, with joint efficiency."""

    @model_validator(mode="after")
    def _check_loads_match_test(self) -> Self:
        if self.test != "load" and (self.cases or self.push_to_failure):
            raise ValueError(f"loads need the test 'load', but the test is '{self.test}'")
        return self

    @model_validator(mode="after")
    def _check_cases(self) -> Self:
        for index, case in enumerate(self.expand_cases()):
            is_pushed = index == 0 and self.push_to_failure
            if case.has_normal_pressure and (case.moving or is_pushed):
                conflict = "a moving load" if case.moving else "push_to_failure"
                label = repr(case.name) if case.name else index + 1
                raise ValueError(
                    f"case {label} has a normal pressure, which is not supported with {conflict}; "
                    "use an area load of fixed direction"
                )
        return self

    def expand_cases(self) -> tuple[LoadCase, ...]:
        """Return `cases`, each with the factored loads of its combination added to its own."""
        cases_by_name: dict[str, list[LoadCase]] = {}
        for case in self.cases:
            cases_by_name.setdefault(case.name, []).append(case)
        expanded_cases, load_count = [], 0
        for case in self.cases:
            expanded = case
            for name, factor in case.combination:
                part = _get_combined_case(case.name, name, cases_by_name.get(name, []))
                load_count += 1 + len(part.points) + len(part.areas)
                if load_count > MAX_COMBINED_LOAD_COUNT:
                    raise ValueError(f"the combinations have more than {MAX_COMBINED_LOAD_COUNT:,} loads")
                if factor:
                    expanded = expanded.with_added_loads(part, factor)
            expanded_cases.append(expanded)
        return tuple(expanded_cases)


def _get_combined_case(combination_name: str, name: str, matches: list[LoadCase]) -> LoadCase:
    prefix = f"case '{combination_name}' combines '{name}'"
    if len(matches) != 1:
        raise ValueError(f"{prefix}, but {len(matches) or 'no'} cases have that name")
    case = matches[0]
    if case.combination:
        raise ValueError(f"{prefix}, which is itself a combination; name its cases instead")
    if case.self_weight_factor != 1 or not (case.points or case.areas or case.moving):
        raise ValueError(
            f"{prefix}, whose self-weight is not combined; set self_weight_factor on '{combination_name}'"
        )
    return case


class Inspection(Model):
    test: StrainTestName = "stretch"
    """stretch, grip or shear."""
    axis: Annotated[str, Field(pattern="^[xyz]{1,2}$")] | None = None
    """x, y or z; for shear a pair such as xy. Default: the first that is tested."""
    strain: Annotated[float, Field(ge=0, le=1000)] | None = None
    """Default: the strain at the peak force."""
