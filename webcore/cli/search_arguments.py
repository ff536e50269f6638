"""Arguments for a search's options and constraints."""

from pathlib import Path
from typing import Annotated, Any, get_args

from cyclopts import Parameter
from pydantic import TypeAdapter

from webcore.cli.json_files import read_json_file
from webcore.errors import InputError
from webcore.parameters.constraints import Constraints
from webcore.parameters.groups import Points, build_grouping_validator
from webcore.parameters.optimization import Optimization, SearchOptions
from webcore.parameters.simulation import Region, Simulation
from webcore.parameters.training import NetworkName

_MODEL_NAMES = ("simulator", "default", *get_args(NetworkName))


@Parameter(name="*", group="Search", consume_multiple=True)
class SearchArguments(SearchOptions):
    model: str | None = None
    """Ranks candidates: simulator, default, gcn, pna, perceiver, or a directory that `webcore train` wrote.
    Default: the simulator for the guided search, and the default model for the paper's methods."""

    @property
    def model_path(self) -> Path | None:
        return None if self.model is None or self.model.lower() in _MODEL_NAMES else Path(self.model)

    def to_optimization(self, simulation: Simulation, constraints: Constraints) -> Optimization:
        model = self.model.lower() if self.model and not self.model_path else None
        overrides = {"model": model, "simulation": simulation, "constraints": constraints}
        return Optimization.model_validate(dict(self) | overrides)


@Parameter(name="*", group="Constraints", consume_multiple=True)
class ConstraintArguments(Constraints):
    locked_threads_at: Points = ()
    """Points, such as 1m 2m 0: the thread nearest to each is locked."""
    locked_nodes_at: Points = ()
    """Points: the node nearest to each is locked."""
    stay_in: Annotated[Region | None, build_grouping_validator(3)] = None  # type: ignore[assignment]
    """Two opposite corners, six lengths in all, of a box that every thread stays in."""
    keep_clear: Points = ()  # type: ignore[assignment]
    """Two opposite corners of a box that no thread may cross. Repeat it for more boxes."""
    constraints_file: Annotated[Path | None, Parameter(name="--constraints")] = None
    """A JSON file of constraints, which may also hold spheres and convex shapes. Options override it."""

    def to_constraints(self) -> Constraints:
        if len(self.keep_clear) % 2:
            raise InputError(
                "--keep-clear takes two corners, six lengths in all, for each box.", "keep_clear"
            )
        fields: dict[str, Any] = {}
        if self.constraints_file is not None:
            fields = dict(read_json_file(self.constraints_file, TypeAdapter(Constraints), "constraints"))
        option_values = dict(self) | {
            "stay_in": self.stay_in and {"points": self.stay_in},
            "keep_clear": [
                {"points": self.keep_clear[index : index + 2]} for index in range(0, len(self.keep_clear), 2)
            ],
        }
        explicit_values = {name: option_values[name] for name in self.model_fields_set - {"constraints_file"}}
        return Constraints.model_validate(fields | explicit_values)


DEFAULT_SEARCH_ARGUMENTS, DEFAULT_CONSTRAINT_ARGUMENTS = (
    SearchArguments.model_construct(),
    ConstraintArguments.model_construct(),
)
