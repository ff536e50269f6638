"""Options whose values are pairs or triples."""

from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator

from webcore.parameters.base import Point


def build_grouping_validator(size: int) -> BeforeValidator:
    """Return a validator that splits the command line's flat token list into groups of `size`."""
    return BeforeValidator(partial(_group_tokens, size))


def _group_tokens(size: int, value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(token, str) for token in value):
        return [value[start : start + size] for start in range(0, len(value), size)]
    return value


Points = Annotated[tuple[Point, ...], build_grouping_validator(3)]
