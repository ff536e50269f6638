"""Arguments that select a test and its loads."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from pydantic import TypeAdapter

from webcore.cli.json_files import read_json_file
from webcore.errors import InputError
from webcore.parameters.base import Force, Length, Pressure, Vector
from webcore.parameters.groups import Points, build_grouping_validator
from webcore.parameters.simulation import (
    DOWN,
    AreaLoad,
    JointEfficiency,
    LoadCase,
    MovingLoad,
    PointLoad,
    Region,
    Simulation,
)

if TYPE_CHECKING:
    from webcore.operations.reading import ImportResult

ALLOW_NEGATIVE = Parameter(allow_leading_hyphen=True)


@Parameter(name="*", group="Test")
class SimulationArguments(Simulation):
    cases: Annotated[tuple[LoadCase, ...], Parameter(parse=False)] = ()
    curve_joint_efficiency: Annotated[tuple[float, ...], Parameter(parse=False)] = ()
    layer_joint_efficiency: Annotated[
        tuple[tuple[str, JointEfficiency], ...], build_grouping_validator(2)
    ] = ()
    """Load test: a layer and the joint efficiency of its threads. Repeatable."""
    cases_file: Annotated[Path | None, Parameter(name="--cases")] = None
    """Load test: a JSON file with a list of load cases."""
    load: Force | None = None
    """Load test: a load, such as 150kg or 2kN, on each --at point. Without --at it moves along
    every thread, and each thread and anchor is reported at its own worst position."""
    at: Annotated[Points, ALLOW_NEGATIVE] = ()
    """Where the load hangs, such as --at 3m 3m 0: it acts on the nearest point of a thread, which is
    reported. Repeat it for more points."""
    footprint: Length | None = None
    """The diameter over which --load is distributed, such as 0.3m. Default: a point."""
    area_load: Pressure | None = None
    """Load test: a load on each unit of area within the web's outline, seen along --direction, such as
    0.5kN/m2. Each area element loads the nearest point of a thread."""
    normal_pressure: Annotated[Pressure | None, ALLOW_NEGATIVE] = None
    """Load test: a pressure normal to the deformed surface, such as wind. It pushes toward the side to which
    --direction points; a negative value is suction."""
    region: Annotated[Region | None, build_grouping_validator(3), ALLOW_NEGATIVE] = None
    """Two opposite corners of a box, six lengths in all. It bounds an area load, and the parts of
    threads on which a moving load may stand."""
    direction: Annotated[Vector, ALLOW_NEGATIVE] = DOWN
    """The direction of the loads."""

    def to_simulation(self) -> Simulation:
        if self.at and self.load is None:
            raise InputError("--at needs a --load, such as --load 150kg.", "load")
        if self.footprint is not None and self.load is None:
            raise InputError("--footprint needs a --load, such as --load 150kg.", "footprint")
        cases: list[LoadCase] = []
        if self.cases_file is not None:
            cases += read_json_file(self.cases_file, _create_cases_adapter(), "cases")
        if any(load is not None for load in (self.load, self.area_load, self.normal_pressure)):
            cases.append(self._build_load_case())
        fields = {name: getattr(self, name) for name in self.model_fields_set & set(Simulation.model_fields)}
        return Simulation.model_validate(fields | {"cases": cases})

    def apply_layer_options(self, simulation: Simulation, import_results: list[ImportResult]) -> Simulation:
        """Return `simulation` with `layer_joint_efficiency` resolved to the curves of the one web."""
        if not self.layer_joint_efficiency:
            return simulation
        from webcore.operations.joint_efficiency import resolve_layer_joint_efficiency

        if len(import_results) > 1:
            raise InputError("--layer-joint-efficiency takes one web.", "layer_joint_efficiency")
        values = resolve_layer_joint_efficiency(import_results[0], self.layer_joint_efficiency)
        return simulation.model_copy(update={"curve_joint_efficiency": values})

    def _build_load_case(self) -> LoadCase:
        points, moving = [], None
        if self.load is not None and self.at:
            points = [
                PointLoad(
                    at=position, force=self.load, direction=self.direction, footprint=self.footprint or 0
                )
                for position in self.at
            ]
        elif self.load is not None:
            moving = MovingLoad(
                force=self.load, direction=self.direction, region=self.region, footprint=self.footprint or 0
            )
        areas = [
            AreaLoad(pressure=pressure, direction=self.direction, region=self.region, normal=normal)
            for pressure, normal in ((self.area_load, False), (self.normal_pressure, True))
            if pressure is not None
        ]
        return LoadCase(points=tuple(points), areas=tuple(areas), moving=moving)


def _create_cases_adapter() -> TypeAdapter[tuple[LoadCase, ...]]:
    """Return an adapter with the length bounds of `Simulation.cases`."""
    return TypeAdapter(Simulation.model_fields["cases"].rebuild_annotation())


DEFAULT_SIMULATION_ARGUMENTS = SimulationArguments.model_construct()
