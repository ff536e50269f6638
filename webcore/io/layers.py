"""Layer selection by name pattern."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from webcore.arrays import Ints
from webcore.errors import InputError


@lru_cache(maxsize=4096)
def matches_layer(path: str, pattern: str, sublayers: bool = True) -> bool:
    """Whether `path`, such as `Net::Edge`, matches `pattern` or is a sublayer of a match, ignoring case.

    An object in a block has one path per line, and any of them may match.
    """
    name_regex = ".*".join(map(re.escape, re.split(r"\*+", pattern.strip())))
    path_regex = f"^(.*::)?{name_regex}{'(::.*)?' if sublayers else ''}$"
    return re.search(path_regex, path, re.IGNORECASE | re.MULTILINE) is not None


def is_explicit_layer(path: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern names `path` itself, not through `*` or a parent layer."""
    return any("*" not in pattern and matches_layer(path, pattern, False) for pattern in patterns)


def matches_any_layer(path: str, patterns: Iterable[str]) -> bool:
    return any(matches_layer(path, pattern) for pattern in patterns)


def require_layers(patterns: Iterable[str], paths: Sequence[str], name: str) -> None:
    for pattern in patterns:
        if not any(matches_layer(path, pattern) for path in paths):
            detail = f"Its layers are: {format_name_list(paths)}." if any(paths) else "It has no layers."
            raise InputError(f"{name} has no layer '{pattern}'. {detail}", "layers")


def select_by_layer[Value](
    layer_paths: Iterable[str | None], layer_values: Sequence[tuple[str, Value]], name: str
) -> list[tuple[Ints, Value]]:
    """For each (pattern, value), the matching indices of `layer_paths`. Later selections take precedence."""
    if not layer_values:
        return []
    paths, layer = np.unique([path or "" for path in layer_paths], return_inverse=True)
    require_layers([pattern for pattern, _ in layer_values], "\n".join(paths).split("\n"), name)
    selections = []
    # Exact matches come last, so that they override matches through a parent layer.
    for sublayers in (True, False):
        for pattern, value in layer_values:
            is_match = np.array([matches_layer(path, pattern, sublayers) for path in paths.tolist()])
            selections.append((np.flatnonzero(is_match[layer]), value))
    return selections


def format_name_list(names: Sequence[str], max_count: int = 12) -> str:
    return ", ".join(names[:max_count]) + (
        f" and {len(names) - max_count} more" if len(names) > max_count else ""
    )
