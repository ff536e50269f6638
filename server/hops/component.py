"""A Hops component: its ports, and the conversion between data trees and its function's values."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from server.endpoints import RequestContext
from server.fields import check_thread_count
from server.hops.items import ParamType, decode_item, encode_item
from server.hops.protocol import (
    Branch,
    ComponentDescription,
    InputDescription,
    PortDescription,
    SolveRequest,
    SolveResponse,
    Tree,
)
from webcore.errors import InputError
from webcore.progress import check_cancelled
from webcore.units import normalize_unit

UNBOUNDED_COUNT = 2**31 - 1


@dataclass(frozen=True)
class Port:
    name: str
    nickname: str
    type: ParamType
    description: str
    is_list: bool = False
    required: bool = False
    default: Any = None

    @property
    def key(self) -> str:
        return self.name.lower().replace(" ", "_")

    def describe_as_output(self) -> PortDescription:
        return PortDescription(
            name=self.name, nickname=self.nickname, description=self.description, param_type=self.type
        )

    def describe_as_input(self) -> InputDescription:
        # To Hops an optional input is always a list, while one with a default may be an item.
        is_item = self.default is not None
        return InputDescription(
            **self.describe_as_output().model_dump(),
            at_least=int(is_item or self.required),
            at_most=1 if is_item else UNBOUNDED_COUNT,
            default=self.default,
        )

    def read_branch(self, branch: Branch) -> Any:
        values = [self._read_item(branch, index) for index in range(len(branch))]
        if self.required and not values:
            raise InputError(f"Connect something to {self.name}.", self.name)
        if self.is_list:
            if None in values:
                raise InputError(f"Item {values.index(None)} of {self.name} is empty.", self.name)
            return values
        if len(values) > 1:
            raise InputError(f"{self.name} takes one value a branch, not {len(values)}. Graft it.", self.name)
        return self.default if values in ([], [None]) else values[0]

    def _read_item(self, branch: Branch, index: int) -> Any:
        check_cancelled()
        item = branch[index]
        try:
            return item and decode_item(item, self.type)
        except ValueError, TypeError, KeyError, OverflowError:
            message = f"Item {index} of {self.name} is not a usable {self.type.lower()}."
            raise InputError(message, self.name) from None


@dataclass(frozen=True)
class DocumentContext:
    """The user's Rhino model."""

    unit: str
    tolerance: float | None
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Component:
    description: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    function: Callable[[RequestContext, DocumentContext, dict[str, Any]], dict[str, Any]]
    """Maps one branch per input to one branch per output, by port key. Outputs can be omitted."""
    count_threads: Callable[[dict[str, Any]], int]
    """Estimates the thread count of those inputs, for the per-request limit."""

    def describe(self) -> ComponentDescription:
        return ComponentDescription(
            description=self.description,
            inputs=[port.describe_as_input() for port in self.inputs],
            outputs=[port.describe_as_output() for port in self.outputs],
            input_names=[port.name for port in self.inputs],
            output_names=[port.name for port in self.outputs],
        )

    def solve(self, context: RequestContext, request: SolveRequest) -> SolveResponse:
        document = DocumentContext(_parse_model_units(request.modelunits), request.absolutetolerance or None)
        trees_by_name = {tree.param_name: tree.inner_tree for tree in request.values}
        trees = [trees_by_name.get(port.name, {}) for port in self.inputs]
        paths = list(max(trees, key=_rank_paths)) or ["{0}"]
        input_rows = self._match_branches(trees, len(paths))
        check_thread_count(sum(map(self.count_threads, input_rows)))
        results: dict[str, dict[str, Branch]] = {port.name: {} for port in self.outputs}
        for path, inputs in zip(paths, input_rows, strict=True):
            check_cancelled()
            outputs = self.function(context, document, inputs)
            for port in self.outputs:
                output = outputs.get(port.key)
                values = [] if output is None else output if port.is_list else [output]
                results[port.name][path] = [encode_item(value, port.type) for value in values]
        return SolveResponse(
            values=[Tree(param_name=name, inner_tree=tree) for name, tree in results.items()],
            warnings=list(dict.fromkeys(document.warnings)),
        )

    def _match_branches(self, trees: list[dict[str, Branch]], row_count: int) -> list[dict[str, Any]]:
        """As in Grasshopper, a tree with fewer than `row_count` branches repeats its last."""
        columns = {
            port.key: [port.read_branch(branch) for branch in list(tree.values()) or [[]]]
            for port, tree in zip(self.inputs, trees, strict=True)
        }
        return [
            {key: column[min(index, len(column) - 1)] for key, column in columns.items()}
            for index in range(row_count)
        ]


def _rank_paths(tree: dict[str, Branch]) -> tuple[int, bool, int]:
    """The input with the highest rank gives the outputs their paths.

    Hops sends one branch a request, so the input that varies is known only by its path:
    constants and defaults arrive at {0} or {0;0}.
    """
    has_nonzero_index = any(path.strip("{0;} ") for path in tree)
    return len(tree), has_nonzero_index, max((path.count(";") for path in tree), default=0)


def _parse_model_units(model_units: str | None) -> str:
    try:
        return normalize_unit(model_units or "")
    except InputError:
        raise InputError(
            f"Webcore cannot work in the Rhino model's units ({model_units or 'none'}). "
            "Choose millimetres, metres, inches or the like under Document Properties, Units.",
            "modelunits",
        ) from None
