"""The JSON that Hops sends and expects."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_pascal

from server.errors import ErrorDetail
from server.limits import MAX_BATCH
from webcore.parameters.base import FailFastModel

SOLVE_PATH = "/solve"


class _PascalCaseModel(FailFastModel):
    model_config = ConfigDict(alias_generator=to_pascal, validate_by_name=True)


class PortDescription(_PascalCaseModel):
    name: str
    nickname: str
    description: str
    param_type: str


class InputDescription(PortDescription):
    at_least: int
    at_most: int
    default: Any = Field(default=None, exclude_if=lambda value: value is None)


class ComponentDescription(_PascalCaseModel):
    description: str
    inputs: list[InputDescription]
    outputs: list[PortDescription]
    input_names: list[str]
    output_names: list[str]


class Item(FailFastModel):
    type: str | None = None
    data: str | None = None
    """JSON, inside a string."""


Branch = list[Item | None]


class Tree(_PascalCaseModel):
    param_name: str
    inner_tree: Annotated[dict[str, Branch], Field(max_length=MAX_BATCH)] = Field(default={})


class SolveRequest(FailFastModel):
    """Hops sends more fields than these, and adds to them between versions."""

    pointer: str
    values: list[Tree] = Field(default=[])
    modelunits: str | None = None
    absolutetolerance: float | None = None


class SolveResponse(FailFastModel):
    values: list[Tree] = Field(default=[])
    errors: list[str] = Field(default=[])
    warnings: list[str] = Field(default=[])


def build_solve_error_response(error_detail: ErrorDetail) -> SolveResponse:
    """Hops shows `errors` on the component, and no other part of a failed response."""
    return SolveResponse(errors=[error_detail.message])
